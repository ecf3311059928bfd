//! Change streams: what an event ends, which event wins, and what is refused.

use crate::support::World;

const HEADER: &str = "op,at,o,c,name,amount";

/// Orders, each with its customer's name. `settings` are further keys of the source.
fn orders(settings: &str) -> World {
    World::new(&format!(
        "sources:
  s:
    delivery: cdc
    operation: {{ column: op, delete: D, truncate: T, before: B, of: order }}
    order_by: at
    columns: {{ op: text, at: integer, o: text, c: text, name: text, amount: integer }}
    {settings}
hubs: {{ order: {{ key: o }}, customer: {{ key: c }} }}
links:
  placed: {{ hubs: [order, customer] }}
  sale: {{ kind: counter, from: s, hubs: [order, customer], columns: [amount] }}
satellites:
  order: {{ of: order, from: s, columns: [amount] }}
  placed: {{ of: placed, from: s }}
  customer: {{ of: customer, from: s, columns: [name] }}
"
    ))
}

/// The live orders, once the satellites, the counter link and `export` agree on them.
#[track_caller]
fn live(world: &World) -> String {
    let from_satellites = world.q("select o, c, amount from sat_order_current full join sat_placed_current using (o) order by 1");
    let counted = world
        .q("select o, c, amount from link_sale_current, generate_series(1, counter) order by 1");
    let exported = world.csv("export s --columns o,c,amount");

    assert_eq!(counted, from_satellites);
    let exported = exported.split_once(" / ").map_or("", |(_, rows)| rows);
    assert_eq!(
        exported.replace(',', " ").replace(" / ", "; "),
        from_satellites
    );
    world.verify();
    from_satellites
}

/// A source of keys and values with one satellite.
fn values(settings: &str, columns: &str) -> World {
    World::new(&format!(
        "sources: {{ s: {{ {settings}, columns: {{ {columns}, k: text, v: text }} }} }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ a: {{ of: k, from: s, columns: [v] }} }}"
    ))
}

const CDC: &str = "delivery: cdc, operation: { column: op, delete: D, of: k }";
const CURRENT: &str = "select k, v from sat_a_current order by 1";

#[test]
fn a_deletion_with_only_its_key_ends_all_that_its_row_gave() {
    let world = orders("");

    world.loads("s", HEADER, &["I,1,O1,C1,Ada,10 / I,2,O2,C1,Ada,20"]);
    world.load("s", 2, "op,at,o / D,3,O2").ok();

    assert_eq!(live(&world), "O1 C1 10");
    assert_eq!(
        world.q("select c, name from sat_customer_current"),
        "C1 Ada"
    );
    world
        .load("s", 3, "op,at,o / U,4,O1")
        .refused(&["lacks `amount`"]);
}

#[test]
fn an_update_counters_the_old_row_and_ends_its_relationship() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,O1,C1,Ada,10 / I,2,O2,C1,Ada,20",
            "U,3,O1,C2,Bo,11 / U,4,O1,C3,Cy,12 / D,5,O2,,,",
        ],
    );

    assert_eq!(live(&world), "O1 C3 12");
    assert_eq!(
        world.q("select amount, counter from link_sale where ldts = (select max(ldts) from loads) order by 1"),
        "10 -1; 12 1; 20 -1"
    );
    assert_eq!(
        world.q("select amount from sat_order_history where o = 'O1' order by ldts, seq"),
        "10; 11; 12"
    );
}

#[test]
fn the_highest_position_wins_also_if_it_changed_nothing() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,A,C,Ada,1",
            "U,3,A,C,Ada,1 / D,3,B,,,",
            "U,2,A,C,Eve,2 / I,2,B,C,Eve,2 / I,2,E,C,Eve,3",
        ],
    );

    assert_eq!(live(&world), "A C 1; E C 3");
    assert_eq!(world.q("select name from sat_customer_current"), "Ada");
    assert_eq!(world.q("select max(rows_skipped) from loads"), "2");
}

#[test]
fn the_same_holds_for_a_delta_and_is_restated() {
    let world = values("delivery: delta, order_by: at", "at: integer");

    world.loads("s", "at,k,v", &["1,A,x", "3,A,x", "2,A,y"]);
    assert_eq!(world.q(CURRENT), "A x");

    world.run("undo 2 --yes").ok();
    assert_eq!(world.q(CURRENT), "A y");

    world.load("s --late", 2, "at,k,v / 4,A,x").ok();
    assert_eq!(world.q(CURRENT), "A x");
    world.verify();
}

#[test]
fn order_by_takes_a_list_and_the_line() {
    let world = values(
        &format!("{CDC}, order_by: [at, step, $line]"),
        "op: text, at: date, step: integer",
    );

    world.loads(
        "s",
        "op,at,step,k,v",
        &["U,2024-03-01,10,A,Hull / I,2024-03-01,9,A,York / I,2024-03-01,1,B,Bath / D,2024-03-01,1,B,"],
    );
    assert_eq!(world.q(CURRENT), "A Hull");

    // Between batches the later one breaks a tie, whatever the lines.
    world
        .load(
            "s",
            2,
            "op,at,step,k,v / U,2024-03-01,1,B,Rye / U,2024-03-01,9,A,Old",
        )
        .ok();
    assert_eq!(world.q(CURRENT), "A Hull; B Rye");
    assert_eq!(world.csv("export s"), "k,v / A,Hull / B,Rye");
}

#[test]
fn log_positions_sort_as_positions_and_never_as_text() {
    let rows = "lsn,k,v / 0/10000A30,A,new / 0/FFFFF20,A,old";

    let world = values("delivery: delta, order_by: lsn", "lsn: pg_lsn");
    world.load("s", 1, rows).ok();
    assert_eq!(
        world.q("select v, lsn::text from sat_a_current"),
        "new 0/10000A30"
    );
    world.verify();

    let world = values("delivery: delta, order_by: lsn", "lsn: text");
    world.load("s", 1, rows).refused(&["`lsn`", "pg_lsn"]);
    world.load("s", 1, "lsn,k,v / 9,A,old").ok();
    world
        .load("s", 2, "lsn,k,v / 10,A,new")
        .refused(&["`lsn`", "bigint"]);
}

fn numbered(count: u32, row: impl Fn(u32) -> String) -> String {
    let rows: Vec<String> = (1..=count).map(row).collect();

    format!("op,at,k,v / {}", rows.join(" / "))
}

#[test]
fn positions_that_start_again_are_refused_until_a_snapshot_resets_them() {
    for delivery in [CDC, "delivery: delta"] {
        let world = values(
            &format!("{delivery}, order_by: at"),
            "op: text, at: integer",
        );
        let restarted = numbered(25, |n| {
            format!("U,{n},K{n},{}", if n == 1 { "old" } else { "new" })
        });

        world
            .load("s", 1, &numbered(30, |n| format!("I,900{n},K{n},old")))
            .ok();
        world
            .load("s", 2, &restarted)
            .refused(&["--as-snapshot", "--allow-stale"]);
        world.load("s --as-snapshot", 2, &restarted).ok();
        world
            .load(
                "s",
                3,
                "op,at,k,v / U,26,K1,newer / U,1,K2,stale / I,27,K30,back",
            )
            .ok();

        assert_eq!(
            world.q("select v, count(*) from sat_a_current group by 1 order by 1"),
            "back 1; new 24; newer 1"
        );
    }
}

#[test]
fn no_position_from_before_a_reset_counts_again() {
    let world = orders("");

    world
        .load("s", 1, &format!("{HEADER} / I,900,A,C1,Ada,1"))
        .ok();
    world
        .load("s --as-snapshot", 2, &format!("{HEADER} / I,1,A,C1,Ada,1"))
        .ok();
    world.write("missed.csv", format!("{HEADER}\nU,2,A,C1,Ada,9\n"));
    world.run("verify --against s missed.csv").ends(1, &[]);

    world
        .load("s", 3, &format!("{HEADER} / U,2,A,C2,Bo,1"))
        .ok();
    world
        .load("s", 4, &format!("{HEADER} / U,3,A,C1,Ada,1"))
        .ok();

    assert_eq!(live(&world), "A C1 1");
}

#[test]
fn old_events_that_come_again_are_skipped_and_others_only_if_allowed() {
    let world = values(&format!("{CDC}, order_by: at"), "op: text, at: integer");
    let batch = |at: u32| numbered(30, |n| format!("U,{at},K{n},{at}"));

    world.load("s", 1, &batch(5)).ok();
    world.load("s", 2, &batch(6)).ok();
    world.load("s", 3, &batch(5)).ends(0, &["30 rows skipped"]);
    world
        .load("s --allow-stale", 4, &batch(4))
        .ends(0, &["30 rows skipped"]);

    assert_eq!(world.q("select distinct v from sat_a_current"), "6");
}

#[test]
fn a_column_that_is_set_marks_a_deletion() {
    let world = values(
        "delivery: cdc, operation: { deleted_if_set: deleted_at, of: k }",
        "deleted_at: timestamptz",
    );
    let inserts = r#"{"k": "A", "v": "x", "deleted_at": null} / {"k": "B", "v": "y"}"#;

    world.load("s", 1, inserts).ok();
    world
        .load("s", 2, r#"{"k": "A", "deleted_at": "soon"}"#)
        .refused(&["deleted_at", "soon"]);
    world
        .load(
            "s",
            2,
            r#"{"k": "B", "deleted_at": "2024-03-02T08:00:00Z"}"#,
        )
        .ok();

    assert_eq!(world.q(CURRENT), "A x");
}

#[test]
fn an_operation_that_is_not_listed_never_blanks_a_row() {
    let world = values(CDC, "op: text");

    world.load("s", 1, "op,k,v / insert,A,x").ok();
    world
        .load("s", 2, "op,k,v / REMOVE,A,")
        .refused(&["REMOVE", "`upsert`"]);

    world.edit("delete: D", "delete: D, upsert: [M]");
    world.load("s", 2, "op,k,v / m,A,y").ok();
    assert_eq!(world.q(CURRENT), "A y");
}

#[test]
fn a_truncate_ends_the_rows_before_it_whenever_it_comes() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,A,C1,Ada,1 / I,6,B,C2,Bo,2",
            "I,2,C,C3,Cy,3 / T,5,,,, / I,7,D,C4,Di,4",
            "I,3,E,C5,Ed,5",
        ],
    );

    assert_eq!(live(&world), "B C2 2; D C4 4");
    assert_eq!(
        world.q("select name from sat_customer_current order by 1"),
        "Bo; Di"
    );
}

#[test]
fn a_before_image_changes_nothing_unless_the_key_has_changed() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,A,C,Ada,1 / I,1,B,C,Ada,2",
            "U,2,A,C,Ada,5 / B,2,A,C,Ada,1 / B,3,B,C,Ada,2 / U,3,Z,C,Ada,2",
        ],
    );

    assert_eq!(live(&world), "A C 5; Z C 2");
    assert_eq!(
        world.q("select o from sat_order_history where deleted"),
        "B"
    );
}

#[test]
fn a_cell_that_is_as_before_has_the_rows_last_value_also_after_a_late_batch() {
    let world = orders("unchanged: '?'");

    world
        .load("s", 1, &format!("{HEADER} / I,1,A,C1,Ada,1"))
        .ok();
    world
        .load("s", 3, &format!("{HEADER} / U,3,A,?,Ada,7 / U,4,A,?,Ada,?"))
        .ok();
    assert_eq!(live(&world), "A C1 7");

    world
        .load("s --late", 2, &format!("{HEADER} / U,2,A,C2,Ada,?"))
        .ok();
    assert_eq!(live(&world), "A C2 7");

    world
        .load("s", 4, &format!("{HEADER} / U,5,NEW,C1,Ada,?"))
        .refused(&["day4.csv:2", "`amount`", "no earlier value"]);
    world
        .load("s", 4, &format!("{HEADER} / U,5,?,C1,Ada,1"))
        .refused(&["`o`", "as before"]);
    world.run("undo 1 --yes").refused(&["no earlier value"]);
}

/// A source whose updates may leave `note` out. `satellite` says how that is kept.
fn notes(satellite: &str) -> World {
    let settings = "before: B, of: k }, order_by: at, unchanged: '?', on_bad_row: quarantine";
    let world = values(
        &CDC.replace("of: k }", settings),
        "op: text, at: integer, n: integer",
    );

    world.edit("columns: [v]", satellite);
    world.load("s", 1, "op,at,k,n,v / I,1,A,1,old").ok();
    world
}

const NOTE: &str = "select n, v from sat_a_current";

#[test]
fn a_quarantined_update_is_no_deletion_and_its_readable_values_count_later() {
    let world = notes("columns: [n, v]");

    world
        .load("s", 2, "op,at,k,n,v / B,2,A,1,old / U,2,A,bad,new")
        .ok();
    assert_eq!(world.q(NOTE), "1 old");

    world.load("s", 3, "op,at,k,n,v / U,3,A,5,?").ok();
    assert_eq!(world.q(NOTE), "5 new");

    world
        .load(
            "s",
            4,
            "op,at,k,n,v / U,4,A,bad,? / U,5,A,?,newer / I,5,B,1,x",
        )
        .ok();
    assert_eq!(
        world.q("select n, v from sat_a_current where k = 'A'"),
        "5 new"
    );
    assert_eq!(
        world.q("select count(*) from quarantine where load_id = 4"),
        "2"
    );

    world.run("undo 4 --yes").ok();
    world.run("rebuild sat_a").ok();
    assert_eq!(world.q(NOTE), "5 new");
    assert_eq!(world.csv("export s"), "n,k,v / 5,A,new");
}

#[test]
fn an_untracked_value_that_is_as_before_is_that_of_the_last_event() {
    let world = notes("columns: [n], untracked: [v]");

    world.load("s", 2, "op,at,k,n,v / U,2,A,1,new").ok();
    world.load("s", 3, "op,at,k,n,v / U,3,A,1,?").ok();
    world.load("s", 4, "op,at,k,n,v / U,4,A,2,?").ok();

    assert_eq!(world.q(NOTE), "2 new");
}

#[test]
fn a_truncate_that_comes_again_spares_the_rows_of_its_own_position() {
    let world = orders("");

    world.loads("s", HEADER, &["T,5,,,, / I,5,A,C,Ada,1", "T,5,,,,"]);

    assert_eq!(live(&world), "A C 1");
}

#[test]
fn a_stale_event_still_speaks_of_a_shared_key_that_its_row_has_left() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &["I,1,A,C1,Ann,1 / U,5,A,C2,Bo,1", "U,3,A,C1,Anna,1"],
    );

    assert_eq!(
        world.q("select name from sat_customer_current order by c"),
        "Anna; Bo"
    );
}

#[test]
fn two_events_at_one_position_never_both_count() {
    let world = orders("");
    world.edit("columns: [amount] }\n  placed", "}\n  placed");

    world
        .load("s", 1, &format!("{HEADER} / I,1,A,C,Ada,1 / U,1,A,C,Ada,2"))
        .refused(&["day1.csv:2", "day1.csv:3", "$line"]);
    world
        .load("s", 1, &format!("{HEADER} / I,1,A,C,Ada,1 / U,1,A,C,Ada,1"))
        .ok();

    assert_eq!(world.q("select sum(counter) from link_sale"), "1");
}

#[test]
fn a_source_changes_between_snapshots_and_events() {
    let world = orders("unchanged: '?'");
    let as_stream = world.read("model.yml");
    let is_of_stream = |line: &&str| {
        ["operation:", "order_by:", "unchanged:"]
            .iter()
            .any(|key| line.contains(key))
    };
    let as_snapshots: Vec<&str> = as_stream
        .lines()
        .filter(|line| !is_of_stream(line))
        .collect();
    let as_snapshots = as_snapshots
        .join("\n")
        .replace("cdc", "snapshot")
        .replace("op: text, at: integer, ", "");

    world.write("model.yml", &as_snapshots);
    world
        .load(
            "s",
            1,
            "o,c,name,amount / A,C,Ada,1 / B,C,Ada,2 / E,C,Ada,3",
        )
        .ok();

    world.write("model.yml", &as_stream);
    world
        .load("s", 2, &format!("{HEADER} / U,1,A,?,Ada,5 / D,2,B,,,"))
        .ok();
    assert_eq!(live(&world), "A C 5; E C 3");

    // The satellites lose their column of `order_by`.
    world.write("model.yml", &as_snapshots);
    world.run("rebuild sat_order").ok();
    world
        .load("s", 3, "o,c,name,amount / A,C,Ada,5 / B,C,Ada,2")
        .ok();
    assert_eq!(live(&world), "A C 5; B C 2");

    world.run("undo 4 --yes").ok();
    assert_eq!(live(&world), "A C 5; E C 3");
}

#[test]
fn a_model_that_cannot_follow_its_events_is_an_error() {
    for (from, to, words) in [
        (
            "hubs: [order, customer], columns",
            "hubs: [customer], columns",
            "lacks the key of `order`",
        ),
        ("order_by: at", "", "$line"),
        ("order_by: at", "order_by: [$line, at]", "put that last"),
        ("before: B", "before: d", "two meanings"),
        ("delete: D, ", "", "nothing marks a deletion"),
    ] {
        let world = orders("");

        world.edit(from, to);
        world.run("check").ends(2, &[words]);
    }
}
