//! Files in, and named groups, labels and pictures out, for partita. Most programs depend on the
//! `partita` crate, which re-exports this one as `partita::io`.
//!
//! ```
//! use partita_core::{Partitioner, Spectral};
//! use partita_io::{Reader, Source};
//!
//! let file = "source,target\nAna,Bo\nBo,Cy\nCy,Ana\nDev,Eli\n";
//! let data = Reader::new().graph(Source::stream("friends.csv", file.as_bytes()))?;
//! let fit = Spectral::new(2).fit(&data.graph)?;
//! let result = data.clustered(&fit)?;
//! assert_eq!(result.groups(), [vec!["Ana", "Bo", "Cy"], vec!["Dev", "Eli"]]);
//!
//! let mut csv = Vec::new();
//! result.write_labels(&mut csv)?;
//! assert_eq!(csv, b"node,cluster\nAna,0\nBo,0\nCy,0\nDev,1\nEli,1\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The modules follow the data: `text` → `graphs` or `relational` → `results` → `picture`.

mod dataset;
mod error;
mod graphs;
mod node_table;
mod pending_file;
mod picture;
mod reader;
mod relational;
mod report;
mod results;
mod text;

pub use dataset::Dataset;
pub use error::{Error, ErrorKind, Result};
pub use node_table::NodeTable;
pub use pending_file::PendingFile;
pub use picture::Picture;
pub use reader::{Column, Header, Reader};
pub use report::{Format, Note, NoteKind, Report};
pub use results::{ClusterSummary, Clustered, Clusters, Members, Network, Scores, Summary};
pub use text::{Delimiter, Source};
