//! `status`, and `report`, which ends as that does.

use std::path::Path;

use clap::Args;
use rawvault::{Answer, Heading, ReportForm, RunOptions};

use crate::cli::batch::Assignment;
use crate::cli::common::Common;
use crate::cli::exit::{Failure, Outcome, Result};
use crate::cli::output::{Format, Printer};
use crate::cli::terminal::say;

#[derive(Args)]
pub struct StatusArgs {
    /// Only these sources
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,

    #[command(flatten)]
    variables: Variables,
}

#[derive(Args)]
pub struct Variables {
    /// A variable for paths
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = Assignment::parse)]
    assignments: Vec<Assignment>,
}

impl Variables {
    fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        for variable in &self.assignments {
            options = options.variable(&variable.name, &variable.value);
        }
        options
    }
}

pub fn status(common: &Common, args: StatusArgs, out: &mut Printer) -> Result<Outcome> {
    let mut options = args.variables.options();
    for source in &args.sources {
        options = options.source(source);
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
            status.newest_ldts.map(|ldts| ldts.to_string()),
            Some(status.pending_files.to_string()),
            missing.reduce(|all, next| format!("{all} {next}")),
            failed_at.map(|instant| instant.to_string()),
            failure.map(|message| message.replace('\n', " ")),
        ];
        out.row(&cells.each_ref().map(Option::as_deref))?;
    }

    Ok(outcome)
}

pub fn report(common: &Common, variables: Variables, out: &mut Printer) -> Result<Outcome> {
    let path = common.output.as_deref().unwrap_or(Path::new("report.html"));
    let form = match common.format() {
        Format::Xlsx => ReportForm::Workbook,
        Format::Parquet => {
            return Err(Failure::usage(
                "a report cannot be written as parquet; give -o FILE.html for the page, or -o FILE.xlsx for the workbook",
            ));
        }
        Format::Table | Format::Csv | Format::Tsv | Format::Json => ReportForm::Page,
    };
    let report = common.open()?.report_as(form, &variables.options())?;

    if path == Path::new("-") {
        out.bytes(report.bytes)?;
    } else {
        std::fs::write(path, report.bytes).map_err(|error| Failure::unwritable(path, error))?;
        say(format!("wrote {}", path.display()));
    }

    report.concerns.iter().for_each(say);
    match report.failure {
        Some(failure) => Err(failure.into()),
        None if report.concerns.is_empty() => Ok(Outcome::Done),
        None => Ok(Outcome::NeedsAttention),
    }
}
