//! The vaults that earlier releases have written, in `tests/fixtures`.

use super::harness::project;
use super::server::Session;
use super::world::World;

pub fn fixture(format: &str, name: &str) -> String {
    let folder = project().join(format!("tests/fixtures/format-{format}"));

    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// The vault of `tests/fixtures/format-FORMAT`, with its model.
pub fn restored(format: &str) -> World {
    let world = World::new(&fixture(format, "model.yml"));

    Session::new(&world.url).rows(&fixture(format, "dump.sql"));
    world
}
