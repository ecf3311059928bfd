//! JSON Lines: an object on each line. A key that an object lacks is NULL, and numbers are never floats.

use std::collections::HashMap;
use std::sync::Arc;

use super::text::{Text, last_line_end, split_line};
use super::{Cells, Chunk, Consumer, Header, Kind, Raw};
use crate::error::{Result, quoted};
use crate::stage::header::{Wanted, normal};
use crate::value::json::Members;

/// The cell of each key, as written and in its normal form.
type Keys = HashMap<String, usize>;

struct Rows {
    text: String,
    line: u64,
    keys: Arc<Keys>,
}

fn lines(mut text: &str, first: u64) -> impl Iterator<Item = (u64, &str)> {
    let lines = std::iter::from_fn(move || {
        let (line, rest) = (!text.is_empty()).then(|| split_line(text))?;
        text = rest;
        Some(line.trim_start_matches('\u{feff}'))
    });
    (first..).zip(lines).filter(|(_, line)| !line.trim().is_empty())
}

/// The header is the keys of the first objects: as many as it takes to see every wanted one.
pub fn read(mut text: Text, wanted: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    let (mut names, mut keys) = (Vec::<String>::new(), Keys::new());
    let mut seen = super::spool::Shelf::default();
    while names.is_empty() || !wanted.is_met(&names) {
        let Some((rows, line)) = text.next(last_line_end)? else { break };
        for Members(members) in lines(&rows, line).filter_map(|(_, object)| serde_json::from_str(object).ok()) {
            let known = names.len();
            for (key, _) in members {
                if !keys.contains_key(&key) && keys.get(&normal(&key)).is_none_or(|&cell| cell >= known) {
                    keys.entry(normal(&key)).or_insert(names.len());
                    keys.insert(key.clone(), names.len());
                    names.push(key);
                }
            }
        }
        seen.put(line, rows.as_bytes())?;
    }
    // With no object there is nothing to miss a column in: the rows, if any, are refused one by one.
    out.header(Header {
        names: if names.is_empty() { wanted.names() } else { names },
        point_is_decimal: true,
        ..Header::default()
    })?;
    let keys = Arc::new(keys);
    let mut send = |text, line| out.chunk(Box::new(Rows { text, line, keys: keys.clone() }));
    seen.each(|line, bytes| send(String::from_utf8(bytes).unwrap_or_default(), line))?;
    while let Some((rows, line)) = text.next(last_line_end)? {
        send(rows, line)?;
    }
    Ok(())
}

impl Rows {
    fn cells(&self, object: &str, cells: &mut Cells) -> Result<(), String> {
        let Members(members) = serde_json::from_str(object).map_err(|error| {
            let why = error.to_string();
            format!(
                "is not a JSON object ({} at character {}); write one whole object on each line",
                why.split(" at line").next().unwrap_or_default(),
                error.column()
            )
        })?;
        let mut filled = Vec::with_capacity(members.len());
        for (key, value) in members {
            let Some(&cell) = self.keys.get(&key).or_else(|| self.keys.get(&normal(&key))) else { continue };
            if filled.contains(&cell) {
                return Err(format!("has the key {} twice; keep one", quoted(&key)));
            }
            filled.push(cell);
            match value.get() {
                "null" => {}
                text if text.starts_with('"') => match serde_json::from_str::<String>(text) {
                    Ok(text) => cells.set(cell, Kind::JsonString, &text),
                    Err(_) => {
                        cells.set(cell, Kind::Broken, "holds half of a Unicode character; correct it at the source")
                    }
                },
                text => cells.set(cell, Kind::Value, text),
            }
        }
        Ok(())
    }
}

impl Chunk for Rows {
    fn rows(&self, each: &mut dyn FnMut(Raw) -> Result<()>) -> Result<()> {
        let mut cells = Cells::default();
        lines(&self.text, self.line).try_for_each(|(line, object)| {
            cells.clear();
            let flaw = self.cells(object, &mut cells).err();
            each(Raw { flaw: flaw.as_deref(), original: Some(object), ..cells.raw(line) })
        })
    }
}
