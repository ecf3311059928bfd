//! Reading what the vault last held of some rows of the source, for their cells that say "as before".

use std::collections::{BTreeSet, HashMap};

use crate::engine::pipeline::context::LoadContext;
use crate::engine::pipeline::scope_filter::ScopeFilter;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::ColumnIndex;
use crate::model::{Element, Source, Storage, StoredField};
use crate::rules::StoredRow;
use crate::rules::carried::{has_row_values, suspect_events};
use crate::rules::coverage::CoverageFields;
use crate::rules::events::{self, Sequence};
use crate::rules::placeholders::LastValues;
use crate::rules::scopes::Scopes;
use crate::store::Bound;
use crate::store::stored::{self, Selection};
use crate::value::{Ldts, Row};

/// All that one key of a table has had.
struct KeyState {
    newest: StoredRow<'static>,
    balance: i64,
    fields: Row,
}

/// Reads the last stored value of each column that an event leaves out, for the rows with these
/// identities.
pub fn read(
    context: &LoadContext,
    identities: &[Row],
    sequences: &[Sequence],
) -> Result<HashMap<HashKey, LastValues>> {
    if identities.is_empty() {
        return Ok(HashMap::new());
    }

    let source = context.source();
    let scoped = source.scoped_to_rows();

    let mut hasher = Hasher::default();
    let mut scopes = Scopes::default();
    for identity in identities {
        scopes.add(&scoped, &mut hasher, identity.iter());
    }
    scopes.sort();

    let events = sequences
        .iter()
        .flat_map(|sequence| sequence.events.iter().chain(&sequence.quarantined));
    let mut wanted: BTreeSet<ColumnIndex> = events
        .flat_map(|event| event.line.unchanged_columns())
        .collect();
    let suspects = sequences
        .iter()
        .flat_map(|sequence| suspect_events(source, sequence));
    wanted.extend(suspects.map(|(_, column)| column));

    let mut last: HashMap<HashKey, LastValues> = HashMap::new();
    for element in tables_with_row_values(context, source) {
        let column_of = |field: &StoredField| {
            source
                .column(&field.name)
                .filter(|column| wanted.contains(column))
        };
        let fields = element.distinct_fields().into_iter();
        let kept: Vec<(ColumnIndex, StoredField)> = fields
            .filter_map(|field| Some((column_of(&field)?, field)))
            .collect();
        if kept.is_empty() {
            continue;
        }

        let fields = kept.iter().map(|(_, field)| field.clone()).collect();
        for (row, state) in last_rows(context, &scoped, element, &scopes, fields)? {
            let last = last
                .entry(row)
                .or_insert_with(|| LastValues::unknown(source));
            last.is_live |= state.is_live(element);

            for (column, field) in &kept {
                last.values.set(*column, state.fields.get(field.field));
            }
        }
    }

    Ok(last)
}

/// The tables to read values from. If two keep a column, the later one's value counts. So tables
/// with untracked columns, which may be out of date, come first.
fn tables_with_row_values<'a>(context: &LoadContext<'a>, source: &'a Source) -> Vec<&'a Element> {
    let tracks_every_column = |element: &&Element| {
        let mut payload = element.payload().iter();
        element.storage() == Storage::Counters
            || payload
                .all(|field| element.tracked.contains(&field) || element.order() == Some(field))
    };

    let mut tables: Vec<&Element> = context.engine.model().fed_by(source).collect();
    tables.retain(|element| has_row_values(source, element));
    tables.sort_by_key(tracks_every_column);
    tables
}

/// For each row of the source, the key that it has in the table, or else the last that it had.
fn last_rows(
    context: &LoadContext,
    scoped: &Source,
    element: &Element,
    scopes: &Scopes,
    mut fields: Vec<StoredField>,
) -> Result<HashMap<HashKey, KeyState>> {
    let coverage = CoverageFields::of(scoped, element).expect("the table has the identity");
    let tests = ScopeFilter::all(element, &coverage, scoped, scopes);
    fields.extend(coverage.scope.iter().cloned());

    let selection = Selection {
        element,
        bound: Bound::At(Ldts(context.ldts.0 - 1)),
        filters: &Vec::from_iter(tests.iter().map(ScopeFilter::filter)),
        fields,
        with_role_keys: false,
    };
    let mut keys: HashMap<HashKey, KeyState> = HashMap::new();
    stored::read(context.txn, &selection, |row, details| {
        let state = keys.entry(row.key).or_insert_with(|| KeyState {
            newest: row,
            balance: 0,
            fields: details.fields.clone(),
        });

        state.add(row, &details.fields);
        Ok(())
    })?;

    // A row may have had several keys. The last in this order wins: a live one, or else the newest.
    let mut states: Vec<KeyState> = keys.into_values().collect();
    states.sort_by_key(|state| {
        (
            state.is_live(element),
            state.newest.ldts,
            state.newest.seq,
            state.newest.key,
        )
    });

    let mut hasher = Hasher::default();
    let by_row = states.into_iter().map(|state| {
        let identity = coverage
            .scope
            .iter()
            .map(|part| state.fields.get(part.field));
        (
            events::row_key(context.source(), &mut hasher, identity),
            state,
        )
    });
    Ok(by_row.collect())
}

impl KeyState {
    fn add(&mut self, row: StoredRow<'static>, fields: &Row) {
        self.balance += i64::from(row.counter);

        if (row.ldts, row.seq) > (self.newest.ldts, self.newest.seq) {
            self.newest = row;
            self.fields.clone_from(fields);
        }
    }

    fn is_live(&self, element: &Element) -> bool {
        if element.storage() == Storage::Counters {
            self.balance > 0
        } else {
            !self.newest.is_deleted
        }
    }
}
