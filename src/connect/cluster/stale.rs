//! The lock files of a server that is gone.
//!
//! PostgreSQL does not start while any process has the id in them. After a reboot, another
//! program may have that id.

use std::fs;
use std::path::Path;

use super::folders::cannot_use;
use crate::error::Result;

pub fn remove_lock_files(data: &Path, socket_lock: &Path) -> Result<()> {
    let pid_file = data.join("postmaster.pid");
    let Ok(text) = fs::read_to_string(&pid_file) else {
        return Ok(());
    };

    // A crash may have left the file half written.
    let first_line = text.lines().next();
    let Some(pid @ 1..) = first_line.and_then(|line| line.parse::<i32>().ok()) else {
        return fs::remove_file(&pid_file).map_err(cannot_use(&pid_file));
    };

    if is_mistaken_for_server(pid, data) {
        // It need not be there.
        let _ = fs::remove_file(socket_lock);
        fs::remove_file(&pid_file).map_err(cannot_use(&pid_file))?;
    }

    Ok(())
}

/// Whether a process has this id, and is not this cluster's running server.
fn is_mistaken_for_server(pid: i32, data: &Path) -> bool {
    let process = Path::new("/proc").join(pid.to_string());

    // If there is no such process, PostgreSQL sees that for itself.
    let Ok(name) = fs::read_to_string(process.join("comm")) else {
        return false;
    };

    let status = fs::read_to_string(process.join("stat"));
    let is_zombie = status.is_ok_and(|status| status.contains(") Z "));

    // A server works in its data folder. That of another user's process cannot be seen.
    let is_server = match fs::read_link(process.join("cwd")) {
        Ok(folder) => data.canonicalize().is_ok_and(|data| data == folder),
        Err(_) => name.trim() == "postgres",
    };

    is_zombie || !is_server
}
