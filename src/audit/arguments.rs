//! Arguments that several questions take: names of columns, and a span of time.

use crate::error::{Error, Result, suggest};
use crate::model::{Element, StoredField};
use crate::value::Ldts;

/// The fields that a name stands for: a column, or else the business key of a link's role.
pub fn fields_named(element: &Element, name: &str) -> Result<Vec<StoredField>> {
    let name = name.trim().to_lowercase();
    let fields = element.distinct_fields();
    let find = |name: &str| fields.iter().find(|field| *field.name == *name).cloned();

    if let Some(field) = find(&name) {
        return Ok(vec![field]);
    }

    let roles = element.keyed().roles();
    if let Some(role) = roles.iter().find(|role| *role.name == name) {
        let key = role.fields.iter().map(|part| &element.fields[part]);
        return Ok(key.filter_map(|part| find(&part.name)).collect());
    }

    let field_names = fields.iter().map(|field| &field.name);
    let role_names = roles.iter().map(|role| &role.name);
    let advice = suggest(&name, field_names.chain(role_names));
    Err(Error::usage(format!(
        "{} has no column `{name}`; {advice}",
        element.table
    )))
}

pub fn check_order(from: Option<Ldts>, to: Option<Ldts>) -> Result<()> {
    if let Some(from) = from
        && let Some(to) = to
        && from > to
    {
        return Err(Error::usage(format!(
            "{from} is after {to}; give the earlier instant as --from"
        )));
    }

    Ok(())
}
