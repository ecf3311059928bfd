//! The model as a picture. In SVG it has four columns: what hangs on hubs, the hubs, the links, what hangs on links.

use std::fmt::Write;

use super::html::Text;
use crate::model::{Element, Ident, Kind, Model};

const BOX: (f64, f64) = (230.0, 34.0);
const ROW: f64 = 40.0;
const COLUMNS: [f64; 4] = [0.0, 265.0, 640.0, 905.0];
/// Data Vault's usual colours.
const COLOURS: [(&str, &str); 5] = [
    ("hub", "#9cc3f0"),
    ("link", "#a5d9a0"),
    ("satellite", "#fde68a"),
    ("reference", "#d9d9de"),
    ("derived", "#e3cdf5"),
];

struct Node<'a> {
    table: &'a Ident,
    kind: &'static str,
    class: &'static str,
    /// The tables that it refers to, each with the role's name if that is not the hub's.
    parents: Vec<(&'a Ident, Option<&'a Ident>)>,
}

fn nodes(model: &Model) -> Vec<Node<'_>> {
    let class = |element: &Element| match element.kind {
        Kind::Hub | Kind::Reference => element.kind.name(),
        kind if kind.is_link() => "link",
        _ => "satellite",
    };
    let elements = model.elements.iter().map(|element| {
        let hubs =
            element.roles.iter().map(|role| (&role.hub.table, Some(&role.name).filter(|name| **name != role.hub.name)));
        Node {
            table: &element.table,
            kind: element.kind.name(),
            class: class(element),
            parents: element.parent.iter().map(|parent| (&parent.table, None)).chain(hubs).collect(),
        }
    });
    let derived = (model.dimensions.iter().map(|own| (&own.table, "dimension", &own.hub.table)))
        .chain(model.pits.iter().map(|own| (&own.table, "point-in-time table", &own.of.table)))
        .chain(model.bridges.iter().map(|own| (&own.table, "bridge", &own.start().hub.table)));
    elements
        .chain(derived.map(|(table, kind, parent)| Node {
            table,
            kind,
            class: "derived",
            parents: vec![(parent, None)],
        }))
        .collect()
}

pub fn mermaid(model: &Model) -> String {
    let (nodes, mut text) = (nodes(model), String::from("flowchart LR\n"));
    for Node { table, kind, class, .. } in &nodes {
        let _ = writeln!(text, "  {table}[\"{table}<br/>{kind}\"]:::{class}");
    }
    for (node, (parent, role)) in nodes.iter().flat_map(|node| node.parents.iter().map(move |parent| (node, parent))) {
        let _ = writeln!(
            text,
            "  {parent} ---{} {}",
            role.map_or(String::new(), |role| format!("|\"{role}\"|")),
            node.table
        );
    }
    COLOURS
        .iter()
        .fold(text, |text, (class, colour)| format!("{text}  classDef {class} fill:{colour},stroke:#555,color:#111\n"))
}

/// The top left corner of each node.
fn layout(nodes: &[Node]) -> Vec<(f64, f64)> {
    let of_class = |class: &str| (0..nodes.len()).filter(|&n| nodes[n].class == class).collect::<Vec<_>>();
    let refers =
        |child: usize, parent: usize| nodes[child].parents.iter().any(|(table, _)| *table == nodes[parent].table);
    let (mut hubs, mut links, mut places) = (of_class("hub"), of_class("link"), vec![(0.0, 0.0); nodes.len()]);
    // Each side moves to the mean height of its partners, which untangles the lines between them.
    for round in 0..8 {
        let (moving, fixed) = if round % 2 == 0 { (&mut hubs, &links) } else { (&mut links, &hubs) };
        moving.sort_by_cached_key(|&own| {
            let partners: Vec<usize> =
                (0..fixed.len()).filter(|&rank| refers(own, fixed[rank]) || refers(fixed[rank], own)).collect();
            (partners.iter().sum::<usize>() * 1000).checked_div(partners.len()).unwrap_or(usize::MAX)
        });
    }
    hubs.extend(of_class("reference"));
    let hanging =
        |parent: usize| (0..nodes.len()).filter(|&n| nodes[n].class != "link" && refers(n, parent)).collect::<Vec<_>>();
    let height = |side: &[usize]| side.iter().map(|&n| hanging(n).len().max(1) as f64 * ROW + 12.0).sum::<f64>();
    let tallest = height(&hubs).max(height(&links));
    for (side, own, outer) in [(&hubs, COLUMNS[1], COLUMNS[0]), (&links, COLUMNS[2], COLUMNS[3])] {
        let gap = (tallest - height(side)) / side.len().max(1) as f64;
        let mut top = gap / 2.0;
        for &n in side {
            let children = hanging(n);
            places[n] = (own, top + children.len().saturating_sub(1) as f64 * ROW / 2.0);
            children.iter().enumerate().for_each(|(row, &child)| places[child] = (outer, top + row as f64 * ROW));
            top += height(&[n]) + gap;
        }
    }
    places
}

pub fn svg(model: &Model) -> String {
    let nodes = nodes(model);
    let (places, (width, height), mut lines, mut boxes) = (layout(&nodes), BOX, String::new(), String::new());
    for (node, &(x, y)) in nodes.iter().zip(&places) {
        for (n, (parent, role)) in node.parents.iter().enumerate() {
            let (to_x, to_y) = nodes.iter().position(|other| other.table == *parent).map_or((x, y), |at| places[at]);
            let ((x1, x2), y1, y2) = (
                if to_x < x { (x, to_x + width) } else { (x + width, to_x) },
                y + height * (n + 1) as f64 / (node.parents.len() + 1) as f64,
                to_y + height / 2.0,
            );
            let (middle, title) = ((x1 + x2) / 2.0, Text(role.unwrap_or(parent)));
            let _ = write!(
                lines,
                r#"<path d="M{x1} {y1:.0}C{middle} {y1:.0} {middle} {y2:.0} {x2} {y2:.0}"><title>{title}</title></path>"#
            );
        }
        let colour = COLOURS.iter().find(|(class, _)| *class == node.class).map_or("", |(_, colour)| colour);
        let fit = if node.table.chars().count() > 30 {
            format!(r#" textLength="{}" lengthAdjust="spacingAndGlyphs""#, width - 16.0)
        } else {
            String::new()
        };
        let _ = write!(
            boxes,
            r#"<g transform="translate({x} {y:.0})"><rect width="{width}" height="{height}" rx="5" fill="{colour}"/><text x="8" y="15"{fit}>{}</text><text x="8" y="28" class="kind">{}</text></g>"#,
            Text(node.table),
            node.kind
        );
    }
    let bottom = places.iter().map(|(_, y)| y + height).fold(0.0, f64::max);
    format!(
        r#"<svg class="model" role="img" aria-label="The model" viewBox="-1 -1 {} {:.0}">{lines}{boxes}</svg>"#,
        COLUMNS[3] + width + 2.0,
        bottom + 2.0
    )
}
