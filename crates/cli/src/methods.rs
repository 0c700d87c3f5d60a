//! From each subcommand to the library calls that it stands for.

use partita::{Cut, Leiden, Spectral};

use crate::Failure;
use crate::arguments::{CutName, Method};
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
    }
}
