//! From each subcommand to the library calls that it stands for.

use partita::{Cut, Dml, Leiden, PowerMean, SignedOperator, SignedSpectral, Spectral};

use crate::Failure;
use crate::arguments::{CutName, Mean, Method, OperatorName};
use crate::reading::Optional;
use crate::run::run;

pub(crate) fn dispatch(method: &Method) -> Result<(), Failure> {
    let common = method.common();
    let (reader, seed) = (common.reading.reader(), common.seed);
    match method {
        Method::Spectral(options) => {
            let objective = options.objective.map(|name| match name {
                CutName::Ratio => Cut::Ratio,
                CutName::Normalized => Cut::Normalized,
                CutName::MinMax => Cut::MinMax,
            });
            let spectral = options
                .k
                .map_or_else(
                    Spectral::auto,
                    if options.paper {
                        Spectral::paper
                    } else {
                        Spectral::new
                    },
                )
                .given(objective, Spectral::objective)
                .given(options.regularization, Spectral::regularization)
                .given(options.max_k, Spectral::max_k);
            run(common, || reader.graph(&options.file), &spectral.seed(seed))
        }
        Method::Leiden(options) => {
            let leiden = Leiden::new().given(options.resolution, Leiden::resolution);
            run(common, || reader.views(&options.files), &leiden.seed(seed))
        }
        Method::Signed(options) => {
            let read = || reader.signed(&options.file);
            match options.operator {
                Some(name) => run(
                    common,
                    read,
                    &SignedSpectral::new(options.mean.k, operator(name)).seed(seed),
                ),
                None => run(common, read, &power_mean(&options.mean).seed(seed)),
            }
        }
        Method::Multiview(options) => {
            let read = || match &options.files[..] {
                [file] => reader.multiview(file),
                files => reader.views(files),
            };
            run(common, read, &power_mean(&options.mean).seed(seed))
        }
        Method::Dml(options) => {
            let dml = options
                .cohesion
                .map_or_else(Dml::auto, Dml::attractor)
                .given(options.k, Dml::k)
                .given(options.panel, Dml::panel)
                .given(options.resolution, Dml::resolution);
            run(common, || reader.views(&options.files), &dml.seed(seed))
        }
    }
}

fn power_mean(options: &Mean) -> PowerMean {
    if options.paper {
        PowerMean::paper(options.k)
    } else {
        PowerMean::new(options.k)
    }
    .given(options.power, PowerMean::power)
    .given(options.shift, PowerMean::shift)
    .given(options.regularization, PowerMean::regularization)
    .given(options.weights.clone(), PowerMean::weights)
}

fn operator(name: OperatorName) -> SignedOperator {
    match name {
        OperatorName::SignedRatio => SignedOperator::SignedRatio,
        OperatorName::SignedNormalized => SignedOperator::SignedNormalized,
        OperatorName::BalanceRatio => SignedOperator::BalanceRatio,
        OperatorName::BalanceNormalized => SignedOperator::BalanceNormalized,
        OperatorName::BetheHessian => SignedOperator::BetheHessian,
        OperatorName::Sponge => SignedOperator::Sponge,
        OperatorName::SymmetricSponge => SignedOperator::SymmetricSponge,
    }
}
