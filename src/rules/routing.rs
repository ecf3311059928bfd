//! Which tables a source's rows are compared with.
//!
//! A vault has no orphans: a key that a satellite or link holds is in its parents too. So a load
//! compares its rows only with the leaves, which are the tables that have no such child. Only the
//! keys that are new to a leaf go on to its parents.

use typed_index_collections::TiVec;

use super::cdc;
use super::keys::KeyColumns;
use super::sizes::SizeLimit;
use crate::index::TargetIndex;
use crate::model::{Element, Model, Rsrc, SetRule, Source};
use crate::value::FieldColumns;

pub struct Route<'a> {
    /// The tables that the batch may write to, parents first.
    pub targets: TiVec<TargetIndex, &'a Element>,
    pub feeds: Vec<Feed>,
    /// Whether new keys go on to the parents. If not, every table has feeds of its own.
    pub passes_keys_on: bool,
    /// The limits that each line must keep. Only an arriving batch has any.
    pub(super) size_limits: Vec<SizeLimit>,
}

/// One way in which each line gives a row to a target. A hub has one for each role that it plays.
pub struct Feed {
    pub target: TargetIndex,
    pub columns: FieldColumns,
    /// The business keys among the target's fields: its hubs', or else its own.
    pub keys: Vec<KeyColumns>,
    /// It feeds the hub of an optional role, so a line with an empty key gives no row.
    pub is_optional: bool,
    pub takes_deletions: bool,
}

impl<'a> Route<'a> {
    /// The route of a load. It passes over the tables that are not `is_fed`.
    pub fn through_leaves(
        model: &'a Model,
        source: &Source,
        is_fed: impl Fn(&Element) -> bool,
    ) -> Self {
        let fed: Vec<&Element> = model
            .fed_by(source)
            .filter(|element| is_fed(element))
            .collect();
        let mut route = Route::to(fed.clone());
        let feeds_every_table = model.hash_keys().is_some() || source.stream().is_some();

        for &element in &fed {
            // Another tool's hashes can collide, which shows only if every key is compared.
            // A stream's stale events name keys that reach no leaf.
            if feeds_every_table {
                route.add_all_feeds(source, &fed, element);
            } else if is_fed_directly(source, &fed, element)
                && !gets_keys_from_child(source, &fed, element)
            {
                route.add_feed(source, element, source.columns_of(element), false);
            }
        }

        let with_feeds: Vec<&Element> = route
            .feeds
            .iter()
            .map(|feed| route.targets[feed.target])
            .collect();
        route.size_limits = SizeLimit::all(model, source, &with_feeds);
        route.passes_keys_on = !feeds_every_table;
        route
    }

    /// Every line goes to each of the chosen tables, and to no others.
    pub fn direct(model: &'a Model, source: &Source, is_chosen: impl Fn(&Element) -> bool) -> Self {
        Route::among(source, &Vec::from_iter(model.fed_by(source)), is_chosen)
    }

    /// As [`Route::direct`], for a batch that has `fed` only some of its source's tables. A link that has not had
    /// the batch gives its hubs no keys from it.
    pub fn among(
        source: &Source,
        fed: &[&'a Element],
        is_chosen: impl Fn(&Element) -> bool,
    ) -> Self {
        let mut chosen = fed.to_vec();
        chosen.retain(|element| is_chosen(element));

        let mut route = Route::to(chosen.clone());
        for element in chosen {
            route.add_all_feeds(source, fed, element);
        }
        route
    }

    /// Every line goes to this one table, and must fit into it and into its parents.
    pub fn only_to(model: &Model, source: &Source, element: &'a Element) -> Self {
        let mut route = Route::among(source, &[element], |_| true);

        route.size_limits = SizeLimit::all(model, source, &[element]);
        route
    }

    pub fn target_of(&self, element: &Element) -> Option<TargetIndex> {
        self.targets
            .position(|target| target.table == element.table)
    }

    fn to(targets: Vec<&'a Element>) -> Self {
        Route {
            targets: targets.into(),
            feeds: Vec::new(),
            passes_keys_on: false,
            size_limits: Vec::new(),
        }
    }

    /// Adds every way in which a line names a key of the element.
    fn add_all_feeds(&mut self, source: &Source, fed: &[&Element], element: &Element) {
        if is_fed_directly(source, fed, element) {
            self.add_feed(source, element, source.columns_of(element), false);
        }

        for link in fed {
            let columns = source.columns_of(link);

            for role in link
                .roles()
                .iter()
                .filter(|role| role.hub.table == element.table)
            {
                let key_columns = columns[role.fields.indexes()].to_vec();
                self.add_feed(source, element, key_columns, role.is_optional);
            }
        }
    }

    fn add_feed(
        &mut self,
        source: &Source,
        element: &Element,
        columns: FieldColumns,
        is_optional: bool,
    ) {
        let Some(target) = self.target_of(element) else {
            return;
        };

        let is_known = self.feeds.iter().any(|feed| {
            feed.target == target && feed.columns == columns && feed.is_optional == is_optional
        });
        if is_known {
            return;
        }

        self.feeds.push(Feed {
            target,
            keys: KeyColumns::of(source, element, &columns, is_optional),
            columns,
            is_optional,
            takes_deletions: cdc::deletes_from(source, element),
        });
    }
}

/// Whether a line gives the element its key by the element's own column names. A hub may be fed only
/// through roles, whose key columns can have other names.
fn is_fed_directly(source: &Source, fed: &[&Element], element: &Element) -> bool {
    !element.is_hub()
        || element.from.contains(&source.name)
        || fed.iter().any(|child| child.is_satellite_of(element))
}

/// Whether a satellite's first row of a new key is as good as the first line that names the key.
///
/// Under `order_by` it may get none: if the line is older than another partner's, or if a deletion
/// in the same batch ends its set. Or it may be from another line, with another spelling.
fn takes_every_new_key(source: &Source, satellite: &Element) -> bool {
    let may_drop_a_key =
        !satellite.driving_key().is_empty() || satellite.set_rule() == Some(SetRule::Batch);

    source.rules.order.is_empty() || !(may_drop_a_key || lines_may_differ(source, satellite))
}

/// Whether two lines with the same key of an element may differ in its spelling, or in their record source.
pub fn lines_may_differ(source: &Source, element: &Element) -> bool {
    let mut key_fields = element.business_key().iter();

    !matches!(source.rules.rsrc, Rsrc::Constant(_))
        || key_fields.any(|field| element.ignores_case(field))
}

/// Whether each line gives a child of the element just the key that it would give the element.
fn gets_keys_from_child(source: &Source, fed: &[&Element], element: &Element) -> bool {
    if !element.stores_only_keys() {
        return false;
    }

    let columns = source.columns_of(element);
    let is_required_role_of = |link: &&Element| {
        let link_columns = source.columns_of(link);

        link.roles().iter().any(|role| {
            role.hub.table == element.table
                && !role.is_optional
                && link_columns[role.fields.indexes()].raw == columns.raw
        })
    };

    let is_its_satellite =
        |child: &&Element| child.is_satellite_of(element) && takes_every_new_key(source, child);

    fed.iter().any(is_its_satellite) || fed.iter().any(is_required_role_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDERS: &str = "
        sources: { s: { delivery: snapshot, columns: { o: text, c: text, boss: text, v: text } } }
        hubs: { o: { key: o, from: s }, c: { key: c } }
        links: { oc: { hubs: [o, c, { hub: c, as: boss, key: boss, optional: true }] } }
        satellites: { a: { of: oc, from: s, columns: [v] } }";

    fn fed_tables(route: &Route) -> Vec<String> {
        let targets = route.feeds.iter().map(|feed| route.targets[feed.target]);

        targets.map(|element| element.table.to_string()).collect()
    }

    #[test]
    fn a_load_compares_its_rows_only_with_the_leaves() {
        let model = Model::from_yaml(ORDERS).unwrap();

        let route = Route::through_leaves(&model, &model.sources[0], |_| true);

        assert_eq!(fed_tables(&route), ["sat_a"]);
        assert_eq!(route.targets.len(), 4);
    }

    #[test]
    fn a_direct_route_feeds_a_hub_once_for_each_of_its_keys() {
        let model = Model::from_yaml(ORDERS).unwrap();

        let route = Route::direct(&model, &model.sources[0], Element::is_hub);

        assert_eq!(fed_tables(&route), ["hub_o", "hub_c", "hub_c"]);
    }
}
