//! Writing small files in the formats that rawvault reads.

use std::io::Write;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

pub fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);

    for (name, text) in files {
        zip.start_file(*name, stored).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn ods_text(text: &str) -> String {
    format!(
        r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#
    )
}

/// Each row is the XML of its cells.
pub fn ods(rows: &[String]) -> Vec<u8> {
    ods_of_sheets(&[("S", rows)])
}

/// Each sheet is its name and its rows.
pub fn ods_of_sheets(sheets: &[(&str, &[String])]) -> Vec<u8> {
    let mut tables = String::new();
    for (name, rows) in sheets {
        let rows: String = rows
            .iter()
            .map(|cells| format!("<table:table-row>{cells}</table:table-row>"))
            .collect();
        tables += &format!(r#"<table:table table:name="{name}">{rows}</table:table>"#);
    }

    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body></office:document-content>"#
    );

    zipped(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ])
}

/// Each column is its name, its logical type, and its values' bytes.
pub fn parquet(columns: &[(&str, &str, Vec<Vec<u8>>)]) -> Vec<u8> {
    let fields: String = columns
        .iter()
        .map(|(name, ty, _)| format!("required binary {name} ({ty});"))
        .collect();
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();

    let mut group = file.next_row_group().unwrap();
    for (_, _, values) in columns {
        let values: Vec<ByteArray> = values.iter().cloned().map(ByteArray::from).collect();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<ByteArrayType>()
            .write_batch(&values, None, None)
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}
