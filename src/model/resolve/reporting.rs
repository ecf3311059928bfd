//! A link's `measures`, `match` and `period`, and a source's `totals`, `checks` and `max_shrink`.

use super::columns::Columns;
use super::entry::Entry;
use super::inputs::whole_cell;
use crate::error::Result;
use crate::expression::{Aggregates, Language};
use crate::index::FieldIndex;
use crate::model::element::Element;
use crate::model::reporting::{Controls, Measure, Reporting, Totals, Trailer};
use crate::model::source::Source;
use crate::model::spec::{self, LinkKind};
use crate::model::stored_field::Place;
use crate::model::yaml::File;
use crate::model::yaml::forms::{At, Either, Scalar, Text};
use crate::value::Type;

pub fn of_link(entry: &Entry<spec::Link>, link: &Element, source: &Source) -> Result<Reporting> {
    let Entry { file, spec, .. } = *entry;

    let has_any = !spec.measures.0.is_empty() || spec.matched.is_some() || spec.period.is_some();
    if has_any && spec.kind == LinkKind::Standard {
        return Err(entry.error(
            "`measures`, `match` and `period` go with `kind: counter` or `kind: transactional`; \
             write that, or remove them",
        ));
    }

    let mut reporting = Reporting::default();
    for (name, form) in &spec.measures.0 {
        reporting
            .measures
            .push(measure(entry.file, link, source, name, form)?);
    }
    for name in file.distinct(spec.matched.as_ref())? {
        let fields = link
            .fields_named(name)
            .map_err(|why| file.error(name, why))?;
        reporting
            .matched
            .extend(fields.iter().map(|matched| matched.field));
    }
    if let Some(name) = &spec.period {
        reporting.period = Some(period(entry, link, name)?);
    }

    Ok(reporting)
}

fn measure(
    file: &File,
    link: &Element,
    source: &Source,
    name: &Text,
    form: &At<Either<Scalar, spec::Measure>>,
) -> Result<Measure> {
    let (text, unit) = match &form.value {
        Either::Short(sum) => (&form.with(sum.clone()), None),
        Either::Long(measure) => (&measure.sum, measure.unit.as_ref()),
    };

    // A measure may be just the column of its name.
    let is_taken = name.as_str() == "rows" || link.fields_named(name).is_ok();
    if is_taken && text.trim() != name.as_str() {
        return Err(file.error(
            name,
            format!("`{name}` is the name of a column; call the measure something else"),
        ));
    }

    let value_in_link = |name: &str| {
        let value = link.value_named(name)?;
        let fields = value.columns();
        if fields.iter().any(|field| field.place != Place::Own) {
            return Err(format!(
                "`{name}` is stored in a hub, and a measure takes only the link's own columns; give that expression to `--sum`"
            ));
        }
        Ok(value)
    };
    let language = Language {
        name: &value_in_link,
        calendar: source.calendar(),
        aggregates: Aggregates::Refused,
    };

    Ok(Measure {
        name: file.ident(name)?,
        text: text.to_string(),
        formula: language.number(text).map_err(|why| file.error(text, why))?,
        unit: match unit {
            Some(unit) => link
                .fields_named(unit)
                .map_err(|why| file.error(unit, why))?,
            None => Vec::new(),
        },
    })
}

fn period(entry: &Entry<spec::Link>, link: &Element, name: &Text) -> Result<FieldIndex> {
    let fields = link
        .fields_named(name)
        .map_err(|why| entry.file.error(name, why))?;

    match &fields[..] {
        [field] if field.place == Place::Own && field.ty.has_date() => Ok(field.field),
        _ => Err(entry.file.error(
            name,
            "`period` is a date or timestamp among the link's `key` or `columns`",
        )),
    }
}

/// The `checks` are left to [`add_checks`].
pub fn of_source(entry: &Entry<spec::Source>, columns: &Columns) -> Result<Controls> {
    let spec = entry.spec;

    Ok(Controls {
        totals: totals(entry, columns)?,
        checks: Vec::new(),
        max_shrink: spec
            .max_shrink
            .as_ref()
            .map(|limit| max_shrink(entry, limit))
            .transpose()?,
    })
}

/// Adds a source's `checks`. They are read after the elements, which decide in which columns letter
/// case counts.
pub fn add_checks(source: &mut Source, entry: &Entry<spec::Source>) -> Result<()> {
    for text in entry.spec.checks.iter().flat_map(|checks| checks.iter()) {
        let check = source
            .check(text)
            .map_err(|why| entry.file.error(text, why))?;
        source.controls.checks.push(check);
    }

    Ok(())
}

fn totals(entry: &Entry<spec::Source>, columns: &Columns) -> Result<Totals> {
    let Some(totals) = &entry.spec.totals else {
        return Ok(Totals::Unexpected);
    };

    match &totals.value {
        Either::Long(totals) => trailer(entry, totals, columns).map(Totals::Trailer),
        Either::Short(word) if &**word == "none" => Ok(Totals::None),
        Either::Short(_) => Err(entry.file.error(
            totals,
            "`totals` is none, or { column, matches, sums, rows }",
        )),
    }
}

fn trailer(
    entry: &Entry<spec::Source>,
    totals: &spec::Totals,
    columns: &Columns,
) -> Result<Trailer> {
    let file = entry.file;

    let matches = whole_cell(file, &totals.matches)?;

    let sums = file.distinct(totals.sums.as_ref())?.iter();
    let sums = sums.map(|name| columns.find_typed(name, "a number", Type::is_number));
    Ok(Trailer {
        column: columns.find(&totals.column)?,
        matches,
        sums: sums.collect::<Result<_>>()?,
        rows: totals
            .rows
            .as_ref()
            .map(|name| columns.find(name))
            .transpose()?,
    })
}

fn max_shrink(entry: &Entry<spec::Source>, text: &Text) -> Result<u64> {
    let percent = text
        .strip_suffix('%')
        .and_then(|number| number.trim().parse::<f64>().ok());

    match percent {
        Some(percent @ 0.0..=100.0) => Ok((percent * 100.0).round() as u64),
        _ => Err(entry
            .file
            .error(text, "`max_shrink` is a share from 0% to 100%, such as 5%")),
    }
}
