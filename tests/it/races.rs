//! Two things at once give what one after the other would.

use std::process::Child;

use crate::faults::{MODEL, Scene};
use crate::support::{Run, Session, THINGS, World, is_citus, wait_until};

fn together(world: &World, commands: &[&str]) -> Vec<Run> {
    let children: Vec<Child> = commands
        .iter()
        .map(|command| world.command(command).spawn().unwrap())
        .collect();

    children.into_iter().map(Run::wait).collect()
}

#[test]
fn many_first_runs_on_an_empty_database_load_each_batch_once() {
    let world = World::example("sales");
    let alone = World::example("sales");

    for run in together(&world, &["run"; 6]) {
        run.ok();
    }

    alone.run("run").ok();

    assert_eq!(world.dump(), alone.dump());
    assert_eq!(
        world.q("select count(*), max(load_id), (select count(*) from refusals) from loads"),
        "6 6 0"
    );
    world.verify();
}

#[test]
fn sources_that_share_hubs_in_any_order_make_no_duplicate_and_no_deadlock() {
    let world = World::new(
        "
sources: { a: &s { delivery: delta, columns: { x: integer, y: integer } }, b: *s, c: *s, d: *s }
hubs: { x: { key: x, from: c }, y: { key: y }, z: { key: y, from: d } }
links: { xy: { from: a, hubs: [x, y] }, yx: { from: b, hubs: [y, x] } }
",
    );

    for round in 1..=3 {
        world.write(
            "in.csv",
            (0..500 * round).fold("x,y\n".to_owned(), |text, n| {
                format!("{text}{n},{}\n", n % 700)
            }),
        );

        for run in together(
            &world,
            &[
                "load a in.csv",
                "load b in.csv",
                "load c in.csv",
                "load d in.csv",
            ],
        ) {
            run.ok();
        }
    }

    assert_eq!(
        world.q("select (select count(x) from hub_x), (select count(y) \
                 from hub_y), count(*), max(load_id) from loads"),
        "1500 700 12 12"
    );
    world.verify();
}

#[test]
fn readers_neither_wait_for_a_load_nor_see_half_of_it() {
    let scene = Scene::new(World::new(MODEL));
    let world = &scene.world;
    let (child, holder) = scene.stalled();

    assert_eq!(
        world.q(
            "select (select max(k) from sat_thing_current), (select count(*) \
             from link_all), (select count(*) from dim_thing)"
        ),
        "299 300 300"
    );

    // Citus has no snapshot across nodes, so there rawvault's own readers wait.
    world
        .run("verify --lock-timeout 1s")
        .ends(if is_citus() { 3 } else { 0 }, &[]);

    drop(holder);
    Run::wait(child).ok();
    scene.is_finished();
}

#[test]
fn a_late_batch_a_correction_and_a_new_batch_at_once_give_the_history_of_their_dates() {
    let world = World::new(MODEL);
    let in_order = World::new(MODEL);
    let deliver = |world: &World, day: u32, value: u32| {
        let rows: String = (day..day + 200)
            .map(|key| format!("{key},{}\n", key % value))
            .collect();
        world.write(&format!("src_2024-01-0{day}.csv"), format!("k,v\n{rows}"));
    };

    deliver(&world, 1, 9);
    deliver(&world, 3, 9);
    world.run("run").ok();
    for day in 1..=4 {
        deliver(&in_order, day, day + 1);
        deliver(&world, day, day + 1);
    }
    in_order.run("run").ok();

    let commands = [
        "load src src_2024-01-01.csv --replace",
        "load src src_2024-01-02.csv",
        "load src src_2024-01-03.csv --replace",
        "load src src_2024-01-04.csv",
    ];
    for run in together(&world, &commands) {
        run.ok();
    }

    assert_eq!(world.history(), in_order.history());
    world.verify();
}

#[test]
fn a_wait_for_a_lock_ends_in_exit_3() {
    let scene = Scene::new(World::new(MODEL));
    let (child, holder) = scene.stalled();

    scene
        .world
        .run("run --lock-timeout 1s")
        .ends(3, &["--lock-timeout"]);

    drop(holder);
    Run::wait(child).ok();
    scene.is_finished();
}

#[test]
fn migrate_undo_and_verify_wait_their_turn_beside_a_load() {
    let scene = Scene::new(World::new(MODEL));
    let world = &scene.world;
    let (load, holder) = scene.stalled();
    let undo = world.command("undo 1 --yes").spawn().unwrap();

    wait_until("undo waits", || world.waiting() == 2);
    world.write("wider/model.yml", MODEL.replace("v: integer", "v: bigint"));
    let migrate = world.command("-m wider migrate").spawn().unwrap();
    wait_until("migrate waits", || world.waiting() == 3);
    let verify = world.command("-m wider verify").spawn().unwrap();
    wait_until("verify waits", || world.waiting() == 4);
    drop(holder);
    Run::wait(load).ok();
    Run::wait(undo).ok();

    Run::wait(migrate).ok();
    Run::wait(verify).ok();
    world.edit("v: integer", "v: bigint");

    assert_eq!(
        world.q("select count(*), min(k), sum(v), min(ldts) from sat_thing_history"),
        "300 20 300 t2"
    );
    world.verify();
}

#[test]
fn a_rebuild_that_keeps_the_columns_waits_for_no_reader_and_blocks_none() {
    if is_citus() {
        return;
    }
    let world = World::new(THINGS);
    world.loads("src", "k,v", &["a,1 / b,2", "a,2 / b,2"]);

    let reader = Session::new(&world.url);
    reader.rows("begin; select * from sat_thing_current, sat_thing_as_of(now()), hub_thing");
    let (rebuild, holder) = world.stall("loads", &mut world.command("rebuild hub_thing"));

    assert_eq!(
        world.q("set lock_timeout = '5s'; select count(*) from sat_thing_history"),
        "3"
    );
    world.run("diff sat_thing --lock-timeout 5s").ok();
    drop(holder);
    Run::wait(rebuild).ok();

    // Other keys need no other columns.
    world.edit("key: k", "key: k, ignore_case: true");
    world.run("rebuild hub_thing --lock-timeout 5s").ok();
    world.verify();
}
