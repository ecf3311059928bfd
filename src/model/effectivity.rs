//! Which satellites say when a standard link's relationships are in force.

use std::sync::Arc;

use super::checked::Model;
use super::element::{Element, Kind};
use crate::index::FieldIndex;

impl Model {
    /// A link's effectivity satellites: those with a driving key, and those whose only columns tell
    /// how their rows were delivered.
    pub(crate) fn effectivity_satellites(&self, link: &Element) -> Vec<&Element> {
        if !matches!(link.kind, Kind::Link { .. }) {
            return Vec::new();
        }

        let mut satellites = Vec::from_iter(self.elements.iter().map(Arc::as_ref));
        satellites.retain(|element| matches!(element.kind, Kind::Satellite { validity: None, .. }));
        satellites.retain(|satellite| satellite.is_satellite_of(link));
        satellites
            .retain(|satellite| !satellite.driving_key().is_empty() || !self.has_values(satellite));
        satellites
    }

    fn has_values(&self, satellite: &Element) -> bool {
        let mut payload = satellite.payload().iter();
        payload.any(|field| {
            satellite.order() != Some(field) && !self.is_in_scope_or_window(satellite, field)
        })
    }

    fn is_in_scope_or_window(&self, satellite: &Element, field: FieldIndex) -> bool {
        let name = &satellite.fields[field].name;
        let mut sources = self
            .sources
            .iter()
            .filter(|source| satellite.sources.contains(&source.name));
        sources.any(|source| {
            let mut columns = source.coverage_columns();
            columns.any(|column| source.columns[column].name == *name)
        })
    }
}
