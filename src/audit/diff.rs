//! What one load, or the time between two instants, added, removed and changed.

use super::{check_order, check_started, fields};
use crate::answer::{Answer, Heading};
use crate::error::{Error, Result};
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Kind, Visible};
use crate::store::answers::diff::{Diff, read};
use crate::store::{Bound, Txn};
use crate::value::{Ldts, Row, Type};

#[derive(Default)]
pub struct Question {
    /// With neither a load nor an instant, it is the newest load.
    pub load: Option<LoadId>,
    pub from: Option<Ldts>,
    pub to: Option<Ldts>,
    pub matched: Vec<String>,
    pub limit: Option<usize>,
}

fn bounds(ledger: &Ledger, element: &Element, question: &Question) -> Result<(Bound, Bound)> {
    if question.from.or(question.to).is_some() {
        check_order(question.from, question.to)?;
        check_started(ledger, element, Some(question.from.unwrap_or(Ldts::GHOST)))?;
        return Ok((Bound::At(question.from.unwrap_or(Ldts::GHOST)), question.to.map_or(Bound::Now, Bound::At)));
    }
    let mut own = ledger.live().filter(|load| element.sources.iter().any(|source| **source == load.source));
    let Some(load) = own.rfind(|load| question.load.is_none_or(|asked| asked == load.load_id)) else {
        let which =
            question.load.map_or("no load has fed".into(), |load| format!("{load} is no standing load that fed"));
        return Err(Error::usage(format!("{which} {}; `rawvault loads` lists them", element.table)));
    };
    check_started(ledger, element, Some(load.ldts))?;
    Ok((Bound::Load(LoadId(load.load_id.0 - 1)), Bound::Load(load.load_id)))
}

pub fn diff(txn: &Txn, ledger: &Ledger, element: &Element, question: &Question, out: &mut dyn Answer) -> Result<()> {
    let (before, after) = bounds(ledger, element, question)?;
    let named: Vec<Visible> =
        question.matched.iter().map(|name| fields(element, name)).collect::<Result<Vec<_>>>()?.concat();
    let is_matched = |field: &Visible| {
        if named.is_empty() { field.field < element.key.end } else { named.iter().any(|own| own.name == field.name) }
    };
    let (matched, others): (Vec<_>, Vec<_>) = element.visible().into_iter().partition(is_matched);
    let has_sums = matches!(element.kind, Kind::Counter | Kind::Transactional);
    let summed = element
        .visible()
        .into_iter()
        .filter(|field| has_sums && field.field >= element.key.end && field.ty.is_number())
        .collect();
    let diff = Diff { element, before, after, matched, others, summed, limit: question.limit };

    let (phrases, mut headings) = (out.is_for_people(), vec![Heading::new("change", Type::Text)]);
    headings.extend(diff.matched.iter().map(|field| Heading::new(&field.name, field.ty)));
    let sides: &[&str] = if phrases { &[""] } else { &["old_", "new_"] };
    headings.extend(
        diff.others
            .iter()
            .flat_map(|field| sides.iter().map(|side| Heading::new(field.name.affixed(side, ""), field.ty))),
    );
    headings.extend(has_sums.then(|| Heading::new("rows", Type::Bigint)));
    headings.extend(diff.summed.iter().map(|field| Heading::new(field.name.affixed("net_", ""), Type::Numeric(None))));
    out.begin(&headings)?;

    let others = 3 + diff.matched.len()..3 + diff.matched.len() + diff.others.len();
    let (nets, mut waiting, mut last, mut line) =
        ((0..diff.summed.len()).map(|n| others.end + 2 * n), None::<Row>, None::<Row>, Row::default());
    read(txn, &diff, |row| {
        last.get_or_insert_with(|| row.clone());
        let (is_removed, old) = (row.text(0).starts_with('-'), waiting.take());
        let (change, old, new) = match &old {
            None if row.text(1) == "true" => {
                waiting = Some(row.clone());
                return Ok(());
            }
            Some(old) => ("changed", Some(old), Some(row)),
            None if is_removed => ("removed", Some(row), None),
            None => ("added", None, Some(row)),
        };
        line.reset(0);
        [Some(change)]
            .into_iter()
            .chain((3..others.start).map(|cell| row.get(cell)))
            .for_each(|value| line.push(value));
        for [old, new] in others.clone().map(|cell| [old, new].map(|side| side.map(|side| side.get(cell)))) {
            match (old, new) {
                _ if !phrases => [old, new].into_iter().for_each(|value| line.push(value.flatten())),
                (Some(old), Some(new)) if old != new => {
                    line.push(Some(&format!("{} → {}", old.unwrap_or("NULL"), new.unwrap_or("NULL"))))
                }
                _ => line.push(new.or(old).flatten()),
            }
        }
        has_sums
            .then(|| Some(row.text(0).trim_start_matches('-')))
            .into_iter()
            .chain(nets.clone().map(|cell| row.get(cell)))
            .for_each(|value| line.push(value));
        out.row(&line)
    })?;
    let Some(last) = last.filter(|_| has_sums) else { return Ok(()) };
    let totals = [2].into_iter().chain(nets.map(|cell| cell + 1)).map(|cell| last.get(cell));
    out.row(
        &[Some("total")].into_iter().chain(vec![None; headings.len() - diff.summed.len() - 2]).chain(totals).collect(),
    )
}
