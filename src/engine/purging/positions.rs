//! Keeping each key's highest position, by its hash alone.

use crate::engine::Engine;
use crate::error::Result;
use crate::journal::given::{Given, GivenWriter};
use crate::ledger::Entry;
use crate::spill::{Partitions, each_key};
use crate::store::Txn;
use crate::store::positions::{self, PositionRow};
use crate::value::Ldts;
use crate::value::packing::{Unpacker, put_serialized};

/// The date of a source's last load as a snapshot, before which no position counts.
pub fn last_reset(loads: &[&Entry]) -> Ldts {
    let reset = loads.iter().rfind(|load| load.coverage.as_snapshot);
    reset.map_or(Ldts::GHOST, |load| load.ldts)
}

/// Gives the positions that a source's old `loads` have left in a table to the last of them. With an empty
/// `table`, they are those of a stream's rows.
pub fn keep(
    engine: &Engine,
    txn: &Txn,
    loads: &[&Entry],
    table: &str,
    given: &mut GivenWriter,
) -> Result<()> {
    let Some(last) = loads.last() else {
        return Ok(());
    };
    let source = engine.model().source_of_load(&last.source);
    let counting = last_reset(loads)..=last.ldts;

    let stored = Partitions::new(&engine.workspace, 1);
    let mut writer = stored.writer();
    positions::read(txn, source.first_name(), table, |key, row| {
        if row.position.is_empty() || !counting.contains(&Ldts(row.ldts)) {
            return Ok(());
        }
        writer.push(&key, |out| put_serialized(&row, out))
    })?;
    writer.finish()?;

    each_key(&stored, None, &mut [given], |given, records, _| {
        let rows = records
            .iter()
            .map(|record| Unpacker::new(record.body).deserialized::<PositionRow>());

        match rows.max_by_key(|row| row.ldts) {
            Some(newest) => given.add(Given::Position(
                records[0].hash_key(),
                PositionRow {
                    ldts: last.ldts.0,
                    ..newest
                },
            )),
            None => Ok(()),
        }
    })
}
