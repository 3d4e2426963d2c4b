//! What Python can ask for. Each task is a call of the library, and gives its result as JSON.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use distract_library::{self as library, CsvUse, Remedy, Rewriting, Snippet};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::link::Link;
use crate::setup::Setup;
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

impl Task {
    pub(crate) fn perform(self, link: &Arc<Link>) -> Result<Value> {
        match self {
            Self::Run { setup, out, intervene, table } => {
                study::run(setup, &out, intervene, table.as_deref(), link)?;
                Ok(Value::Null)
            }
            Self::Open { folder } => study::open(&folder),
            Self::Files { folder, stage } => Ok(library::stage_files(&folder, &stage)?.into()),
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
                let rewriting = Rewriting { remedy: Remedy::named(&remedy)?, findings, to, copies, csv_for };
                remedies::rewrite(&setup.manifest()?, &rewriting, link)
            }
            Self::Compare { folders, out } => remedies::compare(&folders, out.as_deref()),
        }
    }
}
