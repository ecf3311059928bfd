//! Running the rules over a table's staged and held rows, on all threads.

use super::record::Form;
use crate::delta::{self, BatchFacts, Conflict, Outcome, Why};
use crate::error::Result;
use crate::model::Element;
use crate::spill::{Partitions, in_order, sorted_parts};
use crate::stage::Stage;
use crate::store::{Copy, rows::name_key};
use crate::value::Row;

/// Acts on the rules' decisions, on one thread.
pub trait Judge: Send {
    /// May append rows for COPY to `out`.
    fn outcome(&mut self, outcome: &Outcome, out: &mut Vec<u8>) -> Result<()>;
}

/// Uses both sides up. `consume` gets what the judges append in key order, which keeps a B-tree's inserts sequential.
pub fn compare<J: Judge>(
    element: &Element,
    batch: BatchFacts,
    staged: &Partitions,
    held: &Partitions,
    judges: &mut [J],
    consume: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let form = Form::of(element);
    let work = |judge: &mut J, partition, send: &mut dyn FnMut(Vec<u8>) -> Result<()>| {
        sorted_parts(staged, held, partition, &mut |groups| {
            let (mut staged, mut held, mut outcome, mut out) = (Vec::new(), Vec::new(), Outcome::default(), Vec::new());
            for (new, old) in groups {
                staged.clear();
                staged.extend(new.iter().map(|record| form.staged(record)));
                held.clear();
                held.extend(old.iter().map(|record| form.held(record)));
                delta::decide(element, batch, &mut held, &mut staged, &mut outcome);
                judge.outcome(&outcome, &mut out)?;
                if out.len() >= Copy::CHUNK {
                    send(std::mem::replace(&mut out, Vec::with_capacity(Copy::CHUNK + 1024)))?;
                }
            }
            if out.is_empty() { Ok(()) } else { send(out) }
        })
    };
    in_order(judges, work, consume)
}

/// Why a row is bad, for its reader.
pub fn explain(stage: &Stage, element: &Element, conflict: &Conflict) -> String {
    let mut fields = Row::default();
    fields.unpack(conflict.row.fields);
    let (key, name) = (name_key(element, &fields), &element.name);
    let other = conflict.other.map_or("a row in the vault".into(), |other| stage.place(other));
    let order = if element.order.is_some() {
        "give them different values of `order_by`"
    } else {
        "keep one, or give the source an `order_by`"
    };
    match conflict.why {
        Why::TwoVersions => format!("{key} differs from {other}, and `{name}` takes one row for a key; {order}"),
        Why::TwoPartners => format!("{key} and {other} give one driving key of `{name}` two partners; {order}"),
        Why::Repeated => format!(
            "{key} stands at {other} too, and the transactional link `{name}` takes a key once; if rows can repeat, make it a counter link"
        ),
        Why::OtherPayload => format!(
            "{key} is in the transactional link `{name}` already, with other values; if rows can change, make it a counter link"
        ),
        Why::HashCollision => format!(
            "{key} and {other} are different keys of `{name}` with one hash under the model's `hash_keys`; correct one at the source"
        ),
        Why::IncompleteSet => {
            format!("{key} is one set of `{name}` with {other}, which is quarantined; correct that row")
        }
    }
}
