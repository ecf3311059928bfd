//! Kills at random points and races, then the comparison with a run that nothing disturbed.
//! `RAWVAULT_SOAK=KILLS,RACES` sets how many.

use std::io::Write;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::support::{Run, World, send_signal};

const MODEL: &str = "
sources:
  pos: { delivery: snapshot, files: 'pos_{ldts}.csv', columns: { k: integer, v: integer } }
  crm: { delivery: snapshot, files: 'crm_{ldts}.csv', columns: { k: integer, v: integer } }
hubs: { thing: { key: k } }
links: { all: { kind: counter, from: pos, hubs: [thing], columns: [v] } }
satellites: { thing: { of: thing, from: crm, columns: [v], end_date: true } }
dimensions: { thing: { from: thing } }
pits: { thing: { of: thing } }
";

/// What happens to each vault. Day 3 comes late, day 2 is corrected, and day 1 of `crm` is undone.
const STEPS: [Step; 6] = [
    Step::Deliver(1),
    Step::Deliver(2),
    Step::Deliver(4),
    Step::Deliver(3),
    Step::Correct(2),
    Step::UndoFirst,
];

#[derive(Clone, Copy)]
enum Step {
    Deliver(u64),
    Correct(u64),
    UndoFirst,
}

impl Step {
    /// Writes the files, and returns the command that takes them in.
    fn prepare(self, world: &World, round: u64) -> String {
        match self {
            Step::Deliver(day) => {
                for source in ["pos", "crm"] {
                    deliver(world, source, day, round);
                }
                "run".into()
            }
            Step::Correct(day) => {
                deliver(world, "crm", day, round + 100);
                format!("load crm crm_2024-01-0{day}.csv --replace")
            }
            Step::UndoFirst => {
                let load = world.q("select min(load_id) from loads where source = 'crm'");
                format!("undo {load} --yes")
            }
        }
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 += 1;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) % bound
    }
}

fn deliver(world: &World, source: &str, day: u64, round: u64) {
    let mut random = Random(1_000_000 * round + 10_000 * day + 1_000 * u64::from(source == "crm"));
    let mut text = String::from("k,v\n");

    for key in 0..400 {
        if random.below(10) > 0 {
            text += &format!("{key},{}\n", random.below(12) / 10);
        }
    }
    world.write(&format!("{source}_2024-01-0{day}.csv"), text);
}

/// An undo that has been done already is refused. Any other command then has nothing to do.
fn check_finished(run: Run) {
    if !run.err.contains("was undone already") {
        run.ok();
    }
}

#[test]
fn kills_and_races_leave_the_vault_of_an_undisturbed_run() {
    let wanted = std::env::var("RAWVAULT_SOAK").unwrap_or("12,6".into());
    let (wanted_kills, wanted_races) = wanted.split_once(',').unwrap();
    let wanted_kills: u32 = wanted_kills.parse().unwrap();
    let wanted_races: u32 = wanted_races.parse().unwrap();

    let mut kills = 0;
    let mut races = 0;
    let mut random = Random(0);
    let mut round = 0;
    while kills < wanted_kills || races < wanted_races {
        let calm = World::new(MODEL);
        let rough = World::new(MODEL);

        round += 1;

        for (number, step) in STEPS.into_iter().enumerate() {
            let calm_command = step.prepare(&calm, round);
            let command = step.prepare(&rough, round);

            let start = Instant::now();
            calm.run(&calm_command).ok();
            let length = start.elapsed().as_micros() as u64;

            // Each kill is at a random point of a run that still has work, the first migration
            // included.
            while kills < wanted_kills && random.below(3) > 0 {
                let child = rough.command(&command).spawn().unwrap();

                std::thread::sleep(Duration::from_micros(random.below(length)));
                send_signal(
                    &child,
                    [Signal::SIGKILL, Signal::SIGTERM][random.below(2) as usize],
                );

                match Run::wait(child) {
                    Run {
                        status: None | Some(143),
                        ..
                    } => kills += 1,
                    finished => {
                        check_finished(finished);
                        break;
                    }
                }
            }

            let commands = if races < wanted_races {
                &[&command, "migrate", &command, "verify", &command]
                    [..if number > 0 { 5 } else { 3 }]
            } else {
                &[&*command]
            };
            races += u32::from(commands.len() > 1);
            let children: Vec<_> = commands
                .iter()
                .map(|command| rough.command(command).spawn().unwrap())
                .collect();
            for child in children {
                check_finished(Run::wait(child));
            }
        }

        rough.verify();
        assert!(rough.state() == calm.state(), "round {round}");
    }
    let _ = writeln!(
        std::io::stderr(),
        "soak: {kills} kills and {races} races in {round} vaults"
    );
}
