//! The section on how fresh each source is, with its loads on a time axis.

use std::collections::BTreeMap;

use crate::error::count;
use crate::ledger::Ledger;
use crate::model::Model;
use crate::store::refusals::RefusedBatch;
use crate::value::time::{DAY, MINUTE};
use crate::value::{Ldts, Type};

const HOUR: i64 = 60 * MINUTE;

const AXIS_WIDTH: f64 = 360.0;
/// Room at each end of the axis, so that a dot there is whole.
const AXIS_MARGIN: f64 = 5.0;

pub struct Freshness<'a> {
    pub axis: Axis,
    pub sources: Vec<SourceLine<'a>>,
}

/// From the first to the last load date of all sources.
pub struct Axis {
    first: Ldts,
    last: Ldts,
}

pub struct SourceLine<'a> {
    pub name: &'a str,
    pub delivery: &'static str,
    pub newest: Option<NewestLoad>,
    pub loads: usize,
    pub refusals: usize,
    /// Load dates by their place on the axis. Loads that fall on one pixel share a dot.
    pub dots: BTreeMap<u32, Ldts>,
}

pub struct NewestLoad {
    pub ldts: Ldts,
    pub age: String,
}

impl<'a> Freshness<'a> {
    pub fn of(model: &'a Model, ledger: &Ledger, refusals: &[RefusedBatch], now: Ldts) -> Self {
        let all_dates = || ledger.standing().map(|load| load.ldts);
        let axis = Axis {
            first: all_dates().min().unwrap_or(now),
            last: all_dates().max().unwrap_or(now),
        };

        let mut sources = Vec::new();
        for source in &model.sources {
            let name: &str = &source.name;
            let loads = ledger.standing().filter(|load| load.source == name);
            let dates: Vec<Ldts> = loads.map(|load| load.ldts).collect();

            sources.push(SourceLine {
                name,
                delivery: source.delivery_name(),
                newest: dates.iter().max().map(|&ldts| NewestLoad {
                    ldts,
                    age: age(now.0 - ldts.0),
                }),
                loads: dates.len(),
                refusals: refusals.iter().filter(|batch| batch.source == name).count(),
                dots: dates.iter().map(|&ldts| (axis.place(ldts), ldts)).collect(),
            });
        }

        Freshness { axis, sources }
    }
}

impl Axis {
    pub fn width(&self) -> f64 {
        AXIS_WIDTH
    }

    pub fn first_day(&self) -> String {
        self.first.as_type(Type::Date)
    }

    pub fn last_day(&self) -> String {
        self.last.as_type(Type::Date)
    }

    /// In pixels from the left.
    fn place(&self, ldts: Ldts) -> u32 {
        let elapsed = (ldts.0 - self.first.0) as f64;
        let whole = (self.last.0 - self.first.0).max(1) as f64;
        let room = AXIS_WIDTH - 2.0 * AXIS_MARGIN;

        (AXIS_MARGIN + room * elapsed / whole) as u32
    }
}

/// In days or hours once there are two of them, and else in minutes.
pub fn age(microseconds: i64) -> String {
    let in_units = |unit: i64, name: &str| count((microseconds / unit) as u64, name);

    if microseconds >= 2 * DAY {
        in_units(DAY, "day")
    } else if microseconds >= 2 * HOUR {
        in_units(HOUR, "hour")
    } else if microseconds >= 0 {
        in_units(MINUTE, "minute")
    } else {
        "ahead".into()
    }
}
