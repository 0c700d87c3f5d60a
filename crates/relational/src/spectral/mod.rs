//! The eigenvectors of the similarities, without their matrix.

mod aasc;
mod incidence;
mod similarity;
mod slots;

use partita_core::ndarray::{Array1, Array2, Axis, aview1};
use partita_core::toolkit::{CHUNK, Csr, Goal, Lanes, Ritz, Update, report, vectorized};
use partita_core::{
    Eigensolver, Monitor, Operator, Panel, Real, Result, Row, Scratch, Stage, Step,
};
use rayon::prelude::*;

pub(crate) use aasc::learn_weights;
pub(crate) use similarity::Similarity;

use crate::measure::Scales;
use crate::{Hypergraph, Profiles, TreeMeasure};
use slots::Slotted;

/// An object whose similarities sum to no more than this is like no other.
const LEAST_DEGREE: f64 = 1e-6;
/// A certain lower end of the spectrum below this slows the solver more than estimating one.
const LOOSE_BOUND: f64 = -0.05;

/// An eigenvalue this near 0 may be 0, given entries in single precision.
const ZERO: f64 = 1e-5;
/// No eigenvalue of a normalised similarity is below −1.
const BELOW_ALL: f64 = -1.01;

impl TreeMeasure {
    /// The similarity of the roots in the `wanted` components, and the scales behind it.
    pub(crate) fn similarity(
        &self,
        graph: &Hypergraph,
        wanted: [bool; 5],
        monitor: Monitor<'_>,
    ) -> Result<(Similarity, Scales)> {
        let maxima = self
            .paper
            .then(|| Profiles::new(self, graph, wanted, monitor).map(|profiles| profiles.scales()))
            .transpose()?;
        let survey = self.survey(graph, wanted, monitor, |block| {
            let when_absent = self.absent(&block.values);
            Slotted::new(block, when_absent)
        })?;
        let scales = maxima.unwrap_or(survey.scales);
        scales.check(self)?;
        report(monitor, Stage::Preparation, 1)?;
        Ok((
            Similarity::new(graph.root_count(), survey, scales.own_blend()),
            scales,
        ))
    }
}

/// A weighted part of the similarity between the objects that are clustered.
pub(crate) struct Term<'a> {
    weight: f64,
    similarity: &'a Similarity,
    /// If the objects are hyperedges: which root each one has at this position, and the transpose.
    members: Option<[Csr; 2]>,
}

impl<'a> Term<'a> {
    pub(crate) fn of_roots(weight: f64, similarity: &'a Similarity) -> Self {
        Self {
            weight,
            similarity,
            members: None,
        }
    }

    pub(crate) fn of_position(weight: f64, similarity: &'a Similarity, roots: &[u32]) -> Self {
        let members = Csr::indicator(roots, similarity.len());
        Self {
            weight,
            similarity,
            members: Some([members.clone(), members.transpose()]),
        }
    }

    fn len(&self) -> usize {
        self.members
            .as_ref()
            .map_or(self.similarity.len(), |members| members[0].row_count())
    }

    /// Sets `y ← weight·S·x + keep·y`.
    fn apply<T: Real>(&self, x: &[Row<T>], keep: f64, y: &mut Panel<T>, scratch: &mut Scratch<T>) {
        let Some([members, transposed]) = &self.members else {
            return self.similarity.apply(self.weight, x, keep, y, scratch);
        };
        // Two hyperedges with the same root are fully alike at this position, and none counts itself.
        let (mut sums, mut image) = (
            scratch.take(self.similarity.len()),
            scratch.take(self.similarity.len()),
        );
        transposed.multiply(x, &mut sums, Update::PLAIN);
        self.similarity.apply(1.0, &sums, 0.0, &mut image, scratch);
        image.combine(1.0, &sums, 1.0);
        members.multiply(
            &image,
            y,
            Update {
                scale: self.weight,
                keep,
                diagonal: None,
                terms: &[(-self.weight, x)],
            },
        );
        scratch.give(sums);
        scratch.give(image);
    }

    /// The product with one vector.
    fn times(&self, x: &[f64]) -> Array1<f64> {
        let Some([members, transposed]) = &self.members else {
            return self.weight * Array1::from(self.similarity.times(x));
        };
        let sums = transposed.times(x);
        let image = Array1::from(self.similarity.times(&sums)) + aview1(&sums);
        self.weight * (Array1::from(members.times(&image.to_vec())) - aview1(x))
    }

    fn degrees(&self) -> Array1<f64> {
        self.times(&vec![1.0; self.len()])
    }
}

/// `Deg^-½·S·Deg^-½` for the sum `S` of some terms, with its trivial eigenvalue moved from 1 to
/// `floor`, where objects that are like no other go too.
pub(crate) struct Normalized<'a> {
    terms: &'a [Term<'a>],
    /// `Deg^-½`, or 0.
    pub(crate) scales: Array1<f64>,
    /// The trivial eigenvector, twice.
    trivial: [[Vec<f64>; 2]; 1],
    floor: f64,
    lower_bound: Option<f64>,
}

impl<'a> Normalized<'a> {
    pub(crate) fn new(terms: &'a [Term<'a>]) -> Self {
        let degrees = terms
            .iter()
            .map(Term::degrees)
            .reduce(|sum, part| sum + part)
            .expect("there is a term");
        let scales = degrees.mapv(|degree| {
            if degree > LEAST_DEGREE {
                degree.sqrt().recip()
            } else {
                0.0
            }
        });
        let trivial = &degrees * &scales;
        let trivial = (&trivial / trivial.dot(&trivial).sqrt().max(f64::MIN_POSITIVE)).to_vec();
        let deficit = |term: &Term<'_>| {
            let deficits = term
                .similarity
                .deficits()
                .filter(|_| term.members.is_none())?;
            Some(
                deficits
                    .iter()
                    .zip(&scales)
                    .map(|(deficit, scale)| term.weight * deficit * scale * scale)
                    .fold(0.0, f64::max),
            )
        };
        let lower_bound = terms
            .iter()
            .map(deficit)
            .sum::<Option<f64>>()
            .map(|deficit| -deficit - ZERO);
        Self {
            terms,
            scales,
            trivial: [[trivial.clone(), trivial]],
            floor: 0.0,
            lower_bound,
        }
    }

    /// The leading pairs after the trivial one.
    pub(crate) fn solve<T: Real>(
        &mut self,
        goal: Goal,
        solver: &Eigensolver,
        monitor: Monitor<'_>,
    ) -> Result<Ritz<T>> {
        let ritz: Ritz<T> = solver.iterate(self, goal, None, monitor)?;
        if ritz.values[goal.wanted - 1] > ZERO {
            return Ok(ritz);
        }
        // The wanted values reach down to 0, so what is parked there must make room.
        self.floor = BELOW_ALL;
        solver.iterate(self, goal, None, monitor)
    }

    /// The solutions of `S·f = μ·Deg·f` that belong to the first `columns` vectors.
    pub(crate) fn coordinates<T: Real>(&self, ritz: &Ritz<T>, columns: usize) -> Array2<f64> {
        ritz.vectors.to_array(columns) * self.scales.view().insert_axis(Axis(1))
    }
}

impl Operator for Normalized<'_> {
    fn dim(&self) -> usize {
        self.scales.len()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        let (mut scaled, mut image) = (scratch.take(x.len()), scratch.take(x.len()));
        let scales = || {
            self.scales
                .as_slice()
                .expect("it is contiguous")
                .par_chunks(CHUNK)
        };
        (scaled.par_chunks_mut(CHUNK), x.par_chunks(CHUNK), scales())
            .into_par_iter()
            .for_each(|(scaled, x, scales)| {
                vectorized!(
                    |simd| for ((scaled, x), &scale) in scaled.iter_mut().zip(x).zip(scales) {
                        *scaled = Lanes::zero(simd).add_scaled(T::from_f64(scale), x).row();
                    }
                );
            });
        for (at, term) in self.terms.iter().enumerate() {
            term.apply(&scaled, f64::from(at > 0), &mut image, scratch);
        }
        (
            y.par_chunks_mut(CHUNK),
            x.par_chunks(CHUNK),
            image.par_chunks(CHUNK),
            scales(),
        )
            .into_par_iter()
            .for_each(|(y, x, image, scales)| {
                vectorized!(|simd| for (((y, x), image), &scale) in
                    y.iter_mut().zip(x).zip(image).zip(scales)
                {
                    let own = step.beta
                        + if scale > 0.0 {
                            0.0
                        } else {
                            step.alpha * self.floor
                        };
                    let sum = Lanes::zero(simd)
                        .add_scaled(T::from_f64(step.gamma), y)
                        .add_scaled(T::from_f64(own), x);
                    *y = sum.add_scaled(T::from_f64(step.alpha * scale), image).row();
                });
            });
        y.add_low_rank(step.alpha * (self.floor - 1.0), &self.trivial, x);
        scratch.give(scaled);
        scratch.give(image);
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        self.lower_bound
            .filter(|&lower_bound| lower_bound > LOOSE_BOUND)
            .map(|lower_bound| (lower_bound.min(self.floor), 1.0))
    }
}
