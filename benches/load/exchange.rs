//! What it costs to bring a history in, and to keep a lake up to date.

use std::fs;

use crate::bench::Bench;
use crate::cases::{Case, Delivery};
use crate::data::date;
use crate::process::output;
use crate::rig::{Rig, STAGE_COLUMNS};

const PUBLISH: &str = "publish: { to: lake }\n";
const PUBLISHES: u64 = 1000;

/// So many publishes are timed at each of the two points.
const TIMED_PUBLISHES: u64 = 9;

/// A file of fewer bytes is small.
const SMALL_FILE_BYTES: u64 = 1 << 20;

/// Each line of day 1 is a version with a load date of its own.
pub fn import(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let file = bench.days[0].path.display();
    let lines = bench.shape.lines;

    // In the second shape, the lines are four versions of each key.
    let shapes = [
        ("one version of each key", lines),
        ("four versions of each key", lines / 4),
    ];
    for _ in 0..bench.runs {
        for (shape, keys) in shapes {
            rig.start_anew(&bench.days[0]);
            rig.use_model(&Case::HubAndSatellite.model(Delivery::Snapshot));
            rig.sql(&format!("create table peer.lines {STAGE_COLUMNS}"));
            rig.sql(&format!("\\copy peer.lines from '{file}' csv header"));
            rig.sql(&format!(
                "create table peer.old as
                 select 'O' || n % {keys} / 4 as order_no, (n % {keys} % 4)::integer as line_no, customer_no, product_no, sold_at,
                   price, quantity, status, ship_mode, comment, timestamptz '2020-01-01Z' + n * interval '1 min' / 4 as ldts
                 from (select row_number() over () as n, * from peer.lines) numbered"
            ));

            rig.rest();
            let mut import = rig.rawvault("import sat_line --query");
            rig.time(
                &format!("import: {shape}"),
                import.arg("select * from peer.old"),
            );
            rig.check(
                "select count(*), sum(price) from vault.sat_line_history",
                &bench.days[0],
            );
        }
    }
}

pub fn publish(bench: &mut Bench) {
    let rig = &mut bench.rig;

    for _ in 0..bench.runs {
        for case in [Case::Satellite, Case::CounterLink, Case::Dimension] {
            rig.start_anew(&bench.days[0]);
            rig.use_model(&(case.model(Delivery::Snapshot) + PUBLISH));
            fs::remove_dir_all(rig.path("lake")).ok();

            for snapshot in &bench.days {
                output(&mut rig.load(snapshot));
                rig.rest();
                rig.time_rawvault(
                    &format!("{}: publish, day {}", case.name(), snapshot.day),
                    "publish",
                );
                check_row_counts(rig);
            }
        }
    }
}

/// Each publish follows a load of one row.
pub fn publishes(bench: &mut Bench) {
    let rig = &mut bench.rig;
    rig.start_anew(&bench.days[0]);
    fs::remove_dir_all(rig.path("lake")).ok();
    rig.use_model(&format!(
        "{PUBLISH}sources: {{ s: {{ delivery: delta, columns: {{ k: text, v: integer }} }} }}\n\
         hubs: {{ k: {{ key: k }} }}\n\
         satellites: {{ a: {{ of: k, from: s, columns: [v] }} }}"
    ));

    let file = rig.path("row.csv");
    let [early, late] = ["a publish around the tenth", "a publish after 1,000"];
    for number in 1..=PUBLISHES + TIMED_PUBLISHES {
        fs::write(&file, format!("k,v\nK{number},{number}\n")).unwrap();
        let ldts = format!("{}T{:02}:{:02}:00Z", date(1), number / 60, number % 60);
        rig.run(&format!("load s {} --ldts {ldts}", file.display()));

        let mut publish = rig.rawvault("publish");
        if number.abs_diff(10) <= TIMED_PUBLISHES / 2 {
            rig.time(early, &mut publish);
        } else if number > PUBLISHES {
            rig.time(late, &mut publish);
        } else {
            output(&mut publish);
        }
    }
    check_row_counts(rig);
    rig.record_ratio("a publish: after 1,000 to the tenth", late, early);

    let files = fs::read_dir(rig.path("lake/sat_a"))
        .unwrap()
        .map(|file| file.unwrap().metadata().unwrap());
    let small_files = files
        .filter(|file| file.is_file() && file.len() < SMALL_FILE_BYTES)
        .count();
    rig.record_figure(
        "small files in the satellite's folder then",
        small_files as f64,
    );
}

/// The lake's log has as many rows as the vault.
fn check_row_counts(rig: &Rig) {
    for line in rig.run("publish --format csv").lines().skip(1) {
        let [table, _, rows, rows_written] = Vec::from_iter(line.split(','))[..] else {
            panic!("publish has printed {line}");
        };
        assert_eq!(
            rows,
            rig.sql(&format!("select count(*) from vault.{table}"))
        );
        assert_eq!(rows_written, "0");
    }
}
