//! Connecting as psql does, through a pooler, and with few rights.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, date_time_ymd,
};

use crate::support::own_server::{OwnServer, free_port};
use crate::support::pooler::Pooler;
use crate::support::server::{Database, nodes, with};
use crate::support::{Run, Session, THINGS, World, is_citus, project, rawvault};

const PASSWORD: &str = "s3cr3t~:c@r/et'";
/// How every password here starts. No temporary folder's name, digest or port has it.
const PASSWORD_START: &str = "s3cr3t~";

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();

    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
        .distinguished_name
        .push(DnType::CommonName, "localhost");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key, in PEM.
fn issue(
    authority: &CertifiedIssuer<KeyPair>,
    common_name: &str,
    names: &[&str],
) -> (String, String) {
    let mut params = CertificateParams::new(
        names
            .iter()
            .map(|name| name.to_string())
            .collect::<Vec<_>>(),
    )
    .unwrap();
    let key = KeyPair::generate().unwrap();

    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    (
        params.signed_by(&key, authority).unwrap().pem(),
        key.serialize_pem(),
    )
}

/// Whether a connection is encrypted, or the message of its failure. No output has the password.
fn connect(world: &World, connection: &str, variables: &[(&str, &str)]) -> Result<bool, String> {
    let mut command = rawvault(world.folder.path());
    command
        .args([
            "sql",
            "select ssl from pg_stat_ssl where pid = pg_backend_pid()",
            "--format",
            "csv",
        ])
        .envs(variables.iter().copied());
    if !connection.is_empty() {
        command.args(["--db", connection]);
    }

    let run = Run::of(&mut command);
    assert!(!run.err.contains(PASSWORD_START), "{}", run.err);
    if run.status == Some(0) {
        Ok(run.out == "ssl\nt\n")
    } else {
        Err(run.err)
    }
}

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
    assert_eq!(
        connect(
            &world,
            &format!("postgresql://ann:s3cr3t~%3Ac%40r%2Fet'@127.0.0.1:{port}/postgres"),
            &[]
        ),
        Ok(false)
    );
    assert_eq!(
        connect(
            &world,
            &format!(r"{place} password='s3cr3t~:c@r/et\''"),
            &[("PGPASSWORD", "wrong")]
        ),
        Ok(false)
    );
    assert_eq!(
        connect(
            &world,
            &format!(
                "{place} host=127.0.0.1,127.0.0.1 port={},{port}",
                free_port()
            ),
            &[("PGPASSWORD", PASSWORD)]
        ),
        Ok(false)
    );
    assert_eq!(
        connect(
            &world,
            "",
            &[
                ("PGHOST", "127.0.0.1"),
                ("PGPORT", &port),
                ("PGUSER", "ann"),
                ("PGDATABASE", "postgres"),
                ("PGPASSWORD", PASSWORD)
            ]
        ),
        Ok(false)
    );
    assert!(
        connect(&world, &format!("{place} password=s3cr3t~wrong"), &[])
            .unwrap_err()
            .contains("authentication failed")
    );
    assert!(
        connect(
            &world,
            &format!("postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"),
            &[]
        )
        .unwrap_err()
        .contains("%40")
    );
    assert!(
        connect(
            &world,
            &format!("{place} sslmode=require"),
            &[("PGPASSWORD", PASSWORD)]
        )
        .unwrap_err()
        .contains("TLS")
    );

    // A scheduler retries on 3, which cannot mend these.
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
    assert!(
        connect(&world, &place, &[])
            .unwrap_err()
            .contains("chmod 600")
    );

    std::fs::set_permissions(world.path(".pgpass"), PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(connect(&world, &place, &[]), Ok(false));

    world.write(
        ".pg_service.conf",
        format!("[other]\nport=1\n[vault]\n{}\n", place.replace(' ', "\n")),
    );
    assert_eq!(connect(&world, "", &[("PGSERVICE", "vault")]), Ok(false));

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
    assert!(
        !format!(
            "{runs:?}{stray}{}{}",
            world.q("select l::text from loads l union all select r::text from refusals r"),
            world.run("report -o -").ends(4, &["last failure"])
        )
        .contains(PASSWORD_START)
    );
}

#[test]
fn each_sslmode_has_libpqs_meaning() {
    let server = OwnServer::new();
    let ours = authority();
    let theirs = authority();
    let rules = "local all all trust\nhostssl all carl 127.0.0.1/32 cert\n\
                 hostssl all secure 127.0.0.1/32 trust\nhostnossl all plain 127.0.0.1/32 trust\n\
                 host all rawvault 127.0.0.1/32 trust\n";
    server.write("pg_hba.conf", rules);
    server.write("root.crt", &ours.pem());
    let serve = |(certificate, key): (String, String)| {
        server.crash();
        server.write("server.crt", &certificate);
        server.write("server.key", &key);
        server.start("-c ssl=on -c ssl_ca_file=root.crt");
    };

    serve(issue(&ours, "ignored", &["localhost"]));
    let world = World::at(&server.url(), THINGS);
    let client = issue(&ours, "carl", &[]);
    world.q("create role carl login; create role secure login; create role plain login");

    for (name, text) in [
        ("ours.crt", ours.pem()),
        ("theirs.crt", theirs.pem()),
        ("carl.crt", client.0),
        ("carl.key", client.1),
    ] {
        world.write(name, text);
    }

    let by = |settings: &str| {
        connect(
            &world,
            &format!(
                "hostaddr=127.0.0.1 host=localhost port={} dbname=postgres user=rawvault \
                 {settings}",
                server.port
            ),
            &[],
        )
        .ok()
    };
    assert_eq!(
        by("sslmode=require user=carl sslcert=carl.crt sslkey=carl.key"),
        None,
        "the key is open to others"
    );

    std::fs::set_permissions(world.path("carl.key"), PermissionsExt::from_mode(0o600)).unwrap();
    let plain = format!(
        "host=127.0.0.1 port={} dbname=postgres user=plain",
        server.port
    );
    assert!(connect(&world, &plain, &[("PGREQUIRESSL", "1")]).is_err());
    assert!(connect(&world, &plain, &[("PGREQUIREPEER", "x")]).is_err());

    for (settings, is_encrypted) in [
        ("sslnegotiation=direct", None),
        ("sslmode=disable", Some(false)),
        ("sslmode=allow", Some(false)),
        ("sslmode=allow user=secure", Some(true)),
        ("", Some(true)),
        ("sslmode=prefer user=plain", Some(false)),
        ("sslmode=require", Some(true)),
        ("sslmode=require user=plain", None),
        ("sslmode=require sslrootcert=theirs.crt", None),
        ("sslmode=verify-ca", None),
        ("sslmode=verify-ca sslrootcert=theirs.crt", None),
        (
            "sslmode=verify-ca sslrootcert=ours.crt host=other",
            Some(true),
        ),
        ("sslmode=verify-full sslrootcert=ours.crt host=other", None),
        (
            "sslmode=verify-full sslrootcert=ours.crt host=ignored",
            None,
        ),
        ("sslmode=verify-full sslrootcert=ours.crt", Some(true)),
        ("sslmode=require sslrootcert=system", None),
        ("sslmode=require user=carl", None),
        (
            "sslmode=require user=carl sslcert=carl.crt sslkey=carl.key",
            Some(true),
        ),
    ] {
        assert_eq!(by(settings), is_encrypted, "{settings}");
    }

    // As libpq does, and rustls does not: a name in the common name alone, and a self-signed
    // certificate as its own root.
    for identity in [
        issue(&ours, "localhost", &[]),
        (ours.pem(), ours.key().serialize_pem()),
    ] {
        serve(identity);
        assert_eq!(
            ["ours.crt", "ours.crt host=other", "theirs.crt"]
                .map(|root| by(&format!("sslmode=verify-full sslrootcert={root}"))),
            [Some(true), None, None]
        );
    }
}

/// A server with TLS, which also takes plain text, and a folder whose `root.crt` has the authority.
fn tls_server(
    authority: &CertifiedIssuer<KeyPair>,
    (certificate, key): (String, String),
) -> (OwnServer, World) {
    let server = OwnServer::new();
    server.write(
        "pg_hba.conf",
        "local all all trust\nhost all all 127.0.0.1/32 trust\n",
    );
    server.write("server.crt", &certificate);
    server.write("server.key", &key);
    server.start("-c ssl=on");

    let mut world = World::at(&server.url(), THINGS);
    world.url = format!(
        "host=localhost hostaddr=127.0.0.1 port={} user=rawvault dbname=postgres",
        server.port
    );
    world.write("root.crt", authority.pem());
    (server, world)
}

fn empty_crl(authority: &CertifiedIssuer<KeyPair>, expires: i32) -> String {
    let params = CertificateRevocationListParams {
        this_update: date_time_ymd(2000, 1, 1),
        next_update: date_time_ymd(expires, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: vec![],
        key_identifier_method: KeyIdMethod::Sha256,
    };

    params.signed_by(authority).unwrap().pem().unwrap()
}

#[test]
fn an_expired_revocation_list_is_refused() {
    let ours = authority();
    let self_signed = (ours.pem(), ours.key().serialize_pem());

    for identity in [issue(&ours, "localhost", &["localhost"]), self_signed] {
        let (_server, mut world) = tls_server(&ours, identity);
        world.url += " sslmode=verify-full sslrootcert=root.crt sslcrl=root.crl";

        world.write("root.crl", empty_crl(&ours, 2999));
        world.run("loads").ok();

        world.write("root.crl", empty_crl(&ours, 2001));
        world.run("loads").ends(2, &["revocation list has expired"]);
    }
}

#[test]
fn a_wrong_root_certificate_is_exit_2_and_prefer_says_once_that_it_falls_back() {
    let (_server, mut world) = tls_server(
        &authority(),
        issue(&authority(), "localhost", &["localhost"]),
    );
    world.edit("delivery:", "query: 'select 1 as k, 2 as v', delivery:");
    let place = world.url.clone();

    world.url = format!("{place} sslrootcert=root.crt sslmode=verify-ca");
    world.run("run").ends(2, &["certificate", "sslrootcert"]);

    // A source's query takes a second connection.
    world.url = format!("{place} sslrootcert=root.crt sslmode=prefer");
    let fallen_back = world.run("run");
    assert_eq!(
        fallen_back.err.matches("is not encrypted").count(),
        1,
        "{}",
        fallen_back.err
    );
    fallen_back.ok();

    world.url = format!("{place} sslmode=prefer");
    assert!(!world.run("loads").err.contains("is not encrypted"));
}

#[test]
fn a_server_that_never_answers_is_exit_3() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let world = World::new(THINGS);
    let url = format!(
        "postgresql://127.0.0.1:{}/x?connect_timeout=1",
        listener.local_addr().unwrap().port()
    );

    world
        .run(&format!("run --db {url}"))
        .ends(3, &["no answer in time"]);
}

#[test]
fn everything_works_through_pgbouncer_in_transaction_mode() {
    // One pooler forgets all that a transaction leaves behind, and the other hands it to the next
    // client.
    through_pgbouncer("server_reset_query_always = 1");
    through_pgbouncer("server_reset_query_always = 0");
}

fn through_pgbouncer(more: &str) {
    let Some(pooler) = Pooler::start(more) else {
        return;
    };
    let world = pooler.world("");
    world.run("init --example sales").ok();
    world.write(
        "more.yml",
        "sources: { q: { delivery: delta, query: select 'C9' as customer_no, \
         columns: { customer_no: text } } }\nsatellites: { q: { of: customer, from: q } }",
    );
    world.q("create type public.mood as enum ('fine')");
    let own_type = Run::of(world.command("sql").arg("select 'fine'::mood"));
    let children: Vec<_> = (0..3)
        .map(|_| world.command("run").spawn().unwrap())
        .collect();
    let runs: Vec<Run> = children
        .into_iter()
        .map(Run::wait)
        .chain(
            ["undo 5 --yes", "diff sale", "verify"]
                .into_iter()
                .map(|command| world.run(command)),
        )
        .collect();

    for run in runs.into_iter().chain([own_type]) {
        run.ok();
    }

    assert_eq!(
        world.q("select count(*), (select sum(counter * price) from link_sale) from loads"),
        "8 46.50"
    );
}

#[test]
fn the_documented_grants_are_enough_and_a_reader_cannot_write() {
    let mut world = World::example("sales");
    let name = world.database.as_ref().unwrap().name.clone();
    let loader = format!("{name}_loader");
    let reader = format!("{name}_reader");
    let page = std::fs::read_to_string(project().join("docs/operations.md")).unwrap();
    let grants = page
        .split("```sql\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();

    for statement in grants
        .replace("vault_loader", &loader)
        .replace("vault_reader", &reader)
        .split_terminator(";\n")
    {
        world.q(statement);
    }

    for role in [&loader, &reader] {
        world.q(&format!("alter role {role} password 'pw'"));
    }

    let admin = world.url.clone();
    world.url = with(&admin, &[("user", &loader), ("password", "pw")]);
    world.run("run").ok();
    world.run("undo 6 --yes").ok();
    world.url = with(&admin, &[("user", &reader), ("password", "pw")]);

    for command in [
        "loads",
        "diff sale",
        "balance sale --sum price",
        "history customer C001",
        "export crm",
        "verify",
        "verify --against pos data/pos_2024-03-03.csv",
        "report",
        "migrate --dry-run",
    ] {
        world.run(command).ok();
    }

    assert_eq!(
        Session::new(&world.url).q("select count(*) from link_sale_as_of(now())"),
        "4"
    );

    world
        .run("undo 5 --yes")
        .ends(2, &["permission denied", "grants"]);

    drop(world);

    for node in nodes() {
        let _ = Session::new(&node).try_rows(&format!("drop role if exists {loader}, {reader}"));
    }
}

#[test]
fn odd_settings_change_nothing_and_another_encoding_is_refused() {
    let plain = World::example("sales");
    let odd = World::example("sales");

    odd.q("create table public.loads (x int); create table public.hub_customer (x int)");

    for setting in [
        "search_path = public",
        "datestyle = 'SQL, DMY'",
        "timezone = 'Asia/Kathmandu'",
        "bytea_output = escape",
        "extra_float_digits = -5",
        "default_transaction_isolation = serializable",
        "standard_conforming_strings = off",
    ] {
        // Citus itself needs the last two as they are.
        if !is_citus() || !setting.contains(['z', 'g']) || setting.starts_with("time") {
            odd.q(&format!(
                "alter database {} set {setting}",
                odd.database.as_ref().unwrap().name
            ));
        }
    }

    let answers = |world: &World| {
        [
            "run",
            "diff sale",
            "history customer C001",
            "export pos",
            "balance sale --by day(sold_at)",
        ]
        .map(|command| world.csv(command))
    };

    assert_eq!(answers(&odd), answers(&plain));
    assert_eq!(odd.dump(), plain.dump());
    odd.verify();

    World::in_database(Database::plain("encoding 'LATIN1'"), THINGS)
        .load("src", 1, "k,v / a,b")
        .ends(2, &["LATIN1", "UTF8"]);
}
