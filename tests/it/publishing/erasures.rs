//! An erasure reaches what the lake still has and the model no longer names.

use super::{PLAIN, deliver};
use crate::support::{Lake, Run, World};

#[test]
fn an_erasure_reaches_a_table_that_has_left_the_model_or_the_vault() {
    let more = "satellites: { b: { of: customer, from: s, columns: [name] }, c: { of: customer, from: s, columns: [name] },";
    let Some(lake) = Lake::in_folder(World::new(&PLAIN.replace("satellites: {", more))) else {
        return;
    };
    deliver(&lake.world, 1, "C1,Zebedee\nC2,Other");
    lake.run("run").ok();

    lake.world.write("model.yml", PLAIN);
    lake.run("drop sat_c --yes").ok();
    lake.run("publish")
        .ends(0, &["sat_b has left the model", "no longer has sat_c"]);
    lake.run("erase customer C1 --reason asked --yes").ok();

    let contents = lake.assert_equal();
    assert!(!contents.everything.contains("Zebedee"));
    assert!(contents.tables["sat_c"].rows.is_empty());
}

#[test]
fn an_erasure_names_a_lake_that_the_model_no_longer_has() {
    let Some(lake) = Lake::in_folder(World::new(PLAIN)) else {
        return;
    };
    let erase = "erase customer C1 --reason asked --yes";
    deliver(&lake.world, 1, "C1,Zebedee");
    lake.run("run").ok();

    let place = lake.world.path("lake").display().to_string();
    Run::of(lake.command(erase).env("LAKE", "elsewhere")).ends(4, &["may be left", &place]);
    lake.run(erase).ends(4, &["elsewhere", "`lakes`"]);
    assert!(!lake.assert_equal().everything.contains("Zebedee"));

    lake.world
        .q("delete from lakes where place like '%elsewhere'");
    lake.run(erase).ok();
    std::fs::remove_file(lake.world.path("publish.yml")).unwrap();
    lake.run("purge --before 2024-01-02 --reason old --yes")
        .refused(&[&place]);
}
