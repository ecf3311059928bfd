//! What `round: true` does to a value that is finer than its column.

use bigdecimal::{BigDecimal, RoundingMode};

use super::spelling::{Invalid, Spelling};
use super::time::{EpochUnit, is_count};
use super::types::Type;

const MICROSECOND_DIGITS: usize = 6;

impl Type {
    pub fn can_be_rounded(self) -> bool {
        matches!(
            self,
            Type::Integer
                | Type::Bigint
                | Type::Numeric(Some(_))
                | Type::Time
                | Type::Timestamp
                | Type::Timestamptz
        )
    }

    /// As [`Type::parse`]. But a number is rounded to its scale, with a half away from zero as in
    /// PostgreSQL, and a time is cut to microseconds.
    pub fn parse_rounded(
        self,
        text: &str,
        spelling: Spelling,
        out: &mut String,
    ) -> Result<(), Invalid> {
        if !self.is_number() {
            let start = out.len();
            return self.parse(text, spelling, out).or_else(|_| {
                out.truncate(start);
                self.parse(&cut_time(text, spelling.format), spelling, out)
            });
        }

        let mut exact = String::new();
        Type::Numeric(None).parse(text, spelling, &mut exact)?;

        let scale = match self {
            Type::Numeric(Some((_, scale))) => scale.into(),
            _ => 0,
        };
        self.parse(
            &round(&exact, scale, RoundingMode::HalfUp),
            Spelling::default(),
            out,
        )
    }
}

fn round(number: &str, scale: i64, mode: RoundingMode) -> String {
    match number.parse::<BigDecimal>() {
        Ok(number) => number.with_scale_round(scale, mode).to_plain_string(),
        Err(_) => number.into(),
    }
}

fn cut_time(text: &str, format: Option<&str>) -> String {
    if let Some(unit) = format.and_then(EpochUnit::of_format)
        && is_count(text)
    {
        let decimals = match unit {
            EpochUnit::Seconds => 6,
            EpochUnit::Millis => 3,
            EpochUnit::Micros => 0,
            EpochUnit::Nanos => -3,
            // A hundred-millionth of a day is a whole number of microseconds.
            EpochUnit::Days => 8,
        };
        return round(text, decimals, RoundingMode::Floor);
    }

    let Some(mark) = text.rfind(['.', ',']) else {
        return text.into();
    };
    let (start, fraction) = text.split_at(mark + 1);
    let digits = fraction.bytes().take_while(u8::is_ascii_digit).count();

    [
        start,
        &fraction[..digits.min(MICROSECOND_DIGITS)],
        &fraction[digits..],
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_rounded_and_times_are_cut() {
        for (ty, format, text, rounded) in [
            ("numeric(6,2)", None, "-1.005", "-1.01"),
            ("integer", None, "2.5", "3"),
            (
                "timestamptz",
                None,
                "2024-01-31 10:00:00.9999999+01",
                "2024-01-31 09:00:00.999999Z",
            ),
            (
                "timestamp",
                Some("epoch_ns"),
                "-1",
                "1969-12-31 23:59:59.999999",
            ),
        ] {
            let ty: Type = ty.parse().unwrap();
            let spelling = Spelling {
                format,
                ..Spelling::default()
            };

            let mut canonical = String::new();
            ty.parse_rounded(text, spelling, &mut canonical).unwrap();
            assert_eq!(Ok(canonical), ty.canonical(rounded));
        }
    }
}
