//! Running a derived source's query, inside the transaction that loads its result.

use crate::error::{Error, Result, list};
use crate::index::InputIndex;
use crate::model::{Model, Source};
use crate::source::server::{Extract, query_within};
use crate::source::{InputFile, Spool};
use crate::store::Txn;
use crate::store::derivation::{self, Reading, Relation};
use crate::value::Ldts;

const UNDEFINED_TABLE: &str = "42P01";

/// Refuses a query that names any table outside `reads`.
pub fn check_reads(model: &Model, txn: &Txn, source: &Source) -> Result<()> {
    let opened = run(model, txn, source, Reading::Nothing, &mut Spool::default())?;

    refuse_any(&opened)
}

/// The query's result over the tables as of a date.
pub fn rows_at(model: &Model, txn: &Txn, source: &Source, ldts: Ldts) -> Result<InputFile> {
    let _span = tracing::info_span!("query").entered();
    let mut spool = Spool::default();
    let mut opened = run(model, txn, source, Reading::AsOf(ldts), &mut spool)?;

    // A function shows which tables it reads only when it is called.
    let behind = model.tables_behind_reads(source);
    let tables = model.tables();
    let is_unread = |name: &str| {
        tables
            .iter()
            .any(|table| *table.name == *name && !behind.contains(&&table.name))
    };
    opened.retain(|relation| relation.schema != *model.schema || is_unread(&relation.name));
    refuse_any(&opened)?;

    let mut file = spool.finish(InputIndex(0), format!("query {}", source.name))?;
    file.since = Some(Ldts::GHOST);
    Ok(file)
}

fn run(
    model: &Model,
    txn: &Txn,
    source: &Source,
    reading: Reading,
    spool: &mut Spool,
) -> Result<Vec<Relation>> {
    let query = source
        .deriving_query()
        .expect("a derived source has a query");
    let extract = Extract {
        sql: &derivation::statement(model, source, query, reading),
        arguments: Vec::new(),
        zone: source.timezone.as_ref(),
        timeout: source.inputs[InputIndex(0)].time_limit(),
    };

    derivation::lend(txn, |lent| query_within(lent, &extract, spool)).map_err(|error| {
        if error.sqlstate() != Some(UNDEFINED_TABLE) {
            return error.at("its query");
        }
        Error::usage(format!(
            "its query: {error}; it sees only the tables in `reads`: {}",
            list(&source.reads)
        ))
        .caused_by(error)
    })
}

fn refuse_any(relations: &[Relation]) -> Result<()> {
    if relations.is_empty() {
        return Ok(());
    }

    Err(Error::usage(format!(
        "its query touches {}, whose changes would leave it stale unseen; name only the tables in `reads`, with no schema, \
         and load any other table as a source",
        list(
            relations
                .iter()
                .map(|relation| format!("{}.{}", relation.schema, relation.name))
        )
    )))
}
