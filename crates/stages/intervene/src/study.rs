//! The whole of the stage's work, in order.

use std::collections::BTreeMap;

use anyhow::Result;
use distract_findings::LabelSpace;
use distract_findings::interventions::{LeftOut, Phase, Trial};
use distract_stage::Answers;
use distract_store::{Folder, Job, Part, Shard};
use distract_trials::{Assignment, Bench, Controls, Outcome, Survey};

use crate::settings::Settings;
use crate::{conclusion, nomination, screening};

/// What the stage takes from other sections of the manifest.
pub(crate) struct OtherSettings {
    pub(crate) fdr: f64,
    /// Whether samples are cut for completion. One that is cut for any other reason is at the end of the window.
    pub(crate) is_cut: bool,
}

pub(crate) fn is_done(out: &Folder, shard: Shard) -> bool {
    out.count::<Trial>(shard).is_some() && out.count::<LeftOut>(shard).is_some()
}

pub(crate) fn run(job: Job<'_>, settings: &Settings, others: &OtherSettings, answers: &mut Answers<'_>) -> Result<()> {
    let mut survey = Survey::take(job, settings.holdout, settings.samples.get(), others.is_cut)?;
    // Whoever comes second finds every answer stored.
    let alone = job.run.wait_for("screening")?;
    let mut nominees = nomination::nominate(job, settings, &survey)?;
    let mut screened = screening::screen(&mut Bench::new(job, &survey, answers), settings, &nominees)?;
    if !survey.has_listed_classes && screened.has_strayed(&survey.labels) {
        survey.labels = LabelSpace::Open;
        nominees = nomination::nominate(job, settings, &survey)?;
        screened = screening::screen(&mut Bench::new(job, &survey, answers), settings, &nominees)?;
    }
    drop(alone);

    let mut bench = Bench::new(job, &survey, answers);
    let suspects = screened.suspects();
    let mut controls =
        Controls::new(&survey.vocabulary, job.seed, suspects.iter().flat_map(|suspect| suspect.tokens()));
    let mut assignments: BTreeMap<Shard, Vec<Assignment<'_>>> = BTreeMap::new();
    for member in &survey.held_out {
        let suited = suspects.iter().filter(|suspect| survey.suits(member, suspect));
        assignments.entry(member.shard).or_default().extend(suited.map(|suspect| Assignment { member, suspect }));
    }
    job.progress.note(&format!("testing {} edits on {} held-out samples", suspects.len(), survey.held_out.len()));
    for shard in job.pending(|shard| is_done(job.out, shard)) {
        let mut trials = screened.trials.remove(&shard).unwrap_or_default();
        let mut left_out = Vec::new();
        let assigned = assignments.remove(&shard).unwrap_or_default();
        for outcome in bench.try_all(shard, &assigned, Phase::Test, &mut controls)? {
            match outcome {
                Outcome::Tried(pair) => trials.extend([pair.token, pair.control]),
                Outcome::LeftOut(row) => left_out.push(row),
            }
        }
        job.out.write(shard, &left_out)?;
        job.out.write(shard, &trials)?;
        job.progress.advance(job.run.count_samples(&[shard]));
    }
    if job.part == Part::WHOLE {
        conclusion::conclude(job, others.fdr, &survey, &nominees, &screened)?;
    }
    Ok(())
}
