//! What a run's tables say that the model answers to edited programs.
//!
//! Tables are read whole, since another program in a stage's place need not have kept to our shards.

use anyhow::Result;
use distract_core::excerpt;
use distract_findings::audit::{Mistake, ProbeTrial, WorstCase};
use distract_findings::interventions::Trial;
use distract_findings::optional_table;
use distract_store::{Run, Table};

pub(super) struct Claim {
    pub(super) sample_id: String,
    /// Which of the sample's edited programs it is, in words.
    pub(super) what: String,
    pub(super) code: String,
    pub(super) given: Option<Vec<String>>,
    pub(super) label: String,
    pub(super) score: f64,
    pub(super) target: Option<String>,
    pub(super) target_score: Option<f64>,
}

pub(super) fn of_intervene(run: &Run) -> Result<Vec<Claim>> {
    let claim = |Trial { sample_id, control, edit, token, code, given, label, score, target, target_score, .. }| {
        let what = format!("the {} for the edit \"{edit} {}\"", role(control), excerpt(&token, 60));
        Claim { sample_id, what, code, given, label, score, target, target_score }
    };
    Ok(run.folder(Trial::STAGE).read_table(Trial::NAME)?.into_iter().map(claim).collect())
}

pub(super) fn of_audit(run: &Run) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    for trial in optional_table(run)? {
        let ProbeTrial { sample_id, control, probe, code, given, label, score, target, target_score, .. } = trial;
        let what = format!("the {} for the probe \"{}\"", role(control), excerpt(&probe, 60));
        claims.push(Claim { sample_id, what, code, given, label, score, target, target_score });
    }
    for WorstCase { sample_id, code, given, label, score, target, target_score, .. } in optional_table(run)? {
        if let (Some(code), Some(label), Some(score)) = (code, label, score) {
            let what = "the audit's worst case".into();
            claims.push(Claim { sample_id, what, code, given, label, score, target, target_score });
        }
    }
    for Mistake { sample_id, token, code, given, label, score, target, target_score, .. } in optional_table(run)? {
        let what = format!("the mistake that is put right without \"{}\"", excerpt(&token, 60));
        claims.push(Claim { sample_id, what, code, given, label, score, target, target_score });
    }
    Ok(claims)
}

fn role(is_control: bool) -> &'static str {
    if is_control { "control" } else { "trial" }
}
