//! Spilling one side of a join, by the hash of the columns that the join compares.

use std::borrow::Cow;

use crate::error::Result;
use crate::hash::{HashKey, Hasher, KeyPart, sha256};
use crate::index::ColumnIndex;
use crate::model::{Join, Source};
use crate::source::context::ReadContext;
use crate::source::faults::Faults;
use crate::source::sink::Sink;
use crate::source::typing::key_part;
use crate::spill::{Partitions, Writer};
use crate::value::{Line, Type};

const SIDES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// Has `fill` give a side's lines to a writer for each thread. Returns the spilled lines, and what
/// `fill` returned.
pub fn spill_side<'a, T>(
    context: &'a ReadContext,
    join: &Join,
    side: Side,
    fill: impl FnOnce(&mut [SideWriter]) -> Result<T>,
) -> Result<(Partitions<'a>, T)> {
    let partitions = Partitions::new(context.workspace, SIDES);

    let mut writers: Vec<_> = (0..context.workspace.threads)
        .map(|_| SideWriter {
            source: context.source,
            on: &join.on,
            side,
            writer: partitions.writer(),
            hasher: Hasher::default(),
            faults: Faults::default(),
        })
        .collect();
    let outcome = fill(&mut writers)?;

    let mut faults = Faults::default();
    for side_writer in writers {
        side_writer.writer.finish()?;
        faults.merge(side_writer.faults);
    }
    faults.check(|origin| context.place(origin))?;

    Ok((partitions, outcome))
}

pub struct SideWriter<'a> {
    source: &'a Source,
    on: &'a [ColumnIndex],
    side: Side,
    writer: Writer<'a>,
    hasher: Hasher,
    faults: Faults,
}

impl Sink for SideWriter<'_> {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        if self.side == Side::Right && !self.can_quarantine_partners(line) {
            self.faults.add_line(line);
        }

        // The quarantine keeps the text of the left row alone.
        let raw = if self.side == Side::Left && self.source.rules.quarantine {
            raw()
        } else {
            String::new()
        };

        let key = self.join_key(line);
        self.writer.push(&key, |out| line.pack(&raw, out))
    }
}

impl SideWriter<'_> {
    /// A bad right row is set aside by way of its partners, so it must be known which those are.
    fn can_quarantine_partners(&self, line: &Line) -> bool {
        self.source.rules.quarantine && line.can_read(self.on.iter().copied())
    }

    fn join_key(&mut self, line: &Line) -> HashKey {
        let values: Option<Vec<Cow<str>>> = self
            .on
            .iter()
            .map(|&column| self.compared_value(line, column))
            .collect();

        let Some(values) = values else {
            // As in SQL, NULL matches nothing. So the line gets a key that no other has.
            return HashKey(sha256(&line.origin.0.to_be_bytes()));
        };

        let columns = self.on.iter().map(|&column| &self.source.columns[column]);
        let parts = values.iter().zip(columns).map(|(value, column)| KeyPart {
            value: Some(value),
            ignores_case: column.ignores_case,
        });
        self.hasher.fingerprint([], parts)
    }

    /// Texts are compared as keys are.
    fn compared_value<'l>(&self, line: &'l Line, index: ColumnIndex) -> Option<Cow<'l, str>> {
        let column = &self.source.columns[index];
        let value = line.row.get(index)?;

        if column.ty == Type::Text {
            key_part(column, None, value)
        } else {
            Some(value.into())
        }
    }
}
