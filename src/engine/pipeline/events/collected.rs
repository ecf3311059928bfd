//! A batch's events, filed by their row of the source.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::error::Result;
use crate::hash::Hasher;
use crate::model::Source;
use crate::rules::cdc::{self, EventKind};
use crate::rules::events::{self, Event};
use crate::rules::placeholders::has_placeholder;
use crate::rules::{placeholders, positions};
use crate::spill::{Partitions, Record, Workspace, Writer, lock};
use crate::value::Line;
use crate::value::packing::Unpacker;

pub struct CollectedEvents<'a> {
    /// Each record has a [`Filed`], and then the packed line.
    pub by_row: Partitions<'a>,
    /// They are about all rows.
    pub truncates: Mutex<Vec<Event>>,
    /// The positions of the key changes that need values from their old key.
    pub key_changes: Mutex<HashSet<Vec<u8>>>,
}

/// Why a line is among the events of a row.
#[derive(Clone, Copy)]
enum Filed {
    Loaded,
    Quarantined,
    /// Its update has given the row another key, which ends this one.
    OldKey,
}

/// One thread's way to add events.
pub struct EventCollector<'a> {
    source: &'a Source,
    collected: &'a CollectedEvents<'a>,
    writer: Writer<'a>,
    hasher: Hasher,
}

impl<'a> CollectedEvents<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        CollectedEvents {
            by_row: Partitions::new(workspace, 1),
            truncates: Mutex::default(),
            key_changes: Mutex::default(),
        }
    }

    pub fn collector(&'a self, source: &'a Source) -> EventCollector<'a> {
        EventCollector {
            source,
            collected: self,
            writer: self.by_row.writer(),
            hasher: Hasher::default(),
        }
    }
}

impl EventCollector<'_> {
    /// A row that is not loaded still has a place among its row's events, if it says which that is.
    pub fn add_quarantined(&mut self, line: &Line) -> Result<()> {
        let source = self.source;
        let names_its_row = line.can_read(source.identity().iter().copied());

        if names_its_row && cdc::kind_of_row(source, &line.row) != EventKind::Truncate {
            self.file(line, Filed::Quarantined)?;
        }
        Ok(())
    }

    pub fn add(&mut self, line: &Line) -> Result<()> {
        let source = self.source;

        if cdc::kind_of_row(source, &line.row) == EventKind::Truncate {
            lock(&self.collected.truncates).push(event(source, line.clone()));
            return Ok(());
        }

        let former = events::under_old_key(source, &mut self.hasher, line);
        if let Some(former) = &former {
            self.file(former, Filed::OldKey)?;
        }
        if placeholders::needs_old_key(source, line) || (former.is_some() && has_placeholder(line))
        {
            let order = event(source, line.clone()).order;
            let position = positions::position(&source.order, &order);
            lock(&self.collected.key_changes).insert(position.into());
        }

        self.file(line, Filed::Loaded)
    }

    fn file(&mut self, line: &Line, filed: Filed) -> Result<()> {
        let row = events::row_of(self.source, &mut self.hasher, line);

        self.writer.push(&row, |out| {
            out.push(filed as u8);
            line.pack("", out)
        })
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

pub fn read_event(source: &Source, record: &Record) -> Event {
    let mut line = Line::default();
    let mut body = Unpacker::new(record.body);
    let filed = body.byte();
    line.unpack(body.rest());

    // With an operation that is not known, it may have done anything to its row.
    let is_understood = line.can_read(source.operation_columns());
    let mut hasher = Hasher::default();
    let former = events::under_old_key(source, &mut hasher, &line);

    let event = event(source, line);
    Event {
        former_row: former.map(|former| events::row_of(source, &mut hasher, &former)),
        kind: if is_understood && filed != Filed::OldKey as u8 {
            event.kind
        } else {
            EventKind::Delete
        },
        is_quarantined: filed == Filed::Quarantined as u8,
        ..event
    }
}

fn event(source: &Source, line: Line) -> Event {
    let mut order = Vec::new();
    positions::put_order(source, &line, &mut order);

    Event {
        kind: cdc::kind_of_row(source, &line.row),
        order,
        line,
        is_quarantined: false,
        former_row: None,
    }
}
