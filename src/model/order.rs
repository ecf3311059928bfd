//! A source's `order_by`: what says which of two rows of one key is the later.

use crate::index::ColumnIndex;

#[derive(Clone, Debug, Default)]
pub struct Order {
    /// The most significant first.
    pub columns: Vec<ColumnIndex>,
    /// Rows of one batch that agree in all columns count in the order of their lines.
    pub by_line: bool,
}

impl Order {
    /// How a model names the order of the lines.
    pub const LINE: &str = "$line";

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty() && !self.by_line
    }

    /// Whether it can compare the rows of different batches.
    #[inline]
    pub fn spans_batches(&self) -> bool {
        !self.columns.is_empty()
    }
}
