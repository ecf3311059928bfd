//! Starting a model folder, as from a bundled example.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::terminal::say;
use crate::error::{Error, Result, suggest};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");

/// Writes all of the files, or none if one is in the way.
pub fn write_new(files: &[(PathBuf, &[u8])]) -> Result<()> {
    if let Some((path, _)) =
        files.iter().find(|(path, bytes)| path.exists() && std::fs::read(path).ok().as_deref() != Some(bytes))
    {
        return Err(Error::usage(format!(
            "{} exists, and is left as it is; remove it, or name another place with -m",
            path.display()
        )));
    }
    files.iter().try_for_each(|(path, bytes)| {
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, bytes));
        written.map_err(|error| Error::usage(format!("cannot write {}: {error}", path.display())))
    })
}

pub fn next_step(place: &Path) -> String {
    if place == Path::new(".") { "rawvault run".into() } else { format!("rawvault -m {} run", place.display()) }
}

pub fn example(name: &str, folder: &Path) -> Result<()> {
    let names = || EXAMPLES.dirs().map(|example| example.path().to_string_lossy());
    let example = EXAMPLES.dirs().find(|example| example.path() == Path::new(name));
    let mut folders =
        vec![example.ok_or_else(|| Error::usage(format!("there is no example `{name}`; {}", suggest(name, names()))))?];
    let mut files = Vec::new();
    while let Some(own) = folders.pop() {
        folders.extend(own.dirs());
        files.extend(
            own.files()
                .map(|file| (folder.join(file.path().strip_prefix(name).unwrap_or(file.path())), file.contents())),
        );
    }
    write_new(&files)?;
    say(format!("wrote the example `{name}`; read model.yml, then load it with `{}`", next_step(folder)));
    Ok(())
}
