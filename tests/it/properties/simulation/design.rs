//! The simulation's model, and the ways in which it changes.

use proptest::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// Customers, with personal names.
    Crm,
    /// Sales, in a counter link.
    Pos,
    /// A change stream of orders.
    Feed,
    /// Payments, in a transactional link.
    Bank,
}

pub const SOURCES: [Source; 4] = [Source::Crm, Source::Pos, Source::Feed, Source::Bank];

/// What the batches of `crm` and `pos` speak for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    #[default]
    Whole,
    Scoped,
    /// `crm` is a delta, and `pos` has a window.
    Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    RenameColumn,
    RenameSatellite,
    RenameHub,
    RenameLink,
    RenameSource,
    RenameDimension,
    AddSatellite,
    AddCounterLink,
    AddColumn,
    RemoveDimension,
    RemovePit,
    MoveName,
    WidenAmount,
    RetypeLevel,
    DropEndDate,
    IgnoreCase,
    LengthenPrefix,
    AddLinkColumn,
}

const RENAMES: [Change; 6] = [
    Change::RenameColumn,
    Change::RenameSatellite,
    Change::RenameHub,
    Change::RenameLink,
    Change::RenameSource,
    Change::RenameDimension,
];

/// These are taken back when they come a second time.
const REVERSIBLE: [Change; 10] = [
    Change::AddSatellite,
    Change::AddCounterLink,
    Change::AddColumn,
    Change::RemoveDimension,
    Change::RemovePit,
    Change::MoveName,
    Change::DropEndDate,
    Change::IgnoreCase,
    Change::LengthenPrefix,
    Change::AddLinkColumn,
];

#[derive(Clone, Debug, Default)]
pub struct Design {
    pub coverage: Coverage,
    /// `crm` says what tells its rows apart.
    pub has_key: bool,
    changes: Vec<Change>,
}

pub fn any_change() -> impl Strategy<Value = Change> {
    let retypings = [Change::WidenAmount, Change::RetypeLevel];
    prop::sample::select([&RENAMES[..], &REVERSIBLE, &REVERSIBLE, &retypings].concat())
}

pub fn any_coverage() -> impl Strategy<Value = Coverage> {
    prop::sample::select(vec![Coverage::Whole, Coverage::Scoped, Coverage::Partial])
}

impl Design {
    pub fn change(&mut self, change: Change) {
        if self.changes.contains(&change) && REVERSIBLE.contains(&change) {
            self.changes.retain(|&earlier| earlier != change);
        } else {
            self.changes.push(change);
        }
    }

    pub fn name_of(&self, source: Source) -> &'static str {
        match source {
            Source::Crm => self.pick(Change::RenameSource, "crm", "people"),
            Source::Pos => "pos",
            Source::Feed => "feed",
            Source::Bank => "bank",
        }
    }

    pub fn customer(&self) -> &'static str {
        self.pick(Change::RenameHub, "customer", "client")
    }

    pub fn sale(&self) -> &'static str {
        self.pick(Change::RenameLink, "sale", "receipt")
    }

    fn pick(&self, change: Change, before: &'static str, after: &'static str) -> &'static str {
        if self.changes.contains(&change) {
            after
        } else {
            before
        }
    }

    pub fn model(&self) -> String {
        self.sources() + &self.tables()
    }

    fn sources(&self) -> String {
        let customer = self.customer();
        let crm = self.name_of(Source::Crm);
        let crm_was = self.pick(Change::RenameSource, "", "was: crm");
        let crm_key = if self.has_key { "key: customer_no" } else { "" };
        let note = self.pick(
            Change::RenameColumn,
            "note: text",
            "remark: { was: note, header: [remark, note] }",
        );
        let amount = self.pick(Change::WidenAmount, "integer", "numeric");
        let level = self.pick(Change::RetypeLevel, "text", "integer");
        let prefix_length = self.pick(Change::LengthenPrefix, "1", "2");

        let (crm_rules, pos_rules) = match self.coverage {
            Coverage::Whole => ("snapshot", "snapshot"),
            Coverage::Scoped => ("snapshot\n    scope: region", "snapshot\n    scope: region"),
            Coverage::Partial => (
                "delta",
                "snapshot\n    window: { column: sold_on, each: month }",
            ),
        };

        format!(
            "
sources:
  {crm}:
    {crm_was}
    {crm_key}
    rsrc: crm
    files: 'Crm_{{ldts}}.csv'
    delivery: {crm_rules}
    on_bad_row: quarantine
    totals: none
    columns:
      customer_no: text
      region: text
      name: {{ personal: {customer} }}
      {note}
      level: {level}
      visits: integer
      since: date
      until: date
  pos:
    files: 'Pos_{{ldts}}.csv'
    delivery: {pos_rules}
    on_bad_row: quarantine
    totals: none
    columns:
      customer_no: text
      region: text
      name: {{ personal: {customer} }}
      memo: text
      product_no: text
      prefix: {{ substring: {{ of: product_no, start: 1, length: {prefix_length} }} }}
      sold_on: date
      amount: {amount}
  feed:
    files: 'Feed_{{ldts}}.csv'
    delivery: cdc
    totals: none
    order_by: lsn
    operation: {{ column: op, delete: D, of: order }}
    columns:
      {{ op: text, lsn: integer, order_no: text, customer_no: text, memo: text, amount: {amount} }}
  bank:
    files: 'Bank_{{ldts}}.csv'
    delivery: delta
    totals: none
    columns: {{ payment_no: text, customer_no: text, name: {{ personal: {customer} }}, amount: {amount} }}
  net:
    reads: [link_payment, sat_terms, sat_order]
    query: >-
      select p.customer_no, p.name, p.amount * coalesce(t.visits, 1) + (select count(*) from sat_order) as net
      from link_payment p left join sat_terms_valid_at('2023-11-10') t using (customer_no)
    columns: {{ customer_no: text, name: text, net: numeric }}
  total:
    reads: [link_net]
    query: select customer_no, max(name) as name, sum(counter * net) as total from link_net group by 1
    columns: {{ customer_no: text, name: text, total: numeric }}
"
        )
    }

    fn tables(&self) -> String {
        let crm = self.name_of(Source::Crm);
        let customer = self.customer();
        let customer_was = self.pick(Change::RenameHub, "", "was: customer,");
        let sale = self.sale();
        let sale_was = self.pick(Change::RenameLink, "", "was: sale,");
        let details = self.pick(Change::RenameSatellite, "details", "profile");
        let details_was = self.pick(Change::RenameSatellite, "", "was: details,");
        let dimension = self.pick(
            Change::RenameDimension,
            "buyer: {",
            "shopper: { was: buyer,",
        );
        let note = self.pick(Change::RenameColumn, "note", "remark");

        let ignore_case = self.pick(Change::IgnoreCase, "false", "true");
        let end_date = self.pick(Change::DropEndDate, "true", "false");
        let name_in_details = self.pick(Change::MoveName, "name,", "");
        let name_in_rating = self.pick(Change::MoveName, "", "name,");
        let visits = self.pick(Change::AddColumn, "", "visits,");
        let memo = self.pick(Change::AddLinkColumn, "", "memo,");

        // A table that is not in the model stands in a comment.
        let has_satellite = self.pick(Change::AddSatellite, "#", "");
        let has_link = self.pick(Change::AddCounterLink, "#", "");
        let has_dimension = self.pick(Change::RemoveDimension, "", "#");
        let has_pit = self.pick(Change::RemovePit, "", "#");

        format!(
            "
hubs:
  {customer}: {{ {customer_was} key: customer_no }}
  product: {{ key: product_no, ignore_case: {ignore_case} }}
  family: {{ key: prefix, from: pos }}
  order: {{ key: order_no }}
links:
  {sale}:
    {{ {sale_was} kind: counter, from: pos, hubs: [{customer}, product],
      columns: [region, name, {memo} sold_on, amount], period: sold_on }}
  payment: {{ kind: transactional, from: bank, hubs: [{customer}], key: payment_no, columns: [name, amount] }}
  placed: {{ hubs: [order, {customer}] }}
  net: {{ kind: counter, from: net, hubs: [{customer}], columns: [name, net] }}
{has_link}  booked: {{ kind: counter, from: feed, hubs: [order, {customer}], columns: [amount] }}
satellites:
  {details}:
    {{ {details_was} of: {customer}, from: {crm}, end_date: {end_date},
      columns: [region, {name_in_details} {visits} {note}] }}
  rating: {{ of: {customer}, from: {crm}, columns: [region, {name_in_rating} level] }}
{has_satellite}  extra: {{ of: {customer}, from: {crm}, columns: [region, name, visits] }}
  terms: {{ of: {customer}, from: {crm}, columns: [region, name, visits], valid: {{ from: since, to: until }} }}
  total: {{ of: {customer}, from: total, columns: [name, total] }}
  order: {{ of: order, from: feed, columns: [memo, amount] }}
  placed: {{ of: placed, from: feed, driving_key: order }}
{has_dimension}dimensions: {{ {dimension} from: {details} }} }}
{has_pit}pits: {{ order: {{ of: order }} }}
summaries: {{ sales: {{ of: {sale}, by: [{customer}, name, month(sold_on)] }} }}
"
        )
    }
}
