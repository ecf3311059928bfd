//! Finding the password in a connection string, or in a text that repeats one.

use std::sync::LazyLock;

use regex_lite::Regex;

/// As in `postgresql://ann:secret@host`.
static IN_URL: LazyLock<Regex> = LazyLock::new(|| regex(r"(://[^\s:/@]*:)\S*(@)"));

/// As in `postgresql://host?password=secret&port=5`.
static IN_QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"([?&]password=)[^&\s]+()"));

/// As in `password=secret` or `password='a secret'`.
static IN_SETTING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"((?:^|[^?&])password\s*=\s*)(?:'(?:\\.|[^'])*'|(?:\\.|\S)+)()"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A text in which whatever looks like the password of a connection string is `***`.
pub fn mask_passwords(text: &str) -> String {
    replace_passwords(text, "***")
}

pub fn replace_passwords(text: &str, replacement: &str) -> String {
    let mut text = text.to_owned();

    for pattern in [&IN_URL, &IN_QUERY, &IN_SETTING] {
        text = pattern
            .replace_all(&text, |found: &regex_lite::Captures| {
                [&found[1], replacement, &found[2]].concat()
            })
            .into();
    }
    text
}
