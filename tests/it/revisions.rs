//! `diff --each-load`, `--only` and `--top`.

use crate::support::World;

const MODEL: &str = "
sources: { s: { delivery: snapshot, columns: { k: text, day: date, n: integer } } }
hubs: { k: { key: k } }
links: { figure: { kind: counter, from: s, hubs: [k], columns: [day, n], measures: { n: n }, match: [k], period: day } }
satellites: { last: { of: k, from: s, columns: [n] } }
";

fn file(figures: [i32; 3]) -> String {
    let [a, b, c] = figures;

    format!("k,day,n / A,2023-11-01,{a} / B,2023-11-01,{b} / C,2023-12-01,{c}")
}

fn revised() -> World {
    let world = World::new(MODEL);
    for (figures, day) in [[10, 10, 1], [90, 11, 1], [12, 11, 1]].into_iter().zip(1..) {
        world.load("s", day, &file(figures)).ok();
    }
    world
}

/// The day of the month, the entry, the key and the net of each line.
fn lines(world: &World, question: &str) -> Vec<String> {
    let shorten = |line: &str| {
        let cells = Vec::from_iter(line.split(','));
        [&cells[0][8..10], cells[1], cells[3], cells[cells.len() - 1]].join(" ")
    };
    let csv = world.csv(&format!("diff {question} --each-load"));
    assert!(csv.starts_with("ldts,load_id,change,"));

    csv.split(" / ").skip(1).map(shorten).collect()
}

#[test]
fn the_largest_revisions_come_with_their_loads() {
    let world = revised();

    for table in ["figure", "sat_last --sum n"] {
        assert_eq!(
            lines(&world, &format!("{table} --only changed --top 2")),
            ["02 2 A 80", "03 3 A -78"]
        );
        assert_eq!(
            lines(
                &world,
                &format!("{table} --from 2024-01-01 --to 2024-01-02")
            ),
            ["02 2 A 80", "02 2 B 1"]
        );
    }
    assert_eq!(
        lines(&world, "figure --only added,removed"),
        ["01 1 A 10", "01 1 B 10", "01 1 C 1"]
    );

    let table = world.run("diff figure --load 2 --top 1").ok();
    let nets = Vec::from_iter(
        table
            .lines()
            .skip(2)
            .map(|line| (&line[..6], line.rsplit(' ').next().unwrap())),
    );
    assert_eq!(nets, [("change", "80"), ("others", "1"), ("total ", "81")]);
}

#[test]
fn a_correction_takes_the_place_of_its_load() {
    let world = revised();
    world.load("s --replace", 2, &file([20, 11, 1])).ok();

    assert_eq!(
        lines(&world, "figure --only changed"),
        ["02 4 A 10", "02 4 B 1", "03 3 A -8"]
    );
    assert_eq!(
        lines(&world, "figure --only changed --known-at 3"),
        ["02 2 A 80", "02 2 B 1", "03 3 A -78"]
    );
}

#[test]
fn since_a_close_each_entry_has_its_own_changes() {
    let world = revised();
    world.run("close figure --through 2023-11-30").ok();
    world.load("s", 4, &file([15, 11, 2])).ends(4, &["closed"]);
    world.run("close figure --through 2023-12-31").ends(4, &[]);
    world.load("s", 5, &file([15, 20, 3])).ends(4, &["closed"]);
    world
        .run("undo 7 --yes --reason wrong")
        .ends(4, &["closed"]);

    assert_eq!(
        lines(&world, "figure --since-close"),
        ["04 5 A 3", "05 7 B 9", "05 7 C 1", "05 8 B -9", "05 8 C -1"]
    );

    // The days of an earlier close are still asked about while they are open again.
    world
        .run("close figure --through 2023-10-31 --reason reopened")
        .ok();
    world.load("s", 6, &file([16, 11, 2])).ok();
    assert_eq!(
        lines(&world, "figure --since-close=4"),
        ["04 5 A 3", "05 7 B 9", "05 8 B -9", "06 10 A 1"]
    );
}
