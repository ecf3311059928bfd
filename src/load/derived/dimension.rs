//! A dimension's stored rows against those that its satellites' history gives.

use std::collections::BTreeMap;

use crate::delta::dimension::{Event, keep_keys, versions};
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::Dimension;
use crate::spill::{Partitions, Record, Workspace, join};
use crate::store::{self, Copy, Stored, Txn};
use crate::value::{Ldts, Row, Type};

/// A row that is not as it should be.
pub struct Difference {
    pub key: HashKey,
    pub stored: Option<Row>,
    /// The right row. If it is a new version, its surrogate key is NULL.
    pub wanted: Option<Row>,
}

#[derive(Clone, Default)]
struct Known {
    business_key: Row,
    events: Vec<Event>,
    stored: Vec<Row>,
}

/// A row's first column is `sk`, and its last three are `ldts`, `rsrc` and `load_id`.
fn sk(row: &Row) -> i64 {
    row.text(0).parse().unwrap_or(0)
}

fn start(row: &Row) -> Ldts {
    Ldts::parse(row.text(row.width() - 3)).unwrap_or(Ldts::GHOST)
}

fn load_id(row: &Row) -> LoadId {
    LoadId(row.text(row.width() - 1).parse().unwrap_or(0))
}

pub fn all_keys<'w>(txn: &Txn, workspace: &'w Workspace, dimension: &Dimension) -> Result<Partitions<'w>> {
    let keys = Partitions::new(workspace, 1);
    let mut writer = keys.writer();
    store::dimension::keys(txn, dimension, |key| writer.push(&key, |_| ()))?;
    writer.finish().map(|()| keys)
}

/// The rows that a key should have, in time order.
fn wanted(dimension: &Dimension, key: HashKey, known: &mut Known) -> Vec<(Ldts, Row)> {
    let hk = key.text(&dimension.hub);
    let row = |values: &[Option<&str>], version: usize, start: Ldts, end: Option<Ldts>, rsrc: &str, load: LoadId| {
        let mut row = Row::with_capacity(values.len() + 12, 512);
        let keys = [(key == HashKey::UNKNOWN).then_some("0"), Some(&*hk)]
            .into_iter()
            .chain((0..dimension.hub.fields.len()).map(|field| known.business_key.get(field)));
        keys.chain(values.iter().copied())
            .chain([Some(itoa::Buffer::new().format(version))])
            .for_each(|value| row.push(value));
        [Some(start), end.or(dimension.open_end)]
            .into_iter()
            .for_each(|at| row.push(at.map(|at| at.as_type(dimension.validity)).as_deref()));
        let rest = [if end.is_none() { "true" } else { "false" }, &start.as_type(Type::Timestamptz), rsrc];
        rest.into_iter().chain([itoa::Buffer::new().format(load.0)]).for_each(|value| row.push(Some(value)));
        (start, row)
    };
    if key == HashKey::UNKNOWN {
        return Vec::from_iter(
            dimension
                .unknown_member
                .then(|| row(&vec![None; dimension.attributes.len()], 1, Ldts::GHOST, None, "SYSTEM", LoadId(0))),
        );
    }
    let versions = versions(&dimension.attributes, dimension.satellites.len(), &mut known.events);
    versions
        .iter()
        .zip(1..)
        .map(|(v, number)| {
            row(&v.values, number, v.opened_by.ldts, v.closed_at, &v.opened_by.rsrc, v.opened_by.load_id)
        })
        .collect()
}

/// `keys` are sorted. Unless it `doubts` them, stored rows spare it reading their business keys from the hub.
pub fn differences(txn: &Txn, dimension: &Dimension, keys: &[HashKey], doubts: bool) -> Result<Vec<Difference>> {
    let mut known = vec![Known::default(); keys.len()];
    let at = |key: HashKey| keys.binary_search(&key).ok();
    store::dimension::rows(txn, dimension, keys, |row| {
        if let Some(known) = HashKey::from_text(row.text(1)).and_then(at).map(|at| &mut known[at]) {
            known.business_key = row.iter().skip(2).take(dimension.hub.fields.len()).collect();
            known.stored.push(row.clone());
        }
        Ok(())
    })?;
    let unnamed: Vec<HashKey> =
        keys.iter().zip(&known).filter(|(_, known)| doubts || known.stored.is_empty()).map(|(key, _)| *key).collect();
    store::rows::of_keys(txn, &dimension.hub, &unnamed, |row, fields| {
        at(row.key).into_iter().for_each(|at| known[at].business_key = fields.clone());
        Ok(())
    })?;
    for (satellite, element) in dimension.satellites.iter().enumerate() {
        store::rows::of_keys(txn, element, keys, |row, fields| {
            let Stored { key, ldts, seq, deleted, load_id, .. } = *row;
            at(key).into_iter().for_each(|at| {
                known[at].events.push(Event {
                    ldts,
                    satellite,
                    seq,
                    deleted,
                    rsrc: row.rsrc.clone(),
                    load_id,
                    fields: fields.clone(),
                })
            });
            Ok(())
        })?;
    }

    let mut differences = Vec::new();
    for (&key, mut known) in keys.iter().zip(known) {
        let (starts, rows): (Vec<_>, Vec<_>) = wanted(dimension, key, &mut known).into_iter().unzip();
        known.stored.sort_by_cached_key(|row| (start(row), sk(row)));
        let kept = keep_keys(&starts, &known.stored.iter().map(start).collect::<Vec<_>>());
        let mut spare: Vec<Option<Row>> = known.stored.into_iter().map(Some).collect();
        for (mut row, kept) in rows.into_iter().zip(kept) {
            let stored = kept.and_then(|at| spare[at].take());
            stored.iter().for_each(|stored| row.set(0, stored.get(0)));
            if stored.as_ref() != Some(&row) {
                differences.push(Difference { key, stored, wanted: Some(row) });
            }
        }
        differences.extend(spare.into_iter().flatten().map(|row| Difference { key, stored: Some(row), wanted: None }));
    }
    Ok(differences)
}

/// Changes and removes the stored rows of these keys. Returns how many it changed, and the rows that are missing.
fn mend(txn: &Txn, dimension: &Dimension, keys: &[HashKey], doubts: bool) -> Result<(u64, Vec<(HashKey, Row)>)> {
    let (mut gone, mut pairs, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for Difference { key, stored, wanted } in differences(txn, dimension, keys, doubts)? {
        match (stored, wanted) {
            (Some(stored), Some(wanted)) => pairs.push((stored, wanted)),
            (None, Some(row)) => missing.push((key, row)),
            (stored, None) => gone.extend(stored),
        }
    }
    let width = pairs.first().map_or(0, |(stored, _)| stored.width());
    let columns: Vec<usize> =
        (0..width).filter(|&n| pairs.iter().any(|(stored, wanted)| stored.get(n) != wanted.get(n))).collect();
    store::dimension::remove(txn, dimension, &gone.iter().collect::<Vec<_>>())?;
    store::dimension::change(txn, dimension, &pairs.iter().map(|(_, wanted)| wanted).collect::<Vec<_>>(), &columns)?;
    Ok((pairs.len() as u64, missing))
}

/// Makes the rows of these keys right. Returns how many it wrote.
pub fn update(txn: &Txn, workspace: &Workspace, dimension: &Dimension, keys: &Partitions, doubts: bool) -> Result<i64> {
    let (table, rows, mut changed) = (dimension.layout(), Partitions::new(workspace, 1), 0);
    let (mut writer, mut next_sk, mut last_sk) =
        (rows.writer(), BTreeMap::<LoadId, i64>::new(), store::dimension::last_sk(txn, dimension)?);
    keys.keys(|keys| {
        // The threads share the connection: while one computes, the server works for another.
        let parts = std::thread::scope(|scope| {
            let threads: Vec<_> = keys
                .chunks(keys.len().div_ceil(3).max(500))
                .map(|keys| scope.spawn(|| mend(txn, dimension, keys, doubts)))
                .collect();
            threads.into_iter().map(join).collect::<Vec<_>>()
        });
        // After one has failed, the others hear only that the transaction has.
        let first_failure =
            parts.iter().filter_map(|part| part.as_ref().err()).min_by_key(|error| error.sqlstate() == Some("25P02"));
        first_failure.cloned().map_or(Ok(()), Err)?;
        for (rows, missing) in parts.into_iter().flatten() {
            changed += rows;
            for (key, row) in missing {
                *next_sk.entry(load_id(&row)).or_default() += i64::from(row.get(0).is_none());
                writer.push(&key, |out| row.pack(out))?;
            }
        }
        Ok(())
    })?;
    writer.finish()?;
    // New versions are numbered by load and then by hash key, so a build from history gives the keys that upkeep gave.
    for new in next_sk.values_mut() {
        (*new, last_sk) = (last_sk, last_sk + *new);
    }
    let (written, mut row) = (rows.len(), Row::default());
    let mut copy = Copy::new(txn, &table);
    rows.chunks(
        |records: &[Record], chunk| chunk.extend(records.iter().map(|record| record.body.to_vec())),
        |chunk| {
            chunk.iter().try_for_each(|packed: &Vec<u8>| {
                row.unpack(packed);
                if let Some(sk) = next_sk.get_mut(&load_id(&row)).filter(|_| row.get(0).is_none()) {
                    *sk += 1;
                    row.set(0, Some(&sk.to_string()));
                }
                copy.row(&row)
            })
        },
    )?;
    copy.finish(written)?;
    if written > 50_000 {
        store::rows::analyze(txn, &table.name)?;
    }
    Ok((written + changed) as i64)
}
