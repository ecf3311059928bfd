//! Three real deliveries, against figures that were computed from the files with no loader.

use std::path::Path;

use crate::support::{Run, World, real_data};

const DAYS: [&str; 3] = ["2022-03-14", "2022-03-21", "2022-03-28"];

/// A query's result after each delivery; `$T` is its load date.
#[track_caller]
fn each_day(world: &World, query: &str) -> [String; 3] {
    DAYS.map(|day| world.q(&query.replace("$T", &format!("'{day}Z'::timestamptz"))))
}

#[test]
fn three_deliveries_give_the_figures_of_their_files() {
    let Some(folder) = real_data("WILLIBALD_DIR") else {
        return;
    };
    let world = World::example("willibald");
    for _ in 0..2 {
        Run::of(world.command("run").env("WILLIBALD_DIR", &folder)).ok();
        assert_eq!(
            world.q("select count(*), count(distinct source) from loads"),
            "42 15"
        );
    }

    figures(&world);
    traps(&world);
    dimensions(&world);
    mart(&world);
    audit(&world);
    exports(&world, &folder);

    world.verify();
}

/// Each delivery lands whole, and is loaded before the next one comes.
fn check_order(order: [usize; 3]) {
    let Some(folder) = real_data("WILLIBALD_DIR") else {
        return;
    };
    let world = World::example("willibald");
    let landing = world.path("landing");

    for day in order.map(|position| DAYS[position]) {
        for file in folder.join(day).read_dir().unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            world.write(
                &format!("landing/{day}/{name}"),
                std::fs::read(file.path()).unwrap(),
            );
        }
        Run::of(world.command("run").env("WILLIBALD_DIR", &landing)).ok();
    }

    figures(&world);
    traps(&world);
    dimensions(&world);
    mart(&world);
    world.verify();
}

#[test]
fn the_second_delivery_can_come_last() {
    check_order([0, 2, 1]);
}

#[test]
fn the_first_delivery_can_come_second() {
    check_order([1, 0, 2]);
}

#[test]
fn the_first_delivery_can_come_last() {
    check_order([1, 2, 0]);
}

#[test]
fn the_third_delivery_can_come_first() {
    check_order([2, 0, 1]);
}

#[test]
fn the_deliveries_can_come_in_reverse() {
    check_order([2, 1, 0]);
}

/// The challenge's published figures, by `balance` alone.
fn mart(world: &World) {
    let cents = |amount: &str| format!("{:.2}", amount.parse::<f64>().unwrap() + 1e-7);
    let each_delivery = |sum: &str, condition: &str| {
        DAYS.map(|day| {
            let lines = world.csv_with(
                &format!("balance order_line --as-of {day} --sum {sum} --where"),
                &[condition],
            );
            let (_, last_line) = lines.rsplit_once(" / ").unwrap();
            let (rows, amount) = last_line.split_once(',').unwrap();
            (rows.to_string(), cents(amount))
        })
    };
    let rows = |condition| each_delivery("menge", condition).map(|(rows, _)| rows);
    let web_shop = |sum| each_delivery(sum, "channel = 'web shop'").map(|(_, amount)| amount);
    let roadshow = |sum| each_delivery(sum, "channel = 'roadshow'").map(|(_, amount)| amount);

    assert_eq!(rows("true"), ["3259", "6355", "8069"]);
    assert_eq!(web_shop("gross"), ["32722.25", "61783.35", "71384.55"]);
    assert_eq!(web_shop("revenue"), ["32053.58", "60514.53", "69909.71"]);
    assert_eq!(web_shop("open_orders"), ["20.00", "30.00", "32.00"]);
    assert_eq!(web_shop("open_quantity"), ["227.00", "293.00", "211.00"]);
    assert_eq!(roadshow("gross"), ["114542.05", "229069.70", "340511.65"]);
    assert_eq!(roadshow("revenue"), ["109913.20", "219821.54", "327182.84"]);
    assert_eq!(
        rows("channel = 'roadshow' and customer is null"),
        ["903", "1617", "2509"]
    );
}

fn figures(world: &World) {
    // These tables are too small for a load to analyze them. With old statistics, a join of many can take minutes.
    world.q("analyze");

    let revenue = "with p as materialized (select * from link_position_as_of($T)), \
                   o as materialized (select * from sat_order_as_of($T))
        select round(sum(counter * menge * preis * (1 - coalesce(rabatt, 0) / 100)), 2) from p \
            join o using (order_hk)";

    for (query, figures) in [
        (
            "select count(*) from link_position where ldts = $T and counter = 1",
            ["2000", "1843", "525"],
        ),
        (
            "select count(*) from link_position where ldts = $T and counter = -1",
            ["0", "7", "6"],
        ),
        (
            "select sum(counter) from link_position where ldts <= $T",
            ["2000", "3836", "4355"],
        ),
        (
            "select sum(counter * menge) from link_position where ldts <= $T",
            ["8754", "16692", "19130"],
        ),
        (
            "select sum(counter * menge * preis) from link_position where ldts <= $T",
            ["32722.25", "61783.35", "71384.55"],
        ),
        (revenue, ["32053.58", "60514.53", "69909.71"]),
        (
            "select count(*) from link_sale where ldts = $T",
            ["1989", "1838", "531"],
        ),
        (
            "select sum(counter * menge * preis) from link_sale where ldts <= $T",
            ["32722.25", "61783.35", "71384.55"],
        ),
        (
            "select count(*) from hub_customer where ldts <= $T and load_id > 0",
            ["350", "396", "413"],
        ),
        (
            "select count(*) from hub_order where ldts <= $T and load_id > 0",
            ["1700", "3473", "4870"],
        ),
        (
            "select count(*) from sat_customer where ldts = $T and not deleted",
            ["300", "56", "76"],
        ),
        (
            "select count(*) from sat_customer where ldts = $T and deleted",
            ["0", "1", "0"],
        ),
        (
            "select count(*) from sat_customer_as_of($T)",
            ["300", "349", "410"],
        ),
        (
            "select count(*) from sat_residence where ldts = $T",
            ["700", "112", "243"],
        ),
        (
            "select count(*) from sat_residence_as_of($T)",
            ["700", "795", "965"],
        ),
        (
            "select count(vereins_partner_id) from link_customer_club join hub_club using (club_hk) \
             where link_customer_club.ldts <= $T",
            ["138", "167", "223"],
        ),
        (
            "select count(vereins_partner_id) from link_customer_club_as_of($T)",
            ["138", "161", "191"],
        ),
        (
            "select count(vereins_partner_id) from sat_customer_club_status_as_of($T)",
            ["138", "161", "191"],
        ),
        (
            "select count(*) from link_delivery where ldts <= $T",
            ["1951", "3769", "4319"],
        ),
        (
            "select sum(menge * preis) from link_roadshow_sale where ldts <= $T",
            ["114542.05", "229069.70", "340511.65"],
        ),
    ] {
        assert_eq!(each_day(world, query), figures, "{query}");
    }
}

fn traps(world: &World) {
    // `2` after `2,00` is no change.
    assert_eq!(
        world.q("select count(*) from link_position where ldts = '2022-03-28Z'"),
        "531"
    );

    // Rows with no id repeat, and each counts.
    assert_eq!(
        world.q("select sum((counter - 1) * menge * preis) from link_sale_current"),
        "288.90"
    );

    // The third product files equal the first, and are changes.
    for source in ["produkt", "produktkategorie"] {
        assert_eq!(
            world.q(&format!(
                "select count(*), count(distinct inputs -> 0 ->> 'sha256') from loads \
                 where source = '{source}'"
            )),
            "3 2"
        );
    }

    assert!(
        each_day(
            world,
            "select count(*) > 0 from sat_product where ldts = $T"
        ) == ["t"; 3]
    );

    let first_categories = "select count(*) from sat_category_as_of($T) \
                            where kat_id in (select kat_id from sat_category_as_of('2022-03-14Z'))";
    assert_eq!(each_day(world, first_categories), ["64", "0", "64"]);
    assert_eq!(
        world.q(
            "select count(*) > 0 from link_category_parent where category_hk <> parent_hk \
             and parent_hk in (select category_hk from hub_category where load_id > 0 offset 0)"
        ),
        "t"
    );
    assert_eq!(
        world.q(
            "select count(*), count(distinct hashdiff) from sat_customer_history \
             where kunde_id = '107'"
        ),
        "3 2"
    );
    assert_eq!(
        world.q("select deleted from sat_customer_history where kunde_id = '70' order by ldts"),
        "f; t; f"
    );

    let club = |customer| {
        each_day(
            world,
            &format!(
                "select vereins_partner_id from sat_customer_club_status_as_of($T) \
                 where kunde_id = '{customer}'"
            ),
        )
    };
    let moves = club(16);
    let leaves = club(12);
    let joins = club(13);
    assert!(moves[0] == moves[2], "{moves:?}");
    assert!(moves[0] != moves[1], "{moves:?}");
    assert!(!moves.contains(&"∅".into()), "{moves:?}");
    assert!(leaves[0] != "∅", "{leaves:?}");
    assert!(leaves[1] == "∅", "{leaves:?}");
    assert!(leaves[2] != "∅", "{leaves:?}");
    assert!(joins[0] == "∅", "{joins:?}");
    assert!(joins[1] != "∅", "{joins:?}");
    assert!(joins[2] == "∅", "{joins:?}");

    for (customer, homes) in [(3, ["3", "2", "2"]), (24, ["3", "3", "1"])] {
        assert_eq!(
            each_day(
                world,
                &format!(
                    "select count(*) from sat_residence_as_of($T) where kunde_id = '{customer}'"
                )
            ),
            homes
        );
    }

    assert_eq!(
        world.q(
            "select count(distinct ldts) from link_roadshow_sale_current \
             where bestellung_id in ('RS0001935', 'RS0001936') group by bestellung_id"
        ),
        "2; 2"
    );

    let never = "select kunde_id from hub_customer h where not exists (select from sat_customer s \
                 where s.customer_hk = h.customer_hk) order by 1";
    assert_eq!(world.q(never), "997; 998; 999");
    assert_eq!(
        world.q(
            "select count(*) > 0 from hub_customer h join sat_customer s using (customer_hk) \
             where h.rsrc = 'rs_bestellung' and s.ldts > h.ldts"
        ),
        "t"
    );
    assert_eq!(
        world.q(
            "select count(*) from sat_category_current where kat_id in (select kat_id \
             from sat_product_current where produkt_id = '8' and kat_id = 'GMiBETE' offset 0)"
        ),
        "1"
    );
    assert_eq!(
        world.q("select count(*) filter (where kat_id like '%Ü%') > 0, \
                 count(*) filter (where kat_id is not nfc normalized) from hub_category"),
        "t 0"
    );
    assert_eq!(
        world.q("select bool_and(gueltig_bis ~ '^\\S+$') from sat_customer_current"),
        "t"
    );
    assert_eq!(
        world.q("select distinct pg_typeof(plz)::text from sat_residence"),
        "text"
    );
    assert_eq!(
        world.q("select count(*) > 0 from ref_punctuality_current \
                 where anzahl_tage_von !~ '^-?[0-9]+$' or anzahl_tage_bis !~ '^-?[0-9]+$'"),
        "t"
    );
}

fn dimensions(world: &World) {
    let in_force = |alias: &str| format!("{alias}.valid_from <= $T and $T < {alias}.valid_to");
    let revenue = format!(
        "with p as materialized (select * from link_position_as_of($T)), \
         o as materialized (select * from sat_order_as_of($T)),
           b as materialized (select * from sat_order_customer_status_as_of($T)), \
               h as materialized (select * from bridge_product_hierarchy where as_of = $T),
           c as materialized (select * from dim_customer), d as materialized (select * \
               from dim_product), k as materialized (select * from dim_category)
         select round(sum(p.counter * p.menge * p.preis * (1 - coalesce(o.rabatt, 0) / \
             100)), 2), count(*) = count(top.name)
         from p join o using (order_hk) join b using (order_hk)
         left join c on c.customer_hk = b.customer_hk and {}
         join d on d.product_hk = p.product_hk and {}
         join h on h.product_hk = d.product_hk
         join k on k.category_hk = h.category_hk and k.kat_id = d.kat_id and {}
         left join k top on top.category_hk = h.parent_hk and {}",
        in_force("c"),
        in_force("d"),
        in_force("k"),
        in_force("top")
    );

    assert_eq!(
        each_day(world, &revenue),
        ["32053.58 t", "60514.53 t", "69909.71 t"]
    );
}

fn audit(world: &World) {
    for (days, orders) in DAYS
        .windows(2)
        .zip([&["220", "465", "99"][..], &["1288", "1470"]])
    {
        for table in ["sat_order", "position"] {
            let rows = world.csv(&format!("diff {table} --from {} --to {}", days[0], days[1]));
            let mut removed: Vec<_> = rows
                .split(" / ")
                .filter_map(|row| row.strip_prefix("removed,")?.split(',').next())
                .collect();

            removed.dedup();

            assert_eq!(removed, orders, "{table}");
        }
    }

    let totals = DAYS.map(|day| {
        world
            .csv(&format!(
                "balance position --sum menge,menge*preis --as-of {day}"
            ))
            .split_off(25)
    });

    assert_eq!(
        totals,
        [
            "2000,8754,32722.25",
            "3836,16692,61783.35",
            "4355,19130,71384.55"
        ]
    );
    assert_eq!(
        world
            .run("report -o -")
            .ok()
            .matches("<g transform")
            .count(),
        40
    );
}

/// A table's rows with columns in the order of their names, in one spelling of dates and numbers.
fn normalized(text: &str, separator: char) -> Vec<Vec<String>> {
    let cells = |line: &str| {
        let mut cells = vec![String::new()];
        let mut quoted = false;

        for (c, next) in line.chars().zip(line.chars().skip(1).chain(['\n'])) {
            match c {
                '"' if quoted && next == '"' => {
                    cells.last_mut().unwrap().push('"');
                    quoted = false;
                }
                '"' => quoted = !quoted,
                _ if c == separator && !quoted => cells.push(String::new()),
                _ => cells.last_mut().unwrap().push(c),
            }
        }

        cells
    };
    let mut lines = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(cells);
    let names: Vec<String> = lines
        .next()
        .unwrap()
        .iter()
        .map(|name| {
            name.to_lowercase()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "")
        })
        .collect();
    let value = |name: &str, cell: &str| match cell.split('.').collect::<Vec<_>>()[..] {
        [day, month, year] if name.contains("datum") || name == "von" || name == "bis" => {
            format!("{year}-{month}-{day}")
        }
        _ if !cell.is_empty() && (name == "preis" || name.starts_with("rabatt")) => {
            cell.replace(',', ".").parse::<f64>().unwrap().to_string()
        }
        _ => unicode_normalization::UnicodeNormalization::nfc(cell).collect(),
    };
    let row = |cells: Vec<String>| {
        std::collections::BTreeMap::from_iter(names.iter().zip(cells))
            .iter()
            .map(|(name, cell)| format!("{name}={}", value(name, cell.trim())))
            .collect()
    };
    let mut rows: Vec<Vec<String>> = lines.map(row).collect();

    rows.sort();
    rows
}

fn exports(world: &World, folder: &Path) {
    let mut compared = 0;

    for (day, entry) in DAYS.iter().flat_map(|day| {
        folder
            .join(day)
            .read_dir()
            .unwrap()
            .map(move |entry| (day, entry.unwrap()))
    }) {
        let source = entry.file_name().to_str().unwrap().replace(".csv", "");
        if source != "rs_bestellung" {
            let exported = normalized(
                &world
                    .run(&format!("export {source} --as-of {day} --format csv"))
                    .ok(),
                ',',
            );
            let delivered = normalized(&std::fs::read_to_string(entry.path()).unwrap(), ';');
            assert_eq!(
                exported.iter().zip(&delivered).find(|(a, b)| a != b),
                None,
                "{source} {day}"
            );
            assert_eq!(exported.len(), delivered.len(), "{source} {day}");
            compared += 1;
        }
    }

    assert_eq!(compared, 33);
}
