//! The order in which a model is resolved: sources, elements, and then the derived tables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::declarations::Declarations;
use super::entry::Entry;
use super::entry::{section, setting};
use super::objects::Objects;
use super::{
    bridge, dimension, feeding, hub, indexes, link, persons, pit, reference, satellite, source,
};
use crate::error::{Error, Result};
use crate::model::checked::Model;
use crate::model::element::Element;
use crate::model::hash_keys::HashKeys;
use crate::model::ident::Ident;
use crate::model::indexes::Index;
use crate::model::source::Source;
use crate::model::spec;
use crate::model::yaml::File;

const DEFAULT_SCHEMA: &str = "vault";

pub fn model(folder: PathBuf, files: &[File]) -> Result<Model> {
    let schema = schema(files)?;
    let hash_keys = setting(files, |model| &model.hash_keys)?.map(|(_, rules)| rules.value);

    let source_entries = section(files, |model| &model.sources)?;
    let sources = source_entries.iter().map(source::resolve);
    let mut sources: Vec<Source> = sources.collect::<Result<_>>()?;

    let mut objects = Objects::default();
    let mut declared_indexes = Vec::new();
    let elements = elements(
        files,
        &sources,
        hash_keys,
        &mut objects,
        &mut declared_indexes,
    )?;

    if sources.is_empty() {
        return Err(Error::usage(
            "the model has no `sources`; `rawvault init --example sales` writes one to start from",
        ));
    }
    for (source, entry) in sources.iter_mut().zip(&source_entries) {
        feeding::complete(source, entry, &elements)?;
    }
    check_former_names(&sources, &source_entries)?;

    persons::add(&mut sources, &source_entries, &elements)?;

    let mut model = Model {
        folder,
        schema,
        database: setting(files, |model| &model.database)?.map(|(_, text)| text.to_string()),
        descriptions: descriptions(files),
        sources,
        elements,
        dimensions: Vec::new(),
        pits: Vec::new(),
        bridges: Vec::new(),
        declared_indexes,
    };
    add_derived_tables(files, &mut model, &mut objects)?;
    inherit_descriptions(&mut model, &source_entries);

    Ok(model)
}

/// A name in the ledger must stand for one source.
fn check_former_names(sources: &[Source], entries: &[Entry<spec::Source>]) -> Result<()> {
    for (source, entry) in sources.iter().zip(entries) {
        let has_name = |other: &Source, name: &Ident| {
            other.name == *name || (other.name != source.name && other.was.contains(name))
        };

        if let Some(name) = source
            .was
            .iter()
            .find(|name| sources.iter().any(|other| has_name(other, name)))
        {
            return Err(entry.error(format!(
                "`was: {name}` names a source that the model still has, or that another was too; \
                 remove one"
            )));
        }
    }

    Ok(())
}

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

    macro_rules! add {
        ($section:ident: $prefix:literal) => {
            for (name, spec) in files.iter().flat_map(|file| &file.spec.$section.0) {
                let table = Ident::stored(name).affixed($prefix, "");
                descriptions.extend(
                    spec.description
                        .as_ref()
                        .map(|text| (table, text.replace('\0', ""))),
                );
            }
        };
    }
    add!(hubs: "hub_");
    add!(links: "link_");
    add!(satellites: "sat_");
    add!(references: "ref_");
    add!(dimensions: "dim_");
    add!(pits: "pit_");
    add!(bridges: "bridge_");

    descriptions
}

fn schema(files: &[File]) -> Result<Ident> {
    let Some((file, name)) = setting(files, |model| &model.schema)? else {
        return Ok(Ident::own(DEFAULT_SCHEMA));
    };

    if name.starts_with("pg_") {
        return Err(file.error(name, "`pg_` is PostgreSQL's own prefix; choose another"));
    }
    file.ident(name)
}

/// Parents stand before their children.
fn elements(
    files: &[File],
    sources: &[Source],
    hash_keys: Option<HashKeys>,
    objects: &mut Objects,
    indexes: &mut Vec<Index>,
) -> Result<Vec<Arc<Element>>> {
    let declared = Declarations::new(files, sources, hash_keys)?;
    let mut elements = Vec::new();

    for entry in &declared.hubs {
        let hub = hub::resolve(entry, &declared)?;
        objects.add_element(entry, &hub)?;
        elements.push(Arc::new(hub));
    }

    for entry in &declared.links {
        let link = link::resolve(entry, &declared, &elements)?;
        objects.add_element(entry, &link)?;
        indexes.extend(indexes::resolve(
            entry.file,
            entry.spec.indexes.as_ref(),
            &link.layout(),
        )?);
        elements.push(Arc::new(link));
    }

    for entry in &declared.satellites {
        let satellite = satellite::resolve(entry, &declared, &elements)?;
        objects.add_element(entry, &satellite)?;
        indexes.extend(indexes::resolve(
            entry.file,
            entry.spec.indexes.as_ref(),
            &satellite.layout(),
        )?);
        elements.push(Arc::new(satellite));
    }

    for entry in &section(files, |model| &model.references)? {
        let reference = reference::resolve(entry, &declared)?;
        objects.add_element(entry, &reference)?;
        indexes.extend(indexes::resolve(
            entry.file,
            entry.spec.indexes.as_ref(),
            &reference.layout(),
        )?);
        elements.push(Arc::new(reference));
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

    Ok(())
}
