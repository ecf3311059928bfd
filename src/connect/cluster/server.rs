//! Making, starting and stopping a private cluster.

use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use nix::unistd::{User, geteuid};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::folders::{self, cannot_use};
use super::{binaries, stale};
use crate::error::{Error, Result};

/// It only names the socket. The server listens on no network.
const PORT: u16 = 5432;

const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

const INITDB_ARGUMENTS: [&str; 5] = [
    "--username=rawvault",
    "--auth-local=trust",
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale=C",
];

/// The server gets no other variables, so the user's `PG*` settings cannot affect it.
const INHERITED_VARIABLES: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];

/// A PostgreSQL cluster of rawvault's own. It keeps running, and keeps its data, between runs.
pub struct Cluster {
    folder: PathBuf,
    /// The account that runs the server in root's place, because PostgreSQL refuses root.
    account: Option<User>,
}

impl Cluster {
    /// The cluster of the model in this folder, under `RAWVAULT_HOME` or the user's data folder.
    pub fn for_model(folder: impl AsRef<Path>) -> Result<Cluster> {
        Cluster::at(folders::for_model(folder.as_ref())?)
    }

    /// The cluster in this folder, which need not exist yet.
    pub fn at(folder: impl AsRef<Path>) -> Result<Cluster> {
        let folder = folder.as_ref();

        Ok(Cluster {
            folder: std::path::absolute(folder).map_err(cannot_use(folder))?,
            account: account_in_place_of_root()?,
        })
    }

    /// PostgreSQL's data folder.
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// The URL of its database, for psql too. It holds no password: only its owner can reach the
    /// socket.
    pub fn url(&self) -> String {
        let folder = self.socket_folder();
        let host = percent_encode(folder.as_os_str().as_encoded_bytes(), ESCAPED_IN_URL);

        format!("postgresql:///postgres?host={host}&port={PORT}&user=rawvault")
    }

    /// Starts it unless it runs, and makes it first if it is new. Returns whether it had to.
    pub fn start(&self) -> Result<bool> {
        let _lock = folders::lock(&self.folder)?;

        folders::ensure_private(&self.socket_folder(), self.account.as_ref())?;
        if self.is_running() {
            return Ok(false);
        }

        if !self.data().exists() {
            self.initialize()?;
        }

        let socket_lock = self.socket().with_added_extension("lock");
        stale::remove_lock_files(&self.data(), &socket_lock)?;

        self.launch()?;
        Ok(true)
    }

    /// Stops it, and keeps its data. Returns whether it ran.
    pub fn stop(&self) -> Result<bool> {
        // Taking the lock would make the folder of a cluster that never was.
        let _lock = if self.data().exists() {
            Some(folders::lock(&self.folder)?)
        } else {
            None
        };

        if !self.is_running() {
            return Ok(false);
        }

        self.run("pg_ctl", &self.data(), &["stop", "--wait", "--mode=fast"])?;

        // This only tidies up.
        let _ = fs::remove_dir(self.socket_folder());
        Ok(true)
    }

    fn is_running(&self) -> bool {
        UnixStream::connect(self.socket()).is_ok()
    }

    fn socket_folder(&self) -> PathBuf {
        folders::for_socket(&self.folder)
    }

    fn socket(&self) -> PathBuf {
        self.socket_folder().join(format!(".s.PGSQL.{PORT}"))
    }

    /// The data folder is made aside and renamed, so that a crash leaves no half-made cluster.
    fn initialize(&self) -> Result<()> {
        let fresh = self.folder.join("data.new");

        // It is there only after such a crash.
        let _ = fs::remove_dir_all(&fresh);
        folders::ensure_private(&fresh, self.account.as_ref())?;
        self.run("initdb", &fresh, &INITDB_ARGUMENTS)?;

        let data = self.data();
        fs::rename(&fresh, &data).map_err(cannot_use(&data))
    }

    fn launch(&self) -> Result<()> {
        // pg_ctl passes these options through a shell.
        let socket_folder = self.socket_folder().display().to_string();
        let socket_folder = socket_folder.replace('\'', r"'\''");
        let options = format!(
            "-p {PORT} -c listen_addresses='' -c unix_socket_permissions=0700 -c max_wal_size=4GB \
             -k '\"{socket_folder}\"'"
        );

        let arguments = [
            "start",
            "--wait",
            "--timeout=600",
            "-o",
            &options,
            "--log=server.log",
        ];
        self.run("pg_ctl", &self.data(), &arguments)
            .map_err(|error| self.with_end_of_log(error))
    }

    /// pg_ctl only says that the server did not start. The log says why.
    fn with_end_of_log(&self, error: Error) -> Error {
        let log = self.data().join("server.log");
        let mut message = format!("{error}\n{} ends: ", log.display());

        if let Ok(text) = fs::read_to_string(&log) {
            message.extend(text.lines().next_back());
        }

        Error::unavailable(message).caused_by(error)
    }

    fn run(&self, program: &str, data: &Path, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(binaries::find(&self.data())?.join(program));
        command.arg("-D").arg(data).args(arguments);
        command.current_dir(data).stdin(Stdio::null());

        command.env_clear().env("LC_ALL", "C");
        for name in INHERITED_VARIABLES {
            if let Some(value) = env::var_os(name) {
                command.env(name, value);
            }
        }

        if let Some(account) = &self.account {
            command.uid(account.uid.into()).gid(account.gid.into());
        }

        let output = command.output().map_err(cannot_use(data))?;
        if !output.status.success() {
            return Err(Error::unavailable(format!(
                "{program} failed on the private database: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )));
        }

        Ok(())
    }
}

fn account_in_place_of_root() -> Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }

    for name in ["postgres", "nobody"] {
        if let Ok(Some(account)) = User::from_name(name) {
            return Ok(Some(account));
        }
    }

    Err(Error::usage(
        "as root, the private database needs an account `postgres` or `nobody`; add one, or use \
         --db",
    ))
}
