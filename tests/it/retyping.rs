//! A column's new type holds for a batch's rules too. A new type or kind misreads no old row.

use crate::support::{Things, World};

/// A counter link of `w` and `amount`. `settings` are further keys of the source.
fn world(ty: &str, settings: &str) -> World {
    World::new(&format!(
        "
sources: {{ s: {{ delivery: snapshot, {settings}, columns: {{ k: text, w: {ty}, amount: integer }} }} }}
hubs: {{ k: {{ key: k }} }}
links: {{ l: {{ kind: counter, from: s, hubs: [k], columns: [w, amount], measures: {{ amount: amount }} }} }}"
    ))
}

fn retype(world: &World, was: &str, ty: &str) {
    world.edit(&format!("w: {was}"), &format!("w: {ty}"));
    world.run("rebuild link_l").ok();
    world.verify();
}

#[test]
fn a_scope_that_was_emptied_stays_empty() {
    let world = world("text", "scope: w");
    world.load("s", 1, "k,w,amount / A,007,1 / B,008,100").ok();
    world
        .load("s --scope w=008 --allow-shrink", 2, "k,w,amount / A,007,1")
        .ok();

    retype(&world, "text", "integer");

    assert_eq!(world.csv("balance l"), "rows,amount / 1,1");
    assert_eq!(world.csv("export s"), "k,w,amount / A,7,1");
}

#[test]
fn a_window_of_local_times_starts_at_the_same_local_time() {
    let world = world(
        "timestamp",
        "timezone: America/New_York, window: { column: w }",
    );
    let december = "k,w,amount / A,2023-12-31T22:00:00,100";
    let january = "k,w,amount / B,2024-01-01T10:00:00,1";
    world.load("s --window 2023-12-01..", 1, december).ok();
    world.load("s --window 2024-01-01..", 2, january).ok();

    retype(&world, "timestamp", "timestamptz");

    assert_eq!(world.csv("balance l"), "rows,amount / 2,101");
}

#[test]
fn a_rolling_window_keeps_its_first_rows() {
    let world = world(
        "timestamp",
        "timezone: Europe/Berlin, window: { column: w, last: 10d }",
    );
    world
        .load("s", 11, "k,w,amount / A,2024-01-01T01:30:00,100")
        .ok();

    retype(&world, "timestamp", "timestamptz");

    assert_eq!(world.csv("balance l"), "rows,amount / 1,100");
}

#[test]
fn a_scope_that_does_not_fit_the_new_type_refuses_the_rebuild() {
    let world = world("text", "scope: w");
    world.load("s --scope w=web", 1, "k,w,amount / A,7,1").ok();

    world.edit("w: text", "w: integer");

    world
        .run("rebuild link_l")
        .refused(&["load 1", "\"web\"", "earlier type"]);
}

#[test]
fn the_words_of_an_operation_follow_its_column() {
    let world = World::new(
        "
sources:
  s: { delivery: cdc, operation: { column: op, delete: 'Y', upsert: 'N', of: k }, columns: { k: text, op: text, v: text } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [v] } }",
    );
    world.loads("s", "k,op,v", &["A,N,x / B,N,x", "A,Y,x"]);

    world.edit("op: text", "op: boolean");
    world.edit("'Y', upsert: 'N'", "'true', upsert: 'false'");
    world.run("rebuild sat_a").ok();

    assert_eq!(world.q("select k from sat_a_current"), "B");
    world.verify();
}

/// A closed link whose amount was loaded as text, and is a number since entry 3.
fn closed_and_retyped(amount: &str) -> World {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, decimal: ',', columns: { k: text, posted: date, amount: text } } }
hubs: { k: { key: k } }
links: { l: { kind: counter, from: s, hubs: [k], columns: [posted, amount], period: posted } }",
    );
    let lines = format!("k;posted;amount / A;2024-01-01;{amount}");
    world.load("s", 2, &lines).ok();
    world.run("close l --through 2024-01-01").ok();

    world.edit("amount: text", "amount: numeric");
    world.run("rebuild link_l --reason typed").ends(4, &[]);
    world
}

#[test]
fn old_rows_that_a_cast_would_misread_are_not_shown() {
    for (written, meant) in [("1.234", "1234"), ("12,50", "12.5")] {
        let world = closed_and_retyped(written);

        for question in ["--known-at 2", "--since-close"] {
            world
                .run(&format!("balance l --sum amount {question}"))
                .refused(&["entry 3", "misread"]);
        }
        world.run("status").ends(4, &["--accept"]);
        world.run("closes").ok();
        world.run("report -o audit.xlsx").ends(4, &["--accept"]);

        world.run("close l --accept --reason typed").ok();
        world.run("status").ok();
        assert_eq!(
            world.csv("balance l --sum amount"),
            format!("rows,amount / 1,{meant}")
        );
        world.verify();
    }
}

#[test]
fn old_rows_that_mean_the_same_are_still_shown() {
    let world = closed_and_retyped("0120");

    assert_eq!(
        world.csv("balance l --sum amount --known-at 2"),
        "rows,amount / 1,120"
    );
}

#[test]
fn a_scope_that_was_text_is_read_as_the_files_are() {
    let world = world("text", "scope: w, decimal: ','");
    world
        .load("s", 1, "k;w;amount / A;1.000;1 / B;2.000;100")
        .ok();
    let emptying = "s --scope w=2.000 --allow-shrink";
    world.load(emptying, 2, "k;w;amount / A;1.000;1").ok();

    retype(&world, "text", "numeric");

    assert_eq!(world.csv("balance l"), "rows,amount / 1,1");
}

#[test]
fn a_column_that_returns_with_another_type_is_not_misread() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, decimal: ',', columns: { k: text, v: text, n: integer } } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [n, v] } }",
    );
    world.load("s", 1, "k;v;n / A;1.234;1").ok();
    world.edit("[n, v]", "[n]");
    world.run("rebuild sat_a").ok();

    world.edit("[n]", "[n, v]");
    world.edit("v: text", "v: numeric");
    world.run("migrate").ends(2, &["rebuild"]);
    world.run("rebuild sat_a").ok();

    assert_eq!(world.csv("balance sat_a --sum v"), "rows,v / 1,1234");
    world
        .run("balance sat_a --sum v --known-at 1")
        .refused(&["misread"]);
}

#[test]
fn a_link_changes_its_kind_both_ways_and_no_old_row_is_miscounted() {
    let world = world("text", "on_late: restate");
    world.load("s", 1, "k,w,amount / A,x,10 / B,y,20").ok();

    for (was, kind, entry) in [
        ("counter", "transactional", 1),
        ("transactional", "counter", 2),
    ] {
        world.edit(was, kind);
        world.run("rebuild link_l").ok();

        assert_eq!(world.csv("balance l"), "rows,amount / 2,30");
        world
            .run(&format!("balance l --known-at {entry}"))
            .refused(&["misread"]);
    }
    world.verify();
}

#[test]
fn a_column_that_is_named_like_a_technical_one_may_go_with_no_loss_of_the_past() {
    let world = Things::default()
        .columns("k: text, v: integer, member: text")
        .satellite("columns: [v, member]")
        .world();
    world.load("src", 1, "k,v,member / A,1,x").ok();

    world.edit("[v, member]", "[v]");
    world.run("rebuild sat_thing").ok();

    assert_eq!(
        world.csv("balance sat_thing --sum v --known-at 1"),
        "rows,v / 1,1"
    );
}
