//! Derived sources two deep, against sums that are worked out from the files that stand.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::trial::check;
use crate::support::{Run, World, day, everything};

const MODEL: &str = "
sources:
  lines: { delivery: snapshot, columns: { k: integer, price: integer } }
  terms: { delivery: delta, columns: { k: integer, factor: integer, clerk: { personal: k } } }
  net:
    reads: [link_line, sat_terms]
    query: select k, counter * price * coalesce(factor, 1) as amount, clerk from link_line left join sat_terms using (k)
    columns: { k: integer, amount: integer, clerk: text }
  total:
    reads: [summary_net]
    query: select k, amount as total from summary_net
    columns: { k: integer, total: integer }
hubs: { k: { key: k } }
links:
  line: { kind: counter, from: lines, hubs: k, columns: [price] }
  net: { kind: counter, from: net, hubs: k, columns: [amount, clerk], measures: { amount: amount } }
satellites:
  terms: { of: k, from: terms, columns: [factor, clerk] }
  total: { of: k, from: total, columns: [total], end_date: true }
summaries: { net: { of: net, by: k } }
";

const KEYS: u8 = 3;
const DAYS: u32 = 6;

/// Each row is a key with its price or its factor.
type File = Vec<(u8, i64)>;

#[derive(Clone, Debug)]
enum Step {
    /// It replaces any file that its source has for that day.
    Deliver {
        source: &'static str,
        day: u32,
        file: File,
    },
    Undo(prop::sample::Index),
    Erase(u8),
    Purge(u32),
}

fn any_step() -> impl Strategy<Value = Step> {
    let row = || (0..KEYS, 1..4i64);
    let lines =
        (1..=DAYS, prop::collection::vec(row(), 1..5)).prop_map(|(day, file)| Step::Deliver {
            source: "lines",
            day,
            file,
        });
    let terms = (1..=DAYS, row()).prop_map(|(day, row)| Step::Deliver {
        source: "terms",
        day,
        file: vec![row],
    });

    prop_oneof![
        4 => lines,
        4 => terms,
        2 => any::<prop::sample::Index>().prop_map(Step::Undo),
        2 => (0..KEYS).prop_map(Step::Erase),
        1 => (2..4u32).prop_map(Step::Purge),
    ]
}

struct Trial {
    world: World,
    /// By day and source.
    files: BTreeMap<(u32, &'static str), File>,
    erased: Vec<u8>,
    first_day: u32,
}

impl Trial {
    fn take(&mut self, step: Step) {
        let Trial { world, files, .. } = self;

        match step {
            Step::Deliver { source, day, file } if day >= self.first_day => {
                let mut text = String::from(if source == "lines" {
                    "k,price"
                } else {
                    "k,factor,clerk"
                });
                for (key, value) in &file {
                    text += &format!(" / {key},{value}");
                    if source == "terms" {
                        text += &format!(",clerk-of-{key}");
                    }
                }
                let replaces = files.insert((day, source), file).is_some();
                let flag = if replaces { "--replace" } else { "--late" };
                world
                    .load(&format!("{source} {flag} --allow-shrink"), day, &text)
                    .ok();
            }
            Step::Undo(pick) => {
                let undoable = Vec::from_iter(
                    files
                        .keys()
                        .copied()
                        .filter(|&(day, _)| day >= self.first_day),
                );
                if undoable.len() > 1 {
                    let &(number, source) = pick.get(&undoable);
                    files.remove(&(number, source));
                    let load = world.q(&format!(
                        "select max(load_id) from loads \
                         where source = '{source}' and action = 'load' and ldts = '{}Z'",
                        day(number)
                    ));
                    world.run(&format!("undo {load} --yes")).ok();
                }
            }
            Step::Erase(key) => match world.run(&format!("erase k {key} --reason asked --yes")) {
                Run {
                    status: Some(0), ..
                } => self.erased.push(key),
                unknown => assert!(unknown.err.contains("never seen"), "{}", unknown.err),
            },
            Step::Purge(before) if before > self.first_day && !files.is_empty() => {
                world
                    .run(&format!(
                        "purge --before {} --reason old --yes",
                        day(before)
                    ))
                    .ok();
                self.first_day = before;
            }
            Step::Deliver { .. } | Step::Purge(_) => {}
        }
    }

    /// Each key with its total as of a day.
    fn totals(&self, as_of: u32) -> String {
        let mut lines = &File::new();
        let mut factors = BTreeMap::new();
        for (&(_, source), file) in self.files.range(..(as_of + 1, "")) {
            match source {
                "lines" => lines = file,
                _ => factors.extend(file.iter().copied()),
            }
        }

        let mut totals: BTreeMap<u8, i64> = BTreeMap::new();
        for (key, price) in lines {
            *totals.entry(*key).or_default() += price * factors.get(key).unwrap_or(&1);
        }
        Vec::from_iter(totals.iter().map(|(key, total)| format!("{key} {total}"))).join("; ")
    }

    fn check(&self) {
        for as_of in self.first_day..=DAYS {
            let stored = self.world.q(&format!(
                "select k, total from sat_total_as_of('{}Z') order by 1",
                day(as_of)
            ));
            assert_eq!(stored, self.totals(as_of), "day {as_of}");
        }

        let all = everything(&self.world.session, "vault");
        assert!(
            self.erased
                .iter()
                .all(|key| !all.contains(&format!("clerk-of-{key}")))
        );
    }
}

#[test]
fn each_day_has_what_the_standing_files_give() {
    check(3, prop::collection::vec(any_step(), 14), |steps| {
        let mut trial = Trial {
            world: World::new(MODEL),
            files: BTreeMap::new(),
            erased: Vec::new(),
            first_day: 1,
        };
        trial.world.run("migrate").ok();

        for step in steps {
            trial.take(step);
            trial.check();
        }
        trial.world.verify();
    });
}
