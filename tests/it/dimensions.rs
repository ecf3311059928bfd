//! Dimensions, PITs and bridges.

use crate::support::{THINGS, World};

#[test]
fn each_column_follows_its_own_scd_type() {
    let world = World::example("scd_types");
    let steps = [
        "1 33 Ana single seller 3 ∅ 1 t",
        "1 33 Ana single seller 3 ∅ 1 t",
        "1 33 Ana married seller 3 ∅ 1 t",
        "1 33 Ana married seller 3 ∅ 1 f; 2 33 Anna married manager 3 ∅ 2 t",
        "1 33 Ana married seller 3 ∅ 1 f; 2 33 Anna married manager 5 3 2 t",
        "1 33 Ana married seller 3 ∅ 1 f; 2 33 Anna married manager 5 3 2 t; \
         3 34 Anna married manager 5 ∅ 1 t",
    ];

    for (rows, n) in steps.into_iter().zip(1..) {
        world
            .run(&format!("load people data/people_2024-05-0{n}.csv"))
            .ok();
        assert_eq!(
            world.q(
                "select sk, id, name, marital_status, job, commission, previous_commission, \
                 version, is_current from dim_person order by sk"
            ),
            rows
        );
    }

    assert_eq!(
        world.q("select valid_from::date, valid_to::date from dim_person order by sk"),
        "2024-05-01 2024-05-04; 2024-05-04 9999-12-31; 2024-05-06 9999-12-31"
    );

    let columns = world.q("select attname from pg_attribute \
                           where attrelid = 'dim_person'::regclass and attnum between 3 and 10 \
                           order by attnum");
    assert_eq!(
        columns,
        "id; name; marital_status; job; salary; commission; previous_commission; version"
    );
    world.verify();
}

#[test]
fn a_salary_adds_a_row_and_a_manager_is_overwritten() {
    let world = World::example("employees");

    for (change, counts) in [
        (&*world.read("setup.sql"), "14 14 14"),
        (
            "update public.employee set salary = 3000 where salary = 800",
            "15 14 14",
        ),
        (
            "update public.employee set manager_no = 103 where salary = 3000",
            "15 14 14",
        ),
    ] {
        world.q(change);
        world.run("run").ok();

        assert_eq!(
            world.q("select count(*), count(*) filter (where current_flag), \
                     count(*) filter (where ends_at = '2999-01-01Z') from dim_employee"),
            counts
        );
    }

    assert_eq!(
        world.q(
            "select salary, manager_no from dim_employee where employee_no = 101 order by version"
        ),
        "800.00 103; 3000.00 103"
    );
    world.verify();
}

#[test]
fn a_zipper_table_answers_for_any_day() {
    let world = World::example("zipper");

    for n in [1, 2] {
        world.q(&world.read(&format!("day{n}.sql")));
        world
            .run(&format!("load people --ldts 2024-06-0{}", n + 1))
            .ok();
    }

    assert_eq!(
        world.q("select rows_read from loads order by load_id"),
        "6; 2"
    );
    assert_eq!(
        world.q(
            "select count(*), count(*) filter (where end_date = '9999-12-31') from dim_resident"
        ),
        "8 7"
    );
    assert_eq!(
        world.q("select name, city, end_date from dim_resident where not is_current"),
        "何远 成都 2024-06-03"
    );

    let on = |day| {
        world.q(&format!(
            "select count(*) from dim_resident where start_date <= '{day}' and '{day}' < end_date"
        ))
    };
    assert_eq!(
        [on("2024-06-01"), on("2024-06-02"), on("2024-06-03")],
        ["0", "6", "7"]
    );
    world.verify();
}

#[test]
fn a_dimension_is_built_from_history_and_keeps_its_keys_when_its_model_changes() {
    let dimension = "dimensions: { thing: { from: thing, type2: [v], open_end: null } }";
    let world = World::new(THINGS);
    let always = World::new(&format!("{THINGS}{dimension}"));
    for world in [&world, &always] {
        world.loads("src", "k,v", &["a,1 / b,1", "a,2", "a,2 / b,1 / c,1"]);
    }
    world.write("more.yml", dimension);
    world.run("migrate").ok();
    assert_eq!(world.dump(), always.dump());
    assert_eq!(
        world.q("select version, valid_from, valid_to from dim_thing where k = 'b' order by 1"),
        "1 t1 t2; 2 t3 ∅"
    );

    let keys = || {
        world
            .q("select * from (select * from dim_thing) d (sk) where load_id > 0 order by 1")
            .split("; ")
            .map(|row| row[..70].to_owned())
            .collect::<Vec<_>>()
    };
    let before = keys();
    world.write(
        "more.yml",
        "dimensions: { thing: { from: thing, type2: [v], validity: date, unknown_member: true, \
         names: { sk: id } } }",
    );
    world.run("migrate").ok();
    assert_eq!(keys(), before);
    assert_eq!(
        world.q("select id, valid_to from dim_thing where k is null"),
        "0 9999-12-31"
    );

    world.q("update dim_thing set v = 'drifted' where k = 'a'");
    assert_eq!(
        world.csv("rebuild thing"),
        "table,rows_written / dim_thing,2"
    );
    assert_eq!(keys(), before);
    world.verify();
}

#[test]
fn a_scheduled_pit_is_thinned_by_age_and_joins_by_equality() {
    let world = World::new(&format!(
        "{THINGS}pits: {{ thing: {{ of: thing, schedule: {{ daily: 2d, weekly: 3w, \
         monthly: forever }} }} }}"
    ));

    world.loads("src", "k,v", &["a,1 / b,1"]);
    world.load("src", 30, "k,v / a,2").ok();
    assert_eq!(
        world.q("select distinct as_of from pit_thing order by 1"),
        "t1; t15; t22; t28; t29; t30"
    );

    let joined = "select as_of, s.v, s.rsrc from pit_thing p join (select * \
                  from sat_thing offset 0) s
        on (s.thing_hk, s.ldts, s.seq) = (p.sat_thing_hk, p.sat_thing_ldts, p.sat_thing_seq) \
            where as_of >= '2024-01-29Z' order by 1, 2";
    assert_eq!(
        world.q(joined),
        "t29 1 src; t29 1 src; t30 2 src; t30 ∅ SYSTEM"
    );
    world.verify();

    world.edit(
        "schedule: { daily: 2d, weekly: 3w, monthly: forever }",
        "at: [2024-01-10]",
    );
    world.run("migrate").ok();
    assert_eq!(
        world.q("select as_of, count(*) from pit_thing group by 1"),
        "t10 2"
    );
}

#[test]
fn a_satellites_deletion_blanks_no_type_1_value_in_earlier_versions() {
    let world = World::new(
        "sources:
  crm: { delivery: snapshot, columns: { k: text, name: text } }
  erp: { delivery: snapshot, columns: { k: text, terms: text } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: crm, columns: [name] }, b: { of: k, from: erp, columns: [terms] } }
dimensions: { d: { from: [a, b], type1: [name], type2: [terms] } }",
    );
    let names = || world.q("select name from dim_d where k = 'A' order by version");
    world.load("crm", 1, "k,name / A,Ann / B,Bo").ok();
    world.loads("erp", "k,terms", &["A,1", "A,2"]);

    world.load("crm", 3, "k,name / B,Bo").ok();
    world.load("erp", 4, "k,terms / A,3").ok();
    assert_eq!(names(), "Ann; ∅; ∅");
    world.verify();

    // A NULL that the source really delivers is a new value.
    world.load("crm", 5, "k,name / A, / B,Bo").ok();
    assert_eq!(names(), "∅; ∅; ∅");
    world.verify();
}
