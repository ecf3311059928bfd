//! `init`, `check` and `schema`, which need no database.

use std::path::{Path, PathBuf};

use clap::Args;
use rawvault::{Answer, Heading, Model, draft};

use crate::cli::common::Common;
use crate::cli::exit::Result;
use crate::cli::output::Printer;
use crate::cli::terminal::{count, say};

#[derive(Args)]
pub struct InitArgs {
    /// Sample files: delimited text, Excel, Parquet or JSON Lines
    #[arg(value_name = "FILE", required_unless_present = "example")]
    files: Vec<PathBuf>,

    /// An example's name: sales, scd_types, employees, zipper, joined, debezium or willibald
    #[arg(long, value_name = "NAME", conflicts_with = "files")]
    example: Option<String>,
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
        let model_file = draft::from_samples(&args.files, place, &common.options())?;
        say(format!(
            "wrote {}; check its deliveries and keys, then load it with `{next_command}`",
            model_file.display()
        ));
    }

    Ok(())
}

#[derive(Args)]
pub struct CheckArgs {
    /// Print the model as a Mermaid diagram
    #[arg(long)]
    diagram: bool,
}

pub fn check(common: &Common, args: CheckArgs, out: &mut Printer) -> Result<()> {
    let model = Model::open(&common.model)?;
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

pub fn schema(out: &mut Printer) -> Result<()> {
    out.text(Model::json_schema())?;
    Ok(())
}
