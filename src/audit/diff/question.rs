//! Which changes of a table to show.

use crate::audit::closes::Baselines;
use crate::ledger::LoadId;
use crate::value::Ldts;

/// A kind of line in a [`Diff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// A row that only the later state has.
    Added,
    /// A row that only the earlier state has.
    Removed,
    /// A removed and an added row that agree in the matched columns.
    Changed,
}

impl Change {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::Changed => "changed",
        }
    }
}

/// The question of [`Vault::diff`](crate::Vault::diff).
///
/// ```
/// let third_load = rawvault::Diff::of("sale").load(3).matching("receipt_no");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Diff {
    pub(super) element: String,
    pub(super) load: Option<LoadId>,
    pub(super) from: Option<Ldts>,
    pub(super) to: Option<Ldts>,
    pub(super) matched: Vec<String>,
    pub(super) sums: Vec<String>,
    pub(super) conditions: Vec<String>,
    pub(super) each_load: bool,
    pub(super) kinds: Vec<Change>,
    pub(super) top: Option<usize>,
    pub(super) is_evidence: bool,
    pub(super) baselines: Option<Baselines>,
    pub(super) known_at: Option<LoadId>,
}

impl Diff {
    /// What the newest load did to this link, satellite, reference or hub. Where two share a name,
    /// give the table's, such as `sat_customer`.
    pub fn of(element: &str) -> Diff {
        Diff {
            element: element.into(),
            ..Diff::default()
        }
    }

    /// Asks what this load did. It counts only if neither [`Diff::from`] nor [`Diff::to`] is given.
    pub fn load(mut self, load_id: impl Into<Option<i64>>) -> Diff {
        self.load = load_id.into().map(LoadId);
        self
    }

    /// Compares with the state as of this instant. With only [`Diff::to`], all rows are new.
    pub fn from(mut self, instant: impl Into<Option<Ldts>>) -> Diff {
        self.from = instant.into();
        self
    }

    /// Compares the state as of this instant. With only [`Diff::from`], it is now.
    pub fn to(mut self, instant: impl Into<Option<Ldts>>) -> Diff {
        self.to = instant.into();
        self
    }

    /// Answers as the vault did right after this entry of the ledger.
    pub fn known_at(mut self, entry: impl Into<Option<i64>>) -> Diff {
        self.known_at = entry.into().map(LoadId);
        self
    }

    /// Adds a column or hub on which a removed and an added row must agree to be one change. With
    /// none, the link's `match` says so, or else its hubs and `key`.
    pub fn matching(mut self, column: &str) -> Diff {
        self.matched.push(column.into());
        self
    }

    /// Adds a sum whose net change is shown. It takes the place of the link's measures.
    pub fn sum(mut self, expression: &str) -> Diff {
        self.sums.push(expression.into());
        self
    }

    /// Takes only the rows that meet this condition.
    pub fn filter(mut self, condition: &str) -> Diff {
        self.conditions.push(condition.into());
        self
    }

    /// Compares each closed day's rows with what they were when it was closed, or when its changes were accepted.
    pub fn since_close(mut self, since_close: bool) -> Diff {
        self.baselines = since_close.then_some(Baselines::Standing);
        self
    }

    /// As [`Diff::since_close`], but all days are compared with the close in this entry of the ledger.
    pub fn since_close_of(mut self, entry: impl Into<Option<i64>>) -> Diff {
        if let Some(entry) = entry.into() {
            self.baselines = Some(Baselines::OfClose(LoadId(entry)));
        }
        self
    }

    /// Shows the changes load by load, with `ldts` and `load_id` as the first columns. With no instant, load or close, it
    /// shows those of all loads. Since a close, it goes by the entries of the ledger, so an undo has lines too.
    pub fn each_load(mut self, each_load: bool) -> Diff {
        self.each_load = each_load;
        self
    }

    /// Adds a kind of line to show. With none, all are shown.
    pub fn only(mut self, kind: Change) -> Diff {
        self.kinds.push(kind);
        self
    }

    /// Gives only so many lines: those whose first net is furthest from zero.
    pub fn top(mut self, lines: impl Into<Option<usize>>) -> Diff {
        self.top = lines.into();
        self
    }

    /// Each entry's changes to days that had been closed before it, accepted or not, and their totals.
    pub(crate) fn ever_closed(mut self) -> Diff {
        self.baselines = Some(Baselines::Ever);
        self.each_load(true).for_workbook()
    }

    /// For the workbook: each line has the amounts that it has removed and added, and the totals follow.
    pub(crate) fn for_workbook(mut self) -> Diff {
        self.is_evidence = true;
        self
    }
}
