//! Late batches, corrections, undos and model changes give the history that should have been.

mod corrections;
mod late_batches;
mod new_tables;
mod rebuilds;
mod undos;

use crate::support::{SALES, World};

fn deliver(world: &World, day: u32, lines: &str) {
    let text = format!("c,p,price / {lines}\n").replace(" / ", "\n");

    world.write(&format!("pos_2024-01-0{day}.csv"), text);
}

/// Three days of one sale, at 100, 200 and 300.
fn three_days_of_sales() -> World {
    let world = World::new(SALES);

    for day in 1..=3 {
        deliver(&world, day, &format!("a,p,{day}00"));
    }
    world.run("run").ok();
    world
}
