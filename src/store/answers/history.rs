//! One key's rows from all tables, in time order.

use super::sortable;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::{Element, Kind, Role, Visible};
use crate::store::Txn;
use crate::store::relation::{column, joins, joins_to};
use crate::store::sql::Sql;
use crate::value::{Row, Type};

/// Streams: ldts, load_id, rsrc, the table's number, a sign (the counter; -1 for a deletion), then its fields as text.
pub fn read(
    txn: &Txn,
    hub: &Element,
    key: HashKey,
    tables: &[(&Element, Vec<Visible>)],
    each: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let width = tables.iter().map(|(_, fields)| fields.len()).max().unwrap_or(0);
    let link_of = |element: &Element| {
        tables.iter().position(|(link, _)| link.kind.is_link() && link.table == element.keyed().table)
    };
    // A link is searched once, also for its satellites: its roles have no index.
    let own_rows = |n: usize, element: &Element| {
        let Element { table, hk, .. } = element;
        let roles = element
            .roles
            .iter()
            .filter(|role| role.hub.table == hub.table)
            .map(|role| Sql::among(&role.hk, hub, &[key]));
        let condition = match link_of(element) {
            None => Sql::among(hk, hub, &[key]),
            Some(link) if link == n => Sql::join(roles, " or "),
            Some(link) => sql!("{hk} = any(array(select {hk} from t{link}))", hk, link),
        };
        sql!("t{n} as materialized (select * from {table} where {condition})", n, table, condition)
    };
    let selects = tables.iter().enumerate().map(|(n, (element, fields))| {
        let (sign, seq) = match element.kind {
            Kind::Counter => ("s.counter", "s.counter"),
            kind if kind.is_versioned() => ("case when s.deleted then -1 else 1 end", "s.seq"),
            _ => ("1", "0"),
        };
        let values = Sql::leading((0..width).map(|n| sortable(fields.get(n).map_or(sql!("null"), column), Type::Text)));
        // Citus would fetch whole tables to join them to the few rows found.
        let joins = match link_of(element).filter(|_| txn.citus) {
            None => joins(element, fields, false, false),
            Some(link) => joins_to(element, fields, false, sql!("t{link}", link), |Role { hub, hk, .. }| {
                sql!(
                    "(select * from {table} where {own} = any(array(select {hk} from t{link})) offset 0)",
                    table = hub.table,
                    own = hub.hk,
                    hk,
                    link
                )
            }),
        };
        sql!(
            "select s.ldts, s.load_id, s.rsrc, {n}, {sign}, {values}{seq} from t{n} s{joins}",
            n,
            sign,
            values,
            seq,
            joins
        )
    });
    let with = Sql::list(tables.iter().enumerate().map(|(n, (element, _))| own_rows(n, element)));
    let order = Sql::list([1, 2, 4, 6 + width].into_iter().chain(6..6 + width));
    txn.each(
        &sql!("with {with}\n{selects}\norder by {order}", with, selects = Sql::join(selects, "\nunion all\n"), order),
        each,
    )
    .map(drop)
}
