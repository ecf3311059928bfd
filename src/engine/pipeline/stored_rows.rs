//! The ways in which `fetch` can read one table's rows.

use std::collections::HashSet;

use super::context::LoadContext;
use super::scope_filter::Narrowing;
use super::touched::{Touched, spared_keys};
use crate::engine::rows::{RecordForm, StagedValues};
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::TargetIndex;
use crate::model::{Element, StoredField, Tie};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::fetch_plan::Timing;
use crate::rules::grouping::{self, Grouper};
use crate::rules::shrink::Placement;
use crate::rules::{StoredRow, events};
use crate::spill::{KEYS_PER_STATEMENT, Partitions, Record, Writer};
use crate::store::Bound;
use crate::store::stored::{self, Filter, Selection};
use crate::value::{Fields, Row};

pub struct Fetch<'a> {
    context: &'a LoadContext<'a>,
    element: &'a Element,
    /// Groups that are not covered, whatever their rows' fields say.
    spared_groups: HashSet<HashKey>,
    /// Rows that are not covered are dropped. Each key's rows are then read once, as counters need.
    takes_only_covered: bool,
    /// The state that a batch is compared with, if it is not loaded.
    compared_with: Option<Bound>,
    writer: Writer<'a>,
}

impl<'a> Fetch<'a> {
    pub fn new(context: &'a LoadContext<'a>, target: TargetIndex, into: &'a Partitions) -> Self {
        Fetch {
            context,
            element: context.route.targets[target],
            spared_groups: HashSet::new(),
            takes_only_covered: false,
            compared_with: None,
            writer: into.writer(),
        }
    }

    pub fn only_covered(self) -> Self {
        Fetch {
            takes_only_covered: true,
            ..self
        }
    }

    pub fn up_to(self, bound: Bound) -> Self {
        Fetch {
            compared_with: Some(bound),
            ..self
        }
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }

    /// All rows, as covered.
    pub fn all_rows(&mut self) -> Result<()> {
        self.read(&[], Vec::new(), |_| Some(Placement::IN_FULL_SNAPSHOT))
    }

    /// The highest position that each of the staged groups has had.
    pub fn positions_of_groups(&mut self, staged: &Partitions) -> Result<()> {
        let Some(positions) = self.context.earlier_positions(Some(self.element))? else {
            return Ok(());
        };
        let form = RecordForm::of(self.element);

        let group_of = |record: Record| record.hash_key();
        staged.peek_keys(group_of, |groups| {
            positions.of_keys(groups, |stored| {
                let row = StoredRow::position(stored.key, stored.position);
                self.writer
                    .push(&stored.key, |out| form.put_stored(&row, out))
            })
        })
    }

    /// The rows that came from the source's rows which have events.
    pub fn touched_rows(&mut self, touched: &Touched, extent: Extent) -> Result<()> {
        let scoped = &self.context.source().scoped_to_rows();
        let fields = CoverageFields::of(scoped, self.element).expect("the table has the identity");

        self.takes_only_covered = true;
        touched.as_scopes(scoped, |scopes| {
            self.covered_rows(
                &fields,
                Extent {
                    source: scoped,
                    scopes,
                    ..extent
                },
            )
        })?;
        self.takes_only_covered = false;
        Ok(())
    }

    /// All rows. A truncate covers each, except those with a later event.
    pub fn truncated_rows(&mut self, touched: &Touched) -> Result<()> {
        let source = self.context.source();

        if source.tie(self.element) == Tie::Shared {
            if let Some(truncation) = &touched.truncation {
                let positions = self.context.earlier_positions(Some(self.element))?;
                self.spared_groups = spared_keys(truncation, positions.as_ref())?;
            }
            return self.all_rows();
        }

        let fields = CoverageFields::of(&source.scoped_to_rows(), self.element);
        let identity = fields.expect("the table has the identity").scope;
        let mut hasher = Hasher::default();

        self.read(&[], identity.clone(), |row| {
            let values = identity.iter().map(|part| row.get(part.field));
            let key = events::row_key(source, &mut hasher, values);
            (!touched.spared_rows.contains(&key)).then_some(Placement::IN_FULL_SNAPSHOT)
        })
    }

    /// The rows in the snapshot's scopes and window. SQL only narrows them down. The exact test is
    /// made here, by the rules that the batch was read by.
    pub fn covered_rows(&mut self, fields: &CoverageFields, extent: Extent) -> Result<()> {
        let narrowing = Narrowing::new(self.element, fields, extent);
        let filters = narrowing.filters();
        let mut hasher = Hasher::default();
        let tested = fields.all().cloned().collect();
        self.read(&filters, tested, |row| {
            fields.place(row, extent, &mut hasher)
        })
    }

    /// The rows of these keys, each marked as covered if it is.
    pub fn placed_rows_of_keys(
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
    pub fn rows_of_keys(&mut self, staged: &Partitions, looks_up: bool) -> Result<()> {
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
            let mut grouped = grouper.stored(element, row, fields, &details.role_keys);
            if self.takes_only_covered && row.covered.is_none() {
                return Ok(());
            }

            if !self.spared_groups.is_empty() && self.spared_groups.contains(&grouped.group) {
                grouped.row.covered = None;
            }

            self.writer
                .push(&grouped.group, |out| form.put_stored(&grouped.row, out))
        })
    }

    /// A batch that is only tried out sees the table as it was at the batch's own date.
    fn bound(&self) -> Bound {
        let ldts = self.context.ldts;
        match self.context.timing() {
            // A key's row in a hub or link counts whatever its date, since it may have to move.
            _ if self.element.stores_only_keys() => Bound::Now,
            Some(Timing::Past {
                replaced: Some(load),
            }) => Bound::Without(ldts, load),
            Some(Timing::Past { replaced: None }) => Bound::At(ldts),
            Some(Timing::Newest | Timing::BesideNewest) => Bound::Now,
            None => self.compared_with.unwrap_or(Bound::Now),
        }
    }
}
