//! The closes of a vault, and what has happened to their days since.

use super::known_at::View;
use crate::answer::{Answer, Heading, Precision};
use crate::engine::closed_periods;
use crate::error::{Error, Refusal, Result};
use crate::ledger::{self, Close, ClosedDays, LoadId};
use crate::model::{Element, Model};
use crate::store::answers::StandIns;
use crate::store::answers::closed::{AT_BASELINES, ComparedDays, SinceClose};
use crate::store::answers::terms::Terms;
use crate::store::schema::Store;
use crate::value::number::is_same_amount;
use crate::value::{Row, Type};

/// Where a close's totals stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TotalColumns {
    /// In one phrase, so that the columns are the same for every vault.
    One,
    /// In a column for each measure.
    ForEach,
}

/// A line for each close, reopening and acceptance of one link, or of all.
pub fn closes(
    store: &Store,
    link: Option<&str>,
    columns: TotalColumns,
    out: &mut dyn Answer,
) -> Result<()> {
    let find = |name| {
        store
            .model
            .element(name, "counter or transactional link", Element::has_facts)
    };
    let link = link.map(find).transpose()?;
    let view = View::open(store, None)?;

    let mut closes = ledger::closes(&view.ledger.entries);
    closes.retain(|close| link.is_none_or(|link| *link.table == close.closing.table));
    let names = names_of_totals(&closes);

    let mut headings = vec![
        Heading::number("entry"),
        Heading::text("table"),
        Heading::text("action"),
        Heading::new("was_through", Type::Date),
        Heading::new("through", Type::Date),
        Heading::amount("records_changed", Precision::Exact),
    ];
    match columns {
        TotalColumns::One => headings.push(Heading::text("totals")),
        TotalColumns::ForEach => {
            for name in &names {
                headings.push(Heading::amount(name, Precision::Exact));
            }
        }
    }
    headings.extend([
        Heading::text("reason"),
        Heading::text("run_by"),
        Heading::new("run_at", Type::Timestamptz),
    ]);
    out.begin(&headings)?;

    for close in closes {
        let Close {
            entry,
            closing,
            was_through,
        } = close;
        let records = records_changed(&store.model, &view, close)?;

        let mut line = Row::from_iter([
            Some(entry.load_id.to_string()),
            Some(closing.table.clone()),
            Some(close.kind().into()),
            was_through.map(String::from),
            Some(closing.through.clone()),
            records.map(|records| records.to_string()),
        ]);
        match columns {
            TotalColumns::One => line.push(Some(&closing.describe_totals())),
            TotalColumns::ForEach => names.iter().for_each(|name| line.push(closing.total(name))),
        }
        line.push(entry.reason.as_deref());
        line.push(entry.run_by.as_deref());
        line.push(Some(&entry.started_at.in_whole_seconds().to_string()));
        out.row(&line)?;
    }
    Ok(())
}

fn names_of_totals<'a>(closes: &[Close<'a>]) -> Vec<&'a str> {
    let mut names = Vec::new();

    for (name, _) in closes.iter().flat_map(|close| &close.closing.totals) {
        if !names.contains(&name.as_str()) {
            names.push(name.as_str());
        }
    }
    names
}

/// How many records of a close's days have come or gone. There is no number if the link, its date or its old rows are gone.
fn records_changed(model: &Model, view: &View, close: Close) -> Result<Option<u64>> {
    let table = &close.closing.table;
    let Some(element) = model.element_of_table(table) else {
        return Ok(None);
    };
    let terms = &Terms { model, element };
    let days = ClosedDays::of_close(&view.ledger, table, close.entry.load_id);

    match (&days, terms.period_test(close.closing)) {
        (Ok(days), Ok(_)) => view.since_close(terms, days).changed_records().map(Some),
        _ => Ok(None),
    }
}

/// What closed days are compared with.
#[derive(Clone, Copy, Debug)]
pub enum Baselines {
    /// Each day with its own close, or with the last acceptance since.
    Standing,
    /// All days of the close in this entry with that close.
    OfClose(LoadId),
    /// Each day with the first close that closed it.
    Ever,
}

impl View {
    pub fn closed_days(&self, link: &Element, baselines: Baselines) -> Result<ClosedDays<'_>> {
        let Element { table, name, .. } = link;
        let never_closed = || {
            format!("{table} was never closed; `rawvault close {name} --through DATE` does that")
        };

        let days = match baselines {
            Baselines::Standing => {
                ClosedDays::standing(&self.ledger, table).ok_or_else(never_closed)
            }
            Baselines::OfClose(entry) => ClosedDays::of_close(&self.ledger, table, entry),
            Baselines::Ever => ClosedDays::ever(&self.ledger, table).ok_or_else(never_closed),
        };
        let days = days.map_err(Error::usage)?;

        if matches!(baselines, Baselines::Standing)
            && let Some(entry) = days.lost_changes
        {
            let message = format!(
                "entry {} {}, so its changes cannot be shown; `rawvault closes` has the closed totals",
                entry.load_id,
                entry.describe_cut(table)
            );
            return Err(Refusal::Unanswerable(message).into());
        }
        Ok(days)
    }

    /// Stands in for a link as its closed days differ from their baselines, and says what that comparison rests on.
    pub fn look_since_close(
        &self,
        terms: &Terms,
        days: &ClosedDays,
        compared: ComparedDays,
        out: &mut dyn Answer,
    ) -> Result<StandIns> {
        let closing = days.close.closing;
        let stand_ins = self.since_close(terms, days).stand_ins(compared)?;
        self.note_close(terms, days, out)?;

        // The rows at the baseline should still give the totals that the close has recorded.
        if days.gives_recorded_totals {
            let at_close =
                closed_periods::totals(self.sight_of(&stand_ins), terms, closing, AT_BASELINES)?;
            let differs = |(name, total): &(String, String)| {
                closing
                    .total(name)
                    .is_some_and(|recorded| !is_same_amount(recorded, total))
            };
            if at_close.iter().any(differs) {
                out.note(format!(
                    "the close in entry {} has recorded {}, which its rows no longer give: a measure has changed, \
                     or rows were edited by hand",
                    days.close.entry.load_id,
                    closing.describe_totals()
                ));
            }
        }
        Ok(stand_ins)
    }

    /// Says which close an answer rests on, and which rows no close covers.
    pub fn note_close(&self, terms: &Terms, days: &ClosedDays, out: &mut dyn Answer) -> Result<()> {
        let Close { entry, closing, .. } = days.close;
        let undated = closed_periods::undated_rows(self.sight(), terms, closing, self.up_to(None))?;

        out.note(format!(
            "{} was closed through {} by entry {}",
            closing.table, closing.through, entry.load_id
        ));
        if let Some(note) = undated {
            out.note(note);
        }
        Ok(())
    }

    pub fn since_close<'a>(&'a self, terms: &'a Terms, days: &'a ClosedDays) -> SinceClose<'a> {
        SinceClose {
            txn: &self.txn,
            terms,
            days,
            seen: &self.ledger,
            today: self.today.as_ref().unwrap_or(&self.ledger),
        }
    }
}
