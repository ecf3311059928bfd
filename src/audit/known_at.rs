//! Opening the vault for a question: as it is, or as it was right after an earlier entry.

use crate::error::{Error, Refusal, Result};
use crate::ledger::{Action, Encoding, Entry, Ledger, LoadId};
use crate::model::{Element, Model};
use crate::store::answers::{Sight, StandIns};
use crate::store::schema::Store;
use crate::store::{Bound, Txn, ledger, restated};
use crate::value::Ldts;

/// A transaction, and the ledger that fits what it sees.
pub struct View {
    pub txn: Txn,
    pub ledger: Ledger,
    stand_ins: StandIns,
    /// The whole ledger, if the view is of the past.
    pub(super) today: Option<Ledger>,
    /// The entries that the view does not see.
    pub later_entries: Vec<Entry>,
}

impl View {
    pub fn open(store: &Store, known_at: Option<LoadId>) -> Result<View> {
        let txn = store.read()?;
        let now = ledger::all(&txn, &store.model)?;
        let Some(entry) = known_at else {
            return Ok(View {
                txn,
                ledger: now,
                stand_ins: StandIns::default(),
                today: None,
                later_entries: Vec::new(),
            });
        };

        let Some(then) = now.up_to(entry) else {
            return Err(Error::usage(format!(
                "--known-at: the ledger has no entry {entry}; `rawvault loads` lists them"
            )));
        };

        let later_entries = now.entries[then.entries.len()..].to_vec();
        check_past_is_kept(&store.model, &later_entries)?;

        Ok(View {
            stand_ins: restated::tables_known_at(&store.model, &then, &now),
            txn,
            later_entries,
            ledger: then,
            today: Some(now),
        })
    }

    pub fn sight(&self) -> Sight<'_> {
        self.sight_of(&self.stand_ins)
    }

    /// A sight in the view's transaction, with other stand-ins than the view's.
    pub fn sight_of<'a>(&'a self, stand_ins: &'a StandIns) -> Sight<'a> {
        Sight {
            txn: &self.txn,
            stand_ins,
        }
    }

    /// Refuses a question about tables whose old rows a later entry has deleted or made unreadable.
    pub fn check_has_old_rows<'a>(
        &self,
        elements: impl IntoIterator<Item = &'a Element>,
    ) -> Result<()> {
        for Element { table, .. } in elements {
            let mut later_entries = self.later_entries.iter();
            if let Some(later) = later_entries.rfind(|entry| entry.cuts_off(table)) {
                return Err(nothing_known_before(later, &later.describe_cut(table)));
            }
        }
        Ok(())
    }

    /// Whether it shows the vault as it was after an earlier entry.
    pub fn is_of_the_past(&self) -> bool {
        self.today.is_some()
    }

    /// Refuses a question about a time that has been purged.
    pub fn check_instants<const N: usize>(&self, instants: [Option<Ldts>; N]) -> Result<()> {
        instants
            .into_iter()
            .flatten()
            .try_for_each(|instant| check_not_purged(&self.ledger, instant))
    }

    /// The rows up to an instant, or else all.
    pub fn up_to(&self, instant: Option<Ldts>) -> Bound {
        match instant {
            Some(instant) => Bound::At(instant),
            // `Now` would go by end dates, which are today's.
            None if self.today.is_some() => Bound::At(Ldts::OPEN),
            None => Bound::Now,
        }
    }
}

pub fn check_not_purged(ledger: &Ledger, instant: Ldts) -> Result<()> {
    if let Some((entry, purge)) = ledger.purge()
        && instant < purge.before
    {
        let message = format!(
            "{} lies before {}, and the purge of entry {entry} has taken all earlier history; \
             ask about a later time",
            instant.as_instant_or_day(),
            purge.before
        );
        return Err(Refusal::Unanswerable(message).into());
    }
    Ok(())
}

/// Refuses to look back past an entry that has removed rows without keeping them.
fn check_past_is_kept(model: &Model, later_entries: &[Entry]) -> Result<()> {
    if let Some(later) = later_entries.iter().rfind(|entry| has_lost_rows(entry)) {
        let why = "has changed history before the vault kept the old rows";
        return Err(nothing_known_before(later, why));
    }

    let is_removal = |entry: &&Entry| {
        let mut elements = model.elements.iter();
        entry.purge.is_some() || elements.any(|element| entry.drops(&element.table))
    };
    if let Some(later) = later_entries.iter().rfind(is_removal) {
        let why = format!("is {}, which has kept no old rows", later.describe_action());
        return Err(nothing_known_before(later, &why));
    }
    Ok(())
}

fn nothing_known_before(entry: &Entry, why: &str) -> Error {
    let entry = entry.load_id;
    let message = format!(
        "entry {entry} {why}, so nothing earlier can be shown; give --known-at {entry} or a later one"
    );
    Refusal::Unanswerable(message).into()
}

/// An undo or a backfill in a vault of format 1 kept no record of the rows that it removed.
fn has_lost_rows(entry: &Entry) -> bool {
    entry.encoding == Encoding::ONE && entry.action != Action::Load
}
