//! A source's rows as they were at an instant.

use super::check_started;
use crate::answer::{Answer, Heading};
use crate::error::{Error, Result, list, suggest};
use crate::model::{Element, Kind, Model, Source};
use crate::store::answers::export::{count, read};
use crate::store::schema::Store;
use crate::store::{Bound, ledger};
use crate::value::Ldts;

/// The source's columns that these tables hold. An untracked one is as old as its version, so it counts only if asked for.
fn held(source: &Source, parts: &[&Element], untracked: bool) -> Vec<usize> {
    let is_sure = |part: &Element, field: usize| untracked || field < part.key.end || part.tracked.contains(&field);
    parts
        .iter()
        .flat_map(|part| {
            source
                .columns_of(part)
                .into_iter()
                .enumerate()
                .filter(|(field, _)| is_sure(part, *field))
                .map(|(_, column)| column)
        })
        .collect()
}

/// A table that has the source's grain, then each table whose one row for a key those before it lead to.
fn closure<'a>(
    model: &'a Model,
    source: &'a Source,
    spine: &'a Element,
    wanted: &[usize],
    untracked: bool,
) -> Vec<&'a Element> {
    let mut parts = vec![spine];
    loop {
        let known = held(source, &parts, untracked);
        let is_reached = |part: &Element| {
            source.columns_of(part)[part.business_key()]
                .iter()
                .all(|&column| known.contains(&column) || source.constant(column).is_some())
        };
        let adds = |part: &Element| {
            held(source, &[part], untracked)
                .iter()
                .any(|column| !known.contains(column) && (wanted.contains(column) || source.columns[*column].is_key))
        };
        // What a CDC deletion has removed is gone from the source, whatever other tables still hold of it.
        let tells_deletions =
            |part: &Element| source.deletes_from(part) && !parts.iter().any(|own| source.deletes_from(own));
        match model.fed_by(source).find(|part| {
            matches!(part.kind, Kind::Satellite | Kind::Reference | Kind::Transactional)
                && is_reached(part)
                && (adds(part) || tells_deletions(part))
        }) {
            Some(part) => parts.push(part),
            None => return parts,
        }
    }
}

/// By default, what is read from the input, less what only tells how it was delivered.
fn wanted(model: &Model, source: &Source, named: &[String]) -> Result<Vec<usize>> {
    if !named.is_empty() {
        let unknown = |name| {
            Error::usage(format!(
                "source `{}` has no column `{name}`; {}",
                source.name,
                suggest(name, source.columns.iter().map(|column| &column.name))
            ))
        };
        return named.iter().map(|name| source.column(name.trim()).ok_or_else(|| unknown(name))).collect();
    }
    let fed: Vec<&Element> =
        model.fed_by(source).filter(|element| element.kind != Kind::Hub).map(|element| &**element).collect();
    let stored = held(source, &fed, false);
    let is_wanted = |column: &usize| {
        source.constant(*column).is_none()
            && (stored.contains(column)
                || (source.derivation(*column).is_none() && source.delivery_columns().all(|own| own != *column)))
    };
    Ok((0..source.columns.len()).filter(is_wanted).collect())
}

pub fn export(store: &Store, source: &str, at: Option<Ldts>, named: &[String], out: &mut dyn Answer) -> Result<()> {
    let (model, untracked) = (&store.model, !named.is_empty());
    let source = model.source(source)?;
    let columns = wanted(model, source, named)?;
    // A hub or link that anything else feeds cannot tell which of its rows are this source's.
    let is_role =
        |hub: &Element| model.elements.iter().flat_map(|link| &link.roles).any(|role| role.hub.table == hub.table);
    let spines = model.fed_by(source).filter(|spine| {
        spine.kind != Kind::Tracking && !(spine.kind.is_set() && (spine.sources.len() > 1 || is_role(spine)))
    });
    let lacks = |parts: &[&Element]| {
        columns
            .iter()
            .filter(|column| !held(source, parts, untracked).contains(column))
            .map(|&column| &source.columns[column].name)
            .collect::<Vec<_>>()
    };
    let rank = |parts: &Vec<&Element>| {
        (
            lacks(parts).len(),
            !parts[0].kind.notices_absence(),
            parts[0].kind != Kind::Counter,
            std::cmp::Reverse(parts[0].key.end),
        )
    };
    let parts =
        spines.map(|spine| closure(model, source, spine, &columns, untracked)).min_by_key(rank).unwrap_or_default();
    if let missing @ [_, ..] = &lacks(&parts)[..] {
        return Err(Error::usage(format!(
            "the model does not keep enough of source `{}` to rebuild its rows: it lacks {}, or does not track them or tie them to the others; add them to a satellite or link, or choose columns by --columns",
            source.name,
            list(missing)
        )));
    }

    let (txn, bound) = (store.read()?, at.map_or(Bound::Now, Bound::At));
    let ledger = ledger::all(&txn)?;
    parts.iter().try_for_each(|part| check_started(&ledger, part, at))?;
    if let Some(spine) = parts.first().filter(|spine| source.is_snapshot() && !spine.kind.notices_absence()) {
        let newest = ledger.live().rfind(|load| load.source == *source.name && at.is_none_or(|at| load.ldts <= at));
        if !source.is_full_snapshot() || count(&txn, spine, bound)? > newest.map_or(0, |load| load.rows_read) {
            return Err(Error::usage(format!(
                "{} does not record which rows a snapshot has lost; give it a satellite with no columns, and backfill that",
                spine.table
            )));
        }
    }
    out.begin(
        &columns
            .iter()
            .map(|&column| Heading::new(&source.columns[column].name, source.columns[column].ty))
            .collect::<Vec<_>>(),
    )?;
    read(&txn, source, &parts, &columns, bound, |row| {
        let values = row.iter().skip(1).collect();
        (0..row.text(0).parse().unwrap_or(0)).try_for_each(|_: i64| out.row(&values))
    })
}
