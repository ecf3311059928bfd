//! The views `_current` and `_history`, and the functions `_as_of` and `_valid_at`.

use super::ended_relationships::unless_ended;
use super::shape::{NameAndType, Shape};
use super::summary_views;
use crate::Model;
use crate::hash::sha256;
use crate::model::{Element, Ident, Slot, Storage, StoredField, Validity};
use crate::store::citus::Topology;
use crate::store::relation::{
    Bound, column, is_first_member, joins, plain_columns, role_hk, select_in_force,
};
use crate::store::sql::{Fragment, Sql};
use crate::store::validity;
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
    /// For a function, the arguments that `query` has been given. On Citus it is the function's body as it stands.
    pub arguments: Option<Sql>,
}

/// A function that gives rows with the columns of `_current`.
struct Function {
    suffix: &'static str,
    parameters: Sql,
    body: Sql,
    /// Any arguments will do to compare the function with its query.
    sample_arguments: Sql,
    sample_query: Sql,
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
    fn stored(name: &Ident, ty: Type) -> ViewColumn {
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
        let mut views = Views::new(&element.table, &shown, in_force, history, topology);
        views.tables = tables.iter().map(|element| element.table.clone()).collect();

        if element.validity().is_some() {
            let ty = validity::time_type(element);
            let query = |day: &Sql, bound| {
                validity::select_valid_at(element, day, bound, &columns, &joins, topology)
            };
            let sample_day = sql!("'2000-01-01'::{ty}", ty);

            let function = Function {
                suffix: Validity::FUNCTION_SUFFIX,
                parameters: sql!("{ty}, timestamptz default 'infinity'", ty),
                body: query(&sql!("$1"), Bound::Argument(2)),
                sample_arguments: sql!("{sample_day}, {instant}", sample_day, instant = Ldts::OPEN),
                sample_query: query(&sample_day, Bound::At(Ldts::OPEN)),
            };
            views.add_function(&element.table, function, topology);
        }
        views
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
            arguments: None,
        };
        let mut definitions = vec![view("_current", in_force(Bound::Now))];
        definitions.extend(history.map(|query| view("_history", query)));

        let create_view = |Definition { name, query, .. }: &Definition| {
            sql!("create or replace view {name} as\n{query}", name, query)
        };
        let shown = shown
            .iter()
            .map(|column| (column.name.to_string(), column.ty.to_string()));
        let mut views = Views {
            shown: shown.collect(),
            create: definitions.iter().map(create_view).collect(),
            definitions,
            tables: Vec::new(),
        };

        let as_of = Function {
            suffix: "_as_of",
            parameters: sql!("timestamptz"),
            body: in_force(Bound::Argument(1)),
            sample_arguments: sql!("{instant}", instant = Ldts::OPEN),
            sample_query: in_force(Bound::At(Ldts::OPEN)),
        };
        views.add_function(table, as_of, topology);
        views
    }

    fn add_function(&mut self, table: &Ident, function: Function, topology: Topology) {
        let name = table.affixed("", function.suffix);
        let current = table.affixed("", "_current");
        let Function {
            parameters, body, ..
        } = function;

        let (create, query) = if topology.inlines_functions() {
            (
                sql!(file "as_of", name, parameters, current, query = body),
                function.sample_query,
            )
        } else {
            (
                sql!(file "as_of_citus", name, parameters, current, query = body),
                body,
            )
        };
        // A function follows `_current`, whose rows it returns. The recorded digest depends on this order.
        self.create.insert(1, create);
        self.definitions.push(Definition {
            name,
            query,
            arguments: Some(function.sample_arguments),
        });
    }

    /// The vault records it, so any change to the statements' text renews every vault's views.
    pub fn digest(&self) -> String {
        let definitions = Sql::join(&self.create, ";").shown();

        hex::encode(&sha256(definitions.as_bytes())[..DIGEST_BYTES])
    }
}

/// The hash keys, the business key and the technical columns.
fn leading_columns(element: &Element, fields: &[StoredField]) -> Vec<ViewColumn> {
    let mut columns = vec![ViewColumn::stored(&element.hk, element.hk_type())];

    if let Some(validity) = element.validity() {
        let parent = validity.parent();
        columns.push(ViewColumn::stored(&parent.hk, parent.hub.hk_type()));
    }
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

    for stored in element.layout().columns {
        if !matches!(
            stored.slot,
            Slot::Hk | Slot::RoleHk(_) | Slot::Ledts | Slot::Field(_)
        ) {
            columns.push(ViewColumn::stored(&stored.name, stored.ty));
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
        .filter(|stored| element.payload().contains(stored.field));
    let mut columns: Vec<ViewColumn> = payload.map(ViewColumn::of_field).collect();

    columns.sort_by_key(|column| {
        let mut names = shown_before.iter().map(|(name, _)| name.as_str());
        let place = names.position(|name| *name == *column.name);

        place.unwrap_or(shown_before.len())
    });
    columns
}

/// The query of `_history` for a satellite or reference.
fn versions(element: &Element, leading: &[ViewColumn], payload: &[ViewColumn], joins: &Sql) -> Sql {
    let payload = payload.iter().map(|column| sql!(", {column}", column));
    let mut ledts = sql!("s.ledts");
    let mut ended = None;
    if !element.has_end_dates() {
        let is_first_member = is_first_member(element);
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
        stored = plain_columns(element),
        ledts,
        ended,
        table = element.table,
        joins
    )
}

/// The statements have no CASCADE, so a user's view that still depends on these is never dropped unseen.
pub fn drop_views(table: &Ident, stored: Option<&Shape>) -> Vec<Sql> {
    let as_of = table.affixed("", "_as_of");
    let current = table.affixed("", "_current");
    let history = table.affixed("", "_history");
    let mut statements = Vec::new();

    if stored.is_some_and(Shape::has_periods) {
        let valid_at = table.affixed("", Validity::FUNCTION_SUFFIX);
        statements.push(sql!("drop function if exists {valid_at}", valid_at));
    }
    statements.push(sql!("drop function if exists {as_of}(timestamptz)", as_of));
    statements.push(sql!(
        "drop view if exists {current}, {history}",
        current,
        history
    ));
    statements
}
