//! Turning the names in a file into node numbers. Ids are always names, never indices.

use std::borrow::Cow;

use foldhash::HashMap;
use partita_core::NodeNames;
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
    /// From the field as it stands, so that each spelling is cleaned once.
    keys: HashMap<Box<str>, Key>,
    texts: Vec<String>,
}

impl Interner {
    /// The key of a raw field, which has this `role` on this `line`.
    #[inline]
    pub(crate) fn key(&mut self, raw: &str, role: &str, line: usize) -> Result<Key> {
        if let Some(value) = small_integer(raw) {
            return Ok(self.integer(value));
        }
        if let Some(&key) = self.keys.get(raw) {
            return Ok(key);
        }
        let key = self.name(checked_name(clean(raw), role, line)?.into_owned());
        self.keys.insert(raw.into(), key);
        Ok(key)
    }

    /// The key of a name that is clean already.
    pub(crate) fn name(&mut self, name: String) -> Key {
        self.texts.push(name);
        SMALL + self.texts.len() as u32 - 1
    }

    /// The key of the name that spells `value`.
    #[inline]
    pub(crate) fn integer(&mut self, value: u32) -> Key {
        if value >= SMALL {
            return self.name(value.to_string());
        }
        let word = value as usize / 64;
        if word >= self.integers.len() {
            self.integers.resize((word + 1).next_power_of_two(), 0);
        }
        self.integers[word] |= 1 << (value % 64);
        value
    }
}

#[inline]
fn small_integer(text: &str) -> Option<u32> {
    let digits = text.as_bytes();
    if !matches!(digits, [_] | [b'1'..=b'9', ..]) || digits.len() > 8 {
        return None;
    }
    digits.iter().try_fold(0, |value, digit| {
        digit
            .is_ascii_digit()
            .then(|| 10 * value + u32::from(digit - b'0'))
    })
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
        let words = bits.iter().enumerate().filter(|word| *word.1 != 0);
        let integers: Vec<usize> = words
            .flat_map(|(at, word)| {
                (0..64)
                    .filter(move |bit| word >> bit & 1 == 1)
                    .map(move |bit| 64 * at + bit)
            })
            .collect();
        let spelled = integers.iter().map(usize::to_string);
        let mut by_integer = vec![0; 64 * bits.len()];

        let texts = || {
            interners
                .iter()
                .flat_map(|interner| &interner.texts)
                .map(String::as_str)
        };
        if texts().next().is_none() {
            integers
                .iter()
                .zip(0..)
                .for_each(|(&value, node)| by_integer[value] = node);
            return Self {
                names: NodeNames::new(spelled),
                by_integer,
                by_text: Vec::new(),
            };
        }
        // pandas turns a column of ids into floats as soon as one is missing.
        let floats = texts().all(|text| {
            text.strip_suffix(".0")
                .unwrap_or(text)
                .bytes()
                .all(|byte| byte.is_ascii_digit())
                && text != ".0"
        });
        let settle = |text: &'_ str| {
            text.strip_suffix(".0")
                .filter(|_| floats)
                .unwrap_or(text)
                .to_owned()
        };
        let distinct: foldhash::HashSet<&str> = texts().collect();
        let names = NodeNames::sorted(spelled.chain(distinct.into_iter().map(settle)));
        let node = |name: &str| names.index(name).expect("every name was numbered");
        integers
            .iter()
            .for_each(|&value| by_integer[value] = node(&value.to_string()));
        let by_text = interners
            .iter()
            .map(|interner| {
                interner
                    .texts
                    .iter()
                    .map(|text| node(&settle(text)))
                    .collect()
            })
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
    let mut seen = HashMap::default();
    let mut pairs = Vec::new();
    if names
        .iter()
        .any(|name| !name.bytes().all(|byte| byte.is_ascii_digit()))
    {
        for name in names.iter() {
            let plain: String = name.nfkc().flat_map(char::to_lowercase).collect();
            let key = plain
                .trim_end_matches('.')
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            pairs.extend(seen.insert(key, name).map(|earlier| (earlier, name)));
        }
    }
    pairs
}
