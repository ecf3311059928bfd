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
        .refused(&["--since-close"]);
    world.run(close).ok();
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
