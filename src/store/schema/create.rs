//! The statements that make a table.

use super::plan::Plan;
use crate::hash::HashKey;
use crate::model::{Element, Index, IndexKind, Slot, Table};
use crate::store::sql::Sql;
use crate::store::technical::TechnicalColumns;
use crate::value::Type;

/// `is_updated` says that loads change its rows, and do not only insert.
pub fn create_table(plan: &mut Plan, table: &Table, is_updated: bool) {
    let name = &table.name;
    let columns = table.columns.iter().map(|column| {
        let constraint = if column.slot.is_nullable() {
            ""
        } else {
            " not null"
        };

        sql!(
            "  {name} {ty}{constraint},\n",
            name = column.name,
            ty = column.ty,
            constraint
        )
    });

    // With room in its page, a row that is closed needs no new index entries.
    let options = if is_updated {
        " with (fillfactor = 90)"
    } else {
        ""
    };

    plan.phases.tables.push(sql!(
        "create table {name} (\n{columns}  {key}){options}",
        name,
        columns = Sql::join(columns, ""),
        key = primary_key(table),
        options
    ));
    plan.changes.push(format!("create {name}"));
    plan.alters_tables = true;
}

pub fn primary_key(table: &Table) -> Sql {
    let name = table.primary_key_name();
    let columns = Sql::list(&table.primary_key);

    sql!("constraint {name} primary key ({columns})", name, columns)
}

pub fn create_index(index: &Index) -> Sql {
    // `text_pattern_ops` compares bytes. That finds equal texts under any collation, and sorts much faster.
    let operators = |ty| {
        if index.kind == IndexKind::OfKey && ty == Type::Text {
            " text_pattern_ops"
        } else {
            ""
        }
    };
    let columns = index.columns.iter().map(|column| {
        sql!(
            "{name}{operators}",
            name = column.name,
            operators = operators(column.ty)
        )
    });

    let (method, options) = match index.kind {
        IndexKind::Plain | IndexKind::OfKey => ("", ""),
        // `autosummarize` has autovacuum index new pages at once. Until it has, each look-up reads them all.
        IndexKind::OfLoads => ("using brin ", " with (autosummarize = on)"),
    };
    sql!(
        "create index {name} on {table} {method}({columns}){options}",
        method,
        options,
        name = index.name(),
        table = index.table,
        columns = Sql::list(columns)
    )
}

pub fn insert_ghost_row(plan: &mut Plan, element: &Element) {
    let ghost = TechnicalColumns::ghost(element);
    let key = |key: &HashKey, owner: &Element| Sql::value(owner.hk_type(), Some(&key.text(owner)));
    let number = |number: i32| sql!("{number}", number = i64::from(number));

    let table = element.layout();
    let values = table.columns.iter().map(|column| match column.slot {
        Slot::Hk => key(&ghost.key, element),
        Slot::RoleHk(role) => key(&ghost.roles[role], &element.stored_roles()[role].hub),
        Slot::Ldts => sql!("{ldts}", ldts = ghost.ldts),
        Slot::Ledts => sql!("{ledts}", ledts = ghost.ledts),
        Slot::Rsrc => Sql::text(&ghost.rsrc),
        Slot::LoadId => sql!("{load_id}", load_id = ghost.load_id),
        Slot::Seq => number(ghost.seq),
        Slot::Member => number(ghost.member),
        Slot::Counter => number(ghost.counter),
        Slot::Hashdiff => {
            let digits = Sql::text(&hex::encode(ghost.hashdiff.0));
            sql!("decode({digits}, 'hex')", digits)
        }
        Slot::Deleted => Sql::value(Type::Boolean, Some(&ghost.deleted.to_string())),
        Slot::Field(_) | Slot::Other { .. } => sql!("null"),
    });

    let values = Sql::list(values);
    let insert = sql!(
        "insert into {name} ({columns}) values ({values})",
        name = table.name,
        columns = Sql::list(table.columns.iter().map(|column| &column.name)),
        values
    );
    plan.phases.finish.push(insert);
}

/// Has Citus spread a table over its workers by the hash key.
///
/// It lies beside the element whose hash key it shares, so that each worker can join the two.
pub fn distribute(plan: &mut Plan, table: &Table, beside: Option<&Element>) {
    let hk = Sql::text(table.hk());
    let table = Sql::regclass(&table.name);
    let beside = match beside {
        Some(element) => sql!("{table}::text", table = Sql::regclass(&element.table)),
        None => Sql::text("default"),
    };

    plan.phases.tables.push(sql!(
        "select create_distributed_table({table}, {hk}, colocate_with => {beside})",
        table,
        hk,
        beside
    ));
    plan.phases.tables.push(sql!(
        "select truncate_local_data_after_distributing_table({table})",
        table
    ));
    plan.alters_tables = true;
}
