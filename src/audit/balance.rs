//! Counter-balanced aggregates, at an instant or between two.

use super::{check_order, check_started, expression, fields};
use crate::answer::{Answer, Heading};
use crate::error::{Error, Result, count, quoted};
use crate::model::{Element, Kind};
use crate::store::answers::balance::{Balance, Group, null_rows, read};
use crate::store::schema::Store;
use crate::store::{Bound, ledger};
use crate::value::{Ldts, Type};

const PERIODS: [(&str, &str); 3] = [("day", "YYYY-MM-DD"), ("month", "YYYY-MM"), ("year", "YYYY")];

pub struct Question<'a> {
    pub link: &'a str,
    pub sums: &'a [String],
    pub by: &'a [String],
    pub from: Option<Ldts>,
    pub to: Option<Ldts>,
}

/// `customer`, `price` or `month(sold_at)`.
fn groups(link: &Element, text: &str) -> Result<Vec<(Group, Heading)>> {
    let Some((period, name)) = text.trim().strip_suffix(')').and_then(|call| call.split_once('(')) else {
        return Ok(fields(link, text)?
            .into_iter()
            .map(|field| (Heading::new(&field.name, field.ty), field))
            .map(|(heading, field)| (Group { field, period: None }, heading))
            .collect());
    };
    let period = PERIODS.iter().find(|(known, _)| known.eq_ignore_ascii_case(period.trim()));
    match (period, fields(link, name)?.pop().filter(|field| field.ty.has_date())) {
        (Some(&(period, pattern)), Some(field)) => Ok(vec![(
            Group { field: field.clone(), period: Some(pattern) },
            Heading::new(format!("{period}({})", field.name), Type::Text),
        )]),
        _ => Err(Error::usage(format!(
            "--by {text}: write day(COLUMN), month(COLUMN) or year(COLUMN), of a date or timestamp"
        ))),
    }
}

pub fn balance(store: &Store, question: &Question, out: &mut dyn Answer) -> Result<()> {
    let link = store.model.element(question.link, "counter or transactional link", |kind| {
        matches!(kind, Kind::Counter | Kind::Transactional)
    })?;
    let (groups, mut headings): (Vec<_>, Vec<_>) =
        question.by.iter().map(|text| groups(link, text)).collect::<Result<Vec<_>>>()?.into_iter().flatten().unzip();
    let sums = question.sums.iter().map(|text| expression::parse(link, text)).collect::<Result<_>>()?;
    let zone =
        store.model.source(&link.sources[0])?.timezone.as_ref().and_then(|zone| zone.iana_name()).unwrap_or("UTC");
    let balance = Balance {
        link,
        groups,
        sums,
        from: question.from.map(Bound::At),
        to: question.to.map_or(Bound::Now, Bound::At),
        zone,
    };
    check_order(question.from, question.to)?;
    let txn = store.read()?;
    check_started(&ledger::all(&txn)?, link, question.from.or(question.to))?;

    for (sum, rows) in question.sums.iter().zip(null_rows(&txn, &balance)?) {
        if rows > 0 {
            out.note(format!("--sum {}: {} added nothing, because of NULL", quoted(sum.trim()), count(rows, "row")));
        }
    }

    let (width, names) = (headings.len(), || ["rows"].into_iter().chain(question.sums.iter().map(|sum| sum.trim())));
    let number = |name| Heading::new(name, Type::Numeric(None));
    if question.from.is_none() {
        headings.extend(names().map(number));
        out.begin(&headings)?;
        return read(&txn, &balance, |row| out.row(row)).map_err(explain);
    }
    headings.extend(
        [Heading::new("sum", Type::Text)].into_iter().chain(["opening", "added", "reversed", "closing"].map(number)),
    );
    out.begin(&headings)?;
    read(&txn, &balance, |row| {
        names().enumerate().try_for_each(|(n, name)| {
            out.row(&row.iter().take(width).chain([Some(name)]).chain(row.iter().skip(width + 4 * n).take(4)).collect())
        })
    })
    .map_err(explain)
}

fn explain(error: Error) -> Error {
    match error.sqlstate() {
        Some("22012") => Error::refused(
            "--sum: a division by zero in some row; sum the two sides apart, or leave those rows out with `rawvault sql`",
        ),
        _ => error,
    }
}
