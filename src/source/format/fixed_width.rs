//! Text whose columns stand at fixed characters of each line.

use super::contract::{Chunk, Consumer};
use super::delimited::{check_last_line_end, is_blank};
use super::raw_row::{CellBuffer, CellKind, RawRow};
use super::text::{Lines, Text, whole_lines_length};
use crate::error::Result;
use crate::model::Characters;
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;

const CUT_OFF: &str =
    "is short and has no line end, so the file may be cut off; have it delivered again";

/// `places` has one for each wanted column.
pub fn read(
    mut text: Text,
    file: &InputFile,
    wanted: &WantedColumns,
    places: Vec<Characters>,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    consumer.header(Header::by_position(wanted.names_in_order()))?;

    while let Some(lines) = text.next_rows(whole_lines_length)? {
        check_last_line_end(file, &lines)?;
        consumer.chunk(Box::new(FixedRows {
            lines,
            places: places.clone(),
        }))?;
    }
    Ok(())
}

struct FixedRows {
    lines: Lines,
    places: Vec<Characters>,
}

impl Chunk for FixedRows {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut cells = CellBuffer::default();
        let ends = self
            .places
            .iter()
            .map(|place| place.start + place.length.unwrap_or(1) - 1);
        let width = ends.fold(0, usize::max);
        let unended_line = self.lines.text.rsplit(['\n', '\r']).next();

        for (line, row) in self.lines.filled().filter(|(_, row)| !is_blank(row)) {
            cells.clear();
            for place in &self.places {
                match cut(row, place) {
                    "" => cells.push(CellKind::Null, ""),
                    cell => cells.push(CellKind::Written, cell),
                }
            }

            // Only its line end shows that a short line is whole.
            let is_cut_off = unended_line.is_some_and(|last| std::ptr::eq(last, row))
                && row.chars().count() < width;

            each(RawRow {
                original: Some(row),
                flaw: is_cut_off.then_some(CUT_OFF),
                ..cells.row(line)
            })?;
        }
        Ok(())
    }
}

/// A line may end early, where its writer has dropped the spaces at its end.
fn cut<'r>(row: &'r str, place: &Characters) -> &'r str {
    let byte_of = |text: &str, character| {
        text.char_indices()
            .nth(character)
            .map_or(text.len(), |(byte, _)| byte)
    };
    let rest = &row[byte_of(row, place.start - 1)..];

    match place.length {
        Some(length) => &rest[..byte_of(rest, length)],
        None => rest,
    }
}
