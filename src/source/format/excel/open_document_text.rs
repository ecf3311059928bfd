//! The text of a cell in an `.ods` file.

use quick_xml::events::{BytesStart, Event};

use super::package::attribute;
use crate::error::{Error, Result};
use crate::source::format::damage::damaged_file;

const PARAGRAPHS: [&str; 2] = ["p", "h"];

/// A few bytes of XML can stand for any number of spaces, so a cell may have only this many.
const MOST_SPACES: usize = 65_535;

#[derive(Default)]
pub struct CellText {
    pub text: String,
    pub has_paragraph: bool,
    is_in_paragraph: bool,
    /// How many elements are open inside an attachment, counting the attachment itself.
    attachment_depth: usize,
    spaces: usize,
}

impl CellText {
    /// Takes the next event from inside the cell.
    pub fn add(&mut self, event: &Event) -> Result<()> {
        let is_in_attachment = self.attachment_depth > 0;

        match event {
            Event::Start(tag) if is_in_attachment || is_attachment(tag) => {
                self.attachment_depth += 1;
            }
            Event::End(_) if is_in_attachment => self.attachment_depth -= 1,
            _ if is_in_attachment => {}
            Event::Start(tag) => self.start(tag)?,
            Event::End(tag) if PARAGRAPHS.contains(&tag.local_name().as_ref()) => {
                self.is_in_paragraph = false;
            }
            // White space between paragraphs is the indentation of the XML.
            Event::Text(text) if !self.is_in_paragraph && text.trim_ascii().is_empty() => {}
            Event::Text(text) => self.text += &text.xml10_content(),
            Event::CData(text) => self.text += &text.xml10_content(),
            Event::GeneralRef(name) => {
                let entity = format!("&{};", name.xml10_content());
                self.text += &quick_xml::escape::unescape(&entity).map_err(damaged_file)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: &BytesStart) -> Result<()> {
        match tag.local_name().as_ref() {
            name if PARAGRAPHS.contains(&name) => {
                if self.has_paragraph {
                    self.text.push('\n');
                }
                self.has_paragraph = true;
                self.is_in_paragraph = true;
            }
            "s" => self.add_spaces(tag)?,
            "tab" => self.text.push('\t'),
            "line-break" => self.text.push('\n'),
            _ => {}
        }
        Ok(())
    }

    fn add_spaces(&mut self, tag: &BytesStart) -> Result<()> {
        let count = match attribute(tag, "text:c")? {
            Some(count) => count.parse().map_err(damaged_file)?,
            None => 1,
        };

        self.spaces = self.spaces.saturating_add(count);
        if self.spaces > MOST_SPACES {
            return Err(Error::unreadable(format!(
                "a cell has over {MOST_SPACES} spaces; shorten it, or save the sheet as CSV"
            )));
        }

        self.text += &" ".repeat(count);
        Ok(())
    }
}

/// A drawing, a comment, a footnote or a phonetic guide lies inside its cell, but is no part of the value.
fn is_attachment(tag: &BytesStart) -> bool {
    let name = tag.name();
    let name: &str = name.as_ref();

    name.starts_with("draw:")
        || ["office:annotation", "text:note", "text:ruby-text"].contains(&name)
}
