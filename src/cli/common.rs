//! The options of every command, and the vault that they name.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use rawvault::{Cluster, Model, Options, Vault};

use super::exit::{Failure, Result};
use super::output::Format;
use super::signals;
use super::terminal::{say, show_progress};

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// The model: a YAML file, or a folder of them
    #[arg(short, long, global = true, value_name = "PATH", default_value = ".")]
    pub model: PathBuf,

    /// The database, as for psql. Default: the model's, the PG* variables, or else a private one
    #[arg(long, global = true, value_name = "URL")]
    #[arg(env = "RAWVAULT_DB", hide_env_values = true)]
    db: Option<String>,

    /// The vault's schema, in place of the model's
    #[arg(long, global = true, value_name = "NAME")]
    schema: Option<String>,

    /// How results are printed. Default: as the ending of -o says, or else table
    #[arg(long, global = true, value_enum)]
    format: Option<Format>,

    /// Write the result to this file; - is standard output
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Threads that parse, hash and compare. Default: one for each core
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,

    /// Memory for rows, such as 2GB; past it they spill to TMPDIR. Default: 1GB
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,

    /// How long to wait for another load, such as 30s. Default: 5min
    #[arg(long, global = true, value_name = "TIME", value_parser = rawvault::parse_duration)]
    lock_timeout: Option<Duration>,

    /// Show each step and SQL statement with its time, on standard error
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

impl Common {
    pub fn format(&self) -> Format {
        let ending = self.output.as_deref().and_then(Path::extension);
        let of_ending = ending.and_then(|ending| Format::from_str(ending.to_str()?, true).ok());

        self.format.or(of_ending).unwrap_or(Format::Table)
    }

    /// The file that results go to, unless that is standard output.
    pub fn output_file(&self) -> Option<PathBuf> {
        self.output.clone().filter(|path| path != Path::new("-"))
    }

    pub fn options(&self) -> Options {
        let default = Options::default();

        Options {
            threads: self.threads.map_or(default.threads, usize::from),
            memory: self.memory.unwrap_or(default.memory),
            lock_timeout: self.lock_timeout.unwrap_or(default.lock_timeout),
            ..default
        }
    }

    pub fn model(&self) -> Result<Model> {
        let model = Model::open(&self.model)?;

        Ok(match &self.schema {
            Some(schema) => model.in_schema(schema)?,
            None => model,
        })
    }

    /// Opens the vault. From here on, a signal cancels what runs on its server.
    pub fn open(&self) -> Result<Vault> {
        let model = self.model()?;
        let connection = self.connection(&model)?;
        signals::watch()?;

        let vault = Vault::open(model, &connection, self.options())?;
        Ok(vault.on_progress(show_progress))
    }

    fn connection(&self, model: &Model) -> Result<String> {
        match &self.db {
            // An unset variable in a script must not send its loads to some other database.
            Some(db) if db.trim().is_empty() => Err(Failure::usage(
                "--db or RAWVAULT_DB is empty; give it a URL, or unset it",
            )),
            Some(db) => Ok(db.clone()),
            None if let Some(database) = model.database()? => Ok(database),
            None if rawvault::environment_names_database() => Ok(String::new()),
            None => {
                let cluster = Cluster::for_model(model.folder())?;
                start_private_database(&cluster)?;
                Ok(cluster.url())
            }
        }
    }
}

/// Starts it unless it is running, and tells the user where it is.
pub fn start_private_database(cluster: &Cluster) -> Result<()> {
    let data = cluster.data();
    let data = data.display();

    if cluster.start()? {
        say(format!(
            "started a private database in {data}; `rawvault db stop` stops it"
        ));
        say(
            "pg_dump of `rawvault db url` moves the vault to a server; docs/operations.md has the \
             steps",
        );
    } else {
        say(format!("using the private database in {data}"));
    }

    Ok(())
}

/// Reads a size such as `512MB` as bytes.
fn parse_size(text: &str) -> Result<usize, &'static str> {
    const ADVICE: &str = "write a whole number and KB, MB or GB, such as 512MB";

    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let number: usize = number.parse().map_err(|_| ADVICE)?;

    let unit_bytes = match unit.trim().to_ascii_lowercase().as_str() {
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        _ => return Err(ADVICE),
    };

    match number.checked_mul(unit_bytes) {
        Some(0) | None => Err(ADVICE),
        Some(bytes) => Ok(bytes),
    }
}
