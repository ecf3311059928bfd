//! The columns that an import's result must have. They are read as a source that has just those.

use super::request::{Import, QueryResult};
use crate::error::{Error, Result, list};
use crate::index::ColumnIndex;
use crate::journal::given::name_of_owner_column;
use crate::model::{Column, Element, Input, Model, Person, Rsrc, Source, Storage, Totals};
use crate::value::Type;

const DBT_VALID_TO: &str = "dbt_valid_to";

pub struct Layout {
    pub source: Source,
    pub ldts: ColumnIndex,
    pub rsrc: Option<ColumnIndex>,
    pub deleted: Option<ColumnIndex>,
    pub counter: Option<ColumnIndex>,
    /// Only a dbt snapshot has one.
    pub valid_to: Option<ColumnIndex>,
    /// The columns that the model has as constants, with their values. The result may leave them out.
    pub constants: Vec<(ColumnIndex, String)>,
    /// The keys of the people whose values the table or a parent of it stores without those keys. Each has the name that
    /// given history knows it by.
    pub owner_columns: Vec<(ColumnIndex, String)>,
}

impl Layout {
    /// The source whose columns the table takes, if it can have an import.
    pub fn source_of<'m>(
        model: &'m Model,
        element: &Element,
        request: &Import,
    ) -> Result<&'m Source> {
        let table = &element.table;
        let refuse = |why: &str| Err(Error::usage(format!("{table} {why}")));

        if element.is_hub() {
            return refuse(
                "gets its keys from the import of a satellite or a link; import into one of those",
            );
        }
        if request.is_dbt_snapshot
            && (element.storage() == Storage::Counters || element.traits().has_members)
        {
            return refuse(
                "can have several rows of a key at once, and a dbt snapshot cannot; give its rows by --query",
            );
        }
        if request.is_dbt_snapshot && element.storage() != Storage::Versions {
            return refuse(
                "has rows that never end, and would lose the snapshot's deletions; import into a satellite of it",
            );
        }

        let mut sources = Vec::from_iter(
            model
                .sources
                .iter()
                .filter(|source| element.sources.contains(&source.name)),
        );
        if sources.iter().any(|source| source.is_derived()) {
            return refuse(
                "is fed by a derived source, which works its history out; import into the tables that it reads",
            );
        }
        sources.retain(|source| source.columns_of(element).iter().all(Option::is_some));
        match sources
            .into_iter()
            .min_by_key(|source| source.persons.is_empty())
        {
            Some(source) => Ok(source),
            None => refuse("has no source in the model; give it one"),
        }
    }

    pub fn new(
        element: &Element,
        original: &Source,
        request: &Import,
        result: &QueryResult,
    ) -> Result<Layout> {
        let names = &result.column_names;

        // The import takes the table's columns, and the keys of the people whose values those are.
        let mut taken = Vec::from_iter(original.columns_of(element).into_iter().flatten());
        let persons = Vec::from_iter(
            original
                .persons
                .iter()
                .filter(|person| taken.iter().any(|&column| person.owns(column))),
        );
        let owners = owner_columns(element, original, &persons);
        taken.extend(&owners);
        taken.sort_unstable();
        taken.dedup();

        let renumber = |column: ColumnIndex| taken.binary_search(&column).ok().map(ColumnIndex);
        let mut source = Source::former(&original.name);
        source.inputs.push(Input::bare(&original.name));
        source.columns = taken
            .iter()
            .map(|&column| plain_column(original, column))
            .collect();
        source.persons = persons
            .iter()
            .map(|person| Person {
                key: person.key.iter().copied().filter_map(renumber).collect(),
                declared: person.columns().filter_map(renumber).collect(),
                derived: Vec::new(),
                ..(*person).clone()
            })
            .collect();
        for column in owners.iter().copied().filter_map(renumber) {
            source.columns[column].optional = source.columns[column].is_constant;
        }
        source.controls.totals = Totals::None;
        source.timezone = original.timezone.clone();
        source.ambiguous_time = original.ambiguous_time;
        source.rules.rsrc = original.rules.rsrc.clone();
        if original.rsrc_column().is_some() {
            source.rules.rsrc = Rsrc::Constant(original.name.to_string());
        }

        // The technical columns come after them.
        let mut add = |name: &str, ty| source.columns.push_and_get_key(Column::plain(name, ty));
        let has = |name: &str| names.iter().any(|known| known == name);
        let [ldts, deleted] = if request.is_dbt_snapshot {
            ["dbt_valid_from", "dbt_is_deleted"]
        } else {
            ["ldts", "deleted"]
        };
        let takes_deletions = element.storage() == Storage::Versions;

        // A date with no zone is in the source's `timezone`, or else in UTC, as that of `--ldts` is.
        let type_of_date = |name: &str| {
            let has_zone =
                original.timezone.is_some() || result.instants.iter().any(|known| known == name);
            if has_zone {
                Type::Timestamptz
            } else {
                Type::Timestamp
            }
        };

        let layout = Layout {
            ldts: add(ldts, type_of_date(ldts)),
            rsrc: has("rsrc").then(|| add("rsrc", Type::Text)),
            deleted: (has(deleted) && takes_deletions).then(|| add(deleted, Type::Boolean)),
            counter: (has("counter") && element.storage() == Storage::Counters)
                .then(|| add("counter", Type::Integer)),
            valid_to: request
                .is_dbt_snapshot
                .then(|| add(DBT_VALID_TO, type_of_date(DBT_VALID_TO))),
            constants: taken
                .iter()
                .filter_map(|&column| Some((renumber(column)?, original.constant(column)?.into())))
                .collect(),
            owner_columns: owners
                .iter()
                .filter_map(|&column| {
                    Some((renumber(column)?, name_of_owner_column(original, column)))
                })
                .collect(),
            source,
        };
        layout.check_fits(element, names)?;
        Ok(layout)
    }

    /// Whether its load dates name no zone, and are taken for UTC.
    pub fn assumes_utc(&self) -> bool {
        self.source.columns[self.ldts].ty == Type::Timestamp
    }

    /// The result's columns that are left out.
    pub fn unread<'n>(&self, names: &'n [String]) -> impl Iterator<Item = &'n String> {
        names
            .iter()
            .filter(|name| self.source.column(name).is_none())
    }

    fn check_fits(&self, element: &Element, names: &[String]) -> Result<()> {
        let table = &element.table;

        // Passing over one of these would lose deletions unseen.
        for name in self.unread(names) {
            let advice = match &name[..] {
                DBT_VALID_TO | "dbt_is_deleted" => "import a dbt snapshot by --dbt-snapshot",
                "deleted" | "counter" if self.valid_to.is_some() => {
                    "leave it out by a query in brackets, or add it to the table's columns"
                }
                "deleted" | "counter" if element.storage() == Storage::Counters => {
                    "give a removed row a negative `counter`"
                }
                "deleted" | "counter" if element.storage() == Storage::Versions => {
                    "mark a deletion by `deleted`"
                }
                "deleted" | "counter" => {
                    "its rows never end, so give the deletions to a satellite of it"
                }
                _ => continue,
            };
            return Err(Error::usage(format!(
                "the result has `{name}`, which {table} would pass over; {advice}"
            )));
        }

        let is_lacking =
            |column: &&Column| !column.optional && !names.iter().any(|name| **name == *column.name);
        let lacking = Vec::from_iter(
            self.source
                .columns
                .iter()
                .filter(is_lacking)
                .map(|column| format!("`{}`", column.name)),
        );
        if lacking.is_empty() {
            return Ok(());
        }

        let owners = self
            .owner_columns
            .iter()
            .map(|&(column, _)| &self.source.columns[column]);
        let why = owners.filter(is_lacking).map(|column| {
            format!(
                " An erasure needs `{}` to tell whose the personal values are.",
                column.name
            )
        });
        Err(Error::usage(format!(
            "the result lacks {}, and has {}; give each column the model's name by `as`, or select `null` for one that the old history lacks.{}",
            list(lacking),
            list(names),
            String::from_iter(why)
        )))
    }
}

/// The column as a query gives it, with none of the settings by which the source's files are read.
fn plain_column(source: &Source, index: ColumnIndex) -> Column {
    let column = &source.columns[index];

    Column {
        was: column.was.clone(),
        rounds: column.rounds,
        verbatim: column.verbatim,
        optional: column.optional || column.is_constant || source.stored_order() == Some(index),
        is_key: column.is_key,
        keeps_tokens: column.keeps_tokens,
        kept_tokens_ignore_case: column.kept_tokens_ignore_case,
        ignores_case: column.ignores_case,
        has_peer_rules: column.has_peer_rules,
        is_constant: column.is_constant,
        blank: column.blank.clone(),
        ..Column::plain(&column.name, column.ty)
    }
}

/// The keys of the persons whose values the table stores without those keys. If a personal value is part of the table's
/// business key, a hub or link above it stores that value, and may lack the person's key even if the table has it.
fn owner_columns(element: &Element, source: &Source, persons: &[&Person]) -> Vec<ColumnIndex> {
    let columns = source.columns_of(element);
    let has_personal_key = |person: &Person| {
        element
            .business_key()
            .iter()
            .filter_map(|field| columns[field])
            .any(|column| person.owns(column))
    };
    let lacks_key = |person: &Person| {
        person
            .key
            .iter()
            .any(|&part| !columns.contains(&Some(part)))
    };

    let needed = persons
        .iter()
        .filter(|person| lacks_key(person) || has_personal_key(person));
    let mut owners = Vec::from_iter(needed.flat_map(|person| person.key.iter().copied()));
    owners.sort_unstable();
    owners.dedup();
    owners
}
