//! Messages, the progress bar and signals: all that goes on beside the result.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;

use indicatif::{ProgressBar, ProgressStyle};
use regex_lite::Regex;
use tokio::signal::unix::{SignalKind, signal};

use crate::answer::printable;
use crate::connect;
use crate::error::Result;
use crate::load::Progress;

/// It draws nothing unless standard error is a terminal.
static BAR: LazyLock<ProgressBar> = LazyLock::new(|| ProgressBar::no_length().with_style(style("")));

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

/// A message on standard error. It may repeat a misplaced argument, so whatever looks like a password is masked.
pub fn say(message: impl std::fmt::Display) {
    let mut text = message.to_string();
    if text.contains("://") || text.contains("password") {
        for (pattern, masked) in
            [(r"(://[^\s:/@]*:)\S*@", "$1***@"), (r"(password\s*=\s*)('(\\.|[^'])*'|\S+)", "$1***")]
        {
            text = Regex::new(pattern).map_or(String::new(), |regex| regex.replace_all(&text, masked).into());
        }
    }
    let lines: Vec<_> = text.trim_end().split('\n').map(printable).collect();
    BAR.suspend(|| drop(writeln!(std::io::stderr(), "{}", lines.join("\n"))));
}

pub fn show(progress: Progress) {
    if !std::io::stderr().is_terminal() {
        return;
    }
    match progress {
        Progress::Reading { source, done, total } => {
            BAR.set_style(style("reading {msg} {wide_bar} {bytes}/{total_bytes}"));
            BAR.set_length(total);
            BAR.set_position(done);
            BAR.set_message(source.to_owned());
        }
        Progress::Writing { table } => {
            BAR.set_style(style("writing {msg} {spinner}"));
            BAR.set_message(table.to_owned());
        }
    }
    BAR.enable_steady_tick(std::time::Duration::from_millis(100));
}

pub fn clear_progress() {
    BAR.finish_and_clear();
}

/// Ctrl-C and SIGTERM cancel the statement on the server. Exiting then rolls the transaction back.
pub fn watch_signals() -> Result<()> {
    let runtime = connect::runtime()?;
    let _inside = runtime.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let Ok(mut signals) = signal(kind) else { continue };
        runtime.spawn(async move {
            signals.recv().await;
            connect::cancel_all().await;
            clear_progress();
            say("interrupted; a load that had not committed has left nothing behind");
            std::process::exit(128 + kind.as_raw_value());
        });
    }
    Ok(())
}

/// Asks on the terminal. With no terminal there is no one to ask.
pub fn confirm(question: &str) -> Option<bool> {
    let mut answer = String::new();
    std::io::stdin().is_terminal().then(|| {
        let _ = write!(std::io::stderr(), "{} [y/N] ", printable(question));
        std::io::stdin().read_line(&mut answer).is_ok() && ["y", "yes"].contains(&&*answer.trim().to_lowercase())
    })
}
