//! The mathematics of power means: golden spectra, invariants and the recovery theorem.

use partita::generate::BlockModel;
use partita::ndarray::Array1;
use partita::prelude::*;
use partita::{SignedOperator, SignedSpectral};

use crate::shapes::*;

const INFINITY: f64 = f64::INFINITY;

fn signed_example() -> SignedGraph {
    let friends = [
        (0, 1, 2.0),
        (0, 2, 1.0),
        (1, 2, 1.0),
        (2, 3, 1.0),
        (3, 4, 1.0),
        (4, 5, 3.0),
    ];
    let foes = [
        (0, 3, -1.0),
        (0, 4, -1.0),
        (1, 4, -2.0),
        (1, 3, -1.0),
        (2, 4, -1.0),
    ];
    SignedGraph::from_edges(6, friends.into_iter().chain(foes)).unwrap()
}

fn plain(k: usize, power: f64) -> PowerMean {
    PowerMean::new(k).regularization(0.0).power(power)
}

fn spectrum(method: PowerMean, views: &[&Graph]) -> Vec<f64> {
    method
        .embed(&MultiViewGraph::new(views.iter().copied().cloned()).unwrap())
        .unwrap()
        .eigenvalues
}

#[test]
fn every_power_has_its_golden_spectrum() {
    let graph = signed_example();
    let golden = [
        (-INFINITY, [0.0, 0.0, 0.1091375124]),
        (-10.0, [2.4665338418, 2.5690717343, 2.9943554241]),
        (-1.0, [0.7849876170, 1.0688082115, 1.3932341609]),
        (0.0, [0.0003772597, 0.0016394322, 0.6503232940]),
        (0.5, [0.0596833519, 0.4196624581, 0.7153802004]),
        (1.0, [0.1533605966, 0.7242186438, 0.8321716157]),
        (2.0, [0.3451689800, 0.7561723067, 1.1290403008]),
        (INFINITY, [1.0, 1.3535533906, 1.4766006816]),
    ];
    for (power, values) in golden {
        let tolerance = if power == 0.5 { 1e-7 } else { 1e-9 };
        assert_close(
            &plain(4, power).embed_signed(&graph).unwrap().eigenvalues,
            &values,
            tolerance,
        );
    }
    let default = PowerMean::new(3).embed_signed(&graph).unwrap().eigenvalues;
    assert_close(&default, &[2.7661790934, 2.8711080027, 3.1829033046], 1e-9);
    let weighted = spectrum(
        plain(3, -2.0).weights([3.0, 1.0]),
        &[graph.positive(), graph.negative()],
    );
    assert_close(&weighted, &[1.1140066739, 1.3430404186, 1.9925989883], 1e-9);
}

#[test]
fn every_baseline_has_its_golden_spectrum() {
    use SignedOperator::*;
    let golden = [
        (SignedRatio, [0.4739862601, 2.5300254864]),
        (SignedNormalized, [0.0929610171, 0.6387526431]),
        (BalanceRatio, [-1.8044580760, 1.3678513083]),
        (BalanceNormalized, [-0.3226785702, 0.3238070439]),
        (BetheHessian, [-1.5114281076, 4.7862762444]),
        (Sponge, [0.3195390022, 0.5533356181]),
        (SymmetricSponge, [0.4072944583, 0.7344262034]),
    ];
    let model = BlockModel::new(300, 3).layer(0.3, 0.03).layer(0.03, 0.3);
    for (operator, values) in golden {
        let method = SignedSpectral::new(3, operator);
        assert_close(
            &method.embed(&signed_example()).unwrap().eigenvalues,
            &values,
            1e-8,
        );
        let found = method.fit(&model.signed().unwrap()).unwrap().partition;
        assert!(
            scores::ari(found.labels(), model.truth().unwrap().labels()).unwrap() > 0.95,
            "{operator:?}"
        );
    }
}

#[test]
fn the_default_gives_the_golden_clusters_and_scores() {
    let graph = signed_example();
    let found = PowerMean::new(2).fit(&graph).unwrap().partition;
    assert_eq!(found, groups(&[3, 3]));
    let found = [scores::signed_modularity, scores::frustration]
        .map(|score| score(&graph, &found).unwrap());
    assert_close(&found, &[0.4333333333, 0.0666666667], 1e-9);
}

#[test]
fn recovery_in_expectation_is_exactly_as_the_theorem_says() {
    let cells = [
        (-INFINITY, 75),
        (-10.0, 65),
        (-1.0, 59),
        (0.0, 58),
        (1.0, 45),
        (2.0, 38),
        (10.0, 25),
        (INFINITY, 25),
    ];
    let split = Array1::from_shape_fn(10, |i| if i < 5 { 1.0 } else { -1.0 } / 10f64.sqrt());
    for (power, expected) in cells {
        let shift = if power <= 0.0 && power.is_finite() {
            power.abs().ln_1p().max(1e-6)
        } else {
            0.0
        };
        let mut recovered = 0;
        for cell in 0..100 {
            let (plus, minus) = (
                -0.09 + 0.02 * f64::from(cell / 10),
                -0.085 + 0.02 * f64::from(cell % 10),
            );
            let model = BlockModel::new(10, 2)
                .layer(0.05 + plus / 2.0, 0.05 - plus / 2.0)
                .layer(0.05 + minus / 2.0, 0.05 - minus / 2.0);
            let vectors = plain(2, power)
                .embed_signed(&model.expected().signed().unwrap())
                .unwrap()
                .coordinates;
            let kept = split.dot(&vectors).pow2().sum().sqrt() > 1.0 - 1e-6;
            let (a, b) = (1.0 - 10.0 * plus + shift, 1.0 + 10.0 * minus + shift);
            let mean = match power {
                INFINITY => a.max(b),
                f64::NEG_INFINITY => a.min(b),
                0.0 => (a * b).sqrt(),
                _ => a.powf(power).midpoint(b.powf(power)).powf(power.recip()),
            };
            assert_eq!(kept, mean < 1.0 + shift, "p = {power}, cell {cell}");
            recovered += usize::from(kept);
        }
        assert_eq!(recovered, expected, "p = {power}");
    }
}

#[test]
fn on_samples_only_low_powers_see_past_a_misleading_layer() {
    let model = BlockModel::new(200, 2)
        .layer(0.025, 0.075)
        .layer(0.01, 0.09);
    let error = |method: PowerMean| {
        let wrong = |seed| {
            let found = method
                .fit(&model.clone().seed(seed).signed().unwrap())
                .unwrap()
                .partition;
            let wrong = found
                .labels()
                .iter()
                .enumerate()
                .filter(|&(i, &label)| label as usize != i / 100)
                .count();
            wrong.min(200 - wrong) as f64 / 200.0
        };
        SEEDS.map(wrong).sum::<f64>() / 10.0
    };
    let errors = [10.0, 1.0, 0.0, -1.0, -10.0].map(|power| error(PowerMean::paper(2).power(power)));
    assert_close(&errors, &[0.483, 0.462, 0.038, 0.019, 0.003], 0.04);
    assert!(error(PowerMean::new(2)) < 0.01);
}

#[test]
fn partial_layers_show_all_clusters_in_expectation() {
    let view = |apart: usize| {
        let chance = |(i, j): (usize, usize)| {
            if (i / 4 == apart) == (j / 4 == apart) {
                0.6
            } else {
                0.2
            }
        };
        Graph::from_matrix(&partita::ndarray::Array2::from_shape_fn((12, 12), chance)).unwrap()
    };
    let graph = MultiViewGraph::new((0..3).map(view)).unwrap();
    for power in [-10.0, -1.0, 1.0, 3.0] {
        assert_eq!(
            PowerMean::paper(3)
                .power(power)
                .shift(0.5)
                .fit(&graph)
                .unwrap()
                .partition,
            groups(&[4; 3])
        );
    }
}

#[test]
fn the_laws_of_means_hold_on_the_dense_and_the_matrix_free_path() {
    for (nodes, seed) in [(30, 0), (30, 1), (30, 2), (240, 3)] {
        let graph = BlockModel::new(nodes, 3)
            .layer(0.5, 0.1)
            .layer(0.3, 0.2)
            .seed(seed)
            .multiview()
            .unwrap();
        let [a, b] = [&graph.views()[0], &graph.views()[1]];
        let at = |power: f64, views: &[&Graph]| spectrum(plain(3, power).shift(0.5), views);
        assert_close(&at(-3.0, &[a, a, a]), &at(2.0, &[a]), 1e-7);
        assert_close(&at(-3.0, &[a, b]), &at(-3.0, &[b, a]), 1e-7);
        assert_close(
            &at(-3.0, &[a, b, a]),
            &spectrum(plain(3, -3.0).shift(0.5).weights([2.0, 1.0]), &[a, b]),
            1e-7,
        );
        let scaled = isolated(nodes as u32).with(b.edges()).times(1e7).graph();
        assert_close(
            &spectrum(PowerMean::new(3), &[a, &scaled]),
            &spectrum(PowerMean::new(3), &[a, b]),
            1e-7,
        );
        assert_close(&at(-1e-9, &[a, b]), &at(0.0, &[a, b]), 1e-7);

        let rising =
            [-INFINITY, -10.0, -1.0, 0.0, 0.5, 1.0, 4.0, INFINITY].map(|power| at(power, &[a, b]));
        assert!(
            rising.is_sorted_by(|low, high| low
                .iter()
                .zip(high)
                .all(|(low, high)| *low <= high + 1e-7))
        );
        assert!(
            rising
                .iter()
                .flatten()
                .all(|value| (0.5..=2.5).contains(value))
        );
    }
}

#[test]
fn hard_block_models_are_recovered_as_well_as_planned() {
    let model = |k, layers: &[(f64, f64)]| {
        layers
            .iter()
            .fold(BlockModel::new(2000, k), |model, layer| {
                model.layer_of_degree(layer.0, layer.1)
            })
    };
    let score = |model: BlockModel, k: usize, signed: bool| {
        let one = |seed| {
            let (model, method) = (model.clone().seed(seed), PowerMean::new(k));
            let fit = if signed {
                method.fit(&model.signed().unwrap())
            } else {
                method.fit(&model.multiview().unwrap())
            };
            scores::ari(
                fit.unwrap().partition.labels(),
                model.truth().unwrap().labels(),
            )
            .unwrap()
        };
        SEEDS.map(one).sum::<f64>() / 10.0
    };
    type Case = (usize, &'static [(f64, f64)], bool, f64);
    let cases: [Case; 8] = [
        (5, &[(4.64, 0.85 / 0.15), (11.36, 0.15 / 0.85)], true, 0.45),
        (4, &[(8.0, 7.0), (20.0, 1.0)], true, 0.8),
        (2, &[(6.0, 1.0), (10.0, 0.25)], true, 0.83),
        (4, &[(10.0, 1.0), (30.0, 0.1)], true, 0.95),
        (4, &[(10.0, 6.0), (10.0, 1.0)], false, 0.83),
        (
            4,
            &[(6.0, 5.0), (6.0, 5.0), (20.0, 1.0), (3.0, 1.0)],
            false,
            0.8,
        ),
        (2, &[(10.0, 4.0), (10.0, 0.4)], false, 0.92),
        (4, &[(5.0, 4.0); 4], false, 0.88),
    ];
    for (k, layers, signed, least) in cases {
        let found = score(model(k, layers), k, signed);
        assert!(found >= least, "{layers:?}: {found}");
    }
}

#[test]
fn settings_out_of_range_are_named() {
    let graph = signed_example();
    assert_refused(
        PowerMean::new(2).power(f64::NAN).fit(&graph),
        &["`power` is NaN"],
    );
    assert_refused(
        PowerMean::new(2).power(-1.0).shift(0.0).fit(&graph),
        &["`shift` is 0"],
    );
    assert_refused(
        PowerMean::new(2).shift(-1.0).fit(&graph),
        &["`shift` is -1"],
    );
    assert_refused(
        PowerMean::new(2).regularization(-1.0).fit(&graph),
        &["`regularization` is -1"],
    );
    assert_refused(
        plain(2, -5000.0).fit(&graph),
        &["`power` is -5000", "larger shift"],
    );
    let large = BlockModel::new(4000, 2)
        .layer(0.01, 0.0)
        .layer(0.0, 0.01)
        .signed()
        .unwrap();
    assert_refused(plain(2, 0.0).fit(&large), &["`shift`", "0.01"]);
}
