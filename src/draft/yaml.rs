//! A draft's text. It is written line by line, because a YAML library would write no comments.

use super::names::free_name;
use crate::error::{Error, Result, list};
use crate::model::Ident;
use crate::source::sample::{Column, Sample};
use crate::value::json::quote;

pub const SCHEMA_FILE: &str = "rawvault.schema.json";

/// How many of a sample's possible keys a comment offers.
const KEYS_OFFERED: usize = 5;

/// A source, as far as its sample files show it.
pub struct SampledSource {
    pub name: String,
    /// The pattern of its files' paths.
    pub files: String,
    pub sample: Sample,
}

/// The lines under each of the model's top-level keys.
#[derive(Default)]
struct Sections {
    sources: Vec<String>,
    hubs: Vec<String>,
    links: Vec<String>,
    satellites: Vec<String>,
}

/// The model's name for each column of a sample. A column that is left out has none.
struct ColumnNames(Vec<Option<String>>);

pub fn model(sources: &[SampledSource]) -> Result<String> {
    let mut sections = Sections::default();
    for source in sources {
        let names = ColumnNames::of(&source.sample);
        sections.add_source(source, &names);
        sections.add_tables(source, &names)?;
    }

    let mut text = format!(
        "# yaml-language-server: $schema={SCHEMA_FILE}\n\
         # A draft from sample files. Types and keys fit the samples; only you know whether they \
         fit the source.\n"
    );
    for (key, lines) in [
        ("sources", sections.sources),
        ("hubs", sections.hubs),
        ("links", sections.links),
        ("satellites", sections.satellites),
    ] {
        if !lines.is_empty() {
            text += &format!("\n{key}:\n{}\n", lines.join("\n"));
        }
    }

    Ok(text)
}

impl Sections {
    fn add_source(&mut self, source: &SampledSource, names: &ColumnNames) {
        self.sources.extend([
            format!("  {}:", source.name),
            format!("    files: {}", quote(&source.files)),
            "    # snapshot: a file is all that exists, and what it lacks is gone. If it has only \
             changes, write delta."
                .into(),
            "    delivery: snapshot".into(),
            "    columns:".into(),
        ]);

        for (column, name) in source.sample.columns.iter().zip(&names.0) {
            self.sources.push(match name {
                Some(name) => column_line(&source.sample, column, name),
                None => format!(
                    "      # {} is left out: it has no name of its own, or cells with no value",
                    quote(column.header.trim())
                ),
            });
        }
    }

    /// Rows that have a key become a hub and a satellite. Others become a hub and a counter link.
    fn add_tables(&mut self, source: &SampledSource, names: &ColumnNames) -> Result<()> {
        let name = &source.name;
        let mut keys = source.sample.keys();
        keys.retain(|key| key.iter().all(|&position| names.has(position)));

        let key = match keys.first() {
            Some(key) => key.clone(),
            None => vec![first_filled_column(source, names)?],
        };
        let payload = names.all_but(&key);

        if keys.is_empty() {
            self.hubs.push(
                "  # Nothing is unique in the sample; this is its first column that is always \
                 filled."
                    .into(),
            );
            self.links.extend([
                "  # Rows with no key: a counter link keeps how often each stands.".into(),
                format!(
                    "  {name}_row: {{ kind: counter, from: {name}, hubs: [{name}], \
                     columns: {payload} }}"
                ),
            ]);
        } else {
            let offered = keys.iter().take(KEYS_OFFERED).map(|key| names.listed(key));
            self.hubs
                .push(format!("  # Unique in the sample: {}", list(offered)));
            self.satellites.push(format!(
                "  {name}_details: {{ of: {name}, from: {name}, columns: {payload} }}"
            ));
        }

        self.hubs
            .push(format!("  {name}: {{ key: {} }}", names.listed(&key)));
        Ok(())
    }
}

fn column_line(sample: &Sample, column: &Column, name: &str) -> String {
    let header = column.header.trim();
    let ty = column.ty();

    // The model may leave the header out only if the name finds this column, and no other.
    let fits_name = |candidate: &&Column| *Ident::like(&candidate.header) == *name;
    let is_found_by_name = name == header.to_lowercase()
        && fits_name(&column)
        && sample.columns.iter().filter(fits_name).count() == 1;
    let definition = if is_found_by_name {
        ty.to_string()
    } else {
        format!("{{ type: {ty}, header: {} }}", quote(header))
    };

    let remark = if column.is_unsettled() {
        "  # dates or numbers with two readings: give a type, and `format` or the source's \
         `decimal`"
    } else if column.filled == 0 {
        "  # empty in the sample"
    } else {
        ""
    };

    format!("      {name}: {definition}{remark}")
}

fn first_filled_column(source: &SampledSource, names: &ColumnNames) -> Result<usize> {
    let sample = &source.sample;

    for (position, column) in sample.columns.iter().enumerate() {
        if names.has(position) && column.filled == sample.rows {
            return Ok(position);
        }
    }

    Err(Error::unreadable(format!(
        "{}: no column is filled in every row, so none can be a hub's key; write this source by \
         hand, with an `optional` role",
        source.files
    )))
}

impl ColumnNames {
    fn of(sample: &Sample) -> ColumnNames {
        let mut names: Vec<Option<String>> = Vec::new();

        for column in &sample.columns {
            let header = column.header.trim();
            let has_same_header = |other: &&Column| other.header.trim() == header;
            let is_repeated = sample.columns.iter().filter(has_same_header).count() > 1;
            if header.is_empty() || is_repeated || column.is_broken {
                names.push(None);
                continue;
            }

            let is_taken = |name: &str| names.iter().flatten().any(|taken| taken == name);
            names.push(Some(free_name(header, is_taken)));
        }

        ColumnNames(names)
    }

    fn has(&self, position: usize) -> bool {
        self.0[position].is_some()
    }

    /// The columns at these positions, as a YAML list.
    fn listed(&self, positions: &[usize]) -> String {
        let names = positions.iter().flat_map(|&position| &self.0[position]);

        format!("[{}]", list(names))
    }

    fn all_but(&self, key: &[usize]) -> String {
        let mut positions: Vec<usize> = (0..self.0.len()).collect();
        positions.retain(|position| !key.contains(position));

        self.listed(&positions)
    }
}
