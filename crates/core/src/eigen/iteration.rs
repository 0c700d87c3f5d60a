//! A solve from start to end: densely, or by rounds in one precision and then the other.

use super::problem::Problem;
use super::slack::Slack;
use super::steering::{Ending, Hope, Steering};
use super::subspace::Subspace;
use super::{Goal, Ritz, bounds};
use crate::Result;
use crate::kernel::{Block, Real};

/// The result of a solve, in the precision in which it ended.
pub(super) enum Solved {
    Single(Ritz<f32>),
    Double(Ritz<f64>),
}

impl Solved {
    pub(super) fn cast<T: Real>(self) -> Ritz<T> {
        match self {
            Self::Single(ritz) => ritz.cast(),
            Self::Double(ritz) => ritz.cast(),
        }
    }
}

/// Writes the operator out and hands it to the dense backend.
pub(super) fn solve_densely(mut problem: Problem<'_>, goal: Goal) -> Result<Solved> {
    let matrix = problem.write_out()?;
    let (mut values, vectors) = problem.solver.dense(matrix.view())?;
    values.truncate(goal.width);
    let vectors = vectors.slice(ndarray::s![.., ..goal.width]);
    let (image, vectors) = (
        Block::from_array(matrix.dot(&vectors).view()),
        Block::from_array(vectors),
    );
    let residuals = vectors.residual_norms(&image, &values);
    Ok(Solved::Double(finish(
        &problem,
        vectors,
        &values,
        &residuals,
        Ending::Converged,
    )))
}

/// Iterates in `f32` while that makes progress, and then in `f64` if the goal needs it.
pub(super) fn solve(
    mut problem: Problem<'_>,
    goal: Goal,
    start: Option<Block<f32>>,
) -> Result<Solved> {
    let (low, high) = match problem.certified {
        Some(bounds) => bounds,
        None => bounds::estimate(&mut problem)?,
    };
    let begin = |problem: &mut Problem<'_>, mut vectors: Block<f32>, hopeful: bool| {
        let slack = if vectors.width() == 0 {
            Slack::Random
        } else {
            Slack::STARTED
        };
        vectors.randomize_from(vectors.width(), goal.width, problem.solver.seed);
        problem.tolerate(slack.first());
        let mut subspace = Subspace::new(problem, vectors)?;
        let mut steering =
            Steering::new(goal, problem, &mut subspace, [low, high], hopeful, slack)?;
        steering.round(problem, &mut subspace)?;
        Ok::<_, crate::Error>((steering, subspace))
    };
    let (start, hopeful) = (
        start.unwrap_or_else(|| Block::zeros(problem.dim, 0)),
        problem.certified.is_some(),
    );
    let (mut steering, mut single) = begin(&mut problem, start.clone(), hopeful)?;
    if steering.hope == Hope::Dashed {
        (steering, single) = begin(&mut problem, start, false)?;
    }
    let ending = steering.iterate(&mut problem, &mut single)?;
    if ending != Ending::NeedsPrecision {
        let Subspace {
            vectors,
            values,
            residuals,
            ..
        } = single;
        return Ok(Solved::Single(finish(
            &problem, vectors, &values, &residuals, ending,
        )));
    }
    let vectors = single.vectors.cast::<f64>();
    let values = std::mem::take(&mut single.values);
    drop(single);
    let mut double = Subspace::new(&mut problem, vectors)?;
    double.adopt(values);
    steering.switch_to_double(&double);
    steering.round(&mut problem, &mut double)?;
    let ending = steering.iterate(&mut problem, &mut double)?;
    Ok(Solved::Double(finish(
        &problem,
        double.vectors,
        &double.values,
        &double.residuals,
        ending,
    )))
}

/// Undoes the problem's scaling.
fn finish<T: Real>(
    problem: &Problem<'_>,
    vectors: Block<T>,
    values: &[f64],
    residuals: &[f64],
    ending: Ending,
) -> Ritz<T> {
    Ritz {
        values: values.iter().map(|value| value / problem.factor).collect(),
        residuals: residuals
            .iter()
            .map(|residual| residual / problem.factor.abs())
            .collect(),
        vectors,
        converged: ending == Ending::Converged,
        abandoned: ending == Ending::Hopeless,
        iterations: problem.rounds,
    }
}

#[cfg(test)]
mod tests {
    use crate::eigen::Ritz;
    use crate::fit::UNWATCHED;
    use crate::generate::Planted;
    use crate::kernel::{Panel, Real};
    use crate::operator::{Operator, ScaledMatrix, Scratch, Step, regularized_adjacency};
    use crate::refine::{Layer, embedding_goal};
    use crate::{Eigensolver, Graph};

    /// Never hears that a product may be rough.
    struct Exact<'a>(&'a ScaledMatrix);

    impl Operator for Exact<'_> {
        fn dim(&self) -> usize {
            self.0.dim()
        }
        fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, _: &mut Scratch<T>) {
            self.0.apply(x, y, step, &mut Scratch::default());
        }
        fn bounds(&self) -> Option<(f64, f64)> {
            self.0.bounds()
        }
    }

    fn embed(operator: &impl Operator, k: usize) -> Ritz<f32> {
        let goal = embedding_goal(k, operator.dim());
        let solver = Eigensolver::new();
        solver.iterate(operator, goal, None, UNWATCHED).unwrap()
    }

    #[test]
    fn a_very_loose_bound_does_not_shrink_the_block_to_nothing() {
        let (graph, _) = Planted::new(2000, 3).mixing(0.1).graph().unwrap();
        let layer = Layer::of(&graph);
        let shifted = |high: f64| {
            let matrix = regularized_adjacency(&layer.graph, &layer.degrees, 1.0);
            matrix.plus_diagonal(vec![1.0; 2000]).within(0.0, high)
        };
        let tight = embed(&shifted(2.0), 3);
        for high in [30.0, 150.0] {
            let loose = embed(&shifted(high), 3);
            approx::assert_abs_diff_eq!(loose.values[..3], tight.values[..3], epsilon = 1e-2);
        }
    }

    #[test]
    fn rough_products_find_the_same_values_even_that_of_one_clique() {
        let n = 270_000;
        let (graph, _) = Planted::new(n, 3).degree(9.0).mixing(0.1).graph().unwrap();
        let clique = (0..40).flat_map(|u| (0..u).map(move |v| (u, v, 1.0)));
        let layer = Layer::of(&Graph::from_edges(n, graph.edges().chain(clique)).unwrap());
        let matrix = regularized_adjacency(&layer.graph, &layer.degrees, 1.0);
        let (rough, exact) = (embed(&matrix, 4), embed(&Exact(&matrix), 4));
        assert!(rough.converged && rough.iterations == exact.iterations);
        assert!(rough.values != exact.values && exact.values[3] > 0.7);
        approx::assert_abs_diff_eq!(rough.values[..4], exact.values[..4], epsilon = 1e-3);
    }
}
