//! `verify` after someone has changed the vault by hand.

use crate::support::World;

const LINKS: &str = "links: { posting: { kind: counter, from: s, hubs: [k], columns: [amount] } }";

fn loaded() -> World {
    let world = World::new(&format!(
        "sources: {{ s: {{ delivery: snapshot, columns: {{ k: text, amount: integer }} }} }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ a: {{ of: k, from: s, columns: [amount] }} }}
dimensions: {{ k: {{ from: a, type2: [amount] }} }}
{LINKS}"
    ));

    world.loads("s", "k,amount", &["A,10 / B,4711", "A,11 / B,4711"]);
    world
}

#[test]
fn each_edit_is_found_and_named() {
    let world = loaded();
    let edits: [(&str, &[&str], &str); 6] = [
        (
            "delete from link_posting where amount = 4711",
            &["link_posting", "4711", "not in the vault"],
            "posting",
        ),
        (
            "update link_posting set counter = 2 where amount = 4711",
            &["link_posting", "4711"],
            "posting",
        ),
        (
            "update sat_a set amount = 99 where amount = 4711",
            &["sat_a", "k=\"B\"", "amount", "4711", "99"],
            "a",
        ),
        (
            "do $$ begin execute format(
               'create or replace view sat_a_current as select * from (%s) v where amount < 100',
               rtrim(pg_get_viewdef('sat_a_current'), ';')); end $$",
            &["sat_a_current"],
            "a",
        ),
        (
            "alter function link_posting_as_of rename to real_as_of;
             create function link_posting_as_of(timestamptz) returns setof link_posting_current
             language sql stable as 'select * from vault.real_as_of($1) where amount < 100'",
            &["link_posting_as_of"],
            "posting",
        ),
        (
            "update hub_k set rsrc = 'me' where load_id = 0",
            &["hub_k", "ghost row"],
            "hub_k",
        ),
    ];

    for (edit, words, table) in edits {
        world.q(edit);

        let findings = world.run("verify").ends(1, &[]);
        assert!(
            words.iter().all(|word| findings.contains(word)),
            "{edit}\n{findings}"
        );

        world.run(&format!("rebuild {table}")).ok();
        world.q("drop function if exists real_as_of");
        world.verify();
    }
}

#[test]
fn swapped_surrogate_keys_are_found() {
    let world = loaded();

    world.q("update dim_k set sk = 3 - sk where sk in (1, 2)");

    let findings = world.run("verify").ends(1, &[]);
    assert!(
        findings.contains("dim_k") && findings.contains("swapped"),
        "{findings}"
    );
}

#[test]
fn a_table_that_the_model_leaves_out_is_checked_too() {
    let world = loaded();
    world.edit(LINKS, "");
    assert!(world.csv("verify").contains("link_posting,ok,4 rows"));

    world.q("update link_posting set amount = 999 where amount = 4711");

    assert!(
        world
            .run("verify --format csv")
            .ends(1, &[])
            .contains("link_posting,FAILED")
    );
}

#[test]
fn a_loaded_file_that_has_changed_is_named_with_its_row() {
    let world = loaded();
    std::fs::remove_file(world.path("day1.csv")).unwrap();
    assert!(
        world
            .csv("verify --files")
            .contains("files,ok,1 file / files,skipped")
    );

    world.write("day2.csv", "k,amount\nA,11\nB,4712\n");

    let findings = world.run("verify --files").ends(1, &[]);
    for word in ["day2.csv has changed", "k=\"B\"", "4711", "4712"] {
        assert!(findings.contains(word), "{findings}");
    }
}
