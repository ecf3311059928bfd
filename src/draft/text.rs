//! A draft's text. It is written line by line, because a YAML library would write no comments.

use std::path::{Path, PathBuf};

use super::files::{NewFile, write_all};
use super::names::free_name;
use crate::error::{Result, list};
use crate::model::Model;
use crate::value::Type;

const SCHEMA_FILE: &str = "rawvault.schema.json";

/// A drafted model that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// Its file.
    pub path: PathBuf,
    /// What its reader should know, such as rows and columns that it leaves out.
    pub notes: Vec<String>,
}

/// The lines under each of the model's top-level keys.
#[derive(Default)]
pub struct Sections {
    sources: Vec<String>,
    pub hubs: Vec<String>,
    pub links: Vec<String>,
    pub satellites: Vec<String>,
    pub notes: Vec<String>,
}

pub struct DraftColumn {
    pub name: String,
    pub ty: Type,
    /// Such as `header: "Doc No"`.
    pub settings: Vec<String>,
    pub remark: Option<String>,
}

pub fn yaml_list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", list(items))
}

/// Adds a column for a link that has no hub otherwise, and returns its name.
pub fn constant_key(source: &str, columns: &mut Vec<DraftColumn>) -> String {
    let name = free_name("source_name", |name| {
        columns.iter().any(|column| column.name == name)
    });

    columns.push(DraftColumn {
        name: name.clone(),
        ty: Type::Text,
        settings: vec![format!("constant: \"{source}\"")],
        remark: Some(
            "no column looks like an identifier; if one is, make it a hub in place of this".into(),
        ),
    });
    name
}

/// `place` is a YAML file, or a folder that gets a `model.yml`.
pub fn folder_and_model_file(place: &Path) -> (&Path, PathBuf) {
    let is_file = place
        .extension()
        .is_some_and(|ending| ending == "yml" || ending == "yaml");

    if is_file {
        (place.parent().unwrap_or(place), place.to_owned())
    } else {
        (place, place.join("model.yml"))
    }
}

impl Sections {
    /// Says what the draft leaves out: in comments above the sources, and in notes for the user.
    pub fn leave_out(&mut self, remarks: Vec<String>) {
        let comment = |remark: &String| format!("# {}", remark.replace(char::is_control, " "));
        self.sources.extend(remarks.iter().map(comment));
        self.notes.extend(remarks);
    }

    /// `settings` are its lines above the columns.
    pub fn add_source(&mut self, name: &str, settings: &[String], columns: &[DraftColumn]) {
        self.sources.push(format!("{name}:"));
        self.sources
            .extend(settings.iter().map(|line| format!("  {line}")));

        self.sources.push("  columns:".into());
        self.sources.extend(
            columns
                .iter()
                .map(|column| format!("    {}", column.line())),
        );
    }

    /// Writes the model, and its JSON Schema beside it for editors.
    pub fn write(self, place: &Path, introduction: &str) -> Result<Draft> {
        let mut text = format!("# yaml-language-server: $schema={SCHEMA_FILE}\n# {introduction}\n");
        for (key, lines) in [
            ("sources", &self.sources),
            ("hubs", &self.hubs),
            ("links", &self.links),
            ("satellites", &self.satellites),
        ] {
            if !lines.is_empty() {
                text += &format!("\n{key}:\n  {}\n", lines.join("\n  "));
            }
        }
        Model::from_yaml(&text).map_err(|error| error.at("the draft is no valid model"))?;

        let (folder, path) = folder_and_model_file(place);
        let schema = Model::json_schema();
        write_all(&[
            NewFile {
                path: path.clone(),
                bytes: text.as_bytes(),
            },
            NewFile {
                path: folder.join(SCHEMA_FILE),
                bytes: schema.as_bytes(),
            },
        ])?;

        Ok(Draft {
            path,
            notes: self.notes,
        })
    }
}

impl DraftColumn {
    fn line(&self) -> String {
        let DraftColumn {
            name, ty, settings, ..
        } = self;

        let mut line = match ty {
            _ if settings.is_empty() => format!("{name}: {ty}"),
            Type::Numeric(Some(_)) => format!("{name}: {{ type: \"{ty}\", {} }}", list(settings)),
            _ => format!("{name}: {{ type: {ty}, {} }}", list(settings)),
        };
        if let Some(remark) = &self.remark {
            line += &format!("  # {remark}");
        }
        line
    }
}
