//! A source's columns.

use typed_index_collections::TiVec;

use super::entry::Entry;
use super::objects::SYSTEM_COLUMNS;
use crate::error::Result;
use crate::index::{ColumnIndex, InputIndex};
use crate::model::derive::Derive;
use crate::model::ident::Ident;
use crate::model::source::{Characters, Column};
use crate::model::spec;
use crate::model::stream::Debezium;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Either, Names, Parsed, Text};
use crate::value::{Type, time};

pub const ONE_OF_THE_INPUTS: &str = "one of the source's `inputs`";

/// A source's columns, to be found by name.
pub struct Columns<'a> {
    file: &'a File,
    source: &'a Ident,
    pub all: TiVec<ColumnIndex, Column>,
}

impl<'a> Columns<'a> {
    pub fn resolve(entry: &'a Entry<spec::Source>) -> Result<Self> {
        let written = entry.spec.columns.0.iter();
        let columns = written.map(|(name, form)| column(entry, name, form));

        let mut all: TiVec<ColumnIndex, Column> = columns.collect::<Result<_>>()?;

        if entry.spec.is_debezium() {
            all.push(Column::plain(Debezium::OPERATION, Type::Text));
            all.push(Column::plain(Debezium::TABLE, Type::Text));

            if entry.spec.order_by.is_none() {
                all.push(Column::plain(Debezium::POSITION, Type::Text));
            }
        }

        Ok(Columns {
            file: entry.file,
            source: &entry.name,
            all,
        })
    }

    /// One of the columns that the source's format has added.
    pub fn added(&self, name: &str) -> ColumnIndex {
        let column = self.all.position(|column| *column.name == *name);

        column.expect("the format adds this column")
    }

    /// What a name that is not found should have been.
    pub fn describe(source: &Ident) -> String {
        format!("a column of source `{source}`")
    }

    pub fn find(&self, name: &Text) -> Result<ColumnIndex> {
        let what = Columns::describe(self.source);
        let names = self.all.iter().map(|column| &column.name);

        self.file.find(name, &what, names).map(ColumnIndex)
    }

    pub fn find_all(&self, names: &[Text]) -> Result<Vec<ColumnIndex>> {
        names.iter().map(|name| self.find(name)).collect()
    }

    /// Either all columns that are read stand at some characters of a line, or none does.
    pub fn check_positions(
        &self,
        entry: &Entry<spec::Source>,
        derived: &[(ColumnIndex, Derive)],
    ) -> Result<()> {
        let has_start = self
            .all
            .iter()
            .filter(|column| column.characters.is_some())
            .count();
        let lacks_header = entry.spec.header == Some(false);

        if has_start == 0 || (lacks_header && has_start + derived.len() == self.all.len()) {
            return Ok(());
        }
        Err(entry.error(
            "`start` is for a file with no header and no delimiter; write `header: false`, and \
             give each column its `start`",
        ))
    }

    /// A column whose type must fit. `what` says which types do.
    pub fn find_typed(
        &self,
        name: &Text,
        what: &str,
        fits: impl Fn(Type) -> bool,
    ) -> Result<ColumnIndex> {
        let column = self.find(name)?;

        let ty = self.all[column].ty;
        if !fits(ty) {
            return Err(self
                .file
                .error(name, format!("`{name}` is {ty}; this takes {what}")));
        }

        Ok(column)
    }
}

/// One of the entries under a source's `inputs`.
fn find_input(entry: &Entry<spec::Source>, name: &Text) -> Result<InputIndex> {
    let names = entry.spec.inputs.0.iter().map(|(name, _)| name.as_str());
    let position = entry.file.find(name, ONE_OF_THE_INPUTS, names)?;

    Ok(InputIndex(position))
}

fn column(
    entry: &Entry<spec::Source>,
    name: &Text,
    form: &Either<Parsed<Type>, spec::Column>,
) -> Result<Column> {
    let file = entry.file;
    check_not_reserved(entry, name)?;

    let spec = match form {
        Either::Short(ty) => &spec::Column {
            ty: Some(*ty),
            ..spec::Column::default()
        },
        Either::Long(spec) => spec,
    };
    let ty = spec.ty.map_or(Type::Text, |Parsed(ty)| ty);

    if let Some(format) = &spec.format {
        check_format(file, format, ty)?;
    }

    check_settings(file, name, spec, ty)?;

    let input = spec.input.as_ref().map(|input| find_input(entry, input));
    Ok(Column {
        name: file.ident(name)?,
        ty,
        was: file.idents(spec.was.as_ref())?,
        is_former: false,
        headers: texts(spec.header.as_ref()),
        former_headers: texts(spec.was.as_ref()),
        format: spec.format.as_ref().map(Text::to_string),
        path: spec
            .path
            .as_ref()
            .map(|path| json_pointer(file, path))
            .transpose()?,
        characters: spec.start.map(|start| Characters {
            start: start.get(),
            length: spec.length,
        }),
        null_values: texts(spec.null_values.as_ref()),
        currency: spec.currency.as_ref().map(Text::to_string),
        rounds: spec.round,
        description: spec.description.as_ref().map(Text::to_string),
        verbatim: spec.verbatim,
        optional: spec.optional,
        input: input.transpose()?,
        // These depend on the elements that the source feeds: see `feeding`.
        is_key: false,
        keeps_tokens: false,
        kept_tokens_ignore_case: false,
        ignores_case: false,
        has_peer_rules: false,
        // These depend on the other columns: see `derived`.
        is_constant: false,
        blank: None,
    })
}

fn check_settings(file: &File, name: &Text, spec: &spec::Column, ty: Type) -> Result<()> {
    let slip = if spec.round && !ty.can_be_rounded() {
        format!("`round` is for whole numbers, numeric(p,s) and times, and this column is {ty}")
    } else if spec.currency.is_some() && !ty.is_number() {
        format!("`currency` is for numbers, and this column is {ty}")
    } else if spec.length.is_some() && spec.start.is_none() {
        "`length` counts from a `start`; add that".into()
    } else {
        return Ok(());
    };

    Err(file.error(name, slip))
}

pub fn json_pointer(file: &File, text: &Text) -> Result<String> {
    if text.starts_with('/') {
        return Ok(text.to_string());
    }

    Err(file.error(
        text,
        "this takes a JSON Pointer, whose steps each start with a slash, as in /data/orders",
    ))
}

pub fn texts(names: Option<&Names>) -> Vec<String> {
    match names {
        Some(names) => names.iter().map(Text::to_string).collect(),
        None => Vec::new(),
    }
}

fn check_not_reserved(entry: &Entry<spec::Source>, name: &Text) -> Result<()> {
    // The columns that give the load date and the record source may be called that.
    let rsrc_column = match entry.spec.rsrc.as_deref() {
        Some(Either::Long(rsrc)) => rsrc.column.as_ref(),
        Some(Either::Short(_)) | None => None,
    };
    let mut exempt = entry.spec.ldts.iter().chain(rsrc_column);
    if exempt.any(|column| column.value == name.value) {
        return Ok(());
    }

    let owner = match name.as_str() {
        "ldts" | "rsrc" | "load_id" => "every vault table",
        name if SYSTEM_COLUMNS.contains(&name) => "every PostgreSQL table",
        Debezium::OPERATION | Debezium::POSITION | Debezium::TABLE => "`format: debezium`",
        _ => return Ok(()),
    };

    let message = format!(
        "`{name}` clashes with the column of that name in {owner}; write `src_{name}: {{ type: \
         ..., header: {name} }}`"
    );
    Err(entry.file.error(name, message))
}

fn check_format(file: &File, format: &Text, ty: Type) -> Result<()> {
    if !ty.has_date() && ty != Type::Time {
        let message = format!(
            "`format` is for dates and times, and this column is {ty}; for numbers set the \
             source's `decimal`"
        );
        return Err(file.error(format, message));
    }

    time::check_format(format).map_err(|message| file.error(format, message))
}
