//! Which two states of a table to compare, and by which columns.

use super::lines;
use crate::answer::Answer;
use crate::audit::arguments::{check_order, fields_named};
use crate::audit::balance::has_sums;
use crate::audit::known_at::View;
use crate::audit::started::check_started;
use crate::error::{Error, Result};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Model, StoredField};
use crate::store::answers::diff::Query;
use crate::store::schema::Store;
use crate::store::{Bound, Txn};
use crate::value::Ldts;

/// The question of [`Vault::diff`](crate::Vault::diff).
///
/// ```
/// let third_load = rawvault::Diff::of("sale").load(3).matching("receipt_no");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Diff {
    element: String,
    load: Option<LoadId>,
    from: Option<Ldts>,
    to: Option<Ldts>,
    matched: Vec<String>,
    known_at: Option<LoadId>,
}

impl Diff {
    /// What the newest load did to this link, satellite, reference or hub. Where two share a name,
    /// give the table's, such as `sat_customer`.
    pub fn of(element: &str) -> Diff {
        Diff {
            element: element.into(),
            load: None,
            from: None,
            to: None,
            matched: Vec::new(),
            known_at: None,
        }
    }

    /// Asks what this load did. It counts only if neither [`Diff::from`] nor [`Diff::to`] is given.
    pub fn load(mut self, load_id: impl Into<Option<i64>>) -> Diff {
        self.load = load_id.into().map(LoadId);
        self
    }

    /// Compares with the state as of this instant. With only [`Diff::to`], all rows are new.
    pub fn from(mut self, instant: impl Into<Option<Ldts>>) -> Diff {
        self.from = instant.into();
        self
    }

    /// Compares the state as of this instant. With only [`Diff::from`], it is now.
    pub fn to(mut self, instant: impl Into<Option<Ldts>>) -> Diff {
        self.to = instant.into();
        self
    }

    /// Answers as the vault did right after this entry of the ledger.
    pub fn known_at(mut self, entry: impl Into<Option<i64>>) -> Diff {
        self.known_at = entry.into().map(LoadId);
        self
    }

    /// Adds a column or hub on which a removed and an added row must agree to be one change. With
    /// none, they must agree on the business key.
    pub fn matching(mut self, column: &str) -> Diff {
        self.matched.push(column.into());
        self
    }
}

/// The two states that are compared.
struct Bounds {
    before: Bound,
    after: Bound,
}

pub fn diff(store: &Store, question: &Diff, out: &mut dyn Answer) -> Result<()> {
    let element = find_element(&store.model, &question.element)?;
    let view = View::open(store, question.known_at)?;

    let bounds = if question.from.is_some() || question.to.is_some() {
        between_instants(&view, element, question)?
    } else {
        around_load(&view.ledger, element, question.load)?
    };

    lines::write(&view.txn, &query(element, bounds, &question.matched)?, out)
}

/// The start of one load's diff, from up to `limit` of the rows that differ.
pub fn first_changes(
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
    load: LoadId,
    limit: usize,
    out: &mut dyn Answer,
) -> Result<()> {
    let bounds = around_load(ledger, element, Some(load))?;
    let mut query = query(element, bounds, &[])?;
    query.limit = Some(limit);

    lines::write(txn, &query, out)
}

/// A satellite often has its hub's name. It is then the one that is meant, since a hub only grows.
fn find_element<'a>(model: &'a Model, name: &str) -> Result<&'a Element> {
    const WHAT: &str = "link, satellite, reference or hub";

    let element = model
        .element(name, WHAT, |element| !element.is_hub())
        .or_else(|_| model.element(name, WHAT, |_| true))?;
    Ok(element)
}

fn between_instants(view: &View, element: &Element, question: &Diff) -> Result<Bounds> {
    check_order(question.from, question.to)?;

    // No load is as old as the ghost row.
    let from = question.from.unwrap_or(Ldts::GHOST);
    check_started(&view.ledger, element, Some(from))?;

    Ok(Bounds {
        before: Bound::At(from),
        after: view.up_to(question.to),
    })
}

/// With no load asked for, it takes the newest of the element's sources.
fn around_load(ledger: &Ledger, element: &Element, asked: Option<LoadId>) -> Result<Bounds> {
    let is_meant = |load: &&Entry| {
        element.sources.iter().any(|name| **name == load.source)
            && asked.is_none_or(|asked| asked == load.load_id)
    };

    let Some(load) = ledger
        .standing()
        .filter(is_meant)
        .max_by_key(|load| load.place_in_history())
    else {
        let problem = match asked {
            Some(asked) => format!("{asked} is no standing load that fed"),
            None => "no load has fed".into(),
        };
        return Err(Error::usage(format!(
            "{problem} {}; `rawvault loads` lists them",
            element.table
        )));
    };
    check_started(ledger, element, Some(load.ldts))?;

    Ok(Bounds {
        before: Bound::Load(load.ldts, LoadId(load.load_id.0 - 1)),
        after: Bound::Load(load.ldts, load.load_id),
    })
}

fn query<'a>(element: &'a Element, bounds: Bounds, matched_names: &[String]) -> Result<Query<'a>> {
    let mut named = Vec::new();
    for name in matched_names {
        named.extend(fields_named(element, name)?);
    }
    let is_matched = |field: &StoredField| {
        if named.is_empty() {
            element.business_key().contains(field.field)
        } else {
            named.iter().any(|named| named.name == field.name)
        }
    };
    let (matched, others) = element.distinct_fields().into_iter().partition(is_matched);

    let mut summed = Vec::new();
    if has_sums(element) {
        summed = element.distinct_fields();
        summed.retain(|field| element.payload().contains(field.field) && field.ty.is_number());
    }

    Ok(Query {
        element,
        before: bounds.before,
        after: bounds.after,
        matched,
        others,
        summed,
        limit: None,
    })
}
