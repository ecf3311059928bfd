//! What sample files show of their columns: the narrowest types that read them, and the keys that they could have.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Blob;
use super::format::{self, Chunk, Consumer, Header, Kind, Raw};
use super::header::Wanted;
use crate::error::{Error, Result};
use crate::model::Dialect;
use crate::value::time::UTC;
use crate::value::{Clue, Convention, Spelling, Type, nfc};

/// From the narrowest. Text reads anything.
const TYPES: [Type; 12] = [
    Type::Integer,
    Type::Bigint,
    Type::Numeric(None),
    Type::Double,
    Type::Boolean,
    Type::Date,
    Type::Timestamp,
    Type::Timestamptz,
    Type::Time,
    Type::Uuid,
    Type::Bytea,
    Type::Jsonb,
];
/// Keys are sought among the first columns, alone and in pairs.
const KEY_COLUMNS: usize = 8;

pub struct Column {
    pub header: String,
    types: Vec<Type>,
    conventions: Vec<Convention>,
    is_ambiguous: bool,
    /// Some cell has no value that any type could take.
    pub is_broken: bool,
    pub filled: u64,
}

#[derive(Default)]
pub struct Sample {
    pub columns: Vec<Column>,
    pub rows: u64,
    point_is_decimal: bool,
    /// The candidates that are still unique, each with a hash of the values seen.
    keys: Vec<(Vec<usize>, HashSet<u64>)>,
}

impl Column {
    fn see(&mut self, kind: Kind, text: &str, point_is_decimal: bool) {
        self.filled += 1;
        self.is_broken |= kind == Kind::Broken;
        let is_written = matches!(kind, Kind::Written | Kind::Lines | Kind::Text | Kind::JsonString);
        // `007` and `+49 30 1` are codes, which a number would spoil.
        let is_code = is_written
            && (text.starts_with(['+', '('])
                || text.contains(' ')
                || matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]));
        let zone = (kind == Kind::Utc).then_some(&UTC);
        self.types.retain(|&ty| {
            let convention = match if is_written { ty.clue(text, point_is_decimal) } else { Clue::Nothing } {
                Clue::Nothing => None,
                Clue::Shows(convention) => {
                    self.conventions
                        .extend(Some(convention).filter(|convention| !self.conventions.contains(convention)));
                    Some(convention)
                }
                Clue::Ambiguous => {
                    self.is_ambiguous = true;
                    return !matches!(ty, Type::Integer | Type::Bigint | Type::Double);
                }
            };
            let is_likely = match ty {
                Type::Integer | Type::Bigint => !is_code && !text.contains(['.', ',']),
                Type::Numeric(_) => !is_code,
                Type::Double => !is_written,
                Type::Boolean => text.len() > 1,
                Type::Bytea => text.starts_with('\\'),
                Type::Uuid => text.contains('-'),
                Type::Jsonb => kind != Kind::JsonString && text.starts_with(['{', '[']),
                Type::Date | Type::Timestamp => kind != Kind::Utc,
                _ => true,
            };
            is_likely
                && ty.parse(text, Spelling { convention, zone, ..Spelling::default() }, &mut String::new()).is_ok()
        });
    }

    /// Its values could be read in two ways.
    pub fn is_unsettled(&self) -> bool {
        !self.types.is_empty() && (self.conventions.len() > 1 || (self.is_ambiguous && self.conventions.is_empty()))
    }

    pub fn ty(&self) -> Type {
        self.types.first().copied().filter(|_| self.filled > 0 && !self.is_unsettled()).unwrap_or(Type::Text)
    }
}

impl Sample {
    pub fn read(blob: &Blob, memory: usize) -> Result<Sample> {
        let mut sample = Sample::default();
        format::read(blob, &Wanted::anything(&Dialect::default(), memory), &mut sample)
            .map_err(|error| error.at(&blob.name))?;
        Ok(sample)
    }

    /// The columns, and pairs of columns, that are filled and unique in every row. The likeliest comes first.
    pub fn keys(&self) -> Vec<Vec<usize>> {
        let can_be_key = |column: &Column| {
            !column.is_broken
                && !column.header.trim().is_empty()
                && matches!(column.ty(), Type::Text | Type::Integer | Type::Bigint | Type::Uuid | Type::Date)
        };
        let unique = || {
            self.keys.iter().map(|(key, _)| key).filter(|key| key.iter().all(|&cell| can_be_key(&self.columns[cell])))
        };
        let is_minimal =
            |key: &&Vec<usize>| key.len() == 1 || !unique().any(|other| other.len() == 1 && key.contains(&other[0]));
        let mut keys: Vec<_> = unique().filter(is_minimal).cloned().collect();
        keys.sort_by_key(|key| key.iter().max().copied());
        keys
    }

    /// Takes in another file with the same columns. Keys need be unique only within each.
    pub fn absorb(&mut self, other: Sample) {
        for (own, other) in self.columns.iter_mut().zip(other.columns) {
            own.types.retain(|ty| other.types.contains(ty) && !other.is_unsettled());
            own.is_broken |= other.is_broken;
            own.filled += other.filled;
        }
        self.rows += other.rows;
        self.keys.retain(|(key, _)| other.keys.iter().any(|(theirs, _)| theirs == key));
    }

    fn row(&mut self, raw: Raw) -> Result<()> {
        if let Some(flaw) = raw.flaw {
            return Err(Error::refused(format!("line {}: the row {flaw}", raw.line)));
        }
        self.rows += 1;
        for (cell, column) in
            self.columns.iter_mut().enumerate().filter(|(cell, _)| !raw.cell(*cell).1.trim().is_empty())
        {
            column.see(raw.cell(cell).0, raw.cell(cell).1.trim(), self.point_is_decimal);
        }
        self.keys.retain_mut(|(key, seen)| {
            let parts = || key.iter().map(|&cell| raw.cell(cell).1.trim());
            parts().all(|part| !part.is_empty())
                && seen.insert(parts().fold(0, |seed, part| xxh3_64_with_seed(nfc(part).as_bytes(), seed)))
        });
        Ok(())
    }
}

impl Consumer for Sample {
    fn header(&mut self, header: Header) -> Result<()> {
        let first = header.names.len().min(KEY_COLUMNS);
        let pairs = (0..first).flat_map(|b| (0..b).map(move |a| vec![a, b]));
        self.keys = (0..first).map(|cell| vec![cell]).chain(pairs).map(|key| (key, HashSet::new())).collect();
        self.point_is_decimal = header.point_is_decimal;
        let column = |header| Column {
            header,
            types: TYPES.into(),
            conventions: vec![],
            is_ambiguous: false,
            is_broken: false,
            filled: 0,
        };
        self.columns = header.names.into_iter().map(column).collect();
        Ok(())
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        chunk.rows(&mut |raw| self.row(raw))
    }
}
