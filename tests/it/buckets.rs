//! Files in S3.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::mariadb::MariaDb;
use crate::support::s3::{S3, SECRET_KEY, command_at, run_at};
use crate::support::{Run, Things, World};

fn in_bucket(path: &str) -> World {
    Things::default()
        .setting(&format!("files: 's3://lake/{path}'"))
        .world()
}

#[test]
fn a_bucket_is_listed_whole_and_each_date_loads_once() {
    let Some(s3) = S3::start() else { return };
    let world = in_bucket("dt={ldts}/*.csv");

    // A listing's first page ends after 1,000 objects, and these sort before the files.
    for number in 0..1_001 {
        s3.put(&format!("dt=2024-03-01/{number}.crc"), "x");
    }
    s3.put("dt=2024-03-01/a.csv", "k,v\nA,1\n");
    s3.put("dt=2024-03-01/b.csv", "k,v\nB,1\n");
    s3.put("dt=2024-03-02/a.csv", "k,v\nA,2\nB,1\n");

    s3.run(&world, "run").ok();
    s3.run(&world, "run").ends(0, &["nothing to load"]);
    assert_eq!(
        world.q("select rows_read from loads order by load_id"),
        "2; 2"
    );
    assert_eq!(
        world.q("select k, v from sat_thing_current order by k"),
        "A 2; B 1"
    );

    s3.put("dt=2024-03-02/a.csv", "k,v\nA,3\nB,1\n");
    s3.run(&world, "run").refused(&["--replace"]);
}

#[test]
fn a_listing_that_breaks_off_loads_nothing() {
    let world = in_bucket("{ldts}.csv");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();

    // The first page is whole. Any other request gets an error that repeats the secret.
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();

            let (status, body) = if request[0].contains("continuation-token") {
                ("500 Internal Server Error", SECRET_KEY)
            } else {
                (
                    "200 OK",
                    "<ListBucketResult><Contents><Key>2024-03-01.csv</Key><Size>8</Size>\
                     <LastModified>2024-03-01T00:00:00Z</LastModified></Contents>\
                     <NextContinuationToken>next</NextContinuationToken></ListBucketResult>",
                )
            };
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });

    let run = run_at(port, &world, "run");

    assert!(!run.err.contains(SECRET_KEY));
    run.ends(3, &["500"]);
    assert_eq!(world.q("select count(*) from loads"), "0");
    assert_eq!(
        world.q(&format!(
            "select reason like '%{SECRET_KEY}%' from refusals"
        )),
        "f"
    );
}

#[test]
fn a_bucket_needs_keys_and_another_scheme_is_a_model_error() {
    let world = in_bucket("{ldts}.csv");

    // Were the guard to fail, these would keep every request on loopback.
    let mut command = world.command("run");
    command
        .env_remove("AWS_ACCESS_KEY_ID")
        .env("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
        .env("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1");
    Run::of(&mut command).ends(2, &["AWS_ACCESS_KEY_ID", "credentials: instance"]);

    world.edit("s3://", "gs://");
    world.run("check").ends(2, &["s3://"]);
}

#[test]
fn the_same_rows_give_the_same_hashes_from_every_kind_of_source() {
    let (Some(s3), Some(mariadb)) = (S3::start(), MariaDb::start(&["--default-time-zone=+09:00"]))
    else {
        return;
    };
    let csv = "k,n,day,at,yes\nÜ|1,12.50,2024-03-01,2024-03-01T10:00:00.25Z,true\n7,,,,\n";
    s3.put("d.csv", csv);
    mariadb.execute(
        "create table shop.t (k varchar(9), n decimal(8,3), day date, at timestamp(3) null, yes boolean);
         insert into shop.t values ('Ü|1', 12.5, '2024-03-01', '2024-03-01 19:00:00.25', true), (7, null, null, null, null)",
    );

    let inputs = [
        "files: d.csv".to_string(),
        "files: 's3://lake/d.csv'".into(),
        "command: [cat, d.csv]".into(),
        "query: select * from public.t".into(),
        format!(
            "query: select * from t, connection: '{}'",
            mariadb.url("s3cret")
        ),
    ];
    let hashes = inputs.map(|input| {
        let columns = "k: text, n: numeric, day: date, at: timestamptz, yes: boolean";
        let world = Things::default().setting(&input).columns(columns).satellite("columns: [n, day, at, yes]").world();
        world.write("d.csv", csv);
        world.q(
            "create table public.t (k text, n numeric, day date, at timestamptz, yes boolean);
             insert into public.t values ('Ü|1', 12.5, '2024-03-01', '2024-03-01 10:00:00.25Z', true), ('7', null, null, null, null)",
        );

        s3.run(&world, "run").ok();
        world.q("select thing_hk, hashdiff from sat_thing where load_id > 0 order by 1")
    });

    assert_eq!(hashes[0].split("; ").count(), 2);
    assert!(hashes.iter().all(|hash| *hash == hashes[0]), "{hashes:#?}");
}

#[test]
fn markers_and_odd_keys_are_no_files_and_an_empty_prefix_is_a_slip() {
    let Some(s3) = S3::start() else { return };
    let world = in_bucket("in/{ldts}*");
    s3.run(&world, "run").ends(2, &["no object at all"]);

    s3.put("in/", "");
    s3.run(&world, "run").ends(0, &["nothing to load"]);

    s3.put("in/2024-01-01/", "");
    s3.put("in/logs//today.txt", "x");
    s3.put("in/2024-01-02.csv", "k,v\nA,1\n");
    s3.run(&world, "run").ok();
    assert_eq!(world.q("select rows_read from loads"), "1");

    s3.put("in//2024-01-03.csv", "k,v\nA,2\n");
    s3.run(&world, "run")
        .refused(&["in//2024-01-03.csv", "rename it"]);
}

#[test]
fn the_endpoint_for_s3_comes_before_the_general_one() {
    let Some(s3) = S3::start() else { return };
    let world = in_bucket("{ldts}.csv");
    s3.put("2024-01-01.csv", "k,v\nA,1\n");

    let mut command = command_at(s3.port, &world, "run");
    command.env("AWS_ENDPOINT_URL", "https://127.0.0.1:1").env(
        "AWS_ENDPOINT_URL_S3",
        format!("http://127.0.0.1:{}", s3.port),
    );
    Run::of(&mut command).ok();
    assert_eq!(world.q("select k from sat_thing_current"), "A");
}

#[test]
fn a_wrong_region_is_not_worth_another_try() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream.unwrap();
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.find(String::is_empty);
            let _ = write!(
                stream,
                "HTTP/1.1 301 Moved Permanently\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
            );
        }
    });

    run_at(port, &in_bucket("{ldts}.csv"), "run").ends(2, &["region"]);
}
