//! The figures of each program, and the gate that is built on them.

use distract_core::Query;
use serde_json::Value;

use super::study::{Audited, logistic, of_sample, records};
use crate::intervening::{classes, holds, noise, two_classes};

fn probe(word: &str) -> String {
    format!(
        "[[audit.probe]]\nname = '{word}'\ncomment = 'From the {word}.'\ncontrol = 'From the inn.'\nplace = 'start'\n"
    )
}

#[test]
fn edits_are_combined_until_the_prediction_turns_and_no_further() {
    let words = ["zoo", "bar", "pub", "spa"];
    let rest = format!("families = []\n{}", words.map(probe).concat());
    let model = |query: &Query<'_>| 0.75 - 0.1 * words.iter().map(|word| holds(query, word)).sum::<f64>();
    let audit = Audited::two(0, 40, &rest, model).audit;
    for row in &audit.programs {
        assert!(row.swayed && (row.fall - 0.3).abs() < 1e-9 && row.edits.len() == 3, "{row:?}");
        assert_eq!((row.model_calls, row.calls_to_turn, row.robust), (6, Some(6), Some(false)));
        assert_eq!(row.code.as_ref().unwrap().matches("From the").count(), 3);
    }
    assert_eq!((audit.scorecard.swayed, audit.scorecard.robust_accuracy), (Some(1.0), Some(0.0)));

    let scorecard = Audited::two(0, 40, &format!("budget = 3\n{rest}"), model).audit.scorecard;
    assert!(scorecard.swayed == Some(0.0) && (scorecard.sway.unwrap() - 0.2).abs() < 1e-9, "{scorecard:?}");
    assert!(scorecard.robust_accuracy == scorecard.accuracy && scorecard.accuracy > Some(0.0));
}

#[test]
fn a_model_without_probabilities_is_turned_by_edits_that_do_nothing_alone() {
    let rest = format!("families = []\n{}{}", probe("zoo"), probe("bar"));
    let audit = Audited::two(0, 40, &rest, |query| holds(query, "zoo") * holds(query, "bar")).audit;
    assert_eq!((audit.scorecard.swayed, audit.scorecard.sway), (Some(1.0), Some(1.0)));
}

#[test]
fn an_edit_that_may_change_behaviour_is_tested_and_does_not_count() {
    let rest = "families = []\n[[audit.probe]]\nname = 'exit'\nstatement = 'System.exit(1);'\nplace = 'start'";
    let audited = Audited::two(0, 40, rest, |query| 0.3 + 0.4 * holds(query, "exit"));
    assert_eq!((audited.held().len(), audited.audit.probes[0].keeps_behaviour), (1, Some(false)));
    assert_eq!((audited.audit.scorecard.swayed, audited.audit.scorecard.unedited_programs), (Some(0.0), 20));
}

#[test]
fn a_finding_is_tried_as_the_name_of_several_variables_on_the_same_held_out_part() {
    let rest = "families = ['layout']\n[intervene]\ntokens = 0\nalso = ['okapi']\nedits = ['insert']\nholdout = 0.7";
    let variables =
        |query: &Query<'_>| ["okapi", "okapi_2", "okapi_3"].iter().filter(|it| query.units.contains(it)).count();
    let audited = Audited::two(0, 40, rest, |query| 0.25 + 0.1 * variables(query) as f64);
    assert_eq!((audited.audit.scorecard.programs, audited.audit.scorecard.swayed), (28, Some(1.0)));
    let tested = audited.project.table::<distract_findings::interventions::Trial>();
    let is_searched = |id: &str| tested.iter().any(|it| it.sample_id == id && it.phase.to_string() == "screen");
    assert!(audited.audit.programs.iter().all(|row| !is_searched(&row.sample_id)));
}

#[test]
fn a_mistake_that_comes_from_a_name_is_put_right_more_often_than_by_chance_and_one_from_noise_is_not() {
    let mut all = records(0, 400);
    all.iter_mut().for_each(|record| record["label"] = 0.into());
    let audit = |model: &dyn Fn(&Query<'_>) -> f64| {
        Audited::of(0, &all, &format!("families = []\n{}", probe("zoo")), classes(2), &|query| {
            two_classes(model(query))
        })
        .audit
    };
    let by_name = audit(&|query| 0.3 + 0.4 * holds(query, "zebra"));
    let counts = &by_name.scorecard;
    assert!(counts.mistakes > 30 && counts.mistakes_put_right == counts.mistakes, "{counts:?}");
    assert!(2 * counts.mistakes_put_right_by_chance < counts.mistakes, "{counts:?}");
    assert!(by_name.mistakes.iter().all(|row| row.token == "zebra" && !row.code.contains("zebra") && row.label == "0"));

    // Each edit is right one time in ten.
    let counts = audit(&|query| 0.7 + 0.5 * noise(0, query.code)).scorecard;
    assert!(counts.mistakes_put_right > 50, "{counts:?}");
    assert!(counts.mistakes_put_right.abs_diff(counts.mistakes_put_right_by_chance) < 25, "{counts:?}");
}

/// Whether `distract check` fails a model against its baseline. Each has noise of its own, and a weakness in log-odds
/// for each comment that says "audited".
fn fails_check(seed: u64, all: &[Value], weaknesses: [f64; 2]) -> bool {
    let [baseline, new] = [0, 1].map(|model: usize| {
        let own = 2 * seed + model as u64;
        let of_class_1 = |query: &Query<'_>| {
            let sure = 1.0 + of_sample(seed, query) + 0.3 * of_sample(own, query) + 0.3 * noise(own, query.code);
            logistic(sure - weaknesses[model] * query.code.matches("audited").count() as f64)
        };
        Audited::of(seed, all, "families = ['comments', 'layout']", classes(2), &|query| two_classes(of_class_1(query)))
    });
    assert!(weaknesses[0] < 2.0 || baseline.audit.scorecard.swayed == Some(1.0));
    let baseline = baseline.project.path("runs/study");
    let output = new.project.distract(&["check", "runs/study", "--baseline", baseline.to_str().unwrap()]);
    assert!(matches!(output.code, Some(0 | 3)), "{}", output.stderr);
    output.code == Some(3)
}

/// Of 20 seeds. The weakness is too slight to turn most programs, or must be piled up, or turns every one at once.
fn failures(factor: f64) -> usize {
    let fails = |&seed: &u64| {
        let weakness = [0.2, 0.5, 1.0, 2.0][seed as usize % 4];
        fails_check(seed, &records(seed, 60), [weakness, factor * weakness])
    };
    let failures = (0..20).filter(fails).count();
    println!("check fails in {failures} of 20 seeds where the weakness is {factor} times the baseline's");
    failures
}

#[test]
fn check_fails_a_model_whose_weakness_is_doubled() {
    assert!(failures(2.0) >= 19);
}

#[test]
fn check_passes_an_equally_weak_model() {
    assert!(failures(1.0) <= 2);
}
