//! What a trial says about a suspect.

use distract_findings::LabelSpace;
use distract_findings::interventions::{Comparison, Edit, Growth, Reading, Trial};
use distract_syntax::edits::neutral_names_in;

use crate::survey::{Member, Survey};

/// How trials are read for one edit and one direction.
#[derive(Clone, Copy)]
pub struct Measure<'a> {
    pub labels: &'a LabelSpace,
    pub edit: Edit,
    /// `None` for open-ended labels.
    pub toward: Option<&'a str>,
    pub is_completion: bool,
}

/// What a model said about one program.
#[derive(Clone, Copy)]
struct Said<'a> {
    label: &'a str,
    score: f64,
    /// The label whose probability is measured, and that probability if the model told it.
    watched: &'a str,
    watched_score: Option<f64>,
}

impl Survey {
    pub fn measure<'a>(&'a self, edit: Edit, toward: Option<&'a str>) -> Measure<'a> {
        Measure { labels: &self.labels, edit, toward, is_completion: self.is_completion }
    }
}

impl Measure<'_> {
    pub fn compare(&self, member: &Member, token: &Trial, control: &Trial) -> Comparison {
        let original = Said {
            label: &member.label,
            score: member.score,
            watched: self.toward.unwrap_or(&member.label),
            watched_score: token.original_target_score,
        };
        let growth = |length: fn(&Trial) -> Option<u64>, before: u64| {
            let of = |trial| length(trial).unwrap_or(before) as f64 - before as f64;
            Growth { edited: of(token), control: of(control) }
        };
        let mut growths = match token.original_subwords {
            Some(subwords) => vec![growth(|trial| trial.subwords, subwords)],
            None => vec![
                growth(|trial| Some(trial.code.chars().count() as u64), member.characters as u64),
                growth(|trial| trial.units, member.units as u64),
            ],
        };
        if self.edit.takes_out() {
            // A local and its control need not be used equally often, and each use gets the neutral name.
            growths.push(growth(|trial| Some(neutral_names_in(&trial.code) as u64), member.neutral_names as u64));
        }
        Comparison {
            group: member.group,
            original: self.reading(original),
            edited: self.reading(self.said(token, member)),
            control: self.reading(self.said(control, member)),
            stand_in: control.control_token.clone(),
            growths,
        }
    }

    /// The probability of the label that is watched, if the answer tells it.
    pub fn probability(&self, trial: &Trial, member: &Member) -> Option<f64> {
        let [least, most] = self.bounds(self.said(trial, member));
        (least == most).then_some(least)
    }

    /// How far the edit moved the model in its direction beyond the control, from the probabilities of that label.
    pub fn gain_between(&self, with_edit: f64, with_control: f64) -> f64 {
        if self.lowers() { with_control - with_edit } else { with_edit - with_control }
    }

    /// Whether the edit should make the label that is watched less probable. Taking out a token that pushes toward a
    /// label does that, and so does any edit that pushes away from the original prediction.
    fn lowers(&self) -> bool {
        self.toward.is_none() || self.edit.takes_out()
    }

    /// With open-ended labels, the original prediction is watched, as the edited program would spell it.
    fn said<'a>(&'a self, trial: &'a Trial, member: &'a Member) -> Said<'a> {
        let watched = self.toward.or(trial.target.as_deref()).unwrap_or(&member.label);
        let watched_score = trial.target_score.filter(|_| trial.target.as_deref() == Some(watched));
        Said { label: &trial.label, score: trial.score, watched, watched_score }
    }

    fn reading(&self, said: Said<'_>) -> Reading {
        let [least, most] = self.bounds(said);
        match self.lowers() {
            true => Reading { least: 1.0 - most, most: 1.0 - least, is_turned: said.label != said.watched },
            false => Reading { least, most, is_turned: said.label == said.watched },
        }
    }

    /// Of the watched label's probability. A label that lost has at most the winner's, and at most the rest.
    fn bounds(&self, Said { label, score, watched, watched_score }: Said<'_>) -> [f64; 2] {
        let rest = 1.0 - score;
        match (self.labels, watched_score) {
            _ if label == watched => [score; 2],
            (LabelSpace::Classes(classes), _) if classes.len() == 2 && classes.iter().any(|class| class == label) => {
                [rest; 2]
            }
            (_, Some(told)) => [told; 2],
            (LabelSpace::Classes(_), None) => [0.0, score.min(rest)],
            // A greedy completion need not be the likeliest, and its score is a mean over subwords.
            (LabelSpace::Open, None) => [0.0, if self.is_completion { 1.0 } else { score.min(rest) }],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(label: &str, score: f64, watched_score: Option<f64>) -> Said<'_> {
        Said { label, score, watched: "a", watched_score }
    }

    #[test]
    fn taking_a_token_out_is_read_the_other_way_round() {
        let labels = LabelSpace::Classes(vec!["a".into(), "b".into()]);
        let inserting = Measure { labels: &labels, edit: Edit::INSERT, toward: Some("a"), is_completion: false };
        assert_eq!(inserting.reading(said("b", 0.75, None)), Reading { least: 0.25, most: 0.25, is_turned: false });
        let removing = Measure { edit: Edit::REMOVE, ..inserting };
        assert_eq!(removing.reading(said("b", 0.75, None)), Reading { least: 0.75, most: 0.75, is_turned: true });
    }

    #[test]
    fn a_probability_that_the_model_does_not_tell_is_bounded() {
        let measure = Measure { labels: &LabelSpace::Open, edit: Edit::RENAME, toward: None, is_completion: false };
        assert_eq!(measure.bounds(said("c", 0.5, Some(0.25))), [0.25; 2]);
        assert_eq!(measure.bounds(said("c", 0.75, None)), [0.0, 0.25]);
        assert_eq!(measure.bounds(said("c", 0.125, None)), [0.0, 0.125]);
    }
}
