//! `balance` gives the same answer with summaries and without, digit for digit, whatever has happened to the link.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use rawvault::{Balance, Erasure, Every, Model, Options, Rows, Vault};

use super::trial::{Trial, batch, check, ldts};
use crate::support::World;

const HEADER: &str = "shop,c,name,at,price,weight";
const DAYS: usize = 4;

const TABLES: &str = "
sources:
  s:
    delivery: snapshot
    timezone: Asia/Tokyo
    columns:
      { shop: text, c: text, name: { personal: customer }, at: timestamptz, price: 'numeric(8,2)', weight: double }
hubs: { shop: { key: shop }, customer: { key: c } }
links:
  sale:
    kind: counter
    from: s
    hubs: [{ hub: shop, optional: true }, customer]
    columns: [name, at, price, weight]
    measures: { amount: price, third: price / 3, load: weight - price }
satellites: { seen: { of: customer, from: s, kind: tracking } }
";
const SUMMARIES: &str = "
summaries:
  monthly: { of: sale, by: [shop, month(at)] }
  daily: { of: sale, by: [customer, name, day(at)] }
  priced: { of: sale, by: [price, weight > 1] }
";

/// Each has the groups and conditions that one of the summaries can serve, and some that it cannot.
const FAMILIES: [([&str; 4], [&str; 2]); 3] = [
    (
        ["shop", "month(at)", "quarter(at)", "year(at)"],
        ["month(at) >= '2024-01'", "shop is not null"],
    ),
    (
        ["customer", "name", "day(at)", "month(at)"],
        ["at <= '2024-01-31'", "name like '%0'"],
    ),
    (
        ["price", "weight > 1", "price * 2", "shop"],
        ["price between 1 and 2", "weight > 0.5"],
    ),
];

#[derive(Clone, Debug)]
enum Step {
    /// It is late or a correction if its day says so.
    Deliver {
        day: usize,
        rows: Vec<String>,
    },
    UndoLast,
    Erase,
}

fn step() -> impl Strategy<Value = Step> {
    let cells = [
        &["N", "S", ""][..],
        &["C0,Ann0", "C0,Ann1", "C1,Bo0", "C1,"],
        // In Tokyo, the first two lie in the next month.
        &[
            "2023-12-31T20:00Z",
            "2024-01-31T16:00Z",
            "2024-01-05T00:00Z",
            "infinity",
            "",
        ],
        &["1.10", "2", "-0.01", ""],
        &["0.1", "2.5", "1e15", "", "0.1", "2.5", "Infinity"],
    ];
    let row = cells.map(select).prop_map(|cells| cells.join(","));
    // A row may come twice.
    let rows = vec((row, 1..3usize), 1..6).prop_map(|rows| {
        let repeated = rows.into_iter().flat_map(|(row, times)| vec![row; times]);
        repeated.collect()
    });

    prop_oneof![
        6 => (0..DAYS, rows).prop_map(|(day, rows)| Step::Deliver { day, rows }),
        1 => Just(Step::UndoLast),
        1 => Just(Step::Erase),
    ]
}

fn question() -> impl Strategy<Value = Balance> {
    let terms = select(&FAMILIES[..]).prop_flat_map(|(groups, conditions)| {
        (
            subsequence(groups.to_vec(), 0..3),
            subsequence(conditions.to_vec(), 0..2),
        )
    });
    let sums = subsequence(vec!["price", "third", "load"], 0..3);
    let instant = || prop::option::of((0..DAYS).prop_map(ldts));
    let top = prop::option::weighted(0.2, 1..3usize);

    (terms, sums, instant(), instant(), any::<bool>(), top).prop_map(
        |((groups, conditions), sums, from, as_of, is_series, top)| {
            let from = from.filter(|&from| as_of.is_none_or(|as_of| from < as_of));
            let every = from.filter(|_| is_series).map(|_| Every::Day);
            let question = Balance::of("sale")
                .from(from)
                .as_of(as_of)
                .every(every)
                .top(top);

            let question = groups.into_iter().fold(question, Balance::by);
            let question = conditions.into_iter().fold(question, Balance::filter);
            sums.into_iter().fold(question, Balance::sum)
        },
    )
}

fn apply(trial: &Trial, step: &Step) {
    let standing = "from loads l where action = 'load' and not exists (select from loads u where u.undoes = l.load_id)";

    match step {
        Step::Deliver { day, rows } => {
            let of_that_day = format!("select 1 {standing} and ldts = '{}'", ldts(*day));
            let replaces = !trial.rows(&of_that_day).is_empty();
            let batch = batch(HEADER, rows)
                .ldts(ldts(*day))
                .late(true)
                .replace(replaces);
            trial.vault.load("s", &batch).unwrap();
        }
        Step::UndoLast => {
            if let Ok(load) = trial.rows(&format!("select max(load_id) {standing}"))[0].parse() {
                trial.vault.undo(load).unwrap();
            }
        }
        Step::Erase => {
            if !trial
                .rows("select 1 from hub_customer where c = 'C0'")
                .is_empty()
            {
                trial
                    .vault
                    .erase(&Erasure::of("customer", "asked").key(["C0"]))
                    .unwrap();
            }
        }
    }
}

/// The rows and the notes, or the refusal.
#[derive(Debug, Default, PartialEq)]
struct Reply {
    rows: Rows,
    notes: Vec<String>,
}

impl rawvault::Answer for Reply {
    fn begin(&mut self, headings: &[rawvault::Heading]) -> std::io::Result<()> {
        self.rows.begin(headings)
    }

    fn row(&mut self, cells: &[Option<&str>]) -> std::io::Result<()> {
        self.rows.row(cells)
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }
}

fn ask(vault: &Vault, question: &Balance) -> Reply {
    let mut reply = Reply::default();
    if let Err(error) = vault.balance(question, &mut reply) {
        assert!(error.sqlstate().is_none(), "{error}");
        reply.notes.push(error.to_string());
    }
    reply
}

#[test]
fn a_summary_changes_no_answer() {
    const CASES: u32 = 6;
    const QUESTIONS: usize = 5;

    let world = World::without_model();
    let answered_by_a_summary = Cell::new(0);

    check(
        CASES,
        vec((step(), vec(question(), QUESTIONS)), 6),
        |steps| {
            let trial = Trial::new(&world, &format!("{TABLES}{SUMMARIES}"), Options::default());
            let model = Model::from_yaml(&format!("schema: {}{TABLES}", trial.schema)).unwrap();
            let without_summaries = Vault::open(model, &world.url, Options::default()).unwrap();

            for (step, questions) in &steps {
                apply(&trial, step);
                for question in questions {
                    assert_eq!(
                        ask(&trial.vault, question),
                        ask(&without_summaries, question),
                        "{question:?}"
                    );
                }
            }
            trial.vault.verify().unwrap();

            // The answers that change with the summaries' rows have come from those.
            for summary in ["monthly", "daily", "priced"] {
                trial.rows(&format!("update summary_{summary} set rows = rows * 7"));
            }
            let questions = steps.iter().flat_map(|(_, questions)| questions);
            let changed = questions.filter(|question| {
                ask(&trial.vault, question) != ask(&without_summaries, question)
            });
            answered_by_a_summary.set(answered_by_a_summary.get() + changed.count());
        },
    );

    assert!(
        answered_by_a_summary.get() > 60,
        "{answered_by_a_summary:?}"
    );
}
