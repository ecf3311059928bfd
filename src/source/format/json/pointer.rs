//! JSON Pointers: <https://www.rfc-editor.org/rfc/rfc6901>

use serde_json::Value;
use serde_json::value::RawValue;

use crate::value::json::Members;

/// What a pointer finds.
pub enum Found<'a> {
    Value(&'a RawValue),
    /// It runs into a `null` or an empty array. That is a record with no such value, and no slip.
    Null,
    Nothing,
    /// It runs into a value that it cannot lead through, or into a key that stands twice.
    Obstacle(&'a RawValue),
}

/// The keys and array positions that a pointer leads through.
pub fn steps(pointer: &str) -> Vec<String> {
    let steps = pointer.split('/').skip(1);

    steps
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect()
}

pub fn follow<'a>(value: &'a RawValue, steps: &[String]) -> Found<'a> {
    let Some((step, rest)) = steps.split_first() else {
        return Found::Value(value);
    };

    let next: Vec<&RawValue> = match value.get().bytes().next() {
        Some(b'n') => return Found::Null,
        Some(b'{') => match serde_json::from_str(value.get()) {
            Ok(Members(members)) => members
                .into_iter()
                .filter(|(key, _)| key == step)
                .map(|(_, value)| value)
                .collect(),
            Err(_) => return Found::Obstacle(value),
        },
        _ => match (
            serde_json::from_str::<Vec<&RawValue>>(value.get()),
            step.parse::<usize>(),
        ) {
            (Ok(items), _) if items.is_empty() => return Found::Null,
            (Ok(items), Ok(position)) => Vec::from_iter(items.get(position).copied()),
            _ => return Found::Obstacle(value),
        },
    };

    match next[..] {
        [] => Found::Nothing,
        [next] => follow(next, rest),
        _ => Found::Obstacle(value),
    }
}

/// The pointers to a document's arrays of objects, the longest first.
pub fn to_arrays(document: &Value) -> Vec<String> {
    let mut arrays = Vec::new();
    find_arrays(document, String::new(), &mut arrays);
    arrays.sort_by_key(|&(length, _)| length);
    arrays
        .into_iter()
        .rev()
        .map(|(_, pointer)| pointer)
        .collect()
}

fn find_arrays(value: &Value, pointer: String, found: &mut Vec<(usize, String)>) {
    match value {
        Value::Array(items) if items.first().is_some_and(Value::is_object) => {
            found.push((items.len(), pointer));
        }
        Value::Object(members) => {
            for (key, member) in members {
                let step = key.replace('~', "~0").replace('/', "~1");
                find_arrays(member, format!("{pointer}/{step}"), found);
            }
        }
        _ => {}
    }
}
