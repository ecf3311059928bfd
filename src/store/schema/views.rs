//! The views `_current` and `_history`, and the function `_as_of`.

use super::shape::NameAndType;
use crate::hash::sha256;
use crate::model::{Element, Ident, Slot, Storage, StoredField};
use crate::store::citus::Topology;
use crate::store::relation::{Bound, column, joins, own_columns, role_hk, select_in_force};
use crate::store::rows::next_start;
use crate::store::sql::{Fragment, Sql};
use crate::value::{Ldts, Type};

const DIGEST_BYTES: usize = 8;

#[derive(Default)]
pub struct Views {
    /// The columns that the model decides.
    pub shown: Vec<NameAndType>,
    pub create: Vec<Sql>,
    pub definitions: Vec<Definition>,
}

/// What one view or function asks.
pub struct Definition {
    pub name: Ident,
    pub query: Sql,
    /// For a function, the argument that `query` has been given. On Citus it has none.
    pub argument: Option<Ldts>,
}

struct ViewColumn {
    name: Ident,
    ty: Type,
    value: Sql,
}

impl Fragment for ViewColumn {
    fn put(&self, out: &mut Sql) {
        sql!("{value} as {name}", value = self.value, name = self.name).put(out);
    }
}

impl ViewColumn {
    fn own(name: &Ident, ty: Type) -> ViewColumn {
        ViewColumn {
            name: name.clone(),
            ty,
            value: sql!("s.{name}", name),
        }
    }

    fn of_field(field: &StoredField) -> ViewColumn {
        ViewColumn {
            name: field.name.clone(),
            ty: field.ty,
            value: column(field),
        }
    }
}

impl Views {
    /// `shown_before` are the columns that the views have now.
    pub fn of(element: &Element, shown_before: &[NameAndType], topology: Topology) -> Views {
        if element.view_suffixes().is_empty() {
            return Views::default();
        }

        let fields = element.distinct_fields();
        let leading = leading_columns(element, &fields);
        let payload = payload_columns(element, &fields, shown_before);
        let all = || leading.iter().chain(&payload);

        let columns = Sql::list(all());
        let joins = joins(element, &fields, true, topology);
        let view = |suffix, query| Definition {
            name: element.table.affixed("", suffix),
            query,
            argument: None,
        };

        let mut definitions = vec![view(
            "_current",
            select_in_force(element, Bound::Now, &columns, &joins),
        )];
        match element.storage() {
            Storage::Versions => definitions.push(view(
                "_history",
                versions(element, &leading, &payload, &joins),
            )),
            Storage::Counters => {
                let records = sql!(
                    "select {columns} from {table} s{joins}",
                    columns,
                    table = element.table,
                    joins
                );
                definitions.push(view("_history", records));
            }
            Storage::Keys | Storage::Transactions => {}
        }

        let create_view = |Definition { name, query, .. }: &Definition| {
            sql!("create or replace view {name} as\n{query}", name, query)
        };
        let mut create: Vec<Sql> = definitions.iter().map(create_view).collect();
        create.insert(1, as_of_function(element, &columns, &joins, topology));

        // Any instant will do to compare the function with its query.
        let bound = if topology.inlines_functions() {
            Bound::At(Ldts::OPEN)
        } else {
            Bound::Argument
        };
        definitions.push(Definition {
            argument: Some(Ldts::OPEN),
            ..view("_as_of", select_in_force(element, bound, &columns, &joins))
        });

        let shown = all().map(|own| (own.name.to_string(), own.ty.to_string()));
        Views {
            shown: shown.collect(),
            create,
            definitions,
        }
    }

    /// The vault records it, so any change to the statements' text renews every vault's views.
    pub fn digest(&self) -> String {
        let definitions = Sql::join(&self.create, ";").shown();

        hex::encode(&sha256(definitions.as_bytes())[..DIGEST_BYTES])
    }
}

/// The hash keys, the business key and the technical columns.
fn leading_columns(element: &Element, fields: &[StoredField]) -> Vec<ViewColumn> {
    let mut columns = vec![ViewColumn::own(&element.hk, element.hk_type())];

    for role in element.keyed().roles() {
        columns.push(ViewColumn {
            name: role.hk.clone(),
            ty: role.hub.hk_type(),
            value: role_hk(element, role),
        });
    }

    for field in fields {
        if element.business_key().contains(field.field) {
            columns.push(ViewColumn::of_field(field));
        }
    }

    for own in element.layout().columns {
        if !matches!(
            own.slot,
            Slot::Hk | Slot::RoleHk(_) | Slot::Ledts | Slot::Field(_)
        ) {
            columns.push(ViewColumn::own(&own.name, own.ty));
        }
    }

    columns
}

/// Columns keep the places that they had, and new ones go last. So the views can be replaced while
/// a user's own views depend on them.
fn payload_columns(
    element: &Element,
    fields: &[StoredField],
    shown_before: &[NameAndType],
) -> Vec<ViewColumn> {
    let payload = fields
        .iter()
        .filter(|own| element.payload().contains(own.field));
    let mut columns: Vec<ViewColumn> = payload.map(ViewColumn::of_field).collect();

    columns.sort_by_key(|column| {
        let mut names = shown_before.iter().map(|(name, _)| name.as_str());
        let place = names.position(|name| *name == *column.name);

        place.unwrap_or(shown_before.len())
    });
    columns
}

fn as_of_function(element: &Element, columns: &Sql, joins: &Sql, topology: Topology) -> Sql {
    let as_of = element.table.affixed("", "_as_of");
    let current = element.table.affixed("", "_current");
    let query = select_in_force(element, Bound::Argument, columns, joins);

    if topology.inlines_functions() {
        sql!(file "as_of", as_of, current, query)
    } else {
        sql!(file "as_of_citus", as_of, current, query)
    }
}

fn versions(element: &Element, leading: &[ViewColumn], payload: &[ViewColumn], joins: &Sql) -> Sql {
    let payload = payload.iter().map(|column| sql!(", {column}", column));
    let ledts = if element.has_end_dates() {
        sql!("s.ledts")
    } else {
        next_start(element)
    };

    sql!(
        file "history_view",
        leading = Sql::list(leading),
        open = Ldts::OPEN,
        payload = Sql::join(payload, ""),
        own = own_columns(element),
        ledts,
        table = element.table,
        joins
    )
}

/// Never with CASCADE: a user's view that depends on these stops the migration, and is named.
pub fn drop_views(table: &Ident) -> [Sql; 2] {
    let as_of = table.affixed("", "_as_of");
    let current = table.affixed("", "_current");
    let history = table.affixed("", "_history");

    [
        sql!("drop function if exists {as_of}(timestamptz)", as_of),
        sql!("drop view if exists {current}, {history}", current, history),
    ]
}
