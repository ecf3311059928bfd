//! Three real deliveries, against figures that were computed from the files with no loader.

mod exports;
mod figures;
mod traps;

use exports::exports;
use figures::{audit, dimensions, figures, mart};
use traps::traps;

use crate::support::{Run, World, real_data};

const DAYS: [&str; 3] = ["2022-03-14", "2022-03-21", "2022-03-28"];

/// A query's result after each delivery; `$T` is its load date.
#[track_caller]
fn each_day(world: &World, query: &str) -> [String; 3] {
    DAYS.map(|day| world.q(&query.replace("$T", &format!("'{day}Z'::timestamptz"))))
}

/// What must hold in whatever order the deliveries have come.
fn check_tables(world: &World) {
    figures(world);
    traps(world);
    dimensions(world);
    mart(world);
}

#[test]
fn three_deliveries_give_the_figures_of_their_files() {
    let Some(folder) = real_data("WILLIBALD_DIR") else {
        return;
    };
    let world = World::example("willibald");
    for _ in 0..2 {
        Run::of(world.command("run").env("WILLIBALD_DIR", &folder)).ok();
        assert_eq!(
            world.q("select count(*), count(distinct source) from loads"),
            "42 15"
        );
    }

    check_tables(&world);
    audit(&world);
    exports(&world, &folder);

    world.verify();
}

/// Each delivery lands whole, and is loaded before the next one comes.
fn check_order(order: [usize; 3]) {
    let Some(folder) = real_data("WILLIBALD_DIR") else {
        return;
    };
    let world = World::example("willibald");
    let landing = world.path("landing");

    for day in order.map(|position| DAYS[position]) {
        for file in folder.join(day).read_dir().unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            world.write(
                &format!("landing/{day}/{name}"),
                std::fs::read(file.path()).unwrap(),
            );
        }
        Run::of(world.command("run").env("WILLIBALD_DIR", &landing)).ok();
    }

    check_tables(&world);
    world.verify();
}

#[test]
fn the_second_delivery_can_come_last() {
    check_order([0, 2, 1]);
}

#[test]
fn the_first_delivery_can_come_second() {
    check_order([1, 0, 2]);
}

#[test]
fn the_first_delivery_can_come_last() {
    check_order([1, 2, 0]);
}

#[test]
fn the_third_delivery_can_come_first() {
    check_order([2, 0, 1]);
}

#[test]
fn the_deliveries_can_come_in_reverse() {
    check_order([2, 1, 0]);
}
