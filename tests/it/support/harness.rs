//! What a test needs of its surroundings.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::server::WORKERS;

pub fn day(n: u32) -> String {
    format!("2024-01-{n:02}")
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// For a test that lacks a program or a right. In CI that is a failure.
#[track_caller]
pub fn lacks(what: &str) {
    assert!(
        std::env::var("CI").as_deref() != Ok("true"),
        "this test cannot run: {what}"
    );
    skip(what);
}

/// The real data that a variable names, if it is there. The repository does not have it.
pub fn real_data(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).and_then(|path| Path::new(&path).canonicalize().ok());
    if path.is_none() {
        skip(&format!("{variable} names no real data"));
    }
    path
}

/// For a test that is only for Citus, or only for a single server.
pub fn is_for_another_server(why: &str) {
    skip(why);
}

/// Says so past the harness, which would hide it.
fn skip(why: &str) {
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
