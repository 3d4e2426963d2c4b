//! Prompted classification: a softmax over the probabilities of whole label words.

use anyhow::{Context, Result, ensure};
use distract_core::{Likeliest, Prediction, excerpt};

use crate::asker::Asker;
use crate::continuation::{NO_PROBABILITIES, Subword};
use crate::dialect::{Prompt, Scorer};
use crate::refusals::Unanswerable;

/// The most by which a word that the server did not list may leave a score in doubt.
const MOST_DOUBT: f64 = 1e-3;
/// How far rounding may take the sum of a list's probabilities.
const ROUNDING: f64 = 1e-6;
/// Servers that list only so many, whatever they are asked for, have lost none.
const SILENT_LIMIT: usize = 5;
/// A short list has lost a subword if it leaves out this much probability, and so many times a word's own.
const LOST_PROBABILITY: f64 = 0.01;
const LOST_ODDS: f64 = 10.0;

pub(crate) struct Words {
    words: Vec<Word>,
    alternatives: usize,
}

struct Word {
    text: String,
    /// Empty if the server does not show its tokenizer.
    ids: Vec<u32>,
}

/// A word's log-probability, as far as the server tells it.
#[derive(Clone, Copy)]
enum Likelihood {
    Exactly(f64),
    AtMost(f64),
}

impl Words {
    pub(crate) fn new(texts: &[String], alternatives: usize, asker: &Asker) -> Result<Self> {
        let mut words: Vec<Word> = texts.iter().map(|text| Word { text: text.clone(), ids: Vec::new() }).collect();
        if let Some(scorer) = asker.dialect.scorer() {
            for Word { text, ids } in &mut words {
                *ids = asker.vocabulary.continuation_ids(scorer, text)?.with_context(|| {
                    format!("the server's tokenizer cannot spell \"{}\" of model.labels", excerpt(text, 80))
                })?;
            }
            for Word { text, ids } in &words {
                ensure!(
                    words.iter().filter(|other| other.ids.starts_with(ids)).count() == 1,
                    "in model.labels, another word starts with \"{}\", and so could never win; choose other words",
                    excerpt(text, 80)
                );
            }
        }
        Ok(Self { words, alternatives: asker.find_alternatives(alternatives)? })
    }

    pub(crate) fn labels(&self) -> Vec<String> {
        self.words.iter().map(|word| word.text.trim().into()).collect()
    }

    /// In subwords.
    pub(crate) fn longest(&self) -> usize {
        self.words.iter().map(|word| word.ids.len()).fold(1, usize::max)
    }

    pub(crate) fn predict(&self, asker: &Asker, prompt: &Prompt, target: Option<&str>) -> Result<Prediction> {
        let continuation = asker.write(prompt, 1, self.alternatives)?;
        let listed = continuation.first_alternatives();
        ensure!(!listed.is_empty() || continuation.subwords.is_empty(), NO_PROBABILITIES);
        let scorer = asker.dialect.scorer();
        let likelihood = |word: &Word| match scorer {
            Some(scorer) => word.scored(scorer, prompt, listed),
            None => Ok(word.looked_up(listed, self.alternatives)),
        };
        let likelihoods = self.words.iter().map(likelihood).collect::<Result<Vec<_>>>()?;
        if let Some(first) = listed.first() {
            let text = match scorer.zip(first.id) {
                Some((scorer, id)) => asker.vocabulary.continuation_text(scorer, &[id])?,
                None => first.text.clone(),
            };
            let likeliest =
                Likeliest { text: &asker.client.without_key(&text), log_probability: first.log_probability };
            if let Some(reason) = likeliest.displaces(&self.labels(), &at_most(&likelihoods)) {
                return Err(Unanswerable::because(reason));
            }
        }
        self.choose(&likelihoods, target)
    }

    /// A word that was not listed is given the most that it can have, so that the score is never too high.
    fn choose(&self, likelihoods: &[Likelihood], target: Option<&str>) -> Result<Prediction> {
        let most = at_most(likelihoods);
        let best = (1..most.len()).fold(0, |best, index| if most[index] > most[best] { index } else { best });
        let total: f64 = most.iter().map(|number| (number - most[best]).exp()).sum();
        let share = |index: usize| (most[index] - most[best]).exp() / total;

        let unlisted: Vec<usize> =
            (0..most.len()).filter(|&index| matches!(likelihoods[index], Likelihood::AtMost(_))).collect();
        if unlisted.iter().map(|&index| share(index)).sum::<f64>() > MOST_DOUBT {
            return Err(Unanswerable::unknown_probability(format!(
                "\"{}\" is not among the alternatives that the server lists, or shares its entry with a rarer subword",
                excerpt(&self.words[unlisted[0]].text, 80)
            )));
        }
        let mut labels = self.labels();
        let target = labels.iter().position(|label| Some(label.as_str()) == target);
        let target_score = target.filter(|index| !unlisted.contains(index)).map(share);
        Ok(Prediction { label: labels.swap_remove(best), score: share(best), target_score })
    }
}

fn at_most(likelihoods: &[Likelihood]) -> Vec<f64> {
    likelihoods.iter().map(|&(Likelihood::Exactly(number) | Likelihood::AtMost(number))| number).collect()
}

impl Word {
    fn scored(&self, scorer: &dyn Scorer, prompt: &Prompt, listed: &[Subword]) -> Result<Likelihood> {
        if let Some(found) = listed.iter().find(|subword| subword.id.as_slice() == self.ids) {
            return Ok(Likelihood::Exactly(found.log_probability));
        }
        scorer.score(&prompt.ids, &self.ids)?.map(Likelihood::Exactly).with_context(|| {
            format!(
                "the server gives no probability for \"{}\" of model.labels; choose a word whose subwords are whole \
                 characters",
                excerpt(&self.text, 80)
            )
        })
    }

    /// A list that is shorter than was `asked` for may have lost the word's own entry to a rarer subword that is spelt
    /// alike. The word may then have all the probability that the list leaves out.
    fn looked_up(&self, listed: &[Subword], asked: usize) -> Likelihood {
        let left_out = 1.0 - listed.iter().map(|subword| subword.log_probability.exp()).sum::<f64>();
        let likelihood = self.as_listed(listed, left_out);
        let (Likelihood::Exactly(number) | Likelihood::AtMost(number)) = likelihood;
        let is_short = listed.len() < asked && listed.len() != SILENT_LIMIT;
        if is_short && left_out > LOST_PROBABILITY.max(LOST_ODDS * number.exp()) {
            return Likelihood::AtMost(left_out.ln());
        }
        likelihood
    }

    /// A word that is not listed starts with a listed subword. Or else it is less likely than each of them, and than
    /// all that they leave out.
    fn as_listed(&self, listed: &[Subword], left_out: f64) -> Likelihood {
        if let Some(found) = listed.iter().find(|subword| subword.text == self.text) {
            return Likelihood::Exactly(found.log_probability);
        }
        let could_start_it = |subword: &&Subword| {
            let is_half_a_character = !self.text.is_ascii() && !subword.text.is_ascii();
            is_half_a_character || (!subword.text.is_empty() && self.text.starts_with(&subword.text))
        };
        if let Some(start) = listed.iter().find(could_start_it) {
            return Likelihood::AtMost(start.log_probability);
        }
        let rarest = listed.last().map_or(0.0, |subword| subword.log_probability);
        // A list that leaves out nothing at all has been rounded or sampled from.
        Likelihood::AtMost(if left_out > 0.0 { rarest.min((left_out + ROUNDING).ln()) } else { rarest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn predict(listed: &[(&str, f64)]) -> Result<Prediction> {
        predict_of(listed, listed.len())
    }

    fn predict_of(listed: &[(&str, f64)], asked: usize) -> Result<Prediction> {
        let subword = |&(text, probability): &(&str, f64)| Subword {
            id: None,
            text: text.into(),
            log_probability: probability.ln(),
            alternatives: Vec::new(),
        };
        let listed: Vec<Subword> = listed.iter().map(subword).collect();
        let words = [" safe", " unsafe"].map(|text| Word { text: text.into(), ids: Vec::new() });
        let likelihoods = words.each_ref().map(|word| word.looked_up(&listed, asked));
        Words { words: words.into(), alternatives: 20 }.choose(&likelihoods, Some("unsafe"))
    }

    #[test]
    fn the_score_is_a_words_share_among_the_words() {
        let prediction = predict(&[(" maybe", 0.5), (" safe", 0.3), ("unsafe", 0.15), (" unsafe", 0.1)]).unwrap();
        assert_eq!(prediction.label, "safe");
        assert!((prediction.score - 0.75).abs() < 1e-12 && (prediction.target_score.unwrap() - 0.25).abs() < 1e-12);
    }

    #[test]
    fn a_word_has_no_more_than_the_list_leaves_out() {
        let score = predict(&[(" safe", 0.9), (" maybe", 0.0999)]).unwrap().score;
        assert!((0.9998..0.9999).contains(&score), "{score}");
    }

    #[test]
    fn a_short_list_that_leaves_out_much_may_have_lost_a_words_entry() {
        let listed = [(" safe", 0.6), (" maybe", 0.02), (" unsafe", 0.001)];
        assert!(predict_of(&listed, 3).is_ok() && predict_of(&listed, 4).unwrap_err().is::<Unanswerable>());
    }

    #[test]
    fn a_word_that_is_not_listed_is_never_taken_to_be_impossible() {
        let nearly_certain = predict(&[(" safe", 0.9), (" maybe", 1e-5)]).unwrap();
        assert!(nearly_certain.score < 1.0 && nearly_certain.score > 0.9999 && nearly_certain.target_score.is_none());
        let as_first_subword = [(" safe", 0.6), (" un", 0.3), (" maybe", 1e-5)];
        for listed in [&[(" safe", 0.9), (" maybe", 0.01)][..], &[(" safe", 1.0)], &as_first_subword, &[]] {
            assert!(predict(listed).unwrap_err().is::<Unanswerable>(), "{listed:?}");
        }
    }
}
