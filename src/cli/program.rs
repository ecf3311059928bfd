//! The process from start to end.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use rawvault::ErrorKind;

use super::args::{Cli, Command};
use super::commands::{
    closing, database, erase, exchange, ledger, loading, maintenance, manual, model, questions,
    removal, status, verify,
};
use super::exit::{Failure, Outcome, Result, exit_code};
use super::output::Printer;
use super::terminal::{clear_progress, say};
use super::{signals, verbose};

/// Libraries that may panic on a damaged file. Their readers turn that into a message.
const FORMAT_LIBRARIES: [&str; 2] = ["parquet", "calamine"];

pub fn main() -> ExitCode {
    silence_caught_panics();

    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(mistake) if mistake.use_stderr() => {
            say(mistake);
            return exit_code(ErrorKind::Usage);
        }
        Err(help) => help.exit(),
    };
    if cli.common.verbose {
        verbose::start();
    }

    let mut out = Printer::new(cli.common.format(), cli.common.output_file());
    let result = execute(cli, &mut out);
    clear_progress();
    signals::wait_if_interrupted();

    match end_output(result, &mut out) {
        Ok(outcome) => outcome.exit_code(),
        Err(failure) => {
            say(format!("error: {}", failure.message));
            exit_code(failure.kind)
        }
    }
}

fn execute(Cli { common, command }: Cli, out: &mut Printer) -> Result<Outcome> {
    if let Some(ending) = common.format().binary_ending()
        && common.output.is_none()
    {
        return Err(Failure::usage(format!(
            "--format {ending} writes a file; name it by -o, as in -o result.{ending}"
        )));
    }

    match command {
        // Only these can end in another way than done or failed.
        Command::Load(args) => return loading::load(&common, args, out),
        Command::Run(args) => return loading::run(&common, args, out),
        Command::Import(args) => return exchange::import(&common, args, out),
        Command::Status(args) => return status::status(&common, args, out),
        Command::Report(variables) => return status::report(&common, variables, out),
        Command::Erase(args) => return erase::erase(&common, args, out),
        Command::Migrate(args) => return maintenance::migrate(&common, args, out),
        Command::Rebuild(args) => return maintenance::rebuild(&common, args, out),
        Command::Undo(args) => return loading::undo(&common, args, out),
        Command::Close(args) => return closing::close(&common, args, out),
        Command::Purge(args) => return removal::purge(&common, args, out),

        Command::Publish => exchange::publish(&common, out)?,
        Command::Drop(args) => removal::drop_table(&common, args, out)?,
        Command::Init(args) => model::init(&common, args)?,
        Command::Check(args) => model::check(&common, args, out)?,
        Command::Schema => model::schema(out)?,

        Command::Loads(args) => ledger::loads(&common, args, out)?,
        Command::Diff(args) => questions::diff(&common, args, out)?,
        Command::Balance(args) => questions::balance(&common, args, out)?,
        Command::History(args) => questions::history(&common, args, out)?,
        Command::Export(args) => questions::export(&common, args, out)?,
        Command::Closes(args) => closing::closes(&common, args, out)?,
        Command::Sql { query } => questions::sql(&common, &query, out)?,
        Command::Verify(args) => verify::verify(&common, args, out)?,
        Command::Db { action } => database::db(&common, action, out)?,
        Command::Completions { shell } => manual::completions(Cli::command(), shell, out)?,
        Command::Man { folder } => manual::man(Cli::command(), folder, out)?,
    }

    Ok(Outcome::Done)
}

/// Writes out what is left of the result. A reader that has gone, as `head` does, is no failure.
fn end_output(result: Result<Outcome>, out: &mut Printer) -> Result<Outcome> {
    match result {
        Ok(outcome) => {
            out.unless_closed(Printer::finish)?;
            Ok(outcome)
        }
        Err(failure) => {
            let is_failure_to_write = out.is_closed();

            // The command's own failure says more than one of writing would.
            let _ = out.end_cut_short();

            if is_failure_to_write && failure.kind == ErrorKind::Unavailable {
                return Ok(Outcome::Done);
            }
            Err(failure)
        }
    }
}

fn silence_caught_panics() {
    let report = std::panic::take_hook();

    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !FORMAT_LIBRARIES.iter().any(|name| file.contains(name)) {
            report(panic);
        }
    }));
}
