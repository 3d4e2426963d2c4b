//! `distract audit` as a program of its own.

fn main() -> std::process::ExitCode {
    distract::hand_over(env!("CARGO_BIN_NAME"))
}
