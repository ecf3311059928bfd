//! Queries, joins, derived columns, the quarantine, and models drafted from samples.

use crate::support::{Run, Sales, Things, World};

const JOINED: &str = "
sources:
  src:
    delivery: snapshot
    columns: { k: text, code: text, v: integer }
    inputs: { left: {}, right: { headers: { code: id } } }
    join: { left: left, right: right, on: code }
hubs: { thing: { key: k } }
satellites: { thing: { of: thing, from: src, kind: multi_active, columns: [v] } }
";

fn join(world: &World, n: u32, left: &str, right: &str) -> Run {
    world.write("left.csv", left.replace(" / ", "\n"));
    world.write("right.csv", right.replace(" / ", "\n"));

    world.run(&format!(
        "load src left=left.csv right=right.csv --ldts 2024-01-0{n}"
    ))
}

fn current(world: &World) -> String {
    world.q("select k, v from sat_thing_current order by 1, 2")
}

#[test]
fn from_a_query_null_and_the_empty_string_differ() {
    let world = Things::default()
        .setting("query: 'select * from public.t'")
        .world();

    world.q("create table public.t as select ' k '::text as k, null::text as v");

    for value in ["null", "''", "null"] {
        world.q(&format!("update public.t set v = {value}"));
        world.run("run").ok();
    }

    assert_eq!(
        world.q("select k, quote_nullable(v) from sat_thing_history order by ldts"),
        "k NULL; k ''; k NULL"
    );
}

#[test]
fn a_query_reads_another_server_with_bound_parameters_and_cannot_write() {
    let world = Things::default()
        .setting("connection: '${OTHER}'")
        .setting("query: 'select k, v from t where v = $1'")
        .setting("parameters: [V]")
        .world();
    let other = World::new("");

    other.q("create type public.mood as enum ('a'); \
             create table public.t as select 'a'::mood as k, 'x''; drop table t; --' as v");
    let run = |world: &World| {
        Run::of(
            world
                .command("run --var")
                .arg("V=x'; drop table t; --")
                .env("OTHER", &other.url),
        )
    };
    run(&world).ok();
    assert_eq!(current(&world), "a x'; drop table t; --");

    world.edit(
        "select k, v from t where v = $1",
        "with d as (delete from t where v = $1 returning *) select * from d",
    );
    run(&world).ends(2, &["query src"]);
    assert_eq!(other.q("select count(*) from t"), "1");
}

#[test]
fn a_sheet_is_joined_to_a_query_and_a_text_file_is_appended() {
    let world = World::example("joined");

    world.q(&world.read("setup.sql"));
    Run::of(
        world
            .command("run --var week=23")
            .env("price_list", "summer"),
    )
    .ok();

    assert_eq!(
        world.csv("export orders"),
        "order_no,product_no,quantity,unit_price / S-1,501,2,4.20 / S-1,502,1,11.00 / \
         S-2,501,10,4.20 / T-1,501,6,3.90"
    );
    assert_eq!(
        world.q("select load_id, rsrc, count(*) from link_order_line group by 1, 2 order by 2"),
        "1 phone_week_23.txt 1; 1 shop_week_23.xlsx 3"
    );
    world.verify();
}

#[test]
fn a_join_drops_or_multiplies_only_if_the_model_says_so() {
    let world = World::new(JOINED);
    let left = "k,code / a,1 / b,2 / c,";

    join(&world, 1, left, "id,v / 1,10").refused(&[
        "left.csv:3",
        "code=\"2\" has no partner",
        "left.csv:4",
        "drop_unmatched",
    ]);

    world.edit("on: code", "on: code, kind: left");
    join(&world, 1, left, "id,v / 1,10 / 1,11").refused(&["right.csv:2; right.csv:3", "multiply"]);
    join(&world, 1, left, "id,v / 1,10 / 9,x").refused(&["right.csv:3", "\"x\""]);
    join(&world, 1, "k,code,v / a,1,5", "id,v / 1,10").ends(2, &["both have `v`"]);

    join(&world, 1, left, "id,v / 1,10 / ,99").ok();
    assert_eq!(current(&world), "a 10; b ∅; c ∅");

    world.edit("kind: left", "drop_unmatched: true, multiply: true");
    join(&world, 2, left, "id,v / 1,10 / 1,11").ends(0, &["left out 2 rows of `left`"]);
    assert_eq!(current(&world), "a 10; a 11");
}

#[test]
fn derived_columns_follow_hard_rules() {
    let columns = "
        k: { concat: [country, number], separator: '-' },
        country: { upper: prefix },
        prefix: { substring: { of: id, start: 1, length: 2 } },
        number: { type: integer, substring: { of: id, start: 3 } },
        v: { lower: name },
        name: { coalesce: [nick, full] },
        id: text, nick: text, full: text";
    let world = Things::default().columns(columns).world();

    world
        .load("src", 1, "id,nick,full / de007,,ÄNNE / fr12,Jo,Joséphine")
        .ok();

    assert_eq!(current(&world), "DE-7 änne; FR-12 jo");

    world
        .load("src", 2, "id,nick,full / dex,,A")
        .refused(&["1 fault", "`number`", "\"x\""]);
}

#[test]
fn a_quarantined_row_is_never_a_deletion() {
    let world = Things::default()
        .setting("on_bad_row: quarantine")
        .columns("k: text, v: integer")
        .world();

    world.loads("src", "k,v", &["a,1 / b,1 / c,1 / d,1"]);
    world
        .load("src", 2, "k,v / a,oops / b,2 / b,3 / c,2")
        .ends(0, &["3 rows put into"]);
    assert_eq!(current(&world), "a 1; b 1; c 2");
    assert_eq!(
        world.q(
            "select load_id, input, line, raw, reason like '%oops%' from quarantine order by line"
        ),
        "2 day2.csv 2 a,oops t; 2 day2.csv 3 b,2 f; 2 day2.csv 4 b,3 f"
    );

    for row in [",1", "a,1,2"] {
        world
            .load("src", 3, &format!("k,v / b,1 / c,2 / {row}"))
            .refused(&["its key cannot be read"]);
    }

    world.edit("snapshot", "delta");
    world.load("src", 3, "k,v / b,5 / ,1").ok();
    assert_eq!(current(&world), "a 1; b 5; c 2");
    world.verify();

    let world = Sales::default().setting("on_bad_row: quarantine").world();
    world
        .load("pos", 1, "c,p,price / a,p,1 / b,p,x")
        .refused(&["counter link"]);
}

#[test]
fn a_set_with_a_quarantined_member_or_partner_is_left_as_it_was() {
    let world = World::new(JOINED);
    world.edit("    delivery:", "    on_bad_row: quarantine\n    delivery:");
    let left = "k,code / a,1 / a,2 / b,3";

    join(&world, 1, left, "id,v / 1,10 / 2,20 / 3,30").ok();
    join(&world, 2, left, "id,v / 1,11 / 2,x / 3,31").ok();

    assert_eq!(current(&world), "a 10; a 20; b 31");
    assert_eq!(
        world.q("select line, reason like '%right.csv:3%' from quarantine order by 1"),
        "2 f; 3 t"
    );
}

#[test]
fn a_drafted_model_checks_and_loads_its_samples() {
    let world = World::new("");
    let header = "Order No;Line;PLZ;Preis €;Day;When;ldts;Paid;Odd;";
    world.write(
        "in/orders_2024-01-01.csv",
        format!(
            "Export\n\n{header}\n1;1;01234;1,5;31.01.2024;2024-01-31 10:00Z;x;yes;03/04/2024;\n\
             1;2;99999;2;01.02.2024;;y;no;;\n"
        ),
    );
    world.write(
        "in/orders_2024-01-02.csv",
        format!("{header}\n1;1;01234;1,75;31.01.2024;;x;yes;;\n"),
    );
    world.write(
        "in/events.jsonl",
        "{\"who\": \"a\", \"what\": {\"x\": 1}}\n{\"who\": \"a\", \"what\": {\"x\": 1}}\n",
    );
    let init = "init in/orders_2024-01-01.csv in/orders_2024-01-02.csv in/events.jsonl";

    world.run(init).ok();
    let model = world.read("model.yml");
    for line in [
        "in/orders_{ldts}.csv",
        "plz: { type: text",
        "preis: { type: numeric",
        "day: date",
        "when: timestamptz",
        "paid: text",
        "odd: text  # dates",
        "what: jsonb",
        "key: [order_no]",
        "kind: counter",
    ] {
        assert!(
            model.contains(line) || model.contains(&line.replace("{ type: ", "")),
            "{line}\n{model}"
        );
    }

    world.run("check").ok();
    world.run("run").ok();
    assert_eq!(
        world.q("select plz, preis from link_orders_current"),
        "01234 1.75"
    );
    assert_eq!(world.q("select counter from link_events"), "2");

    world.write("model.yml", "# mine");
    world.run(init).ends(2, &["exists"]);
}
