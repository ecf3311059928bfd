//! Vaults of formats 1 and 2 that have had all that their release could do to them.

use crate::journal::{fixture, restored};
use crate::support::{World, is_citus};

/// Each line of `answers.txt` has a question, a tab, and the answer of the release that wrote the vault.
fn assert_same_answers(world: &World, vault: &str) {
    for line in fixture(vault, "answers.txt").lines() {
        let (question, answer) = line.split_once('\t').unwrap();

        assert_eq!(world.csv(question), answer, "{question}");
    }
}

fn assert_sound_before_and_after_its_upgrade(vault: &str) {
    let world = restored(vault);
    let head = world.q("select chain from loads order by position desc limit 1");
    let verify = format!("verify --head {head}");

    // Citus must first spread the tables over its workers.
    if !is_citus() {
        world.run(&verify).ok();
        assert_same_answers(&world, vault);
    }

    world.run("migrate").ok();
    assert_eq!(world.q("select version from vault_format"), "3");
    world.run(&verify).ok();
    assert_same_answers(&world, vault);
}

#[test]
fn format_1_with_an_undo_and_an_incomplete_table() {
    assert_sound_before_and_after_its_upgrade("1-lived");
}

#[test]
fn format_2_restated_closed_erased_and_incomplete() {
    assert_sound_before_and_after_its_upgrade("2-lived");
}

#[test]
fn the_same_on_top_of_loads_of_format_1() {
    assert_sound_before_and_after_its_upgrade("2-lived-from-1");
}
