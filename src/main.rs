//! The `rawvault` command. It is a crate of its own, and so can use only the library's public API.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
