//! Snapshots of sales lines, about 110 bytes each.
//!
//! Each day changes 1% of the lines, deletes 0.5% and adds 0.5%. All values follow from a line's
//! number, so any day can be written without the ones before it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const LINES_PER_ORDER: u64 = 4;
const LINES_PER_CUSTOMER: u64 = 10;
const LINES_PER_PRODUCT: u64 = 50;

/// Of this many lines, each day deletes one, adds one and changes two.
const LINES_PER_DELETION: u64 = 200;

const HEADER: &str =
    "order_no,line_no,customer_no,product_no,sold_at,price,quantity,status,ship_mode,comment";
const STATUSES: [&str; 3] = ["open", "shipped", "returned"];
const SHIP_MODES: [&str; 4] = ["air", "rail", "truck", "mail"];
const WORDS: [&str; 8] = [
    "carefully",
    "packed",
    "express",
    "deposit",
    "pending",
    "request",
    "final",
    "account",
];

/// The seeds of the values that do not change. What a day does to a line has that day as its seed.
const FIRST_PRICE_SEED: u64 = 0;
const DETAILS_SEED: u64 = 1;
const CUSTOMER_SEED: u64 = 1_000;
const SOLD_AT_SEED: u64 = 1_001;
const CORRECTION_SEED: u64 = 1_002;
const ORDER_SEED: u64 = 2_000;

pub struct Snapshot {
    pub path: PathBuf,
    /// From 1.
    pub day: u64,
    /// Its row count and the sum of its prices, as psql prints them.
    pub totals: String,
}

impl Snapshot {
    pub fn date(&self) -> String {
        date(self.day)
    }
}

/// Day 1 is the first of January 2024.
pub fn date(day: u64) -> String {
    let days_later = jiff::Span::new().days(day as i64 - 1);

    (jiff::civil::date(2024, 1, 1) + days_later).to_string()
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// How many lines the first day has.
    pub lines: u64,
    /// Lines come and go. Otherwise they only change.
    pub has_turnover: bool,
    pub changes_every_line: bool,
    /// The cents by which a correction changes the prices of 1% of the lines.
    pub correction: u64,
    /// Another seed gives other values, and changes other lines.
    pub seed: u64,
    pub layout: Layout,
}

/// How a file has its lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Plain,
    /// In another order on each day.
    Shuffled,
    /// With semicolons, quotes around each cell, decimal commas, and dates that start with the day.
    German,
}

impl Shape {
    pub fn write(self, path: PathBuf, day: u64) -> Snapshot {
        self.write_some(path, day, |_| true)
    }

    pub fn write_some(self, path: PathBuf, day: u64, is_picked: impl Fn(u64) -> bool) -> Snapshot {
        let mut file = BufWriter::new(File::create(&path).unwrap());
        writeln!(file, "{}", self.spelled(HEADER.into())).unwrap();

        let mut rows = 0;
        let mut total_cents = 0;
        for line in self.lines_in_order(day) {
            if is_picked(line)
                && let Some(cents) = self.price(line, day)
            {
                writeln!(file, "{}", self.spelled(self.row(line, cents))).unwrap();
                rows += 1;
                total_cents += cents;
            }
        }

        // Otherwise the system would write the file out during a timed load.
        file.into_inner().unwrap().sync_all().unwrap();

        Snapshot {
            path,
            day,
            totals: format!("{rows}|{}", money(total_cents)),
        }
    }

    fn lines_in_order(self, day: u64) -> Vec<u64> {
        let mut lines = Vec::from_iter(0..self.lines_added_by(day));
        if self.layout == Layout::Shuffled {
            lines.sort_by_cached_key(|&line| self.random(line, ORDER_SEED + day));
        }
        lines
    }

    /// A row in its file's layout. None of its cells has a comma.
    fn spelled(self, row: String) -> String {
        match self.layout {
            Layout::Plain | Layout::Shuffled => row,
            Layout::German => {
                let cells = row
                    .split(',')
                    .map(|cell| format!("\"{}\"", in_german(cell)));
                Vec::from_iter(cells).join(";")
            }
        }
    }

    fn random(self, number: u64, seed: u64) -> u64 {
        xxh3_64_with_seed(&number.to_le_bytes(), self.seed << 32 | seed)
    }

    fn new_lines_per_day(self) -> u64 {
        self.lines / LINES_PER_DELETION
    }

    /// How many lines have been added up to a day, including those that were deleted since.
    fn lines_added_by(self, day: u64) -> u64 {
        if self.has_turnover {
            self.lines + (day - 1) * self.new_lines_per_day()
        } else {
            self.lines
        }
    }

    fn first_day(self, line: u64) -> u64 {
        match line.checked_sub(self.lines) {
            Some(added_before) => 2 + added_before / self.new_lines_per_day(),
            None => 1,
        }
    }

    /// A line's price in cents on a day, unless the line is gone by then.
    fn price(self, line: u64, day: u64) -> Option<u64> {
        let mut cents = 100 + self.random(line, FIRST_PRICE_SEED) % 99_900;

        for later_day in self.first_day(line) + 1..=day {
            match self.random(line, later_day) % LINES_PER_DELETION {
                0 if self.has_turnover => return None,
                1 | 2 => cents += 1,
                _ if self.changes_every_line => cents += 1,
                _ => {}
            }
        }

        if self.random(line, CORRECTION_SEED).is_multiple_of(100) {
            cents += self.correction;
        }
        Some(cents)
    }

    fn row(self, line: u64, cents: u64) -> String {
        let order = line / LINES_PER_ORDER;
        let line_no = line % LINES_PER_ORDER + 1;
        let customer = self.random(order, CUSTOMER_SEED) % (self.lines / LINES_PER_CUSTOMER);
        let sold_at = timestamp(self.random(order, SOLD_AT_SEED));
        let price = money(cents);

        // Each of the details takes other bits of one random number.
        let bits = self.random(line, DETAILS_SEED);
        let comment = comment(bits);
        let product = (bits >> 24) % (self.lines / LINES_PER_PRODUCT);
        let quantity = (bits >> 48) % 50 + 1;
        let status = pick(&STATUSES, bits >> 56);
        let ship_mode = pick(&SHIP_MODES, bits >> 60);

        format!(
            "O{order:08},{line_no},C{customer:07},P{product:06},{sold_at},{price},{quantity},\
             {status},{ship_mode},{comment:.39}."
        )
    }
}

fn in_german(cell: &str) -> String {
    if !cell.starts_with(|first: char| first.is_ascii_digit()) {
        return cell.into();
    }

    match cell.split(['-', ' ']).collect::<Vec<_>>()[..] {
        [year, month, day, time] => format!("{day}.{month}.{year} {time}"),
        _ => cell.replace('.', ","),
    }
}

fn pick(choices: &[&'static str], bits: u64) -> &'static str {
    choices[bits as usize % choices.len()]
}

fn money(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

fn timestamp(bits: u64) -> String {
    let month = bits % 12 + 1;
    let day = (bits >> 8) % 28 + 1;
    let hour = (bits >> 16) % 24;
    let minute = (bits >> 24) % 60;
    let second = (bits >> 32) % 60;

    format!("2023-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
}

/// Seven words, each picked by three bits.
fn comment(bits: u64) -> String {
    let words: Vec<&str> = (0..7)
        .map(|word| pick(&WORDS, bits >> (3 * word)))
        .collect();

    words.join(" ")
}
