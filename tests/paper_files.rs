//! The tables and charts that go into a paper.

use std::fs;

use distract_findings::{LabelRow, TokenRow};
use serde_json::json;

use crate::support::{Project, files, mock};

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path("runs/study/report").join(name)).unwrap()
}

/// For each text, a sample whose distractor holds it, and a skipped one whose id does.
fn with_distractors(texts: &[String]) -> Project {
    let samples = |(number, text): (usize, &String)| {
        [
            json!({ "id": number, "tokens": ["return", format!("doubt {text}")] }),
            json!({ "id": format!("<{text}>"), "code": "" }),
        ]
    };
    let records: Vec<_> = texts.iter().enumerate().flat_map(samples).collect();
    let settings = "[tokenize]\nlanguage = 'java'\n[reduce]\ngate = 'none'\n".to_owned();
    let project = Project::with_records(&records, &(settings + &mock("--weight doubt -0.3")));
    project.run(&[]).succeeds();
    project
}

#[test]
fn a_table_that_is_cut_says_so_in_every_format_and_its_csv_is_whole() {
    let project = with_distractors(&(0..60).map(|number| number.to_string()).collect::<Vec<_>>());
    let all = project.table::<TokenRow>().len();
    assert!(all > 20);
    for (table, shown, all) in [("token_counts_increase", 20, all), ("skipped_samples", 20, 60)] {
        assert_eq!(read(&project, &format!("tables/{table}.csv")).lines().count(), 1 + all);
        for file in ["index.html".into(), format!("tables/{table}.md"), format!("tables/{table}.tex")] {
            assert!(read(&project, &file).contains(&format!("The first {shown} of {all} rows")), "{file}");
        }
    }
    let chart = read(&project, "charts/token_lifts_increase.svg");
    assert!(chart.contains("raised the score") && chart.contains("the first 20"), "{chart}");
}

#[test]
fn every_predicted_label_has_its_row() {
    let project = Project::with_methods("[model]\nsource = 'builtin:code2vec'\n[reduce]\nmax_tests = 3\n");
    project.run(&[]).succeeds();
    let labels = project.table::<LabelRow>().len();
    assert!(labels > 12);
    assert_eq!(read(&project, "tables/by_label.md").lines().count(), 2 + labels);
}

#[test]
#[ignore = "needs pdflatex"]
fn every_latex_table_compiles_with_no_package_whatever_its_tokens() {
    let characters: Vec<char> = ('\0'..='\u{17f}').chain("–…“”€中😀\u{202e}".chars()).collect();
    let mut tokens: Vec<String> = characters.chunks(20).map(String::from_iter).collect();
    tokens.extend(["[1]", "*", "\\input{x}", "\\end{tabular}", "%", "a & b", "^^M", "\\\\"].map(String::from));
    let project = with_distractors(&tokens);
    assert!(read(&project, "tables/skipped_samples.tex").contains("ÿ"));

    let findings = Project::with_methods(&format!(
        "[reduce]\nlimit = 4\n[intervene]\ntokens = 2\nalso = ['a_b']\n[audit]\nsamples = 8\n{}",
        mock("--unless a_b c")
    ));
    findings.run(&[&format!("--out={}", project.path("runs/findings").display())]).succeeds();
    let compare = ["compare", "runs/findings", "runs/findings", "runs/study", "--out=runs/compared"];
    project.distract(&compare).succeeds();
    assert!(
        fs::read_to_string(project.path("runs/findings/report/tables/invented_findings.tex"))
            .unwrap()
            .contains("a\\_b")
    );

    let tables = files(&project.path("runs")).into_keys().filter(|name| name.ends_with(".tex"));
    let body: String = tables.map(|name| format!("\\input{{runs/{name}}}\n\\newpage\n")).collect();
    project.write("paper.tex", format!("\\documentclass{{article}}\n\\begin{{document}}\n{body}\\end{{document}}\n"));
    let arguments = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"];
    let output = project.program("pdflatex").env("TEXMFVAR", project.path("fonts")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let log = String::from_utf8_lossy(&fs::read(project.path("paper.log")).unwrap()).into_owned();
    assert!(!log.contains("Missing character"), "{log}");
}
