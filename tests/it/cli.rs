//! What the command line does besides its work.

use std::process::{Command, Stdio};

use crate::support::{Run, World, lacks, project, rawvault};

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| Run::of(rawvault(folder.path()).args(arguments)).ok();
    let help = run(&["--help"]);
    let completions = run(&["completions", "bash"]);

    run(&["man", "."]);
    let commands: Vec<_> = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.starts_with("  help"))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty())
        .collect();

    assert_eq!(commands.len(), 27);

    let manual = std::fs::read_to_string(project().join("docs/commands.md")).unwrap();
    for command in commands {
        assert!(
            run(&[command, "--help"])
                .rsplit("Example")
                .next()
                .unwrap()
                .contains(&format!("rawvault {command}")),
            "{command}"
        );
        assert!(completions.contains(command), "{command}");
        assert!(manual.contains(&format!("`{command}")), "{command}");
        assert!(
            folder.path().join(format!("rawvault-{command}.1")).exists(),
            "{command}"
        );
    }
}

#[test]
fn there_is_a_progress_bar_on_a_terminal_and_none_under_cron() {
    let world = World::example("sales");

    assert!(
        !world
            .run("load pos data/pos_2024-03-01.csv")
            .err
            .contains(['\x1b', '\r'])
    );

    let mut terminal = Command::new("script");
    terminal
        .args([
            "-qec",
            &format!(
                "stty cols 80 rows 24; {} run",
                env!("CARGO_BIN_EXE_rawvault")
            ),
            "/dev/null",
        ])
        .env("TERM", "xterm")
        .env("RAWVAULT_DB", &world.url);
    let Ok(output) = terminal
        .current_dir(world.folder.path())
        .stdin(Stdio::null())
        .output()
    else {
        return lacks("`script` is not installed");
    };
    assert!(Run::from(output).ok().contains("reading "));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = World::example("sales");
    let mut child = world
        .command("sql")
        .arg("select generate_series(1, 100000)")
        .spawn()
        .unwrap();

    drop(child.stdout.take());

    assert_eq!(Run::wait(child).err, "");
}

#[test]
fn sql_gives_typed_json_and_exact_csv() {
    let world = World::example("sales");
    let run = |format| {
        Run::of(world.command("sql --format").args([
            format,
            "select 1.50 as a, true as a, null as n, '' as e, '{\"x\": 1}'::jsonb as j",
        ]))
        .ok()
    };

    assert_eq!(
        run("json"),
        "[\n  {\"a\": 1.50, \"a_2\": true, \"n\": null, \"e\": \"\", \"j\": {\"x\": 1}}\n]\n"
    );
    assert_eq!(run("csv"), "a,a_2,n,e,j\n1.50,t,,\"\",\"{\"\"x\"\": 1}\"\n");

    world.run("sql selec").ends(2, &["syntax error"]);
}
