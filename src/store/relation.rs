//! An element's rows with their business keys, and its state at an instant.
//!
//! In every statement `s` is the element's table, `p` a satellite's parent, and `h0`, `h1`… the hubs of a link's roles.

use super::sql::Sql;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Kind, Place, Role, Slot, Visible};
use crate::value::{Ldts, Type};

/// Which of a table's rows count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Now,
    At(Ldts),
    /// Up to and with this load. Loads into one table have rising numbers.
    Load(LoadId),
    /// The argument of an as-of function.
    Argument,
}

impl Bound {
    pub(super) fn holds(self, alias: &'static str) -> Sql {
        match self {
            Bound::Now => sql!("true"),
            Bound::At(ldts) => sql!("{alias}.ldts <= {ldts}", alias, ldts),
            Bound::Load(load) => sql!("{alias}.load_id <= {load}", alias, load),
            Bound::Argument => sql!("{alias}.ldts <= $1", alias),
        }
    }
}

pub fn column(field: &Visible) -> Sql {
    match field.place {
        Place::Own => sql!("s.{name}", name = field.column),
        Place::Parent => sql!("p.{name}", name = field.column),
        Place::Hub(role) => sql!("h{role}.{name}", role, name = field.column),
    }
}

pub fn role_hk(element: &Element, role: &Role) -> Sql {
    sql!("{alias}.{hk}", alias = if element.parent.is_some() { "p" } else { "s" }, hk = role.hk)
}

/// A hash key's column as bytes, whatever its type.
pub fn as_bytes(column: Sql, element: &Element) -> Sql {
    if element.hk_type() == Type::Text { sql!("decode({column}, 'hex')", column) } else { column }
}

/// The condition that finds these keys in `s` by its primary key. A subquery hides them from the planner, which would
/// spend longer on weighing each than the look-ups take; Citus must see them, to choose shards.
pub fn by_keys(element: &Element, keys: &[HashKey], citus: bool) -> Sql {
    let (column, ty) = (sql!("s.{hk}", hk = element.hk), element.hk_type());
    if citus {
        return Sql::among(column, element, keys);
    }
    sql!("{column} = any((select {keys})::{ty}[])", column, keys = Sql::keys(element, keys), ty)
}

pub fn unknown_key(element: &Element) -> Sql {
    Sql::value(element.hk_type(), Some(&HashKey::UNKNOWN.text(element)))
}

/// Rows to be joined by something other than the hash key that they are distributed by. Citus takes such a join only
/// if it must compute one side first.
pub fn apart(rows: Sql, citus: bool) -> Sql {
    if citus { sql!("(select * from {rows} apart offset 0)", rows) } else { rows }
}

/// What follows `from … s` to reach these fields and, with `roles`, the hash keys of a link's hubs.
pub fn joins<'a>(element: &Element, fields: impl IntoIterator<Item = &'a Visible>, roles: bool, citus: bool) -> Sql {
    let hub = |role: &Role| apart(sql!("{table}", table = role.hub.table), citus);
    joins_to(element, fields, roles, sql!("{table}", table = element.keyed().table), hub)
}

/// The same, with the parent's and the hubs' rows taken from these relations.
pub fn joins_to<'a>(
    element: &Element,
    fields: impl IntoIterator<Item = &'a Visible>,
    roles: bool,
    parent: Sql,
    hub: impl Fn(&Role) -> Sql,
) -> Sql {
    let places: Vec<Place> = fields.into_iter().map(|field| field.place).collect();
    let parent = (element.parent.is_some() && (roles || places.iter().any(|&place| place != Place::Own)))
        .then(|| sql!("\nleft join {parent} p on p.{hk} = s.{hk}", parent, hk = element.keyed().hk));
    let hubs =
        element.keyed().roles.iter().enumerate().filter(|(n, _)| places.contains(&Place::Hub(*n))).map(|(n, role)| {
            sql!(
                "\nleft join {hub} h{n} on h{n}.{hk} = {role}",
                hub = hub(role),
                n,
                hk = role.hub.hk,
                role = role_hk(element, role)
            )
        });
    Sql::join(parent.into_iter().chain(hubs), "")
}

/// The rows in force, with the table's columns. In a counter link, `counter` is the balance.
pub fn state(element: &Element, bound: Bound) -> Sql {
    let Element { table, hk, .. } = element;
    let (held, newer) = (bound.holds("s"), bound.holds("n"));
    let layout = element.layout();
    let columns = layout.columns.iter().filter(|column| !matches!(column.slot, Slot::Counter | Slot::Ledts));
    let columns = Sql::list(columns.map(|column| sql!("s.{name}", name = column.name)));
    let condition = match element.kind {
        Kind::Counter => return sql!(file "state_counter", columns, table, hk, held),
        _ if element.end_date && bound == Bound::Now => sql!("not s.deleted and s.ledts = {open}", open = Ldts::OPEN),
        kind if kind.is_versioned() => sql!(file "state_newest", table, hk, held, newer),
        _ => held,
    };
    sql!("(select {columns} from {table} s where s.load_id <> 0 and {condition})", columns, table, condition)
}
