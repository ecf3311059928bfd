//! The whole page.

use askama::Template;

use super::changes::{self, Changes};
use super::diagram::Diagram;
use super::loads::LoadChart;
use super::restatements::{self, RestatementLine};
use super::sources::Freshness;
use crate::answer::printable;
use crate::error::Result;
use crate::store::ledger;
use crate::store::schema::Store;
use crate::value::Ldts;
use crate::value::time::SECOND;

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    schema: &'a str,
    now: Ldts,
    chain_head: &'a str,
    restatements: Vec<RestatementLine>,
    diagram: Diagram<'a>,
    freshness: Freshness<'a>,
    load_chart: LoadChart<'a>,
    changed_tables: Vec<Changes<'a>>,
}

pub fn page(store: &Store) -> Result<String> {
    let model = &store.model;
    let txn = store.read()?;
    let ledger = ledger::all(&txn)?;

    let whole_seconds = txn.clock()?.0 / SECOND;
    let now = Ldts(whole_seconds * SECOND);
    let newest_entry = ledger.entries.last();

    let page = Page {
        schema: &model.schema,
        now,
        chain_head: &printable(newest_entry.map_or("none yet", |entry| &entry.chain)),
        restatements: restatements::newest(&ledger),
        diagram: Diagram::of(model),
        freshness: Freshness::read(&txn, model, &ledger, now)?,
        load_chart: LoadChart::read(&txn, model, &ledger)?,
        changed_tables: changes::read(&txn, model, &ledger)?,
    };

    // The template's last line break is not rendered.
    Ok(format!("{page}\n"))
}
