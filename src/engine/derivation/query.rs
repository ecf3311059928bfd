//! Running a derived source's query, inside the transaction that loads its result.

use crate::error::{Error, Result, list};
use crate::index::InputIndex;
use crate::model::{Model, Source, SqlText};
use crate::source::server::{Extract, query_within};
use crate::source::{InputFile, Spool};
use crate::store::derivation::{self, Function, Reading, Relation};
use crate::store::{Txn, ledger};
use crate::value::Ldts;

const UNDEFINED_TABLE: &str = "42P01";

/// The user's functions that a query may call, directly or through others.
pub fn functions(txn: &Txn, source: &Source) -> Result<Vec<Function>> {
    let query = source
        .deriving_query()
        .expect("a derived source has a query");
    let mut names = SqlText(&query.sql).called_names();
    let mut functions: Vec<Function> = Vec::new();

    while !names.is_empty() {
        let found = derivation::functions(txn, &names)?;
        names = found
            .iter()
            .flat_map(|function| SqlText(&function.body).called_names())
            .collect();
        functions.extend(found);
        names.retain(|name| functions.iter().all(|known| known.name != *name));
    }
    Ok(functions)
}

/// A function would see today's rows of the vault for each past date, and today's clock.
fn check_function(model: &Model, source: &Source, function: &Function) -> Result<()> {
    let body = SqlText(&function.body);
    let schemas = [&model.schema, &model.declared_schema].map(|schema| format!("{schema}."));
    let mut vault_names = source
        .reads
        .iter()
        .map(|table| table.to_string())
        .chain(schemas);

    let Some(part) = vault_names
        .find(|name| body.has_word_starting_with(name))
        .or(body.unsteady_part())
    else {
        return Ok(());
    };
    Err(Error::usage(format!(
        "its query calls `{}`, which has `{part}`, and so would give another past each time; pass that function what it needs as arguments",
        function.name
    )))
}

/// Refuses a query that names any table outside `reads`.
pub fn check_reads(model: &Model, txn: &Txn, source: &Source) -> Result<()> {
    for function in functions(txn, source)? {
        check_function(model, source, &function)?;
    }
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
        sql: &derivation::statement(
            model,
            source,
            query,
            reading,
            batch_date(model, txn, source, reading)?,
        ),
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

/// What `${ldts}` stands for. The batch at a purge's date repeats that of the last load before it, and so has that load's date.
fn batch_date(model: &Model, txn: &Txn, source: &Source, reading: Reading) -> Result<Ldts> {
    let Reading::AsOf(ldts) = reading else {
        return Ok(Ldts::GHOST);
    };
    if ledger::purged_before(txn)? != Some(ldts) {
        return Ok(ldts);
    }

    let dates = ledger::load_dates(
        txn,
        model,
        model.first_inputs(source).into_iter(),
        Ldts::GHOST,
        None,
    )?;
    Ok(dates.range(..=ldts).next_back().copied().unwrap_or(ldts))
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
