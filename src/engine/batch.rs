//! What a caller asks to have loaded.

use std::path::PathBuf;

use crate::error::{Error, Result, quoted};
use crate::model::{Check, Model, Source};
use crate::source::pattern::Variables;
use crate::value::{Ldts, Row};

/// One batch of a source: where its rows are, and how to load them.
#[derive(Clone, Default)]
pub struct Batch {
    pub(crate) files: Vec<NamedFile>,
    pub(crate) rows: Option<RowsInMemory>,
    pub(crate) ldts: Option<Ldts>,
    pub(crate) window: Option<String>,
    /// Each is a column and its value.
    pub(crate) scopes: Vec<(String, String)>,
    pub(crate) variables: Variables,
    pub(crate) expectations: Vec<String>,
    /// Its `ldts` is that of `run --ldts`, and may be a slip.
    pub(crate) has_date_of_run: bool,
    pub(crate) dry_run: bool,
    pub(crate) allow_shrink: bool,
    pub(crate) allow_stale: bool,
    pub(crate) allow_future: bool,
    pub(crate) is_late: bool,
    pub(crate) replaces: bool,
    /// It takes the place of a load even if that has the same rows.
    pub(crate) rewrites: bool,
    /// The source's superseded batches are about to be deleted, so it is not stored as a difference from one of those.
    pub(crate) outlives_superseded: bool,
    pub(crate) as_snapshot: bool,
    pub(crate) reason: Option<String>,
    /// The date that the sources of one run share, if the clock dates it.
    pub(crate) run_date: Option<Ldts>,
    /// `run` asks for it, and must not bring back what was undone.
    pub(crate) is_scheduled: bool,
    /// Its run loads other sources at the same time, which keeps the cores busy.
    pub(crate) has_neighbours: bool,
}

#[derive(Clone)]
pub struct NamedFile {
    /// A source with one input of files needs none.
    pub input: Option<String>,
    pub path: PathBuf,
}

#[derive(Clone)]
pub struct RowsInMemory {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

impl Batch {
    /// The source's own `files` or `query`.
    pub fn new() -> Batch {
        Batch::default()
    }

    /// Rows from memory, as text that is kept exactly, under these column names.
    pub fn from_rows<R: IntoIterator<Item = Option<S>>, S: AsRef<str>>(
        columns: &[&str],
        rows: impl IntoIterator<Item = R>,
    ) -> Batch {
        let rows = RowsInMemory {
            columns: columns.iter().map(|&name| name.into()).collect(),
            rows: rows.into_iter().map(Row::from_iter).collect(),
        };

        Batch {
            rows: Some(rows),
            ..Batch::default()
        }
    }

    /// Adds a file. `-` is standard input.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Batch {
        self.files.push(NamedFile {
            input: None,
            path: path.into(),
        });
        self
    }

    /// Adds a file for one of the source's `inputs`.
    pub fn input(mut self, input: &str, path: impl Into<PathBuf>) -> Batch {
        self.files.push(NamedFile {
            input: Some(input.into()),
            path: path.into(),
        });
        self
    }

    /// Sets the load date. Without one it is the date in the file's path, or else the server's
    /// clock.
    pub fn ldts(self, ldts: Ldts) -> Batch {
        Batch {
            ldts: Some(ldts),
            ..self
        }
    }

    /// Sets the range of the source's `window` column that the batch is complete for, as
    /// `FROM..TO`. `TO` is the first value past it.
    pub fn window(self, range: &str) -> Batch {
        Batch {
            window: Some(range.into()),
            ..self
        }
    }

    /// Adds a scope that the batch covers although it has no rows of it. A scope of several
    /// columns takes a call for each.
    pub fn scope(mut self, column: &str, value: &str) -> Batch {
        self.scopes.push((column.into(), value.into()));
        self
    }

    /// Sets a variable for the model's paths and query parameters.
    pub fn variable(mut self, name: &str, value: &str) -> Batch {
        self.variables.0.insert(name.into(), value.into());
        self
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> Batch {
        Batch { dry_run, ..self }
    }

    /// Adds a condition that the batch must meet, such as `count(*) = 2457`.
    pub fn expect(mut self, condition: &str) -> Batch {
        self.expectations.push(condition.into());
        self
    }

    /// The source's checks, and then its own.
    pub(crate) fn checks(&self, source: &Source) -> Result<Vec<Check>> {
        let mut checks = source.controls.checks.clone();

        for text in &self.expectations {
            let slip = |why| Error::usage(format!("--expect {}: {why}", quoted(text)));
            checks.push(source.check(text).map_err(slip)?);
        }
        Ok(checks)
    }

    /// Takes a snapshot that is empty, or has less than half of the live rows.
    pub fn allow_shrink(self, allow_shrink: bool) -> Batch {
        Batch {
            allow_shrink,
            ..self
        }
    }

    /// Takes a batch that is mostly older by `order_by` than the vault, and skips those rows.
    pub fn allow_stale(self, allow_stale: bool) -> Batch {
        Batch {
            allow_stale,
            ..self
        }
    }

    /// Takes a load date that is more than two days ahead of the server's clock.
    pub fn allow_future(self, allow_future: bool) -> Batch {
        Batch {
            allow_future,
            ..self
        }
    }

    /// Takes a load date from [`Batch::ldts`] that is older than the source's newest, and restates
    /// the history after it. A date in a path or a column needs no such permission.
    pub fn late(self, is_late: bool) -> Batch {
        Batch { is_late, ..self }
    }

    /// Takes the place of the load that has the same date, or with no date the same file.
    pub fn replace(self, replaces: bool) -> Batch {
        Batch { replaces, ..self }
    }

    /// Loads this batch of a delta or CDC source as a full snapshot: what it lacks is gone.
    pub fn as_snapshot(self, as_snapshot: bool) -> Batch {
        Batch {
            as_snapshot,
            ..self
        }
    }

    /// Says why, for the ledger.
    pub fn reason(self, reason: &str) -> Batch {
        Batch {
            reason: Some(reason.into()),
            ..self
        }
    }
}

/// How to load all that is pending.
#[derive(Clone, Default)]
pub struct RunOptions {
    sources: Vec<String>,
    pub(crate) ldts: Option<Ldts>,
    pub(crate) refuses_to_migrate: bool,
    pub(crate) variables: Variables,
    pub(crate) dry_run: bool,
    pub(crate) allow_future: bool,
    pub(crate) allow_stale: bool,
    pub(crate) reason: Option<String>,
}

impl RunOptions {
    /// Loads this source, and no others but those that are named too.
    pub fn source(mut self, name: &str) -> RunOptions {
        self.sources.push(name.into());
        self
    }

    /// Gives this load date to the batches that would take the clock's.
    pub fn ldts(self, ldts: impl Into<Option<Ldts>>) -> RunOptions {
        RunOptions {
            ldts: ldts.into(),
            ..self
        }
    }

    /// With `false`, the run fails if the vault is behind the model.
    pub fn migrate(self, migrate: bool) -> RunOptions {
        RunOptions {
            refuses_to_migrate: !migrate,
            ..self
        }
    }

    /// In the model's order.
    pub(crate) fn sources_of<'m>(&self, model: &'m Model) -> Result<Vec<&'m Source>> {
        for name in &self.sources {
            model.source(name)?;
        }

        let is_chosen = |source: &&Source| {
            self.sources.is_empty() || self.sources.iter().any(|name| *name == *source.name)
        };
        Ok(model.sources.iter().filter(is_chosen).collect())
    }

    /// Says why, for the ledger's entry of each load.
    pub fn reason(self, reason: &str) -> RunOptions {
        RunOptions {
            reason: Some(reason.into()),
            ..self
        }
    }

    /// Sets a variable for the model's paths and query parameters.
    pub fn variable(mut self, name: &str, value: &str) -> RunOptions {
        self.variables.0.insert(name.into(), value.into());
        self
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> RunOptions {
        RunOptions { dry_run, ..self }
    }

    /// Takes batches that are mostly older by `order_by` than the vault, and skips those rows.
    pub fn allow_stale(self, allow_stale: bool) -> RunOptions {
        RunOptions {
            allow_stale,
            ..self
        }
    }

    /// Takes load dates that are more than two days ahead of the server's clock.
    pub fn allow_future(self, allow_future: bool) -> RunOptions {
        RunOptions {
            allow_future,
            ..self
        }
    }
}
