//! What the commands do, for another front end, such as the Python package. Nothing here prints, listens for signals
//! or starts threads: work runs on the caller's rayon pool.
//!
//! ```no_run
//! use distract_library::library::{self, Override, Reporter};
//! use distract_store::Run;
//!
//! fn study(reporter: &dyn Reporter) -> anyhow::Result<String> {
//!     let settings = [Override::new("ingest.path", "src"), Override::new("model.source", "builtin:code2seq")];
//!     let run = Run::open("runs/study")?;
//!     library::run(&library::manifest(None, &settings)?, &run, None, reporter)?;
//!     Ok(library::describe(&run)?.text)
//! }
//! ```

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use distract_core::{excerpt, listed};
use distract_external::Supplied;
use distract_findings::interventions;
pub use distract_pipeline::{Manifest, ManifestError, Override, Registry, Reporter};
use distract_pipeline::{Stages, execute};
use distract_store::{Run, Stage};

use crate::backend::Models;
use crate::builtin::with_defaults;
pub use crate::compare::{Comparison, compare};
pub use crate::explain::{Snippet, explain};
pub use crate::explanation::{Explanation, Passage};
pub use crate::progress::harmless;
use crate::{Remedy, summary};

/// A finished run, in the words of `distract run`.
pub struct Description {
    pub manifest: Manifest,
    pub text: String,
    /// What should make a reader doubt it.
    pub warnings: Vec<String>,
}

/// The experiment of a file, or of the overrides alone, with what a built-in model brings to it.
pub fn manifest(file: Option<&Path>, overrides: &[Override]) -> Result<Manifest, ManifestError> {
    with_defaults(match file {
        Some(file) => Manifest::load(file, overrides)?,
        None => Manifest::from_overrides(overrides)?,
    })
}

/// Runs whatever is missing. `function` is the model, if the manifest's source is `python:NAME`.
pub fn run(manifest: &Manifest, run: &Run, function: Option<Supplied>, reporter: &dyn Reporter) -> Result<()> {
    let mut models = Models::new(manifest, reporter).with_function(function);
    execute(manifest, run, Stages::Until(Stage::REPORT), &mut models, reporter)?;
    summary::findings(manifest, run, Stage::REPORT, &|warning| reporter.warn(warning)).map(drop)
}

/// Fails unless the run is whole. It need not have a report.
pub fn describe(run: &Run) -> Result<Description> {
    let manifest = Manifest::of_run(run)?;
    let last = if run.has_finished(Stage::REPORT) { Stage::REPORT } else { interventions::STAGE };
    let cautions = RefCell::new(Vec::new());
    let text = summary::findings(&manifest, run, last, &|caution| cautions.borrow_mut().push(caution.into()))?;
    let mut warnings = distract_pipeline::warnings(&manifest, run)?;
    warnings.extend(cautions.into_inner());
    Ok(Description { manifest, text, warnings })
}

/// The remedy that `--remedy` calls so.
pub fn remedy(name: &str) -> Result<Remedy, ManifestError> {
    Remedy::from_str(name, false).map_err(|_| {
        let known = Remedy::value_variants().iter().filter_map(Remedy::to_possible_value);
        let known = listed(known.map(|value| value.get_name().to_owned()));
        ManifestError(format!("there is no remedy \"{}\" (choices: {known})", excerpt(name, 60)))
    })
}

/// An error with its causes, as the command line words it.
pub fn message(error: &anyhow::Error) -> String {
    let is_full = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    };
    let advice = if error.chain().any(is_full) { "; free some space, and run the same command to resume" } else { "" };
    harmless(&format!("{error:#}{advice}"))
}
