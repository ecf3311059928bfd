//! Merging what several model files say.

use crate::error::{Error, Result};
use crate::model::ident::Ident;
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{At, Entries, Text};

/// A named entry of one of the model's sections.
pub struct Entry<'a, T> {
    pub file: &'a File,
    /// Its name, where it stands in the file.
    pub at: &'a Text,
    pub name: Ident,
    pub spec: &'a T,
}

impl<T> Entry<'_, T> {
    pub fn place(&self) -> String {
        self.file.place(self.at)
    }

    /// An error at the entry's name.
    pub fn error(&self, message: impl AsRef<str>) -> Error {
        self.file.error(self.at, message)
    }
}

/// One section, merged from all files.
pub fn section<'a, T>(
    files: &'a [File],
    pick: impl Fn(&'a spec::Model) -> &'a Entries<T>,
) -> Result<Vec<Entry<'a, T>>> {
    let mut entries: Vec<Entry<T>> = Vec::new();

    for file in files {
        for (at, spec) in &pick(&file.spec).0 {
            let name = file.ident(at)?;

            if let Some(first) = entries.iter().find(|entry| entry.name == name) {
                let place = first.place();
                let message = format!("`{name}` is already defined at {place}; rename one");
                return Err(file.error(at, message));
            }

            entries.push(Entry {
                file,
                at,
                name,
                spec,
            });
        }
    }

    Ok(entries)
}

/// A top-level setting, with the first file that gives it. All files that give it must agree.
pub fn setting<'a, T: PartialEq>(
    files: &'a [File],
    pick: impl Fn(&'a spec::Model) -> &'a Option<At<T>>,
) -> Result<Option<(&'a File, &'a At<T>)>> {
    let mut given = files
        .iter()
        .filter_map(|file| Some((file, pick(&file.spec).as_ref()?)));

    let Some((first_file, first)) = given.next() else {
        return Ok(None);
    };

    if let Some((file, other)) = given.find(|(_, other)| other.value != first.value) {
        let message = format!("{} says otherwise; keep one", first_file.place(first));
        return Err(file.error(other, message));
    }

    Ok(Some((first_file, first)))
}
