//! Connecting as psql does, through a pooler, and with few rights.

mod grants;
mod passwords;
mod pooler;
mod settings;
mod timeouts;
mod tls;

use crate::support::{Run, World, rawvault};

/// How every password here starts. No temporary folder's name, digest or port has it.
const PASSWORD_START: &str = "s3cr3t~";

/// Whether a connection is encrypted, or the message of its failure. No output has the password.
fn connect(world: &World, connection: &str, variables: &[(&str, &str)]) -> Result<bool, String> {
    let mut command = rawvault(world.folder.path());
    command
        .args([
            "sql",
            "select ssl from pg_stat_ssl where pid = pg_backend_pid()",
            "--format",
            "csv",
        ])
        .envs(variables.iter().copied());
    if !connection.is_empty() {
        command.args(["--db", connection]);
    }

    let run = Run::of(&mut command);
    assert!(!run.err.contains(PASSWORD_START), "{}", run.err);
    if run.status == Some(0) {
        Ok(run.out == "ssl\nt\n")
    } else {
        Err(run.err)
    }
}
