//! Each delivery is settled once, however often it is found, resent or moved.

mod corrections;
mod dates;
mod repeats;
mod runs;
mod several_inputs;
mod undone;

use crate::support::World;

/// A key with a value, from files that fit `files`.
fn things(delivery: &str, files: &str) -> World {
    World::new(&format!(
        "
sources:
  src: {{ delivery: {delivery}, files: '{files}', columns: {{ k: text, v: text }} }}
hubs: {{ thing: {{ key: k }} }}
satellites:
  thing: {{ of: thing, from: src, columns: [v] }}
"
    ))
}

fn deliver(world: &World, name: &str, rows: &str) {
    world.write(name, format!("k,v\n{}\n", rows.replace(" / ", "\n")));
}

fn history(world: &World) -> String {
    world.q("select v from sat_thing_history order by ldts, k")
}

#[track_caller]
fn assert_run_does_nothing(world: &World) {
    let recorded = || world.state() + &world.q("select count(*) from retries");
    let before = recorded();

    world.run("run").ends(0, &["nothing to load"]);

    assert_eq!(recorded(), before);
}
