//! The order in which a model is resolved: sources, elements, and then the derived tables.

use std::path::PathBuf;
use std::sync::Arc;

use super::declarations::Declarations;
use super::entry::{section, setting};
use super::objects::Objects;
use super::{bridge, dimension, feeding, hub, indexes, link, pit, reference, satellite, source};
use crate::error::{Error, Result};
use crate::model::checked::Model;
use crate::model::element::Element;
use crate::model::hash_keys::HashKeys;
use crate::model::ident::Ident;
use crate::model::indexes::Index;
use crate::model::source::Source;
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

    let mut model = Model {
        folder,
        schema,
        sources,
        elements,
        dimensions: Vec::new(),
        pits: Vec::new(),
        bridges: Vec::new(),
        declared_indexes,
    };
    add_derived_tables(files, &mut model, &mut objects)?;

    Ok(model)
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
