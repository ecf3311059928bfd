//! A workbook as a zip file of XML parts, for what calamine does not tell.

use std::io::{BufRead, BufReader};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::error::{Error, Result};
use crate::source::file_reader::FileReader;
use crate::source::format::damage::damaged_file;
use crate::source::input_file::InputFile;
use crate::value::limits::{LONGEST_VALUE, value_too_long};

/// A part of this size is read however little memory a load is given.
const ALWAYS_ALLOWED_BYTES: usize = 64 << 20;

/// A smaller part is not worth unpacking twice.
const LARGE_PART_BYTES: u64 = 200 << 20;

pub struct Package {
    archive: ZipArchive<FileReader>,
}

impl Package {
    pub fn open(file: &InputFile) -> Result<Package> {
        let archive = ZipArchive::new(file.reader()?).map_err(damaged_file)?;

        Ok(Package { archive })
    }

    pub fn has(&self, part: &str) -> bool {
        self.index_of(part).is_ok()
    }

    /// Sheets are streamed, but calamine reads each of the other parts into memory at once.
    pub fn check_size(&mut self, memory: usize) -> Result<()> {
        let allowed = memory.max(ALWAYS_ALLOWED_BYTES) as u64;

        for index in 0..self.archive.len() {
            let part = self.archive.by_index_raw(index).map_err(damaged_file)?;
            let name = part.name_raw();
            let is_streamed = name.starts_with(b"xl/worksheets/") && name.ends_with(b".xml");
            let is_read_whole =
                (name.ends_with(b".xml") || name.ends_with(b".bin")) && !is_streamed;

            if is_read_whole && part.size() > allowed {
                return Err(Error::unreadable(format!(
                    "its texts unpack to {} MB; raise --memory, or deliver it as CSV",
                    part.size() >> 20
                )));
            }

            let may_hold_a_huge_text = name.ends_with(b".xml") && part.size() > LARGE_PART_BYTES;
            drop(part);
            if may_hold_a_huge_text {
                self.check_texts(index)?;
            }
        }
        Ok(())
    }

    /// calamine reads a cell's text whole, before anyone can see how long it is.
    fn check_texts(&mut self, part: usize) -> Result<()> {
        let mut xml =
            BufReader::with_capacity(1 << 20, self.archive.by_index(part).map_err(damaged_file)?);
        let mut since_last_tag = 0;

        loop {
            let bytes = xml.fill_buf().map_err(damaged_file)?;
            let length = bytes.len();
            since_last_tag = match memchr::memrchr(b'<', bytes) {
                Some(tag) => length - tag,
                None => since_last_tag + length,
            };

            if since_last_tag > LONGEST_VALUE {
                return Err(Error::unreadable(format!("a cell {}", value_too_long())));
            }
            if length == 0 {
                return Ok(());
            }
            xml.consume(length);
        }
    }

    /// Whether the workbook asks to be calculated when it is opened (ECMA-376 part 1, `calcPr`).
    /// Libraries that write formulas without computing them ask for that.
    pub fn awaits_calculation(&mut self) -> Result<bool> {
        let workbook = self.workbook_part()?;

        for settings in self.start_tags(&workbook, "calcPr")? {
            let on_load = attribute(&settings, "fullCalcOnLoad")?;
            if matches!(on_load.as_deref(), Some("1" | "true")) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// It is usually `xl/workbook.xml`, but only the package's relationships say so.
    fn workbook_part(&mut self) -> Result<String> {
        for relationship in self.start_tags("_rels/.rels", "Relationship")? {
            if let Some(ty) = attribute(&relationship, "Type")?
                && ty.ends_with("/officeDocument")
                && let Some(target) = attribute(&relationship, "Target")?
            {
                return Ok(target.trim_start_matches('/').into());
            }
        }

        Err(damaged_file("it names no workbook"))
    }

    pub fn read(&mut self, part: &str) -> Result<impl BufRead> {
        let index = self.index_of(part)?;
        let content = self.archive.by_index(index).map_err(damaged_file)?;
        Ok(BufReader::new(content))
    }

    /// The start tags of that name in one part.
    fn start_tags(&mut self, part: &str, name: &str) -> Result<Vec<BytesStart<'static>>> {
        let mut xml = quick_xml::Reader::from_reader(self.read(part)?);

        let mut tags = Vec::new();
        let mut buffer = Vec::new();
        loop {
            match xml.read_event_into(&mut buffer).map_err(damaged_file)? {
                Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == name => {
                    tags.push(tag.into_owned());
                }
                Event::Eof => return Ok(tags),
                _ => {}
            }
            buffer.clear();
        }
    }

    fn index_of(&self, part: &str) -> Result<usize> {
        // Letter case does not count in a part's name, and some writers put backslashes in it.
        let is_part = |name: &str| name.replace('\\', "/").eq_ignore_ascii_case(part);

        self.archive
            .file_names()
            .position(|name| name.is_ok_and(|name| is_part(&name)))
            .ok_or_else(|| damaged_file(format!("it lacks {part}")))
    }
}

pub fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>> {
    let attribute = tag.try_get_attribute(name).map_err(damaged_file)?;

    let Some(attribute) = attribute else {
        return Ok(None);
    };
    let value = quick_xml::escape::unescape(&attribute.value).map_err(damaged_file)?;
    Ok(Some(value.trim().into()))
}
