//! What an import is asked to do, and the rows that its query gives.

use crate::answer::{Answer, Heading};
use crate::engine::Engine;
use crate::error::Result;
use crate::index::InputIndex;
use crate::model::Source;
use crate::source::pattern::Variables;
use crate::source::server::Extract;
use crate::source::{InputFiles, Spool};
use crate::value::{Row, Type};

/// What [`Vault::import`](crate::Vault::import) is to do.
///
/// ```
/// let request = rawvault::Import::dbt_snapshot("sat_customer", "snapshots.customers");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Import {
    pub(crate) table: String,
    sql: String,
    pub(super) is_dbt_snapshot: bool,
    connection: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) dry_run: bool,
}

pub struct QueryResult {
    /// In lower case.
    pub column_names: Vec<String>,
    /// The names of the columns of type `timestamptz`.
    pub instants: Vec<String>,
    pub files: InputFiles,
}

#[derive(Default)]
struct Receiver {
    column_names: Vec<String>,
    instants: Vec<String>,
    spool: Spool,
}

impl Import {
    /// The history that a query gives. Its result has the table's business keys and columns under the model's names,
    /// `ldts`, and optionally `rsrc` and `deleted` or `counter`.
    pub fn query(table: &str, sql: &str) -> Import {
        Import {
            table: table.into(),
            sql: sql.into(),
            is_dbt_snapshot: false,
            connection: None,
            reason: None,
            dry_run: false,
        }
    }

    /// The history in a dbt snapshot, with its hard deletes. `relation` is anything that can follow `from` in SQL.
    pub fn dbt_snapshot(table: &str, relation: &str) -> Import {
        Import {
            is_dbt_snapshot: true,
            ..Import::query(table, &format!("select * from {relation}"))
        }
    }

    /// Runs the query on this server, and not in the vault's database. The URL may have `${VARIABLE}`.
    pub fn connection<'a>(self, url: impl Into<Option<&'a str>>) -> Import {
        Import {
            connection: url.into().map(String::from),
            ..self
        }
    }

    /// Says why, for the ledger.
    pub fn reason<'a>(self, reason: impl Into<Option<&'a str>>) -> Import {
        Import {
            reason: reason.into().map(String::from),
            ..self
        }
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> Import {
        Import { dry_run, ..self }
    }

    /// `source` is the one that feeds the table.
    pub(crate) fn run_query(&self, engine: &Engine, source: &Source) -> Result<QueryResult> {
        let _span = tracing::info_span!("query").entered();
        let extract = Extract {
            sql: &self.sql,
            zone: source.timezone.as_ref(),
            ..Extract::default()
        };
        let connection = self
            .connection
            .as_deref()
            .map(|url| Variables::default().fill_connection(url))
            .transpose()?;

        let mut receiver = Receiver::default();
        engine.snapshots().with(connection.as_deref(), |server| {
            server.query(&extract, &mut receiver)
        })?;

        let file = receiver.spool.finish(InputIndex(0), "query".into())?;
        Ok(QueryResult {
            column_names: receiver.column_names,
            instants: receiver.instants,
            files: InputFiles::from_iter([file]),
        })
    }
}

impl Answer for Receiver {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        for heading in headings {
            let name = heading.name.to_lowercase();
            if heading.ty == Type::Timestamptz {
                self.instants.push(name.clone());
            }
            self.column_names.push(name);
        }
        self.spool.begin(headings)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.spool.row(row)
    }
}
