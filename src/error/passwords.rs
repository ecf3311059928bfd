//! Finding the password in a connection string, or in a text that repeats one.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

const MASK: &str = "***";

static IS_URL: LazyLock<Regex> = LazyLock::new(|| regex(r"^\w+://"));

/// In a text that is one URL, a password may have spaces. A `?` with an `=` after it starts the query.
static IN_LOGIN: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(\w+://[^:/?]*:)[^/?]*(?:\?[^/=]*)?(@)"));
static IN_WHOLE_QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"([?&]password=)[^&]+()"));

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
    let patterns = [&IN_QUERY, &IN_URL, &IN_SETTING];

    patterns
        .into_iter()
        .fold(text.into(), |text, pattern| replace(pattern, &text, MASK))
}

/// A text in which each of these secrets is `***`.
pub fn mask_secrets(text: &str, mut secrets: Vec<String>) -> String {
    secrets.retain(|secret| !secret.is_empty());

    // One may be a part of another.
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets
        .iter()
        .fold(text.into(), |text, secret| text.replace(secret, MASK))
}

/// A connection string with something else for its password. All other parts stay as they are.
pub fn replace_password(connection: &str, replacement: &str) -> String {
    let patterns: &[&Regex] = if IS_URL.is_match(connection) {
        &[&IN_LOGIN, &IN_WHOLE_QUERY]
    } else {
        &[&IN_SETTING]
    };

    patterns.iter().fold(connection.into(), |text, pattern| {
        replace(pattern, &text, replacement)
    })
}

/// A pattern's two groups are what stands before and after the password.
fn replace(pattern: &Regex, text: &str, replacement: &str) -> String {
    let with_replacement = |found: &Captures| [&found[1], replacement, &found[2]].concat();

    pattern.replace_all(text, with_replacement).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_password_of_a_connection_is_replaced() {
        for (connection, replaced) in [
            (
                "postgresql://a:my secret@h/d?application_name=a@b",
                "postgresql://a:X@h/d?application_name=a@b",
            ),
            (
                "postgresql://h:5/d?user=a&password=p@s s&port=5",
                "postgresql://h:5/d?user=a&password=X&port=5",
            ),
            (
                "postgresql://h:5?password=p@ss",
                "postgresql://h:5?password=X",
            ),
            ("mysql://a:p@ss=@h/d", "mysql://a:X@h/d"),
            (
                "host=h password='a://b c' user=a",
                "host=h password=X user=a",
            ),
        ] {
            assert_eq!(replace_password(connection, "X"), replaced);
        }
    }

    #[test]
    fn a_secret_is_masked_whole_although_another_is_a_part_of_it() {
        assert_eq!(
            mask_secrets(
                "app, app-Xy9",
                vec!["app".into(), "app-Xy9".into(), String::new()]
            ),
            "***, ***"
        );
    }
}
