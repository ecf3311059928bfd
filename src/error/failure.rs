//! The one error type. Its kind decides the exit status.

use std::fmt;
use std::sync::Arc;

use super::refusal::Refusal;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ErrorKind {
    /// Data was refused, or a check failed. Exit status 1.
    Refused,
    /// The usage or the model is wrong. Exit status 2.
    Usage,
    /// The database or the disk is unreachable or busy: try again. Exit status 3.
    Unavailable,
}

/// A failure, with a message that names the cause and the way out.
///
/// The message is whole by itself. [`source`](std::error::Error::source) gives the underlying
/// error to a caller that wants its details.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    /// Where it happened, innermost first.
    places: Vec<String>,
    sqlstate: Option<String>,
    /// The load date of the batch that a change cannot stand with, in microseconds.
    contradicted: Option<i64>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Clone, Debug)]
enum Cause {
    Refused(Refusal),
    Usage(String),
    Unavailable(String),
}

impl Error {
    fn new(cause: Cause) -> Self {
        Error(Box::new(Details {
            cause,
            places: Vec::new(),
            sqlstate: None,
            contradicted: None,
            source: None,
        }))
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Cause::Usage(message.into()))
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Cause::Unavailable(message.into()))
    }

    /// An input cannot be read as the model describes it.
    pub(crate) fn unreadable(message: impl Into<String>) -> Self {
        Refusal::Unreadable(message.into()).into()
    }

    /// The vault holds something that rawvault cannot have written.
    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Refusal::Damaged(message.into()).into()
    }

    /// Keeps the error that led to this one.
    pub(crate) fn caused_by(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(Arc::from(source.into()));
        self
    }

    /// A change to the past cannot stand with the `other` batch, which has this load date.
    pub(crate) fn contradiction(change: &str, other: String, micros: i64, why: String) -> Self {
        let mut error = Error::from(Refusal::Contradiction {
            change: change.into(),
            other,
            why,
        });
        error.0.contradicted = Some(micros);
        error
    }

    /// Whether it is a contradiction with a batch that is dated after this instant.
    pub(crate) fn contradicts_batch_after(&self, micros: i64) -> bool {
        self.0.contradicted > Some(micros)
    }

    pub(crate) fn with_sqlstate(mut self, code: &str) -> Self {
        self.0.sqlstate = Some(code.into());
        self
    }

    /// Says where it happened, in front of the message.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.places.push(place.to_string());
        self
    }

    /// What the caller can do about it.
    pub fn kind(&self) -> ErrorKind {
        match self.0.cause {
            Cause::Refused(_) => ErrorKind::Refused,
            Cause::Usage(_) => ErrorKind::Usage,
            Cause::Unavailable(_) => ErrorKind::Unavailable,
        }
    }

    /// Why data was refused or a check failed. Every error of kind [`ErrorKind::Refused`] has one.
    pub fn refusal(&self) -> Option<&Refusal> {
        match &self.0.cause {
            Cause::Refused(refusal) => Some(refusal),
            Cause::Usage(_) | Cause::Unavailable(_) => None,
        }
    }

    /// The server's error code, if the server raised it.
    pub fn sqlstate(&self) -> Option<&str> {
        self.0.sqlstate.as_deref()
    }

    pub(crate) fn is_division_by_zero(&self) -> bool {
        self.sqlstate() == Some("22012")
    }

    /// Whether it only sums up the problems that `verify` has listed.
    pub(crate) fn is_failed_check(&self) -> bool {
        matches!(self.refusal(), Some(Refusal::CheckFailed(_)))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(Cause::Refused(refusal))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in self.0.places.iter().rev() {
            write!(f, "{place}: ")?;
        }

        match &self.0.cause {
            Cause::Refused(refusal) => refusal.fmt(f),
            Cause::Usage(message) | Cause::Unavailable(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}
