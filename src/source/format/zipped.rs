//! A zip file: a workbook, or an archive of one file.

use zip::ZipArchive;

use super::damage::damaged_file;
use crate::error::{Error, Result, count, list, quoted};
use crate::source::input_file::InputFile;
use crate::spill::{disk_error, temporary_file};

pub const MAGIC: &[u8] = b"PK\x03\x04";

/// Office Open XML has the first, and OpenDocument the second.
const PARTS_OF_WORKBOOKS: [&str; 2] = ["[content_types].xml", "mimetype"];

const NAMES_SHOWN: usize = 5;

/// The one file that an archive holds. Returns `None` for a workbook.
pub fn unpack(file: &InputFile) -> Result<Option<InputFile>> {
    let mut archive = ZipArchive::new(file.reader()?).map_err(damaged_file)?;

    let mut members = Vec::new();
    for (index, name) in archive.file_names().enumerate() {
        let name = name.map_err(damaged_file)?.to_string();
        if PARTS_OF_WORKBOOKS.contains(&name.to_lowercase().as_str()) {
            return Ok(None);
        }

        // macOS adds files of its own to an archive.
        if !name.ends_with('/') && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store") {
            members.push((index, name));
        }
    }

    let [(index, name)] = &members[..] else {
        let shown = members.iter().take(NAMES_SHOWN);
        return Err(Error::unreadable(format!(
            "this zip file holds {} ({}), and is no workbook; unpack it, or zip each file by itself",
            count(members.len() as u64, "file"),
            list(shown.map(|(_, name)| quoted(name)))
        )));
    };

    let mut unpacked = temporary_file()?;
    let mut member = archive.by_index(*index).map_err(damaged_file)?;
    std::io::copy(&mut member, &mut unpacked).map_err(|error| match error.kind() {
        std::io::ErrorKind::StorageFull => disk_error(error),
        _ => damaged_file(error),
    })?;

    InputFile::new(file.input, name.clone(), unpacked).map(Some)
}
