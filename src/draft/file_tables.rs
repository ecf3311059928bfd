//! The hubs, links and satellites for some sampled sources.
//!
//! A file with amounts, or with no key, gets a counter link: a satellite would keep a double posting
//! once. Any other gets a hub and a satellite. Files share a hub where their identifiers are named alike.

use super::file_source::FileSource;
use super::names::{free_name, personal_remark, singular, thing};
use super::settings::Kind;
use super::text::{DraftColumn, Sections, constant_key, yaml_list};
use crate::error::{Error, Result, list};
use crate::source::sample::Meaning;
use crate::value::Type;

/// Further identifiers stay columns of the link. Each hub costs a load some time.
const MOST_HUBS_OF_A_LINK: usize = 6;

/// How many of a sample's possible keys a comment offers.
const KEYS_OFFERED: usize = 5;

struct Hub {
    name: String,
    key: Vec<String>,
}

#[derive(Default)]
struct Tables {
    sections: Sections,
    hubs: Vec<Hub>,
    /// No hub may have a link's name, because both name their hash keys after themselves.
    link_names: Vec<String>,
}

pub fn sections(mut sources: Vec<FileSource>, kind: Option<Kind>) -> Result<Sections> {
    agree_on_types(&mut sources);

    let mut tables = Tables::default();
    let mut with_kinds = Vec::new();
    for source in sources {
        let kind = kind.unwrap_or(suitable_kind(&source));
        if kind == Kind::Counter {
            tables.link_names.push(source.name.clone());
        }
        with_kinds.push((source, kind));
    }

    // Satellites come first, so that their columns name the hubs' keys. A satellite's source must
    // have its hub's very columns, while a link can map other columns to them.
    for (source, kind) in &mut with_kinds {
        if *kind == Kind::Satellite {
            tables.add_satellite(source)?;
        }
    }
    for (source, kind) in &mut with_kinds {
        if *kind == Kind::Counter {
            tables.add_counter_link(source);
        }
    }

    let mut sections = tables.sections;
    for (mut source, kind) in with_kinds {
        // `delivery` goes below the first line, which is `files`.
        let delivery = delivery_lines(&source, kind);
        source.settings.splice(1..1, delivery);
        sections.add_source(&source.name, &source.settings, &source.columns);
        sections.notes.extend(source.notes);
    }
    Ok(sections)
}

fn delivery_lines(source: &FileSource, kind: Kind) -> [String; 3] {
    let date = source.columns.iter().find(|column| column.ty.has_date());
    let other_way = match kind {
        Kind::Satellite => "# If a file has only changes, write delta.".into(),
        Kind::Counter => format!(
            "# If each file has its own month, add `window: {{ column: {}, each: month }}`.",
            date.map_or("ITS_DATE", |date| &date.name)
        ),
    };
    [
        "# snapshot: a file is all that exists, and what it lacks is gone.".into(),
        other_way,
        "delivery: snapshot".into(),
    ]
}

fn suitable_kind(source: &FileSource) -> Kind {
    if source.meanings.contains(&Meaning::Amount) || source.keys.is_empty() {
        Kind::Counter
    } else {
        Kind::Satellite
    }
}

fn columns_that_are(source: &FileSource, meaning: Meaning) -> impl Iterator<Item = &DraftColumn> {
    let columns = source.columns.iter().zip(&source.meanings);

    columns
        .filter(move |(_, column_meaning)| **column_meaning == meaning)
        .map(|(column, _)| column)
}

/// The source's columns that are no part of the key, as a YAML list.
fn columns_besides(source: &FileSource, key: &[String]) -> String {
    let names = source.columns.iter().map(|column| &column.name);
    yaml_list(names.filter(|name| !key.contains(name)))
}

/// An identifier that is a number in one file and text in another is text in both.
fn agree_on_types(sources: &mut [FileSource]) {
    let mut identifiers = Vec::new();
    for source in sources.iter() {
        identifiers.extend(
            columns_that_are(source, Meaning::Identifier)
                .map(|column| (thing(&source.name, &column.name), column.ty)),
        );
    }

    for source in sources {
        for (column, &meaning) in source.columns.iter_mut().zip(&source.meanings) {
            let thing = thing(&source.name, &column.name);

            if meaning == Meaning::Identifier
                && identifiers
                    .iter()
                    .any(|(other, ty)| *other == thing && *ty != column.ty)
            {
                column.ty = Type::Text;
            }
        }
    }
}

impl Tables {
    /// The hub of this thing that `fits`, or else a new one with this key.
    fn hub(&mut self, thing: &str, key: &[String], fits: impl Fn(&Hub) -> bool) -> &Hub {
        let is_link = self.link_names.iter().any(|link_name| link_name == thing);
        let wanted = if is_link {
            format!("{thing}_key")
        } else {
            thing.into()
        };
        if let Some(position) = self
            .hubs
            .iter()
            .position(|hub| hub.name == wanted && fits(hub))
        {
            return &self.hubs[position];
        }

        let is_taken = |name: &str| {
            self.hubs.iter().any(|hub| hub.name == name)
                || self.link_names.iter().any(|link_name| link_name == name)
        };
        let name = free_name(&wanted, is_taken);
        self.sections
            .hubs
            .push(format!("{name}: {{ key: {} }}", yaml_list(key)));
        self.hubs.push_mut(Hub {
            name,
            key: key.to_vec(),
        })
    }

    fn add_satellite(&mut self, source: &mut FileSource) -> Result<()> {
        let name = &source.name;
        let Some(key) = source.keys.first() else {
            return Err(Error::unreadable(format!(
                "{name}: no identifier, and no pair of them, is unique in the sample, so a satellite has no \
                 key; give --kind counter"
            )));
        };

        let thing = match &key[..] {
            [column] => thing(name, column),
            _ => singular(name),
        };
        let hub = self.hub(&thing, key, |hub| hub.key == *key).name.clone();

        let offered = source.keys.iter().take(KEYS_OFFERED).map(yaml_list);
        let payload = columns_besides(source, key);
        self.sections.satellites.extend([
            format!(
                "# Unique in the sample: {}. If a key can repeat, draft again with --kind counter.",
                list(offered)
            ),
            format!("{name}_details: {{ of: {hub}, from: {name}, columns: {payload} }}"),
        ]);

        suggest_personal(&mut source.columns, key, &hub);
        Ok(())
    }

    fn add_counter_link(&mut self, source: &mut FileSource) {
        let mut keys: Vec<String> = columns_that_are(source, Meaning::Identifier)
            .take(MOST_HUBS_OF_A_LINK)
            .map(|column| column.name.clone())
            .collect();
        let payload = columns_besides(source, &keys);
        if keys.is_empty() {
            keys.push(constant_key(&source.name, &mut source.columns));
        }

        let name = &source.name;
        let mut lines = vec![
            "# A counter link keeps how often each row stands, so a double posting counts twice."
                .into(),
            format!("{name}:"),
            "  kind: counter".into(),
            format!("  from: {name}"),
            "  hubs:".into(),
        ];
        lines.extend(
            self.roles(source, &keys)
                .iter()
                .map(|role| format!("    - {role}")),
        );
        lines.push(format!("  columns: {payload}"));
        lines.extend(reporting(source).iter().map(|line| format!("  {line}")));

        self.sections.links.extend(lines);

        // With several hubs, only the user knows which of them a personal value belongs to.
        let hub = self
            .hubs
            .iter()
            .find(|hub| keys.len() == 1 && hub.key == keys);
        suggest_personal(
            &mut source.columns,
            &keys,
            hub.map_or("HUB", |hub| &hub.name),
        );
    }

    /// The link's roles as YAML. Each is optional, since tomorrow's file may leave an identifier empty.
    fn roles(&mut self, source: &FileSource, keys: &[String]) -> Vec<String> {
        let mut used: Vec<String> = Vec::new();
        let mut roles = Vec::new();

        for column in keys {
            let key = std::slice::from_ref(column);
            let is_free = |hub: &Hub| hub.key.len() == 1 && !used.contains(&hub.name);
            let hub = self.hub(&thing(&source.name, column), key, is_free);

            let mapping = if hub.key == key {
                String::new()
            } else {
                format!(", key: {column}")
            };
            roles.push(format!("{{ hub: {}{mapping}, optional: true }}", hub.name));
            used.push(hub.name.clone());
        }

        roles
    }
}

fn suggest_personal(columns: &mut [DraftColumn], key: &[String], hub: &str) {
    for column in columns
        .iter_mut()
        .filter(|column| column.remark.is_none() && !key.contains(&column.name))
    {
        column.remark = personal_remark(&column.name, hub);
    }
}

/// A counter link's lines for `measures` and `period`.
fn reporting(source: &FileSource) -> Vec<String> {
    let amounts: Vec<&str> = columns_that_are(source, Meaning::Amount)
        .map(|column| column.name.as_str())
        .collect();
    let mut measures: Vec<String> = amounts
        .iter()
        .map(|name| format!("{name}: {name}"))
        .collect();

    if amounts.contains(&"debit")
        && amounts.contains(&"credit")
        && source.columns.iter().all(|column| column.name != "amount")
    {
        measures.insert(0, "amount: debit - credit".into());
    }

    let mut lines = Vec::new();
    if !measures.is_empty() {
        lines.push(format!(
            "measures: {{ {} }}  # what `balance` sums; remove any that do not add up",
            list(measures)
        ));
    }
    if let Some(date) = source.columns.iter().find(|column| column.ty.has_date()) {
        lines.push(format!(
            "period: {}  # the business date, by which `close` goes",
            date.name
        ));
    }
    lines
}
