//! Which two states of a table to compare, and by which columns.

use super::lines;
use crate::answer::Answer;
use crate::audit::arguments::{check_order, explain_division_by_zero};
use crate::audit::basis::Basis;
use crate::audit::known_at::View;
use crate::audit::started::check_started;
use crate::error::{Error, Result};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Model, Storage, StoredField};
use crate::store::Bound;
use crate::store::answers::closed::ComparedDays;
use crate::store::answers::diff::Query;
use crate::store::answers::terms::Terms;
use crate::store::schema::Store;
use crate::value::Ldts;

/// The question of [`Vault::diff`](crate::Vault::diff).
///
/// ```
/// let third_load = rawvault::Diff::of("sale").load(3).matching("receipt_no");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Diff {
    element: String,
    load: Option<LoadId>,
    from: Option<Ldts>,
    to: Option<Ldts>,
    matched: Vec<String>,
    sums: Vec<String>,
    conditions: Vec<String>,
    since_close: bool,
    close: Option<LoadId>,
    known_at: Option<LoadId>,
}

impl Diff {
    /// What the newest load did to this link, satellite, reference or hub. Where two share a name,
    /// give the table's, such as `sat_customer`.
    pub fn of(element: &str) -> Diff {
        Diff {
            element: element.into(),
            ..Diff::default()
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
    /// none, the link's `match` says so, or else its hubs and `key`.
    pub fn matching(mut self, column: &str) -> Diff {
        self.matched.push(column.into());
        self
    }

    /// Adds a sum whose net change is shown. It takes the place of the link's measures.
    pub fn sum(mut self, expression: &str) -> Diff {
        self.sums.push(expression.into());
        self
    }

    /// Takes only the rows that meet this condition.
    pub fn filter(mut self, condition: &str) -> Diff {
        self.conditions.push(condition.into());
        self
    }

    /// Compares each closed day's rows with what they were when it was closed, or when its changes were accepted.
    pub fn since_close(mut self, since_close: bool) -> Diff {
        self.since_close = since_close;
        self
    }

    /// As [`Diff::since_close`], but all days are compared with the close in this entry of the ledger.
    pub fn since_close_of(mut self, entry: impl Into<Option<i64>>) -> Diff {
        self.close = entry.into().map(LoadId);
        self.since_close |= self.close.is_some();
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
    let terms = Terms {
        model: &store.model,
        element,
    };
    let (matched, others) = matched_and_other_fields(element, &question.matched)?;
    let summed = terms.amounts(&question.sums)?;
    let conditions = terms.conditions(&question.conditions)?;

    let mut view = View::open(store, question.known_at)?;
    view.check_instants([question.from, question.to])?;
    let has_instants = question.from.is_some() || question.to.is_some();
    let Bounds { before, after } = if question.since_close {
        if has_instants || question.load.is_some() {
            return Err(Error::usage(
                "--since-close starts at the close; give no other instant or load",
            ));
        }

        view.look_since_close(&terms, question.close, ComparedDays::All, out)?;
        out.note(Basis::of_table(&view.ledger, &element.table).note(None));
        Bounds {
            before: Bound::At(Ldts::GHOST),
            after: view.up_to(None),
        }
    } else if has_instants {
        between_instants(&view, element, question, out)?
    } else {
        around_load(&view.ledger, element, question.load, out)?
    };

    for satellite in store.model.effectivity_satellites(element) {
        out.note(format!(
            "{} only gains rows; `rawvault diff {}` also shows the relationships that have ended",
            element.table, satellite.table
        ));
    }

    // Hubs alone do not tell a counter link's rows apart: any two postings may share an account.
    let pairs = element.storage() != Storage::Counters
        || !question.matched.is_empty()
        || !element.reporting.matched.is_empty()
        || element.own_key.iter().next().is_some();

    let query = Query {
        element,
        before,
        after,
        matched,
        others,
        pairs,
        summed,
        conditions,
    };
    lines::write(view.sight(), &query, out).map_err(explain_division_by_zero)
}

/// A satellite often has its hub's name. It is then the one that is meant, since a hub only grows.
fn find_element<'a>(model: &'a Model, name: &str) -> Result<&'a Element> {
    const WHAT: &str = "link, satellite, reference or hub";

    let element = model
        .element(name, WHAT, |element| !element.is_hub())
        .or_else(|_| model.element(name, WHAT, |_| true))?;
    Ok(element)
}

fn between_instants(
    view: &View,
    element: &Element,
    question: &Diff,
    out: &mut dyn Answer,
) -> Result<Bounds> {
    check_order(question.from, question.to)?;

    // No load is as old as the ghost row.
    let from = question.from.unwrap_or(Ldts::GHOST);
    check_started(&view.ledger, element, Some(from))?;

    let basis = Basis::of_table(&view.ledger, &element.table);
    if question.from.is_some() && basis.newest(question.from).is_none() {
        out.note(basis.note(question.from));
    }
    out.note(basis.note(question.to));

    Ok(Bounds {
        before: Bound::At(from),
        after: view.up_to(question.to),
    })
}

/// With no load asked for, it takes the newest of the element's sources.
fn around_load(
    ledger: &Ledger,
    element: &Element,
    asked: Option<LoadId>,
    out: &mut dyn Answer,
) -> Result<Bounds> {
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
    out.note(format!("these are the changes of {}", load.describe()));

    Ok(Bounds {
        before: Bound::Load(load.ldts, LoadId(load.load_id.0 - 1)),
        after: Bound::Load(load.ldts, load.load_id),
    })
}

fn matched_and_other_fields(
    element: &Element,
    names: &[String],
) -> Result<(Vec<StoredField>, Vec<StoredField>)> {
    let mut matched = Vec::new();
    for name in names {
        let fields = element.fields_named(name).map_err(Error::usage)?;
        matched.extend(fields.iter().map(|own| own.field));
    }

    if matched.is_empty() {
        matched.clone_from(&element.reporting.matched);
    }
    if matched.is_empty() {
        matched.extend(element.business_key().iter());
    }

    let fields = element.distinct_fields().into_iter();
    Ok(fields.partition(|field| matched.contains(&field.field)))
}
