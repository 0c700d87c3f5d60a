//! A statistical model of finished clusters: how sure each label is, and where a new node belongs.

mod damping;

use rayon::prelude::*;

pub use damping::Damping;

use crate::error::{ensure, ensure_k, ensure_size};
use crate::fit::heaviest;
use crate::graph::{Accumulator, Csr, Loops};
use crate::refine::Sign;
use crate::{Error, Graph, MultiViewGraph, Partition, Result, SignedGraph};

/// A node is compared with the clusters of its neighbours and with this many of the largest, so
/// that thousands of clusters cost no more than a few.
const RIVALS: usize = 64;
/// Pulls the inner rate of a small cluster towards that of all clusters. The labels are given, so
/// nothing can drift, and it pulls less than that of the mean field.
const PRIOR_EDGES: f64 = 10.0;
/// A rival this far behind in log-likelihood changes no digit of a confidence.
const NO_CHANCE: f64 = -30.0;

/// A graph of one or more layers on the same nodes: [`Graph`], [`SignedGraph`] or
/// [`MultiViewGraph`].
pub trait Layered {
    /// The layers, with what their edges mean.
    #[doc(hidden)]
    fn layers(&self) -> Vec<(&Graph, Sign)>;
}

impl Layered for Graph {
    fn layers(&self) -> Vec<(&Graph, Sign)> {
        vec![(self, Sign::Positive)]
    }
}

impl Layered for SignedGraph {
    fn layers(&self) -> Vec<(&Graph, Sign)> {
        vec![
            (self.positive(), Sign::Positive),
            (self.negative(), Sign::Negative),
        ]
    }
}

impl Layered for MultiViewGraph {
    fn layers(&self) -> Vec<(&Graph, Sign)> {
        self.views()
            .iter()
            .map(|view| (view, Sign::Positive))
            .collect()
    }
}

/// Where a new node belongs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Prediction {
    /// The likeliest cluster.
    pub cluster: u32,
    /// The model's probability of that cluster, from 0 to 1.
    pub confidence: f64,
}

impl Prediction {
    /// The best of some clusters, given the logarithm of each one's odds; the lowest on a tie.
    #[doc(hidden)]
    pub fn from_scores(scores: &[(u32, f64)]) -> Self {
        let best = scores
            .iter()
            .min_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let cluster = best.expect("there is a cluster").0;
        Self {
            cluster,
            confidence: confidence_in(cluster, scores),
        }
    }
}

/// The probability of `cluster`, given the logarithm of each cluster's odds.
pub fn confidence_in(cluster: u32, scores: &[(u32, f64)]) -> f64 {
    let own = scores
        .iter()
        .find(|score| score.0 == cluster)
        .expect("it was scored")
        .1;
    let rivals = scores
        .iter()
        .map(|score| score.1 - own)
        .filter(|&lead| lead > NO_CHANCE);
    rivals.map(f64::exp).sum::<f64>().recip()
}

/// Refuses an edge of a new node that ends outside the `nodes` known ones, or has no magnitude.
pub fn check_edge(node: u32, weight: f64, nodes: usize) -> Result<()> {
    if node as usize >= nodes {
        return Err(Error::NodeOutOfRange {
            node: node as usize,
            nodes,
        });
    }
    let expected = "a finite number, which only a signed graph allows below 0";
    ensure(
        weight.is_finite() && weight >= 0.0,
        "weight",
        weight,
        expected,
    )
}

/// Says how sure each label of a partition is, and labels new nodes without a refit.
///
/// It is a degree-corrected block model (Karrer and Newman 2011) with, in each layer, one rate of
/// edges inside each cluster and one between clusters. A view that ignores the clusters thus has no
/// say. It suits the partition of any method, and takes time linear in the edges.
///
/// The model takes a node's edges for independent, which on real graphs they are not. Use the
/// confidence to rank nodes rather than as a calibrated chance.
///
/// ```
/// # use partita_core::{ClusterModel, Partitioner, Spectral, generate::Planted};
/// let (graph, _) = Planted::new(200, 2).mixing(0.1).graph()?;
/// let fit = Spectral::new(2).fit(&graph)?;
/// let model = ClusterModel::new(&graph, &fit.partition)?;
/// assert!(model.confidence()[0] > 0.99);
/// assert_eq!(model.predict(graph.neighbors(0))?.cluster, fit.partition.labels()[0]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ClusterModel {
    labels: Vec<u32>,
    layers: Vec<Rates>,
    log_sizes: Vec<f64>,
    rivals: Vec<u32>,
    confidence: Vec<f64>,
}

/// A node scores `gain·(its weight into the cluster) − cost·(its degree)` in each cluster.
#[derive(Clone, Debug)]
struct Rates {
    sign: Sign,
    damping: Damping,
    gains: Vec<f64>,
    costs: Vec<f64>,
}

impl Rates {
    fn new(graph: &Graph, sign: Sign, partition: &Partition) -> (Self, Csr) {
        let (damping, damped) = Damping::of(graph.without_loops().csr());
        let between = damped.contract(partition.labels(), partition.cluster_count(), Loops::Keep);
        let volumes = between.row_sums();
        let total = volumes.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let observed = between.map_rows(|c| {
            between
                .row(c)
                .find(|entry| entry.0 as usize == c)
                .map_or(0.0, |entry| entry.1)
        });
        let expected: Vec<f64> = volumes
            .iter()
            .map(|volume| volume / total * volume)
            .collect();
        let [all_observed, all_expected] =
            [&observed, &expected].map(|terms| terms.iter().sum::<f64>());
        let [inside, outside] = crate::refine::overall_rates(all_observed, all_expected, total);
        let terms = |c: usize| {
            let rate = (observed[c] + PRIOR_EDGES * inside) / (expected[c] + PRIOR_EDGES);
            ((rate / outside).ln(), volumes[c] / total * (rate - outside))
        };
        let (gains, costs) = (0..volumes.len()).map(terms).unzip();
        (
            Self {
                sign,
                damping,
                gains,
                costs,
            },
            damped,
        )
    }
}

/// The scores of one node at a time.
struct Scorer<'a> {
    model: &'a ClusterModel,
    links: Accumulator,
    scores: Vec<(u32, f64)>,
    /// Each cluster's place in `scores`, where it has one.
    places: Vec<usize>,
    degrees: Vec<f64>,
}

impl<'a> Scorer<'a> {
    fn new(model: &'a ClusterModel) -> Self {
        let k = model.log_sizes.len();
        Self {
            model,
            links: Accumulator::new(k),
            scores: Vec::new(),
            places: vec![0; k],
            degrees: Vec::new(),
        }
    }

    /// Scores the rivals, `own` and the neighbours' clusters, from the damped edges in each layer.
    fn score<E: Iterator<Item = (u32, f64)>>(
        &mut self,
        own: u32,
        edges: impl Fn(usize) -> E,
    ) -> &[(u32, f64)] {
        let Self {
            model,
            links,
            scores,
            places,
            degrees,
        } = self;
        scores.clear();
        degrees.clear();
        let mut add = |cluster: u32, gain: f64| {
            let place = &mut places[cluster as usize];
            if scores.get(*place).is_none_or(|score| score.0 != cluster) {
                *place = scores.len();
                scores.push((cluster, model.log_sizes[cluster as usize]));
            }
            scores[*place].1 += gain;
        };
        model
            .rivals
            .iter()
            .chain([&own])
            .for_each(|&cluster| add(cluster, 0.0));
        for (layer, rates) in model.layers.iter().enumerate() {
            links.extend(edges(layer).map(|(node, weight)| (model.labels[node as usize], weight)));
            let mut degree = 0.0;
            links.drain(|cluster, weight| {
                add(cluster, weight * rates.gains[cluster as usize]);
                degree += weight;
            });
            degrees.push(degree);
        }
        for (rates, degree) in model.layers.iter().zip(degrees) {
            scores
                .iter_mut()
                .for_each(|(cluster, score)| *score -= *degree * rates.costs[*cluster as usize]);
        }
        scores
    }
}

impl ClusterModel {
    /// Fits the model to a graph and its clusters.
    ///
    /// # Errors
    /// If `partition` does not label exactly the nodes of `graph`, or there are none.
    pub fn new(graph: &impl Layered, partition: &Partition) -> Result<Self> {
        let layers = graph.layers();
        let nodes = layers[0].0.node_count();
        ensure_k(1, nodes, "nodes")?;
        ensure_size("the number of labels", partition.node_count(), nodes)?;
        let (layers, damped): (Vec<_>, Vec<_>) = layers
            .into_iter()
            .map(|(graph, sign)| Rates::new(graph, sign, partition))
            .unzip();
        let log_sizes: Vec<f64> = partition
            .sizes()
            .iter()
            .map(|&size| (size as f64).ln())
            .collect();
        let rivals = heaviest((0..).zip(log_sizes.iter().copied()).collect(), RIVALS);
        let model = Self {
            labels: partition.labels().to_vec(),
            layers,
            log_sizes,
            rivals,
            confidence: Vec::new(),
        };
        let confidence = model
            .labels
            .par_iter()
            .enumerate()
            .with_min_len(1024)
            .map_init(
                || Scorer::new(&model),
                |scorer, (node, &own)| {
                    confidence_in(own, scorer.score(own, |layer| damped[layer].row(node)))
                },
            );
        Ok(Self {
            confidence: confidence.collect(),
            ..model
        })
    }

    /// For each node, the probability of its label given those of its neighbours.
    pub fn confidence(&self) -> &[f64] {
        &self.confidence
    }

    /// Labels a new node from its `(neighbour, weight)` edges. For a signed graph, weights have
    /// their signs. Without edges, it gets the largest cluster.
    ///
    /// # Errors
    /// If a neighbour is out of range, a weight is unusable, or the graph has several views: see
    /// [`predict_in_views`](Self::predict_in_views).
    pub fn predict(&self, edges: impl IntoIterator<Item = (u32, f64)>) -> Result<Prediction> {
        let foes = self
            .layers
            .iter()
            .position(|rates| rates.sign == Sign::Negative);
        let views = self.layers.len();
        ensure(
            foes.is_some() || views == 1,
            "views",
            views,
            "1; several need `predict_in_views`",
        )?;
        self.predict_in_views(edges.into_iter().map(|(node, weight)| match foes {
            Some(layer) if weight < 0.0 => (layer, node, -weight),
            _ => (0, node, weight),
        }))
    }

    /// Labels a new node from its `(view, neighbour, weight)` edges.
    ///
    /// # Errors
    /// If a view or a neighbour is out of range, or a weight is negative or not finite.
    pub fn predict_in_views(
        &self,
        edges: impl IntoIterator<Item = (usize, u32, f64)>,
    ) -> Result<Prediction> {
        let mut damped = vec![Vec::new(); self.layers.len()];
        for (view, node, weight) in edges {
            ensure(
                view < damped.len(),
                "view",
                view,
                format_args!("less than {}", damped.len()),
            )?;
            check_edge(node, weight, self.labels.len())?;
            damped[view].push((node, self.layers[view].damping.apply(weight)));
        }
        let mut scorer = Scorer::new(self);
        Ok(Prediction::from_scores(
            scorer.score(self.rivals[0], |layer| damped[layer].iter().copied()),
        ))
    }
}
