//! Times that are written as a count of some unit since 1970-01-01.

use super::calendar::{DAY, OUT_OF_RANGE, SECOND, UNIX_DAYS};
use super::moment::Moment;
use crate::value::spelling::Invalid;
use crate::value::types::Type;

const NANOS_PER_MICRO: i128 = 1000;

/// More digits than this cannot be a time in any unit.
const MOST_DIGITS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EpochUnit {
    Days,
    Seconds,
    Millis,
    Micros,
    Nanos,
}

impl EpochUnit {
    /// The unit that a column's `format` names, if it does.
    pub fn of_format(format: &str) -> Option<EpochUnit> {
        match format {
            "epoch_days" => Some(EpochUnit::Days),
            "epoch_s" => Some(EpochUnit::Seconds),
            "epoch_ms" => Some(EpochUnit::Millis),
            "epoch_us" => Some(EpochUnit::Micros),
            "epoch_ns" => Some(EpochUnit::Nanos),
            _ => None,
        }
    }

    fn nanos(self) -> i128 {
        let micros = match self {
            EpochUnit::Days => DAY,
            EpochUnit::Seconds => SECOND,
            EpochUnit::Millis => SECOND / 1000,
            EpochUnit::Micros => 1,
            EpochUnit::Nanos => return 1,
        };

        i128::from(micros) * NANOS_PER_MICRO
    }

    /// The moment that a count stands for. A time of day counts from midnight.
    pub(super) fn read(self, ty: Type, count: &str) -> Result<Moment, Invalid> {
        let micros = self.micros(count)?;

        if ty == Type::Time {
            if !(0..=DAY).contains(&micros) {
                return Err("is no time of day in the unit of its `format`".into());
            }
            return Ok(Moment {
                micros: Some(micros),
                ..Moment::default()
            });
        }

        let days = micros.div_euclid(DAY) - UNIX_DAYS;
        Ok(Moment {
            days: Some(days.try_into().map_err(|_| OUT_OF_RANGE)?),
            micros: Some(micros.rem_euclid(DAY)),
            offset: (ty == Type::Timestamptz).then_some(0),
        })
    }

    fn micros(self, count: &str) -> Result<i64, Invalid> {
        if !is_count(count) {
            return Err("is not a number, which its `format` says that it is".into());
        }

        let (whole, fraction) = count.split_once('.').unwrap_or((count, ""));
        let fraction = fraction.trim_end_matches('0');
        let digits = format!("{whole}{fraction}");
        if digits.len() > MOST_DIGITS {
            return Err(OUT_OF_RANGE.into());
        }

        let scaled: i128 = digits.parse().map_err(|_| OUT_OF_RANGE)?;
        let nanos = scaled.checked_mul(self.nanos()).ok_or(OUT_OF_RANGE)?;
        let divisor = NANOS_PER_MICRO * 10_i128.pow(fraction.len() as u32);
        if nanos % divisor != 0 {
            return Err(
                "is finer than a microsecond, which PostgreSQL cannot store; set the column's \
                 `round`"
                    .into(),
            );
        }

        // Half of the range leaves room to move the origin.
        let micros = i64::try_from(nanos / divisor).ok();
        let micros = micros.filter(|micros| micros.unsigned_abs() < i64::MAX as u64 / 2);
        Ok(micros.ok_or(OUT_OF_RANGE)?)
    }
}

/// Whether the text is digits, perhaps with a sign and a fraction.
pub fn is_count(text: &str) -> bool {
    let unsigned = text.trim_prefix('-');
    let mut parts = unsigned.splitn(2, '.');

    parts.all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Spelling;

    fn parse(ty: Type, format: &str, text: &str) -> Result<String, Invalid> {
        let spelling = Spelling {
            format: Some(format),
            ..Spelling::default()
        };

        let mut canonical = String::new();
        ty.parse(text, spelling, &mut canonical)?;
        Ok(canonical)
    }

    #[test]
    fn a_count_gives_the_same_value_as_its_time_written_out() {
        for (ty, format, count, written) in [
            (Type::Date, "epoch_days", "-1", "1969-12-31"),
            (
                Type::Timestamp,
                "epoch_us",
                "-1",
                "1969-12-31 23:59:59.999999",
            ),
            (
                Type::Timestamp,
                "epoch_ms",
                "1709251200500",
                "2024-03-01 00:00:00.5",
            ),
            (
                Type::Timestamptz,
                "epoch_s",
                "1709251200.25",
                "2024-03-01 00:00:00.25Z",
            ),
            (Type::Time, "epoch_ns", "3600000000000", "01:00"),
        ] {
            assert_eq!(parse(ty, format, count), ty.canonical(written));
        }
    }

    #[test]
    fn nothing_is_cut_and_no_count_overflows() {
        assert!(parse(Type::Timestamp, "epoch_ns", "1").is_err());
        assert!(parse(Type::Date, "epoch_s", "1").is_err());

        for digits in 15..45 {
            assert!(parse(Type::Timestamptz, "epoch_days", &"9".repeat(digits)).is_err());
            assert!(
                parse(
                    Type::Timestamp,
                    "epoch_s",
                    &format!("-{}", "9".repeat(digits))
                )
                .is_err()
            );
        }
    }
}
