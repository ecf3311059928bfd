//! The sources and columns that have left the model, and that the journal still has.

use super::batch_rules::{BatchRules, Delivery, Rsrc};
use super::checked::Model;
use super::ident::Ident;
use super::memory::{ColumnRecord, OwnerRecord, SourceRecord, names_before};
use super::order::Order;
use super::person::Person;
use super::source::{Column, Source};
use crate::expression::FiscalLag;
use crate::index::ColumnIndex;
use crate::value::Type;

impl Source {
    /// A source that has left the model. Each of its batches brings its own columns and rules.
    pub fn former(name: &str) -> Source {
        let rules = BatchRules {
            delivery: Delivery::Delta,
            scope: Vec::new(),
            window: None,
            order: Order::default(),
            rsrc: Rsrc::Constant(name.into()),
            quarantine: false,
            as_snapshot: false,
        };

        Source {
            name: Ident::stored(name),
            rules,
            columns: Default::default(),
            derived: Vec::new(),
            inputs: Default::default(),
            joins: Vec::new(),
            reads: Vec::new(),
            key: Vec::new(),
            ldts: None,
            refuses_late: false,
            controls: Default::default(),
            persons: Vec::new(),
            every: None,
            was: Vec::new(),
            timezone: None,
            ambiguous_time: None,
            fiscal_lag: FiscalLag::default(),
        }
    }
}

impl Column {
    /// A column that has left the model.
    pub fn former(name: &str, ty: Type) -> Column {
        Column {
            is_former: true,
            optional: true,
            ..Column::plain(name, ty)
        }
    }
}

impl Model {
    /// The sources that the vault remembers and the model lacks, with their columns.
    pub(super) fn find_former_sources(&self) -> Vec<Source> {
        let is_in_model = |record: &&SourceRecord| {
            let mut sources = self.sources.iter();
            sources.any(|source| self.memory.record_of(source) == Some(record))
        };

        let records = self
            .memory
            .sources
            .iter()
            .filter(|record| !is_in_model(record));
        let former_source = |record: &SourceRecord| {
            let mut source = Source::former(record.name());
            source.was = names_before(record.name(), record.names.iter().map(String::as_str));
            self.add_former_columns(&mut source, record);
            source
        };
        records.map(former_source).collect()
    }

    /// The model with every source and column that the vault has ever had. A column that was personal
    /// when it left still is.
    pub(crate) fn with_former_columns(&self) -> Model {
        let mut model = self.clone();

        for source in &mut model.sources {
            if let Some(record) = self.memory.record_of(source) {
                self.add_former_columns(source, record);
            }
        }
        model.sources.append(&mut model.former_sources);
        model
    }

    /// The former columns of a source that may be personal to someone whom no hub of the model names.
    pub(crate) fn columns_of_unknown_owners(&self, source: &Source) -> Vec<ColumnIndex> {
        let Some(record) = self.memory.record_of(source) else {
            return Vec::new();
        };

        // A column with no record of its owners may have had some.
        let may_be_personal = |column: &&ColumnRecord| {
            column
                .owners
                .as_ref()
                .is_none_or(|owners| !owners.is_empty())
        };
        let doubtful = record.columns.iter().filter(may_be_personal);
        let columns = doubtful.filter_map(|column| source.column_once_named(column.name()));

        columns
            .filter(|&column| source.columns[column].is_former && !source.is_personal(column))
            .collect()
    }

    fn add_former_columns(&self, source: &mut Source, record: &SourceRecord) {
        let mut added = Vec::new();

        for column in &record.columns {
            if !source.columns.iter().any(|known| column.is_of(known)) {
                let index = source.columns.push_and_get_key(former_column(column));
                added.push((index, column));
            }
        }

        // An owner's key may be among the added columns, so all must be there first.
        for &(index, column) in &added {
            for owner in column.owners.iter().flatten() {
                self.declare_personal(source, index, owner);
            }
        }

        // What a derived column was worked out from may have become personal since it left.
        for &(index, column) in &added {
            let names = column.ingredients.iter();
            let ingredients =
                Vec::from_iter(names.filter_map(|name| source.column_once_named(name)));
            for person in &mut source.persons {
                if !person.owns(index) && ingredients.iter().any(|&part| person.owns(part)) {
                    person.declared.push(index);
                }
            }
        }
    }

    fn declare_personal(&self, source: &mut Source, column: ColumnIndex, owner: &OwnerRecord) {
        let key = owner.key.iter().map(|name| source.column_once_named(name));
        let Some(key) = key.collect::<Option<Vec<_>>>() else {
            return;
        };

        let is_the_one = |person: &&mut Person| *person.label == owner.hub && person.key == key;
        if let Some(person) = source.persons.iter_mut().find(is_the_one) {
            person.declared.push(column);
            return;
        }

        let mut hubs = self.elements.iter().filter(|element| element.is_hub());
        if let Some(hub) = hubs.find(|hub| **hub.first_name() == owner.hub) {
            source.persons.push(Person::new(hub, key, column));
        }
    }
}

fn former_column(record: &ColumnRecord) -> Column {
    Column {
        was: names_before(record.name(), record.names.iter().map(String::as_str)),
        is_key: record.is_key,
        ignores_case: record.tokens_ignore_case,
        ..Column::former(record.name(), record.ty.parse().unwrap_or(Type::Text))
    }
}
