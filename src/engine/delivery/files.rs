//! Opening a batch's files: those that the caller names, and those that the model's patterns find.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use typed_index_collections::TiVec;

use super::variables::digest_of_variables;
use crate::answer::{Answer, Heading};
use crate::engine::batch::{Batch, RowsInMemory};
use crate::error::{Error, Result, list, suggest};
use crate::index::InputIndex;
use crate::model::{Model, Source};
use crate::rules::settlement::loads_each_file_once;
use crate::source::input_file::recorded_path;
use crate::source::location::Locations;
use crate::source::pattern::{Found, Pattern, Variables, marker_path};
use crate::source::{InputFile, InputFiles, Spool, TableFolders};
use crate::value::{Ldts, Type};

pub struct OpenBatch {
    pub files: InputFiles,
    /// Its load date, if that was given or stands in the files' paths.
    pub ldts: Option<Ldts>,
}

struct ChosenFile {
    input: InputIndex,
    path: PathBuf,
    is_found: bool,
}

struct Request<'a> {
    source: &'a Source,
    batch: &'a Batch,
    opener: Opener<'a>,
}

/// A file with no rows has no more bytes than this, even if it is compressed.
const LONGEST_EMPTY_FILE: u64 = 64;

/// Opens a source's files, wherever they are.
pub struct Opener<'a> {
    model: &'a Model,
    source: &'a Source,
    variables: &'a Variables,
    locations: TiVec<InputIndex, Locations<'a>>,
    table_folders: TableFolders,
}

impl<'a> Opener<'a> {
    pub fn new(model: &'a Model, source: &'a Source, variables: &'a Variables) -> Self {
        Opener {
            model,
            source,
            variables,
            locations: source.inputs.iter().map(Locations::of).collect(),
            table_folders: TableFolders::default(),
        }
    }

    pub fn has(&self, input: InputIndex, path: &Path) -> Result<bool> {
        self.locations[input].at(path)?.has(path)
    }

    pub fn open(&self, input: InputIndex, path: &Path) -> Result<InputFile> {
        let location = self.locations[input].at(path)?;
        let mut file = location.open(input, path, &self.model.folder)?;
        if !file.is_piped {
            self.table_folders.check(location, path, &file)?;
            file.is_marked_complete =
                file.length <= LONGEST_EMPTY_FILE && self.is_marked_complete(input, path)?;
        }

        let columns = &self.source.inputs[input].path_columns;
        if !columns.is_empty()
            && let Some(values) = self
                .pattern(input)?
                .and_then(|pattern| pattern.column_values(path))
        {
            file.path_values = columns.iter().copied().zip(values).collect();
        }
        Ok(file)
    }

    /// All that an input's `files` finds, but for the markers of `ready`.
    pub fn find(&self, input: InputIndex) -> Result<Vec<Found>> {
        let Some(pattern) = self.pattern(input)? else {
            return Ok(Vec::new());
        };
        let mut files = pattern.find(&self.locations[input])?;

        let mut markers = HashSet::new();
        for found in &files {
            let marker = self.marker(input, &found.file.path, found.date.as_ref())?;
            markers.extend(marker.map(|marker| recorded_path(&marker, &self.model.folder)));
        }
        files.retain(|found| {
            !markers.contains(&recorded_path(&found.file.path, &self.model.folder))
        });
        Ok(files)
    }

    /// Whether each batch needs files of this input. Of a delta with no dates, only the right side of a join does.
    pub fn is_in_every_batch(&self, input: InputIndex) -> bool {
        let source = self.source;
        let is_dated = |input| {
            self.pattern_if_usable(input)
                .is_some_and(|pattern| pattern.is_dated())
        };

        !loads_each_file_once(source)
            || source.is_right_side(&source.inputs[input].name)
            || source.inputs.keys().any(is_dated)
    }

    /// The load date that an input's pattern finds in a path.
    pub fn date_in(&self, input: InputIndex, path: &Path) -> Option<Ldts> {
        let (ldts, _) = self.pattern_if_usable(input)?.date(path).ok()??;

        Some(ldts)
    }

    /// The file that says that this one is complete, if the input has `ready`.
    pub fn marker(
        &self,
        input: InputIndex,
        path: &Path,
        date: Option<&(Ldts, String)>,
    ) -> Result<Option<PathBuf>> {
        let Some(ready) = &self.source.inputs[input].ready else {
            return Ok(None);
        };
        let spelled_date = date.map_or("", |(_, spelled)| spelled);
        marker_path(
            ready,
            path,
            spelled_date,
            &self.model.folder,
            self.variables,
        )
        .map(Some)
    }

    fn is_marked_complete(&self, input: InputIndex, path: &Path) -> Result<bool> {
        let pattern = self.pattern_if_usable(input);
        let date = pattern.and_then(|pattern| pattern.date(path).ok().flatten());
        let marker = self.marker(input, path, date.as_ref()).ok().flatten();
        self.has(
            input,
            &marker.unwrap_or_else(|| path.with_file_name("_SUCCESS")),
        )
    }

    /// Someone who names a file need not set the variables of its input's pattern, so a pattern
    /// that cannot be filled in counts as none.
    fn pattern_if_usable(&self, input: InputIndex) -> Option<Pattern> {
        self.pattern(input).ok().flatten()
    }

    fn pattern(&self, input: InputIndex) -> Result<Option<Pattern>> {
        let Some(text) = &self.source.inputs[input].files else {
            return Ok(None);
        };

        Pattern::new(text, &self.model.folder, self.variables).map(Some)
    }
}

/// Opens all inputs but the queries and programs.
pub fn open(model: &Model, source: &Source, batch: &Batch) -> Result<OpenBatch> {
    let request = Request {
        source,
        batch,
        opener: Opener::new(model, source, &batch.variables),
    };

    let mut chosen = Vec::new();
    for named in &batch.files {
        chosen.push(ChosenFile {
            input: input_for(source, named.input.as_deref(), &named.path)?,
            path: named.path.clone(),
            is_found: false,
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

    // Someone who names a delta's file does not mean all old files of its other inputs.
    let is_appended = |file: &ChosenFile| !source.is_right_side(&source.inputs[file.input].name);
    let has_rows = batch.is_scheduled || !files.is_empty() || chosen.iter().any(is_appended);

    for (index, input) in source.inputs.iter_enumerated() {
        let is_given = chosen.iter().any(|file| file.input == index)
            || files.iter().any(|file| file.input == index);

        let is_needed = !has_rows || request.opener.is_in_every_batch(index);
        if !is_given && !input.is_extracted() && is_needed {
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
    fn date_in_paths(&self, files: &[ChosenFile]) -> Result<Option<Ldts>> {
        let mut common_date = None;

        for file in files {
            let Some(pattern) = self.opener.pattern_if_usable(file.input) else {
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
        let mut found = self.opener.find(index)?;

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
            path: file.file.path,
            is_found: true,
        });
        Ok(chosen.collect())
    }

    fn open_file(&self, chosen: &ChosenFile, ldts: Option<Ldts>) -> Result<InputFile> {
        let mut file = self.opener.open(chosen.input, &chosen.path)?;
        let input = &self.source.inputs[chosen.input];
        file.is_found = chosen.is_found;
        file.variables = digest_of_variables(input, &self.batch.variables);

        // `run` recognises undated files by their names, so the ledger must say if a file lay outside
        // of the input's pattern.
        if !self.batch.is_scheduled && ldts.is_none() {
            let pattern = self.opener.pattern_if_usable(chosen.input);
            file.is_elsewhere = !pattern.is_some_and(|pattern| pattern.covers(&chosen.path));
        }

        Ok(file)
    }
}

fn check_named_once(files: &[ChosenFile]) -> Result<()> {
    let mut seen = HashSet::new();

    for ChosenFile { input, path, .. } in files {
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
        |&index: &InputIndex| !source.inputs[index].is_extracted() || source.inputs.len() == 1;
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
