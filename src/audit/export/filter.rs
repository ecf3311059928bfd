//! `export --where`.

use crate::error::{Error, Refusal, Result, quoted};
use crate::expression::{Aggregates, Expression};
use crate::index::ColumnIndex;
use crate::model::Source;
use crate::value::Row;

pub struct Filter {
    conditions: Vec<Expression<ColumnIndex>>,
    /// Those that the rows have, in their order.
    columns: Vec<ColumnIndex>,
}

impl Filter {
    /// Adds the columns that the conditions need to the end of those that are read.
    pub fn new(
        source: &Source,
        texts: &[String],
        columns: &mut Vec<ColumnIndex>,
    ) -> Result<Filter> {
        let mut conditions = Vec::new();

        for text in texts {
            let condition = source.condition(text, Aggregates::Refused);
            let condition = condition
                .map_err(|why| Error::usage(format!("--where {}: {why}", quoted(text))))?;

            for &column in condition.columns() {
                if !columns.contains(&column) {
                    columns.push(column);
                }
            }
            conditions.push(condition);
        }

        Ok(Filter {
            conditions,
            columns: columns.clone(),
        })
    }

    pub fn takes(&self, row: &Row) -> Result<bool> {
        let cell =
            |column: &ColumnIndex| row.get(self.columns.iter().position(|own| own == column)?);

        for condition in &self.conditions {
            let outcome = condition
                .of_row(&cell)
                .map_err(|why| Refusal::Unanswerable(format!("--where: {why} in some row")))?;

            if !outcome.is_true() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
