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

#[test]
fn the_ending_tsv_gives_tabs_between_the_cells() {
    let world = World::example("sales");
    world.run("run").ok();

    world.run("diff product --load 1 -o out.tsv").ok();
    assert_eq!(
        world.read("out.tsv"),
        "change\tproduct_no\nadded\tMUG\nadded\tPOT\nadded\tTEA\n"
    );

    world
        .run("diff product --load 1 -o out.tsv --format table")
        .ok();
    assert!(world.read("out.tsv").starts_with("change  product_no\n"));
}
