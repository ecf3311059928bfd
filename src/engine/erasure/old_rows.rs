//! Erasing in `restated_rows`, after the erasure has added its own.
//!
//! No old row goes, so `--known-at` still gives the same sums. Each loses its personal values, and
//! gets a pseudonym for every hash that those went into.

use std::collections::{BTreeMap, HashSet};

use serde_json::value::{RawValue, to_raw_value};

use super::personal_columns::{OwnerColumns, PersonalColumn, personal_columns};
use super::traces::{Erasing, Traces};
use crate::error::{Error, Result};
use crate::hash::{HashKey, Tally};
use crate::ledger::{Digest, Entry, LoadId};
use crate::model::{Element, Ident};
use crate::rules::erasure::is_token;
use crate::spill::KEYS_PER_STATEMENT;
use crate::store::restated::{self, OldRow};
use crate::store::rows;
use crate::value::Row;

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
    /// By each name that they may have in an old row.
    personal: BTreeMap<String, PersonalColumn>,
    keys: HashSet<HashKey>,
}

/// A cell of an old row that has an erased value.
struct ErasedCell<'t> {
    /// The column's name in that row.
    name: &'t str,
    column: &'t PersonalColumn,
    value: String,
    /// The row itself says that the value is an erased person's.
    is_theirs: bool,
}

#[derive(Default)]
pub struct Scrubbed {
    /// How the digest of each entry's old rows of each table has changed.
    pub digests: Vec<Digest>,
    /// How many rows of earlier entries have changed.
    pub rows: u64,
}

impl Scrubbed {
    /// Moves the changes to the erasure's own old rows into its entry. The entry must not keep a
    /// digest of those rows as they were before the scrubbing.
    pub fn correct(&mut self, entry: &mut Entry) {
        for digest in self
            .digests
            .extract_if(.., |digest| digest.load_id == entry.load_id)
        {
            for restated in entry
                .restated
                .iter_mut()
                .filter(|restated| restated.table == digest.table)
            {
                restated.old_rows += digest.tally;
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
                personal: personal_columns(self.erasing, self.hub, element),
                keys: HashSet::new(),
            };
            if table.personal.is_empty() {
                continue;
            }
            table.keys = self.keys_to_scrub(&table)?;

            let is_identifying = |column: &PersonalColumn| {
                column
                    .field
                    .is_some_and(|field| element.identifying_fields().contains(field))
            };
            if table.personal.values().any(is_identifying) {
                vanished.extend(rows::absent_keys(
                    self.erasing.txn,
                    element.hash_owner(),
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

    fn erased_cells<'t>(
        &self,
        table: &'t Table,
        key: HashKey,
        columns: &Columns,
    ) -> Vec<ErasedCell<'t>> {
        // A period has a key of its own, and its parent's in a column.
        let parents = table
            .element
            .validity()
            .map(|_| self.people_in(table.element, columns));
        let described = parents
            .and_then(|keys| keys.first().copied())
            .unwrap_or(key);
        let mut erased = Vec::new();

        for (name, column) in &table.personal {
            let Some(json) = columns
                .get(name)
                .map(|json| json.get())
                .filter(|&json| json != "null")
            else {
                continue;
            };

            let is_erased = |value: &String| {
                let columns = self.traces.values.get(value);
                columns
                    .is_some_and(|columns| table.element.is_hub() || columns.contains(&column.name))
            };

            // A `jsonb` value is its own JSON, even if that is a string.
            let text = serde_json::from_str(json).unwrap_or_else(|_| json.to_string());
            let spellings = [column.ty.canonical(&text), column.ty.canonical(json)];
            let value = spellings.into_iter().flatten().find(is_erased);

            // The journal may no longer have the value as an earlier model has read or derived it.
            let describes_them = column.is_of_the_key && self.people.contains(&described);
            let names_them = |owner| self.is_erased_owner(table.element, owner, columns);
            let is_theirs = (describes_them || column.owners.iter().any(names_them))
                && !is_token(column.ty, &text);
            if let Some(value) = value.or(is_theirs.then_some(text)) {
                erased.push(ErasedCell {
                    name,
                    column,
                    value,
                    is_theirs,
                });
            }
        }
        erased
    }

    fn is_erased_owner(&self, element: &Element, owner: &OwnerColumns, columns: &Columns) -> bool {
        let cell = |name: &Ident| {
            let renamed = element.renamed_columns().into_iter();
            let mut former_names = renamed.filter(|(_, today)| today == name);

            let under_former_name =
                || former_names.find_map(|(former, _)| columns.get(&former[..]));
            columns.get(&name[..]).or_else(under_former_name)
        };

        match owner {
            OwnerColumns::HashKey(name) => {
                let key = cell(name).and_then(|json| hash_in(json));
                key.is_some_and(|key| self.people.contains(&key))
            }
            OwnerColumns::BusinessKey(names) => {
                let parts = names.iter().map(|name| restated::text_of(cell(name)?));
                let key = Row::from_iter(parts);
                self.erasing.keys.erased_by(self.hub, &key).is_some()
            }
        }
    }

    fn keys_to_scrub(&self, table: &Table) -> Result<HashSet<HashKey>> {
        let element = table.element;
        let traces = self.traces.tables.get(&element.table);
        let mut keys: HashSet<HashKey> = traces
            .iter()
            .flat_map(|trace| &trace.keys)
            .copied()
            .collect();

        // An old row may have a key that no batch gives today, as after a rebuild. Then its values tell.
        let mut strays = Vec::new();
        restated::of_table(self.erasing.txn, element, |entry, row| {
            let columns = columns_of(&row)?;

            let erased = self.erased_cells(table, row.key, &columns);
            let people = self.people_in(element, &columns);

            // The journal's rows do not lead to a column that the table has lost.
            let has_lost_one = erased.iter().any(|cell| cell.column.field.is_none());
            let may_be_theirs =
                people.is_empty() || people.iter().any(|person| self.people.contains(person));

            if entry == self.entry
                || erased.iter().any(|cell| cell.is_theirs)
                || (has_lost_one && may_be_theirs)
                || (!erased.is_empty() && self.people.contains(&row.key))
            {
                keys.insert(row.key);
            } else if !erased.is_empty() {
                strays.push((row.key, people));
            }
            Ok(())
        })?;

        // A stray row is scrubbed if its key has left the table, unless it names only other people
        // who are still in the hub.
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
        let mut names = Vec::from_iter(
            roles
                .map(|role| role.hk.clone())
                .chain([self.hub.hk.clone()]),
        );
        for (former, today) in element.renamed_columns() {
            if names.contains(&today) {
                names.push(former);
            }
        }
        names
            .iter()
            .filter_map(|name| hash_in(columns.get(&name[..])?))
            .collect()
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

        let erased = self.erased_cells(table, row.key, &columns);
        for ErasedCell {
            name,
            column,
            value,
            ..
        } in &erased
        {
            let token = column
                .needs_token
                .then(|| keys.token(column.ty, value, column.ignores_case));
            columns.insert(name.to_string(), raw(&token));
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

/// Prints a row as PostgreSQL prints `jsonb`, with shorter names first. A row's digest is of that text.
fn as_jsonb_prints(columns: Columns) -> String {
    let mut columns = Vec::from_iter(columns);
    columns.sort_by_key(|(name, _)| name.len());

    let members = columns
        .into_iter()
        .map(|(name, value)| format!("{}: {value}", raw(&Some(name))));
    format!("{{{}}}", Vec::from_iter(members).join(", "))
}
