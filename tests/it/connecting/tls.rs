//! `sslmode`, certificates and revocation lists.

use std::os::unix::fs::PermissionsExt;

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, date_time_ymd,
};

use super::connect;
use crate::support::own_server::OwnServer;
use crate::support::{THINGS, World};

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();

    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
        .distinguished_name
        .push(DnType::CommonName, "localhost");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key, in PEM.
struct Identity {
    certificate: String,
    key: String,
}

fn issue(authority: &CertifiedIssuer<KeyPair>, common_name: &str, names: &[&str]) -> Identity {
    let names = Vec::from_iter(names.iter().map(ToString::to_string));
    let mut params = CertificateParams::new(names).unwrap();
    let key = KeyPair::generate().unwrap();

    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    Identity {
        certificate: params.signed_by(&key, authority).unwrap().pem(),
        key: key.serialize_pem(),
    }
}

fn self_signed(authority: &CertifiedIssuer<KeyPair>) -> Identity {
    Identity {
        certificate: authority.pem(),
        key: authority.key().serialize_pem(),
    }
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
    let serve = |identity: Identity| {
        server.crash();
        server.write("server.crt", &identity.certificate);
        server.write("server.key", &identity.key);
        server.start("-c ssl=on -c ssl_ca_file=root.crt");
    };

    serve(issue(&ours, "ignored", &["localhost"]));
    let world = World::at(&server.url(), THINGS);
    let client = issue(&ours, "carl", &[]);
    world.q("create role carl login; create role secure login; create role plain login");

    for (name, text) in [
        ("ours.crt", ours.pem()),
        ("theirs.crt", theirs.pem()),
        ("carl.crt", client.certificate),
        ("carl.key", client.key),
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

    // libpq accepts a name in the common name alone, and a self-signed certificate as its own root.
    // By itself, rustls accepts neither.
    for identity in [issue(&ours, "localhost", &[]), self_signed(&ours)] {
        serve(identity);
        assert_eq!(
            ["ours.crt", "ours.crt host=other", "theirs.crt"]
                .map(|root| by(&format!("sslmode=verify-full sslrootcert={root}"))),
            [Some(true), None, None]
        );
    }
}

/// A server with TLS, which also takes plain text, and a folder whose `root.crt` has the authority.
fn tls_server(authority: &CertifiedIssuer<KeyPair>, identity: Identity) -> (OwnServer, World) {
    let server = OwnServer::new();
    server.write(
        "pg_hba.conf",
        "local all all trust\nhost all all 127.0.0.1/32 trust\n",
    );
    server.write("server.crt", &identity.certificate);
    server.write("server.key", &identity.key);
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

    for identity in [
        issue(&ours, "localhost", &["localhost"]),
        self_signed(&ours),
    ] {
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
