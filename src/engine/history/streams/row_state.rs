//! What is known of one row of a change stream, as the batches pass.

use std::collections::HashMap;
use std::sync::Arc;

use super::collect::Fact;
use crate::engine::history::batches::Batches;
use crate::engine::history::request::TableIndex;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::BatchIndex;
use crate::model::Source;
use crate::rules::events::{Event, Known};
use crate::rules::placeholders::LastValues;
use crate::rules::positions;
use crate::spill::Writer;
use crate::store::positions::PositionRow;
use crate::value::packing::{Unpacker, put_serialized};
use crate::value::{Ldts, Line, UNCHANGED};

/// A fact as it was filed.
pub struct FiledFact<'r> {
    pub batch: BatchIndex,
    /// Its row's place among those that are followed together.
    pub row: usize,
    pub fact: Fact<'r>,
    pub packed_line: &'r [u8],
}

/// What the batches so far have left of one row of the source.
#[derive(Default)]
pub struct RowState {
    pub row: HashKey,
    /// What each batch has left for later ones to know, in the order of history.
    pub left: Vec<Left>,
    /// The last batch that has named the row.
    pub seen_in: BatchIndex,
    /// The last batch in which an event of it has counted.
    pub touched_in: Option<BatchIndex>,
    /// The positions at which a batch has left it deleted.
    pub deleted_at: Vec<Vec<u8>>,
    pub held: Vec<HeldKey>,
}

pub struct Left {
    ldts: Ldts,
    ordered_by: Arc<str>,
    known: Known,
}

/// A key that the row has given to a table, and that may still be live there.
pub struct HeldKey {
    pub table: TableIndex,
    pub group: HashKey,
    pub key: HashKey,
    pub staged_in: Option<BatchIndex>,
}

impl<'r> FiledFact<'r> {
    pub fn read(row: usize, body: &'r [u8]) -> Self {
        let mut body = Unpacker::new(body);
        let (batch, fact) = body.deserialized();
        FiledFact {
            batch,
            row,
            fact,
            packed_line: body.rest(),
        }
    }

    pub fn line(&self) -> Line {
        let mut line = Line::default();
        line.unpack(self.packed_line);
        line
    }

    pub fn event(&self, batches: &Batches) -> Option<Event> {
        let Fact::Event(filed) = self.fact else {
            return None;
        };
        Some(Event::new(
            batches.source_at(self.batch),
            self.line(),
            filed,
        ))
    }
}

impl RowState {
    pub fn known_in(&self, batches: &Batches, batch: BatchIndex) -> Known {
        let mut left = self.left.iter();
        let newest = left.rfind(|left| batches.sees_position(batch, left.ldts, &left.ordered_by));

        newest.map_or_else(Known::default, |left| left.known.clone())
    }

    pub fn add_given(&mut self, given: &PositionRow) {
        let known = Known {
            position: given.position.into(),
            carried: String::new(),
        };
        self.left.push(Left {
            ldts: Ldts(given.ldts),
            ordered_by: given.ordered_by.into(),
            known,
        });
    }

    /// Remembers the row's position. One that a purge has given for the same batch stays.
    pub fn add_known(
        &mut self,
        batches: &Batches,
        batch: BatchIndex,
        position: &[u8],
        carried: &str,
    ) {
        let rules = batches.rules_at(batch);
        let ldts = batches.list[batch].load.ldts;

        if let Some(given) = self.left.iter_mut().find(|left| left.ldts == ldts) {
            given.known.carried = carried.into();
        } else if positions::are_kept_for_rows(rules.source()) {
            let known = Known {
                position: position.into(),
                carried: carried.into(),
            };
            self.left.push(Left {
                ldts,
                ordered_by: rules.ordered_by.clone(),
                known,
            });
        }
    }

    /// Files its positions for the table `positions`, if they are wanted there.
    pub fn file_positions(
        &self,
        batches: &Batches,
        source: &Source,
        positions: &mut Writer,
    ) -> Result<()> {
        let wanted_rows = batches.request.stream_rows.get(&*source.name);
        if !wanted_rows.is_some_and(|rows| rows.includes(&self.row)) {
            return Ok(());
        }

        for Left {
            ldts,
            ordered_by,
            known,
        } in &self.left
        {
            let row = PositionRow {
                source: source.first_name(),
                table: "",
                ordered_by,
                ldts: ldts.0,
                position: &known.position,
                carried: &known.carried,
            };
            positions.push(&self.row, |out| put_serialized(&row, out))?;
        }
        Ok(())
    }

    /// Takes in what snapshots, deltas and given rows have said of the row since its last events.
    pub fn take_earlier_facts(
        &mut self,
        batches: &Batches,
        facts: &[FiledFact],
        last_values: &mut HashMap<HashKey, LastValues>,
    ) {
        for filed in facts {
            match filed.fact {
                Fact::Holds { table, group, key } => {
                    self.hold(table, HashKey(group), HashKey(key), None)
                }
                Fact::Values {
                    seen_in, is_live, ..
                } => {
                    let source = batches.source_at(filed.batch);
                    let last = last_values
                        .entry(self.row)
                        .or_insert_with(|| LastValues::unknown(source));
                    let line = filed.line();
                    let values = line.row.iter().zip(last.values.iter());
                    let newest =
                        values.map(|(new, old)| if new == Some(UNCHANGED) { old } else { new });

                    *last = LastValues {
                        values: newest.collect(),
                        is_live,
                        is_ahead: false,
                    };
                    self.seen_in = seen_in;
                }
                Fact::Given(_) | Fact::Event(_) => {}
            }
        }
    }

    pub fn hold(
        &mut self,
        table: TableIndex,
        group: HashKey,
        key: HashKey,
        staged_in: Option<BatchIndex>,
    ) {
        self.held
            .retain(|held| (held.table, held.key) != (table, key));
        self.held.push(HeldKey {
            table,
            group,
            key,
            staged_in,
        });
    }
}
