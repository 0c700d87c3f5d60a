//! The sweeps that take strengths and couplings to their steady state.

use partita_core::toolkit::{CHUNK, Csr, Layer, gather_into, map_chunks, report, zeroed};
use partita_core::{Monitor, Real, Result, Stage};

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

/// With more arcs, the pulls wait for memory, and are summed in single precision.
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
    let mut strengths: Vec<Csr> = topology.views.iter().map(jaccard).collect::<Result<_>>()?;
    report(monitor, Stage::Preparation, 2)?;
    let mut couplings = Couplings::new(&topology);
    report(monitor, Stage::Preparation, 3)?;
    let panels = topology.panels(rule, &strengths, rule.panel(settings));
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
                    .any(|&s| 0.0 < s && s < 1.0)
        };
        puller.pull([&fused, &forces], moving, (monitor, sweeps), &mut inward)?;
        // The pulls are all that is still needed, so the rest of the sweep borrows this memory.
        let (outward, spare) = (forces.values_mut(), fused.values_mut());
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
            let new = &mut spare[..strengths.entry_count()];
            match rule {
                Rule::Adaptive => adapt(view, strengths, pulls, rate, new),
                Rule::Attractor(_) => attract(view, strengths, pulls, new),
            }
            for (sum, most) in changes(strengths.values(), new) {
                (total, largest) = (total + sum, largest.max(most));
            }
            strengths.values_mut().copy_from_slice(new);
        }
        change = coupling_change.max(total / arcs.max(1) as f64);
        converged = match rule {
            Rule::Adaptive => change < settings.tolerance,
            Rule::Attractor(_) => largest <= SNAP,
        };
    }
    drop(puller);
    Ok(LearnedMetric::new(
        topology, strengths, couplings, sweeps, change, converged,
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

/// The sum and the largest of the changes, in each of some stretches of the arcs.
fn changes(old: &[f64], new: &[f64]) -> Vec<(f64, f64)> {
    map_chunks(old.len(), CHUNK, |arcs| {
        let pairs = old[arcs.clone()].iter().zip(&new[arcs]);
        pairs
            .map(|(old, new)| (new - old).abs())
            .fold((0.0, 0.0), |(sum, most), change| {
                (sum + change, if change > most { change } else { most })
            })
    })
}

/// Writes each pair's largest strength in any view.
pub(super) fn fuse(topology: &Topology, strengths: &[Csr], fused: &mut Csr) {
    topology.union.visit_rows(
        fused.values_mut(),
        || (),
        |(), u, out| {
            out.fill(0.0);
            for (view, strengths) in topology.views.iter().zip(strengths) {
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
fn exert(
    topology: &Topology,
    rule: Rule,
    strengths: &[Csr],
    couplings: &Couplings,
    forces: &mut Csr,
) {
    topology.union.visit_rows(
        forces.values_mut(),
        || vec![0.0; strengths.len()],
        |reliabilities, u, out| {
            out.fill(0.0);
            couplings.reliabilities(topology, u, reliabilities);
            let total: f64 = reliabilities.iter().sum();
            for ((view, strengths), reliability) in topology
                .views
                .iter()
                .zip(strengths)
                .zip(reliabilities.iter())
            {
                for ((slot, share), strength) in view.arcs(rule, u).zip(strengths.values_of(u)) {
                    out[slot] += reliability / total * share * sine(*strength);
                }
            }
        },
    )
}

/// For 0 to 1, where eight terms of the series give 14 digits, and can be inlined where `sin` cannot.
fn sine(x: f64) -> f64 {
    x * [210.0, 156.0, 110.0, 72.0, 42.0, 20.0, 6.0]
        .iter()
        .fold(1.0, |sum, divisor| 1.0 - x * x * (1.0 / divisor) * sum)
}

/// At each arc `(u, v)` of the union: the pull of `u` towards `v`, and that of `v` towards `u`.
#[derive(Clone, Copy)]
struct Pulls<'a> {
    union: &'a Csr,
    outward: &'a [f64],
    inward: &'a [f64],
}

impl<'a> Pulls<'a> {
    fn of(self, u: usize) -> [&'a [f64]; 2] {
        [
            &self.outward[self.union.span(u)],
            &self.inward[self.union.span(u)],
        ]
    }
}

/// Compares each edge's pull with that on the other edges of its ends, in its own view.
fn adapt(view: &View, old: &Csr, pulls: Pulls<'_>, rate: f64, new: &mut [f64]) {
    let means = old.map_rows(|u| {
        let [outward, _] = pulls.of(u);
        view.arcs(Rule::Adaptive, u)
            .map(|(slot, share)| share * outward[slot].max(0.0))
            .sum::<f64>()
    });
    let relative = |pull: f64, mean: f64| {
        if mean > 0.0 {
            pull.max(0.0) / mean
        } else {
            1.0
        }
    };
    old.visit_rows(
        new,
        || (),
        |(), u, out| {
            let [outward, inward] = pulls.of(u);
            for ((out, slot), (v, strength)) in out
                .iter_mut()
                .zip(view.slots_of(u))
                .zip(old.row_requesting(u, &means))
            {
                let both =
                    relative(outward[slot], means[u]) + relative(inward[slot], means[v as usize]);
                *out = strength + rate * ((both / 2.0).min(1.0) - strength);
            }
        },
    );
}

/// Adds the pulls to each strength that has not reached 0 or 1.
fn attract(view: &View, old: &Csr, pulls: Pulls<'_>, new: &mut [f64]) {
    old.visit_rows(
        new,
        || (),
        |(), u, out| {
            let [outward, inward] = pulls.of(u);
            for ((out, slot), &strength) in
                out.iter_mut().zip(view.slots_of(u)).zip(old.values_of(u))
            {
                *out = match strength + (outward[slot] + inward[slot]) {
                    _ if strength == 0.0 || strength == 1.0 => strength,
                    moved if moved < SNAP => 0.0,
                    moved if moved > 1.0 - SNAP => 1.0,
                    moved => moved,
                };
            }
        },
    );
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
