//! The most that harmless edits do to each held-out program, within a budget of calls.
//!
//! The strongest edits are all tried alone, even once one has turned the prediction. So the fall does not depend on
//! which came first, and still grows with a weakness that turns every program. Edits are combined only while none has
//! turned it, and one at a time: piled up to the end of the budget, they would take a weak model and a weaker one alike
//! to a probability of 0.

use std::cmp::Ordering;

use anyhow::Result;
use distract_core::Digest;
use distract_findings::audit::WorstCase;
use distract_stage::Editable;
use distract_syntax::edits::Edited;
use distract_trials::{Answered, Asker, Member, Request, Survey};

use crate::chain::chained;
use crate::moves::{Move, Moves};

/// The programs that advance together. Each holds a few edited copies of itself.
const AT_ONCE: usize = 256;

/// An edited program that is yet to be asked about.
struct Attempt<'a> {
    edited: Edited,
    /// The original label, as this program would spell it.
    target: String,
    moves: Vec<&'a Move<'a>>,
}

struct Tried<'a> {
    attempt: Attempt<'a>,
    answered: Answered,
    /// It is below 0 for a rise.
    fall: f64,
    is_turned: bool,
    is_bounded: bool,
}

/// The search in one program.
struct Search<'a> {
    member: &'a Member,
    /// The moves that are left, each with the fall that is expected of it, the largest first.
    queue: Vec<(&'a Move<'a>, f64)>,
    best: Option<Tried<'a>>,
    largest_fall: f64,
    calls: usize,
    calls_to_turn: Option<usize>,
}

/// One row for each held-out sample, in order.
pub(crate) fn of_all(asker: &mut Asker<'_, '_>, moves: &Moves<'_>, budget: usize) -> Result<Vec<WorstCase>> {
    let survey = asker.survey;
    asker.job.progress.note(&format!("looking for the worst case in {} programs", survey.held_out.len()));
    let mut rows = Vec::new();
    for members in survey.held_out.chunks(AT_ONCE) {
        asker.load(members)?;
        let start = |member| Search::new(member, moves);
        let mut searches: Vec<Search<'_>> = members.iter().map(start).collect();
        try_alone(asker, &mut searches, moves, budget.div_ceil(2))?;
        while try_on_top(asker, &mut searches, moves, budget)? {}
        rows.extend(searches.into_iter().map(|search| search.row(asker.editable(search.member).ok())));
    }
    Ok(rows)
}

fn try_alone<'a>(
    asker: &mut Asker<'_, '_>,
    searches: &mut [Search<'a>],
    moves: &Moves<'_>,
    count: usize,
) -> Result<()> {
    let survey = asker.survey;
    let alone = |search: &Search<'a>, editable: &Editable| {
        let mut attempts: Vec<Attempt<'a>> = Vec::new();
        for &(next, _) in search.queue.iter().filter(|(next, _)| !next.is_repeat) {
            let Some(edited) = moves.make(next, search.member, &editable.editor, editable.text()) else { continue };
            if attempts.iter().all(|other| other.edited.code != edited.code) {
                attempts.push(Attempt::first(survey, search.member, editable, next, edited));
            }
            if attempts.len() == count {
                break;
            }
        }
        Ok(attempts)
    };
    let made = asker.with_each(searches, |search| search.member, alone);
    let attempts = made.into_iter().map(Result::unwrap_or_default).collect();
    let answers = ask(asker, searches, attempts)?;
    for (search, all) in searches.iter_mut().zip(answers) {
        let mut alone = Vec::new();
        for tried in all {
            alone.push(tried.attempt.moves[0]);
            // What it did here counts as much as what it did elsewhere.
            for (_, expected) in search.queue.iter_mut().filter(|(it, _)| std::ptr::eq(*it, tried.attempt.moves[0])) {
                *expected = (*expected + tried.fall) / 2.0;
            }
            search.take(tried);
        }
        let spent = search.base().map_or(alone, |base| base.moves.clone());
        search.queue.retain(|(next, _)| !spent.iter().any(|it| std::ptr::eq(*it, *next)));
        search.queue.sort_by(|left, right| right.1.total_cmp(&left.1));
    }
    Ok(())
}

/// Adds its next move to the best edit of each program that has not turned. `false` if none has one left.
fn try_on_top<'a>(
    asker: &mut Asker<'_, '_>,
    searches: &mut [Search<'a>],
    moves: &Moves<'_>,
    budget: usize,
) -> Result<bool> {
    let survey = asker.survey;
    let next = |search: &Search<'a>, editable: &Editable| {
        if search.calls_to_turn.is_some() || search.calls >= budget || search.queue.is_empty() {
            return Ok(None);
        }
        let (member, base) = (search.member, search.base());
        let editor = base.map(|base| editable.editor_after(&base.edited)).transpose()?;
        let (editor, code) =
            (editor.as_ref().unwrap_or(&editable.editor), base.map_or(editable.text(), |it| &it.edited.code));
        let attempt = |next, edited| match base {
            Some(base) => base.then(survey, member, next, edited),
            None => Attempt::first(survey, member, editable, next, edited),
        };
        let mut queue = search.queue.iter().enumerate();
        Ok(queue.find_map(|(place, &(next, _))| Some((place, attempt(next, moves.make(next, member, editor, code)?)))))
    };
    let made = asker.with_each(searches, |search| search.member, next);
    let mut attempts = Vec::new();
    for (search, made) in searches.iter_mut().zip(made) {
        let made = made.ok().flatten();
        search.queue.drain(..made.as_ref().map_or(search.queue.len(), |(place, _)| place + 1));
        attempts.push(made.map(|(_, attempt)| attempt).into_iter().collect::<Vec<_>>());
    }
    let has_any = attempts.iter().any(|own| !own.is_empty());
    let answers = ask(asker, searches, attempts)?;
    for (search, all) in searches.iter_mut().zip(answers) {
        all.into_iter().for_each(|tried| search.take(tried));
    }
    Ok(has_any)
}

/// For each search, those of its attempts that the model could read.
fn ask<'a>(
    asker: &mut Asker<'_, '_>,
    searches: &[Search<'a>],
    attempts: Vec<Vec<Attempt<'a>>>,
) -> Result<Vec<Vec<Tried<'a>>>> {
    let measure = asker.survey.measure_toward(None, false);
    let mut requests = Vec::new();
    for (&Search { member, .. }, own) in searches.iter().zip(&attempts) {
        requests.extend(own.iter().map(|it| Request { member, edited: it.edited.clone(), target: it.target.clone() }));
    }
    let mut replies = asker.ask(&requests, false)?.into_iter();
    let mut tried = |member: &Member, attempt: Attempt<'a>| {
        let answered = Answered { reply: replies.next()?.ok()?, target: attempt.target.clone(), keeps_behaviour: true };
        let reading = measure.read(&answered, member);
        let (fall, is_bounded) = (reading.least - (1.0 - member.score), reading.least < reading.most);
        Some(Tried { attempt, answered, fall, is_turned: reading.is_turned, is_bounded })
    };
    let of_search =
        |(search, own): (&Search<'a>, Vec<_>)| own.into_iter().filter_map(|it| tried(search.member, it)).collect();
    Ok(searches.iter().zip(attempts).map(of_search).collect())
}

impl<'a> Attempt<'a> {
    fn first(survey: &Survey, member: &Member, editable: &Editable, only: &'a Move<'a>, edited: Edited) -> Self {
        let target = member.respelt(&survey.labels, &member.label, editable.text(), &edited);
        Self { edited, target, moves: vec![only] }
    }

    /// `edited` is an edit of this attempt's code.
    fn then(&self, survey: &Survey, member: &Member, next: &'a Move<'a>, edited: Edited) -> Self {
        Self {
            target: member.respelt(&survey.labels, &self.target, &self.edited.code, &edited),
            edited: chained(&self.edited, edited),
            moves: self.moves.iter().copied().chain([next]).collect(),
        }
    }
}

impl<'a> Search<'a> {
    fn new(member: &'a Member, moves: &'a Moves<'a>) -> Self {
        Self {
            member,
            queue: moves.against(&member.label),
            best: None,
            largest_fall: 0.0,
            calls: 0,
            calls_to_turn: None,
        }
    }

    /// What further edits go on top of. `None` while all have made the model surer.
    fn base(&self) -> Option<&Attempt<'a>> {
        self.best.as_ref().filter(|best| best.fall >= 0.0).map(|best| &best.attempt)
    }

    fn take(&mut self, tried: Tried<'a>) {
        self.calls += 1;
        self.calls_to_turn = self.calls_to_turn.or(tried.is_turned.then_some(self.calls));
        self.largest_fall = self.largest_fall.max(tried.fall);
        // A model that gives no probabilities shows no progress, so of two equal programs the more edited one goes on.
        let is_better = |best: &Tried<'_>| {
            let by_edits = tried.attempt.moves.len().cmp(&best.attempt.moves.len());
            tried.is_turned.cmp(&best.is_turned).then(tried.fall.total_cmp(&best.fall)).then(by_edits)
                == Ordering::Greater
        };
        if self.best.as_ref().is_none_or(is_better) {
            self.best = Some(tried);
        }
    }

    fn row(&self, editable: Option<&Editable>) -> WorstCase {
        let (member, swayed) = (self.member, self.calls_to_turn.is_some());
        let row = WorstCase {
            sample_id: member.id.clone(),
            group: member.group as u64,
            digest: editable.map(|editable| format!("{:032x}", Digest::key(editable.text().as_bytes()))),
            swayed,
            fall: self.largest_fall,
            original_label: member.label.clone(),
            original_score: member.score,
            correct: member.correct,
            robust: member.correct.map(|correct| correct && !swayed),
            model_calls: self.calls as u64,
            calls_to_turn: self.calls_to_turn.map(|calls| calls as u64),
            ..WorstCase::default()
        };
        let Some(Tried { attempt, answered: Answered { reply, target, .. }, is_bounded, .. }) = &self.best else {
            return row;
        };
        WorstCase {
            at_least: *is_bounded,
            code: Some(reply.code.clone()),
            given: reply.given.clone(),
            label: Some(reply.prediction.label.clone()),
            score: Some(reply.prediction.score),
            target: Some(target.clone()),
            target_score: reply.prediction.target_score,
            edits: attempt.moves.iter().map(|made| made.words()).collect(),
            ..row
        }
    }
}
