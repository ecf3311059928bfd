//! `diff`, `balance`, `history`, `export` and `sql`.

use clap::{Args, ValueEnum, value_parser};
use rawvault::{Balance, Change, Diff, Every, Export, History, Ldts};

use crate::cli::common::Common;
use crate::cli::exit::Result;
use crate::cli::output::Printer;

#[derive(Args)]
struct KnownAt {
    /// Answer as the vault did right after this entry of the ledger
    #[arg(long = "known-at", value_name = "LOAD")]
    entry: Option<i64>,
}

#[derive(Args)]
struct Where {
    /// Only the rows that meet this condition, such as "account between '4000' and '4999'"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,
}

impl Where {
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.conditions.iter().map(String::as_str)
    }
}

#[derive(Args)]
struct Sums {
    /// Measures, columns, or arithmetic on them. Default: the link's measures
    #[arg(long = "sum", value_name = "EXPR", allow_hyphen_values = true)]
    lists: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Step {
    Day,
    Week,
    Month,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Added,
    Removed,
    Changed,
}

/// The items of lists such as `price,round(tax, 2)`. A comma in brackets or quotes parts nothing.
fn items(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| {
        let mut depth = 0;
        let mut is_quoted = false;

        list.split(move |character| {
            match character {
                '\'' => is_quoted = !is_quoted,
                '(' if !is_quoted => depth += 1,
                ')' if !is_quoted => depth -= 1,
                _ => {}
            }
            character == ',' && depth == 0 && !is_quoted
        })
    })
}

#[derive(Args)]
struct SinceCloseFlag {
    /// What has changed in closed days since each was closed, or since the close in entry N
    #[arg(long = "since-close", value_name = "N", num_args = 0..=1, require_equals = true)]
    close: Option<Option<i64>>,
}

#[derive(Args)]
pub struct DiffArgs {
    /// A link, satellite, reference or hub
    name: String,

    /// By this load. Default: the one with the latest load date
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
    load: Option<i64>,

    /// Against the state as of this instant
    #[arg(long, value_name = "T", value_parser = Ldts::as_of)]
    from: Option<Ldts>,

    /// The state as of this instant. Default: now
    #[arg(long, value_name = "T", value_parser = Ldts::as_of)]
    to: Option<Ldts>,

    /// The columns on which a removed and an added row must agree to be one change. Default: the
    /// link's `match`, or its hubs and `key`
    #[arg(long = "match", value_name = "COLUMNS", value_delimiter = ',')]
    matched: Vec<String>,

    /// Load by load, with `ldts` and `load_id` as the first columns. Default range: all loads
    #[arg(long)]
    each_load: bool,

    /// Only lines of these kinds
    #[arg(long, value_enum, value_name = "KINDS", value_delimiter = ',')]
    only: Vec<Kind>,

    /// Only the lines whose first net is furthest from zero
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    top: Option<u32>,

    #[command(flatten)]
    since_close: SinceCloseFlag,

    #[command(flatten)]
    sums: Sums,

    #[command(flatten)]
    filter: Where,

    #[command(flatten)]
    known_at: KnownAt,
}

pub fn diff(common: &Common, args: DiffArgs, out: &mut Printer) -> Result<()> {
    let mut question = Diff::of(&args.name)
        .load(args.load)
        .from(args.from)
        .to(args.to)
        .each_load(args.each_load)
        .top(args.top.map(|lines| lines as usize))
        .since_close(args.since_close.close.is_some())
        .since_close_of(args.since_close.close.flatten())
        .known_at(args.known_at.entry);
    for kind in args.only {
        question = question.only(match kind {
            Kind::Added => Change::Added,
            Kind::Removed => Change::Removed,
            Kind::Changed => Change::Changed,
        });
    }
    for column in &args.matched {
        question = question.matching(column);
    }
    question = items(&args.sums.lists).fold(question, Diff::sum);
    question = args.filter.texts().fold(question, Diff::filter);

    common.open()?.diff(&question, out)?;
    Ok(())
}

#[derive(Args)]
pub struct BalanceArgs {
    /// A counter or transactional link, a satellite or a reference
    name: String,

    #[command(flatten)]
    sums: Sums,

    /// Hubs, columns, SATELLITE.COLUMN, or expressions such as month(COLUMN) and fiscal_quarter(COLUMN)
    #[arg(long, value_name = "COLUMNS")]
    by: Vec<String>,

    /// A column for each value of this group. With `as_of`, one for each instant of --every, or else for each load date
    #[arg(long, value_name = "COLUMN")]
    across: Option<String>,

    /// A last line with the totals, for each unit
    #[arg(long)]
    totals: bool,

    #[command(flatten)]
    filter: Where,

    /// As of this instant; a date is its end. Default: now, or for a series the day of the newest load
    #[arg(long, visible_alias = "to", value_name = "T", value_parser = Ldts::as_of)]
    as_of: Option<Ldts>,

    /// Show opening, added, reversed, closing and net since this instant
    #[arg(long, value_name = "T", value_parser = Ldts::as_of)]
    from: Option<Ldts>,

    /// A series of balances from --from to --to, with both of them
    #[arg(long, value_enum, value_name = "STEP")]
    every: Option<Step>,

    /// Only the groups whose first sum, or with --from its net, is furthest from zero
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    top: Option<u32>,

    #[command(flatten)]
    since_close: SinceCloseFlag,

    #[command(flatten)]
    known_at: KnownAt,
}

pub fn balance(common: &Common, args: BalanceArgs, out: &mut Printer) -> Result<()> {
    let every = args.every.map(|step| match step {
        Step::Day => Every::Day,
        Step::Week => Every::Week,
        Step::Month => Every::Month,
    });

    let mut question = Balance::of(&args.name)
        .as_of(args.as_of)
        .from(args.from)
        .every(every)
        .totals(args.totals)
        .top(args.top.map(|groups| groups as usize))
        .since_close(args.since_close.close.is_some())
        .since_close_of(args.since_close.close.flatten())
        .known_at(args.known_at.entry);
    question = items(&args.sums.lists).fold(question, Balance::sum);
    question = items(&args.by).fold(question, Balance::by);
    if let Some(group) = &args.across {
        question = question.across(group);
    }
    question = args.filter.texts().fold(question, Balance::filter);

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
    #[arg(long, value_name = "T", value_parser = Ldts::as_of)]
    as_of: Option<Ldts>,

    /// Only these columns
    #[arg(long, value_delimiter = ',')]
    columns: Vec<String>,

    #[command(flatten)]
    filter: Where,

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
    question = args.filter.texts().fold(question, Export::filter);

    out.keep_values_exact();
    common.open()?.export_into(&question, out)?;
    Ok(())
}

pub fn sql(common: &Common, statements: &str, out: &mut Printer) -> Result<()> {
    out.keep_values_exact();
    common.open()?.sql_into(statements, out)?;
    Ok(())
}
