//! Total rows, subtotals and footers are never loaded as data.

use super::things;
use crate::support::World;

fn ledger(settings: &str) -> World {
    World::new(&format!(
        "sources: {{ s: {{ {settings} delivery: snapshot, columns: {{ doc: text, account: text, amount: numeric }} }} }}
hubs: {{ doc: {{ key: doc }} }}
links: {{ posting: {{ kind: counter, from: s, hubs: [doc], columns: [account, amount] }} }}"
    ))
}

const ROWS: &str = "doc,account,amount / J1,Rent,10.50 / J2,Rent,20.25 / J3,Bank,4.00";

const SUM: &str = "select sum(counter * amount) from link_posting";

#[test]
fn a_row_that_sums_the_others_is_refused_in_any_language() {
    let world = ledger("");

    world
        .load("s", 1, &format!("{ROWS} / Gesamtergebnis,,34.75"))
        .refused(&["totals"]);
    world
        .load(
            "s",
            1,
            &format!("{ROWS} / 合计,,34.75 / Printed on 1 March,,"),
        )
        .refused(&[]);

    world
        .load("s", 1, &format!("{ROWS} / SUM24,Bank,7.00"))
        .ok();
    assert_eq!(world.q(SUM), "41.75");
    world
        .load(
            "s",
            2,
            "doc,account,amount / J1,Rent,1 / J2,Rent,1 / J3,Rent,1 / J4,Rent,3",
        )
        .ok();
    assert_eq!(
        world.q("select sum(counter * amount)::int from link_posting"),
        "6"
    );
}

#[test]
fn a_row_that_only_looks_like_a_total_loads_if_the_model_says_so() {
    let world = ledger("totals: none,");

    world.load("s", 1, &format!("{ROWS} / Rest,,34.75")).ok();

    assert_eq!(
        world.q("select sum(counter * amount) = 69.5 from link_posting"),
        "t"
    );
}

#[test]
fn subtotals_and_a_footer_are_left_out_and_counted() {
    let world = ledger(
        "skip: [{ column: doc, empty: true }, { column: doc, matches: 'Subtotal.*' }], footer: 2,",
    );
    let rows = "doc,account,amount / J1,a,10 / J2,a,20 / ,,30 / J3,b,5 / Subtotal Bank,,5";

    world
        .load(
            "s",
            1,
            &format!("{rows} / All figures are provisional, unaudited, gross, and in euros / END"),
        )
        .ok();

    assert_eq!(world.q(SUM), "35");
    assert_eq!(world.q("select rows_skipped from loads"), "4");
}

#[test]
fn a_total_is_found_under_a_label_with_a_year_and_behind_a_quarantined_row() {
    let world = things("on_bad_row: quarantine,", "amount: numeric", "amount");

    world
        .load(
            "src",
            1,
            "k,amount / 1,100 / 2,200 / 3,10.5 / Totaal 2024,310.5",
        )
        .refused(&["line 5", "totals"]);
    world
        .load(
            "src",
            1,
            "k,amount / 1,100 / 2,200 / 3,5 x / 4,10.5 / Yhteensä,315.5",
        )
        .refused(&["line 6", "totals"]);
}
