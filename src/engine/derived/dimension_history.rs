//! Reading what a dimension's rows follow from into partitions, so that one key at a time is in
//! memory.

use std::collections::HashSet;

use crate::error::Result;
use crate::hash::HashKey;
use crate::index::SatelliteIndex;
use crate::ledger::LoadId;
use crate::model::Dimension;
use crate::rules::dimension::SatelliteRow;
use crate::spill::{Partitions, Record, Workspace, Writer};
use crate::store::dimension::{self, NumberedRow};
use crate::store::{TechnicalColumns, Txn, rows};
use crate::value::packing::{Unpacker, put_bytes, put_length};
use crate::value::{Ldts, Row};

/// The first byte of a record says what it is.
const HUB_ROW: u8 = 0;
const SATELLITE_ROW: u8 = 1;
const DIMENSION_ROW: u8 = 2;

/// Where a key's business key is read from, if the dimension has rows of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BusinessKeys {
    /// From those rows, which spares a look at the hub.
    Trust,
    /// From the hub.
    Recheck,
}

/// What has been read of one key.
#[derive(Default)]
pub struct KeyHistory {
    pub business_key: Row,
    pub satellite_rows: Vec<SatelliteRow>,
    pub stored: Vec<NumberedRow>,
}

pub struct HistoryReader<'a> {
    pub txn: &'a Txn,
    pub workspace: &'a Workspace,
    pub dimension: &'a Dimension,
}

impl<'a> HistoryReader<'a> {
    /// The whole history of every key.
    pub fn all(&self) -> Result<Partitions<'a>> {
        let HistoryReader { txn, dimension, .. } = *self;

        self.collect(|writer| {
            dimension::rows(txn, dimension, None, |row| put_stored(&row, writer))?;
            rows::all(txn, &dimension.hub, |row, fields| {
                put_hub_row(row, fields, writer)
            })?;

            for (satellite, element) in dimension.satellites.iter_enumerated() {
                rows::all(txn, element, |row, fields| {
                    put_satellite_row(satellite, row, fields, writer)
                })?;
            }
            Ok(())
        })
    }

    /// The whole history of these keys.
    pub fn of_keys(
        &self,
        keys: &Partitions,
        business_keys: BusinessKeys,
    ) -> Result<Partitions<'a>> {
        let HistoryReader { txn, dimension, .. } = *self;

        self.collect(|writer| {
            keys.keys(|keys| {
                let mut named = HashSet::new();
                dimension::rows(txn, dimension, Some(&keys), |row| {
                    if business_keys == BusinessKeys::Trust {
                        named.insert(row.row.key);
                    }
                    put_stored(&row, writer)
                })?;
                self.read_hub(&keys, &named, writer)?;

                for (satellite, element) in dimension.satellites.iter_enumerated() {
                    rows::of_keys(txn, element, &keys, |row, fields| {
                        put_satellite_row(satellite, row, fields, writer)
                    })?;
                }
                Ok(())
            })
        })
    }

    /// For these keys: the dimension's last row, the rows of one load, and each satellite's newest
    /// row from any other.
    pub fn around_load(
        &self,
        keys: &Partitions,
        load: LoadId,
        ldts: Ldts,
    ) -> Result<Partitions<'a>> {
        let HistoryReader { txn, dimension, .. } = *self;

        self.collect(|writer| {
            keys.keys(|keys| {
                let mut named = HashSet::new();
                dimension::last_rows(txn, dimension, &keys, |row| {
                    named.insert(row.row.key);
                    put_stored(&row, writer)
                })?;
                self.read_hub(&keys, &named, writer)?;

                for (satellite, element) in dimension.satellites.iter_enumerated() {
                    let mut put = |row: &TechnicalColumns, fields: &Row| {
                        put_satellite_row(satellite, row, fields, writer)
                    };

                    rows::newest(txn, element, &keys, load, &mut put)?;
                    rows::of_load(txn, element, &keys, load, ldts, &mut put)?;
                }
                Ok(())
            })
        })
    }

    /// Reads the business keys that are not `named` by a row of the dimension.
    fn read_hub(
        &self,
        keys: &[HashKey],
        named: &HashSet<HashKey>,
        writer: &mut Writer,
    ) -> Result<()> {
        let mut unnamed = keys.to_vec();
        unnamed.retain(|key| !named.contains(key));

        rows::of_keys(self.txn, &self.dimension.hub, &unnamed, |row, fields| {
            put_hub_row(row, fields, writer)
        })
    }

    fn collect(&self, read: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Partitions<'a>> {
        let records = Partitions::new(self.workspace, 1);

        let mut writer = records.writer();
        read(&mut writer)?;
        writer.finish()?;

        Ok(records)
    }
}

impl KeyHistory {
    /// From the records of one key.
    pub fn unpack(records: &[Record]) -> KeyHistory {
        let mut history = KeyHistory::default();

        for record in records {
            let mut body = Unpacker::new(record.body);

            match body.byte() {
                HUB_ROW => history.business_key = Row::unpacked(body.rest()),
                SATELLITE_ROW => history.satellite_rows.push(SatelliteRow {
                    satellite: body.length().into(),
                    ldts: Ldts(i64::from_ne_bytes(body.array())),
                    seq: i32::from_ne_bytes(body.array()),
                    is_deleted: body.byte() != 0,
                    rsrc: body.text().into(),
                    load_id: LoadId(i64::from_ne_bytes(body.array())),
                    fields: Row::unpacked(body.rest()),
                }),
                _ => history
                    .stored
                    .push(NumberedRow::unpack(record.hash_key(), body.rest())),
            }
        }

        if history.business_key.width() == 0
            && let Some(stored) = history.stored.first()
        {
            history.business_key = stored.row.business_key.clone();
        }
        history
    }
}

pub fn put_hub_row(row: &TechnicalColumns, fields: &Row, writer: &mut Writer) -> Result<()> {
    writer.push(&row.key, |out| {
        out.push(HUB_ROW);
        fields.pack(out);
    })
}

pub fn put_satellite_row(
    satellite: SatelliteIndex,
    row: &TechnicalColumns,
    fields: &Row,
    writer: &mut Writer,
) -> Result<()> {
    writer.push(&row.key, |out| {
        out.push(SATELLITE_ROW);
        put_length(satellite.into(), out);
        out.extend(row.ldts.0.to_ne_bytes());
        out.extend(row.seq.to_ne_bytes());
        out.push(row.deleted.into());
        put_bytes(row.rsrc.as_bytes(), out);
        out.extend(row.load_id.0.to_ne_bytes());
        fields.pack(out);
    })
}

fn put_stored(stored: &NumberedRow, writer: &mut Writer) -> Result<()> {
    writer.push(&stored.row.key, |out| {
        out.push(DIMENSION_ROW);
        stored.pack(out);
    })
}
