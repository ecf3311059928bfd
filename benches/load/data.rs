//! Snapshots of sales lines, about 110 bytes each. Each day changes 1% of them, deletes 0.5% and adds 0.5%.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const COLUMNS: &str =
    "order_no, line_no, customer_no, product_no, sold_at, price, quantity, status, ship_mode, comment";
const WORDS: [&str; 8] = ["carefully", "packed", "express", "deposit", "pending", "request", "final", "account"];

pub struct Snapshot {
    pub path: PathBuf,
    pub day: u64,
    /// Its row count and the sum of its prices, as PostgreSQL prints them.
    pub totals: String,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub lines: u64,
    /// Without it, rows change and none comes or goes.
    pub turnover: bool,
    /// Every row changes every day.
    pub restless: bool,
}

fn random(line: u64, salt: u64) -> u64 {
    xxh3_64_with_seed(&line.to_le_bytes(), salt)
}

impl Shape {
    /// A line's price in cents on a day, unless it is gone by then.
    fn price(self, line: u64, day: u64) -> Option<u64> {
        let born = if line < self.lines { 1 } else { 2 + (line - self.lines) / (self.lines / 200) };
        (born + 1..=day).try_fold(100 + random(line, 0) % 99_900, |price, day| match random(line, day) % 200 {
            0 if self.turnover => None,
            draw => Some(price + u64::from(self.restless || draw == 1 || draw == 2)),
        })
    }

    /// Writes those of a day's lines that `keeps`.
    pub fn write(self, path: PathBuf, day: u64, keeps: impl Fn(u64) -> bool) -> Snapshot {
        let (mut out, mut rows, mut cents) = (BufWriter::new(std::fs::File::create(&path).unwrap()), 0, 0);
        writeln!(out, "{}", COLUMNS.replace(' ', "")).unwrap();
        let lines = self.lines + if self.turnover { (day - 1) * (self.lines / 200) } else { 0 };
        for (line, price) in
            (0..lines).filter(|&line| keeps(line)).filter_map(|line| Some((line, self.price(line, day)?)))
        {
            let (order, bits) = (line / 4, random(line, 1));
            let (customer, at) = (random(order, 1_000) % (self.lines / 10), random(order, 1_001));
            let comment: Vec<_> = (0..7).map(|n| WORDS[(bits >> (3 * n)) as usize % 8]).collect();
            writeln!(
                out,
                "O{order:08},{},C{customer:07},P{:06},2023-{:02}-{:02} {:02}:{:02}:{:02},{}.{:02},{},{},{},{:.39}.",
                line % 4 + 1,
                (bits >> 24) % (self.lines / 50),
                at % 12 + 1,
                (at >> 8) % 28 + 1,
                (at >> 16) % 24,
                (at >> 24) % 60,
                (at >> 32) % 60,
                price / 100,
                price % 100,
                (bits >> 48) % 50 + 1,
                ["open", "shipped", "returned"][(bits >> 56) as usize % 3],
                ["air", "rail", "truck", "mail"][(bits >> 60) as usize % 4],
                comment.join(" "),
            )
            .unwrap();
            (rows, cents) = (rows + 1, cents + price);
        }
        out.into_inner().unwrap().sync_all().unwrap();
        Snapshot { path, day, totals: format!("{rows}|{}.{:02}", cents / 100, cents % 100) }
    }
}
