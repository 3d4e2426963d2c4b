//! Findings that are more than one name at a function's start.

use distract_findings::interventions::{Candidate, Edit, Finding, Place, STAGE, Trial};
use distract_store::{Run, Shard};
use serde_json::{Value, json};

use super::{read_lines, rewrite};
use crate::intervening::records;
use crate::support::{Project, mock};

const CODE: &str =
    "int f(int size) {\n  int left = size, right = 0, rare_264 = 1;\n  pause(left);\n  return right + rare_264;\n}";

/// A study that has tested these tokens with this edit. Its one finding is the row of that test, after `change`.
fn with_finding(also: &str, change: impl Fn(Finding) -> Finding) -> Project {
    let rest = format!("[tokenize]\nlanguage = 'java'\n[intervene]\ntokens = 0\nalso = [{also}]\nedits = ['insert']\n");
    let project = Project::with_records(&records(0, 40), &(rest + &mock("")));
    let skip = "skip=['reduce', 'report']";
    project.run(&[skip]).succeeds();
    let prepared = Run::open(project.path("prepared")).unwrap().folder(STAGE);
    let finding = change(Finding { replicated: true, ..project.table::<Finding>().remove(0) });
    prepared.write(Shard(0), &[finding]).unwrap();
    prepared.write(Shard(0), &project.table::<Trial>()).unwrap();
    prepared.write(Shard(0), &project.table::<Candidate>()).unwrap();
    let copying = r#"intervene.command=["sh", "-c", "cp -R prepared/intervene/. \"$DISTRACT_OUT\""]"#;
    project.run(&[skip, copying]).succeeds();
    project.write("one.jsonl", json!({ "id": "a", "code": CODE }).to_string());
    project
}

fn neutralised(project: &Project) -> String {
    rewrite(project, "neutralise", "out.jsonl", &["ingest.path=one.jsonl"]).succeeds();
    read_lines(project, "out.jsonl")[0]["code"].as_str().unwrap().into()
}

/// What each copy was given and its code: of those with the finding, and of the controls.
fn copies(project: &Project) -> [Vec<(String, String)>; 2] {
    project.write("plain.jsonl", json!({ "id": "a", "code": "void f(int n) {\n  g(n);\n  h(n);\n}" }).to_string());
    rewrite(project, "augment", "out.jsonl", &["ingest.path=plain.jsonl", "--copies=12"]).succeeds();
    let text = |record: &Value, key: &str| record[key].as_str().unwrap().to_owned();
    [false, true].map(|is_control| {
        let all = read_lines(project, "out.jsonl").into_iter().skip(1);
        let own = all.filter(|record| record["copy_is_control"] == is_control);
        let own: Vec<_> = own.map(|record| (text(&record, "copy_token"), text(&record, "code"))).collect();
        assert_eq!(own.len(), 12);
        own
    })
}

#[test]
fn a_pair_goes_in_together_beside_two_other_names_and_both_are_neutralised() {
    let project = with_finding("['left', 'right']", |finding| finding);
    let [edited, controls] = copies(&project);
    assert!(
        edited.iter().all(|(token, code)| token == "left + right" && code.contains("left") && code.contains("right"))
    );
    for (token, code) in controls {
        let (first, second) = token.split_once(" + ").unwrap();
        assert!(code.contains(first) && code.contains(second) && !code.contains("left") && !code.contains("right"));
    }
    let code = neutralised(&project);
    assert!(!code.contains("left") && !code.contains("right") && code.contains("size"), "{code}");
}

#[test]
fn a_call_goes_in_as_a_call_and_its_literal_is_no_finding() {
    let project = with_finding("['pause', '0']", |finding| Finding { edit: Edit::CALL, ..finding });
    let [edited, controls] = copies(&project);
    assert!(edited.iter().all(|(_, code)| code.contains("pause(0)")), "{edited:?}");
    assert!(
        controls.iter().all(|(token, code)| code.contains(&format!("{})", token.replace(" + ", "(")))),
        "{controls:?}"
    );
    let stdout = rewrite(&project, "neutralise", "out.jsonl", &["ingest.path=one.jsonl"]).succeeds().stdout;
    assert!(stdout.contains("pause") && !stdout.contains("`0`") && !stdout.contains("0, "), "{stdout}");
    assert_eq!(neutralised(&project), CODE);
}

#[test]
fn an_invented_name_and_its_variants_go_in_at_its_place_and_a_variant_is_neutralised() {
    let change =
        |finding| Finding { invented: true, variants: vec!["rare_264".into()], place: Some(Place::End), ..finding };
    let project = with_finding("'x264y'", change);
    let [edited, controls] = copies(&project);
    for name in ["x264y", "rare_264"] {
        assert!(edited.iter().any(|(token, _)| token == name), "{edited:?}");
    }
    for (token, code) in edited.iter().chain(&controls) {
        assert!(code.find(&format!(" {token};")).unwrap() > code.find("g(n)").unwrap(), "{code}");
    }
    assert!(!neutralised(&project).contains("264"));
}
