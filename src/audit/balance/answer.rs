//! The three shapes of a balance.

use std::collections::BTreeSet;

use super::question::Balance;
use crate::answer::{Answer, Heading};
use crate::audit::arguments::{check_order, explain_division_by_zero};
use crate::audit::basis::Basis;
use crate::audit::known_at::View;
use crate::audit::started::check_started;
use crate::error::{Error, Result, count, quoted};
use crate::store::answers::closed::ComparedDays;

use crate::model::Element;
use crate::rules::series::{self, Every};
use crate::store::Bound;
use crate::store::answers::balance::{NullRows, Query};
use crate::store::answers::terms::{Term, Terms};
use crate::store::schema::Store;
use crate::value::{Ldts, Row, Type};

/// Each instant of a series is a query of its own.
const LONGEST_SERIES: usize = 4000;

pub fn balance(store: &Store, question: &Balance, out: &mut dyn Answer) -> Result<()> {
    let model = &store.model;
    let element = find_element(store, &question.element)?;
    let terms = Terms { model, element };
    check_options(question)?;

    let mut groups = Vec::new();
    for text in &question.groups {
        groups.extend(terms.groups(text)?);
    }
    let mut query = Query {
        element,
        groups: groups.iter().map(|(_, group)| group.clone()).collect(),
        amounts: terms.amounts(&question.sums)?,
        conditions: terms.conditions(&question.conditions)?,
        top: question.top,
        summary: None,
    };

    let mut view = View::open(store, question.known_at)?;
    view.check_instants([question.from, question.as_of])?;
    if question.since_close {
        let is_closed = view.look_since_close(&terms, question.close, ComparedDays::Closed, out)?;
        query.conditions.push(is_closed);
    }
    check_started(&view.ledger, element, question.from.or(question.as_of))?;
    note_untracked_columns(&query, out);

    let query = query.by_summary(model, view.sight())?;
    let mut writer = Writer {
        view: &view,
        query: &query,
        basis: Basis::of_table(&view.ledger, &element.table),
        group_headings: groups
            .iter()
            .map(|(name, group)| Heading::new(name, group.ty()))
            .collect(),
        as_of: question.as_of,
        out,
    };
    writer.write(question).map_err(explain_division_by_zero)
}

/// Where a link and a satellite share a name, the link is meant.
fn find_element<'a>(store: &'a Store, name: &str) -> Result<&'a Element> {
    const WHAT: &str = "counter or transactional link, satellite or reference";

    let model = &store.model;
    let is_summable = |element: &Element| element.has_facts() || element.traits().notices_absence;
    let element = model
        .element(name, WHAT, Element::has_facts)
        .or_else(|_| model.element(name, WHAT, is_summable))?;
    Ok(element)
}

fn check_options(question: &Balance) -> Result<()> {
    let has_instants = question.from.is_some() || question.as_of.is_some();

    if question.since_close && (has_instants || question.every.is_some()) {
        return Err(Error::usage(
            "--since-close starts at the close; give no other instant",
        ));
    }
    if question.every.is_some() && question.from.is_none() {
        return Err(Error::usage(
            "--every needs the series' first day; give --from",
        ));
    }
    check_order(question.from, question.as_of)
}

fn note_untracked_columns(query: &Query, out: &mut dyn Answer) {
    let untracked = query
        .terms()
        .filter_map(|term| term.untracked_name(query.element));

    for name in BTreeSet::from_iter(untracked) {
        out.note(format!(
            "`{name}` is untracked, so it has its value of the last time that a tracked column changed"
        ));
    }
}

struct Writer<'a> {
    view: &'a View,
    query: &'a Query<'a>,
    basis: Basis<'a>,
    group_headings: Vec<Heading>,
    as_of: Option<Ldts>,
    out: &'a mut dyn Answer,
}

impl Writer<'_> {
    fn write(&mut self, question: &Balance) -> Result<()> {
        self.basis.check_has_load(self.as_of)?;
        self.add_notes(question.every.and(question.from).or(self.as_of))?;

        let null_rows = match (question.every, question.from) {
            (Some(every), Some(from)) => self.series(every, from),
            (_, Some(from)) => self.movements(from, self.basis.newest(Some(from)).is_some()),
            _ if question.since_close => self.movements(Ldts::GHOST, true),
            _ => {
                self.begin(Vec::new())?;
                self.totals(self.as_of, None)
            }
        }?;
        self.note_null_rows(null_rows);
        Ok(())
    }

    /// `first` is the earliest instant that the satellites are asked about.
    fn add_notes(&mut self, first: Option<Ldts>) -> Result<()> {
        let query = self.query;
        self.out.note(self.basis.note(self.as_of));

        let mut satellites = Vec::new();
        for term in query.terms() {
            if let Term::Attribute(attribute) = term
                && !satellites.contains(&&attribute.satellite().table)
            {
                let table = &attribute.satellite().table;
                check_started(&self.view.ledger, attribute.satellite(), first)?;

                let basis = Basis::of_table(&self.view.ledger, table);
                self.out.note(basis.note(self.as_of));
                if basis.newest(first).is_none() && basis.newest(self.as_of).is_some() {
                    self.out.note(basis.note(first));
                }
                satellites.push(table);
            }
        }

        Ok(())
    }

    fn note_null_rows(&mut self, null_rows: NullRows) {
        for (amount, rows) in self.query.amounts.iter().zip(null_rows) {
            if rows > 0 {
                let rows = count(rows, "row");
                self.out.note(format!(
                    "--sum {}: {rows} added nothing, because of NULL",
                    quoted(&amount.name)
                ));
            }
        }
    }

    /// Begins a result that has a column for each amount.
    fn begin(&mut self, mut headings: Vec<Heading>) -> Result<()> {
        headings.extend_from_slice(&self.group_headings);
        headings.extend(self.query.names().map(Heading::number));

        self.out.begin(&headings)
    }

    /// A row for each group, which may start with a label.
    fn totals(&mut self, at: Option<Ldts>, label: Option<&str>) -> Result<NullRows> {
        self.query
            .totals(self.view.sight(), self.view.up_to(at), |group| {
                let amounts = group.amounts.iter().map(|own| Some(own.as_str()));
                let line: Row = label
                    .map(Some)
                    .into_iter()
                    .chain(group.values.iter())
                    .chain(amounts)
                    .collect();

                self.out.row(&line)
            })
    }

    fn series(&mut self, every: Every, from: Ldts) -> Result<NullRows> {
        let newest = self.basis.newest(None).map_or(from, |load| load.ldts);
        let to = self.as_of.unwrap_or(newest.end_of_day().max(from));

        let mut instants: Vec<Ldts> = series::instants(every, from, to)
            .take(LONGEST_SERIES + 1)
            .collect();
        if instants.len() > LONGEST_SERIES {
            return Err(Error::usage(format!(
                "a series has at most {LONGEST_SERIES} instants; give a later --from, or a longer step"
            )));
        }

        if self.basis.newest(Some(from)).is_none() {
            self.out.note(self.basis.note(Some(from)));
            instants.retain(|&instant| self.basis.newest(Some(instant)).is_some());
        }

        let are_days = instants.iter().all(|instant| instant.is_end_of_day());
        let ty = if are_days {
            Type::Date
        } else {
            Type::Timestamptz
        };
        self.begin(vec![Heading::new("as_of", ty)])?;
        let mut last_null_rows = NullRows::new();
        for instant in instants {
            last_null_rows = self.totals(Some(instant), Some(&instant.as_type(ty)))?;
        }
        Ok(last_null_rows)
    }

    /// A row for each group and amount.
    fn movements(&mut self, from: Ldts, has_opening: bool) -> Result<NullRows> {
        if !has_opening {
            self.out.note(self.basis.note(Some(from)));
        }

        let mut headings = self.group_headings.clone();
        headings.push(Heading::text("sum"));
        headings.extend(["opening", "added", "reversed", "closing", "net"].map(Heading::number));
        self.out.begin(&headings)?;

        let until = self.view.up_to(self.as_of);
        self.query
            .movements(self.view.sight(), Bound::At(from), until, |group| {
                for (name, movement) in self.query.names().zip(&group.amounts) {
                    let cells = [
                        Some(name),
                        has_opening.then_some(movement.opening.as_str()),
                        Some(&movement.added),
                        Some(&movement.reversed),
                        Some(&movement.closing),
                        Some(&movement.net),
                    ];
                    let line: Row = group.values.iter().chain(cells).collect();
                    self.out.row(&line)?;
                }
                Ok(())
            })
    }
}
