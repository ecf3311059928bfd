//! An S3 server that one test has to itself, on loopback. It is moto, which checks no signature.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use super::harness::{lacks, wait_until};
use super::own_server::free_port;
use super::run::Run;
use super::world::World;

pub const SECRET_KEY: &str = "very-secret-key";

pub struct S3 {
    server: Child,
    pub port: u16,
}

impl S3 {
    /// It has the bucket `lake`.
    pub fn start() -> Option<S3> {
        let port = free_port();
        let mut command = Command::new("moto_server");
        command
            .args(["-H", "127.0.0.1", "-p", &port.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null());

        let Ok(server) = command.spawn() else {
            lacks("moto_server is not in PATH");
            return None;
        };

        let s3 = S3 { server, port };
        wait_until("moto listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        s3.put("", "");
        Some(s3)
    }

    /// The empty key makes the bucket.
    pub fn put(&self, key: &str, body: impl AsRef<[u8]>) {
        let body = body.as_ref();
        let path = if key.is_empty() {
            "/lake".into()
        } else {
            format!("/lake/{key}")
        };
        let head = format!(
            "PUT {path} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\nContent-Length: {}\r\n\
             Authorization: AWS4-HMAC-SHA256 Credential=test/20240101/us-east-1/s3/aws4_request\r\n\r\n",
            self.port,
            body.len()
        );

        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(" 200 "), "{answer}");
    }

    pub fn run(&self, world: &World, arguments: &str) -> Run {
        run_at(self.port, world, arguments)
    }
}

pub fn run_at(port: u16, world: &World, arguments: &str) -> Run {
    Run::of(&mut command_at(port, world, arguments))
}

/// With static keys, and an endpoint on loopback.
pub fn command_at(port: u16, world: &World, arguments: &str) -> Command {
    let mut command = world.command(arguments);
    command.envs([
        (
            "AWS_ENDPOINT_URL",
            format!("http://127.0.0.1:{port}").as_str(),
        ),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ("AWS_REGION", "us-east-1"),
        ("NO_PROXY", "127.0.0.1"),
    ]);
    command
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
