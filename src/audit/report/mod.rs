//! The vault on one page that needs no network, or in a workbook; and the model as a diagram.
//!
//! The markup stands in `templates/report/`, whose templates escape every value. The files here
//! work out what each section shows.

mod attention;
mod changes;
mod diagram;
mod graph;
mod grid;
mod layout;
mod loads;
mod measures;
mod mermaid;
mod page;
mod restatements;
mod sheets;
mod sources;
mod verdict;
mod workbook;

pub use mermaid::mermaid;
pub use page::page;
pub use verdict::Verdict;
pub use workbook::workbook;
