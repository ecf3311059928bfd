//! Where each table stands in the diagram.
//!
//! There are four columns: what hangs on hubs, the hubs and references, the links, and what hangs
//! on links.

use std::collections::BTreeMap;

use super::graph::{Class, Node};
use crate::model::Ident;

pub const BOX_WIDTH: f64 = 230.0;
pub const BOX_HEIGHT: f64 = 34.0;
pub const WIDTH: f64 = LINKS.children_x + BOX_WIDTH;

const ROW_HEIGHT: f64 = 40.0;
/// The least room between the rows of two hubs, or of two links.
const SPACING: f64 = 12.0;

/// How often both sides are sorted by the places of their partners.
const UNTANGLING_ROUNDS: usize = 4;

const HUBS: Side = Side {
    x: 265.0,
    children_x: 0.0,
};
const LINKS: Side = Side {
    x: 640.0,
    children_x: 905.0,
};

/// The left edges of a side's two columns.
struct Side {
    x: f64,
    children_x: f64,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

/// A hub, link or reference, with the tables that hang on it.
struct Family<'a> {
    parent: &'a Node<'a>,
    children: Vec<&'a Node<'a>>,
}

/// The top left corner of each table's box.
pub fn corners<'a>(nodes: &'a [Node<'a>]) -> BTreeMap<&'a Ident, Point> {
    let mut hubs = families(nodes, Class::Hub);
    let mut links = families(nodes, Class::Link);

    for _ in 0..UNTANGLING_ROUNDS {
        sort_by_partners(&mut hubs, &links);
        sort_by_partners(&mut links, &hubs);
    }
    hubs.extend(families(nodes, Class::Reference));

    let height = total_height(&hubs).max(total_height(&links));
    let mut corners = BTreeMap::new();
    HUBS.spread(&hubs, height, &mut corners);
    LINKS.spread(&links, height, &mut corners);
    corners
}

fn families<'a>(nodes: &'a [Node<'a>], class: Class) -> Vec<Family<'a>> {
    let parents = nodes.iter().filter(|node| node.class == class);

    let families = parents.map(|parent| {
        let is_child = |node: &&Node| node.class != Class::Link && node.refers_to(parent);
        Family {
            parent,
            children: nodes.iter().filter(is_child).collect(),
        }
    });
    families.collect()
}

/// Moves each to the mean place of its partners on the other side, which untangles the lines
/// between the sides. Those with no partner go last.
fn sort_by_partners(moving: &mut [Family], fixed: &[Family]) {
    /// Means are compared in thousandths of a place.
    const PRECISION: usize = 1000;

    moving.sort_by_cached_key(|family| {
        let mut places = Vec::new();
        for (place, other) in fixed.iter().enumerate() {
            if family.parent.refers_to(other.parent) || other.parent.refers_to(family.parent) {
                places.push(place);
            }
        }

        let mean = (places.iter().sum::<usize>() * PRECISION).checked_div(places.len());
        (places.is_empty(), mean)
    });
}

fn total_height(families: &[Family]) -> f64 {
    families.iter().map(Family::height).sum()
}

impl Family<'_> {
    fn height(&self) -> f64 {
        self.children.len().max(1) as f64 * ROW_HEIGHT + SPACING
    }
}

impl Side {
    /// Spreads the families evenly over the height, each parent beside the middle of its children.
    fn spread<'a>(
        &self,
        families: &[Family<'a>],
        height: f64,
        corners: &mut BTreeMap<&'a Ident, Point>,
    ) {
        let gap = (height - total_height(families)) / families.len().max(1) as f64;
        let mut top = gap / 2.0;

        for family in families {
            let last_row = family.children.len().saturating_sub(1);
            let corner = Point {
                x: self.x,
                y: top + last_row as f64 * ROW_HEIGHT / 2.0,
            };
            corners.insert(family.parent.table, corner);

            for (row, child) in family.children.iter().enumerate() {
                let corner = Point {
                    x: self.children_x,
                    y: top + row as f64 * ROW_HEIGHT,
                };
                corners.insert(child.table, corner);
            }

            top += family.height() + gap;
        }
    }
}
