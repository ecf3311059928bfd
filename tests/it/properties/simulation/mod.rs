//! Sequences of all commands that write, over several sources that share hubs, with derived sources two deep. Some are killed on the way.
//!
//! Afterwards the vault equals a new one, `verify` is clean, and no erased or purged value is left.
//! `RAWVAULT_SEQUENCES=FIRST..END` chooses the seeds.

mod batches;
mod design;
mod oracle;
mod player;

use std::ops::Range;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use batches::{Batch, CUSTOMERS, DAYS, any_batch};
use design::{Change, Coverage, any_change, any_coverage};
use player::Player;

const DEFAULT_SEEDS: Range<u64> = 0..6;

#[derive(Clone, Debug)]
enum Action {
    /// It is late if a later day has a batch, and a correction if its own has.
    Deliver {
        batch: Batch,
        by_run: bool,
    },
    Undo(Index),
    Change(Change),
    Cover(Coverage),
    DropLeftOutTables,
    Close {
        month: u32,
    },
    Erase {
        customer: u32,
    },
    Purge {
        before_day: u32,
    },
}

#[derive(Clone, Debug)]
struct Step {
    action: Action,
    /// Its first command is killed after this long, and given again if it has not landed.
    kill_after: Option<Duration>,
}

fn any_step() -> impl Strategy<Value = Step> {
    let action = prop_oneof![
        24 => (any_batch(), any::<bool>()).prop_map(|(batch, by_run)| Action::Deliver { batch, by_run }),
        3 => any::<Index>().prop_map(Action::Undo),
        10 => any_change().prop_map(Action::Change),
        2 => any_coverage().prop_map(Action::Cover),
        1 => Just(Action::DropLeftOutTables),
        1 => (10..12u32).prop_map(|month| Action::Close { month }),
        3 => (0..CUSTOMERS).prop_map(|customer| Action::Erase { customer }),
        2 => (2..=DAYS).prop_map(|before_day| Action::Purge { before_day }),
    ];
    let delay = (5..150u64).prop_map(Duration::from_millis);

    (action, prop::option::weighted(0.1, delay))
        .prop_map(|(action, kill_after)| Step { action, kill_after })
}

fn steps_of(seed: u64) -> Vec<Step> {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    });

    vec(any_step(), 15..30)
        .new_tree(&mut runner)
        .unwrap()
        .current()
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("RAWVAULT_SEQUENCES") else {
        return DEFAULT_SEEDS;
    };
    let (first, end) = range.split_once("..").unwrap();

    first.parse().unwrap()..end.parse().unwrap()
}

fn play(seed: u64) {
    let mut player = Player::new();

    for step in steps_of(seed) {
        player.take(step);
    }
    oracle::check(&player);
}

#[test]
fn any_sequence_of_commands_gives_a_new_vaults_tables_and_forgets_what_it_must() {
    let fails = |&seed: &u64| {
        let thread = std::thread::Builder::new().name(format!("seed {seed}"));
        thread.spawn(move || play(seed)).unwrap().join().is_err()
    };

    assert_eq!(
        Vec::from_iter(seeds().filter(fails)),
        [0u64; 0],
        "these seeds fail"
    );
}
