//! Batches that look right and are not, and the rules that keep them from doing harm.

use crate::support::{SALES, World};

/// A counter link and a satellite, from a snapshot with these further keys.
fn stores(coverage: &str) -> World {
    World::new(&format!(
        "
sources:
  pos: {{ delivery: snapshot, {coverage}, columns: {{ k: text, store: text, day: date }} }}
hubs: {{ thing: {{ key: k }} }}
links: {{ sale: {{ kind: counter, from: pos, hubs: [thing], columns: [store, day] }} }}
satellites: {{ thing: {{ of: thing, from: pos, columns: [store, day] }} }}
"
    ))
}

/// A satellite of this kind, from a source that has `order_by`.
fn ordered(delivery: &str, satellite: &str) -> World {
    World::new(&format!(
        "
sources:
  src: {{ delivery: {delivery}, order_by: n, \
      columns: {{ k: text, v: text, n: integer, op: {{ optional: true }} }} }}
hubs: {{ thing: {{ key: k }} }}
satellites: {{ thing: {{ of: thing, from: src, columns: [v], {satellite} }} }}
"
    ))
}

fn sales(store: &str, rows: u32, day: &str) -> String {
    (0..rows)
        .map(|number| format!(" / {store}{day}-{number},{store},{day}"))
        .collect()
}

#[test]
fn a_copy_of_a_file_does_not_double_its_rows() {
    let world = World::new(SALES);
    world.write("north.csv", "c,p,price\na,p,1\nb,p,2\n");
    world.write("copy.csv", "price;c;p\n2,0;b;p\n1;a;p\n");
    world.write("south.csv", "c,p,price\na,p,1\n");

    world
        .run("load pos north.csv south.csv copy.csv")
        .refused(&["north.csv and copy.csv", "very same rows"]);
    world.run("load pos north.csv south.csv").ok();

    assert_eq!(
        world.q("select sum(counter * price) from link_sale"),
        "4.00"
    );
}

#[test]
fn a_load_date_far_ahead_needs_allow_future() {
    let world = World::new(SALES);
    let tomorrow = world.q("select to_char(now() + interval '1 day', 'YYYY/MM/DD')");
    world.write("in.csv", "c,p,price\na,p,1\n");
    world.write("pos_2204-01-01.csv", "c,p,price\na,p,2\n");

    world
        .run(&format!("load pos in.csv --ldts {tomorrow}"))
        .ok();
    world
        .run("load pos in.csv --ldts 2203-01-01")
        .refused(&["--allow-future"]);
    world.run("run").refused(&["--allow-future"]);
    world
        .run("load pos in.csv --ldts 2203-01-01 --allow-future")
        .ok();
    world.run("run --allow-future").ok();

    assert_eq!(world.q("select count(*) from loads"), "3");
}

#[test]
fn one_scope_may_not_collapse_behind_the_others() {
    let world = stores("scope: [store]");
    let others = format!(
        "k,store,day{}{}",
        sales("north", 60, "2024-01-01"),
        sales("south", 60, "2024-01-01")
    );
    let with_west = |rows| format!("{others}{}", sales("west", rows, "2024-01-01"));
    world.load("pos", 1, &with_west(30)).ok();

    world.load("pos", 2, &with_west(14)).refused(&[
        "14 rows in the scope store=\"west\"",
        "30",
        "--allow-shrink",
    ]);
    world
        .load("pos --scope store=west", 2, &others)
        .refused(&["0 rows in the scope"]);
    world.load("pos", 2, &with_west(15)).ok();

    assert_eq!(world.q("select sum(counter) from link_sale"), "135");
}

#[test]
fn a_stray_old_row_does_not_switch_the_windows_guard_off() {
    let world = stores("window: { column: day, last: 9d }");
    let recent = sales("north", 30, "2024-01-09");
    world
        .load(
            "pos",
            10,
            &format!("k,store,day{}{recent}", sales("north", 8, "2024-01-04")),
        )
        .ok();

    for stray in ["2019-05-05", "2024-01-03"] {
        let extract = format!("k,store,day / stray,north,{stray}{recent}");
        world
            .load("pos", 11, &extract)
            .refused(&["starts at 2024-01-09", "1 stray row", "8 rows"]);
    }

    assert_eq!(world.q("select sum(counter) from link_sale"), "38");
}

#[test]
fn a_batch_with_every_row_quarantined_needs_attention() {
    let world = World::new(
        "
sources:
  src: { delivery: delta, files: 'in*.csv', on_bad_row: quarantine, \
      columns: { k: text, v: integer } }
hubs: { thing: { key: k } }
satellites: { thing: { of: thing, from: src, columns: [v] } }
",
    );

    world.load("src", 1, "k,v / a,1 / b,two").ok();
    world
        .load("src", 2, "k,v / a,one / b,two")
        .ends(4, &["every row was quarantined"]);
    world.write("in1.csv", "k,v\nc,three\n");
    world.write("in2.csv", "k,v\nc,3\n");
    world.run("run").ends(4, &["every row was quarantined"]);
    world.run("run").ok();

    assert_eq!(world.q("select count(*) from quarantine"), "4");
    assert_eq!(world.csv("export src"), "k,v / a,1 / c,3");
}

#[test]
fn a_snapshot_is_the_truth_whatever_its_order_says() {
    let world = ordered("snapshot", "end_date: true");

    world.loads(
        "src",
        "k,v,n",
        &["a,tea,1 / b,pot,1", "a,oops,9", "a,tea,1 / b,pot,1"],
    );

    assert_eq!(
        world.q("select k, v from sat_thing_current order by 1"),
        "a tea; b pot"
    );
    world.verify();
}

#[test]
fn a_snapshot_that_repeats_its_versions_adds_no_history() {
    let world = ordered("snapshot", "end_date: true");

    world.loads(
        "src",
        "k,v,n",
        &[
            "a,tea,1 / a,mug,2",
            "a,tea,1 / a,mug,2",
            "a,tea,1 / a,mug,2 / a,pot,3",
        ],
    );

    assert_eq!(
        world.q("select v from sat_thing_history order by ldts, seq"),
        "tea; mug; pot"
    );
}

#[test]
fn a_set_is_a_batchs_rows_or_a_versions_as_the_model_says() {
    for (set, members) in [("batch", "111; 222"), ("version", "222")] {
        let world = ordered("delta", &format!("kind: multi_active, set: {set}"));

        world.load("src", 1, "k,v,n / a,111,1 / a,222,2").ok();

        assert_eq!(
            world.q("select v from sat_thing_current order by 1"),
            members
        );
        world.verify();
    }
}

#[test]
fn a_batchs_set_may_lose_its_newest_member_and_starts_again_after_a_deletion() {
    let world = ordered(
        "cdc, operation: { column: op, delete: D, of: thing }",
        "kind: multi_active, set: batch",
    );
    let members = || world.q("select v from sat_thing_current order by 1");

    world.loads("src", "k,v,n,op", &["a,111,1,I / a,222,2,I", "a,111,1,U"]);
    assert_eq!(members(), "111");

    world
        .load(
            "src",
            3,
            "k,v,n,op / a,333,3,U / a,,4,D / a,444,5,I / a,555,6,I",
        )
        .ok();
    assert_eq!(members(), "444; 555");

    world.load("src", 4, "k,v,n,op / a,666,7,U / a,,8,D").ok();
    assert_eq!(members(), "");
    world.verify();
}

#[test]
fn a_snapshot_that_lacks_rows_of_a_transactional_link_says_so() {
    let world = World::new(
        "
sources: { pay: { delivery: snapshot, scope: [k], columns: { id: text, k: text } } }
hubs: { thing: { key: k } }
links: { payment: { kind: transactional, from: pay, hubs: [thing], key: [id] } }
",
    );
    world.load("pay", 1, "id,k / 1,a / 2,a / 3,b").ok();

    let whole = world.load("pay", 2, "id,k / 1,a / 2,a");
    assert!(!whole.err.contains("lacks"), "{}", whole.err);
    whole.ok();

    world
        .load("pay", 3, "id,k / 1,a")
        .ends(0, &["lacks 1 row of link_payment", "counter link"]);
}
