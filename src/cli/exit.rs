//! How a command ends, and the exit status for that.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use rawvault::ErrorKind;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The end of a command that has done its work.
#[derive(Clone, Copy, Default)]
pub enum Outcome {
    #[default]
    Done,
    /// Someone should look at the result, and trying again would not help.
    NeedsAttention,
}

/// The end of a command that has not done its work.
pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
}

impl Outcome {
    pub fn needing_attention_if(has_concerns: bool) -> Outcome {
        if has_concerns {
            Outcome::NeedsAttention
        } else {
            Outcome::Done
        }
    }

    pub fn exit_code(self) -> ExitCode {
        match self {
            Outcome::Done => ExitCode::SUCCESS,
            Outcome::NeedsAttention => ExitCode::from(4),
        }
    }
}

pub fn exit_code(kind: ErrorKind) -> ExitCode {
    ExitCode::from(match kind {
        ErrorKind::Refused => 1,
        ErrorKind::Usage => 2,
        ErrorKind::Unavailable => 3,
    })
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Failure {
        Failure {
            kind,
            message: message.into(),
        }
    }

    pub fn usage(message: impl Into<String>) -> Failure {
        Failure::new(ErrorKind::Usage, message)
    }

    /// A file that the user has named cannot be written.
    pub fn unwritable(path: &Path, error: io::Error) -> Failure {
        Failure::usage(format!("cannot write {}: {error}", path.display()))
    }
}

impl From<rawvault::Error> for Failure {
    fn from(error: rawvault::Error) -> Failure {
        Failure::new(error.kind(), error.to_string())
    }
}

/// For errors of standard output. Any other needs a message of its own.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        let message = format!("cannot write the result: {error}");

        match error.kind() {
            io::ErrorKind::InvalidInput => Failure::usage(message),
            _ => Failure::new(ErrorKind::Unavailable, message),
        }
    }
}
