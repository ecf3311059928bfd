//! The words for a row that contradicts another.

use super::records::StagedValues;
use super::stamp::Stamp;
use crate::model::Element;
use crate::rules::positions::NO_POSITION;
use crate::rules::{Conflict, Contradiction};

pub fn explain(stamp: Stamp, element: &Element, conflict: &Conflict) -> String {
    let name = &element.name;
    let key = element.describe_key(&StagedValues::of(&conflict.row).fields);
    let other = match conflict.other {
        Some(origin) => stamp.place(origin),
        None => "a row in the vault".into(),
    };

    let order_them = if stamp.source.rules.order.is_empty() {
        "keep one, or give the source an `order_by`"
    } else {
        "add a column to `order_by` that tells them apart, or `$line` if the input has its rows in \
         the order in which they happened"
    };

    match conflict.contradiction {
        Contradiction::TwoVersions => format!(
            "{key} differs from {other}, and `{name}` takes one row for a key; {order_them}"
        ),
        Contradiction::TwoPartners => {
            format!("{key} and {other} give one driving key of `{name}` two partners; {order_them}")
        }
        Contradiction::Repeated => format!(
            "{key} stands at {other} too, and the transactional link `{name}` takes a key once; \
             if rows can repeat, make it a counter link"
        ),
        Contradiction::OtherPayload => format!(
            "{key} is in the transactional link `{name}` already, with other values; if rows can \
             change, make it a counter link"
        ),
        Contradiction::HashCollision => format!(
            "{key} and {other} are different keys of `{name}` with one hash under the model's \
             `hash_keys`; correct one at the source"
        ),
        Contradiction::NoPosition => format!("{key}: {NO_POSITION}"),
        Contradiction::IncompleteSet => format!(
            "{key} is one set of `{name}` with {other}, which is quarantined; correct that row"
        ),
    }
}
