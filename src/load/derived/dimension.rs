//! A dimension's stored rows against those that its satellites' history gives.

use std::collections::BTreeMap;

use crate::delta::dimension::{Event, keep_keys, versions};
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::Dimension;
use crate::spill::{Partitions, Record, Workspace};
use crate::store::{self, Copy, Txn};
use crate::value::{Ldts, Row};

/// A row that is not as it should be.
pub struct Difference {
    pub key: HashKey,
    /// The surrogate key of the stored row.
    pub stored: Option<i64>,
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
        let mut row: Row = [(key == HashKey::UNKNOWN).then_some("0"), Some(&*hk)].into_iter().collect();
        (0..dimension.hub.fields.len())
            .map(|field| known.business_key.get(field))
            .chain(values.iter().copied())
            .for_each(|value| row.push(value));
        let validity = [Some(start), end.or(dimension.open_end)].map(|at| at.map(|at| at.as_type(dimension.validity)));
        let rest = [end.is_none().to_string(), start.to_string(), rsrc.into(), load.to_string()].map(Some);
        [Some(version.to_string())]
            .into_iter()
            .chain(validity)
            .chain(rest)
            .for_each(|value| row.push(value.as_deref()));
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

/// `keys` are sorted.
pub fn differences(txn: &Txn, dimension: &Dimension, keys: &[HashKey]) -> Result<Vec<Difference>> {
    let mut known = vec![Known::default(); keys.len()];
    let mut note = |key: HashKey, note: &mut dyn FnMut(&mut Known)| {
        Ok(keys.binary_search(&key).into_iter().for_each(|at| note(&mut known[at])))
    };
    store::rows::of_keys(txn, &dimension.hub, keys, |row, fields| {
        note(row.key, &mut |known| known.business_key = fields.clone())
    })?;
    for (satellite, element) in dimension.satellites.iter().enumerate() {
        store::rows::of_keys(txn, element, keys, |row, fields| {
            let event = || Event {
                ldts: row.ldts,
                satellite,
                seq: row.seq,
                deleted: row.deleted,
                rsrc: row.rsrc.clone(),
                load_id: row.load_id,
                fields: fields.clone(),
            };
            note(row.key, &mut |known| known.events.push(event()))
        })?;
    }
    store::dimension::rows(txn, dimension, keys, |row| {
        note(HashKey::from_text(row.text(1)).unwrap_or_default(), &mut |known| known.stored.push(row.clone()))
    })?;

    let mut differences = Vec::new();
    for (&key, mut known) in keys.iter().zip(known) {
        let (starts, rows): (Vec<_>, Vec<_>) = wanted(dimension, key, &mut known).into_iter().unzip();
        known.stored.sort_by_cached_key(|row| (start(row), sk(row)));
        let kept = keep_keys(&starts, &known.stored.iter().map(start).collect::<Vec<_>>());
        for (mut row, kept) in rows.into_iter().zip(&kept) {
            let stored = kept.map(|at| &known.stored[at]);
            if let Some(stored) = stored.filter(|_| key != HashKey::UNKNOWN) {
                row.set(0, stored.get(0));
            }
            differences.extend((stored != Some(&row)).then(|| Difference {
                key,
                stored: stored.map(sk),
                wanted: Some(row),
            }));
        }
        let spare = known.stored.iter().enumerate().filter(|(at, _)| !kept.contains(&Some(*at)));
        differences.extend(spare.map(|(_, row)| Difference { key, stored: Some(sk(row)), wanted: None }));
    }
    Ok(differences)
}

/// Makes the rows of these keys right. Returns how many it wrote.
pub fn update(txn: &Txn, workspace: &Workspace, dimension: &Dimension, keys: &Partitions) -> Result<i64> {
    let (rows, mut next_sk, mut last_sk) =
        (Partitions::new(workspace, 1), BTreeMap::<LoadId, i64>::new(), store::dimension::last_sk(txn, dimension)?);
    let mut writer = rows.writer();
    keys.keys(|keys| {
        let differences = differences(txn, dimension, &keys)?;
        for (key, row) in
            differences.iter().filter_map(|difference| Some((&difference.key, difference.wanted.as_ref()?)))
        {
            *next_sk.entry(load_id(row)).or_default() += i64::from(row.get(0).is_none());
            writer.push(key, |out| row.pack(out))?;
        }
        store::dimension::remove(
            txn,
            dimension,
            &differences.iter().filter_map(|own| Some((own.key, own.stored?))).collect::<Vec<_>>(),
        )
    })?;
    writer.finish()?;
    // New versions are numbered by load and then by hash key, so a build from history gives the keys that upkeep gave.
    for new in next_sk.values_mut() {
        (*new, last_sk) = (last_sk, last_sk + *new);
    }
    let (table, written, mut row) = (dimension.layout(), rows.len(), Row::default());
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
    Ok(written as i64)
}
