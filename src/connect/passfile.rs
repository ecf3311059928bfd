//! libpq's password file: <https://www.postgresql.org/docs/current/libpq-pgpass.html>.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The permission bits for the group and for everyone else.
const GROUP_AND_OTHERS: u32 = 0o077;

/// What a line must fit.
pub struct Login<'a> {
    pub host: &'a str,
    pub port: &'a str,
    pub dbname: &'a str,
    pub user: &'a str,
}

#[derive(Default)]
struct Field {
    text: String,
    has_escape: bool,
}

impl Field {
    /// A bare `*` fits anything.
    fn fits(&self, wanted: &str) -> bool {
        self.text == wanted || (self.text == "*" && !self.has_escape)
    }
}

/// The password of the first line that fits.
pub fn password(path: &Path, login: &Login) -> Option<String> {
    if is_exposed(path) {
        return None;
    }

    let text = fs::read_to_string(path).ok()?;
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));

    lines.find_map(|line| password_on(line, login))
}

/// Like libpq, rawvault does not use a password file that others can read.
pub fn is_exposed(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.permissions().mode() & GROUP_AND_OTHERS != 0)
}

fn password_on(line: &str, login: &Login) -> Option<String> {
    let [host, port, dbname, user, password, ..] = &fields(line)[..] else {
        return None;
    };

    let fits = host.fits(login.host)
        && port.fits(login.port)
        && dbname.fits(login.dbname)
        && user.fits(login.user);

    fits.then(|| password.text.clone())
}

fn fields(line: &str) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut field = Field::default();

    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => {
                // At the end of the line, a backslash stands for itself.
                field.text.push(characters.next().unwrap_or('\\'));
                field.has_escape = true;
            }
            _ => field.text.push(character),
        }
    }

    fields.push(field);
    fields
}
