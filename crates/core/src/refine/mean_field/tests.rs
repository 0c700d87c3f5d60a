use approx::assert_abs_diff_eq;

use super::*;
use crate::refine::tests::example;
use crate::{Graph, SignedGraph};

const LITERAL: Pace = Pace {
    step: CAREFUL_STEP,
    least: 0.0,
};

fn one_sweep(layers: &[Layer], start: &[u32], k: usize) -> Array2<f64> {
    let model = MeanField::new(layers);
    let mut state = State::new(&model, start, k);
    model.sweep(&mut state, LITERAL);
    state.probabilities.to_array(k)
}

#[test]
fn one_sweep_gives_the_golden_probabilities() {
    let p = one_sweep(&[Layer::of(&example())], &[0, 0, 0, 0, 1, 1, 1], 2);
    let golden = [
        0.9469679123,
        0.9469679123,
        0.9651908200,
        0.6072956849,
        0.1511371015,
        0.0673774432,
        0.1620074350,
    ];
    assert_abs_diff_eq!(p.column(0).to_vec()[..], golden[..], epsilon = 1e-6);
}

#[test]
fn bold_steps_end_where_careful_ones_do() {
    let planted = crate::generate::Planted::new(3000, 4)
        .degree(8.0)
        .mixing(0.35);
    let (graph, truth) = planted.graph().unwrap();
    let spoil = |(node, &label): (u32, &u32)| if node % 3 == 0 { node % 4 } else { label };
    let start = Vec::from_iter((0..).zip(truth.labels()).map(spoil));
    let layers = [Layer::of(&graph)];
    let model = MeanField::new(&layers);
    let mut state = State::new(&model, &start, 4);
    assert!((0..200).any(|_| model.sweep(&mut state, LITERAL) < 1e-5));
    let bold = model.refine(&start, 4, crate::fit::UNWATCHED).unwrap();
    let careful = state.probabilities.argmax_rows();
    assert!(bold.iter().zip(careful).filter(|(a, b)| *a != b).count() <= 6);
}

#[test]
fn the_rates_are_the_golden_ones() {
    let observed = ndarray::array![[7.0, 2.0], [2.0, 6.0]] * (16.0 / 17.0);
    let rates = MeanField::new(&[]).rates(&observed, &observed.sum_axis(Axis(1)), Sign::Positive);
    let golden = [1.4664764761, 0.5241459177, 0.5241459177, 1.4795651497];
    assert_abs_diff_eq!(rates.flatten().to_vec()[..], golden[..], epsilon = 1e-9);
}

#[test]
fn one_signed_sweep_gives_the_golden_probabilities() {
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
    let graph = SignedGraph::from_edges(6, friends.into_iter().chain(foes)).unwrap();
    let layers = [
        Layer::of(graph.positive()),
        Layer {
            sign: Sign::Negative,
            ..Layer::of(graph.negative())
        },
    ];
    let p = one_sweep(&layers, &[0, 0, 0, 1, 1, 1], 2);
    let golden = [
        0.9997047691,
        0.9999627550,
        0.9798110470,
        0.0078249963,
        0.0000015673,
        0.0179146256,
    ];
    assert_abs_diff_eq!(p.column(0).to_vec()[..], golden[..], epsilon = 1e-6);
}

#[test]
fn a_sweep_over_several_panels_matches_the_formulas() {
    let (n, k) = (150, 21);
    let (graph, truth): (Graph, _) = crate::generate::Planted::new(n, k)
        .degree(8.0)
        .graph()
        .unwrap();
    let fast = one_sweep(&[Layer::of(&graph)], truth.labels(), k);

    let p = Array2::from_shape_fn((n, k), |(i, c)| f64::from(truth.labels()[i] == c as u32));
    let z = graph.adjacency().to_dense().dot(&p);
    let between = p.t().dot(&z);
    let volumes = between.sum_axis(Axis(1));
    let rates = MeanField::new(&[]).rates(&between, &volumes, Sign::Positive);
    let costs = z.sum_axis(Axis(1)).insert_axis(Axis(1)) * (rates.dot(&volumes) / volumes.sum());
    let odds = (z.dot(&rates.ln()) - costs + p.sum_axis(Axis(0)).ln()).exp();
    let literal = (&odds / &odds.sum_axis(Axis(1)).insert_axis(Axis(1)) + p) / 2.0;
    assert!((&fast - literal).iter().all(|error| error.abs() < 1e-5));
    assert!(
        fast.sum_axis(Axis(1))
            .iter()
            .all(|sum| (sum - 1.0).abs() < 1e-6)
    );
}

#[test]
fn pushed_moves_keep_the_sums_of_the_neighbours_true() {
    let planted = crate::generate::Planted::new(5000, 20)
        .degree(30.0)
        .mixing(0.1);
    let (graph, truth) = planted.graph().unwrap();
    let mut start = truth.labels().to_vec();
    start[..60]
        .iter_mut()
        .for_each(|label| *label = (*label + 1) % 20);
    let layers = [Layer::of(&graph), Layer::of(&graph).balanced()];
    let model = MeanField::new(&layers);
    let mut state = State::new(&model, &start, 20);
    let pace = Pace {
        step: BOLD_STEP,
        least: LEAST_UPDATE,
    };
    for _ in 0..4 {
        assert!(model.sweep(&mut state, pace) > 0.0);
        let mut anew = Neighborhoods::new(2, 5000, 20);
        let literal = anew.update(model.scaled(), &state.probabilities);
        // Zeros in place of the probabilities show that no product is taken.
        let pushed = state
            .neighborhoods
            .update(model.scaled(), &Block::zeros(5000, 20));
        for (pushed, literal) in pushed.iter().zip(literal) {
            let errors = pushed.to_array(20) - literal.to_array(20);
            assert!(errors.iter().all(|error| error.abs() < 1e-4));
        }
    }
    assert_eq!(state.probabilities.argmax_rows(), truth.labels());
}
