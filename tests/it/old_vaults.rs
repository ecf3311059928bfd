//! Vaults of each format that have had all that their release could do to them.

use crate::support::{World, fixture, is_citus, restored};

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

#[test]
fn format_3_imported_purged_renamed_restated_closed_and_erased() {
    assert_sound_before_and_after_its_upgrade("3-lived");
}

#[test]
fn format_3_goes_on_from_its_journal_positions_and_erasures() {
    let world = restored("3-lived");

    world
        .load("till", 6, "k,shop,sold_on,price / c,south,2024-01-02,6")
        .ok();
    world
        .load("cards", 6, "op,lsn,card_no,points / U,1,y,7 / U,6,x,10")
        .ok();
    world.load("crm", 6, "k,name,town / b,Bob,Ely").ok();
    world.run("rebuild sale").ok();

    assert_eq!(
        world.csv("balance sat_spent --sum total --by k"),
        "k,rows,total / a,1,10.00 / b,1,21.00 / c,1,6.00"
    );
    assert_eq!(world.csv("export cards"), "card_no,points / x,10");
    assert_eq!(world.csv("export crm"), "k,name,town / b,,Ely");
    world.verify();
}
