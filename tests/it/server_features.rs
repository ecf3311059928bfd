//! A vault beside what an administrator does to a server: publications, grants, partitions and
//! limits.

use crate::support::own_server::OwnServer;
use crate::support::{Run, Session, THINGS, World, fixture};

/// A server that can publish, and that has no Citus whatever the other tests run on.
fn own_server(settings: &str) -> OwnServer {
    let server = OwnServer::new();
    server.start(&format!("-c fsync=off -c wal_level=logical {settings}"));
    server
}

fn vault_of_format_1(server: &OwnServer) -> World {
    let world = World::at(&server.url(), &fixture("1", "model.yml"));

    Session::new(&world.url).rows(&fixture("1", "dump.sql"));
    world.write("same.jsonl", fixture("1", "last.jsonl"));
    world
}

#[test]
fn a_new_vault_has_format_3() {
    let world = World::new(THINGS);
    world.run("migrate").ok();

    assert_eq!(
        world.q("select version, (select count(*) from retries) from vault_format"),
        "3 0"
    );
}

#[test]
fn format_1_is_read_as_it_is_and_upgraded_by_the_first_write() {
    let server = own_server("");
    let world = vault_of_format_1(&server);
    let head = world.q("select chain from loads order by position desc limit 1");

    for command in [
        "loads",
        "verify",
        "export src",
        "balance sale --sum price",
        "report",
    ] {
        world.run(command).ok();
    }

    assert!(
        world
            .run("migrate --dry-run")
            .ok()
            .contains("create table retries")
    );

    world
        .run("load src same.jsonl --ldts 2024-01-09 --dry-run")
        .ok();
    assert_eq!(
        world.q("select version, to_regclass('retries') from vault_format"),
        "1 ∅"
    );

    world.run("load src same.jsonl --ldts 2024-01-09").ok();
    assert_eq!(
        world.q("select version, to_regclass('retries') from vault_format"),
        "3 retries"
    );
    assert_eq!(
        world.q(&format!(
            "select count(*) from loads where chain = '{head}'"
        )),
        "1"
    );
    world.verify();
}

#[test]
fn the_upgrade_script_gives_retries_the_owner_and_the_readers_of_loads() {
    let server = own_server("");
    let world = vault_of_format_1(&server);
    world.q(r#"create role loader; create role "Odd; reader"; create role stranger"#);
    world.q(r#"alter table loads owner to loader; grant select on loads to "Odd; reader""#);

    Session::new(&world.url).rows(&world.run("migrate --dry-run").ok());

    let may = |role: &str, right: &str| {
        world.q(&format!(
            "select has_table_privilege('{role}', 'retries', '{right}')"
        ))
    };
    assert_eq!(may("loader", "insert"), "t");
    assert_eq!(may("Odd; reader", "select"), "t");
    assert_eq!(may("Odd; reader", "insert"), "f");
    assert_eq!(may("stranger", "select"), "f");
    assert_eq!(world.run("migrate").ok(), "");
}

#[test]
fn a_published_vault_is_loaded_undone_and_rebuilt() {
    let model = "
sources: { src: { delivery: snapshot, on_bad_row: quarantine, \
    columns: { k: text, p: text, v: integer } } }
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
    world.loads(
        "src",
        "k,p,v",
        &["a,x,1 / b,x,1 / c,x,bad", "a,y,2 / b,x,1 / d,x,bad"],
    );

    world.run("undo 2 --yes").ok();
    for table in ["dim_thing", "pit_thing", "bridge_stay"] {
        world.run(&format!("rebuild {table}")).ok();
    }
    world.verify();

    assert_eq!(world.q("delete from quarantine returning raw"), "c,x,bad");
    for table in world
        .session
        .rows("select tablename from pg_publication_tables")
        .concat()
    {
        world.q(&format!("delete from {table}"));
    }
}

/// Enough rows for the bulk path, and for many ranges of pages.
fn many_things() -> String {
    let rows: String = (0..25_000).map(|k| format!("{k},1\n")).collect();
    format!("k,v\n{rows}")
}

#[test]
fn a_large_first_load_keeps_what_was_added_to_the_primary_key() {
    let server = own_server("-c allow_in_place_tablespaces=on");
    let admin = Session::new(&server.url());
    admin.rows("create tablespace elsewhere location ''");

    let described = "
        select i.indisreplident, i.indisclustered, x.reltablespace, x.reloptions, \
            obj_description(x.oid, 'pg_class'),
          obj_description(k.oid, 'pg_constraint'), pg_get_constraintdef(k.oid),
          (select count(*) from pg_attrdef where adrelid = k.conrelid)
        from pg_constraint k join pg_index i on i.indexrelid = k.conindid join pg_class x \
            on x.oid = k.conindid
        where k.conname = 'pk_hub_thing'";
    let index = "select 'pk_hub_thing'::regclass::oid";

    for change in [
        "",
        "alter table hub_thing replica identity using index pk_hub_thing",
        "alter table hub_thing cluster on pk_hub_thing",
        "alter index pk_hub_thing set tablespace elsewhere",
        "alter index pk_hub_thing set (fillfactor = 70)",
        "comment on index pk_hub_thing is 'mine'",
        "comment on constraint pk_hub_thing on hub_thing is 'mine'",
        "alter table hub_thing drop constraint pk_hub_thing, \
         add constraint pk_hub_thing primary key (thing_hk) include (k)",
        "alter table hub_thing alter ldts set default now()",
    ] {
        admin.rows("drop schema if exists vault cascade");
        let world = World::at(&server.url(), THINGS);
        world.run("migrate").ok();
        world.q(change);
        let description_before = world.q(described);
        let index_before = world.q(index);

        world.load_bytes("src", 1, many_things()).ok();

        assert_eq!(world.q(described), description_before, "{change}");
        let took_bulk_path = world.q(index) != index_before;
        assert_eq!(took_bulk_path, change.is_empty(), "{change}");
    }
}

#[test]
fn a_partitioned_or_inherited_table_is_read_whole() {
    let model = "
sources: { src: { delivery: snapshot, columns: { k: text, v: integer } } }
hubs: { thing: { key: k } }
links: { sale: { kind: counter, from: src, hubs: [thing], columns: [v] } }
";
    let partition = "
        drop function link_sale_as_of;
        drop view link_sale_current, link_sale_history;
        alter table link_sale rename to early;
        alter index pk_link_sale rename to pk_early;
        create table link_sale (like early, constraint pk_link_sale primary key (sale_hk, \
            ldts)) partition by range (ldts);
        alter table link_sale attach partition early for values from (minvalue) to ('2024-01-02');
        create table late partition of link_sale default";
    let inherit = "
        create table early () inherits (link_sale);
        insert into early select * from only link_sale;
        truncate only link_sale";
    let server = own_server("");

    for change in [partition, inherit] {
        let world = World::at(&server.url(), model);
        world.q("drop schema if exists vault cascade");
        world.load_bytes("src", 1, many_things()).ok();
        world.q(change);

        world
            .load_bytes("src", 2, many_things().replace("\n7,1\n", "\n"))
            .ok();

        assert_eq!(
            world.q("select count(*), sum(counter) from link_sale"),
            "25001 24999",
            "{change}"
        );
        world.verify();
    }
}

#[test]
fn a_transaction_that_times_out_is_exit_3() {
    let world = World::new(THINGS);

    // `transaction_timeout` needs PostgreSQL 17, and the other ends a connection that nobody reads,
    // so both are raised.
    for code in ["25P03", "25P04"] {
        let time_out = format!("do $$ begin raise 'timed out' using errcode = '{code}'; end $$");
        Run::of(world.command("sql").arg(time_out)).ends(3, &["timed out", "try again"]);
    }
}

#[test]
fn too_many_locks_are_exit_2() {
    let server = own_server("-c max_locks_per_transaction=10 -c max_connections=10");
    let world = World::at(&server.url(), THINGS);

    let greedy = "select count(pg_advisory_xact_lock(n)) from generate_series(1, 1000000) n";
    Run::of(world.command("sql").arg(greedy)).ends(2, &["max_locks_per_transaction"]);
}
