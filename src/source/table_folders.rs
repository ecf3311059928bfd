//! Refusing the Parquet files of a lakehouse table.
//!
//! Such a table's folder keeps files that its log has removed, so its files together are not its rows.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::input_file::InputFile;
use super::location::Location;
use crate::error::{Error, Result};
use crate::model::scheme_of;

struct TableKind {
    name: &'static str,
    /// The folder inside the table's own that has its log.
    log_folder: &'static str,
    /// What the name of some file of the log ends in.
    ending: &'static str,
}

const TABLE_KINDS: [TableKind; 3] = [
    TableKind {
        name: "a Delta table",
        log_folder: "_delta_log",
        ending: ".json",
    },
    TableKind {
        name: "an Iceberg table",
        log_folder: "metadata",
        ending: ".metadata.json",
    },
    TableKind {
        name: "a Hudi table",
        log_folder: ".hoodie",
        ending: "hoodie.properties",
    },
];

/// It remembers the folders that are no tables.
#[derive(Default)]
pub struct TableFolders(RefCell<HashSet<PathBuf>>);

impl TableFolders {
    /// `file` has been opened from `path`.
    pub fn check(&self, location: &dyn Location, path: &Path, file: &InputFile) -> Result<()> {
        let mut magic = [0; 4];
        if file.reader()?.read_exact(&mut magic).is_err() || magic != *b"PAR1" {
            return Ok(());
        }

        let is_url = scheme_of(&path.to_string_lossy()).is_some();
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        for folder in path.ancestors().skip(1) {
            let is_above_bucket = is_url && folder.components().count() < 2;
            if is_above_bucket || self.0.borrow().contains(folder) {
                break;
            }

            for kind in &TABLE_KINDS {
                let is_of_log = |name: &str| name.ends_with(kind.ending);
                if location.has_entry(&folder.join(kind.log_folder), &is_of_log)? {
                    return Err(Error::unreadable(format!(
                        "{} is a part of {} ({} is in {}), and only the table's log says which files \
                         count; deliver its rows by a `command` that reads the table, or export them \
                         to another folder",
                        file.name,
                        kind.name,
                        kind.log_folder,
                        folder.display()
                    )));
                }
            }
        }

        self.0
            .borrow_mut()
            .extend(path.ancestors().skip(1).map(PathBuf::from));
        Ok(())
    }
}
