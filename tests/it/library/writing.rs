//! Drafting a model, migrating, running, backfilling and rebuilding.

use std::sync::{Arc, Mutex};

use rawvault::{EntryStatus, Event, Loads, Model, Options, Progress, RunOptions, Status, draft};

use super::open;
use crate::support::{SALES, World};

const TOWNS: &str = "
sources:
  crm: { delivery: snapshot, files: '${REGION}_{ldts}.csv', columns: { k: text, town: text } }
hubs: { person: { key: k } }
satellites:
  person: { of: person, from: crm, columns: [town] }
";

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
