//! The keys `operation`, `unchanged` and `format: debezium`.

use std::sync::Arc;

use super::columns::Columns;
use super::entry::Entry;
use crate::error::{Result, list};
use crate::index::ColumnIndex;
use crate::model::batch_rules::Delivery;
use crate::model::element::Element;
use crate::model::order::Order;
use crate::model::source::Source;
use crate::model::stream::{Debezium, OperationWords, Stream, Tie};
use crate::model::traits::Storage;
use crate::model::yaml::forms::{At, Names, Text};
use crate::model::{OldKeyPart, spec};

/// A stream's identity depends on the elements, and is left to [`complete`].
pub fn delivery(entry: &Entry<spec::Source>, columns: &Columns, order: &Order) -> Result<Delivery> {
    let Entry { file, spec, .. } = *entry;

    if let Some(table) = spec.table.iter().flat_map(|tables| tables.iter()).next()
        && !spec.is_debezium()
    {
        return Err(file.error(
            table,
            "`table` goes with `format: debezium`; write that, or remove it",
        ));
    }

    let plain = match (spec.delivery(), &spec.operation) {
        (spec::Delivery::Cdc, Some(operation)) => {
            let stream = stream(entry, operation, columns, order)?;
            return Ok(Delivery::Cdc(Box::new(stream)));
        }
        (spec::Delivery::Cdc, None) => {
            return Err(entry.error(
                "`cdc` needs to know its deletions; add \
                 `operation: { column: op, delete: D, of: HUB_OR_LINK }`, or with \
                 `format: debezium` just `operation: { of: HUB_OR_LINK }`",
            ));
        }
        (spec::Delivery::Snapshot, _) => Delivery::Snapshot,
        (spec::Delivery::Delta, _) => Delivery::Delta,
    };

    let needs_cdc = |key| format!("`{key}` goes with `delivery: cdc`; write that, or remove it");
    if let Some(operation) = &spec.operation {
        return Err(file.error(operation, needs_cdc("operation")));
    }
    if let Some(unchanged) = &spec.unchanged {
        return Err(file.error(unchanged, needs_cdc("unchanged")));
    }
    if let Some(setting) = &spec.unchanged_if_absent {
        return Err(file.error(setting, needs_cdc("unchanged_if_absent")));
    }
    if let Some(format) = &spec.format
        && spec.is_debezium()
    {
        return Err(file.error(format, needs_cdc("format: debezium")));
    }
    Ok(plain)
}

fn stream(
    entry: &Entry<spec::Source>,
    operation: &At<spec::Operation>,
    columns: &Columns,
    order: &Order,
) -> Result<Stream> {
    let find = |name: &Option<Text>| name.as_ref().map(|name| columns.find(name)).transpose();

    let mut stream = Stream {
        operation: find(&operation.column)?,
        deleted_if_set: find(&operation.deleted_if_set)?,
        unchanged: entry.spec.unchanged.as_ref().map(Text::to_string),
        unchanged_if_absent: entry.spec.unchanged_if_absent.as_deref() == Some(&true),
        old_key: old_key(operation, columns)?,
        ..Stream::default()
    };
    if let Some(column) = stream.operation {
        stream.words = words(entry, operation, columns, column)?;
    }

    if let Some(problem) = problem(entry.spec, operation, order) {
        return Err(entry.file.error(operation, problem));
    }
    if entry.spec.is_debezium() {
        add_debezium(&mut stream, entry.spec, columns);
    }
    Ok(stream)
}

fn old_key(operation: &spec::Operation, columns: &Columns) -> Result<Vec<OldKeyPart>> {
    let mut parts = Vec::new();
    for (name, old_name) in &operation.old_key.0 {
        let column = columns.find(name)?;
        let ty = columns.all[column].ty;
        let what = format!("the type of `{name}`, which is {ty}");
        let old = columns.find_typed(old_name, &what, |old_type| old_type == ty)?;
        parts.push(OldKeyPart { column, old });
    }
    Ok(parts)
}

fn problem(
    spec: &spec::Source,
    operation: &spec::Operation,
    order: &Order,
) -> Option<&'static str> {
    let depends_on_order = operation.truncate.is_some() || operation.before.is_some();
    let has_words = depends_on_order || operation.delete.is_some() || operation.upsert.is_some();

    if spec.unchanged_if_absent.is_some() && spec.join.is_some() {
        return Some(
            "`unchanged_if_absent` cannot tell which of the joined inputs lacks a member; remove one",
        );
    }
    if spec.is_debezium() {
        return (has_words || operation.column.is_some()).then_some(
            "`format: debezium` knows its operations; remove `column` and the lists of its values",
        );
    }

    if has_words && operation.column.is_none() {
        Some("this lists values of an operation's column; name that by `column`")
    } else if operation.delete.is_none() && operation.deleted_if_set.is_none() {
        Some("nothing marks a deletion; add `column` and `delete`, or `deleted_if_set`")
    } else if depends_on_order && order.is_empty() {
        Some(
            "`truncate` and `before` need to know which event came first; give the source an \
             `order_by`, which may be just `$line`",
        )
    } else {
        None
    }
}

fn words(
    entry: &Entry<spec::Source>,
    operation: &spec::Operation,
    columns: &Columns,
    column: ColumnIndex,
) -> Result<OperationWords> {
    let ty = columns.all[column].ty;
    let mut all: Vec<String> = Vec::new();

    let mut canonical = |values: &Option<Names>| {
        let start = all.len();

        for value in values.iter().flat_map(|values| values.iter()) {
            let error = |why: &str| entry.file.error(value, format!("`{value}` {why}"));
            let word = ty.canonical(value).map_err(|why| error(&why))?;

            if all[..start]
                .iter()
                .any(|earlier| earlier.eq_ignore_ascii_case(&word))
            {
                return Err(error("has two meanings; list it only once"));
            }
            all.push(word);
        }
        Ok(all[start..].to_vec())
    };

    Ok(OperationWords {
        delete: canonical(&operation.delete)?,
        upsert: canonical(&operation.upsert)?,
        truncate: canonical(&operation.truncate)?,
        before: canonical(&operation.before)?,
    })
}

fn add_debezium(stream: &mut Stream, spec: &spec::Source, columns: &Columns) {
    let tables = spec.table.iter().flat_map(|tables| tables.iter());

    stream.operation = Some(columns.added(Debezium::OPERATION));
    stream.words.delete = vec!["d".into()];
    stream.words.truncate = vec!["t".into()];
    stream.pairs_key_changes = spec.order_by.is_none();
    stream
        .unchanged
        .get_or_insert_with(|| Debezium::UNCHANGED.into());
    stream.debezium = Some(Debezium {
        table_column: columns.added(Debezium::TABLE),
        tables: tables.map(Text::to_string).collect(),
    });
}

/// Fills in a stream's identity. `fed` are the elements that the source feeds.
pub fn complete(
    source: &mut Source,
    entry: &Entry<spec::Source>,
    fed: &[Arc<Element>],
) -> Result<()> {
    let Some(operation) = &entry.spec.operation else {
        return Ok(());
    };

    let identity = identity(source, entry, &operation.of, fed)?;
    if let Delivery::Cdc(stream) = &mut source.rules.delivery {
        stream.identity = identity;
    }

    complete_old_key(source, entry, operation)?;

    let mut counter_links = fed
        .iter()
        .filter(|element| element.storage() == Storage::Counters);
    let Some(link) = counter_links.find(|link| source.tie(link) == Tie::Shared) else {
        return Ok(());
    };

    let identity = source.identity().iter();
    let names = list(identity.map(|&column| &source.columns[column].name));
    Err(entry.error(format!(
        "counter link `{}` cannot tell which of its rows an event replaces, because it lacks \
         the key of `{}` ({names}); add that to its `hubs` or `columns`",
        link.name, operation.of
    )))
}

/// Checks `old_key`, and has each of its columns trimmed and compared as the key's column is.
fn complete_old_key(
    source: &mut Source,
    entry: &Entry<spec::Source>,
    operation: &spec::Operation,
) -> Result<()> {
    let parts = source.old_key().to_vec();
    for (OldKeyPart { column, old }, (name, old_name)) in
        parts.into_iter().zip(&operation.old_key.0)
    {
        if !source.identity().contains(&column) || source.identity().contains(&old) {
            let message = format!(
                "`old_key` leads from a column of the key of `{}` to one outside it; write \
                 {{ KEY_COLUMN: COLUMN_WITH_ITS_OLD_VALUE }}",
                operation.of
            );
            return Err(entry.file.error(name, message));
        }

        let is_personal = |name: &Text| {
            let mut personal = entry.spec.personal_columns();
            personal.any(|(personal, _)| personal.value == name.value)
        };
        if is_personal(name) || is_personal(old_name) {
            let message = format!(
                "an erasure could not follow the personal key `{name}` from one value to the next; \
                 remove `old_key`, and deliver a change of the key as a deletion and an insert"
            );
            return Err(entry.file.error(name, message));
        }

        source.columns[old].is_key = source.columns[column].is_key;
        source.columns[old].ignores_case = source.columns[column].ignores_case;
        source.columns[old].has_peer_rules = source.columns[column].has_peer_rules;
    }
    Ok(())
}

fn identity(
    source: &Source,
    entry: &Entry<spec::Source>,
    of: &Text,
    fed: &[Arc<Element>],
) -> Result<Vec<ColumnIndex>> {
    // Of a hub and a reference with one name, the one that records deletions is meant.
    let recording = fed
        .iter()
        .filter(|element| element.storage() == Storage::Versions);
    let mut candidates: Vec<Arc<Element>> = recording
        .map(|element| element.parent().unwrap_or(element).clone())
        .collect();
    candidates.extend(
        fed.iter()
            .filter(|element| element.parent().is_none())
            .cloned(),
    );

    let what = "a hub, link or reference that this source feeds";
    let element = entry.file.find_element(of, what, &candidates, |_| true)?;

    // A key has many periods, so an event is about one of those.
    let has_its_periods = |satellite: &&Arc<Element>| {
        satellite.validity().is_some() && satellite.keyed().table == element.table
    };
    let element = fed.iter().find(has_its_periods).unwrap_or(&element);

    let Some(mut columns) = key_columns(source, element, fed) else {
        let message = format!(
            "`{of}` does not tell this source's rows apart, since it plays several roles in them; \
             name the link that has those"
        );
        return Err(entry.file.error(of, message));
    };

    // A constant tells no rows apart. It stays only if the key has nothing else.
    let varies = |column: &ColumnIndex| source.constant(*column).is_none();
    if columns.iter().any(varies) {
        columns.retain(varies);
    }

    // Positions are stored under this order, so neither reordering nor renaming the columns may change it.
    columns.sort_by_key(|&column| source.columns[column].first_name());
    columns.dedup();
    Ok(columns)
}

/// A hub's key may come from columns with other names, if it plays just one role.
fn key_columns(
    source: &Source,
    element: &Element,
    fed: &[Arc<Element>],
) -> Option<Vec<ColumnIndex>> {
    let columns = source.columns_of(element);
    let by_name: Option<Vec<_>> = element
        .business_key()
        .iter()
        .map(|field| columns[field])
        .collect();
    if by_name.is_some() {
        return by_name;
    }

    let mut of_roles: Vec<Vec<ColumnIndex>> = Vec::new();
    for link in fed {
        let columns = source.columns_of(link);

        for role in link.roles() {
            if role.hub.table == element.table {
                let key = role.fields.iter().filter_map(|field| columns[field]);
                of_roles.push(key.collect());
            }
        }
    }

    of_roles.dedup();
    let [only] = of_roles.try_into().ok()?;
    Some(only)
}

#[cfg(test)]
mod tests {
    use crate::index::ColumnIndex;
    use crate::model::Model;

    #[test]
    fn a_renamed_column_keeps_its_place_in_the_identity() {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: cdc, operation: { column: op, delete: D, of: k },
                               columns: { z: { was: a }, b: text, op: text } } },
               hubs: { k: { key: [z, b], from: s } } }",
        )
        .unwrap();

        assert_eq!(model.sources[0].identity(), [0, 1].map(ColumnIndex));
    }
}
