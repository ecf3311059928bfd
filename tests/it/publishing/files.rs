//! Which files a publish writes, keeps and clears away.

use rawvault::{Batch, Model, Options, Vault};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{PLAIN, deliver};
use crate::support::{Lake, Run, World, is_citus, wait_until};

#[test]
fn only_the_files_of_changed_loads_are_written() {
    let Some(lake) = Lake::in_folder(World::new(PLAIN)) else {
        return;
    };
    for n in 1..=3 {
        deliver(&lake.world, n, &format!("C{n},Ann"));
        lake.run("run").ok();
    }
    let before = lake.assert_equal();
    assert!(
        lake.run("publish --format csv")
            .ok()
            .contains("sat_a,2,4,0")
    );

    deliver(&lake.world, 2, "C2,Bob");
    lake.run("load s d_2024-01-02.csv --replace").ok();
    assert!(
        lake.run("publish --format csv")
            .ok()
            .contains("sat_a,3,4,1")
    );

    let after = lake.assert_equal();
    let old_files = &before.tables["sat_a"].files;
    let kept = Vec::from_iter(
        old_files
            .iter()
            .filter(|file| after.tables["sat_a"].files.contains(file)),
    );
    assert_eq!((old_files.len(), kept.len()), (3, 2));

    // A file that someone has deleted is written again.
    std::fs::remove_file(lake.world.path(&format!("lake/sat_a/{}", kept[0]))).unwrap();
    lake.run("publish").ok();
    lake.assert_equal();
}

#[test]
fn a_load_that_is_larger_than_a_file_is_published_whole() {
    let Some(lake) = Lake::in_folder(World::new(PLAIN)) else {
        return;
    };

    // Hashes do not compress, so these 900 names of 96 kB need two files.
    let lines = (0..900u64).map(|key| {
        let hashes = (0..6000u64).map(|part| xxh3_64_with_seed(&part.to_le_bytes(), key));
        let name = String::from_iter(hashes.map(|hash| format!("{hash:016x}")));
        format!("C{key},{name}")
    });
    deliver(&lake.world, 1, &Vec::from_iter(lines).join("\n"));
    lake.run("run").ok();

    let contents = lake.assert_equal();
    assert_eq!(contents.tables["sat_a"].files.len(), 2);
}

#[test]
fn many_publishes_leave_few_files_and_a_short_log() {
    let Some(lake) = Lake::in_folder(World::new(
        &PLAIN
            .replace("k: text", "k: text, at: timestamp")
            .replace("[name]", "[name, at]"),
    )) else {
        return;
    };
    lake.world.write("publish.yml", "publish: { to: lake }");
    let model = Model::open(lake.world.folder.path()).unwrap();
    let vault = Vault::open(model, &lake.world.url, Options::default()).unwrap();

    for minute in 0..125 {
        let key = format!("C{minute}");
        let batch = Batch::from_rows(&["k", "name", "at"], [[Some(&key[..]), Some("Ann"), None]]);
        let ldts = format!("2024-01-01T{:02}:{:02}:00Z", minute / 60, minute % 60);
        vault
            .load("s", &batch.ldts(ldts.parse::<rawvault::Ldts>().unwrap()))
            .unwrap();
        vault.publish().unwrap();
    }

    let contents = lake.assert_equal();
    assert!(contents.tables["sat_a"].files.len() <= 33);
    assert!(lake.world.path("lake/sat_a").read_dir().unwrap().count() <= 100);
    assert!(
        !lake
            .world
            .path("lake/sat_a/_delta_log/00000000000000000000.json")
            .exists()
    );
}

#[test]
fn a_killed_publish_leaves_readable_tables_and_two_at_once_finish_the_job() {
    let Some(lake) = Lake::in_folder(World::new(PLAIN)) else {
        return;
    };
    let world = &lake.world;
    deliver(world, 1, "C1,Ann");
    lake.run("run").ok();
    deliver(world, 2, "C2,Bob");
    lake.run("load s d_2024-01-02.csv").ok();

    // The hub is published before the satellite.
    if !is_citus() {
        let holder = crate::support::Session::new(&world.url);
        holder.rows("begin; lock table vault.sat_a");
        let mut killed = lake.command("publish").spawn().unwrap();
        wait_until("the publish waits", || world.waiting() > 0);
        killed.kill().unwrap();
        killed.wait().unwrap();
    }
    world.write("lake/sat_a/.rawvault-unfinished", "half a file");
    world.write("lake/sat_a/rawvault-uncommitted.parquet.tmp", "half a file");
    assert_eq!(lake.read().tables["loads"].rows.len(), 1);
    lake.run("status").ends(4, &["behind"]);

    let publishes = [(); 2].map(|()| lake.command("publish").spawn().unwrap());
    for publish in publishes {
        Run::wait(publish).ok();
    }
    assert!(!lake.assert_equal().everything.contains("half a file"));
}
