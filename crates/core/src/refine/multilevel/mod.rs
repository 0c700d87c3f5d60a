//! The multilevel engine: it raises modularity or lowers a cut by moving nodes, then groups of
//! nodes, then groups of groups. It builds on Louvain (Blondel et al. 2008), Leiden (Traag et al.
//! 2019) and Graclus (Dhillon et al. 2007).

mod level;
mod links;
mod merge;
mod moves;
mod objective;
mod waves;

pub(crate) use level::{Clustering, Level};
pub(crate) use merge::merge;
pub(crate) use objective::{Mass, Modularity, Objective};

use crate::Result;
use crate::fit::Monitor;
use crate::graph::{Csr, components_within};
use crate::random::Random;
use level::Order;

/// Sweeps before a level is contracted. Ten gave the same accuracy at three times the cost.
const SWEEPS_DOWN: usize = 3;

/// Sweeps after the coarser levels are done, when few nodes are awake.
const SWEEPS_UP: usize = 10;

/// Moves of single nodes reach a modularity of about 0.1 on sparse random graphs, and 0.4 to 0.7
/// where neighbours share neighbours.
const WEAK_MODULARITY: f64 = 0.25;

/// The gain in modularity that is worth another cycle.
const LEAST_CYCLE_GAIN: f64 = 5e-4;

/// A level that keeps this share of the nodes would cost as much as the last, again and again.
const STAGNANT: f64 = 0.98;

/// What becomes one node of the next level.
#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    /// Each cluster, as in Louvain. It shrinks the graph fastest, but can only join clusters.
    Clusters,
    /// Parts of clusters, as in Leiden, which can then change cluster or found a new one.
    Parts,
}

/// The state that one run of the engine carries along.
pub(crate) struct Engine<'a> {
    pub(crate) random: Random,
    pub(crate) monitor: Monitor<'a>,
}

impl Engine<'_> {
    /// Improves `clustering` at every scale. It never lowers a cut objective, nor modularity
    /// but by the rare clash of simultaneous moves.
    pub(crate) fn cycle(
        &mut self,
        level: &Level,
        objective: impl Objective,
        clustering: &mut Clustering,
    ) -> Result<()> {
        let awake = level.boundary(&clustering.labels);
        self.descend(level, objective, clustering, awake, Grouping::Parts)
    }

    fn descend(
        &mut self,
        level: &Level,
        objective: impl Objective,
        clustering: &mut Clustering,
        awake: Vec<bool>,
        grouping: Grouping,
    ) -> Result<()> {
        let order = Order::new(level.nodes.len(), &mut self.random);
        level.moves(
            objective,
            clustering,
            awake,
            &order,
            SWEEPS_DOWN,
            self.monitor,
        )?;
        clustering.compact();
        let (groups, count) = match grouping {
            Grouping::Clusters => (clustering.labels.clone(), clustering.clusters.len()),
            Grouping::Parts => level.aggregate(objective, &clustering.labels, &order),
        };
        if count as f64 >= STAGNANT * groups.len() as f64 {
            return Ok(());
        }
        let coarse = level.contract(&groups, count);
        clustering.labels = group_labels(&groups, count, &clustering.labels);
        self.descend(&coarse, objective, clustering, vec![true; count], grouping)?;

        let boundary = coarse.boundary(&clustering.labels);
        clustering.labels = project(&groups, &clustering.labels);
        let awake = project(&groups, &boundary);
        level.moves(
            objective,
            clustering,
            awake,
            &order,
            SWEEPS_UP,
            self.monitor,
        )
    }

    /// Finds connected communities of high modularity, numbered by first member, and their number.
    /// After a first pass come up to `max_cycles` cycles, until one gains next to nothing.
    pub(crate) fn communities(
        &mut self,
        level: &Level,
        resolution: f64,
        max_cycles: usize,
    ) -> Result<(Vec<u32>, usize)> {
        let (n, volume) = (level.nodes.len(), level.volume());
        let objective = Modularity::new(resolution, volume);
        let mut clustering = level.singletons();
        let order = Order::new(n, &mut self.random);
        level.moves(
            objective,
            &mut clustering,
            vec![true; n],
            &order,
            SWEEPS_DOWN,
            self.monitor,
        )?;

        // Without triangles to go by, the first groups are mostly chance, and joining them greedily
        // fuses true communities for good. At twice the resolution they stop short of that, and
        // have become pure by the time that they may join.
        if objective.total(&clustering.clusters) < WEAK_MODULARITY {
            let (mut cautious, stricter) = (
                clustering.clone(),
                Modularity::new(2.0 * resolution, volume),
            );
            self.descend(
                level,
                stricter,
                &mut cautious,
                vec![false; n],
                Grouping::Clusters,
            )?;
            // In a dense graph that dissolves true communities instead.
            if cautious.count() <= clustering.count() {
                clustering = cautious;
            }
        }
        let mut before = objective.total(&clustering.clusters);
        self.descend(
            level,
            objective,
            &mut clustering,
            vec![false; n],
            Grouping::Clusters,
        )?;
        for _ in 0..max_cycles {
            let now = objective.total(&clustering.clusters);
            if now - std::mem::replace(&mut before, now) < LEAST_CYCLE_GAIN {
                break;
            }
            self.cycle(level, objective, &mut clustering)?;
        }
        Ok(connected_parts(&level.graph, &clustering.labels))
    }
}

/// Gives each of the `count` groups the label that its nodes share.
pub(crate) fn group_labels(groups: &[u32], count: usize, labels: &[u32]) -> Vec<u32> {
    let mut shared = vec![0; count];
    groups
        .iter()
        .zip(labels)
        .for_each(|(&group, &label)| shared[group as usize] = label);
    shared
}

/// Gives each node the value of its group.
pub(crate) fn project<T: Copy>(groups: &[u32], values: &[T]) -> Vec<T> {
    groups.iter().map(|&group| values[group as usize]).collect()
}

/// Splits each cluster into its connected parts, and returns their number too.
pub(crate) fn connected_parts(graph: &Csr, labels: &[u32]) -> (Vec<u32>, usize) {
    components_within(&[graph], |i| labels[i] as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::UNWATCHED;
    use crate::generate::Planted;
    use crate::random::stream;
    use crate::scores::Cut;

    fn cycles_never_lower(level: &Level, objective: impl Objective, seed: u64) {
        let labels = (0..level.nodes.len() as u32).map(|i| i / 7 % 5).collect();
        let mut clustering = level.clustering(labels, 5);
        let mut engine = Engine {
            random: stream(seed, 0),
            monitor: UNWATCHED,
        };
        for _ in 0..2 {
            let before = objective.total(&clustering.clusters);
            engine.cycle(level, objective, &mut clustering).unwrap();
            let count = clustering.clusters.len();
            let after =
                objective.total(&level.clustering(clustering.labels.clone(), count).clusters);
            assert!(after >= before - 1e-12);
            approx::assert_relative_eq!(
                objective.total(&clustering.clusters),
                after,
                max_relative = 1e-9
            );
            let contracted = level.contract(&clustering.labels, count);
            approx::assert_relative_eq!(
                objective.total(&contracted.nodes),
                after,
                max_relative = 1e-9
            );
        }
    }

    #[test]
    fn cycles_never_lower_an_objective_and_contraction_keeps_it() {
        for seed in 0..10 {
            let (graph, _) = Planted::new(200, 4).degree(6.0).seed(seed).graph().unwrap();
            let level = Level::new(&graph.csr().map(|i, j, _| 1.0 + ((i + j) % 3) as f64));
            cycles_never_lower(&level, Modularity::new(1.3, level.volume()), seed);
            for cut in [Cut::Ratio, Cut::Normalized, Cut::MinMax] {
                cycles_never_lower(&level, cut, seed);
            }
        }
    }
}
