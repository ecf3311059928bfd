//! A month of daily snapshots, and what it then costs to change its past.

use crate::bench::Bench;
use crate::cases::{Case, Delivery};
use crate::data::Shape;
use crate::process::output;
use crate::rig::Rig;

const DAYS_OF_MONTH: u64 = 30;
const CORRECTED_DAYS: [u64; 2] = [10, 29];

const JOURNAL_SHARE: &str = "
    select 100 * sum(pg_total_relation_size(oid)) filter (where relname like 'journal%')
      / sum(pg_total_relation_size(oid))
    from pg_class where relkind = 'r' and relnamespace = 'vault'::regnamespace";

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

            let series = match day {
                1 => "the month's day 1",
                2..=4 => "days 2 to 4",
                28..=30 => "days 28 to 30",
                _ => {
                    output(&mut rig.load(&snapshot));
                    continue;
                }
            };
            let name = format!("{}, {series}", case.name());
            rig.time_load(&name, case.totals(), &snapshot);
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
            rig.time_rawvault(
                &format!("{}, verify after the month", case.name()),
                "verify",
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
        rig.record_peak_memory(&name, measurement.peak_memory_mb);

        let path = snapshot.path.display();
        rig.run(&format!(
            "verify --against pos {path} --as-of {}",
            snapshot.date()
        ));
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
        rig.time_rawvault("a new satellite, filled from the month", "migrate");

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
