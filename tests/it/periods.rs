//! Files that each hold their own period, and snapshots that shrink.

use crate::support::{Sales, Things, World};

const BY_MONTH: &str =
    "select to_char(day, 'MM'), sum(counter * price)::int from link_sale group by 1 order by 1";

fn statements(settings: &str) -> World {
    Sales::default()
        .setting(settings)
        .columns("c: text, p: text, day: date, price: numeric")
        .link("kind: counter, columns: [day, price]")
        .world()
}

/// So many sales at the price of 1 on the first days of a month.
fn month(month: u32, rows: u32) -> String {
    let row = |number| format!(" / c{number},p,2023-{month:02}-{:02},1", number % 5 + 1);
    "c,p,day,price".to_owned() + &String::from_iter((0..rows).map(row))
}

#[test]
fn the_next_periods_file_is_refused_until_the_model_has_a_window() {
    for rows in [30, 5] {
        let world = statements("on_late: restate");
        world.load("pos", 1, &month(9, 30)).ok();

        let refusal = world.load("pos", 2, &month(10, rows));
        let advice = ["window: { column: day, each: month }", "--allow-shrink"]
            .map(|way| refusal.err.find(way));
        assert!(
            advice[0].is_some() && advice[0] < advice[1],
            "{}",
            refusal.err
        );
        refusal.refused(&[]);

        world.edit("on_late: restate", "window: { column: day, each: month }");
        world.load("pos", 2, &month(10, rows)).ok();
        assert_eq!(world.q(BY_MONTH), format!("09 30; 10 {rows}"));
    }
}

#[test]
fn so_is_one_that_shares_a_day_or_has_its_dates_as_text() {
    let world = statements("on_late: restate");
    world.load("pos", 1, &month(9, 30)).ok();
    world
        .load("pos", 2, &(month(10, 30) + " / late,p,2023-09-05,1"))
        .refused(&["`window` would lose rows", "`scope`"]);

    let world = statements("on_late: restate");
    world.edit("day: date", "day: text");
    world.load("pos", 1, &month(9, 30)).ok();
    world
        .load("pos", 2, &month(10, 30))
        .refused(&["`window`", "`scope: [day]`"]);

    world.edit("on_late: restate", "scope: [day]");
    world.load("pos", 2, &month(10, 30)).ok();
    assert_eq!(world.q("select sum(counter) from link_sale"), "60");
}

#[test]
fn daily_stock_and_new_prices_may_replace_every_row() {
    let world = statements("on_late: restate");
    let stock = |date: &str| {
        let rows = (0..30).map(|number| format!(" / c{number},p,{date},1"));
        "c,p,day,price".to_owned() + &String::from_iter(rows)
    };

    world.load("pos", 1, &stock("2023-09-01")).ok();
    world.load("pos", 2, &stock("2023-09-02")).ok();
    world.load("pos", 3, &month(9, 30).replace(",1", ",2")).ok();
    assert_eq!(world.q(BY_MONTH), "09 60");
}

#[test]
fn a_statement_speaks_for_its_own_periods_also_when_it_is_late_or_undone() {
    let world = statements("window: { column: day, each: month }");
    world.load("pos", 1, &month(1, 3)).ok();
    world.load("pos", 2, &month(2, 4)).ok();
    world.load("pos", 4, &month(1, 2)).ok();
    assert_eq!(world.q(BY_MONTH), "01 2; 02 4");

    world.load("pos --late", 3, &month(2, 3)).ok();
    assert_eq!(world.q(BY_MONTH), "01 2; 02 3");
    assert_eq!(
        world.run("export pos --format csv").ok().lines().count(),
        1 + 5
    );

    world.run("undo 3 --yes").ok();
    assert_eq!(world.q(BY_MONTH), "01 3; 02 3");
    let history = world.history();
    world.run("rebuild link_sale").ok();
    assert_eq!(world.history(), history);
    world.run("verify --against pos day3.csv").ok();
}

#[test]
fn a_stray_row_does_not_empty_its_period_and_a_window_adds_one() {
    let world = statements("window: { column: day, each: month }");
    world.load("pos", 1, &month(1, 3)).ok();

    let with_stray = month(2, 4) + " / stray,p,2023-01-31,1";
    world
        .load("pos", 2, &with_stray)
        .refused(&["the period 2023-01", "--allow-shrink"]);
    world
        .load("pos --window 2023-01-15..2023-02-01", 2, &month(2, 4))
        .ends(2, &["whole periods"]);
    world
        .load(
            "pos --window 2023-01-01..2023-02-01 --allow-shrink",
            2,
            &month(2, 4),
        )
        .ok();
    assert_eq!(world.q(BY_MONTH), "01 0; 02 4");
}

#[test]
fn a_period_starts_at_midnight_in_the_sources_zone_and_holds_for_each_scope() {
    let world = Things::default()
        .setting("timezone: Asia/Tokyo, scope: v, window: { column: at, each: day }")
        .columns("k: text, v: text, at: timestamptz")
        .satellite("columns: [v, at]")
        .world();

    world
        .load(
            "src",
            1,
            "k,v,at / A,x,2023-01-01T14:00Z / B,x,2023-01-01T15:00Z / C,y,2023-01-01T15:00Z",
        )
        .ok();
    world.load("src", 2, "k,v,at / D,x,2023-01-02T14:00Z").ok();
    assert_eq!(
        world.q("select k from sat_thing_current order by 1"),
        "A; C; D"
    );
}

fn versions(keys: u32, copies: u32) -> String {
    let row = |number: u32| format!(" / {},north,{}", number % keys, number / keys);
    "k,v,n".to_owned() + &String::from_iter((0..keys * copies).map(row))
}

#[test]
fn the_shrink_guard_counts_keys_and_not_lines() {
    for setting in ["order_by: n", "order_by: n, scope: v"] {
        let world = Things::default()
            .setting(setting)
            .columns("k: text, v: text, n: integer")
            .world();
        world.load("src", 1, &versions(19, 1)).ok();

        world
            .load("src", 2, &versions(9, 5))
            .refused(&["9 rows", "19", "--allow-shrink"]);
        world.load("src", 2, &versions(10, 5)).ok();
    }
}

#[test]
fn the_shortcut_does_not_hide_lost_keys() {
    let world = Things::default()
        .setting("order_by: n, max_shrink: 1%")
        .columns("k: text, v: text, n: integer")
        .world();
    let with_repeats =
        |lost: usize| versions(20_000 - lost as u32, 1) + &" / 0,north,0".repeat(lost);
    world.load("src", 1, &versions(20_000, 1)).ok();

    world
        .load("src", 2, &with_repeats(201))
        .refused(&["19799", "20000", "max_shrink"]);
    world.load("src", 2, &with_repeats(200)).ok();
}
