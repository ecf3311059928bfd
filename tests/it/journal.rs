//! How the journal stores batches, and what damage to it does.

use crate::support::{THINGS, World};

fn numbered(keys: std::ops::Range<u32>) -> String {
    let rows: String = keys
        .map(|key| format!("{key},{:x}\n", key.wrapping_mul(2_654_435_761)))
        .collect();

    format!("k,v\n{rows}")
}

#[test]
fn a_snapshot_is_stored_as_its_difference_from_the_one_before() {
    let world = World::new(THINGS);

    world.load_bytes("src", 1, numbered(0..3_000)).ok();
    world.load_bytes("src", 2, numbered(10..3_010)).ok();

    let bytes = |load| journal_bytes(&world, load);
    assert!(bytes(2) * 50 < bytes(1), "{} and {}", bytes(1), bytes(2));

    let exported = world.run("export src --format csv").ok();
    assert_eq!(sorted_lines(&exported), sorted_lines(&numbered(10..3_010)));
}

#[test]
fn a_snapshot_whose_fingerprints_exceed_the_memory_is_still_a_difference() {
    const MODEL: &str = "
sources: { src: { delivery: snapshot, columns: { k: text, v: text } } }
hubs: { thing: { key: k } }
links: { tally: { kind: counter, from: src, hubs: [thing], columns: [v] } }
satellites: { thing: { of: thing, from: src, columns: [v] } }
";
    let first = numbered(0..30_000);
    let mut lines = Vec::from_iter(first.lines().map(String::from));
    let mut days = vec![lines.join("\n")];

    // In each of 29 places, a row changes, one goes, and one comes twice. A block of rows moves.
    for position in (500..29_000).step_by(1_000) {
        lines[position].push('0');
        lines.remove(position + 200);
        lines.insert(position + 400, lines[position + 300].clone());
    }
    lines[10_000..20_000].rotate_left(3_000);
    days.push(lines.join("\n"));

    // One of each pair of repeats goes again. After that, no row keeps its neighbour.
    lines.retain({
        let mut seen = std::collections::HashSet::new();
        move |line| seen.insert(line.clone())
    });
    days.push(lines.join("\n"));
    lines[1..].reverse();
    days.push(lines.join("\n"));

    let dumps = ["", "--memory 1MB --threads 2"].map(|flags| {
        let world = World::new(MODEL);
        for (day, text) in (1..).zip(&days) {
            world.load_bytes(&format!("src {flags}"), day, text).ok();
        }

        for difference in [2, 3] {
            assert!(
                journal_bytes(&world, difference) * 20 < journal_bytes(&world, 1),
                "{flags}"
            );
        }
        assert_eq!(
            world.q("select count(*), sum(counter) from link_tally"),
            "30145 29971"
        );
        world.verify();
        world.dump()
    });
    assert!(dumps[0] == dumps[1]);
}

fn journal_bytes(world: &World, load: u32) -> u32 {
    let query = format!("select sum(length(data)) from journal_blocks where load_id = {load}");
    world.q(&query).parse().unwrap()
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();

    lines.sort_unstable();
    lines
}

#[test]
fn damage_is_named_by_verify_and_never_read_as_empty() {
    let damages = [
        "update journal_blocks set data = set_byte(data, 12, get_byte(data, 12) # 1) where load_id = 1",
        "delete from journal_blocks where load_id = 1",
        "delete from journal where load_id = 1",
        "update journal set header = replace(header::text, 'snapshot', 'delta')::json where load_id = 1",
    ];

    for damage in damages {
        let world = World::new(THINGS);
        world.load("src", 2, "k,v / a,1 / b,1").ok();
        world.load("src", 3, "k,v / a,1 / b,2").ok();
        world.q(damage);
        let before = world.state();

        let findings = world.run("verify").ends(1, &[]);
        assert!(findings.contains("load 1"), "{damage}: {findings}");

        let is_damaged = ["journal of load 1 is damaged"];
        world.run("export src").refused(&is_damaged);
        world.run("rebuild sat_thing").refused(&is_damaged);
        world
            .load("src --late", 1, "k,v / a,0")
            .refused(&is_damaged);
        assert_eq!(world.state(), before);

        // The nightly load needs nothing of an old batch.
        world.load("src", 4, "k,v / a,1 / b,3").ends(0, &is_damaged);
        assert_eq!(world.csv("export src"), "k,v / a,1 / b,3");
    }
}

#[test]
fn verify_finds_an_edited_record_of_a_restatement() {
    let world = World::new(THINGS);
    world.loads("src", "k,v", &["a,1", "a,2"]);
    world.run("undo 2 --yes").ok();

    world.q(r#"update restated_rows set old_row = old_row || '{"v": "3"}'"#);

    assert!(world.run("verify").ends(1, &[]).contains("restated_rows"));
}
