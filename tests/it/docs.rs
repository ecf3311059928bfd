//! The docs' examples run as they are printed.
//!
//! A block whose fence says `file=NAME` is written to that file. In a `console` block each `$` line
//! runs in the page's own folder and database, and its standard output must be the lines below it,
//! if there are any.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, World, project};

/// Returns how many commands the page has.
fn run_page(name: &str, page: &str) -> usize {
    let world = World::new("");
    let mut commands = 0;

    for block in page.split("```").skip(1).step_by(2) {
        let Some((fence, body)) = block.split_once('\n') else {
            continue;
        };

        if let Some((_, file)) = fence.split_once(" file=") {
            world.write(file, body);
        }

        if fence == "console" {
            for step in format!("\n{body}").split("\n$ ").skip(1) {
                run_step(&world, name, step);
                commands += 1;
            }
        }
    }

    commands
}

/// A step is a command, which may go on in lines that start with `>`, and then its output.
fn run_step(world: &World, page: &str, step: &str) {
    let step = step.replace("\n> ", " ");
    let (line, expected) = step.split_once('\n').unwrap_or((&step, ""));

    let binaries = Path::new(env!("CARGO_BIN_EXE_rawvault")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let run = Run::of(
        Command::new("bash")
            .args(["-c", line])
            .current_dir(world.folder.path())
            .env("PATH", &path)
            .env("RAWVAULT_DB", &world.url),
    );

    let report = format!("{page}: {line}\n{}{}", run.out, run.err);
    assert_eq!(run.status, Some(0), "{report}");
    if !expected.trim().is_empty() {
        assert!(run.out.trim_end() == expected.trim_end(), "{report}");
    }
}

fn pages() -> Vec<PathBuf> {
    let entries = project().join("docs").read_dir().unwrap();
    let mut pages: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();

    pages.retain(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.push(project().join("README.md"));
    pages
}

#[test]
fn the_examples_give_the_output_that_is_shown() {
    let mut commands = 0;

    for path in pages() {
        let page = std::fs::read_to_string(&path).unwrap();
        if page.contains("```console") {
            commands += run_page(&path.display().to_string(), &page);
        }
    }

    assert!(commands > 25);
}

#[test]
fn each_guarantee_names_tests_that_exist() {
    let page = std::fs::read_to_string(project().join("docs/guarantees.md")).unwrap();
    let tests: Vec<_> = page
        .split('`')
        .skip(1)
        .step_by(2)
        .filter_map(|code| code.rsplit_once("::"))
        .collect();

    assert!(tests.len() > 20);

    for (module, test) in tests {
        let source = std::fs::read_to_string(
            project().join(format!("tests/it/{}.rs", module.replace("::", "/"))),
        )
        .unwrap();
        assert!(source.contains(&format!("fn {test}(")), "{module}::{test}");
    }
}

#[test]
fn the_cron_lines_name_their_database() {
    let page = std::fs::read_to_string(project().join("docs/scheduling.md")).unwrap();
    let crontab = page
        .split("```")
        .find(|block| block.contains("* * *"))
        .unwrap();

    assert!(crontab.contains("\nRAWVAULT_DB=postgresql://"), "{crontab}");
}
