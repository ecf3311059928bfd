//! Willibald's real deliveries are published through every kind of change.

use crate::support::{Lake, Run, World, real_data};

fn publishes_willibald(place: fn(World) -> Option<Lake>) {
    let Some(data) = real_data("WILLIBALD_DIR") else {
        return;
    };
    let Some(lake) = place(World::example("willibald")) else {
        return;
    };
    let run = |arguments: &str| Run::of(lake.command(arguments).env("WILLIBALD_DIR", &data)).ok();

    let world = &lake.world;
    world.edit(
        "mobil: text\n      email: text",
        "mobil: text\n      email: { personal: customer }",
    );
    run("run");
    lake.assert_equal();

    // The last list of customers is corrected to the first, and that is taken back.
    let first_list = data.join("2022-03-14/kunde.csv");
    run(&format!(
        "load kunde {} --ldts 2022-03-28 --replace --allow-shrink --allow-stale",
        first_list.display()
    ));
    run("publish");
    lake.assert_equal();

    run(&format!(
        "undo {} --yes",
        world.q("select max(load_id) from loads where source = 'kunde'")
    ));
    run("publish");
    lake.assert_equal();

    world.edit("  residence:\n", "  home:\n    was: residence\n");
    run("migrate");
    run("publish");
    let email = world.q("select email from sat_customer_current where kunde_id = '1'");
    assert!(lake.assert_equal().everything.contains(&email));

    run("erase customer 1 --reason asked --yes");
    assert!(!lake.assert_equal().everything.contains(&email));

    run("purge --before 2022-03-22 --reason old --yes");
    lake.assert_equal();
}

#[test]
fn willibald_is_published_to_a_folder() {
    publishes_willibald(Lake::in_folder);
}

#[test]
fn willibald_is_published_to_a_bucket() {
    publishes_willibald(Lake::in_bucket);
}
