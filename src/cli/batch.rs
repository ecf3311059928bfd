//! The arguments that describe a batch, for `load` and `verify --against`.

use std::path::{Path, PathBuf};

use clap::Args;
use rawvault::{Batch, Ldts, SourceOutline};

#[derive(Args)]
pub struct BatchArgs {
    /// The half-open range of the source's window column that the batch is complete for
    #[arg(long, value_name = "A..B", allow_hyphen_values = true)]
    window: Option<String>,

    /// A scope that the batch covers although it has no rows of it
    #[arg(long = "scope", value_name = "COLUMN=VALUE", value_parser = Assignment::parse)]
    scopes: Vec<Assignment>,

    /// A variable for paths and query parameters
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = Assignment::parse)]
    variables: Vec<Assignment>,
}

/// An argument of the form `NAME=VALUE`.
#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

impl Assignment {
    pub fn parse(text: &str) -> Result<Assignment, &'static str> {
        let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;

        Ok(Assignment {
            name: name.trim().into(),
            value: value.into(),
        })
    }
}

impl BatchArgs {
    pub fn batch(&self, source: &SourceOutline, files: &[PathBuf], ldts: Option<Ldts>) -> Batch {
        let mut batch = Batch::new();

        for argument in files {
            batch = match input_and_file(source, argument) {
                Some((input, file)) => batch.input(input, file),
                None => batch.file(argument),
            };
        }

        if let Some(ldts) = ldts {
            batch = batch.ldts(ldts);
        }
        if let Some(window) = &self.window {
            batch = batch.window(window);
        }
        for scope in &self.scopes {
            batch = batch.scope(&scope.name, &scope.value);
        }
        for variable in &self.variables {
            batch = batch.variable(&variable.name, &variable.value);
        }

        batch
    }
}

/// Splits `INPUT=FILE`. A path may have an `=` of its own, as `day=2024-03-01/sales.csv` does, and
/// is then left whole.
fn input_and_file<'a>(source: &SourceOutline, argument: &'a Path) -> Option<(&'a str, &'a str)> {
    let (input, file) = argument.to_str()?.split_once('=')?;

    // Among several inputs, a name that none has is taken for a slip, which the load reports.
    let may_name_an_input = source.inputs.len() > 1 || source.inputs == [input];
    if argument.exists() || input.contains('/') || !may_name_an_input {
        return None;
    }

    Some((input, file))
}
