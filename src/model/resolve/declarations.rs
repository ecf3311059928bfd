//! The hubs, links and satellites as they are written.
//!
//! A hub's key gets its type from every source that feeds it, also through a link or a satellite.
//! So resolving one element needs a look at the declarations of the others.

use super::entry::{Entry, section};
use super::fields::{Feeder, Key};
use crate::error::Result;
use crate::model::hash_keys::HashKeys;
use crate::model::ident::Ident;
use crate::model::source::Source;
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{At, Either, Names, Scalar, Text};

pub struct Declarations<'a> {
    sources: &'a [Source],
    pub hash_keys: Option<HashKeys>,
    pub hubs: Vec<Entry<'a, spec::Hub>>,
    pub links: Vec<Entry<'a, spec::Link>>,
    pub satellites: Vec<Entry<'a, spec::Satellite>>,
}

/// The sources that feed a hub or link.
pub struct Feeders<'a> {
    /// The sources that its `from` names.
    pub from: Vec<Feeder<'a>>,
    /// The sources in `from`, and those of its satellites.
    pub all: Vec<Feeder<'a>>,
}

/// One of a link's `hubs`, with the defaults filled in.
pub struct DeclaredRole<'a> {
    pub name: Text,
    /// The hub's position in the section `hubs`.
    pub hub: usize,
    pub key: Key<'a>,
    pub is_optional: bool,
}

impl<'a> Declarations<'a> {
    pub fn new(
        files: &'a [File],
        sources: &'a [Source],
        hash_keys: Option<HashKeys>,
    ) -> Result<Self> {
        let declared = Declarations {
            sources,
            hash_keys,
            hubs: section(files, |model| &model.hubs)?,
            links: section(files, |model| &model.links)?,
            satellites: section(files, |model| &model.satellites)?,
        };

        // A misspelled `of` is reported here. Later it would show as a hub that nothing feeds.
        for satellite in &declared.satellites {
            let hubs = declared.hubs.iter().map(|hub| &hub.name);
            let links = declared.links.iter().map(|link| &link.name);

            satellite
                .file
                .find(&satellite.spec.of, "a hub or link", hubs.chain(links))?;
        }

        Ok(declared)
    }

    pub fn feeder(&self, file: &'a File, at: &'a Text) -> Result<Feeder<'a>> {
        let names = self.sources.iter().map(|source| &source.name);
        let source = &self.sources[file.find(at, "a source", names)?];

        Ok(Feeder { source, file, at })
    }

    /// The sources that feed the hub or link `name`, whose `from` stands in `file`.
    pub fn feeders(
        &self,
        name: &Ident,
        file: &'a File,
        from: &'a Option<Names>,
    ) -> Result<Feeders<'a>> {
        let mut named = Vec::new();
        for at in file.distinct(from.as_ref())? {
            named.push(self.feeder(file, at)?);
        }

        let mut all = named.clone();
        for satellite in &self.satellites {
            if *satellite.spec.of.as_str() == **name {
                all.push(self.feeder(satellite.file, &satellite.spec.from)?);
            }
        }

        Ok(Feeders { from: named, all })
    }

    pub fn role(
        &self,
        file: &'a File,
        form: &'a At<Either<Scalar, spec::Role>>,
    ) -> Result<DeclaredRole<'a>> {
        let spec = match &form.value {
            Either::Short(hub) => return self.plain_role(file, form.with(hub.clone())),
            Either::Long(spec) => spec,
        };

        let mut role = self.plain_role(file, spec.hub.clone())?;
        role.is_optional = spec.optional;

        if let Some(name) = &spec.name {
            role.name = name.clone();
        }

        if let Some(columns) = &spec.key {
            let parts = role.key.columns.len();
            if columns.len() != parts {
                let hub = &spec.hub;
                let message = format!("the key of hub `{hub}` has {parts} part(s); list as many");
                return Err(file.error(form, message));
            }
            role.key = Key { file, columns };
        }

        Ok(role)
    }

    /// A role that has its hub's name and key columns.
    fn plain_role(&self, file: &File, name: Text) -> Result<DeclaredRole<'a>> {
        let hub = file.find(&name, "a hub", self.hubs.iter().map(|hub| &hub.name))?;
        let key = Key {
            file: self.hubs[hub].file,
            columns: &self.hubs[hub].spec.key,
        };

        Ok(DeclaredRole {
            name,
            hub,
            key,
            is_optional: false,
        })
    }
}
