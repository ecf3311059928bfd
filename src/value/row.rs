//! A row of values in one reusable buffer, and its packed form for temporary files.

use super::packing::{Unpacker, put_length};
use super::text::any_byte;
use crate::index::CellIndex;

/// Where a cell's value lies in its row's text.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub start: usize,
    pub end: usize,
}

/// Cells that are text or NULL. A cell that was never set is NULL, and so is one past the row's end.
#[derive(Clone, Debug, Default)]
pub struct Row {
    text: String,
    cells: Vec<Option<Extent>>,
}

impl Row {
    pub fn with_capacity(cells: usize, bytes: usize) -> Row {
        Row {
            text: String::with_capacity(bytes),
            cells: Vec::with_capacity(cells),
        }
    }

    /// Makes it `width` NULLs.
    #[inline]
    pub fn reset(&mut self, width: usize) {
        self.text.clear();
        self.cells.clear();
        self.cells.resize(width, None);
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn get(&self, cell: impl CellIndex) -> Option<&str> {
        let Extent { start, end } = self.extent(cell.into())?;

        self.text.get(start..end)
    }

    /// At least as much as all cells together, in bytes.
    #[inline]
    pub fn text_length(&self) -> usize {
        self.text.len()
    }

    /// The cell, with NULL as the empty text.
    #[inline]
    pub fn text(&self, cell: impl CellIndex) -> &str {
        self.get(cell).unwrap_or("")
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        (0..self.width()).map(|cell| self.get(cell))
    }

    #[inline]
    pub fn set(&mut self, cell: impl CellIndex, value: Option<&str>) {
        self.cells[cell.into()] = value.map(|value| {
            let start = self.text.len();
            self.text.push_str(value);
            let end = self.text.len();
            Extent { start, end }
        });
    }

    #[inline]
    pub fn push(&mut self, value: Option<&str>) {
        self.cells.push(None);
        self.set(self.cells.len() - 1, value);
    }

    /// Sets a cell to what `write` appends. If that fails, the cell stays as it was.
    #[inline]
    pub fn write<E>(
        &mut self,
        cell: impl CellIndex,
        write: impl FnOnce(&mut String) -> Result<(), E>,
    ) -> Result<(), E> {
        let start = self.text.len();
        write(&mut self.text)?;
        let end = self.text.len();

        self.cells[cell.into()] = Some(Extent { start, end });
        Ok(())
    }

    /// Whether no cell needs escaping or normalizing before it is hashed.
    #[inline]
    pub fn is_plain(&self) -> bool {
        !any_byte(&self.text, |byte| {
            (byte >= 0x80) | (byte == b'\\') | (byte == b'|')
        })
    }

    /// Equal for rows whose cells were given the same values in the same order.
    ///
    /// The ledger's `content` is a sum of these, so they are part of the vault's format.
    #[inline]
    pub fn fingerprint(&self) -> u128 {
        const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

        // The text alone does not say where one cell ends and the next begins.
        let mut seed: u64 = 1;
        for cell in &self.cells {
            let boundary = cell.map_or(0, |extent| extent.end as u64 + 1);
            seed = (seed.rotate_left(23) ^ boundary).wrapping_mul(MIXER);
        }

        xxhash_rust::xxh3::xxh3_128_with_seed(self.text.as_bytes(), seed)
    }

    #[inline]
    pub fn pack(&self, out: &mut Vec<u8>) {
        self.pack_cells(self.cells.iter().copied(), out);
    }

    /// Becomes the packed row at the start of `bytes`, and returns what follows it.
    #[inline]
    pub fn unpack<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        self.reset(0);
        self.append_packed(bytes)
    }

    /// Adds the cells of the packed row at the start of `bytes`, and returns what follows it.
    #[inline]
    pub fn append_packed<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let mut packed = Unpacker::new(bytes);

        let mut end = self.text.len();
        let width = packed.length();
        self.cells.reserve(width);
        for _ in 0..width {
            let length = packed.length().checked_sub(1);
            self.cells.push(length.map(|length| {
                let start = end;
                end += length;
                Extent { start, end }
            }));
        }

        let text = std::str::from_utf8(packed.take(end - self.text.len()));
        self.text
            .push_str(text.expect("a packed row holds the text that it was packed from"));
        packed.rest()
    }

    /// The packed row at the start of `bytes`.
    pub fn unpacked(bytes: &[u8]) -> Row {
        let mut row = Row::default();
        row.unpack(bytes);
        row
    }

    #[inline]
    pub(super) fn extent(&self, cell: usize) -> Option<Extent> {
        *self.cells.get(cell)?
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Appends the width, each cell's length plus one (0 is NULL), and then the text.
    #[inline]
    pub(super) fn pack_cells(
        &self,
        cells: impl ExactSizeIterator<Item = Option<Extent>> + Clone,
        out: &mut Vec<u8>,
    ) {
        put_length(cells.len(), out);
        for cell in cells.clone() {
            put_length(cell.map_or(0, |extent| extent.end - extent.start + 1), out);
        }

        // Cells mostly lie side by side, and then take one copy.
        let mut run = 0..0;
        for Extent { start, end } in cells.flatten() {
            if start != run.end {
                out.extend_from_slice(&self.bytes()[run]);
                run = start..start;
            }
            run.end = end;
        }
        out.extend_from_slice(&self.bytes()[run]);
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

        for cell in cells {
            row.push(cell.as_ref().map(AsRef::as_ref));
        }

        row
    }
}
