//! Derived sources: which tables each reads, and the order in which they are brought up to date.

use super::checked::Model;
use super::element::Element;
use super::ident::Ident;
use super::query::Query;
use super::source::Source;
use crate::error::{Error, Result, list};

impl Source {
    /// Whether rawvault makes its batches, by a query over the vault.
    pub fn is_derived(&self) -> bool {
        !self.reads.is_empty()
    }

    /// Refuses to let someone load or undo a derived source's batch by hand.
    pub fn check_is_not_derived(&self) -> Result<()> {
        if !self.is_derived() {
            return Ok(());
        }

        Err(Error::usage(format!(
            "`{0}` is derived from {1}, so its batches cannot be loaded, replaced or undone by hand; correct those \
             tables, or change its query and run `rawvault rebuild {0}`",
            self.name,
            list(&self.reads)
        )))
    }

    /// The query of a derived source.
    pub fn deriving_query(&self) -> Option<&Query> {
        self.inputs
            .first()?
            .query
            .as_ref()
            .filter(|_| self.is_derived())
    }

    /// What its history depends on, besides the rows that it reads. A change to it needs a `rebuild`.
    pub fn recipe(&self) -> Option<String> {
        let lines = self.deriving_query()?.sql.trim().lines().map(str::trim_end);

        let zone = self.timezone.as_ref().and_then(|zone| zone.iana_name());

        Some(Vec::from_iter(lines.chain(zone)).join("\n"))
    }
}

impl Model {
    /// The raw tables whose rows a derived source sees. A summary stands for its link, and a standard link brings its
    /// effectivity satellites.
    pub(crate) fn read_by(&self, source: &Source) -> Vec<&Element> {
        let mut elements = Vec::new();

        for table in &source.reads {
            let link = self.summary_of_table(table).map(|summary| &*summary.link);
            if let Some(element) = self.element_of_table(table).or(link) {
                elements.push(element);
                elements.extend(self.effectivity_satellites(element));
            }
        }
        elements
    }

    /// All tables that the views of a source's `reads` open.
    pub(crate) fn tables_behind_reads<'a>(&'a self, source: &'a Source) -> Vec<&'a Ident> {
        let mut tables = Vec::from_iter(&source.reads);

        for element in self.read_by(source) {
            tables.push(&element.table);
            for ancestor in element.ancestors() {
                tables.push(&ancestor.table);
            }
        }
        tables
    }

    /// Whether a derived source reads a table that another source feeds.
    pub(crate) fn is_input_of(&self, input: &Source, derived: &Source) -> bool {
        self.read_by(derived)
            .iter()
            .any(|element| element.sources.contains(&input.name))
    }

    /// The derived sources, each after those that it reads. Those in or after a circle are left out.
    pub(crate) fn derived_sources(&self) -> Vec<&Source> {
        let mut waiting = Vec::from_iter(self.sources.iter().filter(|source| source.is_derived()));
        let mut ordered = Vec::new();

        while let Some(place) = waiting
            .iter()
            .position(|source| !waiting.iter().any(|input| self.is_input_of(input, source)))
        {
            ordered.push(waiting.remove(place));
        }
        ordered
    }

    /// The derived sources that are among these, or that read them directly or through others.
    pub(crate) fn derived_from(&self, sources: &[&Source]) -> Vec<&Source> {
        let mut reached: Vec<&Source> = Vec::new();

        for derived in self.derived_sources() {
            let leads_to_it =
                |source: &&Source| source.name == derived.name || self.is_input_of(source, derived);
            if sources.iter().any(leads_to_it) || reached.iter().any(leads_to_it) {
                reached.push(derived);
            }
        }
        reached
    }

    /// The derived sources that must be brought up to date after a change to these sources.
    ///
    /// Besides their readers, those are the derived sources that read a hub whose keys the change may respell. The derived
    /// inputs and readers of each are included too, since a derived source may not be derived from a stale one.
    pub(crate) fn concerned_by(&self, sources: &[&Source]) -> Vec<&Source> {
        let mut reached = self.derived_from(sources);
        let all = self.derived_sources();

        let may_respell = |derived: &Source| {
            let mut hubs = self
                .read_by(derived)
                .into_iter()
                .flat_map(Element::ancestors);
            hubs.any(|hub| {
                hub.ignore_case
                    && sources
                        .iter()
                        .any(|source| hub.sources.contains(&source.name))
            })
        };
        let is_among =
            |list: &[&Source], source: &Source| list.iter().any(|known| known.name == source.name);
        let is_linked = |list: &[&Source], source: &Source| {
            list.iter()
                .any(|other| self.is_input_of(other, source) || self.is_input_of(source, other))
        };

        while let Some(next) = all.iter().find(|source| {
            !is_among(&reached, source) && (may_respell(source) || is_linked(&reached, source))
        }) {
            reached.push(next);
        }
        all.into_iter()
            .filter(|source| is_among(&reached, source))
            .collect()
    }

    /// The derived sources that feed a table which this one reads.
    pub(crate) fn derived_inputs<'a>(
        &'a self,
        source: &'a Source,
    ) -> impl Iterator<Item = &'a Source> {
        self.sources
            .iter()
            .filter(move |input| input.is_derived() && self.is_input_of(input, source))
    }

    /// The tables of ordinary sources that a derived source reads, directly or through others.
    pub(crate) fn first_inputs<'a>(&'a self, source: &'a Source) -> Vec<&'a Ident> {
        let mut elements = self.read_by(source);
        let mut tables = Vec::new();

        for input in self.derived_inputs(source) {
            elements.retain(|element| element.sources != std::slice::from_ref(&input.name));
            tables.extend(self.first_inputs(input));
        }
        tables.extend(elements.into_iter().map(|element| &element.table));
        tables
    }

    /// Whether an ordinary source has a query on the vault's own tables.
    pub(crate) fn queries_vault(&self, source: &Source) -> bool {
        let mut queries = source
            .inputs
            .iter()
            .filter_map(|input| input.query.as_ref());

        !source.is_derived() && queries.any(|query| query.names_schema(&self.schema))
    }
}
