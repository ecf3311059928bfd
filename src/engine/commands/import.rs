//! Giving a table the history that it had elsewhere, as one entry of the ledger.

use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::import::{Figures, Import, ImportedTable, Importer, Layout, stage};
use crate::engine::overlaps::Overlaps;
use crate::engine::record::{commit, new_entry, record};
use crate::engine::{Engine, Loaded, Status, migration, outdated_keys, restate};
use crate::error::{Error, Refusal, Result, count, list};
use crate::ledger::{Action, Entry, ImportRecord, Ledger};
use crate::model::Element;
use crate::rules::restatement::not_in_journal;
use crate::source::InputFiles;
use crate::store::{Builder, Txn, ledger, locks, with_builder};
use crate::value::Ldts;

const CAUSE: &str = "this import";

/// An import whose query has run, and whose tables are locked.
#[derive(Clone, Copy)]
struct Job<'j, 'a> {
    engine: &'a Engine,
    txn: &'j Txn,
    ledger: &'j Ledger,
    element: &'a Element,
    layout: &'j Layout,
    files: &'j InputFiles,
    started: Instant,
}

pub fn import(engine: &Engine, request: &Import) -> Result<Loaded> {
    let element =
        engine
            .model()
            .element(&request.table, "satellite, reference or link", |element| {
                !element.is_hub() || *element.table == request.table
            })?;

    import_into(engine, element, request)
        .map_err(|error| error.at(format!("import into {}", element.table)))
}

fn import_into<'a>(engine: &'a Engine, element: &'a Element, request: &Import) -> Result<Loaded> {
    let _span = tracing::info_span!("import").entered();
    let started = Instant::now();
    let model = engine.model();

    let source = Layout::source_of(model, element, request)?;
    let result = request.run_query(engine, source)?;
    let layout = Layout::new(element, source, request, &result)?;

    // A migration is committed first, since the side connections can build only the tables that they see.
    let (mut txn, migrated) = migration::begin_and_migrate(engine)?;
    if migrated.has_written && !request.dry_run {
        txn.commit()?;
        txn = migration::begin(engine)?;
    }
    let tables = model.tables_behind(element.ancestors().into_iter().chain([element]));
    locks::write(&txn, tables.iter().copied())?;
    let ledger = ledger::all(&txn, model)?;
    outdated_keys::check(engine, &txn, &ledger, source)?;
    check_has_no_given_rows(&ledger, element)?;

    let job = Job {
        engine,
        txn: &txn,
        ledger: &ledger,
        element,
        layout: &layout,
        files: &result.files,
        started,
    };
    let reason = request.reason.as_deref();

    // The tables of a first import can be built side by side, unless a later step must read them.
    let (entry, figures) = if request.dry_run || job.reads_parents() {
        job.run(reason, None)?
    } else {
        with_builder(&engine.store, &txn, &engine.workspace, |builder| {
            job.run(reason, builder)
        })?
    };
    if !request.dry_run {
        commit(engine, txn, &entry, &tables)?;
    }

    let mut notes = migrated.notes();
    notes.extend(describe(element, &layout, &result.column_names, figures));

    let status = if request.dry_run {
        Status::DryRun
    } else {
        Status::Loaded
    };
    let mut loaded = Loaded::new(status, &entry, notes);
    loaded.closed_changes.extend(migrated.closed_changes());
    loaded.unfilled = migrated.unfilled();
    Ok(loaded)
}

/// What the user should know of the imported rows.
fn describe(
    element: &Element,
    layout: &Layout,
    column_names: &[String],
    figures: Figures,
) -> Vec<String> {
    let table = &element.table;
    let mut notes = Vec::new();

    notes.push(format!(
        "its history runs from {} through {}",
        figures.first_ldts, figures.last_ldts
    ));
    if layout.assumes_utc() {
        notes.push(
            "its dates name no zone, and are taken for UTC, since the source has no `timezone`"
                .into(),
        );
    }
    if figures.unchanged > 0 {
        notes.push(format!(
            "{} left out, in which nothing of {table} has changed",
            count(figures.unchanged, "row")
        ));
    }
    if figures.moved_returns > 0 {
        notes.push(format!(
            "{} dated before the deletion, and now one microsecond after it",
            count(figures.moved_returns, "return")
        ));
    }
    let unread = Vec::from_iter(
        layout
            .unread(column_names)
            .filter(|name| !name.starts_with("dbt_")),
    );
    if !unread.is_empty() {
        notes.push(format!(
            "{table} does not take the result's {}",
            list(unread)
        ));
    }

    notes
}

/// Rows that come from no batch cannot be worked out again, so no history can be put before them.
fn check_has_no_given_rows(ledger: &Ledger, element: &Element) -> Result<()> {
    if let Some(earlier) = ledger.import_into(&element.table) {
        return Err(Error::usage(format!(
            "it has its history from {} already; to replace that, `rawvault undo {}` first",
            earlier.describe(),
            earlier.load_id
        )));
    }

    let mut loads = ledger
        .standing()
        .filter(|load| ledger.has_fed(load.load_id, &element.table));
    match loads.find(|load| ledger.is_given(load)) {
        Some(load) if !element.stores_only_keys() => Err(not_in_journal(ledger, load, element)),
        _ => Ok(()),
    }
}

/// An import must start after any purge's date, and end before the table's first load.
fn check_dates(ledger: &Ledger, element: &Element, import: &Entry) -> Result<()> {
    let refuse = |why: String| Err(Refusal::Unanswerable(why).into());

    if let Some((_, purge)) = ledger.purge()
        && import.first_ldts() < purge.before
    {
        return refuse(format!(
            "it starts at {}, and all before {} has been purged; give the rows that were in force then that date, and leave the older ones out",
            import.first_ldts(),
            purge.before
        ));
    }

    let has_fed =
        |load: &&Entry| load.imported.is_none() && ledger.has_fed(load.load_id, &element.table);
    let loads = ledger
        .standing()
        .filter(has_fed)
        .chain(ledger.loads_for(element));
    match loads.min_by_key(|load| load.ldts) {
        Some(first) if first.ldts <= import.ldts => refuse(format!(
            "it ends at {}, and must lie before the table's first load, which is {}; leave the rows from then on out, or undo the loads up to its end",
            import.ldts,
            first.describe()
        )),
        _ => Ok(()),
    }
}

impl<'a> Job<'_, 'a> {
    /// Does all but commit.
    fn run(&self, reason: Option<&str>, builder: Option<&Builder>) -> Result<(Entry, Figures)> {
        let Job {
            engine,
            txn,
            ledger,
            element,
            layout,
            ..
        } = *self;
        let table = &element.table;

        let mut entry = new_entry(
            txn,
            Action::Load,
            format!("import into {table}"),
            Ldts::GHOST,
            reason,
        )?;
        let staged = stage(engine, txn, element, layout, self.files, &entry)?;
        entry.rows_read = staged.len();
        if entry.rows_read == 0 {
            return Err(
                Refusal::Unanswerable("the query has given no rows; correct it".into()).into(),
            );
        }

        let importer = Importer {
            engine,
            txn,
            ledger,
            load_id: entry.load_id,
            owner_columns: layout
                .owner_columns
                .iter()
                .map(|(_, name)| name.clone())
                .collect(),
        };
        let mut effects = Effects::of_restatement(engine, ledger, entry.load_id);
        let mut figures = Figures::NONE;
        let mut postponed = None;

        importer.run(element, staged, layout.valid_to.is_some(), |imported| {
            if imported.element.table == *table {
                figures = imported.figures;
                entry.ldts = figures.last_ldts;
                entry.rows_skipped = figures.unchanged;
                entry.imported = Some(ImportRecord {
                    table: table.to_string(),
                    from: figures.first_ldts,
                });
                check_dates(ledger, element, &entry)?;

                if self.reads_parents() {
                    postponed = Some(imported);
                    return Ok(());
                }
            }
            self.write(&entry, imported, builder, &mut effects)
        })?;

        if let Some(imported) = postponed {
            self.write(&entry, imported, None, &mut effects)?;
        }
        if let Some(builder) = builder {
            builder.swap_in(txn)?;
        }
        record(engine, txn, &effects, &mut entry, self.started)?;
        Ok((entry, figures))
    }

    fn write(
        &self,
        entry: &Entry,
        table: ImportedTable<'a>,
        builder: Option<&Builder>,
        effects: &mut Effects<'a>,
    ) -> Result<()> {
        let Job { engine, txn, .. } = *self;
        let ImportedTable { element, rows, .. } = table;
        effects.note_fed(element, entry);

        // Later loads build on the imported rows, and so are worked out again.
        if self.has_loads(element) && !element.stores_only_keys() {
            let mut with_import = self.ledger.clone();
            with_import.extend(vec![entry.clone()], Vec::new());
            return restate::put_before_loads(
                engine,
                txn,
                &with_import,
                entry,
                element,
                CAUSE,
                effects,
            );
        }

        restate::add_rows(engine, txn, builder, element, &rows, effects)?;
        if element.may_overlap() {
            Overlaps {
                workspace: &engine.workspace,
                txn,
                satellite: element,
            }
            .refuse_any(CAUSE)?;
        }
        Ok(())
    }

    /// Whether writing the table needs the business keys in its hubs and links, as a restatement or a message does.
    fn reads_parents(&self) -> bool {
        self.has_loads(self.element) || self.element.may_overlap()
    }

    fn has_loads(&self, element: &Element) -> bool {
        self.ledger
            .standing()
            .any(|load| self.ledger.has_fed(load.load_id, &element.table))
    }
}
