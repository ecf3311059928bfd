//! `purge`.

use crate::support::{World, everything};

const MODEL: &str = "
sources:
  s: { files: 'd_{ldts}.csv', delivery: snapshot, columns: { k: text, street: text, price: integer, sold: date } }
hubs: { k: { key: k } }
links: { sale: { kind: counter, from: s, hubs: [k], columns: [price, sold], period: sold } }
satellites: { a: { of: k, from: s, columns: [street] } }
dimensions: { k: { from: a } }
";

const PURGE: &str = "purge --before 2024-01-03 --reason old";

fn loaded() -> World {
    let world = World::new(MODEL);
    let days = [
        (1, "A,Quince Lane,10,2023-12-01\nGone,Elm Row,1,2023-12-01"),
        (2, "A,Mill Lane,12,2023-12-01"),
        (4, "A,Mill Lane,15,2023-12-01"),
    ];

    for (day, rows) in days {
        world.write(
            &format!("d_2024-01-0{day}.csv"),
            format!("k,street,price,sold\n{rows}\n"),
        );
    }
    world.run("run").ok();
    world
}

fn purge(world: &World) {
    world.run(&format!("{PURGE} --yes")).ok();
    world.verify();
}

#[test]
fn what_had_ended_is_gone_and_later_answers_stay() {
    let world = loaded();
    let current_sk = "select sk from dim_k where is_current and k = 'A'";
    let sk = world.q(current_sk);

    purge(&world);
    world.run("run").ok();

    let stored = everything(&world.session, "vault");
    assert!(
        !stored.contains("Quince") && !stored.contains("Gone"),
        "{stored}"
    );
    assert_eq!(
        world.csv("balance sale --sum price --as-of 2024-01-03"),
        "rows,price / 1,12"
    );
    assert_eq!(
        world.csv("balance sale --sum price --as-of 2024-01-04"),
        "rows,price / 1,15"
    );
    assert_eq!(world.q(current_sk), sk);
}

#[test]
fn nothing_can_be_asked_of_the_purged_time_or_written_into_it() {
    let world = loaded();
    purge(&world);
    let before = world.state();

    for command in [
        "export s --as-of 2024-01-01",
        "balance sale --as-of 2024-01-01",
        "balance sale --known-at 3",
        "undo 2 --yes",
        "load s d_2024-01-04.csv --ldts 2023-12-31 --late",
    ] {
        let run = world.run(command);
        assert!(
            run.status != Some(0) && run.err.contains("purge"),
            "{command}: {run:?}"
        );
    }
    assert_eq!(world.state(), before);
}

#[test]
fn a_dry_run_and_no_answer_write_nothing() {
    let world = loaded();
    let before = everything(&world.session, "vault");

    assert!(world.csv(&format!("{PURGE} --dry-run")).contains("sat_a,3"));
    world.run(PURGE).ends(2, &["--yes"]);
    assert_eq!(everything(&world.session, "vault"), before);
}

#[test]
fn it_waits_until_a_change_to_a_closed_period_is_accepted() {
    let world = loaded();
    let close = "close sale --through 2023-12-31 --reason checked";
    world.run(close).ok();
    world
        .load("s", 5, "k,street,price,sold / A,Mill Lane,16,2023-12-01")
        .ends(4, &["closed"]);

    world
        .run(&format!("{PURGE} --yes"))
        .refused(&["--since-close", "--accept"]);
    world.run(close).ends(4, &["--accept"]);
    world.run(&format!("{PURGE} --yes")).refused(&["--accept"]);

    world.run("close sale --accept --reason checked").ok();
    purge(&world);
}

#[test]
fn a_stale_event_does_not_bring_back_a_key_that_was_deleted_before_the_purge() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    order_by: n
    operation: { column: op, delete: D, of: k }
    columns: { op: text, n: integer, k: text, v: text }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [v] } }",
    );
    world.loads("s", "op,n,k,v", &["I,1,Gone,x / I,2,B,y", "D,5,Gone,"]);

    purge(&world);
    assert!(!everything(&world.session, "vault").contains("Gone"));

    world.load("s", 4, "op,n,k,v / U,3,Gone,z / U,6,B,w").ok();
    assert_eq!(world.q("select k, v from sat_a_current"), "B w");
    world.verify();
}

#[test]
fn a_transactional_row_stays_though_its_snapshot_has_lost_it() {
    let world = World::new(
        "sources: { s: { delivery: snapshot, columns: { k: text, n: integer, amount: integer } } }
hubs: { k: { key: k } }
links: { paid: { kind: transactional, from: s, hubs: [k], key: n, columns: [amount] } }",
    );
    world.loads("s", "k,n,amount", &["A,1,10", "B,2,5"]);

    purge(&world);
    world.run("rebuild link_paid").ok();
    assert_eq!(world.csv("balance paid --sum amount"), "rows,amount / 2,15");
}

/// A stream of orders, with a satellite of their notes.
fn stream(settings: &str) -> World {
    World::new(&format!(
        "sources:
  s:
    delivery: cdc
    order_by: n
    operation: {{ column: op, delete: D, of: k }}
    {settings}
    columns: {{ op: text, n: integer, k: text, note: text, amount: integer }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ a: {{ of: k, from: s, columns: [note] }} }}"
    ))
}

const EVENT: &str = "op,n,k,note,amount";

#[test]
fn export_leaves_out_a_stale_event_of_a_purged_key() {
    let world = stream("");
    world.loads("s", EVENT, &["I,1,A,a,1 / I,2,B,b,1", "D,4,B,,"]);
    purge(&world);

    world
        .load("s", 4, &format!("{EVENT} / I,2,B,b,1 / U,5,A,c,1"))
        .ok();
    assert_eq!(world.csv("export s"), "k,note,amount / A,c,1");
}

#[test]
fn a_column_that_a_satellite_gains_afterwards_is_filled() {
    let world = stream("");
    world.loads("s", EVENT, &["I,1,A,a,1", "U,2,A,a,7"]);
    purge(&world);

    world.edit("[note]", "[note, amount]");
    world.run("migrate").ok();
    assert_eq!(world.q("select note, amount from sat_a_history"), "a 7");
    world.verify();
}

#[test]
fn as_before_still_means_the_value_of_an_event_in_quarantine() {
    let world = stream("unchanged: same\n    on_bad_row: quarantine");
    world.load("s", 1, &format!("{EVENT} / I,1,A,old,5")).ok();
    world
        .load("s", 2, &format!("{EVENT} / U,3,A,new,bad / I,4,B,b,1"))
        .ends(0, &["quarantine"]);
    purge(&world);
    assert_eq!(
        world.q("select note from sat_a_current where k = 'A'"),
        "old"
    );

    world.load("s", 4, &format!("{EVENT} / U,5,A,same,6")).ok();
    assert_eq!(
        world.q("select note from sat_a_current where k = 'A'"),
        "new"
    );
    world.verify();
}

#[test]
fn a_rebuild_that_would_lose_a_purged_position_must_be_allowed() {
    let world = stream("");
    world.loads("s", EVENT, &["I,1,a,x,1 / I,2,b,y,1", "D,10,a,,"]);
    purge(&world);

    world.edit("key: k }", "key: k, ignore_case: true }");
    world
        .run("rebuild hub_k")
        .refused(&["stale event", "--allow-loss"]);
}

#[test]
fn an_incomplete_table_is_still_known_as_such() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { k: text, city: text } } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [city] } }",
    );
    world.load("s", 1, "k,city,zip / A,York,1").ok();
    world.edit("city: text", "city: text, zip: text");
    world.edit("[city]", "[city, zip]");
    world.load("s", 2, "k,city,zip / B,Hull,2").ok();

    world
        .run(&format!("{PURGE} --yes"))
        .ends(0, &["sat_a is incomplete"]);
    assert!(world.run("verify").ok().contains("incomplete"));
}

#[test]
fn no_old_value_stays_whose_person_could_no_longer_be_told() {
    for is_marked_first in [true, false] {
        let world = World::new(
"sources: { s: { delivery: snapshot, columns: { o: text, c: text, name: { personal: c }, note: text } } }
hubs: { o: { key: o }, c: { key: c } }
links: { placed: { from: s, hubs: [o, c] } }
satellites: { a: { of: o, from: s, untracked: [note] } }");
        let mark = || world.edit("note: text", "note: { personal: c }");
        let erase = "erase c C1 --reason asked --yes";

        if is_marked_first {
            mark();
        }
        world.loads(
            "s",
            "o,c,name,note",
            &["O1,C1,,Secret / O2,C1,,", "O1,C2,,Ben / O2,C1,,"],
        );
        purge(&world);

        if !is_marked_first {
            mark();
            world.run(erase).ends(4, &["sat_a.note", "purge again"]);
            purge(&world);
        }
        world.run(erase).ok();
        assert!(!everything(&world.session, "vault").contains("Secret"));
    }
}

#[test]
fn a_restated_deletion_from_after_the_date_keeps_no_old_value() {
    let world = World::new(MODEL);
    let stays = "k,street,price,sold / A,Mill Lane,1,2023-12-01";
    world
        .load("s", 1, &format!("{stays} / B,Quince Lane,98765,2023-12-01"))
        .ok();
    world.load("s", 4, stays).ok();
    world.run("close sale --through 2023-12-31").ok();
    world.load("s --late", 2, stays).ends(4, &["closed"]);
    world
        .run("close sale --through 2023-12-31 --reason checked")
        .ok();

    purge(&world);
    let stored = everything(&world.session, "vault");
    assert!(
        !stored.contains("Quince") && !stored.contains(": 98765"),
        "{stored}"
    );
    assert_eq!(
        world.csv("diff sale --since-close").matches(" / ").count(),
        0
    );
}

#[test]
fn the_undo_of_a_closed_links_only_load_can_be_accepted() {
    let world = World::new(MODEL);
    let close = "close sale --through 2023-12-31 --reason checked";
    world
        .load("s", 1, "k,street,price,sold / A,Mill Lane,1,2023-12-01")
        .ok();
    world.run(close).ok();
    world
        .run("undo 1 --yes --reason wrong")
        .ends(4, &["closed"]);

    world.run("close sale --accept --reason checked").ok();
    purge(&world);
}
