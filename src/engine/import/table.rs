//! Turning one table's staged groups into its given rows, and passing their keys on to its parents.

use hashbrown::HashMap;

use super::stage::{StagedImportRow, hash_roles, place};
use crate::engine::Engine;
use crate::engine::restate::stored_rows;
use crate::engine::rows::{PackedRow, TableRow, set_end_dates};
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::{FieldIndex, FieldRange};
use crate::journal::given::{Given, GivenBatch, GivenWriter};
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Parent, Storage};
use crate::rules::dbt_snapshot::{self, SnapshotRow};
use crate::rules::grouping;
use crate::rules::import::{self, Claim, Kept, Objection};
use crate::source::Faults;
use crate::spill::{Partitions, Record, Writer, each_key};
use crate::store::Txn;
use crate::value::{Fields, Ldts, Row};

/// So many keys that a thread has passed on are remembered, so that a small hub does not get millions of rows.
const REMEMBERED_KEYS: usize = 1 << 16;

pub struct Importer<'i, 'a> {
    pub engine: &'a Engine,
    pub txn: &'i Txn,
    pub ledger: &'i Ledger,
    pub load_id: LoadId,
    /// The names of the values that each staged row has after its fields.
    pub owner_columns: Vec<String>,
}

/// What a table gets from an import.
pub struct ImportedTable<'a> {
    pub element: &'a Element,
    /// Its packed rows, by their hash keys.
    pub rows: Partitions<'a>,
    pub figures: Figures,
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub first_ldts: Ldts,
    pub last_ldts: Ldts,
    /// The versions and deletions that change nothing in the table.
    pub unchanged: u64,
    pub moved_returns: u64,
}

/// One thread's share of the work.
struct Worker<'w> {
    element: &'w Element,
    is_dbt_snapshot: bool,
    /// For each of the given history's owner columns, the place of its value in a staged row.
    owner_places: &'w [Option<FieldIndex>],
    /// The group at hand is at their start. The others only keep their buffers.
    staged: Vec<StagedImportRow>,
    rows: Vec<TableRow>,
    given: GivenWriter,
    wanted: Writer<'w>,
    parents: Vec<ParentWriter<'w>>,
    figures: Figures,
    faults: Faults,
}

struct ParentWriter<'w> {
    parent: Parent<'w>,
    staged: StagedImportRow,
    writer: Writer<'w>,
    /// By the fingerprint of a row's values, the earliest date under which it has been passed on.
    passed_on: HashMap<u128, Ldts>,
    hasher: Hasher,
}

impl<'a> Importer<'_, 'a> {
    /// Stores the given history of the table, and of the hubs and links above it. Parents come first in the result.
    pub fn run(
        &self,
        element: &'a Element,
        staged: Partitions<'a>,
        is_dbt_snapshot: bool,
    ) -> Result<Vec<ImportedTable<'a>>> {
        let mut waiting = vec![(element, staged)];
        for ancestor in self.engine.model().elements.iter().rev() {
            if element
                .ancestors()
                .iter()
                .any(|other| other.table == ancestor.table)
            {
                waiting.push((ancestor, Partitions::new(&self.engine.workspace, 4)));
            }
        }

        let mut tables = Vec::new();
        for (position, (table, staged)) in waiting.iter().enumerate() {
            let is_parent = position > 0;
            if is_parent && !table.stores_only_keys() {
                self.check_has_transactions(table, staged)?;
                break;
            }
            tables.insert(
                0,
                self.store(table, staged, &waiting, is_dbt_snapshot && !is_parent)?,
            );
        }
        Ok(tables)
    }

    fn store(
        &self,
        element: &'a Element,
        staged: &Partitions,
        waiting: &[(&Element, Partitions)],
        is_dbt_snapshot: bool,
    ) -> Result<ImportedTable<'a>> {
        let _span = tracing::info_span!("give", table = %element.table).entered();
        let workspace = &self.engine.workspace;
        let mut given = self.earlier_given_rows(element)?;

        let place_of = |name| self.owner_columns.iter().position(|known| known == name);
        let owner_places = Vec::from_iter(
            given
                .header
                .owner_columns
                .iter()
                .map(|name| Some(FieldIndex(element.fields.len() + place_of(name)?))),
        );

        let rows = Partitions::new(workspace, 2);
        let parent_writer = |parent: Parent<'a>| {
            let (_, staged) = waiting
                .iter()
                .find(|(other, _)| other.table == parent.element.table)?;
            Some(ParentWriter::new(parent, staged.writer()))
        };
        let new_worker = |_| Worker {
            element,
            is_dbt_snapshot,
            owner_places: &owner_places,
            staged: Vec::new(),
            rows: Vec::new(),
            given: GivenWriter::new(workspace, Some(element)),
            wanted: rows.writer(),
            parents: element
                .parents()
                .into_iter()
                .filter_map(parent_writer)
                .collect(),
            figures: Figures::NONE,
            faults: Faults::default(),
        };
        let mut workers = Vec::from_iter((0..workspace.threads).map(new_worker));

        let stored = grouping::may_collide(element)
            .then(|| stored_rows(self.txn, workspace, element, None))
            .transpose()?;
        each_key(staged, stored.as_ref(), &mut workers, Worker::take)?;

        let mut figures = Figures::NONE;
        let mut faults = Faults::default();
        for worker in workers {
            worker.wanted.finish()?;
            worker
                .parents
                .into_iter()
                .try_for_each(|parent| parent.writer.finish())?;
            given.merge(worker.given)?;
            figures.merge(worker.figures);
            faults.merge(worker.faults);
        }
        faults.check(place)?;

        given.save(self.txn, &element.table)?;
        Ok(ImportedTable {
            element,
            rows,
            figures,
        })
    }

    /// What a table's given history has so far.
    fn earlier_given_rows(&self, element: &Element) -> Result<GivenWriter> {
        let workspace = &self.engine.workspace;
        let mut given = GivenWriter::new(workspace, Some(element));

        if let Some(stored) = GivenBatch::find(self.txn, &element.table)? {
            given.continue_from(&stored.header);
            stored.read(self.txn, workspace, Some(element), |item| given.add(item))?;
        }

        given.header.loads.insert(self.load_id);
        for name in &self.owner_columns {
            if !given.header.owner_columns.contains(name) {
                given.header.owner_columns.push(name.clone());
            }
        }
        Ok(given)
    }

    /// A satellite cannot give a row to a transactional link, so that link's own import must have had each of its keys.
    fn check_has_transactions(&self, link: &Element, needed: &Partitions) -> Result<()> {
        let workspace = &self.engine.workspace;
        let import = self
            .ledger
            .import_into(&link.table)
            .map(|import| import.load_id);

        let imported = Partitions::new(workspace, 1);
        let mut writer = imported.writer();
        if let Some(given) = GivenBatch::find(self.txn, &link.table)? {
            given.read(self.txn, workspace, Some(link), |item| match item {
                Given::Row(row, fields) if Some(row.load_id) == import => {
                    writer.push(&row.key, |out| PackedRow::put(link, row, fields, out))
                }
                Given::Row(..) | Given::Position(..) => Ok(()),
            })?;
        }
        writer.finish()?;

        let mut only_worker = [(Faults::default(), StagedImportRow::new(link))];
        each_key(
            needed,
            Some(&imported),
            &mut only_worker,
            |(faults, staged), needed, imported| {
                for record in needed {
                    staged.unpack(record);
                    if !imported
                        .iter()
                        .any(|row| PackedRow::read(row).ldts <= staged.row.technical.ldts)
                    {
                        faults.add(staged.origin, || {
                            format!(
                                "{} has no imported row of {} by then; import into that first",
                                link.table,
                                link.describe_key(&staged.row.fields)
                            )
                        });
                    }
                }
                Ok(())
            },
        )?;
        only_worker[0].0.check(place)
    }
}

impl Figures {
    const NONE: Figures = Figures {
        first_ldts: Ldts::OPEN,
        last_ldts: Ldts::GHOST,
        unchanged: 0,
        moved_returns: 0,
    };

    fn merge(&mut self, other: Figures) {
        self.first_ldts = self.first_ldts.min(other.first_ldts);
        self.last_ldts = self.last_ldts.max(other.last_ldts);
        self.unchanged += other.unchanged;
        self.moved_returns += other.moved_returns;
    }
}

impl Worker<'_> {
    /// `stored` has the table's rows of the same hash key, if that may stand for another business key.
    fn take(&mut self, group: &[Record], stored: &[Record]) -> Result<()> {
        let element = self.element;
        if self.staged.len() < group.len() {
            self.staged
                .resize_with(group.len(), || StagedImportRow::new(element));
        }
        for (staged, record) in self.staged.iter_mut().zip(group) {
            staged.unpack(record);
        }

        let staged = &mut self.staged[..group.len()];
        staged.sort_unstable_by_key(|staged| (staged.row.technical.ldts, staged.origin));
        for parent in &mut self.parents {
            staged
                .iter()
                .try_for_each(|staged| parent.pass_on(element, staged))?;
        }
        if grouping::may_collide(element) {
            note_collision(element, staged, stored, &mut self.faults);
        }

        match self.decide(group.len()) {
            Ok(kept) => self.keep(&kept),
            Err(objection) => {
                let (row, message) = self.explain(objection);
                self.faults.add(self.staged[row].origin, || message);
                Ok(())
            }
        }
    }

    fn decide(&mut self, count: usize) -> Result<Vec<Kept>, Objection> {
        let element = self.element;
        let staged = self.staged[..count].iter().enumerate();
        let mut claims = Vec::with_capacity(count);

        if self.is_dbt_snapshot && element.storage() == Storage::Versions {
            let snapshot_row = |(row, staged): (usize, &StagedImportRow)| SnapshotRow {
                claim: claim(element, row, &staged.row),
                valid_to: staged.valid_to,
            };
            self.figures.moved_returns += dbt_snapshot::add_claims(
                &mut Vec::from_iter(staged.map(snapshot_row)),
                &mut claims,
            )?;
        } else {
            claims.extend(staged.map(|(row, staged)| claim(element, row, &staged.row)));
        }

        let mut kept = Vec::with_capacity(claims.len());
        import::decide(element, &mut claims, &mut kept)?;

        for claim in &claims {
            self.figures.first_ldts = self.figures.first_ldts.min(claim.ldts);
            self.figures.last_ldts = self.figures.last_ldts.max(claim.ldts);
        }
        if element.storage() == Storage::Versions {
            self.figures.unchanged += (claims.len() - kept.len()) as u64;
        }
        Ok(kept)
    }

    fn keep(&mut self, kept: &[Kept]) -> Result<()> {
        let element = self.element;
        if self.rows.len() < kept.len() {
            self.rows
                .resize_with(kept.len(), || TableRow::ghost(element));
        }

        let rows = &mut self.rows[..kept.len()];
        for (row, kept) in rows.iter_mut().zip(kept) {
            make_row(element, kept, &self.staged, self.owner_places, row);
            self.given.add(Given::Row(&row.technical, &row.fields))?;
        }
        if element.has_end_dates() {
            set_end_dates(rows);
        }

        let wanted = if element.stores_only_keys() {
            1
        } else {
            rows.len()
        };
        for TableRow { technical, fields } in rows.iter().take(wanted) {
            self.wanted.push(&technical.key, |out| {
                PackedRow::put(element, technical, fields, out)
            })?;
        }
        Ok(())
    }

    /// Returns the row at fault, and the words for it.
    fn explain(&self, objection: Objection) -> (usize, String) {
        let named = |row: usize| {
            let staged = &self.staged[row];
            format!("{} of {}", place(staged.origin), staged.row.technical.ldts)
        };

        let (row, problem) = match objection {
            Objection::SameInstant { row, other } => (
                row,
                format!(
                    "differs from {} at the same instant; keep one, or date them apart",
                    named(other)
                ),
            ),
            Objection::Overlap { row, other } => (
                row,
                format!(
                    "overlaps {}; end the earlier where the later starts",
                    named(other)
                ),
            ),
            Objection::EndsBeforeStart { row } => (
                row,
                "ends before it starts; correct its `dbt_valid_to`".into(),
            ),
            Objection::ChangedTransaction { row, other } => (
                row,
                format!(
                    "has other values than {}, and a transaction never changes; keep one",
                    named(other)
                ),
            ),
            Objection::NegativeBalance { row, balance } => (
                row,
                format!(
                    "has the negative balance {balance} then; give the records that it takes back too"
                ),
            ),
            Objection::HugeBalance { row } => (
                row,
                "has a balance that no counter can hold; correct its counters".into(),
            ),
            Objection::SecondPartner { row, other } => (
                row,
                format!(
                    "overlaps {}, which has the same driving key; end that by a row with `deleted`",
                    named(other)
                ),
            ),
        };

        let TableRow { technical, fields } = &self.staged[row].row;
        (
            row,
            format!(
                "{} at {} {problem}",
                self.element.describe_key(fields),
                technical.ldts
            ),
        )
    }
}

fn claim(element: &Element, row: usize, TableRow { technical, fields }: &TableRow) -> Claim {
    let has_owners = fields.width() > element.fields.len();
    let owners = || Row::from_iter(fields.iter().skip(element.fields.len())).fingerprint();

    // Equal hash keys and hashdiffs may come from other spellings, so only the untracked values are compared as they are.
    let is_untracked = |field: &FieldIndex| !element.tracked.contains(field);
    let mut untracked = element
        .payload()
        .iter()
        .filter(is_untracked)
        .map(|field| fields.get(field))
        .peekable();
    let untracked = if untracked.peek().is_some() {
        Row::from_iter(untracked).fingerprint()
    } else {
        0
    };

    Claim {
        row,
        key: technical.key,
        ldts: technical.ldts,
        hashdiff: technical.hashdiff,
        untracked,
        owners: if has_owners { owners() } else { 0 },
        is_deletion: technical.deleted,
        counter: technical.counter,
    }
}

fn make_row(
    element: &Element,
    kept: &Kept,
    staged: &[StagedImportRow],
    owner_places: &[Option<FieldIndex>],
    row: &mut TableRow,
) {
    let claim = kept.claim;
    let claiming = &staged[claim.row].row;
    let values = &staged[kept.values_of].row.fields;

    let technical = &mut row.technical;
    technical.key = claim.key;
    technical.roles.clone_from(&claiming.technical.roles);
    technical.ldts = claim.ldts;
    technical.ledts = Ldts::OPEN;
    technical.rsrc.clone_from(&claiming.technical.rsrc);
    technical.load_id = claiming.technical.load_id;
    technical.member = kept.member;
    technical.hashdiff = claim.hashdiff;
    technical.deleted = claim.is_deletion && element.storage() == Storage::Versions;
    technical.counter = claim.counter;

    row.fields.reset(0);
    for field in element.all_fields().iter() {
        // A deletion has its own place in the source's order, if the import knows that.
        let order = claiming
            .fields
            .get(field)
            .filter(|_| element.order() == Some(field));
        row.fields.push(order.or(values.get(field)));
    }
    if values.width() > element.fields.len() {
        for place in owner_places {
            row.fields.push(place.and_then(|place| values.get(place)));
        }
    }
}

/// Another tool's rules can give two business keys one hash key.
fn note_collision(
    element: &Element,
    staged: &[StagedImportRow],
    stored: &[Record],
    faults: &mut Faults,
) {
    let identity =
        |row: &TableRow| grouping::identity(element, &row.technical.roles, Fields::of(&row.fields));
    let stored = stored.first().map(|record| TableRow::read(element, record));
    let Some(first) = stored.as_ref().or(staged.first().map(|staged| &staged.row)) else {
        return;
    };

    if let Some(other) = staged
        .iter()
        .find(|other| identity(&other.row) != identity(first))
    {
        faults.add(other.origin, || format!(
            "{} has the same hash key in {} as another key, by the rules of `hash_keys`; change one of them",
            element.describe_key(&other.row.fields), element.table));
    }
}

impl<'w> ParentWriter<'w> {
    fn new(parent: Parent<'w>, writer: Writer<'w>) -> Self {
        ParentWriter {
            staged: StagedImportRow::new(parent.element),
            parent,
            writer,
            passed_on: HashMap::new(),
            hasher: Hasher::default(),
        }
    }

    fn pass_on(&mut self, child: &Element, staged: &StagedImportRow) -> Result<()> {
        let TableRow { technical, fields } = &staged.row;
        let key = self
            .parent
            .role
            .map_or(technical.key, |role| technical.roles[role]);
        if key == HashKey::UNKNOWN {
            return Ok(());
        }

        let row = &mut self.staged.row;
        let owners = FieldRange::new(child.fields.len()..fields.width());
        row.fields.reset(0);
        for field in self.parent.fields.iter().chain(owners.iter()) {
            row.fields.push(fields.get(field));
        }

        if self.passed_on.len() >= REMEMBERED_KEYS {
            self.passed_on.clear();
        }
        let earliest = self
            .passed_on
            .entry(row.fields.fingerprint())
            .or_insert(Ldts::OPEN);
        if *earliest <= technical.ldts {
            return Ok(());
        }
        *earliest = technical.ldts;

        row.technical.key = key;
        row.technical.ldts = technical.ldts;
        row.technical.load_id = technical.load_id;
        row.technical.rsrc.clone_from(&technical.rsrc);
        hash_roles(self.parent.element, &mut self.hasher, row);

        self.staged.origin = staged.origin;
        self.staged
            .file(self.parent.element, &key, &mut self.writer)
    }
}
