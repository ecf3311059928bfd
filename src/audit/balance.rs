//! Sums over a counter or transactional link, at an instant or between two.

use super::arguments::{check_order, fields_named};
use super::expression;
use super::known_at::View;
use super::started::check_started;
use crate::answer::{Answer, Heading};
use crate::error::{Error, Refusal, Result, count, quoted};
use crate::ledger::LoadId;
use crate::model::{Element, Model, Storage};
use crate::store::answers::balance::{Group, Period, Query};
use crate::store::schema::Store;
use crate::store::{Bound, Txn};
use crate::value::{Ldts, Row};

/// The SQLSTATE `division_by_zero`.
const DIVISION_BY_ZERO: &str = "22012";

/// The question of [`Vault::balance`](crate::Vault::balance).
///
/// ```
/// let revenue = rawvault::Balance::of("sale")
///     .sum("quantity * price")
///     .by("customer")
///     .by("month(sold_at)");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Balance {
    link: String,
    sums: Vec<String>,
    groups: Vec<String>,
    from: Option<Ldts>,
    as_of: Option<Ldts>,
    known_at: Option<LoadId>,
}

impl Balance {
    /// Counts the rows that this counter or transactional link holds now.
    pub fn of(link: &str) -> Balance {
        Balance {
            link: link.into(),
            sums: Vec::new(),
            groups: Vec::new(),
            from: None,
            as_of: None,
            known_at: None,
        }
    }

    /// Adds a sum: a column, or arithmetic on columns with `+ - * /` and brackets.
    pub fn sum(mut self, expression: &str) -> Balance {
        self.sums.push(expression.into());
        self
    }

    /// Adds a group: a hub, a column, or `day(COLUMN)`, `month(COLUMN)` or `year(COLUMN)`.
    pub fn by(mut self, group: &str) -> Balance {
        self.groups.push(group.into());
        self
    }

    /// Sums the rows as of this instant, and not as of now.
    pub fn as_of(mut self, instant: impl Into<Option<Ldts>>) -> Balance {
        self.as_of = instant.into();
        self
    }

    /// Shows how each sum has moved since this instant: opening, added, reversed and closing.
    pub fn from(mut self, instant: impl Into<Option<Ldts>>) -> Balance {
        self.from = instant.into();
        self
    }

    /// Answers as the vault did right after this entry of the ledger.
    pub fn known_at(mut self, entry: impl Into<Option<i64>>) -> Balance {
        self.known_at = entry.into().map(LoadId);
        self
    }

    /// The name of each amount. The first is the number of rows.
    fn amount_names(&self) -> impl Iterator<Item = &str> {
        std::iter::once("rows").chain(self.sums.iter().map(|sum| sum.trim()))
    }
}

pub fn balance(store: &Store, question: &Balance, out: &mut dyn Answer) -> Result<()> {
    let query = resolve(&store.model, question)?;
    check_order(question.from, question.as_of)?;

    let View { txn, ledger, .. } = &View::open(store, question.known_at)?;
    let earliest = question.from.or(question.as_of);
    check_started(ledger, query.link, earliest)?;

    for (sum, rows) in question.sums.iter().zip(query.null_rows(txn)?) {
        if rows > 0 {
            out.note(format!(
                "--sum {}: {} added nothing, because of NULL",
                quoted(sum.trim()),
                count(rows, "row")
            ));
        }
    }

    let written = match question.from {
        None => write_totals(txn, &query, question, out),
        Some(from) => write_movements(txn, &query, question, from, out),
    };
    written.map_err(explain_division_by_zero)
}

/// Whether rows of this element are facts, which can be counted and summed.
pub(super) fn has_sums(element: &Element) -> bool {
    match element.storage() {
        Storage::Counters | Storage::Transactions => true,
        Storage::Keys | Storage::Versions => false,
    }
}

fn resolve<'a>(model: &'a Model, question: &Balance) -> Result<Query<'a>> {
    let link = model.element(&question.link, "counter or transactional link", has_sums)?;

    let mut groups = Vec::new();
    for text in &question.groups {
        groups.extend(parse_groups(link, text)?);
    }

    let mut sums = Vec::new();
    for text in &question.sums {
        sums.push(expression::parse(link, text)?);
    }

    // Such a link has one source.
    let timezone = model.source(&link.sources[0])?.timezone.as_ref();

    Ok(Query {
        link,
        groups,
        sums,
        until: question.as_of.map_or(Bound::Now, Bound::At),
        zone: timezone.and_then(|zone| zone.iana_name()).unwrap_or("UTC"),
    })
}

/// Reads `customer`, `price` or `month(sold_at)`. A hub gives a group for each part of its key.
fn parse_groups(link: &Element, text: &str) -> Result<Vec<Group>> {
    let call = text.trim().strip_suffix(')');
    let Some((function, column)) = call.and_then(|call| call.split_once('(')) else {
        let mut groups = Vec::new();
        for field in fields_named(link, text)? {
            groups.push(Group {
                field,
                period: None,
            });
        }
        return Ok(groups);
    };

    if let Some(field) = fields_named(link, column)?.pop()
        && field.ty.has_date()
        && let Some(period) = Period::named(function.trim())
    {
        return Ok(vec![Group {
            field,
            period: Some(period),
        }]);
    }

    Err(Error::usage(format!(
        "--by {text}: write day(COLUMN), month(COLUMN) or year(COLUMN), of a date or timestamp"
    )))
}

fn group_headings(query: &Query) -> Vec<Heading> {
    let headings = query
        .groups
        .iter()
        .map(|Group { field, period }| match period {
            Some(period) => Heading::text(&format!("{}({})", period.name(), field.name)),
            None => Heading::new(&field.name, field.ty),
        });

    headings.collect()
}

/// A row for each group, with a column for each amount.
fn write_totals(txn: &Txn, query: &Query, question: &Balance, out: &mut dyn Answer) -> Result<()> {
    let mut headings = group_headings(query);
    headings.extend(question.amount_names().map(Heading::number));
    out.begin(&headings)?;

    query.totals(txn, |group| {
        let mut line = group.values;
        for total in &group.amounts {
            line.push(Some(total));
        }
        out.row(&line)
    })
}

/// A row for each group and amount.
fn write_movements(
    txn: &Txn,
    query: &Query,
    question: &Balance,
    from: Ldts,
    out: &mut dyn Answer,
) -> Result<()> {
    let mut headings = group_headings(query);
    headings.push(Heading::text("sum"));
    headings.extend(["opening", "added", "reversed", "closing"].map(Heading::number));
    out.begin(&headings)?;

    query.movements(txn, Bound::At(from), |group| {
        for (name, movement) in question.amount_names().zip(&group.amounts) {
            let cells = [
                name,
                &movement.opening,
                &movement.added,
                &movement.reversed,
                &movement.closing,
            ];
            let line: Row = group.values.iter().chain(cells.map(Some)).collect();
            out.row(&line)?;
        }
        Ok(())
    })
}

fn explain_division_by_zero(error: Error) -> Error {
    if error.sqlstate() != Some(DIVISION_BY_ZERO) {
        return error;
    }

    let message = "--sum: a division by zero in some row; sum the two sides apart, or leave those \
                   rows out with `rawvault sql`";
    Error::from(Refusal::Unanswerable(message.into())).caused_by(error)
}
