//! What Python can ask for. Each task is a call of the command line's library, and gives its result as JSON.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use distract_cli::library::{self, Manifest, ManifestError, Override, Snippet};
use distract_cli::{CsvUse, Rewriting};
use distract_external::{Facts, Supplied};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::link::{Link, PythonFunction};
use crate::{notebook, remedies, study};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Task {
    Run {
        setup: Setup,
        out: PathBuf,
        intervene: bool,
        /// A Parquet file that the run is to keep, and to read as its dataset.
        table: Option<PathBuf>,
    },
    Open {
        folder: PathBuf,
    },
    /// The files of one stage, if it is whole.
    Files {
        folder: PathBuf,
        stage: String,
    },
    Explain {
        setup: Setup,
        code: String,
        language: String,
        function: Option<String>,
        query: Option<String>,
    },
    Rewrite {
        setup: Setup,
        remedy: String,
        findings: Option<PathBuf>,
        copies: Option<NonZeroUsize>,
        to: PathBuf,
        csv_for: Option<CsvUse>,
    },
    Compare {
        folders: Vec<PathBuf>,
        out: Option<PathBuf>,
    },
}

/// An experiment, as the arguments of a call state it.
#[derive(Deserialize)]
pub(crate) struct Setup {
    manifest: Option<PathBuf>,
    /// Keys of a manifest with their values, of which the later win.
    settings: Vec<(String, Value)>,
    function: Option<FunctionFacts>,
}

#[derive(Deserialize)]
struct FunctionFacts {
    #[serde(flatten)]
    facts: Facts,
    counts_subwords: bool,
}

impl Setup {
    pub(crate) fn set(&mut self, key: &str, value: Value) {
        self.settings.push((key.into(), value));
    }

    pub(crate) fn manifest(&self) -> Result<Manifest, ManifestError> {
        library::manifest(self.manifest.as_deref(), &self.overrides()?)
    }

    pub(crate) fn function(self, link: &Arc<Link>) -> Option<Supplied> {
        let FunctionFacts { facts, counts_subwords } = self.function?;
        let function = Box::new(PythonFunction { link: Arc::clone(link), counts_subwords });
        Some(Supplied { function, facts })
    }

    fn overrides(&self) -> Result<Vec<Override>, ManifestError> {
        let overrides: Result<_> = self.settings.iter().map(|(key, value)| Override::of_json(key, value)).collect();
        overrides.map_err(|error| ManifestError(format!("{error:#}")))
    }
}

impl Task {
    pub(crate) fn perform(self, link: &Arc<Link>) -> Result<Value> {
        match self {
            Self::Run { setup, out, intervene, table } => {
                study::run(setup, &out, intervene, table.as_deref(), link)?;
                Ok(Value::Null)
            }
            Self::Open { folder } => study::open(&folder),
            Self::Files { folder, stage } => study::files(&folder, &stage),
            Self::Explain { setup, code, language, function, query } => {
                let snippet = Snippet { place: "code".into(), text: code, language: Some(language), function, query };
                let settings = setup.overrides()?;
                let explanation = library::explain(&snippet, settings, setup.function(link), None, link.as_ref())?;
                Ok(json!({
                    "details": explanation.json(),
                    "text": explanation.text(false),
                    "html": notebook::explanation(&explanation)?,
                }))
            }
            Self::Rewrite { setup, remedy, findings, copies, to, csv_for } => {
                let rewriting = Rewriting { remedy: library::remedy(&remedy)?, findings, to, copies, csv_for };
                remedies::rewrite(&setup.manifest()?, &rewriting, link)
            }
            Self::Compare { folders, out } => remedies::compare(&folders, out.as_deref()),
        }
    }
}
