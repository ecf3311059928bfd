//! A model folder with a database, and the command line to work on them.

use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;

use super::harness::{day, wait_until};
use super::own_server;
use super::run::{Run, rawvault};
use super::server::{Database, Session};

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
        World {
            database: Some(database),
            ..world
        }
    }

    pub fn at(url: &str, model: &str) -> World {
        let world = World {
            folder: own_server::open_folder(),
            url: url.into(),
            session: Session::new(url),
            database: None,
        };
        if !model.is_empty() {
            world.write("model.yml", model);
        }
        world
    }

    /// For `init`.
    pub fn without_model() -> World {
        let world = World::new("");

        std::fs::remove_file(world.path("model.yml")).ok();
        world
    }

    pub fn example(name: &str) -> World {
        let world = World::new("");
        world.run(&format!("init --example {name}")).ok();
        world
    }

    pub fn database_name(&self) -> String {
        self.database.as_ref().unwrap().name.clone()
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
        command
            .env("RAWVAULT_DB", &self.url)
            .args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// A result as one line of CSV, with rows parted by ` / `.
    #[track_caller]
    pub fn csv(&self, arguments: &str) -> String {
        self.csv_with(arguments, &[])
    }

    /// The same, with further arguments that may have spaces.
    #[track_caller]
    pub fn csv_with(&self, arguments: &str, more: &[&str]) -> String {
        let run = Run::of(self.command(arguments).args(more).args(["--format", "csv"]));

        Vec::from_iter(run.ok().lines()).join(" / ")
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

    /// The model's tables, without what depends on the order in which batches came.
    pub fn history(&self) -> String {
        history(&self.session, "vault")
    }

    /// The [`World::history`] of some tables.
    pub fn history_of(&self, tables: &[String]) -> String {
        history_of(&self.session, "vault", tables)
    }

    /// The tables that any model has given the vault.
    pub fn tables(&self) -> Vec<String> {
        tables(&self.session, "vault")
    }

    /// The [`World::dump`], and the number of loads.
    pub fn state(&self) -> String {
        self.dump() + &self.q("select count(*) from loads")
    }

    /// Starts a command, and returns once it waits for the lock that the returned session holds on
    /// `table`.
    pub fn stall(&self, table: &str, command: &mut Command) -> (Child, Session) {
        let holder = Session::new(&self.url);

        holder.rows(&format!("begin; lock table {table} in exclusive mode"));
        let child = command.spawn().unwrap();
        wait_until("the command waits for its lock", || self.waiting() > 0);
        (child, holder)
    }

    pub fn waiting(&self) -> usize {
        self.q(
            "select count(*) from pg_stat_activity where datname = current_database() \
             and wait_event_type = 'Lock'",
        )
        .parse()
        .unwrap()
    }
}

pub fn dump(session: &Session, schema: &str) -> String {
    let tables =
        format!("select name from {schema}.vault_elements union select 'quarantine' order by 1");

    list_rows(session, schema, &session.rows(&tables).concat(), "t")
}

/// Every row of every table in a schema, with the journal's blocks decompressed.
pub fn everything(session: &Session, schema: &str) -> String {
    let tables =
        format!("select tablename from pg_tables where schemaname = '{schema}' order by 1");
    let mut text = list_rows(session, schema, &session.rows(&tables).concat(), "t");

    let blocks = format!("select encode(data, 'hex') from {schema}.journal_blocks order by 1");
    for block in session.rows(&blocks).concat() {
        let bytes = zstd::decode_all(&hex::decode(block).unwrap()[..]).unwrap();
        text += &String::from_utf8_lossy(&bytes);
    }
    text
}

pub fn history(session: &Session, schema: &str) -> String {
    history_of(session, schema, &tables(session, schema))
}

fn tables(session: &Session, schema: &str) -> Vec<String> {
    session
        .rows(&format!(
            "select name from {schema}.vault_elements order by 1"
        ))
        .concat()
}

fn history_of(session: &Session, schema: &str, tables: &[String]) -> String {
    list_rows(
        session,
        schema,
        tables,
        "(to_jsonb(t.*) - 'load_id' - 'sk')",
    )
}

/// Each table's name, and below it its rows in order. `row` is the SQL for what to show of a row `t`.
fn list_rows(session: &Session, schema: &str, tables: &[String], row: &str) -> String {
    let mut text = String::new();

    for table in tables {
        let query = format!("select {row}::text from {schema}.\"{table}\" t order by 1");
        let rows = session.rows(&query).concat();
        text += &format!("{table}\n{}\n", rows.join("\n"));
    }

    text
}
