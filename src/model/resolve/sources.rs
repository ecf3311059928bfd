//! A source's columns and delivery.

use std::sync::Arc;

use super::objects::SYSTEM_COLUMNS;
use super::{Entry, inputs};
use crate::error::Result;
use crate::model::spec::{self, Text};
use crate::model::yaml::{Either, File};
use crate::model::{Column, Delivery, Derive, Element, Ident, Kind, Rsrc, Source, Window};
use crate::value::{Type, time};

/// Finds a source's columns by name.
pub struct Columns<'a> {
    pub file: &'a File,
    pub source: &'a Ident,
    pub columns: &'a [Column],
}

impl Columns<'_> {
    pub fn find(&self, name: &Text) -> Result<usize> {
        self.file.find(
            name,
            &format!("a column of source `{}`", self.source),
            self.columns.iter().map(|column| &column.name),
        )
    }

    pub fn all(&self, names: &[Text]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.find(name)).collect()
    }

    fn typed(&self, name: &Text, what: &str, fits: impl Fn(Type) -> bool) -> Result<usize> {
        let column = self.find(name)?;
        match self.columns[column].ty {
            ty if fits(ty) => Ok(column),
            ty => Err(self.file.error(name, format!("`{name}` is {ty}; this takes {what}"))),
        }
    }
}

pub fn source(entry: &Entry<spec::Source>) -> Result<Source> {
    let Entry { file, spec, .. } = *entry;
    let columns = spec.columns.0.iter().map(|(name, form)| column(entry, name, form)).collect::<Result<Vec<_>>>()?;
    let find = Columns { file, source: &entry.name, columns: &columns };
    let derived = derived(entry, &find)?;
    if derived.len() == columns.len() {
        return Err(entry.error("this source reads nothing; list its `columns`, such as { id: text }"));
    }
    let ordered = |ty: Type| ty.is_number() || ty.has_date();
    let window = spec.window.as_ref().map(|window| {
        let column = match window.last {
            Some(_) => find.typed(&window.column, "a date or timestamp", Type::has_date),
            None => find.typed(&window.column, "a date, timestamp or number", ordered),
        };
        column.map(|column| Window { column, last: window.last.map(|last| last.0) })
    });
    let mut scope = find.all(file.distinct(spec.scope.as_ref())?)?;
    if (!scope.is_empty() || window.is_some()) && *spec.delivery != spec::Delivery::Snapshot {
        return Err(file.error(
            &spec.delivery,
            "`scope` and `window` limit a snapshot; write `delivery: snapshot`, or remove them",
        ));
    }
    // A constant is the same in every row that the source's tables hold.
    scope.retain(|column| !derived.iter().any(|(c, derive)| c == column && matches!(derive, Derive::Constant(_))));
    let orders = |ty: Type| ordered(ty) || matches!(ty, Type::Text | Type::Time | Type::Bytea | Type::Uuid);
    let timezone = spec.timezone.as_ref().map(|name| {
        jiff::tz::TimeZone::get(name)
            .map_err(|_| file.error(name, format!("`{name}` is no time zone; write one like UTC or Europe/Berlin")))
    });
    let inputs = inputs::inputs(entry, &find)?;
    Ok(Source {
        name: entry.name.clone(),
        delivery: delivery(entry, &find)?,
        joins: inputs::joins(entry, &find, &inputs, &derived)?,
        window: window.transpose()?,
        order_by: spec.order_by.as_ref().map(|name| find.typed(name, "a column with an order", orders)).transpose()?,
        ldts: spec.ldts.as_ref().map(|name| find.typed(name, "a date or timestamp", Type::has_date)).transpose()?,
        rsrc: rsrc(entry, &find)?,
        quarantine: spec.on_bad_row == Some(spec::OnBadRow::Quarantine),
        timezone: timezone.transpose()?,
        inputs,
        scope,
        derived,
        columns,
    })
}

fn column(
    entry: &Entry<spec::Source>,
    name: &Text,
    form: &Either<crate::model::yaml::Parsed<Type>, spec::Column>,
) -> Result<Column> {
    let Entry { file, spec: source, .. } = *entry;
    let is = |role: Option<&Text>| role.is_some_and(|role| role.0 == name.0);
    let rsrc = source
        .rsrc
        .as_ref()
        .and_then(|rsrc| if let Either::Long(rsrc) = &**rsrc { rsrc.column.as_ref() } else { None });
    let owner = match &***name {
        _ if is(source.ldts.as_ref()) || is(rsrc) => None,
        "ldts" | "rsrc" | "load_id" => Some("every vault table"),
        name => SYSTEM_COLUMNS.contains(&name).then_some("every PostgreSQL table"),
    };
    if let Some(owner) = owner {
        return Err(file.error(name, format!("`{name}` clashes with the column of that name in {owner}; write `src_{name}: {{ type: ..., header: {name} }}`")));
    }
    let plain = spec::Column::default();
    let (ty, spec) = match form {
        Either::Short(ty) => (ty.0, &plain),
        Either::Long(spec) => (spec.ty.map_or(Type::Text, |ty| ty.0), spec),
    };
    if let Some(format) = &spec.format {
        if !ty.has_date() && ty != Type::Time {
            return Err(file.error(
                format,
                format!(
                    "`format` is for dates and times, and this column is {ty}; for numbers set the source's `decimal`"
                ),
            ));
        }
        time::check_format(format).map_err(|message| file.error(format, message))?;
    }
    let inputs = || source.inputs.0.iter().map(|(name, _)| &***name);
    Ok(Column {
        name: file.ident(name)?,
        ty,
        header: spec.header.as_ref().map(Text::to_string),
        format: spec.format.as_ref().map(Text::to_string),
        verbatim: spec.verbatim,
        optional: spec.optional,
        input: spec
            .input
            .as_ref()
            .map(|input| file.find(input, "one of the source's `inputs`", inputs()))
            .transpose()?,
        is_key: false,
        folds: false,
        has_peer_rules: false,
    })
}

/// The derived columns, each after those that it needs.
fn derived(entry: &Entry<spec::Source>, find: &Columns) -> Result<Vec<(usize, Derive)>> {
    let file = entry.file;
    let mut waiting = Vec::new();
    for (index, (name, form)) in entry.spec.columns.0.iter().enumerate() {
        let Either::Long(spec) = &**form else { continue };
        let separator = spec.separator.as_ref().map(Text::to_string);
        let constant = |value: &Text| {
            let canonical = find.columns[index].ty.canonical(value);
            canonical.map(Derive::Constant).map_err(|why| file.error(value, format!("the constant `{value}` {why}")))
        };
        let rules = [
            spec.constant.as_ref().map(constant),
            spec.concat
                .as_ref()
                .map(|of| Ok(Derive::Concat { of: find.all(of)?, separator: separator.unwrap_or_default() })),
            spec.substring
                .as_ref()
                .map(|s| Ok(Derive::Substring { of: find.find(&s.of)?, start: s.start.get(), length: s.length })),
            spec.coalesce.as_ref().map(|of| find.all(of).map(Derive::Coalesce)),
            spec.upper.as_ref().map(|of| find.find(of).map(Derive::Upper)),
            spec.lower.as_ref().map(|of| find.find(of).map(Derive::Lower)),
        ];
        let rules = rules.into_iter().flatten().collect::<Result<Vec<_>>>()?;
        if rules.len() + usize::from(spec.header.is_some()) > 1 || (spec.separator.is_some() && spec.concat.is_none()) {
            return Err(file.error(name, "a column is read by `header` or derived by one rule (`separator` goes with `concat`); give each step a column"));
        }
        if [&spec.concat, &spec.coalesce].into_iter().flatten().any(|columns| columns.is_empty()) {
            return Err(file
                .error(name, "this column is derived from an empty list, and would always be NULL; list its columns"));
        }
        waiting.extend(rules.into_iter().map(|rule| (index, rule)));
    }
    let mut ordered = Vec::new();
    while let Some((first, _)) = waiting.first() {
        let is_ready = |(_, rule): &(usize, Derive)| !waiting.iter().any(|(column, _)| rule.needs().contains(column));
        let circle = || {
            file.error(
                &entry.spec.columns.0[*first].0,
                "this column is derived in a circle; read one of its columns from the input",
            )
        };
        let ready = waiting.iter().position(is_ready).ok_or_else(circle)?;
        ordered.push(waiting.remove(ready));
    }
    Ok(ordered)
}

fn delivery(entry: &Entry<spec::Source>, find: &Columns) -> Result<Delivery> {
    let Entry { file, spec, .. } = *entry;
    match (*spec.delivery, &spec.operation) {
        (spec::Delivery::Snapshot, None) => Ok(Delivery::Snapshot),
        (spec::Delivery::Delta, None) => Ok(Delivery::Delta),
        (spec::Delivery::Cdc, Some(operation)) => {
            let column = find.find(&operation.column)?;
            let value = |value: &Text| {
                find.columns[column].ty.canonical(value).map_err(|why| file.error(value, format!("`{value}` {why}")))
            };
            Ok(Delivery::Cdc { column, delete: operation.delete.iter().map(value).collect::<Result<_>>()?, of: None })
        }
        (spec::Delivery::Cdc, None) => Err(file.error(
            &spec.delivery,
            "`cdc` needs to know its deletions; add `operation: { column: op, delete: D, of: HUB_OR_LINK }`",
        )),
        (_, Some(operation)) => {
            Err(file.error(operation, "`operation` goes with `delivery: cdc`; write that, or remove it"))
        }
    }
}

fn rsrc(entry: &Entry<spec::Source>, find: &Columns) -> Result<Rsrc> {
    let Some(rsrc) = &entry.spec.rsrc else { return Ok(Rsrc::Constant(entry.name.to_string())) };
    match &**rsrc {
        Either::Short(text) if !text.is_empty() && !text.contains('\0') => Ok(Rsrc::Constant(text.0.clone())),
        Either::Long(spec::Rsrc { column: Some(column), file: false }) => find.find(column).map(Rsrc::Column),
        Either::Long(spec::Rsrc { column: None, file: true }) => Ok(Rsrc::File),
        _ => Err(entry.file.error(rsrc, "`rsrc` is a text, { column: NAME } or { file: true }")),
    }
}

/// Finishes a source with what depends on the elements that it feeds.
pub fn connect(source: &mut Source, entry: &Entry<spec::Source>, elements: &[Arc<Element>]) -> Result<()> {
    let fed: Vec<_> = elements.iter().filter(|element| element.sources.contains(&source.name)).collect();
    if fed.is_empty() {
        return Err(entry.error(format!(
            "source `{0}` feeds nothing; name it in a hub, link or satellite, by `from: {0}`",
            source.name
        )));
    }
    // A hub's own names are this source's only where the hub or a satellite of it is fed directly.
    for element in fed.iter().filter(|element| element.kind != Kind::Hub || element.from.contains(&source.name)) {
        for (field, column) in element.business_key().zip(source.columns_of(element)) {
            source.columns[column].is_key = true;
            source.columns[column].folds |= element.folds(field);
            source.columns[column].has_peer_rules |= element.has_peer_rules(field);
        }
    }
    for &column in &source.scope {
        source.columns[column].is_key = true;
    }
    if let (Delivery::Cdc { of, .. }, Some(operation)) = (&mut source.delivery, &entry.spec.operation) {
        let recorded: Vec<_> =
            fed.iter().filter(|e| e.kind.notices_absence()).map(|e| e.parent.as_ref().unwrap_or(e)).collect();
        let what =
            "a reference of this source, or a hub or link with a satellite from it, which could record the deletion";
        *of =
            Some(recorded[entry.file.find(&operation.of, what, recorded.iter().map(|element| &element.name))?].clone());
    }
    for element in fed.iter().filter(|element| element.kind.notices_absence()) {
        let among = if element.kind == Kind::MultiActive { element.business_key() } else { 0..element.fields.len() };
        let tells =
            |field: usize| field < element.key.end || element.kind == Kind::Counter || element.tracked.contains(&field);
        for name in source.coverage_columns().map(|column| &source.columns[column].name) {
            if !among.clone().any(|field| element.fields[field].name == *name && tells(field)) {
                let fix = if element.kind == Kind::MultiActive { "its parent's key" } else { "its `columns`" };
                return Err(entry.error(format!(
                    "{} `{}` cannot tell which of its rows lie inside this source's scope or window, because it lacks `{name}`; \
                     add that to {fix}, or feed it from a second source with `delivery: delta`",
                    element.kind.name(),
                    element.name
                )));
            }
        }
    }
    Ok(())
}
