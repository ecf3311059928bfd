//! History is computed once: a restatement writes its difference from the tables, and `verify` reports it.

use std::process::Command;

use crate::support::{Run, Things, World};

const PLACEHOLDERS: &str = "
sources:
  s:
    delivery: cdc
    unchanged: '~'
    operation: { column: op, delete: D, of: o }
    order_by: lsn
    columns: { op: text, lsn: integer, ord: text, status: text, note: text }
hubs: { o: { key: ord } }
satellites: { a: { of: o, from: s, columns: [status, note] } }";

const REPORTS: &str = "
sources: { s: { delivery: snapshot, columns: { k: text, boss: text, mentor: text } } }
hubs: { c: { key: k, from: s } }
links: { reports: { from: s, hubs: [c, { hub: c, as: above, key: boss }] } }";

fn event(world: &World, arguments: &str, day: u32, event: &str) -> Run {
    world.load(arguments, day, &format!("op,lsn,ord,status,note / {event}"))
}

#[track_caller]
fn verify_finds(world: &World, words: &[&str]) {
    let report = world.run("verify").ends(1, &["verify found"]);
    for word in words {
        assert!(report.contains(word), "no {word:?} in\n{report}");
    }
}

#[test]
fn a_correction_leaves_the_rows_that_it_does_not_change_where_they_are() {
    let world = Things::default().world();
    world.loads("src", "k,v", &["A,1", "A,2", "A,3"]);
    let others = "select xmin, ctid, v from sat_thing where v in ('1', '3') order by v";
    let before = world.q(others);

    world.load("src --replace", 2, "k,v / A,7").ok();
    assert_eq!(world.q(others), before);

    world.run("rebuild hub_thing").ok();
    assert_eq!(world.q(others), before);
    assert_eq!(
        world.q("select v from sat_thing_history order by ldts"),
        "1; 7; 3"
    );
    world.verify();
}

#[test]
fn verify_finds_a_history_that_a_changed_role_key_has_split_and_rebuild_mends_it() {
    let world = World::new(REPORTS);
    world.load("s", 1, "k,boss,mentor / A,X,Y").ok();
    world.edit("key: boss", "key: mentor");

    // Format 2 did not record what a table's keys are made of, and so took this change.
    world.q("update vault_elements set shape = shape - 'meaning'");
    world.load("s", 2, "k,boss,mentor / A,X,Y").ok();

    verify_finds(
        &world,
        &[
            "link_reports",
            "mentor=\"Y\"",
            "2024-01-01",
            "not in the vault",
            "no batch gives",
        ],
    );

    world.run("rebuild link_reports").ok();
    assert_eq!(
        world.q("select k, mentor, extract(day from ldts) from link_reports_current"),
        "A Y 1"
    );
    world.verify();
}

#[test]
fn verify_names_the_column_with_its_stored_and_its_right_value() {
    let world = Things::default().world();
    world.loads("src", "k,v", &["A,1", "A,2"]);
    world.q("update sat_thing set v = '2000' where v = '2'");

    verify_finds(
        &world,
        &[
            "k=\"A\" at 2024-01-02",
            "`v` is \"2000\", and should be \"2\"",
        ],
    );
}

#[test]
fn a_value_in_a_ghost_row_is_an_edit() {
    let world = Things::default().world();
    world.loads("src", "k,v", &["A,1"]);
    world.q("update sat_thing set v = '5' where load_id = 0");

    verify_finds(&world, &["ghost"]);
    world.run("rebuild sat_thing").ok();
    world.verify();
}

#[test]
fn a_position_that_was_deleted_by_hand_is_found_and_rebuilt() {
    let world = World::new(PLACEHOLDERS);
    event(&world, "s", 1, "I,1,O1,new,x").ok();
    event(&world, "s", 2, "U,5,O1,new,x").ok();
    world.q("delete from positions");

    verify_finds(&world, &["positions", "1 key"]);
    world.run("rebuild sat_a").ok();
    event(&world, "s", 3, "U,3,O1,stale,x").ok();
    assert_eq!(world.q("select status from sat_a_current"), "new");
    world.verify();
}

#[test]
fn an_event_that_an_as_before_has_overtaken_is_refused_until_it_is_put_in_its_place() {
    let world = World::new(PLACEHOLDERS);
    event(&world, "s", 1, "I,1,O1,new,first").ok();
    event(&world, "s", 3, "U,4,O1,paid,~").ok();
    event(&world, "s", 4, "I,1,O1,new,first / U,2,O1,packed,first").ok();

    event(&world, "s", 5, "U,3,O1,new,second").refused(&["as before", "--late"]);
    event(&world, "s --late", 2, "U,3,O1,new,second").ok();
    assert_eq!(
        world.q("select status, note from sat_a_current"),
        "paid second"
    );
    world.verify();
}

#[test]
fn a_truncate_ends_every_row_of_a_stream_that_is_ordered_by_its_lines() {
    let world = World::new(
        &PLACEHOLDERS
            .replace("order_by: lsn", "order_by: $line")
            .replace("delete: D", "delete: D, truncate: T"),
    );
    event(&world, "s", 1, "I,1,O1,new,first").ok();
    event(&world, "s", 2, "T,2,,,").ok();

    assert_eq!(world.q("select count(*) from sat_a_current"), "0");
    world.verify();
}

#[test]
fn a_link_that_comes_back_finds_its_keys_in_a_rebuilt_hub() {
    let world = World::new(REPORTS);
    world.load("s", 1, "k,boss,mentor / A,X,Y").ok();

    let (without_link, _) = REPORTS.split_once("links:").unwrap();
    world.write("model.yml", without_link);
    world.run("rebuild hub_c").ok();

    world.write("model.yml", REPORTS);
    world.run("migrate").ok();
    assert_eq!(world.q("select k, boss from link_reports_current"), "A X");
    world.verify();
}

#[test]
fn open_files_do_not_grow_with_history() {
    let world = Things::default()
        .setting("ldts: at")
        .columns("k: text, v: text, at: date")
        .world();
    let mut rows = String::from("k,v,at\n");
    for year in 1901..2000 {
        rows.extend((0..300).map(|key| format!("K{key},{year}{key:0300},{year}-01-01\n")));
    }
    world.write("all.csv", rows);
    world.run("load src all.csv").ok();

    let rebuild = world.command("rebuild hub_thing --memory 16MB --threads 2");
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -n 96 && exec \"$@\"", "sh"])
        .arg(rebuild.get_program())
        .args(rebuild.get_args())
        .env("RAWVAULT_DB", &world.url)
        .current_dir(world.folder.path());
    Run::of(&mut limited).ok();
}

#[test]
fn a_restated_row_keeps_a_json_null_apart_from_no_value() {
    let world = Things::default().columns("k: text, v: jsonb").world();
    world.load("src", 1, "k,v / A,null / B,").ok();
    let then = world.csv("diff sat_thing --load 1");

    world.load("src --replace", 1, "k,v / A,1 / B,1").ok();
    assert_eq!(world.csv("diff sat_thing --load 1 --known-at 1"), then);
    world.verify();
}

#[test]
fn fewer_columns_in_an_export_are_not_fewer_rows() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { k: text, item: text, qty: integer } } }
hubs: { c: { key: k } }
satellites: { a: { of: c, from: s, kind: multi_active, columns: [item, qty] } }",
    );
    world
        .load("s", 1, "k,item,qty / A,tea,5 / A,mug,5 / A,mug,5")
        .ok();

    assert_eq!(world.csv("export s --columns k,qty"), "k,qty / A,5 / A,5");
}

#[test]
fn an_export_that_would_give_an_ended_version_asks_for_the_sources_key() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { ord: text, cust: text, status: text } } }
hubs: { o: { key: ord }, c: { key: cust } }
links: { placed: { from: s, hubs: [o, c] } }
satellites: { a: { of: o, from: s, columns: [status] } }",
    );
    world.loads("s", "ord,cust,status", &["O1,C1,new", "O1,C2,paid"]);
    world
        .run("export s --columns ord")
        .ends(2, &["sat_a", "`key: [columns]`", "[ord]"]);

    world.edit("delivery: delta", "delivery: delta, key: [ord]");
    assert_eq!(world.csv("export s"), "ord,cust,status / O1,C2,paid");
}

#[test]
fn a_correction_keeps_the_positions_of_a_stream_that_feeds_only_keys() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    unchanged: '~'
    operation: { column: op, delete: D, of: o }
    order_by: lsn
    columns: { op: text, lsn: integer, ord: text, status: text, note: text }
hubs: { o: { key: ord, from: s }, n: { key: [status, note], from: s } }",
    );
    event(&world, "s", 1, "I,1,O1,new,x").ok();
    event(&world, "s", 2, "U,2,O1,new,x").ok();
    event(&world, "s --replace", 2, "U,3,O1,new,x").ok();

    event(&world, "s", 3, "U,4,O1,paid,~").ok();
    let keys = "select status, note from hub_n where load_id > 0 order by 1, 2";
    assert_eq!(world.q(keys), "new x; paid x");

    event(&world, "s --replace", 2, "U,3,O1,new,y").ok();
    assert_eq!(world.q(keys), "new x; new y; paid y");
    world.verify();
}

#[test]
fn a_backfill_refuses_lines_that_now_have_other_keys() {
    let model = "sources:
  s: { delivery: snapshot, files: 's_{ldts}.csv', columns: { k: { type: text, header: a } } }
hubs: { c: { key: k, from: s } }";
    let world = World::new(model);
    world.write("s_2024-01-01.csv", "a,b,v\nA,B,1\n");
    world.run("run").ok();

    let with_value = model.replace("header: a }", "header: b }, v: text");
    let satellite = "\nsatellites: { a: { of: c, from: s, columns: [v] } }";
    world.write("model.yml", with_value + satellite);
    world.run("run --backfill a").refused(&["no longer give"]);
}

#[test]
fn an_export_does_not_take_a_quarantined_row_with_a_new_partner_for_a_deletion() {
    let world = World::new(
        "sources:
  s: { delivery: snapshot, on_bad_row: quarantine, columns: { ord: text, cust: text, v: integer } }
hubs: { o: { key: ord }, c: { key: cust } }
links: { placed: { from: s, hubs: [o, c] } }
satellites: { a: { of: o, from: s, columns: [v] }, e: { of: placed, from: s } }",
    );
    world.loads(
        "s",
        "ord,cust,v",
        &["1,C1,1 / 2,C1,2", "1,C1,bad / 2,C1,2 / 3,C3,bad"],
    );
    assert_eq!(world.csv("export s"), "ord,cust,v / 1,C1,1 / 2,C1,2");

    world.load("s", 3, "ord,cust,v / 1,C2,bad / 2,C1,2").ok();
    world
        .run("export s")
        .ends(2, &["sat_a", "quarantine", "[ord]"]);

    world.edit("delivery: snapshot", "delivery: snapshot, key: [ord]");
    assert_eq!(world.csv("export s"), "ord,cust,v / 1,C1,1 / 2,C1,2");
}

#[test]
fn a_newer_table_does_not_change_an_export_that_is_known_at_an_older_entry() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { ord: text, cust: text, v: integer } } }
hubs: { o: { key: ord }, c: { key: cust, from: s } }
satellites: { a: { of: o, from: s, columns: [v] } }",
    );
    world.loads("s", "ord,cust,v", &["1,C1,1 / 2,C1,2", "2,C1,5"]);
    let then = world.csv("export s --known-at 2");

    let sets = "satellites: { m: { of: c, from: s, kind: multi_active, columns: [ord, v] }, ";
    world.edit("satellites: { ", sets);
    world.run("migrate").ok();
    world
        .run("export s --known-at 2")
        .ends(2, &["sat_m", "`key: [columns]`", "[ord]"]);

    world.edit("delivery: delta", "delivery: delta, key: [ord]");
    assert_eq!(world.csv("export s --known-at 2"), then);
}

#[test]
fn an_export_keeps_a_row_whose_date_has_moved_out_of_a_rolling_window() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, window: { column: at, last: 10d }, columns: { k: text, at: date } } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [at] } }",
    );
    world
        .load("s", 1, "k,at / A,2023-12-30 / B,2023-12-30")
        .ok();

    world
        .load("s", 2, "k,at / A,2023-12-30 / B,2023-11-01")
        .ok();
    assert_eq!(world.csv("export s"), "k,at / A,2023-12-30 / B,2023-12-30");

    world.load("s", 3, "k,at / A,2023-12-30").ok();
    assert_eq!(world.csv("export s"), "k,at / A,2023-12-30");
    assert_eq!(world.q("select k from sat_a_current"), "A");
}

#[test]
fn an_export_has_the_whole_set_of_a_sources_key() {
    let world = World::new(
        "
sources: { s: { delivery: delta, key: k, order_by: at, columns: { k: text, at: integer, v: text } } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, kind: multi_active, set: batch, columns: [v] } }",
    );
    world.load("s", 1, "k,at,v / A,1,x / A,2,y").ok();

    world.load("s", 2, "k,at,v / A,3,x / A,4,z").ok();

    assert_eq!(world.csv("export s --columns k,v"), "k,v / A,x / A,z");
}
