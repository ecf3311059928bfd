//! The vault on one page that needs no network.

mod diagram;
mod html;

use std::collections::BTreeMap;
use std::fmt::Write;

pub use diagram::mermaid;

use super::diff::{Question, diff};
use crate::answer::{Answer, Heading};
use crate::error::{Result, count};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::Model;
use crate::store::answers::checks;
use crate::store::schema::Store;
use crate::store::{Txn, ledger};
use crate::value::time::{DAY, SECOND};
use crate::value::{Ldts, Type};
use html::{Table, Text};

const LOADS_SHOWN: usize = 60;
const CHANGES_SHOWN: usize = 12;
const CHART_WIDTH: f64 = 360.0;

pub fn page(store: &Store) -> Result<String> {
    let (model, txn) = (&store.model, store.read()?);
    let (ledger, now) = (ledger::all(&txn)?, Ldts(txn.clock()?.0 / SECOND * SECOND));
    Ok(format!(
        include_str!("page.html"),
        schema = Text(&model.schema),
        style = include_str!("style.css"),
        now = now,
        head = Text(ledger.entries.last().map_or("none yet", |entry| &entry.chain)),
        diagram = diagram::svg(model),
        sources = sources(&txn, model, &ledger, now)?,
        loads = loads(&txn, model, &ledger)?,
        changes = changes(&txn, model, &ledger)?,
    ))
}

/// Columns whose names start with `#` hold numbers.
fn table(names: &[&str]) -> Result<Table> {
    let (mut table, heading) = (Table::default(), |name: &&str| {
        name.strip_prefix('#').map_or(Heading::new(name, Type::Text), |name| Heading::new(name, Type::Bigint))
    });
    table.begin(&names.iter().map(heading).collect::<Vec<_>>()).map(|()| table)
}

fn age(micros: i64) -> String {
    let units = [(2 * DAY, DAY, "day"), (7200 * SECOND, 3600 * SECOND, "hour"), (0, 60 * SECOND, "minute")];
    units
        .iter()
        .find(|(least, ..)| micros >= *least)
        .map_or("ahead".into(), |(_, length, unit)| count((micros / length) as u64, unit))
}

fn sources(txn: &Txn, model: &Model, ledger: &Ledger, now: Ldts) -> Result<Table> {
    let (dates, refusals) = (|| ledger.live().map(|load| load.ldts), ledger::refusals(txn)?);
    let (first, last) = (dates().min().unwrap_or(now), dates().max().unwrap_or(now));
    let range = format!("loads from {} to {}", first.as_type(Type::Date), last.as_type(Type::Date));
    let mut table = table(&["source", "delivery", "newest load date", "#age", "#loads", "#refusals", &range])?;
    for source in &model.sources {
        let own: Vec<Ldts> = ledger.live().filter(|load| load.source == *source.name).map(|load| load.ldts).collect();
        let x = |ldts: &Ldts| {
            (5.0 + (CHART_WIDTH - 10.0) * (ldts.0 - first.0) as f64 / (last.0 - first.0).max(1) as f64) as u32
        };
        let dots = BTreeMap::from_iter(own.iter().map(|ldts| (x(ldts), ldts)));
        let dots: String = dots
            .iter()
            .map(|(x, ldts)| format!(r#"<circle class="load" cx="{x}" cy="7" r="4"><title>{ldts}</title></circle>"#))
            .collect();
        let (newest, refused) =
            (own.iter().max(), refusals.iter().filter(|refusal| refusal.text(1) == &*source.name).count());
        let cells = [
            Text(&source.name).to_string(),
            source.delivery_name().into(),
            newest.map_or("never loaded".into(), Ldts::to_string),
            newest.map_or(String::new(), |newest| age(now.0 - newest.0)),
            own.len().to_string(),
            refused.to_string(),
            format!(
                r#"<svg width="{CHART_WIDTH}" height="14"><path class="axis" d="M0 7H{CHART_WIDTH}"/>{dots}</svg>"#
            ),
        ];
        table.markup("td", cells);
    }
    Ok(table)
}

fn loads(txn: &Txn, model: &Model, ledger: &Ledger) -> Result<Table> {
    let mut countered = BTreeMap::<LoadId, u64>::new();
    for element in model.elements.iter().filter(|element| element.kind.notices_absence()) {
        checks::removals(txn, element)?
            .into_iter()
            .for_each(|(load, rows)| *countered.entry(load).or_default() += rows);
    }
    let counts = |load: &Entry| {
        let written: i64 =
            ledger.expected.get(&load.load_id).into_iter().flat_map(BTreeMap::values).map(|tally| tally.rows).sum();
        let countered = countered.get(&load.load_id).copied().unwrap_or(0);
        [(written as u64).saturating_sub(countered), countered]
    };
    let shown = || ledger.live().rev().take(LOADS_SHOWN);
    let most = shown().map(|load| counts(load).iter().sum::<u64>()).max().unwrap_or(0).max(1);
    let mut table = table(&["#load", "source", "load date", "#rows read", "#added", "#countered", ""])?;
    for load in shown() {
        let [added, countered] = counts(load);
        let [green, red] = [added, countered].map(|rows| {
            if rows == 0 { 0.0 } else { (rows as f64 / most as f64 * (CHART_WIDTH - 4.0)).max(2.0).round() }
        });
        let bars = format!(
            r#"<svg width="{CHART_WIDTH}" height="10"><rect class="added" width="{green}" height="10"/><rect class="countered" x="{green}" width="{red}" height="10"/></svg>"#
        );
        table.markup(
            "td",
            [
                load.load_id.to_string(),
                Text(&load.source).to_string(),
                load.ldts.to_string(),
                load.rows_read.to_string(),
                added.to_string(),
                countered.to_string(),
                bars,
            ],
        );
    }
    Ok(table)
}

fn changes(txn: &Txn, model: &Model, ledger: &Ledger) -> Result<String> {
    let mut sections = String::new();
    for element in model.elements.iter().filter(|element| element.kind.notices_absence()) {
        let rows = |load: &Entry| {
            ledger
                .expected
                .get(&load.load_id)
                .and_then(|tables| tables.get(&*element.table))
                .map_or(0, |tally| tally.rows)
        };
        // A first load adds everything, which is no news.
        let Some(load) = ledger.live().filter(|load| rows(load) > 0).skip(1).last() else { continue };
        let mut table = Table::default();
        diff(
            txn,
            ledger,
            element,
            &Question { load: Some(load.load_id), limit: Some(CHANGES_SHOWN), ..Question::default() },
            &mut table,
        )?;
        let (open, name, written) =
            (if sections.is_empty() { " open" } else { "" }, Text(&element.table), count(rows(load) as u64, "row"));
        let _ = writeln!(
            sections,
            "<details{open}><summary><b>{name}</b>: load {} of {} wrote {written}</summary>{table}</details>",
            load.load_id, load.ldts
        );
    }
    Ok(if sections.is_empty() { "<p>Nothing has changed since the first loads.</p>".into() } else { sections })
}
