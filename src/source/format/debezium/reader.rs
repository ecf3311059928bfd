//! From a file of events to rows.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::envelope::{Event, Schema};
use super::values::{Cell, Placeholders, decode};
use crate::error::Result;
use crate::model::{Column, Debezium};
use crate::source::format::contract::{Chunk, Consumer};
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};
use crate::source::format::text::{Lines, Text, whole_lines_length};
use crate::source::header::{Header, WantedColumns, normalize};

/// A header that starts with this names a member of the event's `source`.
const SOURCE_PREFIX: &str = "source.";

/// What all chunks of a file share.
struct Layout {
    /// One for each cell.
    columns: Vec<EventColumn>,
    placeholders: Placeholders,
    /// A member that an event lacks may mean "as before".
    marks_absent: bool,
}

struct EventColumn {
    header: String,
    normalized: Vec<String>,
    column: Column,
}

/// `unchanged` is the connector's placeholder.
pub fn read(
    mut text: Text,
    wanted: &WantedColumns,
    unchanged: &str,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    let layout = Arc::new(Layout::new(wanted, unchanged));
    let mut lines = text.next_rows(whole_lines_length)?;

    let mut names: Vec<String> = layout
        .columns
        .iter()
        .map(|column| column.header.clone())
        .collect();
    if let Some(lines) = &lines {
        names.extend(unwanted_columns(lines, wanted));
    }
    consumer.header(Header {
        is_json: true,
        ..Header::of_machine_format(names)
    })?;

    while let Some(next) = lines {
        consumer.chunk(Box::new(Events {
            lines: next,
            layout: layout.clone(),
        }))?;
        lines = text.next_rows(whole_lines_length)?;
    }
    Ok(())
}

/// The columns of the first event that the model leaves out, so that the load can say so.
fn unwanted_columns(lines: &Lines, wanted: &WantedColumns) -> Vec<String> {
    let mut events = lines
        .filled()
        .filter_map(|(_, line)| Event::read(line).ok()?);
    let Some(event) = events.find(|event| !event.row.is_empty()) else {
        return Vec::new();
    };

    let names = event.row.into_iter().map(|(name, _)| name.into_owned());
    names.filter(|name| !wanted.wants(name)).collect()
}

impl Layout {
    fn new(wanted: &WantedColumns, unchanged: &str) -> Layout {
        let mut columns: Vec<EventColumn> = Vec::new();

        for (headers, column) in wanted.columns() {
            if columns.iter().all(|column| column.header != headers[0]) {
                columns.push(EventColumn {
                    header: headers[0].clone(),
                    normalized: headers.iter().map(|name| normalize(name)).collect(),
                    column: column.clone(),
                });
            }
        }

        Layout {
            columns,
            placeholders: Placeholders::new(unchanged),
            marks_absent: wanted.marks_absent,
        }
    }

    /// `member` is where the event's row has the column.
    fn cell(
        &self,
        wanted: &EventColumn,
        member: Option<usize>,
        event: &Event,
        schemas: &HashMap<String, Schema>,
    ) -> Cell {
        let text_or = |text: Option<String>, why_not: &str| match text {
            Some(text) => (CellKind::Text, text),
            None => (CellKind::Broken, why_not.into()),
        };

        match wanted.header.as_str() {
            Debezium::OPERATION => (CellKind::Text, event.operation.clone()),
            Debezium::TABLE => text_or(event.table(), "is missing: `source` names no table"),
            Debezium::POSITION => text_or(
                event.position(),
                "is missing: `source` has neither PostgreSQL's `sequence` nor MySQL's `file` \
                 and `pos`; give the source an `order_by`",
            ),
            _ => match wanted.value_in(event, member) {
                Some((name, value)) => decode(
                    value.get(),
                    &wanted.column,
                    schemas.get(name),
                    &self.placeholders,
                ),
                None if self.marks_absent => (CellKind::Absent, String::new()),
                None if wanted.column.optional => (CellKind::Null, String::new()),
                None => text_or(
                    None,
                    "is not in the event; name the column's `header`, or make it `optional: true`",
                ),
            },
        }
    }
}

impl EventColumn {
    fn place_among(&self, names: &[String]) -> Option<usize> {
        let as_written = names.iter().position(|name| *name == self.header);

        as_written.or_else(|| {
            names
                .iter()
                .position(|name| self.normalized.contains(&normalize(name)))
        })
    }

    /// The member's name and value.
    fn value_in<'a>(
        &'a self,
        event: &'a Event,
        member: Option<usize>,
    ) -> Option<(&'a str, &'a RawValue)> {
        if let Some(name) = self.header.strip_prefix(SOURCE_PREFIX) {
            return Some((&self.header, event.source_member(name)?));
        }

        let (name, value) = &event.row[member?];
        Some((name, value))
    }
}

struct Events {
    lines: Lines,
    layout: Arc<Layout>,
}

/// The form of the event before. Most events repeat it, so it is worked out only when it changes.
#[derive(Default)]
struct Form<'a> {
    schema_text: Option<&'a str>,
    schemas: HashMap<String, Schema>,
    names: Vec<String>,
    /// For each of the layout's columns, its place among the names.
    members: Vec<Option<usize>>,
}

impl<'a> Form<'a> {
    fn follow(&mut self, event: &Event<'a>, layout: &Layout) -> Result<(), String> {
        let names = || event.row.iter().map(|(name, _)| name);
        if self.members.is_empty() || !names().eq(&self.names) {
            self.names = names().map(|name| name.to_string()).collect();
            self.members = layout
                .columns
                .iter()
                .map(|column| column.place_among(&self.names))
                .collect();
        }

        let text = event.schema.map(RawValue::get);
        if text == self.schema_text {
            return Ok(());
        }

        self.schemas = event
            .schema
            .map(Schema::of_columns)
            .transpose()?
            .unwrap_or_default();
        self.schema_text = text;
        Ok(())
    }
}

impl Chunk for Events {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut cells = CellBuffer::default();
        let mut form = Form::default();

        for (number, line) in self.lines.filled() {
            let Some(event) = Event::read(line).transpose() else {
                continue;
            };

            cells.clear();
            let filled = event.and_then(|event| self.fill_cells(&event, &mut form, &mut cells));

            each(RawRow {
                flaw: filled.err().as_deref(),
                original: Some(line),
                ..cells.row(number)
            })?;
        }
        Ok(())
    }
}

impl Events {
    /// The error is the row's flaw.
    fn fill_cells<'a>(
        &self,
        event: &Event<'a>,
        form: &mut Form<'a>,
        cells: &mut CellBuffer,
    ) -> Result<(), String> {
        form.follow(event, &self.layout)?;

        for (column, &member) in self.layout.columns.iter().zip(&form.members) {
            let (kind, text) = self.layout.cell(column, member, event, &form.schemas);
            cells.push(kind, &text);
        }
        Ok(())
    }
}
