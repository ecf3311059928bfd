//! What one column of a file has shown of its spelling, and whether its values then have one meaning.
//!
//! A value with one reading, such as `1250,5` or `31/1/2024`, is always taken. One with two, such as
//! `1.250` or `3/4/2024`, is read by a convention that nothing may contradict.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::quoted;
use crate::ledger::ColumnHabits;
use crate::value::Convention;

/// The first line that has something. All threads note theirs.
struct FirstLine(AtomicU64);

impl FirstLine {
    fn new() -> Self {
        FirstLine(AtomicU64::new(u64::MAX))
    }

    #[inline]
    fn note(&self, line: u64) {
        // The load comes first, because a write for each row would make the threads contend.
        if line < self.0.load(Relaxed) {
            self.0.fetch_min(line, Relaxed);
        }
    }

    #[inline]
    fn get(&self) -> Option<u64> {
        Some(self.0.load(Relaxed)).filter(|&line| line != u64::MAX)
    }
}

/// What is expected of a column before its file is read.
pub enum Expectation<T> {
    /// The model says so.
    Written(T),
    /// What the input's standing loads have had. It may be nothing.
    Recorded(BTreeSet<T>),
}

/// A value with two readings, and the one that all such values of its column are given.
pub struct Settlement {
    pub line: u64,
    pub text: String,
    /// There is none if nothing settles it.
    pub convention: Option<Convention>,
}

pub struct Evidence {
    expected: Expectation<Convention>,
    expected_currency: Expectation<String>,
    /// For each of [`Convention::ALL`].
    shown: [FirstLine; Convention::ALL.len()],
    pub settlement: OnceLock<Settlement>,
    /// The first two currencies that differ, each with a line that has it.
    currencies: [OnceLock<(String, u64)>; 2],
}

impl<T> Expectation<T> {
    fn all(&self) -> Vec<&T> {
        match self {
            Expectation::Written(written) => vec![written],
            Expectation::Recorded(all) => all.iter().collect(),
        }
    }

    fn subject(&self) -> &'static str {
        match self {
            Expectation::Written(_) => "the model says",
            Expectation::Recorded(_) => "earlier files had",
        }
    }
}

impl Evidence {
    pub fn new(expected: Expectation<Convention>, expected_currency: Expectation<String>) -> Self {
        Evidence {
            expected,
            expected_currency,
            shown: std::array::from_fn(|_| FirstLine::new()),
            settlement: OnceLock::new(),
            currencies: Default::default(),
        }
    }

    #[inline]
    pub fn note(&self, convention: Convention, line: u64) {
        self.shown[convention as usize].note(line);
    }

    pub fn note_currency(&self, currency: &str, line: u64) {
        for slot in &self.currencies {
            let (noted, _) = slot.get_or_init(|| (currency.into(), line));
            if noted == currency {
                return;
            }
        }
    }

    #[inline]
    pub fn has_shown(&self, convention: Convention) -> bool {
        self.shown[convention as usize].get().is_some()
    }

    pub fn shown(&self) -> impl Iterator<Item = Convention> {
        Convention::ALL
            .into_iter()
            .filter(|&convention| self.has_shown(convention))
    }

    /// A convention that is expected or has been shown. If there are rivals, [`Evidence::conclude`] refuses.
    pub fn convention(&self) -> Option<Convention> {
        self.expected
            .all()
            .first()
            .map(|&&convention| convention)
            .or_else(|| self.shown().next())
    }

    /// Once the whole file is read: what the ledger is to keep, or why the column is refused.
    /// `setting` names what the model could say to settle an ambiguous value.
    pub fn conclude(&self, setting: &str) -> Result<ColumnHabits, String> {
        let mut conventions: BTreeSet<Convention> = self.shown().collect();

        if let Some(Settlement {
            line,
            text,
            convention,
        }) = self.settlement.get()
        {
            let doubt = match convention {
                Some(convention) => self.contradiction(*convention),
                None => Some("no other value settles it".into()),
            };
            if let Some(doubt) = doubt {
                return Err(format!(
                    "{} on line {line} is ambiguous, and {doubt}; {}",
                    quoted(text),
                    self.advice(setting)
                ));
            }

            conventions.extend(convention);
        }

        Ok(ColumnHabits {
            conventions,
            currencies: self.currency()?.into_iter().collect(),
        })
    }

    fn contradiction(&self, taken: Convention) -> Option<String> {
        let is_shown_or_expected = |convention: Convention| {
            if let Some(line) = self.shown[convention as usize].get() {
                return Some(format!("line {line} has {}", convention.describe()));
            }

            let is_expected = self.expected.all().contains(&&convention);
            is_expected.then(|| format!("{} {}", self.expected.subject(), convention.describe()))
        };

        let expected = self.expected.all();
        let mut rivals = taken.rivals().iter().copied();
        if expected.contains(&&taken)
            && let Some(rival) = rivals.clone().find(|rival| expected.contains(&rival))
        {
            return Some(format!(
                "earlier files had {} and {}",
                rival.describe(),
                taken.describe()
            ));
        }

        let against = rivals.find_map(is_shown_or_expected)?;
        Some(format!("{against}, where {}", is_shown_or_expected(taken)?))
    }

    fn advice(&self, setting: &str) -> String {
        match self.expected {
            Expectation::Written(_) => {
                format!("write the column one way, or change the source's {setting}")
            }
            Expectation::Recorded(_) => format!("set the source's {setting}"),
        }
    }

    /// Amounts in two currencies must not be added up.
    fn currency(&self) -> Result<Option<String>, String> {
        let [first, second] = self.currencies.each_ref().map(OnceLock::get);
        let Some((currency, line)) = first else {
            return Ok(None);
        };

        if let Some((other, other_line)) = second {
            return Err(format!(
                "line {line} is in {currency} and line {other_line} in {other}; deliver the currency in \
                 a column of its own, or declare this one as text"
            ));
        }
        if let Some(other) = self
            .expected_currency
            .all()
            .into_iter()
            .find(|&expected| expected != currency)
        {
            return Err(format!(
                "line {line} is in {currency}, where {} {other}; if that is right, set the column's \
                 `currency`",
                self.expected_currency.subject()
            ));
        }
        Ok(Some(currency.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Convention::{DayFirst, MonthFirst};

    fn conclusion(
        recorded: &[Convention],
        shown: &[Convention],
        has_ambiguous_value: bool,
    ) -> Result<Vec<Convention>, String> {
        let recorded = Expectation::Recorded(recorded.iter().copied().collect());
        let evidence = Evidence::new(recorded, Expectation::Recorded(BTreeSet::new()));
        for (&convention, line) in shown.iter().zip(3..) {
            evidence.note(convention, line);
        }

        if has_ambiguous_value {
            evidence.settlement.get_or_init(|| Settlement {
                line: 2,
                text: "3/4/2024".into(),
                convention: evidence.convention(),
            });
        }
        Ok(evidence
            .conclude("`date_format`")?
            .conventions
            .into_iter()
            .collect())
    }

    #[test]
    fn values_with_one_reading_are_always_taken() {
        assert_eq!(
            conclusion(&[DayFirst], &[MonthFirst], false),
            Ok(vec![MonthFirst])
        );
        assert_eq!(
            conclusion(&[], &[DayFirst, MonthFirst], false),
            Ok(vec![DayFirst, MonthFirst])
        );
    }

    #[test]
    fn a_value_with_two_needs_a_convention_that_nothing_contradicts() {
        assert_eq!(conclusion(&[DayFirst], &[], true), Ok(vec![DayFirst]));
        assert_eq!(conclusion(&[], &[MonthFirst], true), Ok(vec![MonthFirst]));

        for (recorded, shown, why) in [
            (&[][..], &[][..], "no other value settles it"),
            (
                &[DayFirst],
                &[MonthFirst],
                "line 3 has the month first, where earlier files had the day first",
            ),
            (
                &[],
                &[DayFirst, MonthFirst],
                "line 4 has the month first, where line 3 has the day first",
            ),
            (
                &[DayFirst, MonthFirst],
                &[DayFirst],
                "earlier files had the month first",
            ),
        ] {
            let refusal = conclusion(recorded, shown, true).unwrap_err();
            assert!(refusal.contains(why), "{refusal}");
        }
    }
}
