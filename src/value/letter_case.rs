//! Letter case as Unicode 17 has it.
//!
//! Stored hash keys depend on these mappings, so they must not follow the compiler's Unicode.

use std::ops::RangeInclusive;

/// These characters played no part in letter case in Unicode 17. Since then, each range has gained
/// capitals, or characters that decide whether a sigma beside them ends its word. The ranges must
/// stay in ascending order.
const NEWER_CHARACTERS: [RangeInclusive<char>; 18] = [
    '\u{558}'..='\u{558}',
    '\u{58b}'..='\u{58c}',
    '\u{5c8}'..='\u{5c9}',
    '\u{b53}'..='\u{b54}',
    '\u{1ade}'..='\u{1adf}',
    '\u{1aec}'..='\u{1af0}',
    '\u{208f}'..='\u{208f}',
    '\u{209d}'..='\u{209f}',
    '\u{a7dd}'..='\u{a7e2}',
    '\u{ab6c}'..='\u{ab6d}',
    '\u{107bb}'..='\u{107bf}',
    '\u{10ec9}'..='\u{10ef9}',
    '\u{11df0}'..='\u{11df0}',
    '\u{1d127}'..='\u{1d128}',
    '\u{1d25b}'..='\u{1d25c}',
    '\u{1d6a6}'..='\u{1d6a6}',
    '\u{1df1f}'..='\u{1df24}',
    '\u{1df2b}'..='\u{1dfff}',
];

fn is_newer(character: char) -> bool {
    let is_in = |range: &RangeInclusive<char>| range.contains(&character);

    character >= *NEWER_CHARACTERS[0].start() && NEWER_CHARACTERS.iter().any(is_in)
}

/// Unicode 17's simple upper-case mapping: one character to one, so `ß` stays.
pub fn upper(letter: char) -> char {
    let mut full_mapping = letter.to_uppercase();
    if full_mapping.len() == 1 {
        let capital = full_mapping.next().unwrap_or(letter);
        return if is_newer(capital) { letter } else { capital };
    }

    // Greek with a subscript iota has the only letters whose full mapping hides a simple one.
    let code = match u32::from(letter) {
        code @ (0x1F80..=0x1F87 | 0x1F90..=0x1F97 | 0x1FA0..=0x1FA7) => code + 8,
        code @ (0x1FB3 | 0x1FC3 | 0x1FF3) => code + 9,
        code => code,
    };
    char::from_u32(code).unwrap_or(letter)
}

/// Unicode 17's full lower-case mapping.
pub fn lower(text: &str) -> String {
    let mut lowered = String::with_capacity(text.len());

    // The form of a small sigma depends on its neighbours, so whole pieces are mapped at once.
    for piece in text.split_inclusive(is_newer) {
        let older_text = piece.trim_suffix(is_newer);
        lowered.push_str(&older_text.to_lowercase());
        lowered.push_str(&piece[older_text.len()..]);
    }

    lowered
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    /// No character beyond Unicode's first two planes has case.
    const CHARACTERS: RangeInclusive<char> = '\0'..='\u{1ffff}';

    #[test]
    fn a_letter_that_got_its_capital_after_unicode_17_keeps_its_case() {
        assert_eq!(upper('ɷ'), 'ɷ');
        assert_eq!(lower("Ä\u{a7dd}B"), "ä\u{a7dd}b");
    }

    /// The digests are of what 0.2.0 gives on Rust 1.95. If a new compiler fails this test, add its
    /// new characters to `NEWER_CHARACTERS`.
    #[test]
    fn every_character_has_the_case_that_stored_keys_were_hashed_with() {
        let capitals: String = CHARACTERS.map(upper).collect();
        let beside_sigmas: String = CHARACTERS
            .map(|character| format!("A{character}Σ AΣ{character} "))
            .collect();

        assert_eq!(
            hex::encode(Sha256::digest(capitals)),
            "892f095bd01fc5b561608909c2be79bd93e1476215b391faa69f3f2dfe45652f"
        );
        assert_eq!(
            hex::encode(Sha256::digest(lower(&beside_sigmas))),
            "42cc024fab4ddb05325edc60796a5742c4c0f461a4fae743d6db393bf2874b64"
        );
    }
}
