//! `init`, `check` and `schema`, which need no database.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use rawvault::{Answer, Heading, Model, draft};

use crate::cli::common::Common;
use crate::cli::exit::{Failure, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::{count, say};

#[derive(Args)]
pub struct InitArgs {
    /// Sample files: delimited text, workbooks, Parquet or JSON
    #[arg(value_name = "FILE", required_unless_present_any = ["example", "from"])]
    files: Vec<PathBuf>,

    /// An example's name: sales, general_ledger, scd_types, employees, zipper, joined, debezium or willibald
    #[arg(long, value_name = "NAME", conflicts_with = "files")]
    example: Option<String>,

    /// A PostgreSQL or MySQL database, whose tables become the sources
    #[arg(long, value_name = "URL", conflicts_with_all = ["files", "example"])]
    from: Option<String>,

    /// The samples' encoding, such as windows-1252. Default: UTF-8
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// The character between fields, or tab. Default: told from the first rows
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,

    /// With none, quotes are plain characters. With '"', a quoted cell may hold whole rows
    #[arg(long, value_name = "QUOTE")]
    quote: Option<String>,

    /// The character that escapes a quote inside a quoted cell, such as '\'
    #[arg(long, value_name = "CHARACTER")]
    escape: Option<String>,

    /// The worksheet to read. Default: the one with the widest header
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

    /// The first row is data
    #[arg(long)]
    no_header: bool,

    /// The table for a file's rows. Default: a counter link if it has amounts or no key
    #[arg(long, value_enum)]
    kind: Option<TableKind>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TableKind {
    Counter,
    Satellite,
}

impl InitArgs {
    fn settings(&self) -> draft::Settings {
        let mut settings = draft::Settings::default();

        settings.encoding.clone_from(&self.encoding);
        settings.delimiter.clone_from(&self.delimiter);
        settings.quote.clone_from(&self.quote);
        settings.escape.clone_from(&self.escape);
        settings.sheet.clone_from(&self.sheet);
        settings.lacks_header = self.no_header;
        settings.kind = self.kind.map(|kind| match kind {
            TableKind::Counter => draft::Kind::Counter,
            TableKind::Satellite => draft::Kind::Satellite,
        });
        settings
    }
}

pub fn init(common: &Common, args: InitArgs) -> Result<()> {
    let place = &common.model;
    let next_command = if place == Path::new(".") {
        "rawvault run".into()
    } else {
        format!("rawvault -m {} run", place.display())
    };

    if let Some(name) = &args.example {
        draft::from_example(name, place)?;
        say(format!(
            "wrote the example `{name}`; read model.yml, then load it with `{next_command}`"
        ));
    } else {
        let draft = match &args.from {
            Some(connection) => draft::from_database(connection, place, &common.options())?,
            None => draft::from_samples(&args.files, place, &args.settings(), &common.options())?,
        };
        for note in &draft.notes {
            say(note);
        }
        say(format!(
            "wrote {}; check its deliveries and keys, then load it with `{next_command}`",
            draft.path.display()
        ));
    }

    Ok(())
}

#[derive(Args)]
pub struct CheckArgs {
    /// Print the model as a Mermaid diagram
    #[arg(long)]
    diagram: bool,

    /// Print a sources.yml for dbt
    #[arg(long, conflicts_with = "diagram")]
    dbt: bool,
    /// Say what each change from this older model would do; exit status 2 if one needs `rebuild`
    #[arg(long, value_name = "OLD", conflicts_with_all = ["diagram", "dbt"])]
    against: Option<PathBuf>,
}

pub fn check(common: &Common, args: CheckArgs, out: &mut Printer) -> Result<()> {
    let model = common.model()?;
    if let Some(old) = &args.against {
        return check_against(&model, &Model::open(old)?, out);
    }
    if args.dbt {
        out.text(model.dbt_sources())?;
        return Ok(());
    }
    if args.diagram {
        out.text(model.mermaid())?;
        return Ok(());
    }

    let tables = model.table_outlines();
    out.begin(&["table", "kind", "from"].map(Heading::text))?;
    for table in &tables {
        out.filled_row([&table.table, table.kind, &table.from.join(", ")])?;
    }

    let sources = model.source_outlines();
    for source in &sources {
        if !source.unused_columns.is_empty() {
            say(format!(
                "source `{}` reads {}, which no table keeps",
                source.name,
                source.unused_columns.join(", ")
            ));
        }
    }

    say(format!(
        "the model is valid: {}, {}",
        count(sources.len() as u64, "source"),
        count(tables.len() as u64, "table")
    ));
    Ok(())
}

fn check_against(model: &Model, old: &Model, out: &mut Printer) -> Result<()> {
    let changes = model.changes_from(old)?;

    out.begin(&["subject", "result", "change"].map(Heading::text))?;
    for change in &changes {
        let result = if change.is_refused { "refused" } else { "ok" };
        out.filled_row([&change.subject, result, &change.description])?;
    }

    match changes.iter().filter(|change| change.is_refused).count() as u64 {
        0 if changes.is_empty() => say("no table changes"),
        0 => say("`rawvault migrate` makes these changes"),
        refused => {
            return Err(Failure::usage(format!(
                "`rawvault migrate` would refuse {}, which may need a rebuild",
                count(refused, "table")
            )));
        }
    }
    Ok(())
}

pub fn schema(out: &mut Printer) -> Result<()> {
    out.text(Model::json_schema())?;
    Ok(())
}
