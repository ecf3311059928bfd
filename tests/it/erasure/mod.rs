//! Erasing a person.

mod command;
mod earlier_models;
mod tokens;
mod values;

use crate::support::{World, everything};

const MODEL: &str = "
sources:
  s:
    files: 'd_{ldts}.csv'
    delivery: snapshot
    columns: { k: text, name: { personal: customer }, address: { personal: customer }, price: integer }
hubs: { customer: { key: k } }
links: { sale: { kind: counter, from: s, hubs: [customer], columns: [address, price] } }
satellites:
  a: { of: customer, from: s, columns: [name] }
dimensions: { customer: { from: a } }
";

const ERASE: &str = "erase customer C1 --reason request-17 --yes";

fn deliver(world: &World, day: u32, address: &str) {
    let rows = format!(
        "k,name,address,price,phone\nC1,Zebedee,{address},10,555-0101\nC2,Other,Elm Row,5,555-0202\n"
    );

    world.write(&format!("d_2024-03-0{day}.csv"), rows);
}

fn loaded() -> World {
    let world = World::new(MODEL);

    deliver(&world, 2, "Quince Lane");
    deliver(&world, 4, "Quince Court");
    world.run("run").ok();
    world
}

#[track_caller]
fn assert_gone(world: &World, values: &[&str]) {
    let everything = everything(&world.session, "vault");

    for value in values {
        assert!(!everything.contains(value), "{value} is in\n{everything}");
    }
    world.verify();
}
