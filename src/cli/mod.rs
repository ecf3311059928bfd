//! The command line: it turns arguments into calls, and errors into exit statuses.

mod args;
mod draft;
mod init;
mod loading;
mod loads;
mod output;
mod terminal;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use crate::answer::{Answer, Rows, headings};
use crate::audit::{self, balance, diff};
use crate::connect::{self, Cluster, Conninfo};
use crate::error::{Error, ErrorKind, Result, count, list};
use crate::ledger::LoadId;
use crate::load::{Loader, RunOptions, Variables};
use crate::model::Model;
use crate::store::{self, ledger};
use crate::value::Type;
use crate::vault::{Options, Vault};
use args::{Cli, Command, Common, DbAction};
use output::Printer;
use terminal::say;

/// Runs the process's command line.
pub fn main() -> ExitCode {
    // A file format's library may panic on a damaged file, which its reader turns into a message.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|at| !["parquet", "calamine"].iter().any(|library| at.file().contains(library)))
        {
            report(panic);
        }
    }));
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            say(error);
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let mut out = Printer::new(cli.common.format);
    let outcome = execute(cli, &mut out);
    terminal::clear_progress();
    while connect::is_interrupted() {
        std::thread::park();
    }
    let ended = out.end(outcome.is_ok());
    match outcome.and(ended) {
        Err(error) if !(out.is_closed && error.kind() == ErrorKind::Unavailable) => {
            say(format!("error: {error}"));
            ExitCode::from(error.kind() as u8 + 1)
        }
        _ if out.needs_attention => ExitCode::from(4),
        _ => ExitCode::SUCCESS,
    }
}

fn execute(Cli { common, command }: Cli, out: &mut Printer) -> Result<()> {
    let unwritable = |path: &Path, error| Error::usage(format!("cannot write {}: {error}", path.display()));
    match command {
        Command::Init { example: Some(name), .. } => init::example(&name, &common.model),
        Command::Init { files, .. } => draft::draft(&files, &common.model, options(&common).memory),
        Command::Check { diagram: true } => out.text(audit::report::mermaid(&Model::open(&common.model)?)),
        Command::Check { diagram: false } => check(&Model::open(&common.model)?, out),
        Command::Db { action } => db(&common, action, out),
        Command::Schema => out.text(Model::json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rawvault", &mut script);
            out.text(script)
        }
        Command::Man { folder: Some(folder) } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .map_err(|error| unwritable(&folder, error)),
        Command::Man { folder: None } => {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command())
                .render(&mut page)
                .map_err(|error| unwritable(Path::new("-"), error))?;
            out.text(page)
        }
        Command::Migrate { dry_run } => loading::migrate(&open(&common)?, dry_run, out),
        Command::Load { source, files, ldts, partial, dry_run, allow_shrink, allow_future } => {
            let loader = open(&common)?;
            let batch = loading::batch(loader.store.model.source(&source)?, &files, ldts, partial);
            loading::load(
                &loader,
                &source,
                &batch.dry_run(dry_run).allow_shrink(allow_shrink).allow_future(allow_future),
                out,
            )
        }
        Command::Run { variables, backfill, dry_run, allow_future } => {
            let options = RunOptions { variables: Variables(variables.into_iter().collect()), dry_run, allow_future };
            loading::run(&open(&common)?, &options, &backfill, out)
        }
        Command::Loads { source, refused } => loads::loads(&open(&common)?, source.as_deref(), refused, out),
        Command::Undo { load, yes } => loading::undo(&open(&common)?, LoadId(load), yes, out),
        Command::Rebuild { name } => loading::rebuild(&open(&common)?, &name, out),
        Command::Diff { name, load, from, to, matched } => {
            let store = open(&common)?.store;
            let fits = |hubs: bool| {
                store
                    .model
                    .element(&name, "link, satellite, reference or hub", |kind| hubs || kind != crate::model::Kind::Hub)
            };
            let (element, txn) = (fits(false).or_else(|_| fits(true))?, store.read()?);
            diff::diff(
                &txn,
                &ledger::all(&txn)?,
                element,
                &diff::Question { load: load.map(LoadId), from, to, matched, limit: None },
                out,
            )
        }
        Command::Balance { link, sums, by, as_of, from } => balance::balance(
            &open(&common)?.store,
            &balance::Question { link: &link, sums: &sums, by: &by, from, to: as_of },
            out,
        ),
        Command::History { hub, key } => audit::history::history(&open(&common)?.store, &hub, &key, out),
        Command::Export { source, as_of, columns } => {
            out.defuses = false;
            audit::export::export(&open(&common)?.store, &source, as_of, &columns, out)
        }
        Command::Verify { head, against, as_of, partial } => {
            let (loader, mut findings) = (open(&common)?, Rows::default());
            let outcome = match against.split_first().map(|(source, files)| (source.to_string_lossy(), files)) {
                None => {
                    audit::verify::verify(&loader.store, &loader.workspace, head.as_deref(), &mut findings).map(drop)
                }
                Some((source, files)) => audit::against::against(
                    &loader,
                    &source,
                    &loading::batch(loader.store.model.source(&source)?, files, as_of, partial),
                    &mut findings,
                ),
            };
            // A failed check is a whole result, and a closed pipe must not hide it.
            outcome.and(findings.replay(out).and_then(|()| out.end(true)))
        }
        Command::Report { output } => match audit::report::page(&open(&common)?.store)? {
            page if output == Path::new("-") => out.text(page),
            page => std::fs::write(&output, page)
                .map(|()| say(format!("wrote {}", output.display())))
                .map_err(|error| unwritable(&output, error)),
        },
        Command::Sql { query } => {
            let store = open(&common)?.store;
            out.defuses = false;
            store::query::run(&store.database, &store.model.schema, &query, out)
        }
    }
}

fn options(common: &Common) -> Options {
    let default = Options::default();
    Options {
        threads: common.threads.map_or(default.threads, usize::from),
        memory: common.memory.unwrap_or(default.memory),
        lock_timeout: common
            .lock_timeout
            .map_or(default.lock_timeout, |span| Duration::from_micros(span.0.unsigned_abs())),
        ..default
    }
}

fn open(common: &Common) -> Result<Loader> {
    let model = Model::open(&common.model)?;
    let connection = match &common.db {
        // An unset variable in a script must not send its loads to some other database.
        Some(db) if db.trim().is_empty() => {
            return Err(Error::usage("--db or RAWVAULT_DB is empty; give it a URL, or unset it"));
        }
        Some(db) => db.clone(),
        None if Conninfo::is_in_environment() => String::new(),
        None => start(&Cluster::for_model(&model.folder)?)?,
    };
    terminal::watch_signals()?;
    let Vault(loader) = Vault::open(model, &connection, options(common))?;
    Ok(Loader { progress: Box::new(terminal::show), ..loader })
}

/// Returns its URL.
fn start(cluster: &Cluster) -> Result<String> {
    let data = cluster.data();
    if cluster.start()? {
        say(format!("started a private database in {}; `rawvault db stop` stops it", data.display()));
        say("pg_dump of `rawvault db url` moves the vault to a server; docs/operations.md has the steps");
    } else {
        say(format!("using the private database in {}", data.display()));
    }
    Ok(cluster.url())
}

fn db(common: &Common, action: DbAction, out: &mut Printer) -> Result<()> {
    let folder = if common.model.is_file() { common.model.parent().unwrap_or(&common.model) } else { &common.model };
    let cluster = Cluster::for_model(folder)?;
    match action {
        DbAction::Url => out.text(start(&cluster)? + "\n"),
        DbAction::Start => start(&cluster).map(drop),
        DbAction::Stop if cluster.stop()? => {
            say(format!("stopped the private database; its data stays in {}", cluster.data().display()));
            Ok(())
        }
        DbAction::Stop => {
            say("the private database is not running");
            Ok(())
        }
    }
}

fn check(model: &Model, out: &mut Printer) -> Result<()> {
    out.begin(&headings([("table", Type::Text), ("kind", Type::Text), ("from", Type::Text)]))?;
    let elements = model.elements.iter().map(|own| (&own.table, own.kind.name(), list(&own.sources)));
    let dimensions = model
        .dimensions
        .iter()
        .map(|own| (&own.table, "dimension", list(own.satellites.iter().map(|satellite| &satellite.table))));
    let helpers = model
        .helpers()
        .map(|own| (own.table(), if own.table().starts_with("pit") { "PIT" } else { "bridge" }, list(own.inputs())));
    elements
        .chain(dimensions)
        .chain(helpers)
        .try_for_each(|(table, kind, from)| out.row(&[&**table, kind, &from].map(Some).into_iter().collect()))?;
    for source in &model.sources {
        if let unkept @ [_, ..] = &model.unkept(source)[..] {
            say(format!("source `{}` reads {}, which no table keeps", source.name, list(unkept)));
        }
    }
    say(format!(
        "the model is valid: {}, {}",
        count(model.sources.len() as u64, "source"),
        count(model.tables().len() as u64, "table")
    ));
    Ok(())
}
