use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use distract_store::{Run, Step, Table};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A path in the repository.
pub(crate) fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A path in the public data.
pub(crate) fn data(path: &str) -> String {
    let root = std::env::var_os("DISTRACT_DATA").expect("DISTRACT_DATA is not set");
    std::path::absolute(root).unwrap().join(path).display().to_string()
}

/// The `[model]` section for `scripts/testing/mock_model.py`.
pub(crate) fn mock(arguments: &str) -> String {
    let script = repository("scripts/testing/mock_model.py");
    let words: Vec<&str> = ["python3", &script].into_iter().chain(arguments.split_whitespace()).collect();
    format!("[model]\ncommand = {}\n", json!(words))
}

/// The `[model]` section for one of the tiny checkpoints.
pub(crate) fn fixture(name: &str) -> String {
    format!("[model]\nsource = {}\n", json!(repository(&format!("crates/backends/models/fixtures/{name}"))))
}

/// A scratch folder with a manifest, `study.toml`, whose run goes to `runs/study`.
pub(crate) struct Project {
    folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn new(manifest: &str) -> Self {
        let project = Self { folder: TempDir::new().unwrap() };
        project.write("study.toml", manifest);
        project
    }

    /// Over a copy of our own Java methods, in shards of 8. `rest` is the rest of the manifest.
    pub(crate) fn with_methods(rest: &str) -> Self {
        let project = Self::new(&format!("[ingest]\npath = \"methods.jsonl\"\nshard_size = 8\n{rest}"));
        fs::copy(repository("datasets/java_methods.jsonl"), project.path("methods.jsonl")).unwrap();
        project
    }

    /// Over these records.
    pub(crate) fn with_records(records: &[Value], rest: &str) -> Self {
        let project = Self::new(&format!("[ingest]\npath = \"data.jsonl\"\n{rest}"));
        project.write("data.jsonl", records.iter().map(|record| format!("{record}\n")).collect::<String>());
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        // PyTorch's idle threads would otherwise spin, and starve the tests beside them.
        command.env("OMP_WAIT_POLICY", "PASSIVE");
        command
            .current_dir(self.folder.path())
            .env("MOCK_LOG", self.path("mock.log"))
            .env("MOCK_RUN", self.path("runs/study"))
            .env("XDG_DATA_HOME", self.path("home"))
            .env("DISTRACT_CACHE", self.path("cache"));
        command
    }

    pub(crate) fn distract(&self, arguments: &[&str]) -> Output {
        Output::of(self.program(env!("CARGO_BIN_EXE_distract")).args(arguments))
    }

    /// `distract SUBCOMMAND study.toml`, with each of `settings` as a `--set`, or as it is if it starts with a dash.
    pub(crate) fn command(&self, subcommand: &str, settings: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_distract"));
        let argument =
            |setting: &&str| if setting.starts_with('-') { (*setting).into() } else { format!("--set={setting}") };
        command.args([subcommand, "study.toml"]).args(settings.iter().map(argument));
        command
    }

    /// Starts the command with a mock that hangs in its first answer, and waits until it has been asked.
    pub(crate) fn hanging(&self, subcommand: &str, settings: &[&str]) -> Child {
        self.take_log();
        let mut command = self.command(subcommand, settings);
        let child = command.env("MOCK_FAULT", "hang").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| fs::read_to_string(self.path("mock.log")).unwrap().contains("code"));
        child
    }

    pub(crate) fn run(&self, settings: &[&str]) -> Output {
        Output::of(&mut self.command("run", settings))
    }

    /// The stages that are not up to date.
    pub(crate) fn pending(&self, settings: &[&str]) -> Vec<String> {
        let output = Output::of(self.command("status", settings).arg("--json")).succeeds();
        let status: Value = serde_json::from_str(&output.stdout).unwrap();
        let stages = status["stages"].as_array().unwrap().iter().filter(|stage| stage["up_to_date"] == false);
        stages.map(|stage| stage["stage"].as_str().unwrap().into()).collect()
    }

    pub(crate) fn table<T: Table>(&self) -> Vec<T> {
        Run::open(self.path("runs/study")).unwrap().folder(T::STAGE).read_table(T::NAME).unwrap()
    }

    pub(crate) fn traces(&self) -> BTreeMap<String, Vec<Step>> {
        let mut traces: BTreeMap<String, Vec<Step>> = BTreeMap::new();
        for step in self.table::<Step>() {
            traces.entry(step.sample_id.clone()).or_default().push(step);
        }
        traces
    }

    /// A JSON file of the run.
    pub(crate) fn json(&self, name: &str) -> Value {
        read_json(self.path("runs/study").join(name))
    }

    /// The bytes of every table file, by its path in the run.
    pub(crate) fn table_files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut found = files(&self.path("runs/study"));
        found
            .retain(|name, _| !name.starts_with('.') && (name.ends_with(".parquet") || name.ends_with("summary.json")));
        found
    }

    /// What the mock has logged since this was last called.
    pub(crate) fn take_log(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.path("mock.log")).unwrap_or_default();
        self.write("mock.log", "");
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The queries that the mock has been asked since this was last called.
    pub(crate) fn take_queries(&self) -> Vec<Value> {
        self.take_log().into_iter().filter(|entry| entry["code"].is_string()).collect()
    }
}

/// Everything under a folder, by its path from there.
pub(crate) fn files(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                let name = path.strip_prefix(root).unwrap().display().to_string();
                found.insert(name, fs::read(&path).unwrap());
            }
        }
    }
    found
}

/// Waits for something that another process is about to do.
#[track_caller]
pub(crate) fn wait_until(happened: impl Fn() -> bool) {
    for _ in 0..12_000 {
        if happened() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

pub(crate) fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    /// Ends with this code and exactly one error, which has all these parts.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, parts: &[&str]) -> Self {
        let error = self.stderr.split_once("error: ").map_or("", |(_, error)| error);
        assert!(parts.iter().all(|part| error.contains(part)), "expected {parts:?} in: {}", self.stderr);
        assert_eq!(self.stderr.lines().filter(|line| line.starts_with("error: ")).count(), 1, "{}", self.stderr);
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn logs(self, part: &str) -> Self {
        assert!(self.stderr.contains(part), "expected {part:?} in: {}", self.stderr);
        self
    }
}

/// The same steps in the same tests, with scores within 1e-4.
#[track_caller]
pub(crate) fn assert_same_traces(ours: &[Step], theirs: &[Step]) {
    assert!(!ours.is_empty());
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert!((ours.score - theirs.score).abs() <= 1e-4, "{ours:?} {theirs:?}");
        assert_eq!(*ours, Step { score: ours.score, ..theirs.clone() });
    }
}
