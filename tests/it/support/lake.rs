//! A published lake, as Python's `deltalake` reads it.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;

use super::harness::lacks;
use super::run::Run;
use super::s3::{S3, command_at};
use super::world::World;

/// A decimal has one scale for all of its values, so trailing zeros do not count in a `numeric` with no precision.
const COMPARED_VALUE: &str = "format(case when atttypid = 'numeric'::regtype and atttypmod < 0 \
    then 'trim_scale(%I)' else '%I' end, attname)";

/// A world whose commands publish to a folder, or to a bucket.
pub struct Lake {
    pub world: World,
    bucket: Option<S3>,
}

#[derive(Deserialize)]
pub struct Contents {
    pub tables: BTreeMap<String, Table>,
    /// The text of all files, with the rows of those that are Parquet.
    pub everything: String,
}

#[derive(Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub types: Vec<String>,
    pub rows: Vec<String>,
    pub files: Vec<String>,
    pub reader_version: u32,
}

impl Lake {
    pub fn in_folder(world: World) -> Option<Lake> {
        let import = Command::new("python3")
            .args(["-c", "import deltalake, pyarrow"])
            .output();
        if !import.is_ok_and(|output| output.status.success()) {
            lacks("python3 has no deltalake and pyarrow");
            return None;
        }

        world.write("publish.yml", "publish: { to: '${LAKE}' }");
        Some(Lake {
            world,
            bucket: None,
        })
    }

    pub fn in_bucket(world: World) -> Option<Lake> {
        Some(Lake {
            bucket: Some(S3::start()?),
            ..Lake::in_folder(world)?
        })
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = match &self.bucket {
            Some(s3) => command_at(s3.port, &self.world, arguments),
            None => self.world.command(arguments),
        };
        command.env("LAKE", self.root());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn read(&self) -> Contents {
        let rawvault = self.command("");
        let variables = rawvault
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));

        let mut python = Command::new("python3");
        python.args(["-c", include_str!("read_lake.py"), &self.root()]);
        python.envs(variables.filter(|(name, _)| *name != "HOME"));
        python.envs([
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        serde_json::from_str(&Run::of(&mut python).ok()).unwrap()
    }

    /// Each table of the vault has the same columns and rows in the lake.
    #[track_caller]
    pub fn assert_equal(&self) -> Contents {
        let contents = self.read();
        let sorted = |sql: String| {
            let mut rows = self.world.session.rows(&sql).concat();
            rows.sort();
            rows
        };

        for name in self.world.tables().into_iter().chain(["loads".into()]) {
            let table = &contents.tables[&name];
            let of_columns = |value: &str| {
                let query = format!(
                    "select {value} from pg_attribute where attrelid = 'vault.{name}'::regclass and attnum > 0 and not attisdropped order by attnum"
                );
                self.world.session.rows(&query).concat()
            };
            assert_eq!(table.columns, of_columns("attname"));

            let values = of_columns(COMPARED_VALUE).join(", ");
            let rows_of =
                |relation: String| sorted(format!("select row({values})::text from {relation}"));
            let records = serde_json::to_string(&table.rows).unwrap();
            assert_eq!(
                rows_of(format!(
                    "(select (r::vault.{name}).* from json_array_elements_text($rows${records}$rows$) r) lake"
                )),
                rows_of(format!("vault.{name}")),
                "{name}"
            );
        }
        contents
    }

    fn root(&self) -> String {
        match self.bucket {
            Some(_) => "s3://lake/vault".into(),
            None => self.world.path("lake").display().to_string(),
        }
    }
}
