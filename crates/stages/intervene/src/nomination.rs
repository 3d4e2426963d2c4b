//! Which tokens are worth screening. No cheap source is right for every model, so several take turns.

use std::collections::BTreeMap;

use anyhow::Result;
use distract_core::{Category, choices};
use distract_findings::interventions::Edit;
use distract_findings::{TokenEffect, Trace};
use distract_store::{Cause, Job, Outcome, Stage, Status, Table};
use distract_syntax::Language;
use distract_syntax::edits::{Token, tokens_of};

use distract_trials::{Spelling, Survey};

use crate::association::Weights;
use crate::{Settings, association};

choices! {
    Source {
        /// `intervene.also`.
        Also = "also",
        /// `aggregate/token_effects`.
        Effects = "effects",
        /// It goes with the model's predictions.
        Association = "association",
        /// `confirm` found it to cause drastic steps.
        Causes = "causes",
    }
}

pub(crate) struct Nominee {
    pub(crate) token: Token,
    pub(crate) language: &'static Language,
    /// Each with the place that it gave the token, from 1.
    pub(crate) sources: BTreeMap<Source, u64>,
}

/// One source's tokens for one direction, the likeliest first.
struct Ranking {
    source: Source,
    tokens: Vec<Spelling>,
}

impl Nominee {
    /// Whether the edit can ever be made with this token.
    pub(crate) fn takes(&self, edit: Edit) -> bool {
        edit.suits(&self.token, self.language)
    }
}

/// The user's suspects, and then up to `intervene.tokens` of our own.
pub(crate) fn nominate(job: Job<'_>, settings: &Settings, survey: &Survey) -> Result<Vec<Nominee>> {
    let by_association = association::weights(survey).into_iter();
    let mut rankings: Vec<Ranking> = by_association.map(|weights| ranking(Source::Association, weights)).collect();
    let has_reductions = job.run.has_finished(Stage::AGGREGATE);
    if has_reductions && was_held_out_reduced(job, survey)? {
        job.progress.warn("reduce.command has reduced held-out samples, so its traces are not used to nominate tokens");
    } else if has_reductions {
        rankings.extend(by_effect(job)?);
        rankings.push(by_cause(job)?);
    }
    // Evidence from a single program is mostly about that program, and such a token explains little of a dataset.
    let is_rare = |spelling: &Spelling| survey.vocabulary.get(spelling).is_none_or(|word| word.samples < 2);
    rankings.iter_mut().for_each(|ranking| ranking.tokens.sort_by_key(is_rare));
    let mut nominees = asked_for(settings, survey);
    let most = nominees.len() + settings.tokens;

    let can_be_edited = |spelling: &Spelling| {
        let word = survey.vocabulary.get(spelling);
        word.is_some_and(|word| settings.edits().any(|edit| edit.suits(&word.token, word.language)))
    };
    let mut queues: Vec<_> = rankings.iter().map(|ranking| (ranking.source, ranking.tokens.iter())).collect();
    let mut place = 0;
    while !queues.is_empty() {
        place += 1;
        queues.retain_mut(|(source, queue)| {
            let next = queue.find(|spelling| can_be_edited(spelling));
            let Some(spelling) = next.filter(|_| nominees.len() < most) else { return false };
            let word = &survey.vocabulary[spelling];
            entry(&mut nominees, &word.token, word.language).sources.entry(*source).or_insert(place);
            true
        });
    }
    Ok(nominees)
}

/// The token's nominee, which is added if it is new.
fn entry<'a>(nominees: &'a mut Vec<Nominee>, token: &Token, language: &'static Language) -> &'a mut Nominee {
    let known = nominees.iter().position(|nominee| Spelling::of(&nominee.token) == Spelling::of(token));
    let position = known.unwrap_or_else(|| {
        nominees.push(Nominee { token: token.clone(), language, sources: BTreeMap::new() });
        nominees.len() - 1
    });
    &mut nominees[position]
}

/// Each is taken for code, unless it has a comment's marker. One that the search part holds only in comments is
/// taken for both.
fn asked_for(settings: &Settings, survey: &Survey) -> Vec<Nominee> {
    let language = survey.search.first().map_or(Language::all()[0], |member| member.language);
    let mut nominees = Vec::new();
    for (place, text) in (1..).zip(&settings.also) {
        let guess = Token::guess(language, text);
        let mut ask_for = |token: &Token, language| {
            entry(&mut nominees, token, language).sources.entry(Source::Also).or_insert(place);
        };
        match survey.vocabulary.get(&Spelling::of(&guess)) {
            Some(word) => ask_for(&word.token, word.language),
            None => {
                ask_for(&guess, language);
                if let Some(word) = survey.vocabulary.get(&Spelling::new(&guess.text, Category::Comment)) {
                    ask_for(&word.token, word.language);
                }
            }
        }
    }
    nominees
}

/// Only another program in the place of `reduce` does that.
fn was_held_out_reduced(job: Job<'_>, survey: &Survey) -> Result<bool> {
    for shard in job.run.shards() {
        let is_leak = |row: &Outcome| row.status != Status::Skipped && survey.split.is_held_out(&row.sample_id);
        if job.run.read::<Outcome>(shard)?.iter().any(is_leak) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn by_effect(job: Job<'_>) -> Result<Vec<Ranking>> {
    if !job.run.has::<TokenEffect>() {
        return Ok(Vec::new());
    }
    let mut rows: Vec<TokenEffect> = job.run.folder(Stage::AGGREGATE).read_table(TokenEffect::NAME)?;
    rows.sort_by_key(|row| row.rank);
    let mut directions: BTreeMap<Option<String>, Vec<Spelling>> = BTreeMap::new();
    for row in rows {
        directions.entry(row.toward).or_default().push(Spelling::new(&row.token, row.category));
    }
    Ok(directions.into_values().map(|tokens| Ranking { source: Source::Effects, tokens }).collect())
}

/// By the sum of the changes that a token is known to have caused, each shared among its causes.
fn by_cause(job: Job<'_>) -> Result<Ranking> {
    let mut blame = Weights::new();
    for loaded in Trace::by_shard(job.run, &job.run.shards()) {
        for trace in loaded?.1 {
            let confirmed =
                trace.effects.iter().filter(|effect| matches!(effect.cause, Cause::Single | Cause::Isolated));
            for effect in confirmed {
                let units = effect.causes.iter().filter_map(|&index| trace.units.get(index as usize));
                // The language decides only whether a string is a docstring, whose words are not sought here.
                let tokens: Vec<Token> =
                    units.flat_map(|unit| tokens_of(Language::all()[0], &unit.text, unit.category)).collect();
                for token in &tokens {
                    *blame.entry(Spelling::of(token)).or_default() += effect.change.abs() / tokens.len() as f64;
                }
            }
        }
    }
    Ok(ranking(Source::Causes, blame))
}

/// Those with a weight above 0, the heaviest first.
fn ranking(source: Source, weights: Weights) -> Ranking {
    let mut weights: Vec<(Spelling, f64)> = weights.into_iter().filter(|(_, weight)| *weight > 0.0).collect();
    weights.sort_by(|left, right| right.1.total_cmp(&left.1));
    Ranking { source, tokens: weights.into_iter().map(|(spelling, _)| spelling).collect() }
}
