//! What a load or a filtered view reads. The tests count buffers and statements, and never time.

use crate::support::{THINGS, World, is_citus, is_for_another_server, wait_until};

const KEYS: u32 = 30_000;

/// A scan of any of these tables takes several hundred.
const MOST_BUFFERS: u64 = 60;

const MODEL: &str = "
sources:
  s: { delivery: snapshot, columns: { c: text, r: integer, v: integer } }
  bookings: { delivery: delta, columns: { c: text, r: integer, v: integer } }
hubs: { customer: { key: c } }
links:
  sale: { kind: counter, from: s, hubs: [customer], columns: [r, v], indexes: [customer, [r, v]] }
  known: { hubs: [customer], key: [r], indexes: [customer] }
  booked: { kind: transactional, from: bookings, hubs: [customer], key: [r], indexes: [customer] }
satellites:
  plain: { of: customer, from: s, columns: [v] }
  dated: { of: customer, from: s, columns: [v], end_date: true }
  sets: { of: customer, from: s, kind: multi_active, columns: [v] }
  known: { of: known, from: s }
references: { code: { key: c, from: s, columns: [v] } }
dimensions: { customer: { from: plain } }
summaries: { sales: { of: sale, by: [customer, v], indexes: [customer] } }
";

fn snapshot(changed_key: u32) -> String {
    let rows = (0..KEYS).map(|key| format!("C{key},{key},{}\n", u8::from(key == changed_key)));

    format!("c,r,v\n{}", rows.collect::<String>())
}

fn plan(world: &World, query: &str) -> serde_json::Value {
    let plans = world.q(&format!("explain (analyze, buffers, format json) {query}"));
    let mut plans: serde_json::Value = serde_json::from_str(&plans).unwrap();

    plans[0]["Plan"].take()
}

fn buffers(world: &World, query: &str) -> u64 {
    let plan = plan(world, query);

    let count = |name| plan[name].as_u64().unwrap();
    count("Shared Hit Blocks") + count("Shared Read Blocks")
}

#[test]
fn a_view_reads_few_pages_for_one_key_and_is_well_estimated_as_a_whole() {
    if is_citus() {
        return is_for_another_server("the coordinator does not count the workers' buffers");
    }
    let world = World::new(MODEL);
    world.load_bytes("s", 1, snapshot(1)).ok();

    let second_load = world.load_bytes("s -v", 2, snapshot(7));
    assert!(second_load.err.contains("find the dirty keys"));
    assert!(
        !second_load.err.contains("select packed"),
        "it has scanned a table"
    );
    second_load.ok();
    world.load_bytes("bookings", 1, snapshot(1)).ok();
    world.q("vacuum analyze");

    for relation in [
        "hub_customer",
        "link_sale_current",
        "link_sale_as_of('2024-01-01Z')",
        "sat_plain_current",
        "sat_plain_as_of('2024-01-01Z')",
        "sat_plain_history",
        "sat_dated_current",
        "sat_sets_current",
        "link_sale_history",
        "link_known_current",
        "link_known_as_of('2024-01-01Z')",
        "link_booked_current",
        "sat_known_current",
        "summary_sales_current",
        "summary_sales_as_of('2024-01-01Z')",
        "ref_code_current",
        "dim_customer",
    ] {
        let query = format!("select * from {relation} where c = 'C7'");

        assert!(!world.q(&query).is_empty(), "{relation}");
        assert!(buffers(&world, &query) < MOST_BUFFERS, "{relation}");

        let plan = plan(&world, &format!("select * from {relation}"));
        let [expected, found] =
            ["Plan Rows", "Actual Rows"].map(|name| plan[name].as_f64().unwrap());
        assert!(
            (0.2..=5.0).contains(&(expected / found)),
            "{relation}: {expected} for {found}"
        );
    }

    // Neither a diff nor a summary scans the link for the rows of a load.
    assert!(buffers(&world, "select * from link_sale where load_id = 2") < MOST_BUFFERS * 3);
    assert!(buffers(&world, "select * from link_sale_current where r = 7") < MOST_BUFFERS);
    world.verify();
}

#[test]
fn an_index_names_a_column_of_its_table() {
    let world = World::new(MODEL);

    world.edit("[r, v]] }", "[r, price]] }");

    world
        .run("check")
        .ends(2, &["model.yml:7", "link_sale has no column `price`"]);
}

#[test]
fn a_small_scoped_load_rewrites_only_its_own_rows_of_an_instant() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, scope: g, columns: { k: text, g: text } } }
hubs: { k: { key: k }, g: { key: g } }
links: { kg: { kind: counter, from: s, hubs: [k, g] } }
satellites: { a: { of: k, from: s, columns: [g] } }
pits: { k: { of: k } }
bridges: { kg: { from: k, path: [kg] } }",
    );
    world.load("s", 1, "k,g / a,1 / b,1 / c,1").ok();

    world.load("s", 1, "k,g / d,2").ok();

    assert_eq!(
        world.q("select written -> 'pit_k', written -> 'bridge_kg' from loads order by load_id"),
        "3 3; 1 1"
    );
    world.verify();
}

/// The rows that scans have read from `link_sale`, once the server has counted so many inserts.
fn scanned_rows(world: &World, inserts: u32) -> String {
    let counter = |name: &str| {
        world.q(&format!(
            "select {name} from pg_stat_user_tables where relname = 'link_sale'"
        ))
    };

    wait_until("the inserts are counted", || {
        counter("n_tup_ins") == inserts.to_string()
    });
    counter("seq_tup_read")
}

#[test]
fn a_batch_of_events_does_not_scan_its_counter_link() {
    const UPDATES: u32 = 2_000;

    if is_citus() {
        return is_for_another_server("the coordinator does not count the workers' scans");
    }
    let world = World::new(
        "
sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, of: order }
    columns: { op: text, o: text, c: text, v: integer }
hubs: { order: { key: o }, customer: { key: c } }
links: { sale: { kind: counter, from: s, hubs: [order, customer], columns: [v] } }",
    );
    let events = |orders: u32, value: u32| {
        let rows = (0..orders).map(|order| format!("U,O{order},C1,{value}\n"));

        format!("op,o,c,v\n{}", rows.collect::<String>())
    };
    world.load_bytes("s", 1, events(KEYS, 1)).ok();
    world.q("analyze");
    let scanned_before = scanned_rows(&world, KEYS);

    world.load_bytes("s", 2, events(UPDATES, 2)).ok();

    assert_eq!(scanned_rows(&world, KEYS + 2 * UPDATES), scanned_before);
    assert_eq!(
        world.q("select sum(counter * v) from link_sale"),
        (KEYS + UPDATES).to_string()
    );
}

#[test]
fn a_file_that_is_loaded_by_hand_does_not_read_the_whole_ledger() {
    let world = World::new(THINGS);

    let logs = ["1", "2", "3"].map(|value| {
        world.write("by_hand.csv", format!("k,v\na,{value}\n"));
        world.run("load src by_hand.csv -v").err
    });

    // A ledger of one entry is its own excerpt.
    let reads_all = logs.map(|log| log.contains("l.position >= 0"));
    assert_eq!(reads_all, [true, true, false]);
    assert_eq!(world.q("select v from sat_thing_current"), "3");
}

#[test]
fn the_undo_of_the_last_load_needs_no_history() {
    let world = World::new(MODEL);
    world.loads("s", "c,r,v", &["A,1,1 / B,2,1", "A,1,2 / B,2,1"]);
    let before = world.history();
    world.load("s", 3, "c,r,v / A,1,3 / C,3,1").ok();

    let undo = world.run("undo 3 --yes -v");

    assert!(!undo.err.contains(":history:"), "{}", undo.err);
    undo.ok();
    assert_eq!(world.history(), before);
    world.verify();
    assert!(world.run("undo 1 --yes -v").err.contains(":history:"));
}

#[test]
fn a_load_finds_its_own_rows_by_key_and_not_by_the_index_of_loads() {
    if is_citus() {
        return is_for_another_server("the coordinator does not count the workers' scans");
    }
    let world = World::new(MODEL);
    world.load_bytes("s", 1, snapshot(1)).ok();
    world.q("analyze");

    world.load_bytes("s", 2, snapshot(7)).ok();

    let inserts = "select n_tup_ins from pg_stat_user_tables where relname = 'dim_customer'";
    wait_until("the second load is counted", || {
        world.q(inserts).parse::<u32>().unwrap() >= KEYS + 2
    });
    let scans = world.q("select sum(idx_scan) from pg_stat_user_indexes \
         where relname = 'sat_plain' and pg_get_indexdef(indexrelid) like '%brin%'");
    assert_eq!(scans, "0");
}
