//! Making a suspect's edit and its control in a sample, and the rows that hold the model's answers.

use std::sync::Arc;

use anyhow::Result;
use distract_core::seeded_rank;
use distract_findings::interventions::{LeftOut, Phase, Trial};
use distract_syntax::edits::{Control, Draft, Edited, Editor, Obstacle, StandIns, Token};
use rayon::prelude::*;

use crate::asker::Asker;
use crate::controls::{Controls, Pool};
use crate::observed::{Answered, OFFERS_AT_ONCE, Observation, Observed, Offer, observe};
use crate::survey::{Member, Spelling};
use crate::suspect::Suspect;

#[derive(Clone, Copy)]
pub struct Assignment<'a> {
    pub member: &'a Member,
    pub suspect: &'a Suspect,
}

pub struct Pair {
    pub token: Trial,
    pub control: Trial,
}

pub enum Outcome {
    Tried(Box<Pair>),
    LeftOut(LeftOut),
}

/// One outcome for each assignment, in order. Suspects of one kind and length share their control in a sample.
pub fn try_all(
    asker: &mut Asker<'_, '_>,
    assignments: &[Assignment<'_>],
    phase: Phase,
    controls: &mut Controls<'_>,
) -> Result<Vec<Outcome>> {
    let observations = observe_all(asker, assignments, phase, controls)?;
    Ok(assignments.iter().zip(observations).map(|(it, observation)| it.outcome(phase, observation)).collect())
}

pub(crate) fn observe_all(
    asker: &mut Asker<'_, '_>,
    assignments: &[Assignment<'_>],
    phase: Phase,
    controls: &mut Controls<'_>,
) -> Result<Vec<Observation>> {
    asker.load(assignments.iter().map(|assignment| assignment.member))?;
    let mut observations = Vec::new();
    for some in assignments.chunks(OFFERS_AT_ONCE) {
        let offers: Vec<Offer<'_>> = (some.iter().zip(choose(asker, some, controls)?))
            .map(|(&Assignment { member, suspect }, chosen)| Offer {
                member,
                toward: suspect.toward.as_deref(),
                made: chosen.map_err(|obstacle| obstacle.to_string()),
            })
            .collect();
        observations.extend(observe(asker, &offers, phase == Phase::Test)?);
    }
    Ok(observations)
}

/// An edit and its control, or why there are none.
type Chosen = Result<(Edited, Control), Obstacle>;

fn choose(
    asker: &mut Asker<'_, '_>,
    assignments: &[Assignment<'_>],
    controls: &mut Controls<'_>,
) -> Result<Vec<Chosen>> {
    let seed = asker.job.seed;
    // Only the model can measure lengths, and it serves one thread. So those steps lie around the parallel one.
    let (editables, model) = asker.parts();
    let mut pools = Vec::new();
    for Assignment { member, suspect } in assignments {
        let own = suspect.tokens().iter().map(|token| controls.pool(model, token, member.language));
        pools.push(own.collect::<Result<Option<Vec<Arc<Pool>>>>>()?);
    }
    let drafts: Vec<Result<Draft, Obstacle>> = (assignments.par_iter().zip(pools))
        .map(|(assignment, pools)| draft(&editables.of(assignment.member)?.editor, assignment, pools.as_deref(), seed))
        .collect();
    let mut chosen = Vec::new();
    for (assignment, draft) in assignments.iter().zip(drafts) {
        chosen.push(match draft {
            Ok(draft) => {
                let editor = &editables.of(assignment.member)?.editor;
                Ok(draft.with_closest_control(editor, |text| controls.ruler.subwords(model, text))?)
            }
            Err(obstacle) => Err(obstacle),
        });
    }
    Ok(chosen)
}

/// `pools` has one for each of the suspect's tokens, unless no token can stand in for it.
fn draft(
    editor: &Editor,
    Assignment { member, suspect }: &Assignment<'_>,
    pools: Option<&[Arc<Pool>]>,
    seed: u64,
) -> Result<Draft, Obstacle> {
    let mut subject = suspect.subject.clone();
    // A name may be of another category here than in most samples.
    for token in &mut subject.tokens {
        token.category = member.tokens.get(&Spelling::of(token)).copied().unwrap_or(token.category);
    }
    let stand_ins = pools.map(|pools| {
        move |attempt: usize| {
            let draw =
                |(place, pool): (usize, &Arc<Pool>)| pool.draw(seed, &member.id, attempt * pools.len() + place).clone();
            let tokens: Vec<Token> = pools.iter().enumerate().map(draw).collect();
            member.lacks(&tokens).then_some(tokens)
        }
    });
    // It depends on the sample alone, so every name is given to the same variable.
    let draw = seeded_rank(seed, &format!("edit of {}", member.id));
    Draft::new(suspect.edit, editor, &subject, stand_ins.as_ref().map(|it| it as StandIns<'_>), draw)
}

impl Assignment<'_> {
    /// As the tables hold it.
    pub(crate) fn outcome(&self, phase: Phase, observation: Observation) -> Outcome {
        let Self { member, suspect } = self;
        let (edit, token, category) = (suspect.edit, suspect.spelling(), suspect.category());
        let Observed { edited, control, stand_in, original_target_score, original_subwords } = match observation {
            Ok(observed) => observed,
            Err(reason) => {
                return Outcome::LeftOut(LeftOut { sample_id: member.id.clone(), edit, token, category, reason });
            }
        };
        let trial = |Answered { reply, target, keeps_behaviour }| Trial {
            sample_id: member.id.clone(),
            phase,
            edit,
            token: token.clone(),
            category,
            together: suspect.tokens().len() > 1,
            control: false,
            control_token: None,
            code: reply.code,
            given: reply.given,
            label: reply.prediction.label,
            score: reply.prediction.score,
            target: Some(target),
            target_score: reply.prediction.target_score,
            subwords: reply.subwords.map(|count| count as u64),
            units: Some(reply.units as u64),
            keeps_behaviour: Some(keeps_behaviour),
            original_target_score,
            original_subwords,
            place: suspect.place(),
        };
        let control = Trial { control: true, control_token: stand_in, ..trial(control) };
        Outcome::Tried(Box::new(Pair { token: trial(edited), control }))
    }
}
