//! What a migration from one model to another would do, as far as the two models show it.

use super::alter::alter_table;
use super::evolution::{dead_end, needs_refill, numbers_become_text, obstacle};
use super::plan::Plan;
use super::shape::Shape;
use super::wanted::{Wanted, wanted_tables};
use crate::error::Result;
use crate::model::{Concern, Memory, Model, PersonalChanges, Source, SourceRecord};

/// One thing that a change of the model would do to a vault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelChange {
    /// The table or the source that it concerns.
    pub subject: String,
    /// In words.
    pub description: String,
    /// `migrate` would refuse it in a vault that has rows.
    pub is_refused: bool,
}

pub fn compare_models(old: &Model, new: &Model) -> Result<Vec<ModelChange>> {
    let mut stored = wanted_tables(old);
    let memory = Memory {
        sources: old
            .sources
            .iter()
            .map(|source| SourceRecord::of(source, None))
            .collect(),
        tables: stored
            .iter()
            .map(|table| table.table.name.to_string())
            .collect(),
        renames: Vec::new(),
    };
    let new = &new.remembering(memory)?;

    let mut changes = Vec::new();
    let mut add = |subject: &str, description: String, is_refused| {
        changes.push(ModelChange {
            subject: subject.into(),
            description,
            is_refused,
        });
    };

    for source in &new.sources {
        for description in changes_of_source(new, source) {
            add(&source.name, description, false);
        }

        let before = old
            .sources
            .iter()
            .find(|known| known.name == source.name || source.was.contains(&known.name));
        if source.is_derived() && before.is_some_and(|before| before.recipe() != source.recipe()) {
            add(
                &source.name,
                format!(
                    "its query has changed, which needs `rawvault rebuild {}`",
                    source.name
                ),
                true,
            );
        }
    }

    for mut wanted in wanted_tables(new) {
        let name = wanted.table.name.clone();
        let rename = new.pending_renames.iter().find(|rename| rename.to == name);
        let stored_name = rename.map_or(&name, |rename| &rename.from);

        let Some(place) = stored
            .iter()
            .position(|table| table.table.name == *stored_name)
        else {
            add(
                &name,
                "create it, and fill it as far as the journal has its columns".into(),
                false,
            );
            continue;
        };
        if rename.is_some() {
            add(&name, format!("rename {stored_name} to {name}"), false);
        }

        let mut shape = stored.remove(place).shape;
        let renamed =
            shape.rename_columns(&wanted.renamed_columns, |column| wanted.has_column(column));
        for (from, to) in renamed.of_table {
            add(&name, format!("rename {name}.{from} to {to}"), false);
        }

        wanted.shape.carry_over(&shape, new);
        match refusal(&shape, &wanted) {
            Some(why) => add(&name, why, true),
            None => alterations(&shape, &wanted)
                .into_iter()
                .for_each(|description| add(&name, description, false)),
        }
    }

    for Wanted { table, .. } in stored {
        let description = "it leaves the model, and stays in the vault until `rawvault drop`";
        add(&table.name, description.into(), false);
    }
    Ok(changes)
}

fn changes_of_source(model: &Model, source: &Source) -> Vec<String> {
    let Some(earlier) = model.memory.record_of(source) else {
        return vec!["it is a new source".into()];
    };

    let mut changes = Vec::new();
    if earlier.name() != &source.name[..] {
        changes.push(format!(
            "rename the source {} to {}",
            earlier.name(),
            source.name
        ));
    }
    let today = &SourceRecord::of(source, Some(earlier));
    let personal = PersonalChanges { earlier, today };
    for Concern { column, hub } in personal.changed_owners() {
        changes.push(format!(
            "`{column}` is personal to another hub or key, which is refused if `{hub}` has erasures"
        ));
    }
    changes
}

fn refusal(old: &Shape, wanted: &Wanted) -> Option<String> {
    if wanted.shape.is_disposable() {
        return None;
    }
    if let Some(why) = dead_end(old, &wanted.shape) {
        return Some(format!(
            "it cannot follow the model, even by a rebuild: {why}"
        ));
    }

    let why = obstacle(old, &wanted.shape)?;
    Some(format!(
        "it needs `rawvault rebuild {}`: {why}",
        wanted.table.name
    ))
}

fn alterations(old: &Shape, wanted: &Wanted) -> Vec<String> {
    let mut plan = Plan::default();
    alter_table(&mut plan, &wanted.table, wanted.element, old, &wanted.shape);

    let mut changes = plan.changes;
    if wanted.element.is_some() && needs_refill(old, &wanted.shape) {
        changes.push("fill it again from the journal".into());
    }
    for column in numbers_become_text(old, &wanted.shape) {
        changes.push(format!(
            "the old files must be read again if they spell `{column}` as in 007 or 1,000"
        ));
    }
    changes
}
