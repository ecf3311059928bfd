//! Random deliveries in each style, a model with every structure, and what its sources then hold.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;

use super::trial::{Trial, ldts, sorted, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Snapshot,
    Scoped,
    Windowed,
    Delta,
    Ordered,
    Cdc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    k: u8,
    p: Option<u8>,
    store: Option<u8>,
    day: u8,
    v: Option<u8>,
    deletes: bool,
}

/// A batch's rows, and the start of its window of two days.
pub type Delivery = (Vec<Row>, u8);

impl Row {
    fn text(&self) -> String {
        format!(
            "{},{},{},{},{}",
            self.k,
            text(self.p),
            text(self.store),
            self.day,
            text(self.v)
        )
    }

    fn payload(&self) -> String {
        format!(
            "{},{},{},{}",
            self.k,
            text(self.store),
            self.day,
            text(self.v)
        )
    }
}

pub fn deliveries() -> impl Strategy<Value = Vec<Delivery>> {
    let small = || proptest::option::weighted(0.7, 0..2u8);
    let row = (
        0..5u8,
        small(),
        small(),
        0..3u8,
        small(),
        proptest::bool::weighted(0.3),
    )
        .prop_map(|(k, p, store, day, v, deletes)| Row {
            k,
            p,
            store,
            day,
            v,
            deletes,
        });

    // Rows are drawn from a small pool, so that they stay, repeat and return.
    (vec(row, 9), vec((vec(0..9usize, 0..8), 0..2u8), 3..6)).prop_map(|(pool, batches)| {
        batches
            .into_iter()
            .map(|(picks, window)| (picks.into_iter().map(|pick| pool[pick]).collect(), window))
            .collect()
    })
}

impl Style {
    fn is_snapshot(self) -> bool {
        matches!(self, Style::Snapshot | Style::Scoped | Style::Windowed)
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Style::Ordered | Style::Cdc)
    }

    /// `settings` are further keys of the source `keyed`, whose column `at` can be a load date.
    pub fn model(self, settings: &str) -> String {
        self.model_with(settings, ", at: { type: timestamptz, optional: true }")
    }

    /// `keyed` has a row for each key, `bag` any rows, and `sets` several rows for a key.
    pub fn model_with(self, settings: &str, more_columns: &str) -> String {
        let delivery = match self {
            Style::Snapshot => "snapshot",
            Style::Scoped => "snapshot, scope: [store]",
            Style::Windowed => "snapshot, window: { column: day }",
            Style::Delta => "delta",
            Style::Ordered => "delta, order_by: n",
            Style::Cdc => "cdc, order_by: n, operation: { column: op, delete: D, of: thing }",
        };
        let bag = if self.is_snapshot() {
            delivery
        } else {
            "snapshot"
        };
        let sets = match self {
            Style::Scoped => "snapshot, scope: [k]",
            Style::Snapshot => "snapshot",
            _ => "delta",
        };
        let columns = "k: integer, p: text, store: integer, day: integer, v: text";
        let order = if self.is_ordered() {
            ", n: integer, op: text"
        } else {
            ""
        };

        format!(
            "
sources:
  keyed: {{ delivery: {delivery}, {settings} columns: {{ {columns}{order}{more_columns} }} }}
  bag: {{ delivery: {bag}, columns: {{ {columns} }} }}
  sets: {{ delivery: {sets}, columns: {{ {columns} }} }}
hubs: {{ thing: {{ key: k }}, partner: {{ key: p }} }}
links:
  pair: {{ hubs: &hubs [thing, {{ hub: partner, optional: true }}] }}
  counted: {{ kind: counter, from: bag, hubs: *hubs, columns: &columns [store, day, v] }}
  event: {{ kind: transactional, from: sets, hubs: *hubs, key: *columns }}
satellites:
  dated: {{ of: thing, from: keyed, columns: *columns, end_date: true }}
  plain: {{ of: thing, from: keyed, columns: *columns }}
  driven: {{ of: pair, from: keyed, driving_key: [thing], columns: *columns, end_date: true }}
  seen: {{ of: thing, from: keyed, kind: tracking }}
  members: {{ of: thing, from: sets, kind: multi_active, \
      columns: [p, store, day, v], end_date: true }}
references: {{ code: {{ key: k, from: keyed, columns: *columns }} }}
dimensions: {{ thing: {{ from: dated, type1: [store], type2: [v], type3: {{ day: old_day }} }} }}
pits: {{ thing: {{ of: thing }} }}
bridges: {{ driven: {{ from: thing, path: [pair] }}, \
    round: {{ from: partner, path: [counted, pair] }} }}
"
        )
    }
}

pub fn any_style() -> impl Strategy<Value = Style> {
    proptest::sample::select(
        &[
            Style::Snapshot,
            Style::Scoped,
            Style::Windowed,
            Style::Delta,
            Style::Ordered,
            Style::Cdc,
        ][..],
    )
}

/// What the sources hold, by the definitions of the delivery styles alone.
#[derive(Clone, Default)]
pub struct Naive {
    things: BTreeMap<u8, Row>,

    versions: usize,
    sightings: usize,
    bag: Vec<Row>,
    sets: BTreeSet<Row>,
    events: BTreeSet<Row>,
    /// The last batch of `keyed`, which an ordered extract repeats, and its row counter.
    overlap: Vec<String>,
    n: usize,
}

impl Naive {
    /// Takes a delivery in. Returns the lines of `keyed`, `bag` and `sets`.
    pub fn deliver(&mut self, style: Style, (rows, window): &Delivery) -> [Vec<String>; 3] {
        let in_window =
            |row: &Row| style != Style::Windowed || (*window..window + 2).contains(&row.day);
        let bag: Vec<Row> = rows
            .iter()
            .filter(|row| in_window(row))
            .map(|row| Row {
                deletes: false,
                ..*row
            })
            .collect();
        let covers = |batch: &[Row], row: &Row| {
            in_window(row)
                && (style != Style::Scoped
                    || batch.iter().any(|delivered| delivered.store == row.store))
        };

        self.bag.retain(|row| !covers(&bag, row));
        self.bag.extend(&bag);
        self.sets.retain(|row| {
            style != Style::Snapshot && bag.iter().all(|delivered| delivered.k != row.k)
        });
        self.sets.extend(&bag);
        self.events.extend(&bag);

        let keyed: Vec<Row> = if style.is_ordered() {
            rows.clone()
        } else {
            BTreeMap::from_iter(bag.iter().map(|row| (row.k, *row)))
                .into_values()
                .collect()
        };
        let before = self.things.len();
        self.things.retain(|k, row| {
            !(style.is_snapshot() && covers(&keyed, row))
                || keyed.iter().any(|delivered| delivered.k == *k)
        });

        self.versions += before - self.things.len();
        let mut lines = Vec::new();
        for row in &keyed {
            self.n += 1;
            let deletes = row.deletes && style == Style::Cdc;
            lines.push(if style.is_ordered() {
                format!(
                    "{},{},{}",
                    row.text(),
                    self.n,
                    if deletes { "D" } else { "U" }
                )
            } else {
                row.text()
            });
            let old = if deletes {
                self.things.remove(&row.k)
            } else {
                self.things.insert(row.k, *row)
            };
            self.versions +=
                usize::from(old.map(|old| old.payload()) != (!deletes).then(|| row.payload()));
        }

        if style.is_ordered() {
            lines.extend(std::mem::replace(&mut self.overlap, lines.clone()));
        }
        self.sightings += BTreeSet::from_iter(
            lines
                .iter()
                .filter(|line| !line.ends_with('D'))
                .map(|line| &line[..1]),
        )
        .len();
        [
            lines,
            bag.iter().map(Row::text).collect(),
            BTreeSet::from_iter(bag.iter().map(Row::text))
                .into_iter()
                .collect(),
        ]
    }

    pub fn compare(&self, trial: &Trial, n: usize) {
        let at = format!("'{}'", ldts(n));
        let as_of = |columns: &str, table: &str| {
            trial.rows(&format!("select {columns} from {table}_as_of({at})"))
        };

        for table in ["sat_dated", "sat_plain"] {
            assert_eq!(
                as_of("k, store, day, v", table),
                sorted(self.things.values().map(Row::payload)),
                "{table} at {at}"
            );
            assert_eq!(
                trial.rows(&format!(
                    "select count(*) from {table}_history where ldts <= {at}"
                )),
                [self.versions.to_string()],
                "{table} at {at}"
            );
        }

        assert_eq!(
            as_of("k, store, day, v", "ref_code"),
            sorted(self.things.values().map(Row::payload)),
            "at {at}"
        );
        assert_eq!(
            as_of("k, p, store, day, v", "sat_driven"),
            sorted(self.things.values().map(Row::text)),
            "at {at}"
        );
        assert_eq!(
            as_of("k, p, store, day, v", "sat_members"),
            sorted(self.sets.iter().map(Row::text)),
            "at {at}"
        );
        assert_eq!(
            as_of("k, p, store, day, v", "link_event"),
            sorted(self.events.iter().map(Row::text)),
            "at {at}"
        );
        assert_eq!(
            trial.rows(&format!(
                "select count(*) from sat_seen_history where ldts <= {at}"
            )),
            [self.sightings.to_string()]
        );
        assert_eq!(
            trial.rows(&format!(
                "select k, p, store, day, v from link_counted_as_of({at}), \
                 generate_series(1, counter)"
            )),
            sorted(self.bag.iter().map(Row::text))
        );

        for table in ["sat_dated", "sat_members"] {
            let pointers = trial.rows(&format!(
                "select {table}_hk, {table}_ldts, {table}_seq from pit_thing where as_of = {at} \
                 and {table}_ldts > '0001-01-01Z'"
            ));
            assert_eq!(
                pointers,
                as_of("distinct thing_hk, ldts, seq", table),
                "{table} at {at}"
            );
        }

        assert_eq!(
            trial.rows(&format!(
                "select thing_hk, pair_hk, partner_hk from bridge_driven where as_of = {at}"
            )),
            as_of("thing_hk, pair_hk, partner_hk", "sat_driven")
        );

        let paths = self
            .bag
            .iter()
            .filter(|row| self.things.contains_key(&row.k))
            .count();
        assert_eq!(
            trial.rows(&format!(
                "select coalesce(sum(counter), 0) from bridge_round where as_of = {at}"
            )),
            [paths.to_string()]
        );
    }
}

pub const HEADER: &str = "k,p,store,day,v";

pub fn header(style: Style, source: &str) -> String {
    format!(
        "{HEADER}{}",
        if style.is_ordered() && source == "keyed" {
            ",n,op"
        } else {
            ""
        }
    )
}
