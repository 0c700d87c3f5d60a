//! Labels as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use partita_core::{Cover, NodeNames, Partition};

/// Clusters by node name, to be written as CSV.
///
/// A name that a spreadsheet would run as a formula gets a leading `'`, which
/// [`Reader::node_table`](crate::Reader::node_table) takes away again.
///
/// ```
/// # use partita_core::{NodeNames, Partition};
/// let (names, partition) = (NodeNames::new(["Ruiz, Ana", "=1+1"]), Partition::new([0, 1]));
/// let mut csv = Vec::new();
/// partita_io::LabelTable::new(&names, &partition).write(&mut csv)?;
/// assert_eq!(csv, b"node,cluster\n\"Ruiz, Ana\",0\n'=1+1,1\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LabelTable<'a> {
    parts: Vec<(Option<&'a str>, &'a NodeNames, Clusters<'a>)>,
    raw_names: bool,
}

#[derive(Clone, Copy, Debug)]
enum Clusters<'a> {
    Hard(&'a [u32]),
    Overlapping(&'a Cover),
}

impl<'a> LabelTable<'a> {
    /// The columns `node,cluster`.
    pub fn new(names: &'a NodeNames, partition: &'a Partition) -> Self {
        Self {
            parts: vec![(None, names, Clusters::Hard(partition.labels()))],
            raw_names: false,
        }
    }

    /// The columns `type,node,cluster`, from the name, the node names and the labels of each type.
    pub fn typed(types: impl IntoIterator<Item = (&'a str, &'a NodeNames, &'a Partition)>) -> Self {
        let parts = types.into_iter().map(|(kind, names, partition)| {
            (Some(kind), names, Clusters::Hard(partition.labels()))
        });
        Self {
            parts: parts.collect(),
            raw_names: false,
        }
    }

    /// The columns `type,node,cluster,strength`, with a row for each membership.
    pub fn overlapping(
        types: impl IntoIterator<Item = (&'a str, &'a NodeNames, &'a Cover)>,
    ) -> Self {
        let parts = types
            .into_iter()
            .map(|(kind, names, cover)| (Some(kind), names, Clusters::Overlapping(cover)));
        Self {
            parts: parts.collect(),
            raw_names: false,
        }
    }

    /// Writes names exactly as they are, even those that a spreadsheet would run.
    pub fn raw_names(self) -> Self {
        Self {
            raw_names: true,
            ..self
        }
    }

    /// How many names get a leading `'`.
    pub fn guarded_names(&self) -> usize {
        self.parts
            .iter()
            .flat_map(|part| part.1.iter())
            .filter(|name| self.guard(name).len() > name.len())
            .count()
    }

    fn guard<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let is_formula = name.starts_with(['=', '+', '-', '@', '\t', '\r'])
            && !name.parse().is_ok_and(f64::is_finite);
        if is_formula && !self.raw_names {
            format!("'{name}").into()
        } else {
            name.into()
        }
    }

    /// Writes the table as UTF-8.
    ///
    /// # Errors
    /// If writing fails, or the names and the labels differ in number.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        // Unwrapped, so that callers can recognise a closed pipe.
        let plain = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        let header: &[&str] = match self.parts.first() {
            Some((None, ..)) => &["node", "cluster"],
            Some((.., Clusters::Overlapping(_))) => &["type", "node", "cluster", "strength"],
            _ => &["type", "node", "cluster"],
        };
        csv.write_record(header).map_err(plain)?;
        for &(kind, names, clusters) in &self.parts {
            let count = match clusters {
                Clusters::Hard(labels) => labels.len(),
                Clusters::Overlapping(cover) => cover.node_count(),
            };
            partita_core::toolkit::ensure_size("the number of names", names.len(), count)
                .map_err(io::Error::other)?;
            let kind = kind.map(|kind| self.guard(kind));
            for (node, name) in names.iter().map(|name| self.guard(name)).enumerate() {
                match (&kind, clusters) {
                    (None, Clusters::Hard(labels)) => csv.serialize((&name, labels[node])),
                    (_, Clusters::Hard(labels)) => csv.serialize((&kind, &name, labels[node])),
                    (_, Clusters::Overlapping(cover)) => cover
                        .memberships(node as u32)
                        .try_for_each(|(cluster, strength)| {
                            csv.serialize((&kind, &name, cluster, strength as f32))
                        }),
                }
                .map_err(plain)?;
            }
        }
        csv.flush()
    }
}
