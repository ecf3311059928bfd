//! Gathering the values for the cells that say "as before".

use std::collections::HashSet;

use super::last_values;
use crate::engine::pipeline::context::LoadContext;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::{ColumnIndex, Origin};
use crate::rules::carried::{self, Carried, always_carried};
use crate::rules::cdc::EventKind;
use crate::rules::events::{self, Sequence};
use crate::rules::placeholders::{LastValues, OldKeys, has_placeholder};
use crate::rules::positions::position;
use crate::store::positions::Positions;
use crate::value::Row;

pub struct Filling<'a> {
    context: &'a LoadContext<'a>,
    positions: Option<&'a Positions<'a>>,
    carried_columns: Vec<ColumnIndex>,
}

/// Where the values may come from.
#[derive(Default)]
struct Sources {
    /// The identities of the rows to look up in the tables.
    identities: Vec<Row>,
    carried: Vec<(HashKey, Carried)>,
    old_keys: OldKeys,
}

impl<'a> Filling<'a> {
    pub fn new(context: &'a LoadContext<'a>, positions: Option<&'a Positions<'a>>) -> Option<Self> {
        let source = context.source();

        source.has_placeholders().then(|| Filling {
            context,
            positions,
            carried_columns: always_carried(context.engine.model(), source),
        })
    }

    /// Fills the sequences' cells, and sets what each of them carries on to later batches.
    /// Returns the stale events that have a value which a later event should have taken.
    pub fn fill(
        &self,
        sequences: &mut [Sequence],
        key_changes: &HashSet<Vec<u8>>,
    ) -> Result<Vec<Origin>> {
        let source = self.context.source();

        let mut sources = self.sources_in_batch(sequences, key_changes);
        self.add_earlier_old_keys(key_changes, &mut sources)?;

        let mut last = last_values::read(self.context, &sources.identities, sequences)?;
        for (row, carried) in sources.carried {
            carried.add_to(
                source,
                last.entry(row)
                    .or_insert_with(|| LastValues::unknown(source)),
            );
        }

        let mut overtaken = Vec::new();
        for sequence in sequences.iter() {
            overtaken.extend(carried::overtaken_events(
                source,
                sequence,
                last.get(&sequence.row),
            ));
        }

        carried::fill(
            source,
            &self.carried_columns,
            sequences,
            &sources.old_keys,
            &mut last,
        );
        Ok(overtaken)
    }

    fn sources_in_batch(&self, sequences: &[Sequence], key_changes: &HashSet<Vec<u8>>) -> Sources {
        let source = self.context.source();
        let mut sources = Sources::default();

        for sequence in sequences {
            let carried = Carried::read(&sequence.known.carried);
            sources
                .carried
                .extend(carried.map(|values| (sequence.row, values)));

            let mut needing_values = carried::suspect_events(source, sequence)
                .first()
                .map(|(event, _)| &event.line);
            for event in sequence.events.iter().chain(&sequence.quarantined) {
                let position = position(&source.rules.order, &event.order);
                let is_old_key = event.kind == EventKind::Delete && key_changes.contains(position);

                if is_old_key && self.pairs_by_position() {
                    sources.old_keys.add(position, sequence.row);
                }
                if is_old_key || (event.kind == EventKind::Upsert && has_placeholder(&event.line)) {
                    needing_values = Some(&event.line);
                }
            }
            sources
                .identities
                .extend(needing_values.map(|line| events::identity(source, line)));
        }

        sources
    }

    /// Adds the old keys of the key changes whose deletion was in an earlier batch.
    fn add_earlier_old_keys(
        &self,
        key_changes: &HashSet<Vec<u8>>,
        sources: &mut Sources,
    ) -> Result<()> {
        let source = self.context.source();

        let unpaired = key_changes
            .iter()
            .filter(|position| !sources.old_keys.has(position));
        let unpaired: Vec<&[u8]> = unpaired.map(Vec::as_slice).collect();
        let Some(positions) = self.positions else {
            return Ok(());
        };
        if unpaired.is_empty() || !self.pairs_by_position() {
            return Ok(());
        }

        let mut hasher = Hasher::default();
        positions.at(&unpaired, |stored| {
            let Some(carried) = Carried::read(stored.carried) else {
                return Ok(());
            };

            // Only a deletion carries its identity.
            let identity = carried.identity(source);
            if events::row_key(source, &mut hasher, identity.iter()) == stored.key {
                sources.old_keys.add(stored.position, stored.key);
                sources.identities.push(identity);
                sources.carried.push((stored.key, carried));
            }
            Ok(())
        })
    }

    fn pairs_by_position(&self) -> bool {
        let stream = self.context.source().stream();
        stream.is_some_and(|stream| stream.pairs_key_changes)
    }
}
