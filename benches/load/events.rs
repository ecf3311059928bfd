//! Whether a batch of changes costs the same in a small vault and in a large one.

use std::fs::File;
use std::io::{BufWriter, Write};

use crate::bench::{Bench, LARGE_FACTOR};
use crate::data::date;
use crate::rig::Rig;

const CORRECTED_ROWS: u64 = 100;
const EVENTS: u64 = 20_000;
const EVENTS_PER_DELETION: u64 = 10;
const ORDERS_PER_CUSTOMER: u64 = 10;

const MODEL: &str = "
sources:
  s:
    delivery: cdc
    order_by: lsn
    operation: { column: op, delete: D, of: order }
    columns: { op: text, lsn: bigint, order_no: text, customer_no: text, amount: integer }
hubs: { order: { key: order_no }, customer: { key: customer_no } }
links: { sale: { kind: counter, from: s, hubs: [order, customer], columns: [amount] } }
satellites: { order: { of: order, from: s, columns: [amount] } }
";

pub fn events(bench: &mut Bench) {
    let rig = &mut bench.rig;

    let [small, large] = [1, LARGE_FACTOR].map(|factor| {
        let orders = factor * bench.shape.lines;
        let name = format!("20,000 events into a vault of {orders} rows");

        rig.start_anew(&bench.days[0]);
        rig.use_model(MODEL);
        time_batches(rig, &name, orders, bench.runs);
        name
    });

    rig.record_ratio(
        "20,000 events: the large vault to the small one",
        &large,
        &small,
    );
}

/// Whether changing the past of 100 rows costs the same in a small stream and in a large one.
pub fn corrections(bench: &mut Bench) {
    let rig = &mut bench.rig;
    // A counter link must not sum a personal column, so only the satellite has the amount here.
    let model = MODEL
        .replace(
            "amount: integer",
            "amount: { type: integer, personal: order }",
        )
        .replace("customer], columns: [amount]", "customer]");

    for orders in [bench.shape.lines / LARGE_FACTOR, bench.shape.lines] {
        rig.start_anew(&bench.days[0]);
        rig.use_model(&model);
        load_inserts(rig, orders);

        let updates = |day: u64, amount: u64| {
            let update = move |event| {
                let order = event * (orders / CORRECTED_ROWS);
                format!("U,{day},O{order},C{},{amount}", order / ORDERS_PER_CUSTOMER)
            };
            (0..CORRECTED_ROWS).map(update)
        };
        for day in [2, 3] {
            rig.run(&load(rig, day, updates(day, day)));
        }

        for run in 1..=bench.runs {
            let correction = load(rig, 2, updates(2, 10 + run)) + " --replace";
            rig.rest();
            time_with_one_pass(
                rig,
                &format!("correcting 100 of {orders} rows of a stream"),
                &correction,
                "read the journal",
            );

            let keys = (0..CORRECTED_ROWS)
                .map(|event| format!("O{}", event * (orders / CORRECTED_ROWS) + run));
            let erasure = format!(
                "erase order {} --reason asked --yes",
                Vec::from_iter(keys).join(" ")
            );
            rig.rest();
            time_with_one_pass(
                rig,
                &format!("erasing 100 of {orders} rows of a stream"),
                &erasure,
                "search the journal",
            );
        }
        rig.time_rawvault(&format!("verify of a stream of {orders} rows"), "verify");
    }
}

/// Records a command's time, and also its time without its longest pass over the journal. `-v` names that `step`.
fn time_with_one_pass(rig: &mut Rig, name: &str, arguments: &str, step: &str) {
    let seconds = rig.time_rawvault(name, &format!("{arguments} -v")).seconds;
    let log = std::fs::read_to_string(rig.path("log")).unwrap();

    let ending = format!(":{step}: close time.busy=");
    let milliseconds = log.lines().filter_map(|line| {
        let (_, busy) = line.split_once(&ending)?;
        let (milliseconds, _) = busy.split_once("ms ")?;
        milliseconds.parse().ok()
    });
    let pass = milliseconds.fold(0.0, f64::max) / 1000.0;

    rig.record_figure(
        &format!("{name}: seconds apart from one pass"),
        seconds - pass,
    );
}

fn load_inserts(rig: &Rig, orders: u64) {
    let inserts =
        (0..orders).map(|order| format!("I,1,O{order},C{},1", order / ORDERS_PER_CUSTOMER));
    rig.run(&load(rig, 1, inserts));
}

/// Each batch is about other orders, from all over the vault. Each order's amount is 1 at first.
fn time_batches(rig: &mut Rig, name: &str, orders: u64, runs: u64) {
    load_inserts(rig, orders);

    for run in 1..=runs {
        let day = run + 1;
        let events = (0..EVENTS).map(|event| {
            let order = event * (orders / EVENTS) + run;

            if event.is_multiple_of(EVENTS_PER_DELETION) {
                format!("D,{day},O{order},,")
            } else {
                format!("U,{day},O{order},C{},2", order / ORDERS_PER_CUSTOMER)
            }
        });

        let arguments = load(rig, day, events);
        rig.rest();
        rig.time_rawvault(name, &arguments);
    }

    let deletions = EVENTS / EVENTS_PER_DELETION;
    let updates = EVENTS - deletions;
    let expected = orders + runs * (updates - deletions);
    assert_eq!(
        rig.sql("select sum(counter * amount) from vault.link_sale"),
        expected.to_string()
    );
}

/// The arguments that load these events on a day.
fn load(rig: &Rig, day: u64, events: impl Iterator<Item = String>) -> String {
    let path = rig.path("events.csv");

    let mut file = BufWriter::new(File::create(&path).unwrap());
    writeln!(file, "op,lsn,order_no,customer_no,amount").unwrap();
    for event in events {
        writeln!(file, "{event}").unwrap();
    }
    file.flush().unwrap();

    format!("load s {} --ldts {}", path.display(), date(day))
}
