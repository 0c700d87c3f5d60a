//! User-tag data with planted overlapping groups.

use partita_core::toolkit::{
    DEFAULT_MEMORY_LIMIT, derive_seed, ensure, ensure_k, ensure_memory, ensure_non_negative,
};
use partita_core::{BipartiteGraph, Cover, Result};
use rayon::prelude::*;

use crate::CoClusters;

/// Users and tags in `k` groups of consecutive nodes, of which some also join a second group.
/// Within a group each user uses each tag with one chance, and a few edges fall anywhere.
///
/// Drawing takes time `users·tags/k`.
///
/// ```
/// # use partita_cocluster::PlantedGroups;
/// let (graph, truth) = PlantedGroups::new(1000, 1000, 20).graph()?;
/// assert_eq!((graph.edge_count(), truth.rows.cluster_count()), (22_535, 20));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PlantedGroups {
    users: usize,
    tags: usize,
    k: usize,
    density: f64,
    overlap: f64,
    noise: f64,
    skewed: bool,
    seed: u64,
}

impl PlantedGroups {
    /// A model of `users` rows and `tags` columns in `k` groups.
    pub fn new(users: usize, tags: usize, k: usize) -> Self {
        Self {
            users,
            tags,
            k,
            density: 0.3,
            overlap: 0.2,
            noise: 0.05,
            skewed: false,
            seed: 0,
        }
    }

    /// The chance of an edge within a group. Default: 0.3.
    pub fn density(self, density: f64) -> Self {
        Self { density, ..self }
    }

    /// The chance that a node joins a second group. Default: 0.2.
    pub fn overlap(self, overlap: f64) -> Self {
        Self { overlap, ..self }
    }

    /// The number of stray edges for each planted one. Default: 0.05.
    pub fn noise(self, noise: f64) -> Self {
        Self { noise, ..self }
    }

    /// Gives the groups unequal sizes, and the nodes degrees that follow a power law.
    pub fn skewed(self) -> Self {
        Self {
            skewed: true,
            ..self
        }
    }

    /// Seeds the memberships and the edges. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Number `index` of stream `stream`, between 0 and 1. Any of them can be drawn on its own.
    fn uniform(&self, stream: usize, index: usize) -> f64 {
        let first = self
            .seed
            .rotate_left(52)
            .wrapping_add((stream as u64) << 36);
        (derive_seed(first, index as u64) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The groups of the `count` nodes of one side, which are numbered from `first` among all.
    fn cover(&self, first: usize, count: usize) -> Result<Cover> {
        let memberships = (0..count).flat_map(|node| {
            let place = (node as f64 + 0.5) / count as f64;
            let home = (self.k as f64
                * if self.skewed {
                    place * place.sqrt()
                } else {
                    place
                }) as usize;
            let second =
                (home + 1 + (self.uniform(1, first + node) * (self.k - 1) as f64) as usize)
                    % self.k;
            let second =
                (self.uniform(0, first + node) < self.overlap && second != home).then_some(second);
            std::iter::once(home)
                .chain(second)
                .map(move |group| (node as u32, group as u32, 1.0))
        });
        Cover::new(count, self.k, memberships)
    }

    /// Draws the graph, whose edges have weight 1, and returns it with its groups.
    ///
    /// # Errors
    /// If a setting is out of range, or the graph would take more than 16 GiB.
    pub fn graph(&self) -> Result<(BipartiteGraph, CoClusters<Cover>)> {
        ensure_k(self.k, self.users.min(self.tags), "users or tags")?;
        ensure(
            (0.0..=1.0).contains(&self.density),
            "density",
            self.density,
            "0 to 1",
        )?;
        ensure(
            (0.0..=1.0).contains(&self.overlap),
            "overlap",
            self.overlap,
            "0 to 1",
        )?;
        ensure_non_negative("noise", self.noise)?;
        let cells = self.users as f64 * self.tags as f64;
        let inside = cells * (1.0 + self.overlap).powi(2) / self.k as f64;
        // Every pair inside a group is visited, so even a sparse graph may not have too many.
        let edges = inside * self.density.max(0.001) * (1.0 + self.noise);
        ensure_memory(
            "the graph",
            44.0 * (edges + self.users as f64 + self.tags as f64),
            DEFAULT_MEMORY_LIMIT,
        )?;

        let truth = CoClusters {
            rows: self.cover(0, self.users)?,
            cols: self.cover(self.users, self.tags)?,
        };
        let activity = |node: usize| {
            if self.skewed {
                0.5 / (1.0 - self.uniform(2, node)).sqrt()
            } else {
                1.0
            }
        };
        let groups = truth
            .rows
            .clusters()
            .into_par_iter()
            .zip(truth.cols.clusters())
            .enumerate();
        let planted = groups.flat_map_iter(|(group, (users, tags))| {
            let pairs = (0..users.len() * tags.len())
                .map(move |at| (at, users[at / tags.len()], tags[at % tags.len()]));
            pairs.filter_map(move |(at, user, tag)| {
                let chance =
                    self.density * (activity(user as usize) * activity(self.users + tag as usize));
                (self.uniform(4 + group, at) < chance).then_some((user, tag, 1.0))
            })
        });
        let planted =
            BipartiteGraph::from_edges(self.users, self.tags, planted.collect::<Vec<_>>())?;
        let stray = (0..(self.noise * planted.edge_count() as f64) as usize).map(|at| {
            let cell = (self.uniform(3, at) * self.users as f64 * self.tags as f64) as usize;
            ((cell / self.tags) as u32, (cell % self.tags) as u32, 1.0)
        });
        let all = BipartiteGraph::from_edges(self.users, self.tags, planted.edges().chain(stray))?;
        Ok((
            BipartiteGraph::from_edges(
                self.users,
                self.tags,
                all.edges().map(|(user, tag, _)| (user, tag, 1.0)),
            )?,
            truth,
        ))
    }
}
