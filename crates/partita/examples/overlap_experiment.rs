//! The synthetic experiment of Wang, Tang, Gao and Liu (2010): 1,000 users and 1,000 tags in 5 to
//! 50 groups. Prints the mean NMI_max over users and tags.

use partita::generate::PlantedGroups;
use partita::prelude::*;
use partita::{CoClusters, Learner, Membership, Result};

const SEEDS: u64 = 5;

fn main() -> Result<()> {
    println!(
        "| groups | Independent | Normalized | Correlational | default | Dhillon |\n|---|---|---|---|---|---|"
    );
    for k in [5, 10, 20, 30, 40, 50] {
        let mut means = [0.0; 5];
        for seed in 0..SEEDS {
            let (graph, truth) = PlantedGroups::new(1000, 1000, k).seed(seed).graph()?;
            // All learners get our test of membership, without which a stray edge makes a member.
            let published = |learner| {
                OverlappingGroups::paper(k)
                    .learner(learner)
                    .membership(Membership::Significant)
                    .seed(seed)
                    .fit(&graph)
            };
            let hard = Cocluster::paper(k).seed(seed).fit(&graph)?;
            let fits = [
                published(Learner::Independent)?,
                published(Learner::Normalized)?,
                published(Learner::Correlational)?,
                OverlappingGroups::new(k).seed(seed).fit(&graph)?,
                hard.map(|hard| CoClusters {
                    rows: Cover::from(&hard.rows),
                    cols: Cover::from(&hard.cols),
                }),
            ];
            for (mean, fit) in means.iter_mut().zip(fits) {
                *mean += scores::cover_agreement(&fit.partition.joined(), &truth.joined())?.nmi_max
                    / SEEDS as f64;
            }
        }
        println!(
            "| {k} | {} |",
            means.map(|mean| format!("{mean:.3}")).join(" | ")
        );
    }
    Ok(())
}
