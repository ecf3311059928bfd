//! A private PostgreSQL, started from installed binaries and reachable by a Unix socket only.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::unistd::{User, geteuid};

use crate::error::{Error, Result};
use crate::hash::sha256;

const OLDEST: u32 = 15;
const SOCKET: &str = ".s.PGSQL.5432";
const INSTALL: &str = "install it with `sudo apt-get install postgresql`, `sudo dnf install postgresql-server` or `brew install postgresql@17`, \
                       or name its bin folder in RAWVAULT_PG_BIN, or use another server by --db";

/// A PostgreSQL cluster of rawvault's own. It keeps running, and keeps its data, between runs.
pub struct Cluster {
    folder: PathBuf,
    /// PostgreSQL refuses to run as root.
    account: Option<User>,
}

fn failed(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| {
        Error::unavailable(format!(
            "cannot use {} for the private database: {error}; RAWVAULT_HOME names another place",
            path.display()
        ))
    }
}

impl Cluster {
    /// The cluster of the model in this folder, under `RAWVAULT_HOME` or the user's data folder.
    pub fn for_model(folder: impl AsRef<Path>) -> Result<Cluster> {
        let folder = Path::new(".").join(folder);
        let folder = folder
            .canonicalize()
            .map_err(|error| Error::usage(format!("cannot find {}: {error}", folder.display())))?;
        // Root's home is closed to the account that runs the server.
        let default = if geteuid().is_root() { Some("/var/lib".into()) } else { dirs::data_dir() };
        let home = std::env::var_os("RAWVAULT_HOME")
            .filter(|home| !home.is_empty())
            .map(PathBuf::from)
            .or(default.map(|data| data.join("rawvault")));
        let home =
            home.ok_or_else(|| Error::usage("this account has no home folder; set RAWVAULT_HOME, or use --db"))?;
        let name = crate::model::Ident::like(&folder.file_name().unwrap_or_default().to_string_lossy());
        let digest = hex::encode(&sha256(folder.as_os_str().as_encoded_bytes())[..4]);
        Cluster::at(home.join(format!("{name}-{digest}")))
    }

    /// The cluster in this folder, which need not exist yet.
    pub fn at(folder: impl AsRef<Path>) -> Result<Cluster> {
        let folder = std::path::absolute(&folder).map_err(failed(folder.as_ref()))?;
        let account = || ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let missing = || {
            Error::usage("as root, the private database needs an account `postgres` or `nobody`; add one, or use --db")
        };
        Ok(Cluster { folder, account: geteuid().is_root().then(|| account().ok_or_else(missing)).transpose()? })
    }

    /// PostgreSQL's data folder.
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// The URL of its database, for psql too. It holds no password: only its owner can reach the socket.
    pub fn url(&self) -> String {
        const PATH: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
        let sockets = self.sockets();
        let host = percent_encoding::percent_encode(sockets.as_os_str().as_encoded_bytes(), PATH);
        format!("postgresql:///postgres?host={host}&port=5432&user=rawvault")
    }

    /// Starts it unless it runs, and makes it first if it is new. Returns whether it had to.
    pub fn start(&self) -> Result<bool> {
        let _lock = self.lock()?;
        self.private_folder(&self.sockets())?;
        if self.is_running() {
            return Ok(false);
        }
        let data = self.data();
        if !data.exists() {
            // Made aside and renamed, so that a crash leaves no half-made cluster.
            let fresh = self.folder.join("data.new");
            let _ = std::fs::remove_dir_all(&fresh);
            self.private_folder(&fresh)?;
            self.run(
                "initdb",
                &fresh,
                &["--username=rawvault", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"],
            )?;
            std::fs::rename(&fresh, &data).map_err(failed(&data))?;
        }
        self.clear_stale_files()?;
        let sockets = self.sockets().display().to_string().replace('\'', r"'\''");
        let options = format!(
            "-p 5432 -c listen_addresses='' -c unix_socket_permissions=0700 -c max_wal_size=4GB -k '\"{sockets}\"'"
        );
        let log = data.join("server.log");
        let started =
            self.run("pg_ctl", &data, &["start", "--wait", "--timeout=600", "-o", &options, "--log=server.log"]);
        started.map(|()| true).map_err(|error| {
            let text = std::fs::read_to_string(&log).unwrap_or_default();
            Error::unavailable(format!(
                "{error}\n{} ends: {}",
                log.display(),
                text.lines().next_back().unwrap_or_default()
            ))
        })
    }

    /// Stops it, and keeps its data. Returns whether it ran.
    pub fn stop(&self) -> Result<bool> {
        let _lock = self.data().exists().then(|| self.lock()).transpose()?;
        let ran = self.is_running();
        if ran {
            self.run("pg_ctl", &self.data(), &["stop", "--wait", "--mode=fast"])?;
            let _ = std::fs::remove_dir(self.sockets());
        }
        Ok(ran)
    }

    fn is_running(&self) -> bool {
        UnixStream::connect(self.sockets().join(SOCKET)).is_ok()
    }

    /// A socket's path may have about 100 bytes.
    fn sockets(&self) -> PathBuf {
        let path = self.folder.as_os_str().as_encoded_bytes();
        if path.len() < 80 && !path.iter().any(|byte| b",\"".contains(byte)) {
            return self.folder.join("run");
        }
        format!("/tmp/rawvault-{}-{}", geteuid(), hex::encode(&sha256(path)[..8])).into()
    }

    fn lock(&self) -> Result<File> {
        if !self.folder.exists() {
            // The server's account must pass through, whatever the umask is.
            let new: Vec<_> = self.folder.ancestors().take_while(|folder| !folder.exists()).collect();
            std::fs::create_dir_all(&self.folder).map_err(failed(&self.folder))?;
            for folder in new {
                std::fs::set_permissions(folder, PermissionsExt::from_mode(0o711)).map_err(failed(folder))?;
            }
        }
        let path = self.folder.join("lock");
        let file = std::os::unix::fs::OpenOptionsExt::mode(File::options().create(true).append(true), 0o600)
            .open(&path)
            .map_err(failed(&path))?;
        file.lock().map_err(failed(&path))?;
        Ok(file)
    }

    /// A folder that only the server's account can enter. One that someone else made is never used.
    fn private_folder(&self, path: &Path) -> Result<()> {
        if let (Ok(()), Some(account)) = (DirBuilder::new().mode(0o700).create(path), &self.account) {
            std::os::unix::fs::chown(path, Some(account.uid.into()), Some(account.gid.into())).map_err(failed(path))?;
        }
        let owner = self.account.as_ref().map_or_else(geteuid, |account| account.uid);
        match path.symlink_metadata().map_err(failed(path))? {
            found if found.is_dir() && found.uid() == owner.as_raw() && found.mode() & 0o077 == 0 => Ok(()),
            _ => Err(failed(path)(std::io::Error::other("it is another user's, or open to others; remove it"))),
        }
    }

    /// After a reboot another process may have the old server's number, and PostgreSQL would then not start.
    fn clear_stale_files(&self) -> Result<()> {
        let pid_file = self.data().join("postmaster.pid");
        let Ok(text) = std::fs::read_to_string(&pid_file) else { return Ok(()) };
        let Ok(pid @ 1..) = text.lines().next().unwrap_or_default().parse::<i32>() else {
            return std::fs::remove_file(&pid_file).map_err(failed(&pid_file));
        };
        let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        let works_here =
            std::fs::read_link(format!("/proc/{pid}/cwd")).ok().map(|cwd| Some(cwd) == self.data().canonicalize().ok());
        let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        if !name.is_empty() && (is_zombie || !works_here.unwrap_or(name.trim() == "postgres")) {
            let _ = std::fs::remove_file(self.sockets().join(format!("{SOCKET}.lock")));
            std::fs::remove_file(&pid_file).map_err(failed(&pid_file))?;
        }
        Ok(())
    }

    fn run(&self, program: &str, data: &Path, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(self.binaries()?.join(program));
        command.arg("-D").arg(data).args(arguments).current_dir(data).stdin(Stdio::null());
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH"))
            .env("LC_ALL", "C");
        if let Some(account) = &self.account {
            command.uid(account.uid.into()).gid(account.gid.into());
        }
        let output = command.output().map_err(failed(data))?;
        if output.status.success() {
            return Ok(());
        }
        Err(Error::unavailable(format!(
            "{program} failed on the private database: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )))
    }

    /// The folder of a server that can open this cluster: of its version, if it has been made.
    fn binaries(&self) -> Result<PathBuf> {
        let made_by = std::fs::read_to_string(self.data().join("PG_VERSION"))
            .ok()
            .and_then(|text| text.trim().parse::<u32>().ok());
        let stdout = |program: &Path, argument| {
            Command::new(program).arg(argument).output().ok().and_then(|out| String::from_utf8(out.stdout).ok())
        };
        let fits = |folder: &PathBuf| {
            let text = stdout(&folder.join("pg_ctl"), "--version").unwrap_or_default();
            let major = text.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok());
            major.is_some_and(|major| made_by.map_or(major >= OLDEST, |version| version == major))
                && folder.join("initdb").exists()
        };
        let found = match std::env::var_os("RAWVAULT_PG_BIN").filter(|folder| !folder.is_empty()) {
            Some(folder) => std::path::absolute(folder).ok().filter(fits),
            None => {
                let path = std::env::var_os("PATH").unwrap_or_default();
                let configured = std::iter::once_with(|| stdout(Path::new("pg_config"), "--bindir"))
                    .flatten()
                    .map(|text| text.trim().into());
                let usual = [
                    "/usr/lib/postgresql/*/bin",
                    "/usr/pgsql-*/bin",
                    "/usr/local/pgsql/bin",
                    "/opt/homebrew/opt/postgresql*/bin",
                    "/usr/local/opt/postgresql*/bin",
                ];
                let usual = usual
                    .into_iter()
                    .flat_map(glob::glob)
                    .flat_map(|paths| paths.flatten().collect::<Vec<_>>().into_iter().rev());
                std::env::split_paths(&path)
                    .filter(|folder| folder.is_absolute())
                    .chain(configured)
                    .chain(usual)
                    .find(fits)
            }
        };
        let version = made_by.map_or(format!("{OLDEST} or later"), |version| version.to_string());
        found.ok_or_else(|| {
            Error::unavailable(format!(
                "the private database needs the server programs of PostgreSQL {version}; {INSTALL}"
            ))
        })
    }
}
