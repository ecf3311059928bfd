//! The instants that a PIT or bridge has rows for.

use crate::error::Result;
use crate::model::mart::Instants;
use crate::model::spec::Schedule;
use crate::model::yaml::File;
use crate::model::yaml::forms::{At, Names, Text};
use crate::value::Ldts;
use crate::value::time::Span;

/// No instant is this young, so none is kept.
const NEVER: Span = Span(-1);
const FOREVER: Span = Span(i64::MAX);

pub fn resolve(
    file: &File,
    at: &Option<Names>,
    schedule: &Option<At<Schedule>>,
) -> Result<Instants> {
    let listed = file.distinct(at.as_ref())?;

    if let Some(schedule) = schedule {
        let Schedule {
            daily,
            weekly,
            monthly,
        } = &schedule.value;

        let is_empty = daily.is_none() && weekly.is_none() && monthly.is_none();
        if is_empty || !listed.is_empty() {
            return Err(file.error(
                schedule,
                "give either `at`, or a `schedule` such as \
                 { daily: 31d, weekly: 26w, monthly: forever }",
            ));
        }

        return Ok(Instants::Schedule {
            daily: age(file, daily)?,
            weekly: age(file, weekly)?,
            monthly: age(file, monthly)?,
        });
    }

    match listed {
        [] => Ok(Instants::Loads),
        [word] if word.as_str() == "loads" => Ok(Instants::Loads),
        _ => {
            let instants = listed.iter().map(|text| instant(file, text));
            Ok(Instants::Listed(instants.collect::<Result<_>>()?))
        }
    }
}

pub fn instant(file: &File, text: &Text) -> Result<Ldts> {
    Ldts::parse(text).map_err(|why| file.error(text, format!("`{text}` {why}")))
}

fn age(file: &File, age: &Option<Text>) -> Result<Span> {
    match age {
        None => Ok(NEVER),
        Some(age) if age.as_str() == "forever" => Ok(FOREVER),
        Some(age) => age
            .parse()
            .map_err(|why| file.error(age, format!("{why}, or the word forever"))),
    }
}
