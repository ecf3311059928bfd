//! The public API, as a program uses it.

mod errors;
mod questions;
mod writing;

use rawvault::{Batch, Ldts, Model, Options, Vault};

use crate::support::{SALES, World, day};

fn open(world: &World) -> Vault {
    let model = Model::open(world.folder.path()).unwrap();

    Vault::open(model, &world.url, Options::default()).unwrap()
}

fn instant(day_of_month: u32) -> Ldts {
    day(day_of_month).parse().unwrap()
}

fn sales_on(day_of_month: u32, rows: &[[&str; 3]]) -> Batch {
    let rows = rows.iter().map(|row| row.map(Some));

    Batch::from_rows(&["c", "p", "price"], rows).ldts(instant(day_of_month))
}

/// On the second day Ann's price changes, Bob's sale is gone, and Cy's is new.
fn two_days_of_sales() -> (World, Vault) {
    let world = World::new(SALES);
    let vault = open(&world);

    let first = sales_on(1, &[["ann", "tea", "10"], ["bob", "tea", "3"]]);
    let second = sales_on(2, &[["ann", "tea", "12"], ["cy", "mug", "5"]]);
    vault.load("pos", &first).unwrap();
    vault.load("pos", &second).unwrap();

    (world, vault)
}
