//! Text as keys and hashes compare it.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;

/// Text in Unicode normal form C.
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// What shows nothing at a text's end, besides white space: control characters, the soft hyphen,
/// zero-width spaces and joiners, marks of direction, and the byte order mark.
/// The escape character is left out, since it belongs to the characters after it.
pub const INVISIBLE: [RangeInclusive<char>; 10] = [
    '\u{1}'..='\u{1a}',
    '\u{1c}'..='\u{1f}',
    '\u{7f}'..='\u{9f}',
    '\u{ad}'..='\u{ad}',
    '\u{61c}'..='\u{61c}',
    '\u{180e}'..='\u{180e}',
    '\u{200b}'..='\u{200f}',
    '\u{202a}'..='\u{202e}',
    '\u{2060}'..='\u{206f}',
    '\u{feff}'..='\u{feff}',
];

/// A key's text without the white space and the invisible characters at its ends.
#[inline]
pub fn trim_key(text: &str) -> &str {
    if is_filled_and_trimmed(text) {
        return text;
    }

    text.trim_matches(|character: char| {
        character.is_whitespace() || INVISIBLE.iter().any(|range| range.contains(&character))
    })
}

/// Whether a text begins and ends with a visible ASCII character, so that no trimming changes it.
#[inline]
pub fn is_filled_and_trimmed(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~']
    )
}

/// Whether any byte of the text passes the test.
///
/// It tests whole blocks with no early exit, which compiles to a few vector instructions. The last
/// block overlaps the one before it.
#[inline]
pub fn any_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    let in_block = |block: &[u8; 16]| block.iter().fold(false, |any, &byte| any | test(byte));

    let Some(last_block) = text.as_bytes().last_chunk() else {
        return text.bytes().any(&test);
    };

    let (whole_blocks, _) = text.as_bytes().as_chunks();
    in_block(last_block) || whole_blocks.iter().any(in_block)
}
