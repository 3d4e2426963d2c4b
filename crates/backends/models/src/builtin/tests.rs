//! The shipped models against their PyTorch definitions. `scripts/train/fixtures.py` records the expected answers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use distract_core::{Answer, Dtype, Model, ModelDescription, ModelSettings, Prediction, Query, Scheme, UnitIndex, ask};
use distract_syntax::{Language, Program, variables};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::parity::plain_engine;
use crate::{Builtin, builtin_defaults};

const NAMES: [&str; 6] = ["vuln-rnn", "vuln-cnn", "code2vec", "code2seq", "varmisuse-rnn", "varmisuse-transformer"];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Record {
    id: String,
    code: String,
    tokens: Vec<String>,
    candidates: Vec<UnitIndex>,
    name: Option<String>,
    label: String,
    target: Option<String>,
}

/// In a fixture, a list of two.
#[derive(Deserialize)]
struct PytorchAnswer {
    label: String,
    score: f64,
}

#[derive(Deserialize)]
struct Fixture {
    figures: BTreeMap<String, f64>,
    written: BTreeMap<String, PytorchAnswer>,
    evaluation: BTreeMap<String, PytorchAnswer>,
}

fn in_crate(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn fixture<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&fs::read(in_crate(format!("fixtures/builtin/{name}.json"))).unwrap()).unwrap()
}

fn language(name: &str) -> &'static str {
    builtin_defaults(&format!("builtin:{name}")).unwrap().language
}

fn written(name: &str) -> Vec<Record> {
    fixture::<BTreeMap<String, Vec<Record>>>("samples").remove(language(name)).unwrap()
}

fn builtin(source: &str, softmax_top: usize) -> anyhow::Result<Builtin> {
    let settings =
        ModelSettings { source: Some(source.into()), softmax_top: softmax_top.try_into().ok(), ..Default::default() };
    let ModelDescription::Builtin(model) = settings.describe()? else { panic!("it is no built-in architecture") };
    Builtin::of(&model)
}

fn load(source: &str, softmax_top: usize) -> anyhow::Result<Box<dyn Model>> {
    builtin(source, softmax_top)?.load()
}

fn shipped(name: &str) -> Box<dyn Model> {
    load(&format!("builtin:{name}"), 0).unwrap()
}

fn answers(model: &mut dyn Model, records: &[Record]) -> Vec<Answer> {
    let codes: Vec<String> = records
        .iter()
        .map(|each| if each.code.is_empty() { each.tokens.join(" ") } else { each.code.clone() })
        .collect();
    let all: Vec<UnitIndex> = (0..10_000).collect();
    let queries = records.iter().zip(&codes).map(|(record, code)| Query {
        code,
        units: record.tokens.iter().map(String::as_str).collect(),
        kept: &all[..record.tokens.len()],
        candidates: &record.candidates,
        name: record.name.as_deref(),
        target: record.target.as_deref(),
        ..Query::default()
    });
    ask(model, &queries.collect::<Vec<_>>()).unwrap()
}

fn predict(model: &mut dyn Model, record: &Record) -> Prediction {
    match answers(model, std::slice::from_ref(record)).remove(0) {
        Answer::Prediction(prediction) => prediction,
        refusal => panic!("{}: {refusal:?}", record.id),
    }
}

/// With both forms of the ops.
fn assert_parity(name: &str, records: &[Record], expected: &BTreeMap<String, PytorchAnswer>) {
    let plain = builtin(&format!("builtin:{name}"), 0).unwrap().load_on(plain_engine(Dtype::F32)).unwrap();
    let mut largest = 0f64;
    assert!(!expected.is_empty());
    for mut model in [shipped(name), plain] {
        for (id, PytorchAnswer { label, score }) in expected {
            let prediction = predict(&mut *model, records.iter().find(|record| record.id == *id).unwrap());
            assert_eq!(prediction.label, *label, "{name} on {id}");
            largest = largest.max((prediction.score - score).abs());
        }
    }
    println!("{name}: {} samples, largest difference from PyTorch {largest:.1e}", expected.len());
    assert!(largest <= 1e-4, "{name} differs by {largest}");
}

#[test]
fn each_model_answers_as_pytorch_does() {
    for name in NAMES {
        assert_parity(name, &written(name), &fixture::<Fixture>(name).written);
    }
}

#[test]
fn a_score_does_not_depend_on_batch_or_threads() {
    for name in NAMES {
        let records = written(name);
        let alone: Vec<Answer> =
            records.iter().map(|record| Answer::Prediction(predict(&mut *shipped(name), record))).collect();
        let many: Vec<Record> = records.iter().cycle().take(records.len() * 13).cloned().collect();
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let batched = pool.install(|| answers(&mut *shipped(name), &many));
            assert!(batched.chunks(records.len()).all(|each| each == alone), "{name} on {threads} threads");
        }
    }
}

#[test]
fn a_target_gets_its_own_probability() {
    for (name, other) in NAMES.into_iter().zip(["1", "1", "toString", "toString", "0", "0"]) {
        let mut model = shipped(name);
        let mut record = written(name).remove(0);
        let own = predict(&mut *model, &record);
        assert_ne!(own.label, other, "{name}");
        record.target = Some(own.label);
        assert_eq!(predict(&mut *model, &record).target_score, Some(own.score), "{name}");
        record.target = Some(other.into());
        let score = predict(&mut *model, &record).target_score.unwrap();
        assert!(0.0 < score && score < own.score, "{name}: {score}");
    }
}

#[test]
fn a_softmax_over_the_top_logits_raises_the_score_and_keeps_the_label() {
    let record = written("code2vec").remove(2);
    let [all, ten, one] = [0, 10, 1].map(|top| predict(&mut *load("builtin:code2vec", top).unwrap(), &record));
    assert!(all.label == ten.label && all.score < ten.score && ten.score < 1.0 && one.score == 1.0);
}

#[test]
fn a_naming_model_reads_only_one_method_of_the_original_name_and_never_sees_that_name() {
    let method = |code: &str, name: &str| Record { code: code.into(), name: Some(name.into()), ..Record::default() };
    for name in ["code2vec", "code2seq"] {
        let mut model = shipped(name);
        for code in ["int g() { return x; }", "int f() { return x; } int f() { return y; }", "int f;", "int f() {"] {
            assert!(matches!(answers(&mut *model, &[method(code, "f")])[0], Answer::Invalid { .. }), "{name}: {code}");
        }
        let [short, telling] = ["f", "hashCode"].map(|own| method(&format!("int {own}() {{ return x; }}"), own));
        assert_eq!(predict(&mut *model, &short), predict(&mut *model, &telling));
    }
}

#[test]
fn plain_python_in_any_units_is_read_as_its_great_tokens() {
    let code = "def pick(self, key, **options):  # by key\n    if key not in self._table:\n\n        return options\n    \
                return key._table[\n  key] is not None\n";
    for name in ["varmisuse-rnn", "varmisuse-transformer"] {
        let mut model = shipped(name);
        let given = written(name).remove(2);
        let expected = predict(&mut *model, &given);
        let (location, repair) = expected.label.split_once(':').unwrap();
        for scheme in [Scheme::Token, Scheme::Letters, Scheme::Char] {
            let program = Program::split(Language::named("python").unwrap(), scheme, code).unwrap();
            let tokens: Vec<String> = program.units().iter().map(|unit| unit.text.clone()).collect();
            for candidates in [variables(&program), Vec::new()] {
                let record = Record { code: code.into(), tokens: tokens.clone(), candidates, ..Record::default() };
                let found = predict(&mut *model, &record);
                let (unit, variable) = found.label.split_once(':').unwrap();
                assert_eq!((found.score, variable), (expected.score, repair), "{name}, {scheme}");
                let start = program.units()[unit.parse::<usize>().unwrap()].start as usize;
                assert!(code[start..].starts_with(&given.tokens[location.parse::<usize>().unwrap()]));
            }
        }
    }
}

#[test]
fn a_folder_loads_like_the_shipped_weights_and_its_config_is_checked() {
    let folder = tempfile::tempdir().unwrap();
    for file in in_crate("weights/varmisuse-rnn").read_dir().unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let source = folder.path().to_str().unwrap();
    let records = written("varmisuse-rnn");
    assert_eq!(answers(&mut *load(source, 0).unwrap(), &records), answers(&mut *shipped("varmisuse-rnn"), &records));
    let config: Value = serde_json::from_slice(&fs::read(folder.path().join("config.json")).unwrap()).unwrap();
    for (size, value, message) in [("layers", 1, "no use for"), ("layers", 3, "lack"), ("hidden", 10, "shape")] {
        let mut changed = config.clone();
        changed["sizes"][size] = json!(value);
        fs::write(folder.path().join("config.json"), changed.to_string()).unwrap();
        let error = format!("{:#}", load(source, 0).err().unwrap());
        assert!(error.contains(message), "{error}");
    }
    assert!(load("builtin:code2vex", 0).err().unwrap().to_string().contains("known: vuln-rnn"));
}

#[test]
fn a_converted_code2vec_checkpoint_answers_as_tensorflow_does() {
    let expected: Vec<(Record, f64)> = fixture("converted/expected");
    let mut model = load(in_crate("fixtures/builtin/converted").to_str().unwrap(), 0).unwrap();
    for (record, score) in expected {
        let prediction = predict(&mut *model, &record);
        assert!(prediction.label == record.label && (prediction.score - score).abs() < 1e-4, "{prediction:?}");
    }
}

fn gzipped(path: &Path) -> BufReader<MultiGzDecoder<File>> {
    BufReader::new(MultiGzDecoder::new(File::open(path).unwrap()))
}

fn evaluation(language: &str) -> Vec<Record> {
    let data = PathBuf::from(std::env::var_os("DISTRACT_DATA").expect("DISTRACT_DATA is not set"));
    let mut records = Vec::new();
    match language {
        "c" => {
            for entry in tar::Archive::new(gzipped(&data.join("sbabi/sbabi.tar.gz"))).entries().unwrap() {
                let mut entry = entry.unwrap();
                let mut code = String::new();
                let path = entry.path().unwrap().to_str().unwrap().to_owned();
                if let Some(id) = path.strip_prefix("sbabi/test/src/").filter(|name| name.ends_with(".c")) {
                    entry.read_to_string(&mut code).unwrap();
                    let label = u8::from(code.contains("_UNSAFE")).to_string();
                    let lines: Vec<&str> = code.lines().filter_map(|line| line.split("//").next()).collect();
                    records.push(Record { id: id.into(), code: lines.join("\n"), label, ..Record::default() });
                }
            }
        }
        "java" => {
            let lines = gzipped(&data.join("java-large/methods.jsonl.gz")).lines();
            records.extend(lines.map(|line| serde_json::from_str::<Record>(&line.unwrap()).unwrap()));
        }
        _ => {
            for file in data.join("great").read_dir().unwrap().map(Result::unwrap) {
                for (line, number) in gzipped(&file.path()).lines().zip(1..) {
                    let great: Value = serde_json::from_str(&line.unwrap()).unwrap();
                    let indices = |key: &str| great[key].as_array().unwrap().iter().filter_map(Value::as_u64);
                    let tokens: Vec<String> = Deserialize::deserialize(&great["source_tokens"]).unwrap();
                    let repair = indices("repair_targets").next().map(|target| format!(":{}", tokens[target as usize]));
                    records.push(Record {
                        id: format!("{}:{number}", file.file_name().display()),
                        label: format!("{}{}", great["error_location"], repair.unwrap_or_default()),
                        candidates: indices("repair_candidates").map(|index| index as UnitIndex).collect(),
                        tokens,
                        ..Record::default()
                    });
                }
            }
        }
    }
    records
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn on_the_evaluation_data_each_model_has_pytorchs_scores_and_accuracy() {
    for name in NAMES {
        let records = evaluation(language(name));
        let fixture = fixture::<Fixture>(name);
        assert_parity(name, &records, &fixture.evaluation);
        let answers = answers(&mut *shipped(name), &records);
        let accuracy = |counts: fn(&str) -> bool| {
            let counted: Vec<_> = records.iter().zip(&answers).filter(|(record, _)| counts(&record.label)).collect();
            let right = counted
                .iter()
                .filter(|(record, answer)| matches!(answer, Answer::Prediction(own) if own.label == record.label));
            right.count() as f64 / counted.len() as f64
        };
        let (figure, measured) = match language(name) {
            "c" => ("balanced accuracy", (accuracy(|label| label == "0") + accuracy(|label| label == "1")) / 2.0),
            "java" => ("exact name", accuracy(|_| true)),
            _ => ("location and repair", accuracy(|label| label != "0")),
        };
        println!("{name}: {figure} {measured:.4} on {} samples", records.len());
        assert!((measured - fixture.figures[figure]).abs() < 0.003, "PyTorch has {:?}", fixture.figures);
    }
}
