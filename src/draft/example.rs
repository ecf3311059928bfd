//! The example models, which are compiled into the program.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::files::{NewFile, write_all};
use crate::error::{Error, Result, suggest};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");

/// Writes a bundled example, such as `sales`, into a folder: its `model.yml` and its data.
pub fn from_example(name: &str, folder: impl AsRef<Path>) -> Result<()> {
    let mut files = Vec::new();
    let mut unvisited = vec![find(name)?];

    while let Some(bundled) = unvisited.pop() {
        unvisited.extend(bundled.dirs());

        for file in bundled.files() {
            let relative = file.path().strip_prefix(name).unwrap_or(file.path());
            files.push(NewFile {
                path: folder.as_ref().join(relative),
                bytes: file.contents(),
            });
        }
    }

    write_all(&files)
}

fn find(name: &str) -> Result<&'static Dir<'static>> {
    let is_named = |example: &&Dir| example.path() == Path::new(name);

    EXAMPLES.dirs().find(is_named).ok_or_else(|| {
        let examples = EXAMPLES.dirs();
        let names = examples.map(|example| example.path().to_string_lossy());
        let advice = suggest(name, names);
        Error::usage(format!("there is no example `{name}`; {advice}"))
    })
}
