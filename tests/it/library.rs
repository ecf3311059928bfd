//! The public API, as a program uses it, and `--verbose`, which shows the library's spans.

use std::error::Error as _;
use std::io;
use std::sync::{Arc, Mutex};

use rawvault::{
    Answer, Balance, Batch, Diff, EntryStatus, ErrorKind, Event, Export, Heading, History, Ldts,
    Loads, Model, Options, Progress, Refusal, Rows, RunOptions, Status, Vault, Verify, draft,
};

use crate::support::{Run, SALES, World, day, server};

const TOWNS: &str = "
sources:
  crm: { delivery: snapshot, files: '${REGION}_{ldts}.csv', columns: { k: text, town: text } }
hubs: { person: { key: k } }
satellites:
  person: { of: person, from: crm, columns: [town] }
";

fn open(world: &World) -> Vault {
    let model = Model::open(world.folder.path()).unwrap();

    Vault::open(model, &world.url, Options::default()).unwrap()
}

fn instant(day_of_month: u32) -> Ldts {
    day(day_of_month).parse().unwrap()
}

fn sales_on(day_of_month: u32, rows: &[[&str; 3]]) -> Batch {
    let rows = rows.iter().map(|row| row.map(Some));

    Batch::from_rows(&["c", "p", "price"], rows).ldts(instant(day_of_month))
}

/// On the second day Ann's price changes, Bob's sale is gone, and Cy's is new.
fn two_days_of_sales() -> (World, Vault) {
    let world = World::new(SALES);
    let vault = open(&world);

    let first = sales_on(1, &[["ann", "tea", "10"], ["bob", "tea", "3"]]);
    let second = sales_on(2, &[["ann", "tea", "12"], ["cy", "mug", "5"]]);
    vault.load("pos", &first).unwrap();
    vault.load("pos", &second).unwrap();

    (world, vault)
}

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
fn a_database_with_no_vault_has_no_records_and_a_migration_to_run() {
    let world = World::new(SALES);
    let vault = open(&world);

    assert_eq!(vault.loads(&Loads::all()).unwrap(), []);
    assert_eq!(vault.refusals(&Loads::all()).unwrap(), []);
    assert!(vault.migration_script().unwrap().is_some());

    vault.migrate().unwrap();
    assert_eq!(vault.migration_script().unwrap(), None);
}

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
    assert!(matches!(empty.refusal(), Some(Refusal::Shrunk { .. })));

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
    assert!(matches!(
        again.refusal(),
        Some(Refusal::AlreadyUndone { undone_by: 3, .. })
    ));

    let no_key = ask(History::of("customer", ["zoe"]));
    assert!(matches!(no_key.refusal(), Some(Refusal::Unanswerable(_))));

    let no_hub = ask(History::of("shop", ["ann"]));
    assert_eq!(no_hub.kind(), ErrorKind::Usage);
    assert_eq!(no_hub.refusal(), None);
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
    assert!(matches!(
        outdated.unwrap_err().refusal(),
        Some(Refusal::CheckFailed(_))
    ));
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
fn a_run_takes_options_and_tells_its_events_and_progress() {
    let world = World::new(TOWNS);
    world.write("north_2024-01-01.csv", "k,town\nann,Hull\n");

    let written_tables = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&written_tables);
    let vault = open(&world).on_progress(move |progress| {
        if let Progress::Writing { table } = progress {
            heard.lock().unwrap().push(table.to_owned());
        }
    });

    let statuses = |options: &RunOptions| {
        let mut statuses = Vec::new();
        let on_event = |event| match event {
            Event::Loaded(loaded) => statuses.push(loaded.status),
            Event::Failed { error, .. } => panic!("{error}"),
            _ => {}
        };
        vault.run_with(options, on_event).unwrap();
        statuses
    };
    let north = RunOptions::default().variable("REGION", "north");

    assert_eq!(statuses(&north.clone().dry_run(true)), [Status::DryRun]);
    assert_eq!(statuses(&north), [Status::Loaded]);
    let written_tables = written_tables.lock().unwrap();
    assert!(written_tables.contains(&"sat_person".into()));
}

#[test]
fn an_element_that_was_added_later_is_backfilled_once() {
    let world = World::new(TOWNS);
    world.load("crm", 1, "k,town,age / ann,Hull,30").ok();
    let added = "  home: { of: person, from: crm, columns: [town] }\n";
    world.write("model.yml", format!("{TOWNS}{added}"));
    let vault = open(&world);

    let notes = |name| vault.backfill(name, None).unwrap().notes;
    assert_eq!(
        notes("home"),
        ["fill sat_home from the journal of 1 load, as entry 2"]
    );
    assert_eq!(notes("home"), [""; 0]);

    world.edit("town: text", "town: text, age: integer");
    world.write(
        "model.yml",
        world.read("model.yml") + "  age: { of: person, from: crm, columns: [age] }\n",
    );
    let vault = open(&world);

    let entry = vault.backfill("age", Some("new")).unwrap().entry.unwrap();
    assert_eq!(entry.status, EntryStatus::Backfill);
    assert_eq!(entry.written["sat_age"], 1);
    assert_eq!(vault.backfill("age", None).unwrap().entry, None);
}

#[test]
fn an_example_is_written_run_and_rebuilt() {
    let world = World::new("");
    draft::from_example("sales", world.folder.path()).unwrap();
    let vault = open(&world);
    assert!(vault.run().unwrap().iter().all(Result::is_ok));

    world.q("delete from dim_customer");
    let rebuilt = vault.rebuild("customer", None).unwrap();

    assert_eq!(rebuilt[0].table, "dim_customer");
    assert!(rebuilt[0].rows_written > 0);
    vault.verify().unwrap();
}

#[test]
fn a_drafted_model_is_outlined_with_no_database() {
    let folder = tempfile::tempdir().unwrap();
    let sample = folder.path().join("people_2024-01-01.csv");
    std::fs::write(&sample, "id,town\n1,Hull\n2,Hull\n").unwrap();

    let drafted = draft::from_samples(
        &[sample],
        folder.path(),
        &draft::Settings::default(),
        &Options::default(),
    )
    .unwrap();
    let model = Model::open(drafted.path).unwrap();

    let tables = model.table_outlines();
    let names: Vec<&str> = tables.iter().map(|outline| &*outline.table).collect();
    assert_eq!(names, ["hub_people", "sat_people_details"]);
    assert_eq!(tables[1].kind, "satellite");
    assert_eq!(tables[1].from, ["people"]);
    assert_eq!(
        model.source_outlines(),
        [model.source_outline("people").unwrap()]
    );
    assert!(
        model
            .mermaid()
            .contains("hub_people --- sat_people_details")
    );
}

#[test]
fn verbose_shows_steps_and_statements_with_their_times() {
    let world = World::new(SALES);
    let run = world.load("pos -v", 1, "c,p,price / a-customer,tea,1");
    let log = run.err.clone();
    run.ok();

    let timed = || log.lines().filter(|line| line.contains("time.busy="));
    assert!(timed().any(|line| line.contains("statement{sql=")), "{log}");
    assert!(timed().any(|line| !line.contains("statement")), "{log}");
    assert!(!log.contains("a-customer"), "{log}");

    let quiet = world.load("pos", 2, "c,p,price / a-customer,tea,2");
    assert!(!quiet.err.contains("time.busy="));
}

#[test]
fn verbose_shows_no_password_from_a_connection_or_from_a_users_sql() {
    const SECRET: &str = "s3cr3t-in-sql";

    let world = World::new(&format!(
        "
sources:
  here:
    delivery: delta
    query: select 'a' as k where '{SECRET}' <> ''
    columns: {{ k: text }}
  there:
    delivery: delta
    connection: ${{OTHER_DB}}
    query: select 'b' as k where '{SECRET}' <> ''
    columns: {{ k: text }}
hubs: {{ thing: {{ key: k, from: [here, there] }} }}
"
    ));

    // A server that asks for no password ignores the one that it is given.
    let config: tokio_postgres::Config = world.url.parse().unwrap();
    let password = config.get_password().unwrap_or(b"s3cr3t-in-url");
    let password = std::str::from_utf8(password).unwrap();
    let connection = server::with(&world.url, &[("password", password)]);

    let query = format!("select length('{SECRET}')");
    for arguments in [&["run"][..], &["sql", &query]] {
        let mut command = world.command("--verbose");
        command.args(arguments);
        command.env("RAWVAULT_DB", &connection);
        command.env("OTHER_DB", &connection);

        let run = Run::of(&mut command);
        assert!(!run.err.contains(SECRET), "{}", run.err);
        assert!(!run.err.contains(password), "{}", run.err);
        run.ends(0, &["statement{sql="]);
    }
}
