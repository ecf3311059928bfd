//! Summaries: their views, their use by `balance`, and how they follow the vault and the model.

use crate::support::{World, everything};

const MODEL: &str = "
sources:
  s:
    files: d_{ldts}.csv
    delivery: snapshot
    columns: { shop: text, clerk: { personal: shop }, day: date, price: 'numeric(8,2)', pieces: integer }
hubs: { shop: { key: shop } }
links:
  sale: { kind: counter, from: s, hubs: [shop], columns: [clerk, day, price, pieces], measures: { amount: price } }
satellites: { shop: { of: shop, from: s, kind: multi_active, columns: [pieces] } }
summaries: { takings: { of: sale, by: [shop, month(day)] } }
";
const TAKINGS: &str = "select * from summary_takings_current order by 1, 2";

fn deliver(world: &World, day: u32, rows: &str) {
    let text = format!(
        "shop,clerk,day,price,pieces\n{}\n",
        rows.replace(" / ", "\n")
    );
    world.write(&format!("d_2024-03-0{day}.csv"), text);
    world.run("run").ok();
}

/// North has corrected a price on the third day, and South's sale is gone.
fn two_days() -> World {
    let world = World::new(MODEL);
    deliver(
        &world,
        1,
        "N,Ann,2024-01-05,10,1 / N,Ann,2024-02-05,5,1 / S,Bo,2024-01-07,1,1",
    );
    deliver(&world, 3, "N,Ann,2024-01-05,12,1 / N,Ann,2024-02-05,5,1");
    world
}

fn reads_a_summary(world: &World, question: &str) -> bool {
    let run = world.run(&format!("-v balance sale {question}"));
    let is_read = run.err.contains("from \"summary_takings\" where");
    run.ok();
    is_read
}

#[test]
fn it_follows_loads_late_files_undos_and_purges() {
    let world = two_days();
    assert_eq!(world.q(TAKINGS), "N 2024-01 1 12.00; N 2024-02 1 5.00");
    assert_eq!(
        world.q("select count(*) from summary_takings where load_id = 0"),
        "2"
    );

    deliver(
        &world,
        2,
        "N,Ann,2024-01-05,11,1 / S,Bo,2024-01-07,1,1 / S,Bo,2024-01-07,1,1",
    );
    let on_day_2 =
        "select shop, month_day, rows, amount from summary_takings_as_of('2024-03-02Z') order by 1";
    assert_eq!(world.q(on_day_2), "N 2024-01 1 11.00; S 2024-01 2 2.00");
    assert_eq!(world.q(TAKINGS), "N 2024-01 1 12.00; N 2024-02 1 5.00");
    world.verify();

    world.run("undo 2 --yes").ok();
    assert_eq!(world.q(TAKINGS), "N 2024-01 1 11.00; S 2024-01 2 2.00");

    world
        .run("purge --before 2024-03-03 --reason law --yes")
        .ok();
    assert_eq!(world.q(on_day_2), "N 2024-01 1 11.00; S 2024-01 2 2.00");
    assert_eq!(world.q("select count(*) from summary_takings"), "4");
    world.verify();
}

#[test]
fn balance_reads_it_only_where_it_gives_the_same_answer() {
    let world = two_days();

    for question in [
        "",
        "--by year(day) --sum price",
        "--by shop --from 2024-03-01",
        "--where month(day)='2024-01'",
    ] {
        assert!(reads_a_summary(&world, question), "{question}");
    }
    for question in [
        "--by day",
        "--sum pieces",
        "--where price>5",
        "--by clerk",
        "--known-at 1",
    ] {
        assert!(!reads_a_summary(&world, question), "{question}");
    }
    assert_eq!(
        world.csv("balance sale --by month(day)"),
        "month(day),rows,amount / 2024-01,1,12.00 / 2024-02,1,5.00"
    );
}

#[test]
fn balance_groups_it_by_the_attributes_of_its_hubs() {
    let world = two_days();
    world.edit("kind: multi_active, ", "");
    world.edit("satellites: { shop:", "satellites: { size:");
    world.run("migrate").ok();

    assert!(reads_a_summary(&world, "--by size.pieces"));
    assert_eq!(
        world.csv("balance sale --by size.pieces"),
        "size.pieces,rows,amount / 1,2,17.00"
    );
}

#[test]
fn verify_names_a_changed_summary_and_rebuild_mends_it() {
    let world = two_days();

    for damage in [
        "update summary_takings set amount = amount + 1 where load_id = 0",
        "delete from summary_takings where is_reversal",
    ] {
        world.q(damage);
        let run = world.run("verify");
        assert!(
            run.out
                .contains("summary_takings  FAILED  its rows have drifted from link_sale")
        );
        run.ends(1, &["1 problem"]);

        world.run("rebuild takings").ok();
        world.verify();
    }
}

#[test]
fn it_follows_the_model() {
    let world = two_days();
    world.q("create view mine as select shop, month_day, amount from summary_takings_current");

    world.edit("amount: price", "amount: price * 2, pieces: pieces");
    world.run("balance sale").ends(2, &["rawvault migrate"]);
    world.run("migrate").ok();
    assert_eq!(world.q(TAKINGS), "N 2024-01 1 24.00 1; N 2024-02 1 10.00 1");

    world.edit("day: date", "sold: { type: date, was: day, header: day }");
    world.edit("clerk, day,", "clerk, sold,");
    world.edit(
        "takings: { of: sale, by: [shop, month(day)]",
        "till: { was: takings, of: sale, by: [shop, month(sold)]",
    );
    world.run("migrate").ok();
    assert_eq!(
        world.q("select min(month_sold) from summary_till_current"),
        "2024-01"
    );
    assert_eq!(world.q("select sum(amount) from mine"), "34.00");

    world.edit("[clerk, sold, price, pieces]", "[sold, price, pieces]");
    world.run("rebuild sale --allow-loss").ok();
    assert_eq!(world.q("select sum(amount) from mine"), "34.00");
    world.verify();
}

#[test]
fn it_catches_up_when_it_returns_to_the_model() {
    let world = two_days();

    world.edit("summaries:", "# summaries:");
    deliver(&world, 4, "N,Ann,2024-01-05,12,1 / N,Ann,2024-02-05,7,1");
    world.edit("# summaries:", "summaries:");

    world.run("balance sale").ends(2, &["rawvault migrate"]);
    world.run("run").ok();
    assert_eq!(world.q(TAKINGS), "N 2024-01 1 12.00; N 2024-02 1 7.00");
}

#[test]
fn an_erasure_reaches_it_in_the_model_and_out_of_it() {
    for leaves_the_model in [false, true] {
        let world = two_days();
        world.edit("month(day)]", "clerk]");
        world.run("migrate").ok();
        assert_eq!(world.q(TAKINGS), "N Ann 2 17.00");

        if leaves_the_model {
            world.edit("summaries:", "# summaries:");
        }
        world.run("erase shop N --reason asked --yes").ok();
        assert!(!everything(&world.session, "vault").contains("Ann"));

        if leaves_the_model {
            world.edit("# summaries:", "summaries:");
            world.run("migrate").ok();
        }
        assert_eq!(world.q(TAKINGS), "N ∅ 2 17.00");
        world.verify();
    }
}

#[test]
fn a_transactional_link_counts_each_row_once() {
    let world = World::new(MODEL);
    world.edit("delivery: snapshot", "delivery: delta");
    world.edit("kind: counter", "kind: transactional, key: [day]");
    world.edit("clerk, day,", "clerk,");

    deliver(&world, 2, "N,Ann,2024-01-05,10,1 / N,Ann,2024-01-06,,1");
    deliver(&world, 1, "N,Ann,2024-01-05,10,1");

    assert_eq!(world.q(TAKINGS), "N 2024-01 2 10.00");
    assert_eq!(
        world.q("select rows from summary_takings_as_of('2024-03-01Z')"),
        "1"
    );
    world
        .run("balance sale")
        .ends(0, &["1 row added nothing, because of NULL"]);
    world.verify();
}

#[test]
fn a_role_that_shares_a_part_of_its_key_is_kept_without_the_other_role() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { tenant: text, c: text, p: text, n: integer } } }
hubs: { customer: { key: [tenant, c] }, product: { key: [tenant, p] } }
links: { sale: { kind: counter, from: s, hubs: [customer, product], columns: [n], measures: { counter: n } } }
summaries: { takings: { of: sale, by: [product, n + 1, n - 1] } }",
    );

    world.load("s", 1, "tenant,c,p,n / T,A,X,5 / T,B,X,5").ok();

    assert_eq!(
        world.q("select count(*) from summary_takings where load_id = 0"),
        "1"
    );
    assert_eq!(
        world.q("select tenant, p, n_1, n_1_4, rows, counter from summary_takings_current"),
        "T X 6 4 2 10"
    );
    assert!(reads_a_summary(&world, "--by product"));
    assert_eq!(
        world.csv("balance sale --by product"),
        "tenant,p,rows,counter / T,X,2,10"
    );
}

#[test]
fn a_migration_names_the_view_that_needs_a_measure_which_has_gone() {
    let world = two_days();
    world.q("create view mine as select amount from summary_takings_current");

    world.edit("amount: price", "revenue: price");

    world
        .run("migrate")
        .ends(2, &["your view vault.mine is changed or dropped"]);
    world.q("drop view mine");
    world.run("migrate").ok();
}

#[test]
fn what_cannot_be_kept_up_is_a_model_error() {
    for (from, to, why) in [
        (
            "month(day)]",
            "shop.pieces]",
            "is an attribute of another table",
        ),
        (
            "month(day)]",
            "\"coalesce(shop, 'none')\"]",
            "only the link's own columns",
        ),
        (
            "month(day)]",
            "price / pieces]",
            "a zero there would stop the load",
        ),
        ("month(day)]", "region]", "has no column `region`"),
        ("[shop, month(day)]", "[]", "lists 1 to"),
        (
            "amount: price",
            "amount: price / pieces",
            "ratios cannot be added up",
        ),
        (
            "of: sale, by",
            "of: shop, by",
            "a counter or transactional link",
        ),
    ] {
        let world = World::new(MODEL);
        world.edit(from, to);
        world.run("check").ends(2, &["model.yml:", why]);
    }
}
