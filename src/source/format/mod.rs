//! File formats. A format's reader finds the header, and cuts the rest into chunks that any thread
//! can turn into rows.
//!
//! A new format is a module with a `FORMAT` (see `contract`), and a line in the list in `detect`.

mod block;
mod compressed;
mod contract;
mod damage;
mod debezium;
mod delimited;
mod detect;
mod excel;
mod fixed_width;
mod json;
mod parquet;
mod piece_file;
mod raw_row;
mod spool;
mod text;
mod zipped;

pub use contract::{Chunk, Consumer, stop_reading};
pub use debezium::{decimal_clue, decode_decimal};
pub use delimited::POSTGRES_NULL;
pub use detect::read;
#[cfg(test)]
pub use raw_row::CellBuffer;
pub use raw_row::{CellKind, RawRow};
pub use spool::Spool;
