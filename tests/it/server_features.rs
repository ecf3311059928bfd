//! A vault beside what an administrator does to a server: publications, grants, partitions and limits.

use crate::support::own_server::OwnServer;
use crate::support::{Session, THINGS, World, project};

/// A server that can publish, and that has no Citus whatever the other tests run on.
fn own_server(settings: &str) -> OwnServer {
    let server = OwnServer::new();
    server.start(&format!("-c fsync=off -c wal_level=logical {settings}"));
    server
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(project().join("tests/fixtures/format-1").join(name)).unwrap()
}

fn vault_of_format_1(server: &OwnServer) -> World {
    let world = World::at(&server.url(), &fixture("model.yml"));
    Session::new(&world.url).rows(&fixture("dump.sql"));
    world.write("same.jsonl", fixture("last.jsonl"));
    world
}

#[test]
fn a_new_vault_has_format_2() {
    let world = World::new(THINGS);
    world.run("migrate").ok();

    assert_eq!(world.q("select version, (select count(*) from retries) from vault_format"), "2 0");
}

#[test]
fn format_1_is_read_as_it_is_and_upgraded_by_the_first_write() {
    let server = own_server("");
    let world = vault_of_format_1(&server);
    let head = world.q("select chain from loads order by position desc limit 1");

    for command in ["loads", "verify", "export src", "balance sale --sum price", "report"] {
        world.run(command).ok();
    }
    assert!(world.run("migrate --dry-run").ok().contains("create table retries"));
    world.run("load src same.jsonl --ldts 2024-01-09 --dry-run").ok();
    assert_eq!(world.q("select version, to_regclass('retries') from vault_format"), "1 ∅");

    world.run("load src same.jsonl --ldts 2024-01-09").ok();
    assert_eq!(world.q("select version, to_regclass('retries') from vault_format"), "2 retries");
    assert_eq!(world.q(&format!("select count(*) from loads where chain = '{head}'")), "1");
    world.verify();
}

#[test]
fn the_upgrade_script_gives_retries_the_owner_and_the_readers_of_loads() {
    let server = own_server("");
    let world = vault_of_format_1(&server);
    world.q(r#"create role loader; create role "Odd; reader"; create role stranger"#);
    world.q(r#"alter table loads owner to loader; grant select on loads to "Odd; reader""#);

    Session::new(&world.url).rows(&world.run("migrate --dry-run").ok());

    let may = |role: &str, right: &str| world.q(&format!("select has_table_privilege('{role}', 'retries', '{right}')"));
    assert_eq!(may("loader", "insert"), "t");
    assert_eq!(may("Odd; reader", "select"), "t");
    assert_eq!(may("Odd; reader", "insert"), "f");
    assert_eq!(may("stranger", "select"), "f");
    assert_eq!(world.run("migrate").ok(), "");
}

#[test]
fn a_published_vault_is_loaded_undone_and_rebuilt() {
    let model = "
sources: { src: { delivery: snapshot, on_bad_row: quarantine, columns: { k: text, p: text, v: integer } } }
hubs: { thing: { key: k }, place: { key: p } }
links: { stay: { hubs: [thing, place], from: src } }
satellites: { thing: { of: thing, from: src, columns: [v], end_date: true } }
dimensions: { thing: { from: thing } }
pits: { thing: { of: thing } }
bridges: { stay: { from: thing, path: [stay] } }
";
    let server = own_server("");
    let world = World::at(&server.url(), model);
    world.q("create publication everything for all tables");
    world.loads("src", "k,p,v", &["a,x,1 / b,x,1 / c,x,bad", "a,y,2 / b,x,1 / d,x,bad"]);

    world.run("undo 2 --yes").ok();
    for table in ["dim_thing", "pit_thing", "bridge_stay"] {
        world.run(&format!("rebuild {table}")).ok();
    }
    world.verify();

    assert_eq!(world.q("delete from quarantine returning raw"), "c,x,bad");
    for table in world.session.rows("select tablename from pg_publication_tables").concat() {
        world.q(&format!("delete from {table}"));
    }
}
