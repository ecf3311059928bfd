//! Comparing the model with the vault, table by table.

use std::sync::Arc;

use super::alter::alter_table;
use super::catalog::Catalog;
use super::comments;
use super::create::{create_index, create_table, distribute, insert_ghost_row};
use super::definitions;
use super::dependents::{self, Changed};
use super::evolution::{changed_meaning, dead_end, needs_refill, numbers_become_text, obstacle};
use super::imported;
use super::meaning::find_column;
use super::plan::{EmptiedTable, Fate, Plan};
use super::shape::{Column, Shape};
use super::sources;
use super::upgrade::{control_tables, plan_upgrade};
use super::views::{Views, drop_views};
use super::wanted::{Wanted, wanted_tables};
use crate::error::{Error, ErrorKind, Result, list};
use crate::model::{Element, Ident, Model, Parent, Storage};
use crate::store::format::Format;
use crate::store::rows;
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::store::{gaps, journal, ledger};

/// A rebuild names some raw tables as `rebuilt`. It empties those and what depends on them, and
/// makes anew each table that cannot follow the model.
pub fn plan(
    txn: &Txn,
    model: &Model,
    catalog: &Catalog,
    rebuilt: Option<&[&Ident]>,
) -> Result<Plan> {
    let mut planner = Planner::new(txn, model, catalog, rebuilt);

    planner.control_tables(&model.schema);
    planner.tables(wanted_tables(model))?;
    planner.indexes(model);
    sources::record(txn, model, catalog, &mut planner.plan)?;

    dependents::keep(txn, &planner.changed, &mut planner.plan)?;
    Ok(planner.plan)
}

/// The tables that cannot follow the model, each with the reason.
pub fn obstacles(txn: &Txn, model: &Model, catalog: &Catalog) -> Result<Vec<(Ident, Error)>> {
    let mut obstacles = Vec::new();

    for wanted in wanted_tables(model) {
        let table = wanted.table.name.clone();
        let mut planner = Planner::new(txn, model, catalog, None);

        match planner
            .tables(vec![wanted])
            .and_then(|()| dependents::keep(txn, &planner.changed, &mut planner.plan))
        {
            Ok(()) => {}
            // After an error of the server's own, the transaction is lost.
            Err(error) if error.sqlstate().is_some() || error.kind() == ErrorKind::Unavailable => {
                return Err(error);
            }
            Err(error) => obstacles.push((table, error)),
        }
    }

    Ok(obstacles)
}

struct Planner<'a> {
    txn: &'a Txn,
    model: &'a Model,
    catalog: &'a Catalog,
    rebuilt: Option<&'a [&'a Ident]>,
    plan: Plan,
    /// The tables that the plan drops and makes anew.
    recreated: Vec<Ident>,
    changed: Changed,
}

impl<'a> Planner<'a> {
    fn new(
        txn: &'a Txn,
        model: &'a Model,
        catalog: &'a Catalog,
        rebuilt: Option<&'a [&'a Ident]>,
    ) -> Self {
        Planner {
            txn,
            model,
            catalog,
            rebuilt,
            plan: Plan::default(),
            recreated: Vec::new(),
            changed: Changed::default(),
        }
    }

    fn control_tables(&mut self, schema: &Ident) {
        let Plan {
            phases, changes, ..
        } = &mut self.plan;

        if !self.catalog.has_vault {
            if !self.catalog.has_schema {
                phases.prepare.push(sql!("create schema {schema}", schema));
            }
            phases.prepare.extend(control_tables());
            changes.push(format!("create the vault in schema {schema}"));
        } else if self.txn.format < Format::NEWEST {
            plan_upgrade(self.txn.format, &mut self.plan);
        }
    }

    /// A link's views show its satellites, so the views are planned only after all tables.
    fn tables(&mut self, mut tables: Vec<Wanted>) -> Result<()> {
        let mut fates = Vec::new();
        for wanted in &mut tables {
            fates.push(self.table(wanted)?);
        }
        for (wanted, fate) in tables.into_iter().zip(fates) {
            self.describe(wanted, fate == Fate::Created)?;
        }
        Ok(())
    }

    fn table(&mut self, wanted: &mut Wanted) -> Result<Fate> {
        let name = &wanted.table.name;
        let old = self.catalog.shapes.get(name.as_ref());

        if let Some(old) = old {
            wanted.shape.carry_over(old, self.model);
        }

        let fate = self.create_or_alter(wanted, old)?;
        let is_new = fate == Fate::Created;
        if let (Some(element), Some(old)) = (wanted.element, old) {
            imported::check_has_new_columns(self.txn, self.model, element, old, &wanted.shape)?;
            self.empty_if_rebuilt(element, old, &wanted.shape, fate);
            self.follow_feeds(old, &mut wanted.shape, name)?;
        }

        if self.txn.topology.distributes_tables() && (is_new || !self.catalog.is_distributed(name))
        {
            distribute(&mut self.plan, &wanted.table, wanted.beside);
            if !is_new {
                self.plan.changes.push(format!("distribute {name}"));
            }
        }

        Ok(fate)
    }

    /// Plans a table's views, its comments and its record.
    fn describe(&mut self, mut wanted: Wanted, is_new: bool) -> Result<()> {
        let name = &wanted.table.name;
        let old = self.catalog.shapes.get(name.as_ref());

        let views_before = self.plan.phases.views.len();
        if let Some(element) = wanted.element {
            self.check_history_name_is_free(element)?;
        }
        self.views(name, old, &mut wanted.shape)?;

        wanted.shape.comments = comments::wanted(self.model, name, wanted.element);
        let old_comments = old.map(|old| old.comments.clone()).unwrap_or_default();
        if is_new
            || self.plan.phases.views.len() > views_before
            || old_comments != wanted.shape.comments
        {
            let views = self.model.plain_views_of(name);
            self.plan.phases.last.extend(comments::statements(
                name,
                &views,
                &old_comments,
                &wanted.shape,
            ));
        }
        if !is_new && old_comments != wanted.shape.comments {
            self.plan.changes.push(format!("describe {name}"));
        }

        let shape = &wanted.shape;
        let is_outdated = |old: &Shape| {
            old.is_left_behind || old.recipe != shape.recipe || old.columns != shape.columns
        };
        if shape.is_derived() && (is_new || old.is_some_and(is_outdated)) {
            self.plan.rebuilds.push(name.clone());
            self.plan.alters_tables = true;
        } else if self.catalog.first_format < Format::Three && wanted.may_have_blanked_values {
            self.plan.rebuilds.push(name.clone());
            self.plan.changes.push(format!("refresh {name}"));
        }

        if old != Some(shape) {
            let record =
                sql!(file "record_shape", name = Sql::text(name), shape = Sql::json(shape));
            self.plan.phases.finish.push(record);

            if self.catalog.has_vault && wanted.element.is_some() {
                let needs_fill = !is_new && old.is_some_and(|old| needs_refill(old, shape));
                self.plan
                    .phases
                    .finish
                    .push(gaps::check_later(name, needs_fill));
            }
        }

        Ok(())
    }

    fn create_or_alter(&mut self, wanted: &Wanted, old: Option<&Shape>) -> Result<Fate> {
        let Wanted {
            table,
            shape,
            element,
            ..
        } = wanted;
        let name = &table.name;

        if let Some(old) = old {
            if !self.must_recreate(name, old, shape)? {
                let is_retyped =
                    |was: &&Column| shape.column(&was.name).is_some_and(|now| now.ty != was.ty);
                let retyped = old.columns.iter().filter(is_retyped);
                self.changed
                    .columns
                    .extend(retyped.map(|was| (name.clone(), Some(was.name.clone()))));

                alter_table(&mut self.plan, table, *element, old, shape);
                return Ok(Fate::Kept);
            }

            // The table need only have the same columns. Whether its old rows can be read is decided later.
            let is_sound = self.catalog.alteration(name, old).is_none();
            if self.rebuilt.is_some()
                && element.is_some()
                && is_sound
                && old.columns == shape.columns
            {
                return Ok(Fate::Refilled);
            }

            self.remember_sk(name, old, element.is_none());

            let drop_table = sql!("drop table if exists {name}", name);
            self.plan.phases.tables.push(drop_table);
            self.recreated.push(name.clone());
            self.changed.columns.push((name.clone(), None));
        } else if self.catalog.has(name) {
            return Err(Error::usage(format!(
                "{}.{name} exists, and rawvault did not make it; rename one, or choose another \
                 `schema`",
                self.txn.schema
            )));
        }

        create_table(&mut self.plan, table, wanted.is_updated);
        if let Some(element) = element
            && element.traits().has_ghost
        {
            insert_ghost_row(&mut self.plan, element);
        }
        Ok(Fate::Created)
    }

    /// Refuses a change that the table cannot follow, unless nothing is lost by making it anew.
    fn must_recreate(&self, name: &Ident, old: &Shape, new: &Shape) -> Result<bool> {
        if new.is_derived() && !self.catalog.has(name) {
            return Ok(true);
        }

        if let Some(how) = self.catalog.alteration(name, old) {
            if self.rebuilt.is_some_and(|named| named.contains(&name)) {
                return Ok(true);
            }

            let message = format!("the table {name} was altered by hand: {how}");
            return Err(Error::damaged(message));
        }

        if new.is_disposable() {
            return Ok(old.columns != new.columns);
        }

        if let Some(why) = dead_end(old, new)
            && rows::has_loaded_rows(self.txn, name)?
        {
            return Err(Error::usage(format!(
                "{name} cannot follow the model: {why}"
            )));
        }

        let why = match obstacle(old, new) {
            None => self.lost_spelling(old, new)?,
            why => why,
        };
        let Some(why) = why else {
            return Ok(false);
        };
        if self.rebuilt.is_none() && rows::has_loaded_rows(self.txn, name)? {
            let way_out = if new.is_derived() {
                "give it a new name".into()
            } else {
                format!("write it anew from the journal by `rawvault rebuild {name}`")
            };
            return Err(Error::usage(format!(
                "{name} cannot follow the model: {why}. Change it back, or {way_out}"
            )));
        }

        Ok(true)
    }

    /// A number that becomes text keeps its hashes, unless some file has spelled it otherwise, as in `007`.
    fn lost_spelling(&self, old: &Shape, new: &Shape) -> Result<Option<String>> {
        for name in numbers_become_text(old, new) {
            if let Some((source, column)) = find_column(self.model, name)
                && journal::has_respelled(self.txn, source, column)?
            {
                return Ok(Some(format!(
                    "`{name}` was read as a number, so the vault lacks the zeros, signs and separators that its files may have"
                )));
            }
        }
        Ok(None)
    }

    /// A hub keeps the keys that old batches no longer give it, until it is rebuilt.
    fn follow_feeds(&mut self, old: &Shape, new: &mut Shape, table: &Ident) -> Result<()> {
        if self
            .plan
            .emptied
            .iter()
            .any(|emptied| emptied.table == *table)
        {
            new.keeps_keys_until = 0;
            return Ok(());
        }

        let meanings = old.meaning.as_ref().zip(new.meaning.as_ref());

        // A rebuild takes the old keys of its links and satellites out of their hubs.
        let has_lost_a_feed = meanings.is_none_or(|(old, new)| !old.feeds.is_subset(&new.feeds));
        if has_lost_a_feed && (self.rebuilt.is_none() || meanings.is_none()) {
            new.keeps_keys_until = ledger::newest_position(self.txn)?;
        }
        Ok(())
    }

    fn empty_if_rebuilt(&mut self, element: &Element, old: &Shape, new: &Shape, fate: Fate) {
        let Some(named) = self.rebuilt else { return };
        let table = &element.table;

        let is_emptied = |parent: &Parent| {
            self.plan
                .emptied
                .iter()
                .any(|emptied| emptied.table == parent.element.table)
        };

        if fate == Fate::Kept
            && !named.contains(&table)
            && !element.parents().iter().any(is_emptied)
        {
            return;
        }

        // The ghost row may have been edited too. The rebuild itself sees to all other rows.
        if fate != Fate::Created {
            self.plan
                .phases
                .tables
                .push(sql!("delete from {table} where load_id = 0", table));
            if element.traits().has_ghost {
                insert_ghost_row(&mut self.plan, element);
            }
        }

        let is_sound = self.catalog.alteration(table, old).is_none();
        let old_hk = old
            .columns
            .first()
            .map(|column| Ident::stored(&column.name));
        self.plan.emptied.push(EmptiedTable {
            table: table.clone(),
            old_hk: if is_sound { old_hk } else { None },
            fate,
            has_same_columns: is_sound && old.has_same_columns(new),
            has_same_meaning: changed_meaning(old, new).is_none(),
            lost_columns: old.columns_missing_in(new),
            gained_columns: new.columns_missing_in(old),
        });
    }

    /// A dimension that is made anew must not give out its old surrogate keys again.
    fn remember_sk(&mut self, table: &Ident, old: &Shape, is_derived: bool) {
        if is_derived
            && self.catalog.alteration(table, old).is_none()
            && let Some(sk) = old.technical_names().first()
        {
            let highest = sql!("(select coalesce(max({sk}), 0) from {table})", sk, table);
            self.plan
                .phases
                .tables
                .push(sql!(file "remember_sk", name = Sql::text(table), highest));
        }
    }

    /// A counter link had no such view in format 1, so one of that name is a user's own.
    fn check_history_name_is_free(&self, element: &Element) -> Result<()> {
        let name = element.table.affixed("", "_history");
        let is_old = self.catalog.has_vault && self.catalog.first_format == Format::One;

        if is_old && element.storage() == Storage::Counters && self.catalog.has(&name) {
            return Err(Error::usage(format!(
                "{}.{name} exists, and rawvault did not make it; rename it, since a counter link now \
                 has a view of that name",
                self.txn.schema
            )));
        }
        Ok(())
    }

    /// Plans a table's views, and notes them in its `new` shape.
    fn views(&mut self, table: &Ident, old: Option<&Shape>, new: &mut Shape) -> Result<()> {
        let shown_before = old.map_or(&[][..], |old| &old.shown);
        let views = Views::of(self.model, table, shown_before, self.txn.topology);
        if views.create.is_empty() && new.is_derived() {
            return Ok(());
        }
        new.views = views.digest();
        new.shown = views.shown;

        let Some(old) = old else {
            self.plan.phases.views.extend(views.create);
            return Ok(());
        };

        // A view can be replaced only by one that has the same columns, and perhaps more.
        let shows_recreated_table = views
            .tables
            .iter()
            .any(|shown| self.recreated.contains(shown));
        // The old views of a link may read a satellite that no longer says when its relationships end.
        let is_recreated_child = |element: &Arc<Element>| {
            element.keyed().table == *table && self.recreated.contains(&element.table)
        };
        let may_show_recreated_table =
            old.views != new.views && self.model.elements.iter().any(is_recreated_child);
        let must_drop =
            !new.shown.starts_with(&old.shown) || shows_recreated_table || may_show_recreated_table;
        let names = self.model.views_of(table);
        if must_drop {
            self.plan
                .phases
                .prepare
                .extend(drop_views(table, Some(old)));
            self.changed.views.extend_from_slice(&names);
        }

        let is_missing = names.iter().any(|name| !self.catalog.has(name));

        let is_rebuilt = self.rebuilt.is_some_and(|named| named.contains(&table));
        let must_renew = must_drop
            || is_missing
            || old.views != new.views
            || (is_rebuilt && self.views_may_be_edited(table)?);
        if must_renew && !views.create.is_empty() {
            self.plan
                .changes
                .push(format!("renew the views of {table}"));
            self.plan.phases.views.extend(views.create);
        }
        Ok(())
    }

    /// Replacing a view blocks its readers, so a sound one is left alone. Citus shows no plans in a migration.
    fn views_may_be_edited(&self, table: &Ident) -> Result<bool> {
        if !self.txn.topology.has_local_tables() || self.plan.alters_tables {
            return Ok(true);
        }

        let altered = definitions::altered(self.txn, self.model, self.catalog, table)?;
        Ok(altered.is_none_or(|views| !views.is_empty()))
    }

    fn indexes(&mut self, model: &Model) {
        for index in model.indexes() {
            let name = index.name();
            let table = &index.table;

            if self.catalog.has(&name) && !self.recreated.contains(table) {
                continue;
            }

            // A new table's indexes are not worth a mention.
            let mut create = create_index(&index);
            if self.catalog.has(table) {
                let columns = list(index.columns.iter().map(|column| &column.name));
                self.plan
                    .changes
                    .push(format!("index {table} by {columns}"));

                let first_column = &index.columns[0].name;
                create = sql!(file "create_index", create, name, table, first_column);
            }
            self.plan.phases.finish.push(create);
        }
    }
}
