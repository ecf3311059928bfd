//! Columns that are worked out from others.

use super::typing::key_part;
use super::{Fault, Line, Sink, Stage};
use crate::error::{Result, quoted};
use crate::model::Derive;
use crate::value::{Row, Spelling, Type, upper};

/// Adds the derived columns to each line on its way to a sink.
pub struct Deriving<'a, S>(pub &'a Stage<'a>, pub &'a mut S);

fn text(rule: &Derive, row: &Row) -> Option<String> {
    match rule {
        Derive::Constant(value) => Some(value.clone()),
        // A NULL keeps its place between the separators, so that (a, NULL) and (NULL, a) stay apart.
        Derive::Concat { of, separator } => of
            .iter()
            .any(|&column| row.get(column).is_some())
            .then(|| of.iter().map(|&column| row.text(column)).collect::<Vec<_>>().join(separator)),
        Derive::Substring { of, start, length } => {
            Some(row.get(*of)?.chars().skip(start - 1).take(length.unwrap_or(usize::MAX)).collect())
                .filter(|part: &String| !part.is_empty())
        }
        Derive::Coalesce(of) => of.iter().find_map(|&column| row.get(column)).map(String::from),
        Derive::Upper(of) => Some(row.get(*of)?.chars().map(upper).collect()),
        Derive::Lower(of) => Some(row.get(*of)?.to_lowercase()),
    }
}

impl<S: Sink> Sink for Deriving<'_, S> {
    #[inline]
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        let Deriving(Stage { source, hash_keys, .. }, sink) = self;
        for &(index, ref rule) in &source.derived {
            let column = &source.columns[index];
            if !line.can_read(rule.needs()) {
                line.faults.push(Fault { column: Some(index), message: String::new() });
                continue;
            }
            let Some(text) = text(rule, &line.row) else { continue };
            let part = if column.is_key && column.ty == Type::Text {
                key_part(column, *hash_keys, &text)
            } else {
                Some(text.as_str().into())
            };
            let spelling =
                Spelling { convention: None, format: column.format.as_deref(), zone: source.timezone.as_ref() };
            if let Some(Err(why)) = part.map(|part| line.row.write(index, |out| column.ty.parse(&part, spelling, out)))
            {
                line.faults.push(Fault {
                    column: Some(index),
                    message: format!("column `{}`: the derived {} {why}", column.name, quoted(&text)),
                });
            }
        }
        sink.take(line, raw)
    }
}
