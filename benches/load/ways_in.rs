//! The first two days by each way in, and in each layout of a CSV file.

use std::process::Command;

use crate::bench::{Bench, first_two_days};
use crate::cases::Case;
use crate::contenders::{python_interpreter, script};
use crate::data::{Layout, Shape, Snapshot};
use crate::process::output;
use crate::rig::{Rig, STAGE_COLUMNS};

const CASES: [Case; 2] = [Case::Satellite, Case::CounterLink];

struct Way {
    name: &'static str,
    /// What the source has besides its delivery and its columns.
    settings: &'static str,
    input: Input,
}

#[derive(Clone, Copy)]
enum Input {
    Csv(Layout),
    /// A file with this ending, as DuckDB writes it.
    Converted(&'static str),
    /// A table in the vault's own database.
    Table,
}

const WAYS: [Way; 7] = [
    Way {
        name: "shuffled rows",
        settings: "",
        input: Input::Csv(Layout::Shuffled),
    },
    Way {
        name: "quoted German CSV",
        settings: "",
        input: Input::Csv(Layout::German),
    },
    Way {
        name: "a scope",
        settings: ", scope: [ship_mode]",
        input: Input::Csv(Layout::Plain),
    },
    Way {
        name: "a window",
        settings: ", window: { column: sold_at, last: 730d }",
        input: Input::Csv(Layout::Plain),
    },
    Way {
        name: "Parquet",
        settings: "",
        input: Input::Converted("parquet"),
    },
    Way {
        name: "JSON Lines",
        settings: "",
        input: Input::Converted("jsonl"),
    },
    Way {
        name: "a query",
        settings: ", query: select * from peer.day",
        input: Input::Table,
    },
];

pub fn ways(bench: &mut Bench) {
    for way in WAYS {
        let days = write_days(bench, way.input);
        let rig = &mut bench.rig;

        for _ in 0..bench.runs {
            for case in CASES {
                rig.start_anew(&bench.days[0]);
                rig.use_model(&case.model_with(&format!("delivery: snapshot{}", way.settings)));

                for snapshot in &days {
                    let mut load = prepare_load(rig, way.input, snapshot);
                    let name = format!("{} with {}, day {}", case.name(), way.name, snapshot.day);

                    rig.rest();
                    rig.time(&name, &mut load);
                    rig.check(case.totals(), snapshot);
                }
            }
        }
    }
}

fn write_days(bench: &Bench, input: Input) -> [Snapshot; 2] {
    let layout = match input {
        Input::Csv(layout) => layout,
        Input::Converted(_) | Input::Table => Layout::Plain,
    };
    let mut days = first_two_days(
        &bench.rig,
        Shape {
            layout,
            ..bench.shape
        },
        "way",
    );

    if let Input::Converted(ending) = input {
        for snapshot in &mut days {
            let converted = snapshot.path.with_extension(ending);
            let mut python = Command::new(python_interpreter());
            python.arg(script("convert.py")).arg(STAGE_COLUMNS);
            output(python.args([&snapshot.path, &converted]));
            snapshot.path = converted;
        }
    }
    days
}

fn prepare_load(rig: &Rig, input: Input, snapshot: &Snapshot) -> Command {
    let Input::Table = input else {
        return rig.load(snapshot);
    };

    let path = snapshot.path.display();
    rig.sql(&format!(
        "drop table if exists peer.day; create table peer.day {STAGE_COLUMNS}"
    ));
    rig.sql(&format!("\\copy peer.day from '{path}' csv header"));
    rig.rawvault(&format!("load pos --ldts {}", snapshot.date()))
}
