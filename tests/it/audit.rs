//! The auditor's commands.

use crate::support::{Run, SALES, Sales, Things, World, lacks};

fn sales() -> World {
    let world = World::example("sales");
    world.run("run").ok();
    world
}

#[test]
fn diff_pairs_changes_and_totals_their_effect() {
    let world = sales();
    let rows = world.csv("diff sale --load 3 --sum quantity,price");

    assert!(
        rows.contains(
            "changed,C001,TEA,1001,2024-03-01T09:15:00,2024-03-01T09:15:00,1,1,10.00,12.00,1,0,2.00"
        ),
        "{rows}"
    );
    assert_eq!(
        [
            rows.matches("added").count(),
            rows.matches("removed").count()
        ],
        [2, 2]
    );
    assert!(!rows.contains("total"));
    let table = world.run("diff sale --load 3 --sum quantity,price").ok();
    let total: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(total, ["total", "0", "0", "-3.00"]);
    assert!(
        world
            .run("diff sale --load 3 --match receipt_no")
            .ok()
            .contains("C003 → C001")
    );
    assert!(
        !world
            .csv("diff sale --from 2024-03-01 --to 2024-03-03")
            .contains("1001")
    );
    assert_eq!(
        world.csv("diff customer_details --load 4"),
        "change,customer_no,old_name,new_name,old_city,new_city / changed,C001,Ada,Ada,York,Leeds"
    );
    assert_eq!(
        world
            .run("diff customer_details --from 2024-03-01 --format json")
            .ok(),
        "[]\n"
    );
    assert_eq!(
        world.csv("diff product --load 1"),
        "change,product_no / added,MUG / added,POT / added,TEA"
    );

    world
        .run("diff sale --load 4")
        .ends(2, &["no standing load"]);
    world
        .run("diff sale --from 2024-03-02 --to 2024-03-01")
        .ends(2, &["is after"]);
}

#[test]
fn diff_pairs_nothing_that_is_ambiguous() {
    let world = World::new(SALES);

    world.loads(
        "pos",
        "c,p,price",
        &[
            "a,p,1 / a,p,2 / b,p,1 / b,p,1 / c,p,1 / c,p,1",
            "a,p,3 / b,p,2 / c,p,2 / c,p,2",
        ],
    );

    assert_eq!(
        world.csv("diff sale --match c,p --sum price"),
        "change,c,p,old_price,new_price,rows,net_price / removed,a,p,1.00,,1,-1.00 / \
         removed,a,p,2.00,,1,-2.00 / added,a,p,,3.00,1,3.00 / removed,b,p,1.00,,2,-2.00 / \
         added,b,p,,2.00,1,2.00 / changed,c,p,1.00,2.00,2,2.00"
    );
}

#[test]
fn balance_sums_exactly_at_and_between_instants() {
    let world = sales();

    assert_eq!(
        world.csv("balance sale --sum price,quantity*price --as-of 2024-03-02T23:00"),
        "rows,price,quantity*price / 4,46.50,51.50"
    );
    world
        .run("balance sale --sum price --as-of 2020-01-01")
        .refused(&["before the first load"]);
    assert_eq!(
        world.csv("balance sale --sum=-(price+1)*2 --by day(sold_at),product"),
        "day(sold_at),product_no,rows,'-(price+1)*2 / 2024-03-01,MUG,1,-12.00 / \
         2024-03-01,POT,1,-51.00 / 2024-03-01,TEA,1,-22.00 / 2024-03-02,MUG,1,-12.00"
    );
    assert!(
        world
            .csv("balance sale --sum price --by customer --from 2024-03-01 --to 2024-03-02")
            .contains("C003,rows,1,1,-1,1,0 / C003,price,24.50,5.00,-24.50,5.00,-19.50")
    );

    for (sum, why) in [
        ("prize", "did you mean `price`"),
        ("price);drop", "cannot be read"),
        ("sold_at", "no numeric column"),
        ("counter*price", "leave it out"),
    ] {
        world
            .run(&format!("balance sale --sum {sum}"))
            .ends(2, &[why]);
    }

    world
        .run("balance sale --sum price/0")
        .refused(&["division by zero"]);

    let world = Sales::default()
        .columns("c: text, p: text, price: double")
        .world();
    world.loads(
        "pos",
        "c,p,price",
        &["a,p,0.1 / a,p,1e30", "a,p,0.1 / a,p,0.2"],
    );
    assert_eq!(world.csv("balance sale --sum price"), "rows,price / 2,0.3");
}

#[test]
fn history_is_one_keys_timeline() {
    let world = sales();
    let timeline: serde_json::Value =
        serde_json::from_str(&world.run("history customer C003 --format json").ok()).unwrap();
    let steps: Vec<_> = timeline
        .as_array()
        .unwrap()
        .iter()
        .map(|row| {
            format!(
                "{} {} {} {}",
                row["load_id"], row["table"], row["change"], row["values"]["receipt_no"]
            )
            .replace('"', "")
        })
        .collect();

    assert_eq!(
        steps.join("; "),
        "1 hub_customer added null; 1 link_sale added 1004; 2 link_referral added null; \
         2 sat_customer_details version null; 2 sat_referral_status version null; \
         3 link_sale reversed 1004; 3 link_sale added 1005"
    );

    world
        .run("history customer c003")
        .refused(&["no key", "letter case"]);
}

#[test]
fn export_gives_columns_and_absences_that_no_table_keeps() {
    let world = Things::default()
        .columns("k: text, v: text, lost: text")
        .world();
    world.loads("src", "k,v,lost", &["a,1,x"]);
    world
        .run("check")
        .ends(0, &["reads lost, which no table keeps"]);
    assert_eq!(world.csv("export src"), "k,v,lost / a,1,x");
    assert_eq!(world.csv("export src --columns v,k"), "v,k / 1,a");

    let world = Sales::default()
        .link("kind: transactional, columns: [price]")
        .world();
    world.loads("pos", "c,p,price", &["a,p,1 / b,p,1", "a,p,1"]);
    assert_eq!(
        world.csv("export pos --as-of 2024-01-01"),
        "c,p,price / a,p,1.00 / b,p,1.00"
    );
    assert_eq!(world.csv("export pos"), "c,p,price / a,p,1.00");
}

#[test]
fn a_file_is_reconciled_with_the_vault() {
    let world = sales();

    world
        .run("verify --against pos data/pos_2024-03-01.csv")
        .ok();
    let differences = world
        .run("verify --against pos data/pos_2024-03-01.csv --as-of 2024-03-03")
        .ends(1, &["differ"]);

    assert!(
        differences.contains("pos_2024-03-01.csv:4: customer_no=\"C002\""),
        "{differences}"
    );
    assert!(differences.contains("\"1005\", sold_at"), "{differences}");
    assert!(
        world
            .run("verify --against crm data/crm_2024-03-02.csv --as-of 2024-03-03")
            .ends(1, &[])
            .contains("customer_no=\"C001\" differs")
    );
}

#[test]
fn undo_takes_back_any_load_and_keeps_only_the_keys_that_others_name() {
    let world = sales();

    world.run("undo 5").ends(2, &["--yes"]);

    world.run("undo 77 --yes").ends(2, &["no load 77"]);

    for load in [3, 5, 1] {
        world.run(&format!("undo {load} --yes")).ok();
    }

    world.run("undo 1 --yes").refused(&["already"]);
    assert_eq!(
        world.q("select (select count(*) from link_sale), (select count(*) \
                 from hub_product), (select count(*) from hub_customer where load_id = 1)"),
        "0 1 0"
    );
    assert!(
        world
            .csv("loads pos")
            .contains("9,pos,2024-03-01T00:00:00Z,undo of 1")
    );
    world.verify();
}

#[test]
fn text_stays_text_everywhere() {
    let world = World::new(&format!(
        "{}satellites: {{ note: {{ of: customer, from: pos, columns: [p] }} }}",
        Sales::default().setting("scope: [p]").yaml()
    ));
    let cells = [
        "'); drop table x; --",
        "<script>alert(1)</script>",
        "=1+1",
        "\x1b[2J\u{9b}\u{202e}x",
        "a\\\"{,}",
    ];

    for n in [1, 2] {
        let rows: String = cells
            .iter()
            .map(|cell| format!("\"{0}{n}\",\"{0}\",-{n}\n", cell.replace('"', "\"\"")))
            .collect();
        world
            .load_bytes("pos", n, format!("c,p,price\n{rows}"))
            .ok();
    }

    let mut stored = world
        .session
        .rows("select p from link_sale_current")
        .concat();
    stored.sort_by_key(|text| cells.iter().position(|cell| cell == text));
    assert_eq!(stored, cells);

    let run = |arguments: &str| {
        let mut command = world.command(arguments);
        if arguments.starts_with("sql") {
            command.arg("select p from link_sale_current");
        }
        Run::of(&mut command).ok()
    };
    for command in [
        "diff sale",
        "balance sale --by p --sum price",
        "history product =1+1",
        "export pos",
        "sql",
    ] {
        assert!(
            !run(command).contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{command}"
        );

        let csv = run(&format!("{command} --format csv"));
        let json = run(&format!("{command} --format json"));
        let has_formula = csv.lines().any(|line| {
            line.split(',')
                .any(|cell| cell.trim_start_matches('"').starts_with('='))
        });
        assert_eq!(
            has_formula,
            command == "export pos" || command == "sql",
            "{csv}"
        );
        assert!(!csv.contains("'-"), "{command}");
        assert!(json.contains("\"=1+1\""), "{command}");
        assert!(
            serde_json::from_str::<serde_json::Value>(&json).is_ok(),
            "{command}"
        );
    }

    let exported: serde_json::Value =
        serde_json::from_str(&run("export pos --format json")).unwrap();
    assert!(cells.iter().all(|cell| {
        exported
            .as_array()
            .unwrap()
            .iter()
            .any(|row| row["p"] == *cell)
    }));

    let page = run("report -o -");
    assert!(page.contains("&#60;script&#62;"));
    assert!(!page.contains("<script"));
    assert!(!page.contains('\x1b'));

    let refusal = world.load("pos", 3, "c,p,price,\x1b[1m / a,b,\x1b[2J,");
    assert!(refusal.status == Some(1));
    assert!(!refusal.err.contains('\x1b'));
}

#[test]
fn the_report_renders_in_a_browser_with_no_network() {
    let world = sales();

    world.run("report").ok();
    assert!(!world.read("report.html").contains("http:"));
    assert!(!world.read("report.html").contains("https:"));

    let flags = "--headless --disable-gpu --disable-quic --no-first-run \
                 --disable-background-networking --disable-component-update --disable-sync \
                 --dump-dom";
    let mut browser = std::process::Command::new("chromium");
    browser.args(flags.split(' ')).arg(format!(
        "--user-data-dir={}",
        world.path("profile").display()
    ));
    if nix::unistd::geteuid().is_root() {
        browser.arg("--no-sandbox");
    }
    let Ok(output) = browser.arg(world.path("report.html")).output() else {
        return lacks("chromium is not on the PATH");
    };

    let page = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        [
            page.matches("<g transform").count(),
            page.matches("<circle").count(),
            page.matches("<h2>").count()
        ],
        [8, 6, 6],
        "{page}"
    );
    assert!(page.contains("class=\"number\">12.00 → 10.00</td>"));
}

#[test]
fn export_leaves_out_what_cdc_has_deleted() {
    let world = World::new(
        "
sources: { src: { delivery: cdc, operation: { column: op, delete: D, of: person }, \
    columns: { op: text, k: text, team: text, pay: integer } } }
hubs: { person: { key: k }, team: { key: team } }
links: { works: { hubs: [person, team] } }
satellites: { person: { of: person, from: src, \
    columns: [pay] }, works: { of: works, from: src, driving_key: person } }
",
    );

    world.loads("src", "op,k,team,pay", &["I,1,X,10 / I,2,X,20", "D,2,,"]);

    assert_eq!(world.csv("export src"), "k,team,pay / 1,X,10");
    assert_eq!(world.csv("export src --columns k,team"), "k,team / 1,X");
}

#[test]
fn against_refuses_an_empty_file_that_covers_no_scope() {
    let world = World::new(
        "
sources:
  src: { delivery: snapshot, scope: [shop], columns: { shop: text, id: text } }
hubs: { thing: { key: id } }
links: { sale: { kind: counter, from: src, hubs: [thing], columns: [shop] } }
",
    );
    world.load("src", 1, "shop,id / north,1").ok();
    world.write("empty.csv", "shop,id\n");
    let against = |flags: &str| world.run(&format!("verify --against src empty.csv{flags}"));

    let findings = against("").ends(1, &["nothing was compared", "--scope"]);
    assert_eq!(findings, "");

    against(" --scope shop=north").ends(1, &["differ"]);
    against(" --scope shop=south").ok();
}

#[test]
fn against_takes_a_scope_although_the_window_is_that_of_the_load() {
    let world = World::new(
        "
sources:
  src:
    delivery: snapshot
    scope: [shop]
    window: { column: day, last: 5d }
    columns: { shop: text, id: text, day: date }
hubs: { thing: { key: id } }
links: { sale: { kind: counter, from: src, hubs: [thing], columns: [shop, day] } }
",
    );
    let lines = "shop,id,day / north,1,2024-01-01 / south,2,2024-01-01";
    world.load("src", 2, lines).ok();
    world.write("north.csv", "shop,id,day\nnorth,1,2024-01-01\n");

    world.run("verify --against src north.csv").ok();
    world
        .run("verify --against src north.csv --scope shop=south")
        .ends(1, &["differ"]);
}
