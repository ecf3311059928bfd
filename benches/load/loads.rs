//! The parts that measure rawvault alone.

use crate::bench::{Bench, first_two_days};
use crate::cases::{Case, Delivery};
use crate::data::{LINES_PER_ORDER, Shape, Snapshot};
use crate::process::output;
use crate::rig::Rig;

const DAYS_OF_MONTH: u64 = 30;
const CORRECTED_DAYS: [u64; 2] = [10, 29];
pub const LARGE_FACTOR: u64 = 10;
const HUGE_FACTOR: u64 = 50;
const SMALL_BATCH_LINES: u64 = 1_000;

const JOURNAL_SHARE: &str = "
    select 100 * sum(pg_total_relation_size(oid)) filter (where relname like 'journal%')
      / sum(pg_total_relation_size(oid))
    from pg_class where relkind = 'r' and relnamespace = 'vault'::regnamespace";

/// A first load and a second one, and questions to the vault that they leave.
pub fn core(bench: &mut Bench) {
    let rig = &mut bench.rig;

    for _ in 0..bench.runs {
        for case in [Case::Satellite, Case::CounterLink, Case::EndDatedSatellite] {
            rig.start_anew(&bench.days[0]);
            rig.use_model(&case.model(Delivery::Snapshot));

            for snapshot in &bench.days {
                let name = format!("{}, day {}", case.name(), snapshot.day);
                let cost = rig.time_load(&name, case.totals(), snapshot);
                rig.record_figure(&format!("{name}: WAL in MB"), cost.wal_mb);
            }

            for (command, arguments) in case.questions() {
                let mut question = rig.rawvault(&format!("{command} {arguments}"));
                rig.time(&format!("{}: {command}", case.name()), &mut question);
            }

            rig.rest();
            let mut rebuild = rig.rawvault("rebuild link_line");
            rig.time(&format!("{}: rebuild", case.name()), &mut rebuild);
            rig.check(case.totals(), &bench.days[1]);
        }
    }
}

/// Whether a load slows down as history piles up, what the journal takes, and what a correction
/// costs.
pub fn month(bench: &mut Bench) {
    let rig = &mut bench.rig;

    for case in [Case::Satellite, Case::CounterLink] {
        rig.start_anew(&bench.days[0]);
        let model = case.model(Delivery::Snapshot);
        let model = model.replace("comment: text", "comment: { personal: customer }");
        rig.use_model(&model);

        for day in 1..=DAYS_OF_MONTH {
            let snapshot = bench.shape.write(rig.path("month.csv"), day);

            match day {
                1 => {
                    rig.time_load(
                        &format!("{}, the month's day 1", case.name()),
                        case.totals(),
                        &snapshot,
                    );
                }
                2..=4 => {
                    rig.time_load(
                        &format!("{}, days 2 to 4", case.name()),
                        case.totals(),
                        &snapshot,
                    );
                }
                28..=30 => {
                    rig.time_load(
                        &format!("{}, days 28 to 30", case.name()),
                        case.totals(),
                        &snapshot,
                    );
                }
                _ => {
                    output(&mut rig.load(&snapshot));
                }
            }
        }

        let share = rig.sql(JOURNAL_SHARE).parse().unwrap();
        rig.record_figure(
            &format!("{}: the journal's share of the vault in %", case.name()),
            share,
        );
        let [early, late] =
            CORRECTED_DAYS.map(|day| time_corrections(rig, case, bench.shape, day, bench.runs));
        rig.record_ratio(
            &format!("{}: correcting the early day to the late one", case.name()),
            &early,
            &late,
        );

        for _ in 0..bench.runs {
            rig.rest();
            rig.time(
                &format!("{}, verify after the month", case.name()),
                &mut rig.rawvault("verify"),
            );
        }
        time_erasures(rig, case, bench.runs);
        if case == Case::Satellite {
            time_new_satellites(rig, &model, bench.runs);
        }
    }
}

/// Each correction has other prices in 1% of the lines, which is as many as a day changes. Returns
/// the name of their series.
fn time_corrections(rig: &mut Rig, case: Case, shape: Shape, day: u64, runs: u64) -> String {
    let name = format!("{}, correcting day {day} of {DAYS_OF_MONTH}", case.name());
    let totals = rig.sql(case.totals());

    for run in 1..=runs {
        let corrected = Shape {
            correction: run,
            ..shape
        };
        let snapshot = corrected.write(rig.path("month.csv"), day);
        rig.rest();

        let measurement = rig.time(&name, rig.load(&snapshot).arg("--replace"));
        rig.record_figure(
            &format!("{name}: peak memory in MB"),
            measurement.peak_memory_mb,
        );

        let path = snapshot.path.display();
        output(&mut rig.rawvault(&format!(
            "verify --against pos {path} --as-of {}",
            snapshot.date()
        )));
        assert_eq!(rig.sql(case.totals()), totals, "a later day has changed");
    }
    name
}

/// Each run adds one more satellite to the model, which the journal fills.
fn time_new_satellites(rig: &mut Rig, model: &str, runs: u64) {
    let mut satellites = String::from("satellites: {");

    for run in 0..runs {
        satellites +=
            &format!(" price_{run}: {{ of: line, from: pos, columns: [price, quantity] }},");
        rig.use_model(&model.replace("satellites: {", &satellites));
        rig.rest();
        rig.time(
            "a new satellite, filled from the month",
            &mut rig.rawvault("migrate"),
        );

        let totals = format!("select count(*), sum(price) from vault.sat_price_{run}_current");
        assert_eq!(rig.sql(&totals), rig.sql(Case::Satellite.totals()));
    }
}

fn time_erasures(rig: &mut Rig, case: Case, runs: u64) {
    let totals = rig.sql(case.totals());

    for run in 0..runs {
        let keys = rig.sql(&format!(
            "select customer_no from vault.hub_customer order by 1 offset {} limit 100",
            run * 100
        ));
        let mut erase = rig.rawvault("erase customer --reason benchmark --yes");
        rig.rest();

        rig.time(
            &format!("{}, erasing 100 customers", case.name()),
            erase.args(keys.lines()),
        );
        assert_eq!(rig.sql(case.totals()), totals, "the sums have changed");
    }
}

/// Whether memory stays bounded with a large batch, and a small one stays quick in a large vault.
pub fn large(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let shape = Shape {
        lines: LARGE_FACTOR * bench.shape.lines,
        ..bench.shape
    };
    let large_days = first_two_days(rig, shape, "large");

    for case in [Case::Satellite, Case::CounterLink] {
        rig.start_anew(&bench.days[0]);
        rig.use_model(&case.model(Delivery::Snapshot));

        for snapshot in &large_days {
            let day = snapshot.day;
            let name = format!("{}, {LARGE_FACTOR} times the lines, day {day}", case.name());
            let cost = rig.time_load(&name, case.totals(), snapshot);
            rig.record_figure(&format!("{name}: peak memory in MB"), cost.peak_memory_mb);
        }

        // A counter link must see what is gone, which a delta does not show.
        let deliveries = match case {
            Case::CounterLink => &[Delivery::ScopedSnapshot][..],
            _ => &[Delivery::ScopedSnapshot, Delivery::Delta],
        };

        let mut next_day = large_days.len() as u64 + 1;
        for &delivery in deliveries {
            time_small_batches(rig, case, delivery, shape, next_day..next_day + bench.runs);
            next_day += bench.runs;
        }
    }
}

/// Whether a batch that is far larger than `--memory` loads within it.
pub fn huge(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let case = Case::Satellite;
    let shape = Shape {
        lines: HUGE_FACTOR * bench.shape.lines,
        ..bench.shape
    };
    rig.start_anew(&bench.days[0]);
    rig.use_model(&case.model(Delivery::Snapshot));

    for day in [1, 2] {
        let snapshot = shape.write(rig.path("huge.csv"), day);
        let name = format!("{HUGE_FACTOR} times the lines in 512 MB, day {day}");

        rig.rest();
        let measurement = rig.time(&name, rig.load(&snapshot).args(["--memory", "512MB"]));
        rig.record_figure(
            &format!("{name}: peak memory in MB"),
            measurement.peak_memory_mb,
        );
        rig.check(case.totals(), &snapshot);
    }
}

/// Each day has the same orders from all over the vault, with every line changed.
pub fn small_batch(rig: &Rig, vault_shape: Shape, day: u64) -> Snapshot {
    let shape = Shape {
        has_turnover: false,
        changes_every_line: true,
        ..vault_shape
    };
    let order_step = shape.lines / SMALL_BATCH_LINES;
    let is_picked = |line: u64| (line / LINES_PER_ORDER).is_multiple_of(order_step);

    shape.write_some(rig.path("small.csv"), day, is_picked)
}

fn time_small_batches(
    rig: &mut Rig,
    case: Case,
    delivery: Delivery,
    vault_shape: Shape,
    days: impl Iterator<Item = u64>,
) {
    rig.use_model(&case.model(delivery));
    output(&mut rig.rawvault("migrate"));
    rig.rest();

    let name = format!(
        "{}, 1,000 rows into that vault as a {}",
        case.name(),
        delivery.name()
    );

    for day in days {
        let snapshot = small_batch(rig, vault_shape, day);
        rig.time(&name, &mut rig.load(&snapshot));

        let path = snapshot.path.display();
        output(&mut rig.rawvault(&format!("verify --against pos {path}")));
    }
}
