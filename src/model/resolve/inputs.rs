//! A source's inputs, and their dialects.

use encoding_rs::Encoding;
use typed_index_collections::TiVec;

use super::columns::Columns;
use super::entry::Entry;
use crate::error::Result;
use crate::index::{ColumnIndex, InputIndex};
use crate::model::ident::Ident;
use crate::model::input::{Dialect, Input, Query};
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Names, Text};
use crate::value::{Convention, time};

/// An input as it is written. A source without `inputs` is its own only input.
struct Written<'a> {
    file: &'a File,
    source: &'a spec::Source,
    own: Option<&'a spec::Input>,
}

/// The input's own value of a key, or else its source's.
macro_rules! inherited {
    ($written:ident.$key:ident) => {{
        let own = $written.own.and_then(|own| own.$key.as_ref());
        own.or($written.source.$key.as_ref())
    }};
}

pub fn resolve(entry: &Entry<spec::Source>, columns: &Columns) -> Result<TiVec<InputIndex, Input>> {
    let Entry {
        file, spec: source, ..
    } = *entry;
    let mut inputs = TiVec::new();

    if source.inputs.0.is_empty() {
        let written = Written {
            file,
            source,
            own: None,
        };
        inputs.push(written.resolve(entry.name.clone(), columns)?);
        return Ok(inputs);
    }

    if let Some(misplaced) = source.files.as_ref().or(source.query.as_ref()) {
        return Err(file.error(
            misplaced,
            "a source with `inputs` has no `files` or `query` of its own; move this into an input",
        ));
    }

    for (name, own) in &source.inputs.0 {
        let written = Written {
            file,
            source,
            own: Some(own),
        };
        inputs.push(written.resolve(file.ident(name)?, columns)?);
    }

    Ok(inputs)
}

impl Written<'_> {
    fn resolve(&self, name: Ident, columns: &Columns) -> Result<Input> {
        self.check_origin()?;
        self.check_paths()?;
        if let Some(format) = inherited!(self.date_format) {
            time::check_format(format).map_err(|message| self.file.error(format, message))?;
        }

        let query = inherited!(self.query).map(|sql| Query {
            sql: sql.to_string(),
            connection: inherited!(self.connection).map(Text::to_string),
            parameters: texts(inherited!(self.parameters)),
        });

        Ok(Input {
            name,
            files: inherited!(self.files).map(Text::to_string),
            ready: inherited!(self.ready).map(Text::to_string),
            query,
            headers: self.headers(columns)?,
            dialect: self.dialect()?,
        })
    }

    fn check_origin(&self) -> Result<()> {
        let query = inherited!(self.query);

        if let Some(query) = query
            && inherited!(self.files).is_some()
        {
            return Err(self.file.error(
                query,
                "rows come from `files` or from a `query`; for both, list them under `inputs`",
            ));
        }

        // The source's `connection` may be meant for another of its inputs.
        let connection = match self.own {
            Some(own) => &own.connection,
            None => &self.source.connection,
        };
        if let Some(connection) = connection
            && query.is_none()
        {
            return Err(self.file.error(
                connection,
                "`connection` goes with a `query`; add one, such as \
                 `query: select * from customer`",
            ));
        }

        Ok(())
    }

    fn check_paths(&self) -> Result<()> {
        let files = inherited!(self.files);

        for path in files.into_iter().chain(inherited!(self.ready)) {
            let rest = path.replace("{ldts}", "").replace("${", "");
            let has_unknown_placeholder = rest.replace("{file}", "").contains('{');
            let is_data_path = files.is_some_and(|files| files.value == path.value);

            if has_unknown_placeholder || (is_data_path && rest.contains("{file}")) {
                return Err(self.file.error(
                    path,
                    "a path takes {ldts} for its date, ${NAME} for a variable and * for any text, \
                     and `ready` also {file}",
                ));
            }
        }

        Ok(())
    }

    fn headers(&self, columns: &Columns) -> Result<Vec<(ColumnIndex, String)>> {
        let mut headers = Vec::new();

        if let Some(own) = self.own {
            for (name, header) in &own.headers.0 {
                headers.push((columns.find(name)?, header.to_string()));
            }
        }

        Ok(headers)
    }

    fn dialect(&self) -> Result<Dialect> {
        let delimiter = inherited!(self.delimiter).map(|text| delimiter(self.file, text));
        let encoding = inherited!(self.encoding).map(|label| encoding(self.file, label));
        let decimal = inherited!(self.decimal).map(|mark| decimal(self.file, mark));

        Ok(Dialect {
            delimiter: delimiter.transpose()?,
            encoding: encoding.transpose()?,
            decimal: decimal.transpose()?,
            date_format: inherited!(self.date_format).map(Text::to_string),
            null_values: texts(inherited!(self.null_values)),
            sheet: inherited!(self.sheet).map(Text::to_string),
        })
    }
}

fn texts(names: Option<&Names>) -> Vec<String> {
    match names {
        Some(names) => names.iter().map(Text::to_string).collect(),
        None => Vec::new(),
    }
}

fn delimiter(file: &File, text: &Text) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(file.error(
            text,
            "`delimiter` is one ASCII character in quotes, such as \";\", or the word tab",
        )),
    }
}

/// The labels are those of <https://encoding.spec.whatwg.org/#names-and-labels>.
fn encoding(file: &File, label: &Text) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let message =
            format!("`{label}` is no known encoding; write one like windows-1252, gbk or utf-16le");
        file.error(label, message)
    })
}

fn decimal(file: &File, mark: &Text) -> Result<Convention> {
    match mark.as_str() {
        "." | "point" => Ok(Convention::DecimalPoint),
        "," | "comma" => Ok(Convention::DecimalComma),
        _ => Err(file.error(mark, "`decimal` is \".\" or \",\"")),
    }
}
