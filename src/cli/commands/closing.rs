//! `close`.

use clap::Args;
use rawvault::{Answer, Heading};

use crate::cli::common::Common;
use crate::cli::exit::Result;
use crate::cli::output::Printer;

#[derive(Args)]
pub struct CloseArgs {
    /// A link that has a `period`
    link: String,

    /// The period's last day
    #[arg(long, value_name = "DATE")]
    through: String,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn close(common: &Common, args: CloseArgs, out: &mut Printer) -> Result<()> {
    let closed = common
        .open()?
        .close(&args.link, &args.through, args.reason.as_deref())?;

    let mut headings = vec![
        Heading::number("load_id"),
        Heading::text("table"),
        Heading::text("through"),
    ];
    let mut cells = vec![closed.load_id.to_string(), closed.table, closed.through];
    for (name, total) in closed.totals {
        headings.push(Heading::number(&name));
        cells.push(total);
    }

    out.begin(&headings)?;
    out.row(&Vec::from_iter(
        cells.iter().map(|cell| Some(cell.as_str())),
    ))?;
    Ok(())
}
