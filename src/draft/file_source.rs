//! A source for some sample files: all that they showed, written down so that tomorrow's file loads.

use super::names::free_name;
use super::settings::Settings;
use super::text::{DraftColumn, yaml_list};
use crate::error::{count, list};
use crate::model::Ident;
use crate::source::sample::{Column, Meaning, NoDataRule, Sample};
use crate::value::json::yaml_text;
use crate::value::{Convention, Type};

pub struct FileSource {
    pub name: String,
    /// The source's lines above `columns`. The line for `delivery` is added later.
    pub settings: Vec<String>,
    pub columns: Vec<DraftColumn>,
    /// One for each column.
    pub meanings: Vec<Meaning>,
    /// The names of the identifiers that are unique in the samples, the likeliest key first.
    pub keys: Vec<Vec<String>>,
    pub notes: Vec<String>,
}

/// The model's name for each column of a sample. A column that is left out has none.
struct ColumnNames(Vec<Option<String>>);

impl FileSource {
    /// `files` is the pattern of its files' paths.
    pub fn new(name: String, files: &str, sample: &Sample, settings: &Settings) -> FileSource {
        let names = ColumnNames::of(sample, settings.lacks_header);
        let keys = sample.keys().into_iter().filter_map(|key| names.all(&key));

        let mut source = FileSource {
            name,
            settings: vec![format!("files: {}", yaml_text(files))],
            columns: Vec::new(),
            meanings: Vec::new(),
            keys: keys.collect(),
            notes: Vec::new(),
        };
        if !files.contains("{ldts}") && files.contains(char::is_numeric) {
            source.remark(
                "only this very file is read; for a series, put {ldts} for a date with the year \
                 first, or *, into `files`"
                    .into(),
            );
        }

        source.add_layout(sample, settings);
        source.add_no_data(&sample.no_data, &names);
        source.add_columns(sample, &names, settings.lacks_header);
        source
    }

    /// Writes a comment into the source, and keeps the same text as a note for the user.
    fn remark(&mut self, text: String) {
        self.settings.push(format!("# {text}"));
        self.notes.push(format!("{}: {text}", self.name));
    }

    fn add_layout(&mut self, sample: &Sample, settings: &Settings) {
        let found = &sample.setting;

        if found.delimiter.is_some() {
            self.settings.extend(settings.lines());
        } else if let Some(encoding) = &settings.encoding {
            self.settings
                .push(format!("encoding: {}", yaml_text(encoding)));
        }
        if sample.title_lines > 0 {
            let lines = count(sample.title_lines as u64, "line");
            self.remark(format!("it leaves out {lines} above the header"));
        }
        if sample.is_postgres_text {
            self.settings.push("format: postgres_text".into());
        }
        if settings.lacks_header {
            self.settings
                .push("header: false  # name the columns as you like, and keep their order".into());
        }
        if let Some(records) = found.records.as_ref().filter(|path| !path.is_empty()) {
            self.settings
                .push(format!("records: {}", yaml_text(records)));
        }

        if !found.other_records.is_empty() {
            self.remark(format!(
                "it leaves out the rows at {}; to load those, add a source with that as its `records`",
                list(found.other_records.iter().map(|pointer| yaml_text(pointer)))
            ));
        }

        // A workbook's only sheet is often named after its day.
        match &found.sheet {
            Some(sheet) if found.other_sheets.is_empty() => {
                self.remark(format!("it reads the only sheet, {}", yaml_text(sheet)))
            }
            Some(sheet) => {
                let left = list(found.other_sheets.iter().map(|other| yaml_text(other)));
                self.remark(format!(
                    "it reads the sheet {}, and leaves {left}; --sheet takes another",
                    yaml_text(sheet)
                ));
                self.settings.push(format!("sheet: {}", yaml_text(sheet)));
            }
            None => {}
        }
    }

    fn add_no_data(&mut self, rules: &[NoDataRule], names: &ColumnNames) {
        let mut skips = Vec::new();
        let mut trailer = None;

        for rule in rules {
            let Some(column) = &names.0[rule.cell] else {
                continue;
            };

            let test = rule
                .pattern
                .as_ref()
                .map_or("empty: true".into(), |pattern| {
                    format!("matches: {}", yaml_text(pattern))
                });
            if !rule.is_sure {
                self.remark(format!(
                    "{}, and may be data; if it is none, leave it out by `skip: [{{ column: {column}, {test} }}]`",
                    rule.reason
                ));
                continue;
            }

            self.remark(format!(
                "{}, so it leaves out {} like that; if that is data, remove its setting",
                rule.reason,
                count(rule.rows, "row")
            ));
            let sums: Vec<&String> = rule
                .sums
                .iter()
                .filter_map(|&cell| names.0[cell].as_ref())
                .collect();
            if sums.is_empty() || trailer.is_some() {
                skips.push(format!("{{ column: {column}, {test} }}"));
            } else {
                trailer = Some(format!(
                    "totals: {{ column: {column}, {test}, sums: {} }}",
                    yaml_list(sums)
                ));
            }
        }

        self.settings.extend(trailer);
        if !skips.is_empty() {
            self.settings.push(format!("skip: {}", yaml_list(skips)));
        }
    }

    fn add_columns(&mut self, sample: &Sample, names: &ColumnNames, lacks_header: bool) {
        let date_format = sample.columns.iter().find_map(date_format);
        if let Some(format) = &date_format {
            self.settings
                .push(format!("date_format: {}", yaml_text(format)));
        }
        if let Some(mark) = decimal_mark(sample) {
            let shows_mark = |column: &Column| column.ty().is_number() && column.shows_convention();
            if !sample.columns.iter().any(shows_mark) {
                self.remark(
                    "it takes 1.250 for one and a quarter; if that is 1250, write `decimal: \",\"`"
                        .into(),
                );
            }
            self.settings.push(format!("decimal: \"{mark}\""));
        }

        for ((column, name), number) in sample.columns.iter().zip(&names.0).zip(1..) {
            let Some(name) = name else {
                if column.filled > 0 {
                    self.remark(left_out(column, number));
                }
                continue;
            };

            let mut settings = spelling_settings(column, date_format.as_deref());
            if !lacks_header && let Some(header) = header_to_spell_out(sample, column, name) {
                settings.insert(0, format!("header: {header}"));
            }

            self.meanings.push(column.meaning());
            self.columns.push(DraftColumn {
                name: name.clone(),
                ty: column.ty(),
                settings,
                remark: doubt(column),
            });
        }
    }
}

fn left_out(column: &Column, number: usize) -> String {
    let why = if column.is_broken {
        "a cell of it has no value that can be read"
    } else {
        "it has no header of its own"
    };

    format!(
        "column {number} ({}) is left out, since {why}",
        yaml_text(column.header.trim())
    )
}

fn date_format(column: &Column) -> Option<String> {
    let separator = column.date_separator;

    match column.convention()? {
        _ if !column.ty().has_date() => None,
        Convention::MonthFirst => Some(format!("%m{separator}%d{separator}%Y")),
        _ => Some(format!("%d{separator}%m{separator}%Y")),
    }
}

/// The decimal mark of all columns of numbers. If they differ there is none, and a load works out
/// each column's mark from its values and from earlier loads.
fn decimal_mark(sample: &Sample) -> Option<char> {
    let numbers = sample
        .columns
        .iter()
        .filter(|column| column.ty().is_number());
    let mut conventions = numbers.filter_map(Column::convention);

    let first = conventions.next()?;
    let mark = if first == Convention::DecimalComma {
        ','
    } else {
        '.'
    };
    conventions
        .all(|convention| convention == first)
        .then_some(mark)
}

fn spelling_settings(column: &Column, format_of_source: Option<&str>) -> Vec<String> {
    let mut settings = Vec::new();

    if let Some(format) = column.short_year_format() {
        settings.push(format!("format: {}", yaml_text(format)));
    } else if let Some(format) =
        date_format(column).filter(|format| Some(format.as_str()) != format_of_source)
    {
        settings.push(format!("format: {}", yaml_text(&format)));
    }
    if let Some(currency) = column.currencies.first()
        && column.ty().is_number()
    {
        settings.push(format!("currency: {}", yaml_text(currency)));
    }
    if !column.null_values().is_empty() {
        settings.push(format!(
            "null_values: {}",
            yaml_list(column.null_values().iter().map(|value| yaml_text(value)))
        ));
    }

    settings
}

/// A remark for a column whose type the user should check.
fn doubt(column: &Column) -> Option<String> {
    if column.ty() == Type::Text && column.has_several_currencies() {
        return Some(format!(
            "amounts in the currencies {}, which must not be added up: kept as text",
            list(&column.currencies)
        ));
    }

    let doubt = if column.short_year_format().is_some() {
        "the years have two digits: check the `format`"
    } else if column.is_unsettled() {
        "dates or amounts with two readings: give a type, and the source's `date_format` or \
         `decimal`"
    } else if column.filled == 0 {
        "empty in the sample: give its type"
    } else if column.has_numbers_as_text() {
        "numbers, kept as text so that codes keep their zeros: to add them up, write numeric"
    } else if column.ty() == Type::Text && column.is_named_as_time() {
        "if these are dates, give the type and a `format`, such as \"%d-%b-%y\""
    } else {
        return None;
    };

    Some(doubt.into())
}

/// The column's `header` as YAML. The model needs none if the name finds this column, and no other.
fn header_to_spell_out(sample: &Sample, column: &Column, name: &str) -> Option<String> {
    if let Some(position) = &column.name_by_position {
        return (position != name).then(|| position.clone());
    }

    let header = column.header.trim();
    let fits_name = |candidate: &&Column| *Ident::like(&candidate.header) == *name;
    let is_found_by_name = name == header.to_lowercase()
        && fits_name(&column)
        && sample.columns.iter().filter(fits_name).count() == 1;
    (!is_found_by_name).then(|| yaml_text(header))
}

impl ColumnNames {
    /// Leaves out the columns that are nameless, repeated or broken. A file with no header keeps all
    /// of them, because its columns are found by their order.
    fn of(sample: &Sample, lacks_header: bool) -> ColumnNames {
        let mut names: Vec<Option<String>> = Vec::new();

        for column in &sample.columns {
            let header = column.header.trim();
            let has_same_header =
                |other: &&Column| other.header.trim() == header && other.name_by_position.is_none();
            let is_repeated = sample.columns.iter().filter(has_same_header).count() > 1;
            if !lacks_header && (header.is_empty() || is_repeated || column.is_broken) {
                names.push(None);
                continue;
            }

            let is_taken = |name: &str| names.iter().flatten().any(|taken| taken == name);
            names.push(Some(free_name(header, is_taken)));
        }

        ColumnNames(names)
    }

    /// The names of these cells, or `None` if one of them is left out.
    fn all(&self, cells: &[usize]) -> Option<Vec<String>> {
        cells.iter().map(|&cell| self.0[cell].clone()).collect()
    }
}
