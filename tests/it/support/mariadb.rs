//! A MariaDB server that one test has to itself, on loopback.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::harness::{lacks, wait_until};
use super::own_server::free_port;

pub struct MariaDb {
    folder: TempDir,
    server: Child,
    pub port: u16,
}

impl MariaDb {
    /// It has the database `shop`, and the user `etl` with the password `s3cret`.
    pub fn start(settings: &[&str]) -> Option<MariaDb> {
        let programs = [
            "/usr/sbin/mariadbd",
            "/usr/bin/mariadbd",
            "/usr/libexec/mariadbd",
        ];
        let Some(program) = programs.into_iter().find(|path| Path::new(path).exists()) else {
            lacks("MariaDB's server is not installed");
            return None;
        };

        let folder = tempfile::tempdir().unwrap();
        let common = [
            "--no-defaults".into(),
            format!("--datadir={}/data", folder.path().display()),
            "--innodb-log-file-size=8M".into(),
            // A server that starts deletes the temporary tables that it finds, also another's.
            format!("--tmpdir={}", folder.path().display()),
        ];
        let mut install = Command::new("mariadb-install-db");
        let installed = install
            .args(&common)
            .args(["--auth-root-authentication-method=normal", "--skip-test-db"])
            .output()
            .unwrap();
        assert!(installed.status.success(), "{installed:?}");

        // Only a server that root starts heeds `--user`, and that one needs it.
        let port = free_port();
        let server = Command::new(program)
            .args(&common)
            .args([
                "--user=root",
                "--bind-address=127.0.0.1",
                "--character-set-server=utf8mb4",
            ])
            .arg(format!("--port={port}"))
            .arg(format!("--socket={}/socket", folder.path().display()))
            .args(settings)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        let server = MariaDb {
            folder,
            server,
            port,
        };
        wait_until("MariaDB listens", || {
            server.socket().exists() && server.try_execute("select 1").is_ok()
        });
        server.execute(
            "create database shop; create user etl@'127.0.0.1' identified by 's3cret';
             grant select on shop.* to etl@'127.0.0.1'",
        );
        Some(server)
    }

    pub fn url(&self, password: &str) -> String {
        format!("mysql://etl:{password}@127.0.0.1:{}/shop", self.port)
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.try_execute(sql).unwrap();
    }

    fn try_execute(&self, sql: &str) -> Result<(), String> {
        let output = Command::new("mariadb")
            .args([
                "--no-defaults",
                "--user=root",
                "--default-character-set=utf8mb4",
                "--execute",
                sql,
                "--socket",
            ])
            .arg(self.socket())
            .output()
            .unwrap();

        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    pub fn stop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }

    fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }
}

impl Drop for MariaDb {
    fn drop(&mut self) {
        self.stop();
    }
}
