//! How dates, amounts and missing values are spelled.

use super::things;
use crate::support::Things;

#[test]
fn a_convention_holds_from_one_day_to_the_next() {
    let world = things("", "day: date", "day");

    world
        .load("src", 1, "k,day / A,03/04/2024 / B,25/06/2024")
        .ok();
    world
        .load("src", 2, "k,day / A,03/04/2024 / B,06/25/2024")
        .refused(&["date_format"]);
    world.load("src", 2, "k,day / C,05/06/2024").ok();

    assert_eq!(
        world.q("select day from sat_thing_current order by k"),
        "2024-04-03; 2024-06-25; 2024-06-05"
    );
}

#[test]
fn a_column_that_shows_no_convention_takes_its_neighbours() {
    let world = things(
        "",
        "booked: date, due: date, quantity: integer, amount: numeric",
        "booked, due, quantity, amount",
    );

    world
        .load(
            "src",
            1,
            r#"k,booked,due,quantity,amount / A,03/04/2024,25/04/2024,"1.000","12,50""#,
        )
        .ok();

    assert_eq!(
        world.q("select booked, quantity, amount from sat_thing_current"),
        "2024-04-03 1000 12.5"
    );
}

#[test]
fn one_currency_throughout_a_column_is_read_and_another_is_refused() {
    let world = things("", "amount: 'numeric(12,2)'", "amount");

    world
        .load(
            "src",
            1,
            r#"k,amount / A,"$6,000.36" / B,-$7.50 / C,($1.00)"#,
        )
        .ok();
    assert_eq!(
        world.q("select sum(amount) from sat_thing_current"),
        "5991.86"
    );

    world
        .load("src", 2, "k,amount / D,$1.00 / E,£1.00")
        .refused(&["£"]);
    world.load("src", 2, "k,amount / E,£1.00").refused(&["£"]);
}

#[test]
fn an_id_that_a_spreadsheet_has_shortened_is_no_key() {
    for ty in ["bigint", "text"] {
        let world = Things::default()
            .columns(&format!("k: {ty}, v: text"))
            .world();

        world
            .load("src", 1, "k,v / 4.00638E+12,x")
            .refused(&["4.00638E+12"]);
    }
}

#[test]
fn settings_take_short_years_finer_values_and_the_hour_that_comes_twice() {
    let world = things(
        "date_format: '%d-%b-%y', timezone: Europe/Berlin, ambiguous_time: later,",
        "day: date, n: { type: 'numeric(4,1)', round: true }, at: { type: timestamptz, format: '%Y-%m-%d %H:%M' }",
        "day, n, at",
    );

    world
        .load("src", 1, "k,day,n,at / A,09-Mar-11,1.25,2024-10-27 02:30")
        .ok();

    assert_eq!(
        world.q("select day, n, at at time zone 'UTC' from sat_thing_current"),
        "2011-03-09 1.3 2024-10-27 01:30:00"
    );
}

#[test]
fn a_word_for_nothing_gets_the_advice_that_cures_it() {
    let world = things("", "day: date", "day");

    world
        .load("src", 1, "k,day / A,N/A")
        .refused(&["null_values"]);
    world.edit("day: date", "day: { type: date, null_values: N/A }");
    world.load("src", 1, "k,day / A,N/A").ok();
}

#[test]
fn the_calendars_ends_load_in_any_zone() {
    for (zone, time, expected) in [
        (
            "America/Los_Angeles",
            "9999-12-31 23:59:59",
            "9999-12-31 23:59:59.999999",
        ),
        ("Asia/Tokyo", "0001-01-01 00:00:00", "0001-01-01 00:00:00"),
    ] {
        let world = things(&format!("timezone: {zone},"), "at: timestamptz", "at");

        world.load("src", 1, &format!("k,at / A,{time}")).ok();
        assert_eq!(
            world.q("select at at time zone 'UTC' from sat_thing_current"),
            expected
        );
    }
}
