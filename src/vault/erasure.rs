//! Erasing a person.

use super::open::Vault;
use crate::engine::{self, Erasure};
use crate::error::Result;
use crate::model::Element;

/// What an erasure has changed, or would change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Erased {
    /// The number of its entry in the ledger.
    pub load_id: i64,
    /// Each table that has changed, with the number of its rows that have.
    pub rows: Vec<(String, u64)>,
    /// Where personal values may be left, each with a remedy. The erasure is whole only if there are none.
    pub notes: Vec<String>,
    /// What it has done in the lake, in words.
    pub lake_notes: Vec<String>,
}

/// Erasing.
impl Vault {
    /// Makes the vault what it would be if the sources had always sent NULL in some people's
    /// `personal` columns. Later batches are treated the same way. This cannot be undone.
    pub fn erase(&self, erasure: &Erasure) -> Result<Erased> {
        let mut report = engine::erase(&self.recalled()?, erasure)?;
        let mut lake_notes = Vec::new();
        if !erasure.dry_run {
            // The lake loses what it can, even if a derived source fails.
            let derived = self.derive_all();
            match self.publish_to_forget() {
                Ok(notes) => lake_notes = notes,
                Err(_) if erasure.lifts => {}
                Err(error) => {
                    let note = format!("personal values may be left in the lake: {error}");
                    report.notes.push(note);
                }
            }

            let entry = report.entry.load_id;
            let mut unfinished = report.notes.clone();
            unfinished.push(format!(
                "entry {entry} has erased, but personal values may be left"
            ));
            let derived = derived.map_err(|error| error.at(unfinished.join("; ")))?;
            report.notes.extend(derived.hidden_changes());
        }

        Ok(Erased {
            load_id: report.entry.load_id.0,
            rows: Vec::from_iter(report.rows),
            notes: report.notes,
            lake_notes,
        })
    }

    /// The names of the parts of a hub's key.
    pub fn key_parts(&self, hub: &str) -> Result<Vec<String>> {
        let hub = self.model().element(hub, "hub", Element::is_hub)?;
        let names = hub.fields.iter().map(|field| field.name.to_string());

        Ok(names.collect())
    }
}
