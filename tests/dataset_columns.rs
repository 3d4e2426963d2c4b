//! How a dataset's columns become our fields, and what happens to the others.

use distract_store::{ColumnValue, Run};
use serde_json::json;

use crate::datasets::{ids, ingest, project};
use crate::support::{Project, mock};

/// Each row of the `columns` table, as `sample column=value`.
pub(crate) fn other_values(project: &Project) -> Vec<String> {
    let rows = project.table::<ColumnValue>();
    rows.iter().map(|row| format!("{} {}={}", row.sample_id, row.column, row.value)).collect()
}

#[test]
fn other_columns_are_kept_from_csv_and_json_alike() {
    let csv = ",idx,Func,project,cwe,fixed\n0,a,int a;,qemu,787.0,true\n1,b,int b;, FFmpeg ,,false\n";
    let json = json!([
        {"idx": "a", "Func": "int a;", "project": "qemu", "cwe": 787.0, "fixed": true},
        {"idx": "b", "Func": "int b;", "project": "FFmpeg", "cwe": null, "fixed": false},
    ]);
    for (name, contents) in [("a.csv", csv.to_owned()), ("a.json", json.to_string())] {
        let project = project(&[(name, contents.as_bytes())]);
        ingest(&project, &["ingest.fields={id='idx', code='func', group='project'}"]);
        let expected = ["a project=qemu", "a cwe=787", "a fixed=true", "b project=FFmpeg", "b fixed=false"];
        assert_eq!(other_values(&project), expected, "{name}");
        assert_eq!(project.json("ingest/report.json")["columns"], json!(["cwe", "fixed", "project"]));
    }
}

#[test]
fn a_version_is_not_taken_for_a_whole_number() {
    let project = project(&[("a.csv", b"id,code,version\na,x,1.0\nb,y,1.10\n")]);
    ingest(&project, &["ingest.shard_size=1"]);
    assert_eq!(other_values(&project), ["a version=1.0", "b version=1.10"]);
}

#[test]
fn a_column_with_one_unfit_value_is_left_out_of_every_shard_and_named() {
    let records = [
        json!({"id": "a", "code": "a", "after": "a;", "note": "short"}),
        json!({"id": "b", "code": "b", "path": "é".repeat(500), "lines": [1]}),
        json!({"id": "c", "code": "c"}),
        json!({"id": "d", "code": "d", "after": "d;\ne;", "note": "x".repeat(501), "meta": {"a": 1}}),
    ];
    let project = Project::with_records(&records, &mock(""));
    ingest(&project, &["ingest.shard_size=1"]);
    assert_eq!(other_values(&project), [format!("b path={}", "é".repeat(500))]);
    let run = Run::open(project.path("runs/study")).unwrap();
    let rows: Vec<_> = run.shards().into_iter().map(|shard| run.read::<ColumnValue>(shard).unwrap().len()).collect();
    assert_eq!(rows, [0, 1, 0, 0]);
    assert_eq!(project.json("ingest/report.json")["columns_left_out"], json!(["after", "lines", "meta", "note"]));
}

#[test]
fn a_dataset_with_no_column_to_keep_has_no_table_of_them() {
    let plain = [json!({"code": "a", "label": 1, "group": "g"})];
    let all_unfit = [json!({"code": "a", "after": "a"}), json!({"code": "b", "after": "b\nc"})];
    for records in [&plain[..], &all_unfit] {
        let project = Project::with_records(records, &mock(""));
        ingest(&project, &["ingest.shard_size=1"]);
        assert!(!project.path("runs/study/ingest/columns").exists());
        assert!(project.json("ingest/report.json").get("columns").is_none());
    }
}

#[test]
fn codesearchnet_keeps_its_short_fields() {
    let record = json!({
        "url": "u", "repo": "a/b", "code": "int f;", "original_string": "int\nf;", "code_tokens": ["f"],
        "docstring_tokens": ["A"], "language": "java", "partition": "test",
    });
    let project = Project::with_records(&[record], &mock(""));
    ingest(&project, &[]);
    assert_eq!(other_values(&project), ["u repo=a/b", "u partition=test"]);
}

#[test]
fn an_id_is_made_of_several_columns_unless_one_has_that_very_name() {
    let template = "ingest.fields.id='{id1}-{id2}'";
    let project = project(&[("a.csv", b"ID1,id2,code\n1,2,a\n1,3,b\n")]);
    assert_eq!(ids(&ingest(&project, &[template])), ["1-2", "1-3"]);
    assert_eq!(other_values(&project)[..2], ["1-2 ID1=1", "1-2 id2=2"]);
    project.run(&["ingest.fields.id='{id1}-{id3}'"]).fails(1, &["no column \"id3\"", "ingest.fields.id"]);
    project.write("a.csv", "id1,id2,code\n1,,a\n");
    project.run(&[template]).fails(1, &["line 2", "\"id2\" is empty"]);
    project.write("a.csv", "id1,id2,{id1}-{id2},code\n1,2,own,a\n");
    assert_eq!(ids(&ingest(&project, &[template])), ["own"]);
}

#[test]
fn a_column_that_only_shares_a_fields_name_is_an_ordinary_one() {
    let project = Project::with_records(&[json!({"id": "a", "code": "a", "tokens": 9, "pinned": true})], &mock(""));
    project.run(&["--until=ingest"]).succeeds().logs("ingest.fields.tokens = \"\"");
    let samples = ingest(&project, &[]);
    assert!(samples[0].tokens.is_none() && samples[0].pinned.is_empty());
    assert_eq!(other_values(&project), ["a tokens=9", "a pinned=true"]);

    let log = project.run(&["--until=ingest", "ingest.fields={tokens='', pinned=''}"]).succeeds().stderr;
    assert!(!log.contains("warning"), "{log}");
    project.run(&["ingest.fields.tokens=tokens"]).fails(1, &["\"tokens\" must be a JSON list of strings"]);
}

#[test]
fn a_bad_value_in_a_column_that_does_hold_its_field_is_a_bad_record() {
    let records = [json!({"code": "a b", "pinned": [0]}), json!({"code": "a b", "pinned": ["b"]})];
    Project::with_records(&records, &mock("")).run(&[]).fails(1, &["line 2", "\"pinned\" must be a JSON list"]);
}

#[test]
fn an_empty_name_switches_a_field_off_but_makes_pandas_index_the_id() {
    let project = project(&[("a.csv", b",code,label\n7,a,1\n")]);
    let samples = ingest(&project, &["ingest.fields={id='', label=''}"]);
    assert_eq!(ids(&samples), ["7"]);
    assert_eq!(samples[0].label, None);
}

#[test]
fn a_field_is_found_inside_an_object() {
    let project = Project::with_records(&[json!({"function": {"source": "int a;"}})], &mock(""));
    assert_eq!(ingest(&project, &["ingest.fields.code=function.source"])[0].code, "int a;");
}
