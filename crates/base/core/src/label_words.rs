//! Whether a generative model answers a prompt with the words of `model.labels` at all.
//!
//! Their shares add up to 1 however unlikely they are, so a share alone would pass for an answer.

use std::fmt;

use anyhow::{Result, bail};

use crate::{Answer, Query, excerpt};

/// Programs that any model can be asked about. A server's fingerprint depends on these never changing.
pub const SHORT_PROGRAMS: [&str; 3] = ["strcpy(buffer, input);", "def size(items): return", "if (count > 0) {"];

const OTHER_WORDS: &str = "the model does not answer with the words of model.labels";
/// From this probability on, a subword is one that the model clearly prefers.
const CLEAR_CHOICE: f64 = 0.25;
/// How many times likelier than all the words together the likeliest subword may be, if it is such a one.
const MOST_ODDS_OF_CLEAR_CHOICE: f64 = 10.0;
/// A model that prefers nothing spreads its probability thinly, over the words too.
const MOST_ODDS: f64 = 100.0;

/// The subword that a model would write first.
pub struct Likeliest<'a> {
    pub text: &'a str,
    pub log_probability: f64,
}

impl Likeliest<'_> {
    /// Why the labels' shares are not the model's answer, if they are not. A NaN is left for [`Answer::check`].
    pub fn displaces(&self, labels: &[String], log_probabilities: &[f64]) -> Option<String> {
        let own = self.log_probability.exp();
        let together: f64 = log_probabilities.iter().map(|number| number.exp()).sum();
        let bare = self.text.trim().to_lowercase();
        let is_respelling = labels.iter().any(|label| label.to_lowercase() == bare);
        let most_odds = match is_respelling {
            // With room for rounding, since it may be one of the words.
            true => 1.001,
            false if own >= CLEAR_CHOICE => MOST_ODDS_OF_CLEAR_CHOICE,
            false => MOST_ODDS,
        };
        (own > most_odds * together).then(|| {
            let advice = if is_respelling {
                "spell them as the model does"
            } else if bare.contains("think") {
                "it thinks first, so remove model.chat, and write the turns out in model.template, with an empty \
                 thought at their end"
            } else {
                "ask for them in model.template, or choose words that it does write"
            };
            format!(
                "{OTHER_WORDS}: it starts with \"{}\" at {own:.2}, and they have {together:.1e} together; {advice}",
                excerpt(self.text, 80)
            )
        })
    }
}

/// The error of [`check_uses_words`].
#[derive(Debug)]
pub struct OtherWords(String);

impl fmt::Display for OtherWords {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Refuses a model that answers neither a batch of originals nor [`SHORT_PROGRAMS`] with the words. One that fails
/// only on some programs loses only those.
pub fn check_uses_words(
    queries: &[Query<'_>],
    answers: &[Answer],
    ask: impl FnOnce(&[Query<'_>]) -> Result<Vec<Answer>>,
) -> Result<()> {
    let (Some(reason), Some(first)) = (only_other_words(answers), queries.first()) else { return Ok(()) };
    if queries.iter().any(|query| query.target.is_some()) {
        return Ok(());
    }
    let short = SHORT_PROGRAMS.map(|code| Query { code, sample: first.sample, query: first.query, ..Query::default() });
    if only_other_words(&ask(&short)?).is_some() {
        bail!(OtherWords(reason.into()));
    }
    Ok(())
}

/// The first refusal for other words, unless some query got a prediction.
fn only_other_words(answers: &[Answer]) -> Option<&str> {
    let mut found = None;
    for answer in answers {
        let Answer::Invalid { reason, .. } = answer else { return None };
        found = found.or(reason.starts_with(OTHER_WORDS).then_some(reason.as_str()));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Prediction;

    fn reason(text: &str, probability: f64, words: [f64; 2]) -> Option<String> {
        Likeliest { text, log_probability: probability.ln() }
            .displaces(&["No".into(), "Yes".into()], &words.map(f64::ln))
    }

    #[test]
    fn words_carry_the_answer_unless_another_is_far_likelier_or_is_one_of_them_spelt_otherwise() {
        assert_eq!(reason("Yes", 1.0, [0.0, 1.0]), None);
        assert_eq!(reason("The", 0.6, [0.1, 0.2]), None);
        assert_eq!(reason("x", 0.03, [0.001, 0.001]), None);
        assert_eq!(reason("yes", 0.35, [0.3, 0.3]), None);
        assert!(reason("<think>", 0.97, [0.001, 0.02]).unwrap().contains("it thinks first"));
        assert!(reason("x", 0.03, [1e-5, 1e-5]).unwrap().contains("ask for them"));
        assert!(reason(" yes", 0.5, [0.2, 0.1]).unwrap().contains("spell them"));
    }

    #[test]
    fn a_model_is_refused_only_if_short_programs_fail_too() {
        let other = || vec![Answer::invalid(reason("The", 0.99, [1e-9, 1e-9]).unwrap())];
        let answered = vec![Answer::Prediction(Prediction { label: "No".into(), score: 0.5, target_score: None })];
        let original = [Query::default()];
        assert!(check_uses_words(&original, &other(), |_| Ok(other())).is_err());
        assert!(check_uses_words(&original, &other(), |_| Ok(answered)).is_ok());
        assert!(
            check_uses_words(&[Query { target: Some("No"), ..Query::default() }], &other(), |_| Ok(other())).is_ok()
        );
    }
}
