//! Narrowing a table down to the rows of some scopes and of a window.

use crate::hash::{HashKey, Hasher};
use crate::ledger::Coverage;
use crate::model::{Element, Place, Source, StoredField};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::scopes::Scopes;
use crate::rules::window;
use crate::store::stored::Filter;
use crate::value::{Fields, Row};

/// How SQL finds the rows that a snapshot may cover. A row that passes may still lie outside of it.
pub struct Narrowing<'a> {
    scopes: Vec<ScopeFilter<'a>>,
    window_field: Option<&'a StoredField>,
    window: &'a Coverage,
    /// Where the first of the snapshot's periods begins, and where its last ends.
    periods: Option<[String; 2]>,
}

impl<'a> Narrowing<'a> {
    pub fn new(element: &Element, fields: &'a CoverageFields, extent: Extent<'a>) -> Self {
        let window_field = fields.window.as_ref();
        Narrowing {
            scopes: ScopeFilter::all(element, fields, extent.source, extent.scopes),
            window_field,
            window: extent.window,
            periods: window_field
                .and_then(|field| window::bounds(field.ty, extent.scopes.periods())),
        }
    }

    pub fn filters(&self) -> Vec<Filter<'_>> {
        let mut filters = Vec::from_iter(self.scopes.iter().map(ScopeFilter::filter));
        let Some(field) = self.window_field else {
            return filters;
        };

        if let Some([from, to]) = &self.periods {
            filters.extend([Filter::From(field, from), Filter::Below(field, to)]);
        }
        filters.extend(
            self.window
                .from
                .as_deref()
                .map(|from| Filter::From(field, from)),
        );
        filters.extend(self.window.to.as_deref().map(|to| Filter::Below(field, to)));
        filters
    }
}

/// How SQL finds the rows that have the batch's values in one of the scope's columns.
pub enum ScopeFilter<'a> {
    /// The column is a hub's whole key, so the values' hash keys find its rows with no join.
    HashKeys(Place, Vec<HashKey>),
    Values(&'a StoredField, Vec<Option<&'a str>>),
}

impl<'a> ScopeFilter<'a> {
    /// A row that passes all may still lie in none of the scopes.
    pub fn all(
        element: &Element,
        fields: &'a CoverageFields,
        source: &Source,
        scopes: &'a Scopes,
    ) -> Vec<Self> {
        let positions = 0..fields.scope.len();
        positions
            .filter_map(|position| ScopeFilter::new(element, fields, source, scopes, position))
            .collect()
    }

    /// Returns `None` if SQL cannot narrow the rows down by the column at this position.
    fn new(
        element: &Element,
        fields: &'a CoverageFields,
        source: &Source,
        scopes: &'a Scopes,
        position: usize,
    ) -> Option<Self> {
        let field = &fields.scope[position];
        let values = scopes.values_of_column(position)?;
        let ignores_case = source.columns[source.rules.scope[position]].ignores_case;

        let hub = element.holder(field.place);
        if hub.is_keyed_by_one() && hub.ignore_case == ignores_case {
            let keys = values.into_iter().map(|value| hub_key(hub, value));
            return Some(ScopeFilter::HashKeys(field.place, keys.collect()));
        }

        // SQL cannot ignore case as rawvault does, since the server's upper() depends on its locale.
        if ignores_case {
            return None;
        }
        Some(ScopeFilter::Values(field, values))
    }

    pub fn filter(&self) -> Filter<'_> {
        match self {
            ScopeFilter::HashKeys(Place::Hub(role), keys) => Filter::Role(*role, keys),
            ScopeFilter::HashKeys(Place::Own | Place::Parent, keys) => Filter::Keys(keys),
            ScopeFilter::Values(field, values) => Filter::Values(field, values),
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
