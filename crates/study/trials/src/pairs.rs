//! Making an edit and its control in a sample, and asking the model about both.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use distract_core::seeded_rank;
use distract_findings::LabelSpace;
use distract_findings::interventions::{LeftOut, Phase, Trial};
use distract_syntax::edits::{Control, Draft, Edited, Editor, Obstacle, StandIns, Token, is_word_character};
use rayon::prelude::*;

use crate::asker::{Asker, Refusal, Reply, Request};
use crate::controls::{Controls, Pool};
use crate::survey::{Member, Spelling};
use crate::suspect::{Suspect, spelt};

/// Each holds two copies of its program until it has been answered.
const AT_ONCE: usize = 2_048;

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
    asker.load(assignments.iter().map(|assignment| assignment.member))?;
    let mut outcomes = Vec::new();
    for some in assignments.chunks(AT_ONCE) {
        let chosen = choose(asker, some, controls)?;
        let mut requests = Vec::new();
        for (assignment, (edited, control)) in
            some.iter().zip(&chosen).filter_map(|(it, both)| Some((it, both.as_ref().ok()?)))
        {
            let original = asker.editable(assignment.member)?.text();
            requests.extend([edited, &control.edited].map(|edited| Request {
                member: assignment.member,
                edited: edited.clone(),
                target: target(&asker.survey.labels, assignment, original, edited),
            }));
        }
        let replies = asker.ask(&requests, true)?;
        let mut answered = requests.iter().zip(replies);
        for (assignment, chosen) in some.iter().zip(chosen) {
            let mut trial = |stand_ins: Option<&[String]>| {
                let (request, reply) = answered.next().context("a question has no answer")?;
                anyhow::Ok(reply.map(|reply| trial(assignment, phase, request, stand_ins, reply)))
            };
            let pair = match chosen {
                Ok((_, control)) => match (trial(None)?, trial(Some(&control.stand_ins))?) {
                    (Ok(token), Ok(control)) => Ok(Pair { token, control }),
                    (Err(refusal), _) | (_, Err(refusal)) => Err(refusal),
                },
                Err(obstacle) => Err(obstacle.to_string()),
            };
            outcomes.push(pair.map_or_else(|reason| left_out(assignment, reason), |pair| Outcome::Tried(pair.into())));
        }
    }
    if phase == Phase::Test {
        add_originals(asker, assignments, &mut outcomes)?;
    }
    Ok(outcomes)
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

/// Notes in each pair what the test must know of the unedited program, beyond its prediction.
fn add_originals(asker: &mut Asker<'_, '_>, assignments: &[Assignment<'_>], outcomes: &mut [Outcome]) -> Result<()> {
    let has_many_classes = matches!(&asker.survey.labels, LabelSpace::Classes(classes) if classes.len() > 2);
    let mut lengths: HashMap<&str, Option<usize>> = HashMap::new();
    let mut requests = Vec::new();
    let mut waiting = Vec::new();
    for (&Assignment { member, .. }, outcome) in assignments.iter().zip(outcomes) {
        let Outcome::Tried(pair) = outcome else { continue };
        let (editables, model) = asker.parts();
        let editable = editables.of(member)?;
        if !lengths.contains_key(member.id.as_str()) {
            let kept = editable.case.original();
            lengths
                .insert(&member.id, model.subwords(&editable.case.query(&kept, &editable.case.render(&kept), None))?);
        }
        pair.token.original_subwords = lengths[member.id.as_str()].map(|count| count as u64);
        pair.control.original_subwords = pair.token.original_subwords;
        if let Some(target) = pair.token.target.clone().filter(|target| has_many_classes && *target != member.label) {
            requests.push(Request { member, edited: editable.editor.unchanged(), target });
            waiting.push(pair);
        }
    }
    for (pair, reply) in waiting.into_iter().zip(asker.ask(&requests, false)?) {
        pair.token.original_target_score = reply.ok().and_then(|reply| reply.prediction.target_score);
        pair.control.original_target_score = pair.token.original_target_score;
    }
    Ok(())
}

/// `stand_ins` are those of a control.
fn trial(
    Assignment { member, suspect }: &Assignment<'_>,
    phase: Phase,
    request: &Request<'_>,
    stand_ins: Option<&[String]>,
    reply: Reply,
) -> Trial {
    Trial {
        sample_id: member.id.clone(),
        phase,
        edit: suspect.edit,
        token: suspect.spelling(),
        category: suspect.category(),
        together: suspect.tokens().len() > 1,
        control: stand_ins.is_some(),
        control_token: stand_ins.filter(|all| !all.is_empty()).map(|all| spelt(all.iter().map(String::as_str))),
        code: reply.code,
        given: reply.given,
        label: reply.prediction.label,
        score: reply.prediction.score,
        target: Some(request.target.clone()),
        target_score: reply.prediction.target_score,
        subwords: reply.subwords.map(|count| count as u64),
        units: Some(reply.units as u64),
        keeps_behaviour: Some(request.edited.keeps_behaviour),
        original_target_score: None,
        original_subwords: None,
        place: suspect.place(),
    }
}

fn left_out(Assignment { member, suspect }: &Assignment<'_>, reason: Refusal) -> Outcome {
    let (edit, token, category) = (suspect.edit, suspect.spelling(), suspect.category());
    Outcome::LeftOut(LeftOut { sample_id: member.id.clone(), edit, token, category, reason })
}

/// The label whose probability is asked for. With two classes any answer tells both, so suspects of either direction
/// can share a control.
fn target(
    labels: &LabelSpace,
    Assignment { member, suspect }: &Assignment<'_>,
    original: &str,
    edited: &Edited,
) -> String {
    match labels {
        // Until a direction has been chosen, the samples take turns to ask about each class.
        LabelSpace::Classes(classes) if classes.len() > 2 => {
            suspect.toward.as_ref().unwrap_or(&classes[member.group % classes.len()]).clone()
        }
        LabelSpace::Open if member.is_quoted_by_label => respelt(&member.label, original, edited),
        _ => member.label.clone(),
    }
}

/// A label that quotes the code, with a variable's new name in it. A model that follows a renaming has not been swayed.
fn respelt(label: &str, original: &str, edited: &Edited) -> String {
    let renaming =
        edited.splices.iter().find(|splice| !splice.text.is_empty() && splice.text.chars().all(is_word_character));
    let Some(renaming) = renaming else { return label.into() };
    let old_name = &original[renaming.range.clone()];
    let respell = |piece: &str| match piece.trim_end_matches(|character| !is_word_character(character)) == old_name {
        true => piece.replacen(old_name, &renaming.text, 1),
        false => piece.into(),
    };
    label.split_inclusive(|character| !is_word_character(character)).map(respell).collect()
}

#[cfg(test)]
mod tests {
    use distract_syntax::Language;
    use distract_syntax::edits::Place;

    use super::*;

    #[test]
    fn a_label_follows_a_renaming_of_its_whole_words_and_no_other_edit() {
        let java = Language::named("java").unwrap();
        let code = "int f(int count) { return count; }";
        let editor = Editor::new(java, code).unwrap();
        assert_eq!(respelt("3:count + counter", code, &editor.rename("size", 0).unwrap()), "3:size + counter");
        assert_eq!(
            respelt("count", code, &editor.insert(&[Token::guess(java, "size")], Place::Start).unwrap()),
            "count"
        );
    }
}
