//! The models that are measured.

const COLUMNS: &str = "{ order_no: text, line_no: integer, customer_no: text, product_no: text, \
                       sold_at: timestamp, price: 'numeric(12,2)', quantity: integer, \
                       status: text, ship_mode: text, comment: text }";
const HUBS: &str = "hubs: { order: { key: order_no }, customer: { key: customer_no }, \
                    product: { key: product_no } }";
const LINK_KEY: &str = "hubs: [order, customer, product], key: [line_no]";
const PAYLOAD: &str = "sold_at, price, quantity, status, ship_mode, comment";

const SATELLITE_TOTALS: &str = "select count(*), sum(price) from vault.sat_line_current";
const COUNTER_TOTALS: &str = "select sum(counter), sum(counter * price) from vault.link_line";
const DIMENSION_TOTALS: &str = "select count(*), sum(price) from vault.dim_line where is_current";

/// What a batch of the source says.
#[derive(Clone, Copy)]
pub enum Delivery {
    Snapshot,
    /// A snapshot of some orders.
    ScopedSnapshot,
    Delta,
}

impl Delivery {
    pub fn name(self) -> &'static str {
        match self {
            Delivery::Snapshot => "snapshot",
            Delivery::ScopedSnapshot => "scoped snapshot",
            Delivery::Delta => "delta",
        }
    }

    fn settings(self) -> &'static str {
        match self {
            Delivery::Snapshot => "delivery: snapshot",
            Delivery::ScopedSnapshot => "delivery: snapshot, scope: [order_no]",
            Delivery::Delta => "delivery: delta",
        }
    }
}

/// Where the vault keeps the history of the sales lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Satellite,
    CounterLink,
    EndDatedSatellite,
    /// One hub and no link, which is the closest to what a plain dimension loader keeps.
    HubAndSatellite,
    Dimension,
}

impl Case {
    pub fn name(self) -> &'static str {
        match self {
            Case::Satellite => "satellite",
            Case::CounterLink => "counter link",
            Case::EndDatedSatellite => "end-dated satellite",
            Case::HubAndSatellite => "hub and satellite",
            Case::Dimension => "the same with a type 2 dimension",
        }
    }

    /// The query for the count of the live lines, and the sum of their prices.
    pub fn totals(self) -> &'static str {
        match self {
            Case::Satellite | Case::EndDatedSatellite | Case::HubAndSatellite => SATELLITE_TOTALS,
            Case::CounterLink => COUNTER_TOTALS,
            Case::Dimension => DIMENSION_TOTALS,
        }
    }

    /// The commands that are timed on the loaded vault, each with its arguments.
    pub fn questions(self) -> Vec<(&'static str, &'static str)> {
        let verify = ("verify", "");
        let history = ("history", "customer C0000042");

        if self == Case::CounterLink {
            let balance = ("balance", "line --sum quantity*price --by product");
            vec![("diff", "line"), verify, history, balance]
        } else {
            vec![("diff", "sat_line"), verify, history]
        }
    }

    pub fn model(self, delivery: Delivery) -> String {
        self.model_with(delivery.settings())
    }

    /// The source has these settings besides its columns.
    pub fn model_with(self, settings: &str) -> String {
        let tables = self.tables().join("\n");

        format!("sources: {{ pos: {{ {settings}, columns: {COLUMNS} }} }}\n{tables}\n")
    }

    fn tables(self) -> Vec<String> {
        let link = |settings: &str| format!("links: {{ line: {{ {LINK_KEY}{settings} }} }}");
        let satellite = |settings: &str| {
            format!("satellites: {{ line: {{ of: line, from: pos, {settings} }} }}")
        };
        let payload = format!("columns: [{PAYLOAD}]");

        match self {
            Case::Satellite => vec![HUBS.into(), link(""), satellite(&payload)],
            Case::CounterLink => vec![
                HUBS.into(),
                link(&format!(", kind: counter, from: pos, {payload}")),
            ],
            Case::EndDatedSatellite => vec![
                HUBS.into(),
                link(""),
                satellite(&format!("{payload}, end_date: true")),
            ],
            Case::HubAndSatellite => vec![
                "hubs: { line: { key: [order_no, line_no] } }".into(),
                satellite(&format!("columns: [customer_no, product_no, {PAYLOAD}]")),
            ],
            Case::Dimension => {
                let mut tables = Case::HubAndSatellite.tables();
                tables.push("dimensions: { line: { from: line } }".into());
                tables
            }
        }
    }
}
