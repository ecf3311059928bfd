//! Debezium's change events, as Kafka Connect's JSON converter writes them: one on each line, with
//! or without its schema. See <https://debezium.io/documentation/reference/stable/connectors/>.
//!
//! Each event becomes an ordinary row, with three more cells: its operation, position and table.

mod envelope;
mod reader;
mod values;

pub use reader::read;
pub use values::{decimal_clue, decode_decimal};
