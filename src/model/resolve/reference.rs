//! A reference table: a key and its versions, with no hub.

use super::declarations::Declarations;
use super::entry::Entry;
use super::fields::{FieldList, named_fields};
use crate::error::Result;
use crate::model::element::{Element, History, Kind};
use crate::model::spec;

pub fn resolve<'a>(
    entry: &Entry<'a, spec::Reference>,
    declared: &Declarations<'a>,
) -> Result<Element> {
    let Entry { file, spec, .. } = *entry;
    let feeder = declared.feeder(file, &spec.from)?;

    let key = file.distinct(&spec.key)?;
    if key.is_empty() {
        return Err(entry.error("a reference needs a `key`; list its columns"));
    }

    let mut fields = FieldList::new(Vec::new(), named_fields(file, key, &[feeder])?);
    fields.add_versioned(feeder, &spec.columns, &spec.untracked)?;

    let history = History {
        order: fields.add_order(feeder.source),
        has_end_dates: spec.end_date,
    };
    let kind = Kind::Reference { history };

    Ok(fields.into_element(&entry.name, kind, &[feeder], &[feeder]))
}
