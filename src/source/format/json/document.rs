//! An array of objects, anywhere in a JSON document. It is read piece by piece, however long it is.
//!
//! Several documents may follow each other, as the pages of an answer do. A record's number stands in
//! for its line.

use std::cell::Cell;
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::objects::ObjectReader;
use super::pointer;
use crate::error::{Error, Result, quoted};
use crate::source::format::contract::{Consumer, Format};
use crate::source::format::text::{Lines, Text};
use crate::source::header::WantedColumns;
use crate::value::limits::{LONGEST_ROW, LONGEST_ROW_MB};

const CHUNK_BYTES: usize = 256 << 10;

pub const ARRAY_FORMAT: Format = Format::Text {
    recognizes: |start, _| opens_with(start, '[', &['{', ']']),
    read: |text, _, wanted, consumer| read_records(text, "", wanted, consumer),
};

pub fn opens_with(text: &str, bracket: char, followers: &[char]) -> bool {
    text.strip_prefix(bracket)
        .is_some_and(|inside| inside.trim_start().starts_with(followers))
}

/// Reads a text that is one object, where the model names no `records`.
pub fn read_object(
    mut text: Text,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    while !text.is_at_end() && text.ahead().len() < LONGEST_ROW {
        text.read_more()?;
    }

    let document = serde_json::from_str(text.ahead()).ok();
    let arrays = document.as_ref().map_or_else(Vec::new, pointer::to_arrays);
    match arrays.split_first() {
        Some((longest, others)) if wanted.is_anything() => {
            let objects = ObjectReader::new(wanted, consumer).of_records(longest, others.to_vec());
            gather_records(text, longest, objects)
        }
        Some((longest, _)) => Err(Error::unreadable(format!(
            "this is one JSON document; say where its rows are, as in `records: {}`",
            quoted(longest)
        ))),
        None if document.is_some() => {
            let mut objects = ObjectReader::new(wanted, consumer);
            objects.add(Lines {
                text: on_one_line(text.ahead()),
                first_line: 1,
            })?;
            objects.finish()
        }
        None => Err(Error::unreadable(
            "this JSON has objects over several lines; write one on each line, or name their array \
             by the source's `records`",
        )),
    }
}

/// `records` is a JSON Pointer to the array.
pub fn read_records(
    text: Text,
    records: &str,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    let objects = ObjectReader::new(wanted, consumer).of_records(records, Vec::new());
    gather_records(text, records, objects)
}

fn gather_records(text: Text, records: &str, objects: ObjectReader) -> Result<()> {
    let progress = Progress::default();
    let mut gatherer = Gatherer {
        objects,
        chunk: String::new(),
        first_of_chunk: 1,
        count: 0,
        progress: &progress,
    };

    let bytes = TextBytes {
        text,
        piece: io::Cursor::default(),
        progress: &progress,
    };
    let mut documents = serde_json::Deserializer::from_reader(io::BufReader::new(bytes));
    let steps = pointer::steps(records);

    loop {
        let seeker = Seeker {
            steps: &steps,
            gatherer: &mut gatherer,
        };
        let outcome = seeker.deserialize(&mut documents);

        match (outcome, progress.failure.take()) {
            (_, Some(failure)) => return Err(failure),
            (Err(error), None) => return Err(not_records(records, error)),
            (Ok(()), None) if documents.end().is_ok() => break,
            (Ok(()), None) => {}
        }
    }

    // A failure at the very end, such as a wrong checksum, has not stopped the parser.
    if let Some(failure) = progress.failure.take() {
        return Err(failure);
    }
    gatherer.flush()?;
    gatherer.objects.finish()
}

fn not_records(records: &str, error: serde_json::Error) -> Error {
    let message = if error.is_data() {
        format!(
            "it has no array at {} ({error}); correct the source's `records`",
            quoted(records)
        )
    } else {
        format!("the JSON is damaged or cut off ({error}); have it delivered again")
    };

    Error::unreadable(message).caused_by(error)
}

/// Puts a value on one line. That changes no string, since JSON escapes the line breaks in those.
fn on_one_line(json: &str) -> String {
    json.replace(['\n', '\r'], " ") + "\n"
}

/// What the two ends of serde's parser share.
#[derive(Default)]
struct Progress {
    bytes_since_record: Cell<usize>,
    /// An error that has stopped the reading. It waits here, since serde passes on only its own errors.
    failure: Cell<Option<Error>>,
}

struct TextBytes<'t, 'p> {
    text: Text<'t>,
    piece: io::Cursor<String>,
    progress: &'p Progress,
}

impl TextBytes<'_, '_> {
    fn next_piece(&mut self) -> Result<String> {
        let piece = self
            .text
            .next_rows(str::len)?
            .map_or(String::new(), |lines| lines.text);

        let unfinished = &self.progress.bytes_since_record;
        if unfinished.replace(unfinished.get() + piece.len()) > LONGEST_ROW {
            return Err(Error::unreadable(format!(
                "a record is longer than the limit of {LONGEST_ROW_MB} MB; shorten it"
            )));
        }
        Ok(piece)
    }
}

impl io::Read for TextBytes<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() as usize == self.piece.get_ref().len() {
            match self.next_piece() {
                Ok(piece) => self.piece = io::Cursor::new(piece),
                Err(failure) => self.progress.failure.set(Some(failure)),
            }
        }

        self.piece.read(buffer)
    }
}

/// Puts the records on lines, and hands those on in chunks.
struct Gatherer<'a, 'p> {
    objects: ObjectReader<'a>,
    chunk: String,
    first_of_chunk: u64,
    count: u64,
    progress: &'p Progress,
}

impl Gatherer<'_, '_> {
    fn add(&mut self, record: &RawValue) -> Result<()> {
        self.progress.bytes_since_record.set(0);
        self.chunk += &on_one_line(record.get());
        self.count += 1;

        if self.chunk.len() < CHUNK_BYTES {
            return Ok(());
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        let first_line = std::mem::replace(&mut self.first_of_chunk, self.count + 1);

        self.objects.add(Lines {
            text: std::mem::take(&mut self.chunk),
            first_line,
        })
    }
}

/// Follows the steps that are left of a pointer, and passes over all else.
struct Seeker<'s, 'a, 'p> {
    steps: &'s [String],
    gatherer: &'s mut Gatherer<'a, 'p>,
}

impl<'de> DeserializeSeed<'de> for Seeker<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seeker<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.steps.is_empty() {
            "an array"
        } else {
            "an object"
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let Some((step, steps)) = self.steps.split_first() else {
            return Err(de::Error::invalid_type(de::Unexpected::Map, &self));
        };

        let mut is_found = false;
        while let Some(key) = members.next_key::<String>()? {
            if key == *step {
                members.next_value_seed(Seeker {
                    steps,
                    gatherer: self.gatherer,
                })?;
                is_found = true;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }

        if is_found { Ok(()) } else { Err(missing(step)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Some((step, steps)) = self.steps.split_first() else {
            while let Some(record) = items.next_element::<Box<RawValue>>()? {
                if let Err(failure) = self.gatherer.add(&record) {
                    self.gatherer.progress.failure.set(Some(failure));
                    return Err(de::Error::custom("the reading has stopped"));
                }
            }
            return Ok(());
        };

        for _ in 0..step.parse::<usize>().map_err(|_| missing(step))? {
            items
                .next_element::<IgnoredAny>()?
                .ok_or_else(|| missing(step))?;
        }
        let seeker = Seeker {
            steps,
            gatherer: self.gatherer,
        };
        items
            .next_element_seed(seeker)?
            .ok_or_else(|| missing(step))?;

        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}

fn missing<E: de::Error>(step: &str) -> E {
    E::custom(format!("there is no {}", quoted(step)))
}
