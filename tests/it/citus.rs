//! What holds only on a Citus cluster. All other tests run on one too.

use crate::faults::{MODEL, Scene};
use crate::support::server::{Database, WORKERS};
use crate::support::{Run, THINGS, World, is_citus, is_for_another_server};

const NO_CITUS: &str = "the server has no citus extension with workers";

#[test]
fn large_tables_are_distributed_beside_their_parents_and_read_on_the_shards() {
    if !is_citus() {
        return is_for_another_server(NO_CITUS);
    }

    let world = World::example("sales");

    world.run("run").ok();

    assert_eq!(
        world.q(
            "select count(*), count(distinct colocationid) from pg_dist_partition \
             where partmethod = 'h'"
        ),
        "8 1"
    );
    assert_eq!(
        world.q("select distribution_column from citus_tables \
                 where table_name = 'sat_referral_status'::regclass"),
        "referral_hk"
    );

    for (view, work) in [
        ("sat_customer_details_current", "Scan"),
        ("sat_referral_status_current", "Anti Join"),
        ("link_sale_current", "Aggregate"),
    ] {
        let plan = world.q(&format!("explain select * from {view}"));

        assert!(
            plan.rsplit("Task Count").next().unwrap().contains(work),
            "{plan}"
        );
        assert!(!plan.contains("Task Count: 1;"), "{plan}");
    }
}

#[test]
fn a_large_hub_stops_no_command_and_history_moves_none() {
    if !is_citus() {
        return is_for_another_server(NO_CITUS);
    }

    let world = World::new(
        "
sources: { pos: { delivery: snapshot, columns: { a: integer, b: integer, v: integer } } }
hubs: { a: { key: a }, b: { key: b } }
links: { pair: { hubs: [a, b] } }
satellites: { pair: { of: pair, from: pos, columns: [v] } }
",
    );
    world.write(
        "in.csv",
        format!(
            "a,b,v\n{}",
            (0..2_000)
                .map(|n| format!("{n},{n},1\n"))
                .collect::<String>()
        ),
    );

    world.run("migrate").ok();

    // A hub of 1 GB is too slow to make, so this fails a load that runs under the limit.
    world.q(
        "alter table loads add check (current_setting('citus.max_intermediate_result_size') = \
         '-1') not valid",
    );
    world.run("load pos in.csv").ok();
    let mut history = world.command("history a 7");
    history.env("PGOPTIONS", "-c citus.max_intermediate_result_size=8kB");

    assert!(
        Run::wait(history.spawn().unwrap())
            .ok()
            .contains("a=7, b=7, v=1")
    );
}

#[test]
fn a_single_node_vault_is_converted_in_place_and_rebalanced() {
    if WORKERS.len() < 2 {
        return is_for_another_server(NO_CITUS);
    }

    let scene = Scene::new(World::in_database(
        Database::plain("encoding 'UTF8'"),
        MODEL,
    ));
    let world = &scene.world;
    let (last, others) = WORKERS.split_last().unwrap();

    for worker in others.iter() {
        world.database.as_ref().unwrap().add_worker(worker);
    }

    assert!(world.run("migrate").ok().contains("distribute sat_thing"));
    assert_eq!(
        world.q("select pg_relation_size('sat_thing'), count(*) from sat_thing_as_of(now())"),
        "0 300"
    );

    world.database.as_ref().unwrap().add_worker(last);
    world.q("select rebalance_table_shards(shard_transfer_mode => 'block_writes')");
    assert_eq!(
        world.q("select count(distinct groupid) from pg_dist_placement"),
        WORKERS.len().to_string()
    );
    scene.is_untouched_and_finishes();
}

#[test]
fn losing_a_worker_during_a_load_leaves_the_state_before_it() {
    if !is_citus() {
        return is_for_another_server(NO_CITUS);
    }

    let scene = Scene::new(World::new(MODEL));
    let (child, holder) = scene.world.stall("loads", &mut scene.world.command("run"));
    let worker = scene.world.database.as_ref().unwrap().on(&WORKERS[0]);

    assert_ne!(
        worker.q(
            "select count(pg_terminate_backend(pid)) from pg_stat_activity \
             where datname = current_database() and backend_xid is not null"
        ),
        "0"
    );

    drop(holder);
    Run::wait(child).ends(3, &["nothing was written"]);
    scene.is_untouched_and_finishes();
}

#[test]
fn a_transactions_settings_reach_the_workers() {
    if !is_citus() {
        return is_for_another_server(NO_CITUS);
    }
    let world = World::new(THINGS);
    let database = world.database.as_ref().unwrap();
    for worker in WORKERS.iter() {
        let session = database.on(worker);
        session.rows("set citus.enable_ddl_propagation = off");

        for setting in ["timezone = 'Asia/Tokyo'", "extra_float_digits = -5"] {
            session.rows(&format!("alter database {} set {setting}", database.name));
        }
    }
    world.q("create table public.spread (k int, at timestamptz, x float8)");
    world.q("select create_distributed_table('spread', 'k')");
    world.q("insert into spread values (1, '2024-01-01 23:00Z', 0.1234567890123456)");
    let on_worker = "select k, at::date || ' ' || x as v from public.spread";
    let expected = "2024-01-01 0.1234567890123456";

    assert!(
        Run::of(world.command("sql").arg(on_worker))
            .ok()
            .contains(expected)
    );

    world.edit("delivery:", &format!("query: \"{on_worker}\", delivery:"));
    world.run("run").ok();
    assert_eq!(world.q("select v from sat_thing_current"), expected);

    world.edit("delivery:", "timezone: Pacific/Auckland, delivery:");
    world.run("run").ok();
    assert_eq!(
        world.q("select v from sat_thing_current"),
        "2024-01-02 0.1234567890123456"
    );

    // A worker waits for a shard's lock no longer than the coordinator would.
    let holders: Vec<_> = WORKERS.iter().map(|worker| database.on(worker)).collect();
    for holder in &holders {
        holder.rows(
            "set citus.override_table_visibility = off; \
             set citus.show_shards_for_app_name_prefixes = '*'",
        );
        holder.rows("set citus.enable_manual_changes_to_shards = on");
        let shards = holder.q(
            "select string_agg(oid::regclass::text, ', ') from pg_class \
             where relname ~ '^sat_thing_[0-9]+$'",
        );
        holder.rows(&format!("begin; lock table {shards}"));
    }

    world
        .run("run --lock-timeout 1s")
        .ends(3, &["lock timeout"]);
}

#[test]
fn a_users_statements_beside_a_set_local_run_once() {
    if !is_citus() {
        return is_for_another_server(NO_CITUS);
    }
    let world = World::new(THINGS);
    world.q("create table public.spread (k int)");
    world.q("select create_distributed_table('spread', 'k')");

    Run::of(
        world
            .command("sql")
            .arg("set local work_mem = '8MB'; insert into spread values (1)"),
    )
    .ok();

    assert_eq!(world.q("select count(*) from spread"), "1");
}

#[test]
fn a_cluster_that_was_drained_to_one_node_loads() {
    if !is_citus() {
        return is_for_another_server(NO_CITUS);
    }
    let scene = Scene::new(World::new(MODEL));
    let world = &scene.world;

    world.q(
        "select citus_set_node_property(nodename, nodeport, 'shouldhaveshards', true) \
         from pg_dist_node where groupid = 0",
    );
    for (host, port) in WORKERS.iter() {
        world.q(&format!(
            "select citus_drain_node('{host}', {port}, 'block_writes')"
        ));
        world.q("call citus_cleanup_orphaned_resources()");
        world.q(&format!("select citus_remove_node('{host}', {port})"));
    }

    assert_eq!(world.q("select count(*) from pg_dist_node"), "1");
    scene.is_untouched_and_finishes();
}
