//! A link against what it was when its period was closed.

use super::columns::{counter, stored_columns};
use super::expression::value;
use super::terms::PeriodTest;
use crate::error::Result;
use crate::ledger::{Entry, Ledger};
use crate::model::Element;
use crate::store::answers::{Sight, StandIns};
use crate::store::relation::as_bytes;
use crate::store::restated::{keys_changed_since, old_row_today, rows_known_at};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::Ldts;

/// Stands in for a link as `sql/since_close.sql` describes it.
pub fn since_close(txn: &Txn, link: &Element, then: &Ledger, now: &Ledger) -> StandIns {
    let table = &link.table;
    let records = sql!(
            file "since_close",
            columns = stored_columns(link),
            counter = counter(Sight::plain(txn), link),
            table,
            then = rows_known_at(link, then, now),
    key = as_bytes(sql!("s.{hk}", hk = link.hk), link),
    changed_keys = txn.topology.apart(sql!("({keys})", keys = keys_changed_since(link, then, now))),
            ghost = Ldts::GHOST,
            after_ghost = Ldts(Ldts::GHOST.0 + 1)
        );
    let mut tables = vec![sql!("{table} as ({records})", table, records)];

    // A key that was undone since must still be shown by its name.
    let mut hubs: Vec<&Element> = link.roles().iter().map(|role| &*role.hub).collect();
    hubs.sort_by_key(|hub| &hub.table);
    hubs.dedup_by_key(|hub| &hub.table);
    for hub in hubs.into_iter().filter(|hub| now.has_restated(&hub.table)) {
        tables.push(sql!(
            "{table} as (select * from {table} union all select * from ({then}) s where s.{hk} \
             not in (select {hk} from {table}))",
            table = hub.table,
            then = rows_known_at(hub, then, now),
            hk = hub.hk
        ));
    }

    StandIns {
        queries: Some(Sql::list(tables)),
        have_counters: true,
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
    if entry.restated.iter().any(|own| own.table == *link.table) {
        is_restated = sql!(
            "({key}, s.ldts) in (select hk, ldts from restated_rows where restated_by = {entry} \
             and table_name = {name})",
            key = as_bytes(sql!("s.{hk}", hk = link.hk), link),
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
        old_row = old_row_today(link), period = period.date.name,
        period_type = period.date.ty,
        name
    ))
}
