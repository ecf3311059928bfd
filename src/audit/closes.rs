//! The closes of a vault, and what has happened to their days since.

use super::known_at::View;
use crate::answer::{Answer, Heading};
use crate::engine::closed_periods;
use crate::error::{Error, Result};
use crate::ledger::{self, Close, ClosedDays, LoadId};
use crate::model::{Element, Model};
use crate::store::Bound;
use crate::store::answers::closed::{ComparedDays, SinceClose};
use crate::store::answers::terms::{Formula, Terms};
use crate::store::schema::Store;
use crate::value::{Ldts, Row, Type};

/// A line for each close, reopening and acceptance of one link, or of all.
pub fn closes(store: &Store, link: Option<&str>, out: &mut dyn Answer) -> Result<()> {
    let find = |name| {
        store
            .model
            .element(name, "counter or transactional link", Element::has_facts)
    };
    let link = link.map(find).transpose()?;
    let view = View::open(store, None)?;

    out.begin(&[
        Heading::number("entry"),
        Heading::text("table"),
        Heading::text("action"),
        Heading::new("was_through", Type::Date),
        Heading::new("through", Type::Date),
        Heading::number("records_changed"),
        Heading::text("totals"),
        Heading::text("reason"),
        Heading::text("run_by"),
        Heading::new("run_at", Type::Timestamptz),
    ])?;

    for close in ledger::closes(&view.ledger.entries) {
        let Close {
            entry,
            closing,
            was_through,
        } = close;
        if link.is_some_and(|link| *link.table != closing.table) {
            continue;
        }

        let records = records_changed(&store.model, &view, close)?;
        out.row(&Row::from_iter([
            Some(entry.load_id.to_string()),
            Some(closing.table.clone()),
            Some(close.kind().into()),
            was_through.map(String::from),
            Some(closing.through.clone()),
            records.map(|records| records.to_string()),
            Some(closing.describe_totals()),
            entry.reason.clone(),
            entry.run_by.clone(),
            Some(entry.started_at.to_string()),
        ]))?;
    }
    Ok(())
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

impl View {
    /// From now on, the link is seen against the close in this entry, or else each day against its own baseline.
    /// Returns the condition that a row lies in the closed period.
    pub fn look_since_close(
        &mut self,
        terms: &Terms,
        close: Option<LoadId>,
        compared: ComparedDays,
        out: &mut dyn Answer,
    ) -> Result<Formula> {
        let Element { table, name, .. } = terms.element;
        let days = match close {
            Some(entry) => ClosedDays::of_close(&self.ledger, table, entry),
            None => ClosedDays::standing(&self.ledger, table).ok_or_else(|| {
                format!(
                    "{table} was never closed; `rawvault close {name} --through DATE` does that"
                )
            }),
        };
        let days = days.map_err(Error::usage)?;
        let Close { entry, closing, .. } = days.close;
        let period = terms.period_test(closing)?;

        self.stand_ins = self.since_close(terms, &days).stand_ins(compared)?;
        out.note(format!(
            "{table} was closed through {} by entry {}",
            closing.through, entry.load_id
        ));

        if days.gives_recorded_totals {
            let at_close =
                closed_periods::totals(self.sight(), terms, closing, Bound::At(Ldts::GHOST))?;
            let differs = |(name, recorded): &(String, String)| {
                at_close
                    .iter()
                    .any(|(own_name, total)| own_name == name && total != recorded)
            };
            if closing.totals.iter().any(differs) {
                out.note(format!(
                    "the close has recorded {}, which its rows no longer give: a measure has changed, \
                     or rows were edited by hand",
                    closing.describe_totals()
                ));
            }
        }
        Ok(period.condition)
    }

    fn since_close<'a>(&'a self, terms: &'a Terms, days: &'a ClosedDays) -> SinceClose<'a> {
        SinceClose {
            txn: &self.txn,
            terms,
            days,
            seen: &self.ledger,
            today: self.today.as_ref().unwrap_or(&self.ledger),
        }
    }
}
