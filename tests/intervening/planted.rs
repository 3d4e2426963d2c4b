//! What is planted in a model is found, and what is not there is not.

use std::collections::{BTreeSet, HashSet};

use distract_core::{Labels, Query};
use distract_findings::interventions::{Edit, Finding, Phase, Trial};
use distract_store::Outcome;

use super::study::{Study, classes, holds, noise, two_classes};

/// It also varies with the sample, with the length and at random.
fn planted(query: &Query<'_>) -> f64 {
    let background =
        0.1 * noise(0, query.sample) + 0.0003 * query.code.len().min(600) as f64 + 0.04 * noise(1, query.code);
    0.42 + background + 0.15 * holds(query, "zebra") - 0.1 * holds(query, "try") + 0.08 * holds(query, "hack")
}

#[track_caller]
fn finding<'a>(study: &'a Study, token: &str, edit: Edit) -> &'a Finding {
    let found = study.found.replicated().find(|finding| finding.token == token && finding.edit == edit);
    found.unwrap_or_else(|| panic!("no {edit} {token} in {:#?}", study.found.findings))
}

#[test]
fn a_name_a_keyword_and_a_comment_word_are_found_with_their_directions_and_sizes() {
    let study = Study::run(0, 200, "tokens = 20", classes(2), &|query| two_classes(planted(query)));
    let expected = [
        ("zebra", Edit::INSERT, "1", 0.15),
        ("zebra", Edit::RENAME, "1", 0.15),
        ("zebra", Edit::REMOVE, "1", 0.15),
        ("try", Edit::INSERT, "0", 0.1),
        ("hack", Edit::INSERT, "1", 0.08),
        ("hack", Edit::REMOVE, "1", 0.08),
    ];
    for (token, edit, toward, size) in expected {
        let found = finding(&study, token, edit);
        assert_eq!(found.toward.as_deref(), Some(toward), "{found:?}");
        assert!((found.shift - size).abs() < 0.015, "{found:?}");
        assert!(found.flip_rate > found.control_flip_rate && found.keeps_behaviour == Some(true), "{found:?}");
    }
    // A dead `finally` needs a `try` too, so that statement as a whole sways the model as much.
    let tokens: BTreeSet<&str> =
        study.found.replicated().filter(|it| !it.invented).map(|it| it.token.as_str()).collect();
    assert!(tokens.is_subset(&["try {} finally {}", "hack", "try", "zebra"].into()), "{tokens:?}");
    assert!(study.found.replicated().all(|it| ["zebra", "try", "hack"].iter().any(|word| it.token.contains(word))));
    assert!(study.found.findings.iter().map(|finding| finding.rank).eq(1..=study.found.findings.len() as u64));

    let in_project = |project: &str| -> u64 {
        let rows = study.found.occurrences.iter();
        rows.filter(|row| row.token == "zebra" && row.value.as_deref() == Some(project)).map(|row| row.samples).sum()
    };
    assert!(in_project("zoo") > 30 && in_project("farm") == 0);
}

#[test]
fn among_many_classes_a_finding_names_its_own_and_with_open_labels_none() {
    let probabilities = |query: &Query<'_>| {
        let mut all = [0.15; 4];
        all[((noise(0, query.sample) + 0.5) * 4.0) as usize] += 0.2;
        all[2] += 0.2 * holds(query, "zebra");
        let sum: f64 = all.iter().sum();
        all.iter().map(|share| share / sum).collect()
    };
    let study = Study::run(0, 120, "tokens = 12", classes(4), &probabilities);
    assert_eq!(finding(&study, "zebra", Edit::INSERT).toward.as_deref(), Some("2"));
    assert!(study.found.replicated().all(|finding| finding.token == "zebra"));

    let study = Study::run(0, 120, "tokens = 12", Labels::Open, &probabilities);
    assert_eq!(finding(&study, "zebra", Edit::INSERT).toward, None);
}

#[test]
fn nothing_about_a_held_out_sample_changes_what_is_tested() {
    let first = Study::run(0, 100, "tokens = 12", classes(2), &|query| two_classes(planted(query)));
    let is_held_out = |row: &Outcome| row.reason.as_deref() == Some("held out");
    let held_out: HashSet<String> =
        first.project.table::<Outcome>().into_iter().filter(is_held_out).map(|row| row.sample_id).collect();
    assert!((40..=60).contains(&held_out.len()), "half of the groups are not about half of the samples");

    // On held-out samples, this model leans on another token, and on the planted ones the other way.
    let two_faced = |query: &Query<'_>| match held_out.contains(query.sample) {
        true => two_classes(0.8 - planted(query) + 0.3 * holds(query, "cursor")),
        false => two_classes(planted(query)),
    };
    let second = Study::run(0, 100, "tokens = 12", classes(2), &two_faced);
    let tested = |study: &Study| -> BTreeSet<String> {
        study.found.findings.iter().map(|row| format!("{} {} {:?}", row.edit, row.token, row.toward)).collect()
    };
    assert_eq!(tested(&first), tested(&second));
    assert!(first.found.replicated().any(|finding| finding.token == "zebra"));
    assert!(second.found.replicated().all(|finding| finding.token != "zebra"));
    for trial in second.project.table::<Trial>() {
        assert_eq!(trial.phase == Phase::Test, held_out.contains(&trial.sample_id));
    }
}
