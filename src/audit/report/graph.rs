//! The model's tables, and which refers to which. Both diagrams are drawn from this.

use crate::model::{Element, Ident, Model};

/// A table.
pub struct Node<'a> {
    pub table: &'a Ident,
    /// What it is, in words.
    pub kind: &'static str,
    pub class: Class,
    pub parents: Vec<Edge<'a>>,
}

/// A reference from one table to another.
pub struct Edge<'a> {
    pub table: &'a Ident,
    /// The name of the link's role, if that is not the hub's own.
    pub role: Option<&'a Ident>,
}

/// Tables of one class have one colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Hub,
    Link,
    Satellite,
    Reference,
    Derived,
}

impl Class {
    pub const ALL: [Class; 5] = [
        Class::Hub,
        Class::Link,
        Class::Satellite,
        Class::Reference,
        Class::Derived,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Class::Hub => "hub",
            Class::Link => "link",
            Class::Satellite => "satellite",
            Class::Reference => "reference",
            Class::Derived => "derived",
        }
    }

    /// Data Vault's usual colours.
    pub fn colour(self) -> &'static str {
        match self {
            Class::Hub => "#9cc3f0",
            Class::Link => "#a5d9a0",
            Class::Satellite => "#fde68a",
            Class::Reference => "#d9d9de",
            Class::Derived => "#e3cdf5",
        }
    }

    fn of(element: &Element) -> Class {
        if element.is_hub() {
            Class::Hub
        } else if element.is_link() {
            Class::Link
        } else if element.parent().is_some() {
            Class::Satellite
        } else {
            Class::Reference
        }
    }
}

pub fn nodes(model: &Model) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();

    for element in &model.elements {
        nodes.push(Node::of_element(element));
    }
    for dimension in &model.dimensions {
        nodes.push(Node::derived(&dimension.table, "dimension", &dimension.hub));
    }
    for pit in &model.pits {
        nodes.push(Node::derived(&pit.table, "point-in-time table", &pit.of));
    }
    for bridge in &model.bridges {
        nodes.push(Node::derived(&bridge.table, "bridge", &bridge.start().hub));
    }
    for summary in &model.summaries {
        nodes.push(Node::derived(&summary.table, "summary", &summary.link));
    }

    nodes
}

impl<'a> Node<'a> {
    pub fn refers_to(&self, other: &Node) -> bool {
        self.parents.iter().any(|edge| edge.table == other.table)
    }

    fn of_element(element: &'a Element) -> Self {
        let mut parents = Vec::new();

        if let Some(parent) = element.parent() {
            parents.push(Edge::to(parent));
        }
        for role in element.roles() {
            let mut edge = Edge::to(&role.hub);
            if role.name != role.hub.name {
                edge.role = Some(&role.name);
            }
            parents.push(edge);
        }

        Node {
            table: &element.table,
            kind: element.traits().name,
            class: Class::of(element),
            parents,
        }
    }

    fn derived(table: &'a Ident, kind: &'static str, parent: &'a Element) -> Self {
        Node {
            table,
            kind,
            class: Class::Derived,
            parents: vec![Edge::to(parent)],
        }
    }
}

impl<'a> Edge<'a> {
    fn to(parent: &'a Element) -> Self {
        Edge {
            table: &parent.table,
            role: None,
        }
    }
}
