//! The tables as a question sees them: as they are, or as they were at an earlier entry.

use crate::error::Result;
use crate::store::received::Received;
use crate::store::sql::Sql;
use crate::store::txn::Txn;

/// Queries that take the place of the tables whose names they have. By default there are none.
#[derive(Default)]
pub struct StandIns {
    /// As in a WITH clause.
    pub(in crate::store) queries: Option<Sql>,
    /// A link stands in as `sql/since_close.sql` describes it, and so has counters whatever its kind.
    pub(in crate::store) are_since_close: bool,
}

#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub txn: &'a Txn,
    pub stand_ins: &'a StandIns,
}

impl<'a> Sight<'a> {
    /// The tables as they are.
    pub fn plain(txn: &'a Txn) -> Self {
        let stand_ins = &StandIns {
            queries: None,
            are_since_close: false,
        };
        Sight { txn, stand_ins }
    }

    /// Whether it sees the tables as they are.
    pub(super) fn is_plain(self) -> bool {
        self.stand_ins.queries.is_none()
    }

    /// Runs a query that gives one count, on the stand-ins.
    pub(super) fn count(self, query: &Sql) -> Result<u64> {
        let mut count = 0;

        self.stream(query, |row| {
            count = row.take()?;
            Ok(())
        })?;
        Ok(count)
    }

    /// Runs a query on the stand-ins.
    pub(super) fn stream(
        self,
        query: &Sql,
        each: impl FnMut(&mut Received) -> Result<()>,
    ) -> Result<u64> {
        match &self.stand_ins.queries {
            Some(stand_ins) => self.txn.stream(&query.after_with(stand_ins), each),
            None => self.txn.stream(query, each),
        }
    }
}
