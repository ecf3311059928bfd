//! A migration keeps the views, grants and comments that a user has built on the vault.

use crate::support::Things;

#[test]
fn a_wider_type_keeps_the_users_views_grants_and_comments() {
    let world = Things::default()
        .columns("k: text, v: { type: integer, description: Pieces in stock }")
        .world();
    world.load("src", 1, "k,v / A,1").ok();
    world.q(
        "create view public.mart as select k, v from sat_thing_current;
         create view public.top as select k from public.mart;
         comment on view public.mart is 'Ours';
         grant select on sat_thing_current, public.mart to public",
    );

    world.edit("type: integer", "type: numeric");
    world.load("src", 2, "k,v / A,1.5").ok();

    assert_eq!(
        world.q("select v from public.mart join public.top using (k)"),
        "1.5"
    );
    assert_eq!(
        world.q("select obj_description('public.mart'::regclass)"),
        "Ours"
    );
    let rights = "select has_table_privilege('public', 'sat_thing_current', 'select'), \
        has_table_privilege('public', 'public.mart', 'select')";
    assert_eq!(world.q(rights), "t t");
    assert_eq!(
        world.q("select description from pg_description where objoid = 'sat_thing'::regclass"),
        "Pieces in stock"
    );
    world.verify();
}

#[test]
fn a_migration_gives_no_revoked_right_back_and_drops_no_stored_rows() {
    let world = Things::default().columns("k: text, v: integer").world();
    world.load("src", 1, "k,v / A,1").ok();
    world.q(
        "alter default privileges in schema public grant select on tables to public;
         create view public.mart as select k, v from sat_thing_current;
         revoke all on public.mart from public;
         create materialized view public.frozen as select * from public.mart",
    );
    world.edit("v: integer", "v: numeric");

    world
        .run("migrate")
        .ends(2, &["public.frozen", "stored rows"]);
    world.q("drop materialized view public.frozen");
    world.run("migrate").ok();

    assert_eq!(
        world.q("select has_table_privilege('public', 'public.mart', 'select')"),
        "f"
    );
}
