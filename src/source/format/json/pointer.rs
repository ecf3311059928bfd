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

/// The pointer to an object's longest array of objects, with that length.
pub fn to_longest_array(value: &Value) -> Option<(String, usize)> {
    let object = match value {
        Value::Array(items) if items.first().is_some_and(Value::is_object) => {
            return Some((String::new(), items.len()));
        }
        Value::Object(object) => object,
        _ => return None,
    };

    let arrays = object.iter().filter_map(|(key, value)| {
        let (rest, length) = to_longest_array(value)?;
        let step = key.replace('~', "~0").replace('/', "~1");
        Some((format!("/{step}{rest}"), length))
    });
    arrays.max_by_key(|(_, length)| *length)
}
