//! Reading the text of a date or time from left to right.

use std::ops::RangeInclusive;

pub struct Cursor<'a> {
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Cursor {
            rest: text.as_bytes(),
        }
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    #[inline]
    pub fn take_while(&mut self, fits: impl Fn(&u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|byte| fits(byte)).count();
        let (taken, rest) = self.rest.split_at(length);

        self.rest = rest;
        taken
    }

    #[inline]
    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    /// Takes all digits that follow, and returns their value if their count is among `lengths`.
    #[inline]
    pub fn number(&mut self, lengths: RangeInclusive<usize>) -> Option<u32> {
        let digits = self.digits();

        lengths.contains(&digits.len()).then(|| value_of(digits))
    }

    /// Takes the next byte if it is one of these.
    #[inline]
    pub fn one_of<const N: usize>(&mut self, bytes: &[u8; N]) -> Option<u8> {
        let (&next, rest) = self.rest.split_first()?;
        if !is_among(next, bytes) {
            return None;
        }

        self.rest = rest;
        Some(next)
    }

    /// Skips any number of these bytes.
    #[inline]
    pub fn skip<const N: usize>(&mut self, bytes: &[u8; N]) {
        self.take_while(|&byte| is_among(byte, bytes));
    }

    /// Takes this word in any letter case, and returns whether it was there.
    pub fn word(&mut self, word: &str) -> bool {
        match self.rest.split_at_checked(word.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(word.as_bytes()) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }
}

#[inline]
#[expect(
    clippy::manual_contains,
    reason = "`contains` calls `memchr`, which is slow for a few bytes"
)]
fn is_among<const N: usize>(byte: u8, bytes: &[u8; N]) -> bool {
    bytes.iter().any(|&other| other == byte)
}

#[inline]
pub fn value_of(digits: &[u8]) -> u32 {
    digits
        .iter()
        .fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}
