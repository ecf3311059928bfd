//! One answer as a Parquet file, or in the format that its file's ending names.

use parquet::file::reader::{FileReader, SerializedFileReader};

use super::{ALL_TYPES, deliver_all_types};
use crate::support::{Run, World};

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
