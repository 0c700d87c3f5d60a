//! From the exact optimum to labels.

use partita_core::toolkit::{UNASSIGNED, ensure_k_clusters, report};
use partita_core::{Diagnostics, Error, Fit, Result, Stage, Warning};

use super::{CgbcOptimum, Programme};
use crate::StarClusters;
use crate::star::Star;

impl Programme<'_> {
    /// Cuts the star in two, and then the largest cluster of the centre, until there are `k`.
    pub(crate) fn bisect(self, star: &Star, k: usize) -> Result<Fit<StarClusters>> {
        star.ensure_k(k)?;
        report(self.monitor, Stage::Preparation, 0)?;
        let optimum = self.solve(star)?;
        let gap = optimum.objective - optimum.lower_bound;
        let mut diagnostics = Diagnostics::default();
        (diagnostics.objective, diagnostics.iterations) =
            (Some(optimum.objective), optimum.iterations);
        diagnostics.view_weights = star.shares(Some(self.beta))?;
        diagnostics.converged = gap <= self.tolerance;
        diagnostics
            .warnings
            .extend((gap > self.tolerance).then_some(Warning::DualityGap { gap }));

        let (mut labels, mut leaves, mut count) = (vec![0; star.centres.len()], Vec::new(), 1);
        if let Some(threshold) = threshold(star, &optimum).filter(|_| k > 1) {
            labels = optimum
                .centre
                .iter()
                .map(|&y| u32::from(y > threshold))
                .collect();
            count = 2;
            for (x, relation) in optimum
                .leaves
                .iter()
                .zip(&star.relations)
                .filter(|_| k == 2)
            {
                let side = |(&x, &share): (&f64, &f64)| {
                    if share > 0.0 {
                        u32::from(x > threshold)
                    } else {
                        UNASSIGNED
                    }
                };
                leaves.push(x.iter().zip(&relation.leaf_shares).map(side).collect());
            }
            count = self.split_largest(star, &mut labels, count, k)?;
        }
        if count < k {
            ensure_k_clusters(&mut labels, k);
            diagnostics.warnings.push(Warning::NoGap { k });
        }
        Ok(star.complete(&labels, leaves, k, diagnostics))
    }

    /// Returns the number of clusters, which falls short of `k` if none can be split.
    fn split_largest(
        self,
        star: &Star,
        labels: &mut [u32],
        mut count: usize,
        k: usize,
    ) -> Result<usize> {
        let members = |labels: &[u32], cluster: u32| {
            (0..labels.len() as u32)
                .filter(|&i| labels[i as usize] == cluster)
                .collect::<Vec<_>>()
        };
        let mut open = vec![members(labels, 0), members(labels, 1)];
        while count < k
            && let Some(largest) = (0..open.len()).rev().max_by_key(|&at| open[at].len())
        {
            let rows = open.remove(largest);
            let nodes: Vec<u32> = rows.iter().map(|&i| star.centres[i as usize]).collect();
            let part = match Star::new(
                star.all
                    .iter()
                    .map(|links| links.select_rows(&nodes))
                    .collect(),
                None,
            ) {
                Ok(part) if part.centres.len() > 1 && part.shares(Some(self.beta)).is_ok() => part,
                Ok(_) | Err(Error::Empty { .. }) => continue,
                Err(error) => return Err(error),
            };
            let optimum = self.solve(&part)?;
            if let Some(threshold) = threshold(&part, &optimum) {
                let old = labels[rows[0] as usize];
                for (&at, _) in part
                    .centres
                    .iter()
                    .zip(&optimum.centre)
                    .filter(|(_, y)| **y > threshold)
                {
                    labels[rows[at as usize] as usize] = count as u32;
                }
                open.extend([members(labels, old), members(labels, count as u32)]);
                count += 1;
            }
        }
        Ok(count)
    }
}

/// The cut of exact 2-means on all coordinates or, if that leaves the centre whole, on its own.
fn threshold(star: &Star, optimum: &CgbcOptimum) -> Option<f64> {
    let leaves = optimum
        .leaves
        .iter()
        .zip(&star.relations)
        .flat_map(|(x, relation)| x.iter().zip(&relation.leaf_shares));
    let linked = leaves.filter(|(_, share)| **share > 0.0).map(|(x, _)| x);
    let splits = |&threshold: &f64| {
        optimum.centre.iter().any(|&y| y > threshold)
            && optimum.centre.iter().any(|&y| y <= threshold)
    };
    two_means(optimum.centre.iter().chain(linked).copied().collect())
        .filter(splits)
        .or_else(|| two_means(optimum.centre.clone()))
}

/// The largest value of the lower of the two best clusters on a line, unless all values are equal.
fn two_means(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let (n, mut below) = (values.len() as f64, 0.0);
    let mean = values.iter().sum::<f64>() / n;
    let cuts = values.windows(2).zip(1u32..).filter_map(|(pair, count)| {
        below += pair[0] - mean;
        (pair[1] - pair[0] > 1e-9).then_some((
            pair[0],
            below * below / (f64::from(count) * (n - f64::from(count))),
        ))
    });
    cuts.min_by(|a, b| b.1.total_cmp(&a.1)).map(|cut| cut.0)
}
