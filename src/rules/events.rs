//! Putting the events of one row of the source into their order.
//!
//! Events come shuffled, twice, and in any batch. What is left of them here is the row's *steps*.
//! Each step is a snapshot that is scoped to the row, and a deletion is an empty one.

use serde::{Deserialize, Serialize};

use super::cdc::{self, EventKind};
use super::positions::{position, put_order};
use crate::error::Result;
use crate::hash::{HashKey, Hasher, KeyPart};
use crate::index::ColumnIndex;
use crate::model::{Order, Source};
use crate::value::{Line, Row};

#[derive(Clone)]
pub struct Event {
    pub kind: EventKind,
    /// See [`positions`](super::positions).
    pub order: Vec<u8>,
    pub line: Line,
    /// It is not loaded. Still it has happened, which matters to the events around it.
    pub is_quarantined: bool,
    /// The row of the source that it was about before, if `old_key` shows that its key has changed.
    pub former_row: Option<HashKey>,
}

/// What earlier batches have left of one row of the source.
#[derive(Clone, Default)]
pub struct Known {
    /// Its highest position. It is empty if there is none.
    pub position: Vec<u8>,
    /// See [`Carried`](super::carried::Carried).
    pub carried: String,
}

/// A batch's truncates, in their order.
#[derive(Default)]
pub struct Truncates {
    pub counting: Vec<Event>,
    pub stale: Vec<Event>,
    /// The position of the last one in earlier batches. It is empty if there was none.
    earlier: Vec<u8>,
}

/// A batch's last truncate. It speaks for all rows that have had no later event.
pub struct Truncation {
    pub position: Vec<u8>,
    /// Unless `$line` says otherwise, a truncate comes before the other events of its position.
    spares_ties: bool,
}

/// Why a line is among the events of a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Filed {
    Loaded,
    Quarantined,
    /// Its update has given the row another key, which ends this one.
    OldKey,
}

/// What a batch says of one row of the source.
pub struct Sequence {
    pub row: HashKey,
    /// Those that count, in their order. The batch's truncates are among them.
    pub events: Vec<Event>,
    /// Those that are older than what an earlier batch has said.
    pub stale: Vec<Event>,
    pub quarantined: Vec<Event>,
    pub known: Known,
}

/// The values that say which row of the source a line is about.
pub fn identity(source: &Source, line: &Line) -> Row {
    source
        .identity()
        .iter()
        .map(|&column| line.row.get(column))
        .collect()
}

/// The hash that stands for the row of the source with this identity.
pub fn row_key<'a>(
    source: &Source,
    hasher: &mut Hasher,
    identity: impl Iterator<Item = Option<&'a str>>,
) -> HashKey {
    row_with(source, source.identity(), hasher, identity)
}

/// The hash of the row of the source that a line is about.
#[inline]
pub fn row_of(source: &Source, hasher: &mut Hasher, line: &Line) -> HashKey {
    row_by(source, source.identity(), hasher, line)
}

/// As [`row_of`], but with the given `identity`, which another batch may have been loaded by.
#[inline]
pub fn row_by(
    source: &Source,
    identity: &[ColumnIndex],
    hasher: &mut Hasher,
    line: &Line,
) -> HashKey {
    let values = identity.iter().map(|&column| line.row.get(column));
    row_with(source, identity, hasher, values)
}

#[inline]
fn row_with<'a>(
    source: &Source,
    identity: &[ColumnIndex],
    hasher: &mut Hasher,
    values: impl Iterator<Item = Option<&'a str>>,
) -> HashKey {
    let parts = values.zip(identity).map(|(value, &column)| KeyPart {
        value,
        ignores_case: source.columns[column].ignores_case,
    });
    hasher.fingerprint([], parts)
}

/// An update's line with the key that its row had before, if `old_key` shows another.
#[inline]
pub fn under_old_key(source: &Source, hasher: &mut Hasher, line: &Line) -> Option<Line> {
    let mut given = source
        .old_key()
        .iter()
        .filter(|part| line.row.get(part.old).is_some())
        .peekable();
    given.peek()?;
    if cdc::kind_of_row(source, &line.row) != EventKind::Upsert {
        return None;
    }

    let mut former = line.clone();
    for part in given {
        former.row.set(part.column, line.row.get(part.old));
    }
    (row_of(source, hasher, &former) != row_of(source, hasher, line)).then_some(former)
}

/// Gives a line that is no truncate to `each`, for each row of the source that it is an event of.
#[inline]
pub fn file(
    source: &Source,
    hasher: &mut Hasher,
    line: &Line,
    is_quarantined: bool,
    mut each: impl FnMut(HashKey, Filed, &Line) -> Result<()>,
) -> Result<()> {
    if is_quarantined {
        // A row that is not loaded still has a place among its row's events, if it says which that is.
        let names_its_row = line.can_read(source.identity().iter().copied());
        if names_its_row && cdc::kind_of_row(source, &line.row) != EventKind::Truncate {
            each(row_of(source, hasher, line), Filed::Quarantined, line)?;
        }
        return Ok(());
    }

    if let Some(former) = under_old_key(source, hasher, line) {
        each(row_of(source, hasher, &former), Filed::OldKey, &former)?;
    }
    each(row_of(source, hasher, line), Filed::Loaded, line)
}

impl Truncation {
    /// A truncate's position is stored as if it were that of a row with this key.
    pub const KEY: HashKey = HashKey::UNKNOWN;

    /// The lowest position with which a key outlives the truncate. With no positions, no key does.
    pub fn lowest_spared(&self) -> Option<Vec<u8>> {
        let mut lowest = self.position.clone();
        // A zero byte at its end makes a position the next higher one.
        if !self.spares_ties {
            lowest.push(0);
        }
        (!self.position.is_empty()).then_some(lowest)
    }

    pub fn spares(&self, position: &[u8]) -> bool {
        self.lowest_spared()
            .is_some_and(|lowest| *position >= *lowest)
    }
}

impl Truncates {
    pub fn last(&self, order_by: &Order) -> Option<Truncation> {
        Some(Truncation {
            position: position(order_by, &self.counting.last()?.order).into(),
            spares_ties: !order_by.by_line,
        })
    }

    pub fn new(order_by: &Order, mut events: Vec<Event>, earlier: Vec<u8>) -> Truncates {
        events.sort_by(|a, b| a.rank().cmp(&b.rank()));

        let is_stale = |event: &Event| position(order_by, &event.order) < &earlier[..];
        let (stale, counting) = events.into_iter().partition(is_stale);
        Truncates {
            counting,
            stale,
            earlier,
        }
    }

    /// Whether the table has been emptied since this event.
    pub fn have_ended(&self, order_by: &Order, event: &Event) -> bool {
        position(order_by, &event.order) < &self.earlier[..]
            || self
                .counting
                .last()
                .is_some_and(|last| event.order < last.order)
    }

    /// The truncates that can end a row with these events: the first that counts for it, and the next after
    /// each event. `events` are sorted.
    fn around(&self, events: &[Event], is_stale: impl Fn(&Event) -> bool) -> Vec<Event> {
        let counting = &self.counting[self.counting.partition_point(is_stale)..];
        let next_after =
            |event: &Event| counting.partition_point(|other| other.order <= event.order);

        let mut places = vec![0];
        places.extend(events.iter().map(next_after));
        places.dedup();
        places
            .into_iter()
            .filter_map(|place| counting.get(place))
            .cloned()
            .collect()
    }
}

impl Sequence {
    /// `events` are the row's, in any order.
    pub fn new(
        order_by: &Order,
        row: HashKey,
        events: Vec<Event>,
        truncates: &Truncates,
        known: Known,
    ) -> Sequence {
        let highest = &known.position.as_slice().max(&truncates.earlier);
        let is_stale = |event: &Event| {
            let position = position(order_by, &event.order);
            is_stale(event.kind, position, highest, order_by.by_line)
        };

        let (mut quarantined, events): (Vec<_>, Vec<_>) =
            events.into_iter().partition(|event| event.is_quarantined);
        quarantined.retain(|event| !event.has_readable_order(order_by) || !is_stale(event));
        let (stale, mut events): (Vec<_>, Vec<_>) = events.into_iter().partition(is_stale);

        // The update of a before-image may be the very event that is in quarantine.
        if !quarantined.is_empty() {
            events.retain(|event| event.kind != EventKind::BeforeImage);
        }

        // The truncates that can end this row take their places among its events.
        if !events.is_empty() {
            events.sort_by(|a, b| a.rank().cmp(&b.rank()));
            events.extend(truncates.around(&events, is_stale));
            events.sort_by(|a, b| a.rank().cmp(&b.rank()));
        }

        Sequence {
            row,
            events: without_before_images(events),
            stale,
            quarantined,
            known,
        }
    }

    /// The events, grouped into steps. Those of one step have one order, and so claim to be true at once.
    pub fn steps(&self) -> impl Iterator<Item = &[Event]> {
        let is_one_step =
            |a: &Event, b: &Event| a.order == b.order && a.kind != EventKind::Truncate;

        self.events.chunk_by(is_one_step)
    }

    /// What later batches must know of the row, unless this one has changed nothing of that.
    pub fn new_position(&self, order_by: &Order) -> Option<&[u8]> {
        match self.last_event() {
            Some(last) => Some(position(order_by, &last.order)),
            None if self.quarantined.is_empty() || self.known.carried.is_empty() => None,
            None => Some(&self.known.position),
        }
    }

    /// The row's own last event. A truncate has a position of its own, which holds for all rows.
    pub fn last_event(&self) -> Option<&Event> {
        self.events
            .iter()
            .rfind(|event| event.kind != EventKind::Truncate)
    }
}

impl Event {
    pub fn new(source: &Source, line: Line, filed: Filed) -> Event {
        let mut order = Vec::new();
        put_order(source, &line, &mut order);

        let mut hasher = Hasher::default();
        let former = under_old_key(source, &mut hasher, &line);

        // With an operation that is not known, it may have done anything to its row.
        let is_understood = line.can_read(source.operation_columns());
        Event {
            kind: if is_understood && filed != Filed::OldKey {
                cdc::kind_of_row(source, &line.row)
            } else {
                EventKind::Delete
            },
            order,
            is_quarantined: filed == Filed::Quarantined,
            former_row: former.map(|former| row_of(source, &mut hasher, &former)),
            line,
        }
    }

    pub fn has_readable_order(&self, order_by: &Order) -> bool {
        self.line.can_read(order_by.columns.iter().copied())
    }

    /// The key to sort by. The origin makes it independent of which thread has read the line.
    pub fn rank(&self) -> impl Ord {
        (&self.order, self.kind, self.line.origin)
    }
}

/// Whether an event is older than the `highest` position that earlier batches had for its row.
///
/// Of equal positions, the later batch's wins. But unless `$line` orders them, a truncate and a
/// before-image come first among the events of their position, and those others have been seen.
pub fn is_stale(kind: EventKind, position: &[u8], highest: &[u8], by_line: bool) -> bool {
    let comes_first = matches!(kind, EventKind::Truncate | EventKind::BeforeImage);

    position < highest || (position == highest && comes_first && !by_line)
}

/// A before-image says nothing if the row's update follows. If none does, the update has changed
/// the row's key, and the old key is gone.
fn without_before_images(events: Vec<Event>) -> Vec<Event> {
    let mut kept: Vec<Event> = Vec::with_capacity(events.len());
    let mut is_update_next = false;

    for mut event in events.into_iter().rev() {
        if event.kind != EventKind::BeforeImage {
            is_update_next = event.kind == EventKind::Upsert;
        } else if is_update_next {
            continue;
        } else {
            event.kind = EventKind::Delete;
        }
        kept.push(event);
    }

    kept.reverse();
    kept
}

/// Two events of one step that cannot both be true, since they differ in one of these columns or
/// only one is a deletion.
pub fn contradiction<'e>(step: &'e [Event], columns: &[ColumnIndex]) -> Option<[&'e Event; 2]> {
    let (first, others) = step.split_first()?;

    let differs = |other: &&Event| {
        let has_other_value =
            |&column: &ColumnIndex| first.line.row.get(column) != other.line.row.get(column);

        other.kind != first.kind
            || (first.kind == EventKind::Upsert && columns.iter().any(has_other_value))
    };
    Some([first, others.iter().find(differs)?])
}

#[cfg(test)]
pub(super) mod tests {
    use super::EventKind::{BeforeImage, Delete, Truncate, Upsert};
    use super::*;

    pub fn order_by() -> Order {
        Order {
            columns: vec![ColumnIndex(0)],
            by_line: false,
        }
    }

    pub fn event(kind: EventKind, position: u8, values: &[&str]) -> Event {
        Event {
            kind,
            order: vec![position],
            is_quarantined: false,
            former_row: None,
            line: Line {
                row: values.iter().map(Some).collect(),
                ..Line::default()
            },
        }
    }

    fn counting(events: &[(EventKind, u8)], known: &[u8]) -> Vec<(EventKind, u8)> {
        let events = events
            .iter()
            .map(|&(kind, position)| event(kind, position, &[]));
        let (truncates, events): (Vec<_>, _) = events.partition(|event| event.kind == Truncate);

        let truncates = Truncates::new(&order_by(), truncates, Vec::new());
        let known = Known {
            position: known.into(),
            ..Known::default()
        };

        let sequence = Sequence::new(&order_by(), HashKey::UNKNOWN, events, &truncates, known);
        sequence
            .events
            .iter()
            .map(|event| (event.kind, event.order[0]))
            .collect()
    }

    #[test]
    fn events_below_the_known_position_do_not_count() {
        let events = [
            (Upsert, 7),
            (Truncate, 3),
            (Delete, 5),
            (Upsert, 4),
            (Truncate, 6),
        ];

        assert_eq!(
            counting(&events, &[5]),
            [(Delete, 5), (Truncate, 6), (Upsert, 7)]
        );
    }

    #[test]
    fn a_before_image_with_no_update_of_its_key_is_a_key_change() {
        assert_eq!(
            counting(&[(Upsert, 1), (BeforeImage, 1)], &[]),
            [(Upsert, 1)]
        );
        assert_eq!(
            counting(&[(Upsert, 1), (BeforeImage, 2)], &[]),
            [(Upsert, 1), (Delete, 2)]
        );
        assert_eq!(counting(&[(BeforeImage, 2)], &[2]), []);
    }

    #[test]
    fn a_repeat_is_no_contradiction_but_another_value_or_a_deletion_is() {
        let [a, b] = ["a", "b"].map(|value| event(Upsert, 1, &[value]));
        let contradicts = |step: &[Event]| contradiction(step, &[ColumnIndex(0)]).is_some();

        assert!(!contradicts(&[a.clone(), a.clone()]));
        assert!(contradicts(&[a.clone(), b]));
        assert!(contradicts(&[event(Delete, 1, &["a"]), a]));
    }
}
