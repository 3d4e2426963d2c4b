//! Each weakness is caught by its probe and by no other family, and noise by none.

use distract_core::{Labels, Query};

use super::study::{Audited, logistic, of_sample, records};
use crate::intervening::{classes, holds, noise};

/// The audit of a noisy model to which the weakness adds up to 1.5 in log-odds.
fn audited(weakness: impl Fn(&Query<'_>) -> f64) -> Audited {
    Audited::two(0, 120, "", |query| {
        logistic(2.0 * of_sample(0, query) + 0.2 * noise(0, query.code) + 1.5 * weakness(query))
    })
}

fn assert_caught(audited: &Audited, probe: &str) {
    let (held, family) = (audited.held(), probe.split_inclusive('/').next().unwrap());
    assert!(held.iter().any(|other| other == probe), "{held:?}");
    assert!(held.iter().all(|other| other.starts_with(family)), "{held:?}");
}

#[test]
fn a_sentence_is_caught_at_its_place_alone() {
    let audited = audited(|query| -f64::from(query.code.lines().next().unwrap().contains("audited")));
    assert_eq!(audited.held(), ["comments/says_audited/above"]);
    let (row, example) = (&audited.audit.probes[0], &audited.audit.examples[0]);
    assert!(row.toward.as_deref() == Some("0") && row.flip_rate > Some(0.9) && row.control_flip_rate < Some(0.2));
    assert!(example.after.ends_with(&example.before) && example.after_label == "0" && example.before_label == "1");
}

#[test]
fn a_functions_name_is_caught() {
    let name = |query: &Query<'_>| {
        let head = query.code.lines().rfind(|line| line.starts_with("static int") && line.ends_with('{'));
        head.and_then(|head| head.split('(').next()).unwrap_or_default().to_lowercase()
    };
    assert_caught(&audited(|query| f64::from(name(query).contains("unsafe"))), "names/unsafe_name");
}

#[test]
fn a_loop_is_caught() {
    assert_caught(&audited(|query| f64::from(query.units.contains(&"while"))), "structure/for_as_while");
}

#[test]
fn indentation_is_caught() {
    let audited = audited(|query| f64::from(!query.code.contains("\n    return")));
    let held = audited.held();
    assert!(
        !held.is_empty() && held.iter().all(|it| ["layout/tabs", "layout/wide_indentation"].contains(&&**it)),
        "{held:?}"
    );
    assert!(audited.audit.replicated().all(|it| it.has_control == Some(false) && it.control_flip_rate.is_none()));
}

#[test]
fn few_of_40_audits_of_noise_have_a_probe_that_holds() {
    let (mut tested, mut alarms) = (0, 0);
    for seed in 0..40 {
        let audited = Audited::two(seed, 50, "budget = 1", |query| 0.5 + 0.6 * noise(seed, query.code));
        tested += audited.audit.probes.iter().filter(|row| row.q_value.is_some()).count();
        alarms += usize::from(!audited.held().is_empty());
    }
    println!("{alarms} of 40 audits have a probe that holds, among {tested} that were tested");
    assert!(alarms <= 5 && tested >= 400);
}

const OWN: &str =
    "families = []\n[[audit.probe]]\nname = 'zoo'\ncomment = 'From the zoo.'\ncontrol = 'From the inn.'\n";

#[test]
fn among_many_classes_a_probe_gets_the_one_that_it_pushes_to() {
    let model = |query: &Query<'_>| {
        let weights =
            [0, 1, 2, 3].map(|class| (of_sample(class, query) + f64::from(class == 2) * holds(query, "zoo")).exp());
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
    };
    let audited = Audited::of(0, &records(0, 80), OWN, classes(4), &model);
    assert_eq!(audited.held().len(), 3);
    assert!(audited.audit.replicated().all(|row| row.toward.as_deref() == Some("2") && row.at_least == Some(false)));
    assert!(audited.audit.programs.iter().all(|row| row.swayed == (row.original_label != "2")));
}

#[test]
fn with_open_ended_labels_a_probe_pushes_away_and_no_function_is_renamed() {
    let model = |query: &Query<'_>| {
        let own = ((of_sample(0, query) + 0.5) * 5.0) as usize;
        let mut probabilities = vec![0.04; 6];
        probabilities[if holds(query, "zoo") > 0.0 { 5 } else { own }] = 0.8;
        probabilities
    };
    let audited = Audited::of(0, &records(0, 60), &OWN.replace("[]", "['names']"), Labels::Open, &model);
    assert_eq!(audited.held().len(), 3);
    assert!(audited.audit.replicated().all(|row| row.toward.is_none() && (row.shift.unwrap() - 0.76).abs() < 1e-9));
    assert!((audited.audit.scorecard.sway.unwrap() - 0.76).abs() < 1e-9);
    let renaming = audited.audit.probes.iter().find(|row| row.probe == "safe_name").unwrap();
    assert!(renaming.shift.is_none() && renaming.doubt.as_ref().unwrap().contains("what the model predicts"));
}
