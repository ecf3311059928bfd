//! A daily snapshot from MariaDB and from S3, against the bare transfer and a local file.

use std::process::{Command, Stdio};

use crate::bench::Bench;
use crate::cases::{Case, Delivery};
use crate::data::Snapshot;
use crate::process::output;
use crate::rig::{Rig, STAGE_COLUMNS};

const CASE: Case = Case::CounterLink;

pub fn remote(bench: &mut Bench) {
    for _ in 0..bench.runs {
        time_second_day(bench, "a local file", "files: remote.csv", |rig, day| {
            std::fs::copy(&day.path, rig.path("remote.csv")).unwrap();
        });

        if let Ok(socket) = std::env::var("RAWVAULT_BENCH_MARIADB") {
            from_mariadb(bench, &socket);
        }
        if let Ok(endpoint) = std::env::var("RAWVAULT_BENCH_S3") {
            from_s3(bench, &endpoint);
        }
    }
}

fn from_mariadb(bench: &mut Bench, socket: &str) {
    let client = |sql: &str| {
        let mut client = Command::new("mariadb");
        client.args([
            "--no-defaults",
            "--user=root",
            "--quick",
            "--local-infile",
            "--socket",
            socket,
            "--execute",
            sql,
        ]);
        client
    };
    let input = format!(
        "query: select * from day, connection: 'mysql://root@localhost/bench?socket={socket}'"
    );

    time_second_day(bench, "MariaDB", &input, |_, day| {
        output(&mut client(&format!(
            "create or replace database bench; create table bench.day {}; \
             load data local infile '{}' into table bench.day fields terminated by ',' optionally enclosed by '\"' ignore 1 lines",
            STAGE_COLUMNS.replace("timestamp", "datetime"),
            day.path.display()
        )));
    });
    bench.rig.time(
        "MariaDB: the bare transfer",
        &mut client("select * from bench.day"),
    );
}

fn from_s3(bench: &mut Bench, endpoint: &str) {
    let curl = |path: &str| {
        let mut curl = Command::new("curl");
        curl.args([
            "-sSf",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--user",
            "bench:bench",
        ]);
        curl.arg(format!("{endpoint}/{path}")).stdin(Stdio::null());
        curl
    };

    time_second_day(bench, "S3", "files: 's3://bench/day.csv'", |_, day| {
        output(curl("bench").args(["-X", "PUT"]));
        output(curl("bench/day.csv").arg("-T").arg(&day.path));
    });
    bench
        .rig
        .time("S3: the bare transfer", &mut curl("bench/day.csv"));
}

/// `deliver` puts a day where the source's `input` finds it.
fn time_second_day(bench: &mut Bench, name: &str, input: &str, deliver: impl Fn(&Rig, &Snapshot)) {
    let Bench {
        rig,
        days: [first, second],
        ..
    } = bench;
    rig.start_anew(first);
    rig.use_model(&CASE.model(Delivery::Snapshot).replacen(
        "delivery:",
        &format!("{input}, delivery:"),
        1,
    ));

    deliver(rig, first);
    output(&mut run(rig, first));
    deliver(rig, second);
    rig.rest();

    let name = format!("day 2 from {name}");
    let measurement = rig.time(&name, &mut run(rig, second));
    rig.record_peak_memory(&name, measurement.peak_memory_mb);
    rig.check(CASE.totals(), second);
}

fn run(rig: &Rig, day: &Snapshot) -> Command {
    let mut command = rig.rawvault(&format!("run --ldts {}", day.date()));

    if let Ok(endpoint) = std::env::var("RAWVAULT_BENCH_S3") {
        command.env("AWS_ENDPOINT_URL", endpoint);
        command.envs([
            ("AWS_ACCESS_KEY_ID", "bench"),
            ("AWS_SECRET_ACCESS_KEY", "bench"),
        ]);
    }
    command
}
