//! Holding an arriving batch against its source's earlier ones: their table, their positions, and
//! their place in a series of files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

use crate::engine::handle::Engine;
use crate::engine::pipeline::{Accepted, LaterFiles, LoadContext};
use crate::engine::restate::{conversion, conversion_of};
use crate::error::{Refusal, Result};
use crate::index::{ColumnIndex, Origin};
use crate::journal::{JournaledBatch, Reader, read_header};
use crate::ledger::{JournalRef, Ledger};
use crate::model::Source;
use crate::rules::positions;
use crate::rules::routing::Route;
use crate::rules::settlement::{self, Offer};
use crate::rules::stream_traits::{self, StreamTraits};
use crate::source::{BatchReader, Looker};
use crate::spill::lock;
use crate::store::{self, Txn};
use crate::value::{Ldts, Line, Row, Type};

/// What the batch must agree with. `ledger` is its source's.
pub fn traits(
    txn: &Txn,
    ledger: &Ledger,
    reader: &BatchReader,
    ldts: Ldts,
) -> Result<StreamTraits> {
    let source = reader.source;
    let debezium = source.stream().and_then(|stream| stream.debezium.as_ref());
    let is_text = |&column: &ColumnIndex| source.columns[column].ty == Type::Text;

    let mut traits = StreamTraits::default();
    if (debezium.is_some() || source.rules.order.columns.iter().any(is_text))
        && let Some(journal) = neighbour(ledger, ldts)
    {
        traits = read_header(txn, journal)?.description.traits;
    }

    // A snapshot's order counts only inside it.
    if source.is_snapshot() {
        traits.order_lengths.clear();
    }

    if let Some(debezium) = debezium {
        if !debezium.tables.is_empty() {
            traits.tables.clone_from(&debezium.tables);
        } else if traits.tables.is_empty() {
            traits.tables =
                stream_traits::first_table(source, named_tables(reader, debezium.table_column)?)?;
        }
    }
    Ok(traits)
}

/// The batch that is nearest in date. One of the same date is about to be replaced.
fn neighbour(ledger: &Ledger, ldts: Ldts) -> Option<&JournalRef> {
    let others = ledger.batches().filter(|(load, _)| load.ldts != ldts);
    let (_, journal) =
        others.min_by_key(|(load, _)| (load.ldts > ldts, load.ldts.0.abs_diff(ldts.0)))?;
    Some(journal)
}

fn named_tables(reader: &BatchReader, column: ColumnIndex) -> Result<Vec<String>> {
    let mut tables = BTreeSet::new();

    reader.read(&mut [Looker(|line: &Line| {
        tables.extend(line.row.get(column).map(String::from));
    })])?;
    Ok(tables.into_iter().collect())
}

/// Refuses a batch whose positions seem to have started again. Its rows would all be skipped, and
/// so would those of each batch after it.
pub fn check_not_restarted(context: &LoadContext, accepted: &Accepted) -> Result<()> {
    let rows = accepted.batch.statistics.rows;
    let stale: HashSet<Origin> = accepted
        .stale_rows
        .of_least_stale_table()
        .iter()
        .copied()
        .collect();
    if context.source().is_snapshot() || !positions::seem_restarted(stale.len() as u64, rows) {
        return Ok(());
    }

    // For each content, how many of the stale rows have it.
    let source = context.source();
    let mut unseen: HashMap<u128, u64> = HashMap::new();
    context.read_lines(&mut [Looker(|line: &Line| {
        if stale.contains(&line.origin) {
            *unseen.entry(content(source, &line.row)).or_default() += 1;
        }
    })])?;

    let ledger =
        store::ledger::of_source(context.txn, context.engine.model(), source, Ldts::GHOST)?;
    let mut batches = Vec::from_iter(ledger.batches());
    batches.sort_by_key(|(load, _)| load.place_in_history());

    let unseen = Mutex::new(unseen);
    let unseen_rows = || lock(&unseen).values().sum();
    let mut reader = Reader::new(context.txn, &context.engine.workspace);
    for (load, journal) in batches.into_iter().rev() {
        let conversion = conversion_of(context.engine.model(), context.txn, load, journal)?;
        let batch = JournaledBatch {
            rows: reader.batch(&conversion.journal)?,
            conversion: &conversion,
        };
        batch.read(&mut [Looker(|line: &Line| {
            lock(&unseen).remove(&content(source, &line.row));
        })])?;

        if !positions::seem_restarted(unseen_rows(), rows) {
            return Ok(());
        }
    }

    Err(Refusal::PositionsRestarted {
        stale_rows: unseen_rows(),
        rows,
    }
    .into())
}

/// Equal for a row that is delivered again, whatever file or batch it is then in.
fn content(source: &Source, row: &Row) -> u128 {
    let tells_delivery =
        |column: &ColumnIndex| [source.rsrc_column(), source.ldts].contains(&Some(*column));
    let columns = source
        .columns
        .keys()
        .filter(|column| !tells_delivery(column));

    Row::from_iter(columns.map(|column| row.get(column))).fingerprint()
}

/// What the loads that come after the delivery have said, if there are any. `ledger` is its source's.
pub fn later_files<'a>(
    engine: &Engine,
    txn: &Txn,
    ledger: &'a Ledger,
    delivery: &Offer,
    route: &Route,
) -> Result<Option<LaterFiles<'a>>> {
    let mut later_files = None;
    let mut reader = Reader::new(txn, &engine.workspace);
    for load in settlement::later_loads(delivery, ledger) {
        let later_files: &mut LaterFiles = later_files.get_or_insert_default();
        if ledger.is_given(load) {
            later_files.add(load, None, route)?;
            continue;
        }

        let conversion = conversion(engine, txn, ledger, load)?;
        let batch = JournaledBatch {
            rows: reader.batch(&conversion.journal)?,
            conversion: &conversion,
        };
        later_files.add(load, Some(&batch), route)?;
    }
    Ok(later_files)
}
