//! The vault as sources of dbt: <https://docs.getdbt.com/reference/source-properties>

use crate::model::{Element, Ident, Model, Rhythm};
use crate::value::json::yaml_text;
use crate::value::time::{DAY, MINUTE, Span};

/// As for `run`, a source is late after two periods. dbt fails it after twice that.
const PERIODS_UNTIL_WARNING: i64 = 2;
const PERIODS_UNTIL_ERROR: i64 = 4;

pub fn sources_yml(model: &Model) -> String {
    let schema = yaml_text(&model.schema);
    let mut lines = vec![
        "version: 2".into(),
        "sources:".into(),
        format!("  - name: {schema}"),
        format!("    schema: {schema}"),
        "    quoting: { schema: true, identifier: true }".into(),
        "    tables:".into(),
    ];

    for table in model.tables() {
        let element = model.element_of_table(&table.name);
        let columns: Vec<&Ident> = table.columns.iter().map(|column| &column.name).collect();
        lines.extend(relation(model, &table.name, &table.name, &columns));

        let mut shown = Vec::new();
        if let Some(element) = element {
            lines.extend(freshness(model, element));
            shown.extend(
                element
                    .distinct_fields()
                    .into_iter()
                    .map(|field| field.name),
            );
        }
        if let Some(summary) = model.summary_of_table(&table.name) {
            shown.extend(summary.groups.iter().map(|group| group.name.clone()));
        }
        for view in model.plain_views_of(&table.name) {
            lines.extend(relation(model, &view, &table.name, &Vec::from_iter(&shown)));
        }
    }

    lines.join("\n") + "\n"
}

/// `name` is the table itself, or one of its views.
fn relation(model: &Model, name: &Ident, table: &Ident, columns: &[&Ident]) -> Vec<String> {
    let element = model.element_of_table(table);
    let mut lines = vec![format!("      - name: {}", yaml_text(name))];

    let kind = element.map(|element| format!("The {} `{}`.", element.traits().name, element.name));
    if let Some(text) = model.descriptions.get(table).or(kind.as_ref()) {
        lines.push(format!("        description: {}", description(text)));
    }

    lines.push("        columns:".into());
    for column in columns {
        lines.push(format!("          - name: {}", yaml_text(column)));

        if let Some(text) = element.and_then(|element| model.column_description(element, column)) {
            lines.push(format!("            description: {}", description(text)));
        }
    }
    lines
}

/// dbt renders a description as a Jinja template, in which a brace may start code.
fn description(text: &str) -> String {
    yaml_text(&text.replace('{', "{{ '{' }}"))
}

/// It goes by the ledger, since a load that changes nothing writes no row.
fn freshness(model: &Model, element: &Element) -> Vec<String> {
    let sources = element
        .sources
        .iter()
        .filter_map(|name| model.source(name).ok());
    let Some(period) = sources
        .filter_map(|source| source.every)
        .map(longest_period)
        .max()
    else {
        return Vec::new();
    };

    let after = |periods: i64| {
        format!(
            "{{ count: {}, period: minute }}",
            (period / MINUTE).max(1).saturating_mul(periods)
        )
    };
    let query = format!(
        "select max(ldts) from \"{}\".loads where action = 'load' and written ? '{}'",
        model.schema, element.table
    );
    vec![
        "        config:".into(),
        format!("          loaded_at_query: {}", yaml_text(&query)),
        "          freshness:".into(),
        format!("            warn_after: {}", after(PERIODS_UNTIL_WARNING)),
        format!("            error_after: {}", after(PERIODS_UNTIL_ERROR)),
    ]
}

fn longest_period(rhythm: Rhythm) -> i64 {
    match rhythm {
        Rhythm::Every(Span(length)) => length,
        // Two of these reach over a weekend.
        Rhythm::Weekday => 2 * DAY,
    }
}
