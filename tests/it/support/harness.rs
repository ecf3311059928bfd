//! What a test needs of its surroundings.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use super::server::WORKERS;

pub fn day(n: u32) -> String {
    format!("2024-01-{n:02}")
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Says so past the harness, which would hide it.
pub fn skip(why: &str) {
    let _ = writeln!(
        std::io::stderr(),
        "SKIPPED {}: {why}",
        std::thread::current().name().unwrap_or_default()
    );
}

pub fn is_citus() -> bool {
    !WORKERS.is_empty()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();

    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "gave up waiting until {what}"
        );

        std::thread::sleep(Duration::from_millis(10));
    }
}
