//! `_current`, `_history` and `_as_of`.

use crate::model::{Element, Ident, Slot};
use crate::store::Bound;
use crate::store::relation::{column, joins, role_hk, state};
use crate::store::rows::next_start;
use crate::store::sql::Sql;
use crate::value::Ldts;

pub struct Views {
    /// Names and types of the columns that the model decides.
    pub shown: Vec<(String, String)>,
    pub create: Vec<Sql>,
}

/// Columns keep the places that they had `before`, so that views can be replaced under the user's own.
pub fn of(element: &Element, before: &[(String, String)], citus: bool) -> Views {
    let (Element { table, hk, .. }, visible, layout) = (element, element.visible(), element.layout());
    if element.view_suffixes().is_empty() {
        return Views { shown: vec![], create: vec![] };
    }
    let (key, payload): (Vec<_>, Vec<_>) = visible.iter().partition(|field| field.field < element.key.end);
    let field = |field: &crate::model::Visible| (field.name.clone(), field.ty, column(field));
    let technical = layout
        .columns
        .iter()
        .filter(|own| !matches!(own.slot, Slot::Hk | Slot::RoleHk(_) | Slot::Ledts | Slot::Field(_)));
    let mut columns = vec![(hk.clone(), element.hk_type(), sql!("s.{hk}", hk))];
    columns
        .extend(element.keyed().roles.iter().map(|role| (role.hk.clone(), role.hub.hk_type(), role_hk(element, role))));
    columns.extend(key.into_iter().map(field));
    columns.extend(technical.map(|own| (own.name.clone(), own.ty, sql!("s.{name}", name = own.name))));
    let fixed = columns.len();
    columns.extend(payload.into_iter().map(field));
    columns[fixed..].sort_by_key(|(name, ..)| before.iter().position(|(was, _)| **was == **name).unwrap_or(usize::MAX));

    let mut listed: Vec<Sql> = columns.iter().map(|(name, _, value)| sql!("{value} as {name}", value, name)).collect();
    let joins = joins(element, &visible, true, citus);
    let select = |bound| {
        sql!(
            "select {columns}\nfrom {rows} s{joins}",
            columns = Sql::list(&listed),
            rows = state(element, bound),
            joins
        )
    };
    let (current, as_of, rows) = (table.affixed("", "_current"), table.affixed("", "_as_of"), select(Bound::Argument));
    let mut create = vec![
        sql!("create or replace view {current} as\n{rows}", current, rows = select(Bound::Now)),
        if citus { sql!(file "as_of_citus", as_of, current, rows) } else { sql!(file "as_of", as_of, current, rows) },
    ];
    if element.kind.is_versioned() {
        let ledts = if element.end_date { sql!("s.ledts") } else { next_start(element) };
        listed.insert(fixed, sql!("s.ledts, s.ledts = {open} and not s.deleted as is_current", open = Ldts::OPEN));
        let own =
            layout.columns.iter().filter(|own| own.slot != Slot::Ledts).map(|own| sql!("s.{name}", name = own.name));
        create.push(sql!(file "history_view", history = table.affixed("", "_history"), columns = Sql::list(listed), own = Sql::list(own), ledts, table, joins));
    }
    Views { shown: columns.into_iter().map(|(name, ty, _)| (name.to_string(), ty.to_string())).collect(), create }
}

/// Never with CASCADE: a view of the user's that depends on these stops the migration, and is named.
pub fn drop(table: &Ident) -> [Sql; 2] {
    let [as_of, current, history] = ["_as_of", "_current", "_history"].map(|suffix| table.affixed("", suffix));
    [
        sql!("drop function if exists {as_of}(timestamptz)", as_of),
        sql!("drop view if exists {current}, {history}", current, history),
    ]
}
