//! What holds for every edit of every program, whole or damaged.

use crate::edits::Place;
use distract_core::Gate;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{insertable_tokens, programs, single_insertions};
use crate::edits::{Edited, Editor};
use crate::{Gatekeeper, Language};

fn assert_well_formed(edited: &Edited, source: &str, end: Option<usize>, gatekeeper: Option<&Gatekeeper>) {
    let mut code = source.to_owned();
    for splice in edited.splices.iter().rev() {
        code.replace_range(splice.range.clone(), &splice.text);
        assert!(end.is_none_or(|end| splice.range.end < end));
    }
    assert_eq!(code, edited.code);
    assert_ne!(code, source);
    assert!(edited.splices.is_sorted_by(|left, right| left.range.end <= right.range.start));
    assert!(gatekeeper.is_none_or(|gatekeeper| gatekeeper.passes(&code)), "{source}\nbecame\n{code}");
}

#[test]
fn an_editor_can_be_shared_between_threads() {
    let editor = Editor::new(Language::all()[0], "void f(int a) {}").unwrap();
    let renamed = std::thread::scope(|scope| scope.spawn(|| editor.rename("b", 0)).join().unwrap());
    assert_eq!(renamed.unwrap().code, "void f(int b) {}");
}

#[test]
fn every_template_parses_in_every_program() {
    for &language in Language::all() {
        for sample in programs(language.name).samples {
            let gatekeeper = Gatekeeper::new(language, Gate::Parses, sample.code);
            for edited in single_insertions(&Editor::new(language, sample.code).unwrap()) {
                assert_well_formed(&edited, sample.code, None, gatekeeper.as_ref());
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn edits_of_damaged_programs_are_well_formed(
        language: Index,
        sample: Index,
        damage in prop::option::of((any::<Index>(), 0..40usize, "[é\"'{}()\\\\ \n]{0,2}")),
        line_break in prop::sample::select(&["\n", "\r\n", "\n\n"][..]),
        end: Option<Index>,
        pick: Index,
        draw: u64,
    ) {
        let language = *language.get(Language::all());
        let mut source = sample.get(&programs(language.name).samples).code.to_owned();
        if let Some((start, length, replacement)) = damage {
            let start = start.index(source.len());
            source.replace_range(start..source.len().min(start + length), &replacement);
        }
        let source = source.replace('\n', line_break);
        let end = end.map(|end| end.index(source.len() + 1));
        let mut editor = Editor::new(language, &source).unwrap();
        if let Some(end) = end {
            editor = editor.before(end);
        }
        let inserted = pick.get(&insertable_tokens(language)).clone();
        let mut edits = vec![editor.insert_filler(&inserted, Place::Start, draw, 2), editor.rename(&inserted.text, draw)];
        edits.push(editor.insert(&[inserted], Place::Start));
        edits.push(editor.rename("fresh", draw));
        let held = editor.tokens();
        if !held.is_empty() {
            let held = pick.get(&held);
            prop_assert!(editor.rename(&held.text, draw).is_err());
            edits.push(editor.remove(held));
            edits.push(editor.remove_elsewhere(held, draw));
        }
        let gatekeeper = Gatekeeper::new(language, Gate::Parses, &source);
        for edited in edits.iter().flatten() {
            assert_well_formed(edited, &source, end, gatekeeper.as_ref());
        }
        if let (Ok(one), Ok(other)) = (editor.rename("fresh", draw), editor.rename("another_name", draw)) {
            prop_assert_eq!(one.code.replace("fresh", "another_name"), other.code);
        }
    }
}
