//! JSON Lines (<https://jsonlines.org>): an object on each line.
//!
//! A key that an object lacks is NULL. Numbers keep their text, and never pass through a float.

use std::collections::HashMap;
use std::sync::Arc;

use super::contract::{Chunk, Consumer, Format};
use super::piece_file::{PieceReader, PieceWriter};
use super::raw_row::{CellBuffer, CellKind, RawRow};
use super::text::{BYTE_ORDER_MARK, Lines, Text, split_line, whole_lines_length};
use crate::error::{Error, Result, quoted};
use crate::source::header::{Header, WantedColumns, normalize};
use crate::source::input_file::InputFile;
use crate::value::json::Members;
use crate::value::packing::{Unpacker, put_bytes};

pub const FORMAT: Format = Format::Text { recognizes, read };

pub(super) const LONE_SURROGATE: &str =
    "holds half of a Unicode character; correct it at the source";

/// A whole array could not be read in bounded memory, so it is only recognized, and refused.
pub const ARRAY_FORMAT: Format = Format::Text {
    recognizes: |start, _| opens_with(start, '[', &['{']),
    read: |_, _, _, _| {
        Err(Error::unreadable(
            "this is one JSON array; give one object on each line, as `jq -c '.[]'` does",
        ))
    },
};

/// The name counts too, since a file with no objects is empty.
fn recognizes(start: &str, file: &InputFile) -> bool {
    let name = file.name.to_lowercase();

    name.contains(".jsonl") || name.contains(".ndjson") || opens_with(start, '{', &['"', '}'])
}

fn opens_with(text: &str, bracket: char, followers: &[char]) -> bool {
    text.strip_prefix(bracket)
        .is_some_and(|inside| inside.trim_start().starts_with(followers))
}

fn read(
    mut text: Text,
    _: &InputFile,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    // The header is the keys of the first objects: as many as it takes to see every wanted one.
    // That may be all of them, so they wait in a temporary file.
    let mut keys = Keys::default();
    let mut searched = PieceWriter::default();
    while !wanted.are_all_in(&keys.names)
        && let Some(lines) = text.next_rows(whole_lines_length)?
    {
        keys.learn(&lines);
        searched.write(&pack(&lines))?;
    }

    // With no object, no column can be missing. The rows, if any, are refused one by one.
    let names = if keys.names.is_empty() {
        wanted.names()
    } else {
        keys.names.clone()
    };
    consumer.header(Header::of_machine_format(names))?;

    let keys = Arc::new(keys);
    let mut hand_on = |lines| {
        let keys = keys.clone();
        consumer.chunk(Box::new(Objects { lines, keys }))
    };

    let mut searched = PieceReader::new(searched.finish()?);
    while let Some(piece) = searched.next_piece()? {
        hand_on(unpack(&piece))?;
    }
    while let Some(lines) = text.next_rows(whole_lines_length)? {
        hand_on(lines)?;
    }
    Ok(())
}

fn pack(lines: &Lines) -> Vec<u8> {
    let mut piece = lines.first_line.to_ne_bytes().to_vec();
    put_bytes(lines.text.as_bytes(), &mut piece);
    piece
}

fn unpack(piece: &[u8]) -> Lines {
    let mut packed = Unpacker::new(piece);

    Lines {
        first_line: u64::from_ne_bytes(packed.array()),
        text: packed.text().into(),
    }
}

/// The lines that are not blank, each with its number.
pub(super) fn filled_lines(lines: &Lines) -> impl Iterator<Item = (u64, &str)> {
    let mut unread = lines.text.as_str();
    let texts = std::iter::from_fn(move || {
        if unread.is_empty() {
            return None;
        }

        let (line, rest) = split_line(unread);
        unread = rest;
        Some(line.trim_start_matches(BYTE_ORDER_MARK))
    });

    let numbered = (lines.first_line..).zip(texts);
    numbered.filter(|(_, text)| !text.trim().is_empty())
}

/// The keys that a file's objects have. Each gets a cell.
#[derive(Default)]
struct Keys {
    names: Vec<String>,
    /// The cell of each key, both as it is written and in its normal form.
    cells: HashMap<String, usize>,
}

impl Keys {
    fn learn(&mut self, lines: &Lines) {
        for (_, line) in filled_lines(lines) {
            // A line that is no object is reported when its row is read.
            if let Ok(object) = serde_json::from_str(line) {
                self.learn_object(object);
            }
        }
    }

    fn learn_object(&mut self, Members(members): Members) {
        let earlier_cells = 0..self.names.len();

        for (key, _) in members {
            if self.cells.contains_key(&key) {
                continue;
            }

            // Another spelling of an earlier object's key is that key. But two spellings in one
            // object are two keys.
            let normalized = normalize(&key);
            let similar = self.cells.get(&normalized);
            if similar.is_some_and(|cell| earlier_cells.contains(cell)) {
                continue;
            }

            let cell = self.names.len();
            self.cells.entry(normalized).or_insert(cell);
            self.cells.insert(key.clone(), cell);
            self.names.push(key);
        }
    }

    fn cell_of(&self, key: &str) -> Option<usize> {
        let as_written = self.cells.get(key);

        as_written
            .or_else(|| self.cells.get(&normalize(key)))
            .copied()
    }
}

struct Objects {
    lines: Lines,
    keys: Arc<Keys>,
}

impl Chunk for Objects {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut cells = CellBuffer::default();

        for (line, object) in filled_lines(&self.lines) {
            cells.clear();
            let flaw = self.fill_cells(object, &mut cells).err();

            each(RawRow {
                flaw: flaw.as_deref(),
                original: Some(object),
                ..cells.row(line)
            })?;
        }
        Ok(())
    }
}

impl Objects {
    /// The error is the row's flaw.
    fn fill_cells(&self, object: &str, cells: &mut CellBuffer) -> Result<(), String> {
        let Members(members) = serde_json::from_str(object).map_err(not_an_object)?;
        let mut filled = Vec::with_capacity(members.len());

        for (key, value) in members {
            let Some(cell) = self.keys.cell_of(&key) else {
                continue;
            };
            if filled.contains(&cell) {
                return Err(format!("has the key {} twice; keep one", quoted(&key)));
            }

            filled.push(cell);
            set_cell(cells, cell, value.get());
        }
        Ok(())
    }
}

fn set_cell(cells: &mut CellBuffer, cell: usize, json: &str) {
    if json.starts_with('"') {
        match serde_json::from_str::<String>(json) {
            Ok(text) => cells.set(cell, CellKind::JsonString, &text),
            Err(_) => cells.set(cell, CellKind::Broken, LONE_SURROGATE),
        }
    } else if json != "null" {
        cells.set(cell, CellKind::Value, json);
    }
}

fn not_an_object(error: serde_json::Error) -> String {
    // The parser has seen only this line, so its own line number is always 1.
    let message = error.to_string();
    let reason = match message.split_once(" at line") {
        Some((reason, _)) => reason,
        None => &message,
    };

    format!(
        "is not a JSON object ({reason} at character {}); write one whole object on each line",
        error.column()
    )
}
