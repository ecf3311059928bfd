//! The message for a file that its format's library cannot read.

use crate::error::Error;

/// `cause` is the library's error, or a text.
pub fn damaged_file(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let cause = cause.into();
    let message = format!("the file is damaged or cut off ({cause}); have it delivered again");

    Error::unreadable(message).caused_by(cause)
}
