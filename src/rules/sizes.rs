//! Rows that are too large for PostgreSQL. It would refuse the whole batch, and name no line.

use crate::error::list;
use crate::index::ColumnIndex;
use crate::model::{Element, Ident, Model, Source};
use crate::value::{Fault, Line, Type, Unreadable};

/// An entry of a B-tree has at most 2,704 bytes, with its header and the lengths of its values.
const LONGEST_INDEX_ENTRY: usize = 2_500;

/// A row has at most 8,160 bytes. The rest is for its header and the technical columns.
const LONGEST_ROW: usize = 7_700;

/// What a value takes in its row at most. A longer one is stored elsewhere, and leaves a pointer.
const LONGEST_INLINE_VALUE: usize = 24;
const POINTER_BYTES: usize = 18;

/// Some of a source's columns that must fit into one row or index entry.
pub struct SizeLimit {
    table: Ident,
    columns: Vec<ColumnIndex>,
    is_of_index: bool,
}

impl SizeLimit {
    /// The limits that a line can break in these tables.
    pub fn all(model: &Model, source: &Source, tables: &[&Element]) -> Vec<SizeLimit> {
        let indexes = model.indexes();
        let mut limits = Vec::new();

        for element in tables {
            let columns = source.columns_of(element);
            let stored_columns: Vec<ColumnIndex> = element
                .own_fields()
                .iter()
                .filter_map(|field| columns[field])
                .collect();
            if stored_columns.len() * LONGEST_INLINE_VALUE > LONGEST_ROW {
                limits.push(SizeLimit {
                    table: element.table.clone(),
                    columns: stored_columns,
                    is_of_index: false,
                });
            }

            // A link's line also gives its hubs their keys, perhaps from columns of other names.
            let fields = element.locate_all();
            let mut places: Vec<_> = fields.iter().map(|field| field.place).collect();
            places.dedup();

            for place in places {
                let holder = element.holder(place);

                for index in indexes.iter().filter(|index| index.table == holder.table) {
                    let is_indexed = |column: &Ident| {
                        index.columns.iter().any(|indexed| indexed.name == *column)
                    };
                    let indexed = fields
                        .iter()
                        .filter(|field| field.place == place && is_indexed(&field.column));

                    limits.push(SizeLimit {
                        table: index.table.clone(),
                        columns: indexed.filter_map(|field| columns[field.field]).collect(),
                        is_of_index: true,
                    });
                }
            }
        }

        limits
    }

    /// Gives the line a fault if it breaks one of the limits.
    #[inline]
    pub fn check(limits: &[SizeLimit], source: &Source, line: &mut Line) {
        let is_short = line.row.text_length() <= LONGEST_INDEX_ENTRY;

        for limit in limits {
            if !(is_short && limit.is_of_index)
                && let Some(message) = limit.excess(source, line)
            {
                let unreadable = Unreadable::Nothing;
                line.faults.push(Fault {
                    unreadable,
                    message,
                });
                return;
            }
        }
    }

    fn excess(&self, source: &Source, line: &Line) -> Option<String> {
        let table = &self.table;
        let sizes = self.columns.iter().filter_map(|&column| {
            let value = line.row.get(column)?;
            Some(stored_bytes(source.columns[column].ty, value))
        });

        if self.is_of_index {
            let bytes: usize = sizes.sum();
            let names = self
                .columns
                .iter()
                .map(|&column| format!("`{}`", source.columns[column].name));

            return (bytes > LONGEST_INDEX_ENTRY).then(|| {
                format!(
                    "{} has {bytes} bytes, and an index of {table} takes {LONGEST_INDEX_ENTRY}; \
                     shorten it at the source, or by `substring`",
                    list(names)
                )
            });
        }

        let inline = |bytes| {
            if bytes > LONGEST_INLINE_VALUE {
                POINTER_BYTES
            } else {
                bytes
            }
        };
        let bytes: usize = sizes.map(inline).sum();

        (bytes > LONGEST_ROW).then(|| {
            format!(
                "the row takes about {bytes} bytes in {table}, and at most {LONGEST_ROW} fit; \
                 split the table's columns among several satellites"
            )
        })
    }
}

fn stored_bytes(ty: Type, canonical: &str) -> usize {
    match ty {
        Type::Boolean => 1,
        Type::Integer | Type::Date => 4,
        Type::Bigint
        | Type::Double
        | Type::Lsn
        | Type::Time
        | Type::Timestamp
        | Type::Timestamptz => 8,
        Type::Uuid => 16,
        Type::Numeric(_) => canonical.len() / 2 + 5,
        Type::Bytea => canonical.len() / 2,
        Type::Text | Type::Jsonb => canonical.len() + 1,
    }
}
