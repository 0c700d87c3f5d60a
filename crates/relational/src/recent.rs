//! Clustering by neighbourhood trees.

use partita_core::ndarray::Axis;
use partita_core::toolkit::{
    Goal, Ritz, Stop, UNASSIGNED, UNWATCHED, embedding_goal, ensure, ensure_k, ensure_k_clusters,
    in_pool, label_points, place_the_rest, report,
};
use partita_core::{
    Diagnostics, Eigensolver, Embedding, Fit, Monitor, Partition, Partitioner, Result, Stage,
    Warning,
};

use crate::spectral::{Normalized, Term, learn_weights};
use crate::{Components, Dendrogram, Dissimilarity, Hypergraph, Linkage, Profiles, TreeMeasure};

/// Clusters the roots of a [`Hypergraph`] by the dissimilarity of their neighbourhood trees: ReCeNT
/// (Dumančić and Blockeel 2017).
///
/// It runs k-means on the leading solutions of `S·f = μ·Deg·f`, for the similarities `S = 1 − D`.
/// `S` is dense, but our factorisation applies it in time linear in the data, so a million roots
/// are no trouble. The eigenvalues are the `μ` after the trivial 1, and the view weights are the
/// weights of the five [`Components`].
///
/// See the crate's front page for an example.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Recent {
    k: usize,
    measure: TreeMeasure,
    linkage: Option<Linkage>,
    aasc_rounds: Option<usize>,
    relation: Option<String>,
    solver: Eigensolver,
    seed: u64,
}

/// Weights that have not settled by then are cycling.
const MAX_ROUNDS: usize = 1000;
/// How many times the usual budget the solver gets, since no search stands behind it.
const PATIENCE: usize = 10;

/// The objects as roots: of the hypergraph itself, or at each position of a relation.
type Positions = Vec<(Hypergraph, Option<Vec<u32>>)>;

impl Recent {
    /// Our best method for `k` clusters, on [`TreeMeasure::new`].
    pub fn new(k: usize) -> Self {
        Self {
            k,
            measure: TreeMeasure::new(),
            linkage: None,
            aasc_rounds: None,
            relation: None,
            solver: Eigensolver::new(),
            seed: 0,
        }
    }

    /// The method as published, on [`TreeMeasure::paper`].
    pub fn paper(k: usize) -> Self {
        Self::new(k).measure(TreeMeasure::paper())
    }

    /// How roots are compared: the depth, the weights and the memory limit.
    pub fn measure(self, measure: TreeMeasure) -> Self {
        Self { measure, ..self }
    }

    /// Clusters as [`Agglomerative`](crate::Agglomerative) does instead, in quadratic time and memory.
    pub fn linkage(self, linkage: Linkage) -> Self {
        Self {
            linkage: Some(linkage),
            ..self
        }
    }

    /// First learns the weights in up to this many rounds, usually 20, of AASC (Huang, Chuang and
    /// Chen 2012). It needs no labels, but favours sparse components and often does harm.
    pub fn learn_weights(self, rounds: usize) -> Self {
        Self {
            aasc_rounds: Some(rounds),
            ..self
        }
    }

    /// Clusters the [`hyperedges`](Hypergraph::hyperedges) of this relation instead of the roots.
    /// Two are as unlike as their vertices are on average, position by position. In a symmetric
    /// relation, the vertices of a type take their positions in the order in which they were added.
    pub fn hyperedges(self, relation: impl Into<String>) -> Self {
        Self {
            relation: Some(relation.into()),
            ..self
        }
    }

    /// The eigensolver, for its backend and limits.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Returns the `k` leading solutions after the trivial one, at the solver's full accuracy.
    ///
    /// # Errors
    /// As `fit`, and unless there are more than `k` objects.
    pub fn embed(&self, graph: &Hypergraph) -> Result<Embedding> {
        let (positions, count) = self.objects(graph)?;
        ensure(
            self.k < count,
            "k",
            self.k,
            format_args!("less than {count}, the number of objects"),
        )?;
        let goal = Goal::new(
            self.k,
            count,
            Stop::Residual(self.solver.current_tolerance()),
        );
        self.with_operator(&positions, UNWATCHED, |operator, weighing| {
            let ritz: Ritz<f64> = operator.solve(goal, &self.seeded_solver(), UNWATCHED)?;
            Ok(Embedding::new(
                operator.coordinates(&ritz, self.k),
                &with_weighing(ritz.diagnostics(self.k), weighing),
            ))
        })
    }

    /// Returns all merges under the [`linkage`](Self::linkage), or under complete linkage.
    ///
    /// # Errors
    /// As `fit`.
    pub fn dendrogram(&self, graph: &Hypergraph) -> Result<Dendrogram> {
        let (positions, count) = self.objects(graph)?;
        in_pool(|| Ok(self.merges(&positions, count, UNWATCHED)?.0))
    }

    fn seeded_solver(&self) -> Eigensolver {
        self.solver.clone().seed(self.seed)
    }

    /// Checks the settings, and returns the objects with their number.
    fn objects(&self, graph: &Hypergraph) -> Result<(Positions, usize)> {
        self.measure.wanted()?;
        self.solver.check()?;
        let rounds = self.aasc_rounds.unwrap_or(1);
        ensure(
            (1..=MAX_ROUNDS).contains(&rounds),
            "learn_weights",
            rounds,
            format_args!("1 to {MAX_ROUNDS}"),
        )?;
        let Some(name) = &self.relation else {
            ensure_k(self.k, graph.root_count(), "roots")?;
            return Ok((vec![(graph.clone(), None)], graph.root_count()));
        };
        let relation = graph.relation(name)?;
        ensure_k(self.k, relation.hyperedges().len(), "hyperedges")?;
        let positions = graph
            .positions(relation)
            .into_iter()
            .map(|(graph, roots)| (graph, Some(roots)));
        Ok((positions.collect(), relation.hyperedges().len()))
    }

    fn tuned_measure(
        &self,
        graph: &Hypergraph,
        monitor: Monitor<'_>,
        weighing: &mut Diagnostics,
    ) -> Result<TreeMeasure> {
        let learn = |rounds: usize| {
            learn_weights(
                &self.measure,
                graph,
                rounds,
                &self.seeded_solver(),
                monitor,
                weighing,
            )
        };
        let learned: Option<Components> = self.aasc_rounds.map(learn).transpose()?.flatten();
        Ok(TreeMeasure {
            weights: learned.or(self.measure.weights),
            ..self.measure.clone()
        })
    }

    /// Hands `job` the normalised similarities, and how their components were weighed.
    fn with_operator<R: Send>(
        &self,
        positions: &Positions,
        monitor: Monitor<'_>,
        job: impl FnOnce(&mut Normalized, Diagnostics) -> Result<R> + Send,
    ) -> Result<R> {
        in_pool(|| {
            let mut weighing = Diagnostics::default();
            let similarity = |(graph, _): &(Hypergraph, _)| {
                let measure = self.tuned_measure(graph, monitor, &mut weighing)?;
                measure.similarity(graph, measure.wanted()?, monitor)
            };
            let parts = positions
                .iter()
                .map(similarity)
                .collect::<Result<Vec<_>>>()?;
            weighing.view_weights = mean_weights(parts.iter().map(|part| part.1.shares()));
            let terms = parts
                .into_iter()
                .zip(positions)
                .map(|((similarity, _), (_, roots))| {
                    Term::new(1.0 / positions.len() as f64, similarity, roots.as_deref())
                });
            report(monitor, Stage::Preparation, 0)?;
            job(&mut Normalized::new(terms.collect()), weighing)
        })
    }

    fn merges(
        &self,
        positions: &Positions,
        count: usize,
        monitor: Monitor<'_>,
    ) -> Result<(Dendrogram, Diagnostics)> {
        Dissimilarity::ensure_fits(count, self.measure.memory_limit)?;
        let mut weighing = Diagnostics::default();
        let profile = |(graph, _): &(Hypergraph, _)| {
            let measure = self.tuned_measure(graph, monitor, &mut weighing)?;
            Profiles::new(&measure, graph, measure.wanted()?, monitor)
        };
        let profiles = positions.iter().map(profile).collect::<Result<Vec<_>>>()?;
        let matrix = match positions[0].1 {
            None => profiles[0].matrix_with(monitor)?,
            Some(_) => Dissimilarity::from_rows(
                count,
                self.measure.memory_limit,
                monitor,
                |sums, edge, out| {
                    for (profiles, roots) in profiles
                        .iter()
                        .zip(positions.iter().flat_map(|position| &position.1))
                    {
                        let (own, scales) = (roots[edge] as usize, profiles.scales());
                        let row = profiles.row(&profiles.own, own, scales.own_blend(), 0, sums);
                        row[own] = 0.0;
                        out.iter_mut()
                            .zip(&roots[edge + 1..])
                            .for_each(|(out, &other)| {
                                *out += row[other as usize] / positions.len() as f32
                            });
                    }
                },
            )?,
        };
        weighing.view_weights =
            mean_weights(profiles.iter().map(|profiles| profiles.scales().shares()));
        Ok((
            Dendrogram::new(matrix, self.linkage.unwrap_or_default()),
            weighing,
        ))
    }

    fn spectral(&self, operator: &mut Normalized, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        let (k, n) = (self.k, operator.scales.len());
        let (linked, nodes): (Vec<usize>, Vec<usize>) =
            (0..n).partition(|&i| operator.scales[i] > 0.0);
        let (mut found, mut diagnostics) = (vec![0; linked.len()], Diagnostics::default());
        if k > 1 && k < linked.len() {
            let goal = embedding_goal(k - 1, n);
            let goal = Goal {
                budget: PATIENCE * goal.budget,
                impatient: false,
                ..goal
            };
            let ritz: Ritz<f32> = operator.solve(goal, &self.seeded_solver(), monitor)?;
            diagnostics = ritz.diagnostics(k - 1);
            diagnostics.warnings.extend(ritz.gap_warning(k - 1, k));
            let points = operator.coordinates(&ritz, k - 1);
            let points = if nodes.is_empty() {
                points
            } else {
                points.select(Axis(0), &linked)
            };
            found = label_points(points.view(), k, self.seed, monitor, &mut diagnostics)?;
        }
        ensure_k_clusters(&mut found, k);
        let mut labels = vec![UNASSIGNED; n];
        linked
            .iter()
            .zip(found)
            .for_each(|(&object, label)| labels[object] = label);
        let nodes: Vec<u32> = nodes.into_iter().map(|node| node as u32).collect();
        place_the_rest(&mut labels, k, nodes.chunks(1));
        diagnostics
            .warnings
            .extend((!nodes.is_empty()).then_some(Warning::IsolatedNodes { nodes }));
        Ok(Fit {
            partition: Partition::new(labels),
            diagnostics,
        })
    }
}

fn with_weighing(mut diagnostics: Diagnostics, weighing: Diagnostics) -> Diagnostics {
    diagnostics.view_weights = weighing.view_weights;
    diagnostics.converged &= weighing.converged;
    diagnostics.warnings.extend(weighing.warnings);
    diagnostics
}

fn mean_weights(all: impl ExactSizeIterator<Item = [f64; 5]>) -> Vec<f64> {
    let count = all.len() as f64;
    all.fold([0.0; 5], |sum, weights| {
        std::array::from_fn(|c| sum[c] + weights[c] / count)
    })
    .to_vec()
}

impl Partitioner<Hypergraph> for Recent {
    type Output = Partition;

    fn fit_with(&self, graph: &Hypergraph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        let (positions, count) = self.objects(graph)?;
        let (mut fit, weighing) = if self.linkage.is_some() {
            let (dendrogram, weighing) = in_pool(|| self.merges(&positions, count, monitor))?;
            (dendrogram.fit(self.k)?, weighing)
        } else {
            self.with_operator(&positions, monitor, |operator, weighing| {
                Ok((self.spectral(operator, monitor)?, weighing))
            })?
        };
        fit.diagnostics = with_weighing(fit.diagnostics, weighing);
        Ok(fit)
    }
}
