//! Replacing a file only once its new content is complete.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{ErrorKind, Result};

/// A file being written beside its destination. Unless it is committed, an existing file stays as
/// it was.
#[derive(Debug)]
pub struct PendingFile {
    path: PathBuf,
    sink: Sink,
}

#[derive(Debug)]
enum Sink {
    Temporary(NamedTempFile),
    /// A pipe or a device, which cannot be replaced.
    Direct(File),
}

impl PendingFile {
    /// Starts a file, so that a path that cannot be written fails before any long work.
    ///
    /// # Errors
    /// If the folder does not exist or cannot be written to.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        // Through a link, it is the target that is replaced.
        let path = fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned());
        let sink = Self::open(&path).map_err(|error| failure(&path, &error))?;
        Ok(Self { path, sink })
    }

    fn open(path: &Path) -> io::Result<Sink> {
        let existing = fs::metadata(path).ok();
        if existing
            .as_ref()
            .is_some_and(|metadata| !metadata.is_file())
        {
            return File::create(path).map(Sink::Direct);
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let file = tempfile::Builder::new()
            .prefix(".partita")
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(metadata) = existing {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(Sink::Temporary(file))
    }

    /// Lets `write` fill the file.
    ///
    /// # Errors
    /// If writing fails.
    pub fn fill(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut sink = io::BufWriter::new(match &self.sink {
            Sink::Temporary(file) => file.as_file(),
            Sink::Direct(file) => file,
        });
        write(&mut sink)
            .and_then(|()| sink.flush())
            .map_err(|error| failure(&self.path, &error))
    }

    /// Puts the file in its place.
    ///
    /// # Errors
    /// If it cannot be renamed.
    pub fn commit(self) -> Result<()> {
        if let Sink::Temporary(file) = self.sink {
            file.persist(&self.path)
                .map_err(|error| failure(&self.path, &error.error))?;
        }
        Ok(())
    }
}

fn failure(path: &Path, error: &io::Error) -> crate::Error {
    ErrorKind::Io
        .because(format_args!("cannot be written: {}", error.kind()))
        .in_file(path.display())
}
