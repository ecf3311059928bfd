//! All that goes to standard error: messages, the progress bar and questions.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rawvault::{Progress, mask_passwords, printable};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// It draws nothing unless standard error is a terminal.
static BAR: LazyLock<ProgressBar> =
    LazyLock::new(|| ProgressBar::no_length().with_style(style("")));

/// Writes a message. It may repeat a misplaced argument, so what looks like a password is masked.
pub fn say(message: impl Display) {
    let text = mask_passwords(&message.to_string());
    let lines: Vec<_> = text.trim_end().split('\n').map(printable).collect();

    BAR.suspend(|| {
        // If standard error is closed, there is nowhere to say so.
        let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
    });
}

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };

    format!("{number} {noun}{ending}")
}

pub fn show_progress(progress: Progress) {
    if !io::stderr().is_terminal() {
        return;
    }

    match progress {
        Progress::Reading {
            source,
            done,
            total,
        } => {
            BAR.set_style(style("reading {msg} {wide_bar} {bytes}/{total_bytes}"));
            BAR.set_length(total);
            BAR.set_position(done);
            BAR.set_message(source.to_owned());
        }
        Progress::Writing { table } => {
            BAR.set_style(style("writing {msg} {spinner}"));
            BAR.set_message(table.to_owned());
        }
        _ => return,
    }

    BAR.enable_steady_tick(REDRAW_INTERVAL);
}

pub fn clear_progress() {
    BAR.finish_and_clear();
}

/// Whether there is someone to [`confirm`] with.
pub fn can_ask() -> bool {
    io::stdin().is_terminal()
}

/// Asks a question. Anything but a clear yes is a no.
pub fn confirm(question: &str) -> bool {
    let _ = write!(io::stderr(), "{} [y/N] ", printable(question));

    let mut reply = String::new();
    if io::stdin().read_line(&mut reply).is_err() {
        return false;
    }

    matches!(reply.trim().to_lowercase().as_str(), "y" | "yes")
}

fn style(template: &'static str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
