//! The `rawvault` command. It is a crate of its own, and so can use only the library's public API.

mod cli;

/// It takes memory from the system in large pages, which spares a load most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
