//! The two small models that most tests start from.

use super::world::World;

/// Sales as a counter link.
pub const SALES: &str = "
sources:
  pos: { delivery: snapshot, files: 'pos_{ldts}.csv', \
      columns: { c: text, p: text, price: 'numeric(12,2)' } }
hubs: { customer: { key: c }, product: { key: p } }
links:
  sale: { kind: counter, from: pos, hubs: [customer, product], columns: [price] }
";

/// A key with a value, as an end-dated satellite.
pub const THINGS: &str = "
sources:
  src: { delivery: snapshot, columns: { k: text, v: text } }
hubs: { thing: { key: k } }
satellites:
  thing: { of: thing, from: src, columns: [v], end_date: true }
";

/// [`THINGS`], with some parts changed. Each part is YAML.
pub struct Things<'a> {
    delivery: &'a str,
    settings: String,
    columns: &'a str,
    hub: &'a str,
    satellite: &'a str,
}

impl Default for Things<'_> {
    fn default() -> Self {
        Things {
            delivery: "snapshot",
            settings: String::new(),
            columns: "k: text, v: text",
            hub: "key: k",
            satellite: "columns: [v], end_date: true",
        }
    }
}

impl<'a> Things<'a> {
    pub fn delivery(self, delivery: &'a str) -> Self {
        Things { delivery, ..self }
    }

    /// Adds a key to the source, such as `order_by: at`.
    pub fn setting(mut self, setting: &str) -> Self {
        self.settings += &format!("{setting}, ");
        self
    }

    /// All of the source's columns.
    pub fn columns(self, columns: &'a str) -> Self {
        Things { columns, ..self }
    }

    pub fn hub(self, hub: &'a str) -> Self {
        Things { hub, ..self }
    }

    /// The satellite's keys, besides `of` and `from`.
    pub fn satellite(self, satellite: &'a str) -> Self {
        Things { satellite, ..self }
    }

    pub fn yaml(self) -> String {
        let Things {
            delivery,
            settings,
            columns,
            hub,
            satellite,
        } = self;

        format!(
            "
sources:
  src: {{ {settings}delivery: {delivery}, columns: {{ {columns} }} }}
hubs: {{ thing: {{ {hub} }} }}
satellites:
  thing: {{ of: thing, from: src, {satellite} }}
"
        )
    }

    pub fn world(self) -> World {
        World::new(&self.yaml())
    }
}

/// [`SALES`], with some parts changed. Each part is YAML.
pub struct Sales<'a> {
    settings: String,
    columns: &'a str,
    link: &'a str,
}

impl Default for Sales<'_> {
    fn default() -> Self {
        Sales {
            settings: String::new(),
            columns: "c: text, p: text, price: 'numeric(12,2)'",
            link: "kind: counter, columns: [price]",
        }
    }
}

impl<'a> Sales<'a> {
    /// Adds a key to the source, such as `scope: [p]`.
    pub fn setting(mut self, setting: &str) -> Self {
        self.settings += &format!("{setting}, ");
        self
    }

    /// All of the source's columns.
    pub fn columns(self, columns: &'a str) -> Self {
        Sales { columns, ..self }
    }

    /// The link's keys, besides `from` and `hubs`.
    pub fn link(self, link: &'a str) -> Self {
        Sales { link, ..self }
    }

    pub fn yaml(self) -> String {
        let Sales {
            settings,
            columns,
            link,
        } = self;

        format!(
            "
sources:
  pos: {{ {settings}delivery: snapshot, files: 'pos_{{ldts}}.csv', columns: {{ {columns} }} }}
hubs: {{ customer: {{ key: c }}, product: {{ key: p }} }}
links:
  sale: {{ from: pos, hubs: [customer, product], {link} }}
"
        )
    }

    pub fn world(self) -> World {
        World::new(&self.yaml())
    }
}
