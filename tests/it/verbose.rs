//! `--verbose` shows each step and statement, and no secret.

use crate::support::{Run, SALES, World, server};

#[test]
fn verbose_shows_steps_and_statements_with_their_times() {
    let world = World::new(SALES);
    let run = world.load("pos -v", 1, "c,p,price / a-customer,tea,1");
    let log = run.err.clone();
    run.ok();

    let timed = || log.lines().filter(|line| line.contains("time.busy="));
    assert!(timed().any(|line| line.contains("statement{sql=")), "{log}");
    assert!(timed().any(|line| !line.contains("statement")), "{log}");
    assert!(!log.contains("a-customer"), "{log}");

    let quiet = world.load("pos", 2, "c,p,price / a-customer,tea,2");
    assert!(!quiet.err.contains("time.busy="));
}

#[test]
fn verbose_shows_no_password_from_a_connection_or_from_a_users_sql() {
    const SECRET: &str = "s3cr3t-in-sql";

    let world = World::new(&format!(
        "
sources:
  here:
    delivery: delta
    query: select 'a' as k where '{SECRET}' <> ''
    columns: {{ k: text }}
  there:
    delivery: delta
    connection: ${{OTHER_DB}}
    query: select 'b' as k where '{SECRET}' <> ''
    columns: {{ k: text }}
hubs: {{ thing: {{ key: k, from: [here, there] }} }}
"
    ));

    // A server that asks for no password ignores the one that it is given.
    let config: tokio_postgres::Config = world.url.parse().unwrap();
    let password = config.get_password().unwrap_or(b"s3cr3t-in-url");
    let password = std::str::from_utf8(password).unwrap();
    let connection = server::with(&world.url, &[("password", password)]);

    let query = format!("select length('{SECRET}')");
    for arguments in [&["run"][..], &["sql", &query]] {
        let mut command = world.command("--verbose");
        command.args(arguments);
        command.env("RAWVAULT_DB", &connection);
        command.env("OTHER_DB", &connection);

        let run = Run::of(&mut command);
        assert!(!run.err.contains(SECRET), "{}", run.err);
        assert!(!run.err.contains(password), "{}", run.err);
        run.ends(0, &["statement{sql="]);
    }
}
