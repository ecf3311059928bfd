//! A table's comments, its recorded shape, and what must follow the migration.

use super::Planner;
use crate::error::Result;
use crate::store::format::Format;
use crate::store::gaps;
use crate::store::schema::comments;
use crate::store::schema::evolution::needs_refill;
use crate::store::schema::plan::Fate;
use crate::store::schema::shape::Shape;
use crate::store::schema::wanted::Wanted;
use crate::store::sql::Sql;

impl Planner<'_> {
    /// Plans all that follows from a table's fate. The shape is recorded last, since the views and
    /// the comments are part of it.
    pub(super) fn views_and_records(&mut self, mut wanted: Wanted, fate: Fate) -> Result<()> {
        let name = &wanted.table.name;
        let old = self.catalog.shapes.get(name.as_ref());
        let is_new = fate == Fate::Created;

        if let Some(element) = wanted.element {
            self.check_history_name_is_free(element)?;
        }
        let views_before = self.plan.phases.views.len();
        self.views(name, old, &mut wanted.shape)?;
        let has_new_views = self.plan.phases.views.len() > views_before;

        // A new table or view has no comments yet, so it gets them even if none has changed.
        wanted.shape.comments = comments::wanted(self.model, name, wanted.element);
        let old_comments = old.map(|old| old.comments.clone()).unwrap_or_default();
        let has_new_comments = old_comments != wanted.shape.comments;
        if is_new || has_new_views || has_new_comments {
            let views = self.model.plain_views_of(name);
            let statements = comments::statements(name, &views, &old_comments, &wanted.shape);
            self.plan.phases.last.extend(statements);
        }
        if has_new_comments && !is_new {
            self.plan.changes.push(format!("describe {name}"));
        }

        self.compute_if_outdated(&wanted, old, fate);
        if old != Some(&wanted.shape) {
            self.record_shape(&wanted, old, fate);
        }
        Ok(())
    }

    /// Has a derived table computed after the migration, unless its rows are still right.
    fn compute_if_outdated(&mut self, wanted: &Wanted, old: Option<&Shape>, fate: Fate) {
        let Wanted { table, shape, .. } = wanted;
        let name = &table.name;
        let is_outdated = |old: &Shape| {
            old.is_left_behind || old.recipe != shape.recipe || old.columns != shape.columns
        };

        if shape.is_derived() && (fate == Fate::Created || old.is_some_and(is_outdated)) {
            self.plan.rebuilds.push(name.clone());
            self.plan.alters_tables = true;
        } else if self.catalog.first_format < Format::Three && wanted.may_have_blanked_values {
            self.plan.rebuilds.push(name.clone());
            self.plan.changes.push(format!("refresh {name}"));
        }
    }

    fn record_shape(&mut self, wanted: &Wanted, old: Option<&Shape>, fate: Fate) {
        let Wanted { table, shape, .. } = wanted;
        let finish = &mut self.plan.phases.finish;

        finish.push(
            sql!(file "record_shape", name = Sql::text(&table.name), shape = Sql::json(shape)),
        );

        // A new vault has no history that a raw table could lack.
        if self.catalog.has_vault && wanted.element.is_some() {
            let needs_fill =
                fate != Fate::Created && old.is_some_and(|old| needs_refill(old, shape));
            finish.push(gaps::check_later(&table.name, needs_fill));
        }
    }
}
