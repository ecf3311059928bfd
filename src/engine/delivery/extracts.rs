//! Running a source's queries and programs.

use std::cell::RefCell;

use typed_index_collections::TiVec;

use super::variables::{digest_of_variables, must_be_masked};
use crate::engine::batch::Batch;
use crate::error::{Error, Result};
use crate::index::InputIndex;
use crate::ledger::Ledger;
use crate::model::{Input, Model, Query, Source};
use crate::rules::cursor;
use crate::source::pattern::{Variables, names_in};
use crate::source::server::{Argument, Extract, Snapshots};
use crate::source::{InputFile, InputFiles, Program, Spool};
use crate::store::{self, Txn};
use crate::value::Ldts;

/// The instants that a query or program may ask for.
#[derive(Clone, Copy)]
pub struct Instants {
    ldts: Ldts,
    previous_ldts: Ldts,
}

impl Instants {
    /// The instants for each of the source's inputs.
    pub fn of(
        txn: &Txn,
        model: &Model,
        source: &Source,
        batch: &Batch,
        ledger: &Ledger,
        ldts: Ldts,
    ) -> Result<TiVec<InputIndex, Instants>> {
        let mut instants = TiVec::new();

        for input in &source.inputs {
            let variables = digest_of_variables(input, &batch.variables);
            let reached_in = |ledger: &Ledger| {
                cursor::previous_ldts(
                    ledger,
                    &source.name,
                    &input.name,
                    variables.as_deref(),
                    ldts,
                )
            };

            // A first extract gets the earliest date. NULL would make the query's comparison false,
            // and the extract empty.
            let mut previous_ldts = Ldts::GHOST;
            if input.is_extracted() && !source.rules.as_snapshot {
                // The excerpt of the ledger may not reach back to the input's last extract.
                let reached = match reached_in(ledger) {
                    None => reached_in(&store::ledger::of_source(txn, model, source, Ldts::GHOST)?),
                    reached => reached,
                };
                previous_ldts = reached.unwrap_or(Ldts::GHOST);
            }
            instants.push(Instants {
                ldts,
                previous_ldts,
            });
        }
        Ok(instants)
    }

    fn named(self, name: &str) -> Option<Ldts> {
        match name {
            "ldts" => Some(self.ldts),
            "previous_ldts" => Some(self.previous_ldts),
            _ => None,
        }
    }
}

pub struct Extraction<'a> {
    pub model: &'a Model,
    pub source: &'a Source,
    pub batch: &'a Batch,
    pub snapshots: &'a Snapshots<'a>,
    pub instants: TiVec<InputIndex, Instants>,
    /// When the run began, if the batch was given a later load date.
    pub until: Option<Ldts>,
}

impl Extraction<'_> {
    /// The inputs with a query or a program that no file stands in for.
    pub fn open_inputs(source: &Source, files: &InputFiles) -> Vec<InputIndex> {
        let is_open = |&index: &InputIndex| {
            source.inputs[index].is_extracted() && files.iter().all(|file| file.input != index)
        };

        source.inputs.keys().filter(is_open).collect()
    }

    /// Runs each of the [open inputs](Self::open_inputs), and adds its result to `files`.
    pub fn run(&self, files: &mut InputFiles) -> Result<()> {
        for index in Extraction::open_inputs(self.source, files) {
            let input = &self.source.inputs[index];

            let instants = self.instants[index];
            let mut file = match &input.query {
                Some(query) => {
                    let name = format!("query {}", input.name);
                    self.query(input, query, instants)
                        .map_err(|error| error.at(&name))?
                        .finish(index, name)?
                }
                None => {
                    let name = format!("command {}", input.name);
                    let output = self
                        .program(input, instants)
                        .and_then(|program| program.run());
                    InputFile::extracted(
                        index,
                        name.clone(),
                        output.map_err(|error| error.at(name))?,
                    )?
                }
            };
            file.since = Some(instants.previous_ldts);
            file.until = self.until;
            file.variables = digest_of_variables(input, &self.batch.variables);
            files.push(file);
        }

        Ok(())
    }

    fn query(&self, input: &Input, query: &Query, instants: Instants) -> Result<Spool> {
        let _span = tracing::info_span!("query").entered();
        let variables = &self.batch.variables;

        let argument = |name: &String| match instants.named(name) {
            Some(instant) => Ok(Argument::Instant(instant)),
            None => variables.get(name).map(Argument::Text),
        };
        let extract = Extract {
            sql: &query.sql,
            arguments: query
                .parameters
                .iter()
                .map(argument)
                .collect::<Result<_>>()?,
            zone: self.source.timezone.as_ref(),
            timeout: input.time_limit(),
        };
        let connection = query
            .connection
            .as_deref()
            .map(|connection| variables.fill_connection(connection))
            .transpose()?;

        let Model {
            schema,
            declared_schema,
            ..
        } = self.model;
        if schema != declared_schema && query.names_schema(declared_schema) {
            return Err(Error::usage(format!(
                "it names the schema `{declared_schema}`, and so would read that vault and not `{schema}`; list the tables under \
                 `reads`, and name them with no schema"
            )));
        }

        // A query on the vault itself must see what the run has loaded before it.
        let fresh_snapshots = self.snapshots.anew();
        let snapshots = if query.names_schema(schema) {
            &fresh_snapshots
        } else {
            self.snapshots
        };

        let mut spool = Spool::default();
        snapshots.with(connection.as_deref(), |server| {
            server.query(&extract, &mut spool)
        })?;
        Ok(spool)
    }

    fn program(&self, input: &Input, instants: Instants) -> Result<Program<'_>> {
        let Instants {
            ldts,
            previous_ldts,
        } = instants;
        let instants = [("ldts", ldts), ("previous_ldts", previous_ldts)]
            .map(|(name, instant)| (name.into(), instant.to_string()));

        let mut variables: Variables = self.batch.variables.clone();
        variables.0.extend(instants.clone());

        let secrets = RefCell::new(Vec::new());
        let keep_secret = |value: &str, _: &str| {
            if instants.iter().all(|(_, instant)| instant != value) {
                secrets.borrow_mut().push(value.to_owned());
            }
            value.to_owned()
        };
        let words = input
            .command
            .iter()
            .map(|word| variables.fill(word, str::to_owned, keep_secret));
        let words = words.collect::<Result<_>>()?;

        let names = input.command.iter().flat_map(|word| names_in(word));
        let passwords = names
            .filter(|name| must_be_masked(name))
            .map(|name| variables.get(name));

        Ok(Program {
            words,
            passwords: passwords.collect::<Result<_>>()?,
            secrets: secrets.take(),
            folder: &self.model.folder,
            timeout: input.time_limit(),
        })
    }
}
