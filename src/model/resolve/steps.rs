//! The order in which a model is resolved: sources, elements, and then the derived tables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::declarations::Declarations;
use super::entry::{Entry, section, setting};
use super::objects::Objects;
use super::renames::{self, TableNames};
use super::{
    bridge, derivation, dimension, feeding, hub, indexes, link, persons, pit, reference, satellite,
    source, summary,
};
use crate::error::{Error, Result};
use crate::expression::FiscalLag;
use crate::model::checked::{Model, Publish};
use crate::model::element::Element;
use crate::model::hash_keys::HashKeys;
use crate::model::ident::Ident;
use crate::model::indexes::Index;
use crate::model::memory::Memory;
use crate::model::source::Source;
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Group, List};

const DEFAULT_SCHEMA: &str = "vault";

pub fn model(folder: PathBuf, shared_files: Arc<[File]>, memory: Memory) -> Result<Model> {
    let files = &*shared_files;
    let schema = schema(files)?;
    let hash_keys = setting(files, |model| &model.hash_keys)?.map(|(_, rules)| rules.value);

    // The sources come first, since the elements take their types from them.
    let source_entries = section(files, |model| &model.sources)?;
    let fiscal_lag = fiscal_lag(files)?;
    let sources = source_entries
        .iter()
        .map(|entry| source::resolve(entry, &folder, fiscal_lag));
    let mut sources: Vec<Source> = sources.collect::<Result<_>>()?;

    renames::recall(&mut sources, &source_entries, &memory)?;
    let table_names = renames::table_names(files, &memory)?;

    let mut objects = Objects::default();
    let mut declared_indexes = Vec::new();
    let elements = elements(
        files,
        &sources,
        hash_keys,
        &table_names,
        &mut objects,
        &mut declared_indexes,
    )?;

    if sources.is_empty() {
        return Err(Error::usage(
            "the model has no `sources`; `rawvault init --example sales` writes one to start from",
        ));
    }

    // Which columns are keys, and whose they are, shows only now that the elements are known.
    for (source, entry) in sources.iter_mut().zip(&source_entries) {
        feeding::complete(source, entry, &elements)?;
    }

    persons::add(&mut sources, &source_entries, &elements)?;

    let mut model = Model {
        folder,
        declared_schema: schema.clone(),
        schema,
        database: setting(files, |model| &model.database)?.map(|(_, text)| text.to_string()),
        description: setting(files, |model| &model.description)?.map(|(_, text)| text.to_string()),
        publish: setting(files, |model| &model.publish)?.map(|(_, publish)| Publish {
            to: publish.value.to.clone(),
            uses_instance_role: publish.value.credentials.is_some(),
        }),
        descriptions: descriptions(files),
        sources,
        elements,
        dimensions: Vec::new(),
        pits: Vec::new(),
        bridges: Vec::new(),
        summaries: Vec::new(),
        declared_indexes,
        files: shared_files.clone(),
        memory,
        former_sources: Vec::new(),
        former_tables: table_names.former,
        pending_renames: table_names.pending,
        is_about_to_erase: false,
    };
    add_derived_tables(files, &mut model, &mut objects)?;
    derivation::check_all(&model, &source_entries)?;
    inherit_descriptions(&mut model, &source_entries);
    model.former_sources = model.find_former_sources();

    Ok(model)
}

/// A link, satellite or reference that has no description takes that of its only source.
fn inherit_descriptions(model: &mut Model, sources: &[Entry<spec::Source>]) {
    for source in sources {
        let Some(text) = &source.spec.description else {
            continue;
        };

        for element in &model.elements {
            if !element.is_hub() && element.sources == std::slice::from_ref(&source.name) {
                model
                    .descriptions
                    .entry(element.table.clone())
                    .or_insert_with(|| text.replace('\0', ""));
            }
        }
    }
}

fn descriptions(files: &[File]) -> BTreeMap<Ident, String> {
    let mut descriptions = BTreeMap::new();

    for (prefix, name, spec) in files.iter().flat_map(|file| file.spec.tables()) {
        let table = Ident::stored(name).affixed(prefix, "");
        descriptions.extend(spec.description.map(|text| (table, text.replace('\0', ""))));
    }
    descriptions
}

fn schema(files: &[File]) -> Result<Ident> {
    let Some((file, name)) = setting(files, |model| &model.schema)? else {
        return Ok(Ident::built_in(DEFAULT_SCHEMA));
    };

    if name.starts_with("pg_") {
        return Err(file.error(name, "`pg_` is PostgreSQL's own prefix; choose another"));
    }
    file.ident(name)
}

fn fiscal_lag(files: &[File]) -> Result<FiscalLag> {
    match setting(files, |model| &model.fiscal_year_starts)? {
        None => Ok(FiscalLag::default()),
        Some((_, month)) if (1..=12).contains(&month.value) => Ok(FiscalLag(month.value - 1)),
        Some((file, month)) => {
            Err(file.error(month, "`fiscal_year_starts` is a month from 1 to 12"))
        }
    }
}

/// Parents stand before their children.
fn elements(
    files: &[File],
    sources: &[Source],
    hash_keys: Option<HashKeys>,
    table_names: &TableNames,
    objects: &mut Objects,
    indexes: &mut Vec<Index>,
) -> Result<Vec<Arc<Element>>> {
    let declared = Declarations::new(files, sources, hash_keys)?;
    let mut elements = Vec::new();
    let with_former_names = |element: Element| {
        Arc::new(Element {
            was: table_names.of_element(&element.table),
            ..element
        })
    };

    let mut add_indexes =
        |file: &File, listed: Option<&List<Group>>, element: &Element| -> Result<()> {
            indexes.extend(indexes::resolve(file, listed, &element.layout())?);
            Ok(())
        };

    for entry in &declared.hubs {
        let hub = hub::resolve(entry, &declared)?;
        objects.add_element(entry, &hub)?;
        elements.push(with_former_names(hub));
    }

    for entry in &declared.links {
        let link = link::resolve(entry, &declared, &elements)?;
        objects.add_element(entry, &link)?;
        add_indexes(entry.file, entry.spec.indexes.as_ref(), &link)?;
        elements.push(with_former_names(link));
    }

    for entry in &declared.satellites {
        let satellite = satellite::resolve(entry, &declared, &elements)?;
        objects.add_element(entry, &satellite)?;
        add_indexes(entry.file, entry.spec.indexes.as_ref(), &satellite)?;
        elements.push(with_former_names(satellite));
    }

    for entry in &section(files, |model| &model.references)? {
        let reference = reference::resolve(entry, &declared)?;
        objects.add_element(entry, &reference)?;
        add_indexes(entry.file, entry.spec.indexes.as_ref(), &reference)?;
        elements.push(with_former_names(reference));
    }

    Ok(elements)
}

fn add_derived_tables(files: &[File], model: &mut Model, objects: &mut Objects) -> Result<()> {
    for entry in &section(files, |model| &model.dimensions)? {
        let dimension = dimension::resolve(entry, &model.elements)?;
        let table = dimension.layout();
        objects.add_table(entry, &table)?;

        let indexes = indexes::resolve(entry.file, entry.spec.indexes.as_ref(), &table)?;
        model.declared_indexes.extend(indexes);
        model.dimensions.push(dimension);
    }

    for entry in &section(files, |model| &model.pits)? {
        let pit = pit::resolve(entry, &model.elements)?;
        objects.add_table(entry, &pit.layout())?;
        model.pits.push(pit);
    }

    for entry in &section(files, |model| &model.bridges)? {
        let bridge = bridge::resolve(entry, &model.elements)?;
        objects.add_table(entry, &bridge.layout())?;
        model.bridges.push(bridge);
    }

    for entry in &section(files, |model| &model.summaries)? {
        let summary = summary::resolve(entry, model)?;
        objects.add_summary(entry, &summary)?;
        let indexes = indexes::resolve(entry.file, entry.spec.indexes.as_ref(), &summary.layout())?;
        model.declared_indexes.extend(indexes);
        model.summaries.push(summary);
    }

    Ok(())
}
