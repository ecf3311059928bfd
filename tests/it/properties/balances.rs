//! `balance` against sums that are worked out from the files.

use std::assert_matches;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use proptest::prelude::*;

use super::trial::check;
use crate::support::{World, day};

const MODEL: &str = "
sources:
  gl: { delivery: snapshot, columns: { account: text, posted: date, debit: integer, credit: integer } }
  chart: { delivery: snapshot, columns: { account: text, class: text } }
hubs: { account: { key: account } }
satellites: { chart: { of: account, from: chart, columns: [class] } }
links:
  posting:
    kind: counter
    from: gl
    hubs: [account]
    columns: [posted, debit, credit]
    measures: { amount: debit - credit }
    period: posted
";

const ACCOUNTS: u8 = 4;
const DAYS: usize = 4;

#[derive(Clone, Debug)]
struct Posting {
    account: u8,
    month: u8,
    /// A debit, or below zero a credit.
    amount: i64,
}

/// One day's two files.
#[derive(Clone, Debug)]
struct Day {
    postings: Vec<Posting>,
    /// For each account.
    classes: Vec<u8>,
}

/// The number of rows and their amount, for each group.
type Sums = BTreeMap<String, (i64, i64)>;

fn days() -> impl Strategy<Value = Vec<Day>> {
    let posting = (0..ACCOUNTS, 1..=7u8, -3..=3i64).prop_map(|(account, month, amount)| Posting {
        account,
        month,
        amount,
    });
    let postings = prop::collection::vec(posting, 1..25);
    let classes = prop::collection::vec(0..2u8, usize::from(ACCOUNTS));

    prop::collection::vec(
        (postings, classes).prop_map(|(postings, classes)| Day { postings, classes }),
        DAYS,
    )
}

impl Day {
    fn load(&self, world: &World, number: u32) {
        let mut chart = String::from("account,class");
        for (account, class) in self.classes.iter().enumerate() {
            chart += &format!(" / 0{account},c{class}");
        }
        world.load("chart", number, &chart).ok();

        let mut ledger = String::from("account,posted,debit,credit");
        for Posting {
            account,
            month,
            amount,
        } in &self.postings
        {
            let sides = if *amount < 0 {
                format!(",{}", -amount)
            } else {
                format!("{amount},")
            };
            ledger += &format!(" / 0{account},2023-0{month}-28,{sides}");
        }
        let status = world.load("gl --allow-shrink", number, &ledger).status;
        assert_matches!(status, Some(0 | 4));
    }

    /// A posting with no group is left out.
    fn sums(&self, group: impl Fn(&Posting) -> Option<String>) -> Sums {
        let mut sums = Sums::new();

        for posting in &self.postings {
            if let Some(group) = group(posting) {
                let (rows, amount) = sums.entry(group).or_default();
                *rows += 1;
                *amount += posting.amount;
            }
        }
        sums
    }
}

fn account(posting: &Posting) -> Option<String> {
    Some(format!("0{}", posting.account))
}

fn lines(sums: impl IntoIterator<Item = (String, (i64, i64))>) -> Vec<String> {
    sums.into_iter()
        .map(|(group, (rows, amount))| format!("{group},{rows},{amount}"))
        .collect()
}

fn answer(world: &World, options: &str) -> Vec<String> {
    let csv = world.csv(&format!("balance posting {options}"));

    csv.split(" / ").skip(1).map(String::from).collect()
}

fn check_instant(world: &World, files: &Day, date: &str) {
    let ask = |options: &str| answer(world, &format!("--as-of {date} {options}"));

    let class =
        |posting: &Posting| Some(format!("c{}", files.classes[usize::from(posting.account)]));
    assert_eq!(ask("--by chart.class"), lines(files.sums(class)));

    let quarter_if_large = |posting: &Posting| {
        (posting.amount.abs() >= 2).then(|| format!("2023-Q{}", posting.month.div_ceil(3)))
    };
    assert_eq!(
        ask("--by quarter(posted) --where abs(amount)>=2"),
        lines(files.sums(quarter_if_large))
    );

    let mut largest = Vec::from_iter(files.sums(account));
    largest.sort_by_key(|(_, (_, amount))| Reverse(amount.abs()));
    largest.truncate(2);
    assert_eq!(ask("--by account --top 2"), lines(largest));
}

/// A roll-forward's opening, closing and net amount of each account.
fn check_movement(world: &World, options: &str, opening: &Sums, closing: &Sums) {
    let mut found = BTreeMap::new();
    for line in answer(world, &format!("--by account {options}")) {
        if let [account, "amount", opening, _, _, closing, net] =
            Vec::from_iter(line.split(','))[..]
        {
            found.insert(
                account.to_string(),
                [opening, closing, net].map(|cell| cell.parse::<i64>().unwrap()),
            );
        }
    }

    for account in (0..ACCOUNTS).map(|number| format!("0{number}")) {
        let [opening, closing] =
            [opening, closing].map(|sums| sums.get(&account).map_or(0, |sum| sum.1));
        assert_eq!(
            found.remove(&account).unwrap_or_default(),
            [opening, closing, closing - opening],
            "{options}"
        );
    }
}

#[test]
fn every_option_gives_the_sums_of_the_files() {
    check(4, days(), |days| {
        let world = World::new(MODEL);
        for (files, number) in days.iter().zip(1..) {
            files.load(&world, number);
            if number == 2 {
                world.run("close posting --through 2023-03-28").ok();
            }
        }

        let mut series = Vec::new();
        for (files, date) in days.iter().zip((1..).map(day)) {
            check_instant(&world, files, &date);
            series.extend(
                lines(files.sums(account))
                    .iter()
                    .map(|line| format!("{date},{line}")),
            );
        }
        assert_eq!(
            answer(&world, "--by account --every day --from 2024-01-01"),
            series
        );

        let last = &days[DAYS - 1];
        check_movement(
            &world,
            "--from 2024-01-01",
            &days[0].sums(account),
            &last.sums(account),
        );

        let if_closed = |posting: &Posting| {
            if posting.month <= 3 {
                account(posting)
            } else {
                None
            }
        };
        check_movement(
            &world,
            "--since-close",
            &days[1].sums(if_closed),
            &last.sums(if_closed),
        );
    });
}
