//! Erasing a person.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Run, Session, Things, World, everything, project, wait_until};

const MODEL: &str = "
sources:
  s:
    files: 'd_{ldts}.csv'
    delivery: snapshot
    columns: { k: text, name: { personal: customer }, address: { personal: customer }, price: integer }
hubs: { customer: { key: k } }
links: { sale: { kind: counter, from: s, hubs: [customer], columns: [address, price] } }
satellites:
  a: { of: customer, from: s, columns: [name] }
dimensions: { customer: { from: a } }
";

const ERASE: &str = "erase customer C1 --reason request-17 --yes";

fn deliver(world: &World, day: u32, address: &str) {
    let rows = format!(
        "k,name,address,price,phone\nC1,Zebedee,{address},10,555-0101\nC2,Other,Elm Row,5,555-0202\n"
    );

    world.write(&format!("d_2024-03-0{day}.csv"), rows);
}

fn loaded() -> World {
    let world = World::new(MODEL);

    deliver(&world, 2, "Quince Lane");
    deliver(&world, 4, "Quince Court");
    world.run("run").ok();
    world
}

#[track_caller]
fn assert_gone(world: &World, values: &[&str]) {
    let everything = everything(&world.session, "vault");

    for value in values {
        assert!(!everything.contains(value), "{value} is in\n{everything}");
    }
    world.verify();
}

#[test]
fn the_values_leave_every_table_the_sums_stay_and_the_next_snapshot_brings_nothing_back() {
    let world = loaded();

    world.run(ERASE).ok();
    deliver(&world, 5, "Quince Lane");
    world.run("run").ok();

    assert_gone(&world, &["Zebedee", "Quince"]);
    assert_eq!(
        world.q("select sum(counter * price), count(*) from link_sale"),
        "15 2"
    );
    assert_eq!(
        world.q("select reason, l::text like '%C1%' from loads l where action = 'erase'"),
        "request-17 f"
    );

    let export = world
        .run("export s --as-of 2024-03-02 --known-at 1 --format csv")
        .ends(0, &["were erased"]);
    assert_eq!(
        export,
        "k,name,address,price\nC1,,,10\nC2,Other,Elm Row,5\n"
    );
    world
        .run("history customer C1")
        .ends(0, &["were erased, by entry 3"]);
    assert!(!world.run("history customer C2").err.contains("erased"));

    world.run("verify --files").ok();
    world
        .run("verify --against s d_2024-03-02.csv --as-of 2024-03-02")
        .ok();
}

#[test]
fn nothing_is_written_for_a_slip_a_dry_run_or_no_answer() {
    let world = loaded();
    let before = everything(&world.session, "vault");

    world
        .run("erase customer C1 C7 --reason r --yes")
        .refused(&["never seen", "C7"]);
    world.run("erase customer C1 --yes").ends(2, &["--reason"]);
    world
        .run("erase customer C1 --reason r")
        .ends(2, &["link_sale: 3 rows would change", "--yes"]);
    assert!(
        world
            .csv("erase customer C1 --reason r --dry-run")
            .contains("sat_a,1")
    );

    world.edit("{ personal: customer }", "text");
    world.run(ERASE).ends(2, &["personal: customer"]);

    assert_eq!(everything(&world.session, "vault"), before);
}

#[test]
fn a_late_batch_an_undo_a_rebuild_and_a_backfill_bring_nothing_back() {
    let world = loaded();
    world.run(ERASE).ok();

    deliver(&world, 1, "Quince Way");
    world.run("run").ok();
    world.run("undo 2 --yes").ok();
    world.run("rebuild link_sale").ok();

    world.edit(
        "price: integer",
        "price: integer, phone: { personal: customer }",
    );
    world.edit(
        "satellites:",
        "satellites:\n  b: { of: customer, from: s, columns: [phone] }",
    );
    world.run("run --backfill b").ok();

    assert_gone(&world, &["Zebedee", "Quince", "555-0101"]);
    assert_eq!(
        world.q("select k, phone from sat_b_current order by k"),
        "C1 ∅; C2 555-0202"
    );
}

#[test]
fn a_column_that_is_marked_later_is_erased_in_old_batches_and_in_the_rows_that_a_rebuild_kept() {
    let world = World::new(&MODEL.replace(
        "address: { personal: customer }",
        "address: text, shout: { upper: address }",
    ));
    world.edit("columns: [name]", "columns: [name, shout]");
    deliver(&world, 2, "Quince Lane");
    world.run("run").ok();
    world.run(ERASE).ok();

    world.edit(
        "columns: [address, price]",
        "columns: [price, address, name]",
    );
    world.run("rebuild link_sale").ok();
    world.edit("address: text", "address: { personal: customer }");
    world.run(ERASE).ok();

    assert_gone(&world, &["Zebedee", "Quince", "QUINCE"]);
    assert!(
        world
            .csv("balance sale --sum price --by address --known-at 1")
            .contains("Elm Row,1,5")
    );
}

#[test]
fn a_personal_key_gets_one_token_in_every_source() {
    let world = World::new(
        "sources:
  crm: { delivery: snapshot, columns: { email: { personal: customer }, tier: text } }
  shop: { delivery: snapshot, columns: { buyer: text, price: integer } }
hubs: { customer: { key: email, ignore_case: true } }
links: { sale: { kind: counter, from: shop, hubs: [{ hub: customer, key: buyer }], columns: [price] } }
satellites: { a: { of: customer, from: crm, columns: [tier] } }
dimensions: { customer: { from: a } }",
    );
    let hash_of_key =
        "select encode(customer_hk, 'hex') from hub_customer where email ilike 'zeb@%'";
    world
        .load(
            "crm",
            1,
            "email,tier / zeb@example.com,gold / ann@example.com,tin",
        )
        .ok();
    world
        .load("shop", 1, "buyer,price / ZEB@example.com,10")
        .ok();
    let hash_key = world.q(hash_of_key);

    world
        .run("erase customer Zeb@example.com --reason r --yes")
        .ok();
    world
        .load(
            "shop",
            2,
            "buyer,price / zeb@example.com,10 / zeb@example.com,2",
        )
        .ok();

    assert_gone(&world, &["zeb@", "ZEB@", &hash_key]);
    assert_eq!(world.q("select tier, sum(counter * price), count(*) from link_sale join (select * from sat_a offset 0) a using (customer_hk) group by 1"), "gold 12 2");
    assert_eq!(
        world.q("select count(*) from hub_customer where email like 'erased-%'"),
        "1"
    );
    assert!(
        world
            .csv("balance sale --sum price --by buyer --known-at 2")
            .ends_with(",1,10")
    );
}

#[test]
fn bad_rows_and_their_messages_are_scrubbed_then_and_later() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { k: text, name: { personal: customer }, born: { type: date, personal: customer }, n: integer } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [name, born, n] } }",
    );
    let bad_rows =
        "k,name,born,n / C1,Zebedee,,x / ,Zebedee,,1 / C1,Zeb,edee,,2 / C2,Zebedee Other,,y";
    world
        .load("s", 1, "k,name,born,n / C1,Zebedee,1980-02-03,1")
        .ok();
    world
        .load("s", 2, "k,name,born,n / C1,,31.02.1980,1")
        .refused(&["31.02.1980"]);
    world.edit("delivery:", "on_bad_row: quarantine, delivery:");
    world.load("s", 2, &format!("{bad_rows} / C3,,,1")).ok();

    world.run(ERASE).ok();
    world.load("s", 3, &format!("{bad_rows} / C3,,,2")).ok();

    assert_gone(&world, &["Zebedee,", "edee,", "1980"]);
    assert_eq!(
        world.q("select raw, count(*) from quarantine group by 1 order by 2"),
        "C2,Zebedee Other,,y 2; (erased) 6"
    );
    assert_eq!(
        everything(&world.session, "vault")
            .matches("Zebedee")
            .count(),
        4
    );
}

#[test]
fn many_keys_come_from_a_file_and_a_lift_lets_later_values_in() {
    let world = loaded();
    world.write("keys.csv", "\u{feff}C1\r\n\r\n C2 \r\n");

    world
        .run("erase customer --keys keys.csv --reason r --yes")
        .ok();
    assert_gone(&world, &["Zebedee", "Other"]);

    world
        .run("erase customer C2 --lift --reason consent --yes")
        .ok();
    world
        .run("erase customer C2 --lift --reason consent --yes")
        .refused(&["no erasure"]);
    deliver(&world, 5, "Quince Lane");
    world.run("run").ok();

    assert_gone(&world, &["Zebedee"]);
    assert_eq!(
        world.q("select name from sat_a_history where k = 'C2' order by ldts"),
        "∅; Other"
    );
}

#[test]
fn an_erasure_that_is_killed_leaves_no_trace() {
    let world = loaded();
    let before = everything(&world.session, "vault");

    for table in [
        "journal_blocks",
        "link_sale",
        "restated_rows",
        "dim_customer",
    ] {
        let (child, holder) = world.stall(table, &mut world.command(ERASE));
        kill(Pid::from_raw(child.id() as i32), Signal::SIGKILL).unwrap();
        assert_eq!(Run::wait(child).status, None);
        drop(holder);
        wait_until("the statement has ended", || world.waiting() == 0);

        assert!(everything(&world.session, "vault") == before, "{table}");
    }

    world.run(ERASE).ok();
    assert_gone(&world, &["Zebedee", "Quince"]);
}

#[test]
fn loads_of_format_1_are_erased_in_their_stored_rows() {
    let fixture = |name| {
        std::fs::read_to_string(project().join("tests/fixtures/format-1").join(name)).unwrap()
    };
    let world = World::new(&fixture("model.yml"));
    Session::new(&world.url).rows(&fixture("dump.sql"));
    world.edit("k: text", "k: { personal: thing }");
    world.edit(
        "at: timestamptz, note: jsonb",
        "at: { type: timestamptz, personal: thing }, note: { type: jsonb, personal: thing }",
    );
    let key = world.q("select k from hub_thing where k ilike '%|%'");
    world
        .load(
            "src",
            4,
            &format!("k,p,price,at,note / {key},x,7,2024-01-01T10:00Z,"),
        )
        .ok();
    let sums = "select ldts, sum(counter * price) from link_sale group by 1 order by 1";
    let sums_before = world.q(sums);

    world
        .run(&format!("erase thing {key} --reason r --yes"))
        .ok();

    assert_gone(
        &world,
        &["|1", "1.5]", "2024-01-01 10:00", "2024-01-01T10:00"],
    );
    assert_eq!(world.q(sums), sums_before);
    assert_eq!(
        world.q("select count(*) from sat_thing_history where k like 'erased-%'"),
        "3"
    );
}

#[test]
fn what_the_figures_depend_on_cannot_be_personal() {
    for (from, to, words) in [
        (
            "columns: [address, price]",
            "columns: [address, price], measures: { paid: price }",
            "measure `paid`",
        ),
        (
            "delivery: snapshot",
            "delivery: snapshot\n    order_by: price",
            "order_by",
        ),
        ("key: k }", "key: [k, price] }", "token"),
        ("snapshot", "snapshot", "an amount of `sale`"),
        (
            "name: { personal: customer }",
            "name: { personal: client }",
            "no key of a hub `client`",
        ),
    ] {
        let world = World::new(&MODEL.replace(
            "price: integer",
            "price: { type: integer, personal: customer }",
        ));
        world.edit(from, to);
        if words == "token" {
            world.edit("[address, price]", "[address]");
        }

        world.run("check").ends(2, &[words]);
    }
}

#[test]
fn a_draft_suggests_personal_columns() {
    let world = World::without_model();
    world.write(
        "customers.csv",
        "Customer No,Email,Tier\nC1,a@example.com,gold\nC2,b@example.com,tin\n",
    );

    world.run("init customers.csv").ok();

    let model = world.read("model.yml");
    let suggested: Vec<&str> = model
        .lines()
        .filter(|line| line.contains("personal: customer"))
        .collect();
    assert!(
        suggested.len() == 1 && suggested[0].contains("email"),
        "{model}"
    );
}

#[test]
fn an_event_whose_person_is_as_before_goes_by_its_row() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, of: order }
    unchanged: SAME
    columns: { op: text, o: text, c: text, address: { personal: customer }, n: integer }
hubs: { order: { key: o }, customer: { key: c, from: s } }
satellites: { a: { of: order, from: s, columns: [c, address, n] } }",
    );
    world.loads(
        "s",
        "op,o,c,address,n",
        &[
            "I,O1,7,Mill Lane,1 / I,O2,8,Elm Row,1",
            "U,O1,SAME,Secret Road,1 / U,O2,SAME,New Road,7",
        ],
    );

    world.run("erase customer 7 --reason r --yes").ok();

    assert_gone(&world, &["Mill Lane", "Secret Road"]);
    assert_eq!(
        world.q("select address from sat_a_current order by o"),
        "∅; New Road"
    );
    world
        .load("s", 3, "op,o,c,address,n / U,O1,SAME,Third Road,1")
        .refused(&["was erased"]);
}

#[test]
fn another_persons_equal_value_stays_and_their_key_is_found_behind_its_token() {
    let world = World::new(
"sources: { s: { delivery: snapshot, columns: { k: text, email: { personal: customer }, city: { personal: customer }, town: { personal: contact }, n: integer } } }
hubs: { customer: { key: k }, contact: { key: email } }
links: { sale: { kind: counter, from: s, hubs: [customer, contact], columns: [city, town, n] } }");
    world
        .load("s", 1, "k,email,city,town,n / C1,a@example.com,Bonn,Bonn,3")
        .ok();

    world.run(ERASE).ok();
    assert_eq!(
        world.csv("balance sale --sum n --by city,town --known-at 1"),
        "city,town,rows,n / ,Bonn,1,3"
    );

    world
        .run("erase contact a@example.com --reason r --yes")
        .ok();
    assert_gone(&world, &["Bonn", "a@example.com"]);
}

#[test]
fn a_token_never_makes_a_streams_row_count_twice() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, of: card }
    columns: { op: text, card: { personal: customer }, c: text, amount: integer }
hubs: { customer: { key: c }, card: { key: card } }
links: { paid: { kind: counter, from: s, hubs: [card, customer], columns: [amount] } }",
    );
    world.run("check").ends(2, &["operation.of"]);

    world.edit("personal: customer", "personal: card");
    world
        .load("s", 1, "op,card,c,amount / I,zed,C1,10 / I,ben,C2,5")
        .ok();
    world.run("erase card zed --reason r --yes").ok();
    world
        .run("erase card zed --reason r --yes --lift")
        .ends(2, &["count twice"]);
    world.load("s", 2, "op,card,c,amount / D,zed,,").ok();

    assert_gone(&world, &["zed"]);
    assert_eq!(world.q("select sum(counter * amount) from link_paid"), "5");
}

#[test]
fn a_line_of_spaces_in_a_file_of_keys_is_blank() {
    let world = Things::default()
        .columns("k: text, v: { personal: thing }")
        .world();
    world.load("src", 1, "k,v / A,Ada / B,Ben / C,Cy").ok();

    world.write("keys", "A\n \t \r\nB\n");
    world
        .run("erase thing --keys keys --reason request --yes")
        .ok();
    assert_eq!(
        world.q("select v from sat_thing_current order by k"),
        "∅; ∅; Cy"
    );
}
