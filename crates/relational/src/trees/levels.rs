//! How often each vertex occurs at each level of each root's tree.

use partita_core::Result;
use partita_core::toolkit::{Csr, ensure_memory};

use crate::hypergraph::Hypergraph;

/// What one entry of a block costs in all, with the copies that methods make of it.
const BYTES_PER_ENTRY: f64 = 48.0;

/// A difference of counts that is this small a share of them is a rounding error.
const CANCELLED: f64 = 1e-13;

/// The counts at every level but the last, which is usually by far the largest. Sums over it need
/// only the one before.
pub(super) struct Levels<'a> {
    graph: &'a Hypergraph,
    /// From level 1 on: each type that occurs, with a row of counts for each root.
    stored: Vec<Vec<(usize, Csr)>>,
    memory_limit: u64,
}

pub(super) fn sum(mut terms: Vec<Csr>) -> Option<Csr> {
    if terms.len() > 1 {
        return Some(Csr::weighted_sum(
            &terms.iter().map(|term| (1.0, term)).collect::<Vec<_>>(),
        ));
    }
    terms.pop()
}

impl<'a> Levels<'a> {
    pub(super) fn new(graph: &'a Hypergraph, depth: usize, memory_limit: u64) -> Result<Self> {
        let mut levels = Self {
            graph,
            stored: Vec::new(),
            memory_limit,
        };
        for level in 1..depth {
            let mut counts = Vec::new();
            for kind in levels.kinds(level) {
                counts.extend(levels.counts(level, kind)?.map(|counts| (kind, counts)));
            }
            levels.stored.push(counts);
        }
        Ok(levels)
    }

    /// The types that occur at `level`, which is at most one past the stored ones.
    pub(super) fn kinds(&self, level: usize) -> Vec<usize> {
        let is_reached = |&kind: &usize| {
            if level == 0 {
                kind == self.graph.target
            } else {
                self.steps(level, kind).next().is_some()
            }
        };
        (0..self.graph.kinds.len()).filter(is_reached).collect()
    }

    /// The ways into `kind` at `level`: the type before, its counts unless it is the root, and the arcs.
    fn steps(
        &self,
        level: usize,
        kind: usize,
    ) -> impl Iterator<Item = (usize, Option<&Csr>, &Csr)> {
        let before = level
            .checked_sub(2)
            .into_iter()
            .flat_map(|at| &self.stored[at])
            .map(|(parent, counts)| (*parent, Some(counts)));
        let before = before.chain((level == 1).then_some((self.graph.target, None)));
        before.filter_map(move |(parent, counts)| {
            Some((parent, counts, self.graph.kinds[parent].arcs_to(kind)?))
        })
    }

    /// A product through vertices of the type `via`, if it fits in memory.
    fn product(
        &self,
        a: &Csr,
        b: &Csr,
        level: usize,
        via: usize,
        keep: impl Fn(usize, u32) -> bool + Sync,
    ) -> Result<Csr> {
        let entries: f64 = a
            .product_work(b)
            .iter()
            .map(|&work| work.min(b.column_count()) as f64)
            .sum();
        let what = format_args!(
            "level {level} of the trees, through the hubs of type {:?},",
            self.graph.kind_name(via)
        );
        ensure_memory(what, BYTES_PER_ENTRY * entries, self.memory_limit)?;
        Ok(a.product(b, keep))
    }

    /// How often each vertex of `kind` occurs at `level`, from 1.
    pub(super) fn counts(&self, level: usize, kind: usize) -> Result<Option<Csr>> {
        if let Some(stored) = self.stored.get(level - 1) {
            return Ok(stored
                .iter()
                .find(|counts| counts.0 == kind)
                .map(|counts| counts.1.clone()));
        }
        let is_other =
            |root: usize, vertex: u32| kind != self.graph.target || root != vertex as usize;
        let terms = self
            .steps(level, kind)
            .map(|(parent, counts, arcs)| match counts {
                Some(counts) => self.product(counts, arcs, level, parent, is_other),
                None => Ok(arcs.clone()),
            });
        Ok(sum(terms.collect::<Result<_>>()?))
    }

    /// The counts of `kind` at `level` times `x`, which has a row for each vertex of that type.
    pub(super) fn times(&self, level: usize, kind: usize, x: &Csr) -> Result<Option<Csr>> {
        if level == 0 {
            return Ok((kind == self.graph.target).then(|| x.clone()));
        }
        let (mut terms, mut returns) = (Vec::new(), Vec::new());
        for (parent, counts, arcs) in self.steps(level, kind) {
            let onward = self.product(arcs, x, level, kind, |_, _| true)?;
            let Some(counts) = counts else {
                return Ok(Some(onward));
            };
            terms.push(self.product(counts, &onward, level, parent, |_, _| true)?);
            if kind == self.graph.target {
                returns.push(counts.map_rows(|root| {
                    counts
                        .row(root)
                        .map(|(via, count)| count * arcs.get(via as usize, root as u32))
                        .sum::<f64>()
                }));
            }
        }
        // The paths that come back to the root are no part of its tree.
        let without_root = |all: Csr| {
            all.filter_map(|root, column, count| {
                let rest = count
                    - returns.iter().map(|returns| returns[root]).sum::<f64>()
                        * x.get(root, column);
                (rest > CANCELLED * count).then_some(rest)
            })
        };
        Ok(sum(terms).map(|all| {
            if returns.is_empty() {
                all
            } else {
                without_root(all)
            }
        }))
    }
}
