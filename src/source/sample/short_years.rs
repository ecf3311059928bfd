//! Finding the format of dates whose years have two digits, such as `03/08/15`.

use crate::value::time::days;
use crate::value::{Spelling, Type};

const FORMATS: [&str; 10] = [
    "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d",
    "%d-%b-%y", "%y-%b-%d",
];

/// The dates of one export lie within so many days. Days that are read as years lie further apart.
const LONGEST_LIKELY_SPAN: i32 = 3 * 366;

/// The formats that have read every value so far, each with the first and the last day that it gave.
#[derive(Clone)]
pub struct ShortYears(Vec<(&'static str, [i32; 2])>);

impl ShortYears {
    pub fn new() -> Self {
        ShortYears(FORMATS.map(|format| (format, [i32::MAX, i32::MIN])).into())
    }

    pub fn see(&mut self, text: &str) {
        self.0.retain_mut(|(format, [first, last])| {
            let Some(day) = read(text, format) else {
                return false;
            };
            *first = day.min(*first);
            *last = day.max(*last);
            true
        });
    }

    /// The format, if just one gives dates that lie close together.
    pub fn format(&self) -> Option<&'static str> {
        let is_likely =
            |[first, last]: &[i32; 2]| first <= last && last - first <= LONGEST_LIKELY_SPAN;
        let mut likely = self.0.iter().filter(|(_, span)| is_likely(span));
        match (likely.next(), likely.next()) {
            (Some((format, _)), None) => Some(format),
            _ => None,
        }
    }
}

fn read(text: &str, format: &str) -> Option<i32> {
    let spelling = Spelling {
        format: Some(format),
        ..Spelling::default()
    };
    let mut date = String::new();
    Type::Date.parse(text, spelling, &mut date).ok()?;
    days(&date)
}
