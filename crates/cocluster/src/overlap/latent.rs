//! The Correlational learner: users and tags as unit vectors in a space of singular vectors.

use partita_core::ndarray::{Array2, Axis, concatenate, s};
use partita_core::toolkit::{
    Block, Csr, Goal, Gram, Lanes, Ritz, SmallMatrix, Stop, TwoSided, UNASSIGNED, Update,
    into_rows, inverse_roots, vectorized,
};
use partita_core::{Diagnostics, Eigensolver, LANES, Monitor, Operator, Result, Row, ScaledMatrix};

use super::edge_kmeans::{Assignment, Edges, Space};
use super::table::{Largest, STRIP, Table, multiply_strip, request_ahead};

/// Products per panel for the singular vectors. Half as many cost accuracy on real tags.
const BUDGET: usize = 8;
/// The default's refinement makes up for rough vectors, but the published method has none.
const PAPER_BUDGET: usize = 200;
/// The residuals that suffice, as a share of the gap.
const TOLERANCE: f64 = 0.1;
/// What is taken off the cosine of a cluster that must not win. It ends up below half of this.
const HANDICAP: f64 = -8.0;
/// Vectors beyond the wanted ones.
const GUARDS: usize = 8;

pub(super) struct Latent<'a> {
    pub(super) edges: &'a Edges,
    /// The vectors of the users and of the tags, of length 1 or 0.
    pub(super) sides: [Block<f32>; 2],
    /// `√α` and `√(1 − α)`.
    roots: [f64; 2],
    /// The squared singular values and, where nothing makes up for rough vectors, how the solve ended.
    pub(super) diagnostics: Diagnostics,
}

impl<'a> Latent<'a> {
    /// Decomposes the weights: as they are for the `paper`, and otherwise each divided by the roots of
    /// its ends' degrees plus their mean.
    pub(super) fn new(
        edges: &'a Edges,
        dimensions: usize,
        paper: bool,
        alpha: f64,
        solver: &Eigensolver,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let degrees = [&edges.user_degrees, &edges.tag_degrees];
        let linked = degrees.map(|degrees| degrees.iter().filter(|&&degree| degree > 0.0).count());
        let [left, right] = [0, 1].map(|side| match paper {
            true => vec![
                degrees[side]
                    .iter()
                    .copied()
                    .fold(0.0, f64::max)
                    .sqrt()
                    .recip();
                degrees[side].len()
            ],
            false => inverse_roots(degrees[side], edges.count() as f64 / linked[side] as f64),
        });
        let matrix = TwoSided {
            forward: ScaledMatrix::new(edges.by_user.clone(), left.clone(), right.clone()),
            backward: ScaledMatrix::new(edges.by_tag.clone(), right, left),
            norm_bound: 1.0,
        };
        let gram = Gram(&matrix);
        let dimensions = dimensions.min(linked[0]).min(linked[1]);
        let width = (dimensions + GUARDS)
            .next_multiple_of(LANES)
            .min(gram.dim());
        let goal = Goal {
            width,
            budget: if paper { PAPER_BUDGET } else { BUDGET },
            impatient: false,
            ..Goal::new(dimensions, gram.dim(), Stop::Gap(TOLERANCE))
        };
        let ritz: Ritz<f32> = solver.iterate(&gram, goal, None, monitor)?;

        let eigenvalues: Vec<f64> = ritz.values[..dimensions]
            .iter()
            .map(|value| value.max(0.0))
            .collect();
        let near = ritz.vectors.directions(
            &eigenvalues
                .iter()
                .map(|value| value.sqrt())
                .collect::<Vec<_>>(),
        );
        let far = gram
            .across(&ritz.vectors)
            .directions(&vec![1.0; dimensions]);
        let sides = if gram.is_on_columns() {
            [far, near]
        } else {
            [near, far]
        };
        let mut diagnostics = if paper {
            ritz.diagnostics(dimensions)
        } else {
            Diagnostics::default()
        };
        diagnostics.eigenvalues = eigenvalues;
        Ok(Self {
            edges,
            sides,
            roots: [alpha.sqrt(), (1.0 - alpha).sqrt()],
            diagnostics,
        })
    }

    pub(super) fn dimensions(&self) -> usize {
        self.sides[0].width()
    }

    /// Entry `j` of the vector of the edge between these `ends`.
    pub(super) fn entry(&self, ends: [usize; 2], j: usize) -> f64 {
        let side = usize::from(j >= self.dimensions());
        self.roots[side] * self.sides[side].get(ends[side], j - side * self.dimensions())
    }

    /// What takes the vectors of one side to their part of the cosines with `centroids`.
    pub(super) fn factor(&self, centroids: &Array2<f64>, side: usize) -> SmallMatrix<f32> {
        let half = centroids.slice(s![
            ..,
            side * self.dimensions()..(side + 1) * self.dimensions()
        ]);
        SmallMatrix::new((&half.t() * self.roots[side]).view())
    }
}

/// Scales each row to length 1, unless it is 0. Returns the sum of the lengths.
pub(super) fn normalize(sums: &mut Array2<f64>) -> f64 {
    let mut total = 0.0;
    for mut sum in sums.rows_mut() {
        let length = sum.dot(&sum).sqrt();
        sum /= length.max(f64::MIN_POSITIVE);
        total += length;
    }
    total
}

/// The weighted sums of `vectors`, for weights with a row for each sum.
pub(super) fn weighted_sums(weights: &Csr, vectors: &Block<f32>) -> Array2<f64> {
    let (weights, mut sums) = (
        weights.cast::<f32>(),
        Block::zeros(weights.row_count(), vectors.width()),
    );
    for (x, y) in vectors.panels().iter().zip(sums.panels_mut()) {
        weights.multiply(x, y, Update::PLAIN);
    }
    sums.to_array(vectors.width())
}

impl Space for Latent<'_> {
    /// A row for each cluster: its user half, and then its tag half.
    type Centroids = Array2<f64>;

    fn centroids(&self, labels: &[u32], k: usize) -> (Array2<f64>, f64) {
        let counts = self.edges.counts(labels, k, |_, _| self.roots);
        let half = |side: usize| weighted_sums(&counts[side].transpose(), &self.sides[side]);
        let (of_users, of_tags) = rayon::join(|| half(0), || half(1));
        let mut sums = concatenate![Axis(1), of_users, of_tags];
        let objective = normalize(&mut sums);
        (sums, objective)
    }

    fn assign(&self, centroids: &Array2<f64>) -> Assignment {
        let (of_users, of_tags) = (
            self.factor(centroids, 0),
            Table::product(&self.sides[1], &self.factor(centroids, 1)),
        );
        let (links, stride, tag_rows) = (&self.edges.by_user, of_tags.stride, &of_tags.rows[..]);
        // Empty clusters, and the lanes past the last, never win.
        let is_empty = centroids
            .rows()
            .into_iter()
            .map(|centroid| centroid.iter().all(|&x| x == 0.0));
        let handicaps = into_rows(
            is_empty.map(|empty| HANDICAP * f64::from(empty)),
            HANDICAP as f32,
        );
        self.edges.assign(|users, labels, cosines| {
            let (mut slots, mut strip) = (
                labels.iter_mut().zip(cosines),
                vec![Row::default(); STRIP * stride],
            );
            vectorized!(|simd| for first in users.clone().step_by(STRIP) {
                let users = first..users.end.min(first + STRIP);
                multiply_strip(simd, &self.sides[0], users.clone(), &of_users, &mut strip);
                for (user, own) in users.zip(strip.chunks_mut(stride)) {
                    for (own, handicap) in own.iter_mut().zip(&handicaps) {
                        *own = (Lanes::load(simd, own) + Lanes::load(simd, handicap)).row();
                    }
                    for (edge, (label, cosine)) in links.span(user).zip(&mut slots) {
                        request_ahead(tag_rows, stride, links.columns(), edge);
                        let mut best = Largest::new(simd);
                        for (panel, (own, tag)) in own
                            .iter()
                            .zip(&tag_rows[links.columns()[edge] as usize * stride..])
                            .enumerate()
                        {
                            best.consider(panel, Lanes::load(simd, own) + Lanes::load(simd, tag));
                        }
                        (*label, *cosine) = best.get();
                        if *cosine == 0.0 || *cosine < HANDICAP as f32 / 2.0 {
                            *label = UNASSIGNED;
                        }
                    }
                }
            });
        })
    }

    fn is_zero(&self, edge: usize) -> bool {
        let ends = self.edges.ends(edge);
        (0..2 * self.dimensions()).all(|j| self.entry(ends, j) == 0.0)
    }
}
