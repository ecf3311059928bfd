//! Ctrl-C and SIGTERM. They cancel the statements on the server, and exiting then rolls back.

use std::io;

use futures_util::future::select_all;
use rawvault::ErrorKind;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::exit::{Failure, Result};
use super::terminal::{clear_progress, say};

/// A shell reports a process that a signal has ended as this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

/// Starts the thread that ends the process on a signal. The handlers are set when this returns.
pub fn watch() -> Result<()> {
    start_thread().map_err(|error| {
        let message = format!("cannot start a thread: {error}");
        Failure::new(ErrorKind::Unavailable, message)
    })
}

/// After a signal, the command fails because its statement was cancelled. That is not worth
/// reporting, so this waits for the watching thread to end the process.
pub fn wait_if_interrupted() {
    while rawvault::is_interrupted() {
        std::thread::park();
    }
}

fn start_thread() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;

    let mut arrivals = Vec::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let _context = runtime.enter();
        arrivals.push(Box::pin(arrival(signal(kind)?, kind)));
    }

    std::thread::Builder::new().spawn(move || {
        let (kind, ..) = runtime.block_on(select_all(arrivals));
        exit_on(kind);
    })?;
    Ok(())
}

async fn arrival(mut signal: Signal, kind: SignalKind) -> SignalKind {
    signal.recv().await;
    kind
}

fn exit_on(kind: SignalKind) {
    rawvault::interrupt();

    clear_progress();
    say("interrupted; a load that had not committed has left nothing behind");
    std::process::exit(SIGNAL_STATUS_BASE + kind.as_raw_value());
}
