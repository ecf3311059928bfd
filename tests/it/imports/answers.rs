//! An import is one entry with many load dates, and a question may end within it.

use super::{MODEL, RECORDS, import};
use crate::support::World;

fn three_months() -> World {
    let world = World::new(MODEL);
    let sales = "(1, 1, '2023-01-01', '2023-01-01', 1), (2, 2, '2023-02-01', '2023-02-01', 1), \
                 (3, 4, '2023-03-01', '2023-03-01', 1)";

    import(&world, "link_sale", RECORDS, sales).ok();
    world
}

#[test]
fn its_diff_has_the_changes_of_all_its_dates() {
    let world = three_months();

    assert_eq!(
        world.csv("diff sale"),
        world.csv("diff sale --from 2022-12-31")
    );
    assert_eq!(world.csv("diff sale").matches("added").count(), 3);
}

#[test]
fn a_range_of_loads_may_lie_within_it() {
    let world = three_months();

    let lines = world.csv("diff sale --each-load --from 2023-01-15 --to 2023-02-15");

    assert_eq!(lines.matches("added").count(), 1, "{lines}");
    assert!(lines.contains("2023-02-01"), "{lines}");
}

#[test]
fn a_pivot_by_load_date_may_start_and_end_within_it() {
    let world = three_months();

    for (range, totals) in [("--to 2023-02-15", "3"), ("--from 2023-01-15", "1,7")] {
        let pivot = world.csv(&format!("balance sale --across as_of {range}"));
        assert_eq!(pivot.split_once(" / ").unwrap().1, totals);
    }
}

#[test]
fn its_months_can_be_closed_before_the_first_load() {
    let world = three_months();

    world.run("close sale --through 2023-02-28").ok();

    assert!(world.csv("closes").contains("2023-02-28"));
}
