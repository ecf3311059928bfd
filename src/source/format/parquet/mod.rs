//! Parquet (<https://parquet.apache.org/docs/file-format/>).
//!
//! It is read by the crate's column readers, since its row interface cuts timestamps.

mod column;
mod logical_types;
mod nested;
mod reader;

pub use reader::FORMAT;
