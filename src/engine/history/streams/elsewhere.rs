//! The rows that a stream's tables have from elsewhere: given ones, and those of a table's former source.
//! A later event ends or changes them, just as it does the stream's own.

use super::collect::{CollectedRows, RowCollector};
use crate::engine::history::batches::Batches;
use crate::engine::history::mention::Mention;
use crate::engine::history::request::TableIndex;
use crate::engine::rows::{RecordForm, StagedValues, TableRow};
use crate::error::Result;
use crate::rules::Operation;
use crate::spill::Partitions;

/// `mentions` has what all sources say of each table. It is empty unless a stream follows another source.
pub fn collect_rows_from_elsewhere(
    batches: &Batches,
    source: &str,
    collected: &CollectedRows,
    mentions: &[Partitions],
) -> Result<()> {
    let mut collector = collected.collector(batches);

    let source_now = batches.request.model.source_of_load(source);
    batches.each_given_position_of_stream(&source_now, |row, position| {
        collector.take_given_position(row, position)
    })?;

    for (table, wanted) in batches.request.tables.iter().enumerate() {
        let mut events = collected.event_batches.iter();
        let is_fed = events.any(|&batch| batches.rules_at(batch).of_table(table).is_some());
        if wanted.element.stores_only_keys() || !is_fed {
            continue;
        }

        batches.each_given_row(table, |_, row| {
            if row.is_placeholder() {
                return Ok(());
            }
            collector.take_given(table, row, batches.first_after(row.place_in_history()))
        })?;
        if let Some(mentions) = mentions.get(table) {
            collect_rows_of_other_sources(batches, source, table, mentions, &mut collector)?;
        }
    }
    collector.finish()
}

fn collect_rows_of_other_sources(
    batches: &Batches,
    source: &str,
    table: TableIndex,
    mentions: &Partitions,
    collector: &mut RowCollector,
) -> Result<()> {
    let element = batches.request.tables[table].element;
    let form = RecordForm::of(element);

    // One buffer takes each row in turn.
    let mut row = TableRow::ghost(element);

    mentions.peek_all(|record| {
        let Mention::Row(run, staged) = Mention::read(form, &record) else {
            return Ok(());
        };
        let load = batches.list[run.last].load;
        if load.source == source || staged.operation == Operation::Keep {
            return Ok(());
        }

        let is_live = staged.operation == Operation::Upsert;
        row.technical.key = staged.key;
        row.technical.ldts = load.ldts;
        row.technical.seq = run.origin.line() as i32;
        row.technical.deleted = !is_live;
        row.technical.counter = is_live.into();
        row.fields = StagedValues::of(&staged).fields;
        collector.take_given(table, &row, run.last + 1)
    })
}
