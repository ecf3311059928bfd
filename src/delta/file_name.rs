//! What a delivered file is called, and how such names sort.
//!
//! A file's name is its path from the first wildcard part of its input's pattern onward. So
//! `landing/*/sales.csv` gives names such as `north/sales.csv`, wherever `landing` is moved.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex_lite::Regex;

/// A date counts as one number, although it is written in three parts.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d{4}[-_./]\d\d[-_./]\d\d|\d+").expect("the expression is valid"));

/// How the files of one input are named.
#[derive(Clone, Debug)]
pub struct Naming {
    /// The input's pattern, from its first wildcard part onward.
    pattern: glob::Pattern,
    /// The pattern has `{ldts}`.
    pub is_dated: bool,
}

impl Naming {
    pub fn new(pattern: glob::Pattern, is_dated: bool) -> Naming {
        Naming { pattern, is_dated }
    }

    /// For an input that has no pattern: any file fits, and its folder does not count.
    pub fn any_file() -> Naming {
        Naming::new(glob::Pattern::new("*").expect("the pattern is valid"), false)
    }

    pub fn name<'a>(&self, path: &'a str) -> FileName<'a> {
        let folders = self.pattern.as_str().matches('/').count();

        match path.rmatch_indices('/').nth(folders) {
            Some((slash, _)) => FileName(&path[slash + 1..]),
            None => FileName(path),
        }
    }

    /// Whether `run` could have found a file of this name.
    pub fn fits(&self, name: FileName) -> bool {
        self.pattern.matches(name.0)
    }
}

/// Names sort as people count: `d9.csv` comes before `d10.csv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileName<'a>(pub &'a str);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    /// With no leading zeros, the longer of two numbers is the greater.
    Number {
        length: usize,
        digits: String,
    },
    Text(&'a str),
}

impl Part<'_> {
    fn number(text: &str) -> Self {
        let digits: String = text.chars().filter(char::is_ascii_digit).skip_while(|&digit| digit == '0').collect();

        Part::Number { length: digits.len(), digits }
    }
}

impl<'a> FileName<'a> {
    /// Texts and numbers in turn, beginning and ending with a text that may be empty.
    fn parts(self) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        let mut text_start = 0;

        for number in NUMBER.find_iter(self.0) {
            parts.push(Part::Text(&self.0[text_start..number.start()]));
            parts.push(Part::number(number.as_str()));
            text_start = number.end();
        }

        parts.push(Part::Text(&self.0[text_start..]));
        parts
    }

    /// Whether the two names differ in just one number, and this one has the greater.
    pub fn follows(self, other: FileName) -> bool {
        let own = self.parts();
        let others = other.parts();
        let differences: Vec<_> = own.iter().zip(&others).filter(|(own, other)| own != other).collect();

        match differences[..] {
            [(number @ Part::Number { .. }, other)] => own.len() == others.len() && number > other,
            _ => false,
        }
    }
}

impl Ord for FileName<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        // The spelling decides between `d01` and `d1`.
        self.parts().cmp(&other.parts()).then_with(|| self.0.cmp(other.0))
    }
}

impl PartialOrd for FileName<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_as_numbers() {
        let sorted = ["d1.csv", "d02.csv", "d9.csv", "d10.csv", "d100000000000000000000000.csv", "e1.csv"];
        let mut names = sorted.map(FileName);
        names.reverse();

        names.sort();

        assert_eq!(names, sorted.map(FileName));
    }

    #[test]
    fn a_series_differs_in_one_number() {
        let follows = |later, earlier| FileName(later).follows(FileName(earlier));

        assert!(follows("d10.csv", "d9.csv"));
        assert!(follows("shop7/2024-04-01.csv", "shop7/2024-03-31.csv"));
        assert!(!follows("d9.csv", "d10.csv"));
        assert!(!follows("d9.csv", "d9.csv"));
        assert!(!follows("shop2_d2.csv", "shop1_d1.csv"));
        assert!(!follows("south2.csv", "north1.csv"));
        assert!(!follows("d2.csv", "d1.csv.2"));
    }

    #[test]
    fn a_name_starts_at_the_first_wildcard_part() {
        let naming = Naming::new(glob::Pattern::new("*/sales.csv").unwrap(), false);

        assert_eq!(naming.name("/srv/landing/north/sales.csv"), FileName("north/sales.csv"));
        assert_eq!(naming.name("north/sales.csv"), FileName("north/sales.csv"));
        assert_eq!(Naming::any_file().name("a/b.csv"), FileName("b.csv"));
    }
}
