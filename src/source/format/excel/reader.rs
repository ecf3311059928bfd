//! Choosing the sheet that has the source's columns, and handing its rows on.

use std::ops::ControlFlow;

use calamine::{Sheet, SheetVisible};

use super::workbook::Workbook;
use crate::error::{Error, Result, list, suggest};
use crate::source::format::block::Block;
use crate::source::format::contract::{Consumer, Format};
use crate::source::format::zipped;
use crate::source::header::{
    Candidate, FirstRow, Header, SEARCHED_ROWS, WantedColumns, header_at, header_by_position,
    likeliest_header,
};
use crate::value::limits::LONGEST_ROW;

/// A workbook is a zip file.
pub const FORMAT: Format = Format::Binary {
    magic: zipped::MAGIC,
    read: |file, wanted, consumer| {
        let workbook = Workbook::open_zipped(file, wanted.memory)?;
        read(workbook, wanted, consumer)
    },
};

/// An `.xls` workbook is one of Microsoft's compound files.
pub const OLD_FORMAT: Format = Format::Binary {
    magic: b"\xD0\xCF\x11\xE0",
    read: |file, wanted, consumer| read(Workbook::open_old(file)?, wanted, consumer),
};

/// A sheet whose first rows have been searched for the header.
struct SearchedSheet<'a> {
    name: &'a str,
    rows: Vec<FirstRow>,
    header: Candidate,
}

fn read(mut workbook: Workbook, wanted: &WantedColumns, consumer: &mut dyn Consumer) -> Result<()> {
    let sheets = workbook.sheets();

    let (sheet, mut header) = choose_sheet(&mut workbook, &sheets, wanted)?;
    let other_sheets = sheets.iter().filter(|other| other.name != sheet);
    header.setting.other_sheets = other_sheets.map(|other| other.name.clone()).collect();
    header.setting.sheet = Some(sheet.into());

    let header_line = header.line;
    consumer
        .header(header)
        .map_err(|error| mention_hidden_sheets(error, &sheets, wanted))?;

    let mut block = Block::default();
    workbook.rows(sheet, |raw| {
        if Some(raw.line) > header_line {
            block.add(raw, consumer)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    block.flush(consumer)
}

/// The name and the header of the sheet that has most of the wanted columns.
fn choose_sheet<'a>(
    workbook: &mut Workbook,
    sheets: &'a [Sheet],
    wanted: &WantedColumns,
) -> Result<(&'a str, Header)> {
    let named = wanted.dialect.sheet.as_deref();

    let mut searched = Vec::new();
    for sheet in eligible_sheets(sheets, named) {
        let rows = first_rows(workbook, &sheet.name)?;
        searched.push(SearchedSheet {
            name: &sheet.name,
            header: likeliest_header(wanted, &rows),
            rows,
        });
    }

    // With no header to go by, any sheet that has rows may be meant.
    let lacks_header = wanted.dialect.lacks_header;
    let score = |sheet: &SearchedSheet| {
        if lacks_header {
            usize::from(!sheet.rows.is_empty())
        } else {
            sheet.header.score
        }
    };

    let best_score = searched.iter().map(score).max();
    searched.retain(|sheet| Some(score(sheet)) == best_score);
    let Some(best) = searched.first() else {
        return Err(no_such_sheet(named.unwrap_or(""), sheets));
    };

    let header = if lacks_header {
        let widths = best.rows.iter().map(|row| row.cells.len());
        header_by_position(wanted, widths.max().unwrap_or(0))
    } else {
        header_at(wanted, &best.rows, best.header.row, 1)?
    };
    let located = wanted.locate(&header, |_| false);
    if searched.len() > 1 && located.is_ok_and(|located| located.refusal.is_none()) {
        return Err(Error::unreadable(format!(
            "the sheets {} all have the columns; name one by `sheet`, or list each under `inputs`",
            list(searched.iter().map(|sheet| sheet.name))
        )));
    }

    Ok((best.name, header))
}

fn eligible_sheets<'a>(sheets: &'a [Sheet], named: Option<&str>) -> Vec<&'a Sheet> {
    if let Some(named) = named {
        let named = named.trim().to_lowercase();
        let has_name = |sheet: &&Sheet| sheet.name.trim().to_lowercase() == named;
        return sheets.iter().filter(has_name).collect();
    }

    // A hidden sheet is often an old copy. It must not step in when the visible one has lost a
    // column.
    if sheets.iter().any(is_visible) {
        sheets.iter().filter(|sheet| is_visible(sheet)).collect()
    } else {
        sheets.iter().collect()
    }
}

fn is_visible(sheet: &Sheet) -> bool {
    sheet.visible == SheetVisible::Visible
}

fn first_rows(workbook: &mut Workbook, sheet: &str) -> Result<Vec<FirstRow>> {
    let mut rows: Vec<FirstRow> = Vec::new();
    let mut bytes = 0;

    workbook.rows(sheet, |raw| {
        // A blank row parts a title from the table, so the search must see it.
        if rows.last().is_some_and(|last| raw.line > last.line + 1) {
            rows.push(FirstRow {
                line: raw.line - 1,
                cells: Vec::new(),
            });
        }
        rows.push(FirstRow {
            line: raw.line,
            cells: raw.texts().map(String::from).collect(),
        });

        bytes += raw.text.len();
        if rows.len() < SEARCHED_ROWS && bytes < LONGEST_ROW {
            Ok(ControlFlow::Continue(()))
        } else {
            Ok(ControlFlow::Break(()))
        }
    })?;

    Ok(rows)
}

fn no_such_sheet(name: &str, sheets: &[Sheet]) -> Error {
    let advice = suggest(name, sheets.iter().map(|sheet| &sheet.name));

    Error::unreadable(format!("it has no sheet `{name}`; {advice}"))
}

/// The columns that a header lacks may be on a sheet that was not searched.
fn mention_hidden_sheets(error: Error, sheets: &[Sheet], wanted: &WantedColumns) -> Error {
    let hidden: Vec<&String> = sheets
        .iter()
        .filter(|sheet| !is_visible(sheet))
        .map(|sheet| &sheet.name)
        .collect();
    if hidden.is_empty() || wanted.dialect.sheet.is_some() {
        return error;
    }

    let hidden = list(hidden);
    let message = format!("{error}; a hidden sheet ({hidden}) is read only if `sheet` names it");
    Error::unreadable(message).caused_by(error)
}
