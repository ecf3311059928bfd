//! Restating the raw tables once the journal has been rewritten.

use std::collections::BTreeMap;

use super::traces::{Erasing, Traces};
use crate::engine::effects::Effects;
use crate::engine::restate::{RestatedTable, Restatement, Standing, groups_of_stream_rows};
use crate::error::Result;
use crate::ledger::Entry;
use crate::model::Element;
use crate::rules::restatement::Affected;

/// `entry` is the erasure's own, and has the rewritten batches.
pub fn restate<'a>(
    erasing: Erasing<'a>,
    entry: &Entry,
    traces: &Traces,
    effects: &mut Effects<'a>,
) -> Result<()> {
    let Erasing {
        engine,
        txn,
        ledger,
        ..
    } = erasing;
    let standing = Standing::of(ledger, Some(entry));
    let most = engine.workspace.most_listed_keys();

    let mut tables = Vec::new();
    for element in &engine.model().elements {
        let traces = traces.tables.get(&element.table);
        let groups = traces.map(|traces| Affected::of(&traces.groups));
        tables.push(RestatedTable {
            erased_keys: traces.map(|traces| &traces.keys),
            ..RestatedTable::new(engine, txn, &standing, element, groups.unwrap_or_default())?
        });
    }

    // A stream carries values from event to event, in `positions` too.
    let mut stream_rows = BTreeMap::new();
    let mut found_events = Vec::new();
    for (source, rows) in &traces.stream_rows {
        let is_fed = |table: &&mut RestatedTable| {
            standing.sources_of(&[table.element]).contains(&source[..])
        };
        let fed = Vec::from_iter(tables.iter_mut().filter(is_fed));
        let elements: Vec<&Element> = fed.iter().map(|table| table.element).collect();

        let mut rows = Affected::of(rows);
        let named = groups_of_stream_rows(engine, txn, &standing, &elements, source, &rows)?;
        for (table, groups) in fed.into_iter().zip(named.groups) {
            if !table.element.stores_only_keys() || named.has_unknown_keys {
                table.groups.merge(groups, most);
            }
        }
        found_events.extend(named.events);
        rows.merge(named.rows, most);
        stream_rows.insert(source.to_string(), rows);
    }

    let keeps_positions = |element: &Element| {
        let sources = standing.sources_of(&[element]);
        traces
            .stream_rows
            .keys()
            .any(|source| sources.contains(&source[..]))
    };
    tables.retain(|table| !table.groups.is_empty() || keeps_positions(table.element));

    let restatement = Restatement {
        engine,
        txn,
        standing: &standing,
        tables,
        stream_rows,
        found_events,
        cause: "the erasure",
    };
    restatement.run(effects)
}
