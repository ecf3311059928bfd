//! How a column is worked out from others.

use crate::index::ColumnIndex;
use crate::value::{Row, lower, upper};

#[derive(Clone, Debug)]
pub enum Derive {
    Constant(String),
    Concat {
        of: Vec<ColumnIndex>,
        separator: String,
    },
    /// `start` counts characters from 1.
    Substring {
        of: ColumnIndex,
        start: usize,
        length: Option<usize>,
    },
    Coalesce(Vec<ColumnIndex>),
    Upper(ColumnIndex),
    Lower(ColumnIndex),
}

impl Derive {
    pub fn needs(&self) -> &[ColumnIndex] {
        match self {
            Derive::Constant(_) => &[],
            Derive::Concat { of, .. } | Derive::Coalesce(of) => of,
            Derive::Substring { of, .. } | Derive::Upper(of) | Derive::Lower(of) => {
                std::slice::from_ref(of)
            }
        }
    }

    /// The text that it gives for a row, or `None` for NULL.
    pub fn evaluate(&self, row: &Row) -> Option<String> {
        match self {
            Derive::Constant(value) => Some(value.clone()),
            Derive::Concat { of, separator } => concat(of, separator, row),
            Derive::Substring { of, start, length } => substring(row.get(*of)?, *start, *length),
            Derive::Coalesce(of) => Some(of.iter().find_map(|&column| row.get(column))?.into()),
            Derive::Upper(of) => Some(row.get(*of)?.chars().map(upper).collect()),
            Derive::Lower(of) => row.get(*of).map(lower),
        }
    }
}

fn concat(columns: &[ColumnIndex], separator: &str, row: &Row) -> Option<String> {
    if columns.iter().all(|&column| row.get(column).is_none()) {
        return None;
    }

    // A NULL keeps its place between the separators, so that (a, NULL) and (NULL, a) stay apart.
    let parts: Vec<&str> = columns.iter().map(|&column| row.text(column)).collect();
    Some(parts.join(separator))
}

fn substring(text: &str, start: usize, length: Option<usize>) -> Option<String> {
    let from_start = text.chars().skip(start - 1);
    let part: String = match length {
        Some(length) => from_start.take(length).collect(),
        None => from_start.collect(),
    };
    (!part.is_empty()).then_some(part)
}
