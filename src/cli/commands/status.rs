//! `status`.

use clap::Args;
use rawvault::{Answer, Heading, RunOptions};

use crate::cli::batch::Assignment;
use crate::cli::common::Common;
use crate::cli::exit::{Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::say;

#[derive(Args)]
pub struct StatusArgs {
    /// Only these sources
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,

    /// A variable for paths
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = Assignment::parse)]
    variables: Vec<Assignment>,
}

pub fn status(common: &Common, args: StatusArgs, out: &mut Printer) -> Result<Outcome> {
    let mut options = args
        .sources
        .iter()
        .fold(RunOptions::default(), |options, source| {
            options.source(source)
        });
    for variable in &args.variables {
        options = options.variable(&variable.name, &variable.value);
    }
    let statuses = common.open()?.status(&options)?;

    let mut headings = Vec::from(["source", "status", "newest_ldts"].map(Heading::text));
    headings.push(Heading::number("pending_files"));
    headings.extend(["missing", "failed_at", "failure"].map(Heading::text));
    out.begin(&headings)?;

    let mut outcome = Outcome::Done;
    for status in statuses {
        for note in &status.notes {
            say(format!("{}: {note}", status.source));
        }
        for concern in &status.concerns {
            say(format!("{}: {concern}", status.source));
            outcome = Outcome::NeedsAttention;
        }

        let missing = status
            .missing
            .iter()
            .map(|date| date.to_string().replace("T00:00:00Z", ""));
        let (failed_at, failure) = status.last_failure.unzip();
        let cells = [
            Some(status.source),
            Some(
                if status.concerns.is_empty() {
                    "ok"
                } else {
                    "attention"
                }
                .into(),
            ),
            status.newest_ldts.map(|own| own.to_string()),
            Some(status.pending_files.to_string()),
            missing.reduce(|all, next| format!("{all} {next}")),
            failed_at.map(|own| own.to_string()),
            failure.map(|own| own.replace('\n', " ")),
        ];
        out.row(&cells.each_ref().map(Option::as_deref))?;
    }

    Ok(outcome)
}
