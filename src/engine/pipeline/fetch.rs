//! Step 2: reading the stored rows that a batch must be compared with.
//!
//! Those are the rows of its keys and, for a snapshot, the rows that it covers.

use typed_index_collections::TiSlice;

use super::context::{LoadContext, Purpose};
use super::records::{RecordForm, StagedValues};
use super::staged_batch::StagedBatch;
use crate::engine::handle::Strategy;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::TargetIndex;
use crate::model::{Element, Place, StoredField};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::grouping::{self, Grouper};
use crate::rules::restatement::Affected;
use crate::rules::shortcut::{UnchangedRows, unchanged_rows};
use crate::rules::shrink::Placement;
use crate::spill::{KEYS_PER_STATEMENT, Partitions, Record, Writer};
use crate::store::Bound;
use crate::store::stored::{self, Filter, Selection};
use crate::value::{Fields, Row};

/// Looking one key up costs about as much as scanning this much of the table.
const BYTES_PER_LOOKUP: u64 = 1_500;

/// Fetches the tables of which the batch covers every row. That needs nothing of its lines.
pub fn whole_tables(
    context: &LoadContext,
    stored: &TiSlice<TargetIndex, Partitions>,
) -> Result<()> {
    for (target, into) in stored.iter_enumerated() {
        let needs_only_dirty_keys = context.shortcut().is_some()
            && unchanged_rows(context.route.targets[target]) != UnchangedRows::All;

        if is_fetched_whole(context, target) && !needs_only_dirty_keys {
            let mut fetch = Fetch::new(context, target, into);
            fetch.read(&[], Vec::new(), |_| Some(Placement::IN_FULL_SNAPSHOT))?;
            fetch.writer.finish()?;
        }
    }

    Ok(())
}

/// Fetches what [`whole_tables`] has left of one table. Its staged rows must be complete.
pub fn rest(context: &LoadContext, batch: &StagedBatch, target: TargetIndex) -> Result<()> {
    let element = context.route.targets[target];
    let staged = &batch.staged[target];
    let extent = batch.extent(context);
    let coverage_fields = coverage_fields(context, target);
    let mut fetch = Fetch::new(context, target, &batch.stored[target]);

    let known_keys = batch.dirty_keys[target]
        .clone()
        .or_else(|| affected_keys(context, target));
    if let (Some(fields), Some(keys)) = (&coverage_fields, known_keys) {
        fetch.placed_rows_of_keys(&keys, fields, extent)?;
        return fetch.writer.finish();
    }
    if is_fetched_whole(context, target) {
        return Ok(());
    }

    if let Some(fields) = &coverage_fields {
        fetch.covered_rows(fields, extent)?;
    }
    if !staged.is_empty() && needs_rows_of_keys(context, element, coverage_fields.as_ref()) {
        fetch.rows_of_keys(staged, is_lookup_cheaper(context, target, staged.len())?)?;
    }

    fetch.writer.finish()
}

/// Whether to find the rows of so many keys by the table's index, and not by a scan.
pub fn is_lookup_cheaper(context: &LoadContext, target: TargetIndex, keys: u64) -> Result<bool> {
    let element = context.route.targets[target];

    Ok(match context.engine.strategy {
        Strategy::Auto => {
            keys * BYTES_PER_LOOKUP < stored::table_bytes(context.txn, &element.table)?
        }
        Strategy::Lookup => true,
        Strategy::Scan => false,
    })
}

/// Returns `None` if no row of the table can be gone for lack of a line.
fn coverage_fields(context: &LoadContext, target: TargetIndex) -> Option<CoverageFields> {
    let element = context.route.targets[target];

    // A transactional link is covered only so that an arriving snapshot can say what it lacks.
    let is_of_interest = match context.purpose {
        Purpose::Arrival { .. } => true,
        Purpose::Replay { .. } => element.traits().notices_absence,
        Purpose::Compare => false,
    };
    if !is_of_interest {
        return None;
    }

    CoverageFields::of(context.source(), element)
}

fn is_fetched_whole(context: &LoadContext, target: TargetIndex) -> bool {
    // Before a trial, the load that it replaces must be taken out, and only its rows show which.
    let is_trial = matches!(context.purpose, Purpose::Arrival { is_trial: true, .. });

    !is_trial
        && context.source().is_full_snapshot()
        && coverage_fields(context, target).is_some()
        && !are_affected_keys_known(context, target)
}

/// With a driving key, a group is no hash key of the table.
fn are_affected_keys_known(context: &LoadContext, target: TargetIndex) -> bool {
    matches!(context.affected(target), Affected::Groups(_))
        && context.route.targets[target].driving_key().is_empty()
}

fn affected_keys(context: &LoadContext, target: TargetIndex) -> Option<Vec<HashKey>> {
    let Affected::Groups(groups) = context.affected(target) else {
        return None;
    };
    if !are_affected_keys_known(context, target) {
        return None;
    }

    let mut keys = Vec::from_iter(groups.iter().copied());
    keys.sort_unstable();
    Some(keys)
}

/// Whether the batch's keys can have stored rows that count, and that are not among the covered.
fn needs_rows_of_keys(
    context: &LoadContext,
    element: &Element,
    coverage_fields: Option<&CoverageFields>,
) -> bool {
    let Some(coverage_fields) = coverage_fields else {
        // The newest sighting of a key is written whatever came before it.
        let is_newest = matches!(
            context.purpose,
            Purpose::Arrival {
                is_newest: true,
                ..
            }
        );
        let is_only_appended =
            element.traits().records_sightings && is_newest && !element.has_end_dates();
        return !is_only_appended;
    };

    // A key can move into a scope or window only if its hash key does not fix where it lies. A
    // driving key's other partners can lie anywhere.
    let identifying = element.identifying_fields();
    let can_move = coverage_fields
        .all()
        .any(|own| !identifying.contains(own.field));

    can_move || !element.driving_key().is_empty()
}

struct Fetch<'a> {
    context: &'a LoadContext<'a>,
    element: &'a Element,
    affected: &'a Affected,
    writer: Writer<'a>,
}

impl<'a> Fetch<'a> {
    fn new(context: &'a LoadContext<'a>, target: TargetIndex, into: &'a Partitions) -> Self {
        let element = context.route.targets[target];

        // A hub or link also gets keys from its children, which need not be among its affected ones.
        let affected = if element.stores_only_keys() {
            &Affected::All
        } else {
            context.affected(target)
        };

        Fetch {
            context,
            element,
            affected,
            writer: into.writer(),
        }
    }

    /// The rows in the snapshot's scopes and window. SQL only narrows them down. The exact test is
    /// made here, by the rules that the batch was read by.
    fn covered_rows(&mut self, fields: &CoverageFields, extent: Extent) -> Result<()> {
        let scope_tests: Vec<ScopeTest> = (0..fields.scope.len())
            .filter_map(|position| ScopeTest::new(self.element, fields, extent, position))
            .collect();

        let mut filters: Vec<Filter> = scope_tests.iter().map(ScopeTest::filter).collect();
        if let Some(field) = &fields.window {
            let window = extent.window;
            filters.extend(window.from.as_deref().map(|from| Filter::From(field, from)));
            filters.extend(window.to.as_deref().map(|to| Filter::Below(field, to)));
        }

        let mut hasher = Hasher::default();
        let tested = fields.all().cloned().collect();
        self.read(&filters, tested, |row| {
            fields.place(row, extent, &mut hasher)
        })
    }

    /// The rows of these keys, each marked as covered if it is.
    fn placed_rows_of_keys(
        &mut self,
        keys: &[HashKey],
        fields: &CoverageFields,
        extent: Extent,
    ) -> Result<()> {
        let mut hasher = Hasher::default();

        for keys in keys.chunks(KEYS_PER_STATEMENT) {
            let tested = fields.all().cloned().collect();
            self.read(&[Filter::Keys(keys)], tested, |row| {
                fields.place(row, extent, &mut hasher)
            })?;
        }
        Ok(())
    }

    /// The rows of the staged keys and of their partners: by index if they are few, and else by a
    /// scan.
    fn rows_of_keys(&mut self, staged: &Partitions, looks_up: bool) -> Result<()> {
        let element = self.element;

        if looks_up && element.driving_key().is_empty() {
            let key_of = |record: Record| record.hash_key();
            return staged.peek_keys(key_of, |keys| self.read_uncovered(&[Filter::Keys(keys)]));
        }

        // A driving key's partners are found by one of its hubs.
        if looks_up && let Some((index, role)) = element.driving_roles().next() {
            let mut values = StagedValues::default();
            let mut hasher = Hasher::default();
            let hub_key_of = |record: Record| {
                values.unpack(&RecordForm::of(element).staged(&record));
                let key = hasher.role(role, Fields::of(&values.fields));
                key.unwrap_or(HashKey::UNKNOWN)
            };

            return staged.peek_keys(hub_key_of, |keys| {
                self.read_uncovered(&[Filter::Role(index, keys)])
            });
        }

        self.read_uncovered(&[])
    }

    fn read_uncovered(&mut self, filters: &[Filter]) -> Result<()> {
        self.read(filters, Vec::new(), |_| None)
    }

    /// Reads the rows that pass the filters. `place` sees each row's `tested` fields, and says
    /// where the row lies if it is covered.
    fn read(
        &mut self,
        filters: &[Filter],
        mut tested: Vec<StoredField>,
        mut place: impl FnMut(&Row) -> Option<Placement>,
    ) -> Result<()> {
        let element = self.element;
        let _span = tracing::info_span!("fetch", table = %element.table).entered();

        let needed = grouping::needed_fields(element).into_iter();
        tested.extend(needed.map(|field| element.locate(field)));
        let selection = Selection {
            element,
            bound: self.bound(),
            filters,
            fields: tested,
            with_role_keys: grouping::needs_role_keys(element),
        };

        let form = RecordForm::of(element);
        let mut grouper = Grouper::default();
        stored::read(self.context.txn, &selection, |mut row, details| {
            row.covered = place(&details.fields);

            let fields = Fields::of(&details.fields);
            let grouped = grouper.stored(element, row, fields, &details.role_keys);
            if !self.affected.includes(&grouped.group) {
                return Ok(());
            }

            self.writer
                .push(&grouped.group, |out| form.put_stored(&grouped.row, out))
        })
    }

    /// A batch that is only tried out sees the table as it was at the batch's own date.
    fn bound(&self) -> Bound {
        match self.context.purpose {
            // A key's row in a hub or link counts whatever its date, since it may have to move.
            Purpose::Arrival { is_trial: true, .. } if !self.element.stores_only_keys() => {
                Bound::At(self.context.ldts)
            }
            _ => Bound::Now,
        }
    }
}

/// How SQL finds the rows that have the batch's values in one of the scope's columns.
enum ScopeTest<'a> {
    /// The column is a hub's whole key, so the values' hash keys find its rows with no join.
    HashKeys(Place, Vec<HashKey>),
    Values(&'a StoredField, Vec<Option<&'a str>>),
}

impl<'a> ScopeTest<'a> {
    /// Returns `None` if SQL cannot narrow the rows down by the column at this position.
    fn new(
        element: &Element,
        fields: &'a CoverageFields,
        extent: Extent<'a>,
        position: usize,
    ) -> Option<Self> {
        let field = &fields.scope[position];
        let values = extent.scopes.values_of_column(position)?;
        let ignores_case = extent.source.columns[extent.source.scope[position]].ignores_case;

        let hub = element.holder(field.place);
        if hub.is_keyed_by_one() && hub.ignore_case == ignores_case {
            let keys = values.into_iter().map(|value| hub_key(hub, value));
            return Some(ScopeTest::HashKeys(field.place, keys.collect()));
        }

        // The server's upper() depends on its locale.
        if ignores_case {
            return None;
        }
        Some(ScopeTest::Values(field, values))
    }

    fn filter(&self) -> Filter<'_> {
        match self {
            ScopeTest::HashKeys(Place::Hub(role), keys) => Filter::Role(*role, keys),
            ScopeTest::HashKeys(Place::Own | Place::Parent, keys) => Filter::Keys(keys),
            ScopeTest::Values(field, values) => Filter::Values(field, values),
        }
    }
}

fn hub_key(hub: &Element, value: Option<&str>) -> HashKey {
    if value.is_none() {
        return HashKey::UNKNOWN;
    }

    let key = Hasher::default().key(hub, Fields::of(&Row::from_iter([value])));
    key.unwrap_or(HashKey::UNKNOWN)
}
