//! Running the binary, and checking how it ended.

use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// The binary, with none of the caller's database settings.
pub fn rawvault(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rawvault"));

    for (name, _) in std::env::vars() {
        if name.starts_with("PG") || name == "RAWVAULT_DB" {
            command.env_remove(name);
        }
    }

    command
        .current_dir(folder)
        .env("HOME", folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub fn send_signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

#[derive(Debug)]
#[must_use]
pub struct Run {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let out = String::from_utf8(output.stdout).unwrap();
        let err = String::from_utf8(output.stderr).unwrap();

        assert!(!err.contains("panicked"), "{err}");

        Run {
            status: output.status.code(),
            out,
            err,
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    pub fn wait(child: Child) -> Run {
        child.wait_with_output().unwrap().into()
    }

    /// Asserts the exit status, and that the messages have all of these words. Returns its standard output.
    #[track_caller]
    pub fn ends(self, status: i32, words: &[&str]) -> String {
        assert!(
            self.status == Some(status) && words.iter().all(|word| self.err.contains(word)),
            "wanted {status} and {words:?}, got {:?}\n{}{}",
            self.status,
            self.out,
            self.err
        );

        self.out
    }

    /// The arguments of the `rebuild` that its refusal names.
    pub fn advised_rebuild(&self) -> Option<String> {
        let (_, rest) = self.err.split_once("`rawvault rebuild ")?;
        let (table, _) = rest.split_once('`')?;

        (self.status != Some(0)).then(|| format!("rebuild {table}"))
    }

    #[track_caller]
    pub fn ok(self) -> String {
        self.ends(0, &[])
    }

    #[track_caller]
    pub fn refused(self, words: &[&str]) {
        self.ends(1, words);
    }
}
