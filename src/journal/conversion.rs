//! A journaled batch as lines of today's source, under the rules that it was loaded by.

use super::batch_rows::BatchRows;
use super::batch_rules::set_rules;
use super::coverage::coverage_today;
use super::header::{Description, JournalColumn, damage};
use super::row::{self, Fate};
use crate::error::{Result, quoted};
use crate::index::{ColumnIndex, FileIndex, Origin};
use crate::ledger::{Coverage, JournalRef, LoadId};
use crate::model::{Column, Element, HashKeys, Ident, Model, Source};
use crate::rules::erasure::is_token;
use crate::source::{Sink, derive_anew, key_part, retype};
use crate::store::respelled_keys::RespelledColumn;
use crate::value::{Fault, Line, Respelling, Row, Type, UNCHANGED, Unreadable};

pub struct Conversion {
    /// Today's columns, then those that only the journal has, with the batch's own rules.
    pub source: Source,
    /// Today's columns that the batch has no values for. They are NULL in its lines.
    pub lacking: Vec<ColumnIndex>,
    /// Today's columns whose journaled values are not what its files would give now.
    pub outdated: Vec<ColumnIndex>,
    /// The outdated columns, and those that may be so. A batch of format 2 does not say how its files
    /// have spelled their values.
    pub doubtful: Vec<ColumnIndex>,
    pub journal: JournalRef,
    pub description: Description,
    /// That of the description, in today's types.
    pub coverage: Coverage,
    hash_keys: Option<HashKeys>,
    /// One for each of the journal's columns.
    cells: Vec<Cell>,
}

struct Cell {
    column: ColumnIndex,
    /// Its type in the journal, if its value may be spelled differently today or not fit at all.
    retyped_from: Option<Type>,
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
        let mut conversion = Conversion {
            source: today.clone(),
            lacking: today.columns.keys().collect(),
            outdated: Vec::new(),
            doubtful: Vec::new(),
            journal: journal.clone(),
            hash_keys: model.hash_keys(),
            cells: Vec::new(),
            description,
            coverage: Coverage::default(),
        };

        for column in conversion.description.columns.clone() {
            conversion.add_cell(&column)?;
        }
        conversion.choose_derivations();

        set_rules(
            &mut conversion.source,
            &conversion.description,
            &conversion.lacking,
        )
        .ok_or_else(|| damage(journal, "its rules name a column that it lacks"))?;

        // History refuses a standing batch whose coverage does not fit. An undone one must still be read for an erasure.
        let stored = &conversion.description.coverage;
        let coverage = conversion.coverage_of(journal.load_id, stored);
        conversion.coverage = coverage.unwrap_or_else(|_| stored.clone());
        Ok(conversion)
    }

    fn add_cell(&mut self, stored: &JournalColumn) -> Result<()> {
        let was: Type = stored
            .ty
            .parse()
            .map_err(|why: String| damage(&self.journal, &why))?;

        let column = match self.source.column_once_named(&stored.name) {
            Some(known) if self.lacking.contains(&known) => known,
            namesake => self.add_former_column(stored, was, namesake),
        };
        self.lacking.retain(|&lacking| lacking != column);

        let ty = self.source.columns[column].ty;
        self.cells.push(Cell {
            column,
            retyped_from: (!was.widens_to(ty)).then_some(was),
            respellings: Vec::new(),
        });

        if self.description.partial_columns.contains(&stored.name)
            || self.has_other_personal_formula(stored, column)
        {
            self.note_outdated(column);
        }

        // A derived column is worked out again, and one that has left the model keeps its value.
        if self.source.derivation(column).is_some() || self.source.columns[column].is_former {
            return Ok(());
        }
        let needs_spelling = needs_spelling(was, ty);
        match &self.description.reading {
            Some(reading)
                if reading.derived.contains_key(&stored.name)
                    || (needs_spelling && reading.respelled.contains(&stored.name)) =>
            {
                self.note_outdated(column)
            }
            None if needs_spelling => self.doubtful.push(column),
            _ => {}
        }
        Ok(())
    }

    /// Adds a column that only the journal has.
    ///
    /// The model's `was` may have joined two of the batch's columns. The first is then today's column,
    /// the `namesake`. The second is added here, and its values belong to the same people.
    fn add_former_column(
        &mut self,
        stored: &JournalColumn,
        ty: Type,
        namesake: Option<ColumnIndex>,
    ) -> ColumnIndex {
        let column = self
            .source
            .columns
            .push_and_get_key(Column::former(&stored.name, ty));

        for person in &mut self.source.persons {
            if namesake.is_some_and(|namesake| person.owns(namesake)) {
                person.declared.push(column);
            }
        }
        column
    }

    /// Whether a personal column was derived by another formula than today's. Only the files can then
    /// give its values, because a NULL in the journal may be an erased value.
    fn has_other_personal_formula(&self, stored: &JournalColumn, column: ColumnIndex) -> bool {
        let reading = self.description.reading.as_ref();
        let recorded = reading.and_then(|reading| reading.derived.get(&stored.name));

        self.source.is_declared_personal(column)
            && self.source.derivation(column).is_some()
            && recorded.is_some_and(|formula| *formula != self.source.formula(column))
    }

    /// Keeps the derivations whose ingredients the batch has.
    fn choose_derivations(&mut self) {
        for (column, derive) in std::mem::take(&mut self.source.derived) {
            // A personal column that the batch lacks is not derived, because the journal has no cell in
            // which an erasure could blank it.
            if self.lacking.contains(&column) && self.source.is_declared_personal(column) {
                continue;
            }

            if !derive
                .needs()
                .iter()
                .any(|needed| self.lacking.contains(needed))
            {
                self.lacking.retain(|&lacking| lacking != column);
                self.source.derived.push((column, derive));
            } else if !self.lacking.contains(&column) {
                self.note_outdated(column);
            }
        }
    }

    fn note_outdated(&mut self, column: ColumnIndex) {
        self.outdated.push(column);
        self.doubtful.push(column);
    }

    /// Makes the keys in these columns come out as today's loads spell them. Only a batch of format 2
    /// or older needs that.
    pub fn respell(&mut self, columns: &[RespelledColumn]) {
        for cell in &mut self.cells {
            let name = self.source.columns[cell.column].first_name();
            let of_cell = columns.iter().filter(|(column, _)| **name == **column);
            cell.respellings = of_cell.map(|&(_, respelling)| respelling).collect();
        }
    }

    /// The lacking and the outdated columns that go into an element.
    pub fn missing_in(&self, element: &Element) -> Vec<&Column> {
        self.taken_by(element, &[&self.lacking[..], &self.outdated].concat())
    }

    /// Those of these columns that go into an element, themselves or by a derived one.
    pub fn taken_by(&self, element: &Element, among: &[ColumnIndex]) -> Vec<&Column> {
        if self.feeds_only_through_links(element) {
            return Vec::new();
        }

        let mut columns = self
            .source
            .ingredients(self.source.columns_of(element).into_iter().flatten());
        columns.retain(|column| among.contains(column));
        columns
            .into_iter()
            .map(|column| &self.source.columns[column])
            .collect()
    }

    /// A coverage of this batch, or of one with the same rules, in today's types.
    pub fn coverage_of(&self, load: LoadId, stored: &Coverage) -> Result<Coverage> {
        let was_text = |column| self.stored_type(column) == Some(Type::Text);

        coverage_today(&self.source, self.hash_keys, load, stored, was_text)
    }

    /// The type that a column has in the journal.
    pub fn stored_type(&self, column: ColumnIndex) -> Option<Type> {
        let position = self.cells.iter().position(|cell| cell.column == column)?;

        self.description.columns[position].ty.parse().ok()
    }

    /// A row's values as the journal has them, before any is retyped or derived anew.
    pub fn stored_row(&self, bytes: &[u8]) -> Row {
        let mut stored = Row::default();
        stored.reset(self.source.columns.len());

        // The caller has decoded the same bytes before.
        let _ = row::decode(bytes, |position, value| {
            if let Some(cell) = self.cells.get(position) {
                stored.set(cell.column, value);
            }
        });
        stored
    }

    /// The name of a part of an element's business key that the batch has no values for.
    pub fn lacking_key<'e>(&self, element: &'e Element) -> Option<&'e Ident> {
        if self.feeds_only_through_links(element) {
            return None;
        }

        let columns = self.source.columns_of(element);
        let mut key = element.business_key().iter();
        let field =
            key.find(|&field| columns[field].is_none_or(|column| self.lacking.contains(&column)))?;
        Some(&element.fields[field].name)
    }

    /// Whether it is a hub that the source does not feed itself. A link answers for the keys that it
    /// gives to such a hub.
    fn feeds_only_through_links(&self, element: &Element) -> bool {
        element.is_hub() && !element.from.contains(&self.source.name)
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

        if !self.source.derived.is_empty() {
            self.derive(line);
        }
        Ok(())
    }

    /// Works the derived columns out by today's rules, except for those that an erasure has replaced.
    fn derive(&self, line: &mut Line) {
        for (column, _) in &self.source.derived {
            let is_erased = match line.row.get(*column) {
                Some(value) => {
                    self.source.is_personal(*column)
                        && is_token(self.source.columns[*column].ty, value)
                }
                None => {
                    self.source.is_declared_personal(*column)
                        && self.cells.iter().any(|cell| cell.column == *column)
                }
            };

            if !is_erased {
                derive_anew(&self.source, self.hash_keys, *column, line);
            }
        }
    }

    /// A row's bytes, with the values in which `new` differs from `old`, its decoded form.
    pub fn recode(&self, bytes: &[u8], old: &Row, new: &Row) -> Vec<u8> {
        let mut cells = Row::default();
        let decoded = row::decode(bytes, |position, stored| match self.cells.get(position) {
            // A value that no longer fits its type is missing from `old`, and must go all the same.
            Some(&Cell { column, .. })
                if old.get(column) != new.get(column)
                    || self.source.derivation(column).is_some()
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
        } else if let Some(was) = cell.retyped_from {
            match retype(&self.source, cell.column, was, value) {
                Ok(value) => line.row.set(cell.column, value.as_deref()),
                Err(why) => line.faults.push(Fault {
                    unreadable: Unreadable::Column(cell.column),
                    message: format!("column `{}`: {} {why}", column.name, quoted(value)),
                }),
            }
        } else if column.is_key && column.ty == Type::Text {
            // The column may have become a key since, so its value is normalised as a key's.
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

/// Whether a value of the type `was` may read differently as `ty`, depending on how its file has spelled it.
fn needs_spelling(was: Type, ty: Type) -> bool {
    let stays_a_number = was.is_number() && was != Type::Double && ty.is_number();
    let stays_a_local_time = matches!(was, Type::Date | Type::Timestamp) && ty.has_date();

    was != ty && was != Type::Text && !stays_a_number && !stays_a_local_time
}
