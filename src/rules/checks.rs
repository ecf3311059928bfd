//! A source's `checks`, and a load's `--expect`: conditions on the sums and counts of a batch.

use bigdecimal::{BigDecimal, One, Zero};

use crate::error::{Refusal, Result, list};
use crate::expression::{Aggregate, Expression, Value, number_text};
use crate::index::ColumnIndex;
use crate::model::Check;
use crate::value::{Line, UNCHANGED};

/// The value so far of each aggregate of some checks, or why it has none.
#[derive(Default)]
pub struct Totals(Vec<Result<BigDecimal, String>>);

/// One thread's way to add lines up.
pub struct Adder<'a> {
    aggregates: Vec<&'a Expression<ColumnIndex>>,
    pub totals: Totals,
}

impl<'a> Adder<'a> {
    pub fn new(checks: &'a [Check]) -> Self {
        let conditions = checks.iter().map(|check| &check.condition);
        let aggregates = Vec::from_iter(conditions.flat_map(|condition| condition.aggregates()));
        let totals = Totals(vec![Ok(BigDecimal::zero()); aggregates.len()]);

        Adder { aggregates, totals }
    }

    /// Adds a line's share to each total. A bad row counts too.
    #[inline]
    pub fn add(&mut self, line: &Line) {
        for (aggregate, total) in self.aggregates.iter().zip(&mut self.totals.0) {
            add_to(total, share(aggregate, line));
        }
    }
}

/// What a line adds to an aggregate.
fn share(aggregate: &Expression<ColumnIndex>, line: &Line) -> Result<BigDecimal, String> {
    let Expression::Aggregate(function, Some(operand)) = aggregate else {
        return Ok(BigDecimal::one());
    };
    if !line.faults.is_empty() && !line.can_read(operand.columns().into_iter().copied()) {
        return Err(format!(
            "a value that cannot be read, on line {}",
            line.origin.line()
        ));
    }

    // A cell that says "as before" counts as NULL.
    let value =
        operand.of_row(&|&column| line.row.get(column).filter(|value| *value != UNCHANGED))?;
    Ok(match value {
        Value::Null => BigDecimal::zero(),
        Value::Number(number) if *function == Aggregate::Sum => number,
        _ => BigDecimal::one(),
    })
}

fn add_to(total: &mut Result<BigDecimal, String>, share: Result<BigDecimal, String>) {
    match (&mut *total, share) {
        (Ok(sum), Ok(share)) => *sum += share,
        (Ok(_), failure) => *total = failure,
        (Err(_), _) => {}
    }
}

impl Totals {
    pub fn merge(&mut self, other: Totals) {
        self.0.resize(other.0.len(), Ok(BigDecimal::zero()));

        for (sum, other) in self.0.iter_mut().zip(other.0) {
            add_to(sum, other);
        }
    }

    /// Refuses the batch unless each check holds. `checks` are those that it was added up for.
    pub fn check(&self, checks: &[Check]) -> Result<()> {
        let mut totals = self.0.iter().cloned();

        for check in checks {
            let aggregates = check.condition.aggregates().len();
            let values: Result<Vec<_>, _> = totals.by_ref().take(aggregates).collect();
            let outcome = values.and_then(|values| test(check, &values));

            if let Err(found) = outcome {
                let check = check.text.clone();
                return Err(Refusal::FailedCheck { check, found }.into());
            }
        }

        Ok(())
    }
}

/// `totals` has one for each of the check's aggregates. The error is what the batch gives.
fn test(check: &Check, totals: &[BigDecimal]) -> Result<(), String> {
    let aggregates = check.condition.aggregates();
    let pairs = || aggregates.iter().zip(totals);

    let value = check.condition.evaluate(&|leaf| {
        let pair = pairs().find(|(operand, _)| std::ptr::eq(**operand, leaf));
        pair.map_or(Value::Null, |(_, total)| Value::Number(total.clone()))
    })?;
    if value.is_true() {
        return Ok(());
    }

    Err(list(pairs().map(|(aggregate, total)| {
        number_text(total, aggregate.scale())
    })))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn a_check_sees_the_sums_of_all_threads_and_names_them_if_it_fails() {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: delta, columns: { k: integer, n: 'numeric(9,2)' },
                               checks: ['count(*) = 2 and count(n) = 1', 'sum(k) = sum(n)'] } },
               hubs: { k: { key: k, from: s } } }",
        )
        .unwrap();
        let checks = &model.sources[0].controls.checks;

        let mut totals = Totals::default();
        for row in [[Some("1"), None], [Some("2"), Some("2.5")]] {
            let mut adder = Adder::new(checks);
            adder.add(&Line {
                row: row.into_iter().collect(),
                ..Line::default()
            });
            totals.merge(adder.totals);
        }

        let message = totals.check(checks).unwrap_err().to_string();
        assert!(
            message.contains("sum(k) = sum(n)") && message.contains("3, 2.50"),
            "{message}"
        );
    }
}
