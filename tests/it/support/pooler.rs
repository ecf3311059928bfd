//! PgBouncer in transaction mode, in front of a server of its own.

use std::net::TcpStream;
use std::process::{Child, Command};

use super::harness::{lacks, wait_until};
use super::own_server::{OwnServer, free_port};
use super::world::World;

pub struct Pooler {
    process: Child,
    port: u16,
    server: OwnServer,
}

impl Pooler {
    /// Returns `None` if PgBouncer is not installed, and the test may be skipped.
    pub fn start(more_settings: &str) -> Option<Pooler> {
        let is_installed = |program: &&str| Command::new(program).arg("--version").output().is_ok();
        let Some(program) = ["pgbouncer", "/usr/sbin/pgbouncer"]
            .into_iter()
            .find(is_installed)
        else {
            lacks("pgbouncer is not installed");
            return None;
        };

        let server = OwnServer::new();
        let port = free_port();
        server.start("");

        let settings = format!(
            "[databases]\npostgres = host={} port={} user=rawvault\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = transaction\nserver_round_robin = 1\n{more_settings}\n",
            server.data.display(),
            server.port
        );
        let settings = server.write("pgbouncer.ini", &settings);
        let process = server
            .command(program)
            .arg("-q")
            .arg(settings)
            .spawn()
            .unwrap();
        wait_until("pgbouncer listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });

        Some(Pooler {
            process,
            port,
            server,
        })
    }

    /// Its commands go through the pooler, and its session does not.
    pub fn world(&self, model: &str) -> World {
        let mut world = World::at(&self.server.url(), model);
        world.url = format!("postgresql://any@127.0.0.1:{}/postgres", self.port);
        world
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
