//! The command line's grammar. Its comments are the help texts.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::value::Ldts;
use crate::value::time::Span;

/// A Data Vault 2.0 raw-vault loader for PostgreSQL
#[derive(Parser)]
#[command(
    name = "rawvault",
    version,
    max_term_width = 110,
    after_help = "Example:
  rawvault init --example sales && rawvault run

Exit status: 0 done or nothing to do; 1 data refused or a check failed; 2 wrong usage, model, login or grants; 3 database unreachable or busy, try again; 4 done, but something needs attention."
)]
pub struct Cli {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// The model: a YAML file, or a folder of them
    #[arg(short, long, global = true, value_name = "PATH", default_value = ".")]
    pub model: PathBuf,
    /// The database, as for psql. Default: the PG* variables, or else a private one
    #[arg(long, global = true, value_name = "URL", env = "RAWVAULT_DB", hide_env_values = true)]
    pub db: Option<String>,
    /// How results are printed
    #[arg(long, global = true, value_enum, default_value = "table")]
    pub format: Format,
    /// Threads that parse, hash and compare. Default: one for each core
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,
    /// Memory for rows, such as 2GB; past it they spill to TMPDIR. Default: 1GB
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub memory: Option<usize>,
    /// How long to wait for another load, such as 30s. Default: 5min
    #[arg(long, global = true, value_name = "TIME")]
    pub lock_timeout: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Draft a model from sample files, or write a bundled example
    #[command(after_help = "Examples:\n  rawvault init customers.csv orders.xlsx\n  rawvault init --example sales")]
    Init {
        /// Sample files: delimited text, Excel, Parquet or JSON Lines
        #[arg(value_name = "FILE", required_unless_present = "example")]
        files: Vec<PathBuf>,
        /// An example's name: sales, scd_types, employees, zipper, joined or willibald
        #[arg(long, value_name = "NAME", conflicts_with = "files")]
        example: Option<String>,
    },
    /// Validate the model, with no database
    #[command(after_help = "Example:\n  rawvault check --diagram")]
    Check {
        /// Print the model as a Mermaid diagram
        #[arg(long)]
        diagram: bool,
    },
    /// Create or extend the tables; `load` and `run` do this by themselves
    #[command(after_help = "Example:\n  rawvault migrate --dry-run")]
    Migrate {
        /// Print the SQL, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Load one batch
    #[command(after_help = "Example:\n  rawvault load pos data/pos_2024-03-03.csv --dry-run")]
    Load {
        source: String,
        /// The batch's files; - is standard input, and INPUT=FILE is for one of the source's `inputs`
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// The load date; UTC if it names no zone. Default: {ldts} in the path, or else the server's clock
        #[arg(long, value_name = "T")]
        ldts: Option<Ldts>,
        #[command(flatten)]
        partial: Partial,
        /// Show what would be written, and roll it back
        #[arg(long)]
        dry_run: bool,
        /// Take a snapshot that is empty, or has less than half of the live rows
        #[arg(long)]
        allow_shrink: bool,
        /// Take a load date that is more than two days ahead
        #[arg(long)]
        allow_future: bool,
    },
    /// Load every batch that is not in the ledger yet, oldest first
    #[command(after_help = "Example, for a crontab:\n  rawvault run -m /srv/vault")]
    Run {
        /// A variable for paths and query parameters
        #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
        variables: Vec<(String, String)>,
        /// First replay the ledger's files into an element that was added later
        #[arg(long, value_name = "NAME", conflicts_with = "dry_run")]
        backfill: Vec<String>,
        /// Show what would be loaded, skipped and refused, and roll it back
        #[arg(long)]
        dry_run: bool,
        /// Take load dates that are more than two days ahead
        #[arg(long)]
        allow_future: bool,
    },
    /// Show the ledger
    #[command(after_help = "Example:\n  rawvault loads pos --format json")]
    Loads {
        /// Only this source's entries
        source: Option<String>,
        /// Show the batches that were refused, and why
        #[arg(long)]
        refused: bool,
    },
    /// Show what was added, removed and changed
    #[command(after_help = "Example:\n  rawvault diff sale --from 2024-03-01 --to 2024-03-03")]
    Diff {
        /// A link, satellite, reference or hub
        name: String,
        /// By this load. Default: the newest
        #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
        load: Option<i64>,
        /// Against the state as of this instant
        #[arg(long, value_name = "T")]
        from: Option<Ldts>,
        /// The state as of this instant. Default: now
        #[arg(long, value_name = "T")]
        to: Option<Ldts>,
        /// The columns on which a removed and an added row must agree to be one change. Default: hubs and key
        #[arg(long = "match", value_name = "COLUMNS", value_delimiter = ',')]
        matched: Vec<String>,
    },
    /// Sum a counter link: the groups, their row count, then the sums
    #[command(
        after_help = "Example:\n  rawvault balance sale --sum 'quantity * price' --by 'customer,month(sold_at)' --as-of 2024-03-02"
    )]
    Balance {
        link: String,
        /// A column, or arithmetic on columns with + - * / and brackets
        #[arg(long = "sum", value_name = "EXPR", value_delimiter = ',', allow_hyphen_values = true)]
        sums: Vec<String>,
        /// Hubs, columns, or day(COLUMN), month(COLUMN), year(COLUMN)
        #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
        by: Vec<String>,
        /// As of this instant. Default: now
        #[arg(long, visible_alias = "to", value_name = "T")]
        as_of: Option<Ldts>,
        /// Show opening, added, reversed and closing since this instant
        #[arg(long, value_name = "T")]
        from: Option<Ldts>,
    },
    /// Show everything that the vault knows of one business key, in time order
    #[command(after_help = "Example:\n  rawvault history customer C001")]
    History {
        hub: String,
        /// A value for each part of the hub's key; '' is NULL
        #[arg(required = true, allow_negative_numbers = true)]
        key: Vec<String>,
    },
    /// Give back a source's rows as they were at an instant
    #[command(after_help = "Example:\n  rawvault export pos --as-of 2024-03-02 --format csv")]
    Export {
        source: String,
        /// Default: now
        #[arg(long, value_name = "T")]
        as_of: Option<Ldts>,
        /// Only these columns
        #[arg(long, value_delimiter = ',')]
        columns: Vec<String>,
    },
    /// Check the vault against its own rules and its ledger, or against a file
    #[command(after_help = "Examples:\n  rawvault verify\n  rawvault verify --against pos data/pos_2024-03-02.csv")]
    Verify {
        /// A chain head from an earlier verify, which the ledger must still pass through
        #[arg(long, value_name = "HASH", conflicts_with = "against")]
        head: Option<String>,
        /// Reconcile a source's files with the vault
        #[arg(long, num_args = 1.., value_names = ["SOURCE", "FILE"])]
        against: Vec<PathBuf>,
        /// With --against: the vault as of this instant. Default: {ldts} in the path, or else now
        #[arg(long, value_name = "T", requires = "against")]
        as_of: Option<Ldts>,
        #[command(flatten)]
        partial: Partial,
    },
    /// Take back a source's newest load
    #[command(after_help = "Example:\n  rawvault undo 6 --yes")]
    Undo {
        /// Its number in the ledger
        load: i64,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Compute a dimension, PIT or bridge anew; surrogate keys stay
    #[command(after_help = "Example:\n  rawvault rebuild customer")]
    Rebuild { name: String },
    /// Write one self-contained HTML page about the vault
    #[command(after_help = "Example:\n  rawvault report -o vault.html")]
    Report {
        /// Where to; - is standard output
        #[arg(short, long, value_name = "FILE", default_value = "report.html")]
        output: PathBuf,
    },
    /// Run SQL in one transaction, with the vault's schema first in the path
    #[command(after_help = "Example:\n  rawvault sql 'select sum(counter * price) from link_sale'")]
    Sql { query: String },
    /// Start or stop the model's private database, or print its URL
    #[command(after_help = "Example:\n  psql \"$(rawvault db url)\"")]
    Db { action: DbAction },
    /// Print the model's JSON Schema, for editors
    #[command(after_help = "Example:\n  rawvault schema > rawvault.schema.json")]
    Schema,
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  rawvault completions bash > ~/.local/share/bash-completion/completions/rawvault"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Example:\n  rawvault man ~/.local/share/man/man1")]
    Man { folder: Option<PathBuf> },
}

#[derive(Args)]
pub struct Partial {
    /// The half-open range of the source's window column that the batch is complete for
    #[arg(long, value_name = "A..B", allow_hyphen_values = true)]
    pub window: Option<String>,
    /// A scope that the batch covers although it has no rows of it
    #[arg(long = "scope", value_name = "COLUMN=VALUE", value_parser = pair)]
    pub scopes: Vec<(String, String)>,
    /// A variable for paths and query parameters
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
    pub variables: Vec<(String, String)>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DbAction {
    Url,
    Start,
    Stop,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write it as NAME=VALUE")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let (number, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let shift = ["k", "m", "g"].iter().position(|prefix| {
        ["", "b", "ib"].iter().any(|rest| unit.trim().eq_ignore_ascii_case(&format!("{prefix}{rest}")))
    });
    let bytes =
        number.parse::<usize>().ok().zip(shift).and_then(|(number, shift)| number.checked_mul(1 << (10 * (shift + 1))));
    bytes.filter(|&bytes| bytes > 0).ok_or("write a whole number and KB, MB or GB, such as 512MB")
}
