//! A link against what it was when its period was closed.

use super::balance::Opening;
use super::columns::{counter, stored_columns};
use super::expression::value;
use super::terms::{PeriodTest, Terms};
use crate::error::Result;
use crate::ledger::{Baseline, ClosedDays, Closing, Entry, Ledger};
use crate::model::Element;
use crate::store::Bound;
use crate::store::answers::{Sight, StandIns};
use crate::store::relation::{column, joins, key_as_bytes};
use crate::store::restated::{keys_changed_since, old_row_today, rows_known_at};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::Ldts;

/// As of this bound, the link's stand-in shows the baselines' rows, since it dates them before any load.
pub const AT_BASELINES: Bound = Bound::At(Ldts::GHOST);

/// The days whose changes a comparison has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ComparedDays {
    Closed,
    /// Open days too, among which a line that was moved has its other side.
    All,
}

/// A link's closed days against their baselines.
pub struct SinceClose<'a> {
    pub txn: &'a Txn,
    pub terms: &'a Terms<'a>,
    pub days: &'a ClosedDays<'a>,
    /// The ledger of the state that is compared: today's, or that of `--known-at`.
    pub seen: &'a Ledger,
    pub today: &'a Ledger,
}

impl SinceClose<'_> {
    /// How many records of closed days have come or gone.
    pub fn changed_records(&self) -> Result<u64> {
        if self.days.baselines_to_compare().is_empty() {
            return Ok(0);
        }

        let stand_ins = &self.stand_ins(ComparedDays::Closed)?;
        let sight = Sight {
            txn: self.txn,
            stand_ins,
        };
        sight.count(&sql!("select count(*) from changed_lines"))
    }

    /// Stands in for the link as `sql/since_close.sql` describes it.
    pub fn stand_ins(&self, compared: ComparedDays) -> Result<StandIns> {
        let link = self.terms.element;
        let baselines = self.days.baselines_to_compare();
        let ledgers = Vec::from_iter(baselines.iter().map(|baseline| self.ledger_of(baseline)));

        let mut differences = Vec::new();
        for (baseline, then) in baselines.iter().zip(&ledgers) {
            differences.push(self.difference(baseline, then, compared)?);
        }
        // With nothing to compare, the statement still needs a query that has these columns.
        if differences.is_empty() {
            differences.push(sql!(
                r#"select {columns}, 0 as "its counter", 0 as "its baseline", false as "is asked" from {table} s where false"#,
                columns = stored_columns(link),
                table = link.table
            ));
        }

        let fields = link.distinct_fields();
        let mut past = Vec::from_iter(&ledgers);
        past.extend(self.is_of_the_past().then_some(self.seen));
        let mut tables = self.other_tables(&past);
        tables.push(sql!(
            file "since_close",
            differences = Sql::join(differences, "\nunion all\n"),
            columns = stored_columns(link),
            fields = Sql::list(fields.iter().map(column)),
            joins = joins(link, &fields, false, self.txn.topology),
            table = link.table,
            counter = counter(Sight::plain(self.txn), link),
            seen = self.seen_rows(link),
            ghost = Ldts::GHOST,
            after_ghost = Ldts(Ldts::GHOST.0 + 1)
        ));

        Ok(StandIns {
            queries: Some(Sql::list(tables)),
            are_since_close: true,
        })
    }

    /// The closed days' rows, each with these satellites as they were at its own baseline.
    pub fn openings(&self, satellites: &[&Element]) -> Result<Vec<Opening>> {
        let has_changed_one = |entry: &&Entry| {
            satellites
                .iter()
                .any(|satellite| entry.has_changed(&satellite.table))
        };
        let changes = Vec::from_iter(self.seen.entries.iter().filter(has_changed_one));
        let mut openings = Vec::new();

        for baseline in self.days.baselines_separated_by(&changes) {
            let then = self.ledger_of(&baseline);
            let stand_in = |satellite: &&Element| {
                sql!(
                    "{table} as ({rows})",
                    table = satellite.table,
                    rows = rows_known_at(satellite, &then, self.today)
                )
            };
            openings.push(Opening {
                rows: self.lies_in(&baseline)?,
                attributes: Bound::At(Ldts::OPEN),
                satellites: Some(Sql::list(satellites.iter().map(stand_in))),
            });
        }
        Ok(openings)
    }

    fn ledger_of(&self, baseline: &Baseline) -> Ledger {
        let then = self.today.up_to(baseline.entry.load_id);

        then.expect("the ledger has its own entry")
    }

    /// `then` is the ledger of the baseline's entry.
    fn difference(
        &self,
        baseline: &Baseline,
        then: &Ledger,
        compared: ComparedDays,
    ) -> Result<Sql> {
        let link = self.terms.element;
        let keys = sql!(
            "({keys})",
            keys = keys_changed_since(link, then, self.today)
        );

        let is_closed = self.lies_in(baseline)?;
        let is_wanted = match compared {
            ComparedDays::Closed => is_closed.clone(),
            ComparedDays::All => sql!("true"),
        };

        Ok(sql!(
            file "since_baseline",
            columns = stored_columns(link),
            baseline = baseline.entry.load_id,
            is_closed,
            counter = counter(Sight::plain(self.txn), link),
            seen = self.seen_rows(link),
            then = rows_known_at(link, then, self.today),
            is_wanted,
            key = key_as_bytes(link),
            changed_keys = self.txn.topology.apart(keys)
        ))
    }

    /// The condition that the row `s` lies on one of a baseline's days.
    fn lies_in(&self, baseline: &Baseline) -> Result<Sql> {
        let is_closed = self.lies_through(baseline.through)?;
        let Some(after) = baseline.after else {
            return Ok(is_closed);
        };

        Ok(sql!(
            "{is_closed} and not {is_earlier}",
            is_closed,
            is_earlier = self.lies_through(after)?
        ))
    }

    /// The condition that the row `s` lies on this day or before it.
    fn lies_through(&self, day: &str) -> Result<Sql> {
        let period = Closing {
            through: day.into(),
            ..self.days.close.closing.clone()
        };

        Ok(value(&self.terms.period_test(&period)?.condition))
    }

    fn is_of_the_past(&self) -> bool {
        self.seen.entries.len() < self.today.entries.len()
    }

    fn seen_rows(&self, element: &Element) -> Sql {
        if self.is_of_the_past() {
            return rows_known_at(element, self.seen, self.today);
        }
        sql!("select * from {table}", table = element.table)
    }

    /// The stand-ins for the tables that the link is joined to. `ledgers` are those of all past states that are compared.
    fn other_tables(&self, ledgers: &[&Ledger]) -> Vec<Sql> {
        let mut tables = Vec::new();

        for element in &self.terms.model.elements {
            let table = &element.table;
            if element.is_hub() && self.today.has_restated(table) && !ledgers.is_empty() {
                // A key that was undone or erased since must still be shown by its name.
                let old_rows = ledgers.iter().map(|then| {
                    sql!(
                        "select * from ({rows}) s",
                        rows = rows_known_at(element, then, self.today)
                    )
                });
                let old_rows = Sql::join(old_rows, " union all ");
                let todays_rows = self.txn.topology.apart(sql!("{table}", table));
                tables.push(
                    sql!(file "hub_with_old_keys", table, todays_rows, hk = element.hk, old_rows),
                );
            } else if element.parent().is_some() && self.is_of_the_past() {
                tables.push(sql!(
                    "{table} as ({rows})",
                    table,
                    rows = self.seen_rows(element)
                ));
            }
        }
        tables
    }
}

/// How many records of the period an entry has added or removed.
pub fn changed_records(
    txn: &Txn,
    link: &Element,
    period: &PeriodTest,
    entry: &Entry,
) -> Result<u64> {
    let name = Sql::text(&link.table);

    let mut is_restated = sql!("false");
    if entry.has_restated(&link.table) {
        is_restated = sql!(
            "({key}, s.ldts) in (select hk, ldts from restated_rows where restated_by = {entry} \
             and table_name = {name})",
            key = key_as_bytes(link),
            entry = entry.load_id,
            name
        );
    }

    txn.one(&sql!(
        file "changed_records",
        table = link.table,
        condition = value(&period.condition),
        entry = entry.load_id,
        is_restated,
        old_row = old_row_today(link),
        period = period.date.name,
        period_type = period.date.ty,
        name
    ))
}
