//! The oddities of the data that a loader could get wrong.

use super::each_day;
use crate::support::World;

pub fn traps(world: &World) {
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
