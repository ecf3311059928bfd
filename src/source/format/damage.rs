//! The message for a file that its format's library cannot read.

use crate::error::Error;

/// `cause` is the library's error, or a text.
pub fn damaged_file(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let cause = cause.into();
    let reason = with_sources(&*cause);
    let message = format!("the file is damaged or cut off ({reason}); have it delivered again");

    Error::unreadable(message).caused_by(cause)
}

/// An error's text, followed by what its sources add to it.
fn with_sources(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();

    for source in std::iter::successors(error.source(), |source| source.source()) {
        let detail = source.to_string();
        if !text.contains(&detail) {
            text = format!("{text}: {detail}");
        }
    }

    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_names_a_cause_that_the_library_gives_only_as_a_source() {
        let error = quick_xml::Error::from(std::io::Error::other("wrong checksum"));

        let message = damaged_file(error).to_string();

        assert_eq!(message.matches("wrong checksum").count(), 1, "{message}");
    }

    #[test]
    fn a_cause_that_the_library_has_named_is_not_repeated() {
        let cause = std::io::Error::other("wrong checksum");
        let error = Error::unreadable("wrong checksum in part 2").caused_by(cause);

        assert_eq!(with_sources(&error), "wrong checksum in part 2");
    }
}
