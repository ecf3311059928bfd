//! Results on standard output, as a table, CSV, TSV, JSON, a workbook or Parquet.
//!
//! `printer` does the writing. The file of each format only turns rows into text.

mod csv;
mod destination;
mod json;
mod printer;
mod table;

pub use printer::{Format, Printer};
