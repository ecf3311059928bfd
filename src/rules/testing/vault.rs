//! A vault in memory. It takes a batch through the same rules as the engine does, with lists in
//! place of files, threads and tables.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use typed_index_collections::TiVec;

use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::index::{ColumnIndex, FileIndex, Origin};
use crate::ledger::Coverage;
use crate::model::{Element, Model, Source, Storage};
use crate::rules::admission::{Admission, LineKind};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::decide::Decider;
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::routing::Route;
use crate::rules::scopes::Scopes;
use crate::rules::shrink::EarliestValues;
use crate::rules::{BatchFacts, Change, Conflict, Operation, StagedRow, StoredRow, quarantine};
use crate::value::{Fault, Fields, Ldts, Line, Row, Unreadable};

/// A cell that does not fit its column's type.
pub const UNREADABLE: &str = "?";

pub struct MemoryVault {
    model: Model,
    tables: Tables,
}

pub type Tables = BTreeMap<String, Vec<TableRow>>;

#[derive(Clone, Debug)]
pub struct TableRow {
    pub key: HashKey,
    hashdiff: Hashdiff,
    pub day: i64,
    pub seq: i32,
    pub is_deleted: bool,
    /// It has an end date.
    pub is_ended: bool,
    pub counter: i32,
    /// All of the element's fields, as if joined with its parents.
    pub fields: Row,
}

/// A staged row that owns its bytes.
struct OwnedRow {
    row: StagedRow<'static>,
    order: Vec<u8>,
    values: Vec<u8>,
}

/// Each table's staged rows, by group.
type Staged = BTreeMap<String, BTreeMap<HashKey, Vec<OwnedRow>>>;

/// A batch with the rules that it is loaded by.
#[derive(Clone)]
pub struct Batch {
    pub source: Source,
    pub day: i64,
    pub lines: Vec<String>,
    pub coverage: Coverage,
    /// The lines that were found to contradict others.
    pub rejected: BTreeSet<Origin>,
}

/// The groups of some tables.
pub type Groups = BTreeMap<String, Affected>;

/// What a batch has done to the tables.
#[derive(Default)]
pub struct Outcome {
    pub changed: Groups,
    pub conflicts: Vec<Conflict<'static>>,
}

struct Load<'a> {
    source: &'a Source,
    route: &'a Route<'a>,
    coverage: &'a Coverage,
    day: i64,
    scopes: Scopes,
}

impl MemoryVault {
    /// The model has one source.
    pub fn new(yaml: &str) -> Self {
        MemoryVault {
            model: Model::from_yaml(yaml).unwrap(),
            tables: Tables::new(),
        }
    }

    /// Loads lines of canonical values with commas between them. An error is the first fault.
    pub fn load(&mut self, day: i64, lines: &[&str]) -> Result<(), String> {
        self.load_covering(day, lines, &Coverage::default())
    }

    pub fn load_covering(
        &mut self,
        day: i64,
        lines: &[impl AsRef<str>],
        coverage: &Coverage,
    ) -> Result<(), String> {
        let mut batch = Batch {
            source: self.model.sources[0].clone(),
            day,
            lines: lines.iter().map(|line| line.as_ref().into()).collect(),
            coverage: coverage.clone(),
            rejected: BTreeSet::new(),
        };

        batch.accept(&self.model, &mut self.tables, &all_groups(&self.model))?;
        Ok(())
    }

    pub fn rows(&self, table: &str) -> &[TableRow] {
        self.tables.get(table).map_or(&[], Vec::as_slice)
    }

    /// Each row as its day and its fields, by day, business key and `seq`.
    pub fn history(&self, table: &str) -> Vec<String> {
        let element = self.model.element_of_table(table).unwrap();
        let mut lines = Vec::new();

        for row in self.rows(table) {
            let values: Vec<&str> = row.fields.iter().map(|value| value.unwrap_or("")).collect();

            let mut text = format!("{} {}", row.day, values.join(","));
            if row.is_deleted {
                text += " deleted";
            }
            if element.storage() == Storage::Counters {
                text += &format!(" {:+}", row.counter);
            }

            let business_key = values[element.business_key().positions()].to_vec();
            lines.push((row.day, business_key, row.seq, text));
        }

        lines.sort();
        lines.into_iter().map(|(.., text)| text).collect()
    }
}

pub fn all_groups(model: &Model) -> Groups {
    let tables = model
        .elements
        .iter()
        .map(|element| element.table.to_string());

    tables.map(|table| (table, Affected::All)).collect()
}

impl Batch {
    /// Loads it as it arrives, and returns the groups that it has changed. An error is the first fault.
    pub fn accept(
        &mut self,
        model: &Model,
        tables: &mut Tables,
        groups: &Groups,
    ) -> Result<Groups, String> {
        loop {
            let mut written = tables.clone();
            let Outcome { changed, conflicts } = self.write(model, &mut written, groups)?;

            match conflicts.first() {
                None => {
                    *tables = written;
                    return Ok(changed);
                }
                Some(_) if self.source.rules.quarantine => {
                    self.rejected
                        .extend(conflicts.iter().map(|conflict| conflict.row.origin));
                }
                Some(conflict) => return Err(format!("{:?}", conflict.contradiction)),
            }
        }
    }

    /// Takes it through the rules once, for these groups alone.
    pub fn write(
        &self,
        model: &Model,
        tables: &mut Tables,
        groups: &Groups,
    ) -> Result<Outcome, String> {
        let is_chosen = |element: &Element| groups.contains_key(&*element.table);
        let mut load = Load {
            source: &self.source,
            route: &Route::direct(model, &self.source, is_chosen),
            coverage: &self.coverage,
            day: self.day,
            scopes: Scopes::default(),
        };

        let staged = load.stage(&self.lines, &self.rejected)?;
        Ok(load.write(&staged, tables, groups))
    }
}

impl Load<'_> {
    fn stage(
        &mut self,
        lines: &[impl AsRef<str>],
        rejected: &BTreeSet<Origin>,
    ) -> Result<Staged, String> {
        let source = self.source;
        let mut admission = Admission::new(source, self.route, self.coverage);
        let mut staged = Staged::new();

        for (text, number) in lines.iter().zip(1..) {
            let mut line = typed_line(text.as_ref(), number);
            let kind = admission.admit(&mut line);

            let scope = source
                .rules
                .scope
                .iter()
                .map(|&column| line.row.get(column));
            self.scopes.add(source, &mut Hasher::default(), scope);

            if let Some(message) = line.messages().next()
                && (!source.rules.quarantine || admission.quarantine_obstacle().is_some())
            {
                return Err(message.into());
            }

            let operation = match kind {
                _ if !line.faults.is_empty() || rejected.contains(&line.origin) => Operation::Keep,
                LineKind::BeforeWindow => Operation::Keep,
                LineKind::Row => Operation::Upsert,
                LineKind::Deletion => Operation::Delete,
            };
            self.stage_line(&admission, &line, operation, &mut staged);
        }

        self.scopes.sort();
        Ok(staged)
    }

    fn stage_line(
        &self,
        admission: &Admission,
        line: &Line,
        operation: Operation,
        staged: &mut Staged,
    ) {
        let mut grouper = Grouper::default();

        for keyed in admission.keyed_rows(&line.row) {
            let element = self.route.targets[keyed.target];
            if operation == Operation::Keep && !quarantine::keeps_key_in(element) {
                continue;
            }

            let grouped = grouper.staged(element, &keyed, operation, line.origin);
            let mut values = Vec::new();
            keyed.fields.pack(&mut values);

            let groups = staged.entry(element.table.to_string()).or_default();
            groups.entry(grouped.group).or_default().push(OwnedRow {
                row: StagedRow {
                    order: &[],
                    values: &[],
                    ..grouped.row
                },
                order: grouped.row.order.to_vec(),
                values,
            });
        }
    }

    fn write(&self, staged: &Staged, tables: &mut Tables, groups: &Groups) -> Outcome {
        let mut outcome = Outcome::default();

        for element in &self.route.targets {
            let table = tables.entry(element.table.to_string()).or_default();
            let stored = self.fetch(element, table);
            let no_rows = BTreeMap::new();
            let staged = staged.get(&*element.table).unwrap_or(&no_rows);

            for group in BTreeSet::from_iter(staged.keys().chain(stored.keys())) {
                if !groups[&*element.table].includes(group) {
                    continue;
                }

                let mut staged: Vec<StagedRow> = staged
                    .get(group)
                    .into_iter()
                    .flatten()
                    .map(OwnedRow::borrow)
                    .collect();
                let stored = stored.get(group).into_iter().flatten();
                let mut stored: Vec<StoredRow> = stored
                    .map(|(row, order)| StoredRow { order, ..*row })
                    .collect();

                let mut decider = Decider::new(
                    element,
                    BatchFacts::new(self.source, element, Ldts(self.day), Ldts::GHOST),
                );
                let decision = decider.decide(&mut stored, &mut staged);

                assert_eq!(decision.behind, None);
                outcome
                    .conflicts
                    .extend(decision.conflicts.iter().map(without_bytes));
                for change in &decision.changes {
                    let changed = outcome
                        .changed
                        .entry(element.table.to_string())
                        .or_default();
                    changed.add(*group, usize::MAX);

                    apply(element, self.day, change, table);
                }
            }
        }

        outcome
    }

    /// A table's rows by group, each with its `order_by`.
    fn fetch(
        &self,
        element: &Element,
        table: &[TableRow],
    ) -> BTreeMap<HashKey, Vec<(StoredRow<'static>, Vec<u8>)>> {
        let coverage_fields = CoverageFields::of(self.source, element);
        let extent = Extent {
            source: self.source,
            scopes: &self.scopes,
            window: self.coverage,
            earliest: &EarliestValues::default(),
        };
        let mut hasher = Hasher::default();
        let mut grouper = Grouper::default();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();

        for row in table {
            let fields = Fields::of(&row.fields);
            let roles = element.keyed().roles().iter();
            let role_keys: TiVec<_, _> = roles
                .map(|role| hasher.role(role, fields).unwrap())
                .collect();

            let stored = StoredRow {
                is_position: false,
                key: row.key,
                digest: row.hashdiff,
                ldts: Ldts(row.day),
                seq: row.seq,
                is_deleted: row.is_deleted,
                counter: row.counter,
                covered: coverage_fields
                    .as_ref()
                    .and_then(|fields| fields.place(&row.fields, extent, &mut hasher)),
                order: &[],
            };
            let grouped = grouper.stored(element, stored, fields, &role_keys);

            let order = grouped.row.order.to_vec();
            groups.entry(grouped.group).or_default().push((
                StoredRow {
                    order: &[],
                    ..grouped.row
                },
                order,
            ));
        }

        groups
    }
}

impl OwnedRow {
    fn borrow(&self) -> StagedRow<'_> {
        StagedRow {
            order: &self.order,
            values: &self.values,
            ..self.row
        }
    }
}

fn without_bytes(conflict: &Conflict) -> Conflict<'static> {
    Conflict {
        row: StagedRow {
            order: &[],
            values: &[],
            ..conflict.row
        },
        other: conflict.other,
        contradiction: conflict.contradiction,
    }
}

pub fn typed_line(text: &str, number: u64) -> Line {
    let mut line = Line {
        origin: Origin::new(FileIndex(0), number),
        ..Line::default()
    };

    for (position, cell) in text.split(',').enumerate() {
        if cell == UNREADABLE {
            line.faults.push(Fault {
                unreadable: Unreadable::Column(ColumnIndex(position)),
                message: "a cell is unreadable".into(),
            });
        }

        let is_null = cell.is_empty() || cell == UNREADABLE;
        line.row.push(if is_null { None } else { Some(cell) });
    }

    line
}

fn apply(element: &Element, day: i64, change: &Change, table: &mut Vec<TableRow>) {
    let new = |row: &StagedRow| TableRow {
        key: row.key,
        hashdiff: match element.storage() {
            Storage::Keys | Storage::Counters => Hashdiff::default(),
            Storage::Transactions | Storage::Versions => row.digest,
        },
        day,
        seq: 0,
        is_deleted: false,
        is_ended: false,
        counter: 0,
        fields: Row::unpacked(row.values),
    };
    // Of a set, that is the first member.
    let newest = |key| {
        let rows = table.iter().filter(|row| row.key == key);
        rows.min_by_key(|row| Reverse((row.day, row.seq)))
            .unwrap()
            .clone()
    };

    let row = match *change {
        Change::Insert(row) => new(&row),
        Change::Redate(row) => {
            let row = new(&row);
            table.retain(|stored| stored.key != row.key);
            row
        }
        Change::Counter { row, counter, .. } => TableRow {
            counter,
            ..new(&row)
        },
        Change::Reversal { key, counter } => TableRow {
            day,
            counter,
            ..newest(key)
        },
        Change::Version(version) => TableRow {
            hashdiff: version.hashdiff,
            seq: version.seq,
            is_ended: version.is_superseded,
            ..new(&version.row)
        },
        Change::Deletion(deletion) => {
            let mut row = TableRow {
                day,
                seq: deletion.seq,
                is_deleted: true,
                is_ended: deletion.is_superseded,
                ..newest(deletion.key)
            };
            if let (Some(cause), Some(field)) = (deletion.cause, element.order()) {
                row.fields
                    .set(field, Row::unpacked(cause.values).get(field));
            }
            row
        }
        Change::EndStored(key) => {
            for row in table
                .iter_mut()
                .filter(|row| row.key == key && row.day < day)
            {
                row.is_ended = true;
            }
            return;
        }
    };

    table.push(row);
}
