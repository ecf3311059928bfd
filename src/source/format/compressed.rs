//! Compressed text.

use flate2::read::MultiGzDecoder;

use super::contract::Format;

/// <https://www.rfc-editor.org/rfc/rfc1952>. A file may hold several members, one after the other.
pub const GZIP: Format = Format::Compressed {
    recognizes: |start| start.starts_with(b"\x1F\x8B"),
    decompress: |file| Ok(Box::new(MultiGzDecoder::new(file))),
};

/// The most that `zstd --long` writes, as a power of two. Memory is taken only as the text fills it.
const LARGEST_WINDOW_LOG: u32 = 31;

/// <https://www.rfc-editor.org/rfc/rfc8878>. The second magic is that of a skippable frame, with which
/// pzstd starts a file.
pub const ZSTD: Format = Format::Compressed {
    recognizes: |start| {
        matches!(
            start,
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..]
        )
    },
    decompress: |file| {
        let mut decoder = zstd::Decoder::new(file)?;
        decoder.window_log_max(LARGEST_WINDOW_LOG)?;
        Ok(Box::new(decoder))
    },
};
