//! `schema.toml`, and the facts that its tables hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use partita_core::NodeNames;
use partita_core::toolkit::in_pool;
use partita_relational::{HypergraphBuilder, Vertex};
use serde::Deserialize;
use toml::Spanned;

use super::Loaded;
use super::table::{Row, Rows, for_each_row};
use crate::error::{ErrorKind, Result, quote};
use crate::report::{NoteKind, Tally};
use crate::text::{find_name, whole_number};
use crate::{Format, Reader, Report};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Schema {
    target: Option<String>,
    #[serde(default)]
    entity: BTreeMap<String, Entity>,
    #[serde(default)]
    tags: BTreeMap<String, Tags>,
    #[serde(default)]
    relation: BTreeMap<String, Relation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entity {
    file: Option<PathBuf>,
    key: String,
    #[serde(default)]
    discrete: Vec<String>,
    #[serde(default)]
    continuous: Vec<String>,
    #[serde(default)]
    references: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tags {
    file: Option<PathBuf>,
    entity: String,
    columns: Spanned<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Relation {
    file: Option<PathBuf>,
    columns: Spanned<Vec<String>>,
    types: Vec<String>,
    label: Option<String>,
    #[serde(default)]
    symmetric: bool,
}

impl Schema {
    fn parse(text: &str) -> Result<Self> {
        let at = |byte: usize, message: &str| {
            ErrorKind::Schema.at(
                1 + text
                    .bytes()
                    .take(byte)
                    .filter(|&byte| byte == b'\n')
                    .count(),
                message,
            )
        };
        let schema: Self = toml::from_str(text)
            .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
        if let Some(tags) = schema
            .tags
            .values()
            .find(|tags| tags.columns.get_ref().len() != 2)
        {
            return Err(at(
                tags.columns.span().start,
                "tags need two columns: the key and the value",
            ));
        }
        for Relation { columns, types, .. } in schema.relation.values() {
            let counts = [columns.get_ref().len(), types.len()];
            if counts[0] != counts[1] || counts[0] < 2 {
                let message = format!(
                    "there are {} columns and {} types; a relation needs equally many, and at least two",
                    counts[0], counts[1]
                );
                return Err(at(columns.span().start, &message));
            }
        }
        Ok(schema)
    }
}

pub(super) fn load(reader: &Reader, path: &Path) -> Result<Loaded> {
    // TOML is UTF-8, whatever the tables are.
    let schema = reader
        .clone()
        .encoding("utf-8")
        .with_text(path, Schema::parse)?;
    let target = reader.root_type.clone().or_else(|| schema.target.clone());
    let target = target.ok_or_else(|| {
        ErrorKind::Schema
            .because("there is no target; name the type to cluster there, or with `root_type`")
            .in_file(path.display())
    })?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let (mut facts, mut reports) = (
        Facts {
            builder: HypergraphBuilder::default(),
            schema: &schema,
            strangers: Tally::default(),
            values: Vec::new(),
            ends: Vec::new(),
        },
        Vec::new(),
    );
    let mut read = |name: &str,
                    file: &Option<PathBuf>,
                    (columns, kinds): (Vec<&String>, &[String]),
                    add: Add<'_>| {
        let path = folder.join(file.clone().unwrap_or_else(|| format!("{name}.csv").into()));
        let (mut report, columns) = (
            Report::new(&path.display().to_string(), Format::Table),
            Vec::from_iter(columns.into_iter().map(String::as_str)),
        );
        reader.with_text(&path, |text| {
            let mut rows = Filler {
                facts: &mut facts,
                kinds,
                add,
            };
            in_pool(|| for_each_row(text, &columns, reader, &mut report, &mut rows))
        })?;
        report.tally(
            NoteKind::Unmatched,
            std::mem::take(&mut facts.strangers),
            "key(s) are not in their entity table, and have no attributes",
        );
        facts
            .values
            .drain(..)
            .for_each(|values| report.note_similar(&values));
        reports.push(report);
        Ok::<_, crate::Error>(())
    };

    // Entities come first, so that their tables set the order of the vertices.
    for (name, entity) in &schema.entity {
        let columns = [&entity.key]
            .into_iter()
            .chain(&entity.discrete)
            .chain(&entity.continuous);
        read(
            name,
            &entity.file,
            (columns.collect(), &[]),
            &|facts, row| facts.add_entity(name, entity, row),
        )?;
    }
    for (name, entity) in schema
        .entity
        .iter()
        .filter(|(_, entity)| !entity.references.is_empty())
    {
        let columns = [&entity.key].into_iter().chain(entity.references.keys());
        let kinds = Vec::from_iter(
            [name]
                .into_iter()
                .chain(entity.references.values())
                .cloned(),
        );
        read(
            name,
            &entity.file,
            (columns.collect(), &kinds),
            &|facts, row| facts.add_references(name, entity, row),
        )?;
    }
    for (name, tags) in &schema.tags {
        read(
            name,
            &tags.file,
            (
                tags.columns.get_ref().iter().collect(),
                std::slice::from_ref(&tags.entity),
            ),
            &|facts, row| facts.add_tag(name, tags, row),
        )?;
    }
    for (name, relation) in &schema.relation {
        let columns = relation.columns.get_ref().iter().chain(&relation.label);
        read(
            name,
            &relation.file,
            (columns.collect(), &relation.types),
            &|facts, row| facts.add_hyperedge(name, relation, row),
        )?;
    }
    Ok(Loaded {
        facts: facts.builder,
        target,
        reports,
    })
}

type Add<'a> = &'a (dyn Fn(&mut Facts<'_>, &mut Row<'_>) -> Result<()> + Sync);

/// Adds one table to the facts. Its first columns hold keys of these `kinds`.
struct Filler<'a, 'b> {
    facts: &'a mut Facts<'b>,
    kinds: &'a [String],
    add: Add<'a>,
}

impl Rows for Filler<'_, '_> {
    fn key_count(&self) -> usize {
        self.kinds.len()
    }

    fn find(&self, column: usize, key: &str) -> Option<Vertex> {
        self.facts.builder.get(&self.kinds[column], key)
    }

    fn add(&mut self, row: &mut Row<'_>) -> Result<()> {
        (self.add)(self.facts, row)
    }
}

struct Facts<'a> {
    builder: HypergraphBuilder,
    schema: &'a Schema,
    /// Keys that their type's table does not have.
    strangers: Tally,
    /// The values in each discrete column of the table at hand.
    values: Vec<NodeNames>,
    /// The vertices of the row at hand.
    ends: Vec<Vertex>,
}

impl Facts<'_> {
    fn vertex(&mut self, kind: &str, row: &Row<'_>, column: usize) -> Result<Vertex> {
        if let Some(vertex) = row.known[column] {
            return Ok(vertex);
        }
        let key = row.key(column)?;
        let known = find_name(key, |key| self.builder.get(kind, key));
        Ok(known.unwrap_or_else(|| {
            if self.schema.entity.contains_key(kind) {
                self.strangers.add(row.line);
            }
            self.builder.vertex(kind, whole_number(key).unwrap_or(key))
        }))
    }

    fn add_entity(&mut self, kind: &str, entity: &Entity, row: &mut Row<'_>) -> Result<()> {
        let key = row.key(0)?;
        if self.builder.get(kind, key).is_some() {
            return Err(
                ErrorKind::BadName.because(format_args!("the key {} occurs twice", quote(key)))
            );
        }
        let vertex = self.builder.vertex(kind, key);
        let is_bare = (1..=entity.discrete.len()).all(|column| row.value(column).is_none());
        if is_bare
            && row.value(entity.discrete.len() + 1).is_some()
            && ["total", "totals", "sum", "grand total"]
                .iter()
                .any(|word| key.eq_ignore_ascii_case(word))
        {
            return Err(ErrorKind::Ambiguous
                .because("this looks like a row of totals; remove it, or give it another key"));
        }
        (1..)
            .zip(&entity.discrete)
            .try_for_each(|(column, name)| self.add_value(vertex, name, row, column))?;
        for (column, name) in (1 + entity.discrete.len()..).zip(&entity.continuous) {
            if let Some(number) = row.number(column)? {
                self.builder.number(vertex, name, number)?;
            }
        }
        Ok(())
    }

    fn add_references(&mut self, kind: &str, entity: &Entity, row: &Row<'_>) -> Result<()> {
        for (column, (name, other)) in (1..)
            .zip(&entity.references)
            .filter(|(column, _)| row.value(*column).is_some())
        {
            let ends = [self.vertex(kind, row, 0)?, self.vertex(other, row, column)?];
            self.builder.edge(&format!("{kind}.{name}"), &ends)?;
        }
        Ok(())
    }

    fn add_tag(&mut self, name: &str, tags: &Tags, row: &Row<'_>) -> Result<()> {
        let vertex = self.vertex(&tags.entity, row, 0)?;
        self.add_value(vertex, name, row, 1)
    }

    fn add_value(
        &mut self,
        vertex: Vertex,
        attribute: &str,
        row: &Row<'_>,
        column: usize,
    ) -> Result<()> {
        if let Some(value) = row.value(column) {
            self.values
                .resize_with(self.values.len().max(column), NodeNames::default);
            self.values[column - 1].insert(value);
            self.builder.value(vertex, attribute, value)?;
        }
        Ok(())
    }

    fn add_hyperedge(&mut self, name: &str, relation: &Relation, row: &Row<'_>) -> Result<()> {
        self.ends.clear();
        for (column, kind) in relation.types.iter().enumerate() {
            let end = self.vertex(kind, row, column)?;
            self.ends.push(end);
        }
        let labelled = relation
            .label
            .as_ref()
            .and_then(|_| row.value(self.ends.len()))
            .map(|label| format!("{name}:{label}"));
        let add = if relation.symmetric {
            HypergraphBuilder::symmetric_edge
        } else {
            HypergraphBuilder::edge
        };
        add(
            &mut self.builder,
            labelled.as_deref().unwrap_or(name),
            &self.ends,
        )?;
        Ok(())
    }
}
