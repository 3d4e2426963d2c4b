//! Rewritten public programs do what they did.

use serde_json::json;

use super::{read_lines, rewrite};
use crate::support::{Output, Project, data, mock};

/// Runs every program of a file, and prints how many pass their check.
const RUN_ALL: &str = r#"
import json, sys
passed = 0
for record in map(json.loads, open(sys.argv[1])):
    names = {}
    exec(record["code"] + "\n" + record["check"], names)
    passed += 1
print(passed)
"#;

const PREPARE: &str = r#"
import gzip, json, sys
with open("data.jsonl", "w") as out:
    for r in map(json.loads, gzip.open(sys.argv[1])):
        check = f"assert f({r['input']}) == ({r['output']})"
        print(json.dumps({"id": r["id"], "code": r["code"], "check": check}), file=out)
    for r in map(json.loads, gzip.open(sys.argv[2])):
        check = f"{r['test']}\ncheck({r['entry_point']})"
        print(json.dumps({"id": r["task_id"], "code": r["prompt"] + r["canonical_solution"], "check": check}), file=out)
"#;

fn changed(output: &Output) -> usize {
    output.stdout.split_once("changed ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn cruxeval_and_humaneval_pass_after_each_remedy_and_a_second_time_changes_nothing() {
    let names = ["i", "result", "new_text", "ls", "x", "count", "text", "the"];
    let vetoes: String = names.iter().map(|name| format!("--unless {name} nothing ")).collect();
    let rest = format!("[reduce]\nlimit = 1\n[intervene]\ntokens = 0\nsamples = 40\nalso = {}\n", json!(names));
    let project = Project::with_records(&[], &format!("[tokenize]\nlanguage = 'python'\n{rest}{}", mock(&vetoes)));
    let python = |script: &str, arguments: &[String]| {
        Output::of(project.program("python3").args(["-c", script]).args(arguments)).succeeds().stdout
    };
    python(PREPARE, &[data("cruxeval/cruxeval.jsonl.gz"), data("humaneval/HumanEval.jsonl.gz")]);
    project.run(&["--until=intervene"]).succeeds();

    for (remedy, fewest) in [("neutralise", 250), ("normalise", 550)] {
        let once = rewrite(&project, remedy, "once.jsonl", &[]).succeeds();
        println!("{remedy}: {}", once.stdout);
        assert!(changed(&once) > fewest, "{}", once.stdout);
        assert_eq!(python(RUN_ALL, &["once.jsonl".into()]).trim(), "964");
        assert_eq!(changed(&rewrite(&project, remedy, "twice.jsonl", &["ingest.path=once.jsonl"]).succeeds()), 0);
        assert_eq!(read_lines(&project, "twice.jsonl"), read_lines(&project, "once.jsonl"));
    }
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn devign_is_normalised_in_one_go_for_all_its_macros() {
    let ingest =
        format!("[ingest]\npath = {}\nfields = {{ id = 'idx', code = 'func' }}\n", json!(data("devign/test.jsonl.gz")));
    let project = Project::new(&format!("{ingest}[tokenize]\nlanguage = 'c'\n{}", mock("")));
    let once = rewrite(&project, "normalise", "once.parquet", &[]).succeeds();
    assert!(once.stdout.contains("wrote 2732 records") && changed(&once) > 2_400, "{}", once.stdout);
    assert!(!once.stdout.contains("does not settle"), "{}", once.stdout);
    assert_eq!(changed(&rewrite(&project, "normalise", "twice.csv", &["ingest.path=once.parquet"]).succeeds()), 0);
}
