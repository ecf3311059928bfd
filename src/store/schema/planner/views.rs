//! Whether a table's views are kept, replaced, or dropped first.

use std::sync::Arc;

use super::Planner;
use crate::error::{Error, Result};
use crate::model::{Element, Ident, Storage};
use crate::store::format::Format;
use crate::store::schema::definitions;
use crate::store::schema::shape::Shape;
use crate::store::schema::views::{Views, drop_views};

impl Planner<'_> {
    /// A counter link had no view `_history` in format 1, so a view of that name belongs to a user.
    pub(super) fn check_history_name_is_free(&self, element: &Element) -> Result<()> {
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
    pub(super) fn views(
        &mut self,
        table: &Ident,
        old: Option<&Shape>,
        new: &mut Shape,
    ) -> Result<()> {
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

        let must_drop = !self.can_replace_views(table, old, new, &views.tables);
        let names = self.model.views_of(table);
        if must_drop {
            let drops = drop_views(table, Some(old));
            self.plan.phases.prepare.extend(drops);
            self.changed.views.extend_from_slice(&names);
            // A link that is no longer a counter link loses this view.
            self.changed.views.push(table.affixed("", "_history"));
        }

        let is_missing = names.iter().any(|name| !self.catalog.has(name));
        let must_renew = must_drop
            || is_missing
            || old.views != new.views
            || (self.is_rebuilt(table) && self.views_may_be_edited(table)?);
        if must_renew && !views.create.is_empty() {
            self.plan
                .changes
                .push(format!("renew the views of {table}"));
            self.plan.phases.views.extend(views.create);
        }
        Ok(())
    }

    /// Whether the old views can stay until the new ones replace them. The new ones read the tables `read`.
    fn can_replace_views(&self, table: &Ident, old: &Shape, new: &Shape, read: &[Ident]) -> bool {
        // A view can be replaced only by one that has the same columns, and perhaps more.
        let keeps_columns = new.shown.starts_with(&old.shown);
        let reads_recreated_table = read.iter().any(|name| self.recreated.contains(name));

        // The old views of a link may read a satellite that no longer says when its relationships end.
        let is_recreated_child = |element: &Arc<Element>| {
            element.keyed().table == *table && self.recreated.contains(&element.table)
        };
        let may_have_read_recreated_table =
            old.views != new.views && self.model.elements.iter().any(is_recreated_child);

        keeps_columns && !reads_recreated_table && !may_have_read_recreated_table
    }

    /// Replacing a view blocks its readers, so a sound one is left alone. Citus shows no plans in a migration.
    fn views_may_be_edited(&self, table: &Ident) -> Result<bool> {
        if !self.txn.topology.has_local_tables() || self.plan.alters_tables {
            return Ok(true);
        }

        let altered = definitions::altered(self.txn, self.model, self.catalog, table)?;
        Ok(altered.is_none_or(|views| !views.is_empty()))
    }
}
