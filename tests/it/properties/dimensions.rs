//! A dimension over two sources: upkeep equals a naive model, a rebuild, and loads in any order.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use rawvault::{Model, Options, Vault};

use super::trial::{Trial, all_options, batch, check, ldts, sorted, text};
use crate::support::World;

const RAW: &str = "
sources:
  a: { delivery: snapshot, columns: { k: integer, t0: integer, t1: integer, t2: integer } }
  b: { delivery: snapshot, columns: { k: integer, now: integer, t3: integer, also: integer } }
hubs: { thing: { key: k } }
satellites: { a: { of: thing, from: a, columns: [t0, t1, t2] }, b: { of: thing, from: b, \
    columns: [now, t3, also], end_date: true } }
";
const DIMENSION: &str = "dimensions: { thing: { from: [a, b], type0: t0, type1: t1, type2: [t2, \
                         also], type1_current: now, type3: { t3: was }, open_end: null } }";
const ROWS: &str = "select k, version, extract(day from valid_from), extract(day \
                    from valid_to), is_current, t0, t1, t2, now, t3, also, was from dim_thing";

type Snapshot = BTreeMap<u8, [Option<u8>; 3]>;

#[derive(Clone, Default)]
struct Version {
    from: u8,
    to: Option<u8>,
    values: Values,
}

/// The dimension's columns, named as in `DIMENSION`.
#[derive(Clone, Copy, Default)]
struct Values {
    t0: Option<u8>,
    t1: Option<u8>,
    t2: Option<u8>,
    now: Option<u8>,
    t3: Option<u8>,
    also: Option<u8>,
    was: Option<u8>,
}

/// The rows that `ROWS` should give.
fn naive(days: &[Snapshot]) -> Vec<String> {
    let mut rows = Vec::new();

    for key in 0..3 {
        for (version, number) in naive_versions(days, key).into_iter().zip(1..) {
            let Values {
                t0,
                t1,
                t2,
                now,
                t3,
                also,
                was,
            } = version.values;
            let values = [t0, t1, t2, now, t3, also, was].map(text).join(",");
            let is_current = if version.to.is_none() { "t" } else { "f" };

            rows.push(format!(
                "{key},{number},{},{},{is_current},{values}",
                version.from,
                text(version.to)
            ));
        }
    }

    sorted(rows)
}

/// Source `a` delivers on odd days and `b` on even ones.
fn naive_versions(days: &[Snapshot], key: u8) -> Vec<Version> {
    let mut versions: Vec<Version> = Vec::new();
    let mut in_a = None;
    let mut in_b = None;
    let mut was_ever_in_a = false;

    for (snapshot, day) in days.iter().zip(1..) {
        if day % 2 == 1 {
            in_a = snapshot.get(&key).copied();
        } else {
            in_b = snapshot.get(&key).copied();
        }

        // A source that lacks the key gives NULLs.
        let [t0, t1, t2] = in_a.unwrap_or([None; 3]);
        let [now, t3, also] = in_b.unwrap_or([None; 3]);

        let before = versions.last().map(|last| last.values);
        let is_open = versions.last().is_some_and(|last| last.to.is_none());
        let is_gone = in_a.is_none() && in_b.is_none();
        let has_type2_change = before.is_some_and(|before| before.t2 != t2 || before.also != also);
        let opens = !is_gone && (!is_open || has_type2_change);

        if is_open && (is_gone || opens) {
            versions.last_mut().unwrap().to = Some(day);
        }
        if opens {
            versions.push(Version {
                from: day,
                ..Version::default()
            });
        }

        if !is_gone {
            let current = &mut versions.last_mut().unwrap().values;
            let t0 = if opens || !was_ever_in_a {
                t0
            } else {
                current.t0
            };
            let was = match before {
                Some(before) if before.t3 == t3 => before.was,
                Some(before) => before.t3,
                None => None,
            };
            *current = Values {
                t0,
                t1,
                t2,
                now,
                t3,
                also,
                was,
            };

            // A deletion is no new value, so the earlier versions keep theirs.
            if in_a.is_some() {
                for version in &mut versions {
                    version.values.t1 = t1;
                }
            }
        }

        was_ever_in_a |= in_a.is_some();
    }

    versions
}

fn load(trial: &Trial, days: &[Snapshot], order: impl IntoIterator<Item = usize>) {
    for n in order {
        let lines: Vec<_> = days[n]
            .iter()
            .map(|(k, values)| format!("{k},{}", values.map(text).join(",")))
            .collect();
        let (source, header) = [("a", "k,t0,t1,t2"), ("b", "k,now,t3,also")][n % 2];
        trial
            .vault
            .load(source, &batch(header, &lines).ldts(ldts(n)))
            .unwrap();
    }
}

#[test]
fn upkeep_equals_a_naive_model_a_rebuild_and_loads_out_of_step() {
    let world = World::new("");
    let value = || proptest::option::weighted(0.85, 0..2u8);

    check(
        12,
        (
            vec(btree_map(0..3u8, [value(), value(), value()], 0..=3), 4..9),
            0..3usize,
        ),
        |(days, options)| {
            let model = format!("{RAW}{DIMENSION}");
            let [kept, late, built] = [&*model, &model, RAW]
                .map(|model| Trial::new(&world, model, all_options()[options].clone()));
            load(&kept, &days, 0..days.len());
            assert_eq!(kept.rows(ROWS), naive(&days));
            let overlaps = "select a.k from dim_thing a join dim_thing b using (thing_hk)
            where a.sk < b.sk and (tstzrange(a.valid_from, a.valid_to) && tstzrange(b.valid_from, \
                b.valid_to) or (a.is_current and b.is_current))";
            assert_eq!(kept.rows(overlaps), [""; 0]);

            load(&built, &days, 0..days.len());
            Vault::open(
                Model::from_yaml(&format!("schema: {}\n{model}", built.schema)).unwrap(),
                &world.url,
                Options::default(),
            )
            .unwrap()
            .migrate()
            .unwrap();
            assert_eq!(built.dump(), kept.dump());

            load(
                &late,
                &days,
                (1..days.len()).step_by(2).chain((0..days.len()).step_by(2)),
            );
            assert_eq!(late.rows(ROWS), naive(&days));
            late.vault.verify().unwrap();
        },
    );
}
