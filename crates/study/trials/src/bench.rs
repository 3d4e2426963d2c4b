//! Making an edit and its control in a sample, and asking the model about both.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use distract_core::{Answer, Model, Scheme, UnitIndex, seeded_rank};
use distract_findings::LabelSpace;
use distract_findings::interventions::{LeftOut, Phase, Trial};
use distract_stage::{Answers, Case, Editable};
use distract_store::{Job, Shard};
use distract_syntax::edits::{Control, Draft, Edited, Editor, Obstacle, StandIns, Token, is_word_character};
use rayon::prelude::*;

use crate::controls::{Controls, Pool};
use crate::loaded::LoadedShards;
use crate::survey::{Member, Spelling, Survey};
use crate::suspect::{Suspect, spelt};

/// Edited programs are held as units until they have been answered, so only so many are made at once.
const ASSIGNMENTS_AT_ONCE: usize = 512;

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

/// One side of a pair, ready for the model.
struct Question {
    case: Case,
    kept: Vec<UnitIndex>,
    code: String,
    keeps_behaviour: bool,
    control_token: Option<String>,
    /// The label whose probability is asked for.
    target: String,
}

/// The model's answer to a question.
#[derive(Clone)]
struct Reply {
    answer: Answer,
    subwords: Option<usize>,
}

/// Where trials are made.
pub struct Bench<'a, 'model> {
    pub job: Job<'a>,
    pub survey: &'a Survey,
    answers: &'a mut Answers<'model>,
    shards: LoadedShards,
}

impl<'a, 'model> Bench<'a, 'model> {
    pub fn new(job: Job<'a>, survey: &'a Survey, answers: &'a mut Answers<'model>) -> Self {
        Self { job, survey, answers, shards: LoadedShards::default() }
    }

    /// One outcome for each assignment, in order. Their samples lie in the shard.
    pub fn try_all(
        &mut self,
        shard: Shard,
        assignments: &[Assignment<'_>],
        phase: Phase,
        controls: &mut Controls<'_>,
    ) -> Result<Vec<Outcome>> {
        if assignments.is_empty() {
            return Ok(Vec::new());
        }
        let all_cases = self.shards.get(self.job.run, shard)?;
        self.answers.open(shard, all_cases.iter().map(|case| case.id.as_str()))?;
        let members: HashMap<&str, &Member> = assignments.iter().map(|it| (it.member.id.as_str(), it.member)).collect();
        let mut cases: Vec<Case> =
            all_cases.iter().filter(|case| members.contains_key(case.id.as_str())).cloned().collect();
        for case in &mut cases {
            case.clip(members[case.id.as_str()].visible.unwrap_or(u32::MAX));
        }
        let is_completion = self.survey.is_completion;
        let editables: HashMap<&str, Result<Editable<'_>, Obstacle>> =
            cases.par_iter().map(|case| (case.id.as_str(), case.editable(is_completion))).collect();

        let mut outcomes = Vec::new();
        for some in assignments.chunks(ASSIGNMENTS_AT_ONCE) {
            let questions = self.questions(some, &editables, controls)?;
            outcomes.extend(self.ask(some, questions, phase)?);
        }
        if phase == Phase::Test {
            self.add_originals(&cases, &members, &mut outcomes)?;
        }
        self.answers.close(shard);
        Ok(outcomes)
    }

    /// Notes in each pair what the test must know of the unedited program, beyond its prediction.
    fn add_originals(
        &mut self,
        cases: &[Case],
        members: &HashMap<&str, &Member>,
        outcomes: &mut [Outcome],
    ) -> Result<()> {
        let has_many_classes = matches!(&self.survey.labels, LabelSpace::Classes(classes) if classes.len() > 2);
        let mut by_sample: HashMap<String, Vec<&mut Pair>> = HashMap::new();
        for outcome in outcomes {
            if let Outcome::Tried(pair) = outcome {
                by_sample.entry(pair.token.sample_id.clone()).or_default().push(pair);
            }
        }
        for case in cases {
            let kept = case.original();
            let code = case.render(&kept);
            let subwords = self.answers.model().subwords(&case.query(&kept, &code, None))?;
            for Pair { token, control } in by_sample.remove(&case.id).unwrap_or_default() {
                let target =
                    token.target.clone().filter(|it| has_many_classes && *it != members[case.id.as_str()].label);
                let queries: Vec<_> = target.iter().map(|target| case.query(&kept, &code, Some(target))).collect();
                let target_score = match self.answers.ask(&queries)?.pop() {
                    Some(Answer::Prediction(prediction)) => prediction.target_score,
                    _ => None,
                };
                for trial in [token, control] {
                    trial.original_subwords = subwords.map(|count| count as u64);
                    trial.original_target_score = target_score;
                }
            }
        }
        Ok(())
    }

    /// For each assignment, the token's program and the control's, or why there are none.
    fn questions(
        &mut self,
        assignments: &[Assignment<'_>],
        editables: &HashMap<&str, Result<Editable<'_>, Obstacle>>,
        controls: &mut Controls<'_>,
    ) -> Result<Vec<Result<[Question; 2]>>> {
        let seed = self.job.seed;
        let editable =
            |assignment: &Assignment<'_>| editables[assignment.member.id.as_str()].as_ref().map_err(|&why| why);
        // Only the model can measure lengths, and it serves one thread. So those steps lie between the parallel ones.
        let model: &dyn Model = self.answers.model();
        let mut pools = Vec::new();
        for Assignment { member, suspect } in assignments {
            let own = suspect.tokens().iter().map(|token| controls.pool(model, token, member.language));
            pools.push(own.collect::<Result<Option<Vec<Arc<Pool>>>>>()?);
        }
        let drafts: Vec<Result<Draft, Obstacle>> = (assignments.par_iter().zip(pools))
            .map(|(assignment, pools)| draft(&editable(assignment)?.editor, assignment, pools.as_deref(), seed))
            .collect();
        let mut chosen = Vec::new();
        for (assignment, draft) in assignments.iter().zip(drafts) {
            chosen.push(match draft {
                Ok(draft) => Ok(draft.with_closest_control(&editable(assignment)?.editor, |text| {
                    controls.ruler.subwords(model, text)
                })?),
                Err(obstacle) => Err(obstacle),
            });
        }
        let labels = &self.survey.labels;
        let pair = |(assignment, chosen): (&Assignment<'_>, Result<(Edited, Control), Obstacle>)| {
            let (edited, control) = chosen?;
            let editable = editable(assignment)?;
            let question = |edited: &Edited, control_token| {
                Question::new(editable, edited, control_token, target(labels, assignment, editable.text(), edited))
            };
            let stand_in = (!control.stand_ins.is_empty()).then(|| spelt(control.stand_ins.iter().map(String::as_str)));
            Ok([question(&edited, None)?, question(&control.edited, stand_in)?])
        };
        Ok(assignments.par_iter().zip(chosen).map(pair).collect())
    }

    fn ask(
        &mut self,
        assignments: &[Assignment<'_>],
        questions: Vec<Result<[Question; 2]>>,
        phase: Phase,
    ) -> Result<Vec<Outcome>> {
        // Suspects of one kind and length share their control, which is asked about once.
        let mut queries = Vec::new();
        let mut places = HashMap::new();
        let mut asked = Vec::new();
        for pair in &questions {
            for question in pair.iter().flatten() {
                let target = question.target.as_str();
                let key = (question.case.id.as_str(), question.code.as_str(), target);
                asked.push(*places.entry(key).or_insert_with(|| {
                    queries.push(question.case.query(&question.kept, &question.code, Some(target)));
                    queries.len() - 1
                }));
            }
        }
        let answers = self.answers.ask(&queries)?;
        let lengths = self.answers.model().subwords_of_each(&queries)?;
        let replies: Vec<Reply> =
            answers.into_iter().zip(lengths).map(|(answer, subwords)| Reply { answer, subwords }).collect();

        let mut replies = asked.into_iter().map(|place| replies[place].clone());
        let mut outcomes = Vec::new();
        for (assignment, pair) in assignments.iter().zip(&questions) {
            let pair = match pair {
                Ok([token, control]) => {
                    let mut trial = |question, is_control| {
                        let reply = replies.next().context("a question has no answer")?;
                        anyhow::Ok(self.trial(assignment, phase, question, is_control, reply))
                    };
                    let token = trial(token, false)?;
                    let control = trial(control, true)?;
                    token.and_then(|token| Ok(Pair { token, control: control? }))
                }
                Err(why) => Err(why.to_string()),
            };
            outcomes.push(match pair {
                Ok(pair) => Outcome::Tried(pair.into()),
                Err(reason) => Outcome::LeftOut(LeftOut {
                    sample_id: assignment.member.id.clone(),
                    edit: assignment.suspect.edit,
                    token: assignment.suspect.spelling(),
                    category: assignment.suspect.category(),
                    reason,
                }),
            });
        }
        Ok(outcomes)
    }

    /// An error is the reason why the model gave no prediction.
    fn trial(
        &self,
        assignment: &Assignment<'_>,
        phase: Phase,
        question: &Question,
        control: bool,
        Reply { answer, subwords }: Reply,
    ) -> Result<Trial, String> {
        let prediction = match answer {
            Answer::Prediction(prediction) => prediction,
            Answer::Invalid { fits: Some(_), .. } => return Err("it would no longer fit the model's window".into()),
            Answer::Invalid { .. } => return Err("the model cannot read it after the edit".into()),
        };
        let Assignment { member, suspect } = assignment;
        let program = &question.case.program;
        let is_given = program.scheme() == Scheme::Given;
        Ok(Trial {
            sample_id: member.id.clone(),
            phase,
            edit: suspect.edit,
            token: suspect.spelling(),
            category: suspect.category(),
            together: suspect.tokens().len() > 1,
            control,
            control_token: question.control_token.clone(),
            code: question.code.clone(),
            given: is_given.then(|| program.units().iter().map(|unit| unit.text.clone()).collect()),
            label: prediction.label,
            score: prediction.score,
            target: Some(question.target.clone()),
            target_score: prediction.target_score,
            subwords: subwords.map(|count| count as u64),
            units: Some(question.kept.len() as u64),
            keeps_behaviour: Some(question.keeps_behaviour),
            original_target_score: None,
            original_subwords: None,
        })
    }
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
            Some(pools.iter().enumerate().map(draw).collect::<Vec<Token>>())
                .filter(|all| !all.iter().any(|it| member.holds(it)))
        }
    });
    // It depends on the sample alone, so every name is given to the same variable.
    let draw = seeded_rank(seed, &format!("edit of {}", member.id));
    Draft::new(suspect.edit, editor, &subject, stand_ins.as_ref().map(|it| it as StandIns<'_>), draw)
}

impl Question {
    fn new(editable: &Editable<'_>, edited: &Edited, control_token: Option<String>, target: String) -> Result<Self> {
        let case = editable.apply(edited)?;
        let kept = case.original();
        Ok(Self {
            code: case.render(&kept),
            case,
            kept,
            keeps_behaviour: edited.keeps_behaviour,
            control_token,
            target,
        })
    }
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

    use super::*;

    #[test]
    fn a_label_follows_a_renaming_of_its_whole_words_and_no_other_edit() {
        let java = Language::named("java").unwrap();
        let code = "int f(int count) { return count; }";
        let editor = Editor::new(java, code).unwrap();
        assert_eq!(respelt("3:count + counter", code, &editor.rename("size", 0).unwrap()), "3:size + counter");
        assert_eq!(respelt("count", code, &editor.insert(&[Token::guess(java, "size")]).unwrap()), "count");
    }
}
