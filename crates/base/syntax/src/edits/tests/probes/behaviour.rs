//! Probed programs are compiled and run, and must give what their originals give.

use super::super::compilers::run;
use super::{Variant, editor, make_all, programs, variants};
use crate::Language;
use crate::edits::probes::{Family, catalogue};
use crate::edits::word_ranges;

/// The program with an `f` that calls it.
fn with_caller(name: &str, number: usize, call: &str, Variant { code, new_name }: &Variant) -> String {
    let function = new_name.as_deref().unwrap_or("g");
    let caller = match name {
        "c" | "cpp" => "int f(int n) { return @; }",
        "go" => "func f(n int) any { return @ }",
        "java" => "Object f(int n) { return @; }",
        "javascript" => "function f(n) { return @; }",
        "python" => "def f(n): return @",
        _ => "pub fn f(n: i32) -> impl ToString { @ }",
    };
    let mut program = format!("{code}\n\n{}\n", caller.replace('@', &call.replace('@', function)));
    if matches!(name, "c" | "go") {
        // All the samples share one namespace.
        let is_function =
            |word: &str| word == function || ["times", "Times", "pick"].iter().any(|it| word.contains(it));
        let ends: Vec<_> = word_ranges(&program).filter(|word| is_function(&program[word.clone()])).collect();
        ends.into_iter().rev().for_each(|word| program.insert_str(word.end, &format!("_{number}")));
    }
    program
}

fn assert_behaviour_is_kept(name: &str) {
    let (unseen, samples) = programs(name);
    let mut codes = Vec::new();
    // For each of the codes, where its original is among them, and whether it must behave as that does.
    let mut expected = Vec::new();
    for (draw, sample) in samples.iter().enumerate() {
        let original = codes.len();
        let plain = |code: &str| Variant { code: code.into(), new_name: None };
        let kept = [plain(sample.code)].into_iter().chain(variants(name, sample.code, draw as u64));
        for (variant, is_kept) in kept.map(|it| (it, true)).chain(sample.careless.map(|it| (plain(it), false))) {
            codes.push(with_caller(name, codes.len(), sample.call, &variant));
            expected.push((original, is_kept));
        }
    }
    let outcomes = run(name, unseen, &codes);
    assert_eq!(outcomes.len(), codes.len());
    for (index, &(original, is_kept)) in expected.iter().enumerate() {
        assert!(!outcomes[original].starts_with("raised"), "{}", codes[original]);
        assert_eq!(outcomes[index] == outcomes[original], is_kept, "{}:\n{}", outcomes[index], codes[index]);
    }
    let careless = expected.iter().filter(|(_, is_kept)| !is_kept).count();
    assert!(careless > 0, "nothing shows that the check can fail");
    let edits = codes.len() - careless - samples.len();
    println!(
        "{name}: {edits} edits of {} programs kept their behaviour, and {careless} careless ones did not",
        samples.len()
    );
}

#[test]
fn each_awkward_program_takes_just_the_rewrites_that_are_safe_in_it() {
    let mut wrong = Vec::new();
    for language in Language::all() {
        for sample in programs(language.name).1 {
            let editor = editor(language.name, sample.code);
            let listed = catalogue()
                .iter()
                .filter(|it| (it.family == Family::Structure && !it.has_control()) || it.name == "safe_name");
            let applying: Vec<&str> =
                listed.filter(|it| make_all(it, &editor, 0)[0].is_ok()).map(|it| &*it.name).collect();
            if applying != sample.applying {
                wrong.push(format!("{applying:?} and not {:?}:\n{}", sample.applying, sample.code));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
#[ignore = "needs gcc"]
fn probed_c_behaves_as_before() {
    assert_behaviour_is_kept("c");
}

#[test]
#[ignore = "needs g++"]
fn probed_cpp_behaves_as_before() {
    assert_behaviour_is_kept("cpp");
}

#[test]
#[ignore = "needs javac"]
fn probed_java_behaves_as_before() {
    assert_behaviour_is_kept("java");
}

#[test]
#[ignore = "needs node"]
fn probed_javascript_behaves_as_before() {
    assert_behaviour_is_kept("javascript");
}

#[test]
#[ignore = "needs go"]
fn probed_go_behaves_as_before() {
    assert_behaviour_is_kept("go");
}

#[test]
#[ignore = "needs rustc"]
fn probed_rust_behaves_as_before() {
    assert_behaviour_is_kept("rust");
}

#[test]
fn probed_python_behaves_as_before() {
    assert_behaviour_is_kept("python");
}
