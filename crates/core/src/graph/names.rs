//! Names for nodes, kept beside the graph so that algorithms see only indices.

use core::fmt::NumBuffer;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use crate::kernel::reserved;

/// The name of each node, and the node of each name.
///
/// ```
/// # use partita_core::NodeNames;
/// let names = NodeNames::sorted(["10", "9", "10"]);
/// assert_eq!((names.name(0), names.index("10")), (Some("9"), Some(1)));
/// ```
#[derive(Clone, Default)]
pub struct NodeNames {
    /// All names, one after the other.
    text: String,
    /// Where each one ends.
    ends: Vec<usize>,
    /// The first names, as far as they are consecutive numbers. Keys of tables often are.
    counted: Range<u64>,
    /// Of the other names. Built on the first look-up, which a run from file to file never makes.
    index: OnceLock<HashTable<u32>>,
    hasher: RandomState,
}

impl NodeNames {
    /// Names nodes in the order given. A repeated name finds its first node.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut all = Self::default();
        names.into_iter().for_each(|name| all.push(name.as_ref()));
        all
    }

    /// Names `count` nodes by their numbers, from 0.
    pub fn numbered(count: usize) -> Self {
        Self::of_numbers(0..count)
    }

    /// Names nodes by the given numbers.
    #[doc(hidden)]
    pub fn of_numbers(numbers: impl Iterator<Item = usize>) -> Self {
        let (mut all, mut digits) = (Self::default(), NumBuffer::new());
        let count = numbers.size_hint().0;
        (all.text, all.ends) = (
            String::with_capacity(count * count.format_into(&mut digits).len()),
            reserved(count),
        );
        numbers.for_each(|number| all.push(number.format_into(&mut digits)));
        all
    }

    /// Numbers the distinct names in sorted order, by value if all are integers, so that the order
    /// in which they came cannot change a result.
    pub fn sorted(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = Vec::from_iter(names);
        Self::sorted_with_nodes(&Vec::from_iter(names.iter().map(AsRef::as_ref))).0
    }

    /// As [`sorted`](Self::sorted), with the node of each of `names`.
    #[doc(hidden)]
    pub fn sorted_with_nodes(names: &[&str]) -> (Self, Vec<u32>) {
        // The first bytes settle most comparisons without a look at the text.
        let prefix = |name: &str| {
            name.bytes()
                .chain([0; 15])
                .take(15)
                .fold(0, |key, byte| key << 8 | i128::from(byte))
        };
        let values: Option<Vec<i128>> = names.par_iter().map(|name| name.parse().ok()).collect();
        let keys = values.unwrap_or_else(|| names.par_iter().map(|name| prefix(name)).collect());
        let mut order = Vec::from_iter(keys.into_iter().zip(names.iter().copied()).zip(0..));
        order.par_sort_unstable_by_key(|entry| entry.0);
        let (mut all, mut nodes) = (Self::default(), vec![0; names.len()]);
        for copies in order.chunk_by(|a, b| a.0 == b.0) {
            copies
                .iter()
                .for_each(|&(_, at): &(_, usize)| nodes[at] = all.len() as u32);
            all.push(copies[0].0.1);
        }
        (all, nodes)
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no node.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The name of `node`.
    pub fn name(&self, node: u32) -> Option<&str> {
        ((node as usize) < self.len()).then(|| self.get(node))
    }

    /// The node called `name`.
    #[inline]
    pub fn index(&self, name: &str) -> Option<u32> {
        if let Some(number) = plain_number(name).filter(|number| self.counted.contains(number)) {
            return Some((number - self.counted.start) as u32);
        }
        let index = self.index.get_or_init(|| self.build_index());
        index
            .find(self.hasher.hash_one(name), |&node| self.get(node) == name)
            .copied()
    }

    /// The node called `name`, which is added if there is none.
    pub fn insert(&mut self, name: &str) -> u32 {
        self.index(name).unwrap_or_else(|| {
            let node = self.len() as u32;
            self.push(name);
            if node < self.counted_len() {
                return node;
            }
            let Self {
                text,
                ends,
                index,
                hasher,
                ..
            } = self;
            let hash = |&node: &u32| hasher.hash_one(slice(text, ends, node));
            index
                .get_mut()
                .expect("it was just used")
                .insert_unique(hash(&node), node, hash);
            node
        })
    }

    /// The names, in node order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|node| self.get(node))
    }

    #[inline]
    fn get(&self, node: u32) -> &str {
        slice(&self.text, &self.ends, node)
    }

    fn counted_len(&self) -> u32 {
        (self.counted.end - self.counted.start) as u32
    }

    fn push(&mut self, name: &str) {
        if self.counted_len() as usize == self.len() {
            match plain_number(name) {
                Some(number) if self.is_empty() => self.counted = number..number + 1,
                Some(number) if number == self.counted.end => self.counted.end += 1,
                _ => {}
            }
        }
        self.text.push_str(name);
        self.ends.push(self.text.len());
    }

    fn build_index(&self) -> HashTable<u32> {
        let nodes = self.counted_len()..self.len() as u32;
        let mut index = HashTable::with_capacity(nodes.len());
        let hash = |&node: &u32| self.hasher.hash_one(self.get(node));
        for node in nodes {
            index
                .entry(
                    hash(&node),
                    |&other| self.get(other) == self.get(node),
                    hash,
                )
                .or_insert(node);
        }
        index
    }
}

/// The value of a name that is the only way to write it: no sign, no leading zero.
#[inline]
fn plain_number(name: &str) -> Option<u64> {
    let is_plain = name == "0" || matches!(name.as_bytes().first(), Some(b'1'..=b'9'));
    is_plain
        .then(|| name.parse().ok())
        .flatten()
        .filter(|&number| number < u64::MAX)
}

#[inline]
fn slice<'a>(text: &'a str, ends: &[usize], node: u32) -> &'a str {
    let node = node as usize;
    &text[node.checked_sub(1).map_or(0, |before| ends[before])..ends[node]]
}

/// Panics if there is no such node, where [`name`](NodeNames::name) gives `None`.
impl std::ops::Index<usize> for NodeNames {
    type Output = str;

    fn index(&self, node: usize) -> &str {
        self.get(node as u32)
    }
}

impl PartialEq for NodeNames {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, &self.ends) == (&other.text, &other.ends)
    }
}

impl fmt::Debug for NodeNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[test]
fn numbers_in_a_row_are_found_like_any_other_names() {
    let huge = u64::MAX.to_string();
    for names in [
        &["7", "8", "9", "08", "+8", "10", "8", "x", "0"][..],
        &["x", "0", "1", ""],
        &[&huge, "0"],
    ] {
        let (listed, mut inserted) = (NodeNames::new(names), NodeNames::default());
        for name in names {
            let first = names.iter().position(|other| other == name);
            assert_eq!(listed.index(name), first.map(|node| node as u32));
            let node = inserted.insert(name);
            assert_eq!(inserted.insert(name), node);
            assert_eq!(inserted.name(node), Some(*name));
        }
        assert_eq!([listed.index("6"), inserted.index("11")], [None; 2]);
    }
}
