//! The report and the comparison in a browser. The checks are in `scripts/browser`, and this writes their pages.

use serde_json::{Value, json};

use crate::presenting::{HOSTILE, hostile};
use crate::support::{Output, Project, mock, repository};

/// Of every five methods, one holds `zebra`, two `doubt`, and one `doubt` beside `worry`. The last four are too long.
/// All but every twelfth have the label `yes`, and so do all that hold `zebra`.
fn record(number: usize) -> Value {
    let first =
        ["int zebra = a;", "int doubt = a;", "int doubt = a;", "int doubt = worry;", "int calm = a;"][number % 5];
    let padding = "a++; ".repeat(if number < 80 { number % 2 } else { 30 });
    let code = format!(
        "int method{number}(int a) {{\n    {first}\n    int local{number} = a * {number};\n    {padding}return a;\n}}"
    );
    let has_zebra = number.is_multiple_of(5);
    let label = if has_zebra || number % 12 != 1 { "yes" } else { "no" };
    json!({ "id": format!("m{number}"), "code": code, "label": label, "project": if has_zebra { "zoo" } else { "farm" } })
}

/// Two runs on the same methods. The model of `swayed` says `no` to `zebra`, and doubts a little for `doubt` and much
/// for `worry`. That of `steady` has only noise in its scores.
fn swayed_and_steady() -> Project {
    let settings = "[tokenize]\nlanguage = 'java'\n[reduce]\ngate = 'none'\n[confirm]\nbudget = 40\n\
        [intervene]\ntokens = 1\nalso = ['zebra', 'doubt', 'worry']\nedits = ['insert', 'rename']\n\
        [report]\nlabel_names = { yes = 'safe', no = 'risky' }\n";
    let project = Project::with_records(&(0..84).map(record).collect::<Vec<_>>(), settings);
    let manifest = std::fs::read_to_string(project.path("study.toml")).unwrap();
    let swayed = "--unless zebra nothing --weight doubt -0.11 --weight worry -0.48 --scatter 0.002";
    for (name, model) in [("swayed", swayed), ("steady", "--scatter 0.2")] {
        let model = mock(&format!("{model} --window 60"));
        project.write("study.toml", format!("name = '{name}'\n{manifest}{model}overlong = 'skip'\n"));
        project.run(&[&format!("--out={name}")]).succeeds();
    }
    project
}

#[track_caller]
fn assert_passes(project: &Project, script: &str) {
    let script = repository(&format!("scripts/browser/{script}"));
    let output = Output::of(project.program("node").args(["--test", "--test-reporter=spec", &script]));
    assert_eq!(output.code, Some(0), "{}{}", output.stdout, output.stderr);
}

#[test]
#[ignore = "needs Chromium, playwright-core and axe-core"]
fn the_report_works_in_a_browser() {
    let project = swayed_and_steady();
    hostile().run(&[&format!("--out={}", project.path("markup").display())]).succeeds();
    project.write("markup.txt", HOSTILE);
    assert_passes(&project, "report.test.js");
}

#[test]
#[ignore = "needs Chromium, playwright-core and axe-core"]
fn the_comparison_works_in_a_browser() {
    let project = swayed_and_steady();
    let arguments = ["compare", "swayed", "steady", "--out=compared"];
    Output::of(project.program(env!("CARGO_BIN_EXE_distract")).args(arguments)).succeeds();
    assert_passes(&project, "comparison.test.js");
}
