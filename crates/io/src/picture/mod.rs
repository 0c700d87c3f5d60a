//! Pictures, as SVG. Each stays under 1 MB however large the input is.

mod canvas;
mod charts;
mod dendrogram;
mod heatmap;
mod matrix;

use std::fmt;
use std::path::Path;

use crate::{PendingFile, Result};

/// An SVG document, which its `Display` writes out. See also
/// [`Clustered::matrix`](crate::Clustered::matrix).
///
/// ```
/// let picture = partita_io::Picture::spectrum(&[1.0, 0.93, 0.91, 0.4, 0.38]);
/// assert!(picture.to_string().starts_with("<svg"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture(String);

impl Picture {
    /// Writes the picture to a file, which is replaced only on success.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = PendingFile::create(path)?;
        file.fill(|out| write!(out, "{self}"))?;
        file.commit()
    }
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
