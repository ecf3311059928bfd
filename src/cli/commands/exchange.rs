//! `import` and `publish`.

use clap::Args;
use rawvault::{Answer, Heading, Import};

use super::summary::Summary;
use crate::cli::common::Common;
use crate::cli::exit::{Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::say;

#[derive(Args)]
pub struct ImportArgs {
    /// A satellite, a reference or a link
    table: String,

    /// Gives the table's business keys and columns, `ldts`, and optionally `rsrc` and `deleted` or `counter`
    #[arg(long, value_name = "SQL", required_unless_present = "dbt_snapshot")]
    query: Option<String>,

    /// A table that `dbt snapshot` has written, or a query on one in brackets
    #[arg(long, value_name = "RELATION", conflicts_with = "query")]
    dbt_snapshot: Option<String>,

    /// The server that has the old history. Default: the vault's database
    #[arg(long, value_name = "URL")]
    connection: Option<String>,

    /// Show what would be written, and roll it back
    #[arg(long)]
    dry_run: bool,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn import(common: &Common, args: ImportArgs, out: &mut Printer) -> Result<Outcome> {
    let import = match &args.dbt_snapshot {
        Some(relation) => Import::dbt_snapshot(&args.table, relation),
        None => Import::query(&args.table, &args.query.unwrap_or_default()),
    };
    let import = import
        .connection(args.connection.as_deref())
        .reason(args.reason.as_deref())
        .dry_run(args.dry_run);

    let mut summary = Summary::default();
    summary.add_batch(&common.open()?.import(&import)?);
    summary.print(out)
}

pub fn publish(common: &Common, out: &mut Printer) -> Result<()> {
    let published = common.open()?.publish()?;
    published.notes.iter().for_each(say);
    say(format!("the tables in {} are up to date", published.to));

    let mut headings = vec![Heading::text("table")];
    headings.extend(["version", "rows", "rows_written"].map(Heading::number));
    out.begin(&headings)?;

    for table in &published.tables {
        let [version, rows, rows_written] =
            [table.version, table.rows, table.rows_written].map(|number| number.to_string());
        out.filled_row([&table.table, &version, &rows, &rows_written])?;
    }
    Ok(())
}
