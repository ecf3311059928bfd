//! The same three days through every way in, in every format and under every delivery, by `load` and
//! by `run`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::files::{gzipped, ods, ods_text, parquet, zipped};
use crate::support::mariadb::MariaDb;
use crate::support::s3::{S3, command_at};
use crate::support::{Run, World, day, project};

const HEADER: Row = ["op", "k", "v"];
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

struct Format {
    /// That of its source, and of its tables.
    name: &'static str,
    /// The module of `src/source/format` that reads it.
    module: &'static str,
    settings: &'static str,
    /// Writes the rows of a day with this number.
    write: fn(&[Row], u32) -> Vec<u8>,
}

const FORMATS: [Format; 13] = [
    Format {
        name: "csv",
        module: "delimited",
        settings: "",
        write: |rows, _| csv(rows).into(),
    },
    Format {
        name: "gzip",
        module: "compressed",
        settings: "",
        write: |rows, _| gzipped(&csv(rows)),
    },
    Format {
        name: "zstd",
        module: "compressed",
        settings: "",
        write: |rows, _| zstd::encode_all(csv(rows).as_bytes(), 1).unwrap(),
    },
    Format {
        name: "zip",
        module: "zipped",
        settings: "",
        write: |rows, _| zipped(&[("rows.csv", &csv(rows))]),
    },
    Format {
        name: "postgres_text",
        module: "delimited",
        settings: "format: postgres_text, header: false,",
        write: |rows, _| lines(rows, |row| row.join("\t")).into(),
    },
    Format {
        name: "fixed_width",
        module: "fixed_width",
        settings: "header: false,",
        write: |rows, _| lines(rows, |row| row.concat()).into(),
    },
    Format {
        name: "xlsx",
        module: "excel",
        settings: "",
        write: |rows, _| xlsx(rows),
    },
    Format {
        name: "ods",
        module: "excel",
        settings: "",
        write: |rows, _| {
            ods(&Vec::from_iter(
                with_header(rows).map(|row| row.map(ods_text).concat()),
            ))
        },
    },
    Format {
        name: "parquet",
        module: "parquet",
        settings: "",
        write: |rows, _| parquet_of(rows),
    },
    Format {
        name: "json_lines",
        module: "json",
        settings: "",
        write: |rows, _| lines(rows, |row| object(row).to_string()).into(),
    },
    Format {
        name: "json_array",
        module: "json",
        settings: "",
        write: |rows, _| objects(rows).to_string().into(),
    },
    Format {
        name: "json_document",
        module: "json",
        settings: "records: /rows,",
        write: |rows, _| json!({ "rows": objects(rows) }).to_string().into(),
    },
    Format {
        name: "debezium",
        module: "debezium",
        settings: "format: debezium,",
        write: debezium,
    },
];

/// A query's result is no file.
const RESULT: Format = Format {
    name: "result",
    module: "spool",
    settings: "",
    write: |_, _| Vec::new(),
};

/// The modules beside those of the ways and the formats, which are neither.
const HELPERS: [&str; 10] = [
    "block",
    "catalog",
    "choice",
    "contract",
    "damage",
    "detect",
    "piece_file",
    "raw_row",
    "s3_listing",
    "text",
];

fn with_header(rows: &[Row]) -> impl Iterator<Item = Row> {
    [HEADER].into_iter().chain(rows.iter().copied())
}

fn lines(rows: &[Row], write: impl Fn(Row) -> String) -> String {
    rows.iter().map(|&row| write(row) + "\n").collect()
}

fn csv(rows: &[Row]) -> String {
    with_header(rows).map(|row| row.join(",") + "\n").collect()
}

fn object([op, k, v]: Row) -> Value {
    json!({ "op": op, "k": k, "v": v })
}

fn objects(rows: &[Row]) -> Value {
    rows.iter().copied().map(object).collect()
}

fn xlsx(rows: &[Row]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook
        .add_worksheet()
        .write_row_matrix(0, 0, with_header(rows))
        .unwrap();
    workbook.save_to_buffer().unwrap()
}

fn parquet_of(rows: &[Row]) -> Vec<u8> {
    let column = |cell: usize| {
        (
            HEADER[cell],
            "STRING",
            rows.iter().map(|row| row[cell].into()).collect(),
        )
    };
    parquet(&[0, 1, 2].map(column))
}

fn debezium(rows: &[Row], day: u32) -> Vec<u8> {
    let source = json!({ "table": "t", "file": "bin.000001", "pos": day });
    let event = |row: Row| {
        let side = if row[0] == "d" { "before" } else { "after" };
        json!({ "op": row[0], side: object(row), "source": source }).to_string()
    };
    lines(rows, event).into()
}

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

/// One way in under one delivery, with a source for each format.
struct Trial<'a> {
    way: Way,
    formats: Vec<&'static Format>,
    world: World,
    s3: Option<&'a S3>,
    mariadb: Option<&'a MariaDb>,
    /// Where its objects lie in the bucket.
    prefix: String,
}

impl Trial<'_> {
    fn origin(&self, source: &str) -> String {
        match self.way {
            Way::File => format!("files: '{source}_{{ldts}}',"),
            Way::StandardInput => String::new(),
            Way::Bucket => format!("files: 's3://lake/{}/{source}/{{ldts}}',", self.prefix),
            Way::Program => format!("command: [cat, {source}],"),
            Way::Postgres => "query: select * from public.today,".into(),
            Way::MariaDb => format!(
                "query: select * from today, connection: '{}',",
                self.mariadb.unwrap().url("s3cret")
            ),
        }
    }

    fn deliver(&self, rows: &[Row], number: u32) {
        let values =
            Vec::from_iter(rows.iter().map(|row| format!("('{}')", row.join("', '")))).join(", ");
        let fill = |table: &str| {
            format!(
                "drop table if exists {table}; create table {table} (op text, k text, v text); insert into {table} values {values}"
            )
        };

        for Format { name, write, .. } in &self.formats {
            match self.way {
                Way::File => self
                    .world
                    .write(&format!("{name}_{}", day(number)), write(rows, number)),
                Way::StandardInput | Way::Program => self.world.write(name, write(rows, number)),
                Way::Bucket => self.s3.unwrap().put(
                    &format!("{}/{name}/{}", self.prefix, day(number)),
                    write(rows, number),
                ),
                Way::Postgres => _ = self.world.q(&fill("public.today")),
                Way::MariaDb => self.mariadb.unwrap().execute(&fill("shop.today")),
            }
        }
    }

    fn command(&self, arguments: &str) -> Command {
        match self.s3 {
            Some(s3) => command_at(s3.port, &self.world, arguments),
            None => self.world.command(arguments),
        }
    }

    fn run(&self, flags: &str) {
        Run::of(&mut self.command(&format!("run {flags}"))).ok();
    }

    fn load(&self, source: &str, number: u32) {
        let mut command = self.command(&format!("load {source} --ldts {}", day(number)));
        if self.way != Way::StandardInput {
            Run::of(&mut command).ok();
            return;
        }

        let mut child = command.arg("-").stdin(Stdio::piped()).spawn().unwrap();
        let bytes = std::fs::read(self.world.path(source)).unwrap();
        child.stdin.take().unwrap().write_all(&bytes).unwrap();
        Run::wait(child).ok();
    }

    #[track_caller]
    fn assert_tables(&self, delivery: &Delivery, hashes: &mut BTreeSet<String>) {
        for Format { name, .. } in &self.formats {
            let context = format!("{:?}, {name}, {}", self.way, self.prefix);
            let history = format!(
                "select extract(day from ldts), k, v, deleted from sat_{name}_history order by 1, 2"
            );
            let hub = format!(
                "select extract(day from ldts), k from hub_{name} where load_id > 0 order by 2"
            );
            assert_eq!(self.world.q(&history), delivery.history, "{context}");
            assert_eq!(self.world.q(&hub), "1 A; 1 B; 2 C", "{context}");

            hashes.insert(self.world.q(&format!(
                "select {name}_hk, hashdiff from sat_{name} where not deleted order by 1, 2"
            )));
            assert_eq!(hashes.len(), 1, "{context}");
        }
    }
}

/// Every way must give the hashes that a CSV file gives.
fn hashes_of_a_file() -> BTreeSet<String> {
    let snapshots = &DELIVERIES[0];
    let world = World::new(&model(&[&FORMATS[0]], snapshots, |_| String::new()));
    for (rows, number) in snapshots.days.into_iter().zip(1..) {
        world.load_bytes("csv", number, csv(rows)).ok();
    }
    [world.q("select csv_hk, hashdiff from sat_csv where not deleted order by 1, 2")].into()
}

fn try_way(way: Way, s3: Option<&S3>, mariadb: Option<&MariaDb>) {
    let mut hashes = hashes_of_a_file();
    let commands: &[&str] = if way == Way::StandardInput {
        &["load"]
    } else {
        &["load", "run"]
    };

    for delivery in &DELIVERIES {
        for &command in commands {
            let trial = Trial {
                way,
                formats: way.formats(delivery),
                world: World::new(""),
                s3,
                mariadb,
                prefix: format!("{}-{command}", delivery.name),
            };
            trial.world.write(
                "model.yml",
                model(&trial.formats, delivery, |source| trial.origin(source)),
            );

            for (rows, number) in delivery.days.into_iter().zip(1..) {
                trial.deliver(rows, number);
                if command == "run" {
                    trial.run(&format!("--ldts {}", day(number)));
                } else {
                    for format in &trial.formats {
                        trial.load(format.name, number);
                    }
                }
            }
            trial.assert_tables(delivery, &mut hashes);

            let rows = trial.world.dump();
            trial.run("");
            assert_eq!(trial.world.dump(), rows, "{way:?}, {}", trial.prefix);
        }
    }
}

#[test]
fn every_way_in_gives_the_same_tables_in_every_format_and_under_every_delivery() {
    let (Some(s3), Some(mariadb)) = (S3::start(), MariaDb::start(&[])) else {
        return;
    };

    std::thread::scope(|scope| {
        for (way, _) in WAYS {
            let s3 = (way == Way::Bucket).then_some(&s3);
            let mariadb = &mariadb;
            scope.spawn(move || try_way(way, s3, Some(mariadb)));
        }
    });
}

#[test]
fn a_combination_that_is_not_tried_is_a_model_error() {
    let world = World::new("");
    let check = |format: &Format, delivery: &Delivery, origin: &str| {
        world.write("model.yml", model(&[format], delivery, |_| origin.into()));
        world.run("check")
    };

    for delivery in &DELIVERIES {
        check(&FORMATS[0], delivery, "files: '-',").ends(2, &["standard input"]);

        for format in FORMATS
            .iter()
            .filter(|format| format.settings.starts_with("format:"))
        {
            check(format, delivery, "query: select 1,").ends(2, &["`format`"]);
        }
        for format in &FORMATS {
            let is_tried = Way::File
                .formats(delivery)
                .iter()
                .any(|tried| tried.name == format.name);
            check(format, delivery, "files: a,").ends(if is_tried { 0 } else { 2 }, &[]);
        }
    }
}

#[test]
fn each_way_in_each_format_and_each_delivery_has_its_row_here() {
    let ways = WAYS.iter().map(|&(_, module)| module);
    let formats = FORMATS.iter().chain([&RESULT]).map(|format| format.module);
    let known: BTreeSet<&str> = ways.chain(formats).chain(HELPERS).chain(["mod"]).collect();

    for folder in ["format", "location", "server"] {
        for entry in project()
            .join("src/source")
            .join(folder)
            .read_dir()
            .unwrap()
        {
            let path = entry.unwrap().path();
            let module = path.file_stem().unwrap().to_str().unwrap();
            assert!(
                known.contains(module),
                "{folder}/{module} needs a row in WAYS or FORMATS"
            );
        }
    }

    let schema: Value = serde_json::from_str(&rawvault::Model::json_schema()).unwrap();
    let values_of = |name: &str| {
        let choices = schema["$defs"][name]["oneOf"].as_array().unwrap().iter();
        BTreeSet::from_iter(choices.map(|choice| choice["const"].as_str().unwrap()))
    };
    let with_key = FORMATS
        .iter()
        .filter(|format| format.settings.starts_with("format:"));
    assert_eq!(
        values_of("Delivery"),
        DELIVERIES.iter().map(|delivery| delivery.name).collect()
    );
    assert_eq!(
        values_of("Format"),
        with_key.map(|format| format.name).collect()
    );

    // A new way in needs a key of its own, as `files`, `query` and `command` are.
    let keys = schema["$defs"]["Input"]["properties"]
        .as_object()
        .unwrap()
        .keys();
    assert_eq!(
        BTreeSet::from_iter(keys.cloned())
            .into_iter()
            .collect::<Vec<_>>()
            .join(" "),
        "command connection credentials date_format decimal delimiter encoding escape files footer \
         header headers null_values parameters query quote ready records sheet skip timeout"
    );
}
