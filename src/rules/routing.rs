//! Which tables a source's rows are compared with.
//!
//! A vault has no orphans: a key that a satellite or link holds is in its parents too. So a load
//! compares its rows only with the leaves, which are the tables that have no such child. Only the
//! keys that are new to a leaf go on to its parents.

use typed_index_collections::TiVec;

use super::cdc;
use super::keys::KeyColumns;
use crate::index::TargetIndex;
use crate::model::{Element, Model, Source};
use crate::value::FieldColumns;

pub struct Route<'a> {
    /// The tables that the batch may write to, parents first.
    pub targets: TiVec<TargetIndex, &'a Element>,
    pub feeds: Vec<Feed>,
    /// Whether new keys go on to the parents. If not, every table has feeds of its own.
    pub passes_keys_on: bool,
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
    /// The route of a load.
    pub fn through_leaves(model: &'a Model, source: &Source) -> Self {
        // Another tool's hashes can collide, which shows only if every key is compared.
        let passes_keys_on = model.hash_keys().is_none();

        Route::new(model, source, passes_keys_on, |_| true)
    }

    /// Every line goes to each of the chosen tables.
    pub fn direct(model: &'a Model, source: &Source, is_chosen: impl Fn(&Element) -> bool) -> Self {
        Route::new(model, source, false, is_chosen)
    }

    pub fn target_of(&self, element: &Element) -> Option<TargetIndex> {
        self.targets.position(|own| own.table == element.table)
    }

    fn new(
        model: &'a Model,
        source: &Source,
        passes_keys_on: bool,
        is_chosen: impl Fn(&Element) -> bool,
    ) -> Self {
        let fed: Vec<&Element> = model.fed_by(source).collect();
        let mut route = Route {
            targets: fed.iter().copied().filter(|own| is_chosen(own)).collect(),
            feeds: Vec::new(),
            passes_keys_on,
        };

        for &element in &fed {
            let is_left_to_child = passes_keys_on && gets_keys_from_child(source, &fed, element);

            if has_own_columns(source, &fed, element) && !is_left_to_child {
                route.add_feed(source, element, source.columns_of(element), false);
            }
        }

        if !passes_keys_on {
            for link in &fed {
                let columns = source.columns_of(link);

                for role in link.roles() {
                    let key_columns = columns[role.fields.indexes()].to_vec();
                    route.add_feed(source, &role.hub, key_columns, role.is_optional);
                }
            }
        }

        route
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

fn has_satellite(fed: &[&Element], element: &Element) -> bool {
    let mut parents = fed.iter().filter_map(|child| child.parent());

    parents.any(|parent| parent.table == element.table)
}

/// A source may feed a hub only through roles, whose key columns have other names than the hub's.
fn has_own_columns(source: &Source, fed: &[&Element], element: &Element) -> bool {
    !element.is_hub() || element.from.contains(&source.name) || has_satellite(fed, element)
}

/// Whether each line gives a child of the element just the key that it would give the element.
fn gets_keys_from_child(source: &Source, fed: &[&Element], element: &Element) -> bool {
    if !element.stores_only_keys() {
        return false;
    }

    let own_columns = source.columns_of(element);
    let is_required_role_of = |link: &&Element| {
        let link_columns = source.columns_of(link);

        link.roles().iter().any(|role| {
            role.hub.table == element.table
                && !role.is_optional
                && link_columns[role.fields.indexes()].raw == own_columns.raw
        })
    };

    has_satellite(fed, element) || fed.iter().any(is_required_role_of)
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

        let route = Route::through_leaves(&model, &model.sources[0]);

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
