//! Finding an erased person in a text that cannot be read as a row.

use aho_corasick::AhoCorasick;

/// Some texts to look for.
pub struct SoughtTexts(AhoCorasick);

/// What shows that a text is about some erased people.
pub struct Signs {
    pub keys: SoughtTexts,
    pub values: SoughtTexts,
}

impl Signs {
    /// Whether the text has a key or a value. That is enough in a row whose key cannot be read.
    pub fn any_in(&self, text: &str) -> bool {
        self.keys.are_in(text) || self.values.are_in(text)
    }

    /// Whether the text has both a key and a value. That counts even in a bad row which seems to have
    /// another person's key, since its cells may have slipped.
    pub fn both_in(&self, text: &str) -> bool {
        self.keys.are_in(text) && self.values.are_in(text)
    }
}

/// Only so many characters of a value are sought, since a message quotes only the start of a long one.
const LONGEST_SOUGHT: usize = 30;

impl SoughtTexts {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a str>) -> SoughtTexts {
        let sought = values.into_iter().filter_map(sought_part);
        let searcher = AhoCorasick::new(sought).expect("short texts fit into a searcher");

        SoughtTexts(searcher)
    }

    /// Whether the text has one of them as a word of its own, in any letter case.
    pub fn are_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();

        self.0.find_overlapping_iter(&text).any(|found| {
            let is_cut_short = text[found.range()].chars().count() == LONGEST_SOUGHT;

            !text[..found.start()].ends_with(char::is_alphanumeric)
                && (is_cut_short || !text[found.end()..].starts_with(char::is_alphanumeric))
        })
    }
}

/// The start of a value's longest stretch that no format escapes.
fn sought_part(value: &str) -> Option<String> {
    let stretches =
        value.split(|letter: char| letter == '"' || letter == '\\' || letter.is_control());
    let longest = stretches.max_by_key(|stretch| stretch.len())?.trim();

    let part: String = longest
        .to_lowercase()
        .chars()
        .take(LONGEST_SOUGHT)
        .collect();
    (!part.is_empty()).then_some(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_counts_only_as_a_word_of_its_own() {
        let mentions = SoughtTexts::of(["C1", "Zoë \"Z\" Brown-Smith", ""]);

        assert!(mentions.are_in("x;c1;3"));
        assert!(mentions.are_in(r#""Zoë ""Z"" BROWN-Smith",4"#));
        assert!(!mentions.are_in("C12,AC1"));
    }
}
