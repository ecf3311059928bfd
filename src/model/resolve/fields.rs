//! An element's fields. Their types come from the sources that feed it.

use typed_index_collections::TiVec;

use super::columns::Columns;
use super::entry::Entry;
use crate::error::Result;
use crate::index::{FieldIndex, FieldRange};
use crate::model::element::{Element, Field, Kind};
use crate::model::ident::Ident;
use crate::model::source::Source;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Names, Text};
use crate::value::Type;

/// A source that feeds an element, with the place where a `from` names it.
#[derive(Clone, Copy)]
pub struct Feeder<'a> {
    pub source: &'a Source,
    pub file: &'a File,
    pub at: &'a Text,
}

/// The columns of a hub's key, with the file that lists them.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub file: &'a File,
    pub columns: &'a [Text],
}

/// A column that a source must have, with the file that asks for it.
pub struct RequiredColumn<'a> {
    pub feeder: Feeder<'a>,
    pub file: &'a File,
    pub name: &'a Text,
}

impl RequiredColumn<'_> {
    fn ty(&self) -> Result<Type> {
        let Feeder { source, file, at } = self.feeder;
        let mut what = Columns::describe(&source.name);

        // The message cites the `from` too, since that may name the wrong source.
        let from_place = file.place(at);
        if from_place != self.file.place(self.name) {
            what += &format!(" (named at {from_place})");
        }

        let names = source.columns.iter().map(|column| &column.name);
        let position = self.file.find(self.name, &what, names)?;
        Ok(source.columns.raw[position].ty)
    }
}

/// A field of the one type that holds the values of all these columns.
pub fn common_field(file: &File, name: &Text, columns: &[RequiredColumn]) -> Result<Field> {
    let mut widest: Option<(Type, &Source)> = None;

    for column in columns {
        let ty = column.ty()?;
        let source = column.feeder.source;

        match widest {
            Some((so_far, _)) if fits_into(ty, so_far) => {}
            Some((so_far, other)) if !fits_into(so_far, ty) => {
                let message = format!(
                    "`{}` is {ty} in source `{}`, but the same key is {so_far} in source `{}`; \
                     give both one type",
                    column.name, source.name, other.name
                );
                return Err(column.file.error(column.name, message));
            }
            Some(_) | None => widest = Some((ty, source)),
        }
    }

    // An element that no source feeds is refused later, so its types do not matter.
    let ty = widest.map_or(Type::Text, |(ty, _)| ty);
    Ok(Field {
        name: file.ident(name)?,
        was: former_names(name, columns.iter().map(|column| column.feeder)),
        ty,
    })
}

/// The earlier names that any of these sources has had for a column.
pub fn former_names<'a>(name: &str, feeders: impl Iterator<Item = Feeder<'a>>) -> Vec<Ident> {
    let mut names = Vec::new();

    for Feeder { source, .. } in feeders {
        let column = source.column(name).map(|column| &source.columns[column]);
        for former in column.iter().flat_map(|column| &column.was) {
            if !names.contains(former) {
                names.push(former.clone());
            }
        }
    }
    names
}

fn fits_into(narrow: Type, wide: Type) -> bool {
    // Text holds `007`, which a number cannot tell from 7.
    narrow.widens_to(wide) && (narrow == wide || wide != Type::Text)
}

/// A field for each name. Every feeder must have a column of that name.
pub fn named_fields(file: &File, names: &[Text], feeders: &[Feeder]) -> Result<Vec<Field>> {
    let mut fields = Vec::new();

    for name in names {
        let columns = feeders
            .iter()
            .map(|&feeder| RequiredColumn { feeder, file, name });
        fields.push(common_field(file, name, &columns.collect::<Vec<_>>())?);
    }

    Ok(fields)
}

/// Collects an element's fields, in their order: the keys of others, its own key, its payload.
pub struct FieldList {
    fields: TiVec<FieldIndex, Field>,
    own_key: FieldRange,
    untracked: Vec<Field>,
}

impl FieldList {
    /// `inherited` are the keys of a satellite's parent or of a link's hubs.
    pub fn new(inherited: Vec<Field>, own_key: Vec<Field>) -> FieldList {
        let start = inherited.len();
        let mut fields = TiVec::from(inherited);
        fields.extend(own_key);

        FieldList {
            own_key: FieldRange::new(start..fields.len()),
            fields,
            untracked: Vec::new(),
        }
    }

    pub fn add_payload(&mut self, fields: Vec<Field>) {
        self.fields.extend(fields);
    }

    /// Adds the `columns` and the `untracked` ones of a satellite or reference.
    pub fn add_versioned(
        &mut self,
        feeder: Feeder,
        columns: &Option<Names>,
        untracked: &Option<Names>,
    ) -> Result<()> {
        let file = feeder.file;

        let columns = file.distinct(columns.as_ref())?;
        for field in named_fields(file, columns, &[feeder])? {
            self.add_once(field);
        }

        // An untracked column may be listed under `columns` too.
        let untracked = file.distinct(untracked.as_ref())?;
        for field in named_fields(file, untracked, &[feeder])? {
            self.add_once(field.clone());
            self.untracked.push(field);
        }

        Ok(())
    }

    /// The field that stores the source's `order_by`. Unless the model lists it, it is added as an
    /// untracked one.
    pub fn add_order(&mut self, source: &Source) -> Option<FieldIndex> {
        let field = source.columns[source.stored_order()?].as_field();
        if let Some(listed) = self.find_stored(&field.name) {
            return Some(listed);
        }

        self.untracked.push(field.clone());
        Some(self.fields.push_and_get_key(field))
    }

    /// Adds a field, unless the element's own table has it already.
    pub fn add_once(&mut self, field: Field) -> FieldIndex {
        self.find_stored(&field.name)
            .unwrap_or_else(|| self.fields.push_and_get_key(field))
    }

    pub fn is_untracked(&self, field: &Field) -> bool {
        self.untracked.contains(field)
    }

    /// The field of this name, among those that the element's table stores itself.
    fn find_stored(&self, name: &Ident) -> Option<FieldIndex> {
        let stored = FieldRange::new(self.own_key.start().0..self.fields.len());

        stored
            .iter()
            .find(|&field| self.fields[field].name == *name)
    }

    /// An element with these fields, and with rawvault's own hash keys.
    ///
    /// `from` are the sources that it names itself, and `feeders` all that write to it.
    pub fn into_element(
        self,
        name: &Ident,
        kind: Kind,
        from: &[Feeder],
        feeders: &[Feeder],
    ) -> Element {
        Element {
            reporting: Default::default(),
            name: name.clone(),
            was: Vec::new(),
            table: name.affixed(kind.traits().prefix, ""),
            kind,
            hk: name.affixed("", "_hk"),
            hash_keys: None,
            sources: source_names(feeders),
            from: source_names(from),
            tracked: self.tracked(),
            fields: self.fields,
            own_key: self.own_key,
            ignore_case: false,
        }
    }

    /// The fields in the hashdiff. They are sorted by first name, so that reordering or renaming the
    /// model's columns changes no hashdiff.
    fn tracked(&self) -> Vec<FieldIndex> {
        let payload = FieldRange::new(self.own_key.end().0..self.fields.len());
        let mut tracked: Vec<FieldIndex> = payload.iter().collect();

        tracked.retain(|&field| !self.untracked.contains(&self.fields[field]));
        tracked.sort_by_key(|&field| self.fields[field].first_name());
        tracked
    }
}

fn source_names(feeders: &[Feeder]) -> Vec<Ident> {
    let mut names: Vec<Ident> = feeders
        .iter()
        .map(|feeder| feeder.source.name.clone())
        .collect();

    names.sort();
    names.dedup();
    names
}

/// Other tools hash PostgreSQL's text of a value. With some types, equal values can have different
/// texts, such as 1.5 and 1.50.
pub fn check_types_for_hash_keys<T>(entry: &Entry<T>, element: &Element) -> Result<()> {
    if element.hash_keys.is_none() {
        return Ok(());
    }

    for Field { name, ty, .. } in &element.fields[element.own_key.indexes()] {
        if matches!(ty, Type::Numeric(None) | Type::Double | Type::Jsonb) {
            return Err(entry.error(format!(
                "under `hash_keys`, `{name}` cannot be {ty}; declare it as text, or as numeric \
                 with its scale"
            )));
        }
    }

    Ok(())
}
