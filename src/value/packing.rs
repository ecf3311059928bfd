//! Numbers and bytes in packed records.
//!
//! A packed record is read by the process that wrote it, in the form that it was written in. So a
//! record that ends early is a fault of this program, and not of its input.

const CUT_SHORT: &str = "a record is read in the form that it was written in";

/// Appends a length in as few bytes as it needs: seven bits to a byte, lowest first (LEB128).
#[inline]
pub fn put_length(mut length: usize, out: &mut Vec<u8>) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

/// Appends bytes with their length in front.
#[inline]
pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Appends any value, for records that are too few to be worth a form of their own.
#[inline]
pub fn put_serialized(value: &impl serde::Serialize, out: &mut Vec<u8>) {
    let extended = postcard::to_extend(value, std::mem::take(out));
    *out = extended.expect("a vector takes any number of bytes");
}

/// Reads a packed record from its start.
#[derive(Clone, Copy)]
pub struct Unpacker<'a> {
    rest: &'a [u8],
}

impl<'a> Unpacker<'a> {
    #[inline]
    pub fn new(record: &'a [u8]) -> Self {
        Unpacker { rest: record }
    }

    /// What has not been read yet.
    #[inline]
    pub fn rest(self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        let (bytes, rest) = self.rest.split_first_chunk().expect(CUT_SHORT);
        self.rest = rest;
        *bytes
    }

    #[inline]
    pub fn byte(&mut self) -> u8 {
        let [byte] = self.array();
        byte
    }

    /// What [`put_serialized`] wrote.
    pub fn deserialized<T: serde::Deserialize<'a>>(&mut self) -> T {
        let (value, rest) = postcard::take_from_bytes(self.rest).expect(CUT_SHORT);
        self.rest = rest;
        value
    }

    /// What [`put_length`] wrote.
    #[inline]
    pub fn length(&mut self) -> usize {
        let mut length = 0;
        let mut shift = 0;

        loop {
            let byte = self.byte();
            length |= usize::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return length;
            }
            shift += 7;
        }
    }

    /// The next `length` bytes.
    #[inline]
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).expect(CUT_SHORT)
    }

    /// What [`put_bytes`] wrote.
    #[inline]
    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.length();
        self.take(length)
    }

    /// What [`put_bytes`] wrote of a text.
    #[inline]
    pub fn text(&mut self) -> &'a str {
        std::str::from_utf8(self.bytes()).expect(CUT_SHORT)
    }
}
