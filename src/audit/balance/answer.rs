//! Answering a balance: at one instant, as a roll-forward between two, or as a series.

use std::collections::BTreeSet;

use super::grouping::{AS_OF, Across, Grouping};
use super::notes;
use super::pivot::Pivot;
use super::question::Balance;
use super::table::{Figures, Key, Layout, Sum, Table};
use crate::answer::{Answer, Heading};
use crate::audit::arguments::{check_order, explain_division_by_zero, note_undecided};
use crate::audit::basis::Basis;
use crate::audit::known_at::View;
use crate::audit::started::check_started;
use crate::error::{Error, Result};
use crate::ledger::ClosedDays;
use crate::model::Element;
use crate::rules::series;
use crate::store::Bound;
use crate::store::answers::Sight;
use crate::store::answers::balance::{Movement, NullRows, Opening, Query};
use crate::store::answers::closed::{AT_BASELINES, ComparedDays};
use crate::store::answers::terms::{Formula, Terms};
use crate::store::schema::Store;
use crate::value::time::DAY;
use crate::value::{Ldts, Row, Type};

/// Each instant of a series is a query of its own.
const LONGEST_SERIES: usize = 4000;

pub fn balance(store: &Store, question: &Balance, out: &mut dyn Answer) -> Result<()> {
    let model = &store.model;
    let element = find_element(store, &question.element)?;
    let terms = &Terms { model, element };

    let amounts = terms.amounts(&question.sums)?;
    let grouping = Grouping::of(terms, question, &amounts)?;
    let is_series = question.every.is_some() || grouping.across == Some(Across::Instants);
    check_options(question, is_series, grouping.across)?;

    let mut conditions = terms.conditions(&question.conditions)?;
    let mut undecided = terms.undecided(&conditions);

    let view = &View::open(store, question.known_at)?;
    view.check_instants([question.from, question.as_of])?;

    // Under --since-close only the closed days count, and the link is seen as it differs from their baselines.
    let closed_days = question
        .baselines
        .map(|baselines| view.closed_days(element, baselines))
        .transpose()?;
    let mut since_close = None;
    if let Some(days) = &closed_days {
        let is_closed = terms.period_test(days.close.closing)?.condition;
        if let Some(undecided) = &mut undecided {
            undecided.push(is_closed.clone());
        }
        conditions.push(is_closed);
        since_close = Some(view.look_since_close(terms, days, ComparedDays::Closed, out)?);
    }
    let sight = since_close
        .as_ref()
        .map_or(view.sight(), |stand_ins| view.sight_of(stand_ins));
    check_started(&view.ledger, element, question.from.or(question.as_of))?;

    // A pivot ranks whole lines, and not their cells.
    let is_pivot = grouping.across.is_some();
    let query = Query {
        element,
        groups: grouping.formulas(),
        amounts,
        conditions,
        top: if is_pivot { None } else { question.top },
        summary: None,
    };
    view.check_has_old_rows(tables_read(&query))?;
    view.note_caveats(model, tables_read(&query), out)?;
    notes::untracked_columns(&query, out);

    let mut writer = Writer {
        question,
        terms,
        view,
        sight,
        query: &query.by_summary(model, sight)?,
        grouping,
        undecided,
        basis: Basis::of_table(&view.ledger, &element.table),
        out,
    };
    writer
        .write(is_series, closed_days.as_ref())
        .map_err(explain_division_by_zero)
}

/// The satellites whose attributes the question names, and the table that it sums.
fn tables_read<'a>(query: &'a Query) -> impl Iterator<Item = &'a Element> {
    query.satellites().into_iter().chain([query.element])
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

fn check_options(question: &Balance, is_series: bool, across: Option<Across>) -> Result<()> {
    let has_instants = question.from.is_some() || question.as_of.is_some();
    let is_since_close = question.baselines.is_some();

    if question.across.is_some() && (is_since_close || (question.from.is_some() && !is_series)) {
        return Err(Error::usage(
            "a roll-forward has its own columns; give --by in place of --across",
        ));
    }
    if is_series && question.top.is_some() && matches!(across, Some(Across::Group(_))) {
        return Err(Error::usage(
            "--top cannot rank the lines of several instants; give --across as_of, or leave --every out",
        ));
    }
    if is_since_close && (has_instants || is_series) {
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

struct Writer<'a> {
    question: &'a Balance,
    terms: &'a Terms<'a>,
    view: &'a View,
    sight: Sight<'a>,
    query: &'a Query<'a>,
    grouping: Grouping,
    /// The conditions for the rows of which `--where` is NULL.
    undecided: Option<Vec<Formula>>,
    basis: Basis<'a>,
    out: &'a mut dyn Answer,
}

/// A state whose sums are shown.
struct State {
    bound: Bound,
    /// In a series, its instant.
    label: Option<String>,
}

impl Writer<'_> {
    fn write(&mut self, is_series: bool, closed_days: Option<&ClosedDays>) -> Result<()> {
        let Balance { from, as_of, .. } = *self.question;
        let ledger = &self.view.ledger;
        self.basis.check_has_load(as_of)?;

        let instants = if is_series {
            self.instants()?
        } else {
            Vec::new()
        };
        let first = instants.first().copied().or(from).or(as_of);
        let model = self.terms.model;
        notes::basis(model, ledger, self.query.element, as_of, self.out);
        for satellite in self.query.satellites() {
            notes::basis(model, ledger, satellite, as_of, self.out);
            notes::late_satellite(ledger, satellite, first, as_of, self.out)?;
        }

        let null_rows = match (closed_days, from) {
            _ if is_series => self.series(&instants),
            (Some(_), _) if self.question.is_at_close => self.at(AT_BASELINES),
            (Some(days), _) => self.since_close(days),
            (None, Some(from)) => self.since_instant(from),
            (None, None) => self.at(self.view.up_to(as_of)),
        }?;
        notes::null_amounts(self.query, null_rows, self.out);

        if self.question.has_totals && self.question.top.is_some() {
            self.out
                .note("--totals adds up only the lines that --top has left".into());
        }
        Ok(())
    }

    fn at(&mut self, bound: Bound) -> Result<NullRows> {
        self.totals(None, &[State { bound, label: None }])
    }

    fn series(&mut self, instants: &[Ldts]) -> Result<NullRows> {
        let are_days = instants.iter().all(|instant| instant.is_end_of_day());
        let ty = if are_days {
            Type::Date
        } else {
            Type::Timestamptz
        };
        let state = |&instant: &Ldts| State {
            bound: Bound::At(instant),
            label: Some(instant.as_type(ty)),
        };
        let key = Key {
            heading: Heading::new(AS_OF, ty),
            separates_totals: true,
        };

        self.totals(Some(key), &Vec::from_iter(instants.iter().map(state)))
    }

    /// The instants of the series for which the table has had a load.
    fn instants(&mut self) -> Result<Vec<Ldts>> {
        let Balance {
            from, as_of, every, ..
        } = *self.question;

        let mut instants: Vec<Ldts> = match every.zip(from) {
            Some((every, from)) => {
                let newest = self.all_load_dates().pop_last().unwrap_or(from);
                let to = as_of.unwrap_or(newest.end_of_day().max(from));
                series::instants(every, from, to)
                    .take(LONGEST_SERIES + 1)
                    .collect()
            }
            None => {
                let within_import = [from, as_of].into_iter().flatten().filter(|&end| {
                    let newest = self.basis.newest(Some(end));
                    newest.is_some_and(|load| end < load.ldts)
                });
                let dates: BTreeSet<Ldts> = within_import.chain(self.load_dates()).collect();
                dates.into_iter().collect()
            }
        };
        if instants.len() > LONGEST_SERIES {
            return Err(Error::usage(format!(
                "a series has at most {LONGEST_SERIES} instants; give a later --from, or a longer step"
            )));
        }

        if from.is_some() && self.basis.newest(from).is_none() {
            self.out.note(self.basis.note(from));
            instants.retain(|&instant| self.basis.newest(Some(instant)).is_some());
        }
        Ok(instants)
    }

    /// The load dates of all tables that the question reads.
    fn all_load_dates(&self) -> BTreeSet<Ldts> {
        let ledger = &self.view.ledger;
        let loads = tables_read(self.query)
            .flat_map(|element| Basis::of_table(ledger, &element.table).loads());

        loads.map(|load| load.ldts).collect()
    }

    /// The dates of the loads that the states from `--from` to `--to` rest on. If all are midnights, they stand for their days.
    fn load_dates(&self) -> Vec<Ldts> {
        let Balance { from, as_of, .. } = *self.question;
        let all_dates = self.all_load_dates();
        let first = from.and_then(|from| all_dates.range(..=from).last().copied());

        let mut dates = Vec::from_iter(all_dates);
        dates.retain(|&date| Some(date) >= first && as_of.is_none_or(|to| date <= to));
        dates.retain(|&date| self.basis.newest(Some(date)).is_some());

        // Nothing is known of the time before a purge's date.
        if let Some((_, purge)) = self.view.ledger.purge() {
            for date in &mut dates {
                *date = purge.before.max(*date);
            }
        }
        dates.dedup();

        if dates.iter().all(|date| date.0 % DAY == 0) {
            return dates.into_iter().map(Ldts::end_of_day).collect();
        }
        dates
    }

    /// A line for each state and group. `instant` is the key that tells several states apart.
    fn totals(&mut self, instant: Option<Key>, states: &[State]) -> Result<NullRows> {
        self.note_undecided(states.iter().map(|state| state.bound))?;

        let first_group = usize::from(instant.is_some());
        let layout = Layout {
            keys: instant.into_iter().chain(self.grouping.keys()).collect(),
            sums: Sum::all_of(&self.query.amounts),
            figures: Figures::Total,
        };
        let query = self.query;
        let sight = self.sight;
        let question = self.question;
        let read = |add: &mut dyn FnMut(&Row, &Row) -> Result<()>| {
            let mut null_rows = NullRows::new();
            for State { bound, label } in states {
                null_rows = query.totals(sight, *bound, |group| {
                    let instant = label.iter().map(|label| Some(label.as_str()));
                    let keys = instant.chain(group.values.iter());
                    add(&keys.collect(), &group.figures)
                })?;
            }
            Ok::<_, Error>(null_rows)
        };

        let mut pivot = match self.grouping.across {
            None => {
                let mut table = Table::begin(layout, question.has_totals, self.out)?;
                let null_rows = read(&mut |keys, figures| table.add(keys, figures))?;
                table.finish()?;
                return Ok(null_rows);
            }
            Some(Across::Group(place)) => Pivot::new(layout, first_group + place),
            Some(Across::Instants) => {
                let mut pivot = Pivot::new(layout, 0);
                for state in states {
                    pivot.add_column(state.label.as_deref())?;
                }
                pivot
            }
        };
        let null_rows = read(&mut |keys, figures| pivot.add(keys, figures))?;
        pivot.write(question.top, question.has_totals, self.out)?;
        Ok(null_rows)
    }

    fn since_instant(&mut self, from: Ldts) -> Result<NullRows> {
        let has_opening = self.basis.newest(Some(from)).is_some();
        if !has_opening {
            self.out.note(self.basis.note(Some(from)));
        }

        let from = Bound::At(from);
        self.note_undecided([from, self.view.up_to(self.question.as_of)])?;
        self.movements(from, &[Opening::as_of(from)], has_opening)
    }

    fn since_close(&mut self, days: &ClosedDays) -> Result<NullRows> {
        let satellites = self.query.satellites();
        for satellite in &satellites {
            notes::satellite_after_close(&self.view.ledger, satellite, days, self.out);
        }
        let mut openings = Vec::new();
        if !satellites.is_empty() {
            openings = self
                .view
                .since_close(self.terms, days)
                .openings(&satellites)?;
        }

        self.note_undecided([self.view.up_to(None)])?;
        self.movements(AT_BASELINES, &openings, true)
    }

    /// Writes a roll-forward. If it starts before the first load, its opening is NULL, since nothing is known of that time.
    fn movements(
        &mut self,
        from: Bound,
        openings: &[Opening],
        has_opening: bool,
    ) -> Result<NullRows> {
        let movements = self.query.movement_figures();
        let names = movements
            .iter()
            .map(|figure| figure.name().into())
            .collect();
        let layout = Layout {
            keys: self.grouping.keys(),
            sums: Sum::all_of(&self.query.amounts),
            figures: if self.question.is_wide {
                Figures::Wide(names)
            } else {
                Figures::Stacked(names)
            },
        };
        let mut table = Table::begin(layout, self.question.has_totals, self.out)?;

        let until = self.view.up_to(self.question.as_of);
        let null_rows = self
            .query
            .movements(self.sight, from, until, openings, |group| {
                let figures = group.figures.iter().zip(movements.iter().cycle());
                let known = figures.map(|(figure, &movement)| {
                    let is_known = has_opening || movement != Movement::Opening;
                    if is_known { figure } else { None }
                });
                table.add(&group.values, &known.collect())
            })?;
        table.finish()?;
        Ok(null_rows)
    }

    /// Counts the rows that a NULL leaves out, in the state that has the most of them.
    fn note_undecided(&mut self, states: impl IntoIterator<Item = Bound>) -> Result<()> {
        let Some(conditions) = &self.undecided else {
            return Ok(());
        };

        let mut most_rows = 0;
        for state in states {
            let rows = Query::count(self.terms, conditions.clone(), self.sight, state)?;
            most_rows = most_rows.max(rows);
        }
        note_undecided(most_rows, self.out);
        Ok(())
    }
}
