//! The hashes are a contract: pinned, recomputed in SQL, and equal to other tools' where that is
//! asked for.

use rawvault::{Batch, Model, Options, Vault};
use serde_json::Value;

use crate::support::{World, day, real_data};

#[test]
fn each_type_has_its_canonical_text() {
    let vectors = [
        ("text", "U\u{308}|\\", r"Ü\|\\"),
        ("integer", "+007", "7"),
        ("bigint", "-0", "0"),
        ("numeric", "1.50e3", "1500"),
        ("'numeric(6,3)'", "-00,50", "-0.5"),
        ("double", "1e-7", "0.0000001"),
        ("double", "0.10000000000000001", "0.1"),
        ("boolean", "Y", "true"),
        ("date", "1.3.2024", "2024-03-01"),
        ("time", "7:05:00.500", "07:05:00.5"),
        ("timestamp", "2024-03-01 12:00", "2024-03-01T12:00:00"),
        (
            "timestamptz",
            "2024-03-01 21:00:00.25+09",
            "2024-03-01T12:00:00.25Z",
        ),
        (
            "uuid",
            "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}",
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ),
        (
            "jsonb",
            r#"{"b": [1.0, null], "a": "\u00e9"}"#,
            r#"{"a":"é","b":[1,null]}"#,
        ),
        ("bytea", "0x0AFF", r"\\x0aff"),
    ];
    let each = |text: &dyn Fn(usize, &str) -> String| {
        vectors
            .iter()
            .enumerate()
            .map(|(n, vector)| text(n, vector.0))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let columns = each(&|n, ty| format!("c{n}: {ty}"));
    let hubs = each(&|n, _| format!("h{n}: {{ key: c{n}, from: src }}"));
    let world = World::new(&format!(
        "{{ sources: {{ src: {{ delivery: delta, \
         columns: {{ {columns} }} }} }}, hubs: {{ {hubs} }} }}"
    ));
    let values: Vec<_> = vectors.iter().map(|vector| vector.1).collect();

    world
        .load_bytes(
            "src",
            1,
            format!(
                "{}\n{}\n",
                each(&|n, _| format!("c{n}")).replace(", ", "\t"),
                values.join("\t")
            ),
        )
        .ok();

    for (n, (ty, _, canonical)) in vectors.iter().enumerate() {
        assert_eq!(
            world.q(&format!(
                "select h{n}_hk = sha256(convert_to('{canonical}', 'UTF8')) from hub_h{n} \
                 where load_id > 0"
            )),
            "t",
            "{ty}"
        );
    }

    world.verify();
}

#[test]
fn keys_and_hashdiffs_are_what_the_contract_says() {
    let world = World::new(
        "
sources: { src: { delivery: snapshot, \
    columns: { c: text, r: text, line: integer, price: numeric, z: text, a: text } } }
hubs: { customer: { key: c, ignore_case: true } }
links:
  pair: { from: src, hubs: &hubs [customer, { hub: customer, as: referrer, key: r, \
      optional: true }], key: [line] }
  sale: { kind: counter, from: src, hubs: *hubs, key: [line], columns: [z, price] }
satellites:
  pair: { of: pair, from: src, columns: [z, price, a] }
  lines: { of: customer, from: src, kind: multi_active, columns: [line] }
",
    );

    world
        .load(
            "src",
            1,
            "c,r,line,price,z,a / c001,,1,2.50,x|y, / c001,ßä,2,,,",
        )
        .ok();

    assert_eq!(
        world.q("select encode(customer_hk, 'hex') from hub_customer where c = 'c001'"),
        "a4906a54b9b8416b9a8136e3665eb9d5c1cab6e72830f662d9b80a0d68b46b07"
    );

    let sha = |text: &str| format!("sha256(convert_to('{text}', 'UTF8'))");
    let set = format!(
        "(select sha256(string_agg(h, '' order by h)) from (values ({}), ({})) v (h))",
        sha("line=1"),
        sha("line=2")
    );
    for (table, column, hash, rows) in [
        ("link_pair", "pair_hk", sha(r"C001|\N|1"), "1"),
        ("link_pair", "pair_hk", sha("C001|ßÄ|2"), "1"),
        ("link_sale", "sale_hk", sha(r"C001|\N|1|x\|y|2.5"), "1"),
        ("link_sale", "sale_hk", sha(r"C001|ßÄ|2|\N|\N"), "1"),
        ("sat_pair", "hashdiff", sha(r"price=2.5|z=x\|y"), "1"),
        ("sat_pair", "hashdiff", sha(""), "1"),
        ("sat_lines", "hashdiff", set, "2"),
    ] {
        assert_eq!(
            world.q(&format!(
                "select count(*) from {table} where {column} = {hash}"
            )),
            rows,
            "{hash}"
        );
    }
}

#[test]
fn keys_match_automate_dv_and_datavault4dbt() {
    let Some(path) = real_data("PEER_HASH_KEYS") else {
        return;
    };

    let world = World::new("");
    let text = std::fs::read_to_string(path).unwrap();
    let mut shapes = Vec::new();

    for (line, n) in text.lines().zip(1..) {
        let case: Value = serde_json::from_str(line).unwrap();
        let parts = case["parts"].as_array().unwrap();
        let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
        let columns: Vec<_> = parts
            .iter()
            .zip(names)
            .map(|(part, name)| format!("{name}: {}", part[0]))
            .collect();
        let rules = &case["rules"];
        let algorithm = &case["algorithm"];
        let names = &names[..parts.len()];
        let shape = format!(
            "hash_keys: {{ rules: {rules}, algorithm: {algorithm} }}, \
             sources: {{ src: {{ delivery: delta, columns: {{ {} }} }} }}",
            columns.join(", ")
        );

        if !shapes.contains(&shape) {
            shapes.push(shape.clone());
        }
        let schema = format!(
            "s{}",
            shapes.iter().position(|known| *known == shape).unwrap()
        );
        let model = Model::from_yaml(&format!(
            "{{ schema: {schema}, {shape}, hubs: {{ h: {{ key: {names:?}, from: src }} }} }}"
        ))
        .unwrap();
        let vault = Vault::open(model, &world.url, Options::default()).unwrap();
        let batch = Batch::from_rows(names, [parts.iter().map(|part| part[1].as_str())])
            .ldts(format!("{} 00:00:00.{n:03}", day(1)).parse().unwrap());
        let hash = case["hex"]
            .as_str()
            .filter(|hex| hex.contains(|digit| digit != '0'));
        let is_blank = parts
            .iter()
            .all(|part| part[1].as_str().is_none_or(|text| text.trim().is_empty()));
        match vault.load("src", &batch) {
            Ok(loaded) => {
                assert_eq!(
                    Some(&*world.q(&format!(
                        "select replace(h_hk::text, '\\x', '') from {schema}.hub_h \
                         where load_id > 0"
                    ))),
                    hash,
                    "{line}"
                );
                vault.verify().unwrap();
                vault.undo(loaded[0].load_id).unwrap();
            }
            Err(error) => {
                assert!(
                    (hash.is_none() || is_blank) && error.kind() == rawvault::ErrorKind::Refused,
                    "{line}: {error}"
                )
            }
        }
    }

    assert!(shapes.len() > 3);
}

#[test]
fn two_keys_with_one_hash_are_never_merged() {
    let world = World::new(
        "
hash_keys: { rules: automate_dv, algorithm: md5 }
sources: { src: { delivery: snapshot, columns: { a: text, b: text, v: integer } } }
hubs: { a: { key: a }, b: { key: b } }
links: { pair: { hubs: [a, b] }, sale: { kind: counter, from: src, hubs: [a, b], columns: [v] } }
satellites: { pair: { of: pair, from: src, columns: [v] } }
",
    );

    world
        .load("src", 1, "a,b,v / x||y,z,1 / x,y||z,1")
        .refused(&["day1.csv:3", "one hash"]);

    world.load("src", 1, "a,b,v / x||y,z,1 / X||Y,Z,1").ok();
    world
        .load("src", 2, "a,b,v / x,y||z,1")
        .refused(&["a row in the vault", "one hash"]);
    assert_eq!(
        world.q(
            "select pair_hk = decode(md5('X||Y||Z'), 'hex'), length(hashdiff) from sat_pair_current"
        ),
        "t 32"
    );
    assert_eq!(
        world.q("select length(sale_hk), length(a_hk), counter from link_sale"),
        "32 16 2"
    );
    world.verify();
}

#[test]
fn every_command_works_on_keys_in_hex_text() {
    let world = World::example("sales");
    world.write(
        "more.yml",
        "hash_keys: { rules: datavault4dbt }\npits: { customer: { of: customer } }\n\
         bridges: { bought: { from: customer, path: [sale] } }",
    );

    world.run("run").ok();
    assert_eq!(
        world.q(
            "select customer_hk = md5('\"C001\"') from dim_customer where is_current \
             and name = 'Ada'"
        ),
        "t"
    );
    assert!(world.csv("history customer c001").contains("Leeds"));
    assert!(world.csv("diff customer_details").contains("Leeds,York"));
    assert_eq!(
        world.csv("export crm --columns customer_no,referrer_no"),
        "customer_no,referrer_no / C001, / C002,C001 / C003,"
    );

    world.run("undo 6 --yes").ok();
    world.verify();
}

/// The key that datavault4dbt 1.18.3 has PostgreSQL compute for these columns, with its default
/// settings.
fn datavault4dbt_1_key(columns: &[&str]) -> String {
    let part = |column: &&str| {
        let trimmed = format!("btrim({column}::varchar, ' ')");
        let backslash = format!(r"regexp_replace({trimmed}, '\\', '\\\\')");
        let quote = format!(r#"regexp_replace({backslash}, '"', '\"')"#);

        format!(r#"coalesce('"' || replace({quote}, '^^', '--') || '"', '^^')"#)
    };

    let mut text = columns
        .iter()
        .map(part)
        .collect::<Vec<_>>()
        .join(" || '||' || ");
    for control in ['n', 't', 'v', 'r'] {
        text = format!(r"regexp_replace({text}, '\{control}', '')");
    }
    format!("md5({text})")
}

#[test]
fn keys_match_datavault4dbt_1() {
    let world = World::new(
        "
hash_keys: { rules: datavault4dbt_1 }
sources:
  src: { delivery: snapshot, query: select * from public.src, \
      columns: { a: text, b: text, n: 'numeric(6,2)' } }
hubs: { one: { key: a }, two: { key: [b, n] } }
links: { pair: { from: src, hubs: [one, two] } }
",
    );

    world.q(
        r#"create table public.src as select a, b, 1.5::numeric(6,2) as n
        from unnest(array['c1', 'C1', ' padded ', 'a\b\c', 'a"b"c', '\"', 'a^^b^^^', 'a||b',
                          'müller', U&'mu\0308ller', E'\ta\t\tb\n\n\r\r\013\013']) a,
             unnest(array['x', '', null, E'y\t"']) b"#,
    );
    world.run("run").ok();

    for (table, key, columns, count) in [
        ("hub_one", "one_hk", &["a"][..], "11"),
        ("hub_two", "two_hk", &["b", "n"], "4"),
        ("link_pair", "pair_hk", &["a", "b", "n"], "44"),
    ] {
        let expected = world.q(&format!(
            "select distinct {} from public.src order by 1",
            datavault4dbt_1_key(columns)
        ));

        assert_eq!(
            world.q(&format!(
                "select {key} from {table} where load_id > 0 order by 1"
            )),
            expected,
            "{table}"
        );
        assert_eq!(
            world.q(&format!("select count(*) from {table} where load_id > 0")),
            count,
            "{table}"
        );
    }
    world.verify();

    world.edit("key: a }", "key: a, ignore_case: true }");
    world
        .run("check")
        .ends(2, &["letter case counts", "`ignore_case`"]);
}
