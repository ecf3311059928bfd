//! Counting what a snapshot leaves of a table, for the guards against a failed extract.

use super::context::LoadContext;
use super::staged_batch::StagedBatch;
use crate::engine::rows::StagedValues;
use crate::hash::Hasher;
use crate::index::{FieldIndex, TargetIndex};
use crate::model::{Element, Storage};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::periods::RowsByDay;
use crate::rules::shrink::{BeforeAndAfter, LiveRows, Placement, Size};
use crate::rules::{Decision, StagedRow};
use crate::source::sample::Words;
use crate::value::Type;

/// The field that dates a counter link's rows. Dates in mixed spellings may have been left as text.
pub fn business_date(element: &Element) -> Option<FieldIndex> {
    if element.storage() != Storage::Counters {
        return None;
    }

    let fields = || {
        element
            .payload()
            .iter()
            .chain(element.business_key().iter())
    };
    let is_date = |&field: &FieldIndex| element.fields[field].ty.has_date();
    let is_date_as_text = |&field: &FieldIndex| {
        let field = &element.fields[field];
        field.ty == Type::Text && Words::of(&field.name).name_a_time()
    };
    let typed = element.reporting.period.or_else(|| fields().find(is_date));
    typed.or_else(|| fields().find(is_date_as_text))
}

/// One thread's count of a table's live rows, before and after the batch.
pub struct Census<'a> {
    element: &'a Element,
    /// The fields that give a new key's scope, if the source has scopes.
    scope_fields: Option<CoverageFields>,
    extent: Extent<'a>,
    date_field: Option<FieldIndex>,
    values: StagedValues,
    hasher: Hasher,
    pub live_rows: LiveRows,
    /// The dates of the new keys. Collecting them stops once a stored key survives.
    pub dates: RowsByDay,
}

impl<'a> Census<'a> {
    /// Returns `None` if the batch can take nothing from the table.
    pub fn new(
        context: &LoadContext<'a>,
        batch: &'a StagedBatch,
        target: TargetIndex,
    ) -> Option<Self> {
        let source = context.source();
        let element = context.route.targets[target];
        if !context.guards_shrink()
            || !element.traits().notices_absence
            || batch.stored[target].is_empty()
        {
            return None;
        }

        let scope_fields = if source.has_scopes() {
            CoverageFields::of(source, element)
        } else {
            None
        };

        Some(Census {
            element,
            scope_fields,
            extent: batch.extent(context),
            date_field: business_date(element),
            values: StagedValues::default(),
            hasher: Hasher::default(),
            live_rows: LiveRows::default(),
            dates: RowsByDay::default(),
        })
    }

    #[inline]
    pub fn add(&mut self, decision: &Decision) {
        let before = Size::of_key(decision.covered_rows);
        let has_many_rows =
            self.element.storage() == Storage::Counters || self.element.traits().has_members;

        let mut placement = decision.placement;
        let after = match &decision.last_upsert {
            // A key whose row is not loaded stays as it is.
            None if !decision.is_absent => before,
            None => Size::default(),
            Some(row) => {
                if before.keys == 0 {
                    placement = self.see_new_key(row);
                }
                let rows = decision.upserts.saturating_sub(decision.repeated_rows);
                Size::of_key(if has_many_rows { rows.max(1) } else { 1 })
            }
        };
        self.live_rows
            .add(BeforeAndAfter { before, after }, placement);
    }

    /// Returns where the key lies.
    fn see_new_key(&mut self, row: &StagedRow) -> Placement {
        let date_field = if self.live_rows.has_kept_key {
            None
        } else {
            self.date_field
        };
        if date_field.is_none() && self.scope_fields.is_none() {
            return Placement::default();
        }

        self.values.unpack(row);
        let values = &self.values.fields;
        if let Some(date) = date_field.and_then(|field| values.get(field)) {
            self.dates.add(date, 1);
        }
        let place = |fields: &CoverageFields| fields.place(values, self.extent, &mut self.hasher);
        self.scope_fields
            .as_ref()
            .and_then(place)
            .unwrap_or_default()
    }
}
