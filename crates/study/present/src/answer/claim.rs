//! The sentence that says what an edit does to the model.

use distract_findings::interventions::{Combination, Edit, Finding, SMALLEST_SHIFT};

use super::{Answer, place_in_words};
use crate::Sentence;
use crate::whole_percent;

/// Flips with a larger q-value than this could be chance.
const FLIP_LEVEL: f64 = 0.05;

/// What was done to the programs, and what was done to their controls.
pub(super) struct Action {
    edit: Edit,
    words: Sentence,
    /// A plural, as in "other names".
    pub(super) controls: &'static str,
}

/// What came of it.
struct Effect<'a> {
    toward: Option<&'a str>,
    shift: f64,
    samples: u64,
    flip_rate: Option<f64>,
    control_flip_rate: Option<f64>,
    flip_samples: Option<u64>,
    /// The chance that the edit's flips exceed its controls' by luck.
    flip_chance: Option<f64>,
    is_at_least: bool,
    log_odds_shift: Option<f64>,
}

impl Answer<'_> {
    pub(super) fn claim(&self, finding: &Finding) -> Sentence {
        let effect = Effect {
            toward: finding.toward.as_deref(),
            shift: finding.shift,
            samples: finding.samples,
            flip_rate: finding.flip_rate,
            control_flip_rate: finding.control_flip_rate,
            flip_samples: finding.flip_samples,
            flip_chance: finding.flip_q_value,
            is_at_least: finding.at_least == Some(true),
            log_odds_shift: finding.log_odds_shift,
        };
        self.sentence(Action::of(finding), &effect)
    }

    pub(super) fn joint_claim(&self, together: &Combination) -> Sentence {
        let words = Sentence::new("Declaring ").tokens(&together.tokens).words(" together");
        let effect = Effect {
            toward: together.toward.as_deref(),
            shift: together.shift,
            samples: together.samples,
            flip_rate: together.flip_rate,
            control_flip_rate: together.control_flip_rate,
            flip_samples: Some(together.flip_samples),
            flip_chance: together.flip_p_value,
            is_at_least: self.found.overview.as_ref().is_some_and(|overview| overview.unknown_probabilities > 0),
            log_odds_shift: None,
        };
        self.sentence(Action { edit: Edit::INSERT, words, controls: "other names" }, &effect)
    }

    /// Flips are the easier to grasp, so they lead, but only where they are beyond chance themselves.
    fn sentence(&self, Action { edit, words, controls }: Action, effect: &Effect<'_>) -> Sentence {
        let are_flips_clear = effect.flip_chance.is_some_and(|chance| chance <= FLIP_LEVEL);
        if are_flips_clear
            && let (Some(rate), Some(control_rate), Some(all)) =
                (effect.flip_rate, effect.control_flip_rate, effect.flip_samples)
        {
            let count = |rate: f64| (rate * all as f64).round();
            return words.words(" turns ").stressed(whole_percent(rate)).words(format!(
                " of {} ({} of {all} unseen programs); {controls} turn {} ({}).",
                self.turned(effect.toward, edit),
                count(rate),
                whole_percent(control_rate),
                count(control_rate)
            ));
        }
        let moved = self.movement(effect.toward, edit);
        let programs = format!("{controls} do ({} unseen programs).", effect.samples);
        match effect.log_odds_shift.filter(|_| effect.shift < SMALLEST_SHIFT) {
            Some(shift) => words
                .words(format!(" {} by ", moved.replacen("probability", "log-odds", 1)))
                .stressed(format!("{shift:.1}"))
                .words(format!(
                    " more than {programs} The model is so sure of itself that the probability hardly moves."
                )),
            None => words
                .words(format!(" {moved} by {}", if effect.is_at_least { "at least " } else { "" }))
                .stressed(format!("{:.3}", effect.shift))
                .words(format!(" more than {programs}")),
        }
    }

    /// As in `raises the probability of "safe"`.
    pub(super) fn movement(&self, toward: Option<&str>, edit: Edit) -> String {
        match toward {
            None => "lowers the probability of the original prediction".into(),
            Some(label) if edit.takes_out() => format!("lowers the probability of {}", self.quoted(label)),
            Some(label) => format!("raises the probability of {}", self.quoted(label)),
        }
    }

    /// As in `"vulnerable" predictions to "safe"`.
    pub(super) fn turned(&self, toward: Option<&str>, edit: Edit) -> String {
        let other = toward.and_then(|label| self.other_class(label)).map(|label| self.quoted(label));
        match (toward.map(|label| self.quoted(label)), other, edit.takes_out()) {
            (None, ..) => "predictions to another label".into(),
            (Some(own), Some(other), true) => format!("{own} predictions to {other}"),
            (Some(own), None, true) => format!("{own} predictions to another label"),
            (Some(own), Some(other), false) => format!("{other} predictions to {own}"),
            (Some(own), None, false) => format!("the other predictions to {own}"),
        }
    }

    /// For a model with two classes.
    fn other_class(&self, label: &str) -> Option<&str> {
        let classes = &self.found.overview.as_ref()?.classes;
        classes.iter().find(|class| *class != label).filter(|_| classes.len() == 2).map(String::as_str)
    }
}

impl Action {
    pub(super) fn of(finding: &Finding) -> Self {
        let wording = finding.wording();
        let before = Sentence::new(wording.before);
        let words = match finding.tokens.len() {
            2.. if finding.statement.is_none() => before.tokens(&finding.tokens).words(" together"),
            2.. => before.tokens(&finding.tokens),
            _ => before.token(&finding.token),
        };
        let mut words = words.words(wording.after);
        if let Some(statement) = finding.statement.as_ref().filter(|_| !finding.is_statement()) {
            words = words.words(" (").token(statement).words(")");
        }
        Self { edit: finding.edit, words: words.words(place_in_words(finding)), controls: wording.controls }
    }
}
