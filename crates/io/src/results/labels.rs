//! Labels as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use csv::QuoteStyle;

use super::{Clustered, Side};
use crate::text::{comment, is_formula};

impl Clustered<'_> {
    /// Makes [`write_labels`](Self::write_labels) leave all names as they are, even those that a
    /// spreadsheet would run.
    pub fn raw_names(self) -> Self {
        Self {
            raw_names: true,
            ..self
        }
    }

    /// How many names [`write_labels`](Self::write_labels) puts a `'` before.
    pub fn guarded_names(&self) -> usize {
        let new = self.newcomers.iter().map(|(name, _)| name.as_str());
        let names = self.listed().flat_map(|side| side.names.iter()).chain(new);
        names
            .filter(|name| self.guard(name).len() > name.len())
            .count()
    }

    /// Writes the columns `node,cluster` as UTF-8 CSV. With several kinds of node `type` comes
    /// first. Overlapping groups have a row for each membership, with its `strength`.
    ///
    /// A name that a spreadsheet would run as a formula gets a leading `'`, which
    /// [`Reader::node_table`](crate::Reader::node_table) takes away again.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_labels(&self, out: impl Write) -> io::Result<()> {
        // Without quotes, such a name would be read back as a comment.
        let new = self.newcomers.iter().map(|(name, _)| name.as_str());
        let has_marks = self.leaves().next().is_none()
            && self
                .nodes
                .names
                .iter()
                .chain(new)
                .any(|name| comment(name).is_some());
        let mut csv = csv::WriterBuilder::new()
            .quote_style(if has_marks {
                QuoteStyle::NonNumeric
            } else {
                QuoteStyle::Necessary
            })
            .from_writer(out);
        // The plain error, so that callers can recognise a closed pipe.
        self.write_rows(&mut csv)
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?;
        csv.flush()
    }

    fn write_rows(&self, csv: &mut csv::Writer<impl Write>) -> csv::Result<()> {
        let typed = self.leaves().next().is_some();
        let last = self
            .nodes
            .cover
            .map(|_| "strength")
            .or(self.confidence().map(|_| "confidence"));
        csv.write_record(
            typed
                .then_some("type")
                .into_iter()
                .chain(["node", "cluster"])
                .chain(last),
        )?;
        let mut write = |side: &Side<'_>, name: &str, cluster: u32, figure: Option<f64>| {
            if typed {
                csv.write_field(&*self.guard(&side.kind))?;
            }
            csv.write_field(&*self.guard(name))?;
            match last {
                Some(_) => csv.serialize((cluster, figure.map(|figure| figure as f32))),
                None => csv.serialize(cluster),
            }
        };
        for (at, side) in self.listed().enumerate() {
            let confidence = self.confidence().filter(|_| at == 0);
            for (node, (name, &label)) in side.names.iter().zip(side.partition.labels()).enumerate()
            {
                match side.cover {
                    Some(cover) => {
                        cover
                            .memberships(node as u32)
                            .try_for_each(|(cluster, strength)| {
                                write(side, name, cluster, Some(strength))
                            })?
                    }
                    None => write(
                        side,
                        name,
                        label,
                        confidence.map(|confidence| confidence[node]),
                    )?,
                }
            }
        }
        self.newcomers
            .iter()
            .try_for_each(|(name, new)| write(&self.nodes, name, new.cluster, Some(new.confidence)))
    }

    fn listed(&self) -> impl Iterator<Item = &Side<'_>> {
        std::iter::once(&self.nodes).chain(self.leaves())
    }

    fn guard<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if is_formula(name) && !self.raw_names {
            format!("'{name}").into()
        } else {
            name.into()
        }
    }
}
