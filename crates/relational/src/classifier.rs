//! Classifying roots by their nearest labelled ones, with weights learned from the labels.

use partita_core::toolkit::{derive_seed, ensure_size};
use partita_core::{Error, Result, Row};
use rayon::prelude::*;

use crate::measure::{lowest, only};
use crate::{Components, Hypergraph, Profiles, TreeMeasure};

/// The numbers of neighbours that are tried, in order of preference.
const NEIGHBORS: [usize; 5] = [15, 9, 5, 3, 1];
/// Weights are tried in steps of one over this.
const STEPS: usize = 5;
/// Candidates are judged on at most this many labelled roots, which tells them apart to about 1%.
const MAX_JUDGES: usize = 2000;

/// Labels a root by the majority of the labelled roots whose trees are most like its own.
///
/// Training tries 15, 9, 5, 3 and 1 neighbours with the measure's weights, and then with all
/// weights in fifths. It keeps the first with the best leave-one-out accuracy. Weights that were
/// set on the measure are kept. Labels never enter the trees.
///
/// ```
/// # use partita_relational::{Hypergraph, NeighborClassifier};
/// let mut facts = Hypergraph::builder();
/// for (name, age) in [("Ana", 8.), ("Bo", 9.), ("Cy", 40.), ("Dev", 50.), ("Eli", 44.)] {
///     let person = facts.vertex("person", name);
///     facts.number(person, "age", age)?;
/// }
/// let graph = facts.build("person")?;
/// let classifier = NeighborClassifier::new().train(&graph, &[Some(0), Some(0), Some(1), Some(1), None])?;
/// assert_eq!(classifier.predict(&graph)?[4], 1);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct NeighborClassifier {
    measure: TreeMeasure,
}

/// What [`NeighborClassifier::train`] learned.
#[derive(Clone, Debug)]
pub struct TrainedClassifier {
    profiles: Profiles,
    /// The labelled roots, and their labels.
    examples: Vec<(usize, u32)>,
    weights: [f64; 5],
    neighbors: usize,
    accuracy: f64,
}

#[derive(Default)]
struct Workspace {
    sums: Vec<Row<f32>>,
    distances: Vec<f32>,
    nearest: Vec<(u32, f32)>,
}

impl NeighborClassifier {
    /// A classifier on the default measure.
    pub fn new() -> Self {
        Self::default()
    }

    /// How roots are compared.
    pub fn measure(self, measure: TreeMeasure) -> Self {
        Self { measure }
    }

    /// Learns from the roots that have a label.
    ///
    /// # Errors
    /// As [`TreeMeasure::profiles`], and unless `labels` has an entry for each root and two labels.
    pub fn train(&self, graph: &Hypergraph, labels: &[Option<u32>]) -> Result<TrainedClassifier> {
        ensure_size("the number of labels", labels.len(), graph.root_count())?;
        let examples: Vec<(usize, u32)> = labels
            .iter()
            .enumerate()
            .filter_map(|(root, label)| Some((root, (*label)?)))
            .collect();
        if examples.len() < 2 {
            return Err(Error::Empty {
                what: "two labelled roots",
            });
        }
        let profiles = self.measure.profiles(graph)?;
        let scales = profiles.scales();
        let active: Vec<usize> = scales.active().collect();
        let grid = if self.measure.weights.is_none() {
            grid(&active)
        } else {
            Vec::new()
        };
        let candidates: Vec<[f64; 5]> = std::iter::once(scales.shares()).chain(grid).collect();

        // Whether each candidate, with each number of neighbours, gets one example right.
        let judge = |Workspace {
                         sums,
                         distances,
                         nearest,
                     }: &mut Workspace,
                     at: usize| {
            let component = |&c: &usize| {
                let row = profiles.row(
                    &profiles.own,
                    examples[at].0,
                    scales.blend(only(c)),
                    0,
                    sums,
                );
                examples
                    .iter()
                    .map(|example| row[example.0])
                    .collect::<Vec<f32>>()
            };
            let rows: Vec<Vec<f32>> = active.iter().map(component).collect();
            let verdicts = candidates.iter().flat_map(|weights| {
                distances.clear();
                distances.resize(examples.len(), 0.0);
                for (&c, row) in active.iter().zip(&rows).filter(|(c, _)| weights[**c] > 0.0) {
                    distances
                        .iter_mut()
                        .zip(row)
                        .for_each(|(sum, value)| *sum += weights[c] as f32 * value);
                }
                distances[at] = f32::INFINITY;
                lowest(distances, NEIGHBORS[0], nearest);
                NEIGHBORS.map(|count| {
                    vote(&nearest[..count.min(nearest.len())], &examples) == examples[at].1
                })
            });
            verdicts.collect::<Vec<bool>>()
        };
        // A regular step could fall in with the order of the labels.
        let mut judges = Vec::from_iter(0..examples.len());
        judges.sort_by_cached_key(|&at| derive_seed(0, at as u64));
        judges.truncate(MAX_JUDGES);
        let judges = judges.into_par_iter();
        let verdicts: Vec<Vec<bool>> = judges.map_init(Workspace::default, judge).collect();
        let hits = (0..verdicts[0].len())
            .map(|at| (at, verdicts.iter().filter(|verdict| verdict[at]).count()));
        let (best, hits) = hits
            .rev()
            .max_by_key(|candidate| candidate.1)
            .expect("there is a candidate");
        let (weights, neighbors) = (
            candidates[best / NEIGHBORS.len()],
            NEIGHBORS[best % NEIGHBORS.len()],
        );
        Ok(TrainedClassifier {
            profiles,
            examples,
            weights,
            neighbors,
            accuracy: hits as f64 / verdicts.len() as f64,
        })
    }
}

/// All weights in steps that sum to 1 on the `active` components, the most even first.
fn grid(active: &[usize]) -> Vec<[f64; 5]> {
    let digits = |code: usize| -> [usize; 5] {
        std::array::from_fn(|c| code / (STEPS + 1).pow(4 - c as u32) % (STEPS + 1))
    };
    let fits = |steps: &[usize; 5]| {
        steps.iter().sum::<usize>() == STEPS
            && active.iter().map(|&c| steps[c]).sum::<usize>() == STEPS
    };
    let mut grid: Vec<[usize; 5]> = (0..(STEPS + 1).pow(5)).map(digits).filter(fits).collect();
    grid.sort_by_key(|steps| steps.iter().map(|step| step * step).sum::<usize>());
    grid.into_iter()
        .map(|steps| steps.map(|step| step as f64 / STEPS as f64))
        .collect()
}

/// The commonest label of some examples, nearest first. A tie goes to the label with the nearest.
fn vote(nearest: &[(u32, f32)], examples: &[(usize, u32)]) -> u32 {
    let labels = || {
        nearest
            .iter()
            .map(|neighbor| examples[neighbor.0 as usize].1)
    };
    labels()
        .rev()
        .max_by_key(|&label| labels().filter(|&other| other == label).count())
        .expect("there is another example")
}

impl TrainedClassifier {
    /// The weights that were chosen.
    pub fn weights(&self) -> Components {
        Components::new(self.weights)
    }

    /// The number of neighbours that vote.
    pub fn neighbors(&self) -> usize {
        self.neighbors
    }

    /// The leave-one-out accuracy of that choice, on up to 2,000 examples. It is a little optimistic.
    pub fn accuracy(&self) -> f64 {
        self.accuracy
    }

    /// Labels every root of `graph`: the training data, or other data with the same names for its
    /// types, attributes and relations. A key must mean the same vertex in both, and a training root
    /// does not vote for itself.
    ///
    /// The scales are those of training. A value that was not seen then matches nothing.
    ///
    /// # Errors
    /// If `graph` has no vertex of the trained type, or its hubs pass the memory limit.
    pub fn predict(&self, graph: &Hypergraph) -> Result<Vec<u32>> {
        let (trained, blend) = (
            &self.profiles.graph,
            self.profiles.scales().blend(self.weights),
        );
        let graph = graph.with_target(trained.target())?;
        let queries = self.profiles.queries(&graph)?;
        let label = |Workspace {
                         sums,
                         distances,
                         nearest,
                     }: &mut Workspace,
                     root: usize| {
            let row = self.profiles.row(&queries, root, blend, 0, sums);
            if let Some(itself) = trained.root(&graph.roots().keys[root]) {
                row[itself as usize] = f32::INFINITY;
            }
            distances.clear();
            distances.extend(self.examples.iter().map(|example| row[example.0]));
            lowest(distances, self.neighbors, nearest);
            vote(nearest, &self.examples)
        };
        Ok((0..graph.root_count())
            .into_par_iter()
            .map_init(Workspace::default, label)
            .collect())
    }
}
