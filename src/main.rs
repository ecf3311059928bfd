//! The `rawvault` command.

fn main() -> std::process::ExitCode {
    rawvault::cli::main()
}
