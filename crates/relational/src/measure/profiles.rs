//! Exact dissimilarities: of one pair, of all pairs, and of each root's nearest neighbours.

use partita_core::toolkit::{
    Csr, Lanes, UNWATCHED, derive_seed, ensure, ensure_memory, report, vectorized,
};
use partita_core::{Error, LANES, Monitor, Result, Row, Stage};
use rayon::prelude::*;

use super::index::{Index, lowest};
use super::{Blend, Components, ROUNDING, Scales, Survey, TreeMeasure, only};
use crate::trees::{Block, CONNECTION, Trees, Values, rename};
use crate::{Dissimilarity, Hypergraph};

/// Up to this many roots, the published form's maxima come from all pairs.
const EXACT_MAXIMA: usize = 20_000;
/// Beyond, they come from this many roots and those farthest from them.
const PROBES: u64 = 16;
/// Stretching a smaller difference to 1 would leave it under three digits in single precision.
const LEAST_SPAN: f64 = 1e-4;

/// The summarised trees of all roots, from [`TreeMeasure::profiles`].
///
/// One pair is compared in double precision. [`matrix`](Self::matrix) and
/// [`nearest`](Self::nearest) work in single precision, and agree with it to about 1e-5.
#[derive(Clone, Debug)]
pub struct Profiles {
    pub(crate) graph: Hypergraph,
    measure: TreeMeasure,
    survey: Survey<Index>,
    pub(crate) own: Queries,
}

/// The blocks of some roots, and their links to the profiled ones.
#[derive(Clone, Debug)]
pub(crate) struct Queries {
    blocks: Vec<Block>,
    links: Option<Csr>,
}

impl Profiles {
    pub(crate) fn new(
        measure: &TreeMeasure,
        graph: &Hypergraph,
        wanted: [bool; 5],
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let index = |block: Block| (Index::new(&block, measure.absent(&block.values)), block);
        let Survey {
            blocks,
            links,
            most_links,
            scales,
        } = measure.survey(graph, wanted, monitor, index)?;
        let (indices, blocks) = blocks
            .into_iter()
            .map(|(feature, (index, block))| ((feature, index), block))
            .unzip();
        let survey = Survey {
            blocks: indices,
            links: None,
            most_links,
            scales,
        };
        let mut profiles = Self {
            graph: graph.clone(),
            measure: measure.clone(),
            survey,
            own: Queries { blocks, links },
        };
        if measure.paper {
            for component in scales.active().filter(|&component| component != CONNECTION) {
                let largest = profiles.largest(component, monitor)? * scales.spans[component];
                let span = if largest > ROUNDING { largest } else { 0.0 };
                ensure(
                    span == 0.0 || span >= LEAST_SPAN * scales.counts[component],
                    "measure",
                    "paper",
                    "the default one: an outlying number makes all others of its attribute nearly equal",
                )?;
                profiles.survey.scales.spans[component] = span;
            }
        }
        profiles.scales().check(measure)?;
        Ok(profiles)
    }

    pub(crate) fn scales(&self) -> Scales {
        self.survey.scales
    }

    /// The largest value that a component takes.
    fn largest(&self, component: usize, monitor: Monitor<'_>) -> Result<f64> {
        let (n, blend) = (self.root_count(), self.scales().blend(only(component)));
        let farthest = |sums: &mut Vec<Row<f32>>, (root, from): (usize, usize)| {
            report(monitor, Stage::Dissimilarities, 0)?;
            let row = self.row(&self.own, root, blend, from, sums);
            let most = row.iter().fold(0, |most, value| value.to_bits().max(most));
            Ok((
                root,
                from + row
                    .iter()
                    .position(|value| value.to_bits() == most)
                    .unwrap_or(0),
            ))
        };
        let search = |starts: Vec<(usize, usize)>| {
            starts
                .into_par_iter()
                .map_init(Vec::new, farthest)
                .collect::<Result<Vec<_>>>()
        };
        let pairs = if n <= EXACT_MAXIMA {
            search((1..n).map(|from| (from - 1, from)).collect())?
        } else {
            let first = search(
                (0..PROBES)
                    .map(|probe| ((derive_seed(0, probe) % n as u64) as usize, 0))
                    .collect(),
            )?;
            search(first.into_iter().map(|(_, far)| (far, 0)).collect())?
        };
        Ok(pairs
            .into_par_iter()
            .map(|(u, v)| self.exact(u, v)[component])
            .reduce(|| 0.0, f64::max))
    }

    /// The number of roots.
    pub fn root_count(&self) -> usize {
        self.graph.root_count()
    }

    /// The weights in use: they sum to 1, and are 0 for the components that the data lacks.
    pub fn weights(&self) -> Components {
        Components::new(self.scales().shares())
    }

    /// Says why two roots differ: the five components, each from 0 to 1. One that the data lacks,
    /// or that has no weight, is 0.
    ///
    /// # Errors
    /// If a root is out of range.
    pub fn components(&self, u: u32, v: u32) -> Result<Components> {
        let (node, nodes) = (u.max(v) as usize, self.root_count());
        if node >= nodes {
            return Err(Error::NodeOutOfRange { node, nodes });
        }
        Ok(Components::new(self.exact(u as usize, v as usize)))
    }

    /// The dissimilarity of two roots, from 0 to 1.
    ///
    /// # Errors
    /// If a root is out of range.
    pub fn dissimilarity(&self, u: u32, v: u32) -> Result<f64> {
        let terms = self
            .components(u, v)?
            .to_array()
            .into_iter()
            .zip(self.scales().shares());
        Ok(terms
            .map(|(value, share)| value * share)
            .sum::<f64>()
            .min(1.0))
    }

    fn exact(&self, u: usize, v: usize) -> [f64; 5] {
        let Scales {
            counts: mut distances,
            spans,
            ..
        } = self.scales();
        distances[CONNECTION] -= self
            .own
            .links
            .as_ref()
            .map_or(0.0, |links| links.get(u, v as u32));
        for ((feature, index), block) in self.survey.blocks.iter().zip(&self.own.blocks) {
            distances[feature.component()] -=
                match (&block.values, block.present[u], block.present[v]) {
                    (Values::Numbers(numbers), true, true) => 1.0 - (numbers[u] - numbers[v]).abs(),
                    (Values::Frequencies(frequencies), true, true) => {
                        let harmonic = |(column, a): (u32, f64)| {
                            let b = frequencies.get(v, column);
                            2.0 * (a * b) / (a + b)
                        };
                        frequencies.row(u).map(harmonic).sum()
                    }
                    (_, false, false) => index.when_absent[1],
                    _ => index.when_absent[0],
                };
        }
        std::array::from_fn(|c| {
            if u != v && spans[c] > 0.0 {
                (distances[c] / spans[c]).clamp(0.0, 1.0)
            } else {
                0.0
            }
        })
    }

    /// The dissimilarities of root `root` of `queries` with the profiled roots from `from` on.
    pub(crate) fn row<'a>(
        &self,
        queries: &Queries,
        root: usize,
        blend: Blend,
        from: usize,
        sums: &'a mut Vec<Row<f32>>,
    ) -> &'a mut [f32] {
        let (first, mut constant) = (from / LANES, blend.constant);
        sums.clear();
        sums.resize(self.root_count().div_ceil(LANES) - first, Row::default());
        for ((feature, index), block) in self.survey.blocks.iter().zip(&queries.blocks) {
            let factor = blend.factors[feature.component()];
            if factor > 0.0 {
                constant += index.add_similarities(block, root, factor, first, sums);
            }
        }
        for (other, closeness) in queries
            .links
            .iter()
            .flat_map(|links| links.row(root))
            .filter(|link| link.0 as usize >= from)
        {
            sums[other as usize / LANES - first].0[other as usize % LANES] +=
                (blend.factors[CONNECTION] * closeness) as f32;
        }
        vectorized!(|simd| for sum in sums.iter_mut() {
            let distance = Lanes::splat(simd, (1.0 - constant) as f32) - Lanes::load(simd, sum);
            *sum = distance
                .max(Lanes::zero(simd))
                .min(Lanes::splat(simd, 1.0))
                .row();
        });
        &mut Row::flatten(sums)[from - first * LANES..self.root_count() - first * LANES]
    }

    /// The roots of another hypergraph, aligned with these by the names of their types and values.
    pub(crate) fn queries(&self, graph: &Hypergraph) -> Result<Queries> {
        let trees = Trees::new(graph, self.measure.depth, self.measure.memory_limit)?;
        let blocks = self
            .survey
            .blocks
            .par_iter()
            .map(|(feature, _)| trees.block_like(*feature, &self.graph));
        let links = trees
            .links()
            .map(|links| rename(&links, &graph.roots().keys, &self.graph.roots().keys));
        Ok(Queries {
            blocks: blocks
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Result<_>>()?,
            links: links.map(|links| self.measure.closeness(&links, self.survey.most_links)),
        })
    }

    /// The dissimilarities of all pairs, in `2n²` bytes.
    ///
    /// # Errors
    /// If that passes the measure's memory limit.
    pub fn matrix(&self) -> Result<Dissimilarity> {
        self.matrix_with(UNWATCHED)
    }

    pub(crate) fn matrix_with(&self, monitor: Monitor<'_>) -> Result<Dissimilarity> {
        let blend = self.scales().own_blend();
        Dissimilarity::from_rows(
            self.root_count(),
            self.measure.memory_limit,
            monitor,
            |sums, root, out| {
                out.copy_from_slice(self.row(&self.own, root, blend, root + 1, sums));
            },
        )
    }

    /// Each root's `count` nearest other roots with their dissimilarities, nearest first and the
    /// lower on a tie. The search is exact: it takes quadratic time, but linear memory.
    ///
    /// # Errors
    /// If `count` is not below the number of roots, or the result would pass the memory limit.
    pub fn nearest(&self, count: usize) -> Result<Vec<Vec<(u32, f64)>>> {
        let (n, blend) = (self.root_count(), self.scales().own_blend());
        ensure(
            count < n,
            "count",
            count,
            format_args!("less than {n}, the number of roots"),
        )?;
        ensure_memory(
            format_args!("{count} neighbours for {n} roots"),
            16.0 * n as f64 * count as f64,
            self.measure.memory_limit,
        )?;
        let search = |(sums, found): &mut (Vec<Row<f32>>, Vec<(u32, f32)>), root: usize| {
            let row = self.row(&self.own, root, blend, 0, sums);
            row[root] = f32::INFINITY;
            lowest(row, count, found);
            found
                .iter()
                .map(|&(other, value)| (other, f64::from(value)))
                .collect()
        };
        Ok((0..n)
            .into_par_iter()
            .map_init(Default::default, search)
            .collect())
    }
}
