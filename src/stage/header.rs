//! Finding a file's header, and in it the source's columns: by name, never by position.

use super::format::Header;
use crate::error::{Error, Result, list, quoted};
use crate::model::{Dialect, Input, Source};
use crate::value::{Type, nfc};

/// How far down a header may stand.
pub const SEARCHED_ROWS: usize = 100;

/// A name without letter case, spaces and punctuation: `Item No` is `item_no`.
pub fn normal(name: &str) -> String {
    let letters: String = nfc(name).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    if letters.is_empty() { name.trim().into() } else { letters }
}

struct Name {
    column: usize,
    written: String,
    normal: String,
    /// The model spells the header out, which settles a choice between two that differ only in punctuation.
    is_spelled: bool,
    is_required: bool,
}

/// What a reader looks for. With no names it takes any header, to draft a model.
pub struct Wanted<'a> {
    pub dialect: &'a Dialect,
    pub memory: usize,
    names: Vec<Name>,
}

impl<'a> Wanted<'a> {
    pub fn anything(dialect: &'a Dialect, memory: usize) -> Self {
        Wanted { dialect, memory, names: vec![] }
    }

    /// `need` says of each column whether the input must have it, may have it (false), or is not asked.
    pub fn new(source: &Source, input: &'a Input, memory: usize, need: impl Fn(usize) -> Option<bool>) -> Self {
        let read = source.columns.iter().enumerate().filter(|(n, _)| source.derivation(*n).is_none());
        let names = read.filter_map(|(n, column)| {
            let spelled =
                input.headers.iter().find(|(of, _)| *of == n).map(|(_, header)| header).or(column.header.as_ref());
            let written = spelled.map_or_else(|| column.name.to_string(), String::clone);
            Some(Name {
                column: n,
                normal: normal(&written),
                written,
                is_spelled: spelled.is_some(),
                is_required: need(n)?,
            })
        });
        Wanted { dialect: &input.dialect, memory, names: names.collect() }
    }

    pub fn is_anything(&self) -> bool {
        self.names.is_empty()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.names.iter().map(|name| name.written.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn wants(&self, name: &str) -> bool {
        let name = normal(name);
        self.is_anything() || self.names.iter().any(|wanted| wanted.normal == name)
    }

    fn score(&self, cells: &[String]) -> usize {
        if self.is_anything() {
            let is_value =
                |cell: &str| [Type::Numeric(None), Type::Timestamp].iter().any(|ty| ty.canonical(cell).is_ok());
            return cells.iter().filter(|cell| !cell.trim().is_empty() && !is_value(cell.trim())).count();
        }
        let cells: Vec<String> = cells.iter().map(|cell| normal(cell)).collect();
        self.names.iter().filter(|name| cells.contains(&name.normal)).count()
    }

    /// Whether these names include every wanted one.
    pub fn is_met(&self, names: &[String]) -> bool {
        !self.is_anything() && self.score(names) == self.names.len()
    }

    /// How good the likeliest header among the first rows is, and which row it is.
    pub fn find(&self, rows: &[Vec<String>]) -> (usize, usize) {
        let scores: Vec<usize> = rows.iter().map(|row| self.score(row)).collect();
        let best = scores.iter().copied().max().unwrap_or(0);
        // A draft's header may have a cell with no name, where the rows have text.
        let is_good = |score: usize| score == best || (self.is_anything() && best > 2 && score + 1 == best);
        let first = rows
            .iter()
            .zip(&scores)
            .position(|(row, &score)| is_good(score) && row.iter().any(|cell| !cell.trim().is_empty()));
        (best, first.unwrap_or(0))
    }

    /// The row `at` as the header. What stands above it must be a title: data there would be lost.
    pub fn header(&self, rows: &[Vec<String>], at: usize, line: impl Fn(usize) -> u64) -> Result<Header> {
        let filled = |row: &[String]| row.iter().filter(|cell| !cell.trim().is_empty()).count();
        let mut names = rows.get(at).cloned().unwrap_or_default();
        names.truncate(names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1));
        let is_data = |row: &Vec<String>| {
            filled(row) >= (filled(&names) * 3).div_ceil(4).max(2)
                && row.len() >= names.len()
                && !row[0].starts_with('#')
        };
        if let Some(above) = at.checked_sub(1).filter(|&above| is_data(&rows[above]) && self.is_met(&names)) {
            return Err(Error::refused(format!(
                "line {} looks like data, and stands above the header on line {}; move the header up, or if that is a title, put a blank line below it",
                line(above),
                line(at)
            )));
        }
        Ok(Header {
            names,
            line: Some(line(at)),
            titles: rows.iter().take(at).filter(|row| filled(row) > 0).count(),
            point_is_decimal: false,
        })
    }

    /// The cell of each column that the header has.
    pub fn bind(&self, header: &Header) -> Result<Vec<(usize, usize)>> {
        let normals: Vec<String> = header.names.iter().map(|name| normal(name)).collect();
        let (mut bound, mut missing) = (Vec::new(), Vec::new());
        for name in &self.names {
            let mut cells: Vec<usize> = (0..normals.len()).filter(|&cell| normals[cell] == name.normal).collect();
            let is_exact = |cell: &usize| nfc(header.names[*cell].trim()) == nfc(name.written.trim());
            if name.is_spelled && cells.iter().any(is_exact) {
                cells.retain(is_exact);
            }
            match cells[..] {
                [] => missing.extend(name.is_required.then(|| format!("`{}`", name.written))),
                [cell] => bound.push((name.column, cell)),
                [a, b, ..] => {
                    let [first, second] =
                        [a, b].map(|cell| format!("{} (field {})", quoted(&header.names[cell]), cell + 1));
                    return Err(Error::refused(format!(
                        "the header has `{}` twice, as {first} and {second}; rename one, or spell one out in the column's `header`",
                        name.written
                    )));
                }
            }
        }
        if missing.is_empty() && !bound.is_empty() {
            return Ok(bound);
        }
        let fix = match header.names.iter().any(|name| name.contains('\0')) {
            true => "this looks like UTF-16 with no BOM, so set `encoding: utf-16le`",
            false if header.names.len() == 1 && header.line.is_some() => {
                "set `delimiter` if the fields are not parted by , ; | or a tab, or name the column's `header`"
            }
            false => {
                "correct the input, or name the column's `header` in the model, or make the column `optional: true`"
            }
        };
        let missing = if missing.is_empty() { "all of the source's columns".into() } else { list(missing) };
        let place = header.line.map_or("it".into(), |line| format!("the header on line {line}"));
        Err(Error::refused(format!(
            "{place} lacks {missing}; it has {}; {fix}",
            list(header.names.iter().take(40).map(|name| quoted(name)))
        )))
    }
}
