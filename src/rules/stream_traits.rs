//! What must stay the same from one of a source's rows and batches to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cdc::{self, EventKind};
use crate::error::{Refusal, Result, list, quoted};
use crate::index::ColumnIndex;
use crate::model::Source;
use crate::value::{Fault, Line, Type, Unreadable};

/// What a batch hands on to the next, in its header in the journal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StreamTraits {
    /// For each text column of `order_by`, by its first name: how many characters its values have.
    pub order_lengths: BTreeMap<String, usize>,
    /// The tables that Debezium's events may be of.
    pub tables: Vec<String>,
}

/// For each text column of `order_by`, the shortest and the longest value's length.
#[derive(Default)]
pub struct OrderLengths(BTreeMap<ColumnIndex, [usize; 2]>);

impl OrderLengths {
    #[inline]
    pub fn add(&mut self, source: &Source, line: &Line) {
        for &column in &source.rules.order.columns {
            if source.columns[column].ty == Type::Text && !line.row.text(column).is_empty() {
                self.add_length(column, line.row.text(column).chars().count());
            }
        }
    }

    pub fn merge(&mut self, other: OrderLengths) {
        for (column, [shortest, longest]) in other.0 {
            self.add_length(column, shortest);
            self.add_length(column, longest);
        }
    }

    fn add_length(&mut self, column: ColumnIndex, length: usize) {
        let [shortest, longest] = self.0.entry(column).or_insert([length; 2]);

        *shortest = length.min(*shortest);
        *longest = length.max(*longest);
    }
}

impl StreamTraits {
    /// Adds a batch's lengths. As text, `9` sorts after `10`, so they must all be the same.
    pub fn add_lengths(&mut self, source: &Source, lengths: &OrderLengths) -> Result<()> {
        for (&column, &[shortest, longest]) in &lengths.0 {
            let column = &source.columns[column];
            let first_name = column.first_name().to_string();
            let known = *self.order_lengths.entry(first_name).or_insert(shortest);

            if known != shortest || known != longest {
                let refusal = Refusal::TextOrder {
                    column: column.name.to_string(),
                    shortest: shortest.min(known),
                    longest: longest.max(known),
                };
                return Err(refusal.into());
            }
        }

        Ok(())
    }
}

/// Makes an event of another table than these a bad row, and so a truncate of only one of them.
#[inline]
pub fn check_table(source: &Source, tables: &[String], line: &mut Line) {
    let debezium = source.stream().and_then(|stream| stream.debezium.as_ref());
    let Some(table) = debezium.and_then(|debezium| line.row.get(debezium.table_column)) else {
        return;
    };
    let taken_tables = || list(tables.iter().map(|name| quoted(name)));
    let message = if !tables.is_empty() && !tables.iter().any(|name| names_table(name, table)) {
        format!(
            "the event is of the table {}, and this source takes {}; give each table its own \
             source and files, or list both under the source's `table`",
            quoted(table),
            taken_tables()
        )
    } else if tables.len() > 1 && cdc::kind_of_row(source, &line.row) == EventKind::Truncate {
        format!(
            "the event empties {}, and the vault cannot tell its rows from the others of {}; remove \
             it, and then load a full copy with --as-snapshot",
            quoted(table),
            taken_tables()
        )
    } else {
        return;
    };

    // Whatever else is wrong with it follows from this.
    line.faults = vec![Fault {
        unreadable: Unreadable::Row,
        message,
    }];
}

/// The table that a first batch is of, given all that its events name.
pub fn first_table(source: &Source, mut named: Vec<String>) -> Result<Vec<String>> {
    if named.iter().any(|table| names_table(&source.name, table)) {
        named.retain(|table| names_table(&source.name, table));
    }

    if named.len() > 1 {
        return Err(Refusal::Unreadable(format!(
            "the events are of several tables: {}; name this source's by its key `table`",
            list(named.iter().map(|table| quoted(table)))
        ))
        .into());
    }
    Ok(named)
}

/// A name may leave the table's schema out.
fn names_table(name: &str, table: &str) -> bool {
    name == table || table.split_once('.').is_some_and(|(_, bare)| name == bare)
}
