//! A row of values in one reusable buffer, and its packed form for partitions and spill files.

use super::any_byte;

const SHORT: usize = 32;

/// Cells are text or NULL. A cell that was never set is NULL.
#[derive(Clone, Debug, Default)]
pub struct Row {
    text: String,
    cells: Vec<Option<(usize, usize)>>,
}

impl Row {
    pub fn with_capacity(cells: usize, bytes: usize) -> Row {
        Row { text: String::with_capacity(bytes), cells: Vec::with_capacity(cells) }
    }

    /// Makes it `width` NULLs.
    pub fn reset(&mut self, width: usize) {
        self.text.clear();
        self.cells.clear();
        self.cells.resize(width, None);
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn get(&self, column: usize) -> Option<&str> {
        let (start, end) = (*self.cells.get(column)?)?;
        self.text.get(start..end)
    }

    /// The cell, with NULL as the empty text.
    pub fn text(&self, column: usize) -> &str {
        self.get(column).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        (0..self.width()).map(|column| self.get(column))
    }

    #[inline]
    pub fn set(&mut self, column: usize, value: Option<&str>) {
        self.cells[column] = value.map(|value| {
            self.text.push_str(value);
            (self.text.len() - value.len(), self.text.len())
        });
    }

    #[inline]
    pub fn push(&mut self, value: Option<&str>) {
        self.cells.push(None);
        self.set(self.cells.len() - 1, value);
    }

    /// Sets a cell to what `write` appends. If that fails, the cell stays as it was.
    #[inline]
    pub fn write<E>(&mut self, column: usize, write: impl FnOnce(&mut String) -> Result<(), E>) -> Result<(), E> {
        let start = self.text.len();
        write(&mut self.text)?;
        self.cells[column] = Some((start, self.text.len()));
        Ok(())
    }

    /// Some of the cells, in another order. A column that the row does not have is NULL.
    #[inline]
    pub fn view<'a>(&'a self, columns: &'a [usize]) -> View<'a> {
        View { row: self, columns, plain: self.is_plain() }
    }

    /// The same, for a caller that knows [`Row::is_plain`].
    #[inline]
    pub fn view_as<'a>(&'a self, columns: &'a [usize], plain: bool) -> View<'a> {
        View { row: self, columns, plain }
    }

    #[inline]
    pub fn is_plain(&self) -> bool {
        !any_byte(&self.text, |byte| (byte >= 0x80) | (byte == b'\\') | (byte == b'|'))
    }

    /// Equal for rows whose cells were given the same values in the same order.
    #[inline]
    pub fn fingerprint(&self) -> u128 {
        let mix = |seed: u64, cell: &Option<(usize, usize)>| {
            (seed.rotate_left(23) ^ cell.map_or(0, |(_, end)| end as u64 + 1)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        xxhash_rust::xxh3::xxh3_128_with_seed(self.text.as_bytes(), self.cells.iter().fold(1, mix))
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        self.pack_cells(self.cells.iter().copied(), out);
    }

    /// Appends the width, each length, then the text.
    #[inline]
    fn pack_cells(&self, cells: impl ExactSizeIterator<Item = Option<(usize, usize)>> + Clone, out: &mut Vec<u8>) {
        put_length(cells.len(), out);
        for cell in cells.clone() {
            put_length(cell.map_or(0, |(start, end)| end - start + 1), out);
        }
        // Cells mostly lie side by side, and then take one copy.
        let mut run = 0..0;
        for (start, end) in cells.flatten() {
            if start != run.end {
                out.extend_from_slice(&self.text.as_bytes()[run]);
                run = start..start;
            }
            run.end = end;
        }
        out.extend_from_slice(&self.text.as_bytes()[run]);
    }

    /// Becomes the packed row at the start of `bytes`, and returns what follows it.
    pub fn unpack<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        self.reset(0);
        let mut end = 0;
        for _ in 0..take_length(&mut bytes) {
            self.cells.push(take_length(&mut bytes).checked_sub(1).map(|length| {
                end += length;
                (end - length, end)
            }));
        }
        let (text, rest) = bytes.split_at(end);
        self.text.push_str(std::str::from_utf8(text).expect("a packed row holds the text that it was packed from"));
        rest
    }
}

/// A choice of a row's cells.
#[derive(Clone, Copy)]
pub struct View<'a> {
    row: &'a Row,
    columns: &'a [usize],
    /// No cell needs escaping or normalizing before it is hashed. One pass answers for the whole row.
    pub plain: bool,
}

impl<'a> View<'a> {
    #[inline]
    pub fn get(&self, cell: usize) -> Option<&'a str> {
        self.row.get(*self.columns.get(cell)?)
    }

    /// Appends a cell's bytes. For a short one, a copy of fixed length that is cut back spares the call of `memcpy`.
    #[inline]
    pub fn append(&self, cell: usize, out: &mut Vec<u8>) {
        let Some((start, end)) = self.columns.get(cell).and_then(|&column| *self.row.cells.get(column)?) else {
            return;
        };
        match self.row.text.as_bytes()[start..].first_chunk::<SHORT>() {
            Some(bytes) if end - start <= SHORT => {
                let length = out.len() + end - start;
                out.extend_from_slice(bytes);
                out.truncate(length);
            }
            _ => out.extend_from_slice(&self.row.text.as_bytes()[start..end]),
        }
    }

    #[inline]
    pub fn is_null(&self, cell: usize) -> bool {
        self.columns.get(cell).and_then(|&column| *self.row.cells.get(column)?).is_none()
    }

    #[inline]
    pub fn slice(&self, cells: std::ops::Range<usize>) -> View<'a> {
        View { columns: &self.columns[cells], ..*self }
    }

    /// Another choice of the same row's cells.
    #[inline]
    pub fn with(&self, columns: &'a [usize]) -> View<'a> {
        View { columns, ..*self }
    }

    pub fn iter(self) -> impl Iterator<Item = Option<&'a str>> {
        self.columns.iter().map(move |&column| self.row.get(column))
    }

    /// Appends these cells as a packed row.
    #[inline]
    pub fn pack(&self, out: &mut Vec<u8>) {
        self.row.pack_cells(self.columns.iter().map(|&column| self.row.cells.get(column).copied().flatten()), out);
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Row {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        let mut row = Row::default();
        cells.into_iter().for_each(|cell| row.push(cell.as_ref().map(AsRef::as_ref)));
        row
    }
}

#[inline]
fn put_length(mut length: usize, out: &mut Vec<u8>) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

#[inline]
fn take_length(bytes: &mut &[u8]) -> usize {
    let (mut length, mut shift) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        length |= usize::from(byte & 0x7F) << shift;
        shift += 7;
        if byte < 0x80 {
            break;
        }
    }
    length
}
