//! The report's page, and how the command ends.

use crate::support::World;

#[test]
fn it_ends_as_status_and_verify_do() {
    let world = World::example("general_ledger");
    world.run("load gl data/gl_2024-02-01.csv").ok();
    world.run("close posting --through 2024-01-31").ok();
    world.run("run").ends(4, &["closed"]);

    let page = world.run("report -o -").ends(4, &["--accept"]);
    assert!(
        page.contains(r#"<li class="problem"><b>gl</b> link_posting is closed through 2024-01-31"#)
    );

    // A reopening and a restatement are in sight, and no cause for alarm.
    world
        .run("close posting --through 2023-12-31 --reason ticket-4711")
        .ok();
    world.run("undo 1 --yes").ok();
    let page = world.run("report -o -").ok();
    assert!(page.contains("ticket-4711") && page.contains("History was restated"));

    world.q("update link_posting set debit = 1 where doc = 'J2'");
    for file in ["report.html", "report.xlsx"] {
        world
            .run(&format!("report -o {file}"))
            .ends(1, &["verify found"]);
        assert!(world.path(file).exists());
    }
    assert!(
        world
            .read("report.html")
            .contains("<b>link_posting</b> verify:")
    );
}

#[test]
fn it_is_written_for_a_controller() {
    let world = World::example("general_ledger");
    world.run("run").ok();
    world.run("close posting --through 2024-01-31").ok();

    let page = world.run("report -o -").ok();
    let parts = [
        "<h1>General ledger and receivables</h1>",
        "closed through 2024-01-31",
        "<h2>Closes",
        "<span>posting: amount of account 4000</span> <b>-2,710.00</b>",
        "<span>open_item: amount in EUR</span>",
        "<span>open_item: amount in GBP</span>",
        "Largest recent",
        "<h2>Model",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
    assert!(!page.contains("<span>posting: amount</span>"));
}

#[test]
fn sources_with_the_same_complaint_share_a_line() {
    let names = Vec::from_iter((1..=12).map(|number| format!("shop{number}")));
    let source = |name: &String| {
        format!(
            "{name}: {{ files: 'in/{name}/{{ldts}}.csv', every: 1d, delivery: delta, columns: {{ k: text }} }}"
        )
    };
    let sources = Vec::from_iter(names.iter().map(source)).join(", ");
    let names = names.join(", ");
    let world = World::new(&format!(
        "{{ sources: {{ {sources} }}, hubs: {{ k: {{ key: k, from: [{names}] }} }} }}"
    ));
    world.run("migrate").ok();

    let page = world
        .run("report -o -")
        .ends(4, &["shop12: it has never been loaded"]);
    let problems = Vec::from_iter(
        page.lines()
            .filter(|line| line.contains(r#"class="problem""#)),
    );
    assert!(
        !problems.is_empty()
            && problems
                .iter()
                .all(|line| line.contains(&format!("<b>{names}</b>"))),
        "{problems:#?}"
    );
}

#[test]
fn it_shows_new_transactions_and_survives_a_division_by_zero() {
    let world = World::new(
        "{ sources: { s: { delivery: delta, columns: { k: text, a: integer, b: integer } } },
           hubs: { k: { key: k } },
           links: { paid: { kind: transactional, from: s, hubs: k, columns: [a, b], measures: { ratio: a / b } } } }",
    );
    world.loads("s", "k,a,b", &["1,1,1", "2,1,2"]);
    assert!(
        world
            .run("report -o -")
            .ok()
            .contains("<b>link_paid</b>: 1 added")
    );

    world.load("s", 3, "k,a,b / 3,1,0").ok();
    assert!(
        world
            .run("report -o -")
            .ok()
            .contains("<b>link_paid</b>: a division by zero")
    );
}
