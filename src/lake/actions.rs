//! The protocol's actions: <https://github.com/delta-io/delta/blob/master/PROTOCOL.md#actions>.

use serde_json::{Value, json};

use super::state::State;
use crate::columnar::Column;
use crate::rules::segments::DataFile;
use crate::value::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Write,
    /// The same rows go into fewer files, so a streaming reader passes over the commit.
    Optimize,
}

pub fn schema_string(columns: &[Column]) -> String {
    let field = |column: &Column| json!({ "name": column.name, "type": type_name(column.ty), "nullable": true, "metadata": {} });

    json!({ "type": "struct", "fields": Vec::from_iter(columns.iter().map(field)) }).to_string()
}

fn type_name(ty: Type) -> String {
    match ty {
        Type::Integer => "integer".into(),
        Type::Bigint => "long".into(),
        Type::Numeric(Some((precision, scale))) => format!("decimal({precision},{scale})"),
        Type::Double => "double".into(),
        Type::Boolean => "boolean".into(),
        Type::Date => "date".into(),
        Type::Timestamp => "timestamp_ntz".into(),
        Type::Timestamptz => "timestamp".into(),
        Type::Bytea => "binary".into(),
        _ => "string".into(),
    }
}

/// The lines of a commit. The first has the new state. A new table's old state is the default one.
pub fn commit(old: &State, new: &State, operation: Operation, now: u64) -> Vec<Value> {
    let changes_data = operation == Operation::Write;

    let mut actions = vec![json!({ "commitInfo": {
        "timestamp": now,
        "operation": if changes_data { "WRITE" } else { "OPTIMIZE" },
        "operationParameters": {},
        "engineInfo": concat!("rawvault/", env!("CARGO_PKG_VERSION")),
        "rawvault": new,
    }})];
    if old.table_id.is_empty() || old.has_local_timestamps != new.has_local_timestamps {
        actions.push(protocol(new));
    }
    if old.columns != new.columns {
        actions.push(metadata(new));
    }
    let removed = old.files_missing_in(new);
    let added = new.files_missing_in(old);
    actions.extend(removed.map(|file| remove(file, now, changes_data)));
    actions.extend(added.map(|file| add(file, changes_data)));
    actions
}

/// The rows of a checkpoint.
pub fn whole(state: &State) -> Vec<Value> {
    let mut actions = vec![protocol(state), metadata(state)];

    actions.extend(state.files().map(|file| add(file, false)));
    actions.extend(
        state
            .retained
            .iter()
            .map(|file| remove(file, file.time, false)),
    );
    actions
}

fn protocol(state: &State) -> Value {
    if !state.has_local_timestamps {
        return json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 2 } });
    }

    let features = ["timestampNtz"];
    json!({ "protocol": { "minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features } })
}

fn metadata(state: &State) -> Value {
    json!({ "metaData": {
        "id": state.table_id,
        "format": { "provider": "parquet", "options": {} },
        "schemaString": state.columns,
        "partitionColumns": [],
        "configuration": {},
    }})
}

/// The statistics have no least or greatest values, since the log would keep those past an erasure.
fn add(file: &DataFile, changes_data: bool) -> Value {
    json!({ "add": {
        "path": file.name,
        "partitionValues": {},
        "size": file.bytes,
        "modificationTime": file.time,
        "dataChange": changes_data,
        "stats": json!({ "numRecords": file.rows }).to_string(),
    }})
}

fn remove(file: &DataFile, removed_at: u64, changes_data: bool) -> Value {
    json!({ "remove": {
        "path": file.name,
        "deletionTimestamp": removed_at,
        "dataChange": changes_data,
        "extendedFileMetadata": true,
        "partitionValues": {},
        "size": file.bytes,
    }})
}
