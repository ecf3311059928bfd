//! A caller can tell why a call has failed.

use std::assert_matches;
use std::error::Error as _;
use std::io;

use rawvault::{Answer, Batch, ErrorKind, Heading, History, Loads, Refusal, Rows};

use super::{instant, open, sales_on, two_days_of_sales};
use crate::support::Things;

#[test]
fn a_caller_can_match_on_why_a_batch_was_refused() {
    let (_world, vault) = two_days_of_sales();
    let refuse = |batch: Batch| vault.load("pos", &batch).unwrap_err();

    let other_content = refuse(sales_on(2, &[["ann", "tea", "1"]]));
    assert_eq!(
        other_content.refusal(),
        Some(&Refusal::DateTaken { load_id: 2 })
    );

    let empty = refuse(sales_on(3, &[]));
    assert_matches!(empty.refusal(), Some(Refusal::Shrunk { .. }));

    let unreadable = refuse(sales_on(3, &[["ann", "tea", "dear"]]));
    let Some(Refusal::BadRows { first, faults: 1 }) = unreadable.refusal() else {
        panic!("{unreadable}");
    };
    assert!(first[0].message.contains("dear"));

    let recorded = vault.refusals(&Loads::of("pos")).unwrap();
    assert_eq!(recorded.len(), 3);
    assert_eq!(recorded[2].ldts, Some(instant(3)));
    assert!(recorded[2].reason.contains("dear"));
}

#[test]
fn a_caller_can_match_on_why_an_undo_or_a_question_was_refused() {
    let (_world, vault) = two_days_of_sales();
    let ask = |question| vault.history(&question, &mut Rows::default()).unwrap_err();

    vault.undo(1).unwrap();
    let again = vault.undoable(1).unwrap_err();
    assert_matches!(
        again.refusal(),
        Some(Refusal::AlreadyUndone { undone_by: 3, .. })
    );

    let no_key = ask(History::of("customer", ["zoe"]));
    assert_matches!(no_key.refusal(), Some(Refusal::Unanswerable(_)));

    let no_hub = ask(History::of("shop", ["ann"]));
    assert_eq!(no_hub.kind(), ErrorKind::Usage);
    assert_eq!(no_hub.refusal(), None);
}

#[test]
fn an_answer_that_fails_ends_the_question_and_is_the_errors_source() {
    struct FullDisk;

    impl Answer for FullDisk {
        fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
            assert!(headings[0].is_number());
            Ok(())
        }

        fn row(&mut self, _cells: &[Option<&str>]) -> io::Result<()> {
            Err(io::ErrorKind::StorageFull.into())
        }
    }

    let (_world, vault) = two_days_of_sales();
    let error = vault.sql_into("select 1", &mut FullDisk).unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Unavailable);
    let source = error.source().unwrap().downcast_ref::<io::Error>();
    assert_eq!(source.unwrap().kind(), io::ErrorKind::StorageFull);
    assert!(vault.report().unwrap().contains("link_sale"));
}

#[test]
fn a_run_lists_a_failed_batch_and_each_that_it_holds_back() {
    let world = Things::default().setting("files: '{ldts}.csv'").world();
    world.write("2024-01-01.csv", "k,v\nA,tea\n");
    world.write("2024-01-02.csv", "k,v\nA,tea\nA,mug\n");
    world.write("2024-01-03.csv", "k,v\nA,pot\n");

    let results = open(&world).run().unwrap();

    let [Ok(_), Err(failed), Err(held)] = &results[..] else {
        panic!("{results:?}");
    };
    assert_matches!(failed.refusal(), Some(Refusal::BadRows { .. }));
    assert!(held.to_string().contains("2024-01-03.csv"), "{held}");
}

#[test]
fn a_migration_fails_if_old_batches_contradict_a_table() {
    let world = Things::default()
        .columns("k: text, v: text, w: text")
        .world();
    world.load("src", 1, "k,v,w / A,tea,x / A,tea,y").ok();
    world.edit("columns: [v]", "columns: [v, w]");

    let error = open(&world).migrate().unwrap_err();

    assert!(
        error.to_string().contains("sat_thing cannot be filled"),
        "{error}"
    );
}
