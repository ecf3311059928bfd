//! `cargo bench --bench load -- [PART...] [lines=N] [runs=N] [seed=N]`. See `docs/performance.md`.

mod aging;
mod answers;
mod bench;
mod cases;
mod contenders;
mod data;
mod derived;
mod events;
mod exchange;
mod growth;
mod loads;
mod month;
mod process;
mod remote;
mod results;
mod rig;
mod sources;
mod ways_in;

use bench::Bench;

const DEFAULT_LINES: u64 = 1_000_000;
const DEFAULT_RUNS: u64 = 3;

type Part = fn(&mut Bench);

const PARTS: [(&str, Part); 23] = [
    ("core", loads::core),
    ("ways", ways_in::ways),
    ("sql", contenders::sql),
    ("python", contenders::python),
    ("duckdb", contenders::duckdb),
    ("dimension", contenders::dimension),
    ("answers", answers::answers),
    ("summaries", answers::summaries),
    ("derived", derived::derived),
    ("rates", derived::rates),
    ("import", exchange::import),
    ("publish", exchange::publish),
    ("publishes", exchange::publishes),
    ("month", month::month),
    ("aging", aging::aging),
    ("growth", growth::growth),
    ("ledger", growth::ledger),
    ("sources", sources::sources),
    ("large", loads::large),
    ("huge", loads::huge),
    ("events", events::events),
    ("corrections", events::corrections),
    ("remote", remote::remote),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();

    // `cargo test --all-targets` runs this too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }

    let parts = chosen_parts(&arguments);
    let lines = setting(&arguments, "lines=").unwrap_or(DEFAULT_LINES);
    let runs = setting(&arguments, "runs=").unwrap_or(DEFAULT_RUNS);

    let seed = setting(&arguments, "seed=").unwrap_or_default();
    let mut bench = Bench::new(lines, runs, seed);
    for part in parts {
        part(&mut bench);
    }
    bench.rig.report();
}

/// Those that the arguments name, or else all.
fn chosen_parts(arguments: &[String]) -> Vec<Part> {
    let named: Vec<&str> = arguments
        .iter()
        .map(String::as_str)
        .filter(|argument| !argument.contains(['=', '-']))
        .collect();

    let known = PARTS.map(|(name, _)| name);
    assert!(
        named.iter().all(|name| known.contains(name)),
        "the parts are {known:?}"
    );

    PARTS
        .into_iter()
        .filter(|(name, _)| named.is_empty() || named.contains(name))
        .map(|(_, part)| part)
        .collect()
}

fn setting(arguments: &[String], prefix: &str) -> Option<u64> {
    let value = arguments
        .iter()
        .find_map(|argument| argument.strip_prefix(prefix))?;

    Some(value.parse().expect("a setting is a whole number"))
}
