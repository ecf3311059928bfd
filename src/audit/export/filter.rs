//! `export --where`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Refusal, Result, quoted};
use crate::expression::{Aggregates, Expression, Value};
use crate::index::ColumnIndex;
use crate::model::Source;
use crate::value::Row;

pub struct Filter {
    conditions: Vec<Expression<ColumnIndex>>,
    /// The source's column for each cell of a row.
    columns: Vec<ColumnIndex>,
    /// How many rows it has left out because of a NULL.
    undecided_rows: AtomicU64,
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
            undecided_rows: AtomicU64::new(0),
        })
    }

    pub fn undecided_rows(&self) -> u64 {
        self.undecided_rows.load(Relaxed)
    }

    /// Whether a row meets all conditions. `times` is how often it stands, for the count of undecided rows.
    pub fn takes(&self, row: &Row, times: u64) -> Result<bool> {
        let cell = |column: &ColumnIndex| {
            let position = self.columns.iter().position(|read| read == column)?;
            row.get(position)
        };

        let mut is_undecided = false;
        for condition in &self.conditions {
            match condition.of_row(&cell) {
                Ok(Value::Null) => is_undecided = true,
                Ok(outcome) if outcome.is_true() => {}
                Ok(_) => return Ok(false),
                // An earlier condition has left the row out already.
                Err(_) if is_undecided => {}
                Err(why) => {
                    return Err(Refusal::Unanswerable(format!("--where: {why} in some row")).into());
                }
            }
        }

        if is_undecided {
            self.undecided_rows.fetch_add(times, Relaxed);
        }
        Ok(!is_undecided)
    }
}
