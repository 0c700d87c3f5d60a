//! The sweeps that take strengths and couplings to their steady state.

use partita_core::toolkit::{Balance, Csr, Layer, gather_into, report, zeroed};
use partita_core::{Monitor, Real, Result, Stage};
use rayon::prelude::*;

use super::couplings::Couplings;
use super::metric::LearnedMetric;
use super::panels::Panels;
use super::pull::Puller;
use super::topology::{Topology, View};
use super::{Dml, Rule};

/// The adaptive rule takes full steps for this many sweeps, and then halves them, so it must end.
const FULL_STEPS: usize = 10;

/// Under the fixed-cohesion rule, a strength this near 0 or 1 is there for good.
const SNAP: f64 = 1e-7;

/// With more arcs, the sweeps wait for memory, and run in single precision.
const CACHED_ARCS: usize = 100_000;

pub(super) fn learn(
    settings: &Dml,
    layers: Vec<Layer>,
    monitor: Monitor<'_>,
) -> Result<LearnedMetric> {
    report(monitor, Stage::Preparation, 0)?;
    let topology = Topology::new(layers, monitor)?;
    // The fixed rule compares with its cohesion exactly, and so needs every digit.
    if settings.rule == Rule::Adaptive && topology.union.entry_count() > CACHED_ARCS {
        sweep::<f32>(settings, topology, monitor)
    } else {
        sweep::<f64>(settings, topology, monitor)
    }
}

fn sweep<T: Real>(
    settings: &Dml,
    topology: Topology,
    monitor: Monitor<'_>,
) -> Result<LearnedMetric> {
    let rule = settings.rule;
    report(monitor, Stage::Preparation, 1)?;
    let jaccard = |view: &View| view.jaccard(monitor);
    let initial: Vec<Csr> = topology.views.iter().map(jaccard).collect::<Result<_>>()?;
    report(monitor, Stage::Preparation, 2)?;
    let mut couplings = Couplings::<T>::new(&topology);
    report(monitor, Stage::Preparation, 3)?;
    let panels = topology.panels(rule, &initial, rule.panel(settings));
    let mut strengths = Vec::from_iter(initial.into_iter().map(|view| view.cast::<T>()));
    let mut puller = Puller::<T>::new(&topology, rule, Panels::new(&topology, panels, monitor)?);
    let [mut fused, mut forces] = [(); 2].map(|()| topology.blank());
    let mut inward = zeroed(topology.union.entry_count());
    let arcs: usize = strengths.iter().map(Csr::entry_count).sum();

    let (mut sweeps, mut change, mut converged) = (0, 0.0, false);
    while sweeps < settings.max_iterations && !converged {
        fuse(&topology, &strengths, &mut fused);
        report(monitor, Stage::Dynamics, sweeps)?;
        exert(&topology, rule, &strengths, &couplings, &mut forces);
        report(monitor, Stage::Dynamics, sweeps)?;
        let moving = |v: usize| {
            rule == Rule::Adaptive
                || strengths
                    .iter()
                    .flat_map(|s| s.values_of(v))
                    .any(|s| 0.0 < s.to_f64() && s.to_f64() < 1.0)
        };
        puller.pull([&fused, &forces], moving, (monitor, sweeps), &mut inward)?;
        // The forces have done their work, and lend their memory.
        let outward = forces.values_mut();
        gather_into(&inward, &topology.reverse, outward);
        sweeps += 1;
        let rate = rule.rate(sweeps);
        report(monitor, Stage::Dynamics, sweeps)?;
        let coupling_change;
        (couplings, coupling_change) = couplings.updated(&topology, &strengths, rate);

        let (mut total, mut largest) = (0.0, 0.0f64);
        let pulls = Pulls {
            union: &topology.union,
            outward,
            inward: &inward,
        };
        for (view, strengths) in topology.views.iter().zip(&mut strengths) {
            report(monitor, Stage::Dynamics, sweeps)?;
            let changes = match rule {
                Rule::Adaptive => adapt(view, strengths, pulls, rate),
                Rule::Attractor(_) => attract(view, strengths, pulls),
            };
            for (sum, most) in changes {
                (total, largest) = (total + sum, largest.max(most));
            }
        }
        change = coupling_change.max(total / arcs.max(1) as f64);
        converged = match rule {
            Rule::Adaptive => change < settings.tolerance,
            Rule::Attractor(_) => largest <= SNAP,
        };
    }
    drop((puller, fused, forces, inward));
    let strengths = strengths.into_iter().map(|view| view.cast()).collect();
    Ok(LearnedMetric::new(
        topology,
        strengths,
        couplings.widened(),
        sweeps,
        change,
        converged,
    ))
}

impl Rule {
    /// Through how many neighbours a node passes on influence.
    fn panel(self, settings: &Dml) -> usize {
        if self == Self::Adaptive {
            settings.panel
        } else {
            usize::MAX
        }
    }

    /// The share of the full step that a sweep takes.
    fn rate(self, sweep: usize) -> f64 {
        match self {
            Self::Adaptive => (-(sweep.saturating_sub(FULL_STEPS) as f64)).exp2(),
            Self::Attractor(_) => 1.0,
        }
    }
}

/// Writes each pair's largest strength in any view.
pub(super) fn fuse<T: Real>(topology: &Topology, strengths: &[Csr<T>], fused: &mut Csr<T>) {
    topology.union.visit_rows(
        fused.values_mut(),
        || (),
        |(), u, out| {
            out.fill(T::default());
            for (view, strengths) in topology.views.iter().zip(strengths) {
                view.request_after(u, strengths);
                view.slots_of(u)
                    .zip(strengths.values_of(u))
                    .for_each(|(slot, &strength)| {
                        out[slot] = if strength > out[slot] {
                            strength
                        } else {
                            out[slot]
                        }
                    });
            }
        },
    )
}

/// Writes the force of each arc, in which the views count as far as they are reliable at its source.
fn exert<T: Real>(
    topology: &Topology,
    rule: Rule,
    strengths: &[Csr<T>],
    couplings: &Couplings<T>,
    forces: &mut Csr<T>,
) {
    topology.union.visit_rows(
        forces.values_mut(),
        || vec![0.0; strengths.len()],
        |reliabilities, u, out| {
            out.fill(T::default());
            couplings.reliabilities(topology, u, reliabilities);
            let total: f64 = reliabilities.iter().sum();
            for ((view, strengths), reliability) in topology
                .views
                .iter()
                .zip(strengths)
                .zip(reliabilities.iter())
            {
                view.request_after(u, strengths);
                let say = reliability / total;
                for ((slot, share), &strength) in view.arcs(rule, u).zip(strengths.values_of(u)) {
                    out[slot] += T::from_f64(say * share) * sine(strength);
                }
            }
        },
    )
}

/// For 0 to 1, where the series can be inlined and `sin` cannot. Five terms give 7 digits, and eight 14.
fn sine<T: Real>(x: T) -> T {
    let divisors = [210.0, 156.0, 110.0, 72.0, 42.0, 20.0, 6.0];
    let one = T::from_f64(1.0);
    let step = |sum: T, divisor: &f64| one - x * x * T::from_f64(1.0 / divisor) * sum;
    x * divisors[if T::SINGLE { 3 } else { 0 }..]
        .iter()
        .fold(one, step)
}

/// At each arc `(u, v)` of the union: the pull of `u` towards `v`, and that of `v` towards `u`.
#[derive(Clone, Copy)]
struct Pulls<'a, T> {
    union: &'a Csr,
    outward: &'a [T],
    inward: &'a [T],
}

/// The sum and the largest of the changes, in each of some stretches of the arcs.
type Changes = Vec<(f64, f64)>;

impl<T: Real> Pulls<'_, T> {
    /// Replaces the strength of each arc `(u, v)` by `new([u, v], old, [outward, inward])`, which
    /// looks `v` up in `table`.
    fn revise<U: Sync>(
        self,
        view: &View,
        strengths: &mut Csr<T>,
        table: &[U],
        new: impl Fn([usize; 2], f64, [f64; 2]) -> f64 + Sync,
    ) -> Changes {
        let graph = &view.layer.graph;
        let revise_piece = |(piece, rows): (&mut [T], &std::ops::Range<usize>)| {
            let (mut strengths, mut sum, mut most) = (piece.iter_mut(), 0.0, 0.0);
            for u in rows.clone() {
                let pulls = [self.outward, self.inward].map(|pulls| &pulls[self.union.span(u)]);
                let arcs = view.slots_of(u).zip(graph.row_requesting(u, table));
                for ((slot, (v, _)), strength) in arcs.zip(&mut strengths) {
                    let (old, pulls) = (strength.to_f64(), pulls.map(|pulls| pulls[slot].to_f64()));
                    *strength = T::from_f64(new([u, v as usize], old, pulls));
                    let change = (strength.to_f64() - old).abs();
                    (sum, most) = (sum + change, if change > most { change } else { most });
                }
            }
            (sum, most)
        };
        let pieces = graph
            .split_entries(strengths.values_mut())
            .into_par_iter()
            .finely();
        pieces.zip(graph.work_ranges()).map(revise_piece).collect()
    }
}

/// Compares each edge's pull with that on the other edges of its ends, in its own view.
fn adapt<T: Real>(view: &View, strengths: &mut Csr<T>, pulls: Pulls<'_, T>, rate: f64) -> Changes {
    let means = strengths.map_rows(|u| {
        let outward = &pulls.outward[pulls.union.span(u)];
        let arcs = view.arcs(Rule::Adaptive, u);
        T::from_f64(
            arcs.map(|(slot, share)| share * outward[slot].to_f64().max(0.0))
                .sum(),
        )
    });
    let relative = |pull: f64, node: usize| match means[node].to_f64() {
        0.0 => 1.0,
        mean => pull.max(0.0) / mean,
    };
    pulls.revise(view, strengths, &means, |[u, v], old, [outward, inward]| {
        let both = relative(outward, u) + relative(inward, v);
        old + rate * ((both / 2.0).min(1.0) - old)
    })
}

/// Adds the pulls to each strength that has not reached 0 or 1.
fn attract<T: Real>(view: &View, strengths: &mut Csr<T>, pulls: Pulls<'_, T>) -> Changes {
    pulls.revise(
        view,
        strengths,
        &[(); 0],
        |_, old, [outward, inward]| match old + (outward + inward) {
            _ if old == 0.0 || old == 1.0 => old,
            moved if moved < SNAP => 0.0,
            moved if moved > 1.0 - SNAP => 1.0,
            moved => moved,
        },
    )
}

#[test]
fn single_precision_learns_the_same_strengths() {
    let graph = crate::BlockModel::new(300, 3)
        .layer(0.2, 0.03)
        .layer(0.1, 0.05)
        .multiview()
        .unwrap();
    let topology = Topology::new(
        graph.views().iter().map(Layer::of).collect(),
        partita_core::toolkit::UNWATCHED,
    )
    .unwrap();
    let [single, double] = [sweep::<f32>, sweep::<f64>].map(|sweep| {
        sweep(
            &Dml::auto(),
            topology.clone(),
            partita_core::toolkit::UNWATCHED,
        )
        .unwrap()
    });
    assert!(
        single
            .strengths(0)
            .zip(double.strengths(0))
            .all(|(a, b)| (a.2 - b.2).abs() < 1e-4)
    );
}
