//! libpq's password file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The password of the first line that fits. `wanted` is the host, port, database and user.
pub fn password(path: &Path, wanted: [&str; 4]) -> Option<String> {
    let text = std::fs::read_to_string(path).ok().filter(|_| !is_exposed(path))?;
    text.lines().filter(|line| !line.starts_with('#')).map(fields).find_map(|fields| {
        let fits = fields.iter().zip(wanted).all(|((text, any), wanted)| *any || text == wanted);
        fields.into_iter().nth(4).filter(|_| fits).map(|(password, _)| password)
    })
}

/// Like libpq, rawvault does not use a password file that others can read.
pub fn is_exposed(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0)
}

/// Each field, and whether it is a bare `*`.
fn fields(line: &str) -> Vec<(String, bool)> {
    let (mut fields, mut field, mut escaped) = (Vec::new(), String::new(), false);
    let mut chars = line.chars();
    loop {
        match chars.next() {
            Some('\\') => {
                field.push(chars.next().unwrap_or('\\'));
                escaped = true;
            }
            Some(c) if c != ':' => field.push(c),
            end => {
                let any = field == "*" && !std::mem::take(&mut escaped);
                fields.push((std::mem::take(&mut field), any));
                escaped = false;
                if end.is_none() {
                    return fields;
                }
            }
        }
    }
}
