//! `load --replace` corrects a batch, and leaves a record of that.

use super::{deliver, three_days_of_sales};
use crate::support::World;

fn correct_second_day(world: &World) {
    deliver(world, 2, "a,p,250");

    world
        .run("load pos pos_2024-01-02.csv --replace --reason resent")
        .ends(0, &["replaces load 2"]);
}

#[test]
fn a_correction_takes_one_command_and_the_old_answer_can_still_be_had() {
    let world = three_days_of_sales();
    deliver(&world, 2, "a,p,250");
    world.run("run").refused(&["--replace"]);

    correct_second_day(&world);
    world.run("run").ok();

    let balance = |flags: &str| world.csv(&format!("balance sale --sum price {flags}"));
    assert_eq!(balance("--as-of 2024-01-01"), "rows,price / 1,100.00");
    assert_eq!(balance("--as-of 2024-01-02"), "rows,price / 1,250.00");
    assert_eq!(balance("--as-of 2024-01-03"), "rows,price / 1,300.00");
    assert_eq!(
        balance("--as-of 2024-01-02 --known-at 3"),
        "rows,price / 1,200.00"
    );
    assert_eq!(
        world.csv("export pos --as-of 2024-01-02 --known-at 3"),
        "c,p,price / a,p,200.00"
    );
    world.verify();
}

#[test]
fn nothing_is_rewritten_unseen() {
    let world = three_days_of_sales();
    let head = world.q("select chain from loads where load_id = 3");

    correct_second_day(&world);

    let checked = world.run(&format!("verify --head {head}"));
    assert_eq!(checked.status, Some(1));
    assert!((checked.out + &checked.err).contains("reason: resent"));
    assert!(world.csv("loads").contains("resent"));
    assert!(
        world
            .csv("history customer a")
            .contains(r#"link_sale,restated,,"{""price"": 200.00"#)
    );
    assert!(
        world
            .run("report -o -")
            .ok()
            .contains("the replacement of load 2")
    );
    assert_eq!(
        world.q("select run_by like '% as %' from loads where load_id = 4"),
        "t"
    );
}

#[test]
fn undoing_a_replacement_leaves_its_date_empty() {
    let world = three_days_of_sales();
    correct_second_day(&world);

    world.run("undo 4 --yes").ok();
    world.run("run").ok();

    assert_eq!(
        world.q("select ldts, price::int, counter from link_sale where load_id > 0 order by 1, 2"),
        "t1 100 1; t3 100 -1; t3 300 1"
    );
}
