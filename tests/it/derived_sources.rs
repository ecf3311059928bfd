//! A derived source has its query's result at each load date of the tables that it reads.

use crate::support::{World, day};

const MODEL: &str = "
sources:
  lines: { files: 'l_{ldts}.csv', delivery: snapshot, columns: { order_no: text, price: integer } }
  orders: { files: 'o_{ldts}.csv', delivery: snapshot, columns: { order_no: text, discount: integer } }
  net:
    reads: [link_line, sat_order]
    query: { file: net.sql }
    columns: { order_no: text, sold: date, revenue: numeric }
hubs: { order: { key: order_no } }
links:
  line: { kind: counter, from: lines, hubs: [order], columns: [price] }
  net: { kind: counter, from: net, hubs: [order], columns: [sold, revenue], measures: { revenue: revenue }, period: sold }
satellites: { order: { of: order, from: orders, columns: [discount] } }
";
const QUERY: &str = "
with gross as (select order_no, sum(counter * price) as price from link_line group by 1)
select order_no, date '2023-12-01' as sold, price * (100 - discount) / 100 as revenue
from gross join sat_order using (order_no) -- Orders come with their lines.";

const HISTORY: &str =
    "select extract(day from ldts), revenue, counter from link_net where load_id > 0 order by 1, 3";

/// The lines are of day 1, and the discount rises on day 3.
fn delivered() -> World {
    let world = World::new(MODEL);
    world.write("net.sql", QUERY);
    world.write(
        &format!("l_{}.csv", day(1)),
        "order_no,price\n1,100\n1,100\n",
    );
    world.write(&format!("o_{}.csv", day(1)), "order_no,discount\n1,10\n");
    world.write(&format!("o_{}.csv", day(3)), "order_no,discount\n1,50\n");
    world
}

fn loaded() -> World {
    let world = delivered();
    world.run("run").ok();
    world
}

fn entries(world: &World) -> String {
    world.q("select count(*) from loads where source = 'net'")
}

#[test]
fn it_follows_late_files_corrections_and_undos() {
    let world = loaded();
    assert_eq!(world.q(HISTORY), "1 180 1; 3 180 -1; 3 100 1");
    assert_eq!(entries(&world), "2");

    world
        .load("lines", 2, "order_no,price / 1,300")
        .ends(0, &["net at 2024-01-02", "net at 2024-01-03"]);
    assert_eq!(
        world.q(HISTORY),
        "1 180 1; 2 180 -1; 2 270 1; 3 270 -1; 3 150 1"
    );

    // A date whose result stays is not written again.
    world
        .load("orders --replace", 1, "order_no,discount / 1,0")
        .ok();
    assert_eq!(
        world.q(HISTORY),
        "1 200 1; 2 200 -1; 2 300 1; 3 300 -1; 3 150 1"
    );
    assert_eq!(entries(&world), "6");

    world.run("undo 6 --yes").ok();
    assert_eq!(world.q(HISTORY), "1 200 1; 3 200 -1; 3 100 1");
    assert_eq!(
        world.csv("balance net --as-of 2024-01-02 --known-at 8"),
        "rows,revenue / 1,270"
    );
    world.verify();
}

#[test]
fn a_dry_run_tries_the_query_and_another_schema_reads_its_own_tables() {
    let world = delivered();
    world.run("run --dry-run").ends(0, &["net at 2024-01-03"]);
    world.run("run").ok();
    world
        .load("lines --dry-run", 4, "order_no,price / 1,2")
        .ends(0, &["net at 2024-01-04"]);
    assert_eq!(entries(&world), "2");

    world.write(&format!("l_{}.csv", day(4)), "order_no,price\n1,2\n");
    world.run("--schema trial run").ok();
    assert_eq!(
        world.csv("--schema trial balance net"),
        "rows,revenue / 1,1"
    );
    assert_eq!(world.csv("balance net"), "rows,revenue / 1,100");
}

#[test]
fn its_batches_are_not_made_or_taken_back_by_hand() {
    let world = loaded();
    let before = world.state();

    world
        .load("net --replace", 3, "order_no,sold,revenue / 1,2023-12-01,5")
        .ends(2, &["derived", "rebuild net"]);
    world.run("load net").ends(2, &["derived"]);
    world.run("undo 5 --yes").ends(2, &["derived"]);
    assert_eq!(world.state(), before);
}

#[test]
fn a_failing_query_leaves_the_inputs_loaded_and_the_source_stale() {
    let world = delivered();
    world.write(
        "net.sql",
        QUERY.replace("/ 100 as", "/ 100 + 0 / discount as"),
    );
    world.run("run").ok();

    let failure = ["net at 2024-01-04", "division by zero", "stale"];
    world
        .load("orders", 4, "order_no,discount / 1,0")
        .ends(1, &failure);
    assert_eq!(world.q("select discount from sat_order_current"), "0");
    world
        .run("status")
        .ends(4, &["net: it is stale from 2024-01-04", "rawvault run net"]);
    assert!(
        world
            .run("verify")
            .ends(1, &[])
            .contains("stale from 2024-01-04")
    );
    world.run("run").ends(1, &failure[..2]);
    world
        .run("purge --before 2024-01-02 --reason old --yes")
        .refused(&["stale"]);

    world.run("undo 6 --yes").ok();
    world.run("status").ok();
    world.verify();
}

#[test]
fn checks_hold_for_it_and_the_shrink_guard_does_not() {
    let world = delivered();
    world.edit(
        "    query:",
        "    checks: ['coalesce(sum(revenue), 0) < 1000']\n    query:",
    );
    world.run("run").ok();

    world.load("orders", 4, "order_no,discount / 2,0").ok();
    assert_eq!(world.csv("balance net"), "rows,revenue / 0,0");
    world
        .load("orders", 5, "order_no,discount / 1,-900")
        .refused(&["net at 2024-01-05", "< 1000"]);
}

#[test]
fn a_changed_query_needs_a_rebuild_which_may_change_a_closed_period() {
    let world = loaded();
    world.run("close net --through 2023-12-31").ok();
    world.write(
        "old/model.yml",
        MODEL.replace("{ file: net.sql }", "select 1"),
    );
    world.write("net.sql", QUERY.replace("/ 100 as", "/ 50 as"));

    assert!(
        world
            .run("check --against old")
            .ends(2, &[])
            .contains("rebuild net")
    );
    world
        .run("run")
        .ends(2, &["query has changed", "rawvault rebuild net"]);
    world.run("status").ends(4, &["query has changed"]);
    assert!(world.csv("rebuild net --dry-run").contains("link_net,"));
    assert_eq!(world.q(HISTORY), "1 180 1; 3 180 -1; 3 100 1");

    world.run("rebuild net").ends(4, &["closed"]);
    assert_eq!(world.q(HISTORY), "1 360 1; 3 360 -1; 3 200 1");
    world
        .load("orders", 4, "order_no,discount / 1,75")
        .ends(4, &["revenue 200 → 100"]);
    world.run("undo 10 --yes").ends(4, &["revenue 100 → 200"]);
    world.verify();
}

#[test]
fn it_can_gain_a_column_and_a_hub() {
    let world = loaded();
    world.write(
        "net.sql",
        QUERY.replace(
            "select order_no, date",
            "select order_no, 'EUR' as currency, price, date",
        ),
    );
    world.edit("sold: date,", "sold: date, currency: text, price: integer,");
    world.edit(
        "{ order: { key: order_no } }",
        "{ order: { key: order_no }, currency: { key: currency } }",
    );
    world.edit(
        "hubs: [order], columns: [sold,",
        "hubs: [order, currency], columns: [price, sold,",
    );

    // The other sources go on meanwhile.
    let run = world.load("orders", 4, "order_no,discount / 1,75");
    world.run(&run.advised_rebuild().unwrap()).ok();

    assert_eq!(
        world.csv("balance net --by currency,price --across as_of"),
        "currency,price,2024-01-01,2024-01-03,2024-01-04 / EUR,200,180,100,50"
    );
    world.verify();
}

#[test]
fn a_correction_reaches_a_transactional_link_whose_later_batches_would_contradict_it() {
    let world = delivered();
    world.edit("net: { kind: counter", "net: { kind: transactional");
    world.write("net.sql", QUERY.replace("discount", "10"));
    world.run("run").ok();

    world
        .load("lines --replace", 1, "order_no,price / 1,50")
        .ok();
    assert_eq!(
        world.q("select extract(day from ldts), revenue from link_net where load_id > 0"),
        "1 45"
    );
    world.verify();
}

#[test]
fn a_query_sees_only_what_it_reads_and_writes_nothing() {
    let world = delivered();
    world.q("create table public.rates as select 1 as rate");
    world.q("create function public.rate() returns integer language plpgsql as 'begin return (select rate from public.rates); end'");
    world.q("create function public.bump() returns integer language plpgsql as 'begin update public.rates set rate = 2; return 1; end'");

    for (factor, words) in [
        ("(select rate from rates)", "touches public.rates"),
        (
            "(select max(discount) from vault.sat_order_current)",
            "vault.sat_order",
        ),
        ("(select max(load_id) from vault.loads)", "vault.loads"),
        ("(select count(*) from hub_order)", "link_line, sat_order"),
        ("rate()", "touches public.rates"),
        ("bump()", "read-only"),
        ("extract(day from current_date)", "${ldts}"),
    ] {
        world.write(
            "net.sql",
            QUERY.replace("/ 100 as", &format!("* {factor} as")),
        );
        let run = world.run("run");
        assert!(
            matches!(run.status, Some(1 | 2)) && run.err.contains(words),
            "{factor}: {}",
            run.err
        );
    }
    assert_eq!(entries(&world), "0");
    assert_eq!(world.q("select rate from public.rates"), "1");

    world.write("net.sql", "select 'now()' as order_no, ${ldts}::date as sold, extract(day from timestamptz '${ldts}') as revenue;");
    world.run("run").ok();
    assert_eq!(world.q(HISTORY), "1 1 1; 3 1 -1; 3 3 1");
}

#[test]
fn a_model_that_cannot_be_derived_is_refused() {
    for (from, to, words) in [
        ("[link_line, sat_order]", "[link_line, link_net]", "circle"),
        ("[link_line, sat_order]", "[hub_order]", "links, satellites"),
        (
            "[link_line, sat_order]",
            "[link_lines]",
            "did you mean `link_line`",
        ),
        (
            "    query:",
            "    scope: order_no\n    query:",
            "remove `scope`",
        ),
        (
            "sold: date",
            "sold: { type: date, personal: order }",
            "remove `personal`",
        ),
        ("net.sql", "gone.sql", "cannot read the query in gone.sql"),
        (
            "    reads: [link_line, sat_order]\n",
            "",
            "`delivery` is missing",
        ),
    ] {
        let world = World::without_model();
        world.write("net.sql", QUERY);
        world.write("model.yml", MODEL.replace(from, to));
        world.run("check").ends(2, &[words]);
    }
}

#[test]
fn a_function_may_read_neither_the_vault_nor_the_clock_and_a_change_to_it_is_seen() {
    let world = delivered();
    let define = |name: &str, result: &str| {
        world.q(&format!("create or replace function public.{name}() returns numeric language plpgsql as $$ begin return {result}; end $$"))
    };
    world.write(
        "net.sql",
        QUERY.replace("/ 100 as", "/ public.outer_one() as"),
    );
    define("outer_one", "public.inner_one()");

    for result in [
        "(select sum(price) from vault.link_line)",
        "extract(day from now())",
    ] {
        define("inner_one", result);
        world.run("run").ends(2, &["`inner_one`", "arguments"]);
    }
    define("inner_one", "100");
    world.run("run").ok();
    assert_eq!(world.q(HISTORY), "1 180 1; 3 180 -1; 3 100 1");

    define("inner_one", "10");
    world.run("run").ends(2, &["rebuild net"]);
    world.run("balance net").ends(0, &["stale"]);
    world.run("rebuild net").ok();
    assert_eq!(world.q(HISTORY), "1 1800 1; 3 1800 -1; 3 1000 1");

    world.edit("reads:", "timezone: Asia/Tokyo\n    reads:");
    world.run("run").ends(2, &["`timezone`", "rebuild net"]);
}

#[test]
fn a_new_table_on_a_new_column_gets_every_date() {
    let world = delivered();
    world.write(
        "net.sql",
        QUERY.replace("as revenue", "as revenue, discount"),
    );
    world.run("run").ok();

    world.edit(
        "revenue: numeric }",
        "revenue: numeric, discount: integer }",
    );
    world.edit(
        "satellites: {",
        "satellites: { granted: { of: order, from: net, columns: [discount] },",
    );
    let run = world.run("run");
    assert!(!run.err.contains("incomplete"), "{}", run.err);
    run.ok();

    assert_eq!(
        world.q("select extract(day from ldts), discount from sat_granted_history order by 1"),
        "1 10; 3 50"
    );
    world.run("status").ok();
    world.verify();
}

#[test]
fn a_source_that_only_respells_a_key_is_followed() {
    let world = World::new(
        "
sources:
  early: { delivery: snapshot, columns: { k: text } }
  lines: { delivery: snapshot, columns: { k: text } }
  names: { reads: [link_line], query: 'select k, k as name from link_line', columns: { k: text, name: text } }
hubs: { k: { key: k, ignore_case: true, from: early } }
links: { line: { kind: counter, from: lines, hubs: [k] } }
satellites: { name: { of: k, from: names, columns: [name] } }",
    );
    world.load("lines", 2, "k / abc").ok();

    world.load("early", 1, "k / ABC").ok();
    assert_eq!(world.q("select name from sat_name_current"), "ABC");

    world.run("undo 3 --yes").ok();
    assert_eq!(world.q("select name from sat_name_current"), "abc");
    world.verify();
}

#[test]
fn a_past_result_that_is_bad_by_itself_leaves_the_later_ones() {
    let world = World::new(
        "
sources:
  list: { delivery: snapshot, columns: { k: text, since: date, until: date } }
  periods: { reads: [link_list], query: 'select k, since, until from link_list', columns: { k: text, since: date, until: date } }
hubs: { k: { key: k } }
links: { list: { kind: counter, from: list, hubs: [k], columns: [since, until] } }
satellites: { period: { of: k, from: periods, valid: { from: since, to: until } } }",
    );
    world.loads(
        "list",
        "k,since,until",
        &[
            "A,2023-01-01,2023-02-01",
            "A,2023-01-01,2023-03-01",
            "A,2023-01-01,2023-04-01",
        ],
    );

    world
        .load(
            "list --replace",
            1,
            "k,since,until / A,2023-01-01,2023-02-01 / A,2023-01-15,2023-03-01",
        )
        .refused(&["overlaps", "stale"]);

    assert_eq!(
        world.q("select until from sat_period_current"),
        "2023-04-01"
    );
}
