//! `close` and `closes`.

use clap::Args;
use rawvault::{Answer, ClosedPeriod, Heading};

use crate::cli::common::Common;
use crate::cli::exit::{Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::say;

#[derive(Args)]
pub struct CloseArgs {
    /// A link that has a `period`
    link: String,

    /// The period's last day
    #[arg(long, value_name = "DATE", required_unless_present = "accept")]
    through: Option<String>,

    /// List what has changed in closed days, and compare them with today from now on
    #[arg(long, requires = "reason")]
    accept: bool,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn close(common: &Common, args: CloseArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;
    let reason = args.reason.as_deref();

    let closed = match args.through.as_deref() {
        Some(through) if !args.accept => {
            let closed = vault.close(&args.link, through, reason)?;
            show_totals(&closed, out)?;
            closed
        }
        through => {
            let closed =
                vault.accept_changes(&args.link, through, reason.unwrap_or_default(), out)?;
            say(format!(
                "entry {} has accepted the changes to {} through {}",
                closed.load_id, closed.table, closed.through
            ));
            closed
        }
    };

    closed.notes.iter().for_each(say);
    let Some(changes) = closed.unaccepted_changes else {
        return Ok(Outcome::Done);
    };
    say(changes);
    Ok(Outcome::NeedsAttention)
}

fn show_totals(closed: &ClosedPeriod, out: &mut Printer) -> Result<()> {
    let load_id = closed.load_id.to_string();
    let mut headings = vec![
        Heading::number("load_id"),
        Heading::text("table"),
        Heading::text("through"),
    ];
    let mut cells = vec![
        Some(load_id.as_str()),
        Some(&closed.table),
        Some(&closed.through),
    ];

    for (name, total) in &closed.totals {
        headings.push(Heading::number(name));
        cells.push(Some(total));
    }

    out.begin(&headings)?;
    out.row(&cells)?;
    Ok(())
}

#[derive(Args)]
pub struct ClosesArgs {
    /// Default: all links
    link: Option<String>,
}

pub fn closes(common: &Common, args: ClosesArgs, out: &mut Printer) -> Result<()> {
    common.open()?.closes(args.link.as_deref(), out)?;
    Ok(())
}
