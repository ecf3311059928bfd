//! A satellite's `valid`.

use std::sync::Arc;

use super::fields::{Feeder, FieldList, named_fields};
use crate::error::Result;
use crate::model::element::{Element, Field, PeriodEnd, Validity};
use crate::model::spec::Valid;
use crate::model::yaml::forms::Text;
use crate::value::Type;

/// The field that tells a key's periods apart.
pub fn start_field(feeder: Feeder, valid: &Valid, parent: &Element) -> Result<Field> {
    let start = field(feeder, &valid.from)?;

    if !start.ty.has_date() {
        let message = format!(
            "`{}` is {}; a period starts at a date, timestamp or timestamptz",
            start.name, start.ty
        );
        return Err(feeder.file.error(&valid.from, message));
    }
    if parent
        .business_key()
        .iter()
        .any(|field| parent.fields[field].name == start.name)
    {
        let message = format!(
            "`{}` is in the key of `{}` already, so each key would have one period; remove it there",
            start.name, parent.name
        );
        return Err(feeder.file.error(&valid.from, message));
    }
    Ok(start)
}

/// Adds the period's end to the satellite's tracked fields, unless its `columns` list that.
pub fn resolve(
    feeder: Feeder,
    valid: &Valid,
    parent: &Arc<Element>,
    fields: &mut FieldList,
) -> Result<Validity> {
    let file = feeder.file;
    let mut validity = Validity::of(parent);

    let (name, is_inclusive) = match (&valid.to, &valid.through) {
        (None, None) => return Ok(validity),
        (Some(to), None) => (to, false),
        (None, Some(through)) => (through, true),
        (Some(_), Some(through)) => {
            return Err(file.error(through, "a period ends by `to` or by `through`; remove one"));
        }
    };

    let start = field(feeder, &valid.from)?;
    let end = field(feeder, name)?;
    if let Some(problem) = problem(&start, &end, is_inclusive) {
        return Err(file.error(name, problem));
    }
    if fields.is_untracked(&end) {
        return Err(file.error(
            name,
            format!("`{name}` ends a period, so its changes count; remove it from `untracked`"),
        ));
    }

    validity.end = Some(PeriodEnd {
        field: fields.add_once(end),
        is_inclusive,
    });
    Ok(validity)
}

fn problem(start: &Field, end: &Field, is_inclusive: bool) -> Option<String> {
    if end.name == start.name {
        Some(format!(
            "`{}` starts a period, and cannot end it too; name another column, or none",
            end.name
        ))
    } else if end.ty != start.ty {
        Some(format!(
            "`{}` is {}, and `{}` is {}; give both one type",
            end.name, end.ty, start.name, start.ty
        ))
    } else if is_inclusive && end.ty != Type::Date {
        Some(format!(
            "`through` is a last day, and `{}` is {}; write `to`, or make both columns dates",
            end.name, end.ty
        ))
    } else {
        None
    }
}

fn field(feeder: Feeder, name: &Text) -> Result<Field> {
    let mut fields = named_fields(feeder.file, std::slice::from_ref(name), &[feeder])?;
    Ok(fields.remove(0))
}
