//! Writing results.

mod file;
mod labels;

pub use file::PendingFile;
pub use labels::LabelTable;
