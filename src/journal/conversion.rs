//! A journaled batch as lines of today's source, under the rules that it was loaded by.

use jiff::tz::TimeZone;
use typed_index_collections::TiVec;

use super::batch_rows::BatchRows;
use super::header::{Description, JournalColumn, JournalDelivery, JournalRsrc, damage};
use super::row::{self, Fate};
use crate::error::{Result, quoted};
use crate::index::{ColumnIndex, FileIndex, Origin};
use crate::ledger::JournalRef;
use crate::model::{
    Column, Delivery, Element, HashKeys, Ident, Model, OldKeyPart, OperationWords, Order, Rsrc,
    Source, Stream, Window,
};
use crate::source::{Sink, derive_columns, key_part};
use crate::store::respelled_keys::RespelledColumn;
use crate::value::{Fault, Line, Respelling, Row, Type, UNCHANGED, Unreadable};

pub struct Conversion {
    /// Today's columns, then those that only the journal has, with the batch's own rules.
    pub source: Source,
    /// Today's columns that the batch has no values for. They are NULL in its lines.
    pub lacking: Vec<ColumnIndex>,
    pub journal: JournalRef,
    pub description: Description,
    hash_keys: Option<HashKeys>,
    /// One for each of the journal's columns.
    cells: Vec<Cell>,
}

struct Cell {
    column: ColumnIndex,
    /// Today's type is another, in which its value may be spelled differently or not fit at all.
    is_retyped: bool,
    /// What today's loads would have taken off its value.
    respellings: Vec<Respelling>,
}

/// A batch that can be loaded again.
pub struct JournaledBatch<'a> {
    pub conversion: &'a Conversion,
    pub rows: BatchRows,
}

impl Conversion {
    pub fn new(
        model: &Model,
        today: &Source,
        journal: &JournalRef,
        description: Description,
    ) -> Result<Conversion> {
        let mut source = today.clone();

        let mut cells = Vec::new();
        for column in &description.columns {
            let ty: Type = column
                .ty
                .parse()
                .map_err(|why: String| damage(journal, &why))?;
            let index = match source.column(&column.name) {
                Some(index) => index,
                None => source.columns.push_and_get_key(former_column(column, ty)),
            };

            cells.push(Cell {
                column: index,
                is_retyped: !ty.widens_to(source.columns[index].ty),
                respellings: Vec::new(),
            });
        }

        // A derived column keeps its journaled value. A new one is worked out, if it can be.
        let mut lacking: Vec<ColumnIndex> = today.columns.keys().collect();
        lacking.retain(|&column| !description.has_column(&today.columns[column].name));
        source.derived.retain(|(column, derive)| {
            let is_derivable = lacking.contains(column)
                && !derive.needs().iter().any(|needed| lacking.contains(needed));
            lacking.retain(|own| !(is_derivable && own == column));
            is_derivable
        });

        set_rules(&mut source, &description)
            .ok_or_else(|| damage(journal, "its rules name a column that it lacks"))?;

        Ok(Conversion {
            source,
            lacking,
            journal: journal.clone(),
            description,
            hash_keys: model.hash_keys(),
            cells,
        })
    }

    /// For a batch of format 2 or older: has its keys in these columns spelled as today's loads do.
    pub fn respell(&mut self, columns: &[RespelledColumn]) {
        for cell in &mut self.cells {
            let name = &self.source.columns[cell.column].name;
            let of_cell = columns.iter().filter(|(column, _)| **name == **column);
            cell.respellings = of_cell.map(|&(_, respelling)| respelling).collect();
        }
    }

    /// Those of the [`Conversion::lacking`] columns that an element takes.
    pub fn lacking_in(&self, element: &Element) -> Vec<&Column> {
        let columns = self.source.columns_of(element).into_iter().flatten();
        let lacking = columns.filter(|column| self.lacking.contains(column));

        lacking.map(|column| &self.source.columns[column]).collect()
    }

    /// Makes `line` the journal's row.
    #[inline]
    pub fn decode(&self, origin: Origin, bytes: &[u8], line: &mut Line) -> Result<()> {
        line.origin = origin;
        line.row.reset(self.source.columns.len());
        line.faults.clear();

        let decoded = row::decode(bytes, |position, value| {
            if let (Some(cell), Some(value)) = (self.cells.get(position), value) {
                self.set_cell(cell, value, line);
            }
        });
        let fate = decoded
            .map_err(|error| damage(&self.journal, "a row cannot be decoded").caused_by(error))?;

        line.was_quarantined = fate != Fate::Accepted;
        if let Fate::Quarantined { unreadable_columns } = fate {
            self.add_old_faults(&unreadable_columns, line);
        }

        derive_columns(&self.source, self.hash_keys, line);
        Ok(())
    }

    /// A row's bytes, with the values in which `new` differs from `old`, its decoded form.
    pub fn recode(&self, bytes: &[u8], old: &Row, new: &Row) -> Vec<u8> {
        let mut cells = Row::default();
        let decoded = row::decode(bytes, |position, stored| match self.cells.get(position) {
            // A value that no longer fits its type is missing from `old`, and must go all the same.
            Some(&Cell { column, .. })
                if old.get(column) != new.get(column)
                    || (old.get(column).is_none() && self.source.is_personal(column)) =>
            {
                cells.push(new.get(column))
            }
            _ => cells.push(stored),
        });

        let mut recoded = Vec::new();
        row::encode(
            &decoded.expect("the row has been decoded before"),
            &cells,
            &mut recoded,
        );
        recoded
    }

    pub fn file_name(&self, file: FileIndex) -> &str {
        self.description
            .files
            .get(file.0)
            .map_or("", String::as_str)
    }

    #[inline]
    fn set_cell(&self, cell: &Cell, value: &str, line: &mut Line) {
        let column = &self.source.columns[cell.column];

        let mut respellings = cell.respellings.iter();
        let respelled = respellings.find_map(|respelling| respelling.apply(value));
        let value = respelled.as_deref().unwrap_or(value);

        if value == UNCHANGED {
            line.row.set(cell.column, Some(value));
        } else if cell.is_retyped {
            match column.ty.canonical(value) {
                Ok(value) => line.row.set(cell.column, Some(&value)),
                Err(why) => line.faults.push(Fault {
                    unreadable: Unreadable::Column(cell.column),
                    message: format!("column `{}`: {} {why}", column.name, quoted(value)),
                }),
            }
        } else if column.is_key && column.ty == Type::Text {
            // It may have become a key since.
            let part = key_part(column, self.hash_keys, value);
            line.row.set(cell.column, part.as_deref());
        } else {
            line.row.set(cell.column, Some(value));
        }
    }

    #[cold]
    fn add_old_faults(&self, unreadable_columns: &[usize], line: &mut Line) {
        line.faults.push(Fault {
            unreadable: Unreadable::Nothing,
            message: "the row is in quarantine".into(),
        });

        let cells = unreadable_columns
            .iter()
            .filter_map(|&position| self.cells.get(position));
        line.faults.extend(cells.map(|cell| Fault {
            unreadable: Unreadable::Column(cell.column),
            message: String::new(),
        }));
    }
}

impl JournaledBatch<'_> {
    /// Gives every line to one of the sinks, in any order. Each sink gets a thread.
    pub fn read<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        let mut workers: Vec<_> = sinks
            .iter_mut()
            .map(|sink| (sink, Line::default()))
            .collect();

        self.rows.read(&mut workers, |(sink, line), origin, bytes| {
            self.conversion.decode(origin, bytes, line)?;
            sink.take(line, &|| as_text(bytes))
        })
    }
}

/// The journal does not have a line's own text, so its values stand for that.
pub fn as_text(bytes: &[u8]) -> String {
    let mut values = Vec::new();

    // The same bytes have just been decoded.
    let _ = row::decode(bytes, |_, value| values.push(value.unwrap_or("")));
    values.join(",")
}

/// A column that has left the model. The batch's rules may still name it.
fn former_column(column: &JournalColumn, ty: Type) -> Column {
    Column {
        optional: true,
        ..Column::plain(&column.name, ty)
    }
}

fn set_rules(source: &mut Source, description: &Description) -> Option<()> {
    let columns: TiVec<ColumnIndex, Ident> =
        source.columns.iter().map(|own| own.name.clone()).collect();
    let find = |name: &String| columns.position(|own| **own == **name);
    let find_all = |names: &[String]| names.iter().map(find).collect::<Option<Vec<_>>>();
    let find_optional = |name: &Option<String>| match name {
        Some(name) => find(name).map(Some),
        None => Some(None),
    };

    let find_part = |[column, old]: &[String; 2]| {
        Some(OldKeyPart {
            column: find(column)?,
            old: find(old)?,
        })
    };

    source.delivery = match &description.delivery {
        JournalDelivery::Snapshot => Delivery::Snapshot,
        JournalDelivery::Delta => Delivery::Delta,
        JournalDelivery::Cdc {
            identity,
            operation,
            words,
            deleted_if_set,
            unchanged,
            pairs_key_changes,
            unchanged_if_absent,
            old_key,
        } => Delivery::Cdc(Box::new(Stream {
            identity: find_all(identity)?,
            operation: find_optional(operation)?,
            words: OperationWords::clone(words),
            deleted_if_set: find_optional(deleted_if_set)?,
            pairs_key_changes: *pairs_key_changes,
            unchanged: unchanged.clone(),
            unchanged_if_absent: *unchanged_if_absent,
            old_key: old_key.iter().map(find_part).collect::<Option<_>>()?,
            // That is only about reading files.
            debezium: None,
        })),
    };
    source.rsrc = match &description.rsrc {
        JournalRsrc::Constant(text) => Rsrc::Constant(text.clone()),
        JournalRsrc::Column(column) => Rsrc::Column(find(column)?),
        JournalRsrc::File => Rsrc::File,
    };

    source.scope = find_all(&description.scope)?;
    source.window = find_optional(&description.window)?.map(|column| Window {
        column,
        last: None,
        each: description.periods.as_ref().map(|periods| periods.each),
    });
    if let Some(periods) = &description.periods {
        source.timezone = periods
            .timezone
            .as_deref()
            .map(TimeZone::get)
            .transpose()
            .ok()?;
    }
    source.order = Order {
        columns: find_all(&description.order_by)?,
        by_line: description.by_line,
    };
    source.quarantine = description.quarantine;
    source.as_snapshot = description.coverage.as_snapshot;

    // A row with no operation was accepted or refused when it arrived.
    for column in source.operation_columns() {
        source.columns[column].optional = true;
    }
    Some(())
}
