//! A source that changes its delivery, and models that cannot follow their events.

use super::{HEADER, live, orders};

#[test]
fn a_source_changes_between_snapshots_and_events() {
    let world = orders("unchanged: '?'");
    let as_stream = world.read("model.yml");
    let is_of_stream = |line: &&str| {
        ["operation:", "order_by:", "unchanged:"]
            .iter()
            .any(|key| line.contains(key))
    };
    let as_snapshots: Vec<&str> = as_stream
        .lines()
        .filter(|line| !is_of_stream(line))
        .collect();
    let as_snapshots = as_snapshots
        .join("\n")
        .replace("cdc", "snapshot")
        .replace("op: text, at: integer, ", "");

    world.write("model.yml", &as_snapshots);
    world
        .load(
            "s",
            1,
            "o,c,name,amount / A,C,Ada,1 / B,C,Ada,2 / E,C,Ada,3",
        )
        .ok();

    world.write("model.yml", &as_stream);
    world
        .load("s", 2, &format!("{HEADER} / U,1,A,?,Ada,5 / D,2,B,,,"))
        .ok();
    assert_eq!(live(&world), "A C 5; E C 3");

    // The satellites lose their column of `order_by`.
    world.write("model.yml", &as_snapshots);
    world.run("rebuild sat_order").ok();
    world
        .load("s", 3, "o,c,name,amount / A,C,Ada,5 / B,C,Ada,2")
        .ok();
    assert_eq!(live(&world), "A C 5; B C 2");

    world.run("undo 4 --yes").ok();
    assert_eq!(live(&world), "A C 5; E C 3");
}

#[test]
fn a_model_that_cannot_follow_its_events_is_an_error() {
    for (from, to, words) in [
        (
            "hubs: [order, customer], columns",
            "hubs: [customer], columns",
            "lacks the key of `order`",
        ),
        ("order_by: at", "", "$line"),
        ("order_by: at", "order_by: [$line, at]", "put that last"),
        ("before: B", "before: d", "two meanings"),
        ("delete: D, ", "", "nothing marks a deletion"),
    ] {
        let world = orders("");

        world.edit(from, to);
        world.run("check").ends(2, &[words]);
    }
}
