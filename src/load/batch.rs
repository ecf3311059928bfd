//! What a caller asks to have loaded, and the inputs and reach that follow from it.

use std::path::{Path, PathBuf};

use super::pattern::{Pattern, Variables};
use crate::answer::{Answer, Heading};
use crate::delta::coverage;
use crate::error::{Error, Result, list, quoted, suggest};
use crate::ledger::Reach;
use crate::model::{Model, Source};
use crate::stage::{Blob, Spool, key_part};
use crate::value::{Ldts, Row, Spelling, Type};

/// One batch of a source: where its rows are, and how to load them.
#[derive(Clone, Default)]
pub struct Batch {
    /// Each with its input's name, if the source has several.
    pub(crate) files: Vec<(Option<String>, PathBuf)>,
    rows: Option<(Vec<String>, Vec<Row>)>,
    pub(crate) ldts: Option<Ldts>,
    pub(crate) window: Option<String>,
    pub(crate) scopes: Vec<(String, String)>,
    pub(crate) variables: Variables,
    pub(crate) dry_run: bool,
    pub(crate) allow_shrink: bool,
    pub(crate) allow_future: bool,
    /// The date that the sources of one run share, if the clock dates it.
    pub(crate) run_date: Option<Ldts>,
    /// `run` asks for it, and must not bring back what was undone.
    pub(crate) is_scheduled: bool,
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
        let rows = (columns.iter().map(|&name| name.into()).collect(), rows.into_iter().map(Row::from_iter).collect());
        Batch { rows: Some(rows), ..Batch::default() }
    }

    /// Adds a file. `-` is standard input.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Batch {
        self.files.push((None, path.into()));
        self
    }

    /// Adds a file for one of the source's `inputs`.
    pub fn input(mut self, input: &str, path: impl Into<PathBuf>) -> Batch {
        self.files.push((Some(input.into()), path.into()));
        self
    }

    /// Sets the load date. Without one it is the date in the file's path, or else the server's clock.
    pub fn ldts(self, ldts: Ldts) -> Batch {
        Batch { ldts: Some(ldts), ..self }
    }

    /// Sets the half-open range of the source's `window` column that the batch is complete for, as `FROM..TO`.
    pub fn window(self, range: &str) -> Batch {
        Batch { window: Some(range.into()), ..self }
    }

    /// Adds a scope that the batch covers although it has no rows of it. A scope of several columns takes a call for each.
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

    /// Takes a snapshot that is empty, or has less than half of the live rows.
    pub fn allow_shrink(self, allow_shrink: bool) -> Batch {
        Batch { allow_shrink, ..self }
    }

    /// Takes a load date that is more than two days ahead of the server's clock.
    pub fn allow_future(self, allow_future: bool) -> Batch {
        Batch { allow_future, ..self }
    }

    /// Opens the files. Returns them with the load date, if that is given or stands in their paths.
    pub(crate) fn open(&self, model: &Model, source: &Source) -> Result<(Vec<Blob>, Option<Ldts>)> {
        let pattern = |input: usize| {
            source.inputs[input]
                .files
                .as_ref()
                .map(|files| Pattern::new(files, &model.folder, &self.variables))
                .transpose()
        };
        let mut files = self
            .files
            .iter()
            .map(|(input, path)| Ok((input_for(source, input.as_deref(), path)?, path.clone())))
            .collect::<Result<Vec<_>>>()?;
        let mut blobs = Vec::new();
        if let Some((names, rows)) = &self.rows {
            blobs.push(spool(input_for(source, None, Path::new("rows"))?, names, rows)?);
        }
        let mut dates = Vec::new();
        for (input, path) in files.iter().filter(|_| self.ldts.is_none() && source.ldts.is_none()) {
            // A path is given, so the pattern's variables may well be unset.
            dates.extend(
                pattern(*input)
                    .ok()
                    .flatten()
                    .map(|pattern| pattern.date(path))
                    .transpose()?
                    .flatten()
                    .map(|(ldts, _)| ldts),
            );
        }
        if let Some(other) = dates.iter().find(|date| **date != dates[0]) {
            return Err(Error::usage(format!(
                "the files have the dates {} and {other}; load each by itself or by `rawvault run`, or give --ldts",
                dates[0]
            )));
        }
        let ldts = self.ldts.or(dates.pop());
        for (n, input) in source.inputs.iter().enumerate() {
            if input.query.is_some()
                || files.iter().any(|(own, _)| *own == n)
                || blobs.iter().any(|blob| blob.input == n)
            {
                continue;
            }
            let found = pattern(n)?.map(|pattern| pattern.find()).transpose()?.unwrap_or_default();
            let fitting: Vec<_> = found
                .into_iter()
                .filter(|file| source.ldts.is_some() || file.date.as_ref().is_none_or(|(date, _)| Some(*date) == ldts))
                .collect();
            if fitting.is_empty() {
                let looked = input.files.as_ref().map_or(String::new(), |files| {
                    format!(" (none fits `{files}`{})", ldts.map_or(String::new(), |ldts| format!(" for {ldts}")))
                });
                return Err(Error::usage(format!(
                    "`{}` has no file to load{looked}; name one, or - for standard input, or use `rawvault run`",
                    input.name
                )));
            }
            files.extend(fitting.into_iter().map(|file| (n, file.path)));
        }
        for (n, (input, path)) in files.iter().enumerate() {
            let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
            if files[..n].iter().any(|(own, earlier)| own == input && real(earlier) == real(path)) {
                return Err(Error::usage(format!(
                    "{} is named twice, which would double its rows; name it once",
                    path.display()
                )));
            }
            let mut blob = Blob::open(*input, path, &model.folder)?;
            let is_found = |pattern: Pattern| pattern.covers(path);
            blob.is_elsewhere =
                !self.is_scheduled && ldts.is_none() && !pattern(*input).ok().flatten().is_some_and(is_found);
            blobs.push(blob);
        }
        Ok((blobs, ldts))
    }

    /// The window and the added scopes, in canonical text.
    pub(crate) fn reach(&self, model: &Model, source: &Source, ldts: Ldts) -> Result<Reach> {
        let utc = jiff::tz::TimeZone::UTC;
        let value = |flag: &str, column: usize, text: &str| {
            let (column, mut canonical) = (&source.columns[column], String::new());
            let Some(text) = key_part(column, model.hash_keys(), text) else { return Ok(None) };
            let parsed = column.ty.parse(
                &text,
                Spelling { zone: Some(source.timezone.as_ref().unwrap_or(&utc)), ..Spelling::default() },
                &mut canonical,
            );
            parsed.map(|()| Some(canonical)).map_err(|why| Error::usage(format!("{flag}: {} {why}", quoted(&text))))
        };
        let mut reach = Reach::default();
        match (source.window, self.window.as_deref().map(|range| range.split_once(".."))) {
            (None, None) => {}
            (None, Some(_)) => {
                return Err(Error::usage(format!(
                    "source `{}` has no `window`; add one to the model, or leave --window out",
                    source.name
                )));
            }
            (Some(window), Some(Some((from, to)))) => {
                (reach.from, reach.to) =
                    (value("--window", window.column, from)?, value("--window", window.column, to)?);
                if reach
                    .from
                    .as_ref()
                    .zip(reach.to.as_ref())
                    .is_some_and(|(from, to)| coverage::compare(source.columns[window.column].ty, from, to).is_ge())
                {
                    return Err(Error::usage(
                        "--window FROM..TO is empty; TO is the first value past the window, and must be the greater",
                    ));
                }
            }
            (Some(crate::model::Window { column, last: Some(last) }), None) => {
                let (ty, start) = (source.columns[column].ty, ldts.minus(last));
                let start = source
                    .timezone
                    .as_ref()
                    .filter(|_| ty != Type::Timestamptz)
                    .map_or(start, |zone| start.local(zone));
                (reach.from, reach.is_rolling) =
                    (Some(if ty == Type::Date { start.next_midnight() } else { start }.as_type(ty)), true);
            }
            (Some(window), _) => {
                let name = &source.columns[window.column].name;
                return Err(Error::usage(format!(
                    "source `{}` is complete only for a range of `{name}`; give it as --window FROM..TO, or set the window's `last`",
                    source.name
                )));
            }
        }
        let names = || source.scope.iter().map(|&column| &source.columns[column].name);
        let mut columns = vec![Vec::new(); source.scope.len()];
        for (name, text) in &self.scopes {
            let unknown = || {
                Error::usage(format!(
                    "--scope: `{name}` is not in the `scope` of source `{}`; {}",
                    source.name,
                    suggest(name, names())
                ))
            };
            let n = names().position(|own| **own == **name).ok_or_else(unknown)?;
            columns[n].push(value("--scope", source.scope[n], text)?);
        }
        if columns.iter().any(|values| values.len() != columns[0].len()) {
            return Err(Error::usage(format!("--scope needs a value for each of {}, for each scope", list(names()))));
        }
        reach.added = (0..columns.first().map_or(0, Vec::len))
            .map(|n| columns.iter().map(|values| values[n].clone()).collect())
            .collect();
        reach.added.sort();
        Ok(reach)
    }
}

fn input_for(source: &Source, name: Option<&str>, path: &Path) -> Result<usize> {
    let names = || source.inputs.iter().map(|input| &input.name);
    let with_files: Vec<usize> =
        (0..source.inputs.len()).filter(|&n| source.inputs[n].query.is_none() || source.inputs.len() == 1).collect();
    match (name, &with_files[..]) {
        (Some(name), _) => names().position(|own| **own == *name).ok_or_else(|| {
            Error::usage(format!("source `{}` has no input `{name}`; {}", source.name, suggest(name, names())))
        }),
        (None, [only]) => Ok(*only),
        (None, _) => Err(Error::usage(format!(
            "source `{}` has the inputs {}; say which this is, as INPUT={}",
            source.name,
            list(names()),
            path.display()
        ))),
    }
}

fn spool(input: usize, names: &[String], rows: &[Row]) -> Result<Blob> {
    let mut spool = Spool::default();
    spool.begin(&names.iter().map(|name| Heading::new(name, Type::Text)).collect::<Vec<_>>())?;
    for (row, number) in rows.iter().zip(1..) {
        if row.width() != names.len() {
            return Err(Error::refused(format!(
                "row {number} has {} values for {} columns; give one for each",
                row.width(),
                names.len()
            )));
        }
        spool.row(row)?;
    }
    spool.finish(input, "rows".into())
}
