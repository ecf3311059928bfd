//! Programs as sources, and where the next incremental extract starts.

use std::time::Duration;

use nix::sys::signal::Signal;

use crate::support::server::with;
use crate::support::{Run, Things, World, send_signal, wait_until};

const CURRENT: &str = "select k from sat_thing_current order by 1";

fn scripted(script: &str) -> World {
    let world = Things::default()
        .setting("command: [bash, export.sh]")
        .world();
    world.write("export.sh", script);
    world
}

#[test]
fn a_programs_output_is_what_a_pipe_would_get() {
    for script in [
        "echo k,v > /dev/stdout; echo A,1 > /dev/stdout; echo B,2 > /dev/stdout",
        "echo k,v; echo A,1; exec > >(sleep 0.3; cat); echo B,2",
    ] {
        let world = scripted(script);

        world.run("run").ok();
        assert_eq!(world.q(CURRENT), "A; B", "{script}");
    }
}

#[test]
fn a_signal_ends_the_program_too() {
    let world = scripted("echo $$ > pid.new; mv pid.new pid; exec sleep 60");
    let child = world.command("run").spawn().unwrap();
    wait_until("the program runs", || world.path("pid").exists());

    send_signal(&child, Signal::SIGTERM);
    Run::wait(child).ends(143, &[]);

    // A process that has ended, and that nobody has waited for, has no command line.
    let command_line = format!("/proc/{}/cmdline", world.read("pid").trim());
    let has_ended = || std::fs::read(&command_line).map_or(true, |bytes| bytes.is_empty());
    assert!((0..500).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        has_ended()
    }));
}

#[test]
fn a_failure_is_quoted_with_its_end_however_long_its_line() {
    let world = scripted("echo \"$(seq -s ' ' 50000) the token $1 has expired\" >&2; exit 1");
    world.edit("export.sh]", "export.sh, '${TOKEN}']");

    let run = world.run("run --var TOKEN=hunter2hunter2");
    assert!(
        !run.err.contains("hunter2") && run.err.len() < 3_000,
        "{}",
        run.err
    );
    run.ends(3, &["has expired"]);
}

/// A delta of the rows that were added since the last extract. Each row has its day.
fn incremental() -> World {
    let world = Things::default()
        .delivery("delta")
        .setting("query: 'select k, v from public.t where at >= $1::timestamptz', parameters: previous_ldts")
        .world();
    world.q("create table public.t (k text, v text, at timestamptz)");
    world
}

fn add_and_run(world: &World, key: &str, day: u32) {
    world.q(&format!(
        "insert into public.t values ('{key}', 'x', '2024-01-0{day} 06:00Z')"
    ));
    world.run(&format!("run --ldts 2024-01-0{day}T12:00")).ok();
}

#[test]
fn the_next_extract_makes_up_for_one_that_was_undone() {
    let world = incremental();
    for (key, day) in [("A", 1), ("B", 2), ("C", 3)] {
        add_and_run(&world, key, day);
    }

    world.run("undo 2 --yes").ok();
    add_and_run(&world, "D", 4);
    assert_eq!(world.q(CURRENT), "A; B; C; D");

    add_and_run(&world, "E", 5);
    assert_eq!(
        world.q("select rows_read from loads where action = 'load' order by load_id"),
        "1; 1; 1; 3; 1"
    );
    world.verify();
}

#[test]
fn a_file_that_is_loaded_by_hand_does_not_move_the_cursor() {
    let world = incremental();
    add_and_run(&world, "A", 1);

    world.q("insert into public.t values ('B', 'x', '2024-01-02Z')");
    world.load("src", 3, "k,v / Z,x").ok();
    add_and_run(&world, "C", 4);
    assert_eq!(world.q(CURRENT), "A; B; C; Z");
}

#[test]
fn an_extract_with_nothing_new_is_a_delivery() {
    let world = Things::default()
        .delivery("delta")
        .setting("query: \"select 'A' as k, 'x' as v\", every: 1h")
        .world();
    world.load("src", 1, "k,v / A,x").ok();
    world.run("status").ends(4, &["overdue"]);

    // The hours in between stay missing, but the source has answered.
    let run = world.run("run");
    assert!(!run.err.contains("overdue"), "{}", run.err);
    world.run("run").ok();
    assert!(!world.run("status").err.contains("overdue"));
    assert_eq!(world.q("select count(*) from loads"), "1");
}

#[test]
fn each_value_of_a_variable_has_its_own_cursor() {
    let world = Things::default()
        .delivery("delta")
        .setting(
            "query: \"select k, v from public.t where at >= $1::timestamptz and v = $2\", \
             parameters: [previous_ldts, region]",
        )
        .world();
    world.q("create table public.t as
             values ('A', 'north', timestamptz '2024-01-01Z'), ('B', 'south', '2024-01-01Z');
             alter table public.t rename column1 to k;
             alter table public.t rename column2 to v;
             alter table public.t rename column3 to at");

    world.run("run --var region=north").ok();
    world.run("run --var region=south").ok();
    assert_eq!(world.q(CURRENT), "A; B");
}

/// For each load, whether its extract has started at the earliest date.
const STARTS_ANEW: &str = "select v like '0001%' from sat_thing_history order by ldts";

#[test]
fn a_variable_has_its_own_cursor_unless_it_is_named_as_a_password() {
    for (name, expected) in [
        ("bypass_zone", "t; t"),
        ("passenger", "t; t"),
        ("DB_PASS_EU", "t; f"),
        ("DBPW", "t; f"),
        ("apiToken", "t; f"),
    ] {
        let world = Things::default()
            .delivery("delta")
            .setting(&format!(
                "command: [sh, export.sh, '${{previous_ldts}}', '${{{name}}}']"
            ))
            .world();
        world.write("export.sh", "echo k,v; echo $$,$1");

        for value in ["north-north", "south-south"] {
            world.run(&format!("run --var {name}={value}")).ok();
        }

        assert_eq!(world.q(STARTS_ANEW), expected, "{name}");
    }
}

#[test]
fn a_variable_from_the_environment_has_its_own_cursor() {
    let query = "query: 'select $1::text || now() as k, $2::timestamptz::text as v'";

    for (name, input) in [
        (
            "region",
            format!("parameters: [region, previous_ldts], {query}"),
        ),
        (
            "token",
            format!("parameters: [token, previous_ldts], {query}"),
        ),
        (
            "region",
            "command: [sh, export.sh, '${previous_ldts}', '${region}']".into(),
        ),
    ] {
        let world = Things::default().delivery("delta").setting(&input).world();
        world.write("export.sh", "echo k,v; echo $$,$1");

        for value in ["north", "south", "north"] {
            Run::of(world.command("run").env(name, value)).ok();
        }

        assert_eq!(world.q(STARTS_ANEW), "t; t; f", "{input}");
    }
}

#[test]
fn a_load_date_in_the_future_skips_no_rows() {
    let world = Things::default()
        .delivery("delta")
        .setting("parameters: previous_ldts, query: 'select k, v from public.erp where at >= $1::timestamptz'")
        .world();
    world.q("create table public.erp (k text, v text, at timestamptz default now())");

    for (year, key) in [(2124, "a"), (2125, "b")] {
        world.q(&format!("insert into public.erp values ('{key}', 'tea')"));
        world
            .run(&format!("run --allow-future --ldts {year}-01-01"))
            .ok();
    }

    assert_eq!(world.q("select rows_read from loads order by 1"), "1; 1");
    world.verify();
}

#[test]
fn a_variable_in_the_connection_has_its_own_cursor_unless_it_is_the_password() {
    for (setting, expected) in [("application_name", "t; t"), ("password", "t; f")] {
        let world = Things::default().delivery("delta").world();
        // If the server needs a password, the true one comes later and so counts.
        let connection = format!("{setting}='${{x}}' {}", with(&world.url, &[]));
        world.edit(
            "delivery:",
            &format!(
                "connection: \"{connection}\", parameters: previous_ldts, \
                 query: 'select now()::text as k, $1::timestamptz::text as v', delivery:"
            ),
        );

        for value in ["north", "south"] {
            world.run(&format!("run --var x={value}")).ok();
        }

        assert_eq!(world.q(STARTS_ANEW), expected, "{setting}");
    }
}

#[test]
fn an_extract_with_just_the_undone_rows_waits_for_a_person() {
    let world = incremental();
    add_and_run(&world, "A", 1);
    add_and_run(&world, "B", 2);
    world.run("undo 2 --yes").ok();

    for run in ["run", "run --ldts 2024-01-03"] {
        world.run(run).ends(0, &["undone (load 2)"]);
    }
    assert_eq!(world.q(CURRENT), "A");

    world.run("load src").ok();
    assert_eq!(world.q(CURRENT), "A; B");
}

#[test]
fn a_programs_output_is_a_batch_only_if_the_program_succeeds() {
    let world = Things::default()
        .setting("command: [sh, extract.sh, '${TOKEN}'], timeout: 3s")
        .world();
    let run = |script: &str| {
        world.write("extract.sh", format!("echo k,v; {script}"));
        world.run("run --var TOKEN=hush-hush")
    };

    run("echo A,1; echo disk full at $1 >&2; exit 1").ends(3, &["disk full at ***"]);
    run("echo A,1; exec sleep 60").ends(3, &["timeout"]);
    run("echo usage: $1").ends(3, &["repeated a password"]);
    run("echo B,2").ok();

    assert_eq!(world.q("select k from sat_thing_current"), "B");
}
