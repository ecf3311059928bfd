//! A landing folder and a ledger, driven through random sequences of what people and schedulers do.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::ledger::{Action, Coverage, Entry, InputRecord, Ledger, LoadId};
use crate::model::Model;
use crate::rules::file_name::Naming;
use crate::value::Ldts;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// `d1.csv`, `d2.csv` and so on, each a batch at the clock.
    Deltas,
    /// The same files, which together are one batch at the clock.
    Snapshot,
    /// A file's number is its load date.
    Dated,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Writes a file, whether or not it exists.
    Deliver {
        number: u8,
        rows: u8,
    },
    /// Writes a file's bytes again.
    Resend {
        number: u8,
    },
    /// Writes a file's rows again, in other bytes.
    Respell {
        number: u8,
    },
    MoveFolder,
    Run,
    UndoNewest,
}

#[derive(Clone, Copy, Debug)]
struct LandedFile {
    rows: u8,
    spelling: u8,
    written_at: i64,
}

/// Files' numbers, each with its rows.
type Said = BTreeSet<(u8, u8)>;

struct World {
    style: Style,
    model: Model,
    namings: BTreeMap<String, Naming>,
    folder: i64,
    files: BTreeMap<u8, LandedFile>,
    clock: i64,
    ledger: Ledger,
    said_by_load: BTreeMap<LoadId, Said>,
}

/// What a run did.
#[derive(Debug, Default)]
struct RunResult {
    loaded: Vec<Said>,
    retries: usize,
    is_refused: bool,
    /// A batch has failed, so the later ones wait.
    holds_back: bool,
}

impl World {
    fn new(style: Style) -> World {
        let delivery = if style == Style::Snapshot {
            "snapshot"
        } else {
            "delta"
        };
        let yaml = format!(
            "sources: {{ s: {{ delivery: {delivery}, files: 'd*.csv', columns: {{ k: text }} }} }}\n\
             hubs: {{ k: {{ key: k, from: s }} }}"
        );
        let naming = Naming::new(glob::Pattern::new("d*.csv").unwrap(), style == Style::Dated);

        World {
            style,
            model: Model::from_yaml(&yaml).unwrap(),
            namings: BTreeMap::from([("s".into(), naming)]),
            folder: 0,
            files: BTreeMap::new(),
            clock: 1_000,
            ledger: Ledger::default(),
            said_by_load: BTreeMap::new(),
        }
    }

    fn tick(&mut self) -> i64 {
        self.clock += 1;
        self.clock
    }

    fn change_files(&mut self, step: Step) {
        let written_at = self.tick();

        match step {
            Step::Deliver { number, rows } => {
                self.files.insert(
                    number,
                    LandedFile {
                        rows,
                        spelling: 0,
                        written_at,
                    },
                );
            }
            Step::Resend { number } | Step::Respell { number } => {
                if let Some(file) = self.files.get_mut(&number) {
                    file.written_at = written_at;
                    file.spelling += u8::from(matches!(step, Step::Respell { .. }));
                }
            }
            Step::MoveFolder => {
                self.folder = written_at;
                for file in self.files.values_mut() {
                    file.written_at = written_at;
                }
            }
            Step::Run | Step::UndoNewest => {}
        }
    }

    fn append(&mut self, entry: Entry) -> LoadId {
        let position = self.ledger.entries.len() as i64 + 1;
        self.ledger.extend(
            vec![Entry {
                load_id: LoadId(position),
                position,
                ..entry
            }],
            vec![],
        );
        LoadId(position)
    }

    fn undo_newest(&mut self) {
        let newest = self.ledger.standing().next_back().cloned();

        if let Some(Entry { load_id, ldts, .. }) = newest {
            self.append(Entry {
                action: Action::Undo,
                undoes: Some(load_id),
                ldts,
                ..Entry::default()
            });
        }
    }

    fn record(&self, number: u8) -> InputRecord {
        let file = self.files[&number];

        InputRecord {
            input: "s".into(),
            file: Some(format!("folder{}/d{number}.csv", self.folder)),
            sha256: Some(format!("{number} {} {}", file.rows, file.spelling)),
            bytes: Some(1),
            elsewhere: false,
            changed: Some(file.written_at.to_string()),
            ..InputRecord::default()
        }
    }

    fn run(&mut self) -> RunResult {
        let numbers: Vec<u8> = self.files.keys().copied().collect();
        let files_in_batch = if self.style == Style::Snapshot {
            numbers.len().max(1)
        } else {
            1
        };

        let mut result = RunResult::default();
        for batch in numbers.chunks(files_in_batch) {
            self.offer(batch, &mut result);
            if result.holds_back {
                break;
            }
        }
        result
    }

    fn offer(&mut self, numbers: &[u8], result: &mut RunResult) {
        let inputs: Vec<InputRecord> = numbers.iter().map(|&number| self.record(number)).collect();
        let said: Said = numbers
            .iter()
            .map(|number| (*number, self.files[number].rows))
            .collect();
        let content = Content {
            digest: format!("{said:?}"),
            by_file: said
                .iter()
                .map(|file| (format!("{{{file:?}}}"), file.0.to_string()))
                .collect(),
            scopes: None,
        };
        let (dating, ldts) = match self.style {
            Style::Dated => (Dating::Given, Ldts(numbers[0].into())),
            Style::Deltas | Style::Snapshot => (Dating::Clock, Ldts(self.tick())),
        };

        let unread = Offer {
            source: &self.model.sources[0],
            namings: &self.namings,
            asker: Asker::Schedule,
            dating,
            ldts,
            now: None,
            inputs: &inputs,
            scoped_otherwise: &[],
            may_be_late: false,
            rewrites: false,
            replaces: false,
            coverage: &Coverage::default(),
            content: None,
        };
        let verdict = match settle(&unread, &self.ledger) {
            Verdict::Load => settle(
                &Offer {
                    content: Some(&content),
                    ..unread
                },
                &self.ledger,
            ),
            verdict => verdict,
        };

        match verdict {
            Verdict::Settled(_) => {}
            Verdict::Replace(_) => panic!("a run must never replace a load"),
            Verdict::Refuse(objection) => {
                result.is_refused = true;
                result.holds_back = !matches!(objection, Objection::Changed { .. });
            }
            Verdict::Retry(load) => {
                let retry = crate::ledger::Retry {
                    retry_id: self.clock,
                    load_id: load.load_id,
                    position: self.ledger.entries.len() as i64,
                    inputs,
                    skipped_at: Ldts::default(),
                };
                self.ledger.extend(vec![], vec![retry]);
                result.retries += 1;
            }
            Verdict::Load => {
                let load = self.append(Entry {
                    ldts,
                    inputs,
                    content: content.digest,
                    ..Entry::default()
                });
                self.said_by_load.insert(load, said.clone());
                result.loaded.push(said);
            }
        }
    }

    /// What was undone, and stands through no other load.
    fn taken_back(&self) -> BTreeSet<Said> {
        let said = |load: &Entry| self.said_by_load[&load.load_id].clone();
        let standing: BTreeSet<Said> = self.ledger.standing().map(said).collect();

        self.ledger
            .undone()
            .map(said)
            .filter(|undone| !standing.contains(undone))
            .collect()
    }

    /// The rows that the vault last took from each file.
    fn standing_rows(&self) -> BTreeMap<u8, u8> {
        self.ledger
            .standing()
            .flat_map(|load| self.said_by_load[&load.load_id].clone())
            .collect()
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let number = || 1..4u8;
    let step = prop_oneof![
        4 => (number(), 0..3u8).prop_map(|(number, rows)| Step::Deliver { number, rows }),
        1 => number().prop_map(|number| Step::Resend { number }),
        1 => number().prop_map(|number| Step::Respell { number }),
        1 => Just(Step::MoveFolder),
        4 => Just(Step::Run),
        2 => Just(Step::UndoNewest),
    ];

    proptest::collection::vec(step, 1..30)
}

fn play(style: Style, steps: &[Step]) {
    let mut world = World::new(style);
    let mut has_news = false;

    for &step in steps {
        match step {
            Step::Run => {
                let taken_back = world.taken_back();
                let first = world.run();
                let second = world.run();

                assert!(
                    second.loaded.is_empty() && second.retries == 0,
                    "a second run did {second:?}"
                );
                assert!(
                    has_news || first.loaded.is_empty(),
                    "a run with nothing new did {first:?}"
                );
                for said in &first.loaded {
                    let returns = taken_back.iter().any(|undone| {
                        undone == said || (undone.len() == 1 && undone.is_subset(said))
                    });
                    assert!(!returns, "{said:?} was undone, and came back");
                }

                // Whatever was neither refused nor undone is in the vault.
                if !first.is_refused && world.ledger.undone().next().is_none() {
                    let landed = world
                        .files
                        .iter()
                        .map(|(number, file)| (*number, file.rows))
                        .collect();
                    assert_eq!(world.standing_rows(), landed);
                }

                // An undo may clear the way for what was refused.
                has_news = first.is_refused;
            }
            Step::UndoNewest => world.undo_newest(),
            Step::Resend { .. } | Step::MoveFolder => world.change_files(step),
            Step::Deliver { .. } | Step::Respell { .. } => {
                world.change_files(step);
                has_news = true;
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 3_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_second_run_does_nothing_and_undone_content_never_returns(
        style in proptest::sample::select(&[Style::Deltas, Style::Snapshot, Style::Dated][..]),
        steps in steps(),
    ) {
        play(style, &steps);
    }
}

#[test]
fn an_undone_snapshot_does_not_return_as_part_of_a_larger_one() {
    let mut world = World::new(Style::Snapshot);
    world.change_files(Step::Deliver { number: 1, rows: 0 });
    world.run();
    world.undo_newest();

    world.change_files(Step::Deliver { number: 2, rows: 1 });
    let result = world.run();

    assert!(result.is_refused);
    assert!(result.loaded.is_empty());
}

#[test]
fn a_source_that_has_a_load_at_the_runs_date_reads_the_clock_again() {
    let ledger = Ledger::new(vec![Entry {
        ldts: Ldts(10),
        ..Entry::default()
    }]);

    assert_eq!(clock_date(Some(Ldts(11)), Ldts(20), &ledger), Ldts(11));
    assert_eq!(clock_date(Some(Ldts(10)), Ldts(20), &ledger), Ldts(20));
    assert_eq!(clock_date(None, Ldts(20), &ledger), Ldts(20));
}
