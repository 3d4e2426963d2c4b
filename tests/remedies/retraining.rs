//! The scripts that train a model on a remedy's output, and judge the result.

use std::path::Path;

use distract_core::Sample;
use distract_findings::interventions::Finding;
use distract_store::{Predicted, Run, Table};
use serde_json::json;

use super::rewrite;
use crate::checkpoints::copy_of;
use crate::support::{Output, Project, data, repository};

#[test]
#[ignore = "needs the Python packages"]
fn retraining_brings_the_answers_about_rewritten_programs_nearer_to_the_originals() {
    let project = copy_of("roberta");
    // Dropout moves this random model's answers further than its programs do, and would leave nothing to learn.
    let config = std::fs::read_to_string(project.path("model/config.json")).unwrap();
    project.write("model/config.json", config.replace("dropout_prob\": 0.1", "dropout_prob\": 0.0"));
    rewrite(&project, "normalise", "normalised.jsonl", &[]).succeeds();
    let mut retrain = project.program("python3");
    retrain.args([&repository("scripts/remedies/retrain.py"), "methods.jsonl", "normalised.jsonl", "--to=remedied"]);
    retrain.args(["--model=model", "--steps=200", "--learning-rate=1e-3"]);
    assert_eq!(Output::of(&mut retrain).logs("give --query").code, Some(1));
    Output::of(retrain.arg("--query=query")).succeeds();

    let predictions = |settings: &[&str]| {
        project.run(&[settings, &["--until=infer"]].concat()).succeeds();
        project.table::<Predicted>()
    };
    let wanted = predictions(&[]);
    let distance = |settings: &[&str]| {
        let gap = |(own, wanted): (Predicted, &Predicted)| {
            let score = if own.label == wanted.label { own.score? } else { 1.0 - own.score? };
            Some((score - wanted.score?).abs())
        };
        predictions(settings).into_iter().zip(&wanted).filter_map(gap).sum::<f64>()
    };
    let before = distance(&["ingest.path=normalised.jsonl"]);
    let after = distance(&["ingest.path=normalised.jsonl", "model.source=./remedied"]);
    assert!(after < before / 4.0, "{after} is not under a quarter of {before}");
}

#[test]
#[ignore = "needs DISTRACT_DATA and the Python packages"]
fn retraining_the_built_in_cnn_weakens_a_dead_statement_and_keeps_its_other_answers() {
    let project = Project::new(&format!(
        "[ingest]\nformat = 'sbabi'\npath = {}\nsplit = 'test'\nsample = 200\n[model]\nsource = 'builtin:vuln-cnn'\n",
        json!(data("sbabi/sbabi.tar.gz")),
    ));
    let vulnerable = |settings: &[&str]| -> Vec<f64> {
        project.run(&[settings, &["--until=infer"]].concat()).succeeds();
        let probability =
            |it: Predicted| if it.label.unwrap() == "1" { it.score.unwrap() } else { 1.0 - it.score.unwrap() };
        project.table::<Predicted>().into_iter().map(probability).collect()
    };
    let wanted = vulnerable(&[]);
    let samples = project.table::<Sample>();
    for (name, start) in [("plain.jsonl", "{"), ("edited.jsonl", "{ if (0) 99;")] {
        let record =
            |it: &Sample| json!({ "id": it.sample_id, "code": it.code.replacen('{', start, 1), "language": "c" });
        project.write(name, samples.iter().map(|sample| format!("{}\n", record(sample))).collect::<String>());
    }
    let mut retrain = project.program("python3");
    retrain.env("DISTRACT_EXAMPLES", Path::new(env!("CARGO_BIN_EXE_distract")).with_file_name("examples"));
    retrain.args([&repository("scripts/remedies/retrain.py"), "plain.jsonl", "edited.jsonl", "--to=remedied"]);
    Output::of(retrain.args(["--model=builtin:vuln-cnn", "--steps=200", "--learning-rate=3e-4"])).succeeds();

    let ids: Vec<&str> = samples.iter().map(|sample| sample.sample_id.as_str()).collect();
    let distance = |dataset: &str, model: &str| {
        let [dataset, model] = [format!("ingest.path={dataset}"), format!("model.source={model}")];
        let given = vulnerable(&[&dataset, &model, "ingest.format=", "ingest.split=", "ingest.sample="]);
        let wanted_of = |sample: Sample| wanted[ids.iter().position(|id| *id == sample.sample_id).unwrap()];
        let wanted = project.table::<Sample>().into_iter().map(wanted_of);
        given.iter().zip(wanted).map(|(given, wanted)| (given - wanted).abs()).sum::<f64>()
    };
    let before = distance("edited.jsonl", "builtin:vuln-cnn");
    for dataset in ["edited.jsonl", "plain.jsonl"] {
        let after = distance(dataset, "./remedied");
        assert!(after < before / 2.0, "{dataset}: {after} is not under half of {before}");
    }
}

#[test]
#[ignore = "needs DISTRACT_DATA and the Python packages"]
fn the_study_judges_every_arm_and_untrained_ones_answer_as_the_original() {
    let models = data("../models/compressor/defect");
    let project = Project::new(&format!(
        "[ingest]\npath = {}\nsample = 150\nfields = {{ id = 'idx', code = 'func', label = 'target', group = 'commit_id' }}\n\
         [tokenize]\nlanguage = 'c'\n[model]\npreset = 'compressor-defect'\nsource = {}\ntokenizer = {}\n\
         [reduce]\nlimit = 1\nmax_model_calls = 5\n[intervene]\ntokens = 0\nalso = ['H264Context']\n",
        json!(data("devign/test.jsonl.gz")),
        json!(format!("{models}/model.bin")),
        json!(format!("{models}/BPE_1000.json")),
    ));
    let mut study = project.program("python3");
    study.args([&repository("scripts/remedies/study.py"), "study.toml", "--seeds=1", "--steps=0"]);
    let stdout = Output::of(study.args(["--distract", env!("CARGO_BIN_EXE_distract")])).succeeds().stdout;
    let row = |arm: &str| -> Vec<&str> {
        let line =
            stdout.lines().find(|line| line.starts_with(&format!("| {arm} |"))).unwrap_or_else(|| panic!("{stdout}"));
        line.split('|').map(|cell| cell.trim().split(' ').next().unwrap()).skip(2).collect()
    };
    // After no step at all, the weights have only been through PyTorch and back.
    for trained in ["train: no edits", "train: random tokens", "train: findings"] {
        assert_eq!((row(trained)[1], &row(trained)[2..]), ("+0.0", &row("none")[2..]), "{stdout}");
    }
    assert_eq!(row("normalise, and train on that"), row("normalise"));
    let flips_by_comments = |arm: &str| row(arm)[6].parse::<u32>().unwrap();
    assert!(flips_by_comments("normalise") == 0 && flips_by_comments("none") > 0, "{stdout}");

    // An inserted local may be in reach of a macro, and stay. One that could be renamed can always be renamed back.
    let shift_by_renaming = |arm: &str| {
        let run = Run::open(project.path(&format!("runs/remedies/study/runs/{arm}-0"))).unwrap();
        let findings: Vec<Finding> = run.folder(Finding::STAGE).read_table(Finding::NAME).unwrap();
        findings.iter().find(|it| it.token == "H264Context" && it.edit.to_string() == "rename").unwrap().shift
    };
    assert!(shift_by_renaming("neutralise") < shift_by_renaming("none") / 2.0);
}
