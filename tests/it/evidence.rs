//! The auditor's workbook can be checked with nothing but the loaded files.

use std::assert_matches;
use std::collections::{BTreeMap, HashMap};

use calamine::Data;
use sha2::{Digest, Sha256};

use crate::support::{World, day};
use crate::workbooks::sheet;

const MODEL: &str = "
sources:
  gl:
    delivery: snapshot
    columns: { doc: text, account: text, clerk: { personal: account }, posted: date, currency: text, amount: integer }
hubs: { account: { key: account } }
links:
  posting:
    kind: counter
    from: gl
    hubs: [account]
    columns: [doc, clerk, posted, currency, amount]
    measures: { amount: { sum: amount, unit: currency } }
    match: [doc]
    period: posted
";

/// A row of a sheet, by its headings. A date is in ISO form, and an empty cell is an empty text.
type Line = HashMap<String, String>;

/// The amount of each account and currency, unless it is 0.
type Sums = BTreeMap<(String, String), i64>;

/// Two closes, with a correction, an undo, a late file, a reopening, an acceptance and an erasure around them.
fn eventful_year() -> World {
    let world = World::new(MODEL);
    let mut files = 0;
    let mut load = |flags: &str, load_day: u32, [rent, travel, fee]: [&str; 3]| {
        files += 1;
        let rows = format!("J1,Rent,Ann,{rent}\nJ2,Travel,Bo,{travel}\nJ3,Travel,Bo,{fee}\n");
        world.write(
            &format!("gl{files}.csv"),
            format!("doc,account,clerk,posted,currency,amount\n{rows}"),
        );
        let run = world.run(&format!(
            "load gl gl{files}.csv --ldts {} {flags}",
            day(load_day)
        ));
        assert_matches!(run.status, Some(0 | 4), "{}", run.err);
    };
    let act = |command: &str| {
        assert!(
            matches!(world.run(command).status, Some(0 | 4)),
            "{command}"
        )
    };

    load(
        "",
        2,
        [
            "2023-11-10,EUR,100",
            "2023-11-20,GBP,5",
            "2023-12-01,EUR,30",
        ],
    );
    act("close posting --through 2023-11-30");
    load(
        "",
        4,
        ["2023-11-10,EUR,90", "2023-12-20,GBP,5", "2023-12-01,EUR,31"],
    );
    act("close posting --through 2023-12-31");
    load(
        "--replace --reason resent",
        4,
        ["2023-11-10,EUR,95", "2023-11-21,USD,5", "2023-12-01,EUR,31"],
    );
    load(
        "--late",
        3,
        ["2023-11-10,EUR,1", "2023-11-20,GBP,1", "2023-12-01,EUR,1"],
    );
    act("close posting --accept --reason checked");
    act("erase account Travel --reason asked --yes");
    act("close posting --through 2023-11-30 --reason reopened");
    load(
        "",
        5,
        [
            "2023-11-10,EUR,95",
            "2023-11-21,USD,5",
            "2023-12-01,EUR,3000",
        ],
    );
    act("close posting --through 2023-12-31");
    load(
        "",
        6,
        [
            "2023-11-10,EUR,7",
            "2023-11-21,USD,5",
            "2024-01-01,EUR,3000",
        ],
    );
    act("undo 12 --yes --reason wrong");
    load(
        "",
        7,
        [
            "2023-11-10,EUR,96",
            "2023-11-21,USD,5",
            "2023-12-02,EUR,3001",
        ],
    );
    world
}

fn lines(world: &World, name: &str) -> Vec<Line> {
    let text = |cell: &Data| match cell {
        Data::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    };
    let rows = sheet(world, "audit.xlsx", name);
    let line = |row: &Vec<Data>| rows[0].iter().map(text).zip(row.iter().map(text)).collect();

    rows[1..].iter().map(line).collect()
}

fn number(line: &Line, heading: &str) -> i64 {
    line[heading]
        .parse()
        .unwrap_or_else(|_| panic!("{heading} in {line:?}"))
}

fn add(sums: &mut Sums, account: &str, currency: &str, amount: i64) {
    *sums.entry((account.into(), currency.into())).or_default() += amount;
    sums.retain(|_, sum| *sum != 0);
}

/// The sums through a day in the newest snapshot that stood at an entry of the ledger.
fn sums_of_files(world: &World, entry: i64, through: &str) -> Sums {
    let mut files = lines(world, "Files");
    files.retain(|file| {
        number(file, "entry") < entry
            && (file["undone_by"].is_empty() || number(file, "undone_by") > entry)
    });
    let newest = files.iter().max_by_key(|file| &file["ldts"]).unwrap();

    let text = world.read(&newest["file"]);
    assert_eq!(hex::encode(Sha256::digest(&text)), newest["sha256"]);

    let mut sums = Sums::new();
    for row in text.lines().skip(1) {
        if let [_, account, _, posted, currency, amount] = Vec::from_iter(row.split(','))[..]
            && posted <= through
        {
            add(&mut sums, account, currency, amount.parse().unwrap());
        }
    }
    sums
}

#[test]
fn each_closed_total_follows_from_the_files_and_leads_to_today() {
    let world = eventful_year();
    world.run("report -o audit.xlsx").ends(4, &["--accept"]);

    let closes = lines(&world, "Closes");
    assert_eq!(closes.len(), 5);
    for close in &closes {
        let entry = number(close, "entry");
        let through = &close["through"];

        let mut sums = Sums::new();
        for total in lines(&world, "Closed totals posting")
            .iter()
            .filter(|total| total["entry"] == close["entry"])
        {
            add(
                &mut sums,
                &total["account"],
                &total["currency"],
                number(total, "amount"),
            );
        }
        assert_eq!(sums, sums_of_files(&world, entry, through), "{close:?}");

        for currency in ["EUR", "GBP", "USD"] {
            let total: i64 = sums
                .iter()
                .filter(|((_, unit), _)| unit == currency)
                .map(|(_, sum)| sum)
                .sum();
            assert_eq!(
                close[&format!("amount {currency}")].parse().unwrap_or(0),
                total,
                "{close:?}"
            );
        }

        let changes = lines(&world, "Changes posting");
        for change in changes
            .iter()
            .filter(|change| change["change"] != "total" && number(change, "load_id") > entry)
        {
            for (side, amount, sign) in [("old", "removed_amount", -1), ("new", "added_amount", 1)]
            {
                let posted = &change[&format!("{side}_posted")];
                if !posted.is_empty() && posted <= through {
                    let amount = sign * number(change, amount);
                    add(
                        &mut sums,
                        &change[&format!("{side}_account")],
                        &change["currency"],
                        amount,
                    );
                }
            }
        }
        assert_eq!(sums, sums_of_files(&world, i64::MAX, through), "{close:?}");
    }

    let changes = lines(&world, "Changes posting");
    assert_eq!(
        [&changes[0]["ldts"], &changes[0]["load_id"]],
        ["2024-01-04", "3"]
    );
    assert!(
        changes
            .iter()
            .all(|change| change["load_id"] != "8" && change["old_clerk"] != "Bo")
    );
}
