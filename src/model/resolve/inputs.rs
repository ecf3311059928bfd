//! A source's inputs, and their dialects.

use std::path::Path;

use regex_lite::Regex;
use typed_index_collections::TiVec;

use super::columns::{Columns, json_pointer, texts};
use super::entry::Entry;
use crate::error::Result;
use crate::index::{ColumnIndex, InputIndex};
use crate::model::ident::Ident;
use crate::model::input::{Dialect, Input, Quoting, SkipTest, scheme_of};
use crate::model::query::Query;
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{At, Either, Parsed, Scalar, Text};
use crate::value::{Convention, time};

const PLACEHOLDERS: &str = "a path takes {ldts} for its date, ${NAME} for a variable and * for \
                            any text; `files` also takes each column's name in braces once, and \
                            `ready` {file}";

/// An input as it is written. A source without `inputs` is its own only input.
struct Written<'a> {
    entry: &'a Entry<'a, spec::Source>,
    folder: &'a Path,
    file: &'a File,
    source: &'a spec::Source,
    input: Option<&'a spec::Input>,
}

/// The input's own value of a key, or else its source's.
macro_rules! inherited {
    ($written:ident.$key:ident) => {{
        let of_input = $written.input.and_then(|input| input.$key.as_ref());
        of_input.or($written.source.$key.as_ref())
    }};
}

pub fn resolve(
    entry: &Entry<spec::Source>,
    folder: &Path,
    columns: &Columns,
) -> Result<TiVec<InputIndex, Input>> {
    let Entry {
        file, spec: source, ..
    } = *entry;
    let written = |input| Written {
        entry,
        folder,
        file,
        source,
        input,
    };
    let mut inputs = TiVec::new();

    if source.inputs.0.is_empty() {
        inputs.push(written(None).resolve(entry.name.clone(), columns)?);
        return Ok(inputs);
    }

    if source.files.is_some() || source.query.is_some() || source.command.is_some() {
        return Err(entry.error("a source with `inputs` has no `files`, `query` or `command` of its own; move that into an input"));
    }

    for (name, input) in &source.inputs.0 {
        inputs.push(written(Some(input)).resolve(file.ident(name)?, columns)?);
    }

    Ok(inputs)
}

impl Written<'_> {
    fn resolve(&self, name: Ident, columns: &Columns) -> Result<Input> {
        self.check_origin()?;
        self.check_ready()?;
        if let Some(format) = inherited!(self.date_format) {
            time::check_format(format).map_err(|message| self.file.error(format, message))?;
        }

        let sql = inherited!(self.query)
            .map(|form| self.sql(form))
            .transpose()?;
        let query = sql.map(|sql| Query {
            sql,
            connection: inherited!(self.connection).map(Text::to_string),
            parameters: texts(inherited!(self.parameters)),
        });

        Ok(Input {
            name,
            files: inherited!(self.files).map(Text::to_string),
            ready: inherited!(self.ready).map(Text::to_string),
            query,
            command: texts(inherited!(self.command)),
            timeout: inherited!(self.timeout).map(|Parsed(span)| *span),
            uses_instance_role: inherited!(self.credentials).is_some(),
            path_columns: self.path_columns(columns)?,
            headers: self.headers(columns)?,
            dialect: self.dialect(columns)?,
        })
    }

    fn sql(&self, form: &At<Either<Scalar, spec::QueryFile>>) -> Result<String> {
        let path = match &form.value {
            Either::Short(text) => return Ok(text.to_string()),
            Either::Long(query) => &query.file,
        };
        let unreadable = |why: String| {
            self.file
                .error(path, format!("cannot read the query in {path}: {why}"))
        };

        let bytes = std::fs::read(self.folder.join(path.as_str()))
            .map_err(|error| unreadable(error.to_string()))?;
        let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(unreadable("it is not in UTF-8; save it so".into()));
        }
        Ok(text.replace("\r\n", "\n"))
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

        if let Some(command) = inherited!(self.command) {
            let has_other_origin = query.is_some() || inherited!(self.files).is_some();
            let Some(program) = command.first() else {
                return Err(self
                    .entry
                    .error("`command` is a program and its arguments, such as [sh, extract.sh]"));
            };
            if has_other_origin {
                return Err(self.file.error(
                    program,
                    "rows come from `files`, a `query` or a `command`; for several, list them \
                     under `inputs`",
                ));
            }
        }

        if let Some(query) = query
            && self.source.format.is_some()
            && (self.input.is_none() || self.source.is_debezium())
        {
            return Err(self.file.error(
                query,
                "`format` says how a text is written, and a query gives columns; remove it, or \
                 deliver the text by `files` or a `command`",
            ));
        }
        if let Some(files) = inherited!(self.files)
            && matches!(files.as_str(), "-" | "/dev/stdin")
        {
            return Err(self.file.error(
                files,
                "`run` does not read standard input; remove `files` and use `rawvault load SOURCE -`, \
                 or have it start the program by `command`",
            ));
        }

        // The source's `connection` may be meant for another of its inputs.
        let connection = match self.input {
            Some(input) => &input.connection,
            None => &self.source.connection,
        };
        if let Some(connection) = connection
            && query.is_none()
        {
            return Err(self.file.error(
                connection,
                "`connection` goes with a `query`; add one, such as `query: select * from \
                 customer`",
            ));
        }

        Ok(())
    }

    /// The columns that `files` names in braces.
    fn path_columns(&self, columns: &Columns) -> Result<Vec<ColumnIndex>> {
        let Some(files) = inherited!(self.files) else {
            return Ok(Vec::new());
        };
        self.check_scheme(files)?;

        let mut found = Vec::new();
        for name in placeholders(files).filter(|name| *name != "ldts") {
            match columns.all.position(|column| *column.name == *name) {
                Some(column) if !found.contains(&column) => found.push(column),
                _ => return Err(self.file.error(files, PLACEHOLDERS)),
            }
        }
        Ok(found)
    }

    fn check_ready(&self) -> Result<()> {
        let Some(ready) = inherited!(self.ready) else {
            return Ok(());
        };

        if placeholders(ready).any(|name| name != "ldts" && name != "file") {
            return Err(self.file.error(ready, PLACEHOLDERS));
        }
        self.check_scheme(ready)
    }

    /// Refuses any URL but `s3://`, since it would be taken for a folder that has no files.
    fn check_scheme(&self, path: &Text) -> Result<()> {
        match scheme_of(path) {
            None | Some("s3") => Ok(()),
            Some(other) => Err(self.file.error(
                path,
                format!(
                    "files cannot be read from {other}://; use a path or s3://, or fetch them by \
                     a `command`"
                ),
            )),
        }
    }

    fn headers(&self, columns: &Columns) -> Result<Vec<(ColumnIndex, String)>> {
        let mut headers = Vec::new();

        if let Some(input) = self.input {
            for (name, header) in &input.headers.0 {
                headers.push((columns.find(name)?, header.to_string()));
            }
        }

        Ok(headers)
    }

    fn dialect(&self, columns: &Columns) -> Result<Dialect> {
        let file = self.file;
        let skip = inherited!(self.skip)
            .into_iter()
            .flat_map(|rules| rules.iter());

        let mut dialect = Dialect {
            delimiter: self.read(inherited!(self.delimiter), Dialect::read_delimiter)?,
            encoding: self.read(inherited!(self.encoding), Dialect::read_encoding)?,
            escape: self.read(inherited!(self.escape), Dialect::read_escape)?,
            decimal: inherited!(self.decimal)
                .map(|mark| self.decimal(mark))
                .transpose()?,
            date_format: inherited!(self.date_format).map(Text::to_string),
            null_values: texts(inherited!(self.null_values)),
            sheet: inherited!(self.sheet).map(Text::to_string),
            lacks_header: inherited!(self.header) == Some(&false),
            quoting: self
                .read(inherited!(self.quote), Dialect::read_quote)?
                .unwrap_or_default(),
            records: inherited!(self.records)
                .map(|path| json_pointer(file, path))
                .transpose()?,
            skip: skip
                .map(|rule| skip_rule(file, rule, columns))
                .collect::<Result<_>>()?,
            footer: inherited!(self.footer).copied().unwrap_or(0),
        };

        if self.source.format.as_deref() == Some(&spec::Format::PostgresText) {
            dialect.quoting = Quoting::Backslashes;
            dialect.delimiter = Some(b'\t');
        }
        Ok(dialect)
    }

    fn decimal(&self, mark: &Text) -> Result<Convention> {
        match mark.as_str() {
            "." | "point" => Ok(Convention::DecimalPoint),
            "," | "comma" => Ok(Convention::DecimalComma),
            "base64" if self.source.is_debezium() => Ok(Convention::Base64),
            _ => Err(self.file.error(
                mark,
                "`decimal` is \".\" or \",\", or with `format: debezium` base64",
            )),
        }
    }

    fn read<T>(
        &self,
        text: Option<&Text>,
        read: fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        text.map(|text| read(text).map_err(|why| self.file.error(text, why)))
            .transpose()
    }
}

/// The names in a path's braces, without its variables.
fn placeholders(path: &str) -> impl Iterator<Item = &str> {
    let braces = path
        .match_indices('{')
        .filter(|&(position, _)| !path[..position].ends_with('$'));

    braces.map(|(position, _)| path[position + 1..].split('}').next().unwrap_or(""))
}

fn skip_rule(file: &File, rule: &spec::Skip, columns: &Columns) -> Result<(ColumnIndex, SkipTest)> {
    let test = match (&rule.matches, rule.empty) {
        (Some(pattern), false) => SkipTest::Matches(whole_cell(file, pattern)?),
        (None, true) => SkipTest::Empty,
        _ => {
            return Err(file.error(
                &rule.column,
                "each entry of `skip` has either `matches` or `empty: true`",
            ));
        }
    };

    Ok((columns.find(&rule.column)?, test))
}

pub fn whole_cell(file: &File, pattern: &Text) -> Result<Regex> {
    SkipTest::whole_cell(pattern).map_err(|error| {
        file.error(
            pattern,
            format!("`matches` is a regular expression, such as TRAILER or 'Total.*': {error}"),
        )
    })
}
