//! A result as a Parquet file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use super::column::{Column, LARGEST_PRECISION, stored_type};
use super::writer::{ParquetWriter, RowGroup};
use crate::answer::Heading;
use crate::value::{Row, Spelling, Type, encode, number};

/// Takes one result as an [`Answer`](crate::Answer), and writes it with a type for each column.
///
/// The rows wait in a temporary file, since a column's type may depend on all of its values. An exact number with no
/// declared scale becomes a decimal of 38 digits. A column is text if no type holds all of its values.
#[derive(Default)]
pub struct ParquetFile {
    columns: Vec<Measured>,
    waiting: Option<BufWriter<File>>,
}

/// A column, with what its values have needed so far.
struct Measured {
    name: String,
    ty: Type,
    whole_digits: usize,
    scale: usize,
}

impl ParquetFile {
    /// Writes the file.
    pub fn finish(self, out: impl Write + Send) -> io::Result<()> {
        let columns = Vec::from_iter(self.columns.iter().map(Measured::column));
        let mut writer = ParquetWriter::new(out, &columns).map_err(io::Error::other)?;
        let mut group = RowGroup::new(&columns);

        if let Some(waiting) = self.waiting {
            let mut file = waiting.into_inner()?;
            file.rewind()?;
            let mut rows = BufReader::new(file);
            let mut fields = vec![Vec::new(); columns.len()];

            while !rows.fill_buf()?.is_empty() {
                let row = read_row(&mut rows)?;
                let values = columns.iter().zip(row.iter()).zip(&mut fields);
                let values =
                    values.map(|((column, value), field)| binary(column.ty, value?, field));
                group.add_row(values).map_err(io::Error::other)?;

                if let Some(full) = group.take_if_full() {
                    writer.write(full).map_err(io::Error::other)?;
                }
            }
        }
        writer.write(group).map_err(io::Error::other)?;
        writer.finish().map(drop).map_err(io::Error::other)
    }

    pub(crate) fn set_headings(&mut self, headings: &[Heading]) -> io::Result<()> {
        if self.waiting.is_some() {
            let message = "a Parquet file holds one result; give one statement";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }

        self.columns = headings.iter().map(Measured::new).collect();
        self.waiting = Some(BufWriter::new(tempfile::tempfile()?));
        Ok(())
    }

    pub(crate) fn add_row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        let mut row = Row::default();
        for (place, column) in self.columns.iter_mut().enumerate() {
            let cell = cells.get(place).copied().flatten();
            cell.inspect(|value| column.measure(value));
            row.push(cell);
        }

        let mut packed = Vec::new();
        row.pack(&mut packed);
        let waiting = self.waiting.as_mut().ok_or(io::ErrorKind::InvalidInput)?;
        waiting.write_all(&packed.len().to_ne_bytes())?;
        waiting.write_all(&packed)
    }
}

impl Measured {
    fn new(heading: &Heading) -> Self {
        let ty = match (heading.ty, stored_type(heading.ty)) {
            (Type::Numeric(_), Type::Text) => Type::Numeric(None),
            (_, stored) => stored,
        };

        Measured {
            name: heading.name.clone(),
            ty,
            whole_digits: 0,
            scale: 0,
        }
    }

    fn measure(&mut self, value: &str) {
        if self.ty == Type::Text {
            return;
        }

        let Some(canonical) = canonical(self.ty, value) else {
            self.ty = Type::Text;
            return;
        };
        if self.ty == Type::Numeric(None) {
            let (_, whole, fraction) = number::parts(&canonical);
            let (_, _, shown_fraction) = number::parts(value);
            self.whole_digits = self.whole_digits.max(whole.len());
            self.scale = self.scale.max(fraction.len()).max(shown_fraction.len());
        }
    }

    fn column(&self) -> Column {
        let ty = match self.ty {
            Type::Numeric(None) if self.whole_digits + self.scale <= LARGEST_PRECISION.into() => {
                Type::Numeric(Some((LARGEST_PRECISION, self.scale as u16)))
            }
            other => stored_type(other),
        };

        Column {
            name: self.name.clone(),
            ty,
        }
    }
}

fn canonical(ty: Type, value: &str) -> Option<String> {
    let mut canonical = String::new();

    ty.parse(value, Spelling::default(), &mut canonical).ok()?;
    Some(canonical)
}

/// PostgreSQL's binary form of a value that has been measured.
fn binary<'v>(ty: Type, value: &'v str, field: &'v mut Vec<u8>) -> Option<&'v [u8]> {
    if ty == Type::Text {
        return Some(value.as_bytes());
    }

    field.clear();
    encode(ty, canonical(ty, value).as_deref(), field);
    Some(&field[size_of::<i32>()..])
}

fn read_row(rows: &mut impl Read) -> io::Result<Row> {
    let mut length = [0; size_of::<usize>()];
    rows.read_exact(&mut length)?;

    let mut packed = vec![0; usize::from_ne_bytes(length)];
    rows.read_exact(&mut packed)?;
    Ok(Row::unpacked(&packed))
}
