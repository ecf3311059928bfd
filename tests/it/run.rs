//! `rawvault run`: what is pending, in which order, and what holds it back.

use crate::support::{Run, SALES, Sales, Session, Things, World, wait_until};

const LEDGER: &str = "select source, ldts from loads order by ldts, source";

fn two_sources() -> World {
    World::new(
        "
sources:
  a: { delivery: snapshot, files: 'a_{ldts}.csv', columns: { k: integer } }
  b: { delivery: snapshot, files: '{ldts}/b*.csv', columns: { j: integer } }
hubs: { a: { key: k, from: a }, b: { key: j, from: b } }
",
    )
}

#[test]
fn a_refused_batch_holds_back_only_its_own_source() {
    let world = two_sources();

    for (name, text) in [
        ("a_2024-01-03.csv", "k\n3"),
        ("a_20240101.csv", "k\n1"),
        ("a_2024-01-02.csv", "k\nx"),
        ("2024-01-04/b1.csv", "j\n1"),
        ("2024-01-04/b2.csv", "j\n2"),
    ] {
        world.write(name, text);
    }

    world
        .run("run")
        .refused(&["a_2024-01-02.csv:2", "held back", "a_2024-01-03.csv"]);
    assert_eq!(world.q(LEDGER), "a t1; b t4");

    world.write("a_2024-01-02.csv", "k\n2");
    world.run("run").ok();
    assert_eq!(world.q(LEDGER), "a t1; a t2; a t3; b t4");
    assert_eq!(world.run("run").ends(0, &["nothing to load"]), "");
}

#[test]
fn a_file_that_has_changed_or_come_late_is_reported() {
    let world = two_sources();
    world.write("a_2024-01-02.csv", "k\n1");

    world.run("run").ok();
    world.write("a_2024-01-02.csv", "k\n1");
    world.run("run").ok();
    world.write("a_2024-01-02.csv", "k\n2");
    world.write("a_2024-01-03.csv", "k\n3");
    world
        .run("run")
        .refused(&["a_2024-01-02.csv has changed since load 1"]);
    assert_eq!(world.q(LEDGER), "a t2; a t3");

    world.write("a_2024-01-02.csv", "k\n1");
    world.write("a_2024-01-01.csv", "k\n0");
    world.run("run").ends(0, &["it is late"]);

    world.write("a_31-01-2024.csv", "k\n0");
    world.run("run").refused(&["a_31-01-2024.csv", "rename"]);
}

#[test]
fn a_marker_file_says_when_a_delivery_is_complete() {
    let world = Sales::default().setting("ready: '{file}.done'").world();
    world.write("pos_2024-01-01.csv", "c,p,price\na,p,1\n");

    world
        .run("run")
        .ends(0, &["waits for", "pos_2024-01-01.csv.done"]);

    world.write("pos_2024-01-02.csv", "c,p,price\na,p,1\n");
    world.write("pos_2024-01-02.csv.done", "");
    world.run("run").refused(&["holds back"]);
    assert_eq!(world.q(LEDGER), "");

    world.write("pos_2024-01-01.csv.done", "");
    world.run("run").ok();
    assert_eq!(world.q(LEDGER), "pos t1; pos t2");
}

#[test]
fn a_file_that_changes_while_it_is_read_is_refused() {
    let world = World::new(SALES);
    world.run("migrate").ok();
    world.write("pos_2024-01-01.csv", "c,p,price\na,p,1\n");
    let holder = Session::new(&world.url);
    holder.rows("begin; lock table vault_format");

    let child = world
        .command("load pos pos_2024-01-01.csv")
        .spawn()
        .unwrap();
    wait_until("the load has opened its file", || world.waiting() > 0);
    world.write("pos_2024-01-01.csv", "c,p,price\na,p,1\nb,p,2\n");
    drop(holder);
    Run::wait(child).refused(&["changed while it was read"]);
}

#[test]
fn a_file_with_no_date_is_loaded_whenever_it_differs() {
    for delivery in ["snapshot", "delta"] {
        let world = Things::default()
            .delivery(delivery)
            .setting("files: '${NAME}.csv'")
            .world();

        world.run("run").ends(2, &["--var NAME="]);

        for value in ["1", "1", "2", "1"] {
            world.write("in.csv", format!("k,v\na,{value}\n"));
            world.run("run --var NAME=in").ok();
        }

        assert_eq!(
            world.q("select v, load_id from sat_thing_history order by ldts"),
            "1 1; 2 2; 1 3"
        );
    }
}

#[test]
fn run_skips_only_the_content_that_was_undone() {
    let world = World::new(SALES);
    world.write("pos_2024-01-01.csv", "c,p,price\na,p,1\n");

    world.run("run").ok();
    world.run("undo 1 --yes").ok();
    world.write("pos_2024-01-01.csv", "c;p;price\na;p;1,0\n");
    world.run("run").ends(0, &["skipped", "undone"]);
    assert_eq!(world.q("select count(*) from link_sale"), "0");

    world.write("pos_2024-01-01.csv", "c,p,price\na,p,2\n");
    world.run("run").ok();
    assert_eq!(world.q("select ldts, price from link_sale"), "t1 2.00");
    world.verify();
}

#[test]
fn a_delta_that_was_undone_for_a_late_one_is_not_passed_over() {
    let world = Things::default()
        .delivery("delta")
        .setting("files: '{ldts}.csv'")
        .world();
    world.write("2024-01-02.csv", "k,v\nb,2\n");

    world.run("run").ok();
    world.run("undo 1 --yes").ok();
    world.write("2024-01-01.csv", "k,v\na,1\n");
    world.write("2024-01-03.csv", "k,v\nc,3\n");
    world
        .run("run")
        .refused(&["load 1 was undone", "held back"]);

    world.run("load src 2024-01-02.csv").ok();
    world.run("run").ok();
    assert_eq!(world.csv("export src"), "k,v / a,1 / b,2 / c,3");
}
