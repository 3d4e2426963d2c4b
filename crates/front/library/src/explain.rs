//! Explaining one function, through the same stages as a study, so that the two can never disagree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use distract_aggregate::Aggregate;
use distract_core::{Sample, excerpt, listed};
use distract_external::Supplied;
use distract_findings::Trace;
use distract_pipeline::{ManifestError, Override, Reporter, Stages, execute};
use distract_store::{Run, Shard, Stage, Status, Tokenized};
use distract_syntax::{Function, Language, functions};
use distract_tokenize::Tokenize;
use serde_json::json;

use crate::backend::Models;
use crate::experiment;
use crate::explanation::Explanation;
use crate::quiet::Quiet;

/// Some source text, of which one function is to be explained.
pub struct Snippet {
    /// What messages call it. Its extension tells the language, unless that is given.
    pub place: String,
    pub text: String,
    pub language: Option<String>,
    /// The function's name or first line, if the text has several.
    pub function: Option<String>,
    /// The text that a search model matches the code against.
    pub query: Option<String>,
}

/// Reduces one function in a temporary folder. `settings` name the model, and a report is written to `html`.
pub fn explain(
    snippet: &Snippet,
    settings: Vec<Override>,
    function: Option<Supplied>,
    html: Option<&Path>,
    reporter: &dyn Reporter,
) -> Result<Explanation> {
    let sample = choose_sample(snippet)?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let dataset = scratch.path().join("sample.jsonl");
    let Sample { sample_id, code, query, name, language, .. } = &sample;
    let record = json!({ "id": sample_id, "code": code, "query": query, "name": name, "language": language });
    fs::write(&dataset, format!("{record}\n")).with_context(|| format!("cannot write {}", dataset.display()))?;

    let title = Path::new(&snippet.place).file_name().unwrap_or_default().to_string_lossy().replace('\\', " ");
    let mut overrides = vec![Override::new("name", &title), Override::new("ingest.format", "jsonl")];
    overrides.extend(query.iter().map(|_| Override::new("ingest.fields.query", "query")));
    overrides.extend(settings);
    overrides.push(Override::new("ingest.path", &dataset.to_string_lossy()));
    let manifest = experiment::manifest(None, &overrides)?;
    let run = Run::open(scratch.path().join("run"))?;
    if let (Some(expected), Some(found)) = (&manifest.settings::<Tokenize>().language, language)
        && Language::named(expected)?.name != found
    {
        bail!(ManifestError(format!("{sample_id} is {found}, but the model reads {expected}; see --language")));
    }
    let last = if html.is_some() { Stage::REPORT } else { Stage::CONFIRM };
    if let Some(stage) = [Stage::REDUCE, Stage::CONFIRM, last].into_iter().find(|&stage| !manifest.runs(stage)) {
        bail!(ManifestError(format!("explain needs {stage}, which skip leaves out; remove skip")));
    }
    let mut models = Models::new(&manifest, reporter).with_function(function);
    execute(&manifest, &run, Stages::Until(last), &mut models, &Quiet(Some(reporter)))?;

    let trace = Trace::load(&run, Shard(0))?.pop().context("the sample is missing")?;
    if trace.outcome.status == Status::Skipped {
        bail!("cannot explain {sample_id}: {}", trace.outcome.reason.unwrap_or_default());
    }
    if let Some(path) = html {
        let page = run.folder(Stage::REPORT).path().join(distract_report::PAGE);
        fs::write(path, fs::read(page)?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let source = run.read::<Tokenized>(Shard(0))?.pop().context("the sample is missing")?.source;
    Ok(Explanation { trace, source, threshold: manifest.settings::<Aggregate>().threshold })
}

fn choose_sample(snippet: &Snippet) -> Result<Sample> {
    let shown = &snippet.place;
    let wrong_call = |message: String| ManifestError(format!("{shown}: {message}"));
    let text = snippet.text.trim_start_matches('\u{feff}');
    let language = match &snippet.language {
        Some(name) => Language::named(name).map_err(|error| wrong_call(error.to_string()))?,
        None => (Language::of_file(shown).next())
            .ok_or_else(|| wrong_call("its extension names no language that is known; give --language".into()))?,
    };
    let found = functions(language, text).with_context(|| shown.clone())?;
    let is_chosen = |function: &&Function| match &snippet.function {
        Some(choice) => *choice == function.name || *choice == function.line.to_string(),
        None => true,
    };
    let chosen: Vec<&Function> = found.iter().filter(is_chosen).collect();
    let names = |functions: &[&Function]| listed(functions.iter().map(|it| format!("{} (line {})", it.name, it.line)));
    let sample = match (&chosen[..], &snippet.function) {
        ([function], _) => Sample {
            sample_id: format!("{shown}:{}", function.line),
            code: function.code.clone(),
            name: Some(function.name.clone()),
            ..Sample::default()
        },
        ([], None) => Sample { sample_id: shown.clone(), code: text.into(), ..Sample::default() },
        ([], Some(choice)) => {
            let known = names(&found.iter().collect::<Vec<_>>());
            bail!(wrong_call(format!("there is no function \"{}\" (found: {known})", excerpt(choice, 80))))
        }
        (several, _) => bail!(wrong_call(format!("choose one with --function NAME or LINE: {}", names(several)))),
    };
    Ok(Sample { query: snippet.query.clone(), language: Some(language.name.into()), ..sample })
}
