//! A dimension over two sources: upkeep equals a naive model, a rebuild, and loads in any order.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use rawvault::{Model, Options, Vault};

use super::{Trial, all_options, batch, check, ldts, sorted, text};
use crate::support::World;

const RAW: &str = "
sources:
  a: { delivery: snapshot, columns: { k: integer, t0: integer, t1: integer, t2: integer } }
  b: { delivery: snapshot, columns: { k: integer, now: integer, t3: integer, also: integer } }
hubs: { thing: { key: k } }
satellites: { a: { of: thing, from: a, columns: [t0, t1, t2] }, b: { of: thing, from: b, columns: [now, t3, also], end_date: true } }
";
const DIMENSION: &str = "dimensions: { thing: { from: [a, b], type0: t0, type1: t1, type2: [t2, also], type1_current: now, type3: { t3: was }, open_end: null } }";
const ROWS: &str = "select k, version, extract(day from valid_from), extract(day from valid_to), is_current, t0, t1, t2, now, t3, also, was from dim_thing";

type Snapshot = BTreeMap<u8, [Option<u8>; 3]>;

#[derive(Clone, Default)]
struct Version {
    from: u8,
    to: Option<u8>,
    /// t0, t1, t2, now, t3, also, was.
    values: [Option<u8>; 7],
}

/// Source `a` delivers on odd days and `b` on even ones.
fn naive(days: &[Snapshot]) -> Vec<String> {
    let mut rows = Vec::new();
    for k in 0..3 {
        let (mut versions, mut held, mut a_was_seen) = (Vec::<Version>::new(), [None, None], false);
        for (snapshot, day) in days.iter().zip(1..) {
            held[usize::from(day % 2 == 0)] = snapshot.get(&k).copied();
            let ([t0, t1, t2], [now, t3, also]) = (held[0].unwrap_or_default(), held[1].unwrap_or_default());
            let (last, is_open) = (versions.last().cloned(), versions.last().is_some_and(|last| last.to.is_none()));
            let is_gone = held == [None, None];
            let opens = !is_gone
                && (!is_open || last.as_ref().is_some_and(|last| (last.values[2], last.values[5]) != (t2, also)));
            if let Some(last) = versions.last_mut().filter(|_| is_open && (is_gone || opens)) {
                last.to = Some(day);
            }
            if opens {
                versions.push(Version { from: day, ..Version::default() });
            }
            if let Some(current) = versions.last_mut().filter(|_| !is_gone) {
                let was = last.and_then(|last| if last.values[4] == t3 { last.values[6] } else { last.values[4] });
                current.values =
                    [if opens || !a_was_seen { t0 } else { current.values[0] }, t1, t2, now, t3, also, was];
                versions.iter_mut().for_each(|version| version.values[1] = t1);
            }
            a_was_seen |= held[0].is_some();
        }
        rows.extend(versions.iter().zip(1..).map(|(v, number)| {
            format!(
                "{k},{number},{},{},{},{}",
                v.from,
                text(v.to),
                if v.to.is_none() { "t" } else { "f" },
                v.values.map(text).join(",")
            )
        }));
    }
    sorted(rows)
}

fn load(trial: &Trial, days: &[Snapshot], order: impl IntoIterator<Item = usize>) {
    for n in order {
        let lines: Vec<_> = days[n].iter().map(|(k, values)| format!("{k},{}", values.map(text).join(","))).collect();
        let (source, header) = [("a", "k,t0,t1,t2"), ("b", "k,now,t3,also")][n % 2];
        trial.vault.load(source, &batch(header, &lines).ldts(ldts(n))).unwrap();
    }
}

#[test]
fn upkeep_equals_a_naive_model_a_rebuild_and_loads_out_of_step() {
    let world = World::new("");
    let value = || proptest::option::weighted(0.85, 0..2u8);
    check(12, (vec(btree_map(0..3u8, [value(), value(), value()], 0..=3), 4..9), 0..3usize), |(days, options)| {
        let model = format!("{RAW}{DIMENSION}");
        let [kept, late, built] =
            [&*model, &model, RAW].map(|model| Trial::new(&world, model, all_options()[options].clone()));
        load(&kept, &days, 0..days.len());
        assert_eq!(kept.rows(ROWS), naive(&days));
        let overlaps = "select a.k from dim_thing a join dim_thing b using (thing_hk)
            where a.sk < b.sk and (tstzrange(a.valid_from, a.valid_to) && tstzrange(b.valid_from, b.valid_to) or (a.is_current and b.is_current))";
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

        load(&late, &days, (1..days.len()).step_by(2).chain((0..days.len()).step_by(2)));
        assert_eq!(late.rows(ROWS), naive(&days));
        late.vault.verify().unwrap();
    });
}
