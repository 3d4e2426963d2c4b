//! Probes of public data.

use serde_json::Value;

use super::super::data::{field, records};
use super::super::run_python;
use super::{Variant, editor, make_all, variants};
use crate::edits::probes::catalogue;
use crate::edits::word_ranges;

/// A caller's code, with the function's new name wherever it is called or checked.
fn renamed(caller: &str, old_name: &str, new_name: Option<&str>) -> String {
    let mut text = caller.to_owned();
    for word in word_ranges(caller).collect::<Vec<_>>().into_iter().rev() {
        let is_used = caller[word.end..].starts_with('(') || caller[..word.start].ends_with("check(");
        if let Some(new_name) = new_name.filter(|_| caller[word.clone()] == *old_name && is_used) {
            text.replace_range(word, new_name);
        }
    }
    text
}

/// `task` gives a record's program, its tests, and the expression that runs them.
fn assert_probes_pass(file: &str, task: impl Fn(&Value) -> [String; 3]) {
    let (mut jobs, mut careless) = (Vec::new(), Vec::new());
    for (draw, record) in records(file).iter().enumerate() {
        let [code, tests, check] = task(record);
        let job = |code: &str| [format!("{code}\n{tests}"), check.clone()];
        let old_name = code.split("def ").nth(1).and_then(|rest| rest.split('(').next()).unwrap();
        for Variant { code, new_name } in variants("python", &code, draw as u64) {
            // The old name stays unbound, so that a call that was not renamed fails.
            let [tests, check] = [&tests, &check].map(|text| renamed(text, old_name, new_name.as_deref()));
            jobs.push([format!("{code}\n{tests}"), check]);
        }
        careless.extend(code.contains(" > ").then(|| job(&code.replace(" > ", " < "))));
    }
    for (job, outcome) in jobs.iter().zip(run_python(&jobs)) {
        assert_eq!(outcome, "True", "{}\n{}", job[0], job[1]);
    }
    // A `while` might never end.
    careless.retain(|[program, _]| !program.contains("while"));
    let caught = run_python(&careless).iter().filter(|outcome| *outcome != "True").count();
    println!("{file}: {} edits pass; {caught} of {} comparisons flipped carelessly fail", jobs.len(), careless.len());
    assert!(caught * 2 > careless.len());
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn probed_cruxeval_functions_return_what_they_did() {
    assert_probes_pass("cruxeval/cruxeval.jsonl.gz", |record| {
        let check = format!("f({}) == ({})", field(record, "input"), field(record, "output"));
        [field(record, "code").into(), String::new(), check]
    });
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn probed_humaneval_solutions_pass_their_tests() {
    assert_probes_pass("humaneval/HumanEval.jsonl.gz", |record| {
        let code = [field(record, "prompt"), field(record, "canonical_solution")].concat();
        let function = field(record, "entry_point");
        [code, field(record, "test").into(), format!("check({function}) is None")]
    });
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn the_manual_says_how_many_functions_take_each_probe() {
    let sets = [("devign/test.jsonl.gz", "c", "func"), ("cruxeval/cruxeval.jsonl.gz", "python", "code")];
    let counts = sets.map(|(file, name, key)| {
        let mut counts = vec![0; catalogue().len()];
        for record in records(file) {
            let editor = editor(name, field(&record, key));
            for (count, probe) in counts.iter_mut().zip(catalogue()) {
                *count += usize::from(make_all(probe, &editor, 0).iter().any(Result::is_ok));
            }
        }
        counts
    });
    let mut wrong = Vec::new();
    for (index, (probe, row)) in catalogue().iter().zip(super::manual_rows()).enumerate() {
        let cells = format!("| {} | {} |", counts[0][index], counts[1][index]);
        wrong.extend((!row.replace(',', "").ends_with(&cells)).then(|| format!("{} {cells}", probe.name)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
