//! The server, the clock, and the table of results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rawvault::Cluster;

use crate::data::Snapshot;

pub const TABLE: &str = "(order_no text, line_no integer, customer_no text, product_no text, sold_at timestamp, price numeric(12,2), \
                         quantity integer, status text, ship_mode text, comment text)";

pub struct Rig {
    folder: tempfile::TempDir,
    cluster: Option<Cluster>,
    pub url: String,
    /// Each measurement's values, in the order in which they were first taken.
    values: BTreeMap<String, (usize, Vec<f64>)>,
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{:?} failed: {out}{err}", command.get_program());
    out.trim().into()
}

impl Rig {
    /// `RAWVAULT_BENCH_DB`, whose schemas `vault` and `peer` it replaces; or else a private cluster.
    pub fn new() -> Rig {
        let folder = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .tempdir()
            .unwrap();
        if let Ok(url) = std::env::var("RAWVAULT_BENCH_DB") {
            return Rig { folder, cluster: None, url, values: BTreeMap::new() };
        }
        let cluster = Cluster::at(folder.path().join("cluster")).unwrap();
        cluster.start().unwrap();
        let mut rig = Rig { folder, url: cluster.url(), cluster: None, values: BTreeMap::new() };
        rig.sql("alter system set shared_buffers = '2GB'");
        rig.sql("alter system set work_mem = '256MB'");
        cluster.stop().and_then(|_| cluster.start()).unwrap();
        rig.cluster = Some(cluster);
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn psql(&self) -> Command {
        let mut psql = Command::new("psql");
        psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-d", &self.url]);
        psql
    }

    pub fn sql(&self, sql: &str) -> String {
        output(self.psql().args(["-c", sql]))
    }

    pub fn reset(&self) {
        self.sql("drop schema if exists vault, peer cascade; create schema peer");
    }

    /// What a night does: autovacuum has been by, and dirty pages are written.
    pub fn rest(&self) {
        self.sql("vacuum (analyze)");
        self.sql("checkpoint");
    }

    pub fn rawvault(&self, model: &Path, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rawvault"));
        command.arg("-m").arg(model).env("RAWVAULT_DB", &self.url).args(arguments.split_whitespace());
        command
    }

    pub fn record(&mut self, name: &str, value: f64) {
        eprintln!("{name}: {value:.3}");
        let next = self.values.len();
        self.values.entry(name.into()).or_insert((next, vec![])).1.push(value);
    }

    /// Records the seconds from a process's start to its end. Returns its peak memory in MB, where Linux tells.
    pub fn time(&mut self, name: &str, command: &mut Command) -> f64 {
        let (log, start) = (self.path("log"), Instant::now());
        let file = std::fs::File::create(&log).unwrap();
        let mut child = command.stdout(file.try_clone().unwrap()).stderr(Stdio::from(file)).spawn().unwrap();
        let status = format!("/proc/{}/status", child.id());
        let watcher = std::thread::spawn(move || {
            let peak = || {
                std::fs::read_to_string(&status)
                    .ok()?
                    .split("VmHWM:")
                    .nth(1)?
                    .split_whitespace()
                    .next()?
                    .parse::<f64>()
                    .ok()
            };
            std::iter::from_fn(peak).inspect(|_| std::thread::sleep(Duration::from_millis(20))).last().unwrap_or(0.0)
                / 1024.0
        });
        assert!(child.wait().unwrap().success(), "{name}: {}", std::fs::read_to_string(log).unwrap());
        self.record(name, start.elapsed().as_secs_f64());
        watcher.join().unwrap()
    }

    /// The yardstick: the file into one table with no index.
    pub fn bare_copy(&mut self, snapshot: &Snapshot) {
        self.sql(&format!("create table peer.bare {TABLE}; checkpoint"));
        self.time(
            "bare COPY",
            self.psql().args(["-c", &format!("\\copy peer.bare from '{}' csv header", snapshot.path.display())]),
        );
        self.check("select count(*), sum(price) from peer.bare", snapshot);
        self.sql("drop table peer.bare");
    }

    pub fn check(&self, query: &str, snapshot: &Snapshot) {
        assert_eq!(self.sql(query), snapshot.totals, "a wrong result on day {}: {query}", snapshot.day);
    }

    pub fn report(&self) {
        let median = |values: &[f64]| {
            let mut values = values.to_vec();
            values.sort_by(f64::total_cmp);
            (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
        };
        let mut rows: Vec<_> = self.values.iter().collect();
        rows.sort_by_key(|(_, (order, _))| order);
        let copy = median(&self.values["bare COPY"].1);
        println!(
            "{}\n\n| | median | least to most | runs | to bare COPY |\n|---|--:|--:|--:|--:|",
            self.sql("select version()")
        );
        for (name, (_, values)) in rows {
            let (least, most) =
                (values.iter().copied().fold(f64::MAX, f64::min), values.iter().copied().fold(0.0, f64::max));
            let (unit, ratio) = if name.ends_with("MB") {
                ("", String::new())
            } else {
                (" s", format!("{:.2}", median(values) / copy))
            };
            println!("| {name} | {:.3}{unit} | {least:.3} to {most:.3} | {} | {ratio} |", median(values), values.len());
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.cluster.iter().for_each(|cluster| drop(cluster.stop()));
    }
}
