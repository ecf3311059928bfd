//! A satellite with `valid` keeps periods of business time, each with its own history.

use crate::support::{Run, World, everything};

const MODEL: &str = "
sources:
  gl: { delivery: snapshot, columns: { currency: text, posted: date, amount: integer } }
  fx: { delivery: delta, columns: { currency: text, since: date, until: date, rate: numeric } }
hubs: { currency: { key: currency } }
links: { posting: { kind: counter, from: gl, hubs: [currency], columns: [posted, amount], period: posted } }
satellites: { fx: { of: currency, from: fx, columns: [rate], valid: { from: since, to: until } } }
";
const HEADER: &str = "currency,since,until,rate";
const PERIODS: &str = "select since, until, rate from sat_fx_current order by 1";

fn rates(world: &World, flags: &str, day: u32, lines: &str) -> Run {
    world.load(&format!("fx {flags}"), day, &format!("{HEADER} / {lines}"))
}

/// January's rate is corrected on day 3.
fn loaded(model: &str) -> World {
    let world = World::new(model);
    rates(
        &world,
        "",
        1,
        "GBP,2023-01-01,,1.1 / GBP,2023-02-01,2023-03-01,1.2",
    )
    .ok();
    world
        .load(
            "gl",
            1,
            "currency,posted,amount / GBP,2023-01-31,100 / GBP,2023-02-01,1000",
        )
        .ok();
    rates(&world, "", 3, "GBP,2023-01-01,,1.5").ok();
    world
}

fn sum(world: &World, flags: &str) -> String {
    world.csv_with(
        &format!("balance posting {flags}"),
        &["--sum", "amount * fx.rate as local"],
    )
}

#[test]
fn a_sum_takes_the_rate_of_the_posting_date_as_it_was_known() {
    let world = loaded(MODEL);

    assert_eq!(sum(&world, ""), "rows,local / 2,1350");
    assert_eq!(sum(&world, "--as-of 2024-01-02"), "rows,local / 2,1310");
    assert_eq!(
        world.csv("balance posting --sum amount --by fx.rate"),
        "fx.rate,rows,amount / 1.2,1,1000 / 1.5,1,100"
    );
    assert_eq!(
        world.q("select count(*) from sat_fx where load_id > 0"),
        "3"
    );

    let rate = |arguments: &str| world.q(&format!("select rate from sat_fx_valid_at({arguments})"));
    assert_eq!(rate("'2023-01-15'"), "1.5");
    assert_eq!(rate("'2023-01-15', '2024-01-02'"), "1.1");
    assert_eq!(rate("'2023-02-28'"), "1.2");
    assert_eq!(rate("'2023-03-01'"), "");
    assert_eq!(rate("'2022-12-31'"), "");
    world.verify();
}

#[test]
fn a_row_with_no_valid_rate_is_not_left_out_in_silence() {
    let world = loaded(MODEL);
    world
        .load(
            "gl",
            4,
            "currency,posted,amount / GBP,2023-01-31,100 / GBP,2023-03-01,1000",
        )
        .ok();

    world
        .run("balance posting --sum amount*fx.rate")
        .ends(0, &["NULL"]);
}

#[test]
fn a_link_with_no_period_cannot_choose_a_rate() {
    let world = loaded(&MODEL.replace(", period: posted", ""));

    world
        .run("balance posting --by fx.rate")
        .ends(2, &["period"]);
}

#[test]
fn a_period_that_overlaps_or_is_empty_is_a_bad_row() {
    let world = loaded(MODEL);
    let before = world.state();

    rates(&world, "", 4, "GBP,2023-01-20,2023-02-10,9").refused(&[
        "day4.csv:2",
        "overlaps",
        "2023-02-01 to 2023-03-01",
        "load 1",
    ]);
    rates(&world, "", 4, "GBP,2023-02-10,,9").refused(&["overlaps"]);
    rates(
        &world,
        "",
        4,
        "USD,2023-01-01,2023-02-02,1 / USD,2023-02-01,,2",
    )
    .refused(&["day4.csv:2", "day4.csv:3", "overlaps"]);
    rates(&world, "", 4, "GBP,2023-05-01,2023-05-01,9").refused(&["empty", "through"]);
    rates(&world, "", 4, "GBP,,,9").refused(&["since"]);
    rates(&world, "", 4, "GBP,2023-05-01,,8 / GBP,2023-05-01,,9").refused(&["day4.csv:3"]);
    assert_eq!(world.state(), before);

    rates(
        &world,
        "",
        4,
        "GBP,2023-02-10,,9 / GBP,2023-02-01,2023-02-10,1.2",
    )
    .ok();
    assert_eq!(
        world.q(PERIODS),
        "2023-01-01 ∅ 1.5; 2023-02-01 2023-02-10 1.2; 2023-02-10 ∅ 9"
    );
    world.verify();
}

#[test]
fn quarantine_sets_an_overlap_aside_and_a_restatement_keeps_it_there() {
    let world = loaded(&MODEL.replace("delta,", "delta, on_bad_row: quarantine,"));
    let periods = "2023-01-01 ∅ 1.5; 2023-02-01 2023-03-01 1.2; 2023-06-01 ∅ 7";

    rates(&world, "", 4, "GBP,2023-02-10,,9 / GBP,2023-06-01,,7").ok();
    assert_eq!(world.q(PERIODS), periods);
    assert_eq!(
        world.q("select count(*) from quarantine where reason like '%overlaps%'"),
        "1"
    );
    world.verify();

    rates(&world, "--late", 2, "GBP,2023-01-01,,1.3").ok();
    world.run("rebuild sat_fx").ok();
    assert_eq!(world.q(PERIODS), periods);
    world.verify();
}

#[test]
fn a_change_to_the_past_that_makes_periods_overlap_is_refused() {
    let world = loaded(MODEL);
    rates(&world, "", 5, "GBP,2023-02-01,2023-02-10,1.2").ok();
    rates(&world, "", 6, "GBP,2023-02-10,,9").ok();
    let before = world.state();

    world.run("undo 4 --yes").refused(&["overlaps", "GBP"]);
    rates(&world, "--late", 2, "GBP,2023-02-20,,3").refused(&["overlaps"]);
    rates(&world, "--replace", 5, "GBP,2023-02-01,2023-02-11,1.2").refused(&["overlaps"]);
    assert_eq!(world.state(), before);

    world.run("undo 5 --yes").ok();
    world.run("undo 4 --yes").ok();
    assert_eq!(
        world.q(PERIODS),
        "2023-01-01 ∅ 1.5; 2023-02-01 2023-03-01 1.2"
    );
    world.verify();
}

#[test]
fn through_is_the_last_day_and_a_change_of_the_end_needs_a_rebuild() {
    let world = loaded(MODEL);

    world.edit("to: until", "through: until");
    world.run("migrate").ends(2, &["rebuild"]);
    world.run("rebuild sat_fx").ok();
    assert_eq!(
        world.q("select rate from sat_fx_valid_at('2023-03-01')"),
        "1.2"
    );
    rates(&world, "", 4, "GBP,2023-03-01,,9").refused(&["overlaps"]);
    rates(&world, "", 4, "GBP,2023-03-02,2023-03-02,9").ok();
    world.verify();
}

#[test]
fn a_posting_at_an_instant_gets_the_rate_of_its_day_in_the_sources_zone() {
    let model = MODEL.replace("posted: date", "posted: timestamptz");
    let world = World::new(&model.replace("snapshot,", "snapshot, timezone: Europe/Berlin,"));

    rates(&world, "", 1, "GBP,2023-01-01,,1 / GBP,2023-02-01,,2").ok();
    world
        .load(
            "gl",
            1,
            "currency,posted,amount / GBP,2023-01-31T22:59:00Z,1 / GBP,2023-01-31T23:00:00Z,10",
        )
        .ok();
    assert_eq!(sum(&world, ""), "rows,local / 2,21");
}

#[test]
fn it_is_renamed_and_dropped_with_its_function() {
    let world = loaded(MODEL);

    world.edit("satellites: { fx: {", "satellites: { rate: { was: fx,");
    world.edit("since: date", "first_day: { type: date, was: since }");
    world.edit("from: since", "from: first_day");
    world.edit("hubs: { currency: {", "hubs: { money: { was: currency,");
    world.edit("of: currency", "of: money");
    world.edit("hubs: [currency]", "hubs: [money]");
    world.run("migrate").ok();
    let rates = "select first_day, rate from sat_rate_valid_at('2023-01-15') join hub_money using (money_hk)";
    assert_eq!(world.q(rates), "2023-01-01 1.5");
    world.verify();

    world.run("undo 3 --yes").ok();
    assert_eq!(
        world.q("select rate from sat_rate_valid_at('2023-01-15')"),
        "1.1"
    );

    world.edit("key: currency", "key: currency, from: fx");
    world.edit("satellites:", "# ");
    world.run("drop sat_rate --yes").ok();
    assert_eq!(
        world.q("select count(*) from pg_proc where proname ~ '^sat_.*valid_at'"),
        "0"
    );
    world.verify();
}

#[test]
fn the_audit_commands_show_each_period() {
    let world = loaded(MODEL);

    let history = world.run("history currency GBP").ok();
    assert!(
        history.contains("2023-02-01") && history.contains("1.5"),
        "{history}"
    );
    assert_eq!(
        world.csv("diff sat_fx --load 3"),
        "change,currency,since,old_rate,new_rate,old_until,new_until / changed,GBP,2023-01-01,1.1,1.5,,"
    );
    assert_eq!(
        world.csv("export fx"),
        "currency,since,until,rate / GBP,2023-01-01,,1.5 / GBP,2023-02-01,2023-03-01,1.2"
    );
    world.run("report -o page.html").ok();

    world.q("update sat_fx set rate = 2 where rate = 1.2");
    assert!(world.run("verify").ends(1, &[]).contains("2023-02-01"));
}

#[test]
fn a_link_has_periods_too_under_any_spelling_of_its_keys() {
    let world = World::new(
        "
sources: { list: { delivery: snapshot, columns: { shop: text, item: text, since: timestamp, price: integer } } }
hubs: { shop: { key: shop, ignore_case: true }, item: { key: item } }
links: { offer: { hubs: [shop, item] } }
satellites: { price: { of: offer, from: list, columns: [price], valid: { from: since }, end_date: true } }
pits: { offer: { of: offer } }
",
    );
    world.run("check").ends(2, &["without `valid`"]);
    world.edit("pits:", "# ");

    world.loads(
        "list",
        "shop,item,since,price",
        &[
            "york,tea,2023-01-01 08:00,5 / York,tea,2023-01-01 12:00,6",
            "YORK,tea,2023-01-01 08:00,5",
        ],
    );
    let price = |instant| {
        world.q(&format!(
            "select item, price from sat_price_valid_at('2023-01-01 13:00', '{instant}')"
        ))
    };
    assert_eq!(price("2024-01-01Z"), "tea 6");
    assert_eq!(price("2024-01-02Z"), "tea 5");
    assert_eq!(
        world.q("select count(*) from sat_price where load_id > 0"),
        "3"
    );
    assert_eq!(world.q("select count(*) from link_offer_current"), "1");
    world.verify();
}

#[test]
fn an_erasure_reaches_periods_and_their_old_rows() {
    let world = World::new(
        "
sources:
  moves: { delivery: delta, columns: { email: { personal: person }, since: date, street: { personal: person } } }
hubs: { person: { key: email } }
satellites: { home: { of: person, from: moves, columns: [street], valid: { from: since } } }
",
    );
    let header = "email,since,street";
    world.loads(
        "moves",
        header,
        &[
            "ada@x.org,2023-01-01,Elm Row / ben@x.org,2023-01-01,High Street",
            "ada@x.org,2023-02-01,Oak Row",
        ],
    );
    world
        .load(
            "moves --replace",
            2,
            &format!("{header} / ada@x.org,2023-03-01,Ash Row"),
        )
        .ok();
    let hashes = world.q("select encode(valid_hk, 'hex') from sat_home where street = 'Elm Row'");

    world
        .run("erase person ada@x.org --reason asked --yes")
        .ok();
    let stored = everything(&world.session, "vault");
    for gone in ["ada@", " Row", &hashes] {
        assert!(!stored.contains(gone), "{gone} is left");
    }
    assert_eq!(
        world.q("select street from sat_home_valid_at('2023-04-01') order by 1"),
        "High Street; ∅"
    );
    world.verify();
}

#[test]
fn a_purge_keeps_every_period_that_is_still_held() {
    let world = loaded(MODEL);

    world
        .run("purge --before 2024-01-04 --reason old --yes")
        .ok();
    assert_eq!(
        world.q("select rate from sat_fx where load_id > 0 order by 1"),
        "1.2; 1.5"
    );
    assert_eq!(sum(&world, ""), "rows,local / 2,1350");
    world.verify();
}

#[test]
fn a_derived_source_gets_the_rates_that_were_known_at_its_date() {
    let derived = "sources:
  local:
    reads: [link_posting, sat_fx]
    query: select p.currency, posted, amount * rate as local from link_posting p join sat_fx_valid_at(p.posted) r using (currency_hk)
    columns: { currency: text, posted: date, local: numeric }";
    let model = MODEL.replace("sources:", derived);
    let world = loaded(&model.replace(
        "links: {",
        "links: { local: { kind: counter, from: local, hubs: currency, columns: [posted, local] },",
    ));

    rates(&world, "--late", 2, "GBP,2023-01-01,,1.3").ok();
    let history = "select extract(day from ldts), sum(counter * local) from link_local where load_id > 0 group by 1 order by 1";
    assert_eq!(world.q(history), "1 1310; 2 20; 3 20");
    world.verify();
}

#[test]
fn what_valid_does_not_go_with_is_a_model_error() {
    for (old, new, word) in [
        (
            "columns: [rate],",
            "columns: [rate], kind: multi_active,",
            "kind",
        ),
        ("from: since", "from: rate", "date"),
        ("to: until", "to: until, through: until", "remove one"),
        ("to: until", "to: since", "cannot end it"),
        ("until: date", "until: timestamp", "one type"),
        (
            "columns: [rate],",
            "columns: [rate], untracked: [until],",
            "untracked",
        ),
        (
            "satellites:",
            "dimensions: { fx: { from: fx } }\nsatellites:",
            "without `valid`",
        ),
    ] {
        World::new(&MODEL.replace(old, new))
            .run("check")
            .ends(2, &[word]);
    }
}
