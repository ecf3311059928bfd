//! The rows that a first load writes to a satellite, kept for its dimension. That spares reading them back.

use super::dimension_history::{put_hub_row, put_satellite_row};
use crate::engine::handle::Engine;
use crate::error::Result;
use crate::model::{Dimension, Element, Model};
use crate::spill::{Partitions, Writer};
use crate::store::{TechnicalColumns, Txn, rows};
use crate::value::Row;

/// The whole history of a dimension's keys, as its only satellite gets it.
pub struct FirstRows<'a> {
    pub(super) dimension: &'a Dimension,
    pub(super) histories: Partitions<'a>,
}

/// One thread's way to add rows.
pub struct FirstRowWriter<'a> {
    satellite: &'a Element,
    writer: Writer<'a>,
    business_key: Row,
}

impl<'a> FirstRows<'a> {
    /// Returns `None` unless the satellite is empty, and some dimension needs nothing but its rows.
    pub fn of(engine: &'a Engine, txn: &Txn, satellite: &Element) -> Result<Option<Self>> {
        let Some(dimension) = dimension_of(engine.model(), satellite) else {
            return Ok(None);
        };
        if rows::has_loaded_rows(txn, &satellite.table)?
            || rows::has_loaded_rows(txn, &dimension.table)?
        {
            return Ok(None);
        }

        Ok(Some(FirstRows {
            dimension,
            histories: Partitions::new(&engine.workspace, 2),
        }))
    }

    pub fn writer(&self) -> FirstRowWriter<'_> {
        FirstRowWriter {
            satellite: &self.dimension.satellites.raw[0],
            writer: self.histories.writer(),
            business_key: Row::default(),
        }
    }
}

impl FirstRowWriter<'_> {
    #[inline]
    pub fn add(&mut self, row: &TechnicalColumns, fields: &Row) -> Result<()> {
        self.business_key.reset(0);
        for field in self.satellite.business_key().iter() {
            self.business_key.push(fields.get(field));
        }

        put_hub_row(row, &self.business_key, &mut self.writer)?;
        put_satellite_row(0.into(), row, fields, &mut self.writer)
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

/// A dimension that has only this satellite, and whose hub spells each key as the satellite's row does.
fn dimension_of<'m>(model: &'m Model, satellite: &Element) -> Option<&'m Dimension> {
    model.dimensions.iter().find(|dimension| {
        let has_only_it =
            matches!(&dimension.satellites.raw[..], [only] if only.table == satellite.table);

        has_only_it && !dimension.hub.ignore_case && dimension.hub.hash_keys.is_none()
    })
}
