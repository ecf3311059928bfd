//! `--verbose`: a line for each step and statement, when it ends.

use std::io;

use tracing::Metadata;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::terminal::say;

pub fn start() {
    let lines = tracing_subscriber::fmt::layer()
        .with_span_events(FmtSpan::CLOSE)
        .with_timer(uptime())
        .with_level(false)
        .with_target(false)
        .with_writer(|| Messages);

    tracing_subscriber::registry()
        .with(filter_fn(is_span_of_rawvault))
        .with(lines)
        .init();
}

/// What other crates log can hold values or passwords, so none of it is shown.
fn is_span_of_rawvault(metadata: &Metadata) -> bool {
    let crate_name = metadata.target().split("::").next();

    metadata.is_span() && crate_name == Some("rawvault")
}

/// Writes lines as messages, so that they do not tear the progress bar.
struct Messages;

impl io::Write for Messages {
    /// The layer passes each line whole.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        say(String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
