//! Erasing in `restated_rows`, after the erasure has added its own.
//!
//! No old row goes, so `--known-at` still gives the same sums. Each loses its personal values, and
//! gets a pseudonym for every hash that those went into.

use std::collections::{BTreeMap, HashSet};

use serde_json::value::{RawValue, to_raw_value};

use super::traces::{Erasing, Traces};
use crate::error::{Error, Result};
use crate::hash::{HashKey, Tally};
use crate::index::FieldIndex;
use crate::ledger::{Digest, Entry, LoadId};
use crate::model::Element;
use crate::rules::routing::Route;
use crate::spill::KEYS_PER_STATEMENT;
use crate::store::restated::{self, OldRow};
use crate::store::rows;

/// An old row's columns. Their JSON stays as it is, since a parser would round long numbers.
type Columns = BTreeMap<String, Box<RawValue>>;

pub struct Scrubbing<'a> {
    pub erasing: Erasing<'a>,
    pub traces: &'a Traces,
    /// The erasure's own entry.
    pub entry: LoadId,
    pub hub: &'a Element,
    /// The hash keys of the people who are erased now.
    pub people: HashSet<HashKey>,
}

/// A table that has personal fields, with the keys of its old rows that are to be scrubbed.
struct Table<'a> {
    element: &'a Element,
    personal: BTreeMap<FieldIndex, Replacement>,
    keys: HashSet<HashKey>,
}

enum Replacement {
    Null,
    Token,
}

#[derive(Default)]
pub struct Scrubbed {
    /// How the digest of each entry's old rows of each table has changed.
    pub digests: Vec<Digest>,
    /// How many rows of earlier entries have changed.
    pub rows: u64,
}

impl Scrubbed {
    /// The erasure's entry must not keep a digest of its own old rows as they were before.
    pub fn correct(&mut self, entry: &mut Entry) {
        for own in self
            .digests
            .extract_if(.., |digest| digest.load_id == entry.load_id)
        {
            for restated in entry
                .restated
                .iter_mut()
                .filter(|restated| restated.table == own.table)
            {
                restated.old_rows += own.tally;
            }
        }
    }
}

impl<'a> Scrubbing<'a> {
    pub fn run(&self) -> Result<Scrubbed> {
        let mut tables = Vec::new();
        // The hash keys that were made of erased values, and that no table has any more.
        let mut vanished = HashSet::new();

        for element in &self.erasing.engine.model().elements {
            let mut table = Table {
                element,
                personal: self.personal_fields(element),
                keys: HashSet::new(),
            };
            if table.personal.is_empty() {
                continue;
            }
            table.keys = self.keys_to_scrub(&table)?;

            if table
                .personal
                .keys()
                .any(|&field| element.identifying_fields().contains(field))
            {
                vanished.extend(rows::absent_keys(
                    self.erasing.txn,
                    element.keyed(),
                    table.keys.clone(),
                )?);
            }
            tables.push(table);
        }

        let mut scrubbed = Scrubbed::default();
        for table in &tables {
            self.scrub_table(table, &vanished, &mut scrubbed)?;
        }
        Ok(scrubbed)
    }

    fn personal_fields(&self, element: &Element) -> BTreeMap<FieldIndex, Replacement> {
        let model = self.erasing.engine.model();
        let mut fields = BTreeMap::new();

        for source in &model.sources {
            for feed in Route::direct(model, source, |own| own.table == element.table).feeds {
                for (field, column) in element.fields.keys().zip(feed.columns) {
                    if let Some(column) = column
                        && source.is_personal(column)
                    {
                        let replacement = if source.needs_token(column) {
                            Replacement::Token
                        } else {
                            Replacement::Null
                        };
                        fields.insert(field, replacement);
                    }
                }
            }
        }

        fields
    }

    fn keys_to_scrub(&self, table: &Table) -> Result<HashSet<HashKey>> {
        let element = table.element;
        let traces = self.traces.tables.get(&element.table);
        let mut keys: HashSet<HashKey> = traces.iter().flat_map(|own| &own.keys).copied().collect();

        // An old row may have a key that no batch gives today, as after a rebuild. Then its values tell.
        let mut strays = Vec::new();
        restated::of_table(self.erasing.txn, element, |entry, row| {
            let columns = columns_of(&row)?;

            if entry == self.entry {
                keys.insert(row.key);
            } else if !self.erased_fields(table, &columns).is_empty() {
                strays.push((row.key, self.people_in(element, &columns)));
            }
            Ok(())
        })?;

        let txn = self.erasing.txn;
        let gone_from_table = rows::absent_keys(txn, element, strays.iter().map(|(key, _)| *key))?;
        let gone_from_hub = rows::absent_keys(
            txn,
            self.hub,
            strays.iter().flat_map(|(_, people)| people).copied(),
        )?;

        for (key, people) in strays {
            let may_be_erased =
                |person| self.people.contains(person) || gone_from_hub.contains(person);
            if gone_from_table.contains(&key)
                && (people.is_empty() || people.iter().any(may_be_erased))
            {
                keys.insert(key);
            }
        }
        Ok(keys)
    }

    /// The hub's keys that an old row has.
    fn people_in(&self, element: &Element, columns: &Columns) -> Vec<HashKey> {
        let roles = element
            .roles()
            .iter()
            .filter(|role| role.hub.table == self.hub.table);
        let names = roles.map(|role| &role.hk).chain([&self.hub.hk]);

        names
            .filter_map(|name| hash_in(columns.get(&**name)?))
            .collect()
    }

    /// Those of a row's personal fields that have an erased value.
    fn erased_fields(&self, table: &Table, columns: &Columns) -> Vec<(FieldIndex, String)> {
        let mut erased = Vec::new();

        for &field in table.personal.keys() {
            let own = &table.element.fields[field];
            let Some(json) = columns
                .get(&*own.name)
                .map(|json| json.get())
                .filter(|&json| json != "null")
            else {
                continue;
            };

            // A hub may have got its key from a column with another name.
            let is_erased = |value: &String| {
                self.traces
                    .values
                    .get(value)
                    .is_some_and(|columns| table.element.is_hub() || columns.contains(&own.name))
            };

            // A `jsonb` value is its own JSON, even if that is a string.
            let text = serde_json::from_str(json).unwrap_or_else(|_| json.to_string());
            let spellings = [own.ty.canonical(&text), own.ty.canonical(json)];
            let value = spellings.into_iter().flatten().find(is_erased);

            erased.extend(value.map(|value| (field, value)));
        }

        erased
    }

    fn scrub_table(
        &self,
        table: &Table,
        vanished: &HashSet<HashKey>,
        scrubbed: &mut Scrubbed,
    ) -> Result<()> {
        let txn = self.erasing.txn;
        let element = table.element;
        let mut changes: BTreeMap<LoadId, Tally> = BTreeMap::new();

        for keys in Vec::from_iter(table.keys.iter().copied()).chunks(KEYS_PER_STATEMENT) {
            let mut by_entry: BTreeMap<LoadId, Vec<OldRow>> = BTreeMap::new();

            for (entry, row) in restated::of_keys(txn, element, keys)? {
                let new = self.scrub_row(table, &row, vanished)?;

                *changes.entry(entry).or_default() += new.tally();
                *changes.entry(entry).or_default() += -row.tally();
                scrubbed.rows += u64::from(entry != self.entry && new.tally() != row.tally());
                by_entry.entry(entry).or_default().push(new);
            }

            restated::remove(txn, element, keys)?;
            for (entry, rows) in by_entry {
                restated::add(txn, entry, element, &rows)?;
            }
        }

        changes.retain(|_, tally| *tally != Tally::default());
        let digest = |(load_id, tally)| Digest {
            table: element.table.to_string(),
            load_id,
            tally,
        };
        scrubbed.digests.extend(changes.into_iter().map(digest));
        Ok(())
    }

    fn scrub_row(
        &self,
        table: &Table,
        row: &OldRow,
        vanished: &HashSet<HashKey>,
    ) -> Result<OldRow> {
        let keys = self.erasing.keys;
        let element = table.element;
        let mut columns = columns_of(row)?;

        let erased = self.erased_fields(table, &columns);
        for (field, value) in &erased {
            let own = &element.fields[*field];
            let token = match table.personal[field] {
                Replacement::Null => None,
                Replacement::Token => Some(keys.token(own.ty, value, element.ignores_case(*field))),
            };

            columns.insert(own.name.to_string(), raw(&token));
        }

        // A set's hashdiff covers all of its members.
        let has_erased_hashdiff = !erased.is_empty() || element.traits().has_members;
        for (name, json) in &mut columns {
            if let Some(hash) = hash_in(json)
                && (vanished.contains(&hash) || (name == "hashdiff" && has_erased_hashdiff))
            {
                let digits = hex::encode(keys.pseudonym(hash).significant_bytes());
                let prefix = if json.get().contains('\\') { "\\x" } else { "" };
                *json = raw(&Some(format!("{prefix}{digits}")));
            }
        }

        Ok(OldRow {
            key: if vanished.contains(&row.key) {
                keys.pseudonym(row.key)
            } else {
                row.key
            },
            ldts: row.ldts,
            json: row.json.as_ref().map(|_| as_jsonb_prints(columns)),
        })
    }
}

fn columns_of(row: &OldRow) -> Result<Columns> {
    let Some(json) = &row.json else {
        return Ok(Columns::new());
    };

    serde_json::from_str(json).map_err(|error| {
        Error::damaged("restated_rows: a row was changed by hand; restore it from a backup")
            .caused_by(error)
    })
}

/// A hash is hex digits, after `\x` if its column is a `bytea`.
fn hash_in(json: &RawValue) -> Option<HashKey> {
    let text: String = serde_json::from_str(json.get()).ok()?;
    let bytes = hex::decode(text.trim_start_matches("\\x")).ok()?;

    HashKey::from_bytes(&bytes)
}

fn raw(text: &Option<String>) -> Box<RawValue> {
    to_raw_value(text).expect("a text is valid JSON")
}

/// A row's digest is of the server's text, which has shorter names first.
fn as_jsonb_prints(columns: Columns) -> String {
    let mut columns = Vec::from_iter(columns);
    columns.sort_by_key(|(name, _)| name.len());

    let members = columns
        .into_iter()
        .map(|(name, value)| format!("{}: {value}", raw(&Some(name))));
    format!("{{{}}}", Vec::from_iter(members).join(", "))
}
