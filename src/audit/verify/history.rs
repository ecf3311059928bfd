//! Holding the tables against the history that the journal gives them.
//!
//! The ledger's digests show that a table is as it was written. This shows that it was written rightly.

use std::collections::{BTreeMap, BTreeSet};

use super::element::element_problems;
use super::findings::{Checked, MOST_NAMED};
use super::positions::position_problems;
use crate::engine::history::{Request, history};
use crate::engine::restate::{Comparison, DateRows, Standing};
use crate::engine::rows::{PackedRow, TableRow};
use crate::engine::{Engine, outdated_keys};
use crate::error::{ErrorKind, Refusal, Result, count, quoted};
use crate::hash::HashKey;
use crate::ledger::Ledger;
use crate::model::{Element, Ident, Slot};
use crate::rules::restatement::Affected;
use crate::spill::{Partitions, Record, each_key};
use crate::store::{Txn, rows};
use crate::value::Ldts;

#[derive(Default)]
pub struct HistoryProblems {
    /// For each table that was compared, all that is wrong with it.
    pub of_tables: BTreeMap<Ident, Checked>,
    pub of_journal: Vec<String>,
    pub of_positions: Vec<String>,
    /// Why some tables were not compared.
    pub not_compared: BTreeMap<Ident, String>,
}

/// The first differences that one thread has found in a table, and the number of all.
#[derive(Default)]
struct Differences {
    first: BTreeSet<Difference>,
    count: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Difference {
    ldts: Ldts,
    key: HashKey,
    /// The business key, if history has the key. Otherwise it must be looked up.
    business_key: Option<String>,
    problem: String,
}

pub fn history_problems(engine: &Engine, txn: &Txn, ledger: &Ledger) -> Result<HistoryProblems> {
    let mut problems = HistoryProblems::default();
    let elements = comparable_elements(engine, txn, ledger, &mut problems)?;
    if elements.is_empty() {
        return Ok(problems);
    }

    match txn.isolated(|| compare_all(engine, txn, ledger, &elements, &mut problems)) {
        Err(error) if error.kind() == ErrorKind::Refused => {
            problems.of_journal.push(error.to_string());

            let reasons = elements
                .iter()
                .map(|element| (element.table.clone(), error.to_string()));
            problems.not_compared.extend(reasons);
        }
        outcome => outcome?,
    }
    Ok(problems)
}

/// The tables that have had a load, and whose keys are spelled as today's.
fn comparable_elements<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &Ledger,
    problems: &mut HistoryProblems,
) -> Result<Vec<&'a Element>> {
    let model = engine.model();
    for source in &model.sources {
        match outdated_keys::check(engine, txn, ledger, source) {
            Err(error) if matches!(error.refusal(), Some(Refusal::OutdatedKey { .. })) => {
                let reasons = model
                    .fed_by(source)
                    .map(|element| (element.table.clone(), error.to_string()));
                problems.not_compared.extend(reasons);
            }
            outcome => outcome?,
        }
    }

    let has_had_a_load = |element: &Element| {
        ledger
            .loads()
            .any(|load| ledger.has_fed(load.load_id, &element.table))
    };
    let mut elements = Vec::from_iter(model.elements.iter().map(AsRef::as_ref));
    elements.retain(|element| {
        has_had_a_load(element) && !problems.not_compared.contains_key(&element.table)
    });
    Ok(elements)
}

fn compare_all(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    elements: &[&Element],
    problems: &mut HistoryProblems,
) -> Result<()> {
    let workspace = &engine.workspace;
    let standing = Standing::of(ledger, None);

    let sources = standing.sources_of(elements).into_iter();
    let stream_rows = BTreeMap::from_iter(sources.map(|source| (source, Affected::All)));
    let tables = elements.iter().map(|&element| (element, Affected::All));
    let given = standing.given_history(engine, txn, tables, &stream_rows)?;

    let batches = standing.batches(engine, txn, elements)?;
    let history = history(Request {
        model: engine.model(),
        workspace,
        journal: txn,
        batches: &batches,
        tables: &given.tables,
        given_positions: Some(&given.positions),
        found_events: &[],
        stream_rows: &stream_rows,
    })?;
    if let Some((load, error)) = history.contradiction() {
        let problem = format!("by today's model, {} would be {error}", load.describe());
        problems.of_journal.push(problem);
        return Ok(());
    }

    for (element, wanted) in elements.iter().zip(&history.rows) {
        match txn.isolated(|| table_problems(engine, txn, &standing, element, wanted)) {
            // The table's own check names a value that cannot be read.
            Err(error) if error.kind() == ErrorKind::Refused => {
                problems
                    .not_compared
                    .insert(element.table.clone(), error.to_string());
            }
            outcome => {
                problems.of_tables.insert(element.table.clone(), outcome?);
            }
        }
    }
    problems.of_positions = position_problems(engine, txn, &standing, elements, &history)?;
    Ok(())
}

fn table_problems(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    element: &Element,
    wanted: &Partitions,
) -> Result<Checked> {
    let stored = Partitions::new(&engine.workspace, 1);
    let mut checked = element_problems(txn, standing.ledger, element, Some(&stored))?;
    let keeping_loads = standing.keeping_loads(engine.model(), txn, element)?;
    let comparison = Comparison {
        element,
        may_stay: &|load, _| keeping_loads.contains(&load),
        compares_load_ids: false,
        prefers_stored_row: true,
    };

    let mut workers = Vec::from_iter((0..engine.workspace.threads).map(|_| Differences::default()));
    each_key(
        wanted,
        Some(&stored),
        &mut workers,
        |differences, wanted, stored| {
            comparison.each_date(wanted, stored, |rows| {
                if !rows.are_same {
                    differences.add(element, &rows, wanted.first());
                }
                Ok(())
            })
        },
    )?;

    let all: u64 = workers.iter().map(|differences| differences.count).sum();
    let first = BTreeSet::from_iter(
        workers
            .into_iter()
            .flat_map(|differences| differences.first),
    );
    let mut problems = Vec::new();
    for difference in first.into_iter().take(MOST_NAMED) {
        let key = match difference.business_key {
            Some(key) => key,
            None => rows::describe(txn, element, difference.key)?,
        };
        problems.push(format!(
            "{key} at {}, by the journal: {}",
            difference.ldts, difference.problem
        ));
    }
    if all > problems.len() as u64 {
        problems.push(format!(
            "{} from the journal",
            count(all - problems.len() as u64, "more difference")
        ));
    }
    checked.problems.extend(problems);
    Ok(checked)
}

impl Differences {
    /// `any_wanted` is a row that the key should have at any date.
    fn add(&mut self, element: &Element, rows: &DateRows, any_wanted: Option<&Record>) {
        self.count += 1;
        let is_late = |last: &Difference| (rows.ldts, rows.key) > (last.ldts, last.key);
        if self.first.len() == MOST_NAMED && self.first.last().is_some_and(is_late) {
            return;
        }

        let business_key = any_wanted.map(|record| {
            element
                .hash_owner()
                .describe_key(&TableRow::read(element, record).fields)
        });
        self.first.insert(Difference {
            ldts: rows.ldts,
            key: rows.key,
            business_key,
            problem: describe(element, rows),
        });
        if self.first.len() > MOST_NAMED {
            self.first.pop_last();
        }
    }
}

fn describe(element: &Element, rows: &DateRows) -> String {
    match (rows.stored.len(), rows.wanted.len()) {
        (0, _) => return "its row is not in the vault".into(),
        (_, 0) => return "no batch gives this row".into(),
        (stored, wanted) if stored != wanted => {
            return format!(
                "it has {}, and should have {wanted}",
                count(stored as u64, "row")
            );
        }
        _ => {}
    }

    let unpack = |packed: &PackedRow| {
        let mut row = TableRow::ghost(element);
        row.unpack(rows.key, packed);
        row
    };
    let mut columns = element.layout().columns;
    // A hashdiff only follows from the values, so it is named last.
    columns.sort_by_key(|column| column.slot == Slot::Hashdiff);

    let mut wrong = Vec::new();
    for (stored, wanted) in rows
        .stored
        .iter()
        .map(unpack)
        .zip(rows.wanted.iter().map(unpack))
    {
        for column in &columns {
            let [stored, wanted] = [&stored, &wanted].map(|row| text_of(element, row, column.slot));
            if stored != wanted && (column.slot != Slot::Hashdiff || wrong.is_empty()) {
                wrong.push(format!(
                    "`{}` is {stored}, and should be {wanted}",
                    column.name
                ));
            }
        }
    }
    wrong.join("; ")
}

/// It is empty for a column that is not compared.
fn text_of(element: &Element, row: &TableRow, slot: Slot) -> String {
    let technical = &row.technical;
    match slot {
        Slot::Field(field) => row.fields.get(field).map_or("NULL".into(), quoted),
        Slot::RoleHk(role) => technical.roles[role].text(&element.stored_roles()[role].hub),
        Slot::Rsrc => quoted(&technical.rsrc),
        Slot::Seq => technical.seq.to_string(),
        Slot::Member => technical.member.to_string(),
        Slot::Counter => technical.counter.to_string(),
        Slot::Deleted => technical.deleted.to_string(),
        Slot::Hashdiff => hex::encode(technical.hashdiff.0),
        Slot::Hk | Slot::Ldts | Slot::LoadId | Slot::Ledts | Slot::Other { .. } => String::new(),
    }
}
