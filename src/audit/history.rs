//! Everything that the vault knows of one business key, in time order.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::erased;
use crate::answer::{Answer, Heading};
use crate::error::{Refusal, Result, list};
use crate::hash::{HashKey, Hasher};
use crate::model::{Element, Model, Place, Storage};
use crate::rules::keys::parse_hub_key;
use crate::store::answers::history::{HistoryRow, Query, RelatedTable, Restatement, has_key};
use crate::store::schema::Store;
use crate::store::{Txn, ledger};
use crate::value::{Fields, Row, Type, json};

/// The question of [`Vault::history`](crate::Vault::history).
///
/// ```
/// let ada = rawvault::History::of("customer", ["C001"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct History {
    hub: String,
    key: Vec<String>,
}

impl History {
    /// The history of one key of this hub. `key` has a value for each part of the hub's key, and
    /// the empty text is NULL.
    pub fn of(hub: &str, key: impl IntoIterator<Item = impl Into<String>>) -> History {
        History {
            hub: hub.into(),
            key: key.into_iter().map(Into::into).collect(),
        }
    }
}

pub fn history(store: &Store, question: &History, out: &mut dyn Answer) -> Result<()> {
    let hub = store.model.element(&question.hub, "hub", Element::is_hub)?;
    let business_key = parse_hub_key(hub, &question.key)?;

    let txn = store.read()?;
    if let Some(note) = erased::note_on_key(&store.model, &txn, hub, &business_key)? {
        out.note(note);
    }

    let query = Query {
        hub,
        key: find_key(&txn, hub, &business_key)?,
        tables: related_tables(&store.model, hub),
    };

    let has_phrases = out.is_for_people();
    out.begin(&[
        Heading::new("ldts", Type::Timestamptz),
        Heading::new("load_id", Type::Bigint),
        Heading::text("rsrc"),
        Heading::text("table"),
        Heading::text("change"),
        Heading::new("counter", Type::Integer),
        Heading::new("values", if has_phrases { Type::Text } else { Type::Jsonb }),
    ])?;

    // What a restatement has replaced stands after the rows that its load date has now.
    let restatements = query.restatements(&txn, &ledger::all(&txn, &store.model)?)?;
    let mut restatements = restatements.iter().peekable();

    query.read(&txn, |row| {
        while let Some(earlier) =
            restatements.next_if(|restatement| restatement.row.ldts < row.ldts)
        {
            out.row(&restated_line(earlier, has_phrases))?;
        }
        out.row(&line(row, has_phrases))
    })?;

    for rest in restatements {
        out.row(&restated_line(rest, has_phrases))?;
    }
    Ok(())
}

/// The hash key of a business key that the hub holds.
fn find_key(txn: &Txn, hub: &Element, business_key: &Row) -> Result<HashKey> {
    if let Some(key) = Hasher::default().key(hub, Fields::of(business_key))
        && has_key(txn, hub, key)?
    {
        return Ok(key);
    }

    let advice = if hub.ignore_case {
        "check its spelling"
    } else {
        "check its spelling and its letter case"
    };
    let key = hub.describe_key(business_key);
    Err(Refusal::Unanswerable(format!("{} has no key {key}; {advice}", hub.table)).into())
}

/// The hub, its satellites, the links that name it, and their satellites.
fn related_tables<'a>(model: &'a Model, hub: &Element) -> Vec<RelatedTable<'a>> {
    let mut tables = Vec::new();

    for element in &model.elements {
        let keyed = element.keyed();
        let mut fields = element.distinct_fields();

        if keyed.table == hub.table {
            // The hub's own satellites need not repeat the key that was asked for.
            fields.retain(|field| element.own_fields().contains(field.field));
        } else if keyed.roles().iter().all(|role| role.hub.table != hub.table) {
            continue;
        }
        tables.push(RelatedTable { element, fields });
    }

    tables
}

fn line(row: &HistoryRow, has_phrases: bool) -> Row {
    let element = row.table.element;
    let counter = match element.storage() {
        Storage::Counters => Some(row.counter.to_string()),
        Storage::Keys | Storage::Transactions | Storage::Versions => None,
    };

    Row::from_iter([
        Some(row.ldts.to_string().as_str()),
        Some(&row.load_id.to_string()),
        Some(&row.rsrc),
        Some(&element.table),
        Some(change(row)),
        counter.as_deref(),
        Some(&values(row, has_phrases)),
    ])
}

/// The line for a restated row. Its `load_id` is the entry of the restatement, and its values are the old ones.
fn restated_line(restatement: &Restatement, has_phrases: bool) -> Row {
    let Restatement { table, entry, row } = restatement;
    let old_row: BTreeMap<&str, &RawValue> = row
        .json
        .as_deref()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();

    let stored_here = table
        .fields
        .iter()
        .filter(|field| field.place == Place::Own);
    let columns = stored_here
        .map(|field| &*field.column)
        .chain(["counter", "deleted", "load_id"]);

    let mut members = Vec::new();
    for name in columns {
        match old_row.get(name) {
            Some(value) if has_phrases => members.push(format!("{name}={value}")),
            Some(value) => members.push(format!("{}: {value}", json::quote(name))),
            None => {}
        }
    }

    let values = match (has_phrases, members.is_empty()) {
        (true, true) => "was no row".into(),
        (true, false) => format!("was {}", list(members)),
        (false, _) => format!("{{{}}}", list(members)),
    };
    Row::from_iter([
        Some(row.ldts.to_string().as_str()),
        Some(&entry.to_string()),
        None,
        Some(&table.element.table),
        Some("restated"),
        None,
        Some(&values),
    ])
}

fn change(row: &HistoryRow) -> &'static str {
    let element = row.table.element;
    let is_removal = row.counter < 0;

    match element.storage() {
        Storage::Counters if is_removal => "reversed",
        Storage::Versions if is_removal => "deleted",
        Storage::Versions if element.traits().records_sightings => "seen",
        Storage::Versions => "version",
        Storage::Keys | Storage::Transactions | Storage::Counters => "added",
    }
}

/// The row's values in one cell: `city=Hull, age=30` for people, and else a JSON object.
fn values(row: &HistoryRow, has_phrases: bool) -> String {
    let mut members = Vec::new();

    for (field, text) in row.table.fields.iter().zip(row.values.iter()) {
        let value = text.map(|text| respelled(field.ty, text));
        let value = value.as_deref();

        members.push(if has_phrases {
            format!("{}={}", field.name, value.unwrap_or("NULL"))
        } else {
            let name = json::quote(&field.name);
            format!("{name}: {}", json::value(field.ty, value))
        });
    }

    if has_phrases {
        list(members)
    } else {
        format!("{{{}}}", list(members))
    }
}

/// The server's text of a value, spelled as in other answers.
fn respelled(ty: Type, text: &str) -> String {
    // An amount keeps its scale, as in `10.00`.
    if matches!(ty, Type::Numeric(_)) {
        return text.into();
    }

    // A value that no load can have written is still shown.
    ty.canonical(text).unwrap_or_else(|_| text.into())
}
