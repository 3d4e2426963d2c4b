//! Edited programs are compiled and run, many in one go, and must give what their originals give.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Editor, Programs, other_edits, output_of, programs, run_python, single_insertions};

/// How to make one program of many samples, which prints `f(3)` of each on a line.
struct Harness {
    file: &'static str,
    /// `@N` is the sample's number, and `@CODE` its code.
    definition: &'static str,
    call: &'static str,
    /// `@CALLS` is all the calls.
    main: &'static str,
    commands: &'static [&'static str],
}

impl Harness {
    fn run(&self, unseen: &str, samples: &[String]) -> Vec<String> {
        let mut program = unseen.to_owned();
        let mut calls = String::new();
        for (number, code) in samples.iter().enumerate() {
            let number = number.to_string();
            // C and Go have no namespaces to put the samples in.
            let own_names = code.replace(" f(", &format!(" f{number}(")).replace("fill(", &format!("fill{number}("));
            program += &self.definition.replace("@N", &number).replace("@CODE", &own_names);
            calls += &self.call.replace("@N", &number);
        }
        program += &self.main.replace("@CALLS", &calls);

        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(self.file), program).unwrap();
        let outputs: Vec<String> = self.commands.iter().map(|command| run_in(folder.path(), command)).collect();
        outputs.last().unwrap().lines().map(String::from).collect()
    }
}

fn run_in(folder: &Path, command: &str) -> String {
    output_of(Command::new("sh").args(["-c", command]).current_dir(folder))
}

/// To show that the check can fail, the first sample's `total` is also renamed by force to a global that it uses.
fn assert_behaviour_is_kept(name: &str) {
    let Programs { language, unseen, samples } = programs(name);
    let mut codes = Vec::new();
    // For each of the codes, where its original is among them.
    let mut originals = Vec::new();
    for (index, sample) in samples.iter().enumerate() {
        let editor = Editor::new(language, sample.code).unwrap();
        // `shared` is a global that most samples do not use, and so may hide.
        let mut edits = other_edits(&editor, &["fresh", "shared"]);
        if index < 2 {
            edits.extend(single_insertions(&editor));
        }
        let original = codes.len();
        codes.push(sample.code.to_owned());
        codes.extend(edits.into_iter().map(|edited| edited.code));
        originals.resize(codes.len(), original);
    }
    codes.push(samples[0].code.replace("total", "limit"));

    let mut outcomes = run(name, unseen, &codes);
    assert_eq!(outcomes.len(), codes.len());
    let captured = outcomes.pop().unwrap();
    assert_ne!(captured, outcomes[0], "a rename that captures a global went unnoticed");
    for (index, outcome) in outcomes.iter().enumerate() {
        assert!(!outcome.starts_with("raised"), "{outcome}:\n{}", codes[index]);
        assert_eq!(*outcome, outcomes[originals[index]], "after this edit:\n{}", codes[index]);
    }
    println!("{name}: {} edits of {} programs kept their behaviour", outcomes.len() - samples.len(), samples.len());
}

/// What `f(3)` gives in each sample, after the code that no editor sees.
pub(super) fn run(name: &str, unseen: &str, samples: &[String]) -> Vec<String> {
    let harness = match name {
        "c" => Harness {
            file: "all.c",
            definition: "\n@CODE\n",
            call: "printf(\"%ld\\n\", (long)f@N(3));\n",
            main: "int main(void) { @CALLS }",
            commands: &["gcc -std=c11 -pedantic-errors -o all all.c", "./all"],
        },
        "cpp" => Harness {
            file: "all.cpp",
            definition: "\nnamespace sample@N {\n@CODE\n}\n",
            call: "printf(\"%d\\n\", sample@N::f@N(3));\n",
            main: "int main() { @CALLS }",
            commands: &["g++ -std=c++17 -pedantic-errors -o all all.cpp", "./all"],
        },
        "java" => Harness {
            file: "All.java",
            definition: "\nclass Sample@N extends Base {\n@CODE\n}\n",
            call: "System.out.println(new Sample@N().f@N(3));\n",
            main: "class All { public static void main(String[] arguments) { @CALLS } }",
            commands: &[
                "javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -nowarn -parameters All.java",
                "java -ea -cp . All",
            ],
        },
        "javascript" => Harness {
            file: "all.cjs",
            definition: "\nfunction sample@N() {\n@CODE\nreturn (typeof f@N === 'function' ? f@N : f)(3);\n}\n",
            call: "print(sample@N);\n",
            main: "function print(sample) {
            try { console.log(JSON.stringify(sample())); } catch (error) { console.log('raised', error.name); }
        }
        @CALLS",
            commands: &["node all.cjs"],
        },
        "go" => Harness {
            file: "all.go",
            definition: "\n@CODE\n",
            call: "fmt.Println(f@N(3))\n",
            main: "func main() {\n@CALLS}\n",
            commands: &["go run all.go"],
        },
        "rust" => Harness {
            file: "all.rs",
            definition: "\nmod sample@N {\nuse super::*;\n@CODE\n}\n",
            call: "print(sample@N::f@N(3));\n",
            main: "fn print(value: impl ToString) { println!(\"{}\", value.to_string()); }\nfn main() { @CALLS }",
            commands: &["rustc --edition 2021 all.rs", "./all"],
        },
        _ => {
            let jobs: Vec<_> = samples.iter().map(|code| [format!("{unseen}\n{code}"), "f(n=3)".into()]).collect();
            return run_python(&jobs);
        }
    };
    harness.run(unseen, samples)
}

#[test]
#[ignore = "needs gcc"]
fn edited_c_behaves_as_before() {
    assert_behaviour_is_kept("c");
}

#[test]
#[ignore = "needs g++"]
fn edited_cpp_behaves_as_before() {
    assert_behaviour_is_kept("cpp");
}

#[test]
#[ignore = "needs javac"]
fn edited_java_behaves_as_before() {
    assert_behaviour_is_kept("java");
}

#[test]
#[ignore = "needs node"]
fn edited_javascript_behaves_as_before() {
    assert_behaviour_is_kept("javascript");
}

#[test]
#[ignore = "needs go"]
fn edited_go_behaves_as_before() {
    assert_behaviour_is_kept("go");
}

#[test]
#[ignore = "needs rustc"]
fn edited_rust_behaves_as_before() {
    assert_behaviour_is_kept("rust");
}

#[test]
fn edited_python_behaves_as_before() {
    assert_behaviour_is_kept("python");
}
