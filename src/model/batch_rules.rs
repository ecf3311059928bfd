//! The rules that each batch keeps. A change to them in the model applies from the next load on.

use super::order::Order;
use super::stream::Stream;
use crate::index::ColumnIndex;
use crate::value::time::{PeriodLength, Span};

#[derive(Clone, Debug)]
pub struct BatchRules {
    pub delivery: Delivery,
    /// A snapshot is complete only for the values that it has in these columns.
    pub scope: Vec<ColumnIndex>,
    /// A snapshot is complete only for a range of this column.
    pub window: Option<Window>,
    pub order: Order,
    pub rsrc: Rsrc,
    /// A bad row goes to the table `quarantine`. Otherwise it refuses its batch.
    pub quarantine: bool,
    /// The batch is complete, although its source delivers deltas or changes.
    pub as_snapshot: bool,
}

/// What a batch says of the source's table.
#[derive(Clone, Debug)]
pub enum Delivery {
    /// All of its rows. What the batch lacks is gone.
    Snapshot,
    /// Some new or changed rows.
    Delta,
    /// What has happened to some of its rows.
    Cdc(Box<Stream>),
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub column: ColumnIndex,
    /// How far it reaches back from the load date.
    pub last: Option<Span>,
    /// It is the periods of this length in which a batch has rows. With neither this nor `last`, each
    /// batch names its range.
    pub each: Option<PeriodLength>,
}

/// Where a row's record source (`rsrc`) comes from.
#[derive(Clone, Debug)]
pub enum Rsrc {
    Constant(String),
    Column(ColumnIndex),
    /// The name of the row's file.
    File,
}
