//! Names for nodes, kept beside the graph so that algorithms see only indices.

use std::sync::OnceLock;

use foldhash::HashMap;

/// The name of each node, and the node of each name.
///
/// ```
/// # use partita_core::NodeNames;
/// let names = NodeNames::sorted(["10", "9", "10"]);
/// assert_eq!((names.name(0), names.index("10")), (Some("9"), Some(1)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct NodeNames {
    names: Vec<String>,
    /// Built on the first look-up, which a run from file to file never makes.
    indices: OnceLock<HashMap<String, u32>>,
}

impl NodeNames {
    /// Names nodes in the order given. A repeated name finds its first node.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            names: names.into_iter().map(Into::into).collect(),
            indices: OnceLock::new(),
        }
    }

    /// Names `count` nodes by their numbers, from 0.
    pub fn numbered(count: usize) -> Self {
        Self::new((0..count).map(|node| node.to_string()))
    }

    /// Numbers the distinct names in sorted order, by value if all are integers, so that the order
    /// in which they came cannot change a result.
    pub fn sorted(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut names: Vec<String> = names.into_iter().map(Into::into).collect();
        names.sort_unstable();
        names.dedup();
        if names.iter().all(|name| name.parse::<i128>().is_ok()) {
            names.sort_by_cached_key(|name| name.parse::<i128>().ok());
        }
        Self::new(names)
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there is no node.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The name of `node`.
    pub fn name(&self, node: u32) -> Option<&str> {
        self.names.get(node as usize).map(String::as_str)
    }

    /// The node called `name`.
    pub fn index(&self, name: &str) -> Option<u32> {
        let build = || {
            self.names
                .iter()
                .cloned()
                .zip(0..self.len() as u32)
                .rev()
                .collect()
        };
        self.indices.get_or_init(build).get(name).copied()
    }

    /// The names, in node order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

impl PartialEq for NodeNames {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}
