//! The columns and the primary key of each table.

use super::element::{Element, Validity};
use super::ident::Ident;
use super::mart::{Bridge, Dimension, Pit, PitOrBridge};
use super::summary::Summary;
use super::traits::Storage;
use crate::index::{FieldIndex, RoleIndex};
use crate::value::Type;

#[derive(Clone, Debug)]
pub struct Table {
    pub name: Ident,
    pub columns: Vec<TableColumn>,
    /// It has a hash key, so that a cluster can distribute the table by that.
    pub primary_key: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct TableColumn {
    pub name: Ident,
    pub ty: Type,
    pub slot: Slot,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The hash key.
    Hk,
    /// The hash key of a link's hub, or of the parent of a satellite's periods.
    RoleHk(RoleIndex),
    /// The load date.
    Ldts,
    /// The record source.
    Rsrc,
    LoadId,
    /// Orders the versions of a key that have one load date.
    Seq,
    /// Numbers the rows of a multi-active set.
    Member,
    Hashdiff,
    Deleted,
    Counter,
    /// The end date.
    Ledts,
    /// One of the element's fields.
    Field(FieldIndex),
    /// A column that only a derived table or a control table has.
    Other {
        is_nullable: bool,
    },
}

const REQUIRED: Slot = Slot::Other { is_nullable: false };
const NULLABLE: Slot = Slot::Other { is_nullable: true };

impl Slot {
    pub fn is_nullable(self) -> bool {
        matches!(self, Slot::Field(_) | NULLABLE)
    }
}

impl Table {
    /// A control table, as far as COPY must know it.
    pub fn control(name: &'static str, columns: &[(&'static str, Type)]) -> Table {
        let mut table = Table::new(&Ident::built_in(name), Vec::new());

        for &(name, ty) in columns {
            table.add_technical(name, ty, REQUIRED);
        }

        table
    }

    pub fn primary_key_name(&self) -> Ident {
        self.name.affixed("pk_", "")
    }

    /// The first hash key of its primary key.
    pub fn hk(&self) -> &Ident {
        let mut key = self.primary_key.iter();
        key.find(|name| ***name != *"load_id")
            .expect("each table of a model has a hash key")
    }

    fn new(name: &Ident, primary_key: Vec<Ident>) -> Table {
        Table {
            name: name.clone(),
            columns: Vec::new(),
            primary_key,
        }
    }

    /// The start of a PIT or bridge, which has rows for each key at each instant.
    fn by_instant(name: &Ident, hk: &Ident, hk_type: Type) -> Table {
        let mut table = Table::new(name, vec![hk.clone(), Ident::built_in("as_of")]);

        table.add(hk, hk_type, Slot::Hk);
        table.add_technical("as_of", Type::Timestamptz, REQUIRED);
        table
    }

    fn add(&mut self, name: &Ident, ty: Type, slot: Slot) {
        let name = name.clone();
        self.columns.push(TableColumn { name, ty, slot });
    }

    fn add_technical(&mut self, name: &'static str, ty: Type, slot: Slot) {
        self.add(&Ident::built_in(name), ty, slot);
    }

    /// Adds a technical column to the table and to its primary key.
    fn add_to_key(&mut self, name: &'static str, ty: Type, slot: Slot) {
        self.add_technical(name, ty, slot);
        self.primary_key.push(Ident::built_in(name));
    }

    /// Adds the columns that say when, from where and by which load a row came.
    fn add_lineage(&mut self) {
        self.add_technical("ldts", Type::Timestamptz, Slot::Ldts);
        self.add_technical("rsrc", Type::Text, Slot::Rsrc);
        self.add_technical("load_id", Type::Bigint, Slot::LoadId);
    }
}

impl Element {
    pub fn layout(&self) -> Table {
        let mut table = Table::new(&self.table, vec![self.hk.clone()]);

        table.add(&self.hk, self.hk_type(), Slot::Hk);
        for (index, role) in self.stored_roles().iter_enumerated() {
            table.add(&role.hk, role.hub.hk_type(), Slot::RoleHk(index));
        }
        table.add_lineage();

        match self.storage() {
            Storage::Keys => {}
            Storage::Transactions => table.add_technical("hashdiff", Type::Bytea, Slot::Hashdiff),
            Storage::Counters => {
                table.primary_key.push(Ident::built_in("ldts"));
                table.add_technical("counter", Type::Integer, Slot::Counter);
            }
            Storage::Versions => self.add_version_columns(&mut table),
        }

        for index in self.own_fields().iter() {
            let field = &self.fields[index];
            table.add(&field.name, field.ty, Slot::Field(index));
        }

        table
    }

    fn add_version_columns(&self, table: &mut Table) {
        table.primary_key.push(Ident::built_in("ldts"));

        if self.has_end_dates() {
            table.add_technical("ledts", Type::Timestamptz, Slot::Ledts);
        }

        table.add_to_key("seq", Type::Integer, Slot::Seq);
        if self.traits().has_members {
            table.add_to_key("member", Type::Integer, Slot::Member);
        }

        table.add_technical("hashdiff", Type::Bytea, Slot::Hashdiff);
        table.add_technical("deleted", Type::Boolean, Slot::Deleted);
    }

    /// The suffixes of its views and functions.
    pub fn view_suffixes(&self) -> &'static [&'static str] {
        match self.storage() {
            // A hub's table reads well as it is.
            Storage::Keys if self.is_hub() => &[],
            Storage::Keys | Storage::Transactions => &["_current", "_as_of"],
            Storage::Versions if self.validity().is_some() => {
                &["_current", "_as_of", "_history", Validity::FUNCTION_SUFFIX]
            }
            Storage::Versions | Storage::Counters => &["_current", "_as_of", "_history"],
        }
    }
}

impl Dimension {
    pub fn layout(&self) -> Table {
        let mut table = Table::new(&self.table, vec![self.hub.hk.clone(), self.sk.clone()]);

        table.add(&self.sk, Type::Bigint, REQUIRED);
        table.add(&self.hub.hk, self.hub.hk_type(), Slot::Hk);

        for field in &self.hub.fields {
            table.add(&field.name, field.ty, NULLABLE);
        }
        for attribute in &self.attributes {
            table.add(&attribute.field.name, attribute.field.ty, NULLABLE);
        }

        table.add(&self.version, Type::Integer, REQUIRED);
        table.add(&self.valid_from, self.validity, REQUIRED);
        table.add(&self.valid_to, self.validity, NULLABLE);
        table.add(&self.is_current, Type::Boolean, REQUIRED);
        table.add_lineage();
        table
    }
}

impl Pit {
    pub fn layout(&self) -> Table {
        let hk_type = self.of.hk_type();
        let mut table = Table::by_instant(&self.table, &self.of.hk, hk_type);

        for satellite in &self.satellites {
            let named = |suffix| satellite.table.affixed("", suffix);

            table.add(&named("_hk"), hk_type, REQUIRED);
            table.add(&named("_ldts"), Type::Timestamptz, REQUIRED);
            table.add(&named("_seq"), Type::Integer, REQUIRED);
        }

        table.add_lineage();
        table
    }
}

impl Bridge {
    pub fn layout(&self) -> Table {
        let start = self.start();
        let mut table = Table::by_instant(&self.table, &start.hk, start.hub.hk_type());

        for step in &self.steps {
            table.add(&step.link_hk, step.link.hk_type(), REQUIRED);
            table.add(&step.to_hk, step.to.hub.hk_type(), REQUIRED);
            table.primary_key.push(step.link_hk.clone());
        }

        table.add_technical("counter", Type::Bigint, REQUIRED);
        table.add_lineage();
        table
    }
}

impl PitOrBridge<'_> {
    pub fn layout(self) -> Table {
        match self {
            PitOrBridge::Pit(pit) => pit.layout(),
            PitOrBridge::Bridge(bridge) => bridge.layout(),
        }
    }
}

impl Summary {
    /// Each load's rows lie together in the primary key, so a load costs the same at any age.
    pub fn layout(&self) -> Table {
        let mut table = Table::new(&self.table, Vec::new());
        table.add_to_key("load_id", Type::Bigint, Slot::LoadId);

        for index in self.roles() {
            let role = &self.link.roles()[index];
            table.add(&role.hk, role.hub.hk_type(), Slot::RoleHk(index));
        }
        for group in self.value_groups() {
            table.add(&group.name, group.stored_type(), NULLABLE);
        }
        if let Some(name) = self.values_hash_column() {
            table.add(&name, Type::Bytea, Slot::Hk);
        }
        table.primary_key.extend(self.key_columns());
        table.add_to_key("ldts", Type::Timestamptz, Slot::Ldts);
        table.add_to_key("is_reversal", Type::Boolean, REQUIRED);

        table.add_technical("rows", Type::Bigint, REQUIRED);
        for (position, measure) in self.link.reporting.measures.iter().enumerate() {
            table.add(&measure.name, Type::Numeric(None), REQUIRED);
            table.add(&Summary::null_rows_column(position), Type::Bigint, REQUIRED);
        }
        table
    }

    /// The columns that tell its groups apart.
    pub fn key_columns(&self) -> Vec<Ident> {
        let mut columns = self.role_keys();
        columns.extend(self.values_hash_column());
        columns
    }

    /// The column with a hash of the groups that are no roles. A summary by roles alone has none.
    pub fn values_hash_column(&self) -> Option<Ident> {
        self.value_groups()
            .next()
            .map(|_| Ident::built_in("values_hash"))
    }
}
