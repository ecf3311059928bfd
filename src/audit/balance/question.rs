//! What to sum, by what, and as of when.

use crate::audit::closes::Baselines;
use crate::ledger::LoadId;
use crate::rules::series::Every;
use crate::value::Ldts;

/// The question of [`Vault::balance`](crate::Vault::balance).
///
/// ```
/// let revenue = rawvault::Balance::of("sale")
///     .sum("quantity * price")
///     .by("customer")
///     .by("month(sold_at)");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Balance {
    pub(super) element: String,
    pub(super) sums: Vec<String>,
    pub(super) groups: Vec<String>,
    pub(super) conditions: Vec<String>,
    pub(super) from: Option<Ldts>,
    pub(super) as_of: Option<Ldts>,
    pub(super) every: Option<Every>,
    pub(super) top: Option<usize>,
    pub(super) across: Option<String>,
    pub(super) has_totals: bool,
    pub(super) baselines: Option<Baselines>,
    pub(super) is_at_close: bool,
    pub(super) is_wide: bool,
    pub(super) known_at: Option<LoadId>,
}

impl Balance {
    /// Counts the rows that this link, satellite or reference holds now, and sums its measures.
    pub fn of(element: &str) -> Balance {
        Balance {
            element: element.into(),
            ..Balance::default()
        }
    }

    /// Adds a sum: a measure, a column, `SATELLITE.COLUMN`, or arithmetic on those. It takes the place of the measures.
    pub fn sum(mut self, expression: &str) -> Balance {
        self.sums.push(expression.into());
        self
    }

    /// Adds a group: a hub, a column, `SATELLITE.COLUMN`, or an expression such as `month(posted)`.
    pub fn by(mut self, group: &str) -> Balance {
        self.groups.push(group.into());
        self
    }

    /// Takes only the rows that meet this condition, such as `posted <= '2024-01-31'`.
    pub fn filter(mut self, condition: &str) -> Balance {
        self.conditions.push(condition.into());
        self
    }

    /// Gives a series of balances, from [`Balance::from`] to [`Balance::as_of`] with both of them.
    pub fn every(mut self, step: impl Into<Option<Every>>) -> Balance {
        self.every = step.into();
        self
    }

    /// Gives only so many groups: those whose first sum, or its net movement, is furthest from zero.
    pub fn top(mut self, groups: impl Into<Option<usize>>) -> Balance {
        self.top = groups.into();
        self
    }

    /// Gives a column for each value of this group, at most 1,000. With `as_of`, it is one for each instant of the
    /// series, or else for each load date. With several sums, each has its own row.
    pub fn across(mut self, group: &str) -> Balance {
        self.across = Some(group.into());
        self
    }

    /// Adds a last row with the totals of the others. Each unit, and each instant of a series, has its own.
    pub fn totals(mut self, has_totals: bool) -> Balance {
        self.has_totals = has_totals;
        self
    }

    /// A roll-forward has one line for a group, with columns of its own for each sum.
    pub(crate) fn wide(mut self) -> Balance {
        self.is_wide = true;
        self
    }

    /// The sums that the close in this entry has covered.
    pub(crate) fn at_close(mut self, entry: LoadId) -> Balance {
        self.is_at_close = true;
        self.since_close_of(entry.0)
    }

    /// Shows how each sum of the closed period has moved since it was closed.
    pub fn since_close(mut self, since_close: bool) -> Balance {
        self.baselines = since_close.then_some(Baselines::Standing);
        self
    }

    /// As [`Balance::since_close`], but all days are compared with the close in this entry of the ledger.
    pub fn since_close_of(mut self, entry: impl Into<Option<i64>>) -> Balance {
        if let Some(entry) = entry.into() {
            self.baselines = Some(Baselines::OfClose(LoadId(entry)));
        }
        self
    }

    /// Sums the rows as of this instant, and not as of now.
    pub fn as_of(mut self, instant: impl Into<Option<Ldts>>) -> Balance {
        self.as_of = instant.into();
        self
    }

    /// Shows how each sum has moved since this instant: opening, added, reversed, closing and net. If the question
    /// names an attribute, `moved` has what its changes have moved.
    pub fn from(mut self, instant: impl Into<Option<Ldts>>) -> Balance {
        self.from = instant.into();
        self
    }

    /// Answers as the vault did right after this entry of the ledger.
    pub fn known_at(mut self, entry: impl Into<Option<i64>>) -> Balance {
        self.known_at = entry.into().map(LoadId);
        self
    }
}
