//! The range of one column that a snapshot is complete for.

use std::cmp::Ordering;

use jiff::tz::TimeZone;

use crate::ledger::Coverage;
use crate::model::Source;
use crate::value::time::{self, DAY, Period, Span};
use crate::value::{Ldts, Type};

/// Where a value lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    Inside,
    After,
}

/// Compares two canonical values of a type.
#[inline]
pub fn compare(ty: Type, first: &str, second: &str) -> Ordering {
    // Dates and times sort as their text does, which spares an allocation for each row.
    if ty.has_date() {
        return first
            .trim_end_matches('Z')
            .cmp(second.trim_end_matches('Z'));
    }

    let sort_key = |value| {
        let mut key = Vec::new();
        ty.sort_key(value, &mut key);
        key
    };
    sort_key(first).cmp(&sort_key(second))
}

#[inline]
pub fn side(ty: Type, value: &str, window: &Coverage) -> Side {
    match (&window.from, &window.to) {
        (Some(from), _) if compare(ty, value, from).is_lt() => Side::Before,
        (_, Some(to)) if compare(ty, value, to).is_ge() => Side::After,
        _ => Side::Inside,
    }
}

/// The first value of a rolling window, which reaches back from the load date by `last`.
pub fn rolling_start(ty: Type, ldts: Ldts, last: Span, zone: Option<&TimeZone>) -> String {
    let mut start = ldts.minus(last);

    // A column with no zone has the time of the source's clocks.
    if let Some(zone) = zone
        && ty != Type::Timestamptz
    {
        start = start.local(zone);
    }

    // The extract may lack the earlier part of the day that the window starts in.
    if ty == Type::Date {
        start = start.next_midnight();
    }

    start.as_type(ty)
}

/// The calendar period that a value of the window's column lies in, if the window has `each`.
#[inline]
pub fn period_of(source: &Source, value: &str) -> Option<Period> {
    let window = source.rules.window?;
    let length = window.each?;
    let ty = source.columns[window.column].ty;

    let mut time = Ldts(time::micros(ty, value)?);
    if let Some(zone) = &source.timezone
        && ty == Type::Timestamptz
        && !value.ends_with("infinity")
    {
        time = time.local(zone);
    }
    Period::around(time.0, length)
}

/// Two values between which all of these periods lie, in any zone.
pub fn bounds(ty: Type, periods: &[Period]) -> Option<[String; 2]> {
    let start = periods.first()?.start();
    let end = periods
        .last()?
        .next()
        .map_or(Ldts::OPEN.0 + DAY, Period::start);
    Some([start - DAY, end + DAY].map(|bound| Ldts(bound).as_type(ty)))
}

/// Whether a window starts before an earlier batch's did.
pub fn starts_before(ty: Type, window: &Coverage, earlier: &Coverage) -> bool {
    match &window.from {
        Some(from) => side(ty, from, earlier) == Side::Before,
        None => earlier.from.is_some(),
    }
}

/// The part of a window that lies past the end of an earlier batch's, if there is one.
pub fn beyond(ty: Type, window: &Coverage, earlier: &Coverage) -> Option<Coverage> {
    let earlier_end = earlier.to.as_ref()?;
    let reaches_further = window
        .to
        .as_ref()
        .is_none_or(|end| compare(ty, end, earlier_end).is_gt());

    reaches_further.then(|| Coverage {
        from: Some(earlier_end.clone()),
        to: window.to.clone(),
        ..Coverage::default()
    })
}

/// Whether the windows of two batches of a source have a value in common.
pub fn overlap(source: &Source, first: &Coverage, second: &Coverage) -> bool {
    let ty = source
        .window_column()
        .map(|column| source.columns[column].ty);

    overlap_in(first, second, ty)
}

fn overlap_in(first: &Coverage, second: &Coverage, ty: Option<Type>) -> bool {
    let ends_before = |early: &Coverage, late: &Coverage| match (ty, &early.to, &late.from) {
        (Some(ty), Some(end), Some(start)) => compare(ty, end, start).is_le(),
        _ => false,
    };

    !ends_before(first, second) && !ends_before(second, first)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(from: &str, to: &str) -> Coverage {
        Coverage {
            from: Some(from.into()),
            to: Some(to.into()),
            ..Coverage::default()
        }
    }

    #[test]
    fn a_window_has_its_start_and_not_its_end() {
        let side = |value| side(Type::Integer, value, &window("9", "100"));

        assert_eq!(side("8"), Side::Before);
        assert_eq!(side("9"), Side::Inside);
        assert_eq!(side("10"), Side::Inside);
        assert_eq!(side("100"), Side::After);
    }

    #[test]
    fn windows_that_only_touch_do_not_overlap() {
        let ty = Some(Type::Integer);

        assert!(!overlap_in(&window("1", "5"), &window("5", "9"), ty));
        assert!(overlap_in(&window("1", "6"), &window("5", "9"), ty));
    }

    #[test]
    fn a_rolling_window_of_dates_starts_with_its_first_whole_day() {
        let evening = "2024-03-10T18:00:00Z".parse().unwrap();

        let start = rolling_start(Type::Date, evening, "3d".parse().unwrap(), None);

        assert_eq!(start, "2024-03-08");
    }
}
