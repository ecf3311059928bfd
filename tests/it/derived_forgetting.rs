//! An erasure or a purge of an input leaves nothing in a derived source.

use crate::support::{World, everything};

const MODEL: &str = "
sources:
  crm: { delivery: snapshot, columns: { k: text, name: { personal: customer }, due: date, owed: integer } }
  letters:
    reads: [sat_customer]
    query: \"select k, 'Dear ' || name as greeting, upper(name) as label, due, owed from sat_customer\"
    columns: { k: text, greeting: text, label: text, due: date, owed: integer }
  envelopes:
    reads: [link_letter]
    query: \"select k, greeting || '!' as line from link_letter\"
    columns: { k: text, line: text }
hubs: { customer: { key: k }, label: { key: label } }
satellites:
  customer: { of: customer, from: crm, columns: [name, due, owed] }
  envelope: { of: customer, from: envelopes, columns: [line] }
links:
  letter:
    kind: counter
    from: letters
    hubs: [customer, { hub: label, optional: true }]
    columns: [greeting, due, owed]
    measures: { owed: owed }
    period: due
dimensions: { envelope: { from: envelope } }
";

fn file(name: &str, owed: u32) -> String {
    format!(
        "k,name,due,owed / C1,{name},2023-12-01,{owed} / C2,Benedict,2023-12-01,1 / C3,Cleopatra,2023-12-01,1"
    )
}

/// Entries 1 to 9 are three days. The name of the second is then corrected.
fn corrected() -> World {
    let world = World::new(MODEL);
    for (name, day) in [("Adelheid", 1), ("Adelgunde", 2), ("Adelina", 4)] {
        world.load("crm", day, &file(name, day)).ok();
    }
    world.load("crm --replace", 2, &file("Adelberta", 2)).ok();
    world
}

fn holds(world: &World, text: &str) -> bool {
    everything(&world.session, "vault")
        .to_lowercase()
        .contains(text)
}

#[test]
fn an_erasure_reaches_each_batch_and_old_row_two_sources_deep() {
    let world = corrected();
    let surrogate_keys =
        "select string_agg(sk::text, ' ' order by k) from dim_envelope where k <> 'C1'";
    let others = world.q(surrogate_keys);

    world.run("erase customer C1 --reason asked --yes").ok();

    assert!(!holds(&world, "adel") && holds(&world, "dear benedict!"));
    assert_eq!(world.q(surrogate_keys), others);
    assert_eq!(
        world.csv("balance letter --across as_of"),
        "2024-01-01,2024-01-02,2024-01-04 / 3,4,6"
    );
    world
        .run("balance letter --known-at 9")
        .refused(&["deleted the old rows of link_letter"]);
    world
        .run("export envelopes --known-at 9")
        .refused(&["--known-at"]);
    assert_eq!(
        world.csv("balance sat_customer --sum owed --known-at 3"),
        "rows,owed / 3,3"
    );
    world.verify();

    // The journal still serves a correction, and a second erasure.
    world.load("crm --late", 3, &file("Adelaide", 30)).ok();
    world.run("erase customer C2 --reason asked --yes").ok();
    assert!(!holds(&world, "adel") && !holds(&world, "benedict") && holds(&world, "cleopatra"));
    world.verify();
}

#[test]
fn an_erasure_reaches_a_batch_that_only_a_superseded_input_has_given() {
    let world = corrected();
    world
        .load(
            "crm",
            5,
            &format!("{} / C4,Dorothea,2023-12-01,1", file("Adelina", 4)),
        )
        .ok();
    world.load("crm --replace", 5, &file("Adelina", 5)).ok();

    world.run("erase customer C4 --reason asked --yes").ok();
    assert!(!holds(&world, "dorothea"));
    world.verify();
}

#[test]
fn a_purge_takes_old_values_and_an_erasure_after_it_takes_the_kept_ones() {
    let world = corrected();
    world.load("crm --replace", 4, &file("Adelie", 4)).ok();

    world
        .run("purge --before 2024-01-03 --reason old --yes")
        .ok();
    assert!(
        !holds(&world, "adelheid") && !holds(&world, "adelgunde") && !holds(&world, "dear adelina")
    );
    assert!(holds(&world, "dear adelberta!"));
    world.verify();

    world.run("erase customer C1 --reason asked --yes").ok();
    assert!(!holds(&world, "adel"));
    assert_eq!(
        world.csv("balance letter --across as_of"),
        "2024-01-03,2024-01-04 / 4,6"
    );
    world.verify();
}

#[test]
fn an_erasure_is_no_change_to_a_close_and_hides_none() {
    let world = corrected();
    world.run("close letter --through 2023-12-31").ok();
    world.run("erase customer C2 --reason asked --yes").ok();
    world.run("status").ok();
    assert_eq!(
        world
            .csv("diff letter --since-close")
            .matches(" / ")
            .count(),
        0
    );

    world
        .load("crm", 5, &file("Adelina", 50))
        .ends(4, &["closed"]);
    world
        .run("erase customer C1 --reason asked --yes")
        .ends(4, &["showed changes"]);
    assert!(!holds(&world, "adel"));
    world
        .run("status")
        .ends(4, &["had changed there", "--accept"]);
    world
        .run("diff letter --since-close")
        .refused(&["cannot be shown"]);
    world.run("report -o audit.xlsx").ends(4, &["--accept"]);

    world.run("close letter --accept --reason checked").ok();
    world.run("status").ok();
    world.verify();
}

#[test]
fn an_erasure_that_a_derived_source_cannot_follow_does_not_end_with_0() {
    let world = World::new(&MODEL.replace("{ hub: label, optional: true }", "label"));
    world.load("crm", 1, &file("Adelheid", 1)).ok();

    world
        .run("erase customer C1 --reason asked --yes")
        .refused(&["personal values may be left", "letters at 2024-01-01"]);
    world.run("status").ends(4, &["stale"]);

    world.edit(
        "upper(name) as label",
        "coalesce(upper(name), '?') as label",
    );
    world.run("rebuild letters").ok();
    assert!(!holds(&world, "adel"));
    world.verify();
}

#[test]
fn a_derived_source_that_has_left_the_model_is_named() {
    let world = corrected();
    let (kept, _) = MODEL.split_once("  letters:").unwrap();
    world.write(
        "model.yml",
        format!("{kept}hubs: {{ customer: {{ key: k }} }}\nsatellites: {{ customer: {{ of: customer, from: crm, columns: [name, due, owed] }} }}"),
    );

    world
        .run("erase customer C1 --reason asked --yes")
        .ends(4, &["derived source letters", "back in the model"]);

    world.write("model.yml", MODEL);
    world.run("run").ok();
    assert!(!holds(&world, "adel"));
    world.verify();
}

#[test]
fn a_failure_that_quotes_a_value_goes_with_the_erasure() {
    let world = World::new(&MODEL.replace(
        "from sat_customer",
        "from sat_customer where name::integer > 0",
    ));
    world
        .load("crm", 1, "k,name,due,owed / C1,Adelheid,2023-12-01,1")
        .ends(1, &["Adelheid"]);

    world.run("erase customer C1 --reason asked --yes").ok();

    assert!(!holds(&world, "adel"));
}

#[test]
fn a_source_forgets_again_once_its_input_has_followed_the_erasure() {
    let world = World::new(
        &MODEL
            .replace(
                "  letters:",
                "  other: { delivery: snapshot, columns: { k: text } }\n  letters:",
            )
            .replace("reads: [link_letter]", "reads: [link_letter, sat_other]")
            .replace(
                "satellites:",
                "satellites:\n  other: { of: customer, from: other }",
            )
            .replace(
                "from sat_customer",
                "from sat_customer where 1 / (name is not null)::integer = 1",
            ),
    );
    world.load("crm", 1, &file("Adelheid", 1)).ok();
    world
        .run("erase customer C1 --reason asked --yes")
        .ends(1, &["may be left"]);
    world.run("status envelopes").ends(4, &["stale"]);
    world
        .load("other", 2, "k / C1")
        .ends(1, &["letters", "stale"]);

    world.edit(" where 1 / (name is not null)::integer = 1", "");
    world.run("rebuild letters").ok();

    assert!(!holds(&world, "adel"));
    world.verify();
}

#[test]
fn the_batch_date_in_a_query_outlives_a_purge_and_an_erasure() {
    let world = World::new(
        &MODEL
            .replace(
                "due, owed from",
                "due, owed * extract(day from ${ldts})::integer as owed from",
            )
            .replace(
                "greeting || '!' as",
                "extract(day from ${ldts}) || coalesce(greeting, '') as",
            ),
    );
    world.load("crm", 2, &file("Adelheid", 10)).ok();
    world
        .run("purge --before 2024-01-09 --reason old --yes")
        .ok();

    world.run("erase customer C1 --reason asked --yes").ok();

    assert_eq!(world.csv("balance letter"), "rows,owed / 3,24");
    assert_eq!(
        world.q("select line from sat_envelope_current order by k limit 2"),
        "2; 2Dear Benedict"
    );
    world.verify();
}

#[test]
fn a_derived_source_can_be_retired() {
    let world = corrected();
    world.edit("from link_letter", "from link_letter where false");
    world.run("rebuild envelopes").ok();
    world.run("erase customer C1 --reason asked --yes").ok();

    let (before, rest) = MODEL.split_once("  envelopes:").unwrap();
    let (_, after) = rest.split_once("hubs:").unwrap();
    world.write("model.yml", format!("{before}hubs:{after}"));
    world.edit(
        "  envelope: { of: customer, from: envelopes, columns: [line] }\n",
        "",
    );
    world.edit("dimensions: { envelope: { from: envelope } }", "");
    world.run("erase customer C2 --reason asked --yes").ok();

    assert!(!holds(&world, "benedict"));
}
