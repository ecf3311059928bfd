//! The small language of measures, `--sum`, `--where` and `checks`.
//!
//! `tokens` splits a text, `parser` builds its [`Expression`], and `typing` refuses what makes no
//! sense on the way. `evaluate` works one out for a row. `store::answers` turns one into SQL, so
//! that nothing which a user has written is ever part of a statement.

mod evaluate;
mod parser;
mod period;
mod tokens;
mod tree;
mod typing;

pub use evaluate::{Value, number_text};
pub use parser::{Aggregates, Language};
pub use period::{Calendar, FiscalLag, Period};
pub use tokens::with_alias;
pub use tree::{Aggregate, Branch, Comparison, Expression, Operator};
