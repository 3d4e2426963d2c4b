//! Edits of public data.

use crate::edits::Place;
use std::collections::BTreeMap;
use std::path::PathBuf;

use distract_core::{Category, Gate};
use serde_json::Value;

use super::{Editor, editor, language, other_edits, run_python, token};
use crate::Gatekeeper;
use crate::edits::joined::with_layout;
use crate::edits::{Edited, Obstacle};

pub(super) fn records(file: &str) -> Vec<Value> {
    let data = PathBuf::from(std::env::var_os("DISTRACT_DATA").expect("DISTRACT_DATA is not set"));
    let file = flate2::read::GzDecoder::new(std::fs::File::open(data.join(file)).unwrap());
    std::io::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(super) fn field<'a>(record: &'a Value, key: &str) -> &'a str {
    record[key].as_str().unwrap()
}

/// A Python program, and an expression that is true if it behaves.
struct Task {
    code: String,
    tests: String,
    check: String,
}

impl Task {
    fn job(&self, code: &str) -> [String; 2] {
        [format!("{code}\n{}", self.tests), self.check.clone()]
    }
}

fn assert_edits_pass(tasks: &[Task]) {
    let mut jobs = Vec::new();
    let mut capturing_jobs = Vec::new();
    for task in tasks {
        let editor = editor("python", &task.code);
        jobs.extend(other_edits(&editor, &["fresh"]).iter().map(|edited| task.job(&edited.code)));
        let local = editor.locals.iter().find(|local| local.is_safe);
        if let Some(local) = local.filter(|_| task.code.contains("len(") && !task.code.contains("while")) {
            capturing_jobs.push(task.job(&editor.give_name(&[local], "len").unwrap().code));
        }
    }
    for (job, outcome) in jobs.iter().zip(run_python(&jobs)) {
        assert_eq!(outcome, "True", "{}", job[0]);
    }
    let caught = run_python(&capturing_jobs).iter().filter(|outcome| *outcome != "True").count();
    println!("{} edits of {} programs passed", jobs.len(), tasks.len());
    println!("{caught} of {} renames that were forced to capture `len` failed", capturing_jobs.len());
    assert!(jobs.len() > 2 * tasks.len() && 2 * caught > capturing_jobs.len());
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn edited_cruxeval_functions_return_what_they_did() {
    let task = |record: &Value| Task {
        code: field(record, "code").into(),
        tests: String::new(),
        check: format!("f({}) == ({})", field(record, "input"), field(record, "output")),
    };
    let tasks: Vec<Task> = records("cruxeval/cruxeval.jsonl.gz").iter().map(task).collect();
    assert_eq!(tasks.len(), 800);
    assert_edits_pass(&tasks);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn edited_humaneval_solutions_pass_their_tests() {
    let task = |record: &Value| Task {
        code: [field(record, "prompt"), field(record, "canonical_solution")].concat(),
        tests: field(record, "test").into(),
        check: format!("check({}) is None", field(record, "entry_point")),
    };
    let tasks: Vec<Task> = records("humaneval/HumanEval.jsonl.gz").iter().map(task).collect();
    assert_eq!(tasks.len(), 164);
    assert_edits_pass(&tasks);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn humaneval_solutions_still_complete_their_edited_prompts() {
    let tokens =
        [token("fresh", Category::Variable), token("try", Category::Control), token("note", Category::Comment)];
    let mut jobs = Vec::new();
    for record in records("humaneval/HumanEval.jsonl.gz") {
        let prompt = field(&record, "prompt");
        // Without its last line break, a prompt has no room after its docstring.
        for end in [prompt.len(), prompt.trim_end().len()] {
            let edited = editor("python", &prompt[..end]).before(end).insert(&tokens, Place::Start).unwrap();
            let program = [&edited.code, &prompt[end..], field(&record, "canonical_solution"), field(&record, "test")];
            jobs.push([program.concat(), format!("check({})", field(&record, "entry_point"))]);
        }
    }
    for (job, outcome) in jobs.iter().zip(run_python(&jobs)) {
        assert_eq!(outcome, "None", "{}", job[0]);
    }
}

/// A text, or a list of tokens joined by spaces.
fn code_in(value: &Value) -> String {
    match value.as_array() {
        Some(tokens) => tokens.iter().map(|token| token.as_str().unwrap()).collect::<Vec<_>>().join(" "),
        None => value.as_str().unwrap().into(),
    }
}

/// How many functions take each edit. The removals are of one token of each function, which its number chooses.
fn count_edits(file: &str, name: &str, key: &str) -> BTreeMap<&'static str, usize> {
    let language = language(name);
    let mut made = BTreeMap::new();
    let mut refused: BTreeMap<(&str, Obstacle), usize> = BTreeMap::new();
    for (number, record) in records(file).iter().enumerate() {
        let code = code_in(&record[key]);
        let editor = Editor::new(language, &code).unwrap();
        let gatekeeper = Gatekeeper::new(language, Gate::Parses, &with_layout(language, &code));
        let mut count = |edit: &'static str, result: Result<Edited, Obstacle>| match result {
            Ok(edited) => {
                let text = with_layout(language, &edited.code);
                assert!(gatekeeper.as_ref().is_none_or(|gate| gate.passes(&text)), "{edit}:\n{text}");
                *made.entry(edit).or_default() += 1;
            }
            Err(obstacle) => *refused.entry((edit, obstacle)).or_default() += 1,
        };
        count("insert a name", editor.insert(&[token("fresh_name", Category::Variable)], Place::Start));
        count("insert `while`", editor.insert(&[token("while", Category::Control)], Place::Start));
        count("insert `return`", editor.insert(&[token("return", Category::Control)], Place::Start));
        count("rename", editor.rename("fresh_name", number as u64));
        let mut names = editor.tokens();
        names.retain(|token| matches!(token.category, Category::Variable | Category::Method));
        if let Some(index) = number.checked_rem(names.len()) {
            let removed = editor.remove(&names[index]);
            if removed.is_ok() {
                count("remove a name, and its control", editor.remove_elsewhere(&names[index], 0));
            }
            count("remove a name", removed);
        }
    }
    println!("{file}, {key}: {made:?}");
    for ((edit, obstacle), count) in refused {
        println!("  {edit}: {count} refused, as {obstacle}");
    }
    made
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn nearly_all_devign_functions_take_an_insertion_and_most_a_rename() {
    let made = count_edits("devign/test.jsonl.gz", "c", "func");
    assert!(made["insert a name"] > 2_732 * 95 / 100 && made["insert `while`"] > 2_732 * 95 / 100);
    assert!(made["rename"] > 2_732 * 80 / 100);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn all_java_large_methods_take_an_insertion_and_most_a_rename() {
    let made = count_edits("java-large/methods.jsonl.gz", "java", "code");
    assert_eq!(made["insert a name"], 1_000);
    assert_eq!(made["insert `return`"], 1_000);
    assert!(made["rename"] > 600);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn most_functions_of_other_datasets_take_an_insertion_as_text_and_as_joined_tokens() {
    for (file, name, key) in [
        ("codesearchnet/java_test_200.jsonl.gz", "java", "code"),
        ("codesearchnet/java_test_200.jsonl.gz", "java", "code_tokens"),
        ("codesearchnet/python_100.jsonl.gz", "python", "code"),
        ("great/dev__VARIABLE_MISUSE__SStuB.txt-00024-of-00300.gz", "python", "source_tokens"),
    ] {
        let made = count_edits(file, name, key);
        assert!(made["insert a name"] > records(file).len() * 90 / 100, "{file}");
    }
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn the_variables_of_ordinary_functions_stay_renamable() {
    for (file, name, key, least) in [
        ("devign/test.jsonl.gz", "c", "func", 15_500),
        ("cruxeval/cruxeval.jsonl.gz", "python", "code", 1_100),
        ("java-large/methods.jsonl.gz", "java", "code", 2_250),
    ] {
        let editors = records(file).into_iter().map(|record| editor(name, field(&record, key)));
        let counts = editors.map(|editor| (editor.renamable().len(), editor.locals.len()));
        let (renamable, all) = counts.fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
        println!("{file}: {renamable} of {all} variables can be renamed");
        assert!(renamable >= least, "{file}");
    }
}
