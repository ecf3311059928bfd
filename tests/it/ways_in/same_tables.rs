//! Each combination is loaded, and must give the same history and hashes.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use super::formats::{FORMATS, Format, csv};
use super::{DELIVERIES, Delivery, Row, WAYS, Way, model};
use crate::support::mariadb::MariaDb;
use crate::support::s3::{S3, command_at};
use crate::support::{Run, World, day};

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
