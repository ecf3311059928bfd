//! Running a command, and measuring it.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Measurement {
    pub seconds: f64,
    /// It is 0 where the system does not tell, as only Linux does.
    pub peak_memory_mb: f64,
}

/// The trimmed output of a command, which must succeed.
pub fn output(command: &mut Command) -> String {
    let outcome = command.output();
    let program = command.get_program();
    let output = outcome.unwrap_or_else(|error| panic!("{program:?}: {error}"));

    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{program:?} failed: {stdout}{stderr}"
    );

    stdout.trim().into()
}

/// Measures a process from its start to its end. It must succeed, and its output goes to `log`.
pub fn measure(name: &str, command: &mut Command, log: &Path) -> Measurement {
    let log_file = File::create(log).unwrap();
    command.stdout(log_file.try_clone().unwrap());
    command.stderr(log_file);

    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    let process_id = child.id();
    let watcher = std::thread::spawn(move || watch_memory(process_id));
    let status = child.wait().unwrap();
    let seconds = start.elapsed().as_secs_f64();

    assert!(
        status.success(),
        "{name}: {}",
        std::fs::read_to_string(log).unwrap()
    );

    Measurement {
        seconds,
        peak_memory_mb: watcher.join().unwrap(),
    }
}

/// The peak in MB that a process last showed before it ended.
fn watch_memory(process_id: u32) -> f64 {
    let mut peak_kb = 0.0;

    while let Some(kilobytes) = peak_memory_kb(process_id) {
        peak_kb = kilobytes;
        std::thread::sleep(MEMORY_POLL_INTERVAL);
    }

    peak_kb / 1024.0
}

fn peak_memory_kb(process_id: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    let (_, after_label) = status.split_once("VmHWM:")?;

    after_label.split_whitespace().next()?.parse().ok()
}
