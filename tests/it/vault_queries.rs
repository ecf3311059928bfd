//! An ordinary source whose query reads the vault's own tables.

use crate::support::World;

const MODEL: &str = "
sources:
  doubling: { delivery: snapshot, query: { file: doubling.sql }, columns: { j: text, doubled: integer } }
  raw: { delivery: snapshot, query: 'select k, amount from public.t, pg_sleep(0.2)', columns: { k: text, amount: integer } }
  net: { reads: [sat_a], query: 'select k, amount - 1 as net from sat_a', columns: { k: text, net: integer } }
  last: { reads: [sat_b], query: 'select j, doubled + 1 as odd from sat_b', columns: { j: text, odd: integer } }
hubs: { k: { key: k }, j: { key: j } }
satellites:
  a: { of: k, from: raw, columns: [amount] }
  net: { of: k, from: net, columns: [net] }
  b: { of: j, from: doubling, columns: [doubled] }
  last: { of: j, from: last, columns: [odd] }
";

fn world() -> World {
    let world = World::new(MODEL);
    world.write(
        "doubling.sql",
        "\u{feff}select k as j, net * 2 as doubled\r\nfrom vault.sat_net_current;\r\n",
    );
    world.q("create table public.t as select 'A' as k, 2 as amount");
    world
}

#[test]
fn it_runs_after_all_that_it_may_read_and_before_what_is_derived_from_it() {
    let world = world();

    for (amount, odd) in [(2, "3"), (6, "11")] {
        world.q(&format!("update public.t set amount = {amount}"));
        world.run("run --threads 2").ok();
        assert_eq!(world.q("select odd from sat_last_current"), odd);
    }
    assert_eq!(
        world.q("select count(*), count(distinct ldts) from loads"),
        "8 2"
    );
}

#[test]
fn a_trial_schema_does_not_read_production() {
    let world = world();
    world.run("run").ok();

    world
        .run("--schema trial run")
        .ends(2, &["names the schema `vault`", "`reads`"]);
    assert_eq!(world.q("select count(*) from trial.sat_b_current"), "0");
    assert_eq!(world.q("select net from trial.sat_net_current"), "1");
}
