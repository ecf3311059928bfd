//! A database's own settings change no result.

use crate::support::server::Database;
use crate::support::{THINGS, World, is_citus};

#[test]
fn odd_settings_change_nothing_and_another_encoding_is_refused() {
    let plain = World::example("sales");
    let odd = World::example("sales");

    odd.q("create table public.loads (x int); create table public.hub_customer (x int)");

    let mut settings = vec![
        "search_path = public",
        "datestyle = 'SQL, DMY'",
        "timezone = 'Asia/Kathmandu'",
        "bytea_output = escape",
    ];
    // Citus itself needs the last two at their defaults.
    if !is_citus() {
        settings.extend([
            "extra_float_digits = -5",
            "default_transaction_isolation = serializable",
            "standard_conforming_strings = off",
        ]);
    }

    let database = odd.database_name();
    for setting in settings {
        odd.q(&format!("alter database {database} set {setting}"));
    }

    let answers = |world: &World| {
        [
            "run",
            "diff sale",
            "history customer C001",
            "export pos",
            "balance sale --by day(sold_at)",
        ]
        .map(|command| world.csv(command))
    };

    assert_eq!(answers(&odd), answers(&plain));
    assert_eq!(odd.dump(), plain.dump());
    odd.verify();

    World::in_database(Database::plain("encoding 'LATIN1'"), THINGS)
        .load("src", 1, "k,v / a,b")
        .ends(2, &["LATIN1", "UTF8"]);
}
