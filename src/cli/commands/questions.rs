//! `diff`, `balance`, `history`, `export`, `report` and `sql`.

use std::path::{Path, PathBuf};

use clap::Args;
use rawvault::{Balance, Diff, Export, History, Ldts};

use crate::cli::common::Common;
use crate::cli::exit::{Failure, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::say;

#[derive(Args)]
struct KnownAt {
    /// Answer as the vault did right after this entry of the ledger
    #[arg(long = "known-at", value_name = "LOAD")]
    entry: Option<i64>,
}

#[derive(Args)]
pub struct DiffArgs {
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

    /// The columns on which a removed and an added row must agree to be one change. Default: hubs
    /// and key
    #[arg(long = "match", value_name = "COLUMNS", value_delimiter = ',')]
    matched: Vec<String>,

    #[command(flatten)]
    known_at: KnownAt,
}

pub fn diff(common: &Common, args: DiffArgs, out: &mut Printer) -> Result<()> {
    let mut question = Diff::of(&args.name)
        .load(args.load)
        .from(args.from)
        .to(args.to)
        .known_at(args.known_at.entry);
    for column in &args.matched {
        question = question.matching(column);
    }

    common.open()?.diff(&question, out)?;
    Ok(())
}

#[derive(Args)]
pub struct BalanceArgs {
    link: String,

    /// A column, or arithmetic on columns with + - * / and brackets
    #[arg(long = "sum", value_name = "EXPR")]
    #[arg(value_delimiter = ',', allow_hyphen_values = true)]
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

    #[command(flatten)]
    known_at: KnownAt,
}

pub fn balance(common: &Common, args: BalanceArgs, out: &mut Printer) -> Result<()> {
    let mut question = Balance::of(&args.link)
        .as_of(args.as_of)
        .from(args.from)
        .known_at(args.known_at.entry);
    for sum in &args.sums {
        question = question.sum(sum);
    }
    for group in &args.by {
        question = question.by(group);
    }

    common.open()?.balance(&question, out)?;
    Ok(())
}

#[derive(Args)]
pub struct HistoryArgs {
    hub: String,

    /// A value for each part of the hub's key; '' is NULL
    #[arg(required = true, allow_negative_numbers = true)]
    key: Vec<String>,
}

pub fn history(common: &Common, args: HistoryArgs, out: &mut Printer) -> Result<()> {
    let question = History::of(&args.hub, args.key);

    common.open()?.history(&question, out)?;
    Ok(())
}

#[derive(Args)]
pub struct ExportArgs {
    source: String,

    /// Default: now
    #[arg(long, value_name = "T")]
    as_of: Option<Ldts>,

    /// Only these columns
    #[arg(long, value_delimiter = ',')]
    columns: Vec<String>,

    #[command(flatten)]
    known_at: KnownAt,
}

pub fn export(common: &Common, args: ExportArgs, out: &mut Printer) -> Result<()> {
    let mut question = Export::of(&args.source)
        .as_of(args.as_of)
        .known_at(args.known_at.entry);
    for column in &args.columns {
        question = question.column(column);
    }

    out.keep_values_exact();
    common.open()?.export_into(&question, out)?;
    Ok(())
}

#[derive(Args)]
pub struct ReportArgs {
    /// Where to; - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
}

pub fn report(common: &Common, args: ReportArgs, out: &mut Printer) -> Result<()> {
    let page = common.open()?.report()?;
    let path = &args.output;

    if path == Path::new("-") {
        out.text(page)?;
    } else {
        std::fs::write(path, page).map_err(|error| Failure::unwritable(path, error))?;
        say(format!("wrote {}", path.display()));
    }

    Ok(())
}

pub fn sql(common: &Common, statements: &str, out: &mut Printer) -> Result<()> {
    out.keep_values_exact();
    common.open()?.sql_into(statements, out)?;
    Ok(())
}
