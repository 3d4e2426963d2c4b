//! The front program, which holds every stage.

fn main() -> std::process::ExitCode {
    distract_cli::main()
}
