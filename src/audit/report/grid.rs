//! A result, as the page shows it.

use askama::Template;

use crate::answer::{Answer, Heading, printable};
use crate::error::Result;
use crate::value::Row;

const DIGITS_OF_THOUSAND: usize = 3;

#[derive(Default, Template)]
#[template(path = "report/grid.html")]
pub struct Grid {
    pub headings: Vec<Heading>,
    pub rows: Vec<Vec<String>>,
}

impl Answer for Grid {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.headings = headings.to_vec();
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let cell = |(value, heading): (Option<&str>, &Heading)| {
            let text = printable(value.unwrap_or_default());
            if heading.precision.is_some() {
                with_thousands(text)
            } else {
                text.into()
            }
        };

        self.rows
            .push(row.iter().zip(&self.headings).map(cell).collect());
        Ok(())
    }

    fn is_for_people(&self) -> bool {
        true
    }
}

/// An amount, or a phrase of amounts, with commas between the thousands.
pub fn with_thousands(amounts: impl ToString) -> String {
    let grouped = |amount: &str| {
        let first_digit = usize::from(amount.starts_with('-'));
        let whole_digits = amount[first_digit..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count();

        let mut text = amount.to_string();
        for digits_before in (1..whole_digits)
            .rev()
            .skip(DIGITS_OF_THOUSAND - 1)
            .step_by(DIGITS_OF_THOUSAND)
        {
            text.insert(first_digit + digits_before, ',');
        }
        text
    };
    Vec::from_iter(amounts.to_string().split(' ').map(grouped)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::with_thousands;

    #[test]
    fn only_whole_digits_are_grouped() {
        assert_eq!(
            with_thousands("-123456.7891 → 1234567 → 999 → NaN"),
            "-123,456.7891 → 1,234,567 → 999 → NaN"
        );
    }
}
