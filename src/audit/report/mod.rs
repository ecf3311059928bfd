//! The vault on one page that needs no network, and the model as a diagram.
//!
//! The markup stands in `templates/report/`, whose templates escape every value. The files here
//! work out what each section shows.

mod changes;
mod diagram;
mod graph;
mod layout;
mod loads;
mod mermaid;
mod page;
mod restatements;
mod sources;

pub use mermaid::mermaid;
pub use page::page;
