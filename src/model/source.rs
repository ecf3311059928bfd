//! A source: what its rows look like, and what a batch of them means.

use typed_index_collections::TiVec;

use super::batch_rules::{BatchRules, Delivery, Rsrc};
use super::derive::Derive;
use super::element::{Element, Field};
use super::ident::Ident;
use super::input::{Dialect, Input, Join};
use super::person::Person;
use super::reporting::Controls;
use super::rhythm::Rhythm;
use super::stream::{Debezium, OldKeyPart, Stream, Tie};
use crate::expression::{Calendar, FiscalLag};
use crate::index::{ColumnIndex, InputIndex};
use crate::value::time::PeriodLength;
use crate::value::{FieldColumns, Fold, Invalid, Spelling, Type};

#[derive(Clone, Debug)]
pub struct Source {
    pub name: Ident,
    /// The model's rules, or the rules that an earlier batch was loaded by: see [`Source::under`].
    pub rules: BatchRules,
    pub columns: TiVec<ColumnIndex, Column>,
    /// The columns that are worked out from others, each after those that it needs.
    pub derived: Vec<(ColumnIndex, Derive)>,
    pub inputs: TiVec<InputIndex, Input>,
    pub joins: Vec<Join>,
    /// The vault's tables from which it is derived, if it is.
    pub reads: Vec<Ident>,
    /// The columns that tell its rows apart, if the model names them.
    pub key: Vec<ColumnIndex>,

    /// The column that splits an input into batches by their load dates.
    pub ldts: Option<ColumnIndex>,

    /// A batch that is older than the newest is refused, whatever the caller says.
    pub refuses_late: bool,

    pub controls: Controls,
    /// The people whose personal values its rows have.
    pub persons: Vec<Person>,
    pub every: Option<Rhythm>,
    /// Its earlier names, the first one first.
    pub was: Vec<Ident>,
    pub timezone: Option<jiff::tz::TimeZone>,
    pub ambiguous_time: Option<Fold>,
    /// When the model's fiscal year begins.
    pub fiscal_lag: FiscalLag,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: Ident,
    pub ty: Type,
    /// Its earlier names, the first one first.
    pub was: Vec<Ident>,
    /// It has left the model, and only old batches have it.
    pub is_former: bool,
    /// Its name in an input is one of these. With none, it is its own name.
    pub headers: Vec<String>,
    /// The names that the model lists under `was`. With no `headers`, an input may still use one of these.
    pub former_headers: Vec<String>,
    pub format: Option<String>,
    pub description: Option<String>,
    /// A JSON Pointer to it.
    pub path: Option<String>,
    pub characters: Option<Characters>,
    pub null_values: Vec<String>,
    pub currency: Option<String>,
    /// A value that is finer than its type is rounded, and no bad row.
    pub rounds: bool,
    /// Its text is kept exactly as it stands in the file.
    pub verbatim: bool,
    /// An input may lack it.
    pub optional: bool,
    /// Of joined inputs, the one to take it from.
    pub input: Option<InputIndex>,
    /// It is part of a business key or the scope, and so is trimmed and normalized.
    pub is_key: bool,
    /// It was a personal part of a key. Erasures go on giving it tokens, so that an erased row stays the same row.
    pub keeps_tokens: bool,
    /// The tokens that it keeps were made without regard to letter case.
    pub kept_tokens_ignore_case: bool,
    /// Letter case does not count in it.
    pub ignores_case: bool,
    /// It is part of a key that is hashed by another tool's rules, which also say how to trim it.
    pub has_peer_rules: bool,
    pub is_constant: bool,
    /// The text of a derived column when all columns that are read are NULL, such as `P-` for a
    /// prefix and an id. A key with this text counts as empty.
    pub blank: Option<String>,
}

/// Where a column stands in each line of a text.
#[derive(Clone, Copy, Debug)]
pub struct Characters {
    /// Counted from 1.
    pub start: usize,
    pub length: Option<usize>,
}

impl Column {
    /// A column that no model declares.
    pub fn plain(name: &str, ty: Type) -> Column {
        Column {
            name: Ident::stored(name),
            ty,
            was: Vec::new(),
            is_former: false,
            headers: Vec::new(),
            former_headers: Vec::new(),
            format: None,
            description: None,
            path: None,
            characters: None,
            null_values: Vec::new(),
            currency: None,
            rounds: false,
            verbatim: false,
            optional: false,
            input: None,
            is_key: false,
            keeps_tokens: false,
            kept_tokens_ignore_case: false,
            ignores_case: false,
            has_peer_rules: false,
            is_constant: false,
            blank: None,
        }
    }

    /// Whether spellings of a value that differ only in case get the same letters in their tokens.
    pub fn tokens_ignore_case(&self) -> bool {
        if self.is_key {
            self.ignores_case
        } else {
            self.kept_tokens_ignore_case
        }
    }

    pub fn as_field(&self) -> Field {
        Field {
            name: self.name.clone(),
            was: self.was.clone(),
            ty: self.ty,
        }
    }

    /// The name by which the vault knows it, whatever it is called today.
    pub fn first_name(&self) -> &Ident {
        self.was.first().unwrap_or(&self.name)
    }

    pub fn means_null(&self, dialect: &Dialect, text: &str) -> bool {
        let mut null_values = dialect.null_values.iter().chain(&self.null_values);

        !self.verbatim && null_values.any(|null| null == text)
    }

    /// Appends a value's canonical text.
    #[inline]
    pub fn parse(&self, text: &str, spelling: Spelling, out: &mut String) -> Result<(), Invalid> {
        if self.rounds {
            self.ty.parse_rounded(text, spelling, out)
        } else {
            self.ty.parse(text, spelling, out)
        }
    }
}

impl Source {
    /// Whether the input of this name is the right side of a join. The rows of all others are appended.
    pub fn is_right_side(&self, input: &str) -> bool {
        let mut joins = self.joins.iter();

        joins.any(|join| *self.inputs[join.right].name == *input)
    }

    /// The name by which the vault knows it, whatever it is called today.
    pub fn first_name(&self) -> &Ident {
        self.was.first().unwrap_or(&self.name)
    }

    pub fn calendar(&self) -> Calendar {
        Calendar {
            zone: self.timezone.clone(),
            fiscal_lag: self.fiscal_lag,
        }
    }

    pub fn column(&self, name: &str) -> Option<ColumnIndex> {
        self.columns.position(|column| *column.name == *name)
    }

    /// The column that has or has had this name.
    pub fn column_once_named(&self, name: &str) -> Option<ColumnIndex> {
        let had_it = |column: &Column| column.was.iter().any(|former| **former == *name);
        self.column(name).or_else(|| self.columns.position(had_it))
    }

    /// Marks the columns that give an element its business key.
    pub fn mark_key_of(&mut self, element: &Element) {
        // A link may take a hub's key from columns with other names, and marks those itself.
        if element.is_hub() && !element.from.contains(&self.name) {
            return;
        }

        let columns = self.columns_of(element);
        for field in element.business_key().iter() {
            let Some(column) = columns[field] else {
                continue;
            };

            let column = &mut self.columns[column];
            column.is_key = true;
            column.ignores_case |= element.ignores_case(field);
            column.has_peer_rules |= element.has_peer_rules(field);
        }
    }

    /// The source as it reads a batch that has these rules.
    pub fn under(&self, rules: BatchRules) -> Source {
        Source {
            rules,
            ..self.clone()
        }
    }

    /// The source for one batch that is loaded as a full snapshot.
    pub fn for_snapshot(&self) -> Source {
        let mut source = self.under(BatchRules {
            as_snapshot: true,
            ..self.rules.clone()
        });

        // A dump of the whole table has no operations.
        for column in self.operation_columns() {
            source.columns[column].optional = true;
        }
        source
    }

    pub fn derivation(&self, column: ColumnIndex) -> Option<&Derive> {
        let (_, derive) = self
            .derived
            .iter()
            .find(|(derived, _)| *derived == column)?;

        Some(derive)
    }

    pub fn constant(&self, column: ColumnIndex) -> Option<&str> {
        match self.derivation(column)? {
            Derive::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The source's column for each of an element's fields.
    pub fn columns_of(&self, element: &Element) -> FieldColumns {
        // A source that no longer feeds the element may know a field by an earlier name.
        let column_of = |field: &Field| {
            let mut names = [&field.name].into_iter().chain(&field.was);
            names.find_map(|name| self.column_once_named(name))
        };
        element.fields.iter().map(column_of).collect()
    }

    #[inline]
    pub fn is_snapshot(&self) -> bool {
        self.rules.as_snapshot || matches!(self.rules.delivery, Delivery::Snapshot)
    }

    /// Whether every batch is everything that exists.
    pub fn is_full_snapshot(&self) -> bool {
        self.is_snapshot() && self.rules.scope.is_empty() && self.rules.window.is_none()
    }

    /// Whether a snapshot's own rows show what it is complete for.
    #[inline]
    pub fn has_scopes(&self) -> bool {
        !self.rules.scope.is_empty() || self.period_length().is_some()
    }

    #[inline]
    pub fn period_length(&self) -> Option<PeriodLength> {
        self.rules.window?.each
    }

    pub fn window_column(&self) -> Option<ColumnIndex> {
        self.rules.window.map(|window| window.column)
    }

    /// The columns that say which stored rows a partial snapshot speaks for.
    pub fn coverage_columns(&self) -> impl Iterator<Item = ColumnIndex> {
        self.rules.scope.iter().copied().chain(self.window_column())
    }

    #[inline]
    pub fn stream(&self) -> Option<&Stream> {
        match &self.rules.delivery {
            Delivery::Cdc(stream) => Some(stream),
            Delivery::Snapshot | Delivery::Delta => None,
        }
    }

    /// The columns that say which row an event is about. Only a stream has any.
    #[inline]
    pub fn identity(&self) -> &[ColumnIndex] {
        self.stream().map_or(&[], |stream| &stream.identity)
    }

    /// Whether a cell can say "as before".
    pub fn has_placeholders(&self) -> bool {
        self.stream()
            .is_some_and(|stream| stream.unchanged.is_some() || stream.unchanged_if_absent)
    }

    /// Whether a member that a JSON event lacks means "as before". In a full copy it means NULL,
    /// since that has whole rows.
    pub fn takes_absent_for_unchanged(&self) -> bool {
        !self.rules.as_snapshot
            && self
                .stream()
                .is_some_and(|stream| stream.unchanged_if_absent)
    }

    #[inline]
    pub fn old_key(&self) -> &[OldKeyPart] {
        self.stream().map_or(&[], |stream| &stream.old_key)
    }

    /// How an element's rows are tied to the source's. With no identity, that is [`Tie::Shared`].
    pub fn tie(&self, element: &Element) -> Tie {
        let identity = self.identity();
        let columns = self.columns_of(element);
        let key: Vec<ColumnIndex> = element
            .identifying_fields()
            .iter()
            .filter_map(|field| columns[field])
            .collect();

        let adds_nothing =
            |column: &ColumnIndex| identity.contains(column) || self.columns[*column].is_constant;
        if identity.is_empty() || !identity.iter().all(|column| key.contains(column)) {
            Tie::Shared
        } else if key.iter().all(adds_nothing) {
            Tie::Same
        } else {
            Tie::Part
        }
    }

    /// The source as a snapshot that is scoped to single rows, which is what a stream's events are.
    pub fn scoped_to_rows(&self) -> Source {
        self.under(BatchRules {
            delivery: Delivery::Snapshot,
            scope: self.identity().to_vec(),
            ..self.rules.clone()
        })
    }

    /// The columns that say what kind of event a row is.
    pub fn operation_columns(&self) -> impl Iterator<Item = ColumnIndex> + use<> {
        let columns = self
            .stream()
            .map(|stream| [stream.operation, stream.deleted_if_set]);

        columns.into_iter().flatten().flatten()
    }

    /// The column of `order_by` that satellites keep with each version.
    pub fn stored_order(&self) -> Option<ColumnIndex> {
        let first = *self.rules.order.columns.first()?;

        (*self.columns[first].name != *Debezium::POSITION).then_some(first)
    }

    /// Whether a column holds a value of the row, which a deletion need not have.
    pub fn is_payload(&self, column: ColumnIndex) -> bool {
        !self.identity().contains(&column)
            && self
                .delivery_columns()
                .all(|delivering| delivering != column)
    }

    #[inline]
    pub fn rsrc_column(&self) -> Option<ColumnIndex> {
        match self.rules.rsrc {
            Rsrc::Column(column) => Some(column),
            Rsrc::Constant(_) | Rsrc::File => None,
        }
    }

    /// Whether a file that has only deletions may lack the column. A join must know its columns.
    pub fn may_lack_in_deletions(&self, column: ColumnIndex) -> bool {
        self.stream().is_some() && self.joins.is_empty() && self.is_payload(column)
    }

    /// The columns that tell how a row was delivered, not what it says.
    pub fn delivery_columns(&self) -> impl Iterator<Item = ColumnIndex> {
        let debezium = self.stream().and_then(|stream| stream.debezium.as_ref());
        let single = [
            self.rsrc_column(),
            self.ldts,
            debezium.map(|debezium| debezium.table_column),
        ];

        self.operation_columns()
            .chain(self.rules.order.columns.iter().copied())
            .chain(self.old_key().iter().map(|part| part.old))
            .chain(single.into_iter().flatten())
    }

    pub fn delivery_name(&self) -> &'static str {
        match self.rules.delivery {
            Delivery::Snapshot => "snapshot",
            Delivery::Delta => "delta",
            Delivery::Cdc(_) => "cdc",
        }
    }
}
