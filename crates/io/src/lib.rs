//! Files in, and labels and pictures out, for partita. Most programs depend on the `partita`
//! crate, which re-exports this one as `partita::io`.
//!
//! ```
//! use partita_core::{Partitioner, Spectral};
//! use partita_io::{LabelTable, Reader, Source};
//!
//! let file = "source,target\nAna,Bo\nBo,Cy\nCy,Ana\nDev,Eli\n";
//! let data = Reader::new().graph(Source::stream("friends.csv", file.as_bytes()))?;
//! let fit = Spectral::new(2).fit(&data.graph)?;
//!
//! let mut csv = Vec::new();
//! LabelTable::new(&data.names, &fit.partition).write(&mut csv)?;
//! assert_eq!(csv, b"node,cluster\nAna,0\nBo,0\nCy,0\nDev,1\nEli,1\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod graphs;
mod node_table;
mod output;
mod reader;
mod report;
mod text;

pub use error::{Error, ErrorKind, Result};
pub use graphs::Dataset;
pub use node_table::NodeTable;
pub use output::{LabelTable, PendingFile};
pub use reader::{Column, Header, Reader};
pub use report::{Format, Note, NoteKind, Report};
pub use text::{Delimiter, Source};
