//! Running random cases, each in a vault of its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::strategy::Strategy as Generator;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rawvault::{Batch, Ldts, Model, Options, Strategy, Vault};

use crate::support::{World, day, dump, history};

/// `RAWVAULT_TEST_CASES` multiplies the number of cases.
pub fn check<G: Generator>(cases: u32, generator: G, test: impl Fn(G::Value)) {
    let factor = std::env::var("RAWVAULT_TEST_CASES").map_or(1, |factor| factor.parse().unwrap());
    let config = Config {
        cases: cases * factor,
        rng_seed: RngSeed::Fixed(20_240_301),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let passes = |value| {
        test(value);
        Ok(())
    };

    TestRunner::new(config).run(&generator, passes).unwrap();
}

/// In memory and spilled, on one thread and on several, by look-up and by scan.
pub fn all_options() -> [Options; 3] {
    let tiny = |threads, strategy| Options {
        threads,
        memory: 1,
        strategy,
        ..Options::default()
    };

    [
        Options::default(),
        tiny(1, Strategy::Lookup),
        tiny(3, Strategy::Scan),
    ]
}

pub fn ldts(n: usize) -> Ldts {
    day(n as u32 + 1).parse().unwrap()
}

/// An empty cell is NULL.
pub fn batch(header: &str, rows: &[String]) -> Batch {
    let cells = rows.iter().map(|row| {
        row.split(',')
            .map(|cell| Some(cell).filter(|cell| !cell.is_empty()))
    });

    Batch::from_rows(&header.split(',').collect::<Vec<_>>(), cells).allow_shrink(true)
}

/// A vault in a schema of its own.
pub struct Trial<'a> {
    world: &'a World,
    pub schema: String,
    pub vault: Vault,
}

impl<'a> Trial<'a> {
    pub fn new(world: &'a World, model: &str, options: Options) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let schema = format!("trial{}", NEXT.fetch_add(1, Ordering::SeqCst));
        let vault = open(world, &schema, model, options);

        Trial {
            world,
            schema,
            vault,
        }
    }

    pub fn use_model(&mut self, model: &str, options: Options) {
        self.vault = open(self.world, &self.schema, model, options);
    }

    /// Takes a model that needs a table to be rebuilt.
    pub fn rebuild(&mut self, table: &str, model: &str, options: Options) {
        self.vault = open_as_it_is(self.world, &self.schema, model, options);
        self.vault.rebuild(table, None).unwrap();
    }

    /// Sorted rows, in the spelling of [`batch`].
    pub fn rows(&self, query: &str) -> Vec<String> {
        let rows = self
            .world
            .session
            .rows(&format!("set search_path = {}; {query}", self.schema));
        sorted(rows.iter().map(|row| row.join(",").replace('∅', "")))
    }

    pub fn dump(&self) -> String {
        dump(&self.world.session, &self.schema)
    }

    pub fn history(&self) -> String {
        history(&self.world.session, &self.schema)
    }
}

fn open(world: &World, schema: &str, model: &str, options: Options) -> Vault {
    let vault = open_as_it_is(world, schema, model, options);

    vault.migrate().unwrap();
    vault
}

fn open_as_it_is(world: &World, schema: &str, model: &str, options: Options) -> Vault {
    let model = Model::from_yaml(&format!("schema: {schema}\n{model}")).unwrap();

    Vault::open(model, &world.url, options).unwrap()
}

pub fn sorted(rows: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort();
    rows
}

pub fn text(value: Option<u8>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

/// Compares two dumps, and shows only the lines in which they differ.
#[track_caller]
pub fn assert_same(found: &str, expected: &str) {
    let only_in = |text: &str, other: &str| -> String {
        let lines = text.lines().filter(|line| !other.contains(line));
        lines.map(|line| format!("{line}\n")).collect()
    };

    assert!(
        found == expected,
        "too many:\n{}too few:\n{}",
        only_in(found, expected),
        only_in(expected, found)
    );
}
