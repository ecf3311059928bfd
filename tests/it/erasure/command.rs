//! How `erase` takes its keys, what it refuses, and that it lands whole or not at all.

use nix::sys::signal::Signal;

use super::{ERASE, MODEL, assert_gone, deliver, loaded};
use crate::support::{Run, Things, World, everything, send_signal, wait_until};

#[test]
fn nothing_is_written_for_a_slip_a_dry_run_or_no_answer() {
    let world = loaded();
    let before = everything(&world.session, "vault");

    world
        .run("erase customer C1 C7 --reason r --yes")
        .refused(&["never seen", "C7"]);
    world.run("erase customer C1 --yes").ends(2, &["--reason"]);
    world
        .run("erase customer C1 --reason r")
        .ends(2, &["link_sale: 3 rows would change", "--yes"]);
    assert!(
        world
            .csv("erase customer C1 --reason r --dry-run")
            .contains("sat_a,1")
    );

    world.edit("{ personal: customer }", "text");
    world.run(ERASE).ends(2, &["personal: customer"]);

    assert_eq!(everything(&world.session, "vault"), before);
}

#[test]
fn many_keys_come_from_a_file_and_a_lift_lets_later_values_in() {
    let world = loaded();
    world.write("keys.csv", "\u{feff}C1\r\n\r\n C2 \r\n");

    world
        .run("erase customer --keys keys.csv --reason r --yes")
        .ok();
    assert_gone(&world, &["Zebedee", "Other"]);

    world
        .run("erase customer C2 --lift --reason consent --yes")
        .ok();
    world
        .run("erase customer C2 --lift --reason consent --yes")
        .refused(&["no erasure"]);
    deliver(&world, 5, "Quince Lane");
    world.run("run").ok();

    assert_gone(&world, &["Zebedee"]);
    assert_eq!(
        world.q("select name from sat_a_history where k = 'C2' order by ldts"),
        "∅; Other"
    );
}

#[test]
fn a_line_of_spaces_in_a_file_of_keys_is_blank() {
    let world = Things::default()
        .columns("k: text, v: { personal: thing }")
        .world();
    world.load("src", 1, "k,v / A,Ada / B,Ben / C,Cy").ok();

    world.write("keys", "A\n \t \r\nB\n");
    world
        .run("erase thing --keys keys --reason request --yes")
        .ok();
    assert_eq!(
        world.q("select v from sat_thing_current order by k"),
        "∅; ∅; Cy"
    );
}

#[test]
fn an_erasure_that_is_killed_leaves_no_trace() {
    let world = loaded();
    let before = everything(&world.session, "vault");

    for table in [
        "journal_blocks",
        "link_sale",
        "restated_rows",
        "dim_customer",
    ] {
        let (child, holder) = world.stall(table, &mut world.command(ERASE));
        send_signal(&child, Signal::SIGKILL);
        assert_eq!(Run::wait(child).status, None);
        drop(holder);
        wait_until("the statement has ended", || world.waiting() == 0);

        assert!(everything(&world.session, "vault") == before, "{table}");
    }

    world.run(ERASE).ok();
    assert_gone(&world, &["Zebedee", "Quince"]);
}

#[test]
fn what_the_figures_depend_on_cannot_be_personal() {
    for (from, to, words) in [
        (
            "columns: [address, price]",
            "columns: [address, price], measures: { paid: price }",
            "measure `paid`",
        ),
        (
            "delivery: snapshot",
            "delivery: snapshot\n    order_by: price",
            "order_by",
        ),
        ("key: k }", "key: [k, price] }", "token"),
        ("snapshot", "snapshot", "an amount of `sale`"),
        (
            "name: { personal: customer }",
            "name: { personal: client }",
            "no key of a hub `client`",
        ),
    ] {
        let world = World::new(&MODEL.replace(
            "price: integer",
            "price: { type: integer, personal: customer }",
        ));
        world.edit(from, to);
        if words == "token" {
            world.edit("[address, price]", "[address]");
        }

        world.run("check").ends(2, &[words]);
    }
}
