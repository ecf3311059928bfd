//! What the ending of `-o FILE` chooses.

use crate::support::World;

#[test]
fn a_result_without_rows_is_not_written_under_a_binary_ending() {
    let world = World::example("sales");

    for (command, ending) in [
        ("report", "parquet"),
        ("schema", "parquet"),
        ("schema", "xlsx"),
        ("check --dbt", "parquet"),
        ("migrate --dry-run", "xlsx"),
    ] {
        let file = format!("out.{ending}");
        world
            .run(&format!("{command} -o {file}"))
            .ends(2, &[&format!("cannot be written as {ending}")]);
        assert!(!world.path(&file).exists(), "{command}");
    }

    world.run("schema -o out.json").ok();
    assert!(world.read("out.json").starts_with('{'));
}
