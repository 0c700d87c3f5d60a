//! The eigenvectors of the similarities, without their matrix.

mod aasc;
mod incidence;
mod similarity;
mod slots;
mod term;

use partita_core::ndarray::{Array1, Array2, Axis};
use partita_core::toolkit::{Goal, Ritz, report};
use partita_core::{Eigensolver, Monitor, Operator, Panel, Real, Result, Scratch, Stage, Step};

pub(crate) use aasc::learn_weights;
pub(crate) use similarity::Similarity;
pub(crate) use term::Term;

use crate::measure::Scales;
use crate::{Hypergraph, Profiles, TreeMeasure};
use slots::Slotted;
use term::ScaledTerm;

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

/// `Deg^-½·S·Deg^-½` for the sum `S` of some terms, with its trivial eigenvalue moved from 1 to
/// `floor`, where objects that are like no other go too.
pub(crate) struct Normalized {
    terms: Vec<ScaledTerm>,
    /// `Deg^-½`, or 0.
    pub(crate) scales: Array1<f64>,
    /// The trivial eigenvector, twice.
    trivial: [[Vec<f64>; 2]; 1],
    floor: f64,
    lower_bound: Option<f64>,
}

impl Normalized {
    pub(crate) fn new(terms: Vec<Term>) -> Self {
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
        let factors = scales.as_slice().expect("it is contiguous");
        let deficit: Option<f64> = terms.iter().map(|term| term.deficit(factors)).sum();
        let lower_bound = deficit.map(|deficit| -deficit - ZERO);
        Self {
            terms: terms.into_iter().map(|term| term.scaled(factors)).collect(),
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

impl Operator for Normalized {
    fn dim(&self) -> usize {
        self.scales.len()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        for (at, term) in self.terms.iter().enumerate() {
            let later = Step {
                beta: 0.0,
                gamma: 1.0,
                ..step
            };
            term.apply(x, y, if at == 0 { step } else { later }, scratch);
        }
        if self.floor != 0.0 {
            let parked = T::from_f64(step.alpha * self.floor);
            for i in (0..x.len()).filter(|&i| self.scales[i] == 0.0) {
                y[i].0
                    .iter_mut()
                    .zip(x[i].0)
                    .for_each(|(y, x)| *y += parked * x);
            }
        }
        y.add_low_rank(step.alpha * (self.floor - 1.0), &self.trivial, x);
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        self.lower_bound
            .filter(|&lower_bound| lower_bound > LOOSE_BOUND)
            .map(|lower_bound| (lower_bound.min(self.floor), 1.0))
    }
}
