//! Findings that can be trusted: `confirm`, the rankings against chance, other orders and reducers, and `verify`.

use distract_core::seeded_rank;
use distract_findings::{Direction, DistractorRow, Evidence, LabelRow, Recurrence, TokenLift, TokenRow};
use distract_store::{Cause, Effect, Folder, OnOriginal, OtherOrder, Outcome, Probe, Shard, Status, Step};
use serde_json::{Value, json};

use crate::support::{Output, Project, mock};

const PLANTED: &str = "--weight doubt -0.3 --weight crutch 0.3";
const UNGATED: &str = "[tokenize]\nlanguage = \"java\"\n[reduce]\ngate = \"none\"\n";

/// Samples of 32 tokens, nearly all of them frequent and innocent. Half hold `doubt`, and a third `crutch`.
fn haystacks(count: u64) -> Vec<Value> {
    const INNOCENT: [&str; 12] = [".", ".", ".", ";", ";", "=", "a", "b", "c", "d", "e", "f"];
    let record = |sample: u64| {
        let draw = |what: usize| seeded_rank(sample, &what.to_string()) as usize;
        let mut tokens: Vec<&str> = (0..29).map(|place| INNOCENT[draw(place) % INNOCENT.len()]).collect();
        for (word, every) in [("return", 1), ("doubt", 2), ("crutch", 3)] {
            let word = if sample.is_multiple_of(every) { word } else { "g" };
            tokens.insert(draw(100 + every as usize) % tokens.len(), word);
        }
        json!({ "id": sample.to_string(), "tokens": tokens })
    };
    (0..count).map(record).collect()
}

fn planted(count: u64) -> Project {
    Project::with_records(&haystacks(count), &(UNGATED.to_owned() + &mock(PLANTED)))
}

/// The one effect in a run over one sample.
struct OnlyEffect {
    effect: Effect,
    /// The texts of its causes.
    causes: Vec<String>,
    project: Project,
}

fn only_effect(code: &str, weights: &str, settings: &[&str]) -> OnlyEffect {
    let project = Project::with_records(&[json!({ "code": code })], &(UNGATED.to_owned() + &mock(weights)));
    project.run(settings).succeeds();
    let [effect] = project.table::<Effect>().try_into().unwrap();
    let causes = project.table::<DistractorRow>().remove(0).cause_tokens;
    OnlyEffect { effect, causes, project }
}

fn verify(project: &Project) -> Output {
    project.distract(&["verify", "runs/study"])
}

#[test]
fn planted_distractors_rank_first_and_are_isolated_from_their_chunks() {
    let project = planted(120);
    project.run(&[]).succeeds();
    let by_count = project.table::<TokenRow>();
    assert!(by_count.iter().filter(|row| row.rank == 1).all(|row| row.token == "."), "the raw count is misled");
    for evidence in [Evidence::Any, Evidence::Cause] {
        let lifts = project.table::<TokenLift>().into_iter().filter(|row| row.lift.evidence == evidence);
        let found: Vec<_> =
            lifts.filter(|row| row.lift.discovery).map(|row| (row.token, row.lift.direction, row.lift.rank)).collect();
        assert_eq!(found, [("doubt".into(), Direction::Increase, 1), ("crutch".into(), Direction::Decrease, 1)]);
    }
    let steps = project.table::<DistractorRow>();
    assert!(steps.iter().filter(|step| step.tokens.len() >= 8).count() > 40);
    for step in steps {
        assert_eq!(step.cause_tokens, [if step.direction == Direction::Increase { "doubt" } else { "crutch" }]);
        assert_eq!(step.on_original, Some(OnOriginal::Same));
    }
}

#[test]
fn a_model_whose_score_is_noise_has_many_distractors_and_no_discovery() {
    let project = Project::with_records(&haystacks(200), &(UNGATED.to_owned() + &mock("--scatter 0.4")));
    project.run(&["confirm.budget=0"]).succeeds();
    let lifts = project.table::<TokenLift>();
    assert!(project.table::<DistractorRow>().len() > 400);
    assert!(lifts.iter().filter(|row| row.lift.q_value.is_some()).count() > 20);
    assert_eq!(lifts.iter().filter(|row| row.lift.discovery).count(), 0);
}

#[test]
fn two_causes_are_both_kept() {
    let OnlyEffect { effect, causes, .. } =
        only_effect("return a b c d e f g x h i y j k l m", "--weight x 0.1 --weight y 0.1", &["confirm.budget=40"]);
    assert_eq!((effect.cause, effect.out_of_budget, causes), (Cause::Isolated, false, vec!["x".into(), "y".into()]));
    let OnlyEffect { effect, .. } = only_effect("return a x y", "--weight x 0.1 --weight y 0.1", &[]);
    assert_eq!(effect.cause, Cause::Joint);
}

#[test]
fn a_chunk_with_no_smaller_valid_removal_acts_as_a_whole() {
    let settings = ["reduce.gate=function", "reduce.algorithm=tree"];
    let OnlyEffect { effect, causes, project } =
        only_effect("@Odd void f() { return; }", "--weight Odd 0.2", &settings);
    assert_eq!((effect.cause, causes.concat()), (Cause::Whole, "@Odd".into()));
    assert!(project.table::<Probe>().iter().all(|probe| probe.from_original));
}

#[test]
fn a_removal_that_flips_the_label_is_a_flip() {
    // The first step takes `not` and `x` together; without `x` alone, `not` turns the label.
    let model = "--weight x 0.2 --unless not x";
    let OnlyEffect { effect, causes, project } = only_effect("return a x not", model, &[]);
    assert_eq!((effect.cause_flips, effect.cause_change, effect.on_original), (true, None, Some(OnOriginal::Flip)));
    assert_eq!(causes, ["x"]);
    assert!(project.table::<Probe>().iter().any(|probe| probe.flip && probe.label == "no"));
}

#[test]
fn confirm_keeps_its_budget_and_a_new_threshold_costs_nothing() {
    let project = planted(12);
    project.run(&["--until=reduce"]).succeeds();
    for budget in [0, 1, 3] {
        // Otherwise a larger budget would find the smaller one's answers.
        Output::of(&mut project.command("clean", &[])).succeeds();
        project.take_log();
        project.run(&[&format!("confirm.budget={budget}")]).succeeds();
        let effects = project.table::<Effect>();
        assert_eq!(effects.iter().map(|effect| effect.model_calls).max(), Some(budget));
        assert_eq!(project.take_queries().len() as u64, effects.iter().map(|effect| effect.model_calls).sum::<u64>());
        assert_eq!(effects.iter().all(|effect| effect.cause == Cause::Unconfirmed), budget == 0);
    }
    project.run(&["confirm.floor=0.5"]).succeeds();
    project.run(&["confirm.floor=0.5", "aggregate.threshold=0.05"]).succeeds();
    assert!(project.take_queries().is_empty());
    let summary = project.json("aggregate/summary.json");
    assert_eq!(summary["confirmation"]["not_examined"], project.table::<DistractorRow>().len());
}

#[test]
fn intervals_hold_their_figures_and_widen_when_samples_come_in_groups() {
    let width = |group: fn(usize) -> usize| {
        let mut records = haystacks(60);
        records.iter_mut().enumerate().for_each(|(index, record)| record["group"] = group(index).into());
        let project = Project::with_records(&records, &(UNGATED.to_owned() + &mock("--weight doubt -0.3")));
        project.run(&["confirm.budget=0"]).succeeds();
        let summary = project.json("aggregate/summary.json");
        let at = |threshold: f64| {
            let sweep = summary["statistics"]["thresholds"].as_array().unwrap();
            sweep.iter().find(|row| row["threshold"] == threshold).unwrap()["increases"].clone()
        };
        assert_eq!([at(0.3), at(0.4)], [30, 0]);
        assert_eq!(project.table::<LabelRow>()[0].figures.samples_with_increase, 30);
        let share = &summary["statistics"]["intervals"]["share_with_increase"];
        let [low, value, high] = ["low", "value", "high"].map(|key| share[key].as_f64().unwrap());
        assert!(low < value && value == 0.5 && value < high);
        high - low
    };
    assert!(width(|index| index % 6) > 2.0 * width(|index| index));
}

#[test]
fn other_orders_leave_the_default_one_alone_and_tell_causes_from_bystanders() {
    let project = Project::with_records(&haystacks(20), &(UNGATED.to_owned() + &mock("--weight doubt -0.3")));
    project.run(&[]).succeeds();
    let steps = project.table::<Step>();
    let outcomes = project.table::<Outcome>();
    project.run(&["reduce.orders=4"]).succeeds();
    assert_eq!(project.table::<Step>(), steps);
    assert_eq!(project.table::<Outcome>(), outcomes);
    assert_eq!(project.table::<OtherOrder>().len(), 60);
    let (planted, others): (Vec<_>, Vec<_>) =
        project.table::<Recurrence>().into_iter().partition(|row| row.token == "doubt");
    assert_eq!(planted.iter().map(|row| row.recurs).collect::<Vec<_>>(), [3; 10]);
    assert!(others.iter().filter(|row| row.recurs < 3).count() * 2 > others.len());
}

#[test]
fn every_reducer_gives_a_run_that_verifies() {
    let project = Project::with_methods(&mock("--weight if 0.2"));
    for algorithm in ["ddmin", "cdd", "tree", "occlusion"] {
        project.run(&[&format!("reduce.algorithm={algorithm}")]).succeeds();
        let status = if algorithm == "occlusion" { Status::Complete } else { Status::Minimal };
        assert!(project.table::<Outcome>().iter().all(|outcome| outcome.status == status));
        assert!(verify(&project).succeeds().stdout.contains("checked 36 samples"));
    }
}

#[test]
fn occlusion_measures_each_unit_against_the_original() {
    let project =
        Project::with_records(&[json!({ "code": "doubt crutch a return" })], &(UNGATED.to_owned() + &mock(PLANTED)));
    project.run(&["reduce.algorithm=occlusion"]).succeeds().logs("flips the label 1 times");
    let steps = project.table::<DistractorRow>();
    let changes: Vec<_> = steps.iter().map(|step| format!("{} {:+.1}", step.tokens.concat(), step.change)).collect();
    assert_eq!(changes, ["doubt +0.3", "crutch -0.3"]);
}

#[test]
fn verify_finds_a_wrong_score_a_wrong_label_and_a_program_that_is_not_minimal() {
    let project = Project::with_records(&[json!({ "code": "a b c return" })], &(UNGATED.to_owned() + &mock("")));
    project.run(&[]).succeeds();
    let steps = project.table::<Step>();
    let folder = Folder::at(project.path("runs/study/reduce"));
    type Change = fn(&mut Vec<Step>);
    let changes: [(Change, &str); 3] = [
        (|steps| steps[1].score = 0.61, "step 1 has the score 0.600000, not 0.610000"),
        (|steps| steps[2].removed = vec![3], "step 2 has the label \"no\""),
        (|steps| steps.truncate(2), "not 1-minimal: the label stays without unit 2 (c)"),
    ];
    for (change, fault) in changes {
        let mut steps = steps.clone();
        change(&mut steps);
        folder.write(Shard(0), &steps).unwrap();
        let output = verify(&project).fails(3, &["do not hold"]);
        assert!(output.stdout.contains(fault), "{}", output.stdout);
    }
}
