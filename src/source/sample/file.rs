//! Reading a sample file, with no model to go by.

use super::column::Column;
use super::key_candidate::KeyCandidate;
use crate::error::{Error, Result};
use crate::model::Dialect;
use crate::source::format::{self, Chunk, Consumer, RawRow};
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;

#[derive(Default)]
pub struct Sample {
    pub columns: Vec<Column>,
    pub rows: u64,
    point_is_decimal: bool,
    /// The candidates that have been filled and unique in every row so far.
    key_candidates: Vec<KeyCandidate>,
}

impl Sample {
    pub fn read(file: &InputFile, memory: usize) -> Result<Sample> {
        let dialect = Dialect::default();
        let wanted = WantedColumns::anything(&dialect, memory);
        let mut sample = Sample::default();

        format::read(file, &wanted, &mut sample).map_err(|error| error.at(&file.name))?;
        Ok(sample)
    }

    /// The columns, and pairs of columns, that are filled and unique in every row. The likeliest
    /// key comes first.
    pub fn keys(&self) -> Vec<Vec<usize>> {
        let unique: Vec<&[usize]> = self
            .key_candidates
            .iter()
            .map(|candidate| candidate.cells.as_slice())
            .filter(|key| key.iter().all(|&cell| self.columns[cell].can_be_key()))
            .collect();

        // A pair is no news if one of its columns is unique alone.
        let is_unique_alone = |&cell: &usize| unique.iter().any(|key| *key == [cell]);
        let mut keys: Vec<Vec<usize>> = unique
            .iter()
            .filter(|key| key.len() == 1 || !key.iter().any(is_unique_alone))
            .map(|key| key.to_vec())
            .collect();

        // Keys tend to stand on the left.
        keys.sort_by_key(|key| key.iter().max().copied());
        keys
    }

    /// Takes in another file with the same columns. Keys need be unique only within each file.
    pub fn absorb(&mut self, other: Sample) {
        self.rows += other.rows;

        for (own, theirs) in self.columns.iter_mut().zip(other.columns) {
            own.absorb(theirs);
        }

        self.key_candidates.retain(|own| {
            let mut theirs = other.key_candidates.iter();
            theirs.any(|candidate| candidate.cells == own.cells)
        });
    }

    fn see_row(&mut self, raw: RawRow) -> Result<()> {
        if let Some(flaw) = raw.flaw {
            let line = raw.line;
            return Err(Error::unreadable(format!("line {line}: the row {flaw}")));
        }
        self.rows += 1;

        for (cell, column) in self.columns.iter_mut().enumerate() {
            let (kind, text) = raw.cell(cell);
            let text = text.trim();
            if !text.is_empty() {
                column.see(kind, text, self.point_is_decimal);
            }
        }

        self.key_candidates
            .retain_mut(|candidate| candidate.survives(&raw));
        Ok(())
    }
}

impl Consumer for Sample {
    fn header(&mut self, header: Header) -> Result<()> {
        self.point_is_decimal = header.point_is_decimal;
        self.key_candidates = KeyCandidate::all(header.names.len());
        self.columns = header.names.into_iter().map(Column::new).collect();
        Ok(())
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        chunk.rows(&mut |raw| self.see_row(raw))
    }
}
