//! What a derived source costs a night, beside its query's own time.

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
        rig.time(NIGHT, &mut rig.rawvault("run fact"));
        rig.check(
            "select sum(counter), sum(counter * price) from vault.link_fact",
            &bench.days[1],
        );

        let as_of = format!("vault.sat_line_as_of('{}Z')", date(2));
        let copy = format!(
            "\\copy ({}) to /dev/null",
            QUERY.replace("sat_line", &as_of)
        );
        rig.time(QUERY_ALONE, rig.psql().args(["-c", &copy]));
    }
}
