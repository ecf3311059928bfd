//! Columns that are worked out from others.

use std::borrow::Cow;

use super::context::ReadContext;
use super::sink::Sink;
use super::typing::key_part;
use crate::error::{Result, quoted};
use crate::index::ColumnIndex;
use crate::model::{Derive, HashKeys, Source};
use crate::value::limits::{LONGEST_VALUE, value_too_long};
use crate::value::{Fault, Invalid, Line, Row, Spelling, Type, UNCHANGED, Unreadable};

/// Adds the derived columns to each line on its way to another sink.
pub struct DerivingSink<'a, S> {
    source: &'a Source,
    hash_keys: Option<HashKeys>,
    sink: &'a mut S,
}

impl<S: Sink> Sink for DerivingSink<'_, S> {
    #[inline]
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        derive_columns(self.source, self.hash_keys, line);

        self.sink.take(line, raw)
    }
}

impl<'a, S> DerivingSink<'a, S> {
    pub fn new(context: &ReadContext<'a>, sink: &'a mut S) -> Self {
        DerivingSink {
            source: context.source,
            hash_keys: context.hash_keys,
            sink,
        }
    }
}

/// Sets the line's derived columns. One that cannot be worked out is a fault.
#[inline]
fn derive_columns(source: &Source, hash_keys: Option<HashKeys>, line: &mut Line) {
    let deriver = Deriver { source, hash_keys };

    for (column, rule) in &source.derived {
        if let Err(message) = deriver.derive(*column, rule, line) {
            line.faults.push(Fault {
                unreadable: Unreadable::Column(*column),
                message,
            });
        }
    }
}

/// Works one derived column out anew, whatever it has held. If that fails, it is a fault.
pub fn derive_anew(
    source: &Source,
    hash_keys: Option<HashKeys>,
    column: ColumnIndex,
    line: &mut Line,
) {
    let unreadable = Unreadable::Column(column);
    line.row.set(column, None);
    line.faults.retain(|fault| fault.unreadable != unreadable);

    if let Some(rule) = source.derivation(column)
        && let Err(message) = (Deriver { source, hash_keys }).derive(column, rule, line)
    {
        line.faults.push(Fault {
            unreadable,
            message,
        });
    }
}

/// Works one derived column out anew. If that fails, the column is NULL, and the line gets no fault.
pub fn derive_or_clear(
    source: &Source,
    hash_keys: Option<HashKeys>,
    column: ColumnIndex,
    line: &mut Line,
) {
    let deriver = Deriver { source, hash_keys };
    line.row.set(column, None);

    if let Some(rule) = source.derivation(column)
        && deriver.derive(column, rule, line).is_err()
    {
        line.row.set(column, None);
    }
}

struct Deriver<'a> {
    source: &'a Source,
    hash_keys: Option<HashKeys>,
}

impl Deriver<'_> {
    /// Sets one column, or returns the message of its fault.
    fn derive(&self, column: ColumnIndex, rule: &Derive, line: &mut Line) -> Result<(), String> {
        if !line.can_read(rule.needs().iter().copied()) {
            // The unreadable column has a message already.
            return Err(String::new());
        }

        let name = &self.source.columns[column].name;

        if rule.needs().iter().any(|&needed| line.is_unchanged(needed)) {
            return self.derive_unchanged(column, rule, line);
        }

        if let Derive::Concat { of, .. } = rule {
            let length: usize = of.iter().map(|&part| line.row.text(part).len()).sum();
            if length > LONGEST_VALUE {
                return Err(format!(
                    "column `{name}`: the derived value {}",
                    value_too_long()
                ));
            }
        }

        let Some(text) = rule.evaluate(&line.row) else {
            return Ok(());
        };

        self.parse(column, &text, &mut line.row)
            .map_err(|why| format!("column `{name}`: the derived {} {why}", quoted(&text)))
    }

    /// Marks a derived value as "as before", which it is only if none of its parts can have changed.
    #[cold]
    fn derive_unchanged(
        &self,
        column: ColumnIndex,
        rule: &Derive,
        line: &mut Line,
    ) -> Result<(), String> {
        let source = self.source;
        let is_as_before = |&needed: &ColumnIndex| {
            line.is_unchanged(needed)
                || source.columns[needed].is_constant
                || source.identity().contains(&needed)
        };

        if !source.is_payload(column) || !rule.needs().iter().all(is_as_before) {
            return Err(format!(
                "column `{}` cannot be derived, since a part of it is \"as before\"; deliver whole \
                 rows, or derive it in a view",
                source.columns[column].name
            ));
        }

        line.row.set(column, Some(UNCHANGED));
        Ok(())
    }

    fn parse(&self, index: ColumnIndex, text: &str, row: &mut Row) -> Result<(), Invalid> {
        let column = &self.source.columns[index];

        let value = if column.is_key && column.ty == Type::Text {
            key_part(column, self.hash_keys, text)
        } else if column.is_key && column.blank.as_deref() == Some(text) {
            None
        } else {
            Some(Cow::Borrowed(text))
        };
        let Some(value) = value else {
            return Ok(());
        };

        let spelling = Spelling {
            convention: None,
            format: column.format.as_deref(),
            zone: self.source.timezone.as_ref(),
            fold: self.source.ambiguous_time,
        };
        row.write(index, |out| column.parse(&value, spelling, out))
    }
}
