//! A commented model from what sample files show.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::init::{next_step, write_new};
use super::terminal::say;
use crate::error::{Error, Result, list};
use crate::model::{Ident, Model};
use crate::stage::blob::{Blob, recorded_path};
use crate::stage::sample::{Column, Sample};
use crate::value::json::quote;

const SCHEMA_FILE: &str = "rawvault.schema.json";
/// Names that the vault's own columns, PostgreSQL or YAML have.
const TAKEN: &str = "ldts rsrc load_id seq member hashdiff deleted counter ledts is_current tableoid xmin xmax cmin cmax ctid null true false";

/// The samples of one source.
struct Draft {
    name: String,
    files: String,
    sample: Sample,
}

pub fn draft(paths: &[PathBuf], place: &Path, memory: usize) -> Result<()> {
    let is_file = place.extension().is_some_and(|ending| ending == "yml" || ending == "yaml");
    let (folder, target) =
        if is_file { (place.parent().unwrap_or(place), place.to_owned()) } else { (place, place.join("model.yml")) };
    let date = Regex::new(r"(19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d(T\d\d([-:]?\d\d){1,2}Z?)?")
        .map_err(|error| Error::usage(error.to_string()))?;
    let mut drafts: Vec<Draft> = Vec::new();
    for path in paths {
        let sample = Sample::read(&Blob::open(0, path, folder)?, memory)?;
        let mut files = recorded_path(path, folder);
        let is_whole = |found: &regex_lite::Match| {
            !files[found.end()..].starts_with(|c: char| c.is_ascii_digit())
                && files[found.end()..].matches('/').count() < 2
        };
        if let Some(found) = date.find_iter(&files).filter(is_whole).last() {
            files.replace_range(found.range(), "{ldts}");
        }
        let headers = |sample: &Sample| {
            sample.columns.iter().map(|column| column.header.trim().to_lowercase()).collect::<Vec<_>>()
        };
        match drafts.iter_mut().find(|draft| draft.files == files) {
            Some(draft) if headers(&draft.sample) == headers(&sample) => draft.sample.absorb(sample),
            Some(_) => {
                return Err(Error::usage(format!(
                    "{} has other columns than an earlier file that fits `{files}`; draft from one of them",
                    path.display()
                )));
            }
            None => {
                let stem = files
                    .rsplit('/')
                    .next()
                    .and_then(|name| name.split('.').next())
                    .unwrap_or_default()
                    .replace("{ldts}", "");
                let name = unique(if stem.contains(char::is_alphanumeric) { &stem } else { "data" }, |name| {
                    drafts.iter().any(|draft| draft.name == name)
                });
                drafts.push(Draft { name, files, sample });
            }
        }
    }
    let (text, schema) = (yaml(&drafts)?, Model::json_schema());
    Model::from_yaml(&text).map_err(|error| error.at("these samples give no valid model"))?;
    write_new(&[(target.clone(), text.as_bytes()), (folder.join(SCHEMA_FILE), schema.as_bytes())])?;
    say(format!("wrote {}; check its deliveries and keys, then load it with `{}`", target.display(), next_step(place)));
    Ok(())
}

fn unique(text: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let like = Ident::like(text).to_string();
    let like = if TAKEN.split(' ').any(|taken| taken == like) || like.ends_with("_hk") {
        format!("src_{like}_")
    } else {
        like
    };
    let like = like.strip_suffix('_').filter(|plain| !plain.ends_with("_hk")).unwrap_or(&like);
    [like.to_owned()]
        .into_iter()
        .chain((2..).map(|n| format!("{like}_{n}")))
        .find(|name| !is_taken(name))
        .unwrap_or_default()
}

fn yaml(drafts: &[Draft]) -> Result<String> {
    let [mut sources, mut hubs, mut links, mut satellites] = [const { String::new() }; 4];
    for Draft { name, files, sample } in drafts {
        let _ = writeln!(sources, "  {name}:\n    files: {}", quote(files));
        sources += "    # snapshot: a file is all that exists, and what it lacks is gone. If it has only changes, write delta.\n    delivery: snapshot\n    columns:\n";
        let mut names: Vec<Option<String>> = Vec::new();
        for column in &sample.columns {
            let header = column.header.trim();
            let is_repeated = sample.columns.iter().filter(|other| other.header.trim() == header).count() > 1;
            if header.is_empty() || column.is_broken || is_repeated {
                let _ = writeln!(
                    sources,
                    "      # {} is left out: it has no name of its own, or cells with no value",
                    quote(header)
                );
                names.push(None);
                continue;
            }
            let (own, ty) = (unique(header, |own| names.iter().flatten().any(|name| name == own)), column.ty());
            let is_plain = |other: &Column| (*Ident::like(&other.header) == own) == std::ptr::eq(other, column);
            let form = if own == header.to_lowercase() && sample.columns.iter().all(is_plain) {
                ty.to_string()
            } else {
                format!("{{ type: {ty}, header: {} }}", quote(header))
            };
            let remark = match () {
                () if column.is_unsettled() => {
                    "  # dates or numbers with two readings: give a type, and `format` or the source's `decimal`"
                }
                () if column.filled == 0 => "  # empty in the sample",
                () => "",
            };
            let _ = writeln!(sources, "      {own}: {form}{remark}");
            names.push(Some(own));
        }
        let listed = |cells: &[usize]| format!("[{}]", list(cells.iter().filter_map(|&cell| names[cell].as_ref())));
        let keys: Vec<_> =
            sample.keys().into_iter().filter(|key| key.iter().all(|&cell| names[cell].is_some())).collect();
        let filled = (0..names.len())
            .find(|&cell| names[cell].is_some() && sample.columns[cell].filled == sample.rows)
            .map(|cell| vec![cell]);
        let no_key = || {
            Error::refused(format!(
                "{files}: no column is filled in every row, so none can be a hub's key; write this source by hand, with an `optional` role"
            ))
        };
        let key = keys.first().cloned().or(filled).ok_or_else(no_key)?;
        let rest = listed(&(0..names.len()).filter(|cell| !key.contains(cell)).collect::<Vec<_>>());
        if keys.is_empty() {
            let _ = writeln!(
                hubs,
                "  # Nothing is unique in the sample; this is its first column that is always filled.\n  {name}: {{ key: {} }}",
                listed(&key)
            );
            let _ = writeln!(
                links,
                "  # Rows with no key: a counter link keeps how often each stands.\n  {name}_row: {{ kind: counter, from: {name}, hubs: [{name}], columns: {rest} }}"
            );
        } else {
            let _ = writeln!(
                hubs,
                "  # Unique in the sample: {}\n  {name}: {{ key: {} }}",
                list(keys.iter().take(5).map(|key| listed(key))),
                listed(&key)
            );
            let _ = writeln!(satellites, "  {name}_details: {{ of: {name}, from: {name}, columns: {rest} }}");
        }
    }
    let sections = [("sources", sources), ("hubs", hubs), ("links", links), ("satellites", satellites)];
    let body: String =
        sections.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("\n{name}:\n{text}")).collect();
    Ok(format!(
        "# yaml-language-server: $schema={SCHEMA_FILE}\n# A draft from sample files. Types and keys fit the samples; only you know whether they fit the source.\n{body}"
    ))
}
