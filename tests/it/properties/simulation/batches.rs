//! The simulation's batches. Each name and memo is a word that tells whose it is.

use std::collections::BTreeSet;

use proptest::collection::btree_map;
use proptest::prelude::*;

use super::design::Source;

pub const CUSTOMERS: u32 = 5;
pub const DAYS: u32 = 6;

/// The variant of a row that has a bad number.
const BAD: u32 = 3;

/// Where a batch stands in history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub day: u32,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub struct Batch {
    pub slot: Slot,
    /// The variant of each key's row.
    rows: Vec<(u32, u32)>,
}

pub fn any_batch() -> impl Strategy<Value = Batch> {
    use Source::{Bank, Crm, Feed, Pos};

    let source = prop::sample::select(vec![Crm, Crm, Crm, Pos, Pos, Feed, Feed, Bank]);
    let variant = prop::sample::select(vec![0, 0, 0, 1, 1, 2, 2, BAD]);

    (1..=DAYS, source, btree_map(0..CUSTOMERS, variant, 2..5)).prop_map(|(day, source, rows)| {
        let mut rows = Vec::from_iter(rows);

        // A batch of nothing but bad rows would be refused.
        rows[0].1 %= BAD;
        Batch {
            slot: Slot { day, source },
            rows,
        }
    })
}

/// How each name of a customer starts.
pub fn name_of(customer: u32) -> String {
    format!("Name{customer}")
}

impl Slot {
    /// No two sources tie, since either might then give a hub its row.
    pub fn file(self) -> String {
        format!(
            "{:?}_2024-01-{:02}T0{}00.csv",
            self.source,
            self.day,
            self.source as u32 + 1
        )
    }
}

impl Batch {
    /// The names of the `erased` customers are empty.
    pub fn text(&self, erased: &BTreeSet<u32>) -> String {
        let header = match self.slot.source {
            Source::Crm => "customer_no,region,name,note,level,visits,since,until",
            Source::Pos => "customer_no,region,name,memo,product_no,sold_on,amount",
            Source::Feed => "op,lsn,order_no,customer_no,memo,amount",
            Source::Bank => "payment_no,customer_no,name,amount",
        };
        let line =
            |&(key, variant): &(u32, u32)| self.line(key, variant, erased.contains(&key)) + "\n";

        format!(
            "{header}\n{}",
            String::from_iter(self.rows.iter().map(line))
        )
    }

    /// Its names and memos.
    pub fn words(&self) -> Vec<String> {
        let text = self.text(&BTreeSet::new());
        let is_word = |cell: &&str| cell.starts_with("Name") || cell.starts_with("Memo");

        text.split([',', '\n'])
            .filter(is_word)
            .map(String::from)
            .collect()
    }

    fn line(&self, key: u32, variant: u32, is_erased: bool) -> String {
        let Slot { day, source } = self.slot;
        let region = key % 2;
        let memo = format!("Memo{key}{source:?}{variant}");
        let name = match is_erased {
            true => String::new(),
            false => format!("{}{source:?}{}", name_of(key), variant % 2),
        };
        let number = match variant {
            BAD => "many".into(),
            _ => (variant + 1).to_string(),
        };

        match source {
            Source::Crm => {
                let month = 10 + (day + variant) % 3;
                let until = if variant == 1 {
                    String::new()
                } else {
                    format!("2023-{month}-20")
                };
                format!(
                    "C{key},R{region},{name},{memo},0{},{number},2023-{month}-01,{until}",
                    variant / 2
                )
            }
            Source::Pos => {
                // A counter link's row cannot be set aside.
                let number = variant + 1;
                let month = 10 + (key + variant) % 3;
                format!(
                    "C{key},R{region},{name},{memo},p{}x,2023-{month}-05,{number}",
                    variant % 2
                )
            }
            Source::Feed => {
                // Some events are older than those of the day before.
                let is_stale = (day + key + variant).is_multiple_of(4);
                let lsn = 100 * day + if is_stale { variant } else { 150 + variant };
                match variant {
                    BAD => format!("D,{lsn},O{key},,,"),
                    _ => format!(
                        "U,{lsn},O{key},C{},{memo},{number}",
                        (key + variant / 2) % CUSTOMERS
                    ),
                }
            }
            Source::Bank => format!("P{day}-{key},C{key},{name},{variant}"),
        }
    }
}
