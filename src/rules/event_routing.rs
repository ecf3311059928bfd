//! Which of a stream's events each table gets.

use typed_index_collections::TiVec;

use super::routing::Route;
use crate::index::{ColumnIndex, TargetIndex};
use crate::model::{Element, Model, SetRule, Source, Storage, Tie};

/// Which events of a row of the source one table takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    /// Every insert and update, since it records what has ever been.
    All,
    /// Each step, which also ends the keys of the step before.
    Steps,
    /// Only the last step, since a counter link has one record for a key and load date.
    LastStep,
    /// The steps since the last truncate. None ends a key, which other rows may give too.
    Shared,
}

pub struct EventRouting {
    pub taken: TiVec<TargetIndex, Taken>,
    /// The columns in which the events of one step must agree. Where this is `None`, they may differ,
    /// or it is for each satellite to find that they do.
    pub agreeing_columns: Option<Vec<ColumnIndex>>,
    /// A step may have several rows.
    pub has_sets: bool,
}

impl EventRouting {
    pub fn new(model: &Model, source: &Source, route: &Route) -> EventRouting {
        let has_sets = model
            .fed_by(source)
            .any(|element| element.traits().has_members);

        let mut agreeing_columns = Vec::new();
        for element in &route.targets {
            if super::cdc::is_covered_by_events(source, element) {
                let columns = source.columns_of(element);
                let fields = element.identifying_fields().iter();
                agreeing_columns.extend(fields.filter_map(|field| columns[field]));
            }
        }

        let is_checked = !has_sets && !agreeing_columns.is_empty();

        // The identity's columns need not agree, since two spellings of it are one row.
        agreeing_columns.retain(|column| !source.identity().contains(column));

        EventRouting {
            taken: route
                .targets
                .iter()
                .map(|element| taken(source, element))
                .collect(),
            agreeing_columns: is_checked.then_some(agreeing_columns),
            has_sets,
        }
    }
}

fn taken(source: &Source, element: &Element) -> Taken {
    if !element.traits().notices_absence {
        Taken::All
    } else if element.storage() == Storage::Counters {
        Taken::LastStep
    } else if source.tie(element) == Tie::Shared {
        Taken::Shared
    } else {
        Taken::Steps
    }
}

/// Whether a table gets an event that is stale for its own row.
pub fn takes_stale_events(element: &Element, taken: Taken, is_truncated: bool) -> bool {
    match taken {
        Taken::All => true,
        // It may still be the last word on a key that its row has since left.
        Taken::Shared => !is_truncated,
        // A set that a batch forms has all of the batch's rows, whatever their positions.
        Taken::Steps | Taken::LastStep => element.set_rule() == Some(SetRule::Batch),
    }
}
