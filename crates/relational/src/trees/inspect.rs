//! One root's tree, for people to look at.

use std::collections::BTreeMap;
use std::fmt;

use partita_core::Result;

use crate::hypergraph::{Hypergraph, unknown};
use crate::measure::ensure_depth;

/// What can be reached from one root, level by level. Its `Display` is for people.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NeighborhoodTree<'a> {
    /// Level 0 is the root.
    pub levels: Vec<TreeLevel<'a>>,
}

/// The multisets at one level of a [`NeighborhoodTree`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TreeLevel<'a> {
    /// How often each vertex occurs, by its type and key.
    pub vertices: BTreeMap<(&'a str, &'a str), f64>,
    /// How often each discrete value occurs, by type, attribute and value.
    pub values: BTreeMap<(&'a str, &'a str, &'a str), f64>,
    /// The mean of each continuous attribute over the occurrences that have it, by type and name.
    pub means: BTreeMap<(&'a str, &'a str), f64>,
    /// How many arcs leave with each label, which is a relation and a position such as `taught[1]`.
    /// Empty at the last level.
    pub labels: BTreeMap<&'a str, f64>,
}

impl Hypergraph {
    /// Returns the tree of the root with this key, down to `depth`.
    ///
    /// ```
    /// # use partita_relational::Hypergraph;
    /// let mut facts = Hypergraph::builder();
    /// let [ana, bo, cy] = ["Ana", "Bo", "Cy"].map(|name| facts.vertex("person", name));
    /// facts.edge("advises", &[ana, bo])?.edge("advises", &[ana, cy])?;
    /// let graph = facts.build("person")?;
    /// assert_eq!(graph.tree("Bo", 2)?.levels[2].vertices[&("person", "Cy")], 1.0);
    /// # Ok::<(), partita_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such root, or `depth` is over 20.
    pub fn tree(&self, root: &str, depth: usize) -> Result<NeighborhoodTree<'_>> {
        ensure_depth(depth)?;
        let root = (
            self.target,
            self.root(root)
                .ok_or_else(|| unknown(self.target(), root))? as usize,
        );
        let (mut counts, mut levels) = (BTreeMap::from([(root, 1.0)]), Vec::new());
        for at in 0..=depth {
            let (mut level, mut next, mut totals) =
                (TreeLevel::default(), BTreeMap::new(), BTreeMap::new());
            for ((kind, vertex), count) in counts {
                let (name, kind) = (self.kind_name(kind), &self.kinds[kind]);
                level.vertices.insert((name, &kind.keys[vertex]), count);
                for (attribute, (values, has)) in &kind.discrete {
                    for &value in has.columns_of(vertex) {
                        *level
                            .values
                            .entry((name, attribute, &values[value as usize]))
                            .or_default() += count;
                    }
                }
                for (attribute, values) in kind
                    .continuous
                    .iter()
                    .filter(|(_, values)| !values[vertex].is_nan())
                {
                    let total: &mut f64 = totals.entry((name, attribute)).or_default();
                    *total += count;
                    let (mean, share) = (
                        level.means.entry((name, attribute)).or_default(),
                        count / *total,
                    );
                    *mean = *mean * (1.0 - share) + values[vertex] * share;
                }
                if at < depth {
                    for (label, arcs) in kind.labels.row(vertex) {
                        *level
                            .labels
                            .entry(&self.labels[label as usize])
                            .or_default() += count * arcs;
                    }
                    for (to, arcs) in &kind.arcs {
                        arcs.row(vertex).for_each(|(child, arcs)| {
                            *next.entry((*to, child as usize)).or_default() += count * arcs
                        });
                    }
                }
            }
            next.remove(&root);
            levels.push(level);
            counts = next;
        }
        Ok(NeighborhoodTree { levels })
    }
}

impl fmt::Display for NeighborhoodTree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, level) in self.levels.iter().enumerate() {
            writeln!(f, "level {at}")?;
            level
                .vertices
                .iter()
                .try_for_each(|((kind, key), count)| writeln!(f, "  {count} × {kind} {key}"))?;
            level
                .values
                .iter()
                .try_for_each(|((kind, name, value), count)| {
                    writeln!(f, "  {count} × {kind}.{name} = {value}")
                })?;
            level.means.iter().try_for_each(|((kind, name), mean)| {
                writeln!(f, "  mean {kind}.{name} = {mean}")
            })?;
            level
                .labels
                .iter()
                .try_for_each(|(label, count)| writeln!(f, "  {count} × arc {label}"))?;
        }
        Ok(())
    }
}
