//! Typing and hashing an import's rows, and filing each under its group.

use super::layout::Layout;
use crate::engine::Engine;
use crate::engine::rows::{PackedRow, TableRow};
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::{ColumnIndex, Origin};
use crate::ledger::{Coverage, Entry};
use crate::model::{Element, Rsrc, Storage};
use crate::rules::admission::Admission;
use crate::rules::grouping::Grouper;
use crate::rules::routing::Route;
use crate::rules::{KeyedRow, ghost};
use crate::source::{BatchReader, Eraser, Faults, InputFiles, Sink};
use crate::spill::{Partitions, Record, Writer};
use crate::store::{Txn, erasure};
use crate::value::packing::Unpacker;
use crate::value::{Fault, Fields, Ldts, Line, Type, Unreadable, nfc, time};

/// A row that waits for the others of its group.
pub struct StagedImportRow {
    pub row: TableRow,
    pub origin: Origin,
    /// When a row of a dbt snapshot has ended.
    pub valid_to: Ldts,
}

struct Stager<'a> {
    element: &'a Element,
    layout: &'a Layout,
    now: Ldts,
    eraser: Eraser<'a>,
    admission: Admission<'a>,
    grouper: Grouper,
    hasher: Hasher,
    staged: StagedImportRow,
    writer: Writer<'a>,
    faults: Faults,
}

/// Refuses the import if it has any bad row.
pub fn stage<'e>(
    engine: &'e Engine,
    txn: &Txn,
    element: &Element,
    layout: &Layout,
    files: &InputFiles,
    entry: &Entry,
) -> Result<Partitions<'e>> {
    let _span = tracing::info_span!("stage").entered();
    let model = engine.model();
    let source = &layout.source;
    let route = Route::only_to(model, source, element);
    let coverage = Coverage::default();
    let erased_keys = erasure::keys_for(txn, source)?;
    let staged = Partitions::new(&engine.workspace, 1);

    let mut blank = StagedImportRow::new(element);
    blank.row.technical.load_id = entry.load_id;
    let new_stager = |_| Stager {
        element,
        layout,
        now: entry.started_at,
        eraser: Eraser::new(model, source, &erased_keys),
        admission: Admission::new(source, &route, &coverage),
        grouper: Grouper::default(),
        hasher: Hasher::default(),
        staged: StagedImportRow {
            row: blank.row.clone(),
            ..blank
        },
        writer: staged.writer(),
        faults: Faults::default(),
    };
    let mut stagers = Vec::from_iter((0..engine.workspace.threads).map(new_stager));

    let progress = engine.reading_progress(source);
    BatchReader::new(model, source, &engine.workspace, files, &progress).read(&mut stagers)?;

    let mut faults = Faults::default();
    for stager in stagers {
        stager.writer.finish()?;
        faults.merge(stager.faults);
    }
    faults.check(place)?;
    Ok(staged)
}

/// A row of the query's result, for a message.
pub fn place(origin: Origin) -> String {
    format!("row {}", origin.line())
}

impl StagedImportRow {
    pub fn new(element: &Element) -> Self {
        StagedImportRow {
            row: TableRow::ghost(element),
            origin: Origin::default(),
            valid_to: Ldts::OPEN,
        }
    }

    pub fn file(&self, element: &Element, group: &HashKey, writer: &mut Writer) -> Result<()> {
        let TableRow { technical, fields } = &self.row;

        writer.push(group, |out| {
            out.extend(technical.key.0);
            out.extend(self.origin.0.to_ne_bytes());
            out.extend(self.valid_to.0.to_ne_bytes());
            PackedRow::put(element, technical, fields, out);
        })
    }

    /// Reads a record that [`Self::file`] has written, into this row's buffers.
    pub fn unpack(&mut self, record: &Record) {
        let mut body = Unpacker::new(record.body);
        let key = HashKey(body.array());
        self.origin = Origin(u64::from_ne_bytes(body.array()));
        self.valid_to = Ldts(i64::from_ne_bytes(body.array()));

        let packed = Record {
            key: record.key,
            body: body.rest(),
        };
        self.row.unpack(key, &PackedRow::read(&packed));
    }
}

impl Sink for Stager<'_> {
    fn take(&mut self, line: &mut Line, _: &dyn Fn() -> String) -> Result<()> {
        for (column, constant) in &self.layout.constants {
            if line.row.get(*column).is_none() {
                line.row.set(*column, Some(constant));
            }
        }
        self.eraser.blank(line);
        self.admission.admit(line);
        self.read_technical_columns(line);

        if !line.faults.is_empty() {
            self.eraser.withhold(line);
            self.faults.add_line(line);
            return Ok(());
        }

        let Stager {
            element,
            layout,
            admission,
            hasher,
            staged,
            ..
        } = self;
        for KeyedRow { key, fields, .. } in admission.keyed_rows(&line.row) {
            let row = &mut staged.row;
            row.fields.reset(0);
            for value in fields.iter() {
                match value {
                    // Spellings that hash alike must be stored alike, or a key's counters would not cancel.
                    Some(text) if element.storage() == Storage::Counters => {
                        row.fields.push(Some(&nfc(text)))
                    }
                    value => row.fields.push(value),
                }
            }
            for &(column, _) in &layout.owner_columns {
                row.fields.push(line.row.get(column));
            }

            row.technical.key = key;
            hash_roles(element, hasher, row);
            if element.storage().has_hashdiff() {
                row.technical.hashdiff = hasher.hashdiff(element, fields);
            }

            staged.origin = line.origin;
            staged.file(
                element,
                &self.grouper.group_of(element, key, fields),
                &mut self.writer,
            )?;
        }
        Ok(())
    }
}

pub fn hash_roles(element: &Element, hasher: &mut Hasher, row: &mut TableRow) {
    for (key, role) in row.technical.roles.iter_mut().zip(element.stored_roles()) {
        *key = hasher
            .role(role, Fields::of(&row.fields))
            .unwrap_or(HashKey::UNKNOWN);
    }
}

impl Stager<'_> {
    fn read_technical_columns(&mut self, line: &mut Line) {
        let layout = self.layout;
        let value = |column: Option<ColumnIndex>| line.row.get(column?);
        let instant = |column| time::micros(Type::Timestamptz, value(column)?).map(Ldts);
        let technical = &mut self.staged.row.technical;
        let mut problems = Vec::new();

        let default_rsrc = match &layout.source.rules.rsrc {
            Rsrc::Constant(text) => text,
            Rsrc::Column(_) | Rsrc::File => &layout.source.name[..],
        };
        value(layout.rsrc)
            .unwrap_or(default_rsrc)
            .clone_into(&mut technical.rsrc);
        technical.deleted = value(layout.deleted) == Some("true");

        match instant(Some(layout.ldts)) {
            None => problems.push((layout.ldts, "is empty; give every row its load date")),
            Some(ldts) if !ghost::is_load_date(ldts) => problems.push((
                layout.ldts,
                "is the date of a ghost row or of an open end; leave such rows out",
            )),
            Some(ldts) if ldts.0 > self.now.0 + time::DAY => problems.push((
                layout.ldts,
                "lies in the future, and no batch could be loaded until then; leave such rows out",
            )),
            Some(ldts) => technical.ldts = ldts,
        }

        // `dbt_valid_to_current` gives an open row a date in the far future.
        let valid_to = instant(layout.valid_to).filter(|end| end.0 <= self.now.0 + time::DAY);
        self.staged.valid_to = valid_to.unwrap_or(Ldts::OPEN);

        technical.counter = i32::from(self.element.storage() == Storage::Counters);
        if let Some(column) = layout.counter {
            match value(Some(column)).and_then(|text| text.parse().ok()) {
                Some(counter) => technical.counter = counter,
                None => problems.push((column, "is empty; say how often each row came or went")),
            }
        }

        for (column, problem) in problems {
            if line.can_read([column]) {
                line.faults.push(Fault {
                    unreadable: Unreadable::Column(column),
                    message: format!("column `{}` {problem}", layout.source.columns[column].name),
                });
            }
        }
    }
}
