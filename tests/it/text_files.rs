//! Delimited text as it is really saved.

use std::io::Write;

use crate::support::{THINGS, World};

const CLEAN: &str = "k,v\na,\"x, \"\"y\"\"\nz\"\nb,Ärger\nc,\n";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_to_save_it_is_the_same_batch() {
    let world = World::new(THINGS);

    world.load_bytes("src", 1, CLEAN).ok();
    assert_eq!(
        world.q("select v from sat_thing_current order by k"),
        "x, \"y\"\nz; Ärger; ∅"
    );

    let with = |separator: &str| {
        CLEAN
            .replace(',', separator)
            .replace(&format!("x{separator}"), "x,")
    };
    let texts = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        with(";"),
        with("\t"),
        with("|"),
        with(" , "),
        format!("sep=:\n{}", with(":")),
        format!("Things, as of \"today\n\n,\n{CLEAN},\n\n\x1a"),
        "K ,\"V\",\na,\"x, \"\"y\"\"\nz\",\n\nb,A\u{308}rger,\nc,,\n".replace("A\u{308}", "Ä"),
        "k,v\na,\"x, \"\"y\"\"\nz\",\nb,Ärger,\nc,\"\",\n".into(),
        ",v,k\n0,\"x, \"\"y\"\"\nz\",a\n1,Ärger,b\n2,,c\n".into(),
    ];
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let packed = [
        gzip(CLEAN),
        [gzip(&CLEAN[..9]), gzip(&CLEAN[9..])].concat(),
        zstd::encode_all(CLEAN.as_bytes(), 1).unwrap(),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .chain(packed)
    {
        let run = world.load_bytes("src", 1, &bytes);
        assert!(
            run.err.contains("already loaded"),
            "{:?}: {}",
            String::from_utf8_lossy(&bytes),
            run.err
        );
    }

    let latin = encoding_rs::WINDOWS_1252.encode(CLEAN).0;
    world
        .load_bytes("src", 1, &latin)
        .refused(&["line 4", "`encoding`"]);

    world.edit("delivery:", "encoding: windows-1252, delivery:");
    world
        .load_bytes("src", 1, &latin)
        .ends(0, &["already loaded"]);
}

#[test]
fn a_broken_file_is_refused_with_its_line() {
    let world = World::new(THINGS);
    let long = gzip(&(0..500).fold("k,v\n".to_owned(), |text, n| {
        format!("{text}{n},{}\n", n * 7919)
    }));

    world
        .load_bytes("src", 1, &long[..long.len() / 2])
        .refused(&["day1.csv: line ", "cut off"]);
    world
        .load_bytes("src", 1, &long[..long.len() - 2])
        .refused(&["cut off"]);

    for (text, words) in [
        ("k,v\na,\"1\n2\"\nb,\"cut", &["line 4", "never closed"][..]),
        ("k,v\na,\"1\n2\"\nb\n", &["day1.csv:4", "1 field,"]),
        ("k,v\na,1\nb,2,3\n", &["day1.csv:3", "3 fields"]),
        ("k,v\na,1\nb,2,\nc,3\n", &["day1.csv:3", "3 fields"]),
        ("k,v\na,\"1\"2\n", &["day1.csv:2", "closing quote"]),
        (
            "k,v\na,1\nk,v\nb,2\n",
            &["day1.csv:3", "repeats the header"],
        ),
        ("k,v\na,1\nTotal,1\n", &["line 3", "total"]),
        ("k,v\na,1\nTotal 2024:,1\n", &["line 3", "total"]),
        ("k,v\na,1\n(1 row),\n", &["line 3", "total"]),
        ("a,1\nk,v\nz,2\n", &["line 1 looks like data"]),
        ("k,w\na,1\n", &["lacks `v`", "\"w\""]),
        ("k,v,V\na,1,2\n", &["`v` twice"]),
        ("k:v\na:1\n", &["`delimiter`"]),
    ] {
        world.load_bytes("src", 1, text).refused(words);
    }

    assert_eq!(world.q("select count(*) from loads"), "0");
}

#[test]
fn a_column_that_the_model_does_not_name_is_reported() {
    World::new(THINGS)
        .load("src", 1, "k,v,Extra / a,1,2")
        .ends(0, &["not loaded: \"Extra\""]);
}

#[test]
fn rows_and_their_lines_survive_being_cut_into_chunks() {
    let world = World::new(THINGS);
    let rows: String = (0..30_000)
        .map(|n| format!("{n},\"é,\"\"\r\n{n}\"\r\n5\" {n},x\r\n"))
        .collect();

    world
        .load_bytes("src --threads 3", 1, format!("k,v\r\n{rows},late\r\n"))
        .refused(&["1 fault", "day1.csv:90002"]);

    world
        .load_bytes("src --threads 3", 1, format!("k,v\r\n{rows}"))
        .ok();
    assert_eq!(
        world.q(
            "select count(*), count(*) filter (where v = 'é,\"' || chr(10) || k) \
             from sat_thing_current"
        ),
        "60000 30000"
    );
}
