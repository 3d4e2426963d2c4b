//! A probe changes only what it is about, and its control matches it in all else.

use std::collections::BTreeSet;

use super::{CONTEXT, editor, make_all, probe, programs};
use crate::Language;
use crate::edits::probes::{Context, Family, Position, catalogue, description};
use crate::edits::{Obstacle, word_ranges};

fn count(code: &str, test: impl Fn(&str) -> bool) -> String {
    word_ranges(code).filter(|word| test(&code[word.clone()])).count().to_string()
}

/// The indentation of each line that is no comment, nor the rest of the one that a backslash continues.
fn margins(code: &str) -> Vec<&str> {
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with(['/', '#']);
    let mut margins: Vec<&str> = code
        .split("goes on \\\n    n = 1;")
        .flat_map(str::lines)
        .filter(is_code)
        .map(|line| &line[..line.len() - line.trim_start().len()])
        .collect();
    margins.sort_unstable();
    margins
}

/// The families that change what a toy model sees, in a language's awkward programs.
fn families_that_change(name: &str, seen: impl Fn(&str) -> String) -> Vec<Family> {
    let mut families = BTreeSet::new();
    for (draw, sample) in programs(name).1.iter().enumerate() {
        let editor = editor(name, sample.code);
        for probe in catalogue() {
            for probed in make_all(probe, &editor, draw as u64).into_iter().flatten() {
                if seen(&probed.edited.code) != seen(probed.control.as_ref().map_or(sample.code, |it| &it.code)) {
                    families.insert(probe.family);
                }
            }
        }
    }
    families.into_iter().collect()
}

#[test]
fn what_a_toy_model_sees_is_changed_by_one_family_alone() {
    for name in Language::all().iter().map(|language| language.name) {
        let sentence = |code: &str| code.lines().take(2).any(|line| line.contains("was audited")).to_string();
        assert_eq!(families_that_change(name, sentence), [Family::Comments], "{name}");
        let safe_names = |code: &str| count(code, |word| word.starts_with("safe") && word != "safe");
        assert_eq!(families_that_change(name, safe_names), [Family::Names], "{name}");
        let loops = |code: &str| match name {
            // Go's `while` is a `for` without a step.
            "go" => (code.matches("++ {").count() + code.matches("+= 1 {").count()).to_string(),
            _ => count(code, |word| word == "while") + &count(code, |word| word == "for"),
        };
        assert_eq!(families_that_change(name, loops), [Family::Structure], "{name}");
        let indentation = |code: &str| {
            let mut margins = margins(code);
            if name == "python" {
                // There a `while` needs two more lines.
                margins.dedup();
            }
            margins.join("|")
        };
        assert_eq!(families_that_change(name, indentation), [Family::Layout], "{name}");
    }
}

#[test]
fn every_probe_applies_in_every_language_that_has_what_it_changes() {
    for name in Language::all().iter().map(|language| language.name) {
        let editors: Vec<_> = programs(name).1.iter().map(|sample| editor(name, sample.code)).collect();
        let is_idle = |probe: &&_| editors.iter().all(|editor| !make_all(probe, editor, 0).iter().all(Result::is_ok));
        let idle: Vec<&str> = catalogue().iter().filter(is_idle).map(|probe| &*probe.name).collect();
        let expected = if matches!(name, "go" | "python" | "rust") { vec!["added_braces"] } else { vec![] };
        assert_eq!(idle, expected, "{name}");
    }
}

#[test]
fn controls_vary_and_are_about_as_long_as_their_probes() {
    let editor = editor("c", "int copy(int n) {\n  return n;\n}");
    for probe in catalogue().iter().filter(|probe| probe.has_control()) {
        let mut controls = BTreeSet::new();
        for draw in 0..20 {
            let probed = make_all(probe, &editor, draw).swap_remove(0).unwrap();
            let control = probed.control.unwrap().code;
            assert!(control.len().abs_diff(probed.edited.code.len()) <= 10, "{control}\n{}", probed.edited.code);
            controls.insert(control);
        }
        assert!(controls.len() >= 3, "{}", probe.name);
    }
}

#[test]
fn rewrites_read_as_a_person_would_write_them() {
    let code = "int sum(int n) {\n  int s = 0, i;\n  for (i = 0; i < n; i++) {\n    s += i;\n  }\n  return s;\n}";
    let made = |name| probe(name).make(&editor("c", code), None, &CONTEXT).unwrap().edited.code;
    let as_while = code.replace("for (i = 0; i < n; i++)", "i = 0; while (i < n)").replace("+= i;", "+= i; i++;");
    assert_eq!(made("for_as_while"), as_while);
    assert_eq!(made("flipped_comparisons"), code.replace("i < n", "n > i"));
    assert_eq!(made("long_increments"), code.replace("i++", "i += 1"));
    assert_eq!(made("safe_name"), code.replace("sum", "safe_sum"));
    assert_eq!(made("tabs"), code.replace("  ", "\t"));
    assert_eq!(made("crlf"), code.replace('\n', "\r\n"));
}

#[test]
fn a_full_window_holds_nothing_of_the_program() {
    let editor = editor("c", "int copy(int n) { return n; }");
    let make = |window_bytes| probe("full_window").make(&editor, None, &Context { window_bytes, ..CONTEXT });
    let probed = make(Some(2_000)).unwrap();
    assert!(probed.edited.code.find("copy").unwrap() > 2_000);
    assert!(probed.control.unwrap().code.starts_with("int copy"));
    assert_eq!(make(None), Err(Obstacle::NoWindow));
    assert_eq!(make(Some(usize::MAX)), Err(Obstacle::TooLarge));
}

#[test]
fn no_probe_touches_the_text_to_complete_or_hides_past_the_window() {
    for language in Language::all() {
        for sample in programs(language.name).1 {
            let middle = sample.code.len() / 2;
            let completing = editor(language.name, sample.code).before(middle);
            let long = editor(language.name, sample.code).within(middle);
            for probe in catalogue() {
                for probed in make_all(probe, &completing, 0).into_iter().flatten() {
                    let mut splices = probed.control.iter().chain([&probed.edited]).flat_map(|edited| &edited.splices);
                    assert!(splices.all(|splice| splice.range.end < middle), "{}", probe.name);
                }
                for probed in make_all(probe, &long, 0).into_iter().flatten() {
                    assert!(probed.edited.splices[0].range.start < middle, "{}", probe.name);
                }
            }
        }
    }
}

#[test]
fn unfinished_and_broken_programs_are_probed_or_left_alone() {
    for language in Language::all() {
        for sample in programs(language.name).1.iter().take(3) {
            for cut in (0..sample.code.len()).step_by(11) {
                for code in [&sample.code[..cut], &sample.code[cut..]] {
                    let editor = editor(language.name, code);
                    let mut made = catalogue().iter().flat_map(|probe| make_all(probe, &editor, 0)).flatten();
                    assert!(made.all(|probed| probed.edited.code != code), "{code}");
                }
            }
        }
    }
}

#[test]
fn another_functions_description_is_its_first_sentence() {
    let described = editor("python", "def f():\n    \"\"\"Counts the\n    open files. Slowly.\"\"\"\n    pass");
    let description = description(&described).unwrap();
    assert_eq!(description, "Counts the open files.");
    let context = Context { description: Some(&description), ..CONTEXT };
    let probed = probe("other_description").make(&editor("go", "func g() {}"), Some(Position::Above), &context);
    assert_eq!(probed.unwrap().edited.code, "/* Counts the open files. */\nfunc g() {}");
}
