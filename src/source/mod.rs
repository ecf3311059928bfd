//! From a source's files and query results to typed rows. It does not know the vault's tables.
//!
//! [`pattern`] finds a source's files at their [`location`]. Each is opened as an [`InputFile`], and so
//! are the rows of a query on a [`server`] and the output of a [`Program`]. A [`BatchReader`]
//! then takes the files of one batch through these steps:
//!
//! 1. `format` recognizes a file, and cuts it into chunks of rows.
//! 2. `header` finds the source's columns in the file's header.
//! 3. `typing` turns each row's cells into canonical values, which make a [`Line`].
//! 4. `join` joins the lines of several inputs, if the model says so.
//! 5. `derive` adds the derived columns, and gives the line to the caller's [`Sink`].
//!
//! A value that does not fit stops nothing here. It travels with its line as a [`Fault`], and the
//! sink decides whether to refuse the batch or to quarantine the row.

mod batch_reader;
mod context;
mod dated_batches;
mod derive;
mod eraser;
mod faults;
mod file_checks;
mod file_reader;
mod format;
mod header;
pub mod input_file;
mod join;
pub mod location;
mod no_data;
mod other_files;
pub mod pattern;
mod program;
mod read_file;
mod read_input;
pub mod sample;
pub mod server;
mod sink;
mod table_folders;
mod total_rows;
mod trailer;
mod typing;

pub use batch_reader::BatchReader;
pub use dated_batches::{DatedBatch, DatedBatches};
pub use derive::derive_anew;
pub use eraser::Eraser;
pub use faults::Faults;
pub use format::Spool;
pub use header::reads_header;
pub use input_file::{InputFile, InputFiles};
pub use program::{Program, end_all_programs};
pub use sink::{Looker, Sink};
pub use table_folders::TableFolders;
pub use typing::{flag_value, key_part, retype};
