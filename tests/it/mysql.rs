//! MariaDB as a source.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::mariadb::MariaDb;
use crate::support::{Run, Things, World, wait_until};

fn querying(server: &MariaDb, settings: &str) -> World {
    let connection = format!("connection: '{}', {settings}", server.url("s3cret"));

    Things::default()
        .delivery("delta")
        .setting(&connection)
        .world()
}

#[test]
fn a_drafted_table_keeps_every_kind_of_value() {
    let Some(server) = MariaDb::start(&["--default-time-zone=+02:00", "--sql-mode="]) else {
        return;
    };
    server.execute(
        "create table shop.thing (id int primary key, big bigint unsigned, amount decimal(30,10), zero date,
           flag bit(1), bits bit(12), size enum('s', 'm'), raw varbinary(4), at timestamp null, local datetime(6));
         insert into shop.thing values (1, 18446744073709551615, 12345678901234567890.0123456789, '0000-00-00',
           b'1', b'100000000001', 'm', x'00ff', '2024-03-01 12:00', '2024-03-01 12:00:00.000001')",
    );
    let world = World::without_model();

    world
        .run(&format!("init --from {}", server.url("s3cret")))
        .ok();
    let model = world.read("model.yml");
    assert!(!model.contains("s3cret"), "{model}");

    let variable = model.split("${").nth(1).unwrap().split('}').next().unwrap();
    Run::of(world.command("run").env(variable, "s3cret")).ok();
    assert_eq!(
        world
            .run("export thing --format csv")
            .ok()
            .lines()
            .nth(1)
            .unwrap(),
        "1,18446744073709551615,12345678901234567890.0123456789,,true,2049,m,\\x00ff,\
         2024-03-01T10:00:00Z,2024-03-01T12:00:00.000001"
    );
}

#[test]
fn an_incremental_query_needs_the_zone_of_a_server_that_is_not_in_utc() {
    let Some(server) = MariaDb::start(&["--default-time-zone=-05:00"]) else {
        return;
    };
    server.execute("create table shop.t (k text, v text, at datetime); insert into shop.t values ('A', 'x', '2024-03-01 06:00')");
    let world = querying(
        &server,
        "query: 'select k, v from t where at >= ?', parameters: previous_ldts",
    );

    world
        .run("run --ldts 2024-03-01T12:00")
        .ends(2, &["timezone"]);
    world.edit("delivery:", "timezone: America/New_York, delivery:");
    world.run("run --ldts 2024-03-01T12:00").ok();

    // That is half an hour after the first load.
    server.execute("insert into shop.t values ('B', 'y', '2024-03-01 07:30')");
    world.run("run --ldts 2024-03-02").ok();
    assert_eq!(
        world.q("select rows_read from loads order by load_id"),
        "1; 1"
    );
}

#[test]
fn a_failing_source_writes_nothing_and_status_says_why() {
    let Some(mut server) = MariaDb::start(&[]) else {
        return;
    };
    let world = querying(
        &server,
        "query: 'select 1 as k, sleep(30) as v', timeout: 1s",
    );

    world.run("run").ends(3, &["timeout"]);
    world.edit("/shop", "/shop?ssl-mode=required");
    world.run("run").ends(2, &["TLS"]);

    world.edit("/shop?ssl-mode=required", "/shop");
    server.stop();
    let run = world.run("run");
    assert!(!run.err.contains("s3cret"));
    run.ends(3, &["MySQL"]);

    assert!(world.run("status").ends(4, &[]).contains("MySQL"));
    assert_eq!(world.q("select count(*) from loads"), "0");
    assert_eq!(
        world.q("select count(*) from refusals where reason like '%s3cret%'"),
        "0"
    );
}

#[test]
fn one_run_sees_no_payment_without_its_rental() {
    let Some(server) = MariaDb::start(&[]) else {
        return;
    };
    server.execute("create table shop.rental (k int); create table shop.payment (k int)");
    let world = World::new(&format!(
        "sources:
  a_rental: {{ delivery: delta, connection: '{0}', query: 'select k from rental, (select sleep(0.3)) pause', columns: {{ k: integer }} }}
  b_payment: {{ delivery: delta, connection: '{0}', query: select k from payment, columns: {{ k: integer }} }}
hubs: {{ rental: {{ key: k, from: a_rental }}, payment: {{ key: k, from: b_payment }} }}",
        server.url("s3cret")
    ));
    let is_done = AtomicBool::new(false);

    let counts = std::thread::scope(|scope| {
        scope.spawn(|| {
            for k in (0..2_000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                server.execute(&format!("begin; insert into shop.rental values ({k}); insert into shop.payment values ({k}); commit"));
            }
        });

        let counts = [(); 3].map(|()| {
            world.run("run").ok();
            world.q("select (select count(*) from hub_rental) - (select count(*) from hub_payment)")
        });
        is_done.store(true, Ordering::Relaxed);
        counts
    });

    assert_eq!(counts, ["0"; 3]);
    assert_eq!(world.q("select count(*) > 2 from hub_payment"), "t");
}

#[test]
fn a_drafted_link_finds_its_parent_in_any_letter_case() {
    let Some(server) = MariaDb::start(&[]) else {
        return;
    };
    server.execute(
"use shop; create table parent (k varchar(9) primary key);
         create table child (id int primary key, k varchar(9), foreign key (k) references parent (k));
         insert into parent values ('ABC'); insert into child values (1, 'abc')");
    let world = World::without_model();

    Run::of(
        world
            .command("init --from")
            .arg(server.url("${PW}"))
            .env("PW", "s3cret"),
    )
    .ok();
    Run::of(world.command("run").env("PW", "s3cret")).ok();

    assert_eq!(
        world.q("select count(*) from hub_parent where k is not null"),
        "1"
    );
}

#[test]
fn a_table_that_is_swapped_during_a_run_never_gives_an_old_state() {
    let Some(server) = MariaDb::start(&[]) else {
        return;
    };
    let url = server.url("s3cret");

    for (partitions, swap, status) in [
        ("", "rename table t to old, staged to t", 3),
        (
            "partition by key () partitions 1",
            "alter table t exchange partition p0 with table staged",
            3,
        ),
        ("", "alter table staged comment 'unrelated'", 0),
    ] {
        server.execute(&format!(
            "use shop; drop table if exists t, staged, old;
             create table t (k char(1) primary key) {partitions}; create table staged (k char(1) primary key);
             insert into t values ('A'), ('B'); insert into staged values ('A')"
        ));
        // The first source takes the snapshot, and the second holds the run up.
        let world = World::new(&format!(
            "sources:
  first: {{ delivery: delta, connection: '{url}', query: select 'A' as k, columns: {{ k: text }} }}
  pause: {{ delivery: delta, command: [sh, -c, 'touch paused; until [ -e go ]; do sleep 0.02; done; echo k'], columns: {{ k: text }} }}
  last: {{ delivery: snapshot, connection: '{url}', query: select k from t, columns: {{ k: text }} }}
hubs: {{ k: {{ key: k, from: [first, pause] }} }}
satellites: {{ a: {{ of: k, from: last }} }}"
        ));
        world.run("load last").ok();

        let run = world.command("run").spawn().unwrap();
        wait_until("the run pauses", || world.path("paused").exists());
        server.execute(&format!(
            "use shop; insert into staged values ('B'); {swap}"
        ));
        world.write("go", "");
        Run::wait(run).ends(status, &[]);
        assert_eq!(
            world.q("select count(*) from sat_a where deleted and load_id > 0"),
            "0",
            "{swap}"
        );

        world.run("run").ok();
        assert_eq!(world.q("select k from sat_a_current order by 1"), "A; B");
    }
}

#[test]
fn a_result_that_the_server_would_cut_is_whole_or_an_error() {
    let Some(server) = MariaDb::start(&[
        "--group-concat-max-len=1024",
        "--max-recursive-iterations=1000",
    ]) else {
        return;
    };
    let numbers = "with recursive n (k) as (select 1 union all select k + 1 from n where k < 3000) select k, k as v from n";

    let world = querying(&server, &format!("query: '{numbers}'"));
    world
        .run("run")
        .ends(2, &["has cut the result", "max_recursive_iterations"]);
    assert_eq!(world.q("select count(*) from loads"), "0");

    let world = querying(
        &server,
        "query: \"select 'A' as k, group_concat(seq separator '') as v from seq_1000_to_1999\"",
    );
    world.run("run").ok();
    assert_eq!(world.q("select length(v) from sat_thing_current"), "4000");
}

#[test]
fn computed_times_are_right_in_both_seasons_or_refused() {
    let Some(server) = MariaDb::start(&["--default-time-zone=+00:00"]) else {
        return;
    };
    // The last two are the hour that comes twice in Berlin.
    server.execute(
        "create table shop.t (k int primary key, at timestamp);
         insert into shop.t values (1, '2024-01-15 12:00'), (2, '2024-07-15 12:00'), (3, '2024-10-27 00:30'), (4, '2024-10-27 01:30')",
    );
    let in_berlin = |value: &str| {
        Things::default()
            .setting(&format!(
                "connection: '{}', timezone: Europe/Berlin",
                server.url("s3cret")
            ))
            .setting(&format!("query: \"select k, at, {value} as v from t\""))
            .columns("k: text, at: timestamptz, v: text")
            .satellite("columns: [at, v]")
            .world()
    };
    let times =
        "select to_char(at at time zone 'UTC', 'HH24'), v from sat_thing_current order by k";

    let world = in_berlin("concat(k, '!')");
    world.run("run").ok();
    assert_eq!(world.q(times), "12 1!; 12 2!; 00 3!; 01 4!");

    let world = in_berlin("hour(at)");
    world
        .run("run")
        .ends(2, &["Europe/Berlin", "mysql_tzinfo_to_sql"]);

    let rules = Command::new("mariadb-tzinfo-to-sql")
        .args(["/usr/share/zoneinfo/Europe/Berlin", "Europe/Berlin"])
        .output()
        .unwrap();
    server.execute(&format!(
        "use mysql; {}",
        String::from_utf8(rules.stdout).unwrap()
    ));
    world.run("run").ok();
    assert_eq!(world.q(times), "12 13; 12 14; 00 2; 01 2");
}

#[test]
fn an_ed25519_login_works_and_an_unknown_method_is_a_usage_error() {
    let Some(server) = MariaDb::start(&[
        "--plugin-load-add=auth_ed25519",
        "--plugin-load-add=auth_pam_v1",
    ]) else {
        return;
    };
    let world = querying(&server, "query: \"select 'A' as k, 'x' as v\"");

    server.execute("alter user etl@'127.0.0.1' identified via ed25519 using password('s3cret')");
    world.run("run").ok();
    server.execute("alter user etl@'127.0.0.1' identified via pam");
    world.run("run").ends(2, &["not supported"]);
}

#[test]
fn a_draft_keeps_case_where_a_part_of_a_key_has_it_and_reads_invisible_columns() {
    let Some(server) = MariaDb::start(&[]) else {
        return;
    };
    server.execute(
        "use shop;
         create table tag (site char(2), code char(2) collate utf8mb4_bin, hidden int invisible default 7, primary key (site, code));
         create table post (id int primary key, site char(2), code char(2) collate utf8mb4_bin, foreign key (site, code) references tag (site, code));
         insert into tag values ('de', 'a'), ('de', 'A'); insert into post values (1, 'DE', 'a')",
    );
    let world = World::without_model();

    world
        .run(&format!("init --from {}", server.url("s3cret")))
        .ok();
    Run::of(world.command("run").env("SOURCE_PASSWORD", "s3cret")).ok();
    assert_eq!(
        world.q(
            "select site, code, hidden from sat_tag_details_current order by code collate \"C\""
        ),
        "de A 7; de a 7"
    );
    assert_eq!(
        world.q("select count(*) from hub_tag where load_id > 0"),
        "2"
    );
}
