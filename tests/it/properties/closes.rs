//! Random closes, reopenings and acceptances against answers that are worked out from the files.

use std::assert_matches;
use std::collections::BTreeMap;

use proptest::prelude::*;

use super::trial::check;
use crate::support::{Run, World, day};

const MODEL: &str = "
sources:
  gl:
    delivery: snapshot
    columns: { doc: text, customer: text, name: { personal: customer }, posted: date, currency: text, amount: integer }
  crm: { delivery: snapshot, columns: { customer: text, class: integer } }
hubs: { customer: { key: customer } }
satellites: { crm: { of: customer, from: crm, columns: [class] } }
links:
  posting:
    kind: counter
    from: gl
    hubs: [customer]
    columns: [doc, name, posted, currency, amount]
    measures: { amount: { sum: amount, unit: currency } }
    match: [doc]
    period: posted
";

const DOCUMENTS: usize = 5;
const MONTHS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Posting {
    document: usize,
    month: u32,
    currency: &'static str,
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
    /// The customer gets another class.
    Reclassify,
    Close(u32),
    Accept,
    Erase,
}

fn any_step() -> impl Strategy<Value = Step> {
    let currency = prop::sample::select(&["EUR", "EUR", "GBP"][..]);
    let posting = (1..DOCUMENTS, 1..=MONTHS, currency, 1..4i64).prop_map(
        |(document, month, currency, amount)| Posting {
            document,
            month,
            currency,
            amount,
        },
    );
    let is_rare = || prop::bool::weighted(0.2);
    let delivery =
        (posting, is_rare(), is_rare()).prop_map(|(posting, is_deleted, replaces)| Step::Deliver {
            posting,
            is_deleted,
            replaces,
        });

    prop_oneof![
        7 => delivery,
        4 => (1..=MONTHS).prop_map(Step::Close),
        2 => Just(Step::Reclassify),
        1 => Just(Step::Accept),
        1 => Just(Step::Erase),
    ]
}

/// Amounts by the cells that name their lines, without those that are 0.
#[derive(Debug, Default, PartialEq)]
struct Sums(BTreeMap<String, i64>);

impl FromIterator<(String, i64)> for Sums {
    fn from_iter<T: IntoIterator<Item = (String, i64)>>(amounts: T) -> Sums {
        let mut sums = BTreeMap::new();
        for (key, amount) in amounts {
            *sums.entry(key).or_default() += amount;
        }
        sums.retain(|_, sum| *sum != 0);
        Sums(sums)
    }
}

/// A posting that a file has added or removed.
#[derive(Clone, Copy)]
struct Change {
    day: u32,
    posting: Posting,
    counter: i64,
}

impl Change {
    fn between(old: &[Posting], new: &[Posting], day: u32) -> Vec<Change> {
        let change = |counter| {
            move |&posting: &Posting| Change {
                day,
                posting,
                counter,
            }
        };
        let removed = old
            .iter()
            .filter(|posting| !new.contains(posting))
            .map(change(-1));
        let added = new
            .iter()
            .filter(|posting| !old.contains(posting))
            .map(change(1));

        removed.chain(added).collect()
    }

    fn net(&self) -> (String, i64) {
        let Posting {
            document,
            currency,
            amount,
            ..
        } = self.posting;

        (format!("J{document} {currency}"), self.counter * amount)
    }

    fn dated_net(&self) -> (String, i64) {
        let (line, net) = self.net();

        (format!("{}T00:00:00Z {line}", day(self.day)), net)
    }
}

/// A month as it was when it was closed, or when its changes were accepted.
struct Baseline {
    postings: Vec<Posting>,
    class: u32,
    later_changes: Vec<Change>,
}

/// What a controller knows from the files and from their own closes.
struct Books {
    world: World,
    /// The postings of each day's standing file.
    files: Vec<Vec<Posting>>,
    class: u32,
    baselines: BTreeMap<u32, Baseline>,
}

/// Taking steps.
impl Books {
    fn new() -> Books {
        let posting = |document| Posting {
            document,
            month: 1 + document as u32 % MONTHS,
            currency: "EUR",
            amount: 1,
        };
        let mut books = Books {
            world: World::new(MODEL),
            files: vec![(0..DOCUMENTS).map(posting).collect()],
            class: 0,
            baselines: BTreeMap::new(),
        };

        books.load("gl");
        books.take(Step::Reclassify);
        books.take(Step::Close(1));
        books
    }

    fn postings(&self) -> &[Posting] {
        self.files.last().unwrap()
    }

    fn load(&self, source: &str) {
        let mut file = String::from("doc,customer,name,posted,currency,amount");
        for Posting {
            document,
            month,
            currency,
            amount,
        } in self.postings()
        {
            file += &format!(" / J{document},C1,Ada,2023-0{month}-15,{currency},{amount}");
        }
        assert_has_landed(self.world.load(source, self.files.len() as u32, &file));
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Deliver {
                posting,
                is_deleted,
                replaces,
            } => {
                let mut postings = self.postings().to_vec();
                postings.retain(|other| other.document != posting.document);
                postings.extend((!is_deleted).then_some(posting));
                self.deliver(postings, replaces);
            }
            Step::Reclassify => {
                self.class += 1;
                self.world
                    .load(
                        "crm",
                        self.class,
                        &format!("customer,class / C1,{}", self.class),
                    )
                    .ok();
            }
            Step::Close(last_month) => {
                self.baselines.retain(|&month, _| month <= last_month);
                self.close_through(last_month);
                let close =
                    format!("close posting --through 2023-0{last_month}-28 --reason checked");
                self.world.run(&close).ends(self.status(), &[]);
            }
            Step::Accept => {
                let last_month = std::mem::take(&mut self.baselines).len();
                self.close_through(last_month as u32);
                self.world
                    .run("close posting --accept --reason checked")
                    .ok();
            }
            Step::Erase => {
                assert_has_landed(self.world.run("erase customer C1 --reason asked --yes"))
            }
        }
    }

    fn deliver(&mut self, postings: Vec<Posting>, replaces: bool) {
        let day = self.files.len() as u32 + u32::from(!replaces);
        for change in Change::between(self.postings(), &postings, day) {
            if let Some(baseline) = self.baselines.get_mut(&change.posting.month) {
                baseline.later_changes.push(change);
            }
        }

        self.files.truncate(day as usize - 1);
        self.files.push(postings);
        self.load(if replaces {
            "gl --replace --reason resent"
        } else {
            "gl"
        });
    }

    fn close_through(&mut self, last_month: u32) {
        for month in 1..=last_month {
            let baseline = Baseline {
                postings: self.postings_of(month),
                class: self.class,
                later_changes: Vec::new(),
            };
            self.baselines.entry(month).or_insert(baseline);
        }
    }

    fn postings_of(&self, month: u32) -> Vec<Posting> {
        self.postings()
            .iter()
            .copied()
            .filter(|posting| posting.month == month)
            .collect()
    }

    /// Each posting of a closed month that has come or gone.
    fn changes(&self) -> Vec<Change> {
        let changes = |(&month, baseline): (&u32, &Baseline)| {
            Change::between(&baseline.postings, &self.postings_of(month), 0)
        };

        self.baselines.iter().flat_map(changes).collect()
    }

    fn status(&self) -> i32 {
        if self.changes().is_empty() { 0 } else { 4 }
    }
}

/// Asking the vault.
impl Books {
    /// Sums one column of an answer by some others. A roll-forward's lines about the number of rows are left out.
    fn sums(&self, question: &str, keys: &[&str], figure: &str) -> Sums {
        let answer = self.world.csv(question);
        let mut lines = answer
            .split(" / ")
            .map(|line| Vec::from_iter(line.split(',')));
        let headings = lines.next().unwrap();
        let place = |heading: &str| headings.iter().position(|known| *known == heading);

        let amount = |cells: Vec<&str>| {
            let key = Vec::from_iter(keys.iter().map(|key| cells[place(key).unwrap()])).join(" ");
            (
                key,
                place(figure)
                    .and_then(|place| cells[place].parse().ok())
                    .unwrap_or(0),
            )
        };
        lines
            .filter(|cells| !cells.contains(&"rows"))
            .map(amount)
            .collect()
    }

    fn check_since_close(&self) {
        let nets = self.sums(
            "diff posting --since-close",
            &["doc", "currency"],
            "net_amount",
        );
        assert_eq!(nets, self.changes().iter().map(Change::net).collect());

        let nets = self.sums(
            "diff posting --since-close --each-load",
            &["ldts", "doc", "currency"],
            "net_amount",
        );
        let later_changes = self
            .baselines
            .values()
            .flat_map(|baseline| &baseline.later_changes);
        assert_eq!(nets, later_changes.map(Change::dated_net).collect());

        let mut opening = Vec::new();
        let mut closing = Vec::new();
        for (&month, baseline) in &self.baselines {
            let amount = |class| {
                move |posting: &Posting| (format!("{class} {}", posting.currency), posting.amount)
            };
            opening.extend(baseline.postings.iter().map(amount(baseline.class)));
            closing.extend(self.postings_of(month).iter().map(amount(self.class)));
        }
        let by_class = |figure| {
            self.sums(
                "balance posting --since-close --by crm.class",
                &["crm.class", "currency"],
                figure,
            )
        };
        assert_eq!(by_class("opening"), opening.iter().cloned().collect());
        assert_eq!(by_class("closing"), closing.iter().cloned().collect());

        self.world.run("status").ends(self.status(), &[]);
    }

    fn check_history(&self) {
        let mut changes = Vec::new();
        let mut previous: &[Posting] = &[];

        for (postings, number) in self.files.iter().zip(1..) {
            changes.extend(Change::between(previous, postings, number));
            previous = postings;

            // A column of the revision triangle, with its totals.
            let triangle = "balance posting --by month(posted) --across as_of --totals";
            let amounts = |Posting {
                               month,
                               currency,
                               amount,
                               ..
                           }: &Posting| {
                [
                    (format!("2023-0{month} {currency}"), *amount),
                    (format!("total {currency}"), *amount),
                ]
            };
            assert_eq!(
                self.sums(triangle, &["month(posted)", "currency"], &day(number)),
                postings.iter().flat_map(amounts).collect()
            );
        }

        let nets = self.sums(
            "diff posting --each-load",
            &["ldts", "doc", "currency"],
            "net_amount",
        );
        assert_eq!(nets, changes.iter().map(Change::dated_net).collect());
    }
}

fn assert_has_landed(run: Run) {
    assert_matches!(run.status, Some(0 | 4), "{}", run.err);
}

#[test]
fn each_closed_month_differs_from_its_own_baseline_as_the_files_do() {
    check(4, prop::collection::vec(any_step(), 12), |steps| {
        let mut books = Books::new();

        for step in steps {
            books.take(step);
            books.check_since_close();
        }
        books.check_history();
        books.world.verify();
    });
}
