//! From YAML to a checked model.

use std::path::{Path, PathBuf};

use super::checked::Model;
use super::memory::Memory;
use super::{json_schema, resolve, yaml};
use crate::error::Result;

impl Model {
    /// Reads a YAML file, or merges a folder's `*.yml` and `*.yaml` files.
    pub fn open(path: impl AsRef<Path>) -> Result<Model> {
        let (folder, files) = yaml::read(path.as_ref())?;

        resolve::model(folder, files.into(), Memory::default())
    }

    /// Reads a model from YAML text. Its paths are relative to the current folder.
    pub fn from_yaml(text: &str) -> Result<Model> {
        let file = yaml::parse("model".into(), text.into())?;

        resolve::model(PathBuf::new(), [file].into(), Memory::default())
    }

    /// The same model, with the earlier names that a vault knows of its parts.
    pub(crate) fn remembering(&self, memory: Memory) -> Result<Model> {
        let model = resolve::model(self.folder.clone(), self.files.clone(), memory)?;

        Ok(Model {
            schema: self.schema.clone(),
            ..model
        })
    }

    /// The JSON Schema of a model file, by which an editor can complete and check it.
    pub fn json_schema() -> String {
        json_schema::text()
    }
}
