//! `db`: the model's private database.

use clap::ValueEnum;
use rawvault::Cluster;

use crate::cli::common::{Common, start_private_database};
use crate::cli::exit::Result;
use crate::cli::output::Printer;
use crate::cli::terminal::say;

#[derive(Clone, Copy, ValueEnum)]
pub enum DbAction {
    Url,
    Start,
    Stop,
}

pub fn db(common: &Common, action: DbAction, out: &mut Printer) -> Result<()> {
    // The model is not read, so that a mistake in it cannot keep its database from being stopped.
    let folder = match common.model.parent() {
        Some(folder) if common.model.is_file() => folder,
        _ => &common.model,
    };
    let cluster = Cluster::for_model(folder)?;

    match action {
        DbAction::Url => {
            start_private_database(&cluster)?;
            out.text(cluster.url() + "\n")?;
            Ok(())
        }
        DbAction::Start => start_private_database(&cluster),
        DbAction::Stop => stop(&cluster),
    }
}

fn stop(cluster: &Cluster) -> Result<()> {
    if cluster.stop()? {
        say(format!(
            "stopped the private database; its data stays in {}",
            cluster.data().display()
        ));
    } else {
        say("the private database is not running");
    }

    Ok(())
}
