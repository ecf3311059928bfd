//! Holding a date or time to its column's type, so that nothing is lost or guessed.

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::calendar::{DAY, OUT_OF_RANGE, SECOND};
use super::canonical::write;
use super::ldts::Ldts;
use super::moment::Moment;
use super::read::read_moment;
use crate::value::spelling::{Fold, Invalid, Spelling};
use crate::value::types::Type;

const EPOCH: DateTime = datetime(2000, 1, 1, 0, 0, 0, 0);

/// Appends the canonical text of a date, time or timestamp.
#[inline]
pub fn parse(ty: Type, text: &str, spelling: Spelling, out: &mut String) -> Result<(), Invalid> {
    if ty != Type::Time && matches!(text, "infinity" | "-infinity") {
        out.push_str(text);
        return Ok(());
    }

    let moment = read_moment(ty, text, spelling)?;
    let micros = if ty == Type::Timestamptz {
        within_calendar(instant(moment, spelling)?, moment)
    } else {
        check_nothing_is_lost(ty, moment)?;
        moment.local()
    };

    write(ty, micros, out)
}

/// Programs write the calendar's last day for "no end", and its first for "no start". Where the
/// offset would push such a time out of the calendar, it becomes the calendar's last or first instant.
#[inline]
fn within_calendar(instant: i64, moment: Moment) -> i64 {
    let calendar = Ldts::GHOST.0..Ldts::OPEN.0 + DAY;
    if calendar.contains(&moment.local()) {
        instant.clamp(calendar.start, calendar.end - 1)
    } else {
        instant
    }
}

/// For the types that have no time zone.
#[inline]
fn check_nothing_is_lost(ty: Type, moment: Moment) -> Result<(), Invalid> {
    if moment.offset.is_some() {
        return Err(Invalid::from(format!(
            "names a time zone, which a {ty} would lose; declare the column as timestamptz"
        )));
    }

    if ty == Type::Time && moment.days.is_some() {
        return Err("has a date; declare the column as timestamp".into());
    }

    if ty == Type::Date && moment.micros.is_some_and(|micros| micros != 0) {
        return Err(Invalid::from(
            "has a time of day, which a date would lose; declare the column as timestamp",
        ));
    }

    Ok(())
}

/// The zone counts only if the text names no offset.
#[inline]
fn instant(moment: Moment, spelling: Spelling) -> Result<i64, Invalid> {
    if let Some(instant) = moment.utc() {
        return Ok(instant);
    }

    let zone = spelling
        .zone
        .ok_or("names no time zone; set the source's `timezone`, such as UTC or Europe/Berlin")?;
    let local = moment.local();
    Ok(local - offset_at(local, zone, spelling.fold)?)
}

/// How many microseconds the zone's clocks are ahead of UTC when they show `local`.
fn offset_at(local: i64, zone: &TimeZone, fold: Option<Fold>) -> Result<i64, Invalid> {
    let civil = EPOCH.checked_add(SignedDuration::from_micros(local));
    let civil = civil.map_err(|_| OUT_OF_RANGE)?;

    let offset = match (zone.to_ambiguous_timestamp(civil).offset(), fold) {
        (AmbiguousOffset::Unambiguous { offset }, _) => offset,
        (AmbiguousOffset::Fold { before, .. }, Some(Fold::Earlier)) => before,
        (AmbiguousOffset::Fold { after, .. }, Some(Fold::Later)) => after,
        (AmbiguousOffset::Fold { .. }, None) => {
            return Err(
                "comes twice in the source's time zone; deliver it with its offset, or set the \
                        source's `ambiguous_time`"
                    .into(),
            );
        }
        (AmbiguousOffset::Gap { .. }, _) => {
            return Err("does not exist in the source's time zone: the clocks skip it".into());
        }
    };
    Ok(i64::from(offset.seconds()) * SECOND)
}
