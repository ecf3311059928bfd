//! The views `_current` and `_history`, and the function `_as_of`.

use super::ended_relationships::unless_ended;
use super::shape::NameAndType;
use super::summary_views;
use crate::Model;
use crate::hash::sha256;
use crate::model::{Element, Ident, Slot, Storage, StoredField};
use crate::store::citus::Topology;
use crate::store::relation::{Bound, column, joins, own_columns, role_hk, select_in_force};

use crate::store::sql::{Fragment, Sql};

use crate::value::{Ldts, Type};

const DIGEST_BYTES: usize = 8;

#[derive(Default)]
pub struct Views {
    /// The columns that the model decides.
    pub shown: Vec<NameAndType>,
    pub create: Vec<Sql>,
    pub definitions: Vec<Definition>,
    /// The tables that they read.
    pub tables: Vec<Ident>,
}

/// What one view or function asks.
pub struct Definition {
    pub name: Ident,
    pub query: Sql,
    /// For a function, the argument that `query` has been given. On Citus it has none.
    pub argument: Option<Ldts>,
}

pub struct ViewColumn {
    pub name: Ident,
    pub ty: Type,
    pub value: Sql,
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
    pub fn of(
        model: &Model,
        table: &Ident,
        shown_before: &[NameAndType],
        topology: Topology,
    ) -> Views {
        match (model.element_of_table(table), model.summary_of_table(table)) {
            (Some(element), _) if !element.is_hub() => {
                Views::of_element(model, element, shown_before, topology)
            }
            (_, Some(summary)) => summary_views::views_of(summary, topology),
            _ => Views::default(),
        }
    }

    fn of_element(
        model: &Model,
        element: &Element,
        shown_before: &[NameAndType],
        topology: Topology,
    ) -> Views {
        let fields = element.distinct_fields();
        let leading = leading_columns(element, &fields);
        let payload = payload_columns(element, &fields, shown_before);
        let shown = Vec::from_iter(leading.iter().chain(&payload));
        let columns = Sql::list(&shown);
        let joins = joins(element, &fields, true, topology);

        let history = match element.storage() {
            Storage::Versions => Some(versions(element, &leading, &payload, &joins)),
            Storage::Counters => Some(sql!(
                "select {columns} from {table} s{joins}",
                columns,
                table = element.table,
                joins
            )),
            Storage::Keys | Storage::Transactions => None,
        };
        let effectivity = model.effectivity_satellites(element);
        let in_force = |bound| {
            let rows = select_in_force(element, bound, &columns, &joins);
            sql!(
                "{rows}{filter}",
                rows,
                filter = unless_ended(&effectivity, bound)
            )
        };

        let mut tables = vec![element];
        tables.extend(element.ancestors());
        tables.extend(&effectivity);
        Views {
            tables: tables.iter().map(|element| element.table.clone()).collect(),
            ..Views::new(&element.table, &shown, in_force, history, topology)
        }
    }

    /// `in_force` gives the query of `_current` and of `_as_of`.
    pub(super) fn new(
        table: &Ident,
        shown: &[&ViewColumn],
        in_force: impl Fn(Bound) -> Sql,
        history: Option<Sql>,
        topology: Topology,
    ) -> Views {
        let view = |suffix, query| Definition {
            name: table.affixed("", suffix),
            query,
            argument: None,
        };
        let mut definitions = vec![view("_current", in_force(Bound::Now))];
        definitions.extend(history.map(|query| view("_history", query)));

        let create_view = |Definition { name, query, .. }: &Definition| {
            sql!("create or replace view {name} as\n{query}", name, query)
        };
        let mut create: Vec<Sql> = definitions.iter().map(create_view).collect();
        create.insert(
            1,
            as_of_function(table, in_force(Bound::Argument), topology),
        );

        // Any instant will do to compare the function with its query.
        let bound = if topology.inlines_functions() {
            Bound::At(Ldts::OPEN)
        } else {
            Bound::Argument
        };
        definitions.push(Definition {
            argument: Some(Ldts::OPEN),
            ..view("_as_of", in_force(bound))
        });

        let shown = shown
            .iter()
            .map(|column| (column.name.to_string(), column.ty.to_string()));
        Views {
            shown: shown.collect(),
            create,
            definitions,
            tables: Vec::new(),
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

fn as_of_function(table: &Ident, query: Sql, topology: Topology) -> Sql {
    let as_of = table.affixed("", "_as_of");
    let current = table.affixed("", "_current");

    if topology.inlines_functions() {
        sql!(file "as_of", as_of, current, query)
    } else {
        sql!(file "as_of_citus", as_of, current, query)
    }
}

fn versions(element: &Element, leading: &[ViewColumn], payload: &[ViewColumn], joins: &Sql) -> Sql {
    let payload = payload.iter().map(|column| sql!(", {column}", column));
    let mut ledts = sql!("s.ledts");
    let mut ended = None;
    if !element.has_end_dates() {
        let is_first_member = if element.traits().has_members {
            "s.member = 1"
        } else {
            "true"
        };
        ledts = sql!("coalesce(ended.ledts, {open})", open = Ldts::OPEN);
        ended = Some(
            sql!(file "ended_versions", table = element.table, hk = element.hk, is_first_member),
        );
    }

    sql!(
        file "history_view",
        leading = Sql::list(leading),
        open = Ldts::OPEN,
        payload = Sql::join(payload, ""),
        own = own_columns(element),
        ledts, ended, table = element.table,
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
