//! What an erasure is asked to do, and whom that means.

use std::collections::BTreeSet;

use crate::error::{Error, Refusal, Result, count};
use crate::hash::{HashKey, Hasher};
use crate::index::ColumnIndex;
use crate::model::{Element, Model, Person, Source, Storage};
use crate::rules::erasure::{ErasedKeys, Mark};
use crate::rules::keys::parse_hub_key;
use crate::rules::sought_texts::SoughtTexts;
use crate::value::{Fields, Row};

/// What [`Vault::erase`](crate::Vault::erase) is to do.
///
/// ```
/// let request = rawvault::Erasure::of("customer", "request 17").key(["C001"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Erasure {
    pub(crate) hub: String,
    pub(crate) reason: String,
    pub(crate) keys: Vec<Vec<String>>,
    pub(crate) dry_run: bool,
    pub(crate) lifts: bool,
}

impl Erasure {
    /// An erasure of some of a hub's people. The ledger keeps the reason, so it should name nobody.
    pub fn of(hub: &str, reason: &str) -> Erasure {
        Erasure {
            hub: hub.into(),
            reason: reason.into(),
            keys: Vec::new(),
            dry_run: false,
            lifts: false,
        }
    }

    /// Adds a person, by a value for each part of the hub's key. The empty text is NULL.
    pub fn key(mut self, parts: impl IntoIterator<Item = impl Into<String>>) -> Erasure {
        self.keys.push(parts.into_iter().map(Into::into).collect());
        self
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> Erasure {
        Erasure { dry_run, ..self }
    }

    /// Ends an erasure of these keys, so that later batches keep their values. Nothing comes back.
    pub fn lift(self, lifts: bool) -> Erasure {
        Erasure { lifts, ..self }
    }
}

/// The people whom a request names.
pub struct People<'a> {
    pub hub: &'a Element,
    pub keys: Vec<Row>,
    /// The sources that have personal columns of that hub.
    pub sources: Vec<&'a Source>,
}

impl<'a> People<'a> {
    pub fn of(model: &'a Model, request: &Erasure) -> Result<People<'a>> {
        let hub = model.element(&request.hub, "hub", Element::is_hub)?;
        let mut sources: Vec<&Source> = model.sources.iter().collect();
        sources.retain(|source| !source.personal_columns(&hub.name).is_empty());

        if sources.is_empty() {
            return Err(Error::usage(format!(
                "no column is personal to `{0}`, so there is nothing to erase; give those columns \
                 `personal: {0}` in the model",
                hub.name
            )));
        }
        if request.keys.is_empty() {
            return Err(Error::usage("no key is given; name at least one"));
        }
        if request.reason.trim().is_empty() {
            return Err(Error::usage("an erasure needs a --reason, for the ledger"));
        }

        let mut keys = Vec::new();
        for parts in BTreeSet::from_iter(&request.keys) {
            keys.push(parse_hub_key(hub, parts)?);
        }
        Ok(People { hub, keys, sources })
    }

    pub fn marks(&self, erased: &ErasedKeys) -> Vec<Mark> {
        self.keys
            .iter()
            .flat_map(|key| self.marks_of(erased, key))
            .collect()
    }

    /// A part of the key may be another person's value, and so be a token since their erasure.
    pub fn marks_of(&self, erased: &ErasedKeys, key: &Row) -> Vec<Mark> {
        let mut marks = Vec::from(erased.marks_of(self.hub, key));

        for source in &self.sources {
            for person in source
                .persons
                .iter()
                .filter(|person| person.hub == self.hub.name)
            {
                let part = |(&index, value): (&ColumnIndex, Option<&str>)| {
                    let column = &source.columns[index];
                    let is_anothers = source.is_personal(index) && !person.owns(index);

                    value.map(|value| {
                        if is_anothers {
                            erased.token(column.ty, value, column.tokens_ignore_case())
                        } else {
                            value.into()
                        }
                    })
                };
                marks.extend(erased.marks_of(
                    self.hub,
                    &person.key.iter().zip(key.iter()).map(part).collect(),
                ));
            }
        }
        marks
    }

    pub fn hash_key(&self, key: &Row) -> Option<HashKey> {
        Hasher::default().key(self.hub, Fields::of(key))
    }

    pub fn hash_keys(&self) -> impl Iterator<Item = HashKey> {
        self.keys.iter().filter_map(|key| self.hash_key(key))
    }

    /// Their keys' parts, without the constant ones, which are everybody's.
    pub fn sought_keys(&self) -> SoughtTexts {
        let is_constant = |part: &str| {
            let mut sources = self.sources.iter();
            sources.any(|source| {
                source
                    .columns
                    .keys()
                    .any(|column| source.constant(column) == Some(part))
            })
        };

        SoughtTexts::of(
            self.keys
                .iter()
                .flat_map(|key| key.iter().flatten())
                .filter(|part| !is_constant(part)),
        )
    }

    /// A row that comes again under its real key would stand beside its token, and be summed twice.
    pub fn check_can_be_lifted(&self, model: &Model) -> Result<()> {
        for source in &self.sources {
            let persons = source
                .persons
                .iter()
                .filter(|person| person.hub == self.hub.name);

            for column in persons
                .flat_map(Person::columns)
                .filter(|&column| source.needs_token(column))
            {
                let keeps_old_rows = |link: &Element| {
                    link.storage() == Storage::Transactions
                        && source.columns_of(link).contains(&Some(column))
                };

                if source.identity().contains(&column) || model.fed_by(source).any(keeps_old_rows) {
                    return Err(Error::usage(format!(
                        "the erasure cannot be lifted: `{}` of `{}` has tokens, so a row that \
                         came again would count twice; give the person a new key at the source",
                        source.columns[column].name, source.name
                    )));
                }
            }
        }
        Ok(())
    }

    /// Refuses the request if any key is not `is_known`. A slip must not pass for a finished erasure.
    pub fn check_all(&self, problem: &str, is_known: impl Fn(&Row) -> bool) -> Result<()> {
        let unknown: Vec<&Row> = self.keys.iter().filter(|key| !is_known(key)).collect();
        let Some(first) = unknown.first() else {
            return Ok(());
        };

        let mut named = self.hub.describe_key(first);
        if unknown.len() > 1 {
            named += &format!(" and {}", count(unknown.len() as u64 - 1, "other key"));
        }
        Err(Refusal::Unanswerable(format!(
            "{problem} {named}; check the spelling and the letter case. Nothing was changed"
        ))
        .into())
    }
}
