//! The personal columns that a table's old rows in `restated_rows` may have.

use std::collections::BTreeMap;

use super::traces::Erasing;
use crate::engine::restate::Standing;
use crate::index::{ColumnIndex, FieldIndex};
use crate::model::{Element, Field, Ident, Person, Source};
use crate::rules::routing::Route;
use crate::value::Type;

#[derive(Clone)]
pub struct PersonalColumn {
    /// The column's name in its source today.
    pub name: Ident,
    pub ty: Type,
    pub needs_token: bool,
    pub ignores_case: bool,
    /// The field that takes the column, if the table has one today.
    pub field: Option<FieldIndex>,
    /// The column belongs to the person whose key the row has.
    pub is_of_the_key: bool,
    /// The other ways in which an old row may name the person whom the column belongs to.
    pub owners: Vec<OwnerColumns>,
}

#[derive(Clone)]
pub enum OwnerColumns {
    /// A link's role has their hash key in this column.
    HashKey(Ident),
    /// These columns have the parts of their business key.
    BusinessKey(Vec<Ident>),
}

/// The columns by each name that they may have in an old row. That row may have any column that a
/// source of the table has ever had. `hub` is that of the erased people.
pub fn personal_columns(
    erasing: Erasing,
    hub: &Element,
    element: &Element,
) -> BTreeMap<String, PersonalColumn> {
    let model = erasing.engine.model();
    let ledger = erasing.ledger;
    let sources = Standing::of(ledger, None).sources_of(&[element]);
    let mut columns = BTreeMap::new();

    for source in &model.sources {
        let has_fed = ledger.loads().any(|load| {
            load.source == *source.name && ledger.has_fed(load.load_id, &element.table)
        });
        let is_source_of_table = has_fed || sources.contains(&source.name[..]);
        let field_columns = source.columns_of(element);

        for index in source
            .columns
            .keys()
            .filter(|&column| source.is_personal(column))
        {
            // A field of the same name that another source feeds is not this column.
            if field_columns.contains(&Some(index)) && !is_source_of_table {
                continue;
            }

            let column = describe(hub, source, element, index);
            let names = source.columns[index].was.iter().chain([&column.name]);
            columns.extend(names.map(|name| (name.to_string(), column.clone())));
        }

        // A hub may get its key from a column with another name.
        for feed in Route::direct(model, source, |fed| fed.table == element.table).feeds {
            for (field, index) in element.fields.keys().zip(feed.columns) {
                let Some(index) = index.filter(|&index| source.is_personal(index)) else {
                    continue;
                };

                let Field { name, was, ty } = &element.fields[field];
                let column = PersonalColumn {
                    field: Some(field),
                    ty: *ty,
                    ..describe(hub, source, element, index)
                };
                let names = was.iter().chain([name]);
                columns.extend(names.map(|name| (name.to_string(), column.clone())));
            }
        }
    }
    columns
}

fn describe(
    hub: &Element,
    source: &Source,
    element: &Element,
    index: ColumnIndex,
) -> PersonalColumn {
    let column = &source.columns[index];
    let key = Vec::from_iter(source.columns_of(hub).into_iter().flatten());
    let is_the_key =
        |person: &Person| person.hub == hub.name && person.key == key && person.owns(index);

    PersonalColumn {
        name: column.name.clone(),
        ty: column.ty,
        needs_token: source.needs_token(index),
        ignores_case: column.tokens_ignore_case(),
        field: source
            .columns_of(element)
            .position(|taken| *taken == Some(index)),
        is_of_the_key: element.keyed().table == hub.table && source.persons.iter().any(is_the_key),
        owners: owner_columns(hub, source, element, index),
    }
}

fn owner_columns(
    hub: &Element,
    source: &Source,
    element: &Element,
    column: ColumnIndex,
) -> Vec<OwnerColumns> {
    let field_columns = source.columns_of(element);
    let mut owners = Vec::new();

    for person in &source.persons {
        if person.hub != hub.name || !person.owns(column) {
            continue;
        }

        for role in element.roles() {
            let role_key = role.fields.iter().filter_map(|field| field_columns[field]);
            if role.hub.table == hub.table && role_key.eq(person.key.iter().copied()) {
                owners.push(OwnerColumns::HashKey(role.hk.clone()));
            }
        }
        let names = person
            .key
            .iter()
            .map(|&part| source.columns[part].name.clone());
        owners.push(OwnerColumns::BusinessKey(names.collect()));
    }
    owners
}
