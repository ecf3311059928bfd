//! The rows of a PIT or bridge at one instant.

use std::collections::BTreeSet;

use super::relation::{apart, state, unknown_key};
use super::sql::Sql;
use super::{Bound, Txn};
use crate::error::Result;
use crate::model::{Bridge, Helper, Kind, Pit};
use crate::value::{Ldts, Type};

fn pit(pit: &Pit, at: Ldts) -> Sql {
    let (hk, ghost, unknown) = (&pit.of.hk, Ldts::GHOST, unknown_key(&pit.of));
    let each = |part: &dyn Fn(usize) -> Sql| Sql::join((0..pit.satellites.len()).map(part), "");
    sql!(
        file "pit",
        hk,
        at,
        table = pit.of.table,
        pointers = each(&|n| sql!(file "pit_pointer", n, hk, unknown, ghost)),
        dates = each(&|n| sql!(", s{n}.ldts", n)),
        loads = each(&|n| sql!(", s{n}.load_id", n)),
        joins = each(&|n| sql!(file "pit_join", n, hk, at, table = pit.satellites[n].table)),
        seen = each(&|n| sql!(" or s{n}.ldts is not null", n)),
    )
}

fn bridge(bridge: &Bridge, at: Ldts, citus: bool) -> Sql {
    let steps = || bridge.steps.iter().enumerate();
    let from = steps().map(|(n, step)| {
        let (link, hk) = (&step.link, &step.link.hk);
        let counter = if link.kind == Kind::Counter { "s.counter" } else { "1" };
        let rows = state(step.effectivity.as_ref().unwrap_or(link), Bound::At(at));
        let (alias, join) = match step.effectivity {
            Some(_) => ("p", Some(sql!(" join {table} p on p.{hk} = s.{hk}", table = link.table, hk))),
            None => ("s", None),
        };
        let rows = sql!(file "bridge_step", hk, alias, from = step.from.hk, to = step.to.hk, counter, rows, join);
        // Unknown keys are not one thing, so no path leads through them.
        let joined = |last| {
            sql!(
                "\njoin {rows} s{n} on s{n}.entry = s{last}.exit and s{n}.entry <> {unknown}",
                rows = apart(rows.clone(), citus),
                n,
                last,
                unknown = unknown_key(&step.from.hub)
            )
        };
        n.checked_sub(1).map_or_else(|| sql!("{rows} s0", rows), joined)
    });
    let all =
        |column: &'static str, separator| Sql::join(steps().map(|(n, _)| sql!("s{n}.{column}", n, column)), separator);
    let keys = Sql::list(steps().map(|(n, _)| sql!("s{n}.link, s{n}.exit", n)));
    sql!(file "bridge", at, keys, counter = all("counter", " * "), dates = all("ldts", ", "), loads = all("load_id", ", "), from = Sql::join(from, ""))
}

fn rows(txn: &Txn, helper: Helper, at: Ldts) -> Sql {
    match helper {
        Helper::Pit(of) => pit(of, at),
        Helper::Bridge(of) => bridge(of, at, txn.citus),
    }
}

pub fn build(txn: &Txn, helper: Helper, at: Ldts) -> Result<u64> {
    txn.execute(&sql!("insert into {table}\n{rows}", table = helper.table(), rows = rows(txn, helper, at)))
}

pub fn remove(txn: &Txn, helper: Helper, instants: &BTreeSet<Ldts>) -> Result<()> {
    let gone = Sql::array(Type::Timestamptz, instants.iter().map(Ldts::to_string));
    txn.execute(&sql!("delete from {table} where as_of = any({gone})", table = helper.table(), gone)).map(drop)
}

pub fn stored(txn: &Txn, helper: Helper) -> Result<BTreeSet<Ldts>> {
    let mut instants = BTreeSet::new();
    txn.stream(&sql!("select distinct as_of from {table}", table = helper.table()), |row| {
        Ok(_ = instants.insert(Ldts(row.number(0))))
    })?;
    Ok(instants)
}

/// Whether the table has for this instant what a rebuild would give.
pub fn is_right(txn: &Txn, helper: Helper, at: Ldts) -> Result<bool> {
    let table = match helper {
        Helper::Pit(of) => of.layout(),
        Helper::Bridge(of) => of.layout(),
    };
    let columns = Sql::list(table.columns.iter().map(|column| &column.name));
    let digest = |rows: Sql| {
        txn.rows(&sql!(
            "select count(*), sum(hashtextextended(row({columns})::text, 0)) from ({rows}) r ({columns})",
            columns,
            rows
        ))
    };
    Ok(digest(rows(txn, helper, at))?
        == digest(sql!("select {columns} from {table} where as_of = {at}", columns, table = table.name, at))?)
}
