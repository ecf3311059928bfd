//! Where a password comes from, and that no output has it.

use std::os::unix::fs::PermissionsExt;

use super::{PASSWORD_START, connect};
use crate::support::own_server::{OwnServer, free_port};
use crate::support::{Run, THINGS, World};

const PASSWORD: &str = "s3cr3t~:c@r/et'";

#[test]
fn passwords_come_from_where_libpq_takes_them() {
    let server = OwnServer::new();
    server.write(
        "pg_hba.conf",
        "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n",
    );

    server.start("");
    let world = World::at(&server.url(), THINGS);
    let port = server.port.to_string();
    world.q(&format!(
        "create role ann login password '{}'",
        PASSWORD.replace('\'', "''")
    ));
    let place = format!("host=127.0.0.1 port={port} user=ann dbname=postgres");
    let by = |connection: &str, variables: &[(&str, &str)]| connect(&world, connection, variables);
    let right_password = [("PGPASSWORD", PASSWORD)];

    let url = format!("postgresql://ann:s3cr3t~%3Ac%40r%2Fet'@127.0.0.1:{port}/postgres");
    assert_eq!(by(&url, &[]), Ok(false));

    let quoted = format!(r"{place} password='s3cr3t~:c@r/et\''");
    assert_eq!(by(&quoted, &[("PGPASSWORD", "wrong")]), Ok(false));

    let closed_port = free_port();
    let two_hosts = format!("{place} host=127.0.0.1,127.0.0.1 port={closed_port},{port}");
    assert_eq!(by(&two_hosts, &right_password), Ok(false));

    let variables = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &port),
        ("PGUSER", "ann"),
        ("PGDATABASE", "postgres"),
        ("PGPASSWORD", PASSWORD),
    ];
    assert_eq!(by("", &variables), Ok(false));

    let error = by(&format!("{place} password=s3cr3t~wrong"), &[]).unwrap_err();
    assert!(error.contains("authentication failed"));

    let unescaped = format!("postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres");
    assert!(by(&unescaped, &[]).unwrap_err().contains("%40"));

    let error = by(&format!("{place} sslmode=require"), &right_password).unwrap_err();
    assert!(error.contains("TLS"));

    // These are exit 2, since a scheduler retries on 3 and no retry mends them.
    for (database, password, cause) in [
        ("postgres", Some("wrong"), ".pgpass"),
        ("postgres", None, ".pgpass"),
        ("none", Some(PASSWORD), "does not exist"),
    ] {
        let mut command = world.command(&format!(
            "loads --db postgresql://ann@127.0.0.1:{port}/{database}"
        ));
        Run::of(command.envs(password.map(|password| ("PGPASSWORD", password)))).ends(2, &[cause]);
    }

    world.write(
        ".pgpass",
        format!("# comment\n127.0.0.1:1:*:ann:wrong\n127.0.0.1:{port}:*:ann:s3cr3t~\\:c@r/et'\n"),
    );
    assert!(by(&place, &[]).unwrap_err().contains("chmod 600"));

    std::fs::set_permissions(world.path(".pgpass"), PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(by(&place, &[]), Ok(false));

    world.write(
        ".pg_service.conf",
        format!("[other]\nport=1\n[vault]\n{}\n", place.replace(' ', "\n")),
    );
    assert_eq!(by("", &[("PGSERVICE", "vault")]), Ok(false));

    // A source's secret is in no message, ledger row or report.
    world.edit(
        "delivery:",
        &format!(
            "connection: 'postgresql://ann:${{SECRET}}@127.0.0.1:{port}/postgres', \
             query: 'select 1 as k, 2 as v', delivery:"
        ),
    );
    let runs = [PASSWORD, "s3cr3t~wrong"]
        .map(|secret| Run::of(world.command("run").env("SECRET", secret)));
    assert_eq!([runs[0].status, runs[1].status], [Some(0), Some(2)]);

    let stray = world.run("loads pos postgresql://ann:s3cr3t~@host/db").err;
    let ledger = world.q("select l::text from loads l union all select r::text from refusals r");
    let report = world.run("report -o -").ends(4, &["last failure"]);
    assert!(!format!("{runs:?}{stray}{ledger}{report}").contains(PASSWORD_START));
}
