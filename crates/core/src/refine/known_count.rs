//! Exactly `k` clusters: choosing the backbone, splitting it, and placing the rest.

use super::selection::Candidate;
use super::{Backbone, Evidence, Layer, Refinement, Starts, Trust};
use crate::Result;
use crate::fit::{Diagnostics, Fit, Partition, Stage, Start, report};
use crate::kernel::in_pool;
use crate::scores::Cut;

/// The clusters of a backbone.
#[derive(Default)]
struct Split {
    /// Empty if its components are the clusters.
    labels: Vec<u32>,
    evidence: Option<Evidence>,
    diagnostics: Diagnostics,
    /// Whether a gap in the spectrum vouches for the clusters, and each holds together.
    is_clear: bool,
}

impl Refinement<'_> {
    /// Finds exactly `k` clusters, from the method's `own_starts` on the backbone and, unless they
    /// are sure, two multilevel ones. With a `cut` it lowers that; otherwise it runs the mean field.
    /// Where it is in doubt which components belong to the backbone, `own_starts` is asked twice.
    ///
    /// The objective is the value of `cut`, or of the normalised cut, on the sum of the layers.
    pub fn partition(
        self,
        k: usize,
        cut: Option<Cut>,
        own_starts: impl Fn(&Backbone, &[Layer]) -> Result<Starts> + Send,
    ) -> Result<Fit<Partition>> {
        in_pool(|| {
            report(self.monitor, Stage::Preparation, 0)?;
            let Some(layers) = &cut
                .is_none()
                .then(|| Layer::without_outliers(self.layers))
                .flatten()
            else {
                return self.partition_as_it_is(k, cut, own_starts);
            };
            let mut fit = Refinement { layers, ..self }.partition_as_it_is(k, cut, own_starts)?;
            let evidence = Evidence::new(self.layers, fit.partition.labels(), k);
            fit.diagnostics.objective = Some(evidence.cut(Cut::Normalized));
            Ok(fit)
        })
    }

    fn partition_as_it_is(
        self,
        k: usize,
        cut: Option<Cut>,
        own_starts: impl Fn(&Backbone, &[Layer]) -> Result<Starts>,
    ) -> Result<Fit<Partition>> {
        let (backbone, split) = self.split_backbone(k, cut, own_starts)?;
        let weigh = |partition: &Partition| Evidence::new(self.layers, partition.labels(), k);
        let (mut partition, mut warnings) = backbone.complete(&split.labels, k);
        let mut diagnostics = split.diagnostics;
        let mut evidence = split
            .evidence
            .filter(|_| backbone.nodes().len() == self.node_count())
            .unwrap_or_else(|| weigh(&partition));
        if !self.is_signed() && k > 1 && !split.is_clear && backbone.linked_component_count() >= k {
            // Small components can be the true clusters beside a large one without structure.
            let whole = backbone.complete(&[], k);
            let whole_evidence = weigh(&whole.0);
            if split.labels.is_empty() || whole_evidence.modularity(1.0) > evidence.modularity(1.0)
            {
                ((partition, warnings), evidence) = (whole, whole_evidence);
                diagnostics = Diagnostics {
                    start: Some(Start::Components),
                    ..Diagnostics::default()
                };
            }
        }
        let objective = evidence.cut(cut.unwrap_or(Cut::Normalized));
        diagnostics.objective = objective.is_finite().then_some(objective);
        evidence.weigh_views(&mut diagnostics);
        diagnostics.warnings.extend(warnings);
        Ok(Fit {
            partition,
            diagnostics,
        })
    }

    fn split_backbone(
        self,
        k: usize,
        cut: Option<Cut>,
        own_starts: impl Fn(&Backbone, &[Layer]) -> Result<Starts>,
    ) -> Result<(Backbone, Split)> {
        let signed = self.is_signed();
        let mut backbone = if signed {
            Backbone::linked(self.layers)
        } else {
            Backbone::major(self.layers, k)
        };
        // A stray component must not force two clear clusters into one.
        if !signed
            && cut.is_none()
            && let Some(dominant) = backbone.dominant(self.layers, k)
        {
            let dominant = dominant.without_tails(self.layers, k);
            let layers = dominant.restrict_layers(self.layers);
            let starts = own_starts(&dominant, &layers)?;
            if starts.trust >= Trust::Sure {
                let split = self.split(&layers, k, cut, starts)?;
                if split.is_clear {
                    return Ok((dominant, split));
                }
            }
        }
        let (size, mut split) = (backbone.nodes().len(), Split::default());
        if size <= k {
            split.labels.extend(0..size as u32);
        } else if k == 1 {
            split.labels.resize(size, 0);
        } else if signed || backbone.component_count() < k {
            if !signed && cut.is_none() {
                backbone = backbone.without_tails(self.layers, k);
            }
            let layers = backbone.restrict_layers(self.layers);
            split = self.split(&layers, k, cut, own_starts(&backbone, &layers)?)?;
        }
        Ok((backbone, split))
    }

    fn split(self, layers: &[Layer], k: usize, cut: Option<Cut>, starts: Starts) -> Result<Split> {
        let Candidate {
            start,
            labels,
            evidence,
            ..
        } = Refinement { layers, ..self }.select(k, cut, &starts)?;
        Ok(Split {
            labels,
            is_clear: starts.trust >= Trust::Sure && evidence.is_cohesive(),
            evidence: Some(evidence),
            diagnostics: starts.into_diagnostics(start),
        })
    }
}
