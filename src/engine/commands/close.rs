//! Closing a link's period.

use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::record::{commit, new_entry, record};
use crate::engine::{closed_periods, migration};
use crate::error::{Error, Refusal, Result, quoted};
use crate::ledger::{Action, Entry};
use crate::model::Element;
use crate::rules::restatement::incompleteness;
use crate::store::answers::Sight;
use crate::store::answers::terms::Terms;
use crate::store::{Bound, ledger, locks};
use crate::value::Type;

/// Returns the close's own entry.
pub fn close(engine: &Engine, link: &str, through: &str, reason: Option<&str>) -> Result<Entry> {
    let started = Instant::now();
    let model = engine.model();

    let link = model.element(link, "counter or transactional link", Element::has_facts)?;
    let through = last_day(through)?;
    let terms = Terms {
        model,
        element: link,
    };
    let mut period = terms.period_through(&through)?;

    let txn = migration::begin(engine)?;
    let tables = [&link.table];
    locks::write(&txn, tables)?;

    let ledger = ledger::all(&txn, engine.model())?;
    let newest_load = ledger.loads_for(link).map(|load| load.ldts).max();

    // A closed link whose loads were all undone can be closed again, to accept that.
    let last_close = ledger.closing_of(&link.table).map(|(close, _)| close.ldts);
    let Some(newest) = newest_load.or(last_close) else {
        return Err(Refusal::Unanswerable(format!(
            "{} has had no load, so there is nothing to close",
            link.table
        ))
        .into());
    };
    if let Some(gap) = incompleteness(&ledger, link) {
        return Err(Refusal::Unanswerable(gap).into());
    }

    if let Some((_, closed)) = ledger.closing_of(&link.table)
        && closed.through > through
        && reason.is_none()
    {
        return Err(Error::usage(format!(
            "{} is closed through {}, and this would open the days after {through} again; if you \
             mean that, say why by --reason",
            link.table, closed.through
        )));
    }

    period.totals = closed_periods::totals(Sight::plain(&txn), &terms, &period, Bound::Now)?;
    let mut entry = Entry {
        closing: Some(period),
        ..new_entry(
            &txn,
            Action::Close,
            link.sources[0].to_string(),
            newest,
            reason,
        )?
    };
    record(
        engine,
        &txn,
        &Effects::new(engine, entry.load_id),
        &mut entry,
        started,
    )?;

    commit(engine, txn, &entry, &tables)?;
    Ok(entry)
}

fn last_day(text: &str) -> Result<String> {
    let date = Type::Date.canonical(text.trim()).ok();

    date.filter(|date| !date.ends_with("infinity"))
        .ok_or_else(|| {
            Error::usage(format!(
                "--through {}: write the period's last day, such as 2024-01-31",
                quoted(text)
            ))
        })
}
