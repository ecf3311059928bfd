//! The parts of one event.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::value::json::Members;

/// An event, or the wrapper that holds it beside its schema.
#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    schema: Option<&'a RawValue>,
    #[serde(borrow)]
    payload: Option<Box<Message<'a>>>,
    op: Option<String>,
    #[serde(borrow)]
    before: Option<Members<'a>>,
    #[serde(borrow)]
    after: Option<Members<'a>>,
    #[serde(borrow)]
    source: Option<Members<'a>>,
}

pub struct Event<'a> {
    pub schema: Option<&'a RawValue>,
    pub operation: String,
    /// The row after the change, or else before it. A truncate has none.
    pub row: Vec<(Cow<'a, str>, &'a RawValue)>,
    /// What the connector says of where the event is from.
    source: Vec<(Cow<'a, str>, &'a RawValue)>,
}

/// The schema of an event, or of a part of it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// The member that it describes.
    pub field: String,
    /// How the value is written, such as `int64`.
    #[serde(rename = "type")]
    pub literal_type: String,
    /// What it means, such as `io.debezium.time.Date`.
    pub name: String,
    pub parameters: HashMap<String, String>,
    fields: Vec<Schema>,
}

impl Schema {
    /// The schemas of the row's columns, by name.
    pub fn of_columns(event_schema: &RawValue) -> Result<HashMap<String, Schema>, String> {
        let schema: Schema = serde_json::from_str(event_schema.get())
            .map_err(|_| "has a `schema` that is not Kafka Connect's".to_owned())?;

        let row = schema
            .fields
            .into_iter()
            .find(|member| member.field == "after");
        let columns = row.into_iter().flat_map(|row| row.fields);
        Ok(columns
            .map(|column| (column.field.clone(), column))
            .collect())
    }
}

impl<'a> Event<'a> {
    /// Returns `None` for a tombstone, which only tells Kafka to forget the deletion before it.
    /// The error is worded to follow "the row".
    pub fn read(line: &'a str) -> Result<Option<Event<'a>>, String> {
        const NO_EVENT: &str = "is no Debezium event, which has `op`, `source`, and `before` or \
                                `after`; deliver whole events, one on each line";

        if line.trim() == "null" {
            return Ok(None);
        }
        let mut message: Message = serde_json::from_str(line).map_err(|_| NO_EVENT)?;

        let schema = message.schema;
        match message.payload {
            Some(payload) => message = *payload,
            None if is_wrapped_tombstone(line) => return Ok(None),
            None => {}
        }

        let (Some(operation), Some(Members(source))) = (message.op, message.source) else {
            return Err(NO_EVENT.into());
        };
        let row = message.after.or(message.before);

        Ok(Some(Event {
            schema,
            operation,
            row: row.map_or_else(Vec::new, |Members(row)| row),
            source,
        }))
    }

    pub fn source_member(&self, name: &str) -> Option<&'a RawValue> {
        let (_, value) = self
            .source
            .iter()
            .find(|(member_name, _)| member_name == name)?;

        Some(value)
    }

    fn source_value<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.source_member(name)?.get()).ok()
    }

    /// The table's name, with its schema in front, or in MySQL its database.
    pub fn table(&self) -> Option<String> {
        let table: String = self.source_value("table")?;
        let schema: Option<String> = self
            .source_value("schema")
            .or_else(|| self.source_value("db"));

        Some(match schema {
            Some(schema) => format!("{schema}.{table}"),
            None => table,
        })
    }

    /// Its place in the database's log, as a text that sorts.
    pub fn position(&self) -> Option<String> {
        let numbers = self.wal_position().or_else(|| self.binlog_position())?;

        Some(numbers.map(|number| format!("{number:020}")).join("/"))
    }

    /// PostgreSQL's `sequence` has the last commit before the change, and then the change itself.
    /// The second alone can go backwards, because transactions are sent as they commit.
    fn wal_position(&self) -> Option<[u64; 3]> {
        let sequence: String = self.source_value("sequence")?;
        let [commit, change]: [Option<String>; 2] = serde_json::from_str(&sequence).ok()?;

        let change = change.map_or(Some(0), |text| text.parse().ok())?;

        // A transaction that was open during a snapshot is sent after it, though it may have written
        // its rows before the snapshot's own place in the log. Before the first commit that the
        // connector has seen, snapshots get the commit 0 and changes the commit 1.
        Some(match (commit, self.is_of_snapshot()) {
            (None, true) => [0, change, 0],
            (None, false) => [1, change, 0],
            (Some(commit), true) => [commit.parse().ok()?, 0, 0],
            (Some(commit), false) => [commit.parse().ok()?, change, 0],
        })
    }

    /// Whether the event is a row of a snapshot. An incremental snapshot does not count, because its
    /// rows have their places among the changes.
    fn is_of_snapshot(&self) -> bool {
        let snapshot: Option<String> = self.source_value("snapshot");
        self.operation == "r" && snapshot.as_deref() != Some("incremental")
    }

    /// MySQL and MariaDB name a file such as `mysql-bin.000003`, and a place in it. Their `row` does
    /// not count: a compressed transaction has one place, and `row` starts again in each statement.
    fn binlog_position(&self) -> Option<[u64; 3]> {
        let file: String = self.source_value("file")?;
        let (_, file_number) = file.rsplit_once('.')?;
        Some([file_number.parse().ok()?, self.source_value("pos")?, 0])
    }
}

fn is_wrapped_tombstone(line: &str) -> bool {
    // Most lines are events, and need not be parsed again.
    if !line.contains("\"payload\"") {
        return false;
    }

    serde_json::from_str(line).is_ok_and(|Members(members)| {
        members
            .iter()
            .any(|(name, value)| name == "payload" && value.get() == "null")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position(source: &str) -> Option<String> {
        let line = format!(r#"{{"op": "u", "source": {{{source}}}}}"#);

        Event::read(&line).unwrap().unwrap().position()
    }

    #[test]
    fn positions_sort_as_the_log_does() {
        let wal = [
            r#"[null,\"900\"]"#,
            r#"[\"9\",\"20\"]"#,
            r#"[\"10\",\"5\"]"#,
        ]
        .map(|sequence| position(&format!(r#""sequence": "{sequence}""#)).unwrap());
        let binlog =
            [(999_999, 900, 1), (1_000_000, 4, 9), (1_000_000, 4, 10)].map(|(file, pos, row)| {
                let source = format!(
                    r#""sequence": null, "file": "bin.{file}", "pos": {pos}, "row": {row}"#
                );
                position(&source).unwrap()
            });

        assert!(wal.is_sorted() && binlog.is_sorted());
        assert_eq!(position(r#""scn": "5""#), None);
    }

    #[test]
    fn a_tombstone_is_no_event_and_a_flat_row_is_a_fault() {
        assert!(Event::read("null").unwrap().is_none());
        assert!(
            Event::read(r#"{"schema": null, "payload": null}"#)
                .unwrap()
                .is_none()
        );
        assert!(Event::read(r#"{"schema": {}, "payload": {"id": 1}}"#).is_err());
        assert!(Event::read(r#"{"id": 1}"#).is_err());
    }
}
