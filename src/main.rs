//! The front program, which holds every stage.

fn main() -> std::process::ExitCode {
    distract_cli::main(include_str!("../datasets/java_methods.jsonl"))
}
