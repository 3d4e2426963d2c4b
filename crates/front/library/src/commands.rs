use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::CommandFactory;
use distract_pipeline::{Manifest, ManifestError, Override, Reporter, Stages, execute};
use distract_store::{Part, Progress, Run, Stage};
use serde_json::json;

use crate::arguments::{Arguments, Command, RunArguments, StageArguments, Target, Tuning};
use crate::backend::{Models, Purpose};
use crate::builtin::with_defaults;
use crate::progress::Terminal;
use crate::{Rewriting, clean, compare, estimate, explain, export, init, signals, summary, verify};

pub(crate) fn dispatch(command: Command, demo_samples: &str) -> Result<()> {
    match command {
        Command::Run(arguments) => run(arguments),
        Command::Status { target, json } => {
            let (manifest, run) = open(&target)?;
            status(&manifest, &run, Stage::REPORT, json)
        }
        Command::Stage(command) => stage(command.stage, command.arguments),
        Command::Explain(arguments) => use_threads(arguments.tuning.jobs).and_then(|()| explain::command(arguments)),
        Command::Verify { run, tolerance, trust, jobs } => {
            use_threads(jobs).and_then(|()| verify::verify(&run, tolerance, trust))
        }
        Command::Export(arguments) => export::export(&arguments),
        Command::Rewrite { manifest, rewriting, tuning } => rewrite(&manifest, &rewriting, &tuning),
        Command::Compare { runs, out } => {
            let terminal = Terminal::new();
            let comparison = compare::compare(&runs, out.as_deref(), &|warning| terminal.warn(warning))?;
            Ok(io::stdout().write_all(comparison.text.as_bytes())?)
        }
        Command::Serve { model, tuning } => serve(&model, tuning),
        Command::Init { folder, example } => init::init(&folder, example, demo_samples),
        Command::Fetch(target) => fetch(&target),
        Command::Clean { run, out, dry_run } => {
            let folder = match out {
                Some(out) => out,
                None if run.is_file() => default_folder(&Manifest::load(&run, &[])?),
                None => run,
            };
            clean::clean(&Run::open(folder)?, dry_run)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "distract", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Command::Schema => Ok(writeln!(io::stdout(), "{:#}", Manifest::schema())?),
    }
}

fn run(RunArguments { manifests, until, dry_run, out, tuning }: RunArguments) -> Result<()> {
    use_threads(tuning.jobs)?;
    signals::say_how_to_resume()?;
    // Every manifest is checked before the first one starts its hours of work.
    let mut experiments: Vec<(Manifest, PathBuf)> = Vec::new();
    for path in &manifests {
        let manifest = with_defaults(Manifest::load(path, &tuning.overrides)?)?;
        let folder = match &out {
            Some(out) if manifests.len() == 1 => out.clone(),
            parent => parent.as_deref().unwrap_or(Path::new(RUNS)).join(&manifest.name),
        };
        if experiments.iter().any(|(_, other)| *other == folder) {
            bail!(ManifestError(format!(
                "two manifests are named \"{}\"; set another name in {}",
                manifest.name,
                path.display()
            )));
        }
        experiments.push((manifest, folder));
    }
    let last = until.unwrap_or(Stage::REPORT);
    for (manifest, folder) in experiments {
        let run = Run::open(folder)?;
        if dry_run {
            status(&manifest, &run, last, false)?;
            io::stdout().write_all(estimate::of_server(&manifest, &run, last)?.as_bytes())?
        } else {
            run_stages(&manifest, &run, Stages::Until(last), last)?
        }
    }
    Ok(())
}

const RUNS: &str = "runs";

pub(crate) fn default_folder(manifest: &Manifest) -> PathBuf {
    Path::new(RUNS).join(&manifest.name)
}

fn open(arguments: &Target) -> Result<(Manifest, Run)> {
    use_threads(arguments.tuning.jobs)?;
    let manifest = with_defaults(Manifest::load(&arguments.manifest, &arguments.tuning.overrides)?)?;
    let run = Run::open(arguments.out.clone().unwrap_or_else(|| default_folder(&manifest)))?;
    Ok((manifest, run))
}

pub(crate) fn stage(stage: Stage, arguments: StageArguments) -> Result<()> {
    let (manifest, run) = open(&arguments.target)?;
    signals::say_how_to_resume()?;
    run_stages(&manifest, &run, Stages::Only(stage, arguments.part.unwrap_or(Part::WHOLE)), stage)
}

fn fetch(target: &Target) -> Result<()> {
    let (manifest, run) = open(target)?;
    let terminal = Terminal::new();
    distract_pipeline::fetch(&manifest, &run, &mut Models::new(&manifest, &terminal))?;
    if manifest.model.command.is_some() {
        terminal.warn("model.command was not started, so whatever it downloads has not been fetched");
    }
    Ok(writeln!(io::stdout(), "fetched; machines that share this one's caches now need no network")?)
}

fn rewrite(manifest: &Path, rewriting: &Rewriting, tuning: &Tuning) -> Result<()> {
    use_threads(tuning.jobs)?;
    let manifest = with_defaults(Manifest::load(manifest, &tuning.overrides)?)?;
    let terminal = Terminal::new();
    terminal.name("rewrite");
    let rewritten = crate::rewrite(&manifest, rewriting, &terminal)?;
    terminal.end();
    Ok(write!(io::stdout(), "{rewritten}")?)
}

fn run_stages(manifest: &Manifest, run: &Run, stages: Stages, last: Stage) -> Result<()> {
    let terminal = Terminal::new();
    let part = if let Stages::Only(_, part) = stages { part } else { Part::WHOLE };
    let mut models = Models::new(manifest, &terminal).for_purpose(Purpose::Work(part));
    let is_finished = execute(manifest, run, stages, &mut models, &terminal)?;
    drop(models);
    if !is_finished {
        return Ok(());
    }
    let text = summary::findings(manifest, run, last, &|warning| terminal.warn(warning))?;
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn status(manifest: &Manifest, run: &Run, last: Stage, as_json: bool) -> Result<()> {
    let terminal = Terminal::new();
    let mut stages = distract_pipeline::status(manifest, run, &mut Models::new(manifest, &terminal))?;
    stages.retain(|status| manifest.registry.reaches(last, status.stage));
    let text = if as_json {
        let up_to_date = stages.iter().all(|status| status.up_to_date);
        let with_model =
            manifest.registry.outlines().filter(|outline| outline.uses_model && manifest.runs(outline.stage));
        let status = json!({
            "name": manifest.name,
            "out": run.path().to_string_lossy(),
            "up_to_date": up_to_date,
            "stages": stages,
            "model_stages": with_model.map(|outline| outline.stage).collect::<Vec<_>>(),
        });
        format!("{status:#}\n")
    } else {
        summary::states(manifest, run, &stages)
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn serve(source: &str, Tuning { jobs, mut overrides }: Tuning) -> Result<()> {
    use_threads(jobs)?;
    overrides.insert(0, Override::new("model.source", source));
    // As a manifest's child, we are given its length like any other.
    if let Ok(length) = std::env::var("DISTRACT_MAX_LENGTH") {
        overrides.insert(0, Override::new("model.max_length", &length));
    }
    let manifest = with_defaults(Manifest::from_overrides(&overrides)?)?;
    if manifest.model.remedy.is_some() {
        bail!(ManifestError("model.remedy belongs in the manifest whose model.command this is; move it there".into()));
    }
    let terminal = Terminal::new();
    let (name, mut model) = Models::new(&manifest, &terminal).standalone()?;
    distract_external::serve(model.as_mut(), name, io::stdin().lock(), io::stdout().lock())
}

/// Must come before any other thread starts.
fn use_threads(jobs: Option<NonZeroUsize>) -> Result<()> {
    const VARIABLE: &str = "RAYON_NUM_THREADS";
    let inherited = || std::env::var(VARIABLE).ok()?.parse().ok();
    let jobs =
        jobs.or_else(inherited).or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    // candle takes its number of threads from this variable alone, and without it counts the cores in every product.
    #[allow(unsafe_code)]
    // SAFETY: the process has no other thread yet, so nothing is reading the environment.
    unsafe {
        std::env::set_var(VARIABLE, jobs.to_string());
    }
    // This thread is one of them, so handing out work wakes no other first.
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .use_current_thread()
        .build_global()
        .context("cannot start the threads; lower --jobs")
}
