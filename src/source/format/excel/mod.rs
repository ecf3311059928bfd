//! Excel workbooks (.xlsx), read a cell at a time. ECMA-376 specifies them:
//! <https://ecma-international.org/publications-and-standards/standards/ecma-376/>

mod cell;
mod open_document;
mod open_document_cell;
mod open_document_text;
mod package;
mod reader;
mod whole;
mod workbook;
mod xlsx;

pub use reader::{FORMAT, OLD_FORMAT};
