//! Bytes as text, a piece at a time, with line numbers.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult};

use super::{Consumer, damaged, delimited, json_lines};
use crate::error::{Error, Result};
use crate::stage::Blob;
use crate::stage::header::Wanted;

const PIECE: usize = 256 << 10;
const MAX_ROW: usize = 64 << 20;

pub struct Text<'a> {
    bytes: &'a mut dyn Read,
    decoder: Decoder,
    buffer: Vec<u8>,
    /// What has been read and not taken, and the line that it starts on.
    pub ahead: String,
    pub line: u64,
    pub at_end: bool,
}

/// LF, CRLF and a lone CR each end a line.
pub fn line_ends(text: &str) -> u64 {
    let bytes = text.as_bytes();
    let lone = memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone.count()) as u64
}

/// A line without its end, and what follows.
#[inline]
pub fn split_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len()));
    (line, after_line_end(rest))
}

#[inline]
pub fn after_line_end(text: &str) -> &str {
    text.strip_prefix("\r\n").unwrap_or_else(|| text.get(1..).unwrap_or_default())
}

/// Where the last whole line ends.
pub fn last_line_end(text: &str) -> usize {
    memchr::memrchr2(b'\n', b'\r', text.as_bytes()).map_or(0, |at| at + 1)
}

pub fn read(bytes: &mut dyn Read, blob: &Blob, wanted: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    let decoder = wanted.dialect.encoding.unwrap_or(encoding_rs::UTF_8).new_decoder();
    let mut text = Text { bytes, decoder, buffer: Vec::new(), ahead: String::new(), line: 1, at_end: false };
    text.fill()?;
    let start = text.ahead.trim_start();
    let is_named_json = [".jsonl", ".ndjson"].iter().any(|ending| blob.name.to_lowercase().contains(ending));
    match start.strip_prefix('[').map(str::trim_start) {
        Some(rest) if rest.starts_with('{') => {
            Err(Error::refused("this is one JSON array; give one object on each line, as `jq -c '.[]'` does"))
        }
        _ if is_named_json || start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}'])) => {
            json_lines::read(text, wanted, out)
        }
        _ if start.is_empty() && text.at_end => {
            Err(Error::refused("the file is empty, with not even a header; have it delivered again"))
        }
        _ => delimited::read(text, blob, wanted, out),
    }
}

impl Text<'_> {
    /// Reads on. A long row doubles the step, so that it is not searched again and again.
    pub fn fill(&mut self) -> Result<()> {
        if self.ahead.len() > MAX_ROW {
            return Err(Error::refused(format!(
                "line {}: a row is longer than {} MB; look for a quote that is not closed",
                self.line,
                MAX_ROW >> 20
            )));
        }
        let step = PIECE.max(self.ahead.len());
        self.buffer.clear();
        let outcome = (&mut self.bytes).take(step as u64).read_to_end(&mut self.buffer);
        self.at_end = outcome.is_ok() && self.buffer.len() < step;
        let mut rest = &self.buffer[..];
        let result = loop {
            self.ahead.reserve(rest.len() + 16);
            match self.decoder.decode_to_string_without_replacement(rest, &mut self.ahead, self.at_end) {
                (DecoderResult::OutputFull, read) => rest = &rest[read..],
                (result, _) => break result,
            }
        };
        let place = || format!("line {}", self.line + line_ends(&self.ahead));
        outcome.map_err(|error| damaged(error).at(place()))?;
        if result != DecoderResult::InputEmpty {
            let encoding = self.decoder.encoding().name();
            return Err(Error::refused(format!("this is not {encoding} text; set the source's `encoding`, such as windows-1252, or save the file as UTF-8")).at(place()));
        }
        Ok(())
    }

    pub fn take(&mut self, length: usize) -> (String, u64) {
        let rest = self.ahead.split_off(length);
        let (taken, line) = (std::mem::replace(&mut self.ahead, rest), self.line);
        self.line += line_ends(&taken);
        (taken, line)
    }

    /// The next whole rows and their first line. `whole` says how much of a text is whole rows.
    pub fn next(&mut self, whole: impl Fn(&str) -> usize) -> Result<Option<(String, u64)>> {
        loop {
            // A CR at the very end may be half of a CRLF.
            let length = if self.at_end {
                self.ahead.len()
            } else {
                whole(self.ahead.strip_suffix('\r').unwrap_or(&self.ahead))
            };
            match length {
                0 if self.at_end => return Ok(None),
                0 => self.fill()?,
                _ => return Ok(Some(self.take(length))),
            }
        }
    }
}
