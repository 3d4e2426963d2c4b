//! Wrong predictions that come from one name or one word: taking it out puts them right.
//!
//! A prediction near the boundary is put right by almost any edit, and more edits have more chances. So each mistake
//! also gets just as many random ones: one variable, drawn by lot, is given that many random names.

use std::cmp::Reverse;

use anyhow::Result;
use distract_core::{Category, seeded_rank};
use distract_findings::Inference;
use distract_findings::audit::Mistake;
use distract_findings::interventions::Interventions;
use distract_stage::Editable;
use distract_syntax::edits::{Edited, Place, Token, is_word_character};
use distract_trials::{Asker, Member, Reply, Request};

/// The mistakes that are asked about together.
const AT_ONCE: usize = 64;
/// A random name may be in use, so this many are drawn for each that is wanted.
const DRAWS_EACH: usize = 4;

#[derive(Default)]
pub(crate) struct Mistakes {
    pub(crate) tried: u64,
    pub(crate) put_right: Vec<Mistake>,
    pub(crate) put_right_by_chance: u64,
}

/// One removal, and the random edit that goes with it.
struct Removal {
    token: String,
    edited: Edited,
    random: Edited,
}

/// Each gets at most `budget` calls, half of them for the random edits.
pub(crate) fn of_all(asker: &mut Asker<'_, '_>, found: &Interventions, budget: usize) -> Result<Mistakes> {
    let (survey, seed) = (asker.survey, asker.job.seed);
    let labels = Inference::of(asker.job.run)?.labels;
    let words = survey.vocabulary.values().map(|word| &word.token);
    let names: Vec<&Token> = words.filter(|token| token.category == Category::Variable).collect();
    let wrong = survey.held_out.iter().filter(|member| member.correct == Some(false));
    let wrong: Vec<(&Member, &str)> = wrong.filter_map(|member| Some((member, member.expected.as_deref()?))).collect();

    let mut mistakes = Mistakes::default();
    for some in wrong.chunks(AT_ONCE) {
        asker.load(some.iter().map(|&(member, _)| member))?;
        let all = asker.with_each(
            some,
            |(member, _)| member,
            |(member, _), editable| {
                let paired =
                    removals(member, editable, found).zip(random_edits(member, editable, &names, seed, budget));
                let removal = |((token, edited), random)| Removal { token, edited, random };
                Ok(paired.take(budget.div_ceil(2)).map(removal).collect::<Vec<_>>())
            },
        );
        let all: Vec<Vec<Removal>> = all.into_iter().map(Result::unwrap_or_default).collect();
        let mut requests = Vec::new();
        for (&(member, expected), removals) in some.iter().zip(&all) {
            for edited in removals.iter().flat_map(|removal| [&removal.edited, &removal.random]) {
                let target = member.respelt(&survey.labels, expected, asker.editable(member)?.text(), edited);
                requests.push(Request { member, edited: edited.clone(), target });
            }
        }
        let mut answers = requests.iter().zip(asker.ask(&requests, false)?);
        for (&(member, _), removals) in some.iter().zip(&all) {
            let mut rows = Vec::new();
            let (mut is_tried, mut is_right_by_chance) = (false, false);
            for Removal { token, .. } in removals {
                // Both count, or neither.
                let (Some((request, Ok(reply))), Some((other, Ok(random)))) = (answers.next(), answers.next()) else {
                    continue;
                };
                let is_right = |it: &Reply, target| labels.spelling(&it.prediction.label) == labels.spelling(target);
                is_tried = true;
                is_right_by_chance |= is_right(&random, &other.target);
                if is_right(&reply, &request.target) {
                    rows.push(row(member, token, request, reply));
                }
            }
            mistakes.tried += u64::from(is_tried);
            mistakes.put_right_by_chance += u64::from(is_right_by_chance);
            mistakes.put_right.extend(rows.into_iter().rev().max_by(|left, right| left.score.total_cmp(&right.score)));
        }
    }
    Ok(mistakes)
}

/// Those that keep behaviour. Tokens that hold a finding's cause come first, then names, and the commonest first.
fn removals(member: &Member, editable: &Editable, found: &Interventions) -> impl Iterator<Item = (String, Edited)> {
    let is_blamed = |token: &Token| {
        let mut causes =
            found.replicated().filter(|it| !it.cause_is_shape).map(|it| it.cause.as_ref().unwrap_or(&it.token));
        causes.any(|cause| token.text.contains(cause))
    };
    let is_word =
        |token: &Token| matches!(token.category, Category::Variable | Category::Comment) && member.holds(token);
    let mut tokens: Vec<Token> = editable.editor.tokens().into_iter().filter(is_word).collect();
    tokens.sort_by_cached_key(|token| {
        let uses = editable.text().split(|it| !is_word_character(it)).filter(|it| *it == token.text);
        (!is_blamed(token), token.category == Category::Comment, Reverse(uses.count()))
    });
    tokens.into_iter().filter_map(|token| {
        let edited = editable.editor.remove(&token).ok().filter(|edited| edited.keeps_behaviour)?;
        Some((token.text, edited))
    })
}

/// Where no variable can be renamed, the name is declared and left unused.
fn random_edits(
    member: &Member,
    editable: &Editable,
    names: &[&Token],
    seed: u64,
    budget: usize,
) -> impl Iterator<Item = Edited> {
    let lot = move |what: &str| seeded_rank(seed, &format!("{what} for the mistake in {}", member.id));
    let mut drawn = Vec::new();
    (0..DRAWS_EACH * budget).filter_map(move |number| {
        let name = names[lot(&format!("name {number}")).checked_rem(names.len() as u64)? as usize];
        if drawn.contains(&name) {
            return None;
        }
        drawn.push(name);
        let editor = &editable.editor;
        editor
            .rename(&name.text, lot("variable"))
            .or_else(|_| editor.insert(std::slice::from_ref(name), Place::Start))
            .ok()
    })
}

fn row(member: &Member, token: &str, request: &Request<'_>, reply: Reply) -> Mistake {
    Mistake {
        sample_id: member.id.clone(),
        token: token.into(),
        code: reply.code,
        given: reply.given,
        label: reply.prediction.label,
        score: reply.prediction.score,
        target: Some(request.target.clone()),
        target_score: reply.prediction.target_score,
        original_label: member.label.clone(),
        original_score: member.score,
    }
}
