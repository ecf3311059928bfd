//! Erasing in the stored rows of loads that the journal cannot give, such as those of format 1.
//!
//! Those rows cannot be worked out again, so they are blanked and hashed anew. A version that then
//! equals the one before it stays.

use std::collections::{BTreeMap, BTreeSet};

use super::traces::{Erasing, Traces};
use crate::engine::restate::{Rewritten, Standing};
use crate::engine::rows::TableRow;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::ColumnIndex;
use crate::ledger::{Entry, Ledger};
use crate::model::{Element, Ident, Person, Source, Storage};
use crate::rules::erasure::Owner;
use crate::rules::routing::Route;
use crate::rules::{ghost, restatement};
use crate::spill::KEYS_PER_STATEMENT;
use crate::store::{TechnicalColumns, rows};
use crate::value::{FieldColumns, Fields, Ldts, Line, Row};

/// One way in which a table takes a person's columns.
struct Exposure<'a> {
    source: &'a Source,
    person: &'a Person,
    columns: FieldColumns,
    /// The table's keys that are an erased person's.
    keys: BTreeSet<HashKey>,
}

/// The last load that has fed a table, and cannot be replayed.
fn last_load<'a>(ledger: &'a Ledger, element: &Element) -> Option<&'a Entry> {
    let mut loads = restatement::loads_from(ledger, element, ghost::LDTS).into_iter();

    loads.rfind(|load| !restatement::can_replay(ledger, load, element))
}

/// It reads business keys from each table's parents, so no table may have changed yet.
pub fn search_all<'a>(
    erasing: Erasing<'a>,
    traces: &mut Traces,
) -> Result<BTreeMap<&'a Ident, Rewritten>> {
    let mut tables = BTreeMap::new();

    for element in &erasing.engine.model().elements {
        if let Some(rewritten) = search(erasing, element, traces)? {
            tables.insert(&element.table, rewritten);
        }
    }
    Ok(tables)
}

fn search(erasing: Erasing, element: &Element, traces: &mut Traces) -> Result<Option<Rewritten>> {
    let Some(last) = last_load(erasing.ledger, element) else {
        return Ok(None);
    };

    let mut exposures = exposures(erasing, element);
    for exposure in &mut exposures {
        exposure.find_keys(erasing, element, last)?;
    }
    let mut keys: BTreeSet<HashKey> = exposures
        .iter()
        .flat_map(|own| &own.keys)
        .copied()
        .collect();
    if keys.is_empty() {
        return Ok(None);
    }

    let given_loads = Standing::of(erasing.ledger, None).given_loads(element);
    let mut stored = Vec::new();
    for keys in Vec::from_iter(keys.iter().copied()).chunks(KEYS_PER_STATEMENT) {
        rows::with_business_keys(
            erasing.txn,
            element,
            Some(keys),
            last.ldts,
            |technical, fields| {
                stored.extend(given_loads.contains(&technical.load_id).then(|| TableRow {
                    technical: technical.clone(),
                    fields: fields.clone(),
                }));
                Ok(())
            },
        )?;
    }

    for row in &mut stored {
        traces.add_row(element, row.technical.key, Fields::of(&row.fields));
        for exposure in &exposures {
            exposure.erase(erasing, row, traces);
        }
        hash_anew(element, row);
        traces.add_row(element, row.technical.key, Fields::of(&row.fields));

        keys.insert(row.technical.key);
    }

    Ok(Some(Rewritten {
        keys: Vec::from_iter(keys),
        rows: merged(element, stored),
    }))
}

fn exposures<'a>(erasing: Erasing<'a>, element: &Element) -> Vec<Exposure<'a>> {
    let model = erasing.engine.model();
    let mut exposures = Vec::new();

    for source in model
        .sources
        .iter()
        .filter(|source| element.sources.contains(&source.name))
    {
        for feed in Route::direct(model, source, |own| own.table == element.table).feeds {
            for person in erasing.eraser(source).persons {
                if feed
                    .columns
                    .iter()
                    .flatten()
                    .any(|&column| person.owns(column))
                {
                    exposures.push(Exposure {
                        source,
                        person,
                        columns: feed.columns.clone(),
                        keys: BTreeSet::new(),
                    });
                }
            }
        }
    }

    exposures
}

impl<'a> Exposure<'a> {
    fn has_person_key(&self) -> bool {
        has_all(&self.columns, self.person.key.iter().copied())
    }

    /// A table without the person's key, such as an order's satellite, needs another that has both.
    fn find_keys(&mut self, erasing: Erasing<'a>, element: &Element, last: &Entry) -> Result<()> {
        let own_key = &self.columns[element.identifying_fields().indexes()];
        let needed = || own_key.iter().flatten().chain(&self.person.key).copied();

        let mut candidates = vec![(element, self.columns.clone())];
        candidates.extend(
            erasing
                .engine
                .model()
                .fed_by(self.source)
                .map(|other| (other, self.source.columns_of(other))),
        );
        let Some((witness, columns)) = candidates
            .into_iter()
            .find(|(_, columns)| has_all(columns, needed()))
        else {
            return Err(restatement::not_in_journal(erasing.ledger, last, element));
        };

        let mut eraser = erasing.eraser(self.source);
        let mut hasher = Hasher::default();
        let mut keys = BTreeSet::new();
        rows::with_business_keys(erasing.txn, witness, None, Ldts::OPEN, |_, fields| {
            let line = as_line(self.source, &columns, fields);

            if eraser.owner(self.person, &line) == Owner::Erased {
                keys.extend(hasher.key(
                    element.keyed(),
                    Fields::in_columns(&line.row, &self.columns, false),
                ));
            }
            Ok(())
        })?;

        self.keys = keys;
        Ok(())
    }

    fn erase(&self, erasing: Erasing<'a>, row: &mut TableRow, traces: &mut Traces) {
        let mut eraser = erasing.eraser(self.source);
        let mut line = as_line(self.source, &self.columns, &row.fields);

        let is_theirs = if self.has_person_key() {
            eraser.owner(self.person, &line) == Owner::Erased
        } else {
            self.keys.contains(&row.technical.key)
        };
        if is_theirs {
            traces.add_values(self.source, self.person, &line);
            eraser.erase(self.person, &mut line);

            let fields = self.columns.iter().zip(row.fields.iter());
            row.fields = fields
                .map(|(column, old)| column.map_or(old, |column| line.row.get(column)))
                .collect();
        }
    }
}

fn has_all(columns: &FieldColumns, mut needed: impl Iterator<Item = ColumnIndex>) -> bool {
    needed.all(|column| columns.contains(&Some(column)))
}

/// A stored row as a line of its source, as far as it has the columns.
fn as_line(source: &Source, columns: &FieldColumns, fields: &Row) -> Line {
    let mut line = Line::default();
    line.row.reset(source.columns.len());

    for (column, value) in columns.iter().zip(fields.iter()) {
        if let Some(column) = column
            && value.is_some()
        {
            line.row.set(*column, value);
        }
    }
    line
}

fn hash_anew(element: &Element, TableRow { technical, fields }: &mut TableRow) {
    let fields = Fields::of(fields);
    let mut hasher = Hasher::default();

    // Another tool's rules give no key only for parts that they take as empty, which no token is.
    technical.key = hasher.key(element.keyed(), fields).unwrap_or(technical.key);
    for (key, role) in technical.roles.iter_mut().zip(element.roles()) {
        *key = hasher.role(role, fields).unwrap_or(*key);
    }
    if element.storage().has_hashdiff() {
        technical.hashdiff = hasher.hashdiff(element, fields);
    }
}

/// Rows that only their personal values told apart become one.
fn merged(element: &Element, rows: Vec<TableRow>) -> Vec<TableRow> {
    let mut versions: BTreeMap<_, Vec<TableRow>> = BTreeMap::new();
    for row in rows {
        let TechnicalColumns {
            key,
            ldts,
            seq,
            load_id,
            ..
        } = row.technical;
        versions
            .entry((key, ldts, seq, load_id))
            .or_default()
            .push(row);
    }

    let mut merged = Vec::new();
    for mut rows in versions.into_values() {
        if element.storage() == Storage::Counters {
            rows[0].technical.counter = rows.iter().map(|row| row.technical.counter).sum();
            rows.truncate(usize::from(rows[0].technical.counter != 0));
        } else if element.traits().has_members {
            form_set(&mut rows);
        }
        merged.extend(rows);
    }
    merged
}

/// Each row has its own hashdiff so far, and gets that of the set.
fn form_set(members: &mut Vec<TableRow>) {
    members.sort_by_key(|row| row.technical.hashdiff);
    members.dedup_by_key(|row| row.technical.hashdiff);

    let hashdiff = Hasher::set(members.iter().map(|row| row.technical.hashdiff));
    for (row, member) in members.iter_mut().zip(1..) {
        row.technical.hashdiff = hashdiff;
        row.technical.member = member;
    }
}
