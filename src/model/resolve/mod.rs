//! From the YAML to a checked model.

mod elements;
mod inputs;
mod marts;
mod objects;
mod sources;

use std::path::PathBuf;

use super::spec::{self, Names, Text};
use super::yaml::{At, Entries, File};
use super::{Ident, Model};
use crate::error::{Error, Result, suggest};

/// A named entry of one of the model's sections.
struct Entry<'a, T> {
    file: &'a File,
    at: &'a Text,
    name: Ident,
    spec: &'a T,
}

impl<T> Entry<'_, T> {
    /// An error at the entry's name.
    fn error(&self, message: impl AsRef<str>) -> Error {
        self.file.error(self.at, message)
    }
}

impl File {
    fn ident(&self, name: &Text) -> Result<Ident> {
        Ident::parse(name).map_err(|message| self.error(name, message))
    }

    /// The position of `name` among `known`, which are each a `what`.
    fn find<S: AsRef<str>>(&self, name: &Text, what: &str, known: impl IntoIterator<Item = S>) -> Result<usize> {
        let known: Vec<S> = known.into_iter().collect();
        let position = known.iter().position(|known| known.as_ref() == &***name);
        position.ok_or_else(|| self.error(name, format!("`{name}` is not {what}; {}", suggest(name, &known))))
    }

    /// A list in which nothing stands twice.
    fn distinct<'a>(&self, names: impl Into<Option<&'a Names>>) -> Result<&'a [Text]> {
        let names: &[Text] = names.into().map_or(&[], |names| names);
        match names.iter().enumerate().find(|(n, name)| names[..*n].iter().any(|earlier| earlier.0 == name.0)) {
            Some((_, name)) => Err(self.error(name, format!("`{name}` stands twice in this list; remove one"))),
            None => Ok(names),
        }
    }
}

/// One section, merged from all files.
fn section<'a, T>(files: &'a [File], pick: impl Fn(&'a spec::Model) -> &'a Entries<T>) -> Result<Vec<Entry<'a, T>>> {
    let mut entries: Vec<Entry<T>> = Vec::new();
    for file in files {
        for (at, spec) in &pick(&file.spec).0 {
            let name = file.ident(at)?;
            if let Some(first) = entries.iter().find(|entry| entry.name == name) {
                return Err(file
                    .error(at, format!("`{name}` is already defined at {}; rename one", first.file.place(first.at))));
            }
            entries.push(Entry { file, at, name, spec });
        }
    }
    Ok(entries)
}

/// A setting that all files which give it must agree on.
fn setting<'a, T>(
    files: &'a [File],
    pick: impl Fn(&'a spec::Model) -> &'a Option<At<T>>,
    agree: impl Fn(&T, &T) -> bool,
) -> Result<Option<(&'a File, &'a At<T>)>> {
    let mut given = files.iter().filter_map(|file| Some((file, pick(&file.spec).as_ref()?)));
    let Some(first) = given.next() else { return Ok(None) };
    match given.find(|(_, value)| !agree(first.1, value)) {
        Some((file, value)) => Err(file.error(value, format!("{} says otherwise; keep one", first.0.place(first.1)))),
        None => Ok(Some(first)),
    }
}

pub fn model(folder: PathBuf, files: &[File]) -> Result<Model> {
    let schema = match setting(files, |model| &model.schema, |a, b| a.0 == b.0)? {
        Some((file, name)) if name.starts_with("pg_") => {
            return Err(file.error(name, "`pg_` is PostgreSQL's own prefix; choose another"));
        }
        Some((file, name)) => file.ident(name)?,
        None => Ident::own("vault"),
    };
    let hash_keys = setting(files, |model| &model.hash_keys, PartialEq::eq)?.map(|(_, rules)| rules.value);
    let source_entries = section(files, |model| &model.sources)?;
    let mut sources = source_entries.iter().map(sources::source).collect::<Result<Vec<_>>>()?;
    let mut objects = objects::Objects::default();
    let elements = elements::resolve(files, &sources, hash_keys, &mut objects)?;
    if sources.is_empty() {
        return Err(Error::usage(
            "the model has no `sources`; `rawvault init --example sales` writes one to start from",
        ));
    }
    for (source, entry) in sources.iter_mut().zip(&source_entries) {
        sources::connect(source, entry, &elements)?;
    }
    let mut model = Model { folder, schema, sources, elements, dimensions: vec![], pits: vec![], bridges: vec![] };
    marts::resolve(files, &mut model, &mut objects)?;
    Ok(model)
}
