//! The steps of `verify --against`.

use super::differences::Comparison;
use super::listing::{Listing, Subject};
use super::vault_side::VaultSide;
use crate::answer::Answer;
use crate::audit::known_at::check_not_purged;
use crate::audit::started::check_started;
use crate::audit::verify::{Checked, Findings};
use crate::engine::delivery::{self, Extraction, Instants, OpenBatch};
use crate::engine::pipeline::{self, Ground, LoadContext, Purpose, SetAsideLine, StagedBatch};
use crate::engine::{Batch, Engine};
use crate::error::{Refusal, Result};
use crate::journal::coverage_today;
use crate::ledger::{Coverage, Entry, Ledger};
use crate::model::{Element, Model, Source};
use crate::rules::routing::Route;
use crate::rules::{ghost, positions};
use crate::source::{BatchReader, DatedBatches};
use crate::store::ledger;
use crate::value::Ldts;
use crate::value::time::DAY;

/// Compares with the vault as of the batch's date, if it has one, and else as it is now.
pub fn against(engine: &Engine, source: &str, batch: &Batch, out: &mut dyn Answer) -> Result<()> {
    let model = engine.model();
    let source = model.source(source)?;
    let txn = engine.store.read()?;
    let ledger = ledger::all(&txn, engine.model())?;

    let mut batch = batch.clone();
    batch.ldts = batch.ldts.map(|at| load_date_for(&ledger, source, at));
    let batch = &batch;

    let OpenBatch {
        mut files,
        ldts: mut at,
    } = delivery::open(model, source, batch)?;
    if let Some(at) = at {
        check_not_purged(&ledger, at)?;
    }

    let extraction = Extraction {
        until: None,
        model,
        source,
        batch,
        snapshots: &engine.snapshots(),
        instants: Instants::of(
            &txn,
            model,
            source,
            batch,
            &ledger,
            date(&ledger, source, at),
        )?,
    };
    extraction.run(&mut files)?;

    // A file that was loaded is read as it was then.
    let loaded_as = ledger
        .standing()
        .find(|load| load.source == *source.name && Some(load.ldts) == at);
    let habits = loaded_as.map_or_else(
        || ledger.habits_without(&source.name, None),
        |load| load.habits.clone(),
    );
    let reader =
        BatchReader::new(model, source, &engine.workspace, &files, &|_, _| ()).expecting(habits);

    // Of files that hold many batches, the one that was the newest at that instant is compared.
    let mut dated = None;
    if let Some(column) = source.ldts {
        let batches = dated.insert(DatedBatches::sort(&reader, column)?);
        at = batches
            .dates()
            .into_iter()
            .rfind(|&date| at.is_none_or(|at| date <= at))
            .or(at);
    }
    let loaded_as = load_of(&ledger, source, at);
    let ldts = date(&ledger, source, at);
    let dated = dated
        .as_ref()
        .map(|batches| batches.batch_of_all_files(&reader, ldts));

    let coverage = coverage(model, source, batch, loaded_as, ldts)?;

    // The load of that very date may have reset the positions.
    let just_after = Ldts(ldts.0 + 1);
    let context = LoadContext {
        engine,
        txn: &txn,
        builder: None,
        purpose: Purpose::Compare,
        reader: &reader,
        dated: dated.as_ref(),
        files: &reader.file_names(),
        route: &route(model, source, &ledger, at)?,
        ldts,
        load_id: ghost::LOAD_ID,
        coverage: &coverage,
        positions_since: positions::counted_since(&ledger, source, just_after),
    };
    compare(&context, &ledger, at, loaded_as.and(at), out)
}

/// With no `--window`, a source's window is that of the `load` which the file is compared with. `--scope` adds to its scopes.
fn coverage(
    model: &Model,
    source: &Source,
    batch: &Batch,
    load: Option<&Entry>,
    ldts: Ldts,
) -> Result<Coverage> {
    let takes_window_of_load = batch.window.is_none() && source.rules.window.is_some();
    let load = match load {
        Some(load) if takes_window_of_load => load,
        _ => return delivery::coverage(model, source, batch, ldts),
    };

    let hash_keys = model.hash_keys();
    let mut coverage = coverage_today(source, hash_keys, load.load_id, &load.coverage, |_| false)?;
    let asked_scopes = delivery::added_scopes(model, source, batch)?;
    coverage.added.extend(asked_scopes);
    Ok(coverage)
}

/// `loaded_at` is `at`, if the source has a load of that date.
fn compare(
    context: &LoadContext,
    ledger: &Ledger,
    at: Option<Ldts>,
    loaded_at: Option<Ldts>,
    out: &mut dyn Answer,
) -> Result<()> {
    let staged = pipeline::stage(context)?;
    check_covers_something(context, &staged)?;

    let vault = VaultSide {
        context,
        ledger,
        extent: staged.extent(context),
        at,
    };
    let mut findings = Findings::new(out)?;
    for (target, &element) in context.route.targets.iter_enumerated() {
        let file_rows = &staged.staged[target];
        let mut stale = Listing::default();
        let differences = vault.read(&staged, target).and_then(|stored_rows| {
            let mut comparison =
                Comparison::of(context, element, loaded_at, [file_rows, &stored_rows])?;
            comparison.differences.name_keys(context.txn, element)?;
            stale = comparison.stale;
            Ok(comparison.differences.lines(context, "differences"))
        });
        let rows = staged.statistics.rows;
        findings.add_counted(
            &element.table,
            differences.map(|problems| Checked { problems, rows }),
        )?;
        findings.skipped(&element.table, &stale.lines(context, "older rows"))?;
    }

    list_set_aside_lines(context, &staged, &mut findings)?;
    findings.finish("the file and the vault differ")
}

/// A snapshot covers the scopes and periods that its rows or its flags name. One that names none would agree with any vault.
fn check_covers_something(context: &LoadContext, staged: &StagedBatch) -> Result<()> {
    let source = context.source();
    if !source.is_snapshot() || staged.statistics.rows > 0 {
        return Ok(());
    }

    let lacks_scope = !source.rules.scope.is_empty() && context.coverage.added.is_empty();
    let lacks_period =
        source.period_length().is_some() && staged.statistics.scopes.periods().is_empty();
    let (lacking, flags) = match (lacks_scope, lacks_period) {
        (false, false) => return Ok(()),
        (true, false) => ("scope", "--scope COLUMN=VALUE"),
        (false, true) => ("period", "--window A..B"),
        (true, true) => (
            "scope and no period",
            "--scope COLUMN=VALUE and --window A..B",
        ),
    };
    let message = format!(
        "nothing was compared, because the file has no rows and so covers no {lacking}; \
         say what it covers by {flags}"
    );
    Err(Refusal::Unanswerable(message).into())
}

/// A whole day stands for its last load.
fn load_date_for(ledger: &Ledger, source: &Source, at: Ldts) -> Ldts {
    if !at.is_end_of_day() {
        return at;
    }

    let midnight = Ldts(at.0 + 1 - DAY);
    let loads = ledger.standing().filter(|load| load.source == *source.name);
    let of_day = loads
        .map(|load| load.ldts)
        .filter(|date| (midnight..=at).contains(date));

    of_day.max().unwrap_or(midnight)
}

/// The source's standing load of this date, or with no date its newest.
fn load_of<'a>(ledger: &'a Ledger, source: &Source, at: Option<Ldts>) -> Option<&'a Entry> {
    let fits = |load: &&Entry| load.source == *source.name && at.is_none_or(|at| load.ldts == at);

    ledger
        .standing()
        .filter(fits)
        .max_by_key(|load| load.place_in_history())
}

/// The load date that the batch is read under.
fn date(ledger: &Ledger, source: &Source, at: Option<Ldts>) -> Ldts {
    let newest = load_of(ledger, source, None).map(|load| load.ldts);

    at.or(newest).unwrap_or(ghost::LDTS)
}

/// Every line is compared with every table that it feeds.
fn route<'a>(
    model: &'a Model,
    source: &Source,
    ledger: &Ledger,
    at: Option<Ldts>,
) -> Result<Route<'a>> {
    // A tracking satellite holds no values, so one that was added later need not stop the rest.
    let is_compared = |element: &Element| {
        !element.traits().records_sightings || check_started(ledger, element, at).is_ok()
    };
    let route = Route::direct(model, source, is_compared);

    for element in &route.targets {
        check_started(ledger, element, at)?;
    }
    Ok(route)
}

fn list_set_aside_lines(
    context: &LoadContext,
    staged: &StagedBatch,
    findings: &mut Findings,
) -> Result<()> {
    let mut before_window = Listing::default();
    let mut stale = Listing::default();
    let mut bad_rows = Listing::default();

    staged.set_aside.peek_all(|record| {
        let SetAsideLine {
            origin,
            ground,
            reason,
            ..
        } = SetAsideLine::read(record);
        let subject = Subject::Line(origin);

        match ground {
            Ground::BeforeWindow => before_window.add(subject, reason.into()),
            Ground::Stale => stale.add(subject, reason.into()),
            Ground::BadRow => {
                bad_rows.add(
                    subject,
                    format!("a bad row, which could not be compared: {reason}"),
                );
            }
        }
        Ok(())
    })?;

    findings.skipped(
        "window",
        &before_window.lines(context, "rows before the window"),
    )?;
    findings.skipped("events", &stale.lines(context, "older events"))?;
    if bad_rows.count() > 0 {
        findings.add("quarantine", Ok(bad_rows.lines(context, "bad rows")), "")?;
    }
    Ok(())
}
