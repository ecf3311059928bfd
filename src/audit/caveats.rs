//! What an answer must say about the tables that it reads, besides its result.

use super::basis::Basis;
use super::known_at::View;
use crate::answer::Answer;
use crate::engine::derivation;
use crate::engine::restate::describe_gap;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::model::{Element, Model, Source};
use crate::store::gaps;

impl View {
    /// Says which of these tables are incomplete, and where their derived sources do not follow their inputs.
    pub fn note_caveats<'a>(
        &self,
        model: &Model,
        elements: impl IntoIterator<Item = &'a Element>,
        out: &mut dyn Answer,
    ) -> Result<()> {
        // The vault records these only for the present.
        if self.is_of_the_past() {
            return Ok(());
        }

        let elements = Vec::from_iter(elements);
        for gap in gaps::all(&self.txn)? {
            if let Some(element) = elements.iter().find(|element| *element.table == gap.table)
                && let Some(lack) = describe_gap(model, &self.txn, &self.ledger, element, &gap)?
            {
                out.note(lack);
            }
        }
        self.note_derived_sources(model, &elements, out)
    }

    /// Says where a derived source that feeds one of these tables does not follow its inputs.
    pub fn note_derived_sources(
        &self,
        model: &Model,
        elements: &[&Element],
        out: &mut dyn Answer,
    ) -> Result<()> {
        if self.is_of_the_past() {
            return Ok(());
        }

        let feeds_one = |source: &&Source| {
            elements
                .iter()
                .any(|element| element.sources.contains(&source.name))
        };
        for source in model.sources.iter().filter(feeds_one) {
            if let Some(staleness) = derivation::staleness(model, &self.txn, source)? {
                out.note(format!("{}: {staleness}", source.name));
            }
            note_imported_inputs(model, &self.ledger, source, out);
        }
        Ok(())
    }
}

/// An import counts as one load date, its last. So a derived source that has earlier batches lags behind the imported
/// rows between those.
fn note_imported_inputs(model: &Model, ledger: &Ledger, source: &Source, out: &mut dyn Answer) {
    let Some(first_batch) = Basis::of_source(ledger, &source.name).loads().next() else {
        return;
    };

    for table in model.first_inputs(source) {
        if let Some(import) = ledger.import_into(table)
            && first_batch.ldts < import.ldts
        {
            out.note(format!(
                "{}: before {}, it sees the imported changes of {table} only at the load dates of its other inputs",
                source.name, import.ldts
            ));
        }
    }
}
