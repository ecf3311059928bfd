//! A program whose standard output is a batch.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::connect::is_interrupted;
use crate::error::{Error, Result, mask_passwords, mask_secrets};
use crate::spill::{disk_error, lock, temporary_file};

/// How much of the end of its standard error a message has.
const QUOTED_BYTES: usize = 2000;
/// More than is quoted is kept, so that a secret is whole when it is masked.
const KEPT_BYTES: usize = 64 << 10;
/// Shorter passwords are not sought in the output, since any data may have them by chance.
const SHORTEST_PASSWORD: usize = 6;
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);
/// A helper that outlives the program, as ssh leaves one, may keep its standard error open.
const WAIT_FOR_MESSAGES: Duration = Duration::from_millis(500);

/// The process group of each program that is running.
static RUNNING: Mutex<BTreeSet<Pid>> = Mutex::new(BTreeSet::new());

pub struct Program<'a> {
    /// The program, and its arguments. No shell reads them.
    pub words: Vec<String>,
    /// The values of its variables, any of which may be a password.
    pub secrets: Vec<String>,
    /// Those of them whose variables are named as passwords are.
    pub passwords: Vec<String>,
    /// It runs in the model's folder.
    pub folder: &'a Path,
    pub timeout: Option<Duration>,
}

/// Kills the running programs with their children. None starts once the process is interrupted.
pub fn end_all_programs() {
    for &group in lock(&RUNNING).iter() {
        // It fails only for a group that has ended already.
        let _ = killpg(group, Signal::SIGKILL);
    }
}

impl Program<'_> {
    /// Returns its output, if it has ended with status 0.
    pub fn run(&self) -> Result<File> {
        let mut output = temporary_file()?;
        let mut running = self.start()?;

        // The output goes through a pipe, because a script that opens /dev/stdout would empty a file.
        let mut stdout = running.child.stdout.take().expect("it is piped");
        let copying = thread::spawn(move || io::copy(&mut stdout, &mut output).map(|_| output));
        let messages = Messages::collect(running.child.stderr.take().expect("it is piped"));

        let status = self.wait(&mut running, &copying).map_err(disk_error)?;
        let ending = match status {
            Some(status) => {
                let copied = copying.join().expect("copying does not panic");
                let output = copied.map_err(disk_error)?;
                if !status.success() {
                    format!("has failed ({status})")
                } else if self.starts_with_a_password(&output)? {
                    "has repeated a password in its output".into()
                } else {
                    return Ok(output);
                }
            }
            None if is_interrupted() => "was interrupted".into(),
            None => "has not ended within its `timeout`".into(),
        };

        let said = self.quote_messages(&messages);
        Err(Error::unavailable(format!(
            "the program {ending}, so nothing was written{said}"
        )))
    }

    /// The end of what the program has written to its standard error, as the end of a message.
    fn quote_messages(&self, messages: &Messages) -> String {
        let text = self.without_secrets(&messages.text());
        let start = text.ceil_char_boundary(text.len().saturating_sub(QUOTED_BYTES));

        match text[start..].trim() {
            "" => String::new(),
            lines => format!(". It said:\n{lines}"),
        }
    }

    fn start(&self) -> Result<Running> {
        let folder = Path::new(".").join(self.folder);
        let name = &self.words[0];
        // A path starts at the model's folder, and a bare name is sought in PATH.
        let program = if name.contains('/') {
            std::path::absolute(folder.join(name)).map_err(disk_error)?
        } else {
            name.into()
        };

        // Under this lock, an interruption either comes first or finds the new program.
        let mut groups = lock(&RUNNING);
        if is_interrupted() {
            return Err(Error::unavailable("interrupted"));
        }
        let child = Command::new(program)
            .args(&self.words[1..])
            .current_dir(folder)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| {
                Error::usage(self.without_secrets(&format!(
                    "cannot start {name}: {error}; install it, or correct `command`"
                )))
            })?;

        let group = Pid::from_raw(child.id().cast_signed());
        groups.insert(group);
        Ok(Running { child, group })
    }

    /// Waits until the output is closed and the program has ended. Returns `None` if it had to be killed.
    fn wait<T>(
        &self,
        running: &mut Running,
        copying: &JoinHandle<T>,
    ) -> io::Result<Option<ExitStatus>> {
        let started = Instant::now();
        let has_time = || {
            self.timeout
                .is_none_or(|timeout| started.elapsed() < timeout)
        };
        while has_time() && !is_interrupted() {
            if copying.is_finished()
                && let Some(status) = running.child.try_wait()?
            {
                return Ok(Some(status));
            }
            thread::sleep(BETWEEN_LOOKS);
        }

        // A script's own children must end with it.
        killpg(running.group, Signal::SIGKILL)?;
        running.child.wait()?;
        Ok(None)
    }

    /// Whether the output's start has a password. A program may print its arguments and exit with 0,
    /// and a later message about that output would then quote the password.
    fn starts_with_a_password(&self, output: &File) -> Result<bool> {
        let mut start = vec![0; QUOTED_BYTES];
        let length = output.read_at(&mut start, 0).map_err(disk_error)?;
        let start = String::from_utf8_lossy(&start[..length]);

        let mut passwords = self.passwords.iter();
        Ok(passwords
            .any(|password| password.len() >= SHORTEST_PASSWORD && start.contains(password)))
    }

    fn without_secrets(&self, text: &str) -> String {
        mask_passwords(&mask_secrets(text, self.secrets.clone()))
    }
}

struct Running {
    child: Child,
    group: Pid,
}

impl Drop for Running {
    fn drop(&mut self) {
        lock(&RUNNING).remove(&self.group);
    }
}

/// The end of a program's standard error.
struct Messages {
    last_bytes: Arc<Mutex<Vec<u8>>>,
    reading: JoinHandle<()>,
}

impl Messages {
    fn collect(mut pipe: impl Read + Send + 'static) -> Messages {
        let last_bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = last_bytes.clone();
        let reading = thread::spawn(move || {
            let mut buffer = vec![0; KEPT_BYTES];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                let mut kept = lock(&shared);
                kept.extend(&buffer[..length]);
                let surplus = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..surplus);
            }
        });
        Messages {
            last_bytes,
            reading,
        }
    }

    fn text(&self) -> String {
        let started = Instant::now();
        while !self.reading.is_finished() && started.elapsed() < WAIT_FOR_MESSAGES {
            thread::sleep(BETWEEN_LOOKS);
        }
        String::from_utf8_lossy(&lock(&self.last_bytes)).into()
    }
}
