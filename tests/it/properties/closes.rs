//! Random closes, reopenings and acceptances against differences that are worked out from the files.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::trial::check;
use crate::support::{Run, World};

const MODEL: &str = "
sources:
  gl:
    delivery: snapshot
    columns: { doc: text, customer: text, name: { personal: customer }, posted: date, amount: integer }
hubs: { customer: { key: customer } }
links:
  posting:
    kind: counter
    from: gl
    hubs: [customer]
    columns: [doc, name, posted, amount]
    measures: { amount: amount }
    match: [doc]
    period: posted
";

const DOCUMENTS: usize = 5;
const MONTHS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Posting {
    document: usize,
    month: u32,
    amount: i64,
}

#[derive(Clone, Debug)]
enum Step {
    /// The next file has this posting in place of its document's, or else lacks the document.
    Deliver {
        posting: Posting,
        is_deleted: bool,
        replaces: bool,
    },
    Close(u32),
    Accept,
    Erase,
}

fn any_step() -> impl Strategy<Value = Step> {
    let posting =
        (1..DOCUMENTS, 1..=MONTHS, 1..4i64).prop_map(|(document, month, amount)| Posting {
            document,
            month,
            amount,
        });
    let is_rare = || prop::bool::weighted(0.2);

    prop_oneof![
        6 => (posting, is_rare(), is_rare()).prop_map(|(posting, is_deleted, replaces)| Step::Deliver { posting, is_deleted, replaces }),
        4 => (1..=MONTHS).prop_map(Step::Close),
        1 => Just(Step::Accept),
        1 => Just(Step::Erase),
    ]
}

/// What a controller knows from the files and from their own closes.
struct Books {
    world: World,
    day: u32,
    postings: Vec<Posting>,
    /// For each closed month, all postings at the time when it was closed or its changes were accepted.
    baselines: BTreeMap<u32, Vec<Posting>>,
}

impl Books {
    fn new() -> Books {
        let posting = |document| Posting {
            document,
            month: 1 + document as u32 % MONTHS,
            amount: 1,
        };
        let mut books = Books {
            world: World::new(MODEL),
            day: 1,
            postings: (0..DOCUMENTS).map(posting).collect(),
            baselines: BTreeMap::new(),
        };

        books.load("gl");
        books.take(Step::Close(1));
        books
    }

    fn load(&self, source: &str) {
        let mut file = String::from("doc,customer,name,posted,amount");
        for Posting {
            document,
            month,
            amount,
        } in &self.postings
        {
            file += &format!(" / J{document},C1,Ada,2023-0{month}-15,{amount}");
        }
        assert_has_landed(self.world.load(source, self.day, &file));
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Deliver {
                posting,
                is_deleted,
                replaces,
            } => {
                self.postings.retain(|own| own.document != posting.document);
                self.postings.extend((!is_deleted).then_some(posting));
                self.day += u32::from(!replaces);
                self.load(if replaces {
                    "gl --replace --reason resent"
                } else {
                    "gl"
                });
            }
            Step::Close(last_month) => {
                self.baselines.retain(|&month, _| month <= last_month);
                for month in 1..=last_month {
                    self.baselines
                        .entry(month)
                        .or_insert_with(|| self.postings.clone());
                }
                let close =
                    format!("close posting --through 2023-0{last_month}-28 --reason checked");
                self.world.run(&close).ends(self.status(), &[]);
            }
            Step::Accept => {
                for baseline in self.baselines.values_mut() {
                    baseline.clone_from(&self.postings);
                }
                self.world
                    .run("close posting --accept --reason checked")
                    .ok();
            }
            Step::Erase => {
                assert_has_landed(self.world.run("erase customer C1 --reason asked --yes"))
            }
        }
    }

    /// Each posting of a closed month that has come or gone, with 1 or -1.
    fn changes(&self) -> BTreeMap<Posting, i64> {
        let mut changes = BTreeMap::new();

        for (&month, baseline) in &self.baselines {
            for (postings, counter) in [(baseline, -1), (&self.postings, 1)] {
                for &posting in postings.iter().filter(|posting| posting.month == month) {
                    *changes.entry(posting).or_insert(0) += counter;
                }
            }
        }
        changes.retain(|_, counter| *counter != 0);
        changes
    }

    fn status(&self) -> i32 {
        if self.changes().is_empty() { 0 } else { 4 }
    }

    fn check(&self) {
        let mut net_by_document = BTreeMap::new();
        for (posting, counter) in self.changes() {
            *net_by_document
                .entry(format!("J{}", posting.document))
                .or_insert(0) += counter * posting.amount;
        }

        // The document is the second cell of a diff's line, and the net amount its last.
        let mut found = BTreeMap::new();
        for line in self
            .world
            .csv("diff posting --since-close")
            .split(" / ")
            .skip(1)
        {
            let cells = Vec::from_iter(line.split(','));
            *found.entry(cells[1].to_string()).or_insert(0) +=
                cells.last().unwrap().parse::<i64>().unwrap();
        }
        assert_eq!(found, net_by_document);

        let amount_of = |postings: &[Posting], month: u32| -> i64 {
            postings
                .iter()
                .filter(|own| own.month == month)
                .map(|own| own.amount)
                .sum()
        };
        let opening: i64 = self
            .baselines
            .iter()
            .map(|(&month, baseline)| amount_of(baseline, month))
            .sum();
        let closing: i64 = self
            .baselines
            .keys()
            .map(|&month| amount_of(&self.postings, month))
            .sum();
        let balance = self.world.csv("balance posting --since-close");
        assert!(
            balance.contains(&format!(" / amount,{opening},")),
            "{balance}"
        );
        assert!(
            balance.ends_with(&format!(",{closing},{}", closing - opening)),
            "{balance}"
        );

        self.world.run("status").ends(self.status(), &[]);
    }
}

fn assert_has_landed(run: Run) {
    assert!(matches!(run.status, Some(0 | 4)), "{}", run.err);
}

#[test]
fn each_closed_month_differs_from_its_own_baseline_as_the_files_do() {
    check(4, prop::collection::vec(any_step(), 12), |steps| {
        let mut books = Books::new();

        for step in steps {
            books.take(step);
            books.check();
        }
        books.world.verify();
    });
}
