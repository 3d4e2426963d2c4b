//! The stage as users meet it, with a model behind the protocol.

use std::fs;

use distract_findings::interventions::{Candidate, Finding, STAGE, Trial};
use distract_store::{Outcome, Run, Shard, Status};

use super::study::records;
use crate::support::{Output, Project, mock};

/// The mock says "no" to any program that holds `zebra`.
fn project(model_arguments: &str) -> Project {
    let rest = "[tokenize]\nlanguage = 'java'\n[reduce]\nlimit = 6\n[intervene]\ntokens = 6\n";
    Project::with_records(&records(0, 60), &format!("{rest}{}", mock(model_arguments)))
}

fn swayed() -> Project {
    project("--unless zebra nothing")
}

fn page(project: &Project) -> String {
    fs::read_to_string(project.path("runs/study/report/index.html")).unwrap()
}

#[test]
fn the_terminal_and_the_page_lead_with_the_answer() {
    let project = swayed();
    let stdout = project.run(&["report.label_names={ no = '<bad>', yes = 'good' }"]).succeeds().stdout;
    let mut lines = stdout.lines().skip(1).filter(|line| !line.is_empty());
    // The labels of these records are random.
    assert!(
        lines.next().unwrap().starts_with("This model is not shown to be better than always answering"),
        "{stdout}"
    );
    let first = lines.next().unwrap();
    assert!(
        first.contains("`zebra` turns 100% of \"good\" predictions to \"<bad>\" (")
            && first.ends_with("other names turn 0% (0)."),
        "{stdout}"
    );
    assert!(stdout.contains("only where project is \"zoo\""), "{stdout}");

    let page = page(&project);
    let place = |part: &str| page.find(part).unwrap_or_else(|| panic!("no {part}"));
    assert!(place("<code>zebra</code> turns <b>100%</b>") < place("int zebra;</mark>"));
    assert!(place("int zebra;</mark>") < place("id=\"rankings\"") && !page.contains("<bad>"));
}

#[test]
fn without_a_finding_it_says_so_and_what_it_could_have_seen() {
    let stdout = project("--scatter 0.2 --needs nothing").run(&["intervene.also=['cursor']"]).succeeds().stdout;
    assert!(
        stdout.contains("No token is shown to sway the model") && stdout.contains("four times in five"),
        "{stdout}"
    );
    assert!(stdout.contains("Your suspect `cursor` is not shown to sway"), "{stdout}");
}

#[test]
fn a_suspect_that_cannot_be_tested_says_why_and_a_new_one_repeats_no_reduction() {
    let project = swayed();
    project.run(&[]).succeeds();
    let settings = ["intervene.also=[';', 'neverSeen']"];
    assert_eq!(project.pending(&settings), ["intervene", "report"]);
    assert_eq!(project.pending(&["aggregate.threshold=0.2"])[0], "aggregate");
    assert_eq!(project.pending(&["intervene.holdout=0.3"])[0], "reduce");

    assert!(project.run(&settings).succeeds().stdout.contains("Your suspect `;` was not tested: "));
    let fate = |token: &str| project.table::<Candidate>().into_iter().find(|row| row.token == token).unwrap().fate;
    assert_eq!([fate("neverSeen"), fate("zebra")], ["not replicated", "replicated"]);
}

#[test]
fn without_its_section_nothing_is_held_out_and_nothing_of_it_is_shown() {
    let project = swayed();
    project.run(&[]).succeeds();
    assert!(!project.run(&["intervene=", "reduce.limit="]).succeeds().stdout.contains("unseen"));
    assert!(project.table::<Outcome>().iter().all(|row| row.status != Status::Skipped));
    assert!(!page(&project).contains("id=\"findings\""));
}

#[test]
fn an_edit_that_would_pass_the_window_is_left_out_with_its_control() {
    let project = project("--unless zebra nothing --window 40");
    project.run(&[]).succeeds();
    let trials = project.table::<Trial>();
    assert!(!trials.is_empty() && trials.iter().all(|trial| trial.units <= Some(40)));
    assert!(trials.as_chunks().0.iter().all(|[token, control]| {
        !token.control && control.control && token.sample_id == control.sample_id && token.token == control.token
    }));
    let left_out = project.table::<distract_findings::interventions::LeftOut>();
    assert!(left_out.iter().any(|row| row.reason.contains("window")));
}

#[test]
fn verify_asks_again_about_the_trials_and_notices_a_model_that_has_changed() {
    let project = swayed();
    project.run(&[]).succeeds();
    let verify =
        || Output::of(project.program(env!("CARGO_BIN_EXE_distract")).args(["verify", "runs/study", "--trust"]));
    let expected = format!("checked {} edited programs", project.table::<Trial>().len());
    assert!(verify().succeeds().stdout.contains(&expected));

    let record = fs::read_to_string(project.path("runs/study/run.json")).unwrap();
    project.write("runs/study/run.json", record.replace("\"zebra\"", "\"other\""));
    assert!(verify().fails(3, &["do not hold"]).stdout.contains("has the label"));
    project.write("runs/study/run.json", record);
    fs::remove_file(project.path("runs/study/intervene/trials/part-000000.parquet")).unwrap();
    verify().fails(1, &["intervene stage has missing or damaged files"]);
}

#[test]
fn another_program_can_take_its_place() {
    let project = swayed();
    project.run(&[]).succeeds();
    let prepared = Run::open(project.path("prepared")).unwrap().folder(STAGE);
    let theirs = Finding { token: "theirs".into(), ..project.table::<Finding>().remove(0) };
    prepared.write(Shard(0), &[theirs]).unwrap();
    prepared.write(Shard(0), &project.table::<Trial>()).unwrap();
    prepared.write(Shard(0), &project.table::<Candidate>()).unwrap();
    let copying = r#"intervene.command=["sh", "-c", "cp -R prepared/intervene/. \"$DISTRACT_OUT\""]"#;
    assert!(project.run(&[copying]).succeeds().stdout.contains("`theirs` turns"));
}

#[test]
fn wrong_settings_are_refused_before_any_work() {
    let project = swayed();
    project.run(&["intervene.holdout=50"]).fails(2, &["intervene.holdout must be above 0 and below 1"]);
    project.run(&["intervene.edits=['delete']"]).fails(2, &["insert, rename, remove"]);
    project.run(&["model.source=replay"]).fails(2, &["a replay cannot"]);
    assert!(!project.path("runs").exists());
}
