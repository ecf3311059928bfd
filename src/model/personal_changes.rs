//! The changes to a source's personal columns that matter once someone is erased.

use super::memory::{ColumnRecord, OwnerRecord, SourceRecord};

/// A source as the vault remembers it, and as today's model has it.
#[derive(Clone, Copy)]
pub struct PersonalChanges<'a> {
    pub earlier: &'a SourceRecord,
    pub today: &'a SourceRecord,
}

/// A changed column, and a hub whose erasures the change may break.
pub struct Concern<'a> {
    pub column: &'a str,
    /// The hub's first name.
    pub hub: &'a str,
}

impl<'a> PersonalChanges<'a> {
    /// Each column that is still personal, but to another hub or key than it was.
    pub fn changed_owners(self) -> Vec<Concern<'a>> {
        let mut changed = Vec::new();

        for (before, today) in self.known_columns() {
            let owners = today.owners.as_deref().unwrap_or_default();

            for owner in before.owners.iter().flatten() {
                let is_still_owner = owners.iter().any(|today| today.finds_erasures_of(owner));
                if !owners.is_empty() && !is_still_owner {
                    changed.extend(concerns(today, [&*owner.hub]));
                }
            }
        }
        changed
    }

    /// Each personal part of a key whose values would get other tokens than they did.
    pub fn changed_tokens(self) -> Vec<Concern<'a>> {
        self.known_columns()
            .filter(|(before, today)| before.is_key && !today.makes_tokens_like(before))
            .flat_map(|(before, today)| concerns(today, before.hubs()))
            .collect()
    }

    /// Each column that has become part of a key, although erasures may have left NULL in it or in an ingredient.
    pub fn new_key_parts(self) -> Vec<Concern<'a>> {
        let mut new = Vec::new();

        for column in self.today.columns.iter().filter(|column| column.is_key) {
            let before = self.earlier_form_of(column);
            if before.is_some_and(|before| before.is_key) {
                continue;
            }

            let ingredients = column.ingredients.iter();
            let ingredients = ingredients.filter_map(|name| self.earlier.column_first_named(name));
            for record in before.into_iter().chain(ingredients) {
                let former_hubs = record.erased_for.iter().map(String::as_str);
                new.extend(concerns(column, record.hubs().chain(former_hubs)));
            }
        }
        new
    }

    /// Each part of a key that has become personal.
    pub fn newly_personal_key_parts(self) -> Vec<Concern<'a>> {
        self.known_columns()
            .filter(|(before, today)| today.is_key && before.is_known_not_personal())
            .flat_map(|(_, today)| concerns(today, today.hubs()))
            .collect()
    }

    /// Each part of a key that is no longer personal.
    pub fn no_longer_personal_key_parts(self) -> Vec<Concern<'a>> {
        self.known_columns()
            .filter(|(before, today)| before.is_key && today.is_known_not_personal())
            .flat_map(|(before, today)| concerns(today, before.hubs()))
            .collect()
    }

    /// Each column, with each hub that it is no longer personal to.
    pub fn lost_owners(self) -> Vec<Concern<'a>> {
        let mut lost = Vec::new();

        for (before, today) in self.known_columns() {
            let is_lost = |hub: &&str| today.hubs().all(|kept| kept != *hub);
            lost.extend(concerns(today, before.hubs().filter(is_lost)));
        }
        lost
    }

    /// Each column that the vault knows, as it was and as it is today.
    fn known_columns(self) -> impl Iterator<Item = (&'a ColumnRecord, &'a ColumnRecord)> {
        let columns = self.today.columns.iter();

        columns.filter_map(move |today| Some((self.earlier_form_of(today)?, today)))
    }

    fn earlier_form_of(self, column: &ColumnRecord) -> Option<&'a ColumnRecord> {
        self.earlier.column_first_named(column.names.first()?)
    }
}

fn concerns<'a>(
    column: &'a ColumnRecord,
    hubs: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = Concern<'a>> {
    hubs.into_iter().map(|hub| Concern {
        column: column.name(),
        hub,
    })
}

impl ColumnRecord {
    fn is_known_not_personal(&self) -> bool {
        self.owners.as_ref().is_some_and(Vec::is_empty)
    }

    fn makes_tokens_like(&self, earlier: &ColumnRecord) -> bool {
        self.ty == earlier.ty && self.tokens_ignore_case == earlier.tokens_ignore_case
    }
}

impl OwnerRecord {
    /// Whether it gives an erased key the same mark as the `earlier` one did. Marks can be made anew when letter case
    /// stops counting, but not when it starts to, since the hub has only one spelling of each key.
    fn finds_erasures_of(&self, earlier: &OwnerRecord) -> bool {
        (&self.hub, &self.key, &self.formula) == (&earlier.hub, &earlier.key, &earlier.formula)
            && (self.ignores_case || !earlier.ignores_case)
    }
}
