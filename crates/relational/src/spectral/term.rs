//! A weighted part of the similarity between the objects that are clustered: roots, or hyperedges.

use partita_core::ndarray::{Array1, aview1};
use partita_core::toolkit::{Csr, Update};
use partita_core::{Operator, Panel, Real, Scratch, Step};

use super::similarity::{ScaledSimilarity, Similarity};

#[derive(Clone)]
pub(crate) struct Term {
    pub(super) weight: f64,
    similarity: Similarity,
    /// If the objects are hyperedges: which root each one has at this position.
    members: Option<Csr>,
}

/// A [`Term`] with its rows and columns scaled.
pub(super) struct ScaledTerm {
    similarity: ScaledSimilarity,
    weight: f64,
    position: Option<Position>,
}

/// Two hyperedges with the same root are fully alike at a position, and none counts itself.
struct Position {
    /// The scaled members, and their transpose.
    members: [Csr; 2],
    /// The diagonal that takes each hyperedge's likeness to itself away again.
    selves: Csr,
}

impl Term {
    pub(crate) fn new(weight: f64, similarity: Similarity, roots: Option<&[u32]>) -> Self {
        let members = roots.map(|roots| Csr::indicator(roots, similarity.len()));
        Self {
            weight,
            similarity,
            members,
        }
    }

    /// The product with one vector.
    pub(super) fn times(&self, x: &[f64]) -> Array1<f64> {
        let Some(members) = &self.members else {
            return self.weight * Array1::from(self.similarity.times(x));
        };
        let sums = members.with_values(x.to_vec()).column_sums();
        let image = Array1::from(self.similarity.times(&sums)) + aview1(&sums);
        self.weight * (Array1::from(members.times(&image.to_vec())) - aview1(x))
    }

    pub(super) fn degrees(&self) -> Array1<f64> {
        let count = self
            .members
            .as_ref()
            .map_or(self.similarity.len(), Csr::row_count);
        self.times(&vec![1.0; count])
    }

    /// How far below 0 the spectrum can reach after scaling, where that is known.
    pub(super) fn deficit(&self, scales: &[f64]) -> Option<f64> {
        let deficits = self
            .similarity
            .deficits()
            .filter(|_| self.members.is_none())?;
        let scaled = deficits
            .iter()
            .zip(scales)
            .map(|(deficit, scale)| deficit * scale * scale);
        Some(self.weight * scaled.fold(0.0, f64::max))
    }

    pub(super) fn scaled(self, scales: &[f64]) -> ScaledTerm {
        let position = self.members.map(|members| {
            let (members, count) = (members.with_values(scales.to_vec()), scales.len());
            let diagonal = Csr::indicator(&Vec::from_iter(0..count as u32), count);
            Position {
                members: [members.clone(), members.transpose()],
                selves: diagonal.map(|i, _, _| -scales[i] * scales[i]),
            }
        });
        let of_roots = match position {
            Some(_) => vec![1.0; self.similarity.len()],
            None => scales.to_vec(),
        };
        ScaledTerm {
            similarity: self.similarity.scaled(of_roots),
            weight: self.weight,
            position,
        }
    }
}

impl ScaledTerm {
    /// As [`Operator::apply`].
    pub(super) fn apply<T: Real>(
        &self,
        x: &Panel<T>,
        y: &mut Panel<T>,
        step: Step,
        scratch: &mut Scratch<T>,
    ) {
        let alpha = self.weight * step.alpha;
        let Some(Position {
            members: [members, transposed],
            selves,
        }) = &self.position
        else {
            return self.similarity.apply(x, y, Step { alpha, ..step }, scratch);
        };
        let [mut sums, mut image] = [(); 2].map(|()| scratch.take(self.similarity.dim()));
        transposed.multiply(x, &mut sums, Update::PLAIN);
        self.similarity.apply(
            &sums,
            &mut image,
            Step {
                beta: 1.0,
                ..Step::PLAIN
            },
            scratch,
        );
        let update = Update {
            scale: alpha,
            ..Update::PLAIN
        };
        members.multiply(
            &image,
            y,
            Update {
                keep: step.gamma,
                terms: &[(step.beta, x)],
                ..update
            },
        );
        selves.multiply(
            x,
            y,
            Update {
                keep: 1.0,
                ..update
            },
        );
        scratch.give(sums);
        scratch.give(image);
    }
}
