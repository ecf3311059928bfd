//! What a delivered file is called, and how such names sort.
//!
//! A file's name is its path from the first wildcard part of its input's pattern onward. So
//! `landing/*/sales.csv` gives names such as `north/sales.csv`, wherever `landing` is moved.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex_lite::Regex;

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+").expect("the expression is valid"));

/// A number, or a date with whatever numbers follow it, such as a time of day.
static SERIAL: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"\d{4}[-_./]\d\d?[-_./]\d\d?|\d{8,}";
    Regex::new(&format!(r"(?:{date})(?:[T_ :.-]\d+)*|\d+")).expect("the expression is valid")
});

/// A date that does not sort as its numbers do, such as `31-01-2024`.
static YEAR_LAST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|\D)\d\d?[-_./]\d\d?[-_./](?:19|20)\d\d(?:\D|$)")
        .expect("the expression is valid")
});

/// How the files of one input are named.
#[derive(Clone, Debug)]
pub struct Naming {
    /// The input's pattern, from its first wildcard part onward.
    pattern: glob::Pattern,
    /// The pattern has `{ldts}`.
    pub is_dated: bool,
    /// Captures the load date in a path.
    pub date_regex: Option<Regex>,
    /// Captures each value that a path gives to a column.
    pub columns_regex: Option<Regex>,
}

impl Naming {
    pub fn new(pattern: glob::Pattern, is_dated: bool) -> Naming {
        Naming {
            pattern,
            is_dated,
            date_regex: None,
            columns_regex: None,
        }
    }

    /// For an input that has no pattern: any file fits, and its folder does not count.
    pub fn any_file() -> Naming {
        Naming::new(
            glob::Pattern::new("*").expect("the pattern is valid"),
            false,
        )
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

    /// The load date as a path spells it. A name may have only a part of a date that spans folders.
    pub fn spelled_date<'a>(&self, path: &'a str) -> Option<&'a str> {
        captured(self.date_regex.as_ref(), path).pop()
    }

    /// The values that a path gives to columns, as it spells them.
    pub fn column_values<'a>(&self, path: &'a str) -> Vec<&'a str> {
        captured(self.columns_regex.as_ref(), path)
    }
}

fn captured<'a>(regex: Option<&Regex>, path: &'a str) -> Vec<&'a str> {
    let Some(captures) = regex.and_then(|regex| regex.captures(path)) else {
        return Vec::new();
    };
    let groups = captures.iter().skip(1).flatten();

    groups.map(|group| group.as_str()).collect()
}

/// Names sort as people count: `d9.csv` comes before `d10.csv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileName<'a>(pub &'a str);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    /// With no leading zeros, the longer of two numbers is the greater.
    Number {
        length: usize,
        digits: &'a str,
    },
    Text(&'a str),
}

impl<'a> Part<'a> {
    fn number(text: &'a str) -> Self {
        let digits = text.trim_start_matches('0');

        Part::Number {
            length: digits.len(),
            digits,
        }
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

    /// Whether the names differ only in numbers, and this one has the greater where they first do. Any
    /// other order of names says nothing of which file is the newer.
    pub fn counts_on_from(self, other: FileName) -> bool {
        NUMBER.split(self.0).eq(NUMBER.split(other.0))
            && !YEAR_LAST.is_match(self.0)
            && self.parts() > other.parts()
    }

    /// AWS DMS names the files of a table's full copy `LOAD00000001` and so on, and those of its
    /// changes by their time, which sorts before that.
    pub fn is_of_full_load(self) -> bool {
        let name = self.0.rsplit('/').next().unwrap_or(self.0);
        let number = name.strip_prefix("LOAD").and_then(|rest| rest.get(..8));
        number.is_some_and(|number| number.bytes().all(|digit| digit.is_ascii_hexdigit()))
    }

    /// Whether the two names differ in just one number or date, and this one has the greater.
    pub fn follows(self, other: FileName) -> bool {
        if !SERIAL.split(self.0).eq(SERIAL.split(other.0)) {
            return false;
        }

        let serials = |name| {
            SERIAL
                .find_iter(name)
                .map(|serial| FileName(serial.as_str()).parts())
        };
        let mut differences: Vec<_> = serials(self.0)
            .zip(serials(other.0))
            .filter(|(serial, other)| serial != other)
            .collect();

        // A folder and the file in it may both have the date.
        differences.dedup_by(|second, first| second == first && is_date(&first.0));

        matches!(&differences[..], [(serial, other)] if serial > other)
    }
}

/// Whether a serial is a date, and not a plain number that may count shops as well as days.
fn is_date(serial: &[Part]) -> bool {
    match serial {
        [_, Part::Number { length, .. }, _] => *length >= 8,
        _ => true,
    }
}

impl Ord for FileName<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        // The spelling decides between `d01` and `d1`.
        self.parts()
            .cmp(&other.parts())
            .then_with(|| self.0.cmp(other.0))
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
        let sorted = [
            "d1.csv",
            "d02.csv",
            "d9.csv",
            "d10.csv",
            "d100000000000000000000000.csv",
            "e2024-2-9.csv",
            "e2024-12-31.csv",
            "e2025-1-1.csv",
        ];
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
        assert!(follows("d_2024-01-03T0800.csv", "d_2024-01-02T1000.csv"));
        assert!(follows(
            "20240103/d_20240103.csv",
            "20240102/d_20240102.csv"
        ));
        assert!(!follows("d9.csv", "d10.csv"));
        assert!(!follows("d9.csv", "d9.csv"));
        assert!(!follows("shop2_d2.csv", "shop1_d1.csv"));
        assert!(!follows("south2.csv", "north1.csv"));
        assert!(!follows("d2.csv", "d1.csv.2"));
    }

    #[test]
    fn a_name_starts_at_the_first_wildcard_part() {
        let naming = Naming::new(glob::Pattern::new("*/sales.csv").unwrap(), false);

        assert_eq!(
            naming.name("/srv/landing/north/sales.csv"),
            FileName("north/sales.csv")
        );
        assert_eq!(naming.name("north/sales.csv"), FileName("north/sales.csv"));
        assert_eq!(Naming::any_file().name("a/b.csv"), FileName("b.csv"));
    }
}
