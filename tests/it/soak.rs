//! Kills at random points and races, then the comparison with a run that nothing disturbed.
//! `RAWVAULT_SOAK=KILLS,RACES` sets how many.

use std::io::Write;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Run, World};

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
const DAYS: u64 = 4;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 += 1;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) % bound
    }
}

fn deliver(world: &World, day: u64, round: u64) {
    let mut random = Random(1_000_000 * round + 10_000 * day);

    for source in ["pos", "crm"] {
        let rows = (0..400)
            .map(|k| {
                if random.below(10) > 0 {
                    format!("{k},{}\n", random.below(12) / 10)
                } else {
                    String::new()
                }
            })
            .collect::<String>();
        world.write(
            &format!("{source}_2024-01-0{day}.csv"),
            format!("k,v\n{rows}"),
        );
    }
}

#[test]
fn kills_and_races_leave_the_vault_of_an_undisturbed_run() {
    let wanted = std::env::var("RAWVAULT_SOAK").unwrap_or("12,3".into());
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

        for day in 1..=DAYS {
            for world in [&calm, &rough] {
                deliver(world, day, round);
            }

            let start = Instant::now();
            calm.run("run").ok();
            let length = start.elapsed().as_micros() as u64;

            // Each kill is at a random point of a run that still has work, the first migration
            // included.
            while kills < wanted_kills && random.below(6) > 0 {
                let child = rough.command("run").spawn().unwrap();

                std::thread::sleep(Duration::from_micros(random.below(length)));
                kill(
                    Pid::from_raw(child.id() as i32),
                    [Signal::SIGKILL, Signal::SIGTERM][random.below(2) as usize],
                )
                .unwrap();

                match Run::wait(child) {
                    Run {
                        status: None | Some(143),
                        ..
                    } => kills += 1,
                    finished => {
                        finished.ok();
                        break;
                    }
                }
            }

            let commands = if races < wanted_races {
                &["run", "migrate", "run", "verify", "run"][..if day > 1 { 5 } else { 3 }]
            } else {
                &["run"]
            };
            races += u32::from(commands.len() > 1);
            let children: Vec<_> = commands
                .iter()
                .map(|command| rough.command(command).spawn().unwrap())
                .collect();
            for child in children {
                Run::wait(child).ok();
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
