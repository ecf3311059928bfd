//! Whether a daily load slows down when a fifth of all keys changes every day.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::bench::Bench;
use crate::data::date;
use crate::process::output;
use crate::rig::Rig;

const KEYS: u64 = 50_000;
const KEYS_PER_CHANGE: u64 = 5;

/// Each time is the median of three days: this one, the one before and the one after.
const TIMED_DAYS: [u64; 2] = [6, 60];

const DIMENSION: &str = "dimensions: { k: { from: a } }";

pub fn aging(bench: &mut Bench) {
    let rig = &mut bench.rig;

    for (name, delivery, more_tables) in [
        ("a snapshot", "snapshot", ""),
        ("a delta", "delta", ""),
        ("a snapshot with a dimension", "snapshot", DIMENSION),
    ] {
        rig.start_anew(&bench.days[0]);
        rig.use_model(&format!(
            "sources: {{ s: {{ delivery: {delivery}, columns: {{ k: text, v: integer, t: text }} }} }}\n\
             hubs: {{ k: {{ key: k }} }}\n\
             satellites: {{ a: {{ of: k, from: s, columns: [v, t] }} }}\n{more_tables}"
        ));

        time_days(rig, name, delivery == "snapshot");

        let [early, late] = TIMED_DAYS.map(|day| series_name(name, day));
        rig.record_ratio(&format!("{name}: day 60 to day 6"), &late, &early);
    }
}

fn series_name(name: &str, day: u64) -> String {
    format!("50,000 keys as {name}, day {day}")
}

fn time_days(rig: &mut Rig, name: &str, is_snapshot: bool) {
    let mut values = vec![0; KEYS as usize];

    for day in 1..=TIMED_DAYS[1] + 1 {
        let mut text = String::from("k,v,t\n");
        for (key, value) in (0..KEYS).zip(&mut values) {
            let changes = day == 1
                || xxh3_64_with_seed(&key.to_le_bytes(), day).is_multiple_of(KEYS_PER_CHANGE);

            if changes {
                *value = day;
            }
            if changes || is_snapshot {
                writeln!(text, "K{key:07},{value},a text of about the usual length").unwrap();
            }
        }

        let path = rig.path("aging.csv");
        std::fs::write(&path, text).unwrap();
        let mut load = rig.rawvault(&format!("load s {} --ldts {}", path.display(), date(day)));

        match TIMED_DAYS.iter().find(|timed| timed.abs_diff(day) <= 1) {
            Some(&timed) => {
                rig.rest();
                rig.time(&series_name(name, timed), &mut load);
            }
            None => drop(output(&mut load)),
        }
    }

    let expected = values.iter().sum::<u64>().to_string();
    assert_eq!(rig.sql("select sum(v) from vault.sat_a_current"), expected);
}
