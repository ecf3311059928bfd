//! Empty and unknown business keys.
//!
//! A line whose key is empty is a bad row. Only a link's optional role may be empty: the link then
//! has the unknown key there, and the hub gets no row.

use crate::error::{Error, Result, list, quoted};
use crate::index::{ColumnIndex, FieldRange};
use crate::model::{Element, Field, Source};
use crate::value::{FieldColumns, Row, nfc, trim_key};

/// One business key among an element's fields.
pub struct KeyColumns {
    pub fields: FieldRange,
    /// The columns of which at least one must have a value.
    pub telling_columns: Vec<ColumnIndex>,
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Given,
    /// It is empty, and may be.
    Unknown,
    /// It is empty, and must not be.
    Missing,
}

impl KeyColumns {
    /// The keys of a link's hubs, or else the element's own key, which `is_optional` is about. A period's
    /// start is one more.
    pub fn of(
        source: &Source,
        element: &Element,
        columns: &FieldColumns,
        is_optional: bool,
    ) -> Vec<KeyColumns> {
        let key = |fields, is_optional| KeyColumns::new(source, columns, fields, is_optional);
        let keyed = element.keyed();

        let roles = keyed.roles().iter();
        let mut keys = Vec::from_iter(roles.map(|role| key(role.fields, role.is_optional)));
        if keys.is_empty() {
            keys.push(key(keyed.business_key(), is_optional));
        }
        if element.validity().is_some() {
            keys.push(key(element.own_key, false));
        }
        keys
    }

    fn new(source: &Source, columns: &FieldColumns, fields: FieldRange, is_optional: bool) -> Self {
        let all: Vec<ColumnIndex> = fields.iter().filter_map(|field| columns[field]).collect();

        // A constant, such as a tenant's code, is no key by itself unless the key has nothing else.
        let mut varying = all.clone();
        varying.retain(|&column| !source.columns[column].is_constant);

        KeyColumns {
            fields,
            telling_columns: if varying.is_empty() { all } else { varying },
            is_optional,
        }
    }

    #[inline]
    pub fn presence(&self, row: &Row) -> Presence {
        let mut columns = self.telling_columns.iter();

        if columns.any(|&column| !row.text(column).is_empty()) {
            Presence::Given
        } else if self.is_optional {
            Presence::Unknown
        } else {
            Presence::Missing
        }
    }
}

/// A key as a person types it.
pub fn parse_hub_key(hub: &Element, parts: &[String]) -> Result<Row> {
    if parts.len() != hub.fields.len() {
        return Err(Error::usage(format!(
            "the key of hub `{}` is {}; give a value for each, and '' for NULL",
            hub.name,
            list(hub.fields.iter().map(|field| &field.name))
        )));
    }

    let parts = hub.fields.iter().zip(parts);
    parts
        .map(|(field, text)| parse_key_part(hub, field, text))
        .collect()
}

/// Trims and normalizes the text as a load does.
fn parse_key_part(hub: &Element, field: &Field, text: &str) -> Result<Option<String>> {
    let text = if hub.hash_keys.is_some() {
        text.trim_matches(' ').into()
    } else {
        nfc(trim_key(text))
    };
    if text.is_empty() {
        return Ok(None);
    }

    match field.ty.canonical(&text) {
        Ok(value) => Ok(Some(value)),
        Err(why) => Err(Error::usage(format!(
            "`{}`: {} {why}",
            field.name,
            quoted(&text)
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn a_constant_part_does_not_make_an_empty_key_a_key() {
        let model = Model::from_yaml(
            "sources:
               s:
                 delivery: delta
                 columns: { o: text, c: text, shop: { type: text, constant: north } }
hubs: { o: { key: [shop, o] }, c: { key: [shop, c] } }
links: { oc: { from: s, hubs: [o, { hub: c, optional: true }] } }",
        )
        .unwrap();
        let source = &model.sources[0];
        let link = model.element_of_table("link_oc").unwrap();
        let keys = KeyColumns::of(source, link, &source.columns_of(link), false);

        let presences = |order, customer| {
            let row = Row::from_iter([order, customer, Some("north")]);
            Vec::from_iter(keys.iter().map(|key| key.presence(&row)))
        };

        assert_eq!(presences(Some("O1"), Some("C1")), [Presence::Given; 2]);
        assert_eq!(
            presences(None, None),
            [Presence::Missing, Presence::Unknown]
        );
    }
}
