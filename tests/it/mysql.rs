//! MariaDB as a source.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::mariadb::MariaDb;
use crate::support::{Run, Things, World};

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
