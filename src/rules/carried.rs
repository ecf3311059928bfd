//! What a later "as before" may need of a row of the source, and no table shows.
//!
//! Those are the values of untracked and shared columns, all values after an event that went into
//! quarantine, and the key of a deleted row if an insert may yet complete a key change.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::cdc::EventKind;
use super::events::{Event, Sequence};
use super::placeholders::{self, LastValues, OldKeys};
use super::positions::position;
use crate::hash::HashKey;
use crate::index::{ColumnIndex, Origin};
use crate::model::{Column, Element, Model, Source, Tie};
use crate::value::{Row, UNCHANGED};

/// What one row of the source carries on to later batches. It is stored beside the row's position.
/// Its JSON is part of the vault's format.
#[derive(Default, Serialize, Deserialize)]
pub struct Carried {
    is_live: bool,
    is_ahead: bool,
    values: BTreeMap<String, Option<String>>,
    /// For each column that the row's last event left as before, the position of the last event that
    /// gave it, in hex. It is empty if no event has.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    given_at: BTreeMap<String, String>,
}

/// The message for one of the [`overtaken_events`].
pub const OVERTAKEN: &str = "a later event has left one of its values \"as before\", and has taken an \
    older value than this; load its batch with --late and an --ldts before that of the later event, \
    or load a full copy with --as-snapshot";

/// Fills the sequences' cells as [`placeholders::fill`] does, and sets what each carries on to later
/// batches. `columns` are those that are [`always_carried`].
pub fn fill(
    source: &Source,
    columns: &[ColumnIndex],
    sequences: &mut [Sequence],
    old_keys: &OldKeys,
    last: &mut HashMap<HashKey, LastValues>,
) {
    let given_at = Vec::from_iter(sequences.iter().map(|sequence| given_at(source, sequence)));
    placeholders::fill(source, sequences, old_keys, last);

    let pairs_by_position = source
        .stream()
        .is_some_and(|stream| stream.pairs_key_changes);
    for (sequence, given_at) in sequences.iter_mut().zip(given_at) {
        let mut carried = Carried::new(source, columns, last.get(&sequence.row));
        carried.given_at = given_at;

        let deletion = sequence
            .last_event()
            .filter(|event| event.kind == EventKind::Delete);
        if let Some(event) = deletion.filter(|_| pairs_by_position) {
            for &column in source.identity() {
                carried.set(source, column, event.line.row.get(column));
            }
        }
        sequence.known.carried = carried.text();
    }
}

/// [`Carried::given_at`] after the sequence's events, which are not filled yet.
fn given_at(source: &Source, sequence: &Sequence) -> BTreeMap<String, String> {
    let mut given_at = Carried::read(&sequence.known.carried)
        .unwrap_or_default()
        .given_at;
    if !source.rules.order.spans_batches() {
        return given_at;
    }

    let mut position_before = &sequence.known.position[..];
    for event in &sequence.events {
        let columns = event
            .line
            .unchanged_columns()
            .filter(|_| event.kind == EventKind::Upsert);
        let still_given_at = columns.map(|column| {
            let column = &source.columns[column];
            let earlier = names(column).find_map(|name| given_at.remove(name));
            let position = earlier.unwrap_or_else(|| hex::encode(position_before));
            (column.name.to_string(), position)
        });
        given_at = still_given_at.collect();
        position_before = position(&source.rules.order, &event.order);
    }
    given_at
}

/// The stale events that give a column which the row has since left as before, and that are newer than
/// the event which that column was taken from.
pub fn suspect_events<'s>(
    source: &Source,
    sequence: &'s Sequence,
) -> Vec<(&'s Event, ColumnIndex)> {
    let is_upsert = |event: &&Event| event.kind == EventKind::Upsert;
    let mut suspects = Vec::new();

    for event in sequence.stale.iter().filter(is_upsert) {
        let position = hex::encode(position(&source.rules.order, &event.order));
        let carried = Carried::read(&sequence.known.carried).unwrap_or_default();

        for (name, given_at) in carried.given_at {
            if let Some(column) = source.column_once_named(&name)
                && !event.line.is_unchanged(column)
                && position > given_at
            {
                suspects.push((event, column));
            }
        }
    }
    suspects
}

/// Those of the [`suspect_events`] whose value is not the one that the row has.
pub fn overtaken_events(
    source: &Source,
    sequence: &Sequence,
    last: Option<&LastValues>,
) -> BTreeSet<Origin> {
    let differs = |(event, column): &(&Event, ColumnIndex)| {
        let held = last.map_or(Some(UNCHANGED), |last| last.values.get(*column));
        held != Some(UNCHANGED) && held != event.line.row.get(*column)
    };
    let suspects = suspect_events(source, sequence).into_iter();
    suspects
        .filter(differs)
        .map(|(event, _)| event.line.origin)
        .collect()
}

/// Whether a table has one row for each row of the source.
pub fn has_row_values(source: &Source, element: &Element) -> bool {
    let traits = element.traits();

    traits.notices_absence && !traits.has_members && source.tie(element) != Tie::Shared
}

/// The columns that some table takes, and that none keeps up to date for each row of the source.
pub fn always_carried(model: &Model, source: &Source) -> Vec<ColumnIndex> {
    let mut taken = Vec::new();
    let mut kept = Vec::new();

    for element in model.fed_by(source) {
        let columns = source.columns_of(element);
        taken.extend(columns.iter().flatten());

        if has_row_values(source, element) {
            let fields = element
                .identifying_fields()
                .iter()
                .chain(element.tracked.iter().copied());
            kept.extend(fields.filter_map(|field| columns[field]));
        }
    }

    let is_carried = |column: &ColumnIndex| {
        source.is_payload(*column) && taken.contains(column) && !kept.contains(column)
    };
    source.columns.keys().filter(is_carried).collect()
}

/// The names that a column may be carried under. It may have been renamed since the row's last event.
fn names(column: &Column) -> impl Iterator<Item = &str> {
    std::iter::once(&column.name)
        .chain(&column.was)
        .map(|name| &**name)
}

impl Carried {
    fn new(source: &Source, columns: &[ColumnIndex], last: Option<&LastValues>) -> Carried {
        let Some(last) = last else {
            return Carried::default();
        };

        let is_carried = |&column: &ColumnIndex| {
            if last.is_ahead {
                source.is_payload(column)
            } else {
                columns.contains(&column) && last.values.get(column) != Some(UNCHANGED)
            }
        };

        let mut carried = Carried {
            is_live: last.is_live,
            is_ahead: last.is_ahead,
            ..Carried::default()
        };
        for column in source.columns.keys().filter(is_carried) {
            carried.set(source, column, last.values.get(column));
        }
        carried
    }

    fn get(&self, column: &Column) -> Option<&Option<String>> {
        names(column).find_map(|name| self.values.get(name))
    }

    fn set(&mut self, source: &Source, column: ColumnIndex, value: Option<&str>) {
        let name = source.columns[column].name.to_string();

        self.values.insert(name, value.map(String::from));
    }

    /// Returns `None` for the empty text, which stands for no values.
    pub fn read(text: &str) -> Option<Carried> {
        serde_json::from_str(text).ok()
    }

    /// Whether it has values of its own. Otherwise only the tables say what the row is like.
    pub fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    fn text(&self) -> String {
        if self.values.is_empty() && self.given_at.is_empty() {
            return String::new();
        }

        serde_json::to_string(self).expect("texts are valid JSON")
    }

    pub fn identity(&self, source: &Source) -> Row {
        let value = |&column: &ColumnIndex| self.get(&source.columns[column])?.as_deref();

        source.identity().iter().map(value).collect()
    }

    /// Overwrites the values that the tables have given with the carried ones, which are newer.
    pub fn add_to(&self, source: &Source, last: &mut LastValues) {
        last.is_live |= self.is_live && self.has_values();
        last.is_ahead = self.is_ahead;

        for (index, column) in source.columns.iter_enumerated() {
            let Some(value) = self.get(column) else {
                continue;
            };

            // The column may have another type by now.
            let value = value
                .as_deref()
                .map(|text| column.ty.canonical(text).unwrap_or(UNCHANGED.into()));
            last.values.set(index, value.as_deref());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carried_value_survives_the_rename_of_its_column() {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: delta, columns: { k: text, new: { was: old } } } },
               hubs: { k: { key: k, from: s } } }",
        )
        .unwrap();
        let source = &model.sources[0];
        let stored = r#"{"is_live":true,"is_ahead":false,"values":{"old":"kept"}}"#;
        let mut last = LastValues::unknown(source);

        Carried::read(stored).unwrap().add_to(source, &mut last);

        assert_eq!(last.values.get(ColumnIndex(1)), Some("kept"));
    }
}
