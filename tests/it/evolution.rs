//! A model changes, and the vault follows or refuses.

use crate::support::{SALES, Sales, THINGS, Things, World};

fn loaded(model: &str) -> World {
    let world = World::new(model);
    world.loads("src", "k,v", &["k1,1 / k2,1", "k1,2 / k2,1"]);
    world
}

#[test]
fn a_new_column_makes_versions_only_where_it_is_filled() {
    let world = loaded(THINGS);

    world.q("create view public.mine as select k, v from sat_thing_current");
    world.edit("{ k: text,", "{ a: text, k: text,");
    world.edit("[v]", "[a, v]");
    world.run("verify").ends(2, &["rawvault migrate"]);
    assert!(
        world
            .run("migrate --dry-run")
            .ok()
            .contains(r#"alter table "sat_thing" add "a" text;"#)
    );

    world.load("src", 3, "k,a,v / k1,,2 / k2,new,1").ok();
    assert_eq!(
        world.q("select k, a from sat_thing_history where ldts = '2024-01-03Z'"),
        "k2 new"
    );
    assert_eq!(world.q("select count(*) from public.mine"), "2");
    world.verify();
}

#[test]
fn wider_types_make_no_versions() {
    let world = loaded(&Things::default().columns("k: text, v: integer").yaml());

    for (n, from, to) in [
        (3, "integer", "bigint"),
        (4, "bigint", "'numeric(22,2)'"),
        (5, "'numeric(22,2)'", "numeric"),
    ] {
        world.edit(&format!("v: {from}"), &format!("v: {to}"));

        world.load("src", n, "k,v / k1,2 / k2,1").ok();

        assert_eq!(world.q("select count(*) from sat_thing_history"), "3");
        world.verify();
    }
}

#[test]
fn end_dating_is_turned_off_and_on() {
    let world = loaded(THINGS);
    let history =
        || world.q("select k, ldts, ledts, is_current from sat_thing_history order by 1, 2");
    world.edit("end_date: true", "end_date: false");

    world.load("src", 3, "k,v / k1,3").ok();
    let computed = history();
    assert_eq!(
        computed,
        "k1 t1 t2 f; k1 t2 t3 f; k1 t3 open t; k2 t1 t3 f; k2 t3 open f"
    );

    world.edit("end_date: false", "end_date: true");
    world.run("migrate").ok();
    assert_eq!(history(), computed);
    assert_eq!(
        world.q("select count(*) from sat_thing where ledts < '9999-01-01'"),
        "3"
    );
    world.verify();
}

#[test]
fn a_change_that_would_alter_keys_or_lose_data_is_refused() {
    let model =
        format!("{SALES}satellites: {{ product: {{ of: product, from: pos, columns: [c] }} }}");
    let world = World::new(&model);

    world.load("pos", 1, "c,p,price / a,p,1").ok();
    let before = world.state();
    for (from, to, why) in [
        ("key: c }", "key: [c, p] }", "hub_customer"),
        ("key: c }", "key: c, ignore_case: true }", "ignore_case"),
        ("[price]", "[]", "link_sale"),
        ("[customer, product]", "[product, customer]", "hubs"),
        ("kind: counter", "kind: transactional", "kind"),
        ("12,2", "12,1", "not a wider type"),
        ("columns: [c]", "columns: []", "`c`"),
        ("columns: [c]", "untracked: [c]", "untracked"),
        (
            "sources:",
            "hash_keys: { rules: automate_dv }\nsources:",
            "hash_keys",
        ),
    ] {
        world.write("model.yml", &model);
        world.edit(from, to);

        world
            .load("pos", 2, "c,p,price / b,p,1")
            .ends(2, &[why, "rawvault rebuild"]);
        assert_eq!(world.state(), before);
    }
}

#[test]
fn an_empty_table_may_change_freely_and_one_that_leaves_the_model_stays() {
    let world = World::new(THINGS);

    world.run("migrate").ok();
    world.edit("key: k", "key: k, ignore_case: true");
    world.loads("src", "k,v", &["a,1 / A,1"]);
    world.edit("  thing: { of", "  other: { of");
    world.load("src", 2, "k,v / a,2").ok();

    assert_eq!(
        world.q(
            "select v from sat_thing_current union all select v from sat_other_current order by 1"
        ),
        "1; 2"
    );
    world.verify();
}

#[test]
fn a_table_that_was_altered_by_hand_is_refused() {
    let world = loaded(&Things::default().columns("k: text, v: bigint").yaml());

    for (damage, repair, how) in [
        ("add extra text", "drop extra", "`extra`"),
        ("rename v to w", "rename w to v", "`v`"),
        (
            "drop constraint pk_sat_thing",
            "add constraint pk_sat_thing primary key (thing_hk, ldts, seq)",
            "primary key",
        ),
    ] {
        world.q(&format!("alter table sat_thing {damage}"));
        world
            .load("src", 3, "k,v / k1,3")
            .refused(&["sat_thing was altered by hand", how]);

        world.q(&format!("alter table sat_thing {repair}"));
    }

    world.q("drop view sat_thing_current, sat_thing_history cascade");
    world.q("alter table sat_thing alter v type float8");
    world
        .load("src", 3, "k,v / k1,3")
        .refused(&["double precision", "bigint"]);

    world.q("alter table sat_thing alter v type bigint");
    world.load("src", 3, "k,v / k1,3").ok();
    assert_eq!(world.q("select v from sat_thing_current"), "3");
}

#[test]
fn an_element_of_a_new_column_starts_with_the_next_load_until_it_is_backfilled() {
    let late = "  again: { kind: counter, from: pos, hubs: [customer, product], \
                columns: [price] }\n  bought: { hubs: [product, customer] }\n\
                satellites: { bought: { of: bought, from: pos, \
                columns: [price], end_date: true } }\npits: { bought: { of: bought } }\n";
    let world = Sales::default()
        .columns("c: text, p: text")
        .link("")
        .world();
    let model = Sales::default().link("").yaml() + late;
    let always = World::new(&model);

    for (n, rows) in [(1, "a,p,1\nb,p,2"), (2, "a,p,3"), (3, "a,p,3\nb,p,2")] {
        if n == 3 {
            world.write("model.yml", &model);
        }

        for world in [&world, &always] {
            world.write(
                &format!("pos_2024-01-0{n}.csv"),
                format!("c,p,price\n{rows}\n"),
            );
            world.run("run").ok();
        }
    }

    for question in [
        "balance again --sum price --as-of 2024-01-02",
        "diff again --load 2",
        "diff sat_bought --from 2024-01-01",
    ] {
        world
            .run(question)
            .refused(&["starts with load 4", "--backfill"]);
    }

    assert_eq!(
        world.csv("balance again --sum price"),
        "rows,price / 2,5.00"
    );

    world.write("pos_2024-01-02.csv", "c,p,price\nchanged,p,3\n");
    world
        .run("run --backfill again")
        .refused(&["pos_2024-01-02.csv has changed"]);

    world.write("pos_2024-01-02.csv", "c,p,price\na,p,3\n");
    world.run("run --backfill again --backfill sat_bought").ok();
    assert_eq!(world.history(), always.history());
    assert_eq!(
        world.csv("balance again --sum price --as-of 2024-01-02"),
        "rows,price / 1,3.00"
    );

    world
        .run("run --backfill again")
        .ends(0, &["nothing to backfill"]);

    world.run("undo 4 --yes").ok();
    world.verify();
}
