//! The parts that measure other loaders on the same files. Their scripts are in `peers`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bench::{Bench, first_two_days};
use crate::cases::{Case, Delivery};
use crate::data::{Shape, Snapshot};
use crate::process::output;
use crate::rig::{Rig, STAGE_COLUMNS};

const PYTHON_PACKAGES: [&str; 4] = [
    "duckdb",
    "datavault4sqlglot==0.1.0",
    // Version 1.12 does not install from PyPI alone, since its parser is downloaded from GitHub.
    "dbt-core==1.11.*",
    "dbt-postgres==1.*",
];

const NEWEST_SATELLITE_ROWS: &str =
    "(select distinct on (line_hk) * from peer.sat_line order by line_hk, ldts desc)";

struct Contender<'a> {
    name: &'a str,
    /// The query for the count of the live lines, and the sum of their prices.
    totals: &'a str,
    /// The command that loads one day.
    load: &'a dyn Fn(&Rig, &Snapshot) -> Command,
}

impl Contender<'_> {
    /// `yardstick` is the file for the bare COPY that each run starts with.
    fn measure(&self, rig: &mut Rig, runs: u64, yardstick: &Snapshot, days: &[Snapshot]) {
        for _ in 0..runs {
            rig.start_anew(yardstick);

            for snapshot in days {
                rig.rest();
                let mut load = (self.load)(rig, snapshot);
                rig.time(&format!("{}, day {}", self.name, snapshot.day), &mut load);
                rig.check(self.totals, snapshot);
            }
        }
    }
}

/// The satellite model in set-based SQL.
pub fn sql(bench: &mut Bench) {
    let load = |rig: &Rig, snapshot: &Snapshot| {
        let mut psql = rig.psql();
        psql.args(["-v", &format!("ldts={}", snapshot.date())]);
        psql.args(["-v", &format!("first={}", snapshot.day == 1)]);
        psql.args(["-v", &format!("stage={STAGE_COLUMNS}")]);
        psql.arg("-f").arg(script("loader.sql"));
        psql.stdin(File::open(&snapshot.path).unwrap());
        psql
    };

    let contender = Contender {
        name: "set-based SQL",
        totals: &format!(
            "select count(*), sum(price) from {NEWEST_SATELLITE_ROWS} s where not deleted"
        ),
        load: &load,
    };
    contender.measure(&mut bench.rig, bench.runs, &bench.days[0], &bench.days);
}

/// The satellite model by the SQL that datavault4sqlglot generates.
pub fn python(bench: &mut Bench) {
    let interpreter = python_interpreter();
    let load = |rig: &Rig, snapshot: &Snapshot| {
        let mut python = Command::new(&interpreter);
        python.arg(script("sqlglot_loader.py"));
        python.args([&rig.url, &snapshot.date(), STAGE_COLUMNS]);
        python.arg(&snapshot.path);
        python
    };

    let contender = Contender {
        name: "datavault4sqlglot",
        // It records no deletions, so only the keys that the day's file has are checked.
        totals: &format!(
            "select count(*), sum(s.price) \
             from peer.stage join {NEWEST_SATELLITE_ROWS} s using (line_hk)"
        ),
        load: &load,
    };
    contender.measure(&mut bench.rig, bench.runs, &bench.days[0], &bench.days);
}

/// The satellite model by hand-written SQL in DuckDB, in its own file.
pub fn duckdb(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let interpreter = python_interpreter();
    let python = |name: &str, rig: &Rig| {
        let mut python = Command::new(&interpreter);
        python.arg(script(name)).arg(rig.path("vault.duckdb"));
        python
    };

    for _ in 0..bench.runs {
        rig.start_anew(&bench.days[0]);

        for snapshot in &bench.days {
            let mut load = python("duckdb_loader.py", rig);
            load.args([&snapshot.date(), STAGE_COLUMNS])
                .arg(&snapshot.path);

            rig.rest();
            rig.time(&format!("DuckDB, day {}", snapshot.day), &mut load);
            assert_eq!(
                output(&mut python("duckdb_totals.py", rig)),
                snapshot.totals
            );
        }
        std::fs::remove_file(rig.path("vault.duckdb")).unwrap();
    }
}

/// A type 2 dimension, by rawvault and by `dbt snapshot`.
pub fn dimension(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let shape = Shape {
        has_turnover: false,
        ..bench.shape
    };
    let days = first_two_days(rig, shape, "changed");

    for _ in 0..bench.runs {
        for case in [Case::HubAndSatellite, Case::Dimension] {
            rig.start_anew(&days[0]);
            rig.use_model(&case.model(Delivery::Snapshot));

            for snapshot in &days {
                let name = format!("{}, day {}", case.name(), snapshot.day);
                rig.time_load(&name, case.totals(), snapshot);
            }
        }
    }

    let interpreter = python_interpreter();
    let load = |rig: &Rig, snapshot: &Snapshot| {
        let mut python = Command::new(&interpreter);
        python.arg(script("dbt_snapshot.py"));
        python.args([&rig.url, STAGE_COLUMNS]);
        python.arg(&snapshot.path).arg(rig.path("dbt"));
        python
    };

    let contender = Contender {
        name: "dbt snapshot",
        totals: "select count(*), sum(price) from peer.dim_line where dbt_valid_to is null",
        load: &load,
    };
    contender.measure(rig, bench.runs, &bench.days[0], &days);
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("benches/load/peers")
        .join(name)
}

/// A Python that has the contenders. They are installed from PyPI, unless `RAWVAULT_BENCH_VENV`
/// names an environment that has them.
pub fn python_interpreter() -> PathBuf {
    let environment = match std::env::var_os("RAWVAULT_BENCH_VENV") {
        Some(folder) => PathBuf::from(folder),
        None => Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"),
    };

    if !environment.join("bin/dbt").exists() {
        let mut python = Command::new("python3");
        output(python.args(["-m", "venv"]).arg(&environment));

        let mut pip = Command::new(environment.join("bin/pip"));
        output(pip.args(["install", "-q"]).args(PYTHON_PACKAGES));
    }

    environment.join("bin/python")
}
