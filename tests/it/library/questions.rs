//! The auditor's questions, the ledger and `verify`.

use std::assert_matches;

use rawvault::{
    Balance, Diff, EntryStatus, ErrorKind, Export, History, Loads, Refusal, Rows, Verify,
};

use super::{instant, sales_on, two_days_of_sales};

/// The header and the rows of an answer, each with commas between its cells.
#[track_caller]
fn lines<T>(ask: impl FnOnce(&mut Rows) -> rawvault::Result<T>) -> Vec<String> {
    let mut answer = Rows::default();
    ask(&mut answer).unwrap();

    let mut lines = vec![answer.columns.join(",")];
    for row in &answer.rows {
        let cells: Vec<&str> = row
            .iter()
            .map(|cell| cell.as_deref().unwrap_or(""))
            .collect();
        lines.push(cells.join(","));
    }
    lines
}

#[test]
fn diff_gives_the_changes_of_a_load_or_between_instants() {
    let (_world, vault) = two_days_of_sales();
    let second_day = [
        "change,c,p,old_price,new_price,rows,net_price",
        "changed,ann,tea,10.00,12.00,1,2.00",
        "removed,bob,tea,3.00,,1,-3.00",
        "added,cy,mug,,5.00,1,5.00",
    ];

    for question in [
        Diff::of("sale"),
        Diff::of("sale").load(2),
        Diff::of("sale").from(instant(1)).to(instant(2)),
    ] {
        let question = question.matching("customer").matching("p").sum("price");
        assert_eq!(lines(|out| vault.diff(&question, out)), second_day);
    }
}

#[test]
fn balance_gives_totals_at_an_instant_and_movements_since_one() {
    let (_world, vault) = two_days_of_sales();

    let totals = Balance::of("sale").sum("price").by("product");
    assert_eq!(
        lines(|out| vault.balance(&totals, out)),
        ["p,rows,price", "mug,1,5.00", "tea,1,12.00"]
    );

    let first_day = totals.as_of(instant(1));
    assert_eq!(
        lines(|out| vault.balance(&first_day, out)),
        ["p,rows,price", "tea,2,13.00"]
    );

    let movements = Balance::of("sale").sum("price").from(instant(1));
    assert_eq!(
        lines(|out| vault.balance(&movements, out)),
        [
            "sum,opening,added,reversed,closing,net",
            "rows,2,2,-2,2,0",
            "price,13.00,17.00,-13.00,17.00,4.00"
        ]
    );
}

#[test]
fn history_gives_a_keys_rows_in_time_order() {
    let (_world, vault) = two_days_of_sales();
    let sale = r#"{"c": "bob", "p": "tea", "price": 3.00}"#;

    assert_eq!(
        lines(|out| vault.history(&History::of("customer", ["bob"]), out)),
        [
            "ldts,load_id,rsrc,table,change,counter,values",
            r#"2024-01-01T00:00:00Z,1,pos,hub_customer,added,,{"c": "bob"}"#,
            &format!("2024-01-01T00:00:00Z,1,pos,link_sale,added,1,{sale}"),
            &format!("2024-01-02T00:00:00Z,2,pos,link_sale,reversed,-1,{sale}"),
        ]
    );
}

#[test]
fn export_gives_the_named_columns_as_of_an_instant() {
    let (_world, vault) = two_days_of_sales();
    let question = Export::of("pos").as_of(instant(1)).column("c");

    assert_eq!(
        lines(|out| vault.export_into(&question, out)),
        ["c", "ann", "bob"]
    );
}

#[test]
fn the_ledger_shows_a_load_and_its_undo() {
    let (_world, vault) = two_days_of_sales();

    let newest = vault.undoable(2).unwrap();
    assert_eq!(newest.rows_read, 2);
    assert_eq!(newest.written["link_sale"], 4);

    let undo = vault.undo_with(2, None).unwrap();
    assert_eq!(undo.rows_written(), -newest.rows_written());

    let entries = vault.loads(&Loads::of("pos")).unwrap();
    let statuses: Vec<_> = entries.iter().map(|entry| entry.status).collect();
    assert_eq!(
        statuses,
        [
            EntryStatus::Loaded,
            EntryStatus::Undone,
            EntryStatus::UndoOf(2)
        ]
    );
    assert_eq!(entries.last(), Some(&undo));

    let slip = vault.loads(&Loads::of("pso")).unwrap_err();
    assert_eq!(slip.kind(), ErrorKind::Usage);
}

#[test]
fn verify_checks_an_earlier_head_and_names_what_was_edited() {
    let (world, vault) = two_days_of_sales();

    let head = vault.verify().unwrap();
    let findings = lines(|out| vault.verify_into(&Verify::new().head(&head), out));
    assert!(findings.contains(&format!("loads,ok,2 rows, chain head {head}")));

    let lost = vault.verify_into(&Verify::new().head("00"), &mut Rows::default());
    assert_eq!(lost.unwrap_err().kind(), ErrorKind::Refused);

    world.q("delete from link_sale where load_id = 2 and price = 5");
    let error = vault.verify().unwrap_err();
    let Some(Refusal::CheckFailed(message)) = error.refusal() else {
        panic!("{error}");
    };
    assert!(message.contains("link_sale: load 2: has 3 rows where the ledger has 4"));
}

#[test]
fn a_batch_is_verified_against_the_vault_as_of_its_date() {
    let (_world, vault) = two_days_of_sales();
    let rows = [["ann", "tea", "10"], ["bob", "tea", "3"]];

    let findings = lines(|out| vault.verify_against("pos", &sales_on(1, &rows), out));
    assert!(findings.contains(&"link_sale,ok,2 rows".into()));

    let outdated = vault.verify_against("pos", &sales_on(2, &rows), &mut Rows::default());
    assert_matches!(
        outdated.unwrap_err().refusal(),
        Some(Refusal::CheckFailed(_))
    );
}
