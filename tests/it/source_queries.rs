//! A query gives the source's true rows, or an error.

use crate::support::{Run, Session, Things, World, is_citus, is_for_another_server, wait_until};

fn reading(query: &str) -> World {
    Things::default()
        .setting(&format!("query: \"{query}\""))
        .world()
}

/// Runs a load whose snapshot begins before `change` commits, and which opens `public.src` only
/// afterwards.
fn run_across(world: &World, change: &str) -> Run {
    let holder = Session::new(&world.url);
    holder.rows("begin; lock table public.gate");
    let child = world.command("run").spawn().unwrap();

    wait_until("the query waits at the gate", || world.waiting() > 0);
    holder.rows(&format!("set local search_path = public; {change}; commit"));
    Run::wait(child)
}

const GATED: &str = "select * from public.gate union all select * from public.src";

const GATE: &str = "set search_path = public; create table gate as select 'g' as k, 'x' as v";

const TABLE: &str =
    "create table src (k text primary key, v text); insert into src values ('a', 'x')";

const VIEW: &str = "create table base as select 'a' as k, 'x' as v; create view src as table base";

const PARTITIONED: &str = "create table src (k text, v text) partition by list (k);
    create table part partition of src default; insert into src values ('a', 'x')";

#[test]
fn a_table_that_is_replaced_after_the_snapshot_began_is_never_read_as_empty() {
    let spare = "create table spare (k text, v text)";
    let fill = "insert into spare values ('a', 'x')";
    let rename = "alter table src rename to old; alter table spare rename to src";
    let exchange =
        "alter table src detach partition part; alter table src attach partition spare default";

    for (setup, change) in [
        (
            TABLE.to_owned(),
            "truncate src; insert into src values ('a', 'x')".to_owned(),
        ),
        (
            TABLE.into(),
            "alter table src alter v type text using v || ''".into(),
        ),
        (TABLE.into(), format!("drop table src; {TABLE}")),
        (format!("{TABLE}; {spare}"), format!("{fill}; {rename}")),
        (
            VIEW.into(),
            "truncate base; insert into base values ('a', 'x')".into(),
        ),
        (
            format!("{VIEW}; {spare}"),
            format!("{fill}; create or replace view src as table spare"),
        ),
        (
            PARTITIONED.into(),
            "truncate part; insert into src values ('a', 'x')".into(),
        ),
        (
            format!("{PARTITIONED}; {spare}"),
            format!("{fill}; {exchange}"),
        ),
        (
            VIEW.replace("view", "materialized view"),
            "refresh materialized view src".into(),
        ),
    ] {
        let world = reading(GATED);
        world.q(&format!("{GATE}; {setup}; set search_path = vault"));
        world.run("run").ok();
        let before = world.state();

        let run = run_across(&world, &change);
        assert_eq!(run.status, Some(3), "{change}: {}", run.err);
        run.ends(3, &["truncated, rewritten or swapped"]);
        assert_eq!(world.state(), before, "{change}");

        world.run("run").ok();
        assert_eq!(
            world.q("select k from sat_thing_current order by 1"),
            "a; g",
            "{change}"
        );
    }
}

#[test]
fn ordinary_work_on_the_source_stops_no_query() {
    let world = reading(GATED);
    world.q(&format!("{GATE}; {VIEW}; set search_path = vault"));
    world.q("begin; create or replace view public.src as table public.gate; rollback");

    run_across(
        &world,
        "insert into base values ('b', 'x'); create index on base (k); analyze base",
    )
    .ok();
    assert_eq!(
        world.q("select k from sat_thing_current order by 1"),
        "a; g"
    );
}

#[test]
fn the_lock_timeout_covers_the_source() {
    let world = reading("table public.src");
    world.q("create table public.src as select 'a' as k, 'x' as v");
    let holder = Session::new(&world.url);
    holder.rows("begin; lock table public.src");

    world
        .run("run --lock-timeout 1s")
        .ends(3, &["query src", "--lock-timeout"]);
}

#[test]
fn row_level_security_is_an_error() {
    if is_citus() {
        return is_for_another_server("it changes roles, which all nodes share");
    }
    let world = reading("table public.seen");
    // A view reads as its owner, and this built-in role is subject to policies.
    world.q(
        "create table public.src as select * from (values ('a', 'x'), ('b', 'y')) rows (k, v);
        alter table public.src enable row level security;
        create policy some_rows on public.src using (k = 'a');
        create view public.seen as table public.src;
        alter view public.seen owner to pg_read_all_data",
    );

    world
        .run("run")
        .ends(2, &["row-level security", "BYPASSRLS"]);
}

#[test]
fn char_loses_its_padding() {
    let world = reading("table public.src");
    world.q("create domain public.code as char(5); create domain public.inner_code as public.code");

    for (ty, stored) in [
        ("char(5)", "' x'"),
        ("public.inner_code", "' x'"),
        ("varchar(5)", "' x '"),
    ] {
        world.q(&format!(
            "drop table if exists public.src; create table public.src as select 'a' as k, \
             ' x '::{ty} as v"
        ));
        world.run("run").ok();

        assert_eq!(
            world.q("select quote_literal(v) from sat_thing_current"),
            stored,
            "{ty}"
        );
    }
}

fn in_zone(zone: &str) -> World {
    let world = World::new("");

    world.q(&format!(
        "alter database {} set timezone = '{zone}'",
        world.database_name()
    ));
    world.q(r#"set search_path = public;
        create domain instant as timestamptz;
        create table src (
          k text, local timestamp, day date, at timestamptz, "At Home" instant, epoch bigint);
        create index on src (local);
        create view renamed as select k, local as at from src;
        create table parted (k text, local timestamp) partition by range (local);
        create table part partition of parted for values from ('2020-01-01') to ('2021-01-01');
        create function since(t timestamptz) returns setof src language plpgsql
          as 'begin return query select * from src where local >= t; end';
        insert into src
          values ('a', '2024-01-01 12:00', '2024-01-01', '2024-01-01', '2024-01-01', 0);
        set search_path = vault"#);
    world
}

fn run_incremental(world: &World, settings: &str, query: &str) -> Run {
    let source = format!(
        "delivery: delta\n    parameters: [previous_ldts]\n    {settings}\n    query: |\n      \
         {query}"
    );
    world.write(
        "model.yml",
        format!(
            "sources:\n  src:\n    columns: {{ k: text }}\n    {source}\n\
             hubs: {{ thing: {{ key: k, from: src }} }}\n"
        ),
    );

    world.run("run")
}

#[test]
fn an_instant_that_meets_a_zoneless_time_needs_a_timezone() {
    let world = in_zone("Europe/London");

    for query in [
        "select k from src where local >= $1",
        "select k from src where local >= $1 - interval '1 hour' and k <> ''",
        "select k from src where day >= $1",
        "select k from src where day >= $1::date",
        "select k from src where coalesce(at, local) >= $1",
        "select k from src where local::timestamptz >= $1",
        "select k from src where at at time zone 'Asia/Tokyo' >= $1",
        "select k from src where extract(epoch from local) >= extract(epoch from $1)",
        "select k from src where k >= to_char($1, 'YYYY-MM-DD HH24')",
        "select k from src where tstzrange($1, null) @> local::timestamptz",
        "select k from src where local >= (select $1)",
        "select k from src group by k having max(local) >= $1",
        "select k from src, (values ($1), (now())) since (t) where local >= t",
        "with since as materialized (select $1 as t) select k from src, since where local >= t",
        "select k from renamed where at >= $1",
        "select k from parted where local <= $1",
        "select k from since($1)",
        "select k, $1::timestamp from src",
    ] {
        let run = run_incremental(&world, "", query);
        assert!(
            run.status == Some(2) && run.err.contains("timezone: Europe/London"),
            "{query}: {}",
            run.err
        );
    }

    run_incremental(
        &world,
        "timezone: Europe/London",
        "select k from src where local >= $1",
    )
    .ok();
    assert_eq!(world.q("select k from hub_thing where load_id <> 0"), "a");
}

#[test]
fn an_instant_that_meets_only_instants_needs_no_timezone() {
    let world = in_zone("America/New_York");
    for query in [
        "select * from src where at >= $1",
        "select k from src where at >= $1 - interval '1 hour' and day > '2020-01-01' \
         and local is not null",
        r#"select k from src s where s."At Home" between $1 and now()"#,
        "select k from src where local at time zone 'America/New_York' >= $1",
        "select k from src where local >= $1 at time zone 'America/New_York'",
        "select k from src where epoch >= extract(epoch from $1)",
        "select a.k from src a join src b using (local) where greatest(a.at, b.at) >= $1",
        "select k, local, $1 as since from src",
    ] {
        let run = run_incremental(&world, "", query);
        assert_eq!(run.status, Some(0), "{query}: {}", run.err);
    }

    run_incremental(
        &in_zone("Etc/GMT"),
        "",
        "select k from src where local >= $1",
    )
    .ok();
}

#[test]
fn the_queries_of_one_run_share_a_snapshot_and_hold_no_lock_of_the_vault() {
    if is_citus() {
        return is_for_another_server("it watches the server's own locks");
    }
    let world = World::new(
        "sources:
  a: { delivery: delta, query: 'select k from public.t, (select pg_advisory_xact_lock(7)) pause', columns: { k: integer } }
  b: { delivery: delta, query: select k from public.t, columns: { k: integer } }
  c: { delivery: delta, columns: { k: integer } }
hubs: { a: { key: k, from: [a, c] }, b: { key: k, from: b } }",
    );
    world.q("create table public.t as select 1 as k; select pg_advisory_lock(7)");
    let run = world
        .command("run a b")
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the first query waits", || world.waiting() == 1);

    world.q("insert into public.t values (2)");
    world.load("c --lock-timeout 20s", 1, "k / 9").ok();
    world.q("select pg_advisory_unlock(7)");

    Run::wait(run).ok();
    assert_eq!(world.q("select k from hub_b where k is not null"), "1");
}

#[test]
fn a_table_that_has_always_been_empty_is_no_failed_extract() {
    let world = Things::default()
        .setting("query: select * from public.t")
        .world();
    world.q("create table public.t (k text, v text)");

    world.run("run").ok();
    world.q("insert into public.t values ('A', 'x')");
    world.run("run").ok();

    world.q("delete from public.t");
    world.run("run").refused(&["--allow-shrink"]);
}
