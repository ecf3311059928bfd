//! `publish` keeps a Delta table for each of the vault's, and any answer can be Parquet.

use parquet::file::reader::{FileReader, SerializedFileReader};
use rawvault::{Batch, Model, Options, Vault};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::support::s3::SECRET_KEY;
use crate::support::{Lake, Run, World, day, is_citus, real_data, wait_until};

const ALL_TYPES: &str = r#"
sources:
  s:
    files: "d_{ldts}.csv"
    delivery: snapshot
    columns:
      k: text
      name: { personal: customer }
      small: integer
      large: bigint
      exact: numeric
      price: "numeric(8,2)"
      total: "numeric(18,4)"
      wide: "numeric(38,10)"
      huge: "numeric(50,2)"
      ratio: double
      flag: boolean
      sold: date
      clock: time
      local: timestamp
      instant: timestamptz
      id: uuid
      doc: jsonb
      blob: bytea
      lsn: pg_lsn
hubs: { customer: { key: k }, size: { key: large } }
links:
  sale: { kind: counter, from: s, hubs: [customer, { hub: size, optional: true }], columns: [name, price], measures: { price: price } }
satellites:
  a: { of: customer, from: s, columns: [name, small], end_date: true }
  all:
    of: customer
    from: s
    columns: [large, exact, price, total, wide, huge, ratio, flag, sold, clock, local, instant, id, doc, blob, lsn]
references: { code: { key: small, from: s, columns: [flag] } }
dimensions: { customer: { from: a } }
pits: { customer: { of: customer } }
bridges: { sales: { from: customer, path: [sale] } }
summaries: { sales: { of: sale, by: [customer] } }
"#;

const PLAIN: &str = "
sources: { s: { files: 'd_{ldts}.csv', delivery: delta, columns: { k: text, name: { personal: customer } } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [name] } }
";

fn deliver_all_types(world: &World, n: u32, [first, second]: [&str; 2]) {
    let text = format!(
        r#"k,name,small,large,exact,price,total,wide,huge,ratio,flag,sold,clock,local,instant,id,doc,blob,lsn
007,{first},1,-9223372036854775808,0.12345678901234567890123456789012345678901234,-{n}.50,99999999999999.9999,-9999999999999999999999999999.0000000001,123456789012345678901234567890123456789012345678.91,0.1,true,1969-12-31,23:59:59.999999,1500-03-01 01:02:03.000004,2024-03-31T01:30:00+02:00,0e37df36-f698-11e6-8dd4-cb9ced3df976,"{{""a"": [1, ""ü""]}}",\x00ff,16/B374D848
C2,{second},2,,,{n},,,,,,infinity,,-infinity,infinity,,,,
"#
    );
    world.write(&format!("d_{}.csv", day(n)), text);
}

fn deliver(world: &World, n: u32, line: &str) {
    world.write(&format!("d_{}.csv", day(n)), format!("k,name\n{line}\n"));
}

fn follows_each_change(lake: &Lake) {
    let world = &lake.world;
    deliver_all_types(world, 1, ["Zebedee", "Quentin"]);
    deliver_all_types(world, 3, ["Zebedee", "Roland"]);
    lake.run("run").ends(0, &["published 11 tables"]);
    let contents = lake.assert_equal();
    assert_eq!(contents.tables["link_sale"].reader_version, 1);
    assert_eq!(contents.tables["sat_all"].reader_version, 3);
    assert!(contents.tables["sat_all"].types.join(" ").ends_with(
        "int64 string decimal128(8, 2) decimal128(18, 4) decimal128(38, 10) string double bool date32[day] string timestamp[us] \
         timestamp[us, tz=UTC] string string binary string"
    ));

    // A late file and a plain one.
    deliver_all_types(world, 2, ["Zebulon", "Quentin"]);
    deliver_all_types(world, 4, ["Zebedee", "Roland"]);
    lake.run("run").ok();
    lake.assert_equal();

    deliver_all_types(world, 3, ["Zebra", "Roland"]);
    lake.run("load s d_2024-01-03.csv --replace").ok();
    lake.run("status")
        .ends(4, &["the lake is behind", "rawvault publish"]);
    lake.run("publish").ok();
    lake.run("status").ok();
    lake.assert_equal();

    lake.run("undo 3 --yes").ok();
    lake.run("publish").ok();
    lake.assert_equal();

    world.edit(
        "      small: integer",
        "      tiny: { type: bigint, was: small, header: small }",
    );
    world.edit("[name, small]", "[name, tiny]");
    world.edit("key: small", "key: tiny");
    world.edit("  a: { of", "  person: { was: a, of");
    world.edit("from: a", "from: person");
    lake.run("publish").ends(2, &["rawvault migrate"]);
    lake.run("run").ends(0, &["no longer has sat_a"]);
    assert!(lake.assert_equal().everything.contains("Zebulon"));

    lake.run("erase customer 007 --reason asked --yes")
        .ends(0, &["no longer has sat_a, and it is empty"]);
    let contents = lake.assert_equal();
    assert!(!contents.everything.contains("Zeb") && contents.everything.contains("Quentin"));

    lake.run("purge --before 2024-01-04 --reason old --yes")
        .ok();
    assert!(!lake.assert_equal().everything.contains("Quentin"));
    lake.run("status").ok();
    world.verify();
}

#[test]
fn a_folder_follows_each_change_with_every_column_type() {
    if let Some(lake) = Lake::in_folder(World::new(ALL_TYPES)) {
        follows_each_change(&lake);
    }
}

#[test]
fn a_bucket_follows_each_change_with_every_column_type() {
    if let Some(lake) = Lake::in_bucket(World::new(ALL_TYPES)) {
        follows_each_change(&lake);
    }
}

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
fn imports_and_derived_sources_are_published_too() {
    let derived = "} } }, loud: { reads: [sat_a], query: 'select k, upper(name) as loud from sat_a', columns: { k: text, loud: text } } }";
    let model = PLAIN.replace("} } } }", derived).replace(
        "satellites: {",
        "satellites: { loud: { of: customer, from: loud, columns: [loud] },",
    );
    let Some(lake) = Lake::in_folder(World::new(&model)) else {
        return;
    };
    deliver(&lake.world, 1, "C1,Zebedee");
    lake.run("run").ok();

    Run::of(
        lake.command("import sat_a --query")
            .arg("select 'C1' as k, 'Zebulon' as name, date '2020-01-01' as ldts"),
    )
    .ok();
    lake.run("run").ok();
    assert!(lake.assert_equal().everything.contains("ZEBULON"));

    lake.run("erase customer C1 --reason asked --yes").ok();
    assert!(
        !lake
            .assert_equal()
            .everything
            .to_lowercase()
            .contains("zeb")
    );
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

#[test]
fn the_ending_of_the_output_file_chooses_its_format() {
    let world = World::new(ALL_TYPES);
    deliver_all_types(&world, 1, ["=Ann", "Bob"]);
    world.run("run").ok();
    let first_row = |arguments: &str, more: &[&str]| {
        Run::of(
            world
                .command(&format!("{arguments} -o out.parquet"))
                .args(more),
        )
        .ok();
        let reader =
            SerializedFileReader::new(std::fs::File::open(world.path("out.parquet")).unwrap())
                .unwrap();
        reader
            .get_row_iter(None)
            .unwrap()
            .next()
            .map(|row| row.unwrap().to_string())
    };

    assert_eq!(
        first_row(
            "export s --columns k,name,small,exact,price,flag,sold,blob",
            &[]
        )
        .unwrap(),
        r#"{k: "007", name: "=Ann", small: 1, exact: "0.12345678901234567890123456789012345678901234", price: -1.50, flag: true, sold: 1969-12-31, blob: [0, 255]}"#
    );
    assert_eq!(
        first_row("balance sale", &[]).unwrap(),
        "{rows: 2., price: -0.50}"
    );
    assert_eq!(
        first_row(
            "sql",
            &["select 1.250 as a, true as a, 'NaN'::numeric as n, null::date as d"]
        )
        .unwrap(),
        r#"{a: 1.250, a_2: true, n: "NaN", d: null}"#
    );
    assert_eq!(first_row("sql", &["select 1 where false"]), None);
    for question in [
        "diff sale",
        "history customer C2",
        "loads",
        "status",
        "verify",
        "export s",
    ] {
        assert!(first_row(question, &[]).is_some(), "{question}");
    }

    world
        .run("balance sale --format parquet")
        .ends(2, &["-o result.parquet"]);
    world.run("balance sale -o out.CSV").ok();
    assert_eq!(world.read("out.CSV"), "rows,price\n2,-0.50\n");
    world.run("balance sale -o out.json").ok();
    assert!(world.read("out.json").starts_with('['));
    world.run("balance sale -o out.json --format table").ok();
    assert!(world.read("out.json").starts_with("rows  price"));
}

fn publishes_willibald(place: fn(World) -> Option<Lake>) {
    let Some(data) = real_data("WILLIBALD_DIR") else {
        return;
    };
    let Some(lake) = place(World::example("willibald")) else {
        return;
    };
    let run = |arguments: &str| Run::of(lake.command(arguments).env("WILLIBALD_DIR", &data)).ok();

    let world = &lake.world;
    world.edit(
        "mobil: text\n      email: text",
        "mobil: text\n      email: { personal: customer }",
    );
    run("run");
    lake.assert_equal();

    // The last list of customers is corrected to the first, and that is taken back.
    let first_list = data.join("2022-03-14/kunde.csv");
    run(&format!(
        "load kunde {} --ldts 2022-03-28 --replace --allow-shrink --allow-stale",
        first_list.display()
    ));
    run("publish");
    lake.assert_equal();

    run(&format!(
        "undo {} --yes",
        world.q("select max(load_id) from loads where source = 'kunde'")
    ));
    run("publish");
    lake.assert_equal();

    world.edit("  residence:\n", "  home:\n    was: residence\n");
    run("migrate");
    run("publish");
    let email = world.q("select email from sat_customer_current where kunde_id = '1'");
    assert!(lake.assert_equal().everything.contains(&email));

    run("erase customer 1 --reason asked --yes");
    assert!(!lake.assert_equal().everything.contains(&email));

    run("purge --before 2022-03-22 --reason old --yes");
    lake.assert_equal();
}

#[test]
fn willibald_is_published_to_a_folder() {
    publishes_willibald(Lake::in_folder);
}

#[test]
fn willibald_is_published_to_a_bucket() {
    publishes_willibald(Lake::in_bucket);
}

#[test]
fn a_value_that_only_changes_its_sign_is_published() {
    let model = PLAIN.replace("name: { personal: customer }", "name: 'numeric(8,2)'")
        + "dimensions: { customer: { from: a, type1: [name] } }";
    let Some(lake) = Lake::in_folder(World::new(&model)) else {
        return;
    };

    for (n, line) in [(1, "C1,100"), (2, "C1,-100")] {
        deliver(&lake.world, n, line);
        lake.run("run").ok();
        lake.assert_equal();
    }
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
