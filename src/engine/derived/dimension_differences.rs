//! A dimension's stored rows, against those that its satellites' history gives.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::hash::HashKey;
use crate::model::{Dimension, Scd};
use crate::rules::dimension::{SatelliteRow, Version, versions};
use crate::rules::ghost;
use crate::rules::surrogate_keys::{self, Span};
use crate::store::dimension::{self, Correction, DimensionRow, NumberedRow};
use crate::store::{Txn, rows};
use crate::value::{Ldts, Row};

/// Where a key's business key is read from, if the dimension has rows of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BusinessKeys {
    /// From those rows, which spares a look at the hub.
    Trust,
    /// From the hub.
    Recheck,
}

/// The rows that are not as they should be.
#[derive(Default)]
pub struct Differences {
    pub missing: Vec<DimensionRow>,
    pub wrong: Vec<Correction>,
    pub surplus: Vec<NumberedRow>,
}

/// All that the vault has of one key.
#[derive(Default)]
struct KeyHistory {
    business_key: Row,
    satellite_rows: Vec<SatelliteRow>,
    stored: Vec<NumberedRow>,
}

impl Differences {
    pub fn find(
        txn: &Txn,
        dimension: &Dimension,
        keys: &[HashKey],
        business_keys: BusinessKeys,
    ) -> Result<Differences> {
        let mut differences = Differences::default();

        for (key, mut history) in read_histories(txn, dimension, keys, business_keys)? {
            let wanted = wanted_rows(dimension, key, &mut history);
            differences.add(dimension, history.stored, wanted);
        }

        Ok(differences)
    }

    pub fn keys(&self) -> impl Iterator<Item = HashKey> {
        let missing = self.missing.iter().map(|row| row.key);
        let wrong = self.wrong.iter().map(|correction| correction.wanted.key);
        let surplus = self.surplus.iter().map(|stored| stored.row.key);

        missing.chain(wrong).chain(surplus)
    }

    /// Pairs one key's wanted rows with the stored ones whose surrogate keys they take.
    fn add(
        &mut self,
        dimension: &Dimension,
        mut stored: Vec<NumberedRow>,
        wanted: Vec<DimensionRow>,
    ) {
        stored.sort_by_key(|own| (own.row.ldts, own.sk));
        let partners = surrogate_keys::inherit(
            &spans(dimension, wanted.iter()),
            &spans(dimension, stored.iter().map(|own| &own.row)),
        );

        let mut unpaired: Vec<Option<NumberedRow>> = stored.into_iter().map(Some).collect();
        for (wanted, partner) in wanted.into_iter().zip(partners) {
            match partner.and_then(|position| unpaired[position].take()) {
                None => self.missing.push(wanted),
                Some(stored) if stored.row == wanted => {}
                Some(stored) => self.wrong.push(Correction { stored, wanted }),
            }
        }

        self.surplus.extend(unpaired.into_iter().flatten());
    }
}

/// One key's rows, in time order, as versions that each last until the next.
fn spans<'r>(
    dimension: &Dimension,
    rows: impl Iterator<Item = &'r DimensionRow> + Clone,
) -> Vec<Span<Vec<Option<&'r str>>>> {
    let ends = rows
        .clone()
        .skip(1)
        .map(|next| next.ldts)
        .chain([Ldts::OPEN]);

    let span = |(row, end): (&'r DimensionRow, Ldts)| {
        let attributes = dimension.attributes.iter().zip(row.attributes.iter());
        let type_2 = attributes.filter(|(attribute, _)| attribute.scd == Scd::Type2);

        Span {
            start: row.ldts,
            end,
            values: type_2.map(|(_, value)| value).collect(),
        }
    };
    rows.zip(ends).map(span).collect()
}

fn read_histories(
    txn: &Txn,
    dimension: &Dimension,
    keys: &[HashKey],
    business_keys: BusinessKeys,
) -> Result<BTreeMap<HashKey, KeyHistory>> {
    let mut histories: BTreeMap<HashKey, KeyHistory> = keys
        .iter()
        .map(|&key| (key, KeyHistory::default()))
        .collect();

    for stored in dimension::rows(txn, dimension, keys)? {
        let history = histories.entry(stored.row.key).or_default();
        history.business_key.clone_from(&stored.row.business_key);
        history.stored.push(stored);
    }

    let mut unnamed = keys.to_vec();
    if business_keys == BusinessKeys::Trust {
        unnamed.retain(|key| histories[key].stored.is_empty());
    }
    rows::of_keys(txn, &dimension.hub, &unnamed, |row, fields| {
        histories.entry(row.key).or_default().business_key = fields.clone();
        Ok(())
    })?;

    for (satellite, element) in dimension.satellites.iter_enumerated() {
        rows::of_keys(txn, element, keys, |row, fields| {
            let history = histories.entry(row.key).or_default();
            history.satellite_rows.push(SatelliteRow {
                satellite,
                ldts: row.ldts,
                seq: row.seq,
                is_deleted: row.deleted,
                rsrc: row.rsrc.clone(),
                load_id: row.load_id,
                fields: fields.clone(),
            });
            Ok(())
        })?;
    }

    Ok(histories)
}

/// The rows that a key should have, in time order.
fn wanted_rows(dimension: &Dimension, key: HashKey, history: &mut KeyHistory) -> Vec<DimensionRow> {
    if key == ghost::KEY {
        return Vec::from_iter(unknown_member(dimension));
    }

    // An orphan has no business key.
    if history.business_key.width() == 0 {
        history.business_key.reset(dimension.hub.fields.len());
    }

    let row = |(version, number): (Version, i32)| DimensionRow {
        key,
        business_key: history.business_key.clone(),
        attributes: version.values.into_iter().collect(),
        version: number,
        valid_from: version.opened_by.ldts.as_type(dimension.validity),
        valid_to: valid_to(dimension, version.closed_at),
        is_current: version.closed_at.is_none(),
        ldts: version.opened_by.ldts,
        rsrc: version.opened_by.rsrc.clone(),
        load_id: version.opened_by.load_id,
    };

    let versions = versions(dimension, &mut history.satellite_rows);
    versions.into_iter().zip(1..).map(row).collect()
}

fn unknown_member(dimension: &Dimension) -> Option<DimensionRow> {
    if !dimension.unknown_member {
        return None;
    }

    let nulls = |width| Row::from_iter(vec![None::<&str>; width]);
    Some(DimensionRow {
        key: ghost::KEY,
        business_key: nulls(dimension.hub.fields.len()),
        attributes: nulls(dimension.attributes.len()),
        version: 1,
        valid_from: ghost::LDTS.as_type(dimension.validity),
        valid_to: valid_to(dimension, None),
        is_current: true,
        ldts: ghost::LDTS,
        rsrc: ghost::RSRC.into(),
        load_id: ghost::LOAD_ID,
    })
}

fn valid_to(dimension: &Dimension, closed_at: Option<Ldts>) -> Option<String> {
    let end = closed_at.or(dimension.open_end)?;

    Some(end.as_type(dimension.validity))
}
