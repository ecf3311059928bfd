//! A server that one test has to itself, to configure or to crash.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rawvault::Cluster;
use tempfile::TempDir;

use super::server::Session;

pub struct OwnServer {
    _folder: TempDir,
    pub data: PathBuf,
    binaries: PathBuf,
    pub port: u16,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A temporary folder that the server's account can pass through.
pub fn open_folder() -> TempDir {
    tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap()
}

impl OwnServer {
    /// Made, and not running.
    pub fn new() -> OwnServer {
        let folder = open_folder();
        let cluster = Cluster::at(folder.path().join("cluster")).unwrap();

        cluster.start().unwrap();
        let binaries = Session::new(&cluster.url())
            .q("select setting from pg_config where name = 'BINDIR'")
            .into();
        cluster.stop().unwrap();
        OwnServer {
            _folder: folder,
            data: cluster.data(),
            binaries,
            port: free_port(),
        }
    }

    /// Writes a file that only the server's account can read.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.data.join(name);
        let owner = self.data.metadata().unwrap();
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();

        std::os::unix::fs::chown(&path, Some(owner.uid()), Some(owner.gid())).unwrap();
        path
    }

    /// A command under the server's account.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let owner = self.data.metadata().unwrap();

        command
            .uid(owner.uid())
            .gid(owner.gid())
            .current_dir(&self.data);
        command
    }

    fn control(&self, arguments: &[&str]) -> bool {
        self.command(self.binaries.join("pg_ctl"))
            .args(["-D", ".", "--wait", "--log=server.log"])
            .args(arguments)
            .output()
            .unwrap()
            .status
            .success()
    }

    pub fn start(&self, settings: &str) {
        let options = format!(
            "-p {} -h 127.0.0.1 -k {} {settings}",
            self.port,
            self.data.display()
        );
        assert!(
            self.control(&["start", "-o", &options]),
            "{:?}",
            std::fs::read_to_string(self.data.join("server.log"))
        );
    }

    pub fn crash(&self) -> bool {
        self.control(&["stop", "--mode=immediate"])
    }

    /// As its superuser, over its socket.
    pub fn url(&self) -> String {
        format!(
            "host={} port={} user=rawvault dbname=postgres",
            self.data.display(),
            self.port
        )
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.crash();
    }
}
