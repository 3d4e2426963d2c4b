//! The command line: arguments in, tables and messages out. Here the pipeline meets the models.
//!
//! Results go to stdout, and progress and warnings to stderr. The exit code is 0 on success, 2 for a wrong call or
//! manifest, and 1 otherwise.
//!
//! One stage as a program of its own is no more than this:
//!
//! ```
//! use distract_library::{Stage, stage_main};
//!
//! fn reduce_program() -> std::process::ExitCode {
//!     stage_main(Stage::REDUCE)
//! }
//! ```

mod answer;
mod arguments;
mod backend;
mod builtin;
mod child;
mod clean;
mod commands;
mod compare;
mod estimate;
mod explain;
mod explanation;
mod export;
mod function;
mod init;
pub mod library;
mod overlap;
mod progress;
mod rankings;
mod rewrite;
mod rewritten;
mod server;
mod signals;
mod summary;
mod trust;
mod verify;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use distract_pipeline::{ManifestError, Registry};
pub use distract_store::Stage;

use crate::arguments::{Arguments, StageArguments};
pub use crate::rewrite::{CsvUse, Remedy, Rewriting, rewrite};
pub use crate::rewritten::{Examples, Rewritten};

/// The `distract` program, or one stage's if it was started under that one's name. `demo_samples` is the dataset that
/// `init` writes.
pub fn main(demo_samples: &str) -> ExitCode {
    main_with(std::env::args_os().collect(), demo_samples).into()
}

/// The same, for a process whose own arguments are not the command's, such as Python's. It gives the exit code.
///
/// It takes over the process's signals and threads, so it is called once, and the process then ends.
pub fn main_with(words: Vec<OsString>, demo_samples: &str) -> u8 {
    let called = std::path::PathBuf::from(words.first().cloned().unwrap_or_default());
    let stage_name = called.file_name().and_then(|name| name.to_str()?.strip_prefix("distract-"));
    match stage_name.and_then(|name| Registry::default().named(name)) {
        Some(stage) => exit(stage_program(stage, words)),
        None => exit(commands::dispatch(Arguments::parse_from(words).command, demo_samples)),
    }
}

/// One stage as a program of its own.
pub fn stage_main(stage: Stage) -> ExitCode {
    exit(stage_program(stage, std::env::args_os().collect())).into()
}

fn stage_program(stage: Stage, words: Vec<OsString>) -> anyhow::Result<()> {
    let about = Arguments::command().find_subcommand(stage.as_str()).and_then(|command| command.get_about().cloned());
    let command = StageArguments::command().name(format!("distract-{stage}")).about(about.unwrap_or_default());
    let matches = command.version(env!("CARGO_PKG_VERSION")).get_matches_from(words);
    commands::stage(stage, StageArguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()))
}

fn exit(result: anyhow::Result<()>) -> u8 {
    let Err(error) = result else { return 0 };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return 0;
    }
    writeln!(std::io::stderr(), "error: {}", library::message(&error)).ok();
    if error.is::<ManifestError>() { 2 } else { 1 }
}
