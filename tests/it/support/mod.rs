//! A model folder with a database, and the command line to work on them.

pub mod own_server;
pub mod server;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use server::Session;
use server::{Database, WORKERS};
use tempfile::TempDir;

/// Sales as a counter link.
pub const SALES: &str = "
sources:
  pos: { delivery: snapshot, files: 'pos_{ldts}.csv', columns: { c: text, p: text, price: 'numeric(12,2)' } }
hubs: { customer: { key: c }, product: { key: p } }
links:
  sale: { kind: counter, from: pos, hubs: [customer, product], columns: [price] }
";

/// A key with a value, as an end-dated satellite.
pub const THINGS: &str = "
sources:
  src: { delivery: snapshot, columns: { k: text, v: text } }
hubs: { thing: { key: k } }
satellites:
  thing: { of: thing, from: src, columns: [v], end_date: true }
";

pub fn day(n: u32) -> String {
    format!("2024-01-{n:02}")
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Says so past the harness, which would hide it.
pub fn skip(why: &str) {
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", std::thread::current().name().unwrap_or_default());
}

pub fn is_citus() -> bool {
    !WORKERS.is_empty()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The binary, with none of the caller's database settings.
pub fn rawvault(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rawvault"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PG") || name == "RAWVAULT_DB") {
        command.env_remove(name);
    }
    command.current_dir(folder).env("HOME", folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug)]
#[must_use]
pub struct Run {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Run { status: output.status.code(), out, err }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    pub fn wait(child: Child) -> Run {
        child.wait_with_output().unwrap().into()
    }

    /// It ended so, and its messages have all of these words. Returns its standard output.
    #[track_caller]
    pub fn ends(self, status: i32, words: &[&str]) -> String {
        assert!(
            self.status == Some(status) && words.iter().all(|word| self.err.contains(word)),
            "wanted {status} and {words:?}, got {:?}\n{}{}",
            self.status,
            self.out,
            self.err
        );
        self.out
    }

    #[track_caller]
    pub fn ok(self) -> String {
        self.ends(0, &[])
    }

    #[track_caller]
    pub fn refused(self, words: &[&str]) {
        self.ends(1, words);
    }
}

pub struct World {
    pub folder: TempDir,
    pub url: String,
    pub session: Session,
    pub database: Option<Database>,
}

impl World {
    pub fn new(model: &str) -> World {
        World::in_database(Database::new(), model)
    }

    pub fn in_database(database: Database, model: &str) -> World {
        let world = World::at(&database.url, model);
        World { database: Some(database), ..world }
    }

    pub fn at(url: &str, model: &str) -> World {
        let world =
            World { folder: own_server::open_folder(), url: url.into(), session: Session::new(url), database: None };
        if !model.is_empty() {
            world.write("model.yml", model);
        }
        world
    }

    pub fn example(name: &str) -> World {
        let world = World::new("");
        world.run(&format!("init --example {name}")).ok();
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, from: &str, to: &str) {
        let model = self.read("model.yml");
        assert!(model.contains(from), "the model lacks {from}");
        self.write("model.yml", model.replace(from, to));
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = rawvault(self.folder.path());
        command.env("RAWVAULT_DB", &self.url).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// A result as one line of CSV, with rows parted by ` / `.
    #[track_caller]
    pub fn csv(&self, arguments: &str) -> String {
        self.run(&format!("{arguments} --format csv")).ok().lines().collect::<Vec<_>>().join(" / ")
    }

    /// Loads lines that are parted by ` / ` on day `n`. `source` may have flags after it.
    pub fn load(&self, source: &str, n: u32, lines: &str) -> Run {
        self.load_bytes(source, n, lines.replace(" / ", "\n") + "\n")
    }

    pub fn load_bytes(&self, source: &str, n: u32, bytes: impl AsRef<[u8]>) -> Run {
        self.write(&format!("day{n}.csv"), bytes);
        self.run(&format!("load {source} day{n}.csv --ldts {}", day(n)))
    }

    /// Loads batches under one header on days 1, 2 and so on.
    #[track_caller]
    pub fn loads(&self, source: &str, header: &str, batches: &[&str]) {
        for (batch, n) in batches.iter().zip(1..) {
            self.load(source, n, &format!("{header} / {batch}")).ok();
        }
    }

    #[track_caller]
    pub fn q(&self, sql: &str) -> String {
        self.session.q(sql)
    }

    #[track_caller]
    pub fn verify(&self) {
        self.run("verify").ok();
    }

    /// Every row of every table but the ledger and the refusals.
    pub fn dump(&self) -> String {
        dump(&self.session, "vault")
    }

    /// Those, and the number of loads.
    pub fn state(&self) -> String {
        self.dump() + &self.q("select count(*) from loads")
    }

    /// Starts a command, and returns once it waits for the lock that the returned session holds on `table`.
    pub fn stall(&self, table: &str, command: &mut Command) -> (Child, Session) {
        let holder = Session::new(&self.url);
        holder.rows(&format!("begin; lock table {table} in exclusive mode"));
        let child = command.spawn().unwrap();
        wait_until("the command waits for its lock", || self.waiting() > 0);
        (child, holder)
    }

    pub fn waiting(&self) -> usize {
        self.q("select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'")
            .parse()
            .unwrap()
    }
}

pub fn dump(session: &Session, schema: &str) -> String {
    let tables = session
        .rows(&format!("select name from {schema}.vault_elements union select 'quarantine' order by 1"))
        .concat();
    let rows = |table: &String| {
        format!(
            "{table}\n{}\n",
            session.rows(&format!("select t::text from {schema}.\"{table}\" t order by 1")).concat().join("\n")
        )
    };
    tables.iter().map(rows).collect()
}
