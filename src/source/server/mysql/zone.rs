//! The time zone that a query's session gets.
//!
//! A TIMESTAMP is stored as an instant, and the session's zone turns it into a local time. A fixed
//! offset gives each one back exactly. But what a query works out from one is an hour off in the other
//! season. A zone with its name gets that right, but a server need not know any names.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::failure::failure;
use crate::error::Result;
use crate::source::server::contract::{Argument, Extract};
use crate::value::Ldts;
use crate::value::time::SECOND;

/// A TIMESTAMP lies between 1970 and this second of 2038.
const LAST_SECOND: i64 = i32::MAX as i64;

/// What the session's `time_zone` is set to.
#[derive(Clone, Copy)]
pub enum SessionZone<'a> {
    Fixed(Offset),
    /// The server knows the source's zone under this name.
    Named(&'a str, &'a TimeZone),
}

impl SessionZone<'_> {
    pub fn setting(self) -> String {
        match self {
            SessionZone::Fixed(offset) => offset_text(offset),
            SessionZone::Named(name, _) => name.into(),
        }
    }
}

/// Such as `+01:00`.
pub fn offset_text(offset: Offset) -> String {
    let sign = if offset.is_negative() { '-' } else { '+' };
    let minutes = offset.seconds().abs() / 60;
    format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}

/// An instant must meet a DATETIME as local time, so this is the offset of the query's earliest one.
pub fn usual_offset(extract: &Extract) -> Offset {
    let Some(zone) = extract.zone else {
        return Offset::UTC;
    };

    let instants = extract
        .arguments
        .iter()
        .filter_map(|argument| match argument {
            Argument::Instant(instant) if *instant != Ldts::GHOST => Some(*instant),
            _ => None,
        });
    match instants.min() {
        Some(instant) => {
            let seconds = (instant.local(zone).0 - instant.0) / SECOND;
            Offset::from_seconds(seconds as i32).unwrap_or(Offset::UTC)
        }
        None => zone.to_offset(Timestamp::now()),
    }
}

/// Another offset that the zone has had since 1970, the latest first. With none, one offset does for all.
pub fn other_offset(zone: &TimeZone, usual: Offset) -> Option<Offset> {
    let mut offsets = changes(zone)
        .into_iter()
        .rev()
        .map(|instant| zone.to_offset(instant));
    offsets.find(|&offset| offset != usual)
}

/// The seconds before and after each change of the zone's clocks.
fn changes(zone: &TimeZone) -> BTreeSet<Timestamp> {
    let transitions = zone
        .following(Timestamp::UNIX_EPOCH)
        .map(|change| change.timestamp().as_second());
    let seconds = transitions
        .take_while(|&second| second < LAST_SECOND)
        .flat_map(|second| [second - 1, second]);
    seconds
        .filter_map(|second| Timestamp::from_second(second).ok())
        .collect()
}

/// The name under which the server has this zone's rules: the zone's own, or that of the server's clock.
pub async fn name_on_server<'z>(
    connection: &mut Conn,
    zone: &'z TimeZone,
) -> Result<Option<&'z str>> {
    if let Some(name) = zone.iana_name() {
        let known: Option<bool> = connection
            .exec_first(
                "select convert_tz('2000-01-01', '+00:00', ?) is not null",
                (name,),
            )
            .await
            .map_err(failure)?;
        if known == Some(true) {
            return Ok(Some(name));
        }
    }

    let agrees_at = |instant: Timestamp| {
        let utc = TimeZone::UTC.to_datetime(instant);
        let local = zone.to_datetime(instant);
        format!("convert_tz('{utc}', '+00:00', 'SYSTEM') = timestamp('{local}')")
    };
    let tests = Vec::from_iter(changes(zone).into_iter().map(agrees_at));
    let agrees: Option<Option<bool>> = connection
        .query_first(format!("select {}", tests.join(" and ")))
        .await
        .map_err(failure)?;
    Ok((agrees == Some(Some(true))).then_some("SYSTEM"))
}
