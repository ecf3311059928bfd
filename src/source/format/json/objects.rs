//! From JSON objects, one on each line, to a header and rows.
//!
//! A key that an object lacks is NULL. Numbers keep their text, and never pass through a float.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::pointer::{self, Found};
use crate::error::{Result, quoted};
use crate::source::format::contract::{Chunk, Consumer};
use crate::source::format::piece_file::{PieceReader, PieceWriter};
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};
use crate::source::format::text::Lines;
use crate::source::header::{FileSetting, Header, WantedColumns};
use crate::value::any_byte;
use crate::value::json::Members;
use crate::value::packing::{Unpacker, put_bytes};

pub const LONE_SURROGATE: &str = "holds half of a Unicode character; correct it at the source";

/// The header is the keys of the first objects: as many as it takes to see every wanted one. That may
/// be all of them, so they wait in a temporary file.
pub struct ObjectReader<'a> {
    wanted: &'a WantedColumns<'a>,
    consumer: &'a mut dyn Consumer,
    setting: FileSetting,
    has_no_rows: bool,
    keys: Keys,
    waiting: PieceWriter,
    /// The keys, once they are the header.
    header_keys: Option<Arc<Keys>>,
}

impl<'a> ObjectReader<'a> {
    pub fn new(wanted: &'a WantedColumns, consumer: &'a mut dyn Consumer) -> Self {
        let unseen_paths = wanted.paths().map(Path::new).collect();

        ObjectReader {
            wanted,
            consumer,
            setting: FileSetting::default(),
            has_no_rows: false,
            keys: Keys {
                marks_absent: wanted.marks_absent,
                unseen_paths,
                ..Keys::default()
            },
            waiting: PieceWriter::default(),
            header_keys: None,
        }
    }

    /// Says where in their document the objects stood, and where others stand.
    pub fn of_records(mut self, pointer: &str, others: Vec<String>) -> Self {
        self.setting.records = Some(pointer.into());
        self.setting.other_records = others;
        self
    }

    pub fn add(&mut self, lines: Lines) -> Result<()> {
        if let Some(keys) = self.header_keys.clone() {
            return self.consumer.chunk(Box::new(Objects { lines, keys }));
        }

        self.keys.learn(&lines);
        self.waiting.write(&pack(&lines))?;

        // The header is known once every wanted column has been seen. A column with several names makes
        // it wait to the end, since a later object may have that column under another name.
        if self.keys.unseen_paths.is_empty()
            && !self.wanted.has_alternatives()
            && self.wanted.are_all_in(&self.keys.names)
        {
            self.begin()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.header_keys.is_some() {
            return Ok(());
        }

        // With no object, no column can be missing. The rows, if any, are refused one by one.
        if self.keys.names.is_empty() {
            self.has_no_rows = true;
            self.keys.names = self.wanted.names();
            self.keys.paths.append(&mut self.keys.unseen_paths);
        }
        self.begin()
    }

    /// Hands on the header, and the objects that have waited for it.
    fn begin(&mut self) -> Result<()> {
        let keys = std::mem::take(&mut self.keys);

        let mut header = Header::of_machine_format(keys.names.clone());
        header.paths = keys.paths.iter().map(|path| path.pointer.clone()).collect();
        header.setting = std::mem::take(&mut self.setting);
        header.is_json = true;
        header.has_no_rows = self.has_no_rows;
        self.consumer.header(header)?;
        self.header_keys = Some(Arc::new(keys));

        let mut waiting = PieceReader::new(std::mem::take(&mut self.waiting).finish()?);
        while let Some(piece) = waiting.next_piece()? {
            self.add(unpack(&piece))?;
        }
        Ok(())
    }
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

/// A column's `path`.
struct Path {
    pointer: String,
    steps: Vec<String>,
}

impl Path {
    fn new(pointer: &str) -> Path {
        Path {
            pointer: pointer.into(),
            steps: pointer::steps(pointer),
        }
    }

    fn follow<'j>(&self, members: &[(Cow<str>, &'j RawValue)]) -> Found<'j> {
        let member = members
            .iter()
            .find(|(key, _)| Some(&**key) == self.steps.first().map(String::as_str));

        member.map_or(Found::Nothing, |(_, value)| {
            pointer::follow(value, &self.steps[1..])
        })
    }
}

/// The keys that a file's objects have. Each gets a cell.
#[derive(Default)]
struct Keys {
    names: Vec<String>,
    /// The cell of each key, both as it is written and in its normal form.
    cells: HashMap<String, usize>,
    /// Those that some object has. Their cells follow those of the names.
    paths: Vec<Path>,
    unseen_paths: Vec<Path>,
    /// A member that an object lacks must be told from a null.
    marks_absent: bool,
}

impl Keys {
    fn learn(&mut self, lines: &Lines) {
        for (_, line) in lines.filled() {
            // A line that is no object is reported when its row is read.
            if let Ok(object) = serde_json::from_str(line) {
                self.learn_object(object);
            }
        }
    }

    fn learn_object(&mut self, Members(members): Members) {
        let is_seen = |path: &mut Path| !matches!(path.follow(&members), Found::Nothing);
        self.paths.extend(self.unseen_paths.extract_if(.., is_seen));

        let earlier_cells = 0..self.names.len();

        for key in members.into_iter().map(|(key, _)| key.into_owned()) {
            if self.cells.contains_key(&key) {
                continue;
            }

            // Another spelling of an earlier object's key is that key. But two spellings in one
            // object are two keys.
            let normalized = loosely(&key);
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

    /// A key's cell. Objects mostly have their keys in the same order, so the key's `position` in its
    /// object is tried first.
    #[inline]
    fn cell_of(&self, key: &str, position: usize) -> Option<usize> {
        if self.names.get(position).is_some_and(|name| name == key) {
            return Some(position);
        }

        let as_written = self.cells.get(key);

        as_written
            .or_else(|| self.cells.get(&loosely(key)))
            .copied()
    }
}

/// A key without its letter case and what parts its words. Other signs count: `price $` is not `price €`.
fn loosely(key: &str) -> String {
    key.to_lowercase().replace([' ', '_', '-'], "")
}

struct Objects {
    lines: Lines,
    keys: Arc<Keys>,
}

impl Chunk for Objects {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut cells = CellBuffer::default();

        for (line, object) in self.lines.filled() {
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
        let Keys { names, paths, .. } = &*self.keys;

        if self.keys.marks_absent {
            for _ in 0..names.len() + paths.len() {
                cells.push(CellKind::Absent, "");
            }
        }

        for (path, cell) in paths.iter().zip(names.len()..) {
            match path.follow(&members) {
                Found::Value(value) => set_cell(cells, cell, value.get()),
                Found::Null => cells.set(cell, CellKind::Null, ""),
                Found::Nothing => {}
                Found::Obstacle(value) => {
                    return Err(format!(
                        "has {} where a column's `path` leads on to one value; correct the path or the record",
                        quoted(value.get())
                    ));
                }
            }
        }

        let mut filled = Vec::with_capacity(members.len());

        for (position, (key, value)) in members.into_iter().enumerate() {
            let Some(cell) = self.keys.cell_of(&key, position) else {
                let past_header = cells.width().max(names.len() + paths.len());
                cells.set(past_header, CellKind::UnknownKey, &key);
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
    let unescaped = json
        .strip_circumfix('"', '"')
        .filter(|text| !any_byte(text, |byte| byte == b'\\'));

    if let Some(text) = unescaped {
        cells.set(cell, CellKind::JsonString, text);
    } else if json.starts_with('"') {
        match serde_json::from_str::<String>(json) {
            Ok(text) => cells.set(cell, CellKind::JsonString, &text),
            Err(_) => cells.set(cell, CellKind::Broken, LONE_SURROGATE),
        }
    } else if json == "null" {
        cells.set(cell, CellKind::Null, "");
    } else {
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
