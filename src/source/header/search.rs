//! Which of a file's first rows is its header. Reports often have a title above it.

use super::names::{Header, name_by_position};
use super::wanted::WantedColumns;
use crate::error::{Error, Result};
use crate::value::Type;

/// How far down a header may stand.
pub const SEARCHED_ROWS: usize = 100;

/// One of the rows that are searched.
pub struct FirstRow {
    pub line: u64,
    pub cells: Vec<String>,
}

/// The row that is most like a header.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// Its position among the first rows.
    pub row: usize,
    /// How many names were found. It tells the better of two sheets, or of two delimiters.
    pub score: usize,
}

/// The first row with the best score, or the first of all if every row is blank.
pub fn likeliest_header(wanted: &WantedColumns, rows: &[FirstRow]) -> Candidate {
    let first = best_scoring_row(wanted, rows);
    if wanted.is_anything()
        && let Some(real) = header_below_placeholders(wanted, rows, first.row)
    {
        return Candidate { row: real, ..first };
    }
    first
}

/// The real header, if `row` has only placeholders.
/// Power Query and pandas put names such as `Column1` above a file whose header they have not found.
fn header_below_placeholders(
    wanted: &WantedColumns,
    rows: &[FirstRow],
    row: usize,
) -> Option<usize> {
    let placeholders = &rows.get(row)?.cells;
    if !are_placeholders(placeholders) {
        return None;
    }

    let below = &rows[row + 1..];
    let found = best_scoring_row(wanted, below).row;
    let has_only_names = |row: &FirstRow| score(wanted, &row.cells) == filled(&row.cells);
    let header = below.get(found)?;
    let is_whole = has_only_names(header) && filled(&header.cells) * 2 > placeholders.len();

    // Rows of data may be all words too. A header has titles above it, or other values below it.
    let has_titles = found > 0
        && below[..found]
            .iter()
            .all(|title| !looks_like_data(&title.cells, &header.cells));
    let has_values_below = below.len() > found + 1
        && !below[found + 1..]
            .iter()
            .any(|row| filled(&row.cells) > 1 && has_only_names(row));
    (is_whole && (has_titles || has_values_below)).then_some(row + 1 + found)
}

/// Whether the cells after the first are one word with rising numbers. The first may be a title.
fn are_placeholders(cells: &[String]) -> bool {
    let split = |cell: &String| {
        let word = cell.trim_end_matches(|last: char| last.is_ascii_digit());
        let number: usize = cell[word.len()..].parse().ok()?;
        Some((word.to_owned(), number))
    };
    let Some(numbered) = cells.iter().skip(1).map(split).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let Some((word, first_number)) = numbered.first() else {
        return false;
    };

    let mut counted = numbered.iter().zip(*first_number..);
    (1..=2).contains(first_number)
        && word.contains(char::is_alphabetic)
        && (numbered.len() > 1 || cells[0].starts_with(word))
        && counted.all(|((other_word, number), expected)| other_word == word && *number == expected)
}

fn best_scoring_row(wanted: &WantedColumns, rows: &[FirstRow]) -> Candidate {
    let scores: Vec<usize> = rows.iter().map(|row| score(wanted, &row.cells)).collect();
    let best = scores.iter().copied().fold(0, usize::max);

    // With no model, a header with one nameless cell scores one less than rows that are all text.
    let may_miss_one = wanted.is_anything() && best > 2;
    let good_enough = if may_miss_one { best - 1 } else { best };

    let is_good = |&row: &usize| scores[row] >= good_enough && filled(&rows[row].cells) > 0;
    let first_good = (0..rows.len()).find(is_good);

    let mut row = first_good.unwrap_or(0);
    if !wanted.is_anything() {
        return Candidate { row, score: best };
    }

    // With no model, a row of data may have more words than the header. So go up to the table's first row.
    while row > 0 && looks_like_data(&rows[row - 1].cells, &rows[row].cells) {
        row -= 1;
    }

    // A row with dates or numbers is no header, if a row above it is as wide and has only names.
    let has_only_names = |row: usize| scores[row] == filled(&rows[row].cells);
    if row > 0 && !has_only_names(row) {
        let is_as_wide = |above: usize| {
            rows[above].cells.len() == rows[row].cells.len() && scores[above] * 2 > best
        };
        row = (0..row)
            .rfind(|&above| has_only_names(above) && is_as_wide(above))
            .unwrap_or(row);
    }

    Candidate { row, score: best }
}

fn score(wanted: &WantedColumns, cells: &[String]) -> usize {
    if wanted.is_anything() {
        cells.iter().filter(|cell| could_be_name(cell)).count()
    } else {
        wanted.count_in(cells)
    }
}

fn could_be_name(cell: &str) -> bool {
    let text = cell.trim();
    let is_a = |ty: Type| ty.canonical(text).is_ok();

    // Such as a time, or a date that has two readings.
    let has_only_figures = text.contains(char::is_numeric) && !text.contains(char::is_alphabetic);

    !text.is_empty() && !has_only_figures && !is_a(Type::Numeric(None)) && !is_a(Type::Timestamp)
}

/// Takes `row` as the header. Where a file has no rows at all, its header has no names and stands
/// on `first_line`.
pub fn header_at(
    wanted: &WantedColumns,
    rows: &[FirstRow],
    row: usize,
    first_line: u64,
) -> Result<Header> {
    let Some(FirstRow { line, cells }) = rows.get(row) else {
        return Ok(Header {
            line: Some(first_line),
            is_table: true,
            ..Header::default()
        });
    };

    let mut names = cells.clone();
    for (cell, name) in names.iter_mut().enumerate() {
        if is_empty_or_repeated(cells, cell) && wanted.wants_nameless(cell) {
            *name = name_by_position(cell);
        }
    }
    while names.last().is_some_and(|name| name.trim().is_empty()) {
        names.pop();
    }

    // What stands above the header is skipped, so data there would be lost.
    let titles = &rows[..row];
    if let Some(above) = titles.last()
        && looks_like_data(&above.cells, &names)
        && !are_placeholders(&above.cells)
        && wanted.are_all_in(&names)
    {
        return Err(Error::unreadable(format!(
            "line {} looks like data, and stands above the header on line {line}; move the header \
             up, or if that is a title, put a blank line below it",
            above.line
        )));
    }

    Ok(Header {
        names,
        written: cells.clone(),
        width: cells.len(),
        line: Some(*line),
        title_lines: titles.iter().filter(|row| filled(&row.cells) > 0).count(),
        is_table: true,
        ..Header::default()
    })
}

/// Whether a cell of a header is empty, or repeats an earlier one. Its column is known by its position.
pub fn is_empty_or_repeated(cells: &[String], cell: usize) -> bool {
    let name = cells.get(cell).map_or("", |name| name.trim());
    name.is_empty() || cells[..cell].iter().any(|earlier| earlier.trim() == name)
}

/// The header of a table that has none. With no model, its names are `column_1` and so on.
pub fn header_by_position(wanted: &WantedColumns, width: usize) -> Header {
    if !wanted.is_anything() {
        return Header::by_position(wanted.names_in_order());
    }

    Header::by_position((0..width).map(name_by_position).collect())
}

/// A row of data is as wide as the header, fills three quarters of it, and is no comment.
fn looks_like_data(cells: &[String], names: &[String]) -> bool {
    let least_filled = (filled(names) * 3).div_ceil(4).max(2);

    let width = names
        .iter()
        .rposition(|name| !name.trim().is_empty())
        .map_or(0, |last| last + 1);

    filled(cells) >= least_filled && cells.len() >= width && !cells[0].starts_with('#')
}

fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}
