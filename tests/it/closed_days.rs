//! What happens to a closed day stays in sight until someone accepts it.

use crate::support::World;

const HEADER: &str = "doc,account,posted,user,amount";
const NOVEMBER: &str = "J1,Rent,2023-11-10,cara,100";
const DECEMBER: &str = "J2,Rent,2023-12-28,cara,30";

const SOURCE: &str = "
sources:
  gl:
    files: 'gl_{ldts}.csv'
    delivery: snapshot
    columns: { doc: text, account: text, posted: date, user: text, amount: integer }
hubs: { account: { key: account, from: gl } }
";
const LINK: &str = "
links:
  posting:
    kind: counter
    from: gl
    hubs: [account]
    columns: [doc, posted, user, amount]
    measures: { amount: amount }
    match: [doc]
    period: posted
";

fn loaded() -> World {
    let world = World::new(&format!("{SOURCE}{LINK}"));
    world
        .load("gl", 2, &format!("{HEADER} / {NOVEMBER} / {DECEMBER}"))
        .ok();
    world
}

/// Entry 2 closes the days through this one.
fn closed_through(day: &str) -> World {
    let world = loaded();
    world.run(&format!("close posting --through {day}")).ok();
    world
}

/// The kind, the document and the net amount of each line.
fn changes(world: &World, flags: &str) -> Vec<String> {
    let lines = world.csv(&format!("diff posting {flags}"));
    let shorten = |line: &str| {
        let cells = Vec::from_iter(line.split(','));
        [cells[0], cells[1], cells[cells.len() - 1]].join(" ")
    };

    lines.split(" / ").skip(1).map(shorten).collect()
}

#[test]
fn a_change_stays_through_later_closes_until_it_is_accepted() {
    let world = closed_through("2023-11-30");
    world
        .load("gl", 3, &format!("{HEADER} / {DECEMBER}"))
        .ends(4, &["amount 100 → 0"]);

    for day in ["2023-11-30", "2023-12-31"] {
        world
            .run(&format!("close posting --through {day}"))
            .ends(4, &["1 record", "entry 3", "--accept"]);
        assert_eq!(changes(&world, "--since-close"), ["removed J1 -100"]);
    }
    world.run("status").ends(4, &["--accept"]);

    world.run("close posting --accept").ends(2, &["--reason"]);
    assert!(
        world
            .csv("close posting --accept --reason credited")
            .contains(" / removed,J1,")
    );
    world.run("status").ok();
    assert!(changes(&world, "--since-close").is_empty());

    assert_eq!(changes(&world, "--since-close=2"), ["removed J1 -100"]);
    assert_eq!(
        changes(&world, "--since-close --known-at 5"),
        ["removed J1 -100"]
    );
    assert!(changes(&world, "--since-close=2 --known-at 2").is_empty());
    assert!(
        world
            .csv("balance posting --since-close --known-at 5")
            .ends_with("amount,130,0,-100,30,-100")
    );
    world
        .run("diff posting --since-close=3")
        .ends(2, &["no close"]);

    let closes = world.csv("closes");
    for line in [
        "2,link_posting,close,,2023-11-30,1,",
        "5,link_posting,close,2023-11-30,2023-12-31,0,",
        "6,link_posting,acceptance,2023-12-31,2023-12-31,0,\"rows 1, amount 30\",credited,",
    ] {
        assert!(closes.contains(line), "{closes}");
    }
    world.verify();

    world.q("update loads set closing = closing - 'accepts' where load_id = 6 returning 1");
    world.run("verify").ends(1, &[]);
}

#[test]
fn a_reopening_clears_only_its_own_days() {
    let world = closed_through("2023-12-31");
    world
        .load("gl", 3, &format!("{HEADER} / J2,Rent,2023-12-28,cara,35"))
        .ends(4, &["closed"]);

    world
        .run("close posting --through 2023-11-30 --reason ticket-4711")
        .ends(4, &["--accept"]);
    assert_eq!(changes(&world, "--since-close"), ["removed J1 -100"]);
    assert!(
        world
            .run("report -o -")
            .ends(4, &["--accept"])
            .contains("ticket-4711")
    );

    world
        .load(
            "gl",
            4,
            &format!("{HEADER} / {NOVEMBER} / J2,Rent,2023-12-28,cara,37"),
        )
        .ends(4, &["closed"]);
    world.run("status").ok();
    assert_eq!(changes(&world, "--since-close=2"), ["changed J2 7"]);
}

#[test]
fn a_line_that_is_moved_across_the_last_day_is_one_change_with_both_sides() {
    let world = closed_through("2023-11-30");
    let swapped =
        "J1,Rent,2023-12-01,mallory,100 / J2,Rent,2023-11-30,mallory,30 / J3,Rent,2023-12-02,ben,5";
    world
        .load("gl", 3, &format!("{HEADER} / {swapped}"))
        .ends(4, &["closed"]);

    assert_eq!(
        changes(&world, "--since-close"),
        ["changed J1 -100", "changed J2 30"]
    );
    let table = world.run("diff posting --since-close").ok();
    assert!(
        table.contains("2023-11-10 → 2023-12-01") && table.contains("cara → mallory"),
        "{table}"
    );
    assert!(table.trim_end().ends_with(" -70"), "{table}");
}

#[test]
fn a_line_pairs_only_with_what_its_own_baseline_had() {
    let world = closed_through("2023-11-30");
    let changed = "J1,Rent,2023-11-10,cara,90";
    world
        .load("gl", 3, &format!("{HEADER} / {changed}"))
        .ends(4, &["closed"]);
    world
        .run("close posting --through 2023-12-31")
        .ends(4, &["--accept"]);

    world
        .load(
            "gl",
            4,
            &format!("{HEADER} / {changed} / J2,Rent,2023-12-28,cara,50"),
        )
        .ends(4, &["closed"]);

    assert_eq!(
        changes(&world, "--since-close"),
        ["changed J1 -10", "added J2 50"]
    );
}

#[test]
fn an_erasure_is_no_change_even_beside_one() {
    for personal in ["user: text", "account: text"] {
        let marked = personal.replace("text", "{ personal: account }");
        let world = World::new(&format!("{}{LINK}", SOURCE.replace(personal, &marked)));
        world
            .load("gl", 2, &format!("{HEADER} / {NOVEMBER} / {DECEMBER}"))
            .ok();
        world.run("close posting --through 2023-12-31").ok();
        world
            .load("gl", 3, &format!("{HEADER} / {NOVEMBER}"))
            .ends(4, &["closed"]);

        world.run("erase account Rent --reason asked --yes").ok();

        assert_eq!(changes(&world, "--since-close"), ["removed J2 -30"]);
        assert!(
            world
                .csv("balance posting --since-close")
                .ends_with("amount,130,0,-30,100,-30")
        );
    }
}

#[test]
fn an_entry_says_what_it_has_changed_itself() {
    let world = closed_through("2023-12-31");
    world
        .load("gl", 3, &format!("{HEADER} / {DECEMBER}"))
        .ends(4, &["amount 130 → 30"]);

    world.run("undo 3 --yes").refused(&["amount 30 → 130"]);
    world
        .run("undo 3 --yes --reason wrong")
        .ends(4, &["amount 30 → 130"]);
    world.run("status").ok();
}

#[test]
fn a_link_that_catches_up_says_what_it_has_changed() {
    for command in ["run", "migrate"] {
        let world = closed_through("2023-12-31");
        world.write("model.yml", SOURCE);
        world.load("gl", 3, &format!("{HEADER} / {DECEMBER}")).ok();

        world.write("model.yml", format!("{SOURCE}{LINK}"));
        world
            .run(command)
            .ends(4, &["closed through", "amount 130 → 30"]);
    }
}

#[test]
fn a_close_far_past_the_newest_load_needs_a_reason() {
    let world = loaded();

    world
        .run("close posting --through 2042-12-31")
        .refused(&["newest load", "--reason"]);
    world
        .run("close posting --through 2024-12-31 --reason dormant")
        .ends(0, &["before the period ends"]);
}

#[test]
fn a_close_names_undated_rows_and_a_scope_that_is_behind() {
    let world = World::new(&format!(
        "{}{LINK}",
        SOURCE.replace("delivery:", "scope: [account]\n    delivery:")
    ));
    world.load("gl", 1, &format!("{HEADER} / {NOVEMBER}")).ok();
    world
        .load("gl", 5, &format!("{HEADER} / J3,Bank,,ben,7"))
        .ok();

    world
        .run("close posting --through 2024-01-03")
        .ends(0, &["1 row with no date", "a scope of gl is as of load 1"]);
}

#[test]
fn a_close_by_another_date_must_be_accepted() {
    let source = SOURCE.replace(
        "user: text",
        "user: text, due: { type: date, optional: true }",
    );
    let world = World::new(&format!("{source}{}", LINK.replace("user,", "user, due,")));
    world.load("gl", 2, &format!("{HEADER} / {NOVEMBER}")).ok();
    world.run("close posting --through 2023-11-30").ok();
    world.edit("period: posted", "period: due");

    world
        .run("close posting --through 2023-12-31")
        .ends(2, &["`due`", "--accept"]);

    world.run("close posting --accept --reason checked").ok();
    assert_eq!(
        world.q("select distinct closing ->> 'column' from loads where action = 'close'"),
        "posted"
    );
    world
        .run("close posting --through 2023-12-31 --accept --reason policy")
        .ends(0, &["now closed by `due`"]);
}

#[test]
fn baselines_hold_through_run_a_late_file_a_rename_and_a_purge() {
    let world = closed_through("2023-11-30");
    let deliver = |day: u32, amount: u32| {
        let lines = format!("{HEADER}\nJ1,Rent,2023-11-10,cara,{amount}\n{DECEMBER}\n");
        world.write(&format!("gl_2024-01-0{day}.csv"), lines);
        world.run("run")
    };
    deliver(5, 90).ends(4, &["amount 100 → 90"]);
    world
        .run("close posting --through 2023-12-31")
        .ends(4, &["--accept"]);

    deliver(3, 70).ends(4, &["amount still 120"]);
    assert_eq!(changes(&world, "--since-close"), ["changed J1 -10"]);

    world.edit("  posting:\n", "  entry:\n    was: posting\n");
    world.run("migrate").ok();
    world.run("status").ends(4, &["close entry --accept"]);
    assert!(
        world
            .csv("close entry --accept --reason checked")
            .ends_with(",-10")
    );

    world
        .run("purge --before 2024-01-04 --reason old --yes")
        .ok();
    world.run("status").ok();
    world.run("diff entry --since-close=2").ends(2, &["purge"]);
    deliver(6, 95).ends(4, &["amount 120 → 125"]);
    assert!(world.csv("diff entry --since-close").ends_with(",5"));
    world.verify();
}
