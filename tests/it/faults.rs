//! After any fault the vault is as it was before the load or after it, and a plain retry finishes
//! the job.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use nix::sys::signal::Signal;
use tokio_postgres::config::Host;

use crate::support::own_server::OwnServer;
use crate::support::server::with;
use crate::support::{Run, Session, World, is_citus, send_signal, wait_until};

pub const MODEL: &str = "
sources: { src: { delivery: snapshot, files: 'src_{ldts}.csv', \
    columns: { k: integer, v: integer } } }
hubs: { thing: { key: k } }
links: { all: { kind: counter, from: src, hubs: [thing], columns: [v] } }
satellites: { thing: { of: thing, from: src, columns: [v], end_date: true } }
dimensions: { thing: { from: thing } }
";

/// A vault with day 1 loaded and day 2 delivered.
pub struct Scene {
    pub world: World,
    before: String,
}

impl Scene {
    pub fn new(world: World) -> Scene {
        for (n, keys) in [(1, 0..300), (2, 20..320)] {
            world.write(
                &format!("src_2024-01-0{n}.csv"),
                keys.fold("k,v\n".to_owned(), |text, k| {
                    format!("{text}{k},{}\n", k % (n + 1))
                }),
            );
        }

        world.run("load src src_2024-01-01.csv").ok();
        Scene {
            before: world.state(),
            world,
        }
    }

    /// The load, with its satellite and link written, waiting to write the hub.
    pub fn stalled(&self) -> (Child, Session) {
        self.world
            .stall("hub_thing", &mut self.world.command("run"))
    }

    #[track_caller]
    pub fn is_untouched_and_finishes(&self) {
        assert!(self.world.state() == self.before);
        self.world.run("run").ok();
        self.is_finished();
    }

    #[track_caller]
    pub fn is_finished(&self) {
        assert_eq!(
            self.world
                .q("select count(*), min(k), sum(v) from sat_thing_current"),
            "300 20 300"
        );
        assert_eq!(
            self.world
                .q("select (select sum(counter * v) from link_all), count(*) from loads"),
            "300 2"
        );

        self.world.verify();
    }
}

#[test]
fn a_signal_rolls_the_load_back_and_frees_the_server() {
    for (signal, status) in [
        (Signal::SIGINT, Some(130)),
        (Signal::SIGTERM, Some(143)),
        (Signal::SIGKILL, None),
    ] {
        let scene = Scene::new(World::new(MODEL));
        let (child, holder) = scene.stalled();

        send_signal(&child, signal);
        assert_eq!(Run::wait(child).status, status);

        wait_until(
            "the statement has ended, though its lock is still taken",
            || scene.world.waiting() == 0,
        );
        drop(holder);
        scene.is_untouched_and_finishes();
    }
}

#[test]
fn a_restatement_that_is_killed_half_way_leaves_no_trace() {
    let scene = Scene::new(World::new(MODEL));
    let world = &scene.world;
    world.run("run").ok();
    let before = world.state();
    world.write("other.csv", "k,v\n1,1\n");

    for command in [
        "undo 1 --yes",
        "load src other.csv --ldts 2024-01-01 --replace --allow-shrink",
        "load src other.csv --ldts 2023-12-31 --late",
    ] {
        // The dimension is written after all raw tables.
        let (child, holder) = world.stall("dim_thing", &mut world.command(command));
        send_signal(&child, Signal::SIGKILL);
        assert_eq!(Run::wait(child).status, None);
        wait_until("the statement has ended", || world.waiting() == 0);
        drop(holder);

        assert!(world.state() == before, "{command}");
        assert_eq!(
            world.q("select (select count(*) from journal), count(*) from restated_rows"),
            "2 0"
        );
    }
    scene.is_finished();
}

#[test]
fn ctrl_c_cancels_a_statement_that_would_not_notice_a_lost_client() {
    let world = World::new(MODEL);
    world.edit(
        "files: 'src_{ldts}.csv'",
        "query: 'select 1 as k, 1 as v from pg_sleep(600)'",
    );
    let sleeping = || {
        world.q(
            "select count(*) from pg_stat_activity where datname = current_database() \
             and wait_event = 'PgSleep'",
        )
    };
    let child = world.command("run").spawn().unwrap();

    wait_until("the query runs", || sleeping() == "1");
    send_signal(&child, Signal::SIGINT);
    Run::wait(child).ends(130, &["interrupted"]);

    wait_until("the query is cancelled", || sleeping() == "0");
}

#[test]
fn a_terminated_backend_is_exit_3() {
    let scene = Scene::new(World::new(MODEL));
    let (child, holder) = scene.stalled();

    scene
        .world
        .q("select pg_terminate_backend(pid) from pg_stat_activity \
            where datname = current_database() and wait_event_type = 'Lock'");
    Run::wait(child).ends(3, &["try again"]);

    drop(holder);
    scene.is_untouched_and_finishes();
}

#[test]
fn a_crashed_server_keeps_what_was_reported_and_nothing_else() {
    let server = OwnServer::new();

    // A reported load must not depend on the server's default.
    let settings = "-c synchronous_commit=off -c wal_writer_delay=10s";

    server.start(settings);
    let mut scene = Scene::new(World::at(&server.url(), MODEL));
    let (child, _holder) = scene.stalled();
    assert!(server.crash());

    Run::wait(child).ends(3, &[]);
    scene.world.run("run").ends(3, &["cannot connect"]);

    server.start(settings);
    scene.world.session = Session::new(&server.url());
    scene.is_untouched_and_finishes();
    assert!(server.crash());

    server.start(settings);
    scene.world.session = Session::new(&server.url());
    scene.is_finished();
}

/// A relay to the test's server that cuts the first connection at the first message with `mark`,
/// before or after the server gets it. Returns its URL.
fn relay(url: &str, mark: &'static [u8], delivers: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = url.parse::<tokio_postgres::Config>().unwrap();
    let relay_url = with(
        url,
        &[
            ("host", "127.0.0.1"),
            ("port", &listener.local_addr().unwrap().port().to_string()),
            ("sslmode", "disable"),
        ],
    );

    std::thread::spawn(move || {
        for (earlier_connections, client) in listener.incoming().flatten().enumerate() {
            let server = connect_to(&config);
            let mut from_server = server.try_clone().unwrap();
            let mut to_client = client.try_clone().unwrap();
            std::thread::spawn(move || std::io::copy(&mut from_server, &mut to_client));

            let mark = (earlier_connections == 0).then_some(mark);
            std::thread::spawn(move || pass_on(client, server, mark, delivers));
        }
    });

    relay_url
}

/// Reading and writing are the same for both kinds of socket, so one type serves.
fn connect_to(config: &tokio_postgres::Config) -> UnixStream {
    let port = config.get_ports().first().copied().unwrap_or(5432);
    let socket: OwnedFd = match &config.get_hosts()[0] {
        Host::Tcp(host) => TcpStream::connect((&**host, port)).unwrap().into(),
        Host::Unix(folder) => UnixStream::connect(folder.join(format!(".s.PGSQL.{port}")))
            .unwrap()
            .into(),
    };

    socket.into()
}

fn pass_on(mut client: TcpStream, mut server: UnixStream, mark: Option<&[u8]>, delivers: bool) {
    let mut buffer = vec![0; 1 << 16];

    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let mut message = &buffer[..length];

        if let Some(mark) = mark
            && message.windows(mark.len()).any(|window| window == mark)
        {
            client.shutdown(Shutdown::Both).unwrap();
            if !delivers {
                message = &message[..length / 2];
            }
        }

        let _ = server.write_all(message);
    }

    let _ = server.shutdown(Shutdown::Write);
}

#[test]
fn a_connection_cut_during_copy_or_commit_is_settled_by_the_ledger() {
    for (mark, delivers, status, words) in [
        (&b"PGCOPY"[..], false, 3, "try again"),
        (b"; commit", false, 3, "nothing was written"),
        (b"; commit", true, 0, "load 2"),
    ] {
        let scene = Scene::new(World::new(MODEL));
        Run::of(
            scene
                .world
                .command("run --db")
                .arg(relay(&scene.world.url, mark, delivers)),
        )
        .ends(status, &[words]);

        if delivers {
            scene.is_finished()
        } else {
            scene.is_untouched_and_finishes()
        }
    }
}

#[test]
fn a_full_disk_for_spill_files_is_exit_3_and_leaves_no_file() {
    let scene = Scene::new(World::new(MODEL));
    let world = &scene.world;
    let temporary = tempfile::tempdir().unwrap();
    let mut limited = Command::new("sh");

    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 4; exec \"$0\" run --memory 1KB --db \"$1\"",
        env!("CARGO_BIN_EXE_rawvault"),
        &world.url,
    ]);
    Run::of(
        limited
            .current_dir(world.folder.path())
            .env("TMPDIR", temporary.path()),
    )
    .ends(3, &["temporary file", "TMPDIR"]);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    scene.is_untouched_and_finishes();
}

#[test]
fn a_failing_constraint_or_trigger_refuses_the_whole_batch() {
    let scene = Scene::new(World::new(MODEL));

    scene
        .world
        .q("alter table hub_thing add constraint small check (k < 310)");
    scene.world.run("run").refused(&["small"]);

    scene.world.q("alter table hub_thing drop constraint small");
    scene.world.q(
        "create function public.fail() returns trigger language plpgsql as $$ begin raise 'not \
         today'; end $$",
    );
    scene.world.q("create constraint trigger late after insert \
                   on loads deferrable initially deferred for each row execute function \
                   public.fail()");
    scene.world.run("run").refused(&["not today"]);

    scene.world.q("drop trigger late on loads");
    if !is_citus() {
        scene.world.q(
            "create function public.swallow() returns trigger language plpgsql as $$ begin return \
             null; end $$",
        );
        scene.world.q("create trigger swallow before insert \
                       on hub_thing for each row execute function public.swallow()");
        scene.world.run("run").refused(&["took 0 of 20 rows"]);
        scene.world.q("drop trigger swallow on hub_thing");
    }
    scene.is_untouched_and_finishes();
}
