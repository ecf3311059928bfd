//! Checking a vault against its own rules and its ledger.

use std::collections::{BTreeMap, BTreeSet};

use crate::answer::{Answer, Heading};
use crate::error::{Error, ErrorKind, Result, count};
use crate::hash::{HashKey, Hashdiff, Hasher, Tally};
use crate::ledger::{Ledger, LoadId};
use crate::load::derived;
use crate::model::{Dimension, Element, Helper, Kind};
use crate::spill::Workspace;
use crate::store::answers::checks;
use crate::store::schema::Store;
use crate::store::{self, Encoder, Stored, Txn, instants, ledger, rows};
use crate::value::{Ldts, Row, Type};

/// How many keys a check names.
const NAMED: usize = 20;

/// Gives out a row for each table that is whole, and one for each problem.
pub struct Findings<'a> {
    out: &'a mut dyn Answer,
    problems: u64,
}

impl<'a> Findings<'a> {
    pub fn new(out: &'a mut dyn Answer) -> Result<Self> {
        out.begin(&["table", "result", "detail"].map(|name| Heading::new(name, Type::Text)))?;
        Ok(Findings { out, problems: 0 })
    }

    pub fn add(&mut self, table: &str, problems: Result<Vec<String>>, otherwise: &str) -> Result<()> {
        let problems = match problems {
            // A value that cannot be read is a finding too.
            Err(error) if error.kind() == ErrorKind::Refused && error.sqlstate().is_none() => vec![error.to_string()],
            problems => problems?,
        };
        self.problems += problems.len() as u64;
        let rows = problems
            .iter()
            .map(|problem| ("FAILED", &**problem))
            .chain(problems.is_empty().then_some(("ok", otherwise)));
        rows.into_iter()
            .try_for_each(|(result, detail)| self.out.row(&[table, result, detail].map(Some).into_iter().collect()))
    }

    /// Lists rows that a load leaves out by the model's rules. They are no problem by themselves.
    pub fn skipped(&mut self, table: &str, details: &[String]) -> Result<()> {
        for detail in details {
            self.out.row(&[table, "skipped", detail].map(Some).into_iter().collect())?;
        }
        Ok(())
    }

    pub fn finish(self, advice: &str) -> Result<()> {
        if self.problems == 0 {
            Ok(())
        } else {
            Err(Error::refused(format!("verify found {}; {advice}", count(self.problems, "problem"))))
        }
    }
}

/// Returns the head of the ledger's chain. `kept` is a head from earlier, which must still be part of the chain.
pub fn verify(store: &Store, workspace: &Workspace, kept: Option<&str>, out: &mut dyn Answer) -> Result<String> {
    let (model, txn) = (&store.model, store.read()?);
    let (ledger, mut findings) = (ledger::all(&txn)?, Findings::new(out)?);
    for element in &model.elements {
        findings.add(&element.table, table(&txn, &ledger, element), "")?;
    }
    for dimension in &model.dimensions {
        findings.add(&dimension.table, drift(&txn, workspace, dimension), "")?;
    }
    for helper in model.helpers() {
        findings.add(helper.table(), helper_drift(&txn, helper), "")?;
    }
    findings.add("quarantine", quarantine(&txn, &ledger), "")?;
    let head = ledger.entries.last().map_or("", |entry| &entry.chain);
    findings.add("loads", Ok(chain(&ledger, kept)), &format!("chain head {head}"))?;
    findings
        .finish("`rawvault rebuild NAME` mends a derived table; restore any other from a backup")
        .map(|()| head.into())
}

fn chain(ledger: &Ledger, kept: Option<&str>) -> Vec<String> {
    let previous = [""].into_iter().chain(ledger.entries.iter().map(|entry| &*entry.chain));
    let broken = ledger.entries.iter().zip(previous).filter(|(entry, previous)| entry.link(previous) != entry.chain);
    let mut problems: Vec<_> = broken
        .map(|(entry, _)| {
            format!("load {}: its entry was changed, or the one before it was changed or removed", entry.load_id)
        })
        .collect();
    let lost = kept.filter(|kept| ledger.entries.iter().all(|entry| !entry.chain.eq_ignore_ascii_case(kept.trim())));
    problems.extend(
        lost.map(|kept| {
            format!("the chain does not pass through the head {kept}: the ledger was cut or rewritten since")
        }),
    );
    problems
}

fn quarantine(txn: &Txn, ledger: &Ledger) -> Result<Vec<String>> {
    let (found, expected) = (
        checks::quarantined(txn)?,
        BTreeMap::from_iter(ledger.live().map(|load| (load.load_id, load.rows_quarantined))),
    );
    // Users clear out rows that they have dealt with, so only a surplus is wrong.
    let surplus = found.iter().filter(|(load, rows)| expected.get(load).is_none_or(|expected| *rows > expected));
    Ok(surplus.map(|(load, _)| format!("load {load}: has more rows than the ledger says")).collect())
}

/// Recomputes each row's hashes, and adds up each load's digest.
#[derive(Default)]
struct Recount {
    hasher: Hasher,
    tallies: BTreeMap<LoadId, Tally>,
    wrong: BTreeSet<(&'static str, HashKey, LoadId)>,
    /// The first row of the multi-active set at hand, and its members' hashes.
    set: Option<(Stored, Vec<Hashdiff>)>,
}

impl Recount {
    fn expect(&mut self, holds: bool, problem: &'static str, row: &Stored) {
        if !holds && self.wrong.len() < NAMED {
            self.wrong.insert((problem, row.key, row.load_id));
        }
    }

    fn close_set(&mut self) {
        if let Some((first, mut members)) = self.set.take() {
            members.sort();
            self.expect(
                Hasher::set(members.into_iter()) == first.hashdiff,
                "the hashdiff does not fit the set's rows",
                &first,
            );
        }
    }

    fn row(&mut self, element: &Element, row: &Stored, fields: crate::value::View) {
        if element.parent.is_none() {
            let holds = self.hasher.key(element, fields) == Some(row.key);
            self.expect(holds, "the hash key does not fit the business key", row);
        }
        let hashdiff = self.hasher.hashdiff(element, fields);
        if element.kind != Kind::MultiActive {
            return self.expect(
                !element.kind.has_hashdiff() || hashdiff == row.hashdiff,
                "the hashdiff does not fit the columns",
                row,
            );
        }
        if self
            .set
            .as_ref()
            .is_some_and(|(first, _)| (first.key, first.ldts, first.seq) != (row.key, row.ldts, row.seq))
        {
            self.close_set();
        }
        if !row.deleted {
            self.set.get_or_insert_with(|| (row.clone(), vec![])).1.push(hashdiff);
        }
    }
}

fn table(txn: &Txn, ledger: &Ledger, element: &Element) -> Result<Vec<String>> {
    let (mut recount, mut encoder, all) =
        (Recount::default(), Encoder::new(element), Vec::from_iter(0..element.fields.len()));
    rows::all(txn, element, |row, fields| {
        *recount.tallies.entry(row.load_id).or_default() += encoder.digest(row, fields);
        if row.load_id != LoadId(0) {
            recount.row(element, row, fields.view(&all))
        }
        Ok(())
    })?;
    recount.close_set();
    let mut problems = Vec::new();
    for (problem, key, load) in recount.wrong {
        problems.push(format!("{}, load {load}: {problem}", rows::describe(txn, element, key)?));
    }
    let mut name = |keys: Vec<HashKey>, problem: &str| -> Result<()> {
        for key in keys {
            problems.push(format!("{}: {problem}", rows::describe(txn, element, key)?));
        }
        Ok(())
    };
    for (column, parent) in element
        .parent
        .iter()
        .map(|parent| (&element.hk, parent))
        .chain(element.roles.iter().map(|role| (&role.hk, &role.hub)))
    {
        name(
            checks::orphans(txn, element, column, parent)?,
            &format!("an orphan: {} lacks its {column}", parent.table),
        )?;
    }
    if element.kind == Kind::Counter {
        name(checks::negative_balances(txn, element)?, "a negative balance")?;
    }
    if element.end_date {
        name(checks::broken_end_dates(txn, element)?, "an end date is not the start of the next version")?;
    }

    let mut expected = BTreeMap::from_iter(
        ledger.expected.iter().filter_map(|(&load, tables)| Some((load, *tables.get(&*element.table)?))),
    );
    expected.extend(
        element.kind.has_ghost().then(|| (LoadId(0), encoder.digest(&Stored::ghost(element), &Row::default()))),
    );
    for load in BTreeSet::from_iter(expected.keys().chain(recount.tallies.keys())) {
        let [expected, found] =
            [&expected, &recount.tallies].map(|tallies| tallies.get(load).copied().unwrap_or_default());
        problems.extend(match expected.rows == found.rows {
            _ if expected == found => None,
            _ if *load == LoadId(0) => Some("load 0: the ghost row was removed, edited or added to".into()),
            true => Some(format!("load {load}: its rows differ from the ledger's digest, so one was edited")),
            false => Some(format!("load {load}: has {} rows where the ledger has {}", found.rows, expected.rows)),
        });
    }
    Ok(problems)
}

fn drift(txn: &Txn, workspace: &Workspace, dimension: &Dimension) -> Result<Vec<String>> {
    let mut drifted = BTreeSet::new();
    derived::dimension::all_keys(txn, workspace, dimension)?.keys(|keys| {
        let room = NAMED.saturating_sub(drifted.len());
        drifted.extend(
            derived::dimension::differences(txn, dimension, &keys, true)?
                .iter()
                .map(|difference| difference.key)
                .take(room),
        );
        Ok(())
    })?;
    let drifted = drifted.into_iter().map(|key| {
        Ok(format!("{}: its rows have drifted from its satellites", rows::describe(txn, &dimension.hub, key)?))
    });
    let repeated = store::dimension::repeated_sks(txn, dimension)?
        .into_iter()
        .map(|sk| Ok(format!("{}={}: stands more than once", dimension.sk, sk.text(0))));
    drifted.chain(repeated).collect()
}

fn helper_drift(txn: &Txn, helper: Helper) -> Result<Vec<String>> {
    let due = derived::due(txn, helper)?;
    let mut wrong: Vec<Ldts> = instants::stored(txn, helper)?.difference(&due).copied().collect();
    for at in due {
        wrong.extend((!instants::is_right(txn, helper, at)?).then_some(at));
    }
    Ok(wrong.iter().take(NAMED).map(|at| format!("as_of={at}: its rows have drifted from the vault")).collect())
}
