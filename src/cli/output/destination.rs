//! Where the output goes.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::PathBuf;

pub enum Destination {
    Stream(BufWriter<Box<dyn Write + Send>>),
    /// The output waits in a temporary file, so that a command which fails leaves the file as it was.
    File {
        path: PathBuf,
        waiting: Option<BufWriter<File>>,
    },
}

impl Destination {
    pub fn new(file: Option<PathBuf>) -> Destination {
        match file {
            Some(path) => Destination::File {
                path,
                waiting: None,
            },
            None => Destination::Stream(BufWriter::new(Box::new(io::stdout()))),
        }
    }

    /// Sends to standard error what would have gone to standard output.
    pub fn join_messages(&mut self) {
        if let Destination::Stream(stream) = self {
            *stream = BufWriter::new(Box::new(io::stderr()));
        }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        let Destination::File { path, waiting } = self else {
            return Ok(());
        };
        let Some(waiting) = waiting.take() else {
            return Ok(());
        };

        let mut output = waiting.into_inner()?;
        output.rewind()?;

        let mut file = File::create(&*path).map_err(|error| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("{}: {error}", path.display()),
            )
        })?;
        io::copy(&mut output, &mut file)?;
        Ok(())
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Destination::Stream(stream) => stream.write(bytes),
            Destination::File {
                waiting: Some(waiting),
                ..
            } => waiting.write(bytes),
            Destination::File { waiting, .. } => waiting
                .insert(BufWriter::new(tempfile::tempfile()?))
                .write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Destination::Stream(stream) => stream.flush(),
            Destination::File { .. } => Ok(()),
        }
    }
}
