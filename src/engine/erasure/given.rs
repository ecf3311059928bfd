//! Erasing in given history. Its rows cannot be worked out again, so they are blanked and hashed anew.

use std::collections::BTreeSet;

use super::traces::{Erasing, Traces};
use crate::engine::restate::{Rewriting, Standing};
use crate::engine::rows::TableRow;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::ColumnIndex;
use crate::journal::given::{
    Given, GivenBatch, GivenHeader, GivenWriter, name_of_owner_column, name_of_stream,
};
use crate::ledger::Entry;
use crate::model::{Element, Ident, Person, Source};
use crate::rules::erasure::Owner;
use crate::rules::restatement;
use crate::rules::routing::Route;
use crate::store::rows;
use crate::value::{FieldColumns, Fields, Ldts, Line, Row};

/// One way in which a table takes a person's columns.
struct Exposure<'a> {
    source: &'a Source,
    person: &'a Person,
    columns: FieldColumns,
    /// `columns`, followed by the columns that imported rows have after their fields.
    columns_with_owners: FieldColumns,
    /// The table's keys that are an erased person's.
    keys: BTreeSet<HashKey>,
}

/// The tables whose given rows may have personal values.
pub struct GivenTables<'a>(Vec<(&'a Element, Vec<Exposure<'a>>)>);

impl<'a> GivenTables<'a> {
    /// Notes the erased people's values. It reads business keys from the tables, so none may have changed yet.
    pub fn search(erasing: Erasing<'a>, traces: &mut Traces) -> Result<Self> {
        let Erasing { engine, txn, .. } = erasing;
        let mut tables = Vec::new();

        for element in engine.model().elements.iter().map(AsRef::as_ref) {
            let Some(given) = GivenBatch::find(txn, &element.table)? else {
                continue;
            };

            let mut exposures = exposures(erasing, element, &given.header);
            for exposure in &mut exposures {
                let rows_with_key = if exposure.has_person_key(&exposure.columns_with_owners) {
                    given.header.rows_with_owners
                } else {
                    0
                };
                if !exposure.has_person_key(&exposure.columns) && given.header.rows > rows_with_key
                {
                    exposure.find_keys(erasing, element, traces)?;
                    exposure.name_overtaken_fields(element, &given.header, traces);
                }
            }

            given.read(txn, &engine.workspace, Some(element), |item| {
                // Erasing in a copy only fills `traces`. The rows are stored anew by `rewrite`.
                if let Given::Row(technical, fields) = item {
                    let mut row = TableRow {
                        technical: technical.clone(),
                        fields: fields.clone(),
                    };
                    erase_row(erasing, element, &exposures, &mut row, traces);
                }
                Ok(())
            })?;
            tables.push((element, exposures));
        }
        Ok(GivenTables(tables))
    }

    pub fn rewrite(&self, erasing: Erasing<'a>, traces: &mut Traces) -> Result<()> {
        let Erasing {
            engine,
            txn,
            ledger,
            ..
        } = erasing;
        let vanished = traces.vanished.clone();
        let keeps_position = |key: &HashKey| !vanished.contains(key);
        let gives_rows =
            |load: &Entry| ledger.undone_by(load).is_none() && ledger.has_given_rows(load);
        let keeps_load =
            |id| ledger.load(id).is_some_and(gives_rows) || ledger.is_undone_import(id);

        for (element, exposures) in self.0.iter().filter(|(_, exposures)| !exposures.is_empty()) {
            let rewriting = Rewriting {
                element,
                keeps_load: &keeps_load,
                keeps_position: &keeps_position,
            };
            rewriting.run(engine, txn, |row| {
                erase_row(erasing, element, exposures, row, traces)
            })?;
        }

        for name in engine.model().sources.iter().map(name_of_stream) {
            let Some(given) = GivenBatch::find(txn, &name)? else {
                continue;
            };

            let mut writer = GivenWriter::new(&engine.workspace, None);
            given.read(txn, &engine.workspace, None, |item| match item {
                Given::Position(key, _) if !keeps_position(&key) => Ok(()),
                item => writer.add(item),
            })?;
            writer.save(txn, &name)?;
        }
        Ok(())
    }
}

/// Returns whether the row has changed.
fn erase_row<'a>(
    erasing: Erasing<'a>,
    element: &Element,
    exposures: &[Exposure<'a>],
    row: &mut TableRow,
    traces: &mut Traces,
) -> bool {
    let before = row.clone();

    for exposure in exposures {
        exposure.erase(erasing, &element.table, row, traces);
    }
    if row.fields.iter().eq(before.fields.iter()) {
        return false;
    }

    row.hash_anew(element);
    traces.add_change(
        element,
        [&before, row].map(|row| (row.technical.key, Fields::of(&row.fields))),
    );
    true
}

/// The model's tables that a source feeds or has fed.
fn tables_of<'a>(erasing: Erasing<'a>, source: &Source) -> Vec<&'a Element> {
    let standing = Standing::of(erasing.ledger, None);
    let elements = erasing.engine.model().elements.iter().map(AsRef::as_ref);

    elements
        .filter(|element| standing.sources_of(&[element]).contains(&source.name[..]))
        .collect()
}

fn exposures<'a>(
    erasing: Erasing<'a>,
    element: &Element,
    given: &GivenHeader,
) -> Vec<Exposure<'a>> {
    let mut exposures = Vec::new();

    for source in &erasing.engine.model().sources {
        let route = Route::among(source, &tables_of(erasing, source), |fed| {
            fed.table == element.table
        });

        let column_named = |name: &String| {
            source
                .columns
                .keys()
                .find(|&column| name_of_owner_column(source, column) == *name)
        };
        let owner_columns = Vec::from_iter(given.owner_columns.iter().map(column_named));

        for feed in route.feeds {
            for person in erasing.eraser(source).persons {
                let mut fed_columns = feed.columns.iter().flatten();
                if fed_columns.any(|&column| person.owns(column)) {
                    let with_owners = feed.columns.iter().chain(&owner_columns);
                    exposures.push(Exposure {
                        source,
                        person,
                        columns: feed.columns.clone(),
                        columns_with_owners: with_owners.copied().collect(),
                        keys: BTreeSet::new(),
                    });
                }
            }
        }
    }
    exposures
}

impl<'a> Exposure<'a> {
    fn has_person_key(&self, columns: &FieldColumns) -> bool {
        has_all(columns, self.person.key.iter().copied())
    }

    /// A table without the person's key, such as an order's satellite, needs another that has both.
    fn find_keys(
        &mut self,
        erasing: Erasing<'a>,
        element: &Element,
        traces: &mut Traces,
    ) -> Result<()> {
        let key_columns = &self.columns[element.identifying_fields().indexes()];
        let needed = || {
            key_columns
                .iter()
                .flatten()
                .chain(&self.person.key)
                .copied()
        };

        let tables = tables_of(erasing, self.source).into_iter();
        let mut candidates = tables.map(|other| (other, self.source.columns_of(other)));
        let Some((witness, columns)) = candidates.find(|(_, columns)| has_all(columns, needed()))
        else {
            let ledger = erasing.ledger;
            let mut given_loads = Standing::of(ledger, None).given_loads(element).into_iter();
            if let Some(load) = given_loads.rfind(|load| !ledger.is_before_purge(load)) {
                return Err(restatement::not_in_journal(ledger, load, element));
            }

            traces.unreached.insert(format!(
                "the rows of {} that a purge has kept without their person's key",
                element.table
            ));
            return Ok(());
        };

        let mut eraser = erasing.eraser(self.source);
        let mut hasher = Hasher::default();
        let mut keys = BTreeSet::new();
        rows::with_business_keys(erasing.txn, witness, None, Ldts::OPEN, |_, fields| {
            let line = as_line(self.source, &columns, fields);

            if eraser.owner(self.person, &line) == Owner::Erased {
                keys.extend(hasher.key(
                    element.hash_owner(),
                    Fields::in_columns(&line.row, &self.columns, false),
                ));
            }
            Ok(())
        })?;

        self.keys = keys;
        Ok(())
    }

    /// Names as unreached the fields in which a purge has kept a value that its source no longer had.
    /// Such a value may be that of a person whom no row names any more.
    fn name_overtaken_fields(&self, element: &Element, given: &GivenHeader, traces: &mut Traces) {
        for (field, column) in element.fields.iter().zip(&self.columns) {
            let is_personal = column.is_some_and(|column| self.person.owns(column));

            if is_personal
                && given
                    .overtaken_fields
                    .contains(&field.first_name().to_string())
            {
                traces.unreached.insert(format!(
                    "old values of {}.{}, which was not personal at the last purge, until you run \
                     that purge again",
                    element.table, field.name
                ));
            }
        }
    }

    fn erase(&self, erasing: Erasing<'a>, table: &Ident, row: &mut TableRow, traces: &mut Traces) {
        let mut eraser = erasing.eraser(self.source);
        let has_owners = row.fields.width() > self.columns.len();
        let columns = if has_owners {
            &self.columns_with_owners
        } else {
            &self.columns
        };
        let mut line = as_line(self.source, columns, &row.fields);

        // An import may have had no owner for a row, and then the other tables must tell.
        let owner = eraser.owner(self.person, &line);
        let shows_owner = self.has_person_key(&self.columns)
            || (self.has_person_key(columns) && owner != Owner::Unknown);

        let is_theirs = if shows_owner {
            owner == Owner::Erased
        } else {
            let of_batches = traces.tables.get(table);
            self.keys.contains(&row.technical.key)
                || of_batches.is_some_and(|found| found.keys.contains(&row.technical.key))
        };
        if is_theirs {
            // An import may be all that has named this person.
            if shows_owner {
                traces.marks.insert(eraser.mark(self.person, &line));
            }
            traces.add_values(self.source, self.person, &line);
            eraser.erase(self.person, &mut line);

            let fields = columns.iter().zip(row.fields.iter());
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
