//! Whether a table is kept, refilled or made anew, and which changes are refused.

use super::Planner;
use crate::error::{Error, Result};
use crate::model::{Element, Ident, Parent};
use crate::store::schema::alter::alter_table;
use crate::store::schema::create::{create_table, distribute, insert_ghost_row};
use crate::store::schema::evolution::{changed_meaning, dead_end, numbers_become_text, obstacle};
use crate::store::schema::imported;
use crate::store::schema::meaning::find_column;
use crate::store::schema::plan::{EmptiedTable, Fate};
use crate::store::schema::shape::{Column, Shape};
use crate::store::schema::wanted::Wanted;
use crate::store::sql::Sql;
use crate::store::{journal, ledger, rows};

impl Planner<'_> {
    /// Plans the table itself, without its views and indexes.
    pub(super) fn table(&mut self, wanted: &mut Wanted) -> Result<Fate> {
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

    fn create_or_alter(&mut self, wanted: &Wanted, old: Option<&Shape>) -> Result<Fate> {
        let name = &wanted.table.name;

        let Some(old) = old else {
            self.check_name_is_free(name)?;
            self.create(wanted);
            return Ok(Fate::Created);
        };

        let fate = self.fate_of(wanted, old)?;
        match fate {
            Fate::Kept => self.alter(wanted, old),
            Fate::Refilled => {}
            Fate::Created => {
                self.drop_table(wanted, old);
                self.create(wanted);
            }
        }
        Ok(fate)
    }

    /// What becomes of a table that the vault has recorded.
    fn fate_of(&self, wanted: &Wanted, old: &Shape) -> Result<Fate> {
        let name = &wanted.table.name;
        if !self.must_recreate(name, old, &wanted.shape)? {
            return Ok(Fate::Kept);
        }

        // A refill needs only the same columns. Whether the old rows can be read is decided later.
        let can_be_refilled = self.rebuilt.is_some()
            && wanted.element.is_some()
            && self.is_sound(name, old)
            && old.columns == wanted.shape.columns;

        Ok(if can_be_refilled {
            Fate::Refilled
        } else {
            Fate::Created
        })
    }

    fn check_name_is_free(&self, name: &Ident) -> Result<()> {
        if self.catalog.has(name) {
            return Err(Error::usage(format!(
                "{}.{name} exists, and rawvault did not make it; rename one, or choose another \
                 `schema`",
                self.txn.schema
            )));
        }
        Ok(())
    }

    fn create(&mut self, wanted: &Wanted) {
        create_table(&mut self.plan, &wanted.table, wanted.is_updated);

        if let Some(element) = wanted.element
            && element.traits().has_ghost
        {
            insert_ghost_row(&mut self.plan, element);
        }
    }

    fn alter(&mut self, wanted: &Wanted, old: &Shape) {
        let Wanted { table, shape, .. } = wanted;

        let is_retyped =
            |was: &&Column| shape.column(&was.name).is_some_and(|now| now.ty != was.ty);
        for was in old.columns.iter().filter(is_retyped) {
            let column = Some(was.name.clone());
            self.changed.columns.push((table.name.clone(), column));
        }

        alter_table(&mut self.plan, table, wanted.element, old, shape);
    }

    fn drop_table(&mut self, wanted: &Wanted, old: &Shape) {
        let name = &wanted.table.name;
        if wanted.element.is_none() {
            self.remember_sk(name, old);
        }

        let statement = sql!("drop table if exists {name}", name);
        self.plan.phases.tables.push(statement);
        self.recreated.push(name.clone());
        self.changed.columns.push((name.clone(), None));
    }

    /// Whether the table is as the vault has recorded it.
    fn is_sound(&self, table: &Ident, recorded: &Shape) -> bool {
        self.catalog.alteration(table, recorded).is_none()
    }

    fn is_emptied(&self, table: &Ident) -> bool {
        let mut emptied = self.plan.emptied.iter();
        emptied.any(|emptied| emptied.table == *table)
    }

    /// Whether altering the table is not enough. It fails if making the table anew would lose rows,
    /// unless the plan is for a rebuild.
    fn must_recreate(&self, name: &Ident, old: &Shape, new: &Shape) -> Result<bool> {
        if new.is_derived() && !self.catalog.has(name) {
            return Ok(true);
        }

        if let Some(how) = self.catalog.alteration(name, old) {
            if self.is_rebuilt(name) {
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
        if self.is_emptied(table) {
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
        if self.rebuilt.is_none() {
            return;
        }
        let table = &element.table;

        // A table is emptied with its parents.
        let is_emptied = |parent: &Parent| self.is_emptied(&parent.element.table);
        let has_emptied_parent = element.parents().iter().any(is_emptied);
        if fate == Fate::Kept && !self.is_rebuilt(table) && !has_emptied_parent {
            return;
        }

        // The ghost row is written anew, since it may have been edited. The rebuild replaces all other rows.
        if fate != Fate::Created {
            let delete_ghost = sql!("delete from {table} where load_id = 0", table);
            self.plan.phases.tables.push(delete_ghost);
            if element.traits().has_ghost {
                insert_ghost_row(&mut self.plan, element);
            }
        }

        let is_sound = self.is_sound(table, old);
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
            has_same_kind: old.has_same_kind(new),
            lost_columns: old.columns_missing_in(new),
            gained_columns: new.columns_missing_in(old),
            old_types: old.types_that_differ_in(new),
        });
    }

    /// A dimension that is made anew must not give out its old surrogate keys again.
    fn remember_sk(&mut self, table: &Ident, old: &Shape) {
        if self.is_sound(table, old)
            && let Some(sk) = old.technical_names().first()
        {
            let highest = sql!("(select coalesce(max({sk}), 0) from {table})", sk, table);
            let remember = sql!(file "remember_sk", name = Sql::text(table), highest);
            self.plan.phases.tables.push(remember);
        }
    }
}
