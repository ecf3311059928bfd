//! Which states of a table to compare, and by which columns.

use super::lines::Lines;
use super::question::Diff;
use super::selection::Counts;
use crate::answer::Answer;
use crate::audit::arguments::{check_order, explain_division_by_zero};
use crate::audit::basis::Basis;
use crate::audit::closes::Baselines;
use crate::audit::known_at::View;
use crate::audit::started::check_started;
use crate::error::{Error, Result};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Model, Storage, StoredField};
use crate::store::Bound;
use crate::store::answers::closed::{AT_BASELINES, ComparedDays, SinceClose};
use crate::store::answers::diff::{Query, States};
use crate::store::answers::term::satellites_of;
use crate::store::answers::terms::{Amount, Terms};
use crate::store::schema::Store;
use crate::value::Ldts;

/// Two states to compare, and the load that has led from the one to the other, if one alone has.
struct Step<'a> {
    states: States,
    load: Option<&'a Entry>,
}

impl<'a> Step<'a> {
    fn of_load(before: Bound, load: &'a Entry) -> Self {
        let after = Bound::Load(load.ldts, load.load_id);

        Step {
            states: States { before, after },
            load: Some(load),
        }
    }
}

pub fn diff(store: &Store, question: &Diff, out: &mut dyn Answer) -> Result<Counts> {
    let element = find_element(&store.model, &question.element)?;
    let terms = &Terms {
        model: &store.model,
        element,
    };
    let query = &query(terms, question)?;

    let view = &View::open(store, question.known_at)?;
    view.check_instants([question.from, question.to])?;
    let tables_read = || satellites_of(query.terms()).into_iter().chain([element]);
    view.check_has_old_rows(tables_read())?;
    view.note_caveats(&store.model, tables_read(), out)?;
    for satellite in store.model.effectivity_satellites(element) {
        out.note(format!(
            "{} only gains rows; `rawvault diff {}` also shows the relationships that have ended",
            element.table, satellite.table
        ));
    }

    let lines = Lines::new(terms, query, question, out.is_for_people());
    match question.baselines {
        Some(baselines) => since_close(view, terms, question, baselines, lines, out),
        None => by_load_dates(view, element, question, lines, out),
    }
    .map_err(explain_division_by_zero)
}

fn query<'a>(terms: &Terms<'a>, question: &Diff) -> Result<Query<'a>> {
    let element = terms.element;
    let summed = terms.amounts(&question.sums)?;
    let (matched, others) = matched_and_other_fields(element, &question.matched, &summed)?;

    // Hubs alone do not tell a counter link's rows apart: any two postings may share an account.
    let pairs = element.storage() != Storage::Counters
        || !question.matched.is_empty()
        || !element.reporting.matched.is_empty()
        || element.own_key.iter().next().is_some();

    Ok(Query {
        element,
        matched,
        others,
        pairs,
        summed,
        has_amounts: question.is_evidence,
        conditions: terms.conditions(&question.conditions)?,
    })
}

fn since_close(
    view: &View,
    terms: &Terms,
    question: &Diff,
    baselines: Baselines,
    mut lines: Lines,
    out: &mut dyn Answer,
) -> Result<Counts> {
    if question.from.is_some() || question.to.is_some() || question.load.is_some() {
        return Err(Error::usage(
            "--since-close starts at the close; give no other instant or load",
        ));
    }
    let days = &view.closed_days(terms.element, baselines)?;
    let basis = Basis::of_table(&view.ledger, &terms.element.table).note(None);

    let before = AT_BASELINES;
    if !question.each_load {
        let stand_ins = view.look_since_close(terms, days, ComparedDays::All, out)?;
        out.note(basis);
        lines.begin(out)?;
        let after = view.up_to(None);
        lines.add(
            view.sight_of(&stand_ins),
            States { before, after },
            None,
            out,
        )?;
        return lines.finish(out);
    }

    view.note_close(terms, days, out)?;
    out.note(basis);
    lines.begin(out)?;
    for (entry, days) in &days.by_entry(&view.ledger) {
        let seen = &view
            .ledger
            .up_to(entry.load_id)
            .expect("the ledger has its own entry");
        let as_seen_then = SinceClose {
            seen,
            ..view.since_close(terms, days)
        };
        let stand_ins = as_seen_then.stand_ins(ComparedDays::All)?;
        let states = States {
            before,
            after: Bound::At(Ldts::OPEN),
        };
        lines.add(view.sight_of(&stand_ins), states, Some(entry), out)?;
    }
    lines.finish(out)
}

fn by_load_dates(
    view: &View,
    element: &Element,
    question: &Diff,
    mut lines: Lines,
    out: &mut dyn Answer,
) -> Result<Counts> {
    let has_instants = question.from.is_some() || question.to.is_some();
    let is_range = has_instants || (question.each_load && question.load.is_none());

    let steps = if !is_range {
        let load = asked_load(&view.ledger, element, question.load)?;
        out.note(format!("these are the changes of {}", load.describe()));
        let before = Bound::Load(load.first_ldts(), LoadId(load.load_id.0 - 1));
        vec![Step::of_load(before, load)]
    } else if question.each_load {
        let whole = between_instants(view, element, question, out)?;
        load_by_load(&view.ledger, element, question, whole.before)
    } else {
        let states = between_instants(view, element, question, out)?;
        vec![Step { states, load: None }]
    };

    lines.begin(out)?;
    for Step { states, load } in steps {
        lines.add(view.sight(), states, load, out)?;
    }
    lines.finish(out)
}

/// Each load of the range, with the states before and after it.
fn load_by_load<'a>(
    ledger: &'a Ledger,
    element: &'a Element,
    question: &Diff,
    mut before: Bound,
) -> Vec<Step<'a>> {
    let is_in_range = |load: &&Entry| {
        question.from.is_none_or(|from| load.ldts > from)
            && question.to.is_none_or(|to| load.first_ldts() <= to)
    };
    let mut steps = Vec::new();

    let basis = Basis::of_table(ledger, &element.table);
    for load in basis.loads().filter(is_in_range) {
        let mut step = Step::of_load(before, load);

        // The range may end within an import.
        if let Some(to) = question.to.filter(|&to| to < load.ldts) {
            step.states.after = Bound::At(to);
        }
        before = step.states.after;
        steps.push(step);
    }
    steps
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
) -> Result<States> {
    check_order(question.from, question.to)?;

    // No load is as old as the ghost row.
    let from = question.from.unwrap_or(Ldts::GHOST);
    check_started(&view.ledger, element, Some(from))?;

    let basis = Basis::of_table(&view.ledger, &element.table);
    if question.from.is_some() && basis.newest(question.from).is_none() {
        out.note(basis.note(question.from));
    }
    out.note(basis.note(question.to));

    Ok(States {
        before: Bound::At(from),
        after: view.up_to(question.to),
    })
}

/// With no load asked for, it takes the element's newest.
fn asked_load<'a>(
    ledger: &'a Ledger,
    element: &Element,
    asked: Option<LoadId>,
) -> Result<&'a Entry> {
    let missed = Vec::from_iter(ledger.missed(element).map(|load| load.load_id));
    let is_meant = |load: &&Entry| {
        (missed.contains(&load.load_id) || ledger.has_fed(load.load_id, &element.table))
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
    Ok(load)
}

fn matched_and_other_fields(
    element: &Element,
    names: &[String],
    summed: &[Amount],
) -> Result<(Vec<StoredField>, Vec<StoredField>)> {
    let mut matched = Vec::new();
    for name in names {
        let fields = element.fields_named(name).map_err(Error::usage)?;
        matched.extend(fields.iter().map(|field| field.field));
    }

    if matched.is_empty() {
        matched.clone_from(&element.reporting.matched);
    }
    if matched.is_empty() {
        matched.extend(element.business_key().iter());
    }

    // The two rows of a change must agree in their units, because amounts of different units have no net.
    matched.extend(Amount::units(summed).iter().map(|field| field.field));

    let fields = element.distinct_fields().into_iter();
    Ok(fields.partition(|field| matched.contains(&field.field)))
}
