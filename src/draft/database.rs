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
use crate::source::server::{self, CatalogTable, ForeignKey, Snapshots};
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
    let catalog = Snapshots::new(None, options.lock_timeout).with(Some(&filled), server::tables)?;
    if catalog.is_empty() {
        return Err(Error::usage(
            "this login can read no table there; name the database in --from, and check the grants",
        ));
    }

    let mut drafter = Drafter::default();
    let has_variable = |text: &str| text.contains("${");
    let password_is_variable =
        has_variable(connection) && !has_variable(&replace_password(connection, ""));
    let written = if password_is_variable {
        connection.into()
    } else {
        replace_password(connection, &format!("${{{PASSWORD_VARIABLE}}}"))
    };
    if written != connection {
        drafter.sections.notes.push(format!(
            "the model has no password; set {PASSWORD_VARIABLE} before you run it"
        ));
    }

    let mut tables = drafter.name_tables(&catalog);
    for table in &tables {
        drafter.add_hub(table);
    }
    for (position, table) in tables.iter_mut().enumerate() {
        drafter.add_rows(table);

        let connection = if position == 0 {
            format!("&database {}", yaml_text(&written))
        } else {
            "*database".into()
        };
        let settings = [
            format!("connection: {connection}"),
            format!(
                "query: {}",
                yaml_text(&format!("select * from {}", table.catalog.quoted))
            ),
            "delivery: snapshot".into(),
        ];
        drafter
            .sections
            .add_source(&table.name, &settings, &table.columns);
    }

    drafter.sections.write(place.as_ref(), INTRODUCTION)
}

/// A table, under the model's names.
struct Table<'a> {
    catalog: &'a CatalogTable,
    name: String,
    /// One for each of the catalog's.
    columns: Vec<DraftColumn>,
}

struct Hub {
    name: String,
    /// In the catalog's names.
    key: Vec<String>,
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
    /// By their tables, as a query writes those.
    hubs: HashMap<String, Hub>,
    /// Hubs and links name their hash keys alike, and so share no name.
    taken_names: Vec<String>,
}

impl Table<'_> {
    fn column(&self, catalog_name: &str) -> Option<String> {
        let position = self
            .catalog
            .columns
            .iter()
            .position(|own| own.name == catalog_name)?;

        Some(self.columns[position].name.clone())
    }

    fn primary_key(&self) -> Vec<String> {
        self.catalog
            .primary_key
            .iter()
            .filter_map(|name| self.column(name))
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
        .flat_map(|key| key.columns.iter().map(|(own, _)| own))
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
                tables.iter().any(|own| own.name == name)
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
            self.taken_names.iter().any(|own| own == name)
        });

        self.taken_names.push(name.clone());
        name
    }

    fn add_hub(&mut self, table: &Table) {
        if table.catalog.primary_key.is_empty() || is_relationship(table.catalog) {
            return;
        }

        let name = self.take_name(&singular(&table.name));
        let key = yaml_list(table.primary_key());
        let mut key_columns = table
            .catalog
            .columns
            .iter()
            .filter(|own| table.catalog.primary_key.contains(&own.name));

        // There, a foreign key may spell its parent's key in another case.
        self.sections
            .hubs
            .push(if key_columns.any(|own| own.ignores_case) {
                format!(
                    "{name}: {{ key: {key}, ignore_case: true }}  # as its collation does; but \
                     accents count here"
                )
            } else {
                format!("{name}: {{ key: {key} }}")
            });
        self.hubs.insert(
            table.catalog.quoted.clone(),
            Hub {
                name,
                key: table.catalog.primary_key.clone(),
            },
        );
    }

    fn add_rows(&mut self, table: &mut Table) {
        let own_hub = self
            .hubs
            .get(&table.catalog.quoted)
            .map(|hub| hub.name.clone());
        let roles = self.roles(table, own_hub.as_deref().unwrap_or(&table.name));

        if let Some(hub) = own_hub {
            self.add_details(table, &hub, &roles);
        } else if roles.len() == table.catalog.foreign_keys.len() && is_relationship(table.catalog)
        {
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
        let key = table.primary_key();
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

        let is_amount = |own: &&DraftColumn| {
            own.ty.is_number()
                && is_named_as_amount(&own.name)
                && roles.iter().all(|role| !role.columns.contains(&own.name))
        };
        let measures = list(
            table
                .columns
                .iter()
                .filter(is_amount)
                .map(|own| format!("{0}: {0}", own.name)),
        );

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

    /// A foreign key to something that is no hub's key stays plain columns. No role gets the `own_name`.
    fn roles(&self, table: &Table, own_name: &str) -> Vec<Role> {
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
                name == own_name || roles.iter().any(|own| own.name == name)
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
    fn target_of(&self, table: &Table, key: &ForeignKey) -> Option<(&Hub, Vec<String>)> {
        let hub = self.hubs.get(&key.target)?;
        let referring = |part: &String| {
            let (own, _) = key.columns.iter().find(|(_, target)| target == part)?;
            table.column(own)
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
            columns.iter().any(|own| own.name == name)
        });

        // A name finds any column that differs from it only in case and punctuation.
        let letters = |name: &str| {
            name.to_lowercase()
                .replace(|own: char| !own.is_alphanumeric(), "")
        };
        let is_alone = table
            .columns
            .iter()
            .filter(|own| letters(&own.name) == letters(&name))
            .count()
            == 1;

        let mut settings = Vec::new();
        if name != column.name || !is_alone {
            settings.push(format!("header: {}", yaml_text(&column.name)));
        }
        settings.extend(
            column
                .null_value
                .iter()
                .map(|own| format!("null_values: {}", yaml_text(own))),
        );

        columns.push(DraftColumn {
            name,
            ty: column.ty,
            settings,
            remark: None,
        });
    }

    columns
}
