//! Taking the simulation's steps as a user would, and noting what the vault must then hold.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::batches::{Batch, Slot};
use super::design::{Coverage, Design, Source};
use super::{Action, Step};
use crate::support::{Run, World, day, wait_until};

/// The status of a command that has landed, and has changed a closed period.
const NEEDS_ATTENTION: i32 = 4;

/// The ledger without the entries of derived sources.
const OF_INPUTS: &str = "from loads where coalesce(source, '') not in ('net', 'total')";

pub struct Standing {
    load_id: String,
    pub coverage: Coverage,
    pub batch: Batch,
}

pub struct Player {
    pub world: World,
    pub design: Design,
    pub standing: BTreeMap<Slot, Standing>,
    /// Every batch that has ever been loaded.
    pub delivered: Vec<Batch>,
    pub erased: BTreeSet<u32>,
    pub purged_before: Option<u32>,
    /// An erasure or another purge has followed a purge.
    pub has_forgotten_since_purge: bool,
    closed_through: Option<String>,
    kill_after: Option<Duration>,
    /// The commands so far, which a failure shows.
    script: Vec<String>,
}

impl Player {
    pub fn new() -> Player {
        let design = Design::default();
        let world = World::new(&design.model());

        world.run("migrate").ok();
        Player {
            world,
            design,
            standing: BTreeMap::new(),
            delivered: Vec::new(),
            erased: BTreeSet::new(),
            purged_before: None,
            has_forgotten_since_purge: false,
            closed_through: None,
            kill_after: None,
            script: Vec::new(),
        }
    }

    pub fn take(&mut self, Step { action, kill_after }: Step) {
        self.kill_after = kill_after;
        self.script.push(format!("# {action:?}"));

        match action {
            Action::Deliver { batch, by_run } => self.deliver(batch, by_run),
            Action::Undo(pick) => {
                let slots = Vec::from_iter(
                    self.standing
                        .keys()
                        .copied()
                        .filter(|slot| !self.is_purged(slot)),
                );
                if !slots.is_empty() {
                    self.undo(*pick.get(&slots));
                }
            }
            Action::Change(change) => {
                self.design.change(change);
                self.follow_design();
            }
            Action::Cover(coverage) => {
                self.design.coverage = coverage;
                self.follow_design();
            }
            Action::DropLeftOutTables => self.drop_left_out_tables(),
            Action::Close { month } => self.close(month),
            Action::Erase { customer } => self.erase(customer),
            Action::Purge { before_day } => self.purge(before_day),
        }
    }

    fn is_purged(&self, slot: &Slot) -> bool {
        self.purged_before.is_some_and(|before| slot.day < before)
    }

    fn deliver(&mut self, batch: Batch, by_run: bool) {
        let slot = batch.slot;
        let coverage = self.design.coverage;
        let source = self.design.name_of(slot.source);
        let text = batch.text(&BTreeSet::new());

        if self.is_purged(&slot) {
            self.world.write(&format!("old/{}", slot.file()), &text);
            let is_retry = self
                .delivered
                .iter()
                .any(|old| old.slot == slot && old.text(&BTreeSet::new()) == text);
            if !is_retry {
                self.refused(
                    &format!("load {source} old/{} --replace", slot.file()),
                    "purge",
                );
            }
            return;
        }

        // A batch of another scope would stand beside the old one, and not replace it.
        let is_whole = |coverage| coverage == Coverage::Whole || slot.source > Source::Pos;
        if self
            .standing
            .get(&slot)
            .is_some_and(|old| !is_whole(old.coverage) || !is_whole(coverage))
        {
            self.undo(slot);
        }

        let is_first = self.delivered.iter().all(|old| old.slot != slot);
        let load = format!(
            "load {source} {} --allow-shrink --allow-stale --reason asked",
            slot.file()
        );
        let command = if self.standing.contains_key(&slot) {
            load + " --replace"
        } else if by_run
            && is_first
            && (slot.source != Source::Pos || coverage != Coverage::Partial)
        {
            format!("run {source} --allow-stale --reason asked")
        } else {
            load
        };

        let entries = self.entries();
        self.world.write(&slot.file(), text);
        self.write(&command);
        self.delivered.push(batch.clone());

        // The same rows again are a retry.
        if self.entries() > entries {
            let load_id = self.world.q(&format!("select max(load_id) {OF_INPUTS}"));
            self.standing.insert(
                slot,
                Standing {
                    load_id,
                    coverage,
                    batch,
                },
            );
        }
    }

    fn undo(&mut self, slot: Slot) {
        let Standing { load_id, .. } = self.standing.remove(&slot).unwrap();

        std::fs::remove_file(self.world.path(&slot.file())).unwrap();
        self.write(&format!("undo {load_id} --yes --reason wrong"));
    }

    /// A refused migration must write nothing, and name a rebuild that works.
    fn follow_design(&mut self) {
        self.world.write("model.yml", self.design.model());

        let before = self.world.state();
        let migration = self.world.run("migrate");
        self.script.push("migrate".into());

        match migration.advised_rebuild() {
            None => assert_has_landed(migration),
            Some(rebuild) => {
                assert_eq!(self.world.state(), before);
                self.write(&format!("{rebuild} --reason changed"));
            }
        }
    }

    fn drop_left_out_tables(&mut self) {
        let in_model = self.world.csv("check");

        for table in self
            .world
            .session
            .rows("select name from vault_elements")
            .concat()
        {
            if !in_model.contains(&format!("{table},")) {
                self.write(&format!("drop {table} --yes"));
            }
        }
    }

    fn close(&mut self, month: u32) {
        let through = format!("2023-{month}-28");
        let has_sales = self.standing.keys().any(|slot| slot.source == Source::Pos);

        if has_sales {
            self.closed_through = Some(through);
            self.close_again("");
        }
    }

    fn close_again(&mut self, flag: &str) {
        if let Some(through) = &self.closed_through {
            self.write(&format!(
                "close {} --through {through} --reason checked{flag}",
                self.design.sale()
            ));
        }
    }

    fn erase(&mut self, customer: u32) {
        let hub = self.design.customer();
        let is_known = self.world.q(&format!(
            "select count(*) from hub_{hub} where customer_no = 'C{customer}'"
        ));

        if is_known == "1" {
            self.write(&format!("erase {hub} C{customer} --reason asked --yes"));
            self.erased.insert(customer);
            self.has_forgotten_since_purge |= self.purged_before.is_some();
        }
    }

    fn purge(&mut self, before_day: u32) {
        let purge = format!("purge --before {} --reason old --yes", day(before_day));
        let kill_after = self.kill_after.take();

        self.drop_left_out_tables();
        self.close_again(" --accept");
        give_key_if_purge_asks(&self.world, &mut self.design, before_day);
        self.kill_after = kill_after;

        if self.purged_before > Some(before_day) {
            self.refused(&purge, "already");
        } else {
            self.write(&purge);
            self.has_forgotten_since_purge |= self.purged_before.is_some();
            self.purged_before = Some(before_day);
        }
    }

    fn entries(&self) -> u64 {
        self.world
            .q(&format!("select count(*) {OF_INPUTS}"))
            .parse()
            .unwrap()
    }

    /// Gives a command that must land.
    fn write(&mut self, command: &str) {
        self.script.push(command.into());

        if let Some(delay) = self.kill_after.take()
            && self.lands_though_killed(command, delay)
        {
            // The kill may have come before the derived sources were up to date.
            assert_has_landed(self.world.run("run net total"));
            return;
        }

        let mut run = self.world.run(command);

        // A table outside the model can stand in the way of an undo or an erasure. The message then advises a drop.
        if run.status != Some(0)
            && run.err.contains("`rawvault drop")
            && !command.starts_with("drop")
        {
            self.drop_left_out_tables();
            run = self.world.run(command);
        }
        assert_has_landed(run);
    }

    fn lands_though_killed(&mut self, command: &str, delay: Duration) -> bool {
        let entries = self.entries();
        let mut child = self.world.command(command).spawn().unwrap();

        std::thread::sleep(delay);
        child.kill().unwrap();
        drop(Run::wait(child));

        let others = "select count(*) from pg_stat_activity \
                      where datname = current_database() and application_name = 'rawvault'";
        wait_until("the server has noticed the kill", || {
            self.world.q(others) == "0"
        });

        self.script.push(format!("# killed after {delay:?}"));
        self.entries() > entries
    }

    fn refused(&mut self, command: &str, word: &str) {
        let before = self.world.state();
        let run = self.world.run(command);

        self.script.push(command.into());
        assert!(
            matches!(run.status, Some(1 | 2)) && run.err.contains(word),
            "{run:?}"
        );
        assert_eq!(self.world.state(), before);
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n", self.script.join("\n"));
        }
    }
}

/// A purge is refused where the tables leave open which row replaces which. The message then asks for `key`.
pub fn give_key_if_purge_asks(world: &World, design: &mut Design, before_day: u32) {
    let trial = format!("purge --before {} --reason old --dry-run", day(before_day));

    if world.run(&trial).err.contains("give the source `key:") {
        design.has_key = true;
        world.write("model.yml", design.model());
        assert_has_landed(world.run("migrate"));
    }
}

#[track_caller]
fn assert_has_landed(run: Run) {
    if run.status != Some(NEEDS_ATTENTION) || !run.err.contains("closed") {
        run.ok();
    }
}
