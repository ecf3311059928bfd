//! Finding where a query uses an instant in a way that depends on the session's zone.
//!
//! The query's plan has views and simple functions written out, and parameters as constants. Where
//! it does not show what becomes of an instant, that counts as such a use. For its form, see
//! <https://www.postgresql.org/docs/current/sql-explain.html>.

use std::borrow::Borrow;
use std::collections::HashSet;

use serde_json::Value;
use tokio_postgres::types::{FromSql, Type as Wire};

use super::expression::{INSTANT_CONSTANT, depends_on_zone};
use crate::error::{Error, Result};
use crate::store::user_sql::UserTxn;
use crate::store::{Decode, Received, Sql, Txn};
use crate::value::Type;

#[derive(Default)]
pub struct Plan {
    scans: Vec<Scan>,
    /// The expressions that hold an instant.
    expressions: Vec<String>,
    /// A place from which an instant may go on under another name.
    hidden_use: Option<String>,
}

/// A table that the query reads.
struct Scan {
    alias: String,
    schema: String,
    table: String,
}

/// A column that means the same in every zone. Both names are quoted as in a plan.
struct AbsoluteColumn {
    alias: String,
    name: String,
}

impl Decode for AbsoluteColumn {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(AbsoluteColumn {
            alias: row.take()?,
            name: row.take()?,
        })
    }
}

impl Plan {
    pub fn of(txn: &UserTxn<impl Borrow<Txn>>, query: &Sql, types: &[Wire]) -> Result<Plan> {
        // A partition that is pruned would take its conditions with it.
        txn.script(&sql!(
            "savepoint planned; set local enable_partition_pruning = off; \
             set local constraint_exclusion = off"
        ))?;
        let explain = sql!("explain (verbose, costs off, format json) {query}", query);
        let rows = txn.run_typed(&explain, types)?;
        txn.script(&sql!("rollback to planned; release planned"))?;

        let mut plan = Plan::default();
        for row in rows {
            let Json(value) = row.try_get(0).map_err(|error| {
                let message =
                    format!("its plan cannot be read ({error}); give the source a `timezone`");
                Error::usage(message).caused_by(error)
            })?;
            plan.visit(&value, false);
        }

        Ok(plan)
    }

    /// `is_inner` says that other nodes refer to this one's output by name, and not by its
    /// expression.
    fn visit(&mut self, value: &Value, is_inner: bool) {
        match value {
            Value::String(text) if INSTANT_CONSTANT.is_match(text) => {
                self.expressions.push(text.clone())
            }
            Value::Array(items) => {
                for item in items {
                    self.visit(item, is_inner);
                }
            }
            Value::Object(members) => {
                let is_inner = is_inner
                    || members.contains_key("Subplan Name")
                    || value["Parent Relationship"] == "Subquery";

                self.note_node(value, is_inner);
                for member in members.values() {
                    self.visit(member, is_inner);
                }
            }
            _ => {}
        }
    }

    fn note_node(&mut self, node: &Value, is_inner: bool) {
        let text = |key: &str| node[key].as_str().map(String::from);
        if let Some(alias) = text("Alias")
            && let Some(schema) = text("Schema")
            && let Some(table) = text("Relation Name")
        {
            self.scans.push(Scan {
                alias,
                schema,
                table,
            });
        }

        if is_inner && INSTANT_CONSTANT.is_match(&node["Output"].to_string()) {
            self.hidden_use = Some("a subquery's result".into());
        }

        // A plan does not print the rows of a VALUES list.
        if node["Node Type"] == "Values Scan" {
            self.hidden_use = Some("a VALUES list".into());
        }
    }

    /// The first use of an instant that depends on the zone, for a message.
    pub fn zone_dependent_use(self, txn: &UserTxn<impl Borrow<Txn>>) -> Result<Option<String>> {
        let absolute = self.absolute_columns(txn)?;

        for expression in &self.expressions {
            if depends_on_zone(expression, &absolute) {
                return Ok(Some(format!("`{expression}`")));
            }
        }

        Ok(self.hidden_use)
    }

    /// The columns that mean the same in every zone, under the names that the plan has for them.
    fn absolute_columns(&self, txn: &UserTxn<impl Borrow<Txn>>) -> Result<HashSet<String>> {
        let names =
            |name: fn(&Scan) -> &String| Sql::array(Type::Text, self.scans.iter().map(name));
        let columns: Vec<AbsoluteColumn> = txn.all(&sql!(
            file "source_absolute_columns",
            aliases = names(|scan| &scan.alias),
            schemas = names(|scan| &scan.schema),
            tables = names(|scan| &scan.table),
        ))?;

        let mut spellings = HashSet::new();
        for AbsoluteColumn { alias, name } in columns {
            spellings.insert(format!("{alias}.{name}"));

            // A plan with only one table may leave its alias out.
            if self.scans.len() == 1 {
                spellings.insert(name);
            }
        }

        Ok(spellings)
    }
}

struct Json(Value);

impl FromSql<'_> for Json {
    fn from_sql(_: &Wire, raw: &[u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Json(serde_json::from_slice(raw)?))
    }

    fn accepts(ty: &Wire) -> bool {
        *ty == Wire::JSON
    }
}
