//! Everything that the vault knows of one business key, in time order.

use crate::answer::{Answer, Heading};
use crate::error::{Error, Result, list, quoted};
use crate::hash::Hasher;
use crate::model::{Element, Kind, Visible};
use crate::store::answers::history::read;
use crate::store::rows;
use crate::store::schema::Store;
use crate::value::{Row, Type, json, nfc};

fn business_key(hub: &Element, parts: &[String]) -> Result<Row> {
    if parts.len() != hub.fields.len() {
        return Err(Error::usage(format!(
            "the key of hub `{}` is {}; give a value for each, and '' for NULL",
            hub.name,
            list(hub.names(hub.business_key()))
        )));
    }
    let part = |(field, text): (&crate::model::Field, &String)| {
        let text = if hub.hash_keys.is_some() { text.trim_matches(' ').into() } else { nfc(text.trim()) };
        (!text.is_empty())
            .then(|| {
                field
                    .ty
                    .canonical(&text)
                    .map_err(|why| Error::usage(format!("`{}`: {} {why}", field.name, quoted(&text))))
            })
            .transpose()
    };
    hub.fields.iter().zip(parts).map(part).collect()
}

pub fn history(store: &Store, hub: &str, parts: &[String], out: &mut dyn Answer) -> Result<()> {
    let hub = store.model.element(hub, "hub", |kind| kind == Kind::Hub)?;
    let (fields, txn) = (business_key(hub, parts)?, store.read()?);
    let (key, mut is_known) =
        (Hasher::default().key(hub, fields.view(&Vec::from_iter(hub.business_key()))).unwrap_or_default(), false);
    rows::of_keys(&txn, hub, &[key], |row, _| {
        is_known = row.load_id.0 != 0;
        Ok(())
    })?;
    if !is_known {
        let case = if hub.ignore_case { "" } else { " and its letter case" };
        return Err(Error::refused(format!(
            "{} has no key {}; check its spelling{case}",
            hub.table,
            rows::name_key(hub, &fields)
        )));
    }
    let is_own = |element: &Element| element.keyed().table == hub.table;
    let related = store
        .model
        .elements
        .iter()
        .filter(|element| is_own(element) || element.keyed().roles.iter().any(|role| role.hub.table == hub.table));
    let shown = |element: &Element| {
        element.visible().into_iter().filter(|field| !is_own(element) || field.field >= element.key.start).collect()
    };
    let tables: Vec<(&Element, Vec<Visible>)> = related.map(|element| (&**element, shown(element))).collect();

    let phrases = out.is_for_people();
    let columns = [
        ("ldts", Type::Timestamptz),
        ("load_id", Type::Bigint),
        ("rsrc", Type::Text),
        ("table", Type::Text),
        ("change", Type::Text),
        ("counter", Type::Integer),
    ];
    out.begin(
        &columns
            .into_iter()
            .chain([("values", if phrases { Type::Text } else { Type::Jsonb })])
            .map(|(name, ty)| Heading::new(name, ty))
            .collect::<Vec<_>>(),
    )?;
    read(&txn, hub, key, &tables, |row| {
        let (element, fields) = &tables[row.text(3).parse().unwrap_or(0)];
        let change = match (element.kind, row.text(4).starts_with('-')) {
            (Kind::Counter, true) => "reversed",
            (_, true) => "deleted",
            (Kind::Tracking, _) => "seen",
            (Kind::Satellite | Kind::MultiActive, _) => "version",
            _ => "added",
        };
        let values = list(fields.iter().zip(row.iter().skip(5)).map(|(field, text)| {
            let value = text.map(|text| {
                field.ty.canonical(text).ok().filter(|_| !matches!(field.ty, Type::Numeric(_))).unwrap_or(text.into())
            });
            if phrases {
                format!("{}={}", field.name, value.as_deref().unwrap_or("NULL"))
            } else {
                format!("{}: {}", json::quote(&field.name), json::value(field.ty, value.as_deref()))
            }
        }));
        let (counter, values) = (
            row.get(4).filter(|_| element.kind == Kind::Counter),
            if phrases { values } else { format!("{{{values}}}") },
        );
        out.row(&row.iter().take(3).chain([Some(&*element.table), Some(change), counter, Some(&values)]).collect())
    })
}
