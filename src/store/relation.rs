//! An element's rows with their business keys, and its state at an instant.
//!
//! Every statement uses the same aliases: `s` is the element's table, `p` is a satellite's parent,
//! and `h0`, `h1` and so on are the hubs of a link's roles.

use super::sql::Sql;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Place, Role, Slot, Storage, StoredField};
use crate::store::citus::Topology;
use crate::value::{Ldts, Type};

/// Up to so many of a role's keys, the planner's statistics tell best how to find their rows.
const MOST_KEYS_TO_WEIGH: usize = 100;

/// Which of a table's rows count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Now,
    At(Ldts),
    /// Up to this load date, without the rows of a load that is being replaced.
    Without(Ldts, LoadId),
    /// Up to this load date, and of that date up to and with this load.
    Load(Ldts, LoadId),
    /// Up to the instant that a SQL function gets as this argument, such as `$1`.
    Argument(usize),
}

impl Bound {
    /// A condition that an index by load date can serve. Every row `s` past the bound meets it, and other rows may too.
    pub(super) fn narrows_later_rows(self) -> Sql {
        match self {
            Bound::At(ldts) => sql!("s.ldts > {ldts}", ldts),
            Bound::Load(ldts, _) => sql!("s.ldts >= {ldts}", ldts),
            Bound::Now | Bound::Without(..) | Bound::Argument(_) => sql!("true"),
        }
    }

    /// The condition that the row of this alias counts.
    pub(super) fn holds(self, alias: &'static str) -> Sql {
        match self {
            Bound::Now => sql!("true"),
            Bound::At(ldts) => sql!("{alias}.ldts <= {ldts}", alias, ldts),
            Bound::Without(ldts, load) => {
                sql!(
                    "{alias}.ldts <= {ldts} and {alias}.load_id <> {load}",
                    alias,
                    ldts,
                    load
                )
            }
            Bound::Load(ldts, load) => sql!(
                "({alias}.ldts, {alias}.load_id) <= ({ldts}, {load})",
                alias,
                ldts,
                load
            ),
            Bound::Argument(number) => sql!("{alias}.ldts <= ${number}", alias, number),
        }
    }
}

/// A field's value. [`joins`] reaches its table.
pub fn column(field: &StoredField) -> Sql {
    let name = &field.column;

    match field.place {
        Place::Own => sql!("s.{name}", name),
        Place::Parent => sql!("p.{name}", name),
        Place::Hub(role) => sql!("h{role}.{name}", role, name),
    }
}

/// The hash key of a role's hub, in a link or in a link's satellite.
pub fn role_hk(element: &Element, role: &Role) -> Sql {
    let link = if element.parent().is_some() { "p" } else { "s" };

    sql!("{link}.{hk}", link, hk = role.hk)
}

/// A hash key's column as bytes, whatever its type.
pub fn as_bytes(column: Sql, element: &Element) -> Sql {
    if element.hk_type() == Type::Text {
        sql!("decode({column}, 'hex')", column)
    } else {
        column
    }
}

/// The hash key of the element's row `s`, as bytes.
pub fn key_as_bytes(element: &Element) -> Sql {
    as_bytes(sql!("s.{hk}", hk = element.hk), element)
}

/// The condition that finds these keys in `s` by its primary key.
pub fn by_keys(element: &Element, keys: &[HashKey], topology: Topology) -> Sql {
    let column = sql!("s.{hk}", hk = element.hk);

    if topology.must_see_keys() {
        return Sql::among(column, element, keys);
    }

    sql!(
        "{column} = any({keys})",
        column,
        keys = hidden_keys(element, keys)
    )
}

/// A load date or a load's number for a condition beside [`by_keys`], in a form that the planner cannot weigh.
///
/// The statistics know no rows of a new load. So the planner would read that load by the index of loads, and
/// compare each of its rows with every key.
pub fn beside_keys(value: Sql, topology: Topology) -> Sql {
    if topology.must_see_keys() {
        return value;
    }
    sql!("(select {value})", value)
}

/// The condition that finds the rows that have one of these keys in a role.
pub fn by_role_keys(element: &Element, role: &Role, keys: &[HashKey], topology: Topology) -> Sql {
    let column = role_hk(element, role);

    if topology.must_see_keys() || keys.len() <= MOST_KEYS_TO_WEIGH {
        return Sql::among(column, &role.hub, keys);
    }

    // If it saw many keys, the planner would scan the link and its hubs, however large they are.
    // Unlike `= any`, a join stays quick where the role has no index.
    sql!(
        "{column} in (select unnest({keys}))",
        column,
        keys = hidden_keys(&role.hub, keys)
    )
}

/// An array of keys in a subquery. That hides them from the planner, which would spend longer on
/// weighing each than the look-ups take.
pub fn hidden_keys(element: &Element, keys: &[HashKey]) -> Sql {
    sql!(
        "(select {keys})::{ty}[]",
        keys = Sql::keys(element, keys),
        ty = element.hk_type()
    )
}

/// The newest of each key's rows `s` that meet a condition.
pub struct Newest<'a> {
    pub table: &'a Ident,
    /// The element whose hash key the table has.
    pub keyed: &'a Element,
    pub condition: Sql,
    /// What follows the hash key in the table's primary key, each with DESC.
    pub newest_first: Sql,
    /// Several rows may be equally new.
    pub has_ties: bool,
}

impl<'a> Newest<'a> {
    pub fn of(element: &'a Element, condition: Sql) -> Self {
        Newest {
            table: &element.table,
            keyed: element,
            condition,
            newest_first: match element.storage() {
                Storage::Versions => sql!("s.ldts desc, s.seq desc"),
                Storage::Keys | Storage::Transactions | Storage::Counters => sql!("s.ldts desc"),
            },
            has_ties: element.traits().has_members,
        }
    }

    /// As a subquery with the table's columns.
    pub fn of_keys(&self, keys: &[HashKey], topology: Topology) -> Sql {
        let Newest {
            table,
            keyed,
            condition,
            newest_first,
            ..
        } = self;
        let hk = &keyed.hk;

        if topology.must_see_keys() {
            let keys = by_keys(keyed, keys, topology);
            return sql!(file "newest_of_keys_citus", table, hk, keys, condition, newest_first);
        }

        let keys = hidden_keys(keyed, keys);
        let ties = if self.has_ties { "with ties" } else { "only" };
        sql!(file "newest_of_keys", table, hk, keys, condition, newest_first, ties)
    }
}

pub fn unknown_key(element: &Element) -> Sql {
    Sql::value(element.hk_type(), Some(&HashKey::UNKNOWN.text(element)))
}

/// What follows `from … s` to reach these fields and, with `roles`, the hash keys of a link's hubs.
pub fn joins<'a>(
    element: &Element,
    fields: impl IntoIterator<Item = &'a StoredField>,
    roles: bool,
    topology: Topology,
) -> Sql {
    let mut parent = sql!("{table}", table = element.keyed().table);
    if element.validity().is_some() {
        parent = topology.apart(parent);
    }
    let hub = |role: &Role| topology.apart(sql!("{table}", table = role.hub.table));

    joins_to(element, fields, roles, parent, hub)
}

/// As [`joins`], with the parent's and the hubs' rows taken from these relations.
pub fn joins_to<'a>(
    element: &Element,
    fields: impl IntoIterator<Item = &'a StoredField>,
    roles: bool,
    parent: Sql,
    hub: impl Fn(&Role) -> Sql,
) -> Sql {
    let keyed = element.keyed();
    let places: Vec<Place> = fields.into_iter().map(|field| field.place).collect();
    let mut joins = Vec::new();

    // A satellite reaches a link's hubs only through the link.
    let needs_parent = roles || places.iter().any(|&place| place != Place::Own);
    if element.parent().is_some() && needs_parent {
        let hk = &keyed.hk;
        joins.push(sql!(
            "\nleft join {parent} p on p.{hk} = s.{hk}",
            parent,
            hk
        ));
    }

    for (index, role) in keyed.roles().iter_enumerated() {
        if places.contains(&Place::Hub(index)) {
            joins.push(sql!(
                "\nleft join {hub} h{index} on h{index}.{hk} = {role_hk}",
                hub = hub(role),
                index,
                hk = role.hub.hk,
                role_hk = role_hk(element, role)
            ));
        }
    }

    Sql::join(joins, "")
}

/// The rows in force, as a subquery with the table's columns. In a counter link, `counter` is the
/// balance.
pub fn state(element: &Element, bound: Bound) -> Sql {
    let query = select_in_force(element, bound, &sql!("s.*"), &Sql::default());

    sql!("({query})", query)
}

/// The query that gives these columns of the rows in force.
pub fn select_in_force(element: &Element, bound: Bound, columns: &Sql, joins: &Sql) -> Sql {
    let Element { table, hk, .. } = element;
    let stored = plain_columns(element);
    let held = bound.holds("s");

    match element.storage() {
        Storage::Keys | Storage::Transactions => {
            sql!(file "current_link", columns, stored, table, held, joins)
        }
        Storage::Counters => {
            let newer = bound.holds("n");
            sql!(file "current_counter_link", columns, stored, table, hk, held, newer, joins)
        }
        Storage::Versions if element.has_end_dates() && bound == Bound::Now => {
            sql!(file "current_end_dated", columns, stored, table, open = Ldts::OPEN, joins)
        }
        Storage::Versions => {
            let newer = newer_version(element, bound);
            sql!(file "current_satellite", columns, stored, table, hk, held, newer, joins)
        }
    }
}

/// The condition that the row `n` stands for a version that counts.
pub(super) fn newer_version(element: &Element, bound: Bound) -> Sql {
    let holds = bound.holds("n");

    // One row of a set is enough. With all, each member would be compared with every other.
    if element.traits().has_members {
        sql!("{holds} and n.member = 1", holds)
    } else {
        holds
    }
}

/// The table's columns, without `counter` and `ledts`, which queries work out for themselves.
pub fn plain_columns(element: &Element) -> Sql {
    columns_where(element, |slot| !matches!(slot, Slot::Counter | Slot::Ledts))
}

/// Some of the columns of the element's table `s`, in the table's order.
pub fn columns_where(element: &Element, is_wanted: impl Fn(Slot) -> bool) -> Sql {
    let columns = element.layout().columns.into_iter();
    let wanted = columns.filter(|column| is_wanted(column.slot));

    Sql::list(wanted.map(|column| sql!("s.{name}", name = column.name)))
}

/// How often the row `s` counts.
pub fn counter(element: &Element) -> &'static str {
    match element.storage() {
        Storage::Counters => "s.counter",
        Storage::Keys | Storage::Transactions | Storage::Versions => "1",
    }
}

/// The condition that only one row `s` of each version meets, even in a multi-active set.
pub fn is_first_member(element: &Element) -> &'static str {
    if element.traits().has_members {
        "s.member = 1"
    } else {
        "true"
    }
}
