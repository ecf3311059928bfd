//! JSON Lines (<https://jsonlines.org>): an object on each line.

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::document;
use super::objects::ObjectReader;
use crate::error::Result;
use crate::source::format::contract::{Consumer, Format};
use crate::source::format::text::{Text, split_line, whole_lines_length};
use crate::source::header::WantedColumns;
use crate::source::input_file::InputFile;

pub const FORMAT: Format = Format::Text { recognizes, read };

/// The name counts too, since a file with no objects is empty.
fn recognizes(start: &str, file: &InputFile) -> bool {
    is_named_so(file) || document::opens_with(start, '{', &['"', '}'])
}

fn is_named_so(file: &InputFile) -> bool {
    let name = file.name.to_lowercase();

    name.contains(".jsonl") || name.contains(".ndjson")
}

fn read(
    mut text: Text,
    file: &InputFile,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    while !text.is_at_end() && whole_lines_length(text.ahead().trim()) == 0 {
        text.read_more()?;
    }

    let (first_line, rest) = split_line(text.ahead().trim_start());
    let is_spread_over_lines = !rest.trim().is_empty()
        && (first_line.trim_end().ends_with(['{', '[']) || goes_on_below(first_line, &text));
    if is_spread_over_lines
        || (wanted.is_anything() && rest.trim().is_empty() && !is_named_so(file))
    {
        return document::read_object(text, wanted, consumer);
    }

    let mut objects = ObjectReader::new(wanted, consumer);
    while let Some(lines) = text.next_rows(whole_lines_length)? {
        objects.add(lines)?;
    }
    objects.finish()
}

/// Whether the first line is the start of a value that the next lines go on with. After a line that is
/// only cut off, the next object would be out of place.
fn goes_on_below(first_line: &str, text: &Text) -> bool {
    let first_value = |json| {
        Deserializer::from_str(json)
            .into_iter::<IgnoredAny>()
            .next()
    };
    if !matches!(first_value(first_line), Some(Err(error)) if error.is_eof()) {
        return false;
    }
    match first_value(text.ahead()) {
        Some(Err(error)) => error.is_eof() && !text.is_at_end(),
        _ => true,
    }
}
