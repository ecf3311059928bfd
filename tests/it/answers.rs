//! Answers that rest on stored values, and on no setting of the server.

use crate::support::server::Database;
use crate::support::{
    Run, SALES, Sales, Things, World, day, is_citus, is_for_another_server, project,
};

/// One source that feeds a table of each kind.
const EVERY_KIND: &str = "
sources:
  src: { delivery: snapshot, columns: { id: text, k: text, other: text, v: text, note: text } }
hubs: { thing: { key: k, ignore_case: true }, other: { key: other } }
links:
  pair: { hubs: [thing, { hub: other, optional: true }] }
  counted: { kind: counter, from: src, hubs: [thing], columns: [v] }
  event: { kind: transactional, from: src, hubs: [thing], key: [id], columns: [v] }
satellites:
  plain: { of: thing, from: src, columns: [v], untracked: [note] }
  members: { of: thing, from: src, kind: multi_active, columns: [v] }
  seen: { of: thing, from: src, kind: tracking }
  driven: { of: pair, from: src, driving_key: [thing] }
references:
  code: { from: src, key: [id], columns: [v] }
";

const PAYMENTS: &str = "
sources:
  src: { delivery: snapshot, scope: [store], window: { column: day, last: 5d }, \
      columns: { id: text, k: text, store: text, day: date } }
hubs: { thing: { key: k } }
links: { payment: { kind: transactional, from: src, hubs: [thing], key: [id], \
    columns: [store, day] } }
";

/// Compares lines that are parted by ` / ` with the vault as of day `n`.
fn against(world: &World, n: u32, lines: &str) -> Run {
    world.write("file.csv", lines.replace(" / ", "\n") + "\n");
    world.run(&format!("verify --against src file.csv --as-of {}", day(n)))
}

/// The findings of one result, each as `table: detail`.
fn findings(output: &str, result: &str) -> Vec<String> {
    let rows = output
        .lines()
        .filter_map(|line| line.split_once(&format!(" {result} ")));

    rows.map(|(table, detail)| format!("{}: {}", table.trim(), detail.trim()))
        .collect()
}

#[test]
fn against_finds_an_edited_value_in_every_kind_of_table() {
    let world = World::new(EVERY_KIND);
    let file = "id,k,other,v,note / 1,a,x,old,n / 2,b,,fine,n";
    world.load("src", 1, file).ok();
    against(&world, 1, file).ok();
    against(&world, 1, &file.replace(",a,", ",A,")).ok();

    for (table, column, value) in [
        ("hub_thing", "k", "a"),
        ("hub_other", "other", "x"),
        ("link_counted", "v", "old"),
        ("link_event", "v", "old"),
        ("sat_plain", "v", "old"),
        ("sat_plain", "note", "n"),
        ("sat_members", "v", "old"),
        ("ref_code", "v", "old"),
    ] {
        world.q(&format!(
            "update {table} set {column} = '999' where {column} = '{value}'"
        ));
        let failed = findings(&against(&world, 1, file).ends(1, &["differ"]), "FAILED");

        assert!(
            failed
                .iter()
                .any(|line| line.starts_with(table) && line.contains("\"999\"")),
            "{table}: {failed:?}"
        );

        world.q(&format!(
            "update {table} set {column} = '{value}' where {column} = '999'"
        ));
    }
}

#[test]
fn against_compares_an_untracked_value_only_in_the_version_that_the_file_wrote() {
    let world = World::new(EVERY_KIND);
    world.loads(
        "src",
        "id,k,other,v,note",
        &["1,a,x,v,first", "1,a,x,v,second"],
    );

    against(&world, 2, "id,k,other,v,note / 1,a,x,v,second").ok();
    assert_eq!(
        findings(
            &against(&world, 1, "id,k,other,v,note / 1,a,x,v,second").ends(1, &[]),
            "FAILED"
        ),
        [concat!(
            r#"sat_plain: file.csv:2: k="a" differs from the vault: "#,
            r#"note is "second" in the file and "first" in the vault"#
        )]
    );
}

#[test]
fn against_finds_a_lost_sighting_and_a_former_partner() {
    let world = World::new(EVERY_KIND);
    world.loads("src", "id,k,other,v,note", &["1,a,x,v,n", "1,a,y,v,n"]);
    world.q("delete from sat_seen where load_id = 2");

    assert_eq!(
        findings(
            &against(&world, 2, "id,k,other,v,note / 1,a,x,v,n").ends(1, &[]),
            "FAILED"
        ),
        [
            r#"sat_seen: file.csv:2: k="a" was not seen by the load of 2024-01-02T00:00:00Z"#,
            r#"sat_driven: file.csv:2: k="a", other="x" is not in the vault"#,
            r#"sat_driven: k="a", other="y" is in the vault, and not in the file"#,
        ]
    );
}

#[test]
fn against_lists_a_transactional_row_that_only_the_vault_has_within_scope_and_window() {
    let world = World::new(PAYMENTS);
    let rows =
        "gone,a,1,2024-01-08 / kept,a,1,2024-01-07 / elsewhere,a,2,2024-01-08 / old,a,1,2024-01-04";
    world
        .load("src", 8, &format!("id,k,store,day / {rows}"))
        .ok();

    let output = against(
        &world,
        11,
        "id,k,store,day / kept,a,1,2024-01-07 / early,a,1,2023-01-01",
    )
    .ends(1, &[]);
    assert_eq!(
        findings(&output, "FAILED"),
        [r#"link_payment: k="a", id="gone" is in the vault, and not in the file"#]
    );

    let skipped = findings(&output, "skipped");
    assert!(skipped.len() == 1, "{output}");
    assert!(
        skipped[0].contains(r#"file.csv:3: "2023-01-01" lies before the window"#),
        "{output}"
    );
}

#[test]
fn against_lists_stale_and_quarantined_rows() {
    let world = Things::default()
        .delivery("delta")
        .setting("order_by: at")
        .setting("on_bad_row: quarantine")
        .columns("k: text, v: text, at: integer")
        .world();
    let late = "a,old,1 / b,same,1 / c,bad,x / d,first,1 / d,last,2";
    world.loads("src", "k,v,at", &["a,new,5 / b,same,5", late]);

    let output = against(&world, 2, &format!("k,v,at / {late}")).ends(1, &[]);
    let failed = findings(&output, "FAILED");
    assert_eq!(failed.len(), 2, "{output}");
    assert!(
        failed[0].ends_with(r#"v is "old" in the file and "new" in the vault"#),
        "{output}"
    );
    assert!(
        failed[1].starts_with("quarantine: file.csv:4: a bad row"),
        "{output}"
    );

    let skipped = findings(&output, "skipped");
    assert!(skipped.len() == 2, "{output}");
    assert!(
        skipped
            .iter()
            .all(|line| line.contains("older by `order_by`")),
        "{output}"
    );

    against(&world, 2, "k,v,at / b,same,1").ok();
}

#[test]
fn against_takes_a_snapshots_last_version_for_the_truth() {
    let world = Things::default()
        .setting("order_by: at")
        .columns("k: text, v: text, at: integer")
        .world();
    world.load("src", 1, "k,v,at / a,last,6 / a,first,5").ok();

    against(&world, 1, "k,v,at / a,last,6 / a,first,5").ok();
    let output = against(&world, 2, "k,v,at / a,restored,1").ends(1, &[]);
    assert_eq!(findings(&output, "FAILED").len(), 1, "{output}");
    assert_eq!(findings(&output, "skipped").len(), 0, "{output}");
}

#[test]
fn against_forms_a_multi_active_set_as_the_model_says() {
    for (set, differences) in [("batch", 1), ("version", 0)] {
        let world = Things::default()
            .setting("order_by: at")
            .columns("k: text, v: text, at: integer")
            .satellite(&format!(
                "kind: multi_active, set: {set}, columns: [v], end_date: true"
            ))
            .world();
        world.load("src", 1, "k,v,at / a,x,2 / a,y,2").ok();

        let run = against(&world, 2, "k,v,at / a,earlier,1 / a,x,2 / a,y,2");
        assert_eq!(
            findings(&run.ends(differences, &[]), "FAILED").len(),
            differences as usize,
            "{set}"
        );
    }
}

#[test]
fn against_follows_cdc_deletions() {
    let world = Things::default()
        .delivery("cdc")
        .setting("order_by: at")
        .setting("operation: { column: op, delete: D, of: thing }")
        .columns("k: text, v: text, at: integer, op: text")
        .world();
    let file = "k,v,at,op / a,x,1,I / a,,2,D / b,,1,D / b,y,2,I";
    world.load("src", 1, file).ok();

    against(&world, 1, file).ok();
    assert_eq!(
        findings(
            &against(&world, 2, "k,v,at,op / b,,3,D").ends(1, &[]),
            "FAILED"
        ),
        [r#"sat_thing: file.csv:2: k="b" is deleted, but live in the vault"#]
    );
}

#[test]
fn null_counts_as_zero_beside_plus_and_minus() {
    let world = Sales::default()
        .columns("c: text, p: text, debit: integer, credit: integer")
        .link("kind: counter, columns: [debit, credit]")
        .world();
    world
        .load(
            "pos",
            1,
            "c,p,debit,credit / a,p,100, / a,p,,30 / a,p,, / a,p,, / a,p,4,2",
        )
        .ok();

    for (sum, total, null_rows) in [
        ("debit-credit", "72", "2 rows"),
        ("-debit+credit", "-72", "2 rows"),
        ("debit*credit", "8", "4 rows"),
        ("300/(debit+credit)", "63", "2 rows"),
        ("-debit", "-104", "3 rows"),
    ] {
        let run = world.run(&format!("balance sale --sum={sum} --format csv"));
        let output = run.ends(0, &[&format!("{null_rows} added nothing")]);

        assert_eq!(
            output.lines().last().unwrap(),
            format!("5,{total}"),
            "{sum}"
        );
    }

    // A row that has been countered is no longer counted.
    world.load("pos", 2, "c,p,debit,credit / a,p,100,").ok();
    let notes = world.run("balance sale --sum debit-credit").err;
    assert_eq!(
        notes,
        "link_sale is as of load 2 of 2024-01-02T00:00:00Z (day2.csv)\n"
    );
}

#[test]
fn export_joins_keys_that_ignore_case_in_any_locale() {
    let world = World::new(
        "
sources: { src: { delivery: snapshot, columns: { order_no: text, who: text, city: text } } }
hubs: { order: { key: order_no }, customer: { key: who, ignore_case: true } }
satellites:
  order: { of: order, from: src, columns: [who] }
  customer: { of: customer, from: src, columns: [city] }
",
    );
    let rows = "order_no,who,city / 1,MÜLLER,Ulm / 2,müller,Ulm / 3,ılık,Van / 4,ilik,Van / \
                5,ß,Au / 6,ss,Ay";
    world.load("src", 1, rows).ok();

    assert_eq!(world.csv("export src"), rows);
}

#[test]
fn text_sorts_by_code_point_in_any_locale() {
    if is_citus() {
        return is_for_another_server("it makes a database with no workers");
    }
    let world = World::in_database(
        Database::plain("encoding 'UTF8' locale_provider icu icu_locale 'tr'"),
        SALES,
    );
    world.load("pos", 1, "c,p,price / a,p,1 / B,p,1").ok();

    assert_eq!(world.csv("export pos"), "c,p,price / B,p,1.00 / a,p,1.00");
    assert_eq!(world.csv("balance sale --by c"), "c,rows / B,1 / a,1");
    for command in ["diff sale", "history product p"] {
        let answer = world.csv(command).replace("\"\"", ",");
        assert!(
            answer.find(",B,").unwrap() < answer.find(",a,").unwrap(),
            "{answer}"
        );
    }
}

#[test]
fn the_fact_query_gives_an_early_sale_its_customers_first_version() {
    let page = std::fs::read_to_string(project().join("docs/dimensions.md")).unwrap();
    let (_, block_and_rest) = page.split_once("file=fact.sql").unwrap();
    let (query, _) = block_and_rest.split_once("```").unwrap();
    let world = World::example("sales");

    world
        .load(
            "pos",
            1,
            "receipt_no,customer_no,product_no,Sale time,quantity,price / \
             1,C1,TEA,2024-01-01 09:00,2,5",
        )
        .ok();
    world
        .load("crm", 2, "customer_no,name,city,referrer_no / C1,Ada,York,")
        .ok();
    world
        .load(
            "crm",
            3,
            "customer_no,name,city,referrer_no / C1,Ada,Leeds,",
        )
        .ok();

    assert_eq!(world.q(query), "1 York 10.00");
}

#[test]
fn export_is_exact_whatever_the_tables_keep() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text, p: text, q: text } } }
hubs: { k: { key: k }, p: { key: p }, q: { key: q } }
links: { kp: { from: s, hubs: [k, p] }, kq: { from: s, hubs: [k, q] } }",
    );

    for (day, rows) in [(1, "a,1,x\nb,2,y"), (2, "a,1,x\na,1,x")] {
        world.write("in.csv", format!("k,p,q\n{rows}\n"));
        let input = std::fs::File::open(world.path("in.csv")).unwrap();
        Run::of(
            world
                .command(&format!("load s - --ldts 2024-01-0{day}"))
                .stdin(input),
        )
        .ok();
    }

    assert_eq!(world.csv("export s"), "k,p,q / a,1,x / a,1,x");
}
