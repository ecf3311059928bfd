//! Checking the names in a file, and finding what they name.

use std::sync::Arc;

use crate::error::{Result, suggest};
use crate::model::element::Element;
use crate::model::ident::Ident;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Names, Text};

impl File {
    pub(super) fn ident(&self, name: &Text) -> Result<Ident> {
        Ident::parse(name).map_err(|message| self.error(name, message))
    }

    pub(super) fn idents(&self, names: Option<&Names>) -> Result<Vec<Ident>> {
        let names = self.distinct(names)?.iter();
        names.map(|name| self.ident(name)).collect()
    }

    /// The position of `name` among `known`. `what` says what those are, such as "a hub".
    pub(super) fn find<S: AsRef<str>>(
        &self,
        name: &Text,
        what: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Result<usize> {
        let known: Vec<S> = known.into_iter().collect();
        let position = known
            .iter()
            .position(|candidate| candidate.as_ref() == name.as_str());

        position.ok_or_else(|| {
            let advice = suggest(name, &known);
            self.error(name, format!("`{name}` is not {what}; {advice}"))
        })
    }

    /// The element of that name, among those that fit. `what` says which those are.
    pub(super) fn find_element(
        &self,
        name: &Text,
        what: &str,
        elements: &[Arc<Element>],
        fits: impl Fn(&Element) -> bool,
    ) -> Result<Arc<Element>> {
        let fitting: Vec<_> = elements.iter().filter(|element| fits(element)).collect();
        let position = self.find(name, what, fitting.iter().map(|element| &element.name))?;

        Ok(fitting[position].clone())
    }

    /// A list in which nothing stands twice. One that is not given is empty.
    pub(super) fn distinct<'a>(&self, names: impl Into<Option<&'a Names>>) -> Result<&'a [Text]> {
        let Some(names) = names.into() else {
            return Ok(&[]);
        };

        for (position, name) in names.iter().enumerate() {
            if names[..position]
                .iter()
                .any(|earlier| earlier.value == name.value)
            {
                let message = format!("`{name}` stands twice in this list; remove one");
                return Err(self.error(name, message));
            }
        }

        Ok(names)
    }
}
