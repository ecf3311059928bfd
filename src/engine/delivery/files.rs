//! Opening a batch's files: those that the caller names, and those that the model's patterns find.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::answer::{Answer, Heading};
use crate::engine::batch::{Batch, RowsInMemory};
use crate::error::{Error, Result, list, suggest};
use crate::index::InputIndex;
use crate::model::{Model, Source};
use crate::source::pattern::Pattern;
use crate::source::{InputFile, InputFiles, Spool};
use crate::value::{Ldts, Type};

pub struct OpenBatch {
    pub files: InputFiles,
    /// Its load date, if that was given or stands in the files' paths.
    pub ldts: Option<Ldts>,
}

struct ChosenFile {
    input: InputIndex,
    path: PathBuf,
}

struct Request<'a> {
    model: &'a Model,
    source: &'a Source,
    batch: &'a Batch,
}

/// Opens all inputs but the queries.
pub fn open(model: &Model, source: &Source, batch: &Batch) -> Result<OpenBatch> {
    let request = Request {
        model,
        source,
        batch,
    };

    let mut chosen = Vec::new();
    for named in &batch.files {
        chosen.push(ChosenFile {
            input: input_for(source, named.input.as_deref(), &named.path)?,
            path: named.path.clone(),
        });
    }

    let mut files = InputFiles::new();
    if let Some(rows) = &batch.rows {
        files.push(spool(input_for(source, None, Path::new("rows"))?, rows)?);
    }

    let ldts = match batch.ldts {
        None if source.ldts.is_none() => request.date_in_paths(&chosen)?,
        given => given,
    };

    for (index, input) in source.inputs.iter_enumerated() {
        let is_given = chosen.iter().any(|file| file.input == index)
            || files.iter().any(|file| file.input == index);

        if !is_given && input.query.is_none() {
            chosen.extend(request.find_files(index, ldts)?);
        }
    }

    check_named_once(&chosen)?;
    for file in &chosen {
        files.push(request.open_file(file, ldts)?);
    }

    Ok(OpenBatch { files, ldts })
}

impl Request<'_> {
    fn pattern(&self, input: InputIndex) -> Result<Option<Pattern>> {
        let Some(text) = &self.source.inputs[input].files else {
            return Ok(None);
        };

        Pattern::new(text, &self.model.folder, &self.batch.variables).map(Some)
    }

    /// Someone who names a file need not set the variables of its input's pattern.
    fn pattern_if_usable(&self, input: InputIndex) -> Option<Pattern> {
        self.pattern(input).ok().flatten()
    }

    fn date_in_paths(&self, files: &[ChosenFile]) -> Result<Option<Ldts>> {
        let mut common_date = None;

        for file in files {
            let Some(pattern) = self.pattern_if_usable(file.input) else {
                continue;
            };
            let Some((date, _)) = pattern.date(&file.path)? else {
                continue;
            };

            let first = *common_date.get_or_insert(date);
            if date != first {
                return Err(Error::usage(format!(
                    "the files have the dates {first} and {date}; load each by itself or by \
                     `rawvault run`, or give --ldts"
                )));
            }
        }

        Ok(common_date)
    }

    /// The files that an input's pattern finds for this load date.
    fn find_files(&self, index: InputIndex, ldts: Option<Ldts>) -> Result<Vec<ChosenFile>> {
        let mut found = match self.pattern(index)? {
            Some(pattern) => pattern.find()?,
            None => Vec::new(),
        };

        // With an `ldts` column, the dates in the paths are no load dates.
        if self.source.ldts.is_none() {
            found.retain(|file| {
                file.date
                    .as_ref()
                    .is_none_or(|(date, _)| Some(*date) == ldts)
            });
        }

        if found.is_empty() {
            let input = &self.source.inputs[index];
            let looked_for = match (&input.files, ldts) {
                (None, _) => String::new(),
                (Some(files), None) => format!(" (none fits `{files}`)"),
                (Some(files), Some(ldts)) => format!(" (none fits `{files}` for {ldts})"),
            };
            return Err(Error::usage(format!(
                "`{}` has no file to load{looked_for}; name one, or - for standard input, or use \
                 `rawvault run`",
                input.name
            )));
        }

        let chosen = found.into_iter().map(|file| ChosenFile {
            input: index,
            path: file.path,
        });
        Ok(chosen.collect())
    }

    fn open_file(&self, chosen: &ChosenFile, ldts: Option<Ldts>) -> Result<InputFile> {
        let mut file = InputFile::open(chosen.input, &chosen.path, &self.model.folder)?;

        // `run` knows undated files by their names, so it must know which ones are not its own.
        if !self.batch.is_scheduled && ldts.is_none() {
            let pattern = self.pattern_if_usable(chosen.input);
            file.is_elsewhere = !pattern.is_some_and(|pattern| pattern.covers(&chosen.path));
        }

        Ok(file)
    }
}

fn check_named_once(files: &[ChosenFile]) -> Result<()> {
    let mut seen = HashSet::new();

    for ChosenFile { input, path } in files {
        // A path that does not exist is reported when it is opened.
        let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());

        if !seen.insert((input, real_path)) {
            return Err(Error::usage(format!(
                "{} is named twice, which would double its rows; name it once",
                path.display()
            )));
        }
    }

    Ok(())
}

/// The input that a named file is for.
fn input_for(source: &Source, name: Option<&str>, path: &Path) -> Result<InputIndex> {
    let names = || source.inputs.iter().map(|input| &input.name);

    if let Some(name) = name {
        return source
            .inputs
            .position(|input| *input.name == *name)
            .ok_or_else(|| {
                let advice = suggest(name, names());
                Error::usage(format!(
                    "source `{}` has no input `{name}`; {advice}",
                    source.name
                ))
            });
    }

    // A file may stand in for a source's only query.
    let takes_files =
        |&index: &InputIndex| source.inputs[index].query.is_none() || source.inputs.len() == 1;
    let candidates: Vec<InputIndex> = source.inputs.keys().filter(takes_files).collect();

    match candidates[..] {
        [only] => Ok(only),
        _ => Err(Error::usage(format!(
            "source `{}` has the inputs {}; say which this is, as INPUT={}",
            source.name,
            list(names()),
            path.display()
        ))),
    }
}

/// Puts rows from memory into a temporary file, to be read like any other.
fn spool(input: InputIndex, given: &RowsInMemory) -> Result<InputFile> {
    let heading = |name| Heading::new(name, Type::Text);
    let headings: Vec<Heading> = given.columns.iter().map(heading).collect();

    let mut spool = Spool::default();
    spool.begin(&headings)?;

    for (row, number) in given.rows.iter().zip(1..) {
        if row.width() != headings.len() {
            return Err(Error::unreadable(format!(
                "row {number} has {} values for {} columns; give one for each",
                row.width(),
                headings.len()
            )));
        }
        spool.row(row)?;
    }

    spool.finish(input, "rows".into())
}
