//! The stage as users meet it, with a model behind the protocol.

use distract_findings::audit::{ProbeResult, ProbeTrial, WorstCase};

use super::study::records;
use crate::support::{Output, Project, mock};

/// The mock says "no" to any program that holds `audited`.
fn project(model_arguments: &str) -> Project {
    let rest = "shard_size = 8\n[tokenize]\nlanguage = 'java'\n[reduce]\nlimit = 2\n[audit]\nbudget = 4\n";
    let model = mock(&format!("--unless audited nothing --scatter 0.05 {model_arguments}"));
    Project::with_records(&records(0, 30), &format!("{rest}{model}"))
}

#[test]
fn threads_parts_an_interruption_and_reductions_change_no_bit() {
    let tables = |project: &Project| {
        let mut files = project.table_files();
        files.retain(|name, _| name.starts_with("audit"));
        files
    };
    let whole = project("");
    whole.run(&["--jobs=1"]).succeeds();
    let asked = whole.take_queries().len();
    assert_eq!(whole.json("audit/summary.json")["swayed"], 1.0);
    whole.distract(&["verify", "runs/study", "--trust"]).succeeds();

    let (other, skip) = (project(""), "skip=['reduce']");
    let mut crashing = other.command("run", &[skip]);
    Output::of(crashing.env("MOCK_FAULT", "crash").env("MOCK_AFTER", "600")).fails(1, &[]);
    other.take_log();
    for part in ["--part=2/2", "--part=1/2"] {
        Output::of(&mut other.command("audit", &[skip, part, "--jobs=3"])).succeeds();
    }
    other.run(&[skip]).succeeds();
    assert!(other.take_queries().len() < asked - 300);
    assert_eq!(tables(&other), tables(&whole));
    assert_eq!(other.pending(&[skip, "audit.budget=5"]), ["audit", "report"]);
}

#[test]
fn long_programs_are_edited_and_then_clipped_and_padding_can_fill_the_window() {
    let project = project("--window 30 --needs for");
    project.run(&["skip=['reduce']", "model.overlong=clip"]).succeeds();
    assert_eq!(project.table::<WorstCase>().len(), 15);
    assert!(
        project
            .table::<ProbeTrial>()
            .iter()
            .all(|trial| !trial.code.contains("return") || trial.probe != "says_audited")
    );
    let probes = project.table::<ProbeResult>();
    let row = |name: &str, place: Option<&str>| {
        probes.iter().find(|row| row.probe == name && row.place.map(|it| it.to_string()).as_deref() == place).unwrap()
    };
    assert!(row("says_audited", Some("above")).replicated && row("full_window", None).replicated, "{probes:#?}");
    assert!(row("says_audited", Some("end")).doubt.as_ref().unwrap().contains("past the model's window"));
}

#[test]
fn the_text_that_is_to_be_completed_stays_as_it_is() {
    let project = project("");
    project.run(&["skip=['reduce']", "infer.cut_after=['return']"]).succeeds();
    let worst = project.table::<WorstCase>().into_iter().map(|row| row.code.unwrap());
    let codes: Vec<String> = project.table::<ProbeTrial>().into_iter().map(|trial| trial.code).chain(worst).collect();
    assert!(codes.len() > 200);
    assert_eq!(codes.iter().find(|code| !code.ends_with("return")), None);
}

#[test]
fn a_probe_that_is_unclear_is_refused_before_any_work() {
    for (setting, message) in [
        ("audit.probe=[{ name = 'a' }]", "audit.probe \"a\": give it exactly one of comment"),
        ("audit.probe=[{ name = 'says_audited', comment = 'Fine.' }]", "another probe has that name"),
        ("audit.families=[]", "audit.families is empty"),
        ("audit.families=['coments']", "did you mean \"comments\""),
    ] {
        project("").run(&[setting]).fails(2, &[message]);
    }
}
