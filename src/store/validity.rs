//! Finding the period of a satellite with `valid` that holds on a day.

use super::citus::Topology;
use super::relation::{Bound, columns_where, state};
use super::sql::Sql;
use crate::model::{Element, Ident, Slot, Validity};
use crate::value::Type;

/// The type of a satellite's days or instants.
pub fn time_type(satellite: &Element) -> Type {
    satellite.fields[validity(satellite).start].ty
}

/// A date or time of any type, as a value of the satellite's [`time_type`]. A day begins at midnight in `zone`.
pub fn business_time(satellite: &Element, value: Sql, ty: Type, zone: &str) -> Sql {
    let zone = Sql::text(zone);

    match (ty, time_type(satellite)) {
        (Type::Timestamptz, Type::Timestamptz) => value,
        (Type::Timestamptz, wanted) => sql!(
            "({value} at time zone {zone})::{wanted}",
            value,
            zone,
            wanted
        ),
        (_, Type::Timestamptz) => sql!("({value}::timestamp at time zone {zone})", value, zone),
        (_, wanted) => sql!("{value}::{wanted}", value, wanted),
    }
}

/// Joins each row to the one of `rows` that is valid for its `key` on its `day`, if there is one.
pub fn join_at(satellite: &Element, rows: &Sql, alias: &Sql, key: &Sql, day: &Sql) -> Sql {
    sql!(
        file "join_period",
        hk = satellite.keyed().hk,
        start = start(satellite),
        has_not_ended = has_not_ended(satellite, alias, day),
        rows, alias, key, day
    )
}

/// The query of the function `_valid_at`. `columns` and `joins` are those of the view `_current`.
pub fn select_valid_at(
    satellite: &Element,
    day: &Sql,
    bound: Bound,
    columns: &Sql,
    joins: &Sql,
    topology: Topology,
) -> Sql {
    let parent = satellite.keyed();
    let hk = &parent.hk;
    let start = start(satellite);
    let has_not_ended = has_not_ended(satellite, &sql!("s"), day);

    if topology.joins_only_by_hash_key() {
        let rows = state(satellite, bound);
        return sql!(file "valid_period_citus", columns, hk, rows, start, day, joins, has_not_ended);
    }

    let is_other = |slot| !matches!(slot, Slot::RoleHk(_) | Slot::Ledts);
    sql!(
        file "valid_period",
        others = columns_where(satellite, is_other),
        parent = parent.table,
        table = satellite.table,
        period_hk = satellite.hk,
        held = bound.holds("s"),
        newer = bound.holds("n"),
        columns, hk, start, day, joins, has_not_ended
    )
}

/// The condition that the period `row` has stated no end before this day.
fn has_not_ended(satellite: &Element, row: &Sql, day: &Sql) -> Sql {
    let Some(end) = validity(satellite).end else {
        return sql!("true");
    };

    sql!(
        "({row}.{end} is null or {day} {sign} {row}.{end})",
        end = satellite.fields[end.field].name,
        sign = if end.is_inclusive { "<=" } else { "<" },
        row,
        day
    )
}

fn start(satellite: &Element) -> &Ident {
    &satellite.fields[validity(satellite).start].name
}

fn validity(satellite: &Element) -> &Validity {
    satellite.validity().expect("the satellite has periods")
}
