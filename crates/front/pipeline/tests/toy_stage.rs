//! A stage that the pipeline has never heard of: one implementation, and one line in the registry.

use std::fs;
use std::sync::Mutex;

use anyhow::Result;
use distract_core::{Answer, Model, Prediction, Query};
use distract_pipeline::{
    Backend, Identity, Manifest, ManifestError, Override, Registry, Reporter, Stages, State, execute, status,
};
use distract_stage::{Experiment, Outline, StageDefinition, Work};
use distract_store::{Folder, Part, Progress, Run, Shard, Stage, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

const TOY: Stage = Stage::new("toy");

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Settings {
    extra: u64,
    #[schemars(extend("x-affects-results" = false))]
    remark: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Length {
    bytes: u64,
}

impl Table for Length {
    const STAGE: Stage = TOY;
    const NAME: &'static str = "lengths";
}

/// Writes each sample's length, plus `toy.extra`.
struct Toy(Settings);

impl StageDefinition for Toy {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::TOKENIZE],
            tables: &[Length::NAME],
            splits: true,
            is_optional: true,
            ..Outline::new(TOY, "Measures samples")
        }
    }

    fn new(settings: Settings, _: &Experiment) -> Result<Self> {
        Ok(Self(settings))
    }

    fn run(&self, Work { job, .. }: Work<'_>) -> Result<()> {
        for shard in job.pending(|shard| self.is_done(job.out, shard)) {
            let (samples, _) = job.run.samples(shard)?;
            let lengths = samples.iter().map(|sample| Length { bytes: sample.code.len() as u64 + self.0.extra });
            job.out.write(shard, &lengths.collect::<Vec<_>>())?;
            job.progress.note(&format!("measured shard {}", shard.0));
        }
        Ok(())
    }

    fn is_done(&self, out: &Folder, shard: Shard) -> bool {
        out.count::<Length>(shard).is_some()
    }
}

fn registry() -> Registry {
    Registry::default().with::<Toy>()
}

/// A model that gives everything one answer, and is its own back end.
struct Constant;

impl Model for Constant {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        let prediction = Prediction { label: "yes".into(), score: 1.0, target_score: None };
        Ok(vec![Answer::Prediction(prediction); queries.len()])
    }
}

impl Backend for Constant {
    fn identify(&mut self, _: &Run, _: bool) -> Result<Option<Identity>> {
        Ok(Some(Identity::default()))
    }

    fn model(&mut self, _: &Run) -> Result<&mut dyn Model> {
        Ok(self)
    }
}

/// Keeps the toy's notes.
#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Progress for Notes {
    fn start(&self, _: u64, _: Option<u64>) {}
    fn advance(&self, _: u64) {}
    fn warn(&self, _: &str) {}
    fn note(&self, message: &str) {
        self.0.lock().unwrap().extend(message.strip_prefix("measured ").map(String::from));
    }
}

impl Reporter for Notes {
    fn up_to_date(&self, _: Stage) {}
    fn begin(&self, _: Stage, _: Option<&str>) {}
    fn end(&self) {}
}

/// Three samples of 6, 7 and 8 bytes, each in a shard of its own.
struct Study {
    folder: TempDir,
    run: Run,
}

impl Study {
    fn new(toy_section: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let records = ["int a;", "int ab;", "int abc;"].map(|code| format!("{}\n", json!({ "code": code })));
        fs::write(folder.path().join("data.jsonl"), records.concat()).unwrap();
        let manifest = format!("ingest = {{ path = 'data.jsonl', shard_size = 1 }}\nmodel.source = 'a'\n{toy_section}");
        fs::write(folder.path().join("study.toml"), manifest).unwrap();
        Self { run: Run::open(folder.path().join("run")).unwrap(), folder }
    }

    fn manifest(&self, settings: &[&str]) -> Result<Manifest, ManifestError> {
        let overrides: Vec<Override> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
        Manifest::load_with(registry(), &self.folder.path().join("study.toml"), &overrides)
    }

    /// The shards that the toy measured.
    fn execute(&self, stages: Stages, settings: &[&str]) -> Result<Vec<String>> {
        let notes = Notes::default();
        execute(&self.manifest(settings)?, &self.run, stages, &mut Constant, &notes)?;
        Ok(notes.0.into_inner().unwrap())
    }

    fn toy_state(&self, settings: &[&str]) -> Option<State> {
        let statuses = status(&self.manifest(settings).unwrap(), &self.run, &mut Constant).unwrap();
        statuses.into_iter().find(|status| status.stage == TOY).map(|status| status.state)
    }

    fn lengths(&self) -> Vec<u64> {
        self.run.folder(TOY).read_table::<Length>(Length::NAME).unwrap().iter().map(|row| row.bytes).collect()
    }
}

#[test]
fn it_has_a_status_that_follows_the_settings_that_affect_its_results() {
    let study = Study::new("[toy]\nextra = 10\n");
    assert_eq!(study.toy_state(&[]), Some(State::Missing));
    study.execute(Stages::Until(Stage::REPORT), &[]).unwrap();
    assert_eq!(study.lengths(), [16, 17, 18]);
    assert_eq!(study.toy_state(&["toy.remark=new"]), Some(State::UpToDate));
    assert_eq!(study.toy_state(&["toy.extra=1"]), Some(State::Stale));
    assert_eq!(study.toy_state(&["ingest.sample=2"]), Some(State::Waiting));
}

#[test]
fn it_depends_on_what_it_reads_and_on_nothing_else() {
    let study = Study::new("[toy]\n");
    study.execute(Stages::Until(TOY), &[]).unwrap();
    assert!(!study.run.has_finished(Stage::INFER));
    study.execute(Stages::Until(Stage::REPORT), &[]).unwrap();
    assert!(study.execute(Stages::Until(Stage::REPORT), &["reduce.limit=1"]).unwrap().is_empty());
    assert_eq!(study.toy_state(&["reduce.limit=2"]), Some(State::UpToDate));
    assert_eq!(study.toy_state(&["skip=['toy']"]), None);
}

#[test]
fn a_run_that_has_lost_one_of_its_files_is_not_whole() {
    let study = Study::new("[toy]\n");
    study.execute(Stages::Until(Stage::REPORT), &[]).unwrap();
    fs::remove_file(study.run.folder(TOY).path().join("lengths/part-000001.parquet")).unwrap();
    let error = study.run.check_whole(&[Stage::REPORT]).unwrap_err();
    assert!(error.to_string().contains("its toy stage has missing or damaged files"), "{error}");
}

#[test]
fn it_resumes_with_the_shards_that_are_missing() {
    let study = Study::new("[toy]\n");
    study.execute(Stages::Until(TOY), &[]).unwrap();
    fs::remove_file(study.run.folder(TOY).path().join("lengths/part-000001.parquet")).unwrap();
    assert_eq!(study.toy_state(&[]), Some(State::Partial));
    assert_eq!(study.execute(Stages::Until(TOY), &[]).unwrap(), ["shard 1"]);
    assert_eq!(study.lengths(), [6, 7, 8]);
}

#[test]
fn parts_share_it_and_the_last_finishes_it() {
    let study = Study::new("[toy]\n");
    study.execute(Stages::Until(Stage::TOKENIZE), &[]).unwrap();
    let part = |name: &str| study.execute(Stages::Only(TOY, name.parse::<Part>().unwrap()), &[]).unwrap();
    assert_eq!(part("2/2"), ["shard 1"]);
    assert_eq!(study.toy_state(&[]), Some(State::Partial));
    assert_eq!(part("1/2"), ["shard 0", "shard 2"]);
    assert_eq!(study.toy_state(&[]), Some(State::UpToDate));
}

#[test]
fn another_program_can_take_its_place_and_must_write_its_table() {
    let study = Study::new("[toy]\n");
    Folder::at(study.folder.path().join("prepared")).write(Shard(0), &[Length { bytes: 99 }]).unwrap();
    let copying = r#"toy.command=["sh", "-c", "cp -R prepared/. \"$DISTRACT_OUT\""]"#;
    assert!(study.execute(Stages::Until(TOY), &[copying]).unwrap().is_empty());
    assert_eq!(study.lengths(), [99]);
    let error = study.execute(Stages::Until(TOY), &["toy.command=['true']"]).unwrap_err();
    assert!(format!("{error:#}").contains("lengths holds no .parquet file"), "{error:#}");
}

#[test]
fn without_its_section_it_does_not_run_and_its_old_results_go() {
    let study = Study::new("[toy]\n");
    study.execute(Stages::Until(TOY), &[]).unwrap();
    assert_eq!(study.toy_state(&["toy=", "toy.extra="]), None);
    study.execute(Stages::Until(Stage::INFER), &["toy="]).unwrap();
    assert!(!study.run.folder(TOY).path().exists());
    let error = study.execute(Stages::Until(TOY), &["toy="]).unwrap_err();
    assert!(error.to_string().contains("add the line [toy]"), "{error}");
}

#[test]
fn a_mistake_in_its_section_or_its_name_gets_a_line_and_a_guess() {
    let error = |section: &str| Study::new(section).manifest(&[]).unwrap_err().to_string();
    assert!(error("[toy]\nextr = 1\n").contains("line 4: unknown key \"toy.extr\"; did you mean \"extra\"?"));
    assert!(error("[toys]\n").contains("line 3: unknown key \"toys\"; did you mean \"toy\"?"));
    assert!(error("[toy]\ncommand = 'a b'\n").contains("line 4: toy.command cannot be \"a b\"; it must be a list"));
}

#[test]
fn a_folder_of_its_name_that_is_the_users_own_is_left_alone() {
    let study = Study::new("[toy]\n");
    study.run.folder(TOY).write_text("precious.txt", "mine").unwrap();
    let error = study.execute(Stages::Until(TOY), &[]).unwrap_err();
    assert!(error.to_string().contains("is not a run's folder"), "{error}");
}

#[test]
fn a_users_folder_of_its_name_is_left_alone_when_it_is_added_to_a_run() {
    let study = Study::new("[toy]\n");
    study.execute(Stages::Until(Stage::REPORT), &["toy="]).unwrap();
    study.run.folder(TOY).write_text("precious.txt", "mine").unwrap();
    let error = study.execute(Stages::Until(Stage::REPORT), &[]).unwrap_err();
    assert!(error.to_string().contains("holds files that no run wrote"), "{error}");
    assert!(study.run.folder(TOY).path().join("precious.txt").exists());
}
