//! How the standing loads of a batch's date differ from it in the rules that they were loaded by.

use super::load_one::Arrival;
use crate::error::{Refusal, Result};
use crate::journal::{Description, read_header};
use crate::ledger::{Coverage, Ledger, LoadId};
use crate::model::Source;
use crate::store::Txn;

#[derive(Default)]
pub struct Rivals {
    /// The batch replaces a load with other rules, such as a delta that was loaded as a snapshot.
    /// The same rows are then no retry.
    pub is_corrected_by_the_model: bool,
    /// The loads whose recorded scopes cannot be compared with the batch's.
    pub scoped_otherwise: Vec<LoadId>,
}

impl Rivals {
    pub fn find(
        txn: &Txn,
        ledger: &Ledger,
        arrival: &Arrival,
        coverage: &Coverage,
    ) -> Result<Self> {
        let source = arrival.reader.source;
        let replaces = arrival.batch.replaces && !source.is_derived();
        let mut rivals = Rivals::default();
        if !replaces && !source.has_scopes() && source.window_column().is_none() {
            return Ok(rivals);
        }

        // A date may have thousands of scopes. If the rules have changed within it, its first load shows that.
        let of_date = ledger
            .batches()
            .filter(|(load, _)| load.ldts == arrival.ldts);
        let looked_at = of_date.take(if replaces { usize::MAX } else { 1 });

        let today = Description::new(source, Vec::new(), coverage, None);
        for (load, journal) in looked_at {
            let then = match read_header(txn, journal) {
                // A damaged batch may be the very one that is replaced.
                Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => continue,
                header => header?.description,
            };

            rivals.is_corrected_by_the_model |= replaces && then.rules() != today.rules();

            // A new type may spell a scope differently, as `07` becomes `7`. A correction must find its load even so.
            let may_be_respelled = replaces && !has_todays_scope_types(source, &then);
            if may_be_respelled || !has_todays_scope_columns(source, &then) {
                rivals.scoped_otherwise.push(load.load_id);
            }
        }
        Ok(rivals)
    }
}

fn has_todays_scope_columns(source: &Source, then: &Description) -> bool {
    let names = then.scope.iter().chain(&then.window);
    let columns = names.map(|name| source.column_once_named(name));
    let period_length = then.periods.as_ref().map(|periods| periods.each);

    columns.eq(source.coverage_columns().map(Some)) && period_length == source.period_length()
}

fn has_todays_scope_types(source: &Source, then: &Description) -> bool {
    then.columns.iter().all(|stored| {
        let today = source.column_once_named(&stored.name);
        let covering = source
            .coverage_columns()
            .find(|&column| Some(column) == today);
        covering.is_none_or(|column| source.columns[column].ty.to_string() == stored.ty)
    })
}
