//! The last reading of a sample, and what all of a source's samples show together.

use std::collections::BTreeSet;

use super::column::{Column, Meaning};
use super::first_row::header_is_data;
use super::key_candidate::KeyCandidate;
use super::no_data::{NoDataRule, find_rules, is_no_data};
use super::outline::{Outline, read_rows};
use crate::error::{Error, Result, list, quoted};
use crate::model::{Dialect, Quoting};
use crate::source::format::RawRow;
use crate::source::header::{FileSetting, Header, WantedColumns};
use crate::source::input_file::InputFile;
use crate::spill::join;
use crate::value::{Convention, Type};

const CELLS_SHOWN: usize = 4;

#[derive(Clone, Default)]
pub struct Sample {
    pub columns: Vec<Column>,
    pub setting: FileSetting,
    pub is_postgres_text: bool,
    /// How many lines with text stand above the header.
    pub title_lines: usize,
    pub no_data: Vec<NoDataRule>,
    /// The columns that are known by their position, since their header is empty or repeats another.
    nameless_cells: BTreeSet<usize>,
    /// The candidates that have been filled and unique in every row so far.
    key_candidates: Vec<KeyCandidate>,
}

impl Sample {
    pub fn read(file: &InputFile, dialect: &Dialect, memory: usize) -> Result<Sample> {
        let mut sample = Sample::default();

        sample.add(file, dialect, memory)?;
        Ok(sample)
    }

    /// Takes in another file with the same columns. Keys need be unique only within each file.
    pub fn add(&mut self, file: &InputFile, dialect: &Dialect, memory: usize) -> Result<()> {
        self.add_file(file, dialect, memory)
            .map_err(|error| error.at(&file.name))
    }

    /// The identifiers, and pairs of them, that are filled and unique in every row. The likeliest key
    /// comes first.
    pub fn keys(&self) -> Vec<Vec<usize>> {
        let is_identifier = |&cell: &usize| self.columns[cell].meaning() == Meaning::Identifier;
        let mut unique: Vec<Vec<usize>> = self
            .key_candidates
            .iter()
            .map(|candidate| candidate.cells.clone())
            .collect();
        unique.retain(|key| key.iter().all(is_identifier));

        // A pair is no news if one of its columns is unique alone.
        let is_unique_alone = |&cell: &usize| unique.contains(&vec![cell]);
        let mut keys = unique.clone();
        keys.retain(|key| key.len() == 1 || !key.iter().any(is_unique_alone));

        // Keys tend to stand on the left.
        keys.sort_by_key(|key| key.iter().max().copied());
        keys
    }

    fn add_file(&mut self, file: &InputFile, dialect: &Dialect, memory: usize) -> Result<()> {
        let mut wanted = WantedColumns::anything(dialect, memory);
        wanted.nameless_cells.clone_from(&self.nameless_cells);
        let mut outline = Outline::read(file, &wanted)?;
        check_has_a_name(&outline.header)?;

        // The first file decides which columns are known by their position. Its header is then read anew.
        if self.columns.is_empty() && !outline.nameless_cells.is_empty() {
            self.nameless_cells = outline.nameless_cells;
            wanted.nameless_cells.clone_from(&self.nameless_cells);
            outline = Outline::read(file, &wanted)?;
        }

        // A file with tabs and `\N` is a dump by PostgreSQL, and is read anew with that format's escapes.
        let has_tabs = outline.header.setting.delimiter == Some(b'\t');
        if outline.has_postgres_null && has_tabs && dialect.quoting != Quoting::Backslashes {
            self.is_postgres_text = true;
            let escaped = Dialect {
                quoting: Quoting::Backslashes,
                delimiter: Some(b'\t'),
                ..dialect.clone()
            };
            return self.add_file(file, &escaped, memory);
        }

        self.take_header(&outline.header)?;
        let repeats_header = self.see_data_rows(file, &wanted, &outline)?;
        self.settle_by_other_columns(&outline.header);

        if outline.header.line.is_some() && header_is_data(&self.columns, &repeats_header) {
            return Err(header_looks_like_data(&outline.header));
        }
        Ok(())
    }

    /// As [`Sample::see_rows`], while a second thread looks for rows that are no data. If that finds a
    /// new rule, the rows are read again without those that the rule takes.
    fn see_data_rows(
        &mut self,
        file: &InputFile,
        wanted: &WantedColumns,
        outline: &Outline,
    ) -> Result<Vec<bool>> {
        let mut for_second_pass = self.clone();
        let (rules, mut repeats_header) = std::thread::scope(|scope| {
            let finding = scope.spawn(|| find_rules(file, wanted, outline));
            let repeats_header = self.see_rows(file, wanted);
            (join(finding), repeats_header)
        });
        for rule in rules? {
            let is_new =
                |known: &NoDataRule| (known.cell, &known.pattern) != (rule.cell, &rule.pattern);
            if for_second_pass.no_data.iter().all(is_new) {
                for_second_pass.no_data.push(rule);
            }
        }
        if for_second_pass.no_data.len() > self.no_data.len() {
            *self = for_second_pass;
            repeats_header = self.see_rows(file, wanted);
        }
        repeats_header
    }

    fn take_header(&mut self, header: &Header) -> Result<()> {
        if self.columns.is_empty() {
            let cells = 0..header.names.len();
            self.columns = cells.map(|cell| self.new_column(header, cell)).collect();
            self.title_lines = header.title_lines;
            self.key_candidates = KeyCandidate::all(header.names.len());
            self.setting = header.setting.clone();
            return Ok(());
        }

        let comparable = |name: &String| name.trim().to_lowercase();
        let name = |column: &Column| {
            comparable(column.name_by_position.as_ref().unwrap_or(&column.header))
        };
        let known = self.columns.iter().map(name);
        if !known.eq(header.names.iter().map(comparable)) {
            return Err(Error::usage(
                "it has other columns than an earlier file of its source; draft from one of them",
            ));
        }

        for candidate in &mut self.key_candidates {
            candidate.forget_values();
        }
        Ok(())
    }

    fn new_column(&self, header: &Header, cell: usize) -> Column {
        let name = &header.names[cell];
        let written = header
            .written
            .get(cell)
            .filter(|written| !written.trim().is_empty());
        let mut column = Column::new(
            written.unwrap_or(name).clone(),
            header.types.get(cell).copied(),
        );
        if self.nameless_cells.contains(&cell) {
            column.name_by_position = Some(name.clone());
        }
        column
    }

    /// Returns for each column whether some row repeats its header.
    fn see_rows(&mut self, file: &InputFile, wanted: &WantedColumns) -> Result<Vec<bool>> {
        let mut repeats_header = vec![false; self.columns.len()];
        read_rows(file, wanted, |header, raw| {
            self.see_row(header, &raw, &mut repeats_header)
        })?;
        Ok(repeats_header)
    }

    fn see_row(
        &mut self,
        header: &Header,
        raw: &RawRow,
        repeats_header: &mut [bool],
    ) -> Result<()> {
        if is_no_data(&self.no_data, raw) {
            return Ok(());
        }
        if let Some(flaw) = raw.flaw {
            let mut message = format!("line {}: the row {flaw}", raw.line);
            if let Some(line) = header.line
                && header.title_lines > 0
            {
                message += &format!(
                    ". Line {line} was taken for the header; if it is none, remove the lines above the table"
                );
            }
            return Err(Error::unreadable(message));
        }

        for (cell, column) in self.columns.iter_mut().enumerate() {
            let (kind, text) = raw.cell(cell);
            let text = text.trim();

            if !text.is_empty() {
                repeats_header[cell] |= text == column.header.trim();
                column.see(kind, text);
            }
        }

        self.key_candidates
            .retain_mut(|candidate| candidate.survives(raw));
        Ok(())
    }

    /// Lends the convention of the other columns of numbers, or of dates, to a column that has only
    /// ambiguous values. A load does the same.
    fn settle_by_other_columns(&mut self, header: &Header) {
        for column in &mut self.columns {
            column.borrowed_convention = None;
        }

        for are_numbers in [true, false] {
            let is_alike = |column: &Column| column.likeliest_type().is_number() == are_numbers;
            let typed = self
                .columns
                .iter()
                .filter(|column| is_alike(column) && column.ty() != Type::Text);
            let shown: BTreeSet<Convention> = typed.filter_map(Column::convention).collect();

            let borrowed = match shown.len() {
                1 => shown.first().copied(),
                _ => None,
            };
            for column in self.columns.iter_mut().filter(|column| is_alike(column)) {
                let has_only_points = are_numbers
                    && shown.is_empty()
                    && header.point_is_decimal
                    && !column.has_comma();
                column.borrowed_convention = if has_only_points {
                    Some(Convention::DecimalPoint)
                } else {
                    borrowed
                };
            }
        }
    }
}

fn check_has_a_name(header: &Header) -> Result<()> {
    let names = || header.names.iter().filter(|name| !name.trim().is_empty());
    let stands_once = |name: &String| names().filter(|other| *other == name).count() == 1;

    match header.line {
        Some(line) if names().count() > 0 && !names().any(stands_once) => {
            Err(Error::unreadable(format!(
                "line {line} is most like a header, but none of its names stands only once; if the header \
             takes several rows, make one row of it"
            )))
        }
        _ => Ok(()),
    }
}

fn header_looks_like_data(header: &Header) -> Error {
    let cells = header
        .names
        .iter()
        .take(CELLS_SHOWN)
        .map(|name| quoted(name));

    Error::unreadable(format!(
        "its first row ({}) looks like data; give --no-header, or if that is the header, write this \
         source by hand",
        list(cells)
    ))
}
