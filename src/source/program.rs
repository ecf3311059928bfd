//! A program whose standard output is a batch.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::connect::is_interrupted;
use crate::error::{Error, Result, mask_passwords, mask_secrets};
use crate::spill::{disk_error, temporary_file};

/// How much of the end of its standard error a message has.
const QUOTED_BYTES: u64 = 2000;

/// A shorter text stands in any data by chance.
const SHORTEST_PASSWORD: usize = 6;

const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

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

impl Program<'_> {
    /// Returns its output, if it has ended with status 0.
    pub fn run(&self) -> Result<File> {
        let output = temporary_file()?;
        let messages = temporary_file()?;

        let mut child = self.start(&output, &messages)?;
        let ending = match self.wait(&mut child).map_err(disk_error)? {
            Some(status) if status.success() && !self.starts_with_a_password(&output)? => {
                return Ok(output);
            }
            Some(status) if status.success() => "has repeated a password in its output".into(),
            Some(status) => format!("has failed ({status})"),
            None if is_interrupted() => "was interrupted".into(),
            None => "has not ended within its `timeout`".into(),
        };

        let said = match last_lines(&messages)?.trim() {
            "" => String::new(),
            lines => format!(". It said:\n{lines}"),
        };
        Err(Error::unavailable(self.without_secrets(format!(
            "the program {ending}, so nothing was written{said}"
        ))))
    }

    fn start(&self, output: &File, messages: &File) -> Result<Child> {
        let folder = Path::new(".").join(self.folder);
        let name = &self.words[0];

        // A path starts at the model's folder, and a bare name is sought in PATH.
        let program = if name.contains('/') {
            std::path::absolute(folder.join(name)).map_err(disk_error)?
        } else {
            name.into()
        };

        Command::new(program)
            .args(&self.words[1..])
            .current_dir(folder)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(output.try_clone().map_err(disk_error)?)
            .stderr(messages.try_clone().map_err(disk_error)?)
            .spawn()
            .map_err(|error| {
                Error::usage(self.without_secrets(format!(
                    "cannot start {name}: {error}; install it, or correct `command`"
                )))
            })
    }

    /// Returns `None` if it had to be killed.
    fn wait(&self, child: &mut Child) -> std::io::Result<Option<ExitStatus>> {
        let started = Instant::now();

        while self
            .timeout
            .is_none_or(|timeout| started.elapsed() < timeout)
            && !is_interrupted()
        {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            std::thread::sleep(BETWEEN_LOOKS);
        }

        // A script's own children must end with it.
        killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL)?;
        child.wait()?;
        Ok(None)
    }

    /// A program may print its usage, and exit with 0. A message about that output would quote it.
    fn starts_with_a_password(&self, output: &File) -> Result<bool> {
        let mut start = vec![0; QUOTED_BYTES as usize];
        let length = output.read_at(&mut start, 0).map_err(disk_error)?;
        let start = String::from_utf8_lossy(&start[..length]);

        Ok(self
            .passwords
            .iter()
            .any(|own| own.len() >= SHORTEST_PASSWORD && start.contains(own)))
    }

    fn without_secrets(&self, text: String) -> String {
        mask_passwords(&mask_secrets(&text, self.secrets.clone()))
    }
}

fn last_lines(file: &File) -> Result<String> {
    let length = file.metadata().map_err(disk_error)?.len();
    let start = length.saturating_sub(QUOTED_BYTES);

    let mut bytes = vec![0; (length - start) as usize];
    file.read_exact_at(&mut bytes, start).map_err(disk_error)?;

    // A line that is cut may start in the middle of a secret.
    let text = String::from_utf8_lossy(&bytes);
    let whole_lines = if start == 0 {
        &text
    } else {
        text.split_once('\n').map_or("", |(_, rest)| rest)
    };
    Ok(whole_lines.into())
}
