//! Tables that lack part of their past, and the backfills that mend them.

use crate::support::World;

const MODEL: &str = "
sources: { s: { files: 'd_{ldts}.csv', delivery: snapshot, columns: { k: text, city: text } } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [city] } }
";

/// The first file has a column `tier` that the model lacks.
fn loaded() -> World {
    let world = World::new(MODEL);

    world.write("d_2024-01-01.csv", "k,city,tier\nA,York,gold\nB,Hull,tin\n");
    world.run("run").ok();
    world
}

fn add_tier(world: &World) {
    world.edit("{ k: text,", "{ k: text, tier: text,");
    world.edit("[city]", "[city, tier]");
}

#[test]
fn a_new_column_is_incomplete_until_it_is_backfilled() {
    let world = loaded();
    add_tier(&world);
    world.write("d_2024-01-02.csv", world.read("d_2024-01-01.csv"));

    for command in ["run", "run", "status", "verify"] {
        let run = world.run(command);
        assert!(
            (run.out + &run.err).contains("--backfill sat_a"),
            "{command}"
        );
    }

    world.run("run --backfill sat_a").ok();
    assert_eq!(
        world.q("select count(*), count(tier) from sat_a_history"),
        "2 2"
    );
    assert!(!world.run("verify").ok().contains("incomplete"));
}

#[test]
fn status_names_a_column_that_has_appeared_in_the_input() {
    let world = loaded();
    world.write("d_2024-01-02.csv", "k,city,tier,rank\nA,York,gold,1\n");
    world.run("run").ok();

    let status = world.run("status");
    let said = status.out + &status.err;
    assert!(said.contains("rank") && !said.contains("tier"), "{said}");
}

#[test]
fn a_backfill_that_cannot_read_a_file_fails() {
    for (from, to) in [
        ("city: text", "city: { header: town }"),
        ("delivery:", "skip: [{ column: k, matches: A }], delivery:"),
    ] {
        let world = loaded();
        world.edit(from, to);
        add_tier(&world);

        world.run("run --backfill sat_a").refused(&["load 1"]);
        assert_eq!(world.q("select count(tier) from sat_a_history"), "0");
    }
}

#[test]
fn a_backfill_never_gives_a_row_the_values_of_another() {
    let world = World::new(&MODEL.replace(".csv',", ".json', records: /a,"));
    let [a, b] =
        ["A", "B"].map(|key| format!(r#"{{ "k": "{key}", "city": "x", "tier": "{key}" }}"#));
    world.write(
        "d_2024-01-01.json",
        format!(r#"{{ "a": [{a}, {b}], "b": [{b}, {a}] }}"#),
    );
    world.run("run").ok();

    world.edit("records: /a", "records: /b");
    add_tier(&world);
    world.run("run --backfill sat_a").refused(&[]);
    assert_eq!(
        world.q("select count(*) from sat_a_history where tier <> k"),
        "0"
    );
}

#[test]
fn no_message_advises_a_backfill_for_a_query() {
    let query = "query: \"select 'A' as k, 'York' as city, 'gold' as tier\"";
    let world = World::new(&MODEL.replace("files: 'd_{ldts}.csv'", query));
    world.run("run --ldts 2024-01-01").ok();

    add_tier(&world);
    let run = world.run("run --ldts 2024-01-02");
    assert!(
        run.err.contains("incomplete") && !run.err.contains("--backfill"),
        "{run:?}"
    );
}

#[test]
fn a_fill_that_has_failed_is_made_up_for_once_the_bad_load_is_undone() {
    let world = World::new(&MODEL.replace("{ k: text,", "{ k: text, tier: text,"));
    world.loads(
        "s",
        "k,city,tier",
        &["A,York,x / A,York,y / B,Hull,b", "A,Bath,x / B,Hull,b"],
    );

    world.edit("[city]", "[city, tier]");
    world.run("migrate").ends(4, &["sat_a cannot be filled"]);
    assert!(world.run("verify").out.contains("incomplete"));

    world.run("undo 1 --yes").ok();
    world.run("migrate").ok();
    assert_eq!(world.q("select tier from sat_a_current where k = 'B'"), "b");
    world.verify();
}

#[test]
fn balance_and_diff_say_that_a_table_lacks_a_column_for_some_loads() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text, a: integer } } }
hubs: { k: { key: k } }
satellites: { x: { of: k, from: s, columns: [a] } }",
    );
    world.load("s", 1, "k,a,b / A,1,10").ok();
    world.edit("a: integer", "a: integer, b: integer");
    world.edit("[a]", "[a, b]");
    world.load("s", 2, "k,a,b / A,1,10").ok();

    for question in ["balance sat_x --sum b --as-of 2024-01-01", "diff sat_x"] {
        world
            .run(question)
            .ends(0, &["sat_x is incomplete", "--backfill"]);
    }

    world.run("undo 1 --yes").ok();
    let notes = world.run("balance sat_x --sum b").err;
    assert!(!notes.contains("incomplete"), "{notes}");
}
