//! Results as workbooks. They are read back by calamine, which shares no code with the writer.

use calamine::{Data, Reader, Xlsx};

use crate::support::{Run, World};

fn sheet(world: &World, file: &str, name: &str) -> Vec<Vec<Data>> {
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
    assert!(matches!(rows[1][1], Data::DateTime(day) if day.as_f64() == 45_322.0));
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

    world.run("report -o audit.xlsx").ok();

    let mut rent = vec![text("6300"), text("amount")];
    rent.extend([900.0, 950.0, -900.0, 950.0, 50.0].map(Data::Float));
    assert!(sheet(&world, "audit.xlsx", "Roll-forward posting").contains(&rent));
    assert_eq!(sheet(&world, "audit.xlsx", "Changes posting").len(), 1 + 4);
    assert_eq!(sheet(&world, "audit.xlsx", "Loads").len(), 1 + 5);
    assert!(
        sheet(&world, "audit.xlsx", "Verify")[1..]
            .iter()
            .all(|row| row[1] == text("ok"))
    );

    let page = world.run("report -o -").ok();
    let places = [
        "closed through 2024-01-31",
        "link_posting: amount",
        "Largest recent",
        "<h2>Model",
    ]
    .map(|part| page.find(part).expect(part));
    assert!(places.is_sorted());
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
    assert!(matches!(row[0], Data::DateTime(at) if seconds(at.as_f64()) == 36_037.0));
    assert_eq!(row[1..], [text("1899-12-31"), text("1950-01-01 BC")]);
}
