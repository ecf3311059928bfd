//! A source: where its rows come from, what they look like, and what a batch of them means.

use std::sync::Arc;

use super::{Element, Ident};
use crate::value::time::Span;
use crate::value::{Convention, Type};

#[derive(Debug)]
pub struct Source {
    pub name: Ident,
    pub delivery: Delivery,
    pub columns: Vec<Column>,
    /// The columns that are worked out from others, each after those that it needs.
    pub derived: Vec<(usize, Derive)>,
    pub inputs: Vec<Input>,
    pub joins: Vec<Join>,
    pub scope: Vec<usize>,
    pub window: Option<Window>,
    pub order_by: Option<usize>,
    /// The column that splits an input into batches.
    pub ldts: Option<usize>,
    pub rsrc: Rsrc,
    pub quarantine: bool,
    pub timezone: Option<jiff::tz::TimeZone>,
}

#[derive(Debug)]
pub enum Delivery {
    Snapshot,
    Delta,
    /// A row whose `column` holds one of `delete` removes its key of the element `of`.
    Cdc {
        column: usize,
        delete: Vec<String>,
        of: Option<Arc<Element>>,
    },
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: Ident,
    pub ty: Type,
    pub header: Option<String>,
    pub format: Option<String>,
    pub verbatim: bool,
    /// An input may lack it.
    pub optional: bool,
    /// Of joined inputs, the one to take it from.
    pub input: Option<usize>,
    /// It is part of a business key or the scope, and so is trimmed and normalized.
    pub is_key: bool,
    /// Letter case does not count in it.
    pub folds: bool,
    /// It is part of a key that is hashed by another tool's rules, which also say how to trim it.
    pub has_peer_rules: bool,
}

#[derive(Clone, Debug)]
pub enum Derive {
    Constant(String),
    Concat {
        of: Vec<usize>,
        separator: String,
    },
    /// `start` counts characters from 1.
    Substring {
        of: usize,
        start: usize,
        length: Option<usize>,
    },
    Coalesce(Vec<usize>),
    Upper(usize),
    Lower(usize),
}

impl Derive {
    pub fn needs(&self) -> &[usize] {
        match self {
            Derive::Constant(_) => &[],
            Derive::Concat { of, .. } | Derive::Coalesce(of) => of,
            Derive::Substring { of, .. } | Derive::Upper(of) | Derive::Lower(of) => std::slice::from_ref(of),
        }
    }
}

#[derive(Debug)]
pub struct Input {
    pub name: Ident,
    pub files: Option<String>,
    pub ready: Option<String>,
    pub query: Option<Query>,
    /// Headers that differ in this input, by column.
    pub headers: Vec<(usize, String)>,
    pub dialect: Dialect,
}

#[derive(Debug)]
pub struct Query {
    pub sql: String,
    pub connection: Option<String>,
    /// The variables bound to `$1`, `$2` and so on.
    pub parameters: Vec<String>,
}

/// What a file cannot say itself.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub delimiter: Option<u8>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub decimal: Option<Convention>,
    pub date_format: Option<String>,
    pub null_values: Vec<String>,
    pub sheet: Option<String>,
}

#[derive(Debug)]
pub struct Join {
    pub left: usize,
    pub right: usize,
    pub on: Vec<usize>,
    /// A left row with no partner stays, with NULLs.
    pub keeps_unmatched: bool,
    pub drops_unmatched: bool,
    pub multiply: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub column: usize,
    pub last: Option<Span>,
}

#[derive(Debug)]
pub enum Rsrc {
    Constant(String),
    Column(usize),
    File,
}

impl Source {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| *column.name == *name)
    }

    pub fn derivation(&self, column: usize) -> Option<&Derive> {
        self.derived.iter().find(|(derived, _)| *derived == column).map(|(_, derive)| derive)
    }

    pub fn constant(&self, column: usize) -> Option<&str> {
        if let Some(Derive::Constant(value)) = self.derivation(column) { Some(value) } else { None }
    }

    /// The source's column for each of an element's fields. The model has checked that it has them.
    pub fn columns_of(&self, element: &Element) -> Vec<usize> {
        element.fields.iter().map(|field| self.column(&field.name).unwrap_or(usize::MAX)).collect()
    }

    pub fn is_snapshot(&self) -> bool {
        matches!(self.delivery, Delivery::Snapshot)
    }

    /// Every batch is everything that exists.
    pub fn is_full_snapshot(&self) -> bool {
        self.is_snapshot() && self.scope.is_empty() && self.window.is_none()
    }

    /// The columns that say which held rows a partial snapshot speaks for.
    pub fn coverage_columns(&self) -> impl Iterator<Item = usize> {
        self.scope.iter().copied().chain(self.window.map(|window| window.column))
    }

    /// Whether a CDC deletion is recorded in this element.
    pub fn deletes_from(&self, element: &Element) -> bool {
        matches!(&self.delivery, Delivery::Cdc { of: Some(of), .. } if of.table == element.keyed().table && element.kind.notices_absence())
    }

    pub fn operation(&self) -> Option<usize> {
        if let Delivery::Cdc { column, .. } = self.delivery { Some(column) } else { None }
    }

    pub fn rsrc_column(&self) -> Option<usize> {
        if let Rsrc::Column(column) = self.rsrc { Some(column) } else { None }
    }

    /// The columns that tell how a row was delivered, not what it says.
    pub fn delivery_columns(&self) -> impl Iterator<Item = usize> {
        [self.operation(), self.rsrc_column(), self.order_by, self.ldts].into_iter().flatten()
    }

    pub fn delivery_name(&self) -> &'static str {
        match self.delivery {
            Delivery::Snapshot => "snapshot",
            Delivery::Delta => "delta",
            Delivery::Cdc { .. } => "cdc",
        }
    }
}
