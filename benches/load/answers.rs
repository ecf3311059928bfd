//! Reading a vault: views, sums, summaries, exports and checks.

use std::process::Command;

use crate::bench::{Bench, LARGE_FACTOR, first_two_days};
use crate::cases::{Case, Delivery};
use crate::contenders::{python_interpreter, script};
use crate::data::{Shape, Snapshot};
use crate::loads::small_batch;
use crate::process::output;
use crate::rig::{Rig, STAGE_COLUMNS};

const SUMMARIES: &str =
    "summaries: { months: { of: line, by: month(sold_at) }, products: { of: line, by: product } }";
const PLAIN_JOIN: &str = "vault.link_line join vault.hub_order using (order_hk) \
    join vault.hub_customer using (customer_hk) join vault.hub_product using (product_hk)";
const LINK_BY_MONTH: &str = "select date_trunc('month', sold_at), sum(counter), sum(counter * price) \
    from vault.link_line group by 1 order by 1";
const SATELLITE_BY_STATUS: &str =
    "select status, count(*), sum(price) from vault.sat_line_current group by 1 order by 1";

/// The questions to a vault of the usual size.
pub fn answers(bench: &mut Bench) {
    let rig = &mut bench.rig;

    for case in [Case::Satellite, Case::CounterLink] {
        let name = |what: &str| format!("{}: {what}", case.name());
        rig.start_anew(&bench.days[0]);
        rig.use_model(&case.model(Delivery::Snapshot));
        for snapshot in &bench.days {
            output(&mut rig.load(snapshot));
        }
        rig.rest();

        let against = format!("verify --against pos {}", bench.days[1].path.display());
        for _ in 0..bench.runs {
            time_views(rig, case);
            rig.time_rawvault(&name("export"), "export pos --format csv");
            rig.time_rawvault(&name("verify, after day 2"), "verify");
            rig.time_rawvault(&name("verify --against"), &against);
        }
        for view in ["_current", "_as_of"] {
            let ratio = name(&format!("the link's {view} to a plain join"));
            rig.record_ratio(&ratio, &name(view), &name("a plain join"));
        }

        if case == Case::Satellite {
            time_satellite_balance(rig, bench.runs);
        }
    }

    for run in 0..bench.runs {
        let mut init = Command::new(env!("CARGO_BIN_EXE_rawvault"));
        init.arg("init").arg(&bench.days[0].path);
        rig.time(
            "init",
            init.arg("-m").arg(rig.path(&format!("draft{run}.yml"))),
        );
    }
}

/// Summaries and small batches, at the usual size and at ten times that.
pub fn summaries(bench: &mut Bench) {
    let rig = &mut bench.rig;
    let sizes = [1, LARGE_FACTOR].map(|factor| bench.shape.lines * factor);

    for lines in sizes {
        let shape = Shape {
            lines,
            ..bench.shape
        };
        let days = first_two_days(rig, shape, "summed");
        rig.start_anew(&bench.days[0]);
        let next_day = time_upkeep(rig, shape, &days, bench.runs);
        time_sums(rig, lines, &days[1], bench.runs);

        let export =
            rig.time_rawvault(&format!("{lines} lines: export"), "export pos --format csv");
        rig.record_figure(
            &format!("{lines} lines: export's peak memory in MB"),
            export.peak_memory_mb,
        );
        time_small_batches(rig, shape, next_day..next_day + bench.runs);
    }

    for what in [
        "balance from a summary",
        "a small diff",
        "a small verify --against",
        "a small undo",
    ] {
        let [small, large] = sizes.map(|lines| format!("{lines} lines: {what}"));
        rig.record_ratio(
            &format!("{what}: the large vault to the usual one"),
            &large,
            &small,
        );
    }
}

/// The server makes every row, and sends none.
fn time_views(rig: &mut Rig, case: Case) {
    for (name, relation) in [
        ("a plain join", PLAIN_JOIN),
        ("_current", "vault.link_line_current"),
        ("_as_of", "vault.link_line_as_of('2024-01-02Z')"),
    ] {
        let query = format!("explain (analyze, timing off) select * from {relation}");
        rig.time_sql(&format!("{}: {name}", case.name()), &query);
    }
}

fn time_satellite_balance(rig: &mut Rig, runs: u64) {
    let balance = "balance of a satellite";
    let in_sql = "the same of its view in SQL";

    for _ in 0..runs {
        rig.time_rawvault(balance, "balance sat_line --sum price --by status");
        rig.time_sql(in_sql, SATELLITE_BY_STATUS);
    }
    rig.record_ratio("balance of a satellite to SQL", balance, in_sql);
}

fn model(delivery: Delivery, summaries: &str) -> String {
    let model = Case::CounterLink.model(delivery);
    model.replace(
        "kind: counter",
        "kind: counter, measures: { amount: price }",
    ) + summaries
}

/// Loads a day each with and without summaries, in turns. Returns the number of the next day.
fn time_upkeep(rig: &mut Rig, shape: Shape, days: &[Snapshot; 2], runs: u64) -> u64 {
    let totals = Case::CounterLink.totals();
    let [without, with] =
        ["without", "with"].map(|word| format!("{} lines: a day {word} summaries", shape.lines));

    rig.use_model(&model(Delivery::Snapshot, ""));
    for snapshot in days {
        output(&mut rig.load(snapshot));
    }

    let mut next_day = days.len() as u64 + 1;
    for _ in 0..runs {
        for (name, summaries) in [(&without, ""), (&with, SUMMARIES)] {
            let snapshot = shape.write(rig.path("next.csv"), next_day);
            rig.use_model(&model(Delivery::Snapshot, summaries));
            rig.run("migrate");
            rig.time_load(name, totals, &snapshot);
            next_day += 1;
        }
    }

    rig.record_ratio(&format!("{with}, to one without"), &with, &without);
    next_day
}

fn time_sums(rig: &mut Rig, lines: u64, snapshot: &Snapshot, runs: u64) {
    let [balance, in_sql, in_duckdb] = [
        "balance from a summary",
        "that sum in SQL on the link",
        "that sum in DuckDB",
    ]
    .map(|what| format!("{lines} lines: {what}"));
    let python = |name| {
        let mut python = Command::new(python_interpreter());
        python.arg(script(name));
        python
    };

    let parquet = rig.path("summed.parquet");
    output(
        python("convert.py")
            .arg(STAGE_COLUMNS)
            .args([&snapshot.path, &parquet]),
    );
    rig.rest();

    for _ in 0..runs {
        rig.time_rawvault(&balance, "balance line --by month(sold_at)");
        rig.time_sql(&in_sql, LINK_BY_MONTH);
        let seconds = output(python("duckdb_sum.py").arg(&parquet));
        rig.record_figure(
            &format!("{in_duckdb}, in seconds"),
            seconds.parse().unwrap(),
        );
    }
    rig.record_ratio(&format!("{balance}, to SQL"), &balance, &in_sql);
    rig.record_ratio(
        &format!("{balance}, to DuckDB"),
        &balance,
        &format!("{in_duckdb}, in seconds"),
    );
}

fn time_small_batches(rig: &mut Rig, shape: Shape, days: impl Iterator<Item = u64>) {
    let name = |what: &str| format!("{} lines: a small {what}", shape.lines);
    rig.use_model(&model(Delivery::ScopedSnapshot, SUMMARIES));
    rig.run("migrate");

    for day in days {
        let snapshot = small_batch(rig, shape, day);
        output(&mut rig.load(&snapshot));
        let load = rig.sql("select max(load_id) from vault.loads");
        rig.rest();

        let against = format!("verify --against pos {}", snapshot.path.display());
        rig.time_rawvault(&name("diff"), "diff line");
        rig.time_rawvault(&name("verify --against"), &against);
        rig.time_rawvault(&name("undo"), &format!("undo {load} --yes"));
    }
}
