//! Late batches, corrections, undos and model changes give the history that should have been.

use crate::support::{Run, SALES, Sales, THINGS, Things, World};

const TWO_SATELLITES: &str = "
sources: { s: { delivery: delta, columns: { k: text, v: text, w: text } } }
hubs: { k: { key: k } }
satellites:
  a: { of: k, from: s, columns: [v] }
";
const SECOND_SATELLITE: &str = "  b: { of: k, from: s, columns: [w] }\n";

fn deliver(world: &World, day: u32, lines: &str) {
    let text = format!("c,p,price / {lines}\n").replace(" / ", "\n");

    world.write(&format!("pos_2024-01-0{day}.csv"), text);
}

/// Three days of one sale, at 100, 200 and 300.
fn three_days_of_sales() -> World {
    let world = World::new(SALES);

    for day in 1..=3 {
        deliver(&world, day, &format!("a,p,{day}00"));
    }
    world.run("run").ok();
    world
}

fn correct_second_day(world: &World) {
    deliver(world, 2, "a,p,250");

    world
        .run("load pos pos_2024-01-02.csv --replace --reason resent")
        .ends(0, &["replaces load 2"]);
}

#[test]
fn a_late_snapshot_gives_the_counter_records_of_the_right_order() {
    let world = World::new(SALES);
    deliver(&world, 1, "a,p,10");
    deliver(&world, 3, "a,p,10 / b,p,5");
    world.run("run").ok();

    deliver(&world, 2, "a,p,12 / b,p,5");
    world.run("run").ends(0, &["late"]);

    assert_eq!(
        world.q("select ldts, price::int, counter from link_sale where load_id > 0 order by 1, 2"),
        "t1 10 1; t2 5 1; t2 10 -1; t2 12 1; t3 10 1; t3 12 -1"
    );
    assert_eq!(world.q("select ldts from hub_customer where c = 'b'"), "t2");
    world.verify();
}

#[test]
fn a_later_row_that_changed_nothing_counts_again_after_a_late_delta() {
    let world = Things::default().delivery("delta").world();
    world.load("src", 1, "k,v / a,red / b,red").ok();
    world.load("src", 3, "k,v / a,red").ok();
    std::fs::remove_file(world.path("day3.csv")).unwrap();

    world
        .load("src", 2, "k,v / a,blue / b,blue")
        .refused(&["--late"]);
    world.load("src --late", 2, "k,v / a,blue / b,blue").ok();

    assert_eq!(
        world.q("select k, v, ldts, ledts from sat_thing_history order by 1, 3"),
        "a red t1 t2; a blue t2 t3; a red t3 open; b red t1 t2; b blue t2 open"
    );
    world.verify();
}

#[test]
fn a_late_batch_of_another_scope_does_not_have_the_last_word() {
    let world = Things::default().setting("scope: v").world();
    world.load("src", 1, "k,v / a,north").ok();
    world.load("src", 5, "k,v / a,north").ok();

    world.load("src --late", 3, "k,v / a,south").ok();

    assert_eq!(
        world.q("select v from sat_thing_history order by ldts"),
        "north; south; north"
    );
}

#[test]
fn a_source_can_refuse_all_late_batches() {
    let world = Sales::default().setting("on_late: refuse").world();
    deliver(&world, 3, "a,p,3");
    world.run("run").ok();
    let before = world.state();

    deliver(&world, 2, "a,p,2");
    world.run("run").refused(&["on_late"]);
    world
        .run("load pos pos_2024-01-02.csv --late")
        .refused(&["on_late"]);

    assert_eq!(world.state(), before);
}

#[test]
fn a_correction_takes_one_command_and_the_old_answer_can_still_be_had() {
    let world = three_days_of_sales();
    deliver(&world, 2, "a,p,250");
    world.run("run").refused(&["--replace"]);

    correct_second_day(&world);
    world.run("run").ok();

    let balance = |flags: &str| world.csv(&format!("balance sale --sum price {flags}"));
    assert_eq!(balance("--as-of 2024-01-01"), "rows,price / 1,100.00");
    assert_eq!(balance("--as-of 2024-01-02"), "rows,price / 1,250.00");
    assert_eq!(balance("--as-of 2024-01-03"), "rows,price / 1,300.00");
    assert_eq!(
        balance("--as-of 2024-01-02 --known-at 3"),
        "rows,price / 1,200.00"
    );
    assert_eq!(
        world.csv("export pos --as-of 2024-01-02 --known-at 3"),
        "c,p,price / a,p,200.00"
    );
    world.verify();
}

#[test]
fn nothing_is_rewritten_unseen() {
    let world = three_days_of_sales();
    let head = world.q("select chain from loads where load_id = 3");

    correct_second_day(&world);

    let checked = world.run(&format!("verify --head {head}"));
    assert_eq!(checked.status, Some(1));
    assert!((checked.out + &checked.err).contains("reason: resent"));
    assert!(world.csv("loads").contains("resent"));
    assert!(
        world
            .csv("history customer a")
            .contains(r#"link_sale,restated,,"{""price"": 200.00"#)
    );
    assert!(
        world
            .run("report -o -")
            .ok()
            .contains("the replacement of load 2")
    );
    assert_eq!(
        world.q("select run_by like '% as %' from loads where load_id = 4"),
        "t"
    );
}

#[test]
fn undoing_a_replacement_leaves_its_date_empty() {
    let world = three_days_of_sales();
    correct_second_day(&world);

    world.run("undo 4 --yes").ok();
    world.run("run").ok();

    assert_eq!(
        world.q("select ldts, price::int, counter from link_sale where load_id > 0 order by 1, 2"),
        "t1 100 1; t3 100 -1; t3 300 1"
    );
}

#[test]
fn an_undone_loads_keys_go_and_surrogate_keys_keep_their_meaning() {
    let world = World::new(&format!(
        "{THINGS}dimensions: {{ thing: {{ from: thing }} }}"
    ));
    world.loads("src", "k,v", &["a,one", "a,wrong / x,wrong", "a,three"]);
    world.q("create table before as select sk, k, v from dim_thing");

    world.run("undo 2 --yes").ok();
    world.load("src", 4, "k,v / a,three / b,four / c,four").ok();

    assert_eq!(
        world.q("select k from hub_thing where load_id > 0 order by k"),
        "a; b; c"
    );
    assert_eq!(
        world.q("select d.v, (d.k, d.v) = (b.k, b.v) from dim_thing d join before b using (sk) order by 1"),
        "one t; three t"
    );
    assert!(world.csv("history thing x").contains("restated"));
    world.verify();
}

#[test]
fn a_shared_link_has_the_date_of_its_earliest_standing_batch() {
    let world = World::new(
        "
sources: { shop: &s { delivery: snapshot, columns: { k: text, p: text } }, legacy: *s }
hubs: { k: { key: k }, p: { key: p } }
links: { kp: { from: [shop, legacy], hubs: [k, p] } }",
    );
    let row = || world.q("select ldts, rsrc from link_kp_current");

    world.load("shop", 3, "k,p / a,1").ok();
    world.load("legacy", 1, "k,p / a,1").ok();
    assert_eq!(row(), "t1 legacy");

    world.run("undo 2 --yes").ok();
    assert_eq!(row(), "t3 shop");
    world.verify();
}

#[test]
fn a_late_batch_that_contradicts_a_later_one_is_refused_naming_both() {
    for setting in ["on_bad_row: refuse", "on_bad_row: quarantine"] {
        let link = "kind: transactional, columns: [price]";
        let world = Sales::default().setting(setting).link(link).world();
        deliver(&world, 3, "a,p,3");
        world.run("run").ok();
        let before = world.state();

        deliver(&world, 2, "a,p,2");
        world
            .run("run")
            .refused(&["pos_2024-01-02.csv", "load 1 of 2024-01-03"]);

        assert_eq!(world.state(), before);
        assert_eq!(world.q("select count(*) from journal"), "1");
    }
}

#[test]
fn a_new_satellite_gets_each_batch_by_the_rules_that_it_was_loaded_with() {
    let world = World::new(TWO_SATELLITES);
    world.edit("delta", "snapshot");
    world.loads("s", "k,v,w", &["a,1,x / b,1,x / c,1,x", "a,1,x / c,1,x"]);
    world.edit("snapshot", "delta");
    world.load("s", 3, "k,v,w / a,2,y").ok();

    world.write("model.yml", format!("{TWO_SATELLITES}{SECOND_SATELLITE}"));
    world.run("migrate").ok();

    assert_eq!(
        world.q("select k, w from sat_b_current order by 1"),
        "a y; c x"
    );
    world.verify();
}

#[test]
fn a_satellite_that_missed_a_night_catches_up() {
    let both = format!("{TWO_SATELLITES}{SECOND_SATELLITE}");
    let world = World::new(&both);
    world.load("s", 1, "k,v,w / a,1,York").ok();

    world.write("model.yml", TWO_SATELLITES);
    world.load("s", 2, "k,v,w / a,2,Leeds").ends(0, &["sat_b"]);
    world.write("model.yml", both);
    world.load("s", 3, "k,v,w / b,1,Hull").ok();

    assert_eq!(
        world.q("select w from sat_b_current where k = 'a'"),
        "Leeds"
    );
    world.verify();
}

#[test]
fn a_new_satellite_is_filled_from_a_querys_old_rows() {
    let world = World::new(TWO_SATELLITES);
    world.q("create table public.t as select 'a' as k, '1' as v, 'York' as w");
    world.edit(
        "delivery: delta",
        "delivery: snapshot, query: 'select * from public.t'",
    );
    world.run("run").ok();
    world.q("update public.t set w = 'Leeds'");
    world.run("run").ok();

    world.write("model.yml", world.read("model.yml") + SECOND_SATELLITE);
    world.run("migrate").ok();

    assert_eq!(
        world.q("select w from sat_b_history order by ldts"),
        "York; Leeds"
    );
}

#[test]
fn a_backfill_keeps_the_row_of_a_value_that_it_cannot_read() {
    let world = World::new(TWO_SATELLITES);
    world.edit(", w: text }", " }, on_bad_row: quarantine");
    world.load("s", 1, "k,v,w / a,x,10 / b,y,none").ok();

    world.edit("v: text", "v: text, w: integer");
    world.write("model.yml", world.read("model.yml") + SECOND_SATELLITE);
    world.run("run --backfill b").ok();

    assert_eq!(world.q("select count(*) from quarantine"), "1");
    assert_eq!(
        world.q("select k, v from sat_a_current order by 1"),
        "a x; b y"
    );
    assert_eq!(
        world.q("select k, w from sat_b_current order by 1"),
        "a 10; b ∅"
    );
    world.verify();
}

#[test]
fn a_counter_link_gains_a_column_and_its_past_sums_stay() {
    let world = World::new(SALES);
    world.load("pos", 1, "c,p,price / a,p,10 / b,p,5").ok();

    world.edit("p: text,", "p: text, tax: integer,");
    world.edit("[price]", "[price, tax]");
    world.run("migrate").ends(2, &["rawvault rebuild"]);
    world
        .run("rebuild sale")
        .ends(0, &["`tax` is NULL for 1 load"]);
    world
        .load("pos", 2, "c,p,price,tax / a,p,10,2 / b,p,5,")
        .ok();

    assert_eq!(
        world.q(
            "select ldts, sum(counter * price), sum(counter * tax), count(*) from link_sale \
                 where load_id > 0 group by 1 order by 1"
        ),
        "t1 15.00 ∅ 2; t2 0.00 2 2"
    );
    world.verify();
}

#[test]
fn a_rebuild_follows_a_new_key_rule_into_all_that_depends_on_the_hub() {
    let batches = ["ann,1 / bob,1", "ANN,2 / bob,1"];
    let dimension = "dimensions: { thing: { from: thing } }";
    let ignoring_case = Things::default().hub("key: k, ignore_case: true").yaml() + dimension;

    let world = World::new(&(Things::default().yaml() + dimension));
    world.loads("src", "k,v", &batches);
    world.write("model.yml", &ignoring_case);
    world.run("migrate").ends(2, &["rawvault rebuild"]);
    world.run("rebuild thing").ok();

    let from_the_start = World::new(&ignoring_case);
    from_the_start.loads("src", "k,v", &batches);
    assert_eq!(world.history(), from_the_start.history());
    world.verify();
}

#[test]
fn a_rebuild_can_change_the_rules_of_hash_keys() {
    let dimension = "dimensions: { thing: { from: thing } }\n";
    let peer_model = format!("{THINGS}{dimension}hash_keys: {{ rules: automate_dv }}");
    let world = World::new(&format!("{THINGS}{dimension}"));
    let from_the_start = World::new(&peer_model);
    for world in [&world, &from_the_start] {
        world.loads("src", "k,v", &["a,1 / b,1", "a,2"]);
    }
    let diff = world.csv("diff sat_thing");

    world.write("model.yml", peer_model);
    world.run("rebuild hub_thing").ok();

    assert_eq!(world.history(), from_the_start.history());
    assert_eq!(world.csv("diff sat_thing --known-at 2"), diff);
    world.verify();
}

#[test]
fn a_rebuild_gives_a_hub_the_spelling_that_a_load_gave_it() {
    let things = Things::default()
        .columns("k: text, v: text, n: integer")
        .setting("order_by: n");
    let world = things
        .hub("key: k, ignore_case: true")
        .satellite("columns: [v]")
        .world();
    world.load("src", 1, "k,v,n / abc,2,2 / ABC,1,1").ok();
    world.edit("columns: [v]", "columns: [v], end_date: true");
    world.run("migrate").ok();
    let before = world.dump();

    world.run("rebuild hub_thing").ok();

    assert_eq!(world.dump(), before);
}

#[test]
fn a_source_that_returns_to_a_rebuilt_hub_gives_it_its_keys_again() {
    let world = World::new(
        "sources: { a: &s { delivery: delta, columns: { k: text } }, b: *s }\n\
    hubs: { k: { key: k, from: [a, b] }, other: { key: k, from: b } }",
    );
    world.load("a", 1, "k / x").ok();
    world.load("b", 1, "k / y").ok();
    let keys = || world.q("select k from hub_k where load_id > 0 order by 1");

    world.edit("[a, b]", "[a]");
    world.run("rebuild hub_k").ok();
    assert_eq!(keys(), "x");

    world.edit("[a]", "[a, b]");
    world.run("migrate").ok();
    assert_eq!(keys(), "x; y");
    world.verify();
}

#[test]
fn a_derived_table_that_missed_a_night_catches_up() {
    let whole = format!(
        "{THINGS}dimensions: {{ thing: {{ from: thing }} }}\npits: {{ thing: {{ of: thing }} }}"
    );
    let world = World::new(&whole);
    world.load("src", 1, "k,v / a,1").ok();

    world.write("model.yml", THINGS);
    world.load("src", 2, "k,v / a,2").ok();
    world.write("model.yml", whole);
    world.run("migrate").ok();

    assert_eq!(world.q("select v from dim_thing order by version"), "1; 2");
    assert_eq!(world.q("select as_of from pit_thing order by 1"), "t1; t2");
}

#[test]
fn a_new_driving_key_needs_a_rebuild() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { k: text, p: text } } }\n\
    hubs: { k: { key: k }, p: { key: p } }\nlinks: { kp: { hubs: [k, p] } }\n\
    satellites: { kp: { of: kp, from: s } }",
    );
    world.loads("s", "k,p", &["a,x", "a,y"]);

    world.edit("of: kp", "of: kp, driving_key: k");
    world
        .run("migrate")
        .ends(2, &["driving_key", "rawvault rebuild sat_kp"]);
    world.run("rebuild sat_kp").ok();

    assert_eq!(world.q("select p from sat_kp_current"), "y");
    world
        .run("export s --known-at 2")
        .refused(&["entry 3 has rebuilt"]);
}

#[test]
fn a_rebuild_repairs_a_table_that_was_edited_by_hand() {
    let world = three_days_of_sales();
    let before = world.dump();
    world.q(
        "update link_sale set price = 1 where price = 300; delete from link_sale where price = 100",
    );
    world.run("verify").ends(1, &[]);

    world.run("rebuild sale").ok();

    assert_eq!(world.dump(), before);
    world.verify();
}

#[test]
fn one_batch_of_a_delta_source_can_be_a_snapshot() {
    let world = Things::default().delivery("delta").world();
    world.load("src", 1, "k,v / a,1 / b,1").ok();

    world.load("src --as-snapshot", 3, "k,v / a,1").ok();
    world.load("src --late", 2, "k,v / c,1").ok();

    assert_eq!(world.q("select k from sat_thing_current"), "a");
    assert_eq!(world.csv("export src"), "k,v / a,1");
    world.verify();
}

#[test]
fn export_is_exact_whatever_the_tables_keep() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text, p: text, q: text } } }
hubs: { k: { key: k }, p: { key: p }, q: { key: q } }
links: { kp: { from: s, hubs: [k, p] }, kq: { from: s, hubs: [k, q] } }",
    );

    for (day, rows) in [(1, "a,1,x\nb,2,y"), (2, "a,1,x\na,1,x")] {
        world.write("in.csv", format!("k,p,q\n{rows}\n"));
        let input = std::fs::File::open(world.path("in.csv")).unwrap();
        Run::of(
            world
                .command(&format!("load s - --ldts 2024-01-0{day}"))
                .stdin(input),
        )
        .ok();
    }

    assert_eq!(world.csv("export s"), "k,p,q / a,1,x / a,1,x");
}

#[test]
fn a_new_table_that_old_batches_contradict_needs_attention() {
    let world = World::new(
        "sources: { s: { delivery: snapshot, columns: { k: text, v: text } } }
hubs: { k: { key: k, from: s } }
satellites: {}",
    );
    world.load("s", 1, "k,v / A,1 / A,2").ok();

    world.edit(
        "satellites: {}",
        "satellites: { a: { of: k, from: s, columns: [v] } }",
    );

    world
        .run("migrate")
        .ends(4, &["sat_a cannot be filled", "k=\"A\""]);
}

#[test]
fn an_undo_leaves_a_key_that_another_batch_names_under_a_changed_model() {
    let world = World::new(
        "
sources:
  a: { delivery: delta, columns: { customer_no: text, referrer_no: text } }
  b: { delivery: delta, columns: { customer_no: text } }
hubs: { customer: { key: customer_no, from: b } }
links: { referral: { from: a, hubs: [{ hub: customer, as: referrer, key: referrer_no }], key: [customer_no] } }",
    );
    world.load("a", 5, "customer_no,referrer_no / K,R").ok();
    world.load("b", 2, "customer_no / K").ok();
    world.edit("from: b }", "from: [a, b] }");

    world.run("undo 2 --yes").ok();

    assert_eq!(
        world.q("select ldts from hub_customer where customer_no = 'K'"),
        "t5"
    );
    world.verify();
}
