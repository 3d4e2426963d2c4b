use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use distract_pipeline::Override;
use distract_store::Stage;

/// Finds the tokens that sway a neural model of code.
#[derive(Parser)]
#[command(name = "distract", version)]
#[command(after_help = "Examples:
  distract run pipelines/quickstart.toml
  distract run study.toml --set aggregate.threshold=0.2
  distract status study.toml")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Runs whatever is missing of one or more experiments, and prints their findings
    Run(RunArguments),
    /// Says which stages are up to date, and why the others are not
    Status {
        #[command(flatten)]
        target: StageArguments,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Reads the dataset into the samples table
    Ingest(StageArguments),
    /// Splits each sample into units
    Tokenize(StageArguments),
    /// Asks the model about each sample
    Infer(StageArguments),
    /// Shrinks each sample while the model keeps its label
    Reduce(StageArguments),
    /// Turns the traces into distractors and statistics
    Aggregate(StageArguments),
    /// Sets the findings of finished runs side by side
    Compare {
        /// The runs' folders
        #[arg(required = true, value_name = "RUN_DIR")]
        runs: Vec<PathBuf>,
    },
    /// Offers a model over the model protocol, on stdin and stdout
    Serve {
        /// A Hugging Face id, a folder, a weight file or builtin:NAME
        #[arg(long, value_name = "SOURCE")]
        model: String,
        #[command(flatten)]
        tuning: Tuning,
    },
}

#[derive(Args)]
pub(crate) struct RunArguments {
    /// The experiments' TOML manifests
    #[arg(required = true, value_name = "MANIFEST")]
    pub(crate) manifests: Vec<PathBuf>,
    /// Stop after this stage
    #[arg(long, value_name = "STAGE", value_parser = stage_parser())]
    pub(crate) until: Option<Stage>,
    /// Say what would run, and run nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// The run's folder; with several manifests, the folder that holds theirs [default: runs/NAME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tuning: Tuning,
}

#[derive(Parser)]
pub(crate) struct StageArguments {
    /// The experiment's TOML manifest
    pub(crate) manifest: PathBuf,
    /// The run's folder [default: runs/NAME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tuning: Tuning,
}

#[derive(Args)]
pub(crate) struct Tuning {
    /// Threads to use; they never change a result [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Override a key of the manifest, as in reduce.limit=100; an empty value removes it
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<Override>,
}

fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(Stage::ALL.iter().map(|stage| stage.as_str()))
        .try_map(|name| Stage::ALL.iter().copied().find(|stage| stage.as_str() == name).ok_or("unknown stage"))
}
