//! The database that rawvault starts when it is given none.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use tempfile::TempDir;

use crate::support::own_server::open_folder;
use crate::support::{Run, Session, lacks, rawvault, wait_until};

struct Home(TempDir);

impl Home {
    fn new() -> Home {
        let home = Home(open_folder());
        home.run("init --example sales").ok();
        home
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = rawvault(self.0.path());
        command
            .env("RAWVAULT_HOME", self.0.path().join("it's a home"))
            .args(arguments.split(' '));
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let _ = self.command("db stop").output();
    }
}

#[test]
fn it_starts_once_says_where_its_data_is_and_keeps_it() {
    let home = Home::new();
    let children: Vec<_> = (0..4)
        .map(|_| home.command("run").spawn().unwrap())
        .collect();
    let runs: Vec<_> = children.into_iter().map(Run::wait).collect();

    assert_eq!(
        runs.iter()
            .filter(
                |run| run.err.contains("started a private database") && run.err.contains("pg_dump")
            )
            .count(),
        1
    );

    for run in runs {
        run.ends(0, &["private database in", "it's a home"]);
    }

    home.run("db stop").ends(0, &["stopped"]);
    assert_eq!(
        home.run("balance sale --sum price --format csv").ok(),
        "rows,price\n4,44.50\n"
    );
}

#[test]
fn it_survives_the_stale_files_of_a_reboot() {
    let home = Home::new();

    home.run("run").ok();
    let session = Session::new(home.run("db url").ok().trim());
    let pid_file = format!("{}/postmaster.pid", session.q("show data_directory"));
    let stale = std::fs::read_to_string(&pid_file).unwrap();
    let (pid, rest) = stale.split_once('\n').unwrap();
    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(pid.parse().unwrap()),
        nix::sys::signal::Signal::SIGQUIT,
    )
    .unwrap();
    wait_until("the server is gone", || {
        !std::path::Path::new(&pid_file).exists()
    });

    // Its number now belongs to another process.
    std::fs::write(&pid_file, format!("{}\n{rest}", std::process::id())).unwrap();
    home.run("verify").ends(0, &["started"]);
}

#[test]
fn other_users_cannot_reach_it() {
    let home = Home::new();
    let url = home.run("db url").ok();
    let session = Session::new(url.trim());

    assert_eq!(session.q("show listen_addresses"), "");

    for folder in ["data_directory", "unix_socket_directories"]
        .map(|setting| session.q(&format!("show {setting}")).replace('"', ""))
    {
        assert_eq!(
            std::fs::metadata(&folder).unwrap().permissions().mode() & 0o077,
            0,
            "{folder}"
        );
    }

    if !nix::unistd::geteuid().is_root() {
        return lacks("only root can try it as another user");
    }

    // By another process: a file that this one has written may still be open in a child of another
    // test.
    Run::of(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_rawvault"))
            .arg(home.0.path()),
    )
    .ok();
    let mut stranger = Command::new(home.0.path().join("rawvault"));
    stranger
        .uid(54_321)
        .gid(54_321)
        .current_dir(home.0.path())
        .env("HOME", home.0.path())
        .args(["loads", "--db", url.trim()]);
    Run::of(&mut stranger).ends(3, &["Permission denied"]);
}

#[test]
fn with_no_postgresql_the_error_gives_the_install_line() {
    let home = Home::new();

    Run::of(home.command("run").env("RAWVAULT_PG_BIN", home.0.path()))
        .ends(3, &["apt-get install postgresql"]);
    Run::of(home.command("run").env("RAWVAULT_DB", "")).ends(2, &["is empty"]);
}
