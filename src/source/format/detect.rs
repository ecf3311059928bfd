//! Choosing a file's format by its content, since a name may lie.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::contract::{Consumer, Format};
use super::damage::damaged_file;
use super::text::Text;
use super::{compressed, debezium, delimited, excel, fixed_width, json, parquet, spool, zipped};
use crate::error::Result;
use crate::source::header::WantedColumns;
use crate::source::input_file::InputFile;

/// The first that recognizes a file reads it. A text that none recognizes is taken as delimited.
const FORMATS: &[Format] = &[
    parquet::FORMAT,
    excel::FORMAT,
    excel::OLD_FORMAT,
    compressed::GZIP,
    compressed::ZSTD,
    json::ARRAY_FORMAT,
    json::FORMAT,
];

/// How many bytes a format's magic may have.
const LONGEST_MAGIC: u64 = 64;

/// Gives a file's header and rows to the consumer.
pub fn read(file: &InputFile, wanted: &WantedColumns, consumer: &mut dyn Consumer) -> Result<()> {
    // The libraries for binary formats panic on some damaged files.
    match catch_unwind(AssertUnwindSafe(|| read_bytes(file, wanted, consumer))) {
        Ok(outcome) => outcome,
        Err(_) => Err(damaged_file("its structure contradicts itself")),
    }
}

fn read_bytes(file: &InputFile, wanted: &WantedColumns, consumer: &mut dyn Consumer) -> Result<()> {
    if file.is_spool {
        return spool::read(file, consumer);
    }

    let unpacked = if first_bytes(file)?.starts_with(zipped::MAGIC) {
        zipped::unpack(file)?
    } else {
        None
    };
    let file = unpacked.as_ref().unwrap_or(file);
    let start = first_bytes(file)?;

    for format in FORMATS {
        match format {
            Format::Binary { magic, read } if start.starts_with(magic) => {
                return read(file, wanted, consumer);
            }
            Format::Compressed {
                recognizes,
                decompress,
            } if recognizes(&start) => {
                let mut bytes = decompress(file.reader()?).map_err(damaged_file)?;
                return read_text(&mut bytes, file, wanted, consumer);
            }
            _ => {}
        }
    }

    read_text(&mut file.reader()?, file, wanted, consumer)
}

fn first_bytes(file: &InputFile) -> Result<Vec<u8>> {
    let mut start = Vec::new();

    file.reader()?
        .take(LONGEST_MAGIC)
        .read_to_end(&mut start)
        .map_err(damaged_file)?;
    Ok(start)
}

fn read_text(
    bytes: &mut dyn Read,
    file: &InputFile,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    let encoding = wanted.dialect.encoding.unwrap_or(encoding_rs::UTF_8);
    let mut text = Text::new(bytes, encoding);
    text.read_more()?;

    // Spark writes a part with no bytes for a partition that has no rows.
    if file.is_marked_complete && text.is_at_end() && text.ahead().is_empty() {
        return Ok(());
    }

    // Only the model can say that a file's objects are envelopes, and not the rows themselves.
    if let Some(unchanged) = wanted.debezium_placeholder() {
        return debezium::read(text, wanted, unchanged, consumer);
    }
    if let Some(records) = &wanted.dialect.records {
        return json::read_records(text, records, wanted, consumer);
    }
    if let Some(places) = wanted.characters() {
        return fixed_width::read(text, file, wanted, places, consumer);
    }

    for format in FORMATS {
        if let Format::Text { recognizes, read } = format
            && recognizes(text.ahead().trim_start(), file)
        {
            return read(text, file, wanted, consumer);
        }
    }

    delimited::read(text, file, wanted, consumer)
}
