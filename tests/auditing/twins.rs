//! A function and its fix, in one record or in two.

use distract_core::Sample;
use distract_findings::audit::{Twins, WorstCase};
use serde_json::{Value, json};

use super::study::records;
use crate::support::{Project, mock};

const AUDIT: &str = "[tokenize]\nlanguage = 'java'\n[audit]\nfamilies = ['layout']\nbudget = 1\n";

/// The mock says "yes" to code with `zebra`. A fix is another method altogether, so only its record ties the two.
fn functions() -> impl Iterator<Item = (usize, String, String)> {
    let code = |seed| records(seed, 24).into_iter().map(|it| it["code"].as_str().unwrap().replace("zebra", "okapi"));
    let with_zebra =
        |code: String, is_held: bool| if is_held { code.replace("return", "int zebra; return") } else { code };
    let pair = move |(id, (before, after))| (id, with_zebra(before, id % 2 == 0), with_zebra(after, id % 3 == 0));
    code(0).zip(code(1)).enumerate().map(pair)
}

fn project(records: &[Value], ingest: &str) -> Project {
    Project::with_records(records, &format!("{ingest}\n{AUDIT}{}", mock("--needs zebra")))
}

/// Both are right for 8 of the 24, and both get one label in 12.
fn assert_twins(project: &Project) {
    project.run(&["skip=['reduce']"]).succeeds();
    let summary = project.json("audit/summary.json");
    assert_eq!(
        [&summary["twins"], &summary["twins_alike"], &summary["twin_accuracy"]],
        [&json!(24), &json!(12), &json!(8.0 / 24.0)]
    );
    let programs = project.table::<WorstCase>();
    let is_held_out = |id: &str| programs.iter().any(|row| row.sample_id == id);
    assert!(project.table::<Twins>().iter().all(|row| is_held_out(&row.sample_id) == is_held_out(&row.twin_id)));
}

fn assert_drawn_together(project: &Project, records: usize) {
    project.command("ingest", &[&format!("ingest.sample={records}")]).output().unwrap();
    let samples = project.table::<Sample>();
    assert!(
        samples.len() == 6 && samples.iter().all(|one| samples.iter().filter(|it| it.pair == one.pair).count() == 2)
    );
}

#[test]
fn a_column_of_twins_gives_each_a_sample_with_the_other_label() {
    let all: Vec<Value> = functions().map(|(_, before, after)| json!({ "code": before, "after": after })).collect();
    let project = project(&all, "fields = { twin = 'after' }");
    assert_twins(&project);
    let samples = project.table::<Sample>();
    assert_eq!([&samples[0].sample_id, &samples[1].sample_id], ["data.jsonl:1", "data.jsonl:1-twin"]);
    assert_drawn_together(&project, 3);
    project.run(&["ingest.fields.twin=fix"]).fails(1, &["no column \"fix\"", "ingest.fields.twin"]);
}

#[test]
fn labels_that_are_words_must_be_listed() {
    let record = |(id, before, after)| match id % 5 {
        0 => json!({ "code": after, "label": "no", "other": before }),
        _ => json!({ "code": before, "label": "yes", "other": after }),
    };
    let all: Vec<Value> = functions().map(record).collect();
    project(&all, "fields = { twin = 'other' }").run(&[]).fails(1, &["set ingest.twin_labels = [\"no\""]);
    assert_twins(&project(&all, "fields = { twin = 'other' }\ntwin_labels = ['yes', 'no']"));
}

#[test]
fn records_are_twins_by_a_column_only_if_it_is_named() {
    let record = |pair, code, label| json!({ "pair": pair, "code": code, "label": label });
    let (before, after): (Vec<_>, Vec<_>) =
        functions().map(|(id, old, new)| (record(id, old, 1), record(id, new, 0))).unzip();
    let project = project(&[before, after].concat(), "fields = { pair = 'pair' }");
    assert_twins(&project);
    assert_drawn_together(&project, 6);
    project.run(&["skip=['reduce']", "ingest.fields.pair="]).succeeds();
    assert!(project.json("audit/summary.json")["twin_accuracy"].is_null());
}
