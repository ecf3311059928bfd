//! Drafting a model from a database's catalog.
//!
//! A primary key becomes a hub with a satellite, and a foreign key a link with an effectivity
//! satellite. A table whose key is made of foreign keys is a link itself, and one with no key a
//! counter link.

use std::collections::HashMap;
use std::path::Path;

use super::names::{free_name, personal_remark, singular, thing};
use super::text::{Draft, DraftColumn, Sections, constant_key, yaml_list};
use crate::error::{Error, Result, list, replace_password};
use crate::source::pattern::Variables;
use crate::source::sample::is_named_as_amount;
use crate::source::server::{self, CatalogColumn, CatalogTable, ForeignKey, Snapshots};
use crate::value::Type;
use crate::value::json::yaml_text;
use crate::vault::Options;

const INTRODUCTION: &str =
    "A draft from a database's catalog. Each run reads all tables in one snapshot.";
const PASSWORD_VARIABLE: &str = "SOURCE_PASSWORD";

/// Drafts a model with a source for each table of a PostgreSQL or MySQL database.
///
/// `place` is as for [`from_samples`](super::from_samples). A password in `connection` becomes a
/// variable. Of the `options`, only `lock_timeout` counts.
pub fn from_database(
    connection: &str,
    place: impl AsRef<Path>,
    options: &Options,
) -> Result<Draft> {
    let filled = Variables::default().fill_connection(connection)?;
    let mut catalog =
        Snapshots::new(None, options.lock_timeout).with(Some(&filled), server::tables)?;
    let left_out = Vec::from_iter(catalog.iter().filter_map(closed_remark));
    catalog.retain(|table| !table.columns.is_empty());
    if catalog.is_empty() {
        return Err(Error::usage(
            "this login can read no table there; name the database in --from, and check the grants",
        ));
    }

    let mut drafter = Drafter::default();
    drafter.sections.leave_out(left_out);
    let written = without_password(connection);
    if written != connection {
        drafter.sections.notes.push(format!(
            "the model has no password; set {PASSWORD_VARIABLE} before you run it"
        ));
    }

    // All hubs come first, because a foreign key may refer to a later table.
    let mut tables = drafter.name_tables(&catalog);
    for table in &mut tables {
        drafter.add_hub(table);
    }
    for (position, table) in tables.iter_mut().enumerate() {
        drafter.add_rows(table);

        // The first source has the connection under a YAML anchor, and the others refer to it.
        let connection = if position == 0 {
            format!("&database {}", yaml_text(&written))
        } else {
            "*database".into()
        };
        let settings = [
            format!("connection: {connection}"),
            format!("query: {}", yaml_text(&query(table.catalog))),
            "delivery: snapshot".into(),
        ];
        drafter
            .sections
            .add_source(&table.name, &settings, &table.columns);
    }

    drafter.sections.write(place.as_ref(), INTRODUCTION)
}

/// The connection as the model has it: with a variable in the place of a password that is spelled out.
fn without_password(connection: &str) -> String {
    let has_variable = |text: &str| text.contains("${");
    let password_is_variable =
        has_variable(connection) && !has_variable(&replace_password(connection, ""));

    if password_is_variable {
        connection.into()
    } else {
        replace_password(connection, &format!("${{{PASSWORD_VARIABLE}}}"))
    }
}

/// Tells the user what the login may not read of a table, if anything.
fn closed_remark(table: &CatalogTable) -> Option<String> {
    let what = match (&table.closed_columns[..], &table.columns[..]) {
        ([], _) => return None,
        (_, []) => table.quoted.clone(),
        (closed, _) => format!("{} of {}", list(closed), table.quoted),
    };
    Some(format!(
        "the draft leaves out {what}, which this login may not read"
    ))
}

fn query(table: &CatalogTable) -> String {
    let columns = if table.needs_column_list {
        list(table.columns.iter().map(|column| &column.quoted))
    } else {
        "*".into()
    };
    format!("select {columns} from {}", table.quoted)
}

/// A table, under the model's names.
struct Table<'a> {
    catalog: &'a CatalogTable,
    name: String,
    /// The catalog's columns in their order, and then the derived ones.
    columns: Vec<DraftColumn>,
}

struct Hub {
    name: String,
    /// The key's columns, as the catalog names them.
    key: Vec<String>,
    /// The parts of the key that are put in upper case. A key has such parts if letter case counts in
    /// only some of its texts, because `ignore_case` would apply to all of them.
    folded: Vec<String>,
}

/// A foreign key that refers to a hub's key.
struct Role {
    name: String,
    hub: String,
    columns: Vec<String>,
}

#[derive(Default)]
struct Drafter {
    sections: Sections,
    /// Each table's hub, under the table's quoted name.
    hubs: HashMap<String, Hub>,
    /// The names of all hubs and links. No two may be equal, because each also names a hash key.
    taken_names: Vec<String>,
}

impl Table<'_> {
    fn column(&self, catalog_name: &str) -> Option<String> {
        let position = self
            .catalog
            .columns
            .iter()
            .position(|column| column.name == catalog_name)?;

        Some(self.columns[position].name.clone())
    }

    /// The model's column for a part of a hub's key, which `catalog_name` holds here.
    fn key_column(&mut self, catalog_name: &str, is_folded: bool) -> Option<String> {
        let name = self.column(catalog_name)?;
        if !is_folded {
            return Some(name);
        }

        let settings = vec![format!("upper: {name}")];
        if let Some(derived) = self
            .columns
            .iter()
            .find(|column| column.settings == settings)
        {
            return Some(derived.name.clone());
        }
        let is_taken = |name: &str| self.columns.iter().any(|column| column.name == name);
        let derived = free_name(&format!("{name}_upper"), is_taken);
        self.columns.push(DraftColumn {
            name: derived.clone(),
            ty: Type::Text,
            settings,
            remark: Some("letter case does not count in this part of the key".into()),
        });
        Some(derived)
    }

    fn key_of(&mut self, hub: &Hub) -> Vec<String> {
        let parts = hub.key.iter();
        parts
            .filter_map(|part| self.key_column(part, hub.folded.contains(part)))
            .collect()
    }

    fn columns_besides(&self, key: &[String], roles: &[Role]) -> Vec<&String> {
        let names = self.columns.iter().map(|column| &column.name);

        names
            .filter(|name| {
                !key.contains(name) && roles.iter().all(|role| !role.columns.contains(name))
            })
            .collect()
    }
}

/// Such as `film_actor`: each of its foreign keys is a part of its primary key, and nothing else is.
fn is_relationship(table: &CatalogTable) -> bool {
    let mut referring: Vec<&String> = table
        .foreign_keys
        .iter()
        .flat_map(|key| key.columns.iter().map(|(column, _)| column))
        .collect();
    let mut key: Vec<&String> = table.primary_key.iter().collect();

    referring.sort();
    key.sort();
    table.foreign_keys.len() > 1 && referring == key
}

impl Drafter {
    fn name_tables<'a>(&mut self, catalog: &'a [CatalogTable]) -> Vec<Table<'a>> {
        let mut tables: Vec<Table> = Vec::new();

        for table in catalog {
            let name = free_name(&table.name, |name| {
                tables.iter().any(|drafted| drafted.name == name)
            });

            // A counter link has its table's very name.
            if table.primary_key.is_empty() {
                self.taken_names.push(name.clone());
            }
            tables.push(Table {
                catalog: table,
                name,
                columns: columns(table),
            });
        }

        tables
    }

    fn take_name(&mut self, wanted: &str) -> String {
        let name = free_name(wanted, |name| {
            self.taken_names.iter().any(|taken| taken == name)
        });

        self.taken_names.push(name.clone());
        name
    }

    fn add_hub(&mut self, table: &mut Table) {
        if table.catalog.primary_key.is_empty() || is_relationship(table.catalog) {
            return;
        }

        let name = self.take_name(&singular(&table.name));
        let key = table.catalog.primary_key.clone();
        let is_text_part =
            |column: &&CatalogColumn| column.ty == Type::Text && key.contains(&column.name);
        let text_parts = table.catalog.columns.iter().filter(is_text_part);

        // Where letter case does not count, a foreign key may spell its parent's key in another.
        let caseless = text_parts.clone().filter(|column| column.ignores_case);
        let mut folded: Vec<String> = caseless.map(|column| column.name.clone()).collect();
        let ignores_case = !folded.is_empty() && folded.len() == text_parts.count();
        if ignores_case {
            folded.clear();
        }

        let hub = Hub { name, key, folded };
        let line = format!("{}: {{ key: {}", hub.name, yaml_list(table.key_of(&hub)));
        self.sections.hubs.push(if ignores_case {
            format!("{line}, ignore_case: true }}  # as its collation does; but accents count here")
        } else {
            format!("{line} }}")
        });
        self.hubs.insert(table.catalog.quoted.clone(), hub);
    }

    fn add_rows(&mut self, table: &mut Table) {
        let hub = self.hubs.get(&table.catalog.quoted);
        let hub_name = hub.map(|hub| hub.name.clone());
        let reserved_name = hub_name.clone().unwrap_or_else(|| table.name.clone());
        let roles = self.roles(table, &reserved_name);
        let refers_only_to_hubs = roles.len() == table.catalog.foreign_keys.len();

        if let Some(hub) = hub_name {
            self.add_details(table, &hub, &roles);
        } else if refers_only_to_hubs && is_relationship(table.catalog) {
            let link = self.take_name(&table.name);
            self.sections.links.push(format!(
                "{link}: {{ hubs: {} }}",
                yaml_list(roles.iter().map(Role::written))
            ));
            self.add_satellite(
                &format!("{link}_status"),
                &link,
                table,
                &table.columns_besides(&[], &roles),
            );
        } else {
            self.add_counter_link(table, &roles);
        }
    }

    fn add_details(&mut self, table: &mut Table, hub: &str, roles: &[Role]) {
        let key = table.key_of(&self.hubs[&table.catalog.quoted]);
        self.add_satellite(
            &format!("{hub}_details"),
            hub,
            table,
            &table.columns_besides(&key, roles),
        );

        for role in roles {
            let link = self.take_name(&format!("{hub}_{}", role.name));
            self.sections
                .links
                .push(format!("{link}: {{ hubs: [{hub}, {}] }}", role.written()));
            self.add_satellite(&format!("{link}_status"), &link, table, &[]);
        }

        for column in table
            .columns
            .iter_mut()
            .filter(|column| !key.contains(&column.name))
        {
            column.remark = personal_remark(&column.name, hub);
        }
    }

    fn add_satellite(&mut self, name: &str, parent: &str, table: &Table, columns: &[&String]) {
        let columns = if columns.is_empty() {
            String::new()
        } else {
            format!(", columns: {}", yaml_list(columns))
        };

        self.sections.satellites.push(format!(
            "{name}: {{ of: {parent}, from: {}{columns} }}",
            table.name
        ));
    }

    fn add_counter_link(&mut self, table: &mut Table, roles: &[Role]) {
        let name = table.name.clone();
        let columns = yaml_list(table.columns_besides(&[], roles));

        let is_amount = |column: &&DraftColumn| {
            column.ty.is_number()
                && is_named_as_amount(&column.name)
                && roles
                    .iter()
                    .all(|role| !role.columns.contains(&column.name))
        };
        let amounts = table.columns.iter().filter(is_amount);
        let measures = list(amounts.map(|column| format!("{0}: {0}", column.name)));

        let mut hubs: Vec<String> = roles.iter().map(Role::written).collect();
        if hubs.is_empty() {
            let key = constant_key(&name, &mut table.columns);
            let hub = self.take_name(&format!("{name}_key"));
            self.sections.hubs.push(format!("{hub}: {{ key: {key} }}"));
            hubs.push(hub);
        }

        self.sections.links.extend([
            "# The table has no primary key, so a counter link keeps how often each row stands."
                .into(),
            format!(
                "{name}: {{ kind: counter, from: {name}, hubs: {}, columns: {columns}, measures: \
                 {{ {measures} }} }}",
                yaml_list(hubs)
            ),
        ]);
    }

    /// A role for each foreign key that refers to a hub's key. Any other foreign key stays plain columns.
    /// No role gets the `reserved_name`, which is that of the table's hub or link.
    fn roles(&self, table: &mut Table, reserved_name: &str) -> Vec<Role> {
        let mut roles: Vec<Role> = Vec::new();

        for key in &table.catalog.foreign_keys {
            let Some((hub, columns)) = self.target_of(table, key) else {
                continue;
            };

            let wanted = match &columns[..] {
                [column] => thing(&hub.name, column),
                _ => hub.name.clone(),
            };
            let name = free_name(&wanted, |name| {
                name == reserved_name || roles.iter().any(|role| role.name == name)
            });
            roles.push(Role {
                name,
                hub: hub.name.clone(),
                columns,
            });
        }

        roles
    }

    /// The hub that a foreign key refers to, and its columns in the order of that hub's key.
    fn target_of(&self, table: &mut Table, key: &ForeignKey) -> Option<(&Hub, Vec<String>)> {
        let hub = self.hubs.get(&key.target)?;
        let referring = |part: &String| {
            let (column, _) = key.columns.iter().find(|(_, target)| target == part)?;
            table.key_column(column, hub.folded.contains(part))
        };

        Some((hub, hub.key.iter().map(referring).collect::<Option<_>>()?))
    }
}

impl Role {
    fn written(&self) -> String {
        let Role { name, hub, columns } = self;
        let alias = if name == hub {
            String::new()
        } else {
            format!(", as: {name}")
        };

        format!(
            "{{ hub: {hub}{alias}, key: {}, optional: true }}",
            yaml_list(columns)
        )
    }
}

fn columns(table: &CatalogTable) -> Vec<DraftColumn> {
    let mut columns: Vec<DraftColumn> = Vec::new();

    for column in &table.columns {
        let name = free_name(&column.name, |name| {
            columns.iter().any(|drafted| drafted.name == name)
        });

        // A name finds any column that differs from it only in case and punctuation.
        let letters = |name: &str| {
            name.to_lowercase()
                .replace(|character: char| !character.is_alphanumeric(), "")
        };
        let is_found_by_name = |other: &&CatalogColumn| letters(&other.name) == letters(&name);
        let is_alone = table.columns.iter().filter(is_found_by_name).count() == 1;

        let mut settings = Vec::new();
        if name != column.name || !is_alone {
            settings.push(format!("header: {}", yaml_text(&column.name)));
        }
        if let Some(value) = &column.null_value {
            settings.push(format!("null_values: {}", yaml_text(value)));
        }

        columns.push(DraftColumn {
            name,
            ty: column.ty,
            settings,
            remark: None,
        });
    }

    columns
}
