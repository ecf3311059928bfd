//! What a balance says beside its result: which loads it rests on, and which rows are left out or may be stale.

use std::collections::BTreeSet;

use crate::answer::Answer;
use crate::audit::basis::Basis;
use crate::audit::started::check_started;
use crate::engine::freshness::deliveries_before;
use crate::error::{Result, count, quoted};
use crate::ledger::{ClosedDays, Ledger};
use crate::model::{Element, Model};
use crate::store::answers::balance::{NullRows, Query};
use crate::value::Ldts;
use crate::value::time::DAY;

pub fn untracked_columns(query: &Query, out: &mut dyn Answer) {
    let untracked = query
        .terms()
        .filter_map(|term| term.untracked_name(query.element));

    for name in BTreeSet::from_iter(untracked) {
        out.note(format!("`{name}` is untracked, so it has its value of the last time that a tracked column changed"));
    }
}

/// Names a table's newest load as of an instant, and each source or scope that has not delivered on that day.
pub fn basis(
    model: &Model,
    ledger: &Ledger,
    element: &Element,
    as_of: Option<Ldts>,
    out: &mut dyn Answer,
) {
    let basis = Basis::of_table(ledger, &element.table);
    out.note(basis.note(as_of));

    if let Some(newest) = basis.newest(as_of) {
        let day_start = Ldts(newest.ldts.0 - newest.ldts.0.rem_euclid(DAY));
        for delivery in deliveries_before(model, ledger, element, day_start, newest.ldts) {
            out.note(delivery);
        }
    }
}

/// Says if a satellite that has had a load by the end had none by the `first` instant that it is asked about.
pub fn late_satellite(
    ledger: &Ledger,
    satellite: &Element,
    first: Option<Ldts>,
    as_of: Option<Ldts>,
    out: &mut dyn Answer,
) -> Result<()> {
    check_started(ledger, satellite, first)?;

    let basis = Basis::of_table(ledger, &satellite.table);
    if basis.newest(first).is_none() && basis.newest(as_of).is_some() {
        out.note(basis.note(first));
    }
    Ok(())
}

/// Says if a satellite had no rows yet at the first baseline of some closed days.
pub fn satellite_after_close(
    ledger: &Ledger,
    satellite: &Element,
    days: &ClosedDays,
    out: &mut dyn Answer,
) {
    let table = &satellite.table;
    let close = days.first_baseline();
    let first_change = ledger.entries.iter().find(|entry| entry.has_changed(table));

    if first_change.is_some_and(|entry| entry.position > close.position) {
        out.note(format!(
            "{table} was not loaded yet at entry {}, so its attributes are NULL in that opening",
            close.load_id
        ));
    }
}

pub fn null_amounts(query: &Query, null_rows: NullRows, out: &mut dyn Answer) {
    for (amount, rows) in query.amounts.iter().zip(null_rows) {
        if rows > 0 {
            out.note(format!(
                "--sum {}: {} added nothing, because of NULL",
                quoted(&amount.name),
                count(rows, "row")
            ));
        }
    }
}
