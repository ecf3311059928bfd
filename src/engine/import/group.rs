//! Turning the staged rows of one group into the rows that its table gets.

use super::objections::{explain, note_collision};
use super::parents::ParentWriter;
use super::stage::StagedImportRow;
use crate::engine::rows::{PackedRow, TableRow, set_end_dates};
use crate::error::Result;
use crate::index::FieldIndex;
use crate::journal::given::{Given, GivenWriter};
use crate::model::{Element, Storage};
use crate::rules::dbt_snapshot::{self, SnapshotRow};
use crate::rules::grouping;
use crate::rules::import::{self, Claim, Kept, Objection};
use crate::source::Faults;
use crate::spill::{Record, Writer};
use crate::value::{Fields, Ldts, Row};

#[derive(Clone, Copy)]
pub struct Figures {
    pub first_ldts: Ldts,
    pub last_ldts: Ldts,
    /// The versions and deletions that change nothing in the table.
    pub unchanged: u64,
    pub moved_returns: u64,
}

impl Figures {
    pub const NONE: Figures = Figures {
        first_ldts: Ldts::OPEN,
        last_ldts: Ldts::GHOST,
        unchanged: 0,
        moved_returns: 0,
    };

    pub fn merge(&mut self, other: Figures) {
        self.first_ldts = self.first_ldts.min(other.first_ldts);
        self.last_ldts = self.last_ldts.max(other.last_ldts);
        self.unchanged += other.unchanged;
        self.moved_returns += other.moved_returns;
    }
}

/// One thread's share of the work.
pub struct Worker<'w> {
    pub element: &'w Element,
    pub is_dbt_snapshot: bool,
    /// For each of the given history's owner columns, the place of its value in a staged row.
    pub owner_places: &'w [Option<FieldIndex>],
    /// The first of these are the rows of the group at hand. The rest are kept only to reuse their buffers.
    pub staged: Vec<StagedImportRow>,
    pub rows: Vec<TableRow>,
    pub given: GivenWriter,
    pub wanted: Writer<'w>,
    pub parents: Vec<ParentWriter<'w>>,
    pub figures: Figures,
    pub faults: Faults,
}

impl Worker<'_> {
    /// `stored` has the table's rows of the same hash key, if that may stand for another business key.
    pub fn take(&mut self, group: &[Record], stored: &[Record]) -> Result<()> {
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
                let (row, message) = explain(element, &self.staged, objection);
                self.faults.add(self.staged[row].origin, || message);
                Ok(())
            }
        }
    }

    fn decide(&mut self, count: usize) -> Result<Vec<Kept>, Objection> {
        let element = self.element;
        let staged = self.staged[..count].iter().enumerate();
        let mut claims = Vec::with_capacity(count);

        if self.is_dbt_snapshot {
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

        let order = |row: usize| {
            let mut order = Vec::new();
            grouping::put_order(
                element,
                Fields::of(&self.staged[row].row.fields),
                &mut order,
            );
            order
        };
        let mut kept = Vec::with_capacity(claims.len());
        import::decide(element, &mut claims, &order, &mut kept)?;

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
        order: element
            .order()
            .map_or(0, |order| Row::from_iter([fields.get(order)]).fingerprint()),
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
    technical.deleted = claim.is_deletion;
    technical.counter = claim.counter;

    row.fields.reset(0);
    for field in element.all_fields().iter() {
        // A deletion has its own place in the source's order, if the import knows that.
        let order = staged[kept.order_of]
            .row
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
