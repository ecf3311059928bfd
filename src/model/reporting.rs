//! What the model says of a link's or a source's figures.

use regex_lite::Regex;

use super::ident::Ident;
use crate::expression::Expression;
use crate::index::{ColumnIndex, FieldIndex};
use crate::model::StoredField;

/// How a counter or transactional link is read. No stored row depends on it.
#[derive(Debug, Default)]
pub struct Reporting {
    pub measures: Vec<Measure>,
    /// A removed and an added row that agree in these are one change.
    pub matched: Vec<FieldIndex>,
    /// The business date, by which periods are closed.
    pub period: Option<FieldIndex>,
}

impl Reporting {
    /// The fields that tell the units of all measures.
    pub fn units(&self) -> impl Iterator<Item = &StoredField> {
        self.measures.iter().flat_map(|measure| &measure.unit)
    }
}

/// An amount that is summed by default.
#[derive(Debug)]
pub struct Measure {
    pub name: Ident,
    pub text: String,
    pub formula: Expression<StoredField>,
    /// Amounts are added only where these fields agree.
    pub unit: Vec<StoredField>,
}

/// What each of a source's batches must fulfil.
#[derive(Clone, Debug, Default)]
pub struct Controls {
    pub totals: Totals,
    pub checks: Vec<Check>,
    /// The share of its rows that a snapshot may lose, in hundredths of a percent.
    pub max_shrink: Option<u64>,
}

/// What a source's files have in the way of total rows.
#[derive(Clone, Debug, Default)]
pub enum Totals {
    /// A file that seems to have one is refused.
    #[default]
    Unexpected,
    /// Whatever looks like one is data.
    None,
    Trailer(Trailer),
}

impl Controls {
    pub fn trailer(&self) -> Option<&Trailer> {
        match &self.totals {
            Totals::Trailer(trailer) => Some(trailer),
            Totals::Unexpected | Totals::None => None,
        }
    }
}

/// A file's last row, which is no data, and has the totals of the others.
#[derive(Clone, Debug)]
pub struct Trailer {
    pub column: ColumnIndex,
    /// For the whole of that column's cell.
    pub matches: Regex,
    pub sums: Vec<ColumnIndex>,
    /// The column that has the number of rows.
    pub rows: Option<ColumnIndex>,
}

/// A condition on a batch's sums and counts.
#[derive(Clone, Debug)]
pub struct Check {
    pub text: String,
    pub condition: Expression<ColumnIndex>,
}
