//! The command line. It turns arguments into calls of the library, and their results into output
//! and an exit status.
//!
//! `args` names the commands, and `program` runs the one that was asked for. Each file in
//! `commands` has some commands with their own arguments. Results go to standard output through
//! `output`, and all else goes to standard error through `terminal`.

mod args;
mod batch;
mod commands;
mod common;
mod exit;
mod output;
mod program;
mod signals;
mod terminal;
mod verbose;

pub use program::main;
