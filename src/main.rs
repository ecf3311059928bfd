//! The `rawvault` command.

/// A load touches hundreds of megabytes once. This allocator asks for huge pages, which spares most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    rawvault::cli::main()
}
