//! Results as workbooks. They are read back by calamine, which shares no code with the writer.

use std::assert_matches;

use calamine::{Data, Reader, Xlsx};

use crate::support::{Run, World};

pub fn sheet(world: &World, file: &str, name: &str) -> Vec<Vec<Data>> {
    let mut workbook: Xlsx<_> = calamine::open_workbook(world.path(file)).unwrap();

    assert!(workbook.worksheet_formula(name).unwrap().is_empty());
    workbook
        .worksheet_range(name)
        .unwrap()
        .rows()
        .map(<[Data]>::to_vec)
        .collect()
}

fn text(text: &str) -> Data {
    Data::String(text.into())
}

#[test]
fn codes_stay_text_and_amounts_are_numbers() {
    let world = World::new(
        "{ sources: { s: { delivery: snapshot, columns: { k: text, at: date, n: numeric } } },
           hubs: { k: { key: k } },
           satellites: { a: { of: k, from: s, columns: [at, n] } } }",
    );
    world
        .load(
            "s",
            1,
            "k,at,n / 0400,2024-01-31,-12.5 / =1+1,,12345678901234567",
        )
        .ok();

    world.run("export s --format xlsx").ends(2, &["-o"]);
    world.run("export s --format xlsx -o out.xlsx").ok();

    let rows = sheet(&world, "out.xlsx", "Result 1");
    assert_eq!(rows[1][0], text("0400"));
    assert_matches!(rows[1][1], Data::DateTime(day) if day.as_f64() == 45_322.0);
    assert_eq!(rows[1][2], Data::Float(-12.5));
    assert_eq!(
        rows[2],
        [text("=1+1"), Data::Empty, text("12345678901234567")]
    );

    // A command that fails leaves the file as it was.
    world
        .run("export nothing --format xlsx -o out.xlsx")
        .ends(2, &[]);
    assert_eq!(sheet(&world, "out.xlsx", "Result 1"), rows);
}

#[test]
fn the_auditors_workbook_has_what_changed_since_the_close() {
    let world = World::example("general_ledger");
    world.run("load gl data/gl_2024-02-01.csv").ok();
    world.run("close posting --through 2024-01-31").ok();
    world.run("run").ends(4, &["closed"]);

    world.run("report -o audit.xlsx").ends(4, &["--accept"]);

    let roll_forward = sheet(&world, "audit.xlsx", "Roll-forward posting");
    let mut rent = vec![text("6300")];
    rent.extend([1.0, 1.0, -1.0, 1.0, 0.0, 900.0, 950.0, -900.0, 950.0, 50.0].map(Data::Float));
    assert!(roll_forward.contains(&rent));
    assert_eq!(roll_forward[0][6], text("opening_amount"));
    assert_eq!(
        roll_forward.last().unwrap()[..2],
        [text("total"), Data::Float(10.0)]
    );
    assert_eq!(
        sheet(&world, "audit.xlsx", "Changes posting").len(),
        1 + 4 + 1
    );
    assert_eq!(sheet(&world, "audit.xlsx", "Loads").len(), 1 + 6);
    assert!(
        sheet(&world, "audit.xlsx", "Verify")[1..]
            .iter()
            .all(|row| row[1] == text("ok"))
    );
}

#[test]
fn an_instant_keeps_its_seconds_and_a_date_that_excel_lacks_stays_text() {
    let world = World::example("sales");
    world.run("migrate").ok();
    let query =
        "select timestamptz '2024-01-31 10:00:37+00', date '1899-12-31', date '1950-01-01 BC'";
    Run::of(world.command("sql --format xlsx -o out.xlsx").arg(query)).ok();

    let row = &sheet(&world, "out.xlsx", "Result 1")[1];
    let seconds = |day: f64| (day.fract() * 86_400.0).round();
    assert_matches!(row[0], Data::DateTime(at) if seconds(at.as_f64()) == 36_037.0);
    assert_eq!(row[1..], [text("1899-12-31"), text("1950-01-01 BC")]);
}

/// One of the XML files in a workbook.
fn part(world: &World, name: &str) -> String {
    let mut archive =
        zip::ZipArchive::new(std::fs::File::open(world.path("out.xlsx")).unwrap()).unwrap();

    std::io::read_to_string(archive.by_name(name).unwrap()).unwrap()
}

#[test]
fn quotients_and_tiny_doubles_are_numbers_that_can_be_read() {
    let world = World::new(
        "{ sources: { s: { delivery: snapshot, columns: { k: text, n: 'numeric(12,2)', x: double } } },
           hubs: { k: { key: k } },
           links: { a: { kind: counter, from: s, hubs: k, columns: [n, x] } } }",
    );
    world.load("s", 1, "k,n,x / =1+1,1000,1.5e-20").ok();

    world
        .run("balance a --sum n,n/3,x --format xlsx -o out.xlsx")
        .ok();
    let rows = sheet(&world, "out.xlsx", "Result 1");
    assert_eq!(
        rows[1][1..],
        [1000.0, 1000.0 / 3.0, 1.5e-20].map(Data::Float)
    );
    assert!(part(&world, "xl/styles.xml").contains(r##"formatCode="#,##0.0000""##));

    // The tiny one has the general format, which gives it an exponent.
    let cells = part(&world, "xl/worksheets/sheet1.xml");
    assert!(cells.contains(r#"<autoFilter ref="A1:D2"/>"#), "{cells}");
    assert!(!part(&world, "xl/styles.xml").contains("0.00000"));

    world
        .run("balance a --across k --format xlsx -o out.xlsx")
        .ok();
    assert_eq!(sheet(&world, "out.xlsx", "Result 1")[0], [text("=1+1")]);
}

#[test]
fn it_says_when_a_measure_no_longer_gives_what_was_closed() {
    let world = World::example("general_ledger");
    world.run("run").ok();
    world.run("close posting --through 2024-01-31").ok();
    world.edit("debit - credit }", "debit }");

    world.run("report -o audit.xlsx").ok();
    let about = sheet(&world, "audit.xlsx", "About");
    assert!(
        about
            .iter()
            .any(|row| row[1].to_string().contains("a measure has changed")),
        "{about:?}"
    );
}
