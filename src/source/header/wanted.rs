//! The columns that a file is searched for, and where its header has them.

use std::collections::BTreeSet;

use super::names::{Header, name_by_position, normalize};
use crate::error::{Error, Result, list, quoted};
use crate::index::ColumnIndex;
use crate::model::{Characters, Column, Dialect, Input, Source, Stream};
use crate::value::{Fault, Unreadable, nfc};

/// How many of a header's names a message shows.
const LISTED_NAMES: usize = 40;

/// What a format's reader looks for, and how it is to read.
pub struct WantedColumns<'a> {
    pub dialect: &'a Dialect,
    /// The memory that the load may use, in bytes.
    pub memory: usize,
    /// When any header will do: the cells that count as columns, and are known by their position.
    pub nameless_cells: BTreeSet<usize>,
    /// A member that a JSON object lacks must be told from a null.
    pub marks_absent: bool,
    stream: Option<&'a Stream>,
    columns: Vec<WantedColumn<'a>>,
}

/// Whether an input has to deliver a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Required,
    /// Each row needs it but a deletion, so a file of deletions may lack it.
    UnlessDeleted,
    Optional,
    /// The column comes from another input, even if this one has it too.
    Ignored,
}

/// Which cell of a file's rows holds a column.
#[derive(Clone, Copy)]
pub struct ColumnCell {
    pub column: ColumnIndex,
    pub cell: usize,
}

/// Where a file's header has the wanted columns.
pub struct Located {
    pub cells: Vec<ColumnCell>,
    /// What is wrong with each row that needs the columns which the header lacks.
    pub lacking: Vec<Fault>,
    /// Why the file can give no row, if it lacks a column that every row needs.
    pub refusal: Option<Error>,
}

impl Located {
    pub fn cell_of(&self, column: ColumnIndex) -> Option<usize> {
        self.cells
            .iter()
            .find(|located| located.column == column)
            .map(|located| located.cell)
    }
}

struct WantedColumn<'a> {
    index: ColumnIndex,
    column: &'a Column,
    /// Its first header as the model writes it, or else its name.
    name: String,
    /// Each name that an input may have it under.
    headers: Vec<String>,
    normalized: Vec<String>,
    /// The model spells its header out. That settles a choice between two names that differ only in
    /// letter case or punctuation.
    is_spelled_out: bool,
    need: Need,
}

impl<'a> WantedColumns<'a> {
    pub fn new(
        source: &'a Source,
        input: &'a Input,
        memory: usize,
        need: impl Fn(ColumnIndex) -> Need,
    ) -> Self {
        let mut columns = Vec::new();

        for (index, column) in source.columns.iter_enumerated() {
            let is_in_path = input.path_columns.contains(&index);
            let need = match need(index) {
                _ if is_in_path && input.dialect.lacks_header => Need::Ignored,
                Need::Required if is_in_path => Need::Optional,
                need => need,
            };
            if need == Need::Ignored || source.derivation(index).is_some() {
                continue;
            }

            let mut headers = match input.headers.iter().find(|(of, _)| *of == index) {
                Some((_, header_in_input)) => vec![header_in_input.clone()],
                None => column.headers.clone(),
            };
            let is_spelled_out = !headers.is_empty();
            if !is_spelled_out {
                headers.push(column.name.to_string());

                let former = column.former_headers.iter();
                headers.extend(
                    former
                        .filter(|name| !is_taken(source, input, name))
                        .cloned(),
                );
            }

            columns.push(WantedColumn {
                index,
                normalized: headers.iter().map(|name| normalize(name)).collect(),
                name: headers[0].clone(),
                headers,
                is_spelled_out,
                column,
                need,
            });
        }

        WantedColumns {
            dialect: &input.dialect,
            memory,
            nameless_cells: BTreeSet::new(),
            marks_absent: source.takes_absent_for_unchanged(),
            stream: source.stream(),
            columns,
        }
    }

    /// Takes any header, as is needed to draft a model.
    pub fn anything(dialect: &'a Dialect, memory: usize) -> Self {
        WantedColumns {
            dialect,
            memory,
            nameless_cells: BTreeSet::new(),
            marks_absent: false,
            stream: None,
            columns: Vec::new(),
        }
    }

    pub fn is_anything(&self) -> bool {
        self.columns.is_empty()
    }

    /// Each wanted column with its headers, of which there is at least one.
    pub fn columns(&self) -> impl Iterator<Item = (&[String], &Column)> {
        self.columns
            .iter()
            .map(|wanted| (&wanted.headers[..], wanted.column))
    }

    /// Whether some column may come under several names.
    pub fn has_alternatives(&self) -> bool {
        self.columns.iter().any(|wanted| wanted.headers.len() > 1)
    }

    /// If the rows are Debezium's events, the text by which those say "as before".
    pub fn debezium_placeholder(&self) -> Option<&str> {
        let stream = self.stream.filter(|stream| stream.debezium.is_some())?;

        stream.unchanged.as_deref()
    }

    pub fn names_in_order(&self) -> Vec<String> {
        self.columns
            .iter()
            .map(|column| column.name.clone())
            .collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.columns
            .iter()
            .filter_map(|wanted| wanted.column.path.as_deref())
    }

    /// Where each column stands in a line, if they stand at fixed characters.
    pub fn characters(&self) -> Option<Vec<Characters>> {
        self.columns.first()?;

        self.columns
            .iter()
            .map(|wanted| wanted.column.characters)
            .collect()
    }

    /// The columns' names in ascending order, without repeats.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.names_in_order();
        names.sort();
        names.dedup();
        names
    }

    pub fn wants_nameless(&self, cell: usize) -> bool {
        self.nameless_cells.contains(&cell)
            || (!self.is_anything() && self.wants(&name_by_position(cell)))
    }

    pub fn wants(&self, name: &str) -> bool {
        let name = normalize(name);

        self.is_anything()
            || self
                .columns
                .iter()
                .any(|column| column.normalized.contains(&name))
    }

    /// How many of the wanted columns are among these names.
    pub fn count_in(&self, names: &[String]) -> usize {
        let names: Vec<String> = names.iter().map(|name| normalize(name)).collect();
        let is_named = |wanted: &&WantedColumn| {
            wanted.column.path.is_some()
                || wanted.normalized.iter().any(|name| names.contains(name))
        };

        self.columns.iter().filter(is_named).count()
    }

    /// Whether these names cover all wanted columns.
    /// Never true if any header will do, since then no list of names is known to be whole.
    pub fn are_all_in(&self, names: &[String]) -> bool {
        !self.is_anything() && self.count_in(names) == self.columns.len()
    }

    /// The cell of each wanted column that the header has. `may_lack` is asked about each column that
    /// is needed and not found.
    pub fn locate(
        &self,
        header: &Header,
        may_lack: impl Fn(ColumnIndex) -> bool,
    ) -> Result<Located> {
        let normalized: Vec<String> = header.names.iter().map(|name| normalize(name)).collect();
        let mut found = Vec::new();
        let mut missing = Vec::new();
        let mut faults = Vec::new();

        for column in &self.columns {
            match column.matching_cells(header, &normalized)[..] {
                [] if column.need == Need::Optional || may_lack(column.index) => {}
                [] if column.need == Need::Required => missing.push(format!(
                    "`{}`",
                    column.column.path.as_ref().unwrap_or(&column.name)
                )),
                [] => faults.push(Fault {
                    unreadable: Unreadable::Column(column.index),
                    message: lacking(header, &format!("`{}`", column.name)),
                }),
                [cell] => found.push(ColumnCell {
                    column: column.index,
                    cell,
                }),
                [first, second, ..] => return Err(named_twice(column, header, first, second)),
            }
        }

        if missing.is_empty() && found.is_empty() {
            missing.push("all of the source's columns".into());
        }
        let refusal = || Error::unreadable(lacking(header, &list(&missing)));
        Ok(Located {
            refusal: (!missing.is_empty()).then(refusal),
            cells: found,
            lacking: faults,
        })
    }
}

impl WantedColumn<'_> {
    /// `normalized` holds the header's names in their normal form.
    fn matching_cells(&self, header: &Header, normalized: &[String]) -> Vec<usize> {
        // A path holds only in JSON. In another format, the column is found by its name.
        if let Some(path) = &self.column.path
            && !header.is_table
            && header.types.is_empty()
        {
            let position = header.paths.iter().position(|found| found == path);
            return Vec::from_iter(position.map(|position| header.names.len() + position));
        }

        let mut cells: Vec<usize> = (0..normalized.len())
            .filter(|&cell| self.normalized.contains(&normalized[cell]))
            .collect();
        let is_exact = |cell: &usize| {
            let written = nfc(header.names[*cell].trim());
            self.headers.iter().any(|name| written == nfc(name.trim()))
        };
        if self.is_spelled_out && cells.iter().any(is_exact) {
            cells.retain(is_exact);
        }

        cells
    }
}

/// Whether the model spells this header out for some column of the input.
fn is_taken(source: &Source, input: &Input, header: &str) -> bool {
    let of_columns = source.columns.iter().flat_map(|column| &column.headers);
    let of_input = input.headers.iter().map(|(_, header)| header);

    of_columns
        .chain(of_input)
        .any(|taken| normalize(taken) == normalize(header))
}

/// Whether some input of a source would take a column from under this header.
pub fn reads_header(source: &Source, name: &str) -> bool {
    let mut inputs = source.inputs.iter();
    inputs.any(|input| WantedColumns::new(source, input, 0, |_| Need::Optional).wants(name))
}

fn named_twice(column: &WantedColumn, header: &Header, first: usize, second: usize) -> Error {
    let describe = |cell: usize| format!("{} (field {})", quoted(&header.names[cell]), cell + 1);

    Error::unreadable(format!(
        "the header has `{}` twice, as {} and {}; rename one, or spell one out in the column's \
         `header`, or declare the second too, with `header: {}`",
        column.name,
        describe(first),
        describe(second),
        name_by_position(second)
    ))
}

fn lacking(header: &Header, missing: &str) -> String {
    let subject = match header.line {
        Some(line) => format!("the header on line {line}"),
        None => "it".into(),
    };
    let names = header.names.iter().take(LISTED_NAMES);
    let names = list(names.map(|name| quoted(name)));

    let advice = if header.names.iter().any(|name| name.contains('\0')) {
        "this looks like UTF-16 with no BOM, so set `encoding: utf-16le`"
    } else if header.names.len() == 1 && header.line.is_some() {
        "set `delimiter` if the fields are not parted by , ; | or a tab, or name the column's \
         `header`"
    } else {
        "correct the input, or name the column's `header` in the model, or make the column \
         `optional: true`; for a file with no header, write `header: false`"
    };

    format!("{subject} lacks {missing}; it has {names}; {advice}")
}
