//! Compressed text.

use flate2::read::MultiGzDecoder;

use super::contract::Format;

/// <https://www.rfc-editor.org/rfc/rfc1952>. A file may hold several members, one after the other.
pub const GZIP: Format = Format::Compressed {
    magic: b"\x1F\x8B",
    decompress: |file| Ok(Box::new(MultiGzDecoder::new(file))),
};

/// <https://www.rfc-editor.org/rfc/rfc8878>
pub const ZSTD: Format = Format::Compressed {
    magic: b"\x28\xB5\x2F\xFD",
    decompress: |file| Ok(Box::new(zstd::Decoder::new(file)?)),
};
