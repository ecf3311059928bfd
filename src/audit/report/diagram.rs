//! The boxes and lines of the page's diagram.

use super::graph::{Node, nodes};
use super::layout::{self, BOX_HEIGHT, BOX_WIDTH, Point};
use crate::model::Model;

/// A longer name is squeezed to fit its box.
const LONGEST_PLAIN_NAME: usize = 30;
const TEXT_MARGIN: f64 = 8.0;

/// Room around the boxes for their outlines.
const BORDER: f64 = 1.0;

pub struct Diagram<'a> {
    pub width: f64,
    pub height: f64,
    pub lines: Vec<Line<'a>>,
    pub boxes: Vec<TableBox<'a>>,
}

/// A curve from a table to one that it refers to.
pub struct Line<'a> {
    /// In SVG's path syntax: <https://www.w3.org/TR/SVG11/paths.html#PathData>.
    pub path: String,
    pub title: &'a str,
}

pub struct TableBox<'a> {
    pub table: &'a str,
    pub kind: &'static str,
    pub colour: &'static str,
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    /// The width that the table's name is squeezed to, if it is too long.
    pub text_width: Option<f64>,
}

impl<'a> Diagram<'a> {
    pub fn of(model: &'a Model) -> Self {
        let nodes = nodes(model);
        let corners = layout::corners(&nodes);

        let mut lines = Vec::new();
        let mut boxes = Vec::new();
        for node in &nodes {
            let corner = corners[node.table];
            boxes.push(TableBox::new(node, corner));

            // A link's lines leave its box at even distances.
            let gaps = (node.parents.len() + 1) as f64;
            for (number, parent) in (1..).zip(&node.parents) {
                let offset = BOX_HEIGHT * f64::from(number) / gaps;
                lines.push(Line {
                    path: curve(corner, offset, corners[parent.table]),
                    title: parent.role.unwrap_or(parent.table),
                });
            }
        }

        let bottoms = corners.values().map(|corner| corner.y + BOX_HEIGHT);
        let bottom = bottoms.fold(0.0, f64::max);
        Diagram {
            width: layout::WIDTH + 2.0 * BORDER,
            height: (bottom + 2.0 * BORDER).round_ties_even(),
            lines,
            boxes,
        }
    }
}

impl<'a> TableBox<'a> {
    fn new(node: &Node<'a>, corner: Point) -> Self {
        let is_too_long = node.table.chars().count() > LONGEST_PLAIN_NAME;

        TableBox {
            table: node.table,
            kind: node.kind,
            colour: node.class.colour(),
            x: corner.x,
            y: corner.y.round_ties_even(),
            width: BOX_WIDTH,
            height: BOX_HEIGHT,
            text_width: is_too_long.then_some(BOX_WIDTH - 2.0 * TEXT_MARGIN),
        }
    }
}

/// Joins the facing edges of two boxes: from `offset` below the child's top to the parent's middle.
fn curve(child: Point, offset: f64, parent: Point) -> String {
    let mut start_x = child.x;
    let mut end_x = parent.x;
    if parent.x < child.x {
        end_x += BOX_WIDTH;
    } else {
        start_x += BOX_WIDTH;
    }

    let middle_x = (start_x + end_x) / 2.0;
    let start_y = (child.y + offset).round_ties_even();
    let end_y = (parent.y + BOX_HEIGHT / 2.0).round_ties_even();

    format!("M{start_x} {start_y}C{middle_x} {start_y} {middle_x} {end_y} {end_x} {end_y}")
}
