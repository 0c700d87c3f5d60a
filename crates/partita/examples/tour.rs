//! Every method, on the small data in the repository's `data` folder.

use std::error::Error;
use std::path::PathBuf;

use partita::io::{Clusters, Dataset, Network};
use partita::prelude::*;

fn file(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "..", "..", "data", name]
        .iter()
        .collect()
}

/// Prints the groups that `method` finds and, if they are known, how near the true ones they are.
fn show<G: Network>(
    title: &str,
    method: impl Partitioner<G, Output: Clusters>,
    data: &Dataset<G>,
    truth: Option<&str>,
) -> Result<(), Box<dyn Error>> {
    let fit = method.fit(&data.graph)?;
    let result = data.clustered(&fit)?;
    println!("== {title}\n{}", result.summary());
    if let Some(truth) = truth {
        println!(
            "{}",
            result.score(&Reader::new().node_table(file(truth), &data.names)?)?
        );
    }
    println!();
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let reader = Reader::new();

    let (club, factions) = (
        reader.graph(file("karate.csv"))?,
        Some("karate-factions.csv"),
    );
    show(
        "Spectral: Zachary's karate club splits in two",
        Spectral::new(2),
        &club,
        factions,
    )?;
    show(
        "Leiden: the same club, without being told how many groups",
        Leiden::new(),
        &club,
        factions,
    )?;

    let council = reader.signed(file("council.csv"))?;
    show(
        "PowerMean: allies and opponents in a council",
        PowerMean::new(3),
        &council,
        Some("council-parties.csv"),
    )?;

    let (office, teams) = (
        reader.multiview(file("office-contacts.csv"))?,
        Some("office-teams.tsv"),
    );
    show(
        "PowerMean: two kinds of contact in an office",
        PowerMean::new(4),
        &office,
        teams,
    )?;
    show(
        "Dml: the same office, without being told how many teams",
        Dml::auto(),
        &office,
        teams,
    )?;

    let women = reader.bipartite(file("southern-women.csv"))?;
    show(
        "Cocluster: the Southern Women and their events",
        Cocluster::new(2),
        &women,
        None,
    )?;
    show(
        "OverlappingGroups: some belong to both circles",
        OverlappingGroups::new(2),
        &women,
        None,
    )?;

    let papers = reader.star(
        [
            "papers/terms.csv",
            "papers/authors.csv",
            "papers/venues.csv",
        ]
        .map(file),
    )?;
    show(
        "Cgbc: papers with their terms, authors and venues",
        Cgbc::new(3),
        &papers,
        Some("papers/fields.csv"),
    )?;

    let shop = reader.relational(file("shop"))?;
    show(
        "Recent: customers, from a shop's tables",
        Recent::new(3),
        &shop,
        Some("shop/segments.csv"),
    )
}
