//! What a user expects of the vault after any sequence.

use super::batches::{DAYS, name_of};
use super::design::{Design, SOURCES};
use super::player::{Player, give_key_if_purge_asks};
use crate::properties::trial::assert_same;
use crate::support::{World, day, everything};

const DERIVED_TABLES: [&str; 2] = ["link_net", "sat_total"];

pub fn check(player: &Player) {
    let vault = &player.world;
    let stored = everything(&vault.session, "vault");
    let anew = new_vault(player);

    vault.verify();
    for &customer in &player.erased {
        assert!(
            !stored.contains(&name_of(customer)),
            "the name of C{customer} is left"
        );
    }

    if let Some(before) = player.purged_before {
        let shown = shown_from(&anew, &player.design, before);
        assert_same(&shown_from(vault, &player.design, before), &shown);

        let (old, later): (Vec<_>, Vec<_>) = player
            .delivered
            .iter()
            .partition(|batch| batch.slot.day < before);
        let later = Vec::from_iter(later.iter().flat_map(|batch| batch.words()));
        for word in old.iter().flat_map(|batch| batch.words()) {
            let may_stay = shown.contains(&word) || later.contains(&word);
            assert!(may_stay || !stored.contains(&word), "{word} is left");
        }

        give_key_if_purge_asks(&anew, &mut player.design.clone(), before);
        anew.run(&format!(
            "purge --before {} --reason old --yes",
            day(before)
        ))
        .ok();
    }

    let mut tables = anew.tables();
    if let Some(before) = player.purged_before
        && player.has_forgotten_since_purge
    {
        assert_same(&derived_rows(vault, before), &derived_rows(&anew, before));
        tables.retain(|table| !DERIVED_TABLES.contains(&table.as_str()));
    }
    assert_same(&vault.history_of(&tables), &anew.history_of(&tables));
}

/// The derived sources' rows, with the purge's date in the place of any earlier load date. A query cannot be run for a
/// purged date, so a derived source may have a batch at the purge's date. An erasure or a second purge can move rows there.
fn derived_rows(vault: &World, purged_before: u32) -> String {
    let ldts = format!("greatest(ldts, '{}T00:00:00Z')", day(purged_before));
    let row = format!("to_jsonb(t.*) - 'load_id' || jsonb_build_object('ldts', {ldts})");
    let rows_of = |table| format!("select ({row})::text from {table} t order by 1");

    let rows = DERIVED_TABLES.map(|table| vault.session.rows(&rows_of(table)).concat());
    rows.concat().join("\n")
}

/// It has today's model, and loads the standing batches in order. Its sources have never sent the erased names.
fn new_vault(player: &Player) -> World {
    let mut design = player.design.clone();
    let anew = World::new(&design.model());

    anew.run("migrate").ok();
    for (slot, standing) in &player.standing {
        design.coverage = standing.coverage;
        anew.write("model.yml", design.model());
        anew.write(&slot.file(), standing.batch.text(&player.erased));

        let source = design.name_of(slot.source);
        anew.run(&format!(
            "load {source} {} --allow-shrink --allow-stale",
            slot.file()
        ))
        .ok();
    }

    anew.write("model.yml", player.design.model());
    anew.run("migrate").ok();
    anew
}

/// The values that the tables show at the start of each day from `first` on, and each source's rows on that day.
fn shown_from(vault: &World, design: &Design, first: u32) -> String {
    let mut shown = String::new();
    let in_model = vault.csv("check");

    for table in vault.tables() {
        let has_instants =
            vault.q(&format!("select to_regproc('{table}_as_of') is not null")) == "t";
        // A standard link loses the keys that no remaining row names.
        let is_standard_link = in_model.contains(&format!("{table},link,"));
        if !has_instants || is_standard_link || !in_model.contains(&format!("{table},")) {
            continue;
        }

        for n in first..=DAYS + 1 {
            let values = "to_jsonb(t.*) - 'ldts' - 'ledts' - 'load_id' - 'seq' - 'rsrc'";
            let rows = format!(
                "select ({values})::text from {table}_as_of('{}') t order by 1",
                day(n)
            );
            for row in vault.session.rows(&rows).concat() {
                shown += &format!("{table} on day {n}: {row}\n");
            }
        }
    }

    for source in SOURCES.map(|source| design.name_of(source)) {
        let export = vault.run(&format!(
            "export {source} --as-of {}T00:00:00Z --format csv",
            day(first)
        ));
        let mut lines = Vec::from_iter(export.out.lines().skip(1));

        lines.sort();
        shown.extend(lines.iter().map(|line| format!("{source}: {line}\n")));
    }

    shown
}
