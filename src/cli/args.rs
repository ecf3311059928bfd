//! The commands. Their doc comments are the help texts, and so are those of their arguments.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::commands::closing::{CloseArgs, ClosesArgs};
use super::commands::database::DbAction;
use super::commands::erase::EraseArgs;
use super::commands::exchange::ImportArgs;
use super::commands::ledger::LoadsArgs;
use super::commands::loading::{LoadArgs, RunArgs, UndoArgs};
use super::commands::maintenance::{MigrateArgs, RebuildArgs};
use super::commands::model::{CheckArgs, InitArgs};
use super::commands::questions::{BalanceArgs, DiffArgs, ExportArgs, HistoryArgs};
use super::commands::removal::{DropArgs, PurgeArgs};
use super::commands::status::{StatusArgs, Variables};
use super::commands::verify::VerifyArgs;
use super::common::Common;

const AFTER_HELP: &str = "\
Example:
  rawvault init --example sales && rawvault run

Exit status: 0 done or nothing to do; 1 data refused or a check failed; 2 wrong usage, model, \
login or grants; 3 database unreachable or busy, try again; 4 done, but something needs attention.";

/// A Data Vault 2.0 raw-vault loader for PostgreSQL
#[derive(Parser)]
#[command(name = "rawvault", version, max_term_width = 110, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Draft a model from sample files, or write a bundled example
    #[command(after_help = "Examples:
  rawvault init customers.csv orders.xlsx
  rawvault init --example sales")]
    Init(InitArgs),

    /// Validate the model, with no database
    #[command(after_help = "Example:\n  rawvault check --diagram")]
    Check(CheckArgs),

    /// Create or extend the tables; `load` and `run` do this by themselves
    #[command(after_help = "Example:\n  rawvault migrate --dry-run")]
    Migrate(MigrateArgs),

    /// Load one batch
    #[command(after_help = "Example:\n  rawvault load pos data/pos_2024-03-03.csv --dry-run")]
    Load(LoadArgs),

    /// Load every batch that is not in the ledger yet, oldest first
    #[command(after_help = "Example, for a crontab:\n  rawvault run -m /srv/vault")]
    Run(RunArgs),

    /// Give a table the history that it had elsewhere, such as in a dbt snapshot
    #[command(
        after_help = "Example:\n  rawvault import sat_customer --dbt-snapshot snapshots.customers"
    )]
    Import(ImportArgs),

    /// Bring a Delta Lake table for each table up to date, under the model's `publish`
    #[command(
        after_help = "Example, with `publish: { to: s3://lake/vault }` in the model:\n  rawvault publish"
    )]
    Publish,

    /// Show the ledger
    #[command(after_help = "Example:\n  rawvault loads pos --format json")]
    Loads(LoadsArgs),

    /// Show what was added, removed and changed
    #[command(after_help = "Example:\n  rawvault diff sale --from 2024-03-01 --to 2024-03-03")]
    Diff(DiffArgs),

    /// Say how each source is doing; exit status 4 if one needs attention
    #[command(after_help = "Example:\n  rawvault status --format json")]
    Status(StatusArgs),

    /// Sum a link or a satellite: the groups, their row count, then the sums
    #[command(after_help = "Example:
  rawvault balance sale --sum 'quantity * price' --by 'customer,month(sold_at)' --as-of 2024-03-02\
    ")]
    Balance(BalanceArgs),

    /// Record a period's totals, and report any later change to it
    #[command(after_help = "Example:\n  rawvault close posting --through 2024-01-31")]
    Close(CloseArgs),

    /// Show each close, reopening and acceptance, and how much has changed since
    #[command(after_help = "Example:\n  rawvault closes posting")]
    Closes(ClosesArgs),

    /// Show everything that the vault knows of one business key, in time order
    #[command(after_help = "Example:\n  rawvault history customer C001")]
    History(HistoryArgs),

    /// Give back a source's rows as they were at an instant
    #[command(after_help = "Example:\n  rawvault export pos --as-of 2024-03-02 --format csv")]
    Export(ExportArgs),

    /// Check the vault against its own rules and its ledger, or against a file
    #[command(after_help = "Examples:
  rawvault verify
  rawvault verify --against pos data/pos_2024-03-02.csv")]
    Verify(VerifyArgs),

    /// Take back a load, and restate what came after it
    #[command(after_help = "Example:\n  rawvault undo 6 --reason 'sent by mistake' --yes")]
    Undo(UndoArgs),

    /// Erase a person's values from all history, and keep the sums
    #[command(
        after_help = "Example:\n  rawvault erase customer C001 --reason 'request 17' --dry-run"
    )]
    Erase(EraseArgs),

    /// Take away all history before a date, and keep every later answer
    #[command(
        after_help = "Example:\n  rawvault purge --before 2020-01-01 --reason 'seven years' --dry-run"
    )]
    Purge(PurgeArgs),
    /// Drop a table that has left the model
    #[command(after_help = "Example:\n  rawvault drop sat_old --yes")]
    Drop(DropArgs),
    /// Write a table anew, with what depends on it; surrogate keys stay
    #[command(after_help = "Example:\n  rawvault rebuild customer")]
    Rebuild(RebuildArgs),

    /// Write report.html, a page about the vault; or with -o FILE.xlsx, the auditor's workbook
    #[command(after_help = "Example:\n  rawvault report -o vault.html")]
    Report(Variables),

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
    #[command(after_help = "Example:
  rawvault completions bash > ~/.local/share/bash-completion/completions/rawvault")]
    Completions { shell: clap_complete::Shell },

    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Example:\n  rawvault man ~/.local/share/man/man1")]
    Man { folder: Option<PathBuf> },
}
