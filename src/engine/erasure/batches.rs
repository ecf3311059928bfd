//! Erasing in the journal. That includes the batches that were undone or replaced.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::request::People;
use super::traces::{Erasing, Identity, QuarantinedLine, Traces};
use crate::engine::restate::conversion_of;
use crate::error::{Refusal, Result, list};
use crate::hash::Hasher;
use crate::index::{ColumnIndex, Origin};
use crate::journal::{self, Conversion, Reader, Replacements};
use crate::ledger::{Coverage, Entry, JournalRef};
use crate::model::{Element, Ident, Person, Source};
use crate::rules::admission::Admission;
use crate::rules::erasure::{ErasedKeys, Owner};
use crate::rules::events::row_by;
use crate::rules::routing::Route;
use crate::rules::sought_texts::Signs;
use crate::source::Eraser;
use crate::value::{Fields, Line, Row, Unreadable};

/// A stored batch, with those of its rows that may have to change.
pub struct Batch<'a> {
    load: &'a Entry,
    /// Today's source, with the columns that only this batch has.
    source: Source,
    conversion: Conversion,
    /// The erased keys, also as this batch spells them.
    keys: Cow<'a, ErasedKeys>,
    suspects: Vec<(Origin, Vec<u8>)>,
}

/// One thread's share of the search in a batch.
struct Searcher<'a> {
    eraser: Eraser<'a>,
    line: Line,
    suspects: Vec<(Origin, Vec<u8>)>,
}

/// Reads every batch that has personal columns, oldest first, and notes the erased people's values.
pub fn search<'a>(
    erasing: Erasing<'a>,
    people: &People,
    traces: &mut Traces,
) -> Result<Vec<Batch<'a>>> {
    let _span = tracing::info_span!("search the journal").entered();
    let Erasing {
        engine,
        txn,
        ledger,
        ..
    } = erasing;
    let mut batches = Vec::new();

    for journal in ledger.all_journals() {
        let Some(load) = ledger.load(journal.load_id) else {
            continue;
        };
        let Ok(source) = engine.model().source(&load.source) else {
            continue;
        };
        if erasing.eraser(source).persons.is_empty() {
            continue;
        }

        let conversion = conversion_of(engine.model(), txn, load, journal)?;
        let mut batch = Batch {
            load,
            source: Source {
                columns: conversion.source.columns.clone(),
                persons: conversion.source.persons.clone(),
                ..source.clone()
            },
            keys: keys_as_spelled_in(&conversion, erasing, people),
            conversion,
            suspects: Vec::new(),
        };
        batch.check_has_keys(erasing)?;
        batch.find_suspects(erasing)?;
        batch.note_values(erasing, traces)?;
        batches.push(batch);
    }

    Ok(batches)
}

/// Returns the batches that were stored anew, and how many rows have changed.
pub fn rewrite(
    erasing: Erasing,
    batches: &[Batch],
    signs: &Signs,
    traces: &mut Traces,
) -> Result<(Vec<JournalRef>, u64)> {
    let _span = tracing::info_span!("rewrite the journal").entered();

    // For each source, every identity that its streams have had, by the columns' names.
    let mut identities: BTreeMap<&Ident, BTreeSet<Vec<&Ident>>> = BTreeMap::new();
    for source in batches.iter().map(|batch| &batch.conversion.source) {
        let names = source
            .identity()
            .iter()
            .map(|&column| &source.columns[column].name);
        let of_source = identities.entry(&source.name).or_default();
        of_source.extend(source.stream().map(|_| names.collect()));
    }

    let mut rewritten = Vec::new();
    let mut rows = 0;

    for batch in batches {
        let replacements =
            batch.replacements(erasing, &identities[&batch.source.name], signs, traces)?;
        rows += batch
            .suspects
            .iter()
            .filter(|(_, bytes)| replacements.contains_key(bytes))
            .count() as u64;

        let journal = &batch.conversion.journal;
        let new = journal::rewrite(
            erasing.txn,
            &erasing.engine.workspace,
            journal,
            &replacements,
            &rewritten,
        )?;
        rewritten.extend(new);
    }

    Ok((rewritten, rows))
}

/// A batch that was stored under an earlier type of the key has lost that key's spelling. It has `007` as `7`.
/// Standing batches are left alone, since there `7` is a person whom the hub has, and who can be erased by that key.
fn keys_as_spelled_in<'a>(
    conversion: &Conversion,
    erasing: Erasing<'a>,
    people: &People,
) -> Cow<'a, ErasedKeys> {
    let mut keys = Cow::Borrowed(erasing.keys);
    let mut standing = erasing.ledger.batches();
    if standing.any(|(_, journal)| journal.is_version_of(&conversion.journal)) {
        return keys;
    }

    let is_doubtful = |column: &ColumnIndex| conversion.doubtful.contains(column);

    for person in &conversion.source.persons {
        if person.hub != people.hub.name || !person.key.iter().any(is_doubtful) {
            continue;
        }

        for key in &people.keys {
            let as_stored = |(&column, part): (&ColumnIndex, Option<&str>)| {
                let stored_type = conversion.stored_type(column)?;
                stored_type.canonical(part?).ok()
            };
            let stored_key = person.key.iter().zip(key.iter()).map(as_stored).collect();
            keys.to_mut().add_spelling(people.hub, key, &stored_key);
        }
    }
    keys
}

impl<'a> Batch<'a> {
    fn eraser(&self, erasing: Erasing) -> Eraser<'_> {
        Eraser::new(erasing.engine.model(), &self.source, &self.keys)
    }

    fn check_has_keys(&self, erasing: Erasing<'a>) -> Result<()> {
        let lacking = &self.conversion.lacking;

        for person in self.eraser(erasing).persons {
            let has_values = person
                .declared
                .iter()
                .any(|column| !lacking.contains(column));

            if has_values && person.key.iter().any(|column| lacking.contains(column)) {
                let key = list(
                    person
                        .key
                        .iter()
                        .map(|&column| &self.source.columns[column].name),
                );
                return Err(Refusal::Unanswerable(format!(
                    "the journal of {} has personal values, but not the key {key} that says whose \
                     they are; make them `personal` to a hub that it names",
                    self.load.describe()
                ))
                .into());
            }
        }
        Ok(())
    }

    fn find_suspects(&mut self, erasing: Erasing<'a>) -> Result<()> {
        let workspace = &erasing.engine.workspace;
        let new_searcher = |_| Searcher {
            eraser: self.eraser(erasing),
            line: Line::default(),
            suspects: Vec::new(),
        };
        let mut searchers: Vec<Searcher> = (0..workspace.threads).map(new_searcher).collect();

        let rows = Reader::new(erasing.txn, workspace).without_base(&self.conversion.journal)?;
        rows.read(&mut searchers, |searcher, origin, bytes| {
            let line = &mut searcher.line;
            self.conversion.decode(origin, bytes, line)?;

            // A bad row or an event may be someone's although it does not show their key.
            let is_suspect = match searcher.eraser.owner_of_line(line) {
                Owner::Erased => true,
                Owner::Unknown => line.was_quarantined || self.conversion.source.stream().is_some(),
                Owner::Other => line.was_quarantined,
            };
            if is_suspect {
                searcher.suspects.push((origin, bytes.to_vec()));
            }
            Ok(())
        })?;

        self.suspects = searchers
            .into_iter()
            .flat_map(|searcher| searcher.suspects)
            .collect();
        Ok(())
    }

    fn note_values(&self, erasing: Erasing<'a>, traces: &mut Traces) -> Result<()> {
        let mut eraser = self.eraser(erasing);
        let mut line = Line::default();

        for (origin, bytes) in &self.suspects {
            self.conversion.decode(*origin, bytes, &mut line)?;

            for person in eraser.persons_with(Owner::Erased, &line) {
                traces.marks.insert(eraser.mark(person, &line));
                traces.add_values(&self.source, person, &line);
                traces.add_values(&self.source, person, &self.stored_line(bytes));
                traces.identities.extend(self.identity(&line));
            }

            if line.was_quarantined {
                let owner = eraser.owner_of_line(&line);
                traces
                    .quarantined
                    .insert(self.quarantined_line(*origin), owner);
            }
        }
        Ok(())
    }

    /// A table's old rows may have the values that an earlier model has read or derived.
    fn stored_line(&self, bytes: &[u8]) -> Line {
        Line {
            row: self.conversion.stored_row(bytes),
            ..Line::default()
        }
    }

    fn quarantined_line(&self, origin: Origin) -> QuarantinedLine {
        QuarantinedLine {
            load_id: self.load.load_id,
            file: self.conversion.file_name(origin.file()).into(),
            line: origin.line(),
        }
    }

    /// Which of a stream's rows a line is about.
    fn identity(&self, line: &Line) -> Option<(Ident, Identity)> {
        let stream = self.source.stream().or(self.conversion.source.stream())?;
        let values = stream
            .identity
            .iter()
            .map(|&column| line.row.get(column).map(String::from));

        Some((self.source.name.clone(), values.collect()))
    }

    /// The new bytes for each suspect that changes. It notes in `traces` which rows of the tables
    /// those concern, and which rows of the source by each of the `identities` that its streams have had.
    fn replacements(
        &self,
        erasing: Erasing<'a>,
        identities: &BTreeSet<Vec<&Ident>>,
        signs: &Signs,
        traces: &mut Traces,
    ) -> Result<Replacements> {
        // Each line is to show its keys in all tables, whatever its batch's rules made of it.
        let source = &self.conversion.source;
        let elements = erasing.engine.model().elements.iter().map(AsRef::as_ref);
        let is_fed = |element: &&Element| {
            element.sources.contains(&source.name)
                || erasing.ledger.has_fed(self.load.load_id, &element.table)
        };
        let route = Route::among(source, &Vec::from_iter(elements.filter(is_fed)), |_| true);
        let no_coverage = Coverage::default();
        let mut admission = Admission::new(source, &route, &no_coverage);

        let mut eraser = self.eraser(erasing);
        let mut replacements = Replacements::new();
        let mut before = Line::default();

        for (origin, bytes) in &self.suspects {
            self.conversion.decode(*origin, bytes, &mut before)?;
            let after = self.erased(&mut eraser, &before, signs, traces);

            if !before.row.iter().eq(after.row.iter()) {
                replacements.insert(
                    bytes.clone(),
                    self.conversion.recode(bytes, &before.row, &after.row),
                );
                for identity in identities {
                    let columns = identity.iter().map(|name| source.column(name));
                    let Some(columns) = columns.collect::<Option<Vec<_>>>() else {
                        continue;
                    };
                    let rows = [&before, &after]
                        .map(|line| row_by(source, &columns, &mut Hasher::default(), line));
                    traces.note_vanished(rows);
                    traces
                        .stream_rows
                        .entry(source.name.clone())
                        .or_default()
                        .extend(rows);
                }
                note_keys(&route, &mut admission, &before, &after, traces);
            } else if has_unreadable_value(&eraser.persons_with(Owner::Erased, &before), &before) {
                // The journal may still have a value that does not fit its column's type today.
                // The line shows NULL for it, so no table changes.
                let recoded = self.conversion.recode(bytes, &before.row, &after.row);
                if recoded != *bytes {
                    replacements.insert(bytes.clone(), recoded);
                }
            }
        }

        Ok(replacements)
    }

    /// A line without the erased people's values.
    fn erased(
        &self,
        eraser: &mut Eraser,
        before: &Line,
        signs: &Signs,
        traces: &mut Traces,
    ) -> Line {
        let text = Vec::from_iter(before.row.iter().flatten()).join(",");
        let is_of_their_row = self
            .identity(before)
            .is_some_and(|identity| traces.identities.contains(&identity));

        // A line with no readable key is theirs if its row of the stream is, or if its text shows a sign of them.
        let mut persons = eraser.persons_with(Owner::Erased, before);
        if is_of_their_row || (before.was_quarantined && signs.any_in(&text)) {
            persons.extend(eraser.persons_with(Owner::Unknown, before));
        }

        if before.was_quarantined && !persons.is_empty() {
            let line = self.quarantined_line(before.origin);
            traces.quarantined.insert(line, Owner::Erased);
        }

        let mut after = before.clone();
        for person in persons {
            traces.add_values(&self.source, person, before);
            eraser.erase(person, &mut after);
        }

        // In a bad row, a value may have slipped into any column.
        if before.was_quarantined && signs.both_in(&text) {
            for column in self.source.columns.keys() {
                if signs.values.are_in(after.row.text(column)) {
                    eraser.erase_cell(column, &mut after);
                }
            }
        }
        after
    }
}

/// Whether a column of one of these persons could not be read.
fn has_unreadable_value(persons: &[&Person], line: &Line) -> bool {
    line.faults.iter().any(|fault| match fault.unreadable {
        Unreadable::Column(column) => persons.iter().any(|person| person.owns(column)),
        Unreadable::Nothing | Unreadable::Row => false,
    })
}

/// Notes a line's old and new key in each table that takes one of its changed values.
fn note_keys(
    route: &Route,
    admission: &mut Admission,
    before: &Line,
    after: &Line,
    traces: &mut Traces,
) {
    let has_changed = |&column: &_| before.row.get(column) != after.row.get(column);

    let [old_rows, new_rows] = [before, after].map(|line| {
        let mut line = line.clone();
        admission.find_all_keys(&mut line);

        let rows = admission.keyed_rows(&line.row);
        Vec::from_iter(
            rows.map(|keyed| (keyed.target, keyed.key, Row::from_iter(keyed.fields.iter()))),
        )
    });

    // An erased part of a key gets a token, so both lines give the same tables a row.
    for ((target, old_key, old), (_, new_key, new)) in old_rows.iter().zip(&new_rows) {
        let element = route.targets[*target];
        let mut feeds = route.feeds.iter().filter(|feed| feed.target == *target);

        if feeds.any(|feed| feed.columns.iter().flatten().any(has_changed)) {
            traces.add_change(
                element,
                [(*old_key, Fields::of(old)), (*new_key, Fields::of(new))],
            );
        }
        if element.is_hub() {
            traces
                .hub_keys
                .entry(element.table.clone())
                .or_default()
                .insert(*old_key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;
    use crate::value::Fault;

    #[test]
    fn only_a_fault_in_a_personal_column_hides_a_value() {
        let yaml = "
sources:
  shop:
    delivery: snapshot
    columns:
      customer_no: text
      phone: { type: integer, personal: customer }
      price: integer
hubs:
  customer: { key: customer_no }
satellites:
  details: { of: customer, from: shop, columns: [price] }
";
        let model = Model::from_yaml(yaml).unwrap();
        let source = &model.sources[0];
        let persons = Vec::from_iter(&source.persons);
        let with_fault_in = |name| Line {
            faults: vec![Fault {
                unreadable: Unreadable::Column(source.column(name).unwrap()),
                message: String::new(),
            }],
            ..Line::default()
        };

        assert!(has_unreadable_value(&persons, &with_fault_in("phone")));
        assert!(!has_unreadable_value(&persons, &with_fault_in("price")));
        assert!(!has_unreadable_value(&[], &with_fault_in("phone")));
    }
}
