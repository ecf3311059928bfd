//! Sorting sample files into sources, and writing the model that is drafted from them.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::{Match, Regex};

use super::file_source::FileSource;
use super::file_tables;
use super::names::free_name;
use super::settings::{Settings, in_terms_of_flags};
use super::text::{Draft, folder_and_model_file};
use crate::error::{Error, Result};
use crate::index::InputIndex;
use crate::source::input_file::{InputFile, recorded_path};
use crate::source::sample::Sample;
use crate::vault::Options;

const INTRODUCTION: &str = "A draft from sample files. Types and keys fit the samples; only you \
                            know whether they fit the source.";

/// A date such as `2024-03-01` or `20240301`, perhaps with a time such as `T18-00Z`.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d(T\d\d([-:]?\d\d){1,2}Z?)?")
        .expect("the pattern is valid")
});

/// Drafts a commented model from sample files.
///
/// `place` is a YAML file, or a folder that gets a `model.yml`. The model's JSON Schema is written
/// beside it, for editors. Files whose paths differ only by a date become one source. Of the
/// `options`, only `memory` counts.
pub fn from_samples(
    samples: &[impl AsRef<Path>],
    place: impl AsRef<Path>,
    settings: &Settings,
    options: &Options,
) -> Result<Draft> {
    let (folder, _) = folder_and_model_file(place.as_ref());
    let dialect = settings.dialect()?;

    // Files whose paths give the same pattern go into one sample.
    let mut sampled: Vec<(String, Sample)> = Vec::new();
    for path in samples {
        let file = InputFile::open(InputIndex(0), path.as_ref(), folder)?;
        let pattern = pattern_of(recorded_path(path.as_ref(), folder));

        let outcome = match sampled
            .iter_mut()
            .find(|(sampled_pattern, _)| *sampled_pattern == pattern)
        {
            Some((_, sample)) => sample.add(&file, &dialect, options.memory),
            None => Sample::read(&file, &dialect, options.memory)
                .map(|sample| sampled.push((pattern, sample))),
        };
        outcome.map_err(in_terms_of_flags)?;
    }

    let mut sources: Vec<FileSource> = Vec::new();
    for (pattern, sample) in &sampled {
        check_is_no_stream(pattern, sample)?;

        let name = free_name(&stem(pattern), |name| {
            sources.iter().any(|source| source.name == name)
        });
        sources.push(FileSource::new(name, pattern, sample, settings));
    }

    file_tables::sections(sources, settings.kind)?.write(place.as_ref(), INTRODUCTION)
}

/// Refuses Debezium's events. A draft takes each file for a snapshot, which would undo the file before it.
fn check_is_no_stream(pattern: &str, sample: &Sample) -> Result<()> {
    let has = |name: &&str| sample.columns.iter().any(|column| column.header == *name);

    if ["op", "after", "source"].iter().all(has) || ["schema", "payload"].iter().all(has) {
        return Err(Error::usage(format!(
            "{pattern} has Debezium's events, which `init` does not draft from; start from \
             `rawvault init --example debezium`"
        )));
    }
    Ok(())
}

/// The path, with `{ldts}` in place of the last date in the file's name or its folder's name. An
/// earlier date in that name, such as the start of a range, becomes `*`.
fn pattern_of(mut path: String) -> String {
    let is_load_date = |date: &Match| {
        let rest = &path[date.end()..];
        let is_part_of_a_number = rest.starts_with(|next: char| next.is_ascii_digit());
        !is_part_of_a_number && rest.matches('/').count() <= 1
    };
    let mut dates = Vec::from_iter(
        DATE.find_iter(&path)
            .filter(is_load_date)
            .map(|date| date.range()),
    );

    if let Some(last) = dates.pop() {
        dates.retain(|date| !path[date.end..last.start].contains('/'));
        path.replace_range(last, "{ldts}");
        for date in dates.into_iter().rev() {
            path.replace_range(date, "*");
        }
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
