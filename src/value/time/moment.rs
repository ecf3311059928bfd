//! What a text says of a date and time, before it is held to a type.

use super::calendar::{DAY, SECOND};

/// Each part is `None` if the text does not have it.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// From 2000-01-01.
    pub days: Option<i32>,
    /// From midnight.
    pub micros: Option<i64>,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl Moment {
    /// What its own clock shows, in microseconds. With no time it is midnight, and with no date it
    /// counts from midnight.
    #[inline]
    pub fn local(self) -> i64 {
        let midnight = self.days.map_or(0, |days| i64::from(days) * DAY);
        midnight + self.micros.unwrap_or(0)
    }

    /// The instant, if the text names its offset.
    #[inline]
    pub fn utc(self) -> Option<i64> {
        Some(self.local() - i64::from(self.offset?) * SECOND)
    }
}
