//! What a scheduler needs: databases and programs as sources, outcomes, freshness and safe migrations.

use std::collections::BTreeSet;

use crate::support::{Run, Things, World, is_citus, is_for_another_server, wait_until};

const TWO_SOURCES: &str = "
sources:
  s: { files: 's_{ldts}.csv', delivery: snapshot, columns: { k: integer, v: text } }
  t: { files: 't_{ldts}.csv', delivery: snapshot, columns: { k: integer } }
hubs: { k: { key: k, from: t } }
satellites: { a: { of: k, from: s, columns: [v] } }
";

/// Each batch's source, day and status.
fn statuses(json: &str) -> Vec<String> {
    let rows: Vec<serde_json::Value> = serde_json::from_str(json).unwrap();
    let status = |row: &serde_json::Value| {
        let text = |name: &str| row[name].as_str().unwrap();
        format!(
            "{} {} {}",
            text("source"),
            &text("ldts")[8..10],
            text("status")
        )
    };

    Vec::from_iter(BTreeSet::from_iter(rows.iter().map(status)))
}

#[test]
fn a_database_goes_from_init_to_a_loaded_vault() {
    let world = World::without_model();
    world.q(
        "create table public.customer (id int primary key, name text);
         create table public.orders (no text primary key, buyer int references public.customer, total numeric(8,2));
         create table public.till (customer_id int references public.customer, price numeric(8,2));
         insert into public.customer values (1, 'Ada');
         insert into public.orders values ('O1', 1, 9.5), ('O2', null, 1);
         insert into public.till values (1, 2), (1, 2)",
    );

    Run::of(world.command("init --from").arg(&world.url)).ok();
    world.run("run").ok();

    world.verify();
    assert_eq!(
        world.q("select sum(counter), sum(counter * price) from link_till"),
        "2 4.00"
    );
    assert_eq!(
        world.q("select count(*), count(distinct ldts) from loads"),
        "3 1"
    );
    assert_eq!(
        world.run("export orders --format csv").ok(),
        "no,buyer,total\nO1,1,9.50\nO2,,1.00\n"
    );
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
fn a_programs_output_is_a_batch_only_if_the_program_succeeds() {
    let world = Things::default()
        .setting("command: [sh, extract.sh, '${TOKEN}'], timeout: 3s")
        .world();
    let run = |script: &str| {
        world.write("extract.sh", format!("echo k,v; {script}"));
        world.run("run --var TOKEN=hush-hush")
    };

    run("echo A,1; echo disk full at $1 >&2; exit 1").ends(3, &["disk full at ***"]);
    run("echo A,1; exec sleep 60").ends(3, &["timeout"]);
    run("echo usage: $1").ends(3, &["repeated a password"]);
    run("echo B,2").ok();

    assert_eq!(world.q("select k from sat_thing_current"), "B");
}

#[test]
fn folders_give_the_date_and_fill_a_column() {
    let world = Things::default()
        .setting("files: 'lake/{ldts}/v={v}/*.csv'")
        .world();
    world.write("lake/2024/03/01/v=north/part-0.csv", "k\nA\n");
    world.write("lake/2024/03/01/v=south/part-0.csv", "k\nB\n");

    world.run("run").ok();

    assert_eq!(
        world.q("select k, v, extract(month from ldts) from sat_thing_current order by 1"),
        "A north 3; B south 3"
    );
}

#[test]
fn every_batch_has_a_status_for_a_program() {
    let world = World::new(TWO_SOURCES);
    world.write("s_2024-03-01.csv", "k,v\n1,x\n");
    for (day, key) in [(1, "1"), (2, "x"), (3, "1")] {
        world.write(&format!("t_2024-03-0{day}.csv"), format!("k\n{key}\n"));
    }

    world.run("run s --no-migrate").ends(2, &["migrate"]);
    assert_eq!(
        statuses(&world.run("run s --dry-run --format json").ok()),
        ["s 01 pending"]
    );
    assert_eq!(
        statuses(&world.run("run t --format json").ends(1, &[])),
        ["t 01 loaded", "t 02 refused", "t 03 held"]
    );
}

#[test]
fn a_source_that_has_skipped_a_day_or_stopped_needs_attention() {
    let world = Things::default()
        .setting("files: 's_{ldts}.csv', every: 1d")
        .world();
    let day = |ago: u32| world.q(&format!("select (now() at time zone 'UTC')::date - {ago}"));
    let deliver = |ago| world.write(&format!("s_{}.csv", day(ago)), "k,v\nA,1\n");

    deliver(3);
    world.run("run").ends(4, &["overdue"]);
    deliver(2);
    deliver(0);
    world.run("run").ends(4, &[&day(1)]);
    assert!(world.run("status").ends(4, &[]).contains(&day(1)));

    deliver(1);
    world.run("run").ok();
    world.run("status").ok();
}

#[test]
fn a_wider_type_keeps_the_users_views_grants_and_comments() {
    let world = Things::default()
        .columns("k: text, v: { type: integer, description: Pieces in stock }")
        .world();
    world.load("src", 1, "k,v / A,1").ok();
    world.q(
        "create view public.mart as select k, v from sat_thing_current;
         create view public.top as select k from public.mart;
         comment on view public.mart is 'Ours';
         grant select on sat_thing_current, public.mart to public",
    );

    world.edit("type: integer", "type: numeric");
    world.load("src", 2, "k,v / A,1.5").ok();

    assert_eq!(
        world.q("select v from public.mart join public.top using (k)"),
        "1.5"
    );
    assert_eq!(
        world.q("select obj_description('public.mart'::regclass)"),
        "Ours"
    );
    assert_eq!(world.q("select has_table_privilege('public', 'sat_thing_current', 'select'), has_table_privilege('public', 'public.mart', 'select')"), "t t");
    assert_eq!(
        world.q("select description from pg_description where objoid = 'sat_thing'::regclass"),
        "Pieces in stock"
    );
    world.verify();
}

#[test]
fn a_refused_change_stops_only_the_sources_that_feed_its_table() {
    let world = World::new(TWO_SOURCES);
    world.write("s_2024-03-01.csv", "k,v\n1,7\n");
    world.run("run").ok();

    world.edit("v: text", "v: integer");
    world.write("s_2024-03-02.csv", "k,v\n1,8\n");
    world.write("t_2024-03-02.csv", "k\n2\n");

    world.run("run").ends(2, &["sat_a", "rebuild"]);
    world.run("status s").ends(4, &["sat_a"]);
    assert_eq!(world.q("select source from loads order by load_id"), "s; t");
}

#[test]
fn a_renamed_source_keeps_its_loads() {
    let world = Things::default().setting("files: 'd_{ldts}.csv'").world();
    world.write("d_2024-03-01.csv", "k,v\nA,1\nB,1\n");
    world.run("run").ok();

    world.write(
        "model.yml",
        world
            .read("model.yml")
            .replace("src", "shop")
            .replace("delivery:", "was: src, delivery:"),
    );
    world.write("d_2024-03-02.csv", "k,v\nA,2\n");
    world.run("run").ok();

    assert_eq!(world.q("select count(*) from loads"), "2");
    assert_eq!(world.q("select k, v from sat_thing_current"), "A 2");
    world.run("rebuild sat_thing").ok();
    assert_eq!(
        world.q("select count(*) from sat_thing where load_id > 0"),
        "4"
    );
    world.verify();
}

#[test]
fn a_file_that_was_only_touched_is_hashed_once() {
    let world = Things::default().setting("files: 'd_{ldts}.csv'").world();
    world.write("d_2024-03-01.csv", "k,v\nA,1\n");
    world.run("run").ok();

    world.write("d_2024-03-01.csv", "k,v\nA,1\n");
    world.run("run").ok();
    let version = "select xmin from file_digests";
    let recorded = world.q(version);
    world.run("run").ok();

    assert_ne!(recorded, "");
    assert_eq!(world.q(version), recorded);
}

#[test]
fn a_model_that_names_its_database_starts_no_private_one() {
    let world = World::new(&format!("database: ${{WAREHOUSE}}\n{TWO_SOURCES}"));
    world.write("t_2024-03-01.csv", "k\n1\n");

    Run::of(world.command("run").env_remove("RAWVAULT_DB")).ends(2, &["WAREHOUSE"]);
    Run::of(
        world
            .command("run --schema other")
            .env_remove("RAWVAULT_DB")
            .env("WAREHOUSE", &world.url),
    )
    .ok();

    assert_eq!(world.q("select count(*) from other.loads"), "1");
}

#[test]
fn dbt_gets_each_table_and_view_with_its_freshness() {
    let world = Things::default()
        .setting("every: 1d")
        .columns("k: text, v: { description: 'A {value}' }")
        .world();

    let sources = world.run("check --dbt").ok();

    for part in [
        "name: \"sat_thing_current\"",
        "warn_after: { count: 2880, period: minute }",
        "A {{ '{' }}value}",
    ] {
        assert!(sources.contains(part), "{part}\n{sources}");
    }
}

#[test]
fn a_migration_gives_no_revoked_right_back_and_drops_no_stored_rows() {
    let world = Things::default().columns("k: text, v: integer").world();
    world.load("src", 1, "k,v / A,1").ok();
    world.q(
        "alter default privileges in schema public grant select on tables to public;
         create view public.mart as select k, v from sat_thing_current;
         revoke all on public.mart from public;
         create materialized view public.frozen as select * from public.mart",
    );
    world.edit("v: integer", "v: numeric");

    world
        .run("migrate")
        .ends(2, &["public.frozen", "stored rows"]);
    world.q("drop materialized view public.frozen");
    world.run("migrate").ok();

    assert_eq!(
        world.q("select has_table_privilege('public', 'public.mart', 'select')"),
        "f"
    );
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
