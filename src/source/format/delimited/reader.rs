//! Taking the header off a delimited text, and cutting the rest into chunks.

use super::first_rows::FirstRows;
use super::rows::DelimitedRows;
use super::tokenizer::{DOS_END_OF_FILE, whole_rows_length};
use crate::error::{Error, Result};
use crate::source::format::contract::Consumer;
use crate::source::format::text::{Lines, Text, count_line_ends, split_line};
use crate::source::header::{SEARCHED_ROWS, WantedColumns};
use crate::source::input_file::InputFile;

/// How much text is searched for the header at most.
const SEARCHED_BYTES: usize = 4 << 20;

pub fn read(
    mut text: Text,
    file: &InputFile,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    if is_markup(text.ahead()) {
        return Err(Error::unreadable(
            "this is HTML or XML, whatever its name says; open it in a spreadsheet, and save it as \
             .xlsx or CSV",
        ));
    }
    if !wanted.dialect.lacks_header && text.is_at_end() && text.ahead().trim_start().is_empty() {
        return Err(Error::unreadable(
            "the file is empty, with not even a header; have it delivered again",
        ));
    }

    read_first_rows(&mut text)?;
    let announced = take_announced_delimiter(&mut text);
    let first_rows = FirstRows::split(&text, wanted, wanted.dialect.delimiter.or(announced));

    let header = first_rows.header(wanted)?;
    let layout = first_rows.layout(wanted, &header);
    let header_lines = text.take(first_rows.header_end(wanted));
    check_last_line_end(file, &header_lines)?;
    consumer.header(header)?;

    while let Some(lines) = text.next_rows(|text| {
        whole_rows_length(text, layout.delimiter, layout.quoting, layout.escape)
    })? {
        check_last_line_end(file, &lines)?;
        consumer.chunk(Box::new(DelimitedRows { lines, layout }))?;
    }
    Ok(())
}

/// Whether a text is HTML or XML. Banks give web pages the ending `.xls`, and a failed download is
/// often a web page too.
fn is_markup(text: &str) -> bool {
    const FIRST_TAGS: [&str; 7] = [
        "<!doctype",
        "<?xml",
        "<html",
        "<head",
        "<meta",
        "<table",
        "<style",
    ];
    let start = text.trim_start().as_bytes();
    FIRST_TAGS.iter().any(|tag| {
        let first_bytes = start.get(..tag.len());
        first_bytes.is_some_and(|bytes| bytes.eq_ignore_ascii_case(tag.as_bytes()))
    })
}

/// Reads on until all rows that could be the header are ahead.
fn read_first_rows(text: &mut Text) -> Result<()> {
    while !text.is_at_end()
        && count_line_ends(text.ahead()) < SEARCHED_ROWS as u64
        && text.ahead().len() < SEARCHED_BYTES
    {
        text.read_more()?;
    }
    Ok(())
}

/// Takes a first line such as `sep=;`, by which a file tells Excel its delimiter.
fn take_announced_delimiter(text: &mut Text) -> Option<u8> {
    let (first_line, rest) = split_line(text.ahead());
    let line_length = text.ahead().len() - rest.len();

    let first_line = first_line.trim_matches('"').to_ascii_lowercase();
    let delimiter = first_line.strip_prefix("sep=")?.bytes().next()?;
    if !delimiter.is_ascii() || delimiter == b'"' {
        return None;
    }

    text.take(line_length);
    Some(delimiter)
}

/// Refuses piped text whose last line has no end. The writer of a pipe may die inside a row's last
/// field, and nothing else would show that.
pub fn check_last_line_end(file: &InputFile, lines: &Lines) -> Result<()> {
    let text = lines.text.trim_end_matches(DOS_END_OF_FILE);
    if !file.is_piped || text.is_empty() || text.ends_with(['\n', '\r']) {
        return Ok(());
    }

    Err(Error::unreadable(format!(
        "line {}, the last, has no line end, so the program that wrote it may have stopped inside \
         the row; run that again, or if the row is whole, end it with a line break or load it \
         from a file",
        lines.first_line + count_line_ends(text)
    )))
}
