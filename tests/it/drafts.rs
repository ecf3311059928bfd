//! The model that `init` drafts from files.

use crate::support::{Run, World, is_citus, is_for_another_server};

/// As CSV, without the header.
fn exported_rows(world: &World, source: &str) -> Vec<String> {
    let csv = world.run(&format!("export {source} --format csv")).ok();

    csv.lines().skip(1).map(String::from).collect()
}

#[test]
fn a_ledger_gets_a_counter_link_and_its_next_file_loads() {
    let world = World::without_model();
    let header = "Doc No;Account No;Country;Posting date;Amount\n";
    world.write("gl_2024-03-01.csv", format!("{header}1001;4000;NO;25/02/2024;10,50\n1002;4000;NO;26/02/2024;20,00\n1003;1200;NO;26/02/2024;5,25\n"));
    world.run("init gl_2024-03-01.csv").ok();

    std::fs::remove_file(world.path("gl_2024-03-01.csv")).unwrap();
    world.write(
        "gl_2024-03-02.csv",
        header.to_string() + &"1004;0400;SE;01/03/2024;1.250\n".repeat(2),
    );
    world.run("run").ok();

    assert_eq!(
        world.q("select sum(counter), sum(counter * amount)::int from link_gl"),
        "2 2500"
    );
    assert!(
        world
            .csv("export gl")
            .contains("1004,0400,SE,2024-03-01,1250")
    );
}

#[test]
fn a_refusal_names_the_flag_that_takes_the_file() {
    let world = World::without_model();
    world.write(
        "till.csv",
        "2024-03-01,09:58:11,1,Bread\n2024-03-01,10:05:34,2,Jam\n2024-03-01,10:07:57,3,Tea\n",
    );
    world.write("kunden.csv", b"Kunde;Ort\nK1;M\xFCnchen\nK2;Ulm\n");

    world.run("init till.csv").refused(&["--no-header"]);
    world.run("init kunden.csv").refused(&["--encoding"]);

    world.run("init kunden.csv --encoding windows-1252").ok();
    assert_eq!(world.run("run").ok(), "");
    assert!(world.csv("export kunden").contains("München"));
}

#[test]
fn a_date_a_name_or_an_amount_is_no_key_although_it_is_unique() {
    let world = World::without_model();
    world.write(
        "bank.csv",
        "Date,Name,Amount\n2024-03-01,Ann Lee,1.50\n2024-03-02,Bo Chan,2.50\n",
    );
    world.run("init bank.csv").ok();

    world.write("bank.csv", "Date,Name,Amount\n2024-03-01,Ann Lee,1.50\n2024-03-01,Ann Lee,1.50\n2024-03-01,Ann Lee,7.00\n");
    world.run("run").ok();

    assert_eq!(
        world.q("select sum(counter * amount)::int from link_bank"),
        "10"
    );
}

#[test]
fn a_total_row_is_written_into_the_draft() {
    let world = World::without_model();
    world.write(
        "gl.csv",
        "Doc No,Amount\n1001,100.50\n1002,20.25\n1003,4.00\nSumme,124.75\n",
    );

    world.run("init gl.csv").ok();
    world.run("run").ok();

    assert_eq!(
        world.q("select sum(counter * amount) from link_gl"),
        "124.75"
    );
}

#[test]
fn a_workbooks_draft_names_its_sheets_and_survives_odd_cells() {
    let world = World::without_model();
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet().set_name("Stock").unwrap();
    sheet
        .write_row(0, 0, ["Item ID", "Shelf\u{1}: row"])
        .unwrap();
    sheet.write_row(1, 0, ["A1", "x"]).unwrap();
    sheet.write_row(2, 0, ["A2"]).unwrap();
    sheet
        .write_formula(
            2,
            1,
            rust_xlsxwriter::Formula::new("NA()").set_result("#N/A"),
        )
        .unwrap();
    workbook
        .add_worksheet()
        .set_name("Notes")
        .unwrap()
        .write(0, 0, "none")
        .unwrap();
    world.write("stock.xlsx", workbook.save_to_buffer().unwrap());

    world.run("init stock.xlsx").ends(0, &["Stock", "Notes"]);
    world.run("run").ok();

    assert_eq!(exported_rows(&world, "stock"), ["A1,x", "A2,"]);
}

#[test]
fn a_draft_skips_no_row_of_data_and_keeps_codes_apart() {
    let world = World::without_model();
    let rows = [
        "Warehouse 1,4000.10,TOP10",
        "Warehouse 2,4000.1,TOP20",
        "Warehouse 3,,",
    ];
    world.write(
        "stock.csv",
        format!("Place,Account No,List\n{}\n", rows.join("\n")),
    );

    world.run("init stock.csv").ok();
    world.run("run").ok();

    assert_eq!(exported_rows(&world, "stock"), rows);
}

/// The rows that a file's draft loads, as `export` gives them.
fn drafted_rows(file: &str) -> Vec<String> {
    let world = World::without_model();
    world.write("bank.csv", file.replace(" / ", "\n") + "\n");

    world.run("init bank.csv").ok();
    world.run("run").ok();

    exported_rows(&world, "bank")
}

#[test]
fn a_column_with_no_header_is_taken_by_its_position() {
    let rows = drafted_rows("Payee,Change,,Memo, / Ann,EUR,1.5,a, / Bob,USD,2.5,b,CR");

    assert_eq!(rows, ["Ann,EUR,1.5,a,", "Bob,USD,2.5,b,CR"]);
}

#[test]
fn a_wordy_row_far_down_is_not_the_header() {
    let rows = "Day,Text,,Sum,,Note / 01-12-2022,a,,1,, / ,more,,,, / 15-12-2022,a,b,EUR,c,d / 16-12-2022,a,,2,,";

    assert_eq!(drafted_rows(rows).len(), 4);
}

#[test]
fn a_closing_row_is_left_out_and_a_code_that_adds_up_makes_no_total() {
    let rows = "Date,Payee,Memo,Amount / 2024-03-01,Ann,a,1.5 / 2024-03-02,Bob,b,2.5";
    assert_eq!(
        drafted_rows(&format!("{rows} / Closing balance,,,938.25")).len(),
        2
    );

    assert_eq!(
        drafted_rows(
            "Payee,Amount,Symbol,Memo / Ann,-500.00,,rent / Bob,-12.30,1234,tea / Cy,-77.45,1234,"
        )
        .len(),
        3
    );
}

#[test]
fn a_draft_says_what_it_has_guessed_and_takes_no_events_for_a_snapshot() {
    let world = World::without_model();
    world.write(
        "events.jsonl",
        "{\"op\": \"c\", \"after\": {\"k\": 1}, \"source\": {}}\n",
    );
    world.write(
        "claims_01.03.2024.csv",
        "Claim No,Amount\nC1,1.250\nC2,980\n",
    );

    world
        .run("init events.jsonl")
        .ends(2, &["--example debezium"]);
    world
        .run("init claims_01.03.2024.csv")
        .ends(0, &["if that is 1250", "only this very file"]);
}

/// The draft of one file, which has been loaded if its run has ended so.
fn drafted(name: &str, text: &str, words: &[&str], status_of_run: i32) -> World {
    let world = World::without_model();
    world.write(name, text.replace(" / ", "\n") + "\n");

    world.run(&format!("init {name}")).ends(0, words);
    world.run("run").ends(status_of_run, &[]);
    world
}

#[test]
fn payouts_that_match_the_sales_in_one_amount_are_data() {
    let rows = "Clerk,Day,Ref,Type,Gross,Fee / k1,2024-01-02,R1,Card,9.50,0.25 / ,2024-01-02,R1,Payout,9.50,0.25 / \
                k1,2024-01-03,R2,Cash,2.00,0 / k1,2024-01-04,R3,Card,7.25,0.15 / ,2024-01-04,R3,Payout,7.25,0.15";

    assert_eq!(drafted_rows(rows).len(), 5);
}

#[test]
fn subtotals_are_skipped_only_by_their_label() {
    let report = |label: &str| {
        format!(
            "Doc No,Amount / D1,10.50 / D2,20.25 / {label},30.75 / D3,1.50 / D4,2.25 / {label},3.75"
        )
    };

    let labelled = drafted(
        "gl.csv",
        &report("Subtotal rent"),
        &["leaves out 2 rows"],
        0,
    );
    assert_eq!(exported_rows(&labelled, "gl").len(), 4);

    // Tomorrow's row of data may lack its number too, so the user must decide.
    let unlabelled = drafted("gl.csv", &report(""), &["may be data"], 1);
    unlabelled.edit(
        "delivery:",
        "skip: [{ column: doc_no, empty: true }]\n    delivery:",
    );
    unlabelled.run("run").ok();
    assert_eq!(exported_rows(&unlabelled, "gl").len(), 4);
}

#[test]
fn a_last_row_with_an_amount_and_an_unknown_label_is_not_skipped() {
    let rows =
        "Date,Payee,Memo,Amount / 2024-03-01,Ann,a,1.5 / 2024-03-02,Bob,b,2.5 / Pending,,,9.25";

    drafted("bank.csv", rows, &["line 4", "may be data"], 1);
}

#[test]
fn the_advice_on_deliveries_gives_a_model_that_loads() {
    let world = drafted(
        "pay.csv",
        "Pay ID,Paid on,Amount / P1,2024-01-05,1.50 / P2,2024-01-06,2.50",
        &[],
        0,
    );
    let model = world.read("model.yml");
    assert!(!model.contains("delta"), "{model}");

    let window = model
        .split('`')
        .find(|code| code.starts_with("window:"))
        .unwrap();
    world.edit("delivery:", &format!("{window}\n    delivery:"));
    world.write("pay.csv", "Pay ID,Paid on,Amount\nP3,2024-02-05,4.00\n");
    world.run("run").ok();
    assert_eq!(exported_rows(&world, "pay").len(), 3);
}

#[test]
fn a_json_documents_draft_names_the_lists_that_it_leaves_out_and_finds_its_amounts() {
    let document = r#"{"day": 1, / "fees": [{"id": "F"}], / "sales": [{"id": "A", "amount": "$1,000.50"}, {"id": "B", "amount": ""}]}"#;
    let world = drafted("day.json", document, &["/fees"], 0);

    assert_eq!(
        world.q("select sum(counter), sum(counter * amount) from link_day"),
        "2 1000.5"
    );
}

#[test]
fn placeholders_above_the_header_are_not_the_header() {
    let table = "Day,Shop,Amount / 2024-01-02,Bakery,1.5 / 2024-01-03,Kiosk,2.5";
    for above in [
        "Column1,Column2,Column3 / Statement,, / ,,",
        "Statement,Unnamed: 1,Unnamed: 2",
    ] {
        assert_eq!(
            drafted_rows(&format!("{above} / {table}")),
            ["2024-01-02,Bakery,1.5", "2024-01-03,Kiosk,2.5"]
        );
    }

    assert_eq!(
        drafted_rows("Column1,Column2,Column3 / a,b,c / d,e,f").len(),
        2
    );
}

#[test]
fn numbers_that_are_no_measure_keep_their_spelling_in_the_next_file() {
    let world = drafted(
        "gl.csv",
        "Partner,Build,Level,Amount / 4930,10.200.300,1.10,1.50 / 8300,11.100.250,1.9,2.50",
        &[],
        0,
    );

    world.write(
        "gl.csv",
        "Partner,Build,Level,Amount\n0480,9.0.1,2.20,3.50\n",
    );
    world.run("run").ok();
    assert_eq!(exported_rows(&world, "gl"), ["0480,9.0.1,2.20,3.5"]);
}

#[test]
fn both_columns_of_a_repeated_header_are_kept() {
    let rows = drafted_rows("Price,Currency,Fee,Currency / 1.5,USD,2.5,SEK / 3.5,EUR,4.5,NOK");

    assert_eq!(rows, ["1.5,USD,2.5,SEK", "3.5,EUR,4.5,NOK"]);
}

#[test]
fn a_draft_finds_numbered_things_and_short_years_and_names_mixed_currencies() {
    let rows =
        "Date;N° de commande;Brut;Frais / 03/08/15;7AB1;€1,50;1,00 / 25/08/15;8CD2;$2,50;2,00";
    let model = drafted("ventes.csv", rows, &[], 0).read("model.yml");

    for expected in ["key: [n_de_commande]", "%d/%m/%y", "currencies $, €"] {
        assert!(model.contains(expected), "{expected}: {model}");
    }
}

#[test]
fn a_databases_draft_follows_its_types_and_names_what_it_may_not_read() {
    if is_citus() {
        return is_for_another_server("it changes roles, which all nodes share");
    }
    let world = World::without_model();
    let role = format!("reader_{}", std::process::id());
    world.q(&format!(
        "create extension citext schema public;
         create domain public.money_ as numeric(7,3);
         create domain public.fee as public.money_;
         create table public.users (mail public.citext primary key, fee public.fee, pay int);
         create table public.notes (id int primary key, mail public.citext references public.users);
         create table public.secrets (id int);
         insert into public.users values ('Ann', 1, 2);
         insert into public.notes values (1, 'ANN');
         create role {role};
         grant select on public.notes to {role};
         grant select (mail, fee) on public.users to {role}"
    ));

    let url = format!("{} options=-crole={role}", world.url);
    Run::of(world.command("init --from").arg(url))
        .ends(0, &["pay of public.users", "public.secrets"]);
    world.run("run").ok();
    assert!(world.read("model.yml").contains("fee: numeric(7,3)"));
    assert_eq!(
        world.q("select lower(mail), fee from sat_user_details_current"),
        "ann 1.000"
    );
    assert_eq!(
        world.q("select count(*) from hub_user where load_id > 0"),
        "1"
    );
    world.q(&format!("drop owned by {role}; drop role {role}"));
}

#[test]
fn a_draft_suggests_personal_columns() {
    let world = World::without_model();
    world.write(
        "customers.csv",
        "Customer No,Email,Tier\nC1,a@example.com,gold\nC2,b@example.com,tin\n",
    );

    world.run("init customers.csv").ok();

    let model = world.read("model.yml");
    let suggested: Vec<&str> = model
        .lines()
        .filter(|line| line.contains("personal: customer"))
        .collect();
    assert!(
        suggested.len() == 1 && suggested[0].contains("email"),
        "{model}"
    );
}

#[test]
fn a_database_goes_from_init_to_a_loaded_vault() {
    let world = World::without_model();
    world.q(
        "create table public.customer (id int primary key, name text);
         create table public.orders (no text primary key, buyer int references public.customer, total numeric(8,2));
         create table public.till (customer_id int references public.customer, price numeric(8,2));
         insert into public.customer values (1, 'Ada');
         insert into public.orders values ('O1', 1, 9.5), ('O2', null, 1);
         insert into public.till values (1, 2), (1, 2)",
    );

    Run::of(world.command("init --from").arg(&world.url)).ok();
    world.run("run").ok();

    world.verify();
    assert_eq!(
        world.q("select sum(counter), sum(counter * price) from link_till"),
        "2 4.00"
    );
    assert_eq!(
        world.q("select count(*), count(distinct ldts) from loads"),
        "3 1"
    );
    assert_eq!(
        world.run("export orders --format csv").ok(),
        "no,buyer,total\nO1,1,9.50\nO2,,1.00\n"
    );
}
