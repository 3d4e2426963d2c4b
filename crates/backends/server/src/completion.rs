//! Greedy completion. As with a checkpoint, a candidate's label stops at the first subword that leaves its target.

use anyhow::{Context, Result, ensure};
use distract_core::Prediction;

use crate::asker::Asker;
use crate::continuation::{BROKEN, Continuation, Subword};
use crate::dialect::Prompt;
use crate::refusals::Unanswerable;

/// Two subwords whose log-probabilities are this near may be ranked either way.
const TIE: f64 = 0.01;
/// As many as every server lists.
const ALTERNATIVES: usize = 5;

pub(crate) struct Completion {
    /// In subwords.
    pub(crate) length: usize,
}

/// A continuation, and the ways to read its first subwords as text.
struct Written<'a> {
    asker: &'a Asker,
    continuation: Continuation,
    /// The subwords before the one that ends the text, which counts in the score and is not part of the label.
    spoken: usize,
}

impl Completion {
    pub(crate) fn predict(&self, asker: &Asker, prompt: &Prompt, target: Option<&str>) -> Result<Prediction> {
        // A target of one subword may be among the alternatives, even on a server that scores nothing else.
        let looks_up = self.length == 1 && asker.dialect.scorer().is_none();
        let continuation = asker.write(prompt, self.length, if looks_up { ALTERNATIVES } else { 1 })?;
        self.check(&continuation, asker.dialect.scorer().is_some())?;
        let written = Written::new(asker, continuation);
        let subwords = &written.continuation.subwords;
        let count = written.first_stray(target)?.map_or(subwords.len(), |place| place + 1);
        let label = written.label(count.min(written.spoken))?;
        let log_probability: f64 = subwords[..count].iter().map(|subword| subword.log_probability).sum();
        let score = (log_probability / count as f64).exp();
        let target_score = match target {
            Some(target) if target == label => Some(score),
            Some(target) if looks_up => listed_probability(written.continuation.first_alternatives(), target),
            Some(target) => self.score_target(asker, prompt, target)?,
            None => None,
        };
        Ok(Prediction { label, score, target_score })
    }

    fn check(&self, continuation: &Continuation, scores_the_end: bool) -> Result<()> {
        let Continuation { subwords, has_ended, usage, .. } = continuation;
        let length = self.length;
        let written = usage.written.unwrap_or(subwords.len());
        ensure!(subwords.len() <= length, "the server wrote more than the {length} subwords that it was asked for");
        if !has_ended && written < length {
            return Err(Unanswerable::too_long(format!("the server stopped after {written} of {length} subwords")));
        }
        let unscored_end = usize::from(*has_ended && !scores_the_end);
        if subwords.is_empty() || subwords.len() + unscored_end < written || !subwords.iter().all(Subword::has_number) {
            return Err(unscored());
        }
        for subword in subwords {
            ensure!(
                !subword.is_drafted(),
                "the server calls a subword certain and lists no alternatives to it, as it does for one that was \
                 drafted, so its probability is unknown; turn off the server's speculative decoding"
            );
            ensure!(
                subword.alternatives.iter().all(|other| other.log_probability <= subword.log_probability + TIE),
                "the server did not write the likeliest subword; turn off its sampling and penalties"
            );
        }
        Ok(())
    }

    /// A shorter target does not say how it ended.
    fn score_target(&self, asker: &Asker, prompt: &Prompt, target: &str) -> Result<Option<f64>> {
        let Some(scorer) = asker.dialect.scorer() else { return Ok(None) };
        let ids = asker.vocabulary.continuation_ids(scorer, target)?;
        let Some(ids) = ids.filter(|ids| ids.len() == self.length) else { return Ok(None) };
        Ok(scorer.score(&prompt.ids, &ids)?.map(|total| (total / self.length as f64).exp()))
    }
}

/// A short list may hold a rarer subword of the same spelling in the target's place.
fn listed_probability(listed: &[Subword], target: &str) -> Option<f64> {
    let found = listed.iter().find(|subword| subword.text == target).filter(|_| listed.len() >= ALTERNATIVES)?;
    Some(found.log_probability.exp())
}

fn unscored() -> anyhow::Error {
    Unanswerable::unknown_probability("the server gave none for a subword of the completion")
}

impl<'a> Written<'a> {
    fn new(asker: &'a Asker, continuation: Continuation) -> Self {
        let count = continuation.subwords.len();
        let mut written = Self { asker, continuation, spoken: count };
        let lists_the_end = asker.dialect.scorer().is_some() || written.joined(count - 1) == written.continuation.text;
        written.spoken -= usize::from(written.continuation.has_ended && lists_the_end);
        written
    }

    /// The place of the first subword with which the text is no longer a start of the target.
    fn first_stray(&self, target: Option<&str>) -> Result<Option<usize>> {
        // In a target, half a character can have hidden the whole ones before it.
        let Some(target) = target.filter(|target| !target.contains(BROKEN)) else { return Ok(None) };
        for place in 0..self.spoken {
            if self.text(place + 1)?.is_some_and(|text| !target.starts_with(text.trim_end_matches(BROKEN))) {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn label(&self, count: usize) -> Result<String> {
        let label = self.text(count)?.ok_or_else(unscored)?;
        if !label.contains(BROKEN) {
            return Ok(label);
        }
        // Every half of a character decodes alike, so only the subwords tell two such completions apart.
        Ok(format!("{label} {:?}", self.ids(count).ok_or_else(unscored)?))
    }

    /// The text of the first `count` subwords. `None` where the server's spelling of them does not tell it.
    fn text(&self, count: usize) -> Result<Option<String>> {
        if let Some(scorer) = self.asker.dialect.scorer() {
            let ids = self.ids(count).context("the server's reply has no ids for its subwords; check model.server")?;
            return self.asker.vocabulary.continuation_text(scorer, &ids).map(Some);
        }
        let whole = &self.continuation.text;
        let all = self.joined(self.spoken);
        // A chat's text may be trimmed, or be without the model's reasoning. Its subwords are what the model wrote.
        let is_spelt_plainly = all == *whole || (all.is_ascii() && !whole.starts_with(&all));
        // Halves of a character are listed as anything, and only the whole text joins them.
        let has_halves = !all.is_ascii() || !whole.is_ascii();
        Ok(match is_spelt_plainly {
            true => Some(self.joined(count)),
            false => (has_halves && count == self.spoken).then(|| whole.clone()),
        })
    }

    fn joined(&self, count: usize) -> String {
        self.continuation.subwords[..count].iter().map(|subword| subword.text.as_str()).collect()
    }

    fn ids(&self, count: usize) -> Option<Vec<u32>> {
        self.continuation.subwords[..count].iter().map(|subword| subword.id).collect()
    }
}
