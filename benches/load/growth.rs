//! Work that must not grow faster than its input. Each item is measured at two sizes, the second ten
//! times the first.

use std::ops::Range;

use crate::bench::Bench;
use crate::data::date;
use crate::rig::Rig;

const FACTOR: u64 = 10;
const SMALL_LOADS: u64 = 9;

/// Sets a vault of some size up, and measures one thing under the given name.
type Item = fn(&mut Rig, &str, u64);

const ITEMS: [(&str, u64, Item); 14] = [
    (
        "files with an ldts column: a run with nothing to do",
        30,
        idle_run,
    ),
    ("files in one batch: a load", 200, many_files),
    ("members of one set: _current", 3_000, |rig, name, size| {
        one_set(rig, name, size, ["sql", "table sat_a_current"])
    }),
    ("members of one set: export", 3_000, |rig, name, size| {
        one_set(rig, name, size, ["export", "s"])
    }),
    ("members of one set: diff", 3_000, |rig, name, size| {
        one_set(rig, name, size, ["diff", "a"])
    }),
    ("versions of one key: diff", 3_000, many_versions),
    ("partners of one driving key: a load", 3_000, many_partners),
    (
        "rows of one key in a join: a refusal",
        3_000,
        repeated_join_key,
    ),
    (
        "days of 20,000 keys: a load's peak memory in MB, with a dimension",
        12,
        dimension_memory,
    ),
    (
        "contradicting rows: a load's peak memory in MB, under quarantine",
        50_000,
        quarantine_memory,
    ),
    (
        "days of 20,000 keys: a load, with a PIT and a bridge",
        4,
        instants,
    ),
    (
        "keys at an instant: a scoped load of 10, with a PIT and a bridge",
        20_000,
        small_scoped_load,
    ),
    (
        "keys: a satellite's view for one",
        30_000,
        |rig, name, size| one_key(rig, name, size, "sat_a"),
    ),
    (
        "keys: a counter link's view for one",
        30_000,
        |rig, name, size| one_key(rig, name, size, "link_kp"),
    ),
];

const HUBS: &str = "hubs: { k: { key: k }, p: { key: p } }";
const SATELLITE: &str = "satellites: { a: { of: k, from: s, columns: [p, v] } }";
const COUNTER_LINK: &str =
    "links: { kp: { kind: counter, from: s, hubs: [k, p], columns: [v], indexes: k } }";
const INSTANTS: &str = "pits: { k: { of: k } }\nbridges: { kp: { from: k, path: [kp] } }";

pub fn growth(bench: &mut Bench) {
    let rig = &mut bench.rig;
    rig.start_anew(&bench.days[0]);

    for (name, size, measure) in ITEMS {
        let [small, large] = [size, FACTOR * size].map(|size| {
            let name = format!("{size} {name}");

            rig.sql("drop schema if exists vault cascade");
            let _ = std::fs::remove_dir_all(rig.path("in"));
            std::fs::create_dir(rig.path("in")).unwrap();

            measure(rig, &name, size);
            name
        });

        rig.record_ratio(&format!("{large}, to {size}"), &large, &small);
    }
}

/// Whether a small load costs the same after few ledger entries and after many.
pub fn ledger(bench: &mut Bench) {
    let rig = &mut bench.rig;
    rig.start_anew(&bench.days[0]);
    std::fs::create_dir_all(rig.path("in")).unwrap();
    rig.use_model(
"sources: { s: { delivery: delta, ldts: p, columns: { k: text, p: timestamp, v: integer } } }\n\
             hubs: { k: { key: k } }\n\
             satellites: { a: { of: k, from: s, columns: [v] } }");

    // Each row is a batch of its own, a second after the one before.
    let load_batches = |rig: &Rig, batches: Range<u64>| {
        let row = |batch| {
            format!(
                "{},{} {:02}:{:02}:{:02},{batch}",
                batch % 1000,
                date(1),
                batch / 3600,
                batch / 60 % 60,
                batch % 60
            )
        };
        format!(
            "load s {}",
            write(rig, &batches.start.to_string(), batches.map(row))
        )
    };

    let mut loaded = 0;
    let [few, many] = [300, 30_000].map(|entries| {
        let name = format!("a small load after {entries} ledger entries");
        rig.run(&load_batches(rig, loaded..entries));

        loaded = entries + SMALL_LOADS;
        for batch in entries..loaded {
            time(rig, &name, &load_batches(rig, batch..batch + 1));
        }
        name
    });

    rig.record_ratio(
        "a small load: after 30,000 ledger entries to after 300",
        &many,
        &few,
    );
}

/// The source `s` has the columns `k`, `p` and `v`.
fn use_model(rig: &Rig, settings: &str, tables: &[&str]) {
    let has_link = tables.iter().any(|table| table.starts_with("links"));
    let hubs = if has_link {
        HUBS
    } else {
        "hubs: { k: { key: k } }"
    };
    let columns = "columns: { k: text, p: text, v: integer }";

    rig.use_model(&format!(
        "sources: {{ s: {{ {settings}, {columns} }} }}\n{hubs}\n{}",
        tables.join("\n")
    ));
}

fn write(rig: &Rig, name: &str, rows: impl Iterator<Item = String>) -> String {
    let path = rig.path(&format!("in/{name}.csv"));
    let rows: String = rows.map(|row| row + "\n").collect();

    std::fs::write(&path, format!("k,p,v\n{rows}")).unwrap();
    path.display().to_string()
}

/// The arguments that load these rows on a day.
fn load(rig: &Rig, day: u64, rows: impl Iterator<Item = String>) -> String {
    format!("load s {} --ldts {}", write(rig, "day", rows), date(day))
}

fn time(rig: &mut Rig, name: &str, arguments: &str) {
    rig.rest();
    rig.time_rawvault(name, arguments);
}

fn record_memory(rig: &mut Rig, name: &str, arguments: &str) {
    let measurement = rig.measure(
        name,
        &mut rig.rawvault(&format!("{arguments} --memory 64MB")),
    );

    rig.record_figure(name, measurement.peak_memory_mb);
}

fn idle_run(rig: &mut Rig, name: &str, files: u64) {
    rig.use_model(
        "sources: { s: { delivery: delta, files: 'in/*.csv', ldts: p, columns: { k: text, p: date } } }\n\
         hubs: { k: { key: k, from: s } }",
    );
    for day in 1..=files {
        write(
            rig,
            &day.to_string(),
            (0..100).map(|key| format!("{key},{},", date(day))),
        );
    }

    rig.run("run");
    time(rig, name, "run");
}

fn many_files(rig: &mut Rig, name: &str, files: u64) {
    use_model(rig, "delivery: snapshot, files: 'in/*.csv'", &[SATELLITE]);
    for file in 0..files {
        write(
            rig,
            &file.to_string(),
            (0..10).map(|row| format!("{file}-{row},p,1")),
        );
    }

    time(rig, name, "run");
}

fn one_set(rig: &mut Rig, name: &str, members: u64, question: [&str; 2]) {
    use_model(
        rig,
        "delivery: snapshot",
        &[&SATELLITE.replace("of:", "kind: multi_active, of:")],
    );
    for day in 1..=2 {
        let rows = (day..members).map(|member| format!("k,p,{member}"));
        rig.run(&load(rig, day, rows));
    }

    rig.rest();
    rig.time(name, rig.rawvault("").args(question));
}

fn many_versions(rig: &mut Rig, name: &str, versions: u64) {
    use_model(rig, "delivery: delta, order_by: v", &[SATELLITE]);
    let rows = (0..versions).map(|version| format!("k,p,{version}"));
    rig.run(&load(rig, 1, rows));

    time(rig, name, "diff a");
}

fn many_partners(rig: &mut Rig, name: &str, partners: u64) {
    let tables = [
        "links: { kp: { hubs: [k, p] } }",
        "satellites: { a: { of: kp, from: s, driving_key: k } }",
    ];
    use_model(rig, "delivery: delta, order_by: v", &tables);

    let rows = (0..partners).map(|partner| format!("k,{partner},{partner}"));
    time(rig, name, &load(rig, 1, rows));
}

fn repeated_join_key(rig: &mut Rig, name: &str, rows: u64) {
    let inputs = "inputs: { a: { files: in/a.csv }, b: { files: in/b.csv } }, join: { left: a, right: b, on: k }";
    use_model(
        rig,
        &format!("delivery: delta, on_bad_row: quarantine, {inputs}"),
        &[SATELLITE],
    );
    std::fs::write(
        rig.path("in/a.csv"),
        format!("k,p\nother,p\n{}", "k,p\n".repeat(rows as usize)),
    )
    .unwrap();
    std::fs::write(
        rig.path("in/b.csv"),
        format!("k,v\nother,1\n{}", "k,1\n".repeat(rows as usize)),
    )
    .unwrap();

    time(rig, name, "run");
}

fn changing_keys(day: u64) -> impl Iterator<Item = String> {
    (0..20_000).map(move |key| format!("{key},{},{day}", key % 100))
}

fn dimension_memory(rig: &mut Rig, name: &str, days: u64) {
    use_model(
        rig,
        "delivery: delta",
        &[SATELLITE, "dimensions: { k: { from: a } }"],
    );
    for day in 1..days {
        rig.run(&load(rig, day, changing_keys(day)));
    }

    record_memory(rig, name, &load(rig, days, changing_keys(days)));
}

fn quarantine_memory(rig: &mut Rig, name: &str, rows: u64) {
    use_model(rig, "delivery: delta, on_bad_row: quarantine", &[SATELLITE]);

    let rows = (1..rows).map(|row| format!("{},p,{row}", row / 2));
    record_memory(rig, name, &load(rig, 1, rows));
}

fn instants(rig: &mut Rig, name: &str, days: u64) {
    use_model(
        rig,
        "delivery: snapshot",
        &[COUNTER_LINK, SATELLITE, INSTANTS],
    );
    let rows =
        |day: u64| (0..20_000).map(move |key| format!("{key},{},{}", key % 100, (day + key) / 5));
    for day in 1..days {
        rig.run(&load(rig, day, rows(day)));
    }

    time(rig, name, &load(rig, days, rows(days)));
}

fn small_scoped_load(rig: &mut Rig, name: &str, keys: u64) {
    use_model(
        rig,
        "delivery: snapshot, scope: p",
        &[COUNTER_LINK, SATELLITE, INSTANTS],
    );
    let rows = (0..keys).map(|key| format!("{key},large,1"));
    rig.run(&load(rig, 1, rows));

    let rows = (0..10).map(|key| format!("new{key},small,1"));
    time(rig, name, &load(rig, 1, rows));
}

fn one_key(rig: &mut Rig, name: &str, keys: u64, table: &str) {
    use_model(rig, "delivery: snapshot", &[COUNTER_LINK, SATELLITE]);
    let rows = (0..keys).map(|key| format!("{key},p,1"));
    rig.run(&load(rig, 1, rows));
    rig.rest();

    let query = format!("select * from vault.{table}_current where k = '7'");
    rig.time_sql(name, &query);
}
