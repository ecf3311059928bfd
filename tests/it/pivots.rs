//! `balance --across` and `--totals`.

use crate::support::World;

const MODEL: &str = "
sources: { s: { delivery: snapshot, columns: { k: text, tag: text, day: date, n: numeric, is_due: boolean } } }
hubs: { k: { key: k } }
links: { figure: { kind: counter, from: s, hubs: [k], columns: [tag, day, n, is_due], measures: { n: n } } }
";
const HEADER: &str = "k,tag,day,n,is_due";

fn revised() -> World {
    let world = World::new(MODEL);
    let first = "A,x,2023-11-01,10,true";
    world.load("s", 1, &format!("{HEADER} / {first}")).ok();
    let second = "A,x,2023-11-01,9.5,true / B,=1+1,2023-12-01,100,false / B,,2023-12-01,-2,false";
    world.load("s", 3, &format!("{HEADER} / {second}")).ok();
    world
}

#[test]
fn the_revision_triangle_has_load_dates_across() {
    let world = revised();
    let triangle = "balance figure --by month(day) --across as_of";

    assert_eq!(
        world.csv(&format!("{triangle} --totals")),
        "month(day),2024-01-01,2024-01-03 / 2023-11,10,9.5 / 2023-12,,98 / total,10,107.5"
    );
    assert_eq!(
        world.csv(&format!("{triangle} --every day --from 2024-01-02")),
        "month(day),2024-01-02,2024-01-03 / 2023-11,10,9.5 / 2023-12,,98"
    );
    assert_eq!(
        world.csv(&format!("{triangle} --known-at 1")),
        "month(day),2024-01-01 / 2023-11,10"
    );

    world
        .run("purge --before 2024-01-02 --reason old --yes")
        .ok();
    assert_eq!(
        world.csv(triangle),
        "month(day),2024-01-02,2024-01-03 / 2023-11,10,9.5 / 2023-12,,98"
    );
}

#[test]
fn columns_sort_as_their_values_do_and_their_headings_stay_text() {
    let world = revised();

    assert_eq!(
        world.csv("balance figure --across n"),
        "'-2,9.5,100 / -2,9.5,100"
    );
    assert_eq!(
        world.csv("balance figure --by k --across tag"),
        "k,'=1+1,x,NULL / A,,9.5, / B,100,,-2"
    );
    assert_eq!(
        world.csv("balance figure --by k --across tag --top 1"),
        "k,'=1+1,x,NULL / B,100,,-2"
    );
    assert_eq!(
        world.csv("balance figure --across k --sum n,2*n"),
        "sum,A,B / n,9.5,98 / 2*n,19,196"
    );
}

#[test]
fn each_shape_of_a_balance_has_totals() {
    let world = revised();

    let roll_forward = world.csv("balance figure --by k --from 2024-01-01 --totals");
    assert!(
        roll_forward.ends_with("total,rows,1,3,-1,3,2 / total,n,10,107.5,-10,107.5,97.5"),
        "{roll_forward}"
    );

    let series = world.csv("balance figure --by k --from 2024-01-02 --every day --totals");
    assert!(
        series.ends_with("2024-01-02,total,1,10 / 2024-01-03,total,3,107.5"),
        "{series}"
    );

    let json = world
        .run("balance figure --by is_due --totals --format json")
        .ok();
    assert!(
        json.contains(r#"{"is_due": "total", "rows": 3, "n": 107.5}"#),
        "{json}"
    );
}

#[test]
fn a_pivot_that_is_too_wide_or_of_a_roll_forward_is_refused() {
    let world = World::new(MODEL);
    let rows = Vec::from_iter((0..=1000).map(|key| format!("{key},x,2023-11-01,{key},true")));
    world.loads("s", HEADER, &[&rows.join(" / ")]);

    assert_eq!(
        world
            .run("balance figure --across k")
            .ends(2, &["at most 1000 columns", "--by"]),
        ""
    );
    assert_eq!(
        world
            .csv("balance figure --across k --where n>0")
            .matches(',')
            .count(),
        2 * 999
    );
    world
        .run("balance figure --across tag --from 2024-01-01")
        .ends(2, &["--by"]);
}
