//! The statements that bring the vault up to the model.

use super::catalog::Catalog;
use super::shape::Shape;
use super::{Format, format, primary_key, views};
use crate::error::{Error, Result};
use crate::hash::sha256;
use crate::model::{Element, Ident, Model, Slot, Table};
use crate::store::Txn;
use crate::store::relation::unknown_key;
use crate::store::rows::next_start;
use crate::store::sql::Sql;
use crate::value::{Ldts, Type};

#[derive(Default)]
pub struct Plan {
    /// Views go first and come back after the tables have changed; what they used is dropped last.
    phases: [Vec<Sql>; 4],
    /// What changes, in words.
    pub changes: Vec<String>,
    /// Some table lacks what the model says, so that the vault cannot be read by this model yet.
    pub alters_tables: bool,
    /// The derived tables to compute afterwards.
    pub rebuilds: Vec<Ident>,
    recreated: Vec<Ident>,
}

const CLEAR: usize = 0;
const TABLES: usize = 1;
const VIEWS: usize = 2;
const LAST: usize = 3;

impl Plan {
    pub fn new(txn: &Txn, model: &Model, catalog: &Catalog) -> Result<Plan> {
        let mut plan = Plan::default();
        if !catalog.has_vault {
            plan.phases[CLEAR]
                .extend((!catalog.has_schema).then(|| sql!("create schema {schema}", schema = model.schema)));
            plan.phases[CLEAR].extend(format::control_tables());
            plan.changes.push(format!("create the vault in schema {}", model.schema));
        } else if let Some(upgrade) = txn.format().upgrade() {
            // `alters_tables` stays as it is: a reader can use the older format.
            plan.phases[CLEAR].push(upgrade);
            plan.changes.push(format!("upgrade the vault to format {}", Format::NEWEST.version()));
        }

        for element in &model.elements {
            plan.table(
                txn,
                catalog,
                &element.layout(),
                Shape::of_element(element),
                Some(element),
                element.parent.as_deref(),
            )?;
        }
        for dimension in &model.dimensions {
            plan.table(txn, catalog, &dimension.layout(), Shape::of_dimension(dimension), None, Some(&dimension.hub))?;
        }
        for pit in &model.pits {
            plan.table(txn, catalog, &pit.layout(), Shape::of_pit(pit), None, Some(&pit.of))?;
        }
        for bridge in &model.bridges {
            plan.table(txn, catalog, &bridge.layout(), Shape::of_bridge(bridge), None, Some(&bridge.start().hub))?;
        }
        for index in model
            .indexes()
            .into_iter()
            .filter(|index| !catalog.has(&index.name()) || plan.recreated.contains(&index.table))
        {
            plan.phases[LAST].push(sql!(
                "create index {name} on {table} ({column})",
                name = index.name(),
                table = index.table,
                column = index.column
            ));
            plan.changes.extend(catalog.has(&index.table).then(|| format!("index {}.{}", index.table, index.column)));
        }
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.phases.iter().all(Vec::is_empty)
    }

    pub(super) fn statements(&self) -> impl Iterator<Item = &Sql> {
        self.phases.iter().flatten()
    }

    /// `beside` is the element whose hash key the table shares.
    fn table(
        &mut self,
        txn: &Txn,
        catalog: &Catalog,
        table: &Table,
        mut shape: Shape,
        element: Option<&Element>,
        beside: Option<&Element>,
    ) -> Result<()> {
        let name = &table.name;
        let old = catalog.shapes.get(&**name);
        let is_new = match old {
            None if catalog.has(name) => {
                return Err(Error::usage(format!(
                    "{}.{name} exists, and rawvault did not make it; rename one, or choose another `schema`",
                    txn.schema
                )));
            }
            None => true,
            Some(old) => self.must_recreate(txn, catalog, table, old, &shape)?,
        };
        if is_new {
            self.recreated.extend(old.map(|_| name.clone()));
            self.phases[TABLES].extend(old.map(|_| sql!("drop table if exists {name}", name)));
            self.create(table, element);
        } else if let Some(old) = old {
            self.alter(table, old, &shape, element);
        }
        if txn.citus && (is_new || !catalog.distributed.contains(&name.to_string())) {
            let with = beside
                .map_or(Sql::text("default"), |beside| sql!("{table}::text", table = Sql::regclass(&beside.table)));
            self.phases[TABLES].push(sql!(
                "select create_distributed_table({table}, {hk}, colocate_with => {with})",
                table = Sql::regclass(name),
                hk = Sql::text(table.hk()),
                with
            ));
            self.phases[TABLES].push(sql!(
                "select truncate_local_data_after_distributing_table({table})",
                table = Sql::regclass(name)
            ));
            self.changes.extend((!is_new).then(|| format!("distribute {name}")));
            self.alters_tables = true;
        }
        if let Some(element) = element {
            self.views(txn, catalog, element, old, &mut shape);
        }
        if is_new || old.is_some_and(|old| (&old.recipe, &old.columns) != (&shape.recipe, &shape.columns)) {
            self.rebuilds.extend(shape.is_derived().then(|| name.clone()));
            self.alters_tables |= shape.is_derived();
        }
        if old != Some(&shape) {
            let shape = Sql::value(Type::Jsonb, serde_json::to_string(&shape).ok().as_deref());
            self.phases[LAST].push(sql!(file "record_shape", name = Sql::text(name), shape));
        }
        Ok(())
    }

    /// Refuses a change that the table cannot follow, unless nothing is lost by making it anew.
    fn must_recreate(&self, txn: &Txn, catalog: &Catalog, table: &Table, old: &Shape, shape: &Shape) -> Result<bool> {
        let name = &table.name;
        if shape.is_derived() && !catalog.has(name) {
            return Ok(true);
        }
        if let Some(how) = catalog.alteration(name, old) {
            return Err(Error::refused(format!("the table {name} was altered by hand: {how}")));
        }
        // A PIT or bridge has no surrogate keys to keep.
        if shape.identity.is_empty() {
            return Ok(old.columns != shape.columns);
        }
        match shape.obstacle(old) {
            Some(why) if txn.number(&sql!("select 1 from {name} where load_id <> 0 limit 1", name))? > 0 => {
                Err(Error::usage(format!(
                    "{name} cannot follow the model: {why}. Change it back, or add the new form under a new name, which `rawvault run --backfill NAME` \
                 fills from the old files; {name} then stays as it is"
                )))
            }
            obstacle => Ok(obstacle.is_some()),
        }
    }

    fn create(&mut self, table: &Table, element: Option<&Element>) {
        let name = &table.name;
        // With room in its page, a row that is closed needs no new index entries.
        let is_updated = table.name.starts_with("dim_") || element.is_some_and(|element| element.end_date);
        let room = is_updated.then_some(" with (fillfactor = 90)");
        let columns = table.columns.iter().map(|column| {
            sql!(
                "  {name} {ty}{null},\n",
                name = column.name,
                ty = column.ty,
                null = if matches!(column.slot, Slot::Field(_)) { "" } else { " not null" }
            )
        });
        self.phases[TABLES].push(sql!(
            "create table {name} (\n{columns}  {key}){room}",
            name,
            columns = Sql::join(columns, ""),
            key = primary_key(table),
            room
        ));
        if let Some(element) = element.filter(|element| element.kind.has_ghost()) {
            let values = table.columns.iter().map(|column| match column.slot {
                Slot::Hk | Slot::RoleHk(_) => unknown_key(element),
                Slot::Ldts => sql!("{ldts}", ldts = Ldts::GHOST),
                Slot::Ledts => sql!("{ldts}", ldts = Ldts::OPEN),
                Slot::Rsrc => sql!("'SYSTEM'"),
                Slot::LoadId | Slot::Seq | Slot::Counter => sql!("0"),
                Slot::Member => sql!("1"),
                Slot::Hashdiff => sql!("decode(repeat('00', 32), 'hex')"),
                Slot::Deleted => sql!("false"),
                Slot::Field(_) | Slot::Derived => sql!("null"),
            });
            self.phases[LAST].push(sql!("insert into {name} values ({values})", name, values = Sql::list(values)));
        }
        self.changes.push(format!("create {name}"));
        self.alters_tables = true;
    }

    fn alter(&mut self, table: &Table, old: &Shape, shape: &Shape, element: Option<&Element>) {
        let (name, before) = (&table.name, self.changes.len());
        let mut old = old.clone();
        let names = |shape: &Shape| {
            shape.recipe.get("names").map_or(vec![], |names| names.split(", ").map(Ident::stored).collect())
        };
        for (was, now) in names(&old).into_iter().zip(names(shape)).filter(|(was, now)| was != now) {
            self.phases[TABLES].push(sql!("alter table {name} rename {was} to {now}", name, was, now));
            self.changes.push(format!("rename {name}.{was} to {now}"));
            old.columns
                .iter_mut()
                .filter(|column| column.name == *was)
                .for_each(|column| column.name = now.to_string());
        }
        for own in &table.columns {
            let (column, ty) = (&own.name, own.ty);
            match (old.column(column), element) {
                (Some(was), _) if was.ty == ty.to_string() => continue,
                (Some(_), Some(_)) => {
                    self.phases[TABLES].push(sql!("alter table {name} alter {column} type {ty}", name, column, ty))
                }
                // The rebuild fills it.
                (Some(was), None) => {
                    let value = if was.ty.parse().is_ok_and(Type::has_date) && ty.has_date() {
                        sql!("{column}", column)
                    } else {
                        sql!("null")
                    };
                    self.phases[TABLES].push(sql!(
                        "alter table {name} alter {column} type {ty} using {value}::{ty}",
                        name,
                        column,
                        ty,
                        value
                    ));
                }
                (None, Some(element)) if own.slot == Slot::Ledts => {
                    self.phases[TABLES].extend([
                        sql!(
                            "alter table {name} add ledts timestamptz not null default {open}",
                            name,
                            open = Ldts::OPEN
                        ),
                        sql!(
                            "update {name} s set ledts = {next} where {next} <> {open}",
                            name,
                            next = next_start(element),
                            open = Ldts::OPEN
                        ),
                    ]);
                }
                (None, _) => self.phases[TABLES].push(sql!("alter table {name} add {column} {ty}", name, column, ty)),
            }
            self.changes.push(format!(
                "{} {name}.{column} as {ty}",
                if old.column(column).is_some() { "store" } else { "add" }
            ));
        }
        // Only what can be computed again gets here: `ledts`, or a dimension's column.
        for was in old.columns.iter().filter(|was| shape.column(&was.name).is_none()) {
            self.phases[LAST].push(sql!("alter table {name} drop {column}", name, column = Ident::stored(&was.name)));
            self.changes.push(format!("drop the derived column {name}.{}", was.name));
        }
        self.alters_tables |= self.changes.len() > before;
        self.changes.extend((old.recipe != shape.recipe).then(|| format!("rebuild {name}")));
    }

    fn views(&mut self, txn: &Txn, catalog: &Catalog, element: &Element, old: Option<&Shape>, shape: &mut Shape) {
        let before = old.map_or(&[][..], |old| &old.shown);
        let views = views::of(element, before, txn.citus);
        shape.views = hex::encode(&sha256(Sql::join(&views.create, ";").shown().as_bytes())[..8]);
        shape.shown = views.shown;
        let keyed = element.keyed();
        let mut used = [&element.table, &keyed.table].into_iter().chain(keyed.roles.iter().map(|role| &role.hub.table));
        let must_drop =
            old.is_some() && (!shape.shown.starts_with(before) || used.any(|table| self.recreated.contains(table)));
        let is_whole = element.view_suffixes().iter().all(|suffix| catalog.has(&element.table.affixed("", suffix)));
        if must_drop {
            self.phases[CLEAR].extend(views::drop(&element.table));
        }
        if must_drop || !is_whole || old.is_none_or(|old| old.views != shape.views) {
            self.changes.extend(
                (old.is_some() && !views.create.is_empty()).then(|| format!("renew the views of {}", element.table)),
            );
            self.phases[VIEWS].extend(views.create);
        }
    }
}
