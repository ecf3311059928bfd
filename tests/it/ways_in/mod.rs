//! The same three days through every way in, in every format and under every delivery, by `load` and
//! by `run`.

mod completeness;
mod formats;
mod same_tables;

use formats::{FORMATS, Format, RESULT};

type Row = [&'static str; 3];

struct Delivery {
    name: &'static str,
    /// On the second day A changes and C comes. On the third B goes, which a delta cannot say.
    days: [&'static [Row]; 3],
    /// The satellite's rows: day, key, value, and whether it is a deletion.
    history: &'static str,
}

const WITH_DELETION: &str = "1 A x f; 1 B y f; 2 A z f; 2 C y f; 3 B y t; 3 C w f";

const FIRST_DAY: &[Row] = &[["c", "A", "x"], ["c", "B", "y"]];

const CHANGES: &[Row] = &[["u", "A", "z"], ["c", "C", "y"]];

const DELIVERIES: [Delivery; 3] = [
    Delivery {
        name: "snapshot",
        days: [
            FIRST_DAY,
            &[["r", "A", "z"], ["r", "B", "y"], ["r", "C", "y"]],
            &[["r", "A", "z"], ["r", "C", "w"]],
        ],
        history: WITH_DELETION,
    },
    Delivery {
        name: "delta",
        days: [FIRST_DAY, CHANGES, &[["u", "C", "w"]]],
        history: "1 A x f; 1 B y f; 2 A z f; 2 C y f; 3 C w f",
    },
    Delivery {
        name: "cdc",
        days: [FIRST_DAY, CHANGES, &[["d", "B", "y"], ["u", "C", "w"]]],
        history: WITH_DELETION,
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    File,
    StandardInput,
    Bucket,
    Program,
    Postgres,
    MariaDb,
}

/// Each with the module of `src/source` that is there for it.
const WAYS: [(Way, &str); 6] = [
    (Way::File, "local"),
    (Way::StandardInput, "input_file"),
    (Way::Bucket, "s3"),
    (Way::Program, "program"),
    (Way::Postgres, "postgres"),
    (Way::MariaDb, "mysql"),
];

impl Way {
    fn is_query(self) -> bool {
        matches!(self, Way::Postgres | Way::MariaDb)
    }

    /// The formats that a model may give it under this delivery.
    fn formats(self, delivery: &Delivery) -> Vec<&'static Format> {
        if self.is_query() {
            return vec![&RESULT];
        }
        let is_allowed = |format: &&Format| format.name != "debezium" || delivery.name == "cdc";
        FORMATS.iter().filter(is_allowed).collect()
    }
}

/// A source, a hub and a satellite for each format. `origin` gives the keys that say where its rows are.
fn model(formats: &[&Format], delivery: &Delivery, origin: impl Fn(&str) -> String) -> String {
    let mut sections = ["sources:\n", "hubs:\n", "satellites:\n"].map(String::from);
    for Format { name, settings, .. } in formats {
        let operation = match (delivery.name, *name) {
            ("cdc", "debezium") => format!("operation: {{ of: {name} }},"),
            ("cdc", _) => format!("operation: {{ column: op, delete: d, of: {name} }},"),
            _ => String::new(),
        };
        let columns = match *name {
            "fixed_width" => {
                "op: { start: 1, length: 1 }, k: { start: 2, length: 1 }, v: { start: 3 }"
            }
            _ => "op: text, k: text, v: text",
        };

        let origin = origin(name);
        let delivery = delivery.name;
        sections[0] += &format!(
            "  {name}: {{ {origin} {settings} {operation} delivery: {delivery}, columns: {{ {columns} }} }}\n"
        );
        sections[1] += &format!("  {name}: {{ key: k }}\n");
        sections[2] += &format!("  {name}: {{ of: {name}, from: {name}, columns: [v] }}\n");
    }
    sections.concat()
}
