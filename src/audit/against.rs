//! Reconciling a file with the vault: they agree if loading the file would write nothing.

use std::collections::HashMap;

use super::check_started;
use super::verify::Findings;
use crate::answer::Answer;
use crate::delta::{Origin, Outcome};
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::load::compare::{Judge, compare, explain};
use crate::load::{Batch, Loader, Pass, Route};
use crate::model::{Element, Kind};
use crate::stage::Stage;
use crate::store::{Bound, ledger, rows};
use crate::value::{Ldts, Row};

const NAMED: usize = 20;

struct Differences<'a> {
    stage: &'a Stage<'a>,
    element: &'a Element,
    in_file: Vec<(Origin, String)>,
    in_vault: Vec<HashKey>,
    count: usize,
}

impl Judge for Differences<'_> {
    fn outcome(&mut self, outcome: &Outcome, _: &mut Vec<u8>) -> Result<()> {
        let room = NAMED.saturating_sub(self.count);
        self.count += outcome.writes.len() + outcome.conflicts.len();
        self.in_file.extend(
            outcome
                .conflicts
                .iter()
                .take(room)
                .map(|conflict| (conflict.row.origin, explain(self.stage, self.element, conflict))),
        );
        for write in outcome.writes.iter().take(room) {
            let (Some(row), mut fields) = (write.values, Row::default()) else {
                self.in_vault.push(write.key);
                continue;
            };
            fields.unpack(row.fields);
            let how = match self.element.kind {
                _ if write.is_new_key => "is not in the vault",
                Kind::Counter if write.counter > 0 => "stands more often in the file than in the vault",
                Kind::Counter => "stands less often in the file than in the vault",
                _ => "differs from the vault",
            };
            self.in_file.push((row.origin, format!("{} {how}", rows::name_key(self.element, &fields))));
        }
        Ok(())
    }
}

/// Compares with the vault as of the batch's date, if it has one, and else as it is now.
pub fn against(loader: &Loader, source: &str, batch: &Batch, out: &mut dyn Answer) -> Result<()> {
    let (model, txn) = (&loader.store.model, loader.store.read()?);
    let source = model.source(source)?;
    let ((mut blobs, at), ledger) = (batch.open(model, source)?, ledger::all(&txn)?);
    let newest = ledger.live().rfind(|load| load.source == *source.name && at.is_none_or(|at| load.ldts <= at));
    let ldts = at.or(newest.map(|load| load.ldts)).unwrap_or(Ldts::GHOST);
    loader.run_queries(&txn, source, batch, ldts, &mut blobs)?;
    let reach = match newest.filter(|load| load.ldts == ldts && batch.window.is_none() && source.window.is_some()) {
        Some(load) => load.reach.clone(),
        None => batch.reach(model, source, ldts)?,
    };
    let (stage, route) = (
        Stage::new(model, source, &loader.workspace, &blobs, &|_, _| ()),
        Route::direct(model, source, |element| element.kind != Kind::Tracking),
    );
    let (bound, load_id) = (at.map_or(Bound::Now, Bound::At), LoadId(0));
    let pass = Pass {
        txn: &txn,
        model,
        stage: &stage,
        batches: None,
        route: &route,
        ldts: Ldts::OPEN,
        load_id,
        reach: &reach,
        bound,
        is_newest: false,
        allow_shrink: true,
        strategy: loader.strategy,
    };
    route.targets.iter().try_for_each(|element| check_started(&ledger, element, at))?;
    let (prepared, mut findings) = (pass.prepare(&HashMap::new())?, Findings::new(out)?);
    for (target, &element) in route.targets.iter().enumerate() {
        let mut judge = [Differences { stage: &stage, element, in_file: vec![], in_vault: vec![], count: 0 }];
        compare(element, pass.ldts, &prepared.staged[target], pass.held(&prepared, target)?, &mut judge, |_| Ok(()))?;
        let [Differences { mut in_file, in_vault, count, .. }] = judge;
        in_file.sort();
        let more = (count > in_file.len() + in_vault.len()).then(|| Ok(format!("… {count} differences in all")));
        let in_file = in_file.into_iter().map(|(origin, problem)| Ok(format!("{}: {problem}", stage.place(origin))));
        let in_vault = in_vault
            .into_iter()
            .map(|key| Ok(format!("{} is in the vault, and not in the file", rows::describe(&txn, element, key)?)));
        findings.add(&element.table, in_file.chain(in_vault).chain(more).collect(), "")?;
    }
    let bad = (prepared.intake.quarantined > 0)
        .then(|| format!("{} could not be compared", crate::error::count(prepared.intake.quarantined, "bad row")));
    bad.into_iter().try_for_each(|bad| findings.add("quarantine", Ok(vec![bad]), ""))?;
    findings.finish("the file and the vault differ")
}
