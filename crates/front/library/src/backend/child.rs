//! Which model is behind `model.command`, as far as a run can tell.
//!
//! Its command, its scripts, `model.watch` and the name that it announces are inputs of a stage. Under each set of
//! those, a *generation* lasts until a file that the command names changes, or it no longer repeats its witnesses.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use distract_core::{Answer, CommandModel, Digest, Labels, Model, Query, excerpt, listed, with_classes};
use distract_external::{ChildModel, QueryWitnesses, Recheck, Stamps, Watched};
use distract_infer::Infer;
use distract_pipeline::{Identity, Manifest, command_inputs};
use distract_store::{Folder, Inputs, Lock, Part, Progress, Run};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::recorded::{WITNESSES, last_inputs};

pub(crate) const NAME: &str = "the model's name";
const GENERATION: &str = "what the model answers or a file that it is given";
/// How far batching moves a probability in 32-bit arithmetic.
const TOLERANCE: f64 = 1e-5;
/// How often a running command's files are looked at, in case the run is killed.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);

/// A manifest's command, in one run.
pub(crate) struct Child<'a> {
    pub(crate) model: &'a CommandModel,
    pub(crate) manifest: &'a Manifest,
    pub(crate) run: &'a Run,
    pub(crate) progress: &'a dyn Progress,
}

/// What a run knows of the latest generation.
#[derive(Serialize, Deserialize)]
struct Known {
    /// The name of its witnesses.
    witnesses: String,
    /// Its name among a stage's inputs. Results that were stored with no witnesses have none.
    generation: Option<Value>,
    files: Watched,
}

/// Where that is kept.
#[derive(Clone)]
struct Memory {
    run: Run,
    stem: String,
}

impl Memory {
    fn path(&self, extension: &str) -> PathBuf {
        self.run.path().join(WITNESSES).join(format!("{}.{extension}", self.stem))
    }

    fn folder(&self) -> Folder {
        Folder::at(self.run.path().join(WITNESSES))
    }

    /// A damaged file counts as none.
    fn read(&self) -> Option<Known> {
        self.folder().read_json(&format!("{}.json", self.stem)).ok().flatten()
    }

    fn lock(&self) -> Result<Lock> {
        self.run.wait_for("command")
    }

    fn write(&self, _alone: &Lock, known: &Known) -> Result<()> {
        self.folder().write_json(&format!("{}.json", self.stem), known)
    }
}

impl Child<'_> {
    /// Without starting it, we go by its files and by what it last said.
    pub(crate) fn last_identity(&self) -> Result<Option<Identity>> {
        let Some(last) = last_inputs(self.run) else { return Ok(None) };
        self.identity_on_record(last.get(NAME).cloned().unwrap_or_default()).map(Some)
    }

    /// Starts it, and leaves the run's folder as it is.
    pub(crate) fn start_as_reader(&self) -> Result<(Identity, Box<dyn Model>)> {
        let child = self.spawn()?;
        Ok((self.identity_on_record(child.name().into())?, self.with_classes(Box::new(child))?))
    }

    /// Starts it, and finds out whether it is the model that gave the run's stored answers.
    pub(crate) fn start(&self, part: Part) -> Result<(Identity, Box<dyn Model>)> {
        let (words, folder) = (&self.model.words, &self.manifest.folder);
        let (running, mut is_shared) = self.join_running().context("cannot lock the run's folder")?;
        let files = Watched::of(words, folder);
        let mut child = self.spawn()?;
        let inputs = self.inputs(child.name().into())?;
        let memory = self.memory(&inputs)?;
        let recheck = Recheck {
            // Or else each part would pay for a share of the whole run.
            most: if part == Part::WHOLE { usize::MAX } else { Recheck::BRIEF },
            tolerance: self.manifest.settings::<Infer>().tolerance.unwrap_or(TOLERANCE),
        };
        let noting = |child, at_start| Noting {
            child,
            writes: Writes {
                memory: memory.clone(),
                words: words.clone(),
                folder: folder.clone(),
                at_start,
                looked: None,
                _running: running,
            },
        };

        let (alone, was_known) = loop {
            let alone = memory.lock()?;
            let (Some(mut known), Some(witnesses)) = (memory.read(), QueryWitnesses::open(&memory.path("jsonl"))?)
            else {
                break (alone, memory.read().is_some());
            };
            if known.witnesses != witnesses.generation() {
                break (alone, true);
            }
            drop(alone);
            known.files.note_writes(words, folder, &files.stamps());
            // What has changed while another part runs the command may be a log that it has yet to note.
            let changed = if is_shared { Vec::new() } else { known.files.differences(&files) };
            if !changed.is_empty() {
                self.progress.note(&format!("changed: {}, so the model is asked afresh", listed(changed)));
            } else if witnesses.are_repeated_by(&mut child, recheck, self.progress).context("the model failed")? {
                let model = self.with_classes(witnesses.follow(noting(child, files.stamps())))?;
                return Ok((self.identity(inputs, known.generation), model));
            } else {
                self.progress.warn(&recheck.failure());
            }
            // Another part may have found the same, and have started the next generation.
            let alone = memory.lock()?;
            if memory.read().is_none_or(|latest| latest.witnesses == known.witnesses) {
                break (alone, true);
            }
            is_shared = true;
        };

        let witnesses = QueryWitnesses::create(&memory.path("jsonl"))?;
        let name = witnesses.generation().to_owned();
        let mut known = Known { generation: Some(name.as_str().into()), witnesses: name, files };
        // Where the run has never had witnesses, its predictions stand in for them.
        let last =
            last_inputs(self.run).filter(|last| !was_known && inputs.iter().all(|(key, it)| last.get(key) == Some(it)));
        if let Some(mut last) = last {
            let mut model = with_classes(Box::new(&mut child), self.model.classes.as_deref())?;
            let repeats =
                |model: &mut dyn Model| distract_infer::repeats_predictions(self.run, recheck.tolerance, model);
            match self.manifest.with_remedy(self.run, model.as_mut(), repeats)? {
                true => known.generation = last.remove(GENERATION),
                false => self.progress.warn(&recheck.failure()),
            }
        }
        memory.write(&alone, &known)?;
        drop(alone);
        let model = self.with_classes(witnesses.follow(noting(child, known.files.stamps())))?;
        Ok((self.identity(inputs, known.generation), model))
    }

    /// A lock that is held for as long as the command runs, and whether another part holds it too.
    fn join_running(&self) -> Result<(File, bool)> {
        let _alone = self.run.wait_for("command")?;
        let folder = self.run.path().join(WITNESSES);
        fs::create_dir_all(&folder)?;
        let file = File::options().create(true).read(true).append(true).open(folder.join("running"))?;
        let has_company = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        file.unlock().and_then(|()| file.lock_shared())?;
        Ok((file, has_company))
    }

    fn spawn(&self) -> Result<ChildModel> {
        let mut command = distract_external::command(&self.model.words, &self.manifest.folder)?;
        command.envs(self.model.max_length.map(|length| ("DISTRACT_MAX_LENGTH", length.to_string())));
        let child = ChildModel::start(command, self.model.timeout)?;
        child.warnings().iter().for_each(|warning| self.progress.warn(&excerpt(warning, 1_000)));
        Ok(child)
    }

    fn with_classes(&self, model: Box<dyn Model>) -> Result<Box<dyn Model>> {
        with_classes(model, self.model.classes.as_deref())
    }

    /// All but the generation.
    fn inputs(&self, name: Value) -> Result<Inputs> {
        let watched = self.model.watch.iter().map(|path| Digest::of_file(path).context("model.watch"));
        Ok(Inputs::from([
            ("the model's command".into(), command_inputs(&self.model.words, &self.manifest.folder)?),
            ("the watched files".into(), json!(watched.collect::<Result<Vec<_>>>()?)),
            (NAME.into(), name),
        ]))
    }

    fn memory(&self, inputs: &Inputs) -> Result<Memory> {
        Ok(Memory { run: self.run.clone(), stem: Digest::of(&(inputs, self.model.max_length))?.short().into() })
    }

    fn identity_on_record(&self, name: Value) -> Result<Identity> {
        let inputs = self.inputs(name)?;
        let generation = match self.memory(&inputs)?.read() {
            Some(known) if known.files.changed(&self.model.words, &self.manifest.folder).is_empty() => known.generation,
            Some(_) => Some("the next".into()),
            None => last_inputs(self.run).and_then(|mut last| last.remove(GENERATION)),
        };
        Ok(self.identity(inputs, generation))
    }

    fn identity(&self, mut inputs: Inputs, generation: Option<Value>) -> Identity {
        let provenance = json!({ "command": self.model.words, "name": inputs[NAME] });
        inputs.extend(generation.map(|generation| (GENERATION.into(), generation)));
        Identity::new(inputs, provenance)
    }
}

/// A running command, whose writing is noted.
struct Noting {
    child: ChildModel,
    /// Dropped after the child has ended, since a log may be written only then.
    writes: Writes,
}

struct Writes {
    memory: Memory,
    words: Vec<String>,
    folder: PathBuf,
    at_start: Stamps,
    looked: Option<Instant>,
    _running: File,
}

impl Writes {
    fn note(&mut self) -> Result<()> {
        self.looked = Some(Instant::now());
        let alone = self.memory.lock()?;
        let Some(mut known) = self.memory.read() else { return Ok(()) };
        let is_news = known.files.note_writes(&self.words, &self.folder, &self.at_start);
        if is_news { self.memory.write(&alone, &known) } else { Ok(()) }
    }
}

impl Drop for Writes {
    fn drop(&mut self) {
        // If this fails, a log merely passes for a change.
        self.note().ok();
    }
}

impl Model for Noting {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        let answers = self.child.answer(queries)?;
        if self.writes.looked.is_none_or(|looked| looked.elapsed() >= LOOK_INTERVAL) {
            self.writes.note()?;
        }
        Ok(answers)
    }

    fn labels(&self) -> Labels {
        self.child.labels()
    }
}
