//! A source's inputs, their dialects, and the joins between them.

use super::Entry;
use super::sources::Columns;
use crate::error::Result;
use crate::model::spec::{self, Names, Text};
use crate::model::yaml::File;
use crate::model::{Derive, Dialect, Ident, Input, Join, Query};
use crate::value::{Convention, time};

pub fn inputs(entry: &Entry<spec::Source>, find: &Columns) -> Result<Vec<Input>> {
    let Entry { file, spec: source, .. } = *entry;
    if source.inputs.0.is_empty() {
        return Ok(vec![input(entry, entry.name.clone(), None, find)?]);
    }
    if let Some(place) = source.files.as_ref().or(source.query.as_ref()) {
        return Err(
            file.error(place, "a source with `inputs` has no `files` or `query` of its own; move this into an input")
        );
    }
    source.inputs.0.iter().map(|(name, spec)| input(entry, file.ident(name)?, Some(spec), find)).collect()
}

fn input(entry: &Entry<spec::Source>, name: Ident, own: Option<&spec::Input>, find: &Columns) -> Result<Input> {
    let file = entry.file;
    macro_rules! key {
        ($key:ident) => {
            own.and_then(|own| own.$key.as_ref()).or(entry.spec.$key.as_ref())
        };
    }
    let texts = |names: Option<&Names>| names.iter().flat_map(|names| names.iter().map(Text::to_string)).collect();
    if let (Some(_), Some(query)) = (key!(files), key!(query)) {
        return Err(file.error(query, "rows come from `files` or from a `query`; for both, list them under `inputs`"));
    }
    let own_connection = own.map_or(entry.spec.connection.as_ref(), |own| own.connection.as_ref());
    if let (Some(connection), None) = (own_connection, key!(query)) {
        return Err(file
            .error(connection, "`connection` goes with a `query`; add one, such as `query: select * from customer`"));
    }
    for path in [key!(files), key!(ready)].into_iter().flatten() {
        let known = path.replace("{ldts}", "").replace("${", "");
        if known.replace("{file}", "").contains('{')
            || (known.contains("{file}") && key!(files).is_some_and(|files| files.0 == path.0))
        {
            return Err(file.error(
                path,
                "a path takes {ldts} for its date, ${NAME} for a variable and * for any text, and `ready` also {file}",
            ));
        }
    }
    if let Some(format) = key!(date_format) {
        time::check_format(format).map_err(|message| file.error(format, message))?;
    }
    let headers =
        own.iter().flat_map(|own| &own.headers.0).map(|(column, header)| Ok((find.find(column)?, header.to_string())));
    Ok(Input {
        name,
        files: key!(files).map(Text::to_string),
        ready: key!(ready).map(Text::to_string),
        query: key!(query).map(|sql| Query {
            sql: sql.to_string(),
            connection: key!(connection).map(Text::to_string),
            parameters: texts(key!(parameters)),
        }),
        headers: headers.collect::<Result<_>>()?,
        dialect: Dialect {
            delimiter: key!(delimiter).map(|text| delimiter(file, text)).transpose()?,
            encoding: key!(encoding).map(|label| encoding(file, label)).transpose()?,
            decimal: key!(decimal).map(|mark| decimal(file, mark)).transpose()?,
            date_format: key!(date_format).map(Text::to_string),
            null_values: texts(key!(null_values)),
            sheet: key!(sheet).map(Text::to_string),
        },
    })
}

fn delimiter(file: &File, text: &Text) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(file.error(text, "`delimiter` is one ASCII character in quotes, such as \";\", or the word tab")),
    }
}

fn encoding(file: &File, label: &Text) -> Result<&'static encoding_rs::Encoding> {
    encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        file.error(label, format!("`{label}` is no known encoding; write one like windows-1252, gbk or utf-16le"))
    })
}

fn decimal(file: &File, mark: &Text) -> Result<Convention> {
    match &***mark {
        "." | "point" => Ok(Convention::DecimalPoint),
        "," | "comma" => Ok(Convention::DecimalComma),
        _ => Err(file.error(mark, "`decimal` is \".\" or \",\"")),
    }
}

pub fn joins(
    entry: &Entry<spec::Source>,
    find: &Columns,
    inputs: &[Input],
    derived: &[(usize, Derive)],
) -> Result<Vec<Join>> {
    let file = entry.file;
    let input = |name| file.find(name, "one of the source's `inputs`", inputs.iter().map(|input| &input.name));
    let mut joins: Vec<Join> = Vec::new();
    for spec in entry.spec.join.iter().flat_map(|joins| joins.iter()) {
        let (left, right, on) = (input(&spec.left)?, input(&spec.right)?, find.all(file.distinct(&spec.on)?)?);
        let problem = if left == right || joins.iter().any(|join| join.left == right || join.right == right) {
            "this input is joined already; to join its rows again, list them as another input"
        } else if on.is_empty() || derived.iter().any(|(column, _)| on.contains(column)) {
            "`on` lists columns that both inputs have, and no derived ones; where a header differs, map it under that input's `headers`"
        } else if spec.drop_unmatched && spec.kind == spec::JoinKind::Left {
            "a left join keeps rows that have no partner; remove `drop_unmatched`, or `kind: left`"
        } else {
            // An input that has been joined stands for the whole of what it was joined to.
            let left = joins.iter().find(|join| join.right == left).map_or(left, |join| join.left);
            let keeps_unmatched = spec.kind == spec::JoinKind::Left;
            joins.push(Join {
                left,
                right,
                on,
                keeps_unmatched,
                drops_unmatched: spec.drop_unmatched,
                multiply: spec.multiply,
            });
            continue;
        };
        return Err(file.error(spec, problem));
    }
    Ok(joins)
}
