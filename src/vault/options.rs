//! The resources that a vault may use.

use std::time::Duration;

use crate::engine::Strategy;
use crate::error::{Error, Result};
use crate::value::time::Span;

const DEFAULT_MEMORY: usize = 1 << 30;
const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// What a vault may use. No setting changes what a load writes.
#[derive(Clone, Debug)]
pub struct Options {
    /// Threads that parse, hash and compare. Default: one for each core.
    pub threads: usize,
    /// Bytes of memory; past them, rows spill to temporary files. Default: 1 GiB.
    pub memory: usize,
    /// How long to wait for another load's lock. Default: five minutes.
    pub lock_timeout: Duration,
    /// How a load finds the stored rows that it compares a batch with.
    pub strategy: Strategy,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory: DEFAULT_MEMORY,
            lock_timeout: DEFAULT_LOCK_TIMEOUT,
            strategy: Strategy::Auto,
        }
    }
}

/// Reads a length of time as a model writes it: a whole number and `s`, `min`, `h`, `d` or `w`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let Span(microseconds) = text.parse().map_err(Error::usage)?;

    Ok(Duration::from_micros(microseconds.unsigned_abs()))
}
