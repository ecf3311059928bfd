//! The whole page.

use askama::Template;

use super::attention::{self, Item};
use super::changes::{self, Changes};
use super::diagram::Diagram;
use super::grid::{Grid, with_thousands};
use super::loads::LoadChart;
use super::measures::{self, Plot};
use super::restatements::{self, RestatementLine};
use super::sources::Freshness;
use super::verdict::Verdict;
use crate::answer::printable;
use crate::audit::closes::{TotalColumns, closes};
use crate::engine::Engine;
use crate::error::Result;
use crate::store::{ledger, refusals};
use crate::value::Ldts;

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    title: String,
    schema: &'a str,
    now: Ldts,
    chain_head: &'a str,
    attention: Vec<Item>,
    closes: Grid,
    plots: Vec<Plot>,
    restatements: Vec<RestatementLine>,
    diagram: Diagram<'a>,
    freshness: Freshness<'a>,
    load_chart: LoadChart<'a>,
    changed_tables: Vec<Changes<'a>>,
}

pub fn page(engine: &Engine, verdict: &Verdict) -> Result<String> {
    let model = engine.model();
    let txn = engine.store.read()?;
    let ledger = ledger::all(&txn, engine.model())?;
    let refusals = refusals::all(&txn, engine.model())?;
    let plots = measures::read(&txn, model, &ledger)?;
    let load_chart = LoadChart::read(&txn, model, &ledger)?;

    let now = txn.clock()?.in_whole_seconds();
    let newest_entry = ledger.entries.last();

    // The other sections open transactions of their own. If this one stayed open, a migration could wait
    // for it and block them.
    drop(txn);

    let mut closes_grid = Grid::default();
    closes(&engine.store, None, TotalColumns::ForEach, &mut closes_grid)?;
    closes_grid.rows.reverse();

    let title = model.description.as_deref().unwrap_or("Vault report");
    let page = Page {
        title: printable(title.trim()).into(),
        closes: closes_grid,
        schema: &model.schema,
        now,
        chain_head: &printable(newest_entry.map_or("none yet", |entry| &entry.chain)),
        attention: attention::items(engine, &ledger, verdict, now)?,
        plots,
        restatements: restatements::newest(&ledger),
        diagram: Diagram::of(model),
        freshness: Freshness::of(model, &ledger, &refusals, now),
        load_chart,
        changed_tables: changes::read(&engine.store, &ledger)?,
    };

    // The template's last line break is not rendered.
    Ok(format!("{page}\n"))
}
