//! Reading relational data: tables under a schema, or facts.

mod facts;
mod schema;
mod table;

use std::path::Path;

use partita_relational::{Hypergraph, HypergraphBuilder};

pub(crate) use facts::class_rows;

use crate::error::Result;
use crate::{Dataset, Reader, Report, Source};

/// All that some files said.
#[derive(Default)]
struct Loaded {
    facts: HypergraphBuilder,
    target: String,
    reports: Vec<Report>,
}

impl Reader {
    /// Reads a folder of tables with a `schema.toml`, such a schema by its own path, or a `.db`
    /// file of facts with its `.def` and `.decl` files beside it.
    ///
    /// ```toml
    /// target = "customer"
    ///
    /// [entity.customer]       # customer.csv, with a row for each
    /// key = "name"
    /// discrete = ["home"]
    /// continuous = ["age"]
    ///
    /// [relation.bought]       # bought.csv, with a hyperedge in each row
    /// columns = ["customer", "item"]
    /// types = ["customer", "item"]
    /// ```
    ///
    /// The manual's page on files has the whole schema.
    /// Columns that the schema does not list are ignored, and an empty cell is a missing value.
    ///
    /// # Errors
    /// If a file cannot be read or is malformed, or the tables do not fit the schema.
    pub fn relational(&self, path: impl AsRef<Path>) -> Result<Dataset<Hypergraph>> {
        let path = path.as_ref();
        let Loaded {
            mut facts,
            target,
            mut reports,
        } = if path.is_dir() {
            schema::load(self, &path.join("schema.toml"))?
        } else if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            schema::load(self, path)?
        } else {
            facts::load(self, path)?
        };
        let build = |facts: HypergraphBuilder| {
            facts
                .build(&target)
                .map_err(|error| crate::Error::from(error).in_file(path.display()))
        };
        if let Some(nodes) = &self.nodes {
            let table = self.further_nodes(nodes, &build(facts.clone())?.root_names())?;
            table
                .unmatched()
                .iter()
                .for_each(|key| _ = facts.vertex(&target, key));
            reports.push(table.report);
        }
        let graph = build(facts)?;
        let names = graph.root_names();
        Ok(Dataset {
            reports,
            ..Dataset::new(graph, names)
        })
    }

    /// Hands the text of one file of several to `parse`.
    fn with_text<T>(&self, path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        Source::from(path).read(
            &Self {
                delimiter: self.delimiter,
                ..self.for_side_tables()
            },
            parse,
        )
    }
}
