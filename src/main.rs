//! The front program, which holds every stage.

/// Parsing and small forward passes allocate all the time, and tree-sitter's C gets this allocator too. It replaces
/// `malloc`, which only a program may do, and no library that another program loads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    distract_cli::main(std::env::args_os().collect(), include_str!("../datasets/java_methods.jsonl")).into()
}
