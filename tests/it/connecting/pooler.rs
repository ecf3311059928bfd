//! Every command works through PgBouncer.

use crate::support::Run;
use crate::support::pooler::Pooler;

#[test]
fn everything_works_through_pgbouncer_in_transaction_mode() {
    // One pooler forgets all that a transaction leaves behind, and the other hands it to the next
    // client.
    through_pgbouncer("server_reset_query_always = 1");
    through_pgbouncer("server_reset_query_always = 0");
}

fn through_pgbouncer(more: &str) {
    let Some(pooler) = Pooler::start(more) else {
        return;
    };
    let world = pooler.world("");
    world.run("init --example sales").ok();
    world.write(
        "more.yml",
        "sources: { q: { delivery: delta, query: select 'C9' as customer_no, \
         columns: { customer_no: text } } }\nsatellites: { q: { of: customer, from: q } }",
    );
    world.q("create type public.mood as enum ('fine')");
    let custom_type = Run::of(world.command("sql").arg("select 'fine'::mood"));
    let children: Vec<_> = (0..3)
        .map(|_| world.command("run").spawn().unwrap())
        .collect();
    let mut runs: Vec<Run> = children.into_iter().map(Run::wait).collect();
    runs.extend(["undo 5 --yes", "diff sale", "verify"].map(|command| world.run(command)));
    runs.push(custom_type);

    for run in runs {
        run.ok();
    }

    assert_eq!(
        world.q("select count(*), (select sum(counter * price) from link_sale) from loads"),
        "8 46.50"
    );
}
