//! The first two days, at the usual size and far above it, and small batches into a large vault.

use crate::bench::{Bench, LARGE_FACTOR, first_two_days};
use crate::cases::{Case, Delivery};
use crate::data::{LINES_PER_ORDER, Shape, Snapshot};
use crate::rig::Rig;

const HUGE_FACTOR: u64 = 50;
const SMALL_BATCH_LINES: u64 = 1_000;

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
            rig.record_peak_memory(&name, cost.peak_memory_mb);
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
        rig.record_peak_memory(&name, measurement.peak_memory_mb);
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
    rig.run("migrate");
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
        rig.run(&format!("verify --against pos {path}"));
    }
}
