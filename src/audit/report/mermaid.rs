//! The model as a Mermaid flowchart: <https://mermaid.js.org/syntax/flowchart.html>.

use super::graph::{Class, Node, nodes};
use crate::model::Model;

pub fn mermaid(model: &Model) -> String {
    let nodes = nodes(model);
    let mut text = String::from("flowchart LR\n");

    for node in &nodes {
        let Node { table, kind, .. } = node;
        let class = node.class.name();
        text += &format!("  {table}[\"{table}<br/>{kind}\"]:::{class}\n");
    }

    for node in &nodes {
        for parent in &node.parents {
            let label = match parent.role {
                Some(role) => format!("|\"{role}\"|"),
                None => String::new(),
            };
            text += &format!("  {} ---{label} {}\n", parent.table, node.table);
        }
    }

    for class in Class::ALL {
        let name = class.name();
        let colour = class.colour();
        text += &format!("  classDef {name} fill:{colour},stroke:#555,color:#111\n");
    }

    text
}
