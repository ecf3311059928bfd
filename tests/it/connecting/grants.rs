//! The roles of `docs/operations.md` have the rights that they need, and no more.

use crate::support::server::{nodes, with};
use crate::support::{Session, World, project};

#[test]
fn the_documented_grants_are_enough_and_a_reader_cannot_write() {
    let mut world = World::example("sales");
    let name = world.database_name();
    let loader = format!("{name}_loader");
    let reader = format!("{name}_reader");
    let page = std::fs::read_to_string(project().join("docs/operations.md")).unwrap();
    let grants = page
        .split("```sql\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();

    for statement in grants
        .replace("vault_loader", &loader)
        .replace("vault_reader", &reader)
        .split_terminator(";\n")
    {
        world.q(statement);
    }

    for role in [&loader, &reader] {
        world.q(&format!("alter role {role} password 'pw'"));
    }

    let admin = world.url.clone();
    world.url = with(&admin, &[("user", &loader), ("password", "pw")]);
    world.run("run").ok();
    world.run("undo 6 --yes").ok();
    world.url = with(&admin, &[("user", &reader), ("password", "pw")]);

    for command in [
        "loads",
        "diff sale",
        "balance sale --sum price",
        "history customer C001",
        "export crm",
        "verify",
        "verify --against pos data/pos_2024-03-03.csv",
        "report",
        "migrate --dry-run",
    ] {
        world.run(command).ok();
    }

    assert_eq!(
        Session::new(&world.url).q("select count(*) from link_sale_as_of(now())"),
        "4"
    );

    world
        .run("undo 5 --yes")
        .ends(2, &["permission denied", "grants"]);

    drop(world);

    for node in nodes() {
        let _ = Session::new(&node).try_rows(&format!("drop role if exists {loader}, {reader}"));
    }
}
