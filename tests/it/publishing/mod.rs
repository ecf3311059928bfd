//! `publish` keeps a Delta table for each of the vault's, and any answer can be Parquet.

mod erasures;
mod files;
mod following;
mod places;
mod single_answers;
mod willibald;

use crate::support::{World, day};

const ALL_TYPES: &str = r#"
sources:
  s:
    files: "d_{ldts}.csv"
    delivery: snapshot
    columns:
      k: text
      name: { personal: customer }
      small: integer
      large: bigint
      exact: numeric
      price: "numeric(8,2)"
      total: "numeric(18,4)"
      wide: "numeric(38,10)"
      huge: "numeric(50,2)"
      ratio: double
      flag: boolean
      sold: date
      clock: time
      local: timestamp
      instant: timestamptz
      id: uuid
      doc: jsonb
      blob: bytea
      lsn: pg_lsn
hubs: { customer: { key: k }, size: { key: large } }
links:
  sale: { kind: counter, from: s, hubs: [customer, { hub: size, optional: true }], columns: [name, price], measures: { price: price } }
satellites:
  a: { of: customer, from: s, columns: [name, small], end_date: true }
  all:
    of: customer
    from: s
    columns: [large, exact, price, total, wide, huge, ratio, flag, sold, clock, local, instant, id, doc, blob, lsn]
references: { code: { key: small, from: s, columns: [flag] } }
dimensions: { customer: { from: a } }
pits: { customer: { of: customer } }
bridges: { sales: { from: customer, path: [sale] } }
summaries: { sales: { of: sale, by: [customer] } }
"#;

const PLAIN: &str = "
sources: { s: { files: 'd_{ldts}.csv', delivery: delta, columns: { k: text, name: { personal: customer } } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [name] } }
";

fn deliver_all_types(world: &World, n: u32, [first, second]: [&str; 2]) {
    let text = format!(
        r#"k,name,small,large,exact,price,total,wide,huge,ratio,flag,sold,clock,local,instant,id,doc,blob,lsn
007,{first},1,-9223372036854775808,0.12345678901234567890123456789012345678901234,-{n}.50,99999999999999.9999,-9999999999999999999999999999.0000000001,123456789012345678901234567890123456789012345678.91,0.1,true,1969-12-31,23:59:59.999999,1500-03-01 01:02:03.000004,2024-03-31T01:30:00+02:00,0e37df36-f698-11e6-8dd4-cb9ced3df976,"{{""a"": [1, ""ü""]}}",\x00ff,16/B374D848
C2,{second},2,,,{n},,,,,,infinity,,-infinity,infinity,,,,
"#
    );
    world.write(&format!("d_{}.csv", day(n)), text);
}

fn deliver(world: &World, n: u32, line: &str) {
    world.write(&format!("d_{}.csv", day(n)), format!("k,name\n{line}\n"));
}
