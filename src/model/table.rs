//! The columns and keys of each table.

use super::{Bridge, Dimension, Element, Ident, Kind, Model, Pit, Place};
use crate::value::Type;

#[derive(Debug)]
pub struct Table {
    pub name: Ident,
    pub columns: Vec<TableColumn>,
    /// It starts with the hash key, so that a cluster can distribute the table by that.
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
    Hk,
    RoleHk(usize),
    Ldts,
    Rsrc,
    LoadId,
    Seq,
    Member,
    Hashdiff,
    Deleted,
    Counter,
    Ledts,
    /// One of the element's fields. Only these may be NULL.
    Field(usize),
    /// A column of a derived table.
    Derived,
}

/// An index besides the primary key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub table: Ident,
    pub column: Ident,
}

impl Index {
    /// Short enough for PostgreSQL, and unique by a digest of the whole.
    pub fn name(&self) -> Ident {
        let whole = format!("{}_{}", self.table, self.column);
        let digest = xxhash_rust::xxh3::xxh3_64(format!("{}.{}", self.table, self.column).as_bytes()) as u32;
        Ident::stored(&whole[..whole.floor_char_boundary(44)]).affixed("ix_", &format!("_{digest:08x}"))
    }
}

impl Table {
    pub fn primary_key_name(&self) -> Ident {
        self.name.affixed("pk_", "")
    }

    pub fn hk(&self) -> &Ident {
        &self.primary_key[0]
    }

    fn add(&mut self, name: &Ident, ty: Type, slot: Slot) {
        self.columns.push(TableColumn { name: name.clone(), ty, slot });
    }

    fn add_own(&mut self, name: &'static str, ty: Type, slot: Slot) {
        self.add(&Ident::own(name), ty, slot);
    }

    fn add_lineage(&mut self) {
        self.add_own("ldts", Type::Timestamptz, Slot::Ldts);
        self.add_own("rsrc", Type::Text, Slot::Rsrc);
        self.add_own("load_id", Type::Bigint, Slot::LoadId);
    }

    /// A PIT or bridge: rows for each key at each instant.
    fn by_instant(name: &Ident, hk: &Ident, hk_type: Type) -> Table {
        let mut table =
            Table { name: name.clone(), columns: vec![], primary_key: vec![hk.clone(), Ident::own("as_of")] };
        table.add(hk, hk_type, Slot::Hk);
        table.add_own("as_of", Type::Timestamptz, Slot::Derived);
        table
    }
}

impl Element {
    pub fn layout(&self) -> Table {
        let rest: &[&str] = match self.kind {
            Kind::Counter => &["ldts"],
            Kind::MultiActive => &["ldts", "seq", "member"],
            kind if kind.is_versioned() => &["ldts", "seq"],
            _ => &[],
        };
        let primary_key = [self.hk.clone()].into_iter().chain(rest.iter().copied().map(Ident::own)).collect();
        let mut table = Table { name: self.table.clone(), columns: vec![], primary_key };
        table.add(&self.hk, self.hk_type(), Slot::Hk);
        for (index, role) in self.roles.iter().enumerate() {
            table.add(&role.hk, role.hub.hk_type(), Slot::RoleHk(index));
        }
        table.add_lineage();
        let versioned = self.kind.is_versioned();
        for (has, name, ty, slot) in [
            (self.end_date, "ledts", Type::Timestamptz, Slot::Ledts),
            (versioned, "seq", Type::Integer, Slot::Seq),
            (self.kind == Kind::MultiActive, "member", Type::Integer, Slot::Member),
            (self.kind.has_hashdiff(), "hashdiff", Type::Bytea, Slot::Hashdiff),
            (versioned, "deleted", Type::Boolean, Slot::Deleted),
            (self.kind == Kind::Counter, "counter", Type::Integer, Slot::Counter),
        ] {
            if has {
                table.add_own(name, ty, slot);
            }
        }
        for field in self.stored() {
            table.add(&self.fields[field].name, self.fields[field].ty, Slot::Field(field));
        }
        table
    }

    /// The suffixes of its views and of its as-of function.
    pub fn view_suffixes(&self) -> &'static [&'static str] {
        match self.kind {
            Kind::Hub => &[],
            kind if kind.is_versioned() => &["_current", "_as_of", "_history"],
            _ => &["_current", "_as_of"],
        }
    }
}

impl Dimension {
    pub fn layout(&self) -> Table {
        let primary_key = vec![self.hub.hk.clone(), self.sk.clone()];
        let mut table = Table { name: self.table.clone(), columns: vec![], primary_key };
        table.add(&self.sk, Type::Bigint, Slot::Derived);
        table.add(&self.hub.hk, self.hub.hk_type(), Slot::Hk);
        for (index, field) in self.hub.fields.iter().chain(self.attributes.iter().map(|a| &a.field)).enumerate() {
            table.add(&field.name, field.ty, Slot::Field(index));
        }
        table.add(&self.version, Type::Integer, Slot::Derived);
        table.add(&self.valid_from, self.validity, Slot::Derived);
        table.add(&self.valid_to, self.validity, Slot::Field(usize::MAX));
        table.add(&self.is_current, Type::Boolean, Slot::Derived);
        table.add_lineage();
        table
    }
}

impl Pit {
    pub fn layout(&self) -> Table {
        let mut table = Table::by_instant(&self.table, &self.of.hk, self.of.hk_type());
        for satellite in &self.satellites {
            for (suffix, ty) in [("_hk", self.of.hk_type()), ("_ldts", Type::Timestamptz), ("_seq", Type::Integer)] {
                table.add(&satellite.table.affixed("", suffix), ty, Slot::Derived);
            }
        }
        table.add_lineage();
        table
    }
}

impl Bridge {
    pub fn layout(&self) -> Table {
        let mut table = Table::by_instant(&self.table, &self.start().hk, self.start().hub.hk_type());
        for step in &self.steps {
            table.add(&step.link_hk, step.link.hk_type(), Slot::Derived);
            table.add(&step.to_hk, step.to.hub.hk_type(), Slot::Derived);
            table.primary_key.push(step.link_hk.clone());
        }
        table.add_own("counter", Type::Bigint, Slot::Derived);
        table.add_lineage();
        table
    }
}

impl Model {
    /// The indexes by which a small batch finds the rows of its scopes, window and driving keys, and those on `sk` and `as_of`.
    pub(crate) fn indexes(&self) -> Vec<Index> {
        let mut indexes = Vec::new();
        let mut add = |table: &Ident, column: &Ident| {
            let index = Index { table: table.clone(), column: column.clone() };
            if !indexes.contains(&index) {
                indexes.push(index);
            }
        };
        for source in &self.sources {
            for element in self.fed_by(source).filter(|element| element.kind.notices_absence()) {
                let keyed = element.keyed();
                if let Some((_, role)) = element.driving_roles().next() {
                    add(&keyed.table, &role.hk);
                }
                let covers =
                    |name: &Ident| source.coverage_columns().any(|column| source.columns[column].name == *name);
                for field in element.visible().iter().filter(|field| covers(&field.name)) {
                    let holder = element.holder(field.place);
                    if let Place::Hub(role) = field.place {
                        add(&keyed.table, &keyed.roles[role].hk);
                    }
                    // A scope that is a hub's whole key is found by its hash.
                    let is_window =
                        source.window.is_some_and(|window| source.columns[window.column].name == field.name);
                    if is_window || !holder.is_keyed_by_one() {
                        add(&holder.table, &field.column);
                    }
                }
            }
        }
        self.dimensions.iter().for_each(|dimension| add(&dimension.table, &dimension.sk));
        self.helpers().for_each(|helper| add(helper.table(), &Ident::own("as_of")));
        indexes
    }
}
