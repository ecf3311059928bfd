//! The columns whose values stand in a file's path, as in `store=north/sales.csv`.

use crate::error::{Error, Result, quoted};
use crate::index::ColumnIndex;
use crate::model::{Column, Source};
use crate::source::header::Located;
use crate::source::input_file::InputFile;
use crate::value::{Spelling, nfc, trim_key};

/// The canonical values that a file's path gives. A column that the path lacks must be in the header.
pub fn path_values(
    source: &Source,
    file: &InputFile,
    located: &Located,
) -> Result<Vec<(ColumnIndex, Option<String>)>> {
    let mut values = Vec::new();

    for &index in &source.inputs[file.input].path_columns {
        let column = &source.columns[index];
        let Some((_, text)) = file.path_values.iter().find(|(column, _)| *column == index) else {
            if located.cell_of(index).is_some() {
                continue;
            }
            return Err(Error::unreadable(format!(
                "neither its path nor its header has `{}`; put it where the source's `files` says",
                column.name
            )));
        };

        let text = text.as_deref().filter(|text| !trim_key(text).is_empty());
        let value = text.map(|text| parse(source, column, text)).transpose()?;
        values.push((index, value));
    }

    Ok(values)
}

fn parse(source: &Source, column: &Column, text: &str) -> Result<String> {
    let spelling = Spelling {
        format: column.format.as_deref(),
        zone: source.timezone.as_ref(),
        ..Spelling::default()
    };

    let mut canonical = String::new();
    match column.parse(&nfc(trim_key(text)), spelling, &mut canonical) {
        Ok(()) => Ok(canonical),
        Err(why) => Err(Error::unreadable(format!(
            "column `{}`: {} in its path {why}",
            column.name,
            quoted(text)
        ))),
    }
}
