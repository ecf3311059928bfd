//! A first load's large tables are built beside the vault, and swapped in.

use std::process::Command;

use crate::support::pooler::Pooler;
use crate::support::server::with;
use crate::support::{Run, Session, World, day, is_citus, wait_until};

const MODEL: &str = "
sources: { src: { delivery: snapshot, on_bad_row: quarantine, columns: { k: text, v: integer } } }
hubs: { thing: { key: k } }
satellites: { thing: { of: thing, from: src, columns: [v], end_date: true, description: The things. } }
dimensions: { thing: { from: thing, unknown_member: true } }
";

/// A table with fewer rows is filled in place.
const ROWS: u32 = 20_000;

const COPIES: &str = "select count(*) from pg_tables where tablename like 'rawvault_copy%'";

/// All that the catalog says of the vault's relations, besides their numbers.
const RELATIONS: &str = "
    select relname, relowner::regrole, coalesce(relacl, acldefault('r', relowner)), reloptions, obj_description(oid),
      pg_get_indexdef(oid), pg_get_viewdef(oid)
    from pg_class where relnamespace = 'vault'::regnamespace order by 1";

/// The tables are made and empty, and the first file is ready.
fn prepare(world: World) -> World {
    let rows = String::from_iter((0..ROWS).map(|key| format!("{key},1\n")));

    world.write("first.csv", format!("k,v\n{rows}"));
    world.run("migrate").ok();
    world
}

fn first_load(world: &World, flags: &str) -> Command {
    world.command(&format!(
        "load src first.csv --ldts {} --threads 2 {flags}",
        day(1)
    ))
}

fn table_numbers(world: &World) -> [String; 2] {
    ["hub_thing", "sat_thing"].map(|table| world.q(&format!("select '{table}'::regclass::oid")))
}

/// Loads the file, and returns whether the hub and the satellite were swapped.
#[track_caller]
fn load_and_check(world: &World) -> [bool; 2] {
    let before = table_numbers(world);
    Run::of(&mut first_load(world, "")).ok();
    let after = table_numbers(world);

    assert_loaded(world);
    [before[0] != after[0], before[1] != after[1]]
}

#[track_caller]
fn assert_loaded(world: &World) {
    let counts = "select (select count(k) from sat_thing_current), (select sum(v) from sat_thing_as_of('2024-02-01')), \
                  (select count(*) - 1 from hub_thing), (select count(distinct k) from dim_thing)";

    assert_eq!(world.q(counts), format!("{ROWS} {ROWS} {ROWS} {ROWS}"));
    assert_eq!(world.q(COPIES), "0");
}

#[test]
fn swapped_tables_keep_their_owner_grants_and_views() {
    if is_citus() {
        return;
    }
    let world = prepare(World::new(MODEL));
    let name = world.database_name();
    world.q(&format!(
        "create role {name}_owner; create role {name}_reader; grant create on schema vault to {name}_owner; \
         alter table sat_thing owner to {name}_owner; grant select on sat_thing to {name}_reader with grant option; \
         alter default privileges grant all on tables to public; alter view sat_thing_current set (security_invoker); \
         create view public.mine as select * from sat_thing_current"
    ));
    let relations = world.q(RELATIONS);

    assert_eq!(load_and_check(&world), [true, true]);

    assert_eq!(world.q(RELATIONS), relations);
    assert_eq!(world.q("select count(*) from mine"), ROWS.to_string());
    world.load("src --allow-shrink", 2, "k,v / 1,2").ok();
    world.run("undo 2 --yes").ok();
    world.verify();
}

#[test]
fn a_table_that_the_user_has_changed_or_published_is_filled_in_place() {
    if is_citus() {
        return;
    }

    for change in [
        "create view public.mine as select * from sat_thing",
        "create publication everything for table sat_thing",
        "create index on sat_thing (v)",
        "grant select (v) on sat_thing to public",
        "alter table sat_thing enable row level security",
        "create function public.f(sat_thing) returns int language sql return 1",
    ] {
        let world = prepare(World::new(MODEL));
        world.q(change);

        assert_eq!(load_and_check(&world), [true, false], "{change}");
    }
}

#[test]
fn a_role_with_one_connection_still_loads() {
    if is_citus() {
        return;
    }
    let mut world = World::new(MODEL);
    let name = world.database_name();
    world.q(&format!(
        "create role {name} login connection limit 1 password 'x'; \
         grant create on database {name} to {name}"
    ));
    world.url = with(&world.url, &[("user", &name), ("password", "x")]);
    let world = prepare(world);
    wait_until("the migration's connection has ended", || {
        world.q(&format!(
            "select count(*) from pg_stat_activity where usename = '{name}'"
        )) == "0"
    });

    assert_eq!(load_and_check(&world), [false, false]);
}

#[test]
fn a_pooler_lends_side_connections_if_it_has_any() {
    for (size, is_swapped) in [(1, false), (2, true)] {
        let Some(pooler) = Pooler::start(&format!("default_pool_size = {size}")) else {
            return;
        };

        assert_eq!(
            load_and_check(&prepare(pooler.world(MODEL))),
            [is_swapped; 2]
        );
    }
}

#[test]
fn what_a_killed_load_has_left_goes_with_the_next_command() {
    if is_citus() {
        return;
    }
    let world = prepare(World::new(MODEL));
    let empty = world.state();

    // The ledger's entry comes after the copies have been committed.
    let (mut load, holder) = world.stall("loads", &mut first_load(&world, ""));
    load.kill().unwrap();
    load.wait().unwrap();
    drop(holder);
    assert_eq!(world.q(COPIES), "3");

    world.q("create table rawvault_copy_of_mine ()");
    wait_until("the killed load's transaction has ended", || {
        world.q(
            "select count(*) from pg_locks l join pg_database d on d.oid = l.database \
             where locktype = 'advisory' and datname = current_database()",
        ) == "0"
    });
    world.run("run --no-migrate").ok();
    world.q("drop table rawvault_copy_of_mine");
    assert_eq!(world.q(COPIES), "0");
    assert_eq!(world.state(), empty);
}

#[test]
fn no_snapshot_sees_a_copys_rows_without_the_load() {
    if is_citus() {
        return;
    }
    let world = prepare(World::new(MODEL));
    const SEEN: &str = "select (select count(*) from sat_thing_current), (select count(*) from hub_thing), count(*) from loads";
    let begin_reading = |world: &World| {
        let reader = Session::new(&world.url);
        reader.rows("begin isolation level repeatable read; select 1");
        reader
    };

    let (load, holder) = world.stall("loads", &mut first_load(&world, ""));
    let reader = begin_reading(&world);
    drop(holder);
    Run::wait(load).ok();

    assert_eq!(reader.q(SEEN), "0 1 0");
    assert_loaded(&world);

    let world = prepare(World::new(MODEL));
    let earlier = begin_reading(&world);
    assert_eq!(load_and_check(&world), [false, false]);
    assert_eq!(earlier.q(SEEN), "0 1 0");
}

#[test]
fn a_dry_run_or_a_batch_that_starts_over_leaves_no_copy() {
    let world = prepare(World::new(MODEL));
    let empty = world.state();

    Run::of(&mut first_load(&world, "--dry-run")).ok();
    assert_eq!((world.q(COPIES), world.state()), ("0".into(), empty));

    world.write("first.csv", world.read("first.csv") + "twice,1\ntwice,2\n");
    load_and_check(&world);
    assert_eq!(world.q("select count(*) from quarantine"), "2");
    world.verify();
}
