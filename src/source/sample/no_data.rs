//! The second reading of a sample: which rows are totals or notes, and how a model can tell them.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::escape;

use super::outline::{LastRow, Outline, read_rows};
use super::words::{Words, is_closing_label, is_total_word};
use crate::error::Result;
use crate::model::SkipTest;
use crate::source::format::RawRow;
use crate::source::header::WantedColumns;
use crate::source::input_file::InputFile;
use crate::source::no_data::SkippedRows;
use crate::source::total_rows::{Mark, RowSums, TotalRows};

/// A note that starts with so many characters is known by those, whatever date follows.
const TELLING_START: usize = 8;

/// How a draft tells some rows that are no data.
#[derive(Clone)]
pub struct NoDataRule {
    pub cell: usize,
    /// A regular expression for the whole cell. With none, the cell is empty.
    pub pattern: Option<String>,
    /// The cells that such a row has the sums of, if it is a trailer.
    pub sums: Vec<usize>,
    /// What was seen, for a comment.
    pub reason: String,
    /// Only a sure rule goes into the model. The rows of another may be data, so the user decides.
    pub is_sure: bool,
    /// How many of the sample's rows it takes.
    pub rows: u64,
    test: SkipTest,
    /// A row with more values than this is data.
    most_values: usize,
}

impl NoDataRule {
    fn new(cell: usize, pattern: Option<String>, reason: String) -> Option<NoDataRule> {
        let test = match &pattern {
            Some(pattern) => SkipTest::Matches(SkipTest::whole_cell(pattern).ok()?),
            None => SkipTest::Empty,
        };

        Some(NoDataRule {
            cell,
            pattern,
            sums: Vec::new(),
            reason,
            is_sure: true,
            rows: 0,
            test,
            most_values: usize::MAX,
        })
    }

    /// For the rows that start as this one does.
    fn like(row: &LastRow, what: &str) -> Option<NoDataRule> {
        let (cell, text) = row.values.first()?;
        if text.contains(char::is_numeric) && !text.contains(char::is_alphabetic) {
            return None;
        }

        let reason = format!("line {} of the sample is {what}", row.line);
        let rule = NoDataRule::new(*cell, Some(pattern_for(text)), reason)?;
        let has_figures = row.values[1..]
            .iter()
            .any(|(_, text)| text.contains(char::is_numeric));
        Some(NoDataRule {
            is_sure: !has_figures || is_closing_label(text),
            most_values: row.values.len(),
            ..rule
        })
    }
}

pub fn is_no_data(rules: &[NoDataRule], raw: &RawRow) -> bool {
    SkippedRows(rules.iter().map(|rule| (rule.cell, &rule.test)).collect()).has(raw)
}

pub fn find_rules(
    file: &InputFile,
    wanted: &WantedColumns,
    outline: &Outline,
) -> Result<Vec<NoDataRule>> {
    let names = &outline.header.names;
    if !outline.header.is_table || names.len() < 2 {
        return Ok(Vec::new());
    }

    let mut rules =
        Vec::from_iter(notes(outline).filter_map(|row| NoDataRule::like(row, "a note")));
    if outline.repeats_header
        && let Some(cell) = names.iter().position(|name| !name.trim().is_empty())
    {
        rules.extend(NoDataRule::new(
            cell,
            Some(escape(names[cell].trim())),
            "the sample repeats its header".into(),
        ));
    }

    if let Some(totals) = total_rows(file, wanted, outline, &rules)? {
        let labels = labels_of_totals(file, wanted, &totals, &rules)?;
        rules.extend(rule_for_totals(outline, totals, labels));
    } else if let Some(last) = last_row_of_table(outline) {
        if last.has_total_label {
            rules.extend(NoDataRule::like(last, "called a total"));
        } else if outline.stands_out(last) {
            rules.extend(NoDataRule::like(last, "unlike all rows above it"));
        }
    }

    if rules.is_empty() {
        return Ok(rules);
    }

    // Count the rows that each rule takes. A rule goes if it takes a fuller row than the one that it
    // was made for, because it would drop data.
    read_rows(file, wanted, |_, raw| {
        let values = (0..raw.spans.len())
            .filter(|&cell| !raw.text_of(cell).trim().is_empty())
            .count();
        rules.retain_mut(|rule| {
            let takes_row = is_no_data(std::slice::from_ref(rule), &raw);
            rule.rows += u64::from(takes_row);
            values <= rule.most_values || !takes_row
        });
        Ok(())
    })?;

    // A model can look only at a column that has a name.
    rules.retain(|rule| {
        names
            .get(rule.cell)
            .is_some_and(|name| !name.trim().is_empty())
    });
    Ok(rules)
}

/// The rows at the end that are words, and no part of the table.
fn notes(outline: &Outline) -> impl Iterator<Item = &LastRow> {
    let last_rows = || outline.last_rows.iter().rev();

    // Where rows of data have just one value too, such a row tells nothing.
    let lone_values_at_end = last_rows().take_while(|row| row.values.len() == 1).count();
    let are_lone_values_notes =
        outline.header.names.len() > 2 && lone_values_at_end == outline.rows_of_one_value;

    last_rows().take_while(move |row| {
        let Some((_, text)) = row.values.first() else {
            return false;
        };
        let is_words = text.contains(char::is_alphabetic) && text.contains([' ', ':']);

        match (row.is_flawed, row.values.len()) {
            (true, 1) => is_words || !text.contains(char::is_numeric),
            (true, _) => {
                is_words
                    && !text.starts_with(char::is_numeric)
                    && row.values.len() * 2 <= outline.header.names.len()
            }
            (false, values) => values == 1 && is_words && are_lone_values_notes,
        }
    })
}

/// The last row above the notes.
fn last_row_of_table(outline: &Outline) -> Option<&LastRow> {
    outline.last_rows.iter().rev().nth(notes(outline).count())
}

fn total_rows(
    file: &InputFile,
    wanted: &WantedColumns,
    outline: &Outline,
    rules: &[NoDataRule],
) -> Result<Option<TotalRows>> {
    let names = &outline.header.names;
    let are_codes: Vec<bool> = names
        .iter()
        .map(|name| Words::of(name).name_an_identifier())
        .collect();
    let mut sums = RowSums::default();

    read_rows(file, wanted, |_, raw| {
        let amount = |(cell, &is_code): (usize, &bool)| {
            let (kind, text) = raw.cell(cell);
            if is_code {
                0.0
            } else {
                outline.amount(kind, text)
            }
        };

        if !is_no_data(rules, &raw) {
            let amounts = Vec::from_iter(are_codes.iter().enumerate().map(amount));
            sums.add(&raw, names.len(), &amounts);
        }
        Ok(())
    })?;

    // A doubtful total gets no rule. The load then refuses the file, and asks the user.
    Ok(sums.total_rows().filter(|found| found.is_certain))
}

/// The words by which a sample calls its rows totals.
struct Labels {
    cell: usize,
    pattern: String,
}

/// The labels, if all total rows have one in the same cell, and no row of data has one there.
fn labels_of_totals(
    file: &InputFile,
    wanted: &WantedColumns,
    totals: &TotalRows,
    rules: &[NoDataRule],
) -> Result<Option<Labels>> {
    let mut patterns_by_cell: BTreeMap<usize, (u64, BTreeSet<String>)> = BTreeMap::new();
    let mut cells_of_data = BTreeSet::new();
    read_rows(file, wanted, |_, raw| {
        for (cell, text) in raw.texts().enumerate() {
            let Some(pattern) = label_pattern(text.trim()).filter(|_| !is_no_data(rules, &raw))
            else {
                continue;
            };
            if totals.lacking.is_in(&raw) {
                cells_of_data.insert(cell);
            }
            let (rows, patterns) = patterns_by_cell.entry(cell).or_default();
            *rows += 1;
            patterns.insert(pattern);
        }
        Ok(())
    })?;

    patterns_by_cell
        .retain(|cell, (rows, _)| *rows >= totals.rows && !cells_of_data.contains(cell));
    let first = patterns_by_cell.into_iter().next();
    Ok(first.map(|(cell, (_, patterns))| Labels {
        cell,
        pattern: Vec::from_iter(patterns).join("|"),
    }))
}

/// A pattern for the cells that start or end with the same word for a total as this one.
fn label_pattern(text: &str) -> Option<String> {
    let first = text.split([' ', ':']).next()?;
    let last = text.trim_end_matches(':').rsplit(' ').next()?;
    if is_total_word(first) {
        Some(format!("{first}([ :].*)?"))
    } else {
        is_total_word(last).then(|| format!(".* {last}:?"))
    }
}

/// Arithmetic shows today's totals. But tomorrow's data may lack a value too, so a rule is sure only if
/// it goes by a label, or is a trailer, which each load checks.
fn rule_for_totals(
    outline: &Outline,
    totals: TotalRows,
    labels: Option<Labels>,
) -> Option<NoDataRule> {
    let last = outline
        .last_rows
        .iter()
        .find(|row| row.line == totals.last_line);

    if totals.rows == 1
        && let Some(mut rule) =
            last.and_then(|row| NoDataRule::like(row, "the total of the other rows"))
    {
        rule.is_sure |= !totals.may_be_data;
        // A spreadsheet's own sum may be off in its last digit.
        if !outline.is_sheet {
            rule.sums = totals.sums;
        }
        return Some(rule);
    }

    let reason = format!("line {} of the sample adds up other rows", totals.last_line);
    if let Some(Labels { cell, pattern }) = labels {
        return NoDataRule::new(cell, Some(pattern), reason);
    }

    let ends_table = last_row_of_table(outline).is_some_and(|row| row.line == totals.last_line);
    let is_trailer = totals.rows == 1 && ends_table && !outline.is_sheet;

    let pattern = match totals.lacking {
        Mark::ValueIn(_) if is_trailer => Some(r"\s*".into()),
        Mark::ValueIn(_) => None,
        Mark::DigitInFirstCell => Some(r"\D*".into()),
        Mark::DigitAtStart => Some(r"\D.*".into()),
    };
    let mut rule = NoDataRule::new(totals.lacking.cell(), pattern, reason)?;
    rule.is_sure = is_trailer && !totals.may_be_data;
    if is_trailer {
        rule.sums = totals.sums;
    }
    Some(rule)
}

/// A pattern that fits this note with any numbers in it, since tomorrow's note has others.
fn pattern_for(text: &str) -> String {
    let start = text
        .split(|character: char| character.is_ascii_digit() || character.is_control())
        .next()
        .unwrap_or(text);
    if start.len() >= TELLING_START && start != text {
        return format!("(?s){}.*", escape(start));
    }

    let between_numbers: Vec<String> = text
        .split(|character: char| character.is_ascii_digit())
        .map(escape)
        .collect();
    let mut pattern = between_numbers.join(r"\d+");
    while pattern.contains(r"\d+\d+") {
        pattern = pattern.replace(r"\d+\d+", r"\d+");
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notes_pattern_fits_tomorrows_note_and_no_data() {
        for (today, tomorrow) in [
            ("Printed on 1 March", "Printed on 12 April"),
            ("(312 rows)", "(7 rows)"),
            ("Total", "Total"),
        ] {
            let pattern = SkipTest::whole_cell(&pattern_for(today)).unwrap();

            assert!(
                pattern.is_match(tomorrow) && !pattern.is_match("Total Energies"),
                "{pattern}"
            );
        }
    }
}
