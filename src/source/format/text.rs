//! Bytes as text, a piece at a time, with line numbers. LF, CRLF and a lone CR each end a line.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding};

use super::damage::damaged_file;
use crate::error::{Error, Result};
use crate::value::limits::{LONGEST_ROW, LONGEST_ROW_MB};

/// The decoder removes the one at a file's start. Files that were joined have more.
const BYTE_ORDER_MARK: char = '\u{feff}';

const READ_STEP_BYTES: usize = 256 << 10;

pub struct Text<'a> {
    bytes: &'a mut dyn Read,
    decoder: Decoder,
    undecoded: Vec<u8>,
    ahead: String,
    line: u64,
    is_at_end: bool,
}

/// A piece of a text that starts at the start of a line.
pub struct Lines {
    pub text: String,
    pub first_line: u64,
}

impl Lines {
    /// Those that are not blank, each with its number.
    pub fn filled(&self) -> impl Iterator<Item = (u64, &str)> {
        let mut unread = self.text.as_str();
        let texts = std::iter::from_fn(move || {
            if unread.is_empty() {
                return None;
            }

            let (line, rest) = split_line(unread);
            unread = rest;
            Some(line.trim_start_matches(BYTE_ORDER_MARK))
        });

        let numbered = (self.first_line..).zip(texts);
        numbered.filter(|(_, text)| !text.trim().is_empty())
    }
}

impl<'a> Text<'a> {
    /// A byte order mark overrules `encoding`.
    pub fn new(bytes: &'a mut dyn Read, encoding: &'static Encoding) -> Self {
        Text {
            bytes,
            decoder: encoding.new_decoder(),
            undecoded: Vec::new(),
            ahead: String::new(),
            line: 1,
            is_at_end: false,
        }
    }

    /// What has been read, and not yet taken.
    pub fn ahead(&self) -> &str {
        &self.ahead
    }

    /// The line that [`Text::ahead`] starts on.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Nothing is left but what is ahead.
    pub fn is_at_end(&self) -> bool {
        self.is_at_end
    }

    pub fn read_more(&mut self) -> Result<()> {
        if self.ahead.len() > LONGEST_ROW {
            return Err(Error::unreadable(format!(
                "line {}: a row is longer than {LONGEST_ROW_MB} MB; look for a quote that is not \
                 closed",
                self.line
            )));
        }

        // A long row doubles the step, so that it is not searched again and again.
        let step = READ_STEP_BYTES.max(self.ahead.len());
        self.undecoded.clear();
        let reading = (&mut self.bytes)
            .take(step as u64)
            .read_to_end(&mut self.undecoded);
        self.is_at_end = reading.is_ok() && self.undecoded.len() < step;

        // What came before a failure is decoded too, so that the message can name the line.
        let decoding = self.decode();

        if let Err(error) = reading {
            return Err(damaged_file(error).at(self.place_reached()));
        }
        if decoding != DecoderResult::InputEmpty {
            let error = Error::unreadable(format!(
                "this is not {} text; set the source's `encoding`, such as windows-1252, or save \
                 the file as UTF-8",
                self.decoder.encoding().name()
            ));
            return Err(error.at(self.place_reached()));
        }
        Ok(())
    }

    /// Appends the undecoded bytes to what is ahead, up to any that are malformed.
    fn decode(&mut self) -> DecoderResult {
        let decoder = &mut self.decoder;
        let room = decoder.max_utf8_buffer_length_without_replacement(self.undecoded.len());
        self.ahead
            .reserve(room.expect("a step is far shorter than the address space"));

        let (result, _) = decoder.decode_to_string_without_replacement(
            &self.undecoded,
            &mut self.ahead,
            self.is_at_end,
        );
        result
    }

    fn place_reached(&self) -> String {
        format!("line {}", self.line + count_line_ends(&self.ahead))
    }

    /// Takes the first `length` bytes of what is ahead.
    pub fn take(&mut self, length: usize) -> Lines {
        let rest = self.ahead.split_off(length);
        let taken = Lines {
            text: std::mem::replace(&mut self.ahead, rest),
            first_line: self.line,
        };

        self.line += count_line_ends(&taken.text);
        taken
    }

    /// Takes the next whole rows. `whole_length` says how many bytes of a text are whole rows.
    pub fn next_rows(&mut self, whole_length: impl Fn(&str) -> usize) -> Result<Option<Lines>> {
        while !self.is_at_end {
            // A CR at the very end may be half of a CRLF.
            let certain = self.ahead.trim_suffix('\r');

            match whole_length(certain) {
                0 => self.read_more()?,
                length => return Ok(Some(self.take(length))),
            }
        }

        if self.ahead.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.take(self.ahead.len())))
    }
}

pub fn count_line_ends(text: &str) -> u64 {
    let bytes = text.as_bytes();

    let line_feeds = memchr::memchr_iter(b'\n', bytes).count();
    let lone_returns = memchr::memchr_iter(b'\r', bytes)
        .filter(|&position| bytes.get(position + 1) != Some(&b'\n'))
        .count();

    (line_feeds + lone_returns) as u64
}

/// The first line without its end, and what follows that end.
#[inline]
pub fn split_line(text: &str) -> (&str, &str) {
    let line_end = memchr::memchr2(b'\n', b'\r', text.as_bytes());
    let (line, rest) = text.split_at(line_end.unwrap_or(text.len()));

    (line, skip_line_end(rest))
}

/// `text` starts with a line end, or is empty.
#[inline]
pub fn skip_line_end(text: &str) -> &str {
    match text.as_bytes() {
        [] => text,
        [b'\r', b'\n', ..] => &text[2..],
        _ => &text[1..],
    }
}

/// How many bytes of a text are whole lines.
pub fn whole_lines_length(text: &str) -> usize {
    match memchr::memrchr2(b'\n', b'\r', text.as_bytes()) {
        Some(last_line_end) => last_line_end + 1,
        None => 0,
    }
}
