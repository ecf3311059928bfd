//! A batch's events, filed by their row of the source.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::error::Result;
use crate::hash::Hasher;
use crate::model::Source;
use crate::rules::cdc::{self, EventKind};
use crate::rules::events::{self, Event, Filed};
use crate::rules::placeholders;
use crate::spill::{Partitions, Record, Workspace, Writer, lock};
use crate::value::Line;
use crate::value::packing::{Unpacker, put_serialized};

pub struct CollectedEvents<'a> {
    /// Each record has a [`Filed`], and then the packed line.
    pub by_row: Partitions<'a>,
    /// A truncate is about all rows, so it is filed under none.
    pub truncates: Mutex<Vec<Event>>,
    /// The positions of the key changes that need values from their old key.
    pub key_changes: Mutex<HashSet<Vec<u8>>>,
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
    pub fn add_quarantined(&mut self, line: &Line) -> Result<()> {
        self.file(line, true)
    }

    pub fn add(&mut self, line: &Line) -> Result<()> {
        let source = self.source;
        if cdc::kind_of_row(source, &line.row) == EventKind::Truncate {
            lock(&self.collected.truncates).push(Event::new(source, line.clone(), Filed::Loaded));
            return Ok(());
        }

        if let Some(position) = placeholders::key_change(source, &mut self.hasher, line) {
            lock(&self.collected.key_changes).insert(position);
        }
        self.file(line, false)
    }

    fn file(&mut self, line: &Line, is_quarantined: bool) -> Result<()> {
        events::file(
            self.source,
            &mut self.hasher,
            line,
            is_quarantined,
            |row, filed, line| {
                self.writer.push(&row, |out| {
                    put_serialized(&filed, out);
                    line.pack("", out)
                })
            },
        )
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

pub fn read_event(source: &Source, record: &Record) -> Event {
    let mut line = Line::default();
    let mut body = Unpacker::new(record.body);
    let filed = body.deserialized();
    line.unpack(body.rest());
    Event::new(source, line, filed)
}
