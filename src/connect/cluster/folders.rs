//! Where a private cluster lives, and who may enter there.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use nix::unistd::{User, geteuid};

use crate::error::{Error, Result};
use crate::hash::sha256;
use crate::model::Ident;

const OWNER_ONLY_FILE: u32 = 0o600;
const OWNER_ONLY_FOLDER: u32 = 0o700;
const OTHERS_PASS_THROUGH: u32 = 0o711;
const GROUP_AND_OTHERS: u32 = 0o077;

/// A socket's whole path may have about 100 bytes.
const MAX_FOLDER_BYTES: usize = 80;

/// The cluster's folder for the model in this one, such as `~/.local/share/rawvault/shop-1a2b3c4d`.
pub fn for_model(model_folder: &Path) -> Result<PathBuf> {
    // An empty path means the current folder.
    let given = Path::new(".").join(model_folder);
    let folder = given.canonicalize().map_err(|error| {
        Error::usage(format!("cannot find {}: {error}", given.display())).caused_by(error)
    })?;

    // The root folder has no name.
    let name = folder.file_name().unwrap_or("".as_ref());
    let name = Ident::like(&name.to_string_lossy());

    Ok(home()?.join(format!("{name}-{}", digest(&folder, 4))))
}

fn home() -> Result<PathBuf> {
    if let Some(home) = env::var_os("RAWVAULT_HOME")
        && !home.is_empty()
    {
        return Ok(home.into());
    }

    // Root's home is closed to the account that runs the server.
    if geteuid().is_root() {
        return Ok("/var/lib/rawvault".into());
    }

    match dirs::data_dir() {
        Some(data) => Ok(data.join("rawvault")),
        None => Err(Error::usage(
            "this account has no home folder; set RAWVAULT_HOME, or use --db",
        )),
    }
}

/// The folder for the socket: inside the cluster's, if that path is fit for one.
pub fn for_socket(cluster: &Path) -> PathBuf {
    let path = cluster.as_os_str().as_encoded_bytes();

    // The server and its clients take the folder as an entry of a list.
    let has_list_syntax = path.contains(&b',') || path.contains(&b'"');
    if path.len() < MAX_FOLDER_BYTES && !has_list_syntax {
        return cluster.join("run");
    }

    format!("/tmp/rawvault-{}-{}", geteuid(), digest(cluster, 8)).into()
}

fn digest(path: &Path, bytes: usize) -> String {
    let hash = sha256(path.as_os_str().as_encoded_bytes());

    hex::encode(&hash[..bytes])
}

/// Waits until no other process starts or stops this cluster. The lock ends with the file.
pub fn lock(cluster: &Path) -> Result<File> {
    create_passable(cluster)?;

    let path = cluster.join("lock");
    let file = File::options()
        .create(true)
        .append(true)
        .mode(OWNER_ONLY_FILE)
        .open(&path)
        .map_err(cannot_use(&path))?;

    file.lock().map_err(cannot_use(&path))?;
    Ok(file)
}

/// Makes a folder and its missing parents. The server's account must pass through them, whatever
/// the umask is.
fn create_passable(folder: &Path) -> Result<()> {
    let missing: Vec<&Path> = folder
        .ancestors()
        .take_while(|ancestor| !ancestor.exists())
        .collect();
    if missing.is_empty() {
        return Ok(());
    }

    fs::create_dir_all(folder).map_err(cannot_use(folder))?;
    for created in missing {
        let permissions = Permissions::from_mode(OTHERS_PASS_THROUGH);
        fs::set_permissions(created, permissions).map_err(cannot_use(created))?;
    }

    Ok(())
}

/// Makes sure of a folder that only the server's account can enter. One that someone else made is
/// never used.
pub fn ensure_private(path: &Path, account: Option<&User>) -> Result<()> {
    let is_new = DirBuilder::new()
        .mode(OWNER_ONLY_FOLDER)
        .create(path)
        .is_ok();
    if is_new && let Some(account) = account {
        std::os::unix::fs::chown(path, Some(account.uid.into()), Some(account.gid.into()))
            .map_err(cannot_use(path))?;
    }

    let owner = account.map_or_else(geteuid, |account| account.uid);
    let found = path.symlink_metadata().map_err(cannot_use(path))?;
    if found.is_dir() && found.uid() == owner.as_raw() && found.mode() & GROUP_AND_OTHERS == 0 {
        return Ok(());
    }

    let why = io::Error::other("it is another user's, or open to others; remove it");
    Err(cannot_use(path)(why))
}

pub fn cannot_use(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let message = format!(
            "cannot use {} for the private database: {error}; RAWVAULT_HOME names another place",
            path.display()
        );

        Error::unavailable(message).caused_by(error)
    }
}
