//! The `intervene` stage: which tokens sway the model on programs that played no part in choosing them.
//!
//! Tokens are nominated from several cheap sources, screened by real edits on the search part of the dataset, and the
//! survivors are tested once on the held-out part, each edit beside a control. What is tested is a function of the
//! search part alone, so every part of a split run works it out again from the stored answers, and no plan is kept.
//! The cost is that parts share only the test: the first to start does the screening, and the others wait for it.
//!
//! ```
//! use distract_intervene::Settings;
//!
//! let settings = Settings { also: vec!["malloc".into()], ..Settings::default() };
//! assert!(settings.validate().is_ok());
//! assert!(Settings { holdout: 1.0, ..settings }.validate().is_err());
//! ```

mod association;
mod conclusion;
mod nomination;
mod occurrences;
mod screening;
mod settings;
mod stage;

use std::collections::BTreeMap;

use anyhow::Result;
use distract_findings::LabelSpace;
use distract_findings::interventions::{LeftOut, Phase, Trial};
use distract_stage::Answers;
use distract_store::{Folder, Job, Part, Shard};
use distract_trials::{Assignment, Bench, Controls, Outcome, Survey};

pub use crate::settings::Settings;
pub use crate::stage::Intervene;

/// What the stage takes from other sections of the manifest.
struct Borrowed {
    fdr: f64,
    /// Whether samples are cut for completion. One that is cut for any other reason is at the end of the window.
    is_cut: bool,
}

fn is_done(out: &Folder, shard: Shard) -> bool {
    out.count::<Trial>(shard).is_some() && out.count::<LeftOut>(shard).is_some()
}

fn run(job: Job<'_>, settings: &Settings, borrowed: &Borrowed, answers: &mut Answers<'_>) -> Result<()> {
    let mut survey = Survey::take(job, settings.holdout, settings.samples.get(), borrowed.is_cut)?;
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
        conclusion::conclude(job, borrowed.fdr, &survey, &nominees, &screened)?;
    }
    Ok(())
}
