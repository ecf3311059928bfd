//! Making a dimension's rows right.

use std::num::Wrapping;

use super::dimension_differences::Differences;
use super::dimension_history::{BusinessKeys, HistoryReader, KeyHistory};
use crate::engine::handle::Engine;
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::Dimension;
use crate::rules::ghost;
use crate::rules::surrogate_keys::{NewVersions, SurrogateKey};
use crate::spill::{Partitions, Record, Workspace, Writer, groups, in_order};
use crate::store::dimension::{self, Correction, DimensionRow, NumberedRow, numbering_digest};
use crate::store::format::Format;
use crate::store::{Builder, Copy, NewRows, Txn, rows};
use crate::value::Ldts;

/// The keys whose rows may be wrong.
#[derive(Clone, Copy)]
pub enum Outdated<'a> {
    All,
    /// Anything in their history may have changed.
    Keys(&'a Partitions<'a>, BusinessKeys),
    /// One load has added rows to their satellites.
    AfterLoad {
        keys: &'a Partitions<'a>,
        load: LoadId,
        ldts: Ldts,
    },
    /// The dimension is empty, and these are the whole histories of all keys.
    FirstLoad {
        histories: &'a Partitions<'a>,
        builder: &'a Builder<'a>,
    },
}

/// What must be written, once all keys have been looked at.
struct Work<'w> {
    /// New rows wait until all are known, because their surrogate keys depend on one another.
    missing: Partitions<'w>,
    wrong: Partitions<'w>,
    surplus: Partitions<'w>,
    /// The keys whose whole history must still be read.
    undecided: Partitions<'w>,
    new_versions: NewVersions,
}

/// One thread's way to add to the work.
struct Worker<'a> {
    missing: Writer<'a>,
    wrong: Writer<'a>,
    surplus: Writer<'a>,
    undecided: Writer<'a>,
    new_versions: NewVersions,
}

/// The first keys whose rows are not what their satellites give.
pub fn drifted_keys(
    txn: &Txn,
    workspace: &Workspace,
    dimension: &Dimension,
    most: usize,
) -> Result<Vec<HashKey>> {
    let histories = HistoryReader {
        txn,
        workspace,
        dimension,
    }
    .all()?;
    let mut work = Work::new(workspace);
    let awaits_upgrade = txn.format < Format::Three;
    work.add(workspace, &histories, |key, history| {
        let mut differences = Differences::of_history(dimension, key, history);
        if awaits_upgrade {
            differences.pass_over_blanked_values(dimension);
        }
        Some(differences)
    })?;

    let mut drifted = Vec::new();
    for rows in [&work.missing, &work.wrong, &work.surplus] {
        rows.keys(|keys| {
            drifted.extend(keys);
            drifted.sort_unstable();
            drifted.dedup();
            drifted.truncate(most);
            Ok(())
        })?;
    }
    Ok(drifted)
}

/// Makes the outdated rows right. Returns how many it wrote.
pub fn reconcile(
    engine: &Engine,
    txn: &Txn,
    dimension: &Dimension,
    outdated: Outdated,
) -> Result<u64> {
    let workspace = &engine.workspace;
    let reader = HistoryReader {
        txn,
        workspace,
        dimension,
    };
    let of_history = |key, history| Some(Differences::of_history(dimension, key, history));
    let highest_sk = dimension::highest_sk(txn, dimension)?;

    // A dimension with no rows needs all keys, and a scan reads those faster.
    let is_first_build = highest_sk == SurrogateKey::UNKNOWN_MEMBER;

    let (outdated, builder) = match outdated {
        Outdated::FirstLoad { builder, .. } => (outdated, Some(builder)),
        _ if is_first_build => (Outdated::All, None),
        _ => (outdated, None),
    };

    // Working all rows out anew takes their surrogate keys as they stand.
    let mut digest = match dimension::recorded_numbering(txn, dimension)? {
        Some(recorded) if !matches!(outdated, Outdated::All) => recorded,
        _ => dimension::actual_numbering(txn, dimension)?.0,
    };

    let mut work = Work::new(workspace);
    match outdated {
        Outdated::All => work.add(workspace, &reader.all()?, of_history)?,
        Outdated::FirstLoad { histories, .. } => work.add(workspace, histories, of_history)?,
        Outdated::Keys(keys, business_keys) => {
            work.add(workspace, &reader.of_keys(keys, business_keys)?, of_history)?
        }
        Outdated::AfterLoad { keys, load, ldts } => {
            let after_load =
                |key, recent| Differences::after_load(dimension, key, recent, load, ldts);
            work.add(
                workspace,
                &reader.around_load(keys, load, ldts)?,
                after_load,
            )?;

            let histories = reader.of_keys(&work.undecided, BusinessKeys::Trust)?;
            work.add(workspace, &histories, of_history)?;
        }
    }

    if !work.surplus.is_empty() {
        dimension::remember_sk(txn, dimension, highest_sk)?;
    }
    work.surplus
        .chunks(unpack_each(NumberedRow::unpack), |rows| {
            for NumberedRow { sk, row } in &rows {
                digest -= numbering_digest(*sk, row.key, row.version);
            }
            dimension::remove(txn, dimension, &rows)
        })?;
    work.wrong.chunks(unpack_each(Correction::unpack), |rows| {
        for Correction { stored, wanted } in &rows {
            digest -= numbering_digest(stored.sk, wanted.key, stored.row.version);
            digest += numbering_digest(stored.sk, wanted.key, wanted.version);
        }
        dimension::correct(txn, dimension, &rows)
    })?;

    let written = work.wrong.len() + work.missing.len();
    digest += insert(engine, txn, builder, dimension, work, highest_sk)?;
    dimension::record_numbering(txn, dimension, digest)?;
    Ok(written)
}

impl<'w> Work<'w> {
    fn new(workspace: &'w Workspace) -> Self {
        Work {
            missing: Partitions::new(workspace, 2),
            wrong: Partitions::for_few_records(workspace),
            surplus: Partitions::for_few_records(workspace),
            undecided: Partitions::for_few_records(workspace),
            new_versions: NewVersions::default(),
        }
    }

    /// Adds what `decide` finds in each key's history. `decide` returns `None` if it needs the key's whole history.
    fn add(
        &mut self,
        workspace: &Workspace,
        histories: &Partitions,
        decide: impl Fn(HashKey, KeyHistory) -> Option<Differences> + Sync,
    ) -> Result<()> {
        let new_worker = |_| Worker {
            missing: self.missing.writer(),
            wrong: self.wrong.writer(),
            surplus: self.surplus.writer(),
            undecided: self.undecided.writer(),
            new_versions: NewVersions::default(),
        };
        let mut workers: Vec<Worker> = (0..workspace.threads).map(new_worker).collect();

        let no_other_side = Partitions::new(workspace, 1);
        in_order(
            &mut workers,
            |worker, partition, _| {
                groups(histories, &no_other_side, partition, &mut |records, _| {
                    let key = records[0].hash_key();
                    worker.take(key, decide(key, KeyHistory::unpack(records)))
                })
            },
            |_| Ok(()),
        )?;

        for worker in workers {
            for writer in [
                worker.missing,
                worker.wrong,
                worker.surplus,
                worker.undecided,
            ] {
                writer.finish()?;
            }
            self.new_versions.merge(worker.new_versions);
        }
        Ok(())
    }
}

impl Worker<'_> {
    fn take(&mut self, key: HashKey, differences: Option<Differences>) -> Result<()> {
        let Some(differences) = differences else {
            return self.undecided.push(&key, |_| ());
        };

        for row in differences.missing {
            if key != ghost::KEY {
                self.new_versions.add(row.load_id);
            }
            self.missing.push(&key, |out| row.pack(out))?;
        }
        for correction in differences.wrong {
            self.wrong.push(&key, |out| correction.pack(out))?;
        }
        for row in differences.surplus {
            self.surplus.push(&key, |out| row.pack(out))?;
        }
        Ok(())
    }
}

fn unpack_each<T>(unpack: fn(HashKey, &[u8]) -> T) -> impl Fn(&[Record], &mut Vec<T>) {
    move |records, items| {
        items.extend(
            records
                .iter()
                .map(|record| unpack(record.hash_key(), record.body)),
        )
    }
}

/// Returns what the rows add to the digest of the surrogate keys.
fn insert(
    engine: &Engine,
    txn: &Txn,
    builder: Option<&Builder>,
    dimension: &Dimension,
    work: Work,
    highest_sk: SurrogateKey,
) -> Result<Wrapping<i64>> {
    let mut digest = Wrapping(0);
    let count = work.missing.len();

    let mut new_rows = NewRows::new(txn, dimension.layout());
    if count >= rows::MANY_ROWS {
        new_rows.prefer_bulk(engine.model(), builder, &[])?;
    }

    let layout = dimension.layout();
    let mut numbering = work.new_versions.number_after(highest_sk);
    new_rows.write(|_, send| {
        work.missing
            .chunks(unpack_each(DimensionRow::unpack), |rows| {
                let mut encoded = Vec::with_capacity(Copy::CHUNK);
                for row in rows {
                    let sk = match row.key {
                        ghost::KEY => SurrogateKey::UNKNOWN_MEMBER,
                        _ => numbering.next(row.load_id),
                    };
                    digest += numbering_digest(sk, row.key, row.version);
                    row.encode(sk, dimension, &layout, &mut encoded);
                    if encoded.len() >= Copy::CHUNK {
                        send(std::mem::take(&mut encoded))?;
                    }
                }
                send(encoded)
            })?;
        Ok(count)
    })?;

    Ok(digest)
}
