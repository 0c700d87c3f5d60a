//! Turning the names in a file into node numbers. Ids are always names, never indices.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use partita_core::NodeNames;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::clean;
use crate::error::{ErrorKind, Result, quote};

/// Plain integers below this stand for themselves, which spares most files all hashing.
const SMALL: u32 = 1 << 27;

/// A name within one [`Interner`]: a small integer, or [`SMALL`] plus the index of a text.
pub(crate) type Key = u32;

/// The names met in one piece of a file.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    /// One bit for each small integer.
    integers: Vec<u64>,
    texts: NodeNames,
    /// Whether these names have no say in how those of the edges are read.
    pub(crate) is_aside: bool,
}

impl Interner {
    /// The key of a raw field, which has this `role` on this `line`.
    #[inline(always)]
    pub(crate) fn key(&mut self, raw: &str, role: &str, line: usize) -> Result<Key> {
        match small_integer(raw) {
            Some(value) => Ok(self.integer(value)),
            None => self.text_key(raw, role, line),
        }
    }

    /// The keys of those raw fields that are texts which were met before.
    pub(crate) fn known<'a, const N: usize>(
        &self,
        raws: impl Iterator<Item = &'a str>,
    ) -> [Option<Key>; N] {
        let mut keys = [None; N];
        if !self.texts.is_empty() {
            let find = |raw| self.texts.index(&clean(raw)).map(|known| SMALL + known);
            keys.iter_mut()
                .zip(raws)
                .for_each(|(key, raw)| *key = find(raw));
        }
        keys
    }

    fn text_key(&mut self, raw: &str, role: &str, line: usize) -> Result<Key> {
        let name = clean(raw);
        match self.texts.index(&name) {
            Some(known) => Ok(SMALL + known),
            None => Ok(self.name(&checked_name(name, role, line)?)),
        }
    }

    /// The key of a name that is clean already.
    pub(crate) fn name(&mut self, name: &str) -> Key {
        SMALL + self.texts.insert(name)
    }

    /// The key of the name that spells `value`.
    #[inline(always)]
    pub(crate) fn integer(&mut self, value: u32) -> Key {
        match self.integers.get_mut(value as usize / 64) {
            Some(word) => *word |= 1 << (value % 64),
            None => return self.larger_integer(value),
        }
        value
    }

    #[cold]
    fn larger_integer(&mut self, value: u32) -> Key {
        if value >= SMALL {
            return self.name(&value.to_string());
        }
        self.integers
            .resize((value as usize / 64 + 1).next_power_of_two(), 0);
        self.integer(value)
    }
}

/// The value of up to eight digits without a leading 0, found in one register.
#[inline(always)]
fn small_integer(text: &str) -> Option<u32> {
    let (digits, len) = (text.as_bytes(), text.len());
    // Reads that overlap fill the first `len` bytes of the word.
    let word = match (len, digits.first_chunk().zip(digits.last_chunk())) {
        (4..=8, Some((&first, &last))) => {
            u64::from(u32::from_le_bytes(first))
                | u64::from(u32::from_le_bytes(last)) << (8 * len - 32)
        }
        (1..=3, _) => [0, len / 2, len - 1]
            .iter()
            .fold(0, |word, &at| word | u64::from(digits[at]) << (8 * at)),
        _ => return None,
    };
    leading_integer(word, len)
}

/// As [`small_integer`], for the first `len` bytes of a little-endian word.
#[inline(always)]
pub(super) fn leading_integer(word: u64, len: usize) -> Option<u32> {
    const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);
    if !(1..=8).contains(&len) || word as u8 == b'0' && len > 1 {
        return None;
    }
    let word = (word ^ ZEROS) << (64 - 8 * len);
    if (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (word.wrapping_mul(10) + (word >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) as u32)
}

/// Refuses what cannot be a name. That also stops rows of totals and of units.
pub(crate) fn checked_name<'a>(
    name: Cow<'a, str>,
    role: &str,
    line: usize,
) -> Result<Cow<'a, str>> {
    if name.is_empty() {
        return Err(ErrorKind::BadName.at(
            line,
            format_args!("the {role} is empty; remove the row if it is no data"),
        ));
    }
    if name.contains(char::is_control) {
        return Err(ErrorKind::BadName.at(
            line,
            format_args!("the {role} {} holds a control character", quote(&name)),
        ));
    }
    Ok(name)
}

/// The digits of an id such as `7.0`. pandas turns a column of ids into floats as soon as one is missing.
pub(crate) fn whole_number(name: &str) -> Option<&str> {
    name.strip_suffix(".0")
        .filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Looks a name up as it stands, and then as pandas may have changed it or the known one.
pub(crate) fn find_name<T>(name: &str, look_up: impl Fn(&str) -> Option<T>) -> Option<T> {
    look_up(name).or_else(|| match whole_number(name) {
        Some(digits) => look_up(digits),
        None => name
            .parse::<u64>()
            .ok()
            .and_then(|_| look_up(&format!("{name}.0"))),
    })
}

/// Whether a spreadsheet would run `name`. Leading quotes are skipped, so that adding one keeps
/// `'=1` and `=1` apart.
pub(crate) fn is_formula(name: &str) -> bool {
    name.trim_start_matches('\'')
        .starts_with(['=', '+', '-', '@', '\t', '\r'])
        && !name.parse().is_ok_and(f64::is_finite)
}

/// One numbering for the names of several interners, in sorted order.
pub(crate) struct Numbering {
    pub(crate) names: NodeNames,
    by_integer: Vec<u32>,
    by_text: Vec<Vec<u32>>,
}

impl Numbering {
    pub(crate) fn new(interners: &[&Interner]) -> Self {
        let mut bits = vec![
            0;
            interners
                .iter()
                .map(|interner| interner.integers.len())
                .max()
                .unwrap_or(0)
        ];
        for interner in interners {
            bits.iter_mut()
                .zip(&interner.integers)
                .for_each(|(all, own)| *all |= own);
        }
        let count = bits
            .iter()
            .map(|word: &u64| word.count_ones() as usize)
            .sum();
        let mut integers: Vec<u32> = Vec::with_capacity(count);
        for (word, first) in bits
            .iter()
            .zip((0..).step_by(64))
            .filter(|word| *word.0 != 0)
        {
            integers.extend(
                (0..64)
                    .filter(|bit| word >> bit & 1 == 1)
                    .map(|bit| first + bit),
            );
        }
        let spelled = NodeNames::of_numbers(integers.iter().map(|&value| value as usize));
        let texts = || interners.iter().flat_map(|interner| interner.texts.iter());
        let (names, nodes) = if texts().next().is_none() {
            (spelled, (0..integers.len() as u32).collect())
        } else {
            let whole = |text| whole_number(text).unwrap_or(text);
            let mut in_edges = interners
                .iter()
                .filter(|interner| !interner.is_aside)
                .flat_map(|interner| interner.texts.iter());
            let floats = in_edges.all(|text| whole(text).bytes().all(|byte| byte.is_ascii_digit()));
            NodeNames::sorted_with_nodes(&Vec::from_iter(
                spelled
                    .iter()
                    .chain(texts().map(|text| if floats { whole(text) } else { text })),
            ))
        };
        let (mut nodes, mut by_integer) = (nodes.into_iter(), vec![0; 64 * bits.len()]);
        integers
            .iter()
            .zip(&mut nodes)
            .for_each(|(&value, node)| by_integer[value as usize] = node);
        let by_text = interners
            .iter()
            .map(|interner| nodes.by_ref().take(interner.texts.len()).collect())
            .collect();
        Self {
            names,
            by_integer,
            by_text,
        }
    }

    /// The node behind a key of interner number `interner`.
    #[inline]
    pub(crate) fn node(&self, interner: usize, key: Key) -> u32 {
        match key.checked_sub(SMALL) {
            None => self.by_integer[key as usize],
            Some(text) => self.by_text[interner][text as usize],
        }
    }
}

/// Pairs of names that are equal but for case, blanks, compatible characters or a final full stop.
pub(crate) fn similar_names(names: &NodeNames) -> Vec<(&str, &str)> {
    let fingerprint = |name: &str| {
        let plain = if name.is_ascii() {
            name.to_ascii_lowercase()
        } else {
            name.nfkc().flat_map(char::to_lowercase).collect()
        };
        let mut hasher = FixedState::default().build_hasher();
        plain
            .trim_end_matches('.')
            .split_whitespace()
            .for_each(|word| word.hash(&mut hasher));
        hasher.finish()
    };
    if names
        .iter()
        .all(|name| name.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return Vec::new();
    }
    let name = |node: u32| names.name(node).unwrap_or_default();
    let mut keyed: Vec<(u64, u32)> = (0..names.len() as u32)
        .into_par_iter()
        .map(|node| (fingerprint(name(node)), node))
        .collect();
    keyed.par_sort_unstable();
    let mut pairs = Vec::from_iter(
        keyed
            .windows(2)
            .filter(|pair| pair[0].0 == pair[1].0)
            .map(|pair| (name(pair[0].1), name(pair[1].1))),
    );
    pairs.sort_unstable();
    pairs
}

#[test]
fn small_integers_are_just_those_that_print_as_they_stand() {
    let numbers = (0..9)
        .flat_map(|power| [0, 1, 37].map(|less| 10u32.pow(power).saturating_sub(less).to_string()));
    for text in numbers
        .flat_map(|digits| {
            ["", "0", "9", "/", ":", "é", "-", " "]
                .map(|other| [format!("{digits}{other}"), format!("{other}{digits}")])
        })
        .flatten()
    {
        let literal = text
            .parse::<u32>()
            .ok()
            .filter(|value| value.to_string() == text && text.len() <= 8);
        assert_eq!(small_integer(&text), literal, "{text:?}");
    }
}
