//! The docs' examples run as they are printed.
//!
//! A block whose fence says `file=NAME` is written to that file. In a `console` block each `$` line runs in the page's
//! own folder and database, and its standard output must be the lines below it, if there are any.

use std::process::Command;

use crate::support::{Run, World, project};

fn run_page(name: &str, page: &str) -> usize {
    let (world, mut commands) = (World::new(""), 0);
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_rawvault")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for (fence, body) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if let Some((_, file)) = fence.split_once(" file=") {
            world.write(file, body);
        }
        for step in format!("\n{body}").split("\n$ ").skip(1).filter(|_| fence == "console") {
            let step = step.replace("\n> ", " ");
            let (line, expected) = step.split_once('\n').unwrap_or((&step, ""));
            let run = Run::of(
                Command::new("bash")
                    .args(["-c", line])
                    .current_dir(world.folder.path())
                    .env("PATH", &path)
                    .env("RAWVAULT_DB", &world.url),
            );
            assert!(
                run.status == Some(0) && (expected.trim().is_empty() || run.out.trim_end() == expected.trim_end()),
                "{name}: {line}\n{}{}",
                run.out,
                run.err
            );
            commands += 1;
        }
    }
    commands
}

fn pages() -> Vec<(String, String)> {
    let docs = project()
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    docs.chain([project().join("README.md")])
        .map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn the_examples_give_the_output_that_is_shown() {
    assert!(
        pages()
            .iter()
            .filter(|(_, page)| page.contains("```console"))
            .map(|(name, page)| run_page(name, page))
            .sum::<usize>()
            > 25
    );
}

#[test]
fn each_guarantee_names_tests_that_exist() {
    let page = std::fs::read_to_string(project().join("docs/guarantees.md")).unwrap();
    let tests: Vec<_> = page.split('`').skip(1).step_by(2).filter_map(|code| code.rsplit_once("::")).collect();
    assert!(tests.len() > 20);
    for (module, test) in tests {
        let source =
            std::fs::read_to_string(project().join(format!("tests/it/{}.rs", module.replace("::", "/")))).unwrap();
        assert!(source.contains(&format!("fn {test}(")) || source.contains(&format!("{test}: ")), "{module}::{test}");
    }
}
