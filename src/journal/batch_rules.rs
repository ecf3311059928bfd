//! The rules that a batch was loaded by, as rules of today's source.

use jiff::tz::TimeZone;

use super::header::{Description, JournalDelivery, JournalRsrc};
use crate::index::ColumnIndex;
use crate::model::{Delivery, OldKeyPart, OperationWords, Order, Rsrc, Source, Stream, Window};
use crate::value::Type;

/// Gives `source` the rules of a batch, which has no values for the `lacking` columns. Returns `None`
/// if the rules name a column or a time zone that is not known.
pub fn set_rules(
    source: &mut Source,
    description: &Description,
    lacking: &[ColumnIndex],
) -> Option<()> {
    let today = source.clone();
    let find = |name: &String| today.column_once_named(name);
    let find_all = |names: &[String]| names.iter().map(find).collect::<Option<Vec<_>>>();
    let find_optional = |name: &Option<String>| match name {
        Some(name) => find(name).map(Some),
        None => Some(None),
    };

    let find_part = |[column, old]: &[String; 2]| {
        Some(OldKeyPart {
            column: find(column)?,
            old: find(old)?,
        })
    };

    // Today's `operation.of` holds for all batches that have its columns.
    let is_lacking = |column| lacking.contains(column);
    let has_todays_identity = today.stream().is_some() && !today.identity().iter().any(is_lacking);

    source.rules.delivery = match &description.delivery {
        JournalDelivery::Snapshot => Delivery::Snapshot,
        JournalDelivery::Delta => Delivery::Delta,
        JournalDelivery::Cdc {
            identity,
            operation,
            words,
            deleted_if_set,
            unchanged,
            pairs_key_changes,
            unchanged_if_absent,
            old_key,
        } => Delivery::Cdc(Box::new(Stream {
            identity: if has_todays_identity {
                today.identity().to_vec()
            } else {
                find_all(identity)?
            },
            operation: find_optional(operation)?,
            words: words_today(
                words,
                find_optional(operation)?.map(|column| today.columns[column].ty),
            ),
            deleted_if_set: find_optional(deleted_if_set)?,
            pairs_key_changes: *pairs_key_changes,
            unchanged: unchanged.clone(),
            unchanged_if_absent: *unchanged_if_absent,
            old_key: old_key.iter().map(find_part).collect::<Option<_>>()?,
            // Debezium's settings matter only for reading files.
            debezium: None,
        })),
    };
    source.rules.rsrc = match &description.rsrc {
        JournalRsrc::Constant(text) => Rsrc::Constant(text.clone()),
        JournalRsrc::Column(column) => Rsrc::Column(find(column)?),
        JournalRsrc::File => Rsrc::File,
    };

    source.rules.scope = find_all(&description.scope)?;
    source.rules.window = find_optional(&description.window)?.map(|column| Window {
        column,
        last: None,
        each: description.periods.as_ref().map(|periods| periods.each),
    });
    if let Some(periods) = &description.periods {
        source.timezone = periods
            .timezone
            .as_deref()
            .map(TimeZone::get)
            .transpose()
            .ok()?;
    }
    source.rules.order = Order {
        columns: find_all(&description.order_by)?,
        by_line: description.by_line,
    };
    source.rules.quarantine = description.quarantine;
    source.rules.as_snapshot = description.coverage.as_snapshot;

    // A missing operation is no fault now. Such a row was accepted or refused when it arrived.
    for column in source.operation_columns() {
        source.columns[column].optional = true;
    }
    Some(())
}

/// Adds each word as the operation's column spells it today, since that column may have got another type.
fn words_today(stored: &OperationWords, ty: Option<Type>) -> OperationWords {
    let mut words = stored.clone();
    let Some(ty) = ty else {
        return words;
    };

    for list in [
        &mut words.delete,
        &mut words.upsert,
        &mut words.truncate,
        &mut words.before,
    ] {
        for word in list.clone() {
            list.extend(ty.canonical(&word).ok().filter(|today| *today != word));
        }
    }
    words
}
