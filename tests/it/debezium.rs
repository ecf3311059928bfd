//! `format: debezium`: real events against the true tables, and made-up ones for what those lack.

use std::path::Path;

use crate::support::{World, real_data};

const REAL_MODEL: &str = "
sources:
  customers:
    files: customers_{ldts}.jsonl
    format: debezium
    delivery: cdc
    operation: { of: customer }
    columns: { id: integer, name: text, city: text, joined: date, notes: text, vip: boolean }
  orders:
    files: orders_{ldts}.jsonl
    format: debezium
    delivery: cdc
    operation: { of: order }
    columns:
      order_no: text
      customer_id: integer
      amount: numeric(12,2)
      placed_at: timestamptz
      ship_by: { type: timestamp, format: epoch_us }
      status: text
hubs: { customer: { key: id }, order: { key: order_no } }
links: { sale: { kind: counter, from: orders, hubs: [order], columns: [amount] } }
satellites:
  customers: { of: customer, from: customers, columns: [name, city, joined, notes, vip] }
  orders: { of: order, from: orders, columns: [customer_id, amount, placed_at, ship_by, status] }
";

const TABLES: [&str; 2] = ["customers", "orders"];
const DAYS: [&str; 4] = ["2025-01-01", "2025-01-02", "2025-01-03", "2025-01-04"];

fn events(folder: &Path, variant: &str, table: &str, day: &str) -> String {
    std::fs::read_to_string(folder.join(format!("{variant}/{table}_{day}.jsonl"))).unwrap()
}

/// The true table is loaded as a snapshot into a vault of its own, and both are exported.
#[track_caller]
fn assert_true(world: &World, folder: &Path, table: &str, day: &str) {
    let truth = World::new(
        &REAL_MODEL
            .replace("    format: debezium\n", "")
            .replace("delivery: cdc", "delivery: snapshot")
            .replace("    operation: { of: customer }\n", "")
            .replace("    operation: { of: order }\n", "")
            .replace(", format: epoch_us", "")
            .replace(": text", ": { verbatim: true }"),
    );
    let file = folder.join(format!("truth/{table}_{day}.csv"));
    truth
        .run(&format!("load {table} {} --ldts {day}", file.display()))
        .ok();

    let rows = format!(
        "select to_jsonb(s) - '{{ldts,rsrc,load_id,seq}}'::text[] from sat_{table}_as_of('{day}Z') s order by 1"
    );
    let balance = format!("select sum(counter * amount) from link_sale where ldts <= '{day}Z'");
    let export = format!("export {table} --as-of {day}");
    assert_eq!(world.q(&rows), truth.q(&rows), "{table} on {day}");
    assert_eq!(world.csv(&export), truth.csv(&export), "{table} on {day}");
    if table == "orders" {
        assert_eq!(world.q(&balance), truth.q(&balance));
    }
}

#[test]
fn real_events_give_the_real_tables_with_and_without_schemas() {
    let Some(folder) = real_data("DEBEZIUM_DIR") else {
        return;
    };

    for variant in ["with-schema", "plain"] {
        let world = World::new(REAL_MODEL);

        // Customers' events need the values of those before them. Orders' may come late.
        for (table, days) in [("customers", [0, 1, 2, 3]), ("orders", [3, 0, 2, 1])] {
            for day in days.map(|day| DAYS[day]) {
                world.write(
                    &format!("{table}_{day}.jsonl"),
                    events(&folder, variant, table, day),
                );
                world.run("run").ok();
            }
        }

        world.verify();
        for table in TABLES {
            for day in DAYS {
                assert_true(&world, &folder, table, day);
            }
        }

        let before = world.dump();
        for table in TABLES {
            let again = DAYS.map(|day| events(&folder, variant, table, day));
            world.write(&format!("{table}_2025-01-05.jsonl"), again.concat());
        }
        world.run("run").ok();
        assert_eq!(world.dump(), before);
    }
}

/// A source `things` with these columns besides `id`, all in one satellite.
fn things(columns: &[(&str, &str)]) -> World {
    let declared: Vec<String> = columns
        .iter()
        .map(|(name, ty)| format!("{name}: {ty}"))
        .collect();
    let names: Vec<&str> = columns.iter().map(|&(name, _)| name).collect();

    World::new(&format!(
        "sources:
  things: {{ format: debezium, delivery: cdc, operation: {{ of: thing }}, columns: {{ id: integer, {} }} }}
hubs: {{ thing: {{ key: id }} }}
satellites: {{ a: {{ of: thing, from: things, columns: [{}] }} }}",
        declared.join(", "),
        names.join(", ")
    ))
}

/// An event of MySQL's connector.
fn event(op: &str, position: u32, row: &str) -> String {
    let side = if op == "d" { "before" } else { "after" };
    let source = format!(
        r#"{{"db": "shop", "table": "things", "file": "bin.000001", "pos": {position}, "row": 0}}"#
    );

    format!(r#"{{"op": "{op}", "{side}": {{{row}}}, "source": {source}}}"#)
}

/// `fields` are the schemas of some of the row's columns.
fn with_schema(event: &str, fields: &[(&str, &str)]) -> String {
    let fields: Vec<String> = fields
        .iter()
        .map(|(name, schema)| format!(r#"{{"field": "{name}", {schema}}}"#))
        .collect();

    format!(
        r#"{{"schema": {{"fields": [{{"field": "after", "fields": [{}]}}]}}, "payload": {event}}}"#,
        fields.join(", ")
    )
}

#[test]
fn a_schema_says_what_each_number_and_string_means() {
    let world = things(&[
        ("a", "numeric"),
        ("b", "numeric"),
        ("c", "timestamp"),
        ("d", "time"),
        ("e", "bytea"),
        ("f", "jsonb"),
        ("g", "timestamp"),
    ]);
    let row = r#""id": 1, "a": "/zg=", "b": {"scale": 3, "value": "MDk="}, "c": 1500, "d": 1500000, "e": "AP8=", "f": "{\"x\": 1}", "g": 9223372036825200000"#;
    let fields = [
        (
            "a",
            r#""type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}"#,
        ),
        (
            "c",
            r#""type": "int64", "name": "io.debezium.time.Timestamp""#,
        ),
        (
            "d",
            r#""type": "int64", "name": "io.debezium.time.MicroTime""#,
        ),
        ("e", r#""type": "bytes""#),
    ];

    world
        .load("things", 1, &with_schema(&event("c", 1, row), &fields))
        .ok();

    assert_eq!(
        world.csv("export things"),
        r#"id,a,b,c,d,e,f,g / 1,-2,12.345,1970-01-01T00:00:01.5,00:00:01.5,\x00ff,"{""x"":1}",infinity"#
    );
}

#[test]
fn with_no_schema_a_unit_or_scale_is_never_guessed() {
    for (ty, value, words) in [
        ("timestamp", "1735927072250", "epoch_ms"),
        ("time", "1000", "epoch_us"),
        ("numeric", r#""FNk=""#, "scale"),
        ("'numeric(9,0)'", r#""1234""#, "`decimal: base64`"),
    ] {
        let world = things(&[("v", ty)]);

        world
            .load(
                "things",
                1,
                &event("c", 1, &format!(r#""id": 1, "v": {value}"#)),
            )
            .refused(&["`v`", words]);
    }
}

#[test]
fn a_value_follows_a_key_change_whose_halves_are_in_two_batches() {
    let world = things(&[("v", "text"), ("b", "bytea")]);
    let as_before =
        r#""v": "__debezium_unavailable_value", "b": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==""#;

    world
        .load(
            "things",
            1,
            &event("c", 1, r#""id": 1, "v": "long", "b": "AP8=""#),
        )
        .ok();
    world
        .load(
            "things",
            2,
            &format!("{} / null", event("d", 2, r#""id": 1, "v": null, "b": """#)),
        )
        .ok();
    world
        .load(
            "things",
            3,
            &event("c", 2, &format!(r#""id": 2, {as_before}"#)),
        )
        .ok();

    assert_eq!(world.csv("export things"), r"id,v,b / 2,long,\x00ff");
    world
        .load(
            "things",
            4,
            &event("c", 3, &format!(r#""id": 3, {as_before}"#)),
        )
        .refused(&["no earlier value"]);
}

#[test]
fn an_event_of_another_table_is_a_bad_row() {
    let world = things(&[("v", "text")]);
    let right_table = event("c", 1, r#""id": 1, "v": "x""#);
    let other = event("c", 2, r#""id": 2, "v": "y""#).replace("things", "archive");

    world
        .load("things", 1, &format!("{other} / {right_table}"))
        .refused(&["day1.csv:1", "shop.archive"]);
    world.load("things", 1, &right_table).ok();
    world
        .load("things", 2, &other)
        .refused(&["shop.archive", "`table`"]);

    world
        .load("things --as-snapshot", 2, &other)
        .refused(&["shop.archive"]);

    world.edit("format:", "table: [things, shop.archive], format:");
    world
        .load("things", 2, &event("t", 3, ""))
        .refused(&["empties", "shop.things"]);
    world.load("things", 2, &other).ok();
    assert_eq!(world.csv("export things"), "id,v / 1,x / 2,y");
}

#[test]
fn a_line_that_is_no_whole_event_is_a_bad_row() {
    let world = things(&[("v", "text")]);

    world
        .load("things", 1, r#"{"id": 1, "v": "x"}"#)
        .refused(&["no Debezium event"]);
    world
        .load("things", 1, &event("c", 1, r#""id": 1"#))
        .refused(&["`v`", "not in the event"]);
    world
        .load("things", 1, &event("m", 1, r#""id": 1, "v": "x""#))
        .refused(&["\"m\""]);
}

/// An event of PostgreSQL's connector. `commit` is that of the transaction before, in JSON.
fn wal_event(op: &str, commit: Option<u32>, change: u32, row: &str) -> String {
    let commit = commit.map_or("null".into(), |commit| format!(r#"\"{commit}\""#));
    let place = format!(r#""sequence": "[{commit},\"{change}\"]""#);
    event(op, 0, row).replace(r#""file": "bin.000001""#, &place)
}

const CURRENT: &str = "select id, v from sat_a_current order by 1";

#[test]
fn a_transaction_that_was_open_during_a_snapshot_comes_after_it() {
    // The first snapshot has no commit before it, and a later, blocking one has.
    for commit in [None, Some(400)] {
        let world = things(&[("v", "text")]);
        let snapshot =
            [1, 2].map(|id| wal_event("r", commit, 900, &format!(r#""id": {id}, "v": "old""#)));
        let changes = [
            wal_event("u", commit, 700, r#""id": 1, "v": "new""#),
            wal_event("d", commit, 800, r#""id": 2"#),
        ];

        world.load("things", 1, &snapshot.join(" / ")).ok();
        world.load("things", 2, &changes.join(" / ")).ok();
        assert_eq!(world.q(CURRENT), "1 new");

        world
            .load(
                "things",
                3,
                &wal_event("u", Some(950), 600, r#""id": 1, "v": "last""#),
            )
            .ok();
        assert_eq!(world.q(CURRENT), "1 last");
    }
}

#[test]
fn the_statements_of_a_compressed_transaction_count_in_their_order() {
    let world = things(&[("v", "text")]);
    let insert = event("c", 7, r#""id": 1, "v": "draft""#).replace(r#""row": 0"#, r#""row": 5"#);
    let update = event("u", 7, r#""id": 1, "v": "final""#);

    world
        .load("things", 1, &format!("{insert} / {update}"))
        .ok();
    assert_eq!(world.q(CURRENT), "1 final");
}

#[test]
fn a_decimal_that_is_both_digits_and_base64_is_read_as_its_column_shows() {
    let amounts = |values: &[&str]| {
        let events = values
            .iter()
            .zip(1..)
            .map(|(value, id)| event("c", id, &format!(r#""id": {id}, "v": "{value}""#)));
        Vec::from_iter(events).join(" / ")
    };

    let digits = things(&[("v", "'numeric(12,2)'")]);
    digits
        .load("things", 1, &amounts(&["1000"]))
        .refused(&["`decimal: base64`"]);
    digits.load("things", 1, &amounts(&["1000", "12.5"])).ok();
    assert_eq!(digits.q(CURRENT), "1 1000.00; 2 12.50");

    let encoded = things(&[("v", "'numeric(12,2)'")]);
    encoded
        .load("things", 1, &amounts(&["AV4="]))
        .ends(0, &["`v`", "is read as 3.5", "numeric(12,2)"]);
    let later = encoded.load("things", 2, &amounts(&["1000"]));
    assert!(!later.err.contains("is read as"), "{}", later.err);
    assert_eq!(encoded.q(CURRENT), "1 -26672.12");

    let declared = things(&[("v", "'numeric(12,2)'")]);
    declared.edit("format:", "decimal: '.', format:");
    declared.load("things", 1, &amounts(&["1000"])).ok();
    assert_eq!(declared.q(CURRENT), "1 1000.00");
}

#[test]
fn an_array_of_bytes_that_an_update_has_left_alone_keeps_its_value() {
    let world = things(&[("v", "jsonb"), ("n", "integer")]);
    let placeholder = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";

    world
        .load(
            "things",
            1,
            &event("c", 1, r#""id": 1, "v": ["/w=="], "n": 1"#),
        )
        .ok();
    world
        .load(
            "things",
            2,
            &event(
                "u",
                2,
                &format!(r#""id": 1, "v": ["{placeholder}"], "n": 2"#),
            ),
        )
        .ok();
    assert_eq!(world.q("select v ->> 0, n from sat_a_current"), "/w== 2");
}

#[test]
fn each_precision_mode_gives_the_same_times() {
    for (ty, name, value, expected) in [
        ("date", "Date", "-2147472692", "infinity"),
        ("date", "Date", "-2147472691", "-infinity"),
        (
            "timestamp",
            "Timestamp",
            "-2147472692",
            "1969-12-07 03:28:47.308",
        ),
        (
            "timestamp",
            "NanoTimestamp",
            "9223372036854775807",
            "infinity",
        ),
        (
            "timestamp",
            "NanoTimestamp",
            "-9223372036854775808",
            "-infinity",
        ),
        ("date", "IsoDate", r#""2024-02-29Z""#, "2024-02-29"),
        ("time", "IsoTime", r#""08:00:01Z""#, "08:00:01"),
        (
            "timestamp",
            "IsoTimestamp",
            r#""2024-02-29T08:00:01Z""#,
            "2024-02-29 08:00:01",
        ),
        ("text", "MicroTime", "3020399000000", "838:59:59"),
        ("text", "MicroTime", "-1500000", "-00:00:01.500000"),
    ] {
        let world = things(&[("v", ty)]);
        let event = event("c", 1, &format!(r#""id": 1, "v": {value}"#));
        let schema = format!(r#""name": "io.debezium.time.{name}""#);

        world
            .load("things", 1, &with_schema(&event, &[("v", &schema)]))
            .ok();
        assert_eq!(
            world.q("select v from sat_a_current"),
            expected,
            "{name} {value}"
        );
    }
}
