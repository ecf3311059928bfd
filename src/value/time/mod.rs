//! Dates and times. Like PostgreSQL's, they count days and microseconds from 2000-01-01.
//!
//! `read` finds a `Moment` in a text: by the model's pattern (`strftime`, `epoch`), or else in the spellings
//! that need no setting (`date`, `clock`). `parse` holds that to a column's type, and `canonical`
//! writes the result. No other module uses chrono.

mod calendar;
mod canonical;
mod clock;
mod cursor;
mod date;
mod epoch;
mod ldts;
mod moment;
mod parse;
mod period;
mod read;
mod span;
mod strftime;

pub use calendar::{DAY, MINUTE, SECOND, UNIX_DAYS, UTC};
pub(super) use canonical::usual;
pub use canonical::{days, micros, write, write_duration};
pub(super) use date::clue;
pub use epoch::{EpochUnit, is_count};
pub use ldts::Ldts;
pub(super) use parse::parse;
pub use period::{Period, PeriodLength};
pub use span::Span;
pub use strftime::{check_format, convention_of, with_day_and_month_swapped};
