//! The command line: arguments in, tables and messages out. Here the pipeline meets the models.
//!
//! Results go to stdout, and progress and warnings to stderr. The exit code is 0 on success, 2 for a wrong call or
//! manifest, and 1 otherwise.
//!
//! One stage as a program of its own is no more than this:
//!
//! ```
//! use distract_cli::{Stage, stage_main};
//!
//! fn reduce_program() -> std::process::ExitCode {
//!     stage_main(Stage::Reduce)
//! }
//! ```

mod answer;
mod arguments;
mod backend;
mod builtin;
mod clean;
mod commands;
mod compare;
mod estimate;
mod explain;
mod explanation;
mod export;
mod init;
mod overlap;
mod progress;
mod rankings;
mod rewrite;
mod rewritten;
mod server;
mod signals;
mod summary;
mod verify;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use distract_pipeline::{ManifestError, Registry};
pub use distract_store::Stage;

use crate::arguments::{Arguments, StageArguments};
pub use crate::rewrite::{Remedy, Rewriting, rewrite};
pub use crate::rewritten::{Examples, Rewritten};

/// Parsing and small forward passes allocate all the time, and tree-sitter's C gets this allocator too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The `distract` program, or one stage's if it was started under that one's name. `demo_samples` is the dataset that
/// `init` writes.
pub fn main(demo_samples: &str) -> ExitCode {
    let called = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let stage_name = called.file_name().and_then(|name| name.to_str()?.strip_prefix("distract-"));
    if let Some(stage) = stage_name.and_then(|name| Registry::default().named(name)) {
        return stage_main(stage);
    }
    exit(commands::dispatch(Arguments::parse().command, demo_samples))
}

/// One stage as a program of its own.
pub fn stage_main(stage: Stage) -> ExitCode {
    let about = Arguments::command().find_subcommand(stage.as_str()).and_then(|command| command.get_about().cloned());
    let command = StageArguments::command().name(format!("distract-{stage}")).about(about.unwrap_or_default());
    let arguments = StageArguments::from_arg_matches(&command.version(env!("CARGO_PKG_VERSION")).get_matches());
    exit(commands::stage(stage, arguments.unwrap_or_else(|error| error.exit())))
}

fn exit(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let is_full = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    };
    let advice = if error.chain().any(is_full) { "; free some space, and run the same command to resume" } else { "" };
    writeln!(std::io::stderr(), "error: {}{advice}", progress::harmless(&format!("{error:#}"))).ok();
    ExitCode::from(if error.is::<ManifestError>() { 2 } else { 1 })
}
