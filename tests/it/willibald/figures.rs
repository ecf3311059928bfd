//! The counts and sums of the deliveries, by SQL and by the auditor's commands.

use super::{DAYS, each_day};
use crate::support::World;

/// The challenge's published figures, by `balance` alone.
pub fn mart(world: &World) {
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

pub fn figures(world: &World) {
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
            "select count(vereins_partner_id) from link_customer_club \
             join (select * from hub_club offset 0) club using (club_hk) \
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

pub fn dimensions(world: &World) {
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

pub fn audit(world: &World) {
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
