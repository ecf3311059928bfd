//! Exports as people really save them: total rows, conventions, currencies and odd layouts.

mod conventions;
mod json;
mod sheets;
mod text;
mod totals;

use crate::support::World;

/// A delta source `src` with these columns besides `k`, all in the satellite `thing`.
fn things(settings: &str, columns: &str, names: &str) -> World {
    World::new(&format!(
        "sources: {{ src: {{ {settings} delivery: delta, columns: {{ k: text, {columns} }} }} }}
hubs: {{ thing: {{ key: k }} }}
satellites: {{ thing: {{ of: thing, from: src, columns: [{names}] }} }}"
    ))
}
