//! No value is rounded, cut or guessed, and any name works or is refused.

use crate::support::{Things, World};

fn typed(ty: &str) -> World {
    Things::default()
        .delivery("delta")
        .columns(&format!("k: text, v: {ty}"))
        .world()
}

fn values(world: &World) -> String {
    world.q("select v from sat_thing_current order by k")
}

#[test]
fn a_long_number_is_stored_exactly() {
    let world = typed("'numeric(38,10)'");
    let number = "-1234567890123456789012345678.0123456789";

    world.load("src", 1, &format!("k,v / a,{number}")).ok();

    assert_eq!(values(&world), number);
    assert_eq!(
        world.run("export src --format json").ok(),
        format!("[\n  {{\"k\": \"a\", \"v\": {number}}}\n]\n")
    );
}

#[test]
fn what_does_not_fit_is_a_bad_row() {
    for (ty, values) in [
        (
            "'numeric(12,2)'",
            &["1.005", "12345678901", "NaN", "1e400000", "5x"][..],
        ),
        ("integer", &["2147483648", "1.5", "1_000"]),
        ("double", &["0.1234567890123456789012", "1e400"]),
        (
            "date",
            &[
                "2024-02-30",
                "30.02.2024",
                "2024-01-01 10:00",
                "1/2/24",
                "0000-00-00",
            ],
        ),
        (
            "timestamp",
            &[
                "2024-01-01 10:00:00.0000001",
                "2024-01-01 10:00Z",
                "2024-01-01 25:00",
            ],
        ),
        ("timestamptz", &["2024-01-01 10:00"]),
        ("text", &["a\0b"]),
        ("boolean", &["2"]),
        ("jsonb", &["{", "[1e999999]"]),
    ] {
        let world = typed(ty);

        for value in values {
            world
                .load("src", 1, &format!("k,v / a,{value}"))
                .refused(&["day1.csv:2: column `v`", &format!("{value:?}")]);
        }

        assert_eq!(world.q("select count(*) from loads"), "0");
    }
}

#[test]
fn numbers_need_a_setting_only_if_they_are_ambiguous() {
    let world = typed("numeric");

    for (lines, n) in ["k;v / a;1,250", "k,v / a,\"1,250\"", "k;v / a;1.250 / b;3"]
        .into_iter()
        .zip(1..)
    {
        world
            .load("src", n, lines)
            .refused(&["ambiguous", "decimal"]);
    }

    world
        .load("src", 1, "k;v / a;1,5 / b;2.5 / c;1.250")
        .refused(&["line 2 has a decimal comma"]);

    for (lines, read) in [
        ("k;v / a;1,5 / b;2.5", "1.5; 2.5"),
        ("k;v / a;12,5 / b;2,00", "12.5; 2"),
        ("k,v / a,1.250 / b,\"1,000.5\"", "1.25; 1000.5"),
        ("k;v / a;1.250 / b;2,5", "1250; 2.5"),
        ("k;v / a;1.250 / b;2.5", "1.25; 2.5"),
        ("k|v / a|1 234,5 / b|7-", "1234.5; -7"),
        ("k;v / a;(1.250) / b;２，５", "-1250; 2.5"),
    ] {
        // Each is a source's first file, since a later one must keep to its convention.
        let world = typed("numeric");
        world.load("src", 1, lines).ok();
        assert_eq!(values(&world), read, "{lines}");
    }

    world.edit("delivery:", "decimal: ',', delivery:");
    world.load("src", 9, "k;v / a;1,250 / b;1.250").ok();
    assert_eq!(values(&world), "1.25; 1250");
}

#[test]
fn a_value_far_down_the_file_settles_its_column() {
    let world = typed("numeric");
    let rows = (0..40_000)
        .map(|k| format!("{k};1.250\n"))
        .collect::<String>();

    world
        .load_bytes("src --threads 3", 1, format!("k;v\n{rows}last;0,5\n"))
        .ok();

    assert_eq!(
        world.q("select v, count(*) from sat_thing_current group by 1 order by 1"),
        "0.5 1; 1250 40000"
    );
}

#[test]
fn dates_need_a_setting_only_if_they_are_ambiguous() {
    let world = typed("date");

    world
        .load("src", 1, "k,v / a,03/04/2024")
        .refused(&["ambiguous", "date_format"]);
    world
        .load("src", 1, "k,v / a,13/04/2024 / b,04/13/2024 / c,03/04/2024")
        .refused(&["the month first"]);

    world
        .load(
            "src",
            1,
            "k,v / a,31.01.2024 / b,03/04/2024 / c,25/12/2024 / d,2 Mar 2024",
        )
        .ok();
    assert_eq!(
        values(&world),
        "2024-01-31; 2024-04-03; 2024-12-25; 2024-03-02"
    );

    world.edit("v: date", "v: { type: date, format: '%m/%d/%Y' }");
    world.load("src", 2, "k,v / a,03/04/2024").ok();
    assert!(values(&world).starts_with("2024-03-04"));
}

#[test]
fn a_local_time_that_is_skipped_or_repeated_is_a_bad_row() {
    let world = typed("timestamptz");
    world.edit("delivery:", "timezone: Europe/Berlin, delivery:");

    world
        .load("src", 1, "k,v / a,2024-03-31 02:30 / b,2024-10-27 02:30")
        .refused(&["does not exist", "comes twice"]);

    world
        .load("src", 1, "k,v / a,2024-07-01 12:00 / b,2024-10-27 02:30+01")
        .ok();
    assert_eq!(
        values(&world),
        "2024-07-01 10:00:00+00; 2024-10-27 01:30:00+00"
    );
}

#[test]
fn null_values_are_null_unless_the_column_is_verbatim() {
    let world = typed("text");
    world.edit("delivery:", "null_values: [NA], delivery:");
    let lines = "k,v / a, x  / b,\"\" / c,NA / d,";

    world.load("src", 1, lines).ok();
    assert_eq!(values(&world), "x; ∅; ∅; ∅");

    world.edit("v: text", "v: { verbatim: true }");
    world.load("src", 2, lines).ok();
    assert_eq!(values(&world), " x ; ; NA; ∅");
}

#[test]
fn reserved_words_and_odd_headers_load() {
    let world = World::new(
        r#"
schema: select
sources:
  from:
    delivery: snapshot
    columns: { order: text, user: text, größe: { type: numeric, header: 'Unit "Price"' } }
hubs: { table: { key: order } }
links: { join: { kind: counter, from: from, hubs: [table], key: [user], columns: [größe] } }
satellites: { group: { of: table, from: from, columns: [user, größe] } }
dimensions: { where: { from: group } }
"#,
    );

    world.loads("from", r#"Order,USER,Unit "Price""#, &["o,u,1.5", "o,u,2"]);

    assert_eq!(
        world.q(r#"select "order", "user", größe from "select".sat_group_current"#),
        "o u 2"
    );
    assert_eq!(
        world.csv("balance join --sum größe --by user,order"),
        "user,order,rows,größe / u,o,1,2"
    );
    assert_eq!(world.csv("export from"), "order,user,größe / o,u,2");
    assert!(world.csv("diff join").contains("changed,o,u,1.5,2"));
    world.verify();
}

#[test]
fn the_longest_names_that_fit_stay_apart() {
    let name = "n".repeat(50);
    let world = World::new(&format!(
        "{{ sources: {{ src: {{ delivery: snapshot, scope: [{name}_a, {name}_b], \
         columns: {{ k: text, {name}_a: text, {name}_b: text }} }} }},
            hubs: {{ thing: {{ key: k }} }}, satellites: {{ {name}1: &s {{ of: thing, from: src, \
                columns: [{name}_a, {name}_b] }}, {name}2: *s }} }}"
    ));

    world
        .load("src", 1, &format!("k,{name}_a,{name}_b / a,b,c"))
        .ok();
    assert_eq!(
        world.q(
            "select count(*) from pg_indexes where schemaname = 'vault' and indexname like 'ix%' \
             and tablename like 'sat%'"
        ),
        "6"
    );
    assert_eq!(
        world.q(&format!(
            "select count(*) from sat_{name}1_current, (select * \
             from sat_{name}2_history offset 0) h"
        )),
        "1"
    );

    world.edit(&format!("{name}2"), &format!("{name}22"));
    world.run("check").ends(2, &["63 bytes"]);
}
