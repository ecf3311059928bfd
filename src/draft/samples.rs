//! Sorting sample files into sources, and writing the model that is drafted from them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::{Match, Regex};

use super::files::{NewFile, write_all};
use super::names::free_name;
use super::yaml::{self, SCHEMA_FILE, SampledSource};
use crate::error::{Error, Result};
use crate::index::InputIndex;
use crate::model::Model;
use crate::source::input_file::{InputFile, recorded_path};
use crate::source::sample::Sample;
use crate::vault::Options;

/// A date such as `2024-03-01` or `20240301`, perhaps with a time such as `T18-00Z`.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d(T\d\d([-:]?\d\d){1,2}Z?)?")
        .expect("the pattern is valid")
});

/// Drafts a commented model from sample files, and returns the path that it was written to.
///
/// `place` is a YAML file, or a folder that gets a `model.yml`. The model's JSON Schema is written
/// beside it, for editors. Files whose paths differ only by a date become one source. Of the
/// `options`, only `memory` counts.
pub fn from_samples(
    samples: &[impl AsRef<Path>],
    place: impl AsRef<Path>,
    options: &Options,
) -> Result<PathBuf> {
    let (folder, model_file) = folder_and_model_file(place.as_ref());

    let mut sources = Vec::new();
    for path in samples {
        add_sample(&mut sources, path.as_ref(), folder, options.memory)?;
    }

    let model = yaml::model(&sources)?;
    Model::from_yaml(&model).map_err(|error| error.at("these samples give no valid model"))?;

    let schema = Model::json_schema();
    write_all(&[
        NewFile {
            path: model_file.clone(),
            bytes: model.as_bytes(),
        },
        NewFile {
            path: folder.join(SCHEMA_FILE),
            bytes: schema.as_bytes(),
        },
    ])?;

    Ok(model_file)
}

fn folder_and_model_file(place: &Path) -> (&Path, PathBuf) {
    let is_file = place
        .extension()
        .is_some_and(|ending| ending == "yml" || ending == "yaml");

    if is_file {
        (place.parent().unwrap_or(place), place.to_owned())
    } else {
        (place, place.join("model.yml"))
    }
}

/// Adds a file to the source whose pattern it fits, or else starts a new source.
fn add_sample(
    sources: &mut Vec<SampledSource>,
    path: &Path,
    folder: &Path,
    memory: usize,
) -> Result<()> {
    let file = InputFile::open(InputIndex(0), path, folder)?;
    let sample = Sample::read(&file, memory)?;
    let files = pattern_of(recorded_path(path, folder));

    let Some(source) = sources.iter_mut().find(|source| source.files == files) else {
        let is_taken = |name: &str| sources.iter().any(|source| source.name == name);
        let name = free_name(&stem(&files), is_taken);
        sources.push(SampledSource {
            name,
            files,
            sample,
        });
        return Ok(());
    };

    if headers(&source.sample) != headers(&sample) {
        return Err(Error::usage(format!(
            "{} has other columns than an earlier file that fits `{files}`; draft from one of them",
            path.display()
        )));
    }
    source.sample.absorb(sample);
    Ok(())
}

/// The path, with `{ldts}` in place of the last date in the file's name or its folder's name.
fn pattern_of(mut path: String) -> String {
    let is_load_date = |date: &Match| {
        let rest = &path[date.end()..];
        let is_part_of_a_number = rest.starts_with(|next: char| next.is_ascii_digit());
        !is_part_of_a_number && rest.matches('/').count() <= 1
    };

    if let Some(date) = DATE.find_iter(&path).filter(is_load_date).last() {
        path.replace_range(date.range(), "{ldts}");
    }

    path
}

/// What a source is named after: its files' name, with no date and no ending.
fn stem(pattern: &str) -> String {
    let file_name = pattern.rsplit_once('/').map_or(pattern, |(_, name)| name);
    let stem = file_name
        .split_once('.')
        .map_or(file_name, |(stem, _)| stem);
    let stem = stem.replace("{ldts}", "");

    if stem.contains(char::is_alphanumeric) {
        stem
    } else {
        "data".into()
    }
}

fn headers(sample: &Sample) -> Vec<String> {
    let headers = sample.columns.iter().map(|column| column.header.trim());

    headers.map(str::to_lowercase).collect()
}
