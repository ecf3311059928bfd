//! The text of a cell in an `.ods` file.

use quick_xml::events::{BytesStart, Event};

use super::package::attribute;
use crate::error::Result;
use crate::source::format::damage::damaged_file;

#[derive(Default)]
pub struct CellText {
    pub text: String,
    pub has_paragraph: bool,
    /// calamine drops CDATA sections, and takes the indentation around paragraphs for text.
    pub is_misread: bool,
    is_in_paragraph: bool,
    is_in_comment: bool,
}

impl CellText {
    /// Takes the next event from inside the cell.
    pub fn add(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Start(tag) if tag.local_name().as_ref() == "annotation" => {
                self.is_in_comment = true;
            }
            Event::End(tag) if tag.local_name().as_ref() == "annotation" => {
                self.is_in_comment = false;
            }
            _ if self.is_in_comment => {}
            Event::Start(tag) => self.start(tag)?,
            Event::End(tag) if tag.local_name().as_ref() == "p" => self.is_in_paragraph = false,
            Event::Text(text) if !self.is_in_paragraph && text.trim_ascii().is_empty() => {
                self.is_misread = true;
            }
            Event::Text(text) => self.text += &text.xml10_content(),
            Event::CData(text) => {
                self.text += &text.xml10_content();
                self.is_misread = true;
            }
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
            "p" => {
                if self.has_paragraph {
                    self.text.push('\n');
                }
                self.has_paragraph = true;
                self.is_in_paragraph = true;
            }
            "s" => {
                let spaces: u16 = match attribute(tag, "text:c")? {
                    Some(count) => count.parse().map_err(damaged_file)?,
                    None => 1,
                };
                self.text += &" ".repeat(spaces.into());
            }
            "tab" => self.text.push('\t'),
            "line-break" => self.text.push('\n'),
            _ => {}
        }
        Ok(())
    }
}
