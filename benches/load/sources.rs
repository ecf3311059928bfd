//! Whether many small sources in one model slow each other down.

use crate::bench::Bench;
use crate::rig::Rig;

const SOURCES: u64 = 60;
const ROWS: u64 = 1_000;
const SINGLE_LOADS: u64 = 5;

const FIRST_RUN: &str = "60 small sources: the first run";
const IDLE_RUN: &str = "60 small sources: a run with nothing changed";
const AMONG_MANY: &str = "a load of one small source among 60";
const ALONE: &str = "a load of one small source alone";

pub fn sources(bench: &mut Bench) {
    let rig = &mut bench.rig;

    for _ in 0..bench.runs {
        start_with(rig, SOURCES);
        rig.time_rawvault(FIRST_RUN, "run");
        rig.rest();
        rig.time_rawvault(IDLE_RUN, "run");
        time_single_loads(rig, AMONG_MANY);

        start_with(rig, 1);
        rig.run("run");
        time_single_loads(rig, ALONE);
    }

    rig.start_anew(&bench.days[0]);
    rig.record_ratio(
        "60 small sources: the idle run to the first",
        IDLE_RUN,
        FIRST_RUN,
    );
    rig.record_ratio("one small source: among 60 to alone", AMONG_MANY, ALONE);
}

/// An empty database, and a model in which each source has a file, a hub and a satellite.
fn start_with(rig: &Rig, sources: u64) {
    let section = |entry: fn(u64) -> String| String::from_iter((0..sources).map(entry));
    let model = format!(
        "sources:\n{}hubs:\n{}satellites:\n{}",
        section(|n| format!(
            "  s{n}: {{ delivery: snapshot, files: s{n}.csv, columns: {{ k{n}: text, v: integer, t: text }} }}\n"
        )),
        section(|n| format!("  k{n}: {{ key: k{n} }}\n")),
        section(|n| format!("  a{n}: {{ of: k{n}, from: s{n}, columns: [v, t] }}\n")),
    );

    rig.sql("drop schema if exists vault cascade");
    rig.use_model(&model);
    for source in 0..sources {
        write_file(rig, source, 0);
    }
}

/// Each version changes ten rows.
fn write_file(rig: &Rig, source: u64, version: u64) {
    let row = |key| format!("K{key},{},a text\n", if key < 10 { version } else { 0 });
    let text = format!("k{source},v,t\n{}", String::from_iter((0..ROWS).map(row)));

    std::fs::write(rig.path(&format!("s{source}.csv")), text).unwrap();
}

fn time_single_loads(rig: &mut Rig, name: &str) {
    rig.rest();

    for version in 1..=SINGLE_LOADS {
        write_file(rig, 0, version);
        rig.time_rawvault(name, "run s0");
    }

    let sum = rig.sql("select sum(v) from vault.sat_a0_current");
    assert_eq!(sum, (10 * SINGLE_LOADS).to_string());
}
