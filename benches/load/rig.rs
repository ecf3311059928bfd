//! The server, and timed and checked commands against it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use rawvault::Cluster;
use tempfile::TempDir;

use crate::data::Snapshot;
use crate::process::{Measurement, measure, output};
use crate::results::{Results, Unit, YARDSTICK};

/// The columns of a table that takes a snapshot as it is.
pub const STAGE_COLUMNS: &str = "(order_no text, line_no integer, customer_no text, \
                                 product_no text, sold_at timestamp, price numeric(12,2), \
                                 quantity integer, status text, ship_mode text, comment text)";

const MODEL_FILE: &str = "model.yml";
const BYTES_PER_MB: f64 = 1024.0 * 1024.0;

pub struct Rig {
    pub url: String,
    folder: TempDir,
    private_cluster: Option<Cluster>,
    results: Results,
}

/// What a load takes besides time.
pub struct LoadCost {
    pub peak_memory_mb: f64,
    pub wal_mb: f64,
}

impl Rig {
    /// On the database `RAWVAULT_BENCH_DB`, whose schemas `vault` and `peer` it replaces, or else
    /// on a private cluster.
    pub fn new() -> Rig {
        // The server may run as another user, who must reach the cluster in this folder.
        let folder = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o755))
            .tempdir()
            .unwrap();

        if let Ok(url) = std::env::var("RAWVAULT_BENCH_DB") {
            return Rig {
                url,
                folder,
                private_cluster: None,
                results: Results::default(),
            };
        }

        let cluster = Cluster::at(folder.path().join("cluster")).unwrap();
        cluster.start().unwrap();

        let rig = Rig {
            url: cluster.url(),
            folder,
            private_cluster: Some(cluster),
            results: Results::default(),
        };
        rig.tune_private_cluster();
        rig
    }

    fn tune_private_cluster(&self) {
        let Some(cluster) = &self.private_cluster else {
            return;
        };

        // 6 GB of buffers hold the indexes of 10,000,000 lines.
        self.sql("alter system set shared_buffers = '6GB'");
        self.sql("alter system set work_mem = '256MB'");
        cluster.stop().unwrap();
        cluster.start().unwrap();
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

    /// Empties the database, and times the yardstick: a file copied into one table with no index.
    pub fn start_anew(&mut self, snapshot: &Snapshot) {
        self.sql("drop schema if exists vault, peer cascade; create schema peer");
        self.sql(&format!(
            "create table peer.bare {STAGE_COLUMNS}; checkpoint"
        ));

        let path = snapshot.path.display();
        let copy = format!("\\copy peer.bare from '{path}' csv header");
        self.time_sql(YARDSTICK, &copy);

        self.check("select count(*), sum(price) from peer.bare", snapshot);
        self.sql("drop table peer.bare");
    }

    /// What a night does: autovacuum has been by, and dirty pages are written.
    pub fn rest(&self) {
        self.sql("vacuum (analyze)");
        self.sql("checkpoint");
    }

    /// Sets the model of the commands that follow.
    pub fn use_model(&self, model: &str) {
        std::fs::write(self.path(MODEL_FILE), model).unwrap();
    }

    pub fn rawvault(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rawvault"));
        command.env("RAWVAULT_DB", &self.url);
        command.arg("-m").arg(self.path(MODEL_FILE));
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs rawvault without timing it, and returns its output.
    pub fn run(&self, arguments: &str) -> String {
        output(&mut self.rawvault(arguments))
    }

    pub fn load(&self, snapshot: &Snapshot) -> Command {
        let path = snapshot.path.display();

        self.rawvault(&format!("load pos {path} --ldts {}", snapshot.date()))
    }

    pub fn measure(&self, name: &str, command: &mut Command) -> Measurement {
        measure(name, command, &self.path("log"))
    }

    /// Records the seconds that a command takes.
    pub fn time(&mut self, name: &str, command: &mut Command) -> Measurement {
        let measurement = self.measure(name, command);

        self.results
            .record(name, Unit::Seconds, measurement.seconds);
        measurement
    }

    pub fn time_rawvault(&mut self, name: &str, arguments: &str) -> Measurement {
        self.time(name, &mut self.rawvault(arguments))
    }

    pub fn time_sql(&mut self, name: &str, sql: &str) {
        self.time(name, self.psql().args(["-c", sql]));
    }

    /// Times a load into a rested database, and checks its result by the query `totals`.
    pub fn time_load(&mut self, name: &str, totals: &str, snapshot: &Snapshot) -> LoadCost {
        self.rest();

        let wal_start = self.sql("select pg_current_wal_lsn()");
        let measurement = self.time(name, &mut self.load(snapshot));
        let wal_bytes = self.sql(&format!("select pg_current_wal_lsn() - '{wal_start}'"));
        self.check(totals, snapshot);

        LoadCost {
            peak_memory_mb: measurement.peak_memory_mb,
            wal_mb: wal_bytes.parse::<f64>().unwrap() / BYTES_PER_MB,
        }
    }

    /// Records something that is no time. Its name has its unit.
    pub fn record_figure(&mut self, name: &str, value: f64) {
        self.results.record(name, Unit::InName, value);
    }

    pub fn record_peak_memory(&mut self, name: &str, megabytes: f64) {
        self.record_figure(&format!("{name}: peak memory in MB"), megabytes);
    }

    /// Records how the medians of two series compare.
    pub fn record_ratio(&mut self, name: &str, series: &str, base: &str) {
        self.record_figure(
            name,
            self.results.median(series) / self.results.median(base),
        );
    }

    /// A time counts only if the result is right.
    pub fn check(&self, totals: &str, snapshot: &Snapshot) {
        assert_eq!(
            self.sql(totals),
            snapshot.totals,
            "a wrong result on day {}: {totals}",
            snapshot.day
        );
    }

    pub fn report(&self) {
        println!("{}\n", self.sql("select version()"));
        self.results.print();
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if let Some(cluster) = &self.private_cluster
            && let Err(error) = cluster.stop()
        {
            eprintln!("cannot stop the private cluster: {error}");
        }
    }
}
