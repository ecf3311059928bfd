//! Choosing the tables that a source's rows can be put together from.
//!
//! The first table gives the grain: it has a row for each row of the source. Each further one is
//! looked up by columns of those before it, as a customer's satellite is by a sale's customer.

use std::cmp::Reverse;

use typed_index_collections::TiVec;

use crate::error::{Error, Result, list};
use crate::index::ColumnIndex;
use crate::model::{Element, Model, Source, Storage};
use crate::rules::cdc::deletes_from;

/// A change of an untracked column makes no new version, so its stored value may be out of date.
/// It is given only to someone who names the column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untracked {
    Ignored,
    Used,
}

/// Tables that hold all of the wanted columns. There is at least one.
pub fn choose<'a>(
    model: &'a Model,
    source: &'a Source,
    wanted: &[ColumnIndex],
    untracked: Untracked,
) -> Result<Vec<&'a Element>> {
    let search = Search {
        model,
        source,
        wanted,
        untracked,
    };
    let best = model
        .fed_by(source)
        .filter(|element| can_give_grain(model, element))
        .map(|grain| search.with_lookups(grain))
        .min_by_key(|tables| search.rank(tables));

    let missing = match best {
        Some(tables) if search.missing(&tables).is_empty() => return Ok(tables),
        Some(tables) => search.missing(&tables),
        None => wanted.to_vec(),
    };
    Err(Error::usage(format!(
        "the model does not keep enough of source `{}` to rebuild its rows: it lacks {}, or does \
         not track them or tie them to the others; add them to a satellite or link, or choose \
         columns by --columns",
        source.name,
        list(missing.iter().map(|&column| &source.columns[column].name))
    )))
}

/// The source's columns that these tables hold.
fn stored_columns(source: &Source, tables: &[&Element], untracked: Untracked) -> Vec<ColumnIndex> {
    let mut stored = Vec::new();

    for table in tables {
        for (field, column) in source.columns_of(table).into_iter_enumerated() {
            let is_tracked = table.business_key().contains(field) || table.tracked.contains(&field);
            if is_tracked || untracked == Untracked::Used {
                stored.extend(column);
            }
        }
    }

    stored
}

fn can_give_grain(model: &Model, element: &Element) -> bool {
    if !element.stores_only_keys() {
        return !element.traits().records_sightings;
    }

    // A hub or link that anything else feeds cannot tell which of its rows are this source's.
    let mut roles = model.elements.iter().flat_map(|link| link.roles());
    let is_fed_by_a_link = roles.any(|role| role.hub.table == element.table);
    element.sources.len() <= 1 && !is_fed_by_a_link
}

/// Whether a business key finds at most one row of values in it.
fn can_be_looked_up(element: &Element) -> bool {
    let traits = element.traits();

    match traits.storage {
        Storage::Transactions => true,
        Storage::Versions => !traits.has_members && !traits.records_sightings,
        Storage::Keys | Storage::Counters => false,
    }
}

struct Search<'a, 'b> {
    model: &'a Model,
    source: &'a Source,
    wanted: &'b [ColumnIndex],
    untracked: Untracked,
}

/// How well some tables serve. The least is the best, and earlier fields count more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    missing_columns: usize,
    keeps_lost_rows: bool,
    drops_duplicates: bool,
    /// A longer key tells more rows apart.
    key_length: Reverse<usize>,
}

impl<'a> Search<'a, '_> {
    /// The table that gives the grain, and then each table that is worth looking up from there.
    fn with_lookups(&self, grain: &'a Element) -> Vec<&'a Element> {
        let mut tables = vec![grain];

        while let Some(next) = self.next_lookup(&tables) {
            tables.push(next);
        }

        tables
    }

    fn next_lookup(&self, tables: &[&Element]) -> Option<&'a Element> {
        let known = self.stored(tables);

        // What a CDC deletion has removed is gone from the source, whatever other tables still
        // hold of it. So a table that records those deletions is needed even if it adds no column.
        let knows_deletions = tables.iter().any(|table| deletes_from(self.source, table));
        let adds_deletions = |table| !knows_deletions && deletes_from(self.source, table);

        self.model.fed_by(self.source).find(|&table| {
            can_be_looked_up(table)
                && self.is_key_known(table, &known)
                && (self.adds_columns(table, &known) || adds_deletions(table))
        })
    }

    fn is_key_known(&self, table: &Element, known: &[ColumnIndex]) -> bool {
        let columns = self.source.columns_of(table);
        let is_known = |column| known.contains(&column) || self.source.constant(column).is_some();

        let mut key = table.business_key().iter();
        key.all(|field| columns[field].is_some_and(is_known))
    }

    /// A key column helps even if it is not wanted, since it may lead to a further table.
    fn adds_columns(&self, table: &Element, known: &[ColumnIndex]) -> bool {
        self.stored(&[table]).into_iter().any(|column| {
            let helps = self.wanted.contains(&column) || self.source.columns[column].is_key;
            helps && !known.contains(&column)
        })
    }

    fn rank(&self, tables: &[&Element]) -> Rank {
        let grain = tables[0];

        Rank {
            missing_columns: self.missing(tables).len(),
            keeps_lost_rows: !grain.traits().notices_absence,
            drops_duplicates: grain.storage() != Storage::Counters,
            key_length: Reverse(grain.business_key().len()),
        }
    }

    fn missing(&self, tables: &[&Element]) -> Vec<ColumnIndex> {
        let stored = self.stored(tables);

        let mut missing = self.wanted.to_vec();
        missing.retain(|column| !stored.contains(column));
        missing
    }

    fn stored(&self, tables: &[&Element]) -> Vec<ColumnIndex> {
        stored_columns(self.source, tables, self.untracked)
    }
}

/// For each column, whether it is a part of the row itself.
pub fn is_data(model: &Model, source: &Source) -> TiVec<ColumnIndex, bool> {
    let data = default_columns(model, source);
    source
        .columns
        .keys()
        .map(|column| data.contains(&column) || source.columns[column].is_key)
        .collect()
}

/// The data that is read from the input. A derived column, or one that only tells how a row was
/// delivered, is among them only if a link, satellite or reference tracks it. A constant never is.
pub fn default_columns(model: &Model, source: &Source) -> Vec<ColumnIndex> {
    let mut fed: Vec<&Element> = model.fed_by(source).collect();
    fed.retain(|element| !element.is_hub());
    let stored = stored_columns(source, &fed, Untracked::Ignored);

    let is_wanted = |&column: &ColumnIndex| {
        let is_input_data = source.derivation(column).is_none()
            && source.delivery_columns().all(|other| other != column);
        source.constant(column).is_none() && (is_input_data || stored.contains(&column))
    };
    source.columns.keys().filter(is_wanted).collect()
}
