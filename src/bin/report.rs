//! `distract report` as a program of its own.

fn main() -> std::process::ExitCode {
    distract_cli::stage_main(distract_cli::Stage::Report)
}
