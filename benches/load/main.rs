//! `cargo bench --bench load -- [PART...] [lines=N] [runs=N]`. See `docs/performance.md`.

mod data;
mod rig;

use std::path::{Path, PathBuf};
use std::process::Command;

use data::{COLUMNS, Shape, Snapshot};
use rig::{Rig, TABLE, output};

const PARTS: [&str; 6] = ["core", "sql", "python", "dimension", "month", "large"];
const SOURCE: &str = "
sources:
  pos:
    delivery: snapshot
    columns: { order_no: text, line_no: integer, customer_no: text, product_no: text, sold_at: timestamp, price: 'numeric(12,2)',
               quantity: integer, status: text, ship_mode: text, comment: text }
";
const HUBS: &str = "hubs: { order: { key: order_no }, customer: { key: customer_no }, product: { key: product_no } }";
const PAYLOAD: &str = "[sold_at, price, quantity, status, ship_mode, comment]";
const SATELLITE: &str = "select count(*), sum(price) from vault.sat_line_current";
const COUNTER: &str = "select sum(counter), sum(counter * price) from vault.link_line";

/// A model, and the query that checks its vault.
#[derive(Clone)]
struct Case {
    name: &'static str,
    model: String,
    totals: &'static str,
}

struct Bench {
    rig: Rig,
    shape: Shape,
    runs: u64,
    days: [Snapshot; 2],
}

fn cases() -> [Case; 3] {
    let link = "hubs: [order, customer, product], key: [line_no]";
    let satellite = |more| {
        format!(
            "{SOURCE}{HUBS}\nlinks: {{ line: {{ {link} }} }}\nsatellites: {{ line: {{ of: line, from: pos, columns: {PAYLOAD}{more} }} }}"
        )
    };
    [
        Case { name: "satellite", model: satellite(""), totals: SATELLITE },
        Case {
            name: "counter link",
            model: format!(
                "{SOURCE}{HUBS}\nlinks: {{ line: {{ kind: counter, from: pos, {link}, columns: {PAYLOAD} }} }}"
            ),
            totals: COUNTER,
        },
        Case { name: "end-dated satellite", model: satellite(", end_date: true"), totals: SATELLITE },
    ]
}

fn peers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/load/peers")
}

fn date(day: u64) -> String {
    format!("2024-01-{day:02}")
}

fn load(rig: &Rig, case: &Case, snapshot: &Snapshot) -> Command {
    std::fs::write(rig.path("model.yml"), &case.model).unwrap();
    rig.rawvault(&rig.path("model.yml"), &format!("load pos {} --ldts {}", snapshot.path.display(), date(snapshot.day)))
}

/// Times a load and checks its result. Returns its peak memory and its WAL, in MB.
fn timed_load(rig: &mut Rig, name: &str, case: &Case, snapshot: &Snapshot) -> (f64, f64) {
    rig.rest();
    let start = rig.sql("select pg_current_wal_lsn()");
    let memory = rig.time(name, &mut load(rig, case, snapshot));
    let wal: f64 = rig.sql(&format!("select pg_current_wal_lsn() - '{start}'")).parse().unwrap();
    rig.check(case.totals, snapshot);
    (memory, wal / f64::from(1 << 20))
}

impl Bench {
    fn core(&mut self) {
        let Bench { rig, days, .. } = self;
        for case in (0..self.runs).flat_map(|_| cases()) {
            rig.reset();
            rig.bare_copy(&days[0]);
            for snapshot in days.iter() {
                let name = format!("{}, day {}", case.name, snapshot.day);
                let (_, wal) = timed_load(rig, &name, &case, snapshot);
                rig.record(&format!("{name}: WAL in MB"), wal);
            }
            let questions =
                ["diff line", "verify", "history customer C0000042", "balance line --sum quantity*price --by product"];
            for question in &questions[..if case.totals == COUNTER { 4 } else { 3 }] {
                let question =
                    question.replace("diff line", if case.totals == COUNTER { "diff line" } else { "diff sat_line" });
                rig.time(
                    &format!("{}: {}", case.name, question.split(' ').next().unwrap()),
                    &mut rig.rawvault(&rig.path("model.yml"), &question),
                );
            }
        }
    }

    /// Times another loader's two days. `command` gives each day's.
    fn peer(
        &mut self,
        name: &str,
        totals: &str,
        days: Option<&[Snapshot; 2]>,
        command: impl Fn(&Rig, &Snapshot) -> Command,
    ) {
        for _ in 0..self.runs {
            self.rig.reset();
            self.rig.bare_copy(&self.days[0]);
            for snapshot in days.unwrap_or(&self.days) {
                self.rig.rest();
                self.rig.time(&format!("{name}, day {}", snapshot.day), &mut command(&self.rig, snapshot));
                self.rig.check(totals, snapshot);
            }
        }
    }

    fn sql(&mut self) {
        let totals = "select count(*), sum(price) from (select distinct on (line_hk) * from peer.sat_line order by line_hk, ldts desc) s where not deleted";
        self.peer("set-based SQL", totals, None, |rig, snapshot| {
            let mut psql = rig.psql();
            psql.args([
                "-v",
                &format!("ldts={}", date(snapshot.day)),
                "-v",
                &format!("first={}", snapshot.day == 1),
                "-v",
                &format!("stage={TABLE}"),
                "-f",
            ]);
            psql.arg(peers().join("loader.sql")).stdin(std::fs::File::open(&snapshot.path).unwrap());
            psql
        });
    }

    fn python(&mut self) {
        let venv = venv();
        // It records no deletions, so its newest rows are checked for the keys that the day's file has.
        let totals = "select count(*), sum(s.price) from peer.stage join (select distinct on (line_hk) * from peer.sat_line order by line_hk, ldts desc) s using (line_hk)";
        self.peer("datavault4sqlglot", totals, None, |rig, snapshot| {
            let mut python = Command::new(venv.join("bin/python"));
            python
                .arg(peers().join("sqlglot_loader.py"))
                .args([&rig.url, &date(snapshot.day), TABLE])
                .arg(&snapshot.path);
            python
        });
    }

    fn dimension(&mut self) {
        let changed = Shape { turnover: false, ..self.shape };
        let days = [1, 2].map(|day| changed.write(self.rig.path(&format!("changed{day}.csv")), day, |_| true));
        let columns = COLUMNS.replace("order_no, line_no, ", "");
        let raw = format!(
            "{SOURCE}hubs: {{ line: {{ key: [order_no, line_no] }} }}\nsatellites: {{ line: {{ of: line, from: pos, columns: [{columns}] }} }}\n"
        );
        let totals = "select count(*), sum(price) from vault.dim_line where is_current";
        let cases = [
            Case { name: "hub and satellite", model: raw.clone(), totals: SATELLITE },
            Case {
                name: "the same with a type 2 dimension",
                model: raw + "dimensions: { line: { from: line } }",
                totals,
            },
        ];
        for case in (0..self.runs).flat_map(|_| &cases) {
            self.rig.reset();
            self.rig.bare_copy(&days[0]);
            days.iter().for_each(|snapshot| {
                _ = timed_load(&mut self.rig, &format!("{}, day {}", case.name, snapshot.day), case, snapshot)
            });
        }
        let venv = venv();
        self.peer(
            "dbt snapshot",
            "select count(*), sum(price) from peer.dim_line where dbt_valid_to is null",
            Some(&days),
            |rig, snapshot| {
                let mut python = Command::new(venv.join("bin/python"));
                python
                    .arg(peers().join("dbt_snapshot.py"))
                    .args([&rig.url, TABLE])
                    .arg(&snapshot.path)
                    .arg(rig.path("dbt"));
                python
            },
        );
    }

    fn month(&mut self) {
        let Bench { rig, shape, runs, days } = self;
        for case in &cases()[..2] {
            rig.reset();
            rig.bare_copy(&days[0]);
            for day in 1..=30 {
                let snapshot = shape.write(rig.path("month.csv"), day, |_| true);
                // A timed day is taken back and loaded again for each run.
                for _ in 0..if day == 2 || day == 30 { *runs } else { 0 } {
                    timed_load(rig, &format!("{}, day {day} of 30", case.name), case, &snapshot);
                    output(&mut rig.rawvault(
                        &rig.path("model.yml"),
                        &format!("undo --yes {}", rig.sql("select max(load_id) from vault.loads")),
                    ));
                }
                output(&mut load(rig, case, &snapshot));
            }
        }
    }

    fn large(&mut self) {
        let (rig, shape) = (&mut self.rig, Shape { lines: 10 * self.shape.lines, ..self.shape });
        let days = [1, 2].map(|day| shape.write(rig.path(&format!("large{day}.csv")), day, |_| true));
        for case in &cases()[..2] {
            rig.reset();
            rig.bare_copy(&self.days[0]);
            for snapshot in &days {
                let name = format!("{}, 10 times the lines, day {}", case.name, snapshot.day);
                let (memory, _) = timed_load(rig, &name, case, snapshot);
                rig.record(&format!("{name}: peak memory in MB"), memory);
            }
            // 250 orders from all over the vault, with every line changed.
            let is_picked = |line: u64| line < shape.lines && (line / 4).is_multiple_of(shape.lines / 1_000);
            let kinds = [("scoped snapshot", "snapshot\n    scope: [order_no]"), ("delta", "delta")];
            for (n, (kind, delivery)) in (0..).zip(&kinds[..if case.totals == COUNTER { 1 } else { 2 }]) {
                let small = Case { model: case.model.replace("snapshot", delivery), ..case.clone() };
                std::fs::write(rig.path("model.yml"), &small.model).unwrap();
                output(&mut rig.rawvault(&rig.path("model.yml"), "migrate"));
                rig.rest();
                for day in (3 + n * self.runs..).take(self.runs as usize) {
                    let snapshot =
                        Shape { turnover: false, restless: true, ..shape }.write(rig.path("small.csv"), day, is_picked);
                    rig.time(
                        &format!("{}, 1,000 rows into that vault as a {kind}", case.name),
                        &mut load(rig, &small, &snapshot),
                    );
                    output(&mut rig.rawvault(
                        &rig.path("model.yml"),
                        &format!("verify --against pos {}", snapshot.path.display()),
                    ));
                }
            }
        }
    }
}

/// The Python contenders, from PyPI. `RAWVAULT_BENCH_VENV` names an environment that has them.
fn venv() -> PathBuf {
    let venv = std::env::var_os("RAWVAULT_BENCH_VENV")
        .map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"), PathBuf::from);
    if !venv.join("bin/dbt").exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(&venv));
        output(Command::new(venv.join("bin/pip")).args([
            "install",
            "-q",
            "datavault4sqlglot==0.1.0",
            "dbt-core==1.11.*",
            "dbt-postgres==1.*",
        ]));
    }
    venv
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs this too, without the flag.
    if arguments.iter().all(|argument| argument != "--bench") {
        return;
    }
    let setting = |name: &str, default| {
        arguments
            .iter()
            .find_map(|argument| argument.strip_prefix(name))
            .map_or(default, |value| value.parse().unwrap())
    };
    let named: Vec<&str> =
        arguments.iter().map(|argument| &**argument).filter(|argument| !argument.contains(['=', '-'])).collect();
    assert!(named.iter().all(|part| PARTS.contains(part)), "the parts are {PARTS:?}");
    let (rig, shape) = (Rig::new(), Shape { lines: setting("lines=", 1_000_000), turnover: true, restless: false });
    let days = [1, 2].map(|day| shape.write(rig.path(&format!("day{day}.csv")), day, |_| true));
    let mut bench = Bench { rig, shape, runs: setting("runs=", 3), days };
    let parts = [Bench::core, Bench::sql, Bench::python, Bench::dimension, Bench::month, Bench::large];
    PARTS
        .iter()
        .zip(parts)
        .filter(|(name, _)| named.is_empty() || named.contains(name))
        .for_each(|(_, part)| part(&mut bench));
    bench.rig.report();
}
