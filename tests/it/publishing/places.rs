//! A place that is someone else's, or that cannot be used, is refused.

use super::{PLAIN, deliver};
use crate::support::s3::SECRET_KEY;
use crate::support::{Lake, Run, World};

#[test]
fn another_vaults_folder_and_another_writers_table_are_refused() {
    let Some(lake) = Lake::in_folder(World::new(PLAIN)) else {
        return;
    };
    deliver(&lake.world, 1, "C1,Zebedee");
    lake.run("run").ok();
    let before = lake.read().everything.len();

    // A trial leaves the lake alone, unless it is asked by name.
    lake.run("run --schema trial").ok();
    lake.run("status --schema trial").ok();
    lake.run("publish --schema trial")
        .refused(&["another vault"]);
    assert_eq!(lake.read().everything.len(), before);

    lake.world.write(
        "lake/sat_a/_delta_log/00000000000000000001.json",
        r#"{"commitInfo":{"operation":"WRITE"}}"#,
    );
    deliver(&lake.world, 2, "C2,Bob");
    lake.run("run")
        .refused(&["someone else", "sat_a", "the loads stand"]);
    lake.run("erase customer C1 --reason asked --yes")
        .ends(4, &["may be left in the lake"]);
    lake.run("purge --before 2024-01-02 --reason old --yes")
        .refused(&["the lake keeps"]);

    std::fs::remove_dir_all(lake.world.path("lake/sat_a")).unwrap();
    lake.run("publish").ok();
    assert!(!lake.assert_equal().everything.contains("Zebedee"));
}

#[test]
fn a_vault_that_was_restored_from_before_its_last_publish_is_refused() {
    let Some(lake) = Lake::in_folder(World::new(PLAIN)) else {
        return;
    };
    deliver(&lake.world, 1, "C1,Ann");
    deliver(&lake.world, 2, "C2,Bob");
    lake.run("run").ok();
    let before = lake.read().everything;

    // The ledger is as a backup from after the first load has it.
    lake.world.q("delete from loads where load_id = 2");

    lake.run("publish").refused(&["before a restore"]);
    assert_eq!(lake.read().everything.len(), before.len());
}

#[test]
fn a_place_that_cannot_be_used_is_named_without_secrets() {
    let Some(lake) = Lake::in_bucket(World::new(PLAIN)) else {
        return;
    };
    deliver(&lake.world, 1, "C1,Ann");
    lake.run("load s d_2024-01-01.csv").ok();

    for (to, words) in [
        ("s3://absent/vault", "404"),
        (
            &format!("s3://test:{SECRET_KEY}@lake/vault"),
            "credentials in its URL",
        ),
        ("gs://lake/vault", "gs://"),
        ("model.yml/lake", "model.yml/lake"),
        ("", "empty"),
    ] {
        let run = Run::of(lake.command("publish --verbose").env("LAKE", to));
        assert!(!run.err.contains(SECRET_KEY), "{}", run.err);
        run.ends(2, &[words]);
    }

    std::fs::remove_file(lake.world.path("publish.yml")).unwrap();
    lake.run("publish").ends(2, &["publish: { to"]);
}
