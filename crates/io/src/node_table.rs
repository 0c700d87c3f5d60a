//! Tables with a row for each node, joined to a graph by name and never by order.

use partita_core::{NodeNames, Partition};

use crate::error::{ErrorKind, Result, quote};
use crate::relational::class_rows;
use crate::report::{NoteKind, Report, Tally};
use crate::text::{
    Record, Records, TITLE_ROWS, checked_name, distinct, find_name, fold, is_formula, is_number,
    sniff_delimiter,
};
use crate::{Delimiter, Format, Reader, Source};

/// What a header calls the column of names.
const NAME_COLUMNS: [&str; 9] = [
    "", "node", "nodes", "name", "names", "id", "nodeid", "key", "vertex",
];

/// The rows of a table whose first column names nodes: true labels, or attributes.
#[derive(Clone, Debug)]
pub struct NodeTable {
    nodes: usize,
    /// The line, the node and the other fields of each row that matched.
    rows: Vec<(usize, u32, Vec<String>)>,
    unmatched: Vec<String>,
    label_column: usize,
    /// How the file was read, and how many names matched.
    pub report: Report,
}

impl Reader {
    /// Reads a table whose first column holds some of `names`. Of the options, only the encoding
    /// and the size limit apply. A `.db` file holds lines such as `Professor(Ana)` instead.
    ///
    /// # Errors
    /// If the file cannot be read or is malformed, or none of its names is known.
    pub fn node_table<'a>(
        &self,
        source: impl Into<Source<'a>>,
        names: &NodeNames,
    ) -> Result<NodeTable> {
        let table = self.further_nodes(source, names)?;
        if table.rows.is_empty() {
            let example = table
                .unmatched
                .first()
                .map(|name| format!(", such as {},", quote(name)))
                .unwrap_or_default();
            return Err(ErrorKind::Empty
                .because(format_args!(
                    "no name in the first column{example} is a node of the graph"
                ))
                .in_file(&table.report.file));
        }
        Ok(table)
    }

    /// As [`node_table`](Self::node_table), but all names may be new.
    pub(crate) fn further_nodes<'a>(
        &self,
        source: impl Into<Source<'a>>,
        names: &NodeNames,
    ) -> Result<NodeTable> {
        let source = source.into();
        let (file, is_facts) = (
            source.name().to_owned(),
            source.stem_and_extension().1 == "db",
        );
        source.read(&self.for_side_tables(), |text| {
            let (rows, delimiter) = if is_facts {
                (class_rows(text)?, Delimiter::NONE)
            } else {
                rows(text, names)?
            };
            NodeTable::new(&rows, delimiter, &file, names)
        })
    }
}

/// Finds a name as it stands, or as pandas or our own protection against formulas changed it.
fn find(names: &NodeNames, name: &str) -> Option<u32> {
    let unguarded = name.strip_prefix('\'').filter(|rest| is_formula(rest));
    unguarded
        .and_then(|name| names.index(name))
        .or_else(|| find_name(name, |name| names.index(name)))
}

/// The rows of a table, each starting with a name, and what separates their fields.
fn rows<'a>(text: &'a str, names: &NodeNames) -> Result<(Vec<Record<'a>>, Delimiter)> {
    // Our own table of several kinds of node counts with its first kind.
    if text.starts_with("type,node,cluster") {
        let mut rows = Records::new(text, Delimiter::Byte(b','))
            .skip(1)
            .collect::<Result<Vec<_>>>()?;
        let kind = rows.first().map(|row| row.field(0).to_owned());
        rows.retain_mut(|row| {
            Some(&*row.fields.remove(0)) == kind.as_deref() && !row.fields.is_empty()
        });
        return Ok((rows, Delimiter::Byte(b',')));
    }
    // A plain list of names must not be split at the blanks or commas within them.
    let matches = |&delimiter: &Delimiter| {
        Records::new(text, delimiter)
            .take(100)
            .flatten()
            .filter(|row| find(names, row.field(0)).is_some())
            .count()
    };
    let split = sniff_delimiter(text, Delimiter::Blanks);
    let delimiter = [Delimiter::NONE, split]
        .into_iter()
        .max_by_key(matches)
        .unwrap_or(split);
    let mut rows = Records::new(text, delimiter).collect::<Result<Vec<_>>>()?;
    if has_unnamed_index(&rows, names) {
        rows.iter_mut().for_each(|row| _ = row.fields.remove(0));
    }
    Ok((rows, delimiter))
}

fn is_unique(rows: &[Record<'_>], column: usize) -> bool {
    distinct(rows, &[column]).len() == rows.len()
}

/// Whether pandas or R has numbered the rows, in an unnamed column before the names.
fn has_unnamed_index(rows: &[Record<'_>], names: &NodeNames) -> bool {
    let [header, body @ ..] = rows else {
        return false;
    };
    let is_known = |column: usize| {
        body.iter()
            .any(|row| find(names, row.field(column)).is_some())
    };
    ["", "unnamed0"].contains(&&*fold(header.field(0)))
        && rows.iter().all(|row| row.fields.len() > 1)
        && body.iter().all(|row| row.field(0).parse::<u64>().is_ok())
        && (NAME_COLUMNS.contains(&&*fold(header.field(1)))
            || header.width() > 2 && is_unique(body, 1))
        && (is_known(1) || !is_known(0))
}

/// The first column, counted from 1, in which a value recurs. Gephi's `Label` before it is a caption.
fn label_column(rows: &[Record<'_>]) -> usize {
    let has_classes = |&column: &usize| {
        !is_unique(rows, column) && rows.iter().any(|row| !row.field(column).is_empty())
    };
    let width = rows.first().map_or(0, |row| row.fields.len());
    (1..width).find(has_classes).unwrap_or(1) + 1
}

/// The place of the header, which stands above the first known name.
fn header(rows: &[Record<'_>], names: &NodeNames) -> Option<usize> {
    let above = rows
        .iter()
        .take(TITLE_ROWS)
        .take_while(|row| find(names, row.field(0)).is_none());
    let named = above
        .clone()
        .position(|row| NAME_COLUMNS.contains(&&*fold(row.field(0))));
    // Otherwise only the first full row can be one, if its words are like nothing below.
    named.or_else(|| {
        let (at, row) = above
            .enumerate()
            .find(|(_, row)| rows.last().is_some_and(|last| row.width() >= last.width()))?;
        let is_title = |column: usize| {
            !is_number(row.field(column))
                && rows[at + 1..]
                    .iter()
                    .all(|other| other.field(column) != row.field(column))
        };
        let over_numbers = is_title(0)
            && rows.last().is_some_and(|last| is_number(last.field(0)))
            && names.iter().take(100).all(is_number);
        let over_labels = at + 1 < rows.len() && row.width() > 1 && (1..row.width()).all(is_title);
        (over_numbers || over_labels).then_some(at)
    })
}

impl NodeTable {
    fn new(
        rows: &[Record<'_>],
        delimiter: Delimiter,
        file: &str,
        names: &NodeNames,
    ) -> Result<Self> {
        let skipped = header(rows, names).map_or(0, |header| header + 1);
        let mut table = Self {
            nodes: names.len(),
            rows: Vec::new(),
            unmatched: Vec::new(),
            label_column: label_column(&rows[skipped..]),
            report: Report::new(file, Format::Table),
        };
        let (mut unmatched, mut unavailable) = (Tally::default(), Tally::default());
        for row in &rows[skipped..] {
            let name = checked_name(row.field(0).into(), "name", row.line)?;
            if let Some(node) = find(names, &name) {
                if row.field(table.label_column - 1) == "NA" {
                    unavailable.add(row.line);
                }
                table.rows.push((
                    row.line,
                    node,
                    row.fields[1..]
                        .iter()
                        .map(|field| field.to_string())
                        .collect(),
                ));
            } else {
                unmatched.add(row.line);
                table.unmatched.push(name.into_owned());
            }
        }
        table.report.note_titles(skipped.saturating_sub(1), rows);
        table.report.rows = rows.len() - skipped;
        let header = if skipped > 0 {
            "under a header"
        } else {
            "no header"
        };
        table.report.layout.push(format!(
            "fields are separated by {delimiter}, {header}; {} rows name a node of the graph",
            table.rows.len()
        ));
        table.report.tally(
            NoteKind::Unmatched,
            unmatched,
            "row(s) name a node that has no edge in the input",
        );
        table.report.tally(
            NoteKind::Guessed,
            unavailable,
            "label(s) say NA, which is a class like any other; leave a missing label empty",
        );
        if table.label_column > 2 {
            let example = quote(rows[0].field(table.label_column - 1));
            table.report.note(
                NoteKind::Guessed,
                None,
                format_args!("labels come from the first column that repeats a value, which starts with {example}"),
            );
        }
        Ok(table)
    }

    /// The names that are not nodes of the graph.
    pub fn unmatched(&self) -> &[String] {
        &self.unmatched
    }

    /// Each non-empty value in `column`, counted from 1 like all columns, with its node. A node may
    /// have several rows.
    pub fn values(&self, column: usize) -> impl Iterator<Item = (u32, &str)> {
        self.cells(column).map(|(_, node, value)| (node, value))
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = (usize, u32, &str)> {
        let cells = self.rows.iter().filter_map(move |(line, node, fields)| {
            Some((*line, *node, fields.get(column.checked_sub(2)?)?.as_str()))
        });
        cells.filter(|cell| !cell.2.is_empty())
    }

    /// Each node's label as a number; `None` where it has none. Labels are in the second column,
    /// unless only a later one repeats a value.
    ///
    /// # Errors
    /// If no node has a label, or one has two different ones.
    pub fn labels(&self) -> Result<Vec<Option<u32>>> {
        let mut labels = vec![None; self.nodes];
        for (line, node, label) in self.memberships()? {
            if labels[node as usize]
                .replace(label)
                .is_some_and(|earlier| earlier != label)
            {
                let message = "this label differs from an earlier one of the same node";
                return Err(ErrorKind::BadRow
                    .at(line, message)
                    .in_file(&self.report.file));
            }
        }
        Ok(labels)
    }

    /// The line, the node and the number of each label.
    pub(crate) fn memberships(&self) -> Result<Vec<(usize, u32, u32)>> {
        let numbers = Partition::new(self.values(self.label_column).map(|(_, value)| value));
        if numbers.node_count() == 0 {
            return Err(ErrorKind::MissingColumn
                .because("there is no second column with labels")
                .in_file(&self.report.file));
        }
        Ok(self
            .cells(self.label_column)
            .zip(numbers.labels())
            .map(|((line, node, _), &label)| (line, node, label))
            .collect())
    }
}
