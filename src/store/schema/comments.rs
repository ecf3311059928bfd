//! The model's descriptions, as comments in the database.

use super::shape::{Facts, Shape};
use crate::model::{Element, Ident, Model};
use crate::store::sql::Sql;

/// The key of the table's own comment, among those of its columns.
const OF_TABLE: &str = "";

/// The comments of a table, and of all columns that it or its views show.
pub fn wanted(model: &Model, table: &Ident, element: Option<&Element>) -> Facts {
    let mut comments = Facts::new();

    comments.extend(
        model
            .descriptions
            .get(table)
            .map(|text| (OF_TABLE.into(), text.clone())),
    );
    for field in element.iter().flat_map(|element| &element.fields) {
        let description =
            element.and_then(|element| model.column_description(element, &field.name));
        comments.extend(description.map(|text| (field.name.to_string(), text.into())));
    }

    comments
}

/// Sets the shape's comments, and removes those of the `old` that it has lost. Others are a user's own.
pub fn statements(table: &Ident, views: &[Ident], old: &Facts, new: &Shape) -> Vec<Sql> {
    let lost = old.keys().filter(|name| !new.comments.contains_key(*name));
    let mut statements = Vec::new();

    for name in new.comments.keys().chain(lost) {
        let text = new
            .comments
            .get(name)
            .map_or(sql!("null"), |text| Sql::literal(text));
        let column = Ident::stored(name);

        if name == OF_TABLE {
            statements.push(sql!("comment on table {table} is {text}", table, text));
            statements.extend(
                views
                    .iter()
                    .map(|view| sql!("comment on view {view} is {text}", view, text)),
            );
            continue;
        }

        let of_table = new.column(name).map(|_| table);
        let is_shown = new.shown.iter().any(|(shown, _)| shown == name);
        for relation in of_table
            .into_iter()
            .chain(if is_shown { views } else { &[] })
        {
            statements.push(sql!(
                "comment on column {relation}.{column} is {text}",
                relation,
                column,
                text
            ));
        }
    }

    statements
}
