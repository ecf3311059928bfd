//! What a derived source costs a night, beside its query's own time, and what a day's exchange rate costs.

use crate::bench::Bench;
use crate::cases::{Case, Delivery};
use crate::data::date;
use crate::process::output;

const QUERY: &str = "select order_no, line_no, customer_no, product_no, sold_at, price, quantity * price as gross from sat_line";
const NIGHT: &str = "a derived source, day 2";
const QUERY_ALONE: &str = "its query alone, into no file";

pub fn derived(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let raw = Case::Satellite.model(Delivery::Snapshot);
    let with_link = raw.replace(
        "links: { ",
        "links: { fact: { kind: counter, from: fact, hubs: [order, customer, product], columns: [line_no, sold_at, price, gross] }, ",
    );
    let with_source = with_link.replace(
        "sources: { ",
        &format!(
            "sources: {{ fact: {{ reads: sat_line, query: '{QUERY}', columns: {{ order_no: text, line_no: integer, \
             customer_no: text, product_no: text, sold_at: timestamp, price: 'numeric(12,2)', gross: numeric }} }}, "
        ),
    );

    for _ in 0..bench.runs {
        rig.start_anew(&bench.days[0]);
        rig.use_model(&with_source);
        output(&mut rig.load(&bench.days[0]));

        // The input is loaded under a model without the derived source, so that only that is timed.
        rig.use_model(&raw);
        output(&mut rig.load(&bench.days[1]));
        rig.use_model(&with_source);

        rig.rest();
        rig.time_rawvault(NIGHT, "run fact");
        rig.check(
            "select sum(counter), sum(counter * price) from vault.link_fact",
            &bench.days[1],
        );

        let as_of = format!("vault.sat_line_as_of('{}Z')", date(2));
        let copy = format!(
            "\\copy ({}) to /dev/null",
            QUERY.replace("sat_line", &as_of)
        );
        rig.time_sql(QUERY_ALONE, &copy);
    }
}

const RATES: &str = "
sources: { fx: { delivery: snapshot, columns: { currency: text, since: date, until: date, rate: numeric } } }
hubs: { currency: { key: currency } }
satellites: { fx: { of: currency, from: fx, columns: [rate], valid: { from: since, to: until } } }";

pub fn rates(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let file = rig.path("rates.csv");

    for _ in 0..bench.runs {
        rig.start_anew(&bench.days[0]);
        rig.use_model(RATES);

        for (day, rates) in [(1, 3000), (2, 3001)] {
            rig.sql(&format!(
                "\\copy (select 'GBP' as currency, date '2015-01-01' + n as since, date '2015-01-02' + n as until, \
                 1 + n / 1e4 as rate from generate_series(1, {rates}) n) to '{}' csv header",
                file.display()
            ));
            let mut load =
                rig.rawvault(&format!("load fx {} --ldts {}", file.display(), date(day)));
            rig.time(&format!("{rates} rates, day {day}"), &mut load);
        }

        let written = rig.sql("select count(*) from vault.sat_fx where load_id = 2");
        rig.record_figure("rows that one more rate writes", written.parse().unwrap());
    }
}
