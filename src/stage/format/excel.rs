//! Excel workbooks (.xlsx), a cell at a time.

use std::io::BufReader;

use calamine::{DataRef, ExcelDateTime, Reader as _, Sheet, SheetType, SheetVisible, Xlsx};

use super::spool::Block;
use super::{Cells, Consumer, Kind, Raw, damaged, recalculation};
use crate::error::{Error, Result, list, suggest};
use crate::stage::Blob;
use crate::stage::blob::Reader;
use crate::stage::header::{SEARCHED_ROWS, Wanted};

type Workbook = Xlsx<BufReader<Reader>>;

const MAX_COLUMNS: u32 = 16_384;

pub fn read(blob: &Blob, wanted: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    check_size(blob, wanted.memory)?;
    let mut workbook = Xlsx::new(BufReader::new(blob.reader())).map_err(|error| {
        Error::refused(format!(
            "this is a zip file, and no readable .xlsx workbook ({error}); unpack it, or save it as .xlsx"
        ))
    })?;
    let sheets: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let is_uncalculated = recalculation::is_pending(blob)?;

    // A hidden sheet is often an old copy. It must not step in when the visible one has lost a column.
    let is_chosen = |sheet: &Sheet| match &wanted.dialect.sheet {
        Some(chosen) => chosen.trim().to_lowercase() == sheet.name.trim().to_lowercase(),
        None => is_visible(sheet) || !sheets.iter().any(is_visible),
    };
    let mut found = Vec::new();
    for sheet in sheets.iter().filter(|sheet| is_chosen(sheet)) {
        let (mut lines, mut first) = (Vec::new(), Vec::new());
        rows(&mut workbook, &sheet.name, is_uncalculated, |raw| {
            // A blank row parts a title from the table, so it must be seen.
            if lines.last().is_some_and(|last| raw.line > last + 1) {
                lines.push(raw.line - 1);
                first.push(vec![]);
            }
            lines.push(raw.line);
            first.push(raw.texts().map(String::from).collect());
            Ok(first.len() < SEARCHED_ROWS)
        })?;
        let (score, at) = wanted.find(&first);
        found.push((score, &sheet.name, at, lines, first));
    }
    let best = found.iter().map(|sheet| sheet.0).max();
    found.retain(|sheet| Some(sheet.0) == best);
    let Some((_, name, at, lines, first)) = found.first() else {
        let chosen = wanted.dialect.sheet.as_deref().unwrap_or_default();
        return Err(Error::refused(format!(
            "it has no sheet `{chosen}`; {}",
            suggest(chosen, sheets.iter().map(|sheet| &sheet.name))
        )));
    };
    let header = wanted.header(first, *at, |row| lines.get(row).copied().unwrap_or(1))?;
    if found.len() > 1 && wanted.bind(&header).is_ok() {
        return Err(Error::refused(format!(
            "the sheets {} all have the columns; name one by `sheet`, or list each under `inputs`",
            list(found.iter().map(|sheet| sheet.1))
        )));
    }
    let (header_line, mut block) = (header.line, Block::default());
    out.header(header).map_err(|error| mention_hidden_sheets(error, &sheets, wanted))?;
    rows(&mut workbook, name, is_uncalculated, |raw| {
        if Some(raw.line) > header_line { block.add(raw, out) } else { Ok(()) }.map(|()| true)
    })?;
    block.flush(out)
}

fn is_visible(sheet: &Sheet) -> bool {
    sheet.visible == SheetVisible::Visible
}

/// The columns that a header lacks may be on a sheet that was not searched.
fn mention_hidden_sheets(error: Error, sheets: &[Sheet], wanted: &Wanted) -> Error {
    let hidden: Vec<&String> = sheets.iter().filter(|sheet| !is_visible(sheet)).map(|sheet| &sheet.name).collect();
    if hidden.is_empty() || wanted.dialect.sheet.is_some() {
        return error;
    }
    Error::new(error.kind(), format!("{error}; a hidden sheet ({}) is read only if `sheet` names it", list(hidden)))
}

/// All but the sheets is read into memory at once.
fn check_size(blob: &Blob, memory: usize) -> Result<()> {
    let mut archive = zip::ZipArchive::new(blob.reader()).map_err(damaged)?;
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index).map_err(damaged)?;
        let is_held = part.name_raw().ends_with(b".xml") && !part.name_raw().starts_with(b"xl/worksheets/");
        if is_held && part.size() > memory.max(64 << 20) as u64 {
            return Err(Error::refused(format!(
                "its texts unpack to {} MB; raise --memory, or deliver it as CSV",
                part.size() >> 20
            )));
        }
    }
    Ok(())
}

/// Gives out the rows that are not blank, for as long as `each` wants more.
fn rows(
    workbook: &mut Workbook,
    sheet: &str,
    is_uncalculated: bool,
    mut each: impl FnMut(Raw) -> Result<bool>,
) -> Result<()> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut cells, mut current) = (Cells::default(), 0);
    loop {
        let cell = reader.next_cell_with_formula_metadata().map_err(damaged)?;
        if cell.as_ref().is_none_or(|cell| cell.pos.0 != current) {
            let raw = cells.raw(u64::from(current) + 1);
            if raw.texts().any(|text| !text.trim().is_empty()) && !each(raw)? {
                return Ok(());
            }
            cells.clear();
        }
        let Some(cell) = cell else { return Ok(()) };
        if cell.pos.1 >= MAX_COLUMNS {
            return Err(damaged("a cell lies past the last column"));
        }
        current = cell.pos.0;
        let mut set = |kind, text: &str| cells.set(cell.pos.1 as usize, kind, text);
        let written = |text: &str| if text.contains('\r') { Kind::Lines } else { Kind::Written };
        match &cell.value {
            DataRef::Empty if cell.formula.is_some() => {
                set(Kind::Broken, "is a formula with no stored result; open the workbook in a spreadsheet, and save it")
            }
            value if is_uncalculated && cell.formula.is_some() && is_zero(value) => set(
                Kind::Broken,
                "is a formula that was never computed; open the workbook in a spreadsheet, recalculate it, and save it",
            ),
            DataRef::Empty => {}
            DataRef::String(text) => set(written(text), text),
            DataRef::SharedString(text) => set(written(text), text),
            DataRef::Int(number) => set(Kind::Float, &number.to_string()),
            DataRef::Float(number) => set(Kind::Float, &number.to_string()),
            DataRef::Bool(truth) => set(Kind::Value, &truth.to_string()),
            DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => set(Kind::Value, text),
            DataRef::DateTime(moment) => match iso(moment) {
                Some(text) => set(Kind::Value, &text),
                None => {
                    set(Kind::Broken, "is formatted as a date or time, and is none; correct the cell or its format")
                }
            },
            DataRef::Error(error) => set(Kind::Broken, &format!("is the error {error}; correct the cell")),
        }
    }
}

/// The number 0, whatever the cell's format makes of it.
fn is_zero(value: &DataRef) -> bool {
    match value {
        DataRef::Int(number) => *number == 0,
        DataRef::Float(number) => *number == 0.0,
        DataRef::DateTime(moment) => moment.as_f64() == 0.0,
        _ => false,
    }
}

/// To the millisecond, which is all that a spreadsheet's times resolve.
fn iso(moment: &ExcelDateTime) -> Option<String> {
    let days = Some(moment.as_f64())
        .filter(|days| (0.0..2_958_466.0).contains(days) && (moment.is_datetime() || *days < 1.0))?;
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let (date, fraction) =
        (format!("{year:04}-{month:02}-{day:02}"), if milli > 0 { format!(".{milli:03}") } else { String::new() });
    let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
    Some(match () {
        () if days < 1.0 => time,
        () if time == "00:00:00" => date,
        () => format!("{date}T{time}"),
    })
}
