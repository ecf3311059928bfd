//! Whether a workbook asks to be calculated when it is opened, which calamine does not tell.
//!
//! Libraries that write formulas without computing them set `fullCalcOnLoad` (ECMA-376 part 1, `calcPr`), and store 0
//! for each result.

use std::io::BufReader;

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::damaged;
use crate::error::Result;
use crate::stage::Blob;
use crate::stage::blob::Reader;

pub fn is_pending(blob: &Blob) -> Result<bool> {
    let mut archive = ZipArchive::new(blob.reader()).map_err(damaged)?;
    let workbook = workbook_part(&mut archive)?;

    for settings in elements(&mut archive, &workbook, "calcPr")? {
        if matches!(attribute(&settings, "fullCalcOnLoad")?.as_deref(), Some("1" | "true")) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// It is usually `xl/workbook.xml`, but only the package's relationships say so.
fn workbook_part(archive: &mut ZipArchive<Reader>) -> Result<String> {
    for relationship in elements(archive, "_rels/.rels", "Relationship")? {
        let is_workbook = attribute(&relationship, "Type")?.is_some_and(|ty| ty.ends_with("/officeDocument"));
        if is_workbook && let Some(target) = attribute(&relationship, "Target")? {
            return Ok(target.trim_start_matches('/').into());
        }
    }
    Err(damaged("it names no workbook"))
}

/// The start tags of that name in one part of the package.
fn elements(archive: &mut ZipArchive<Reader>, part: &str, name: &str) -> Result<Vec<BytesStart<'static>>> {
    // Letter case does not count in a part's name, and some writers part folders with a backslash.
    let is_part = |file: &str| file.replace('\\', "/").eq_ignore_ascii_case(part);
    let index = archive.file_names().position(|file| file.is_ok_and(|file| is_part(&file)));
    let index = index.ok_or_else(|| damaged(format!("it lacks {part}")))?;
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(archive.by_index(index).map_err(damaged)?));

    let mut found = Vec::new();
    let mut buffer = Vec::new();
    loop {
        match xml.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == name => found.push(tag.into_owned()),
            Event::Eof => return Ok(found),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>> {
    let attribute = tag.try_get_attribute(name).map_err(damaged)?;
    Ok(attribute.map(|attribute| attribute.value.trim().into()))
}
