//! What a trial says about a suspect.

use distract_core::Prediction;
use distract_findings::LabelSpace;
use distract_findings::interventions::{Comparison, Edit, Growth, Reading, Trial};
use distract_syntax::edits::neutral_names_in;

use crate::asker::Reply;
use crate::observed::{Answered, Observed};
use crate::survey::{Member, Survey};

/// How trials are read for one edit and one direction.
#[derive(Clone, Copy)]
pub struct Measure<'a> {
    labels: &'a LabelSpace,
    /// Whether the edit takes out what pushes toward the label.
    takes_out: bool,
    /// `None` for open-ended labels.
    toward: Option<&'a str>,
    is_completion: bool,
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

/// An answer about an edited program.
#[derive(Clone, Copy)]
pub struct Heard<'a> {
    label: &'a str,
    score: f64,
    target: Option<&'a str>,
    target_score: Option<f64>,
}

impl<'a> From<&'a Trial> for Heard<'a> {
    fn from(Trial { label, score, target, target_score, .. }: &'a Trial) -> Self {
        Self { label, score: *score, target: target.as_deref(), target_score: *target_score }
    }
}

impl<'a> From<&'a Answered> for Heard<'a> {
    fn from(Answered { reply, target, .. }: &'a Answered) -> Self {
        let Prediction { label, score, target_score } = &reply.prediction;
        Self { label, score: *score, target: Some(target), target_score: *target_score }
    }
}

impl Observed {
    /// What is known of the unedited program.
    pub fn original<'a>(&'a self, member: &'a Member) -> Heard<'a> {
        let target = self.original_target_score.map(|_| self.edited.target.as_str());
        Heard { label: &member.label, score: member.score, target, target_score: self.original_target_score }
    }
}

impl Survey {
    pub fn measure<'a>(&'a self, edit: Edit, toward: Option<&'a str>) -> Measure<'a> {
        self.measure_toward(toward, edit.takes_out())
    }

    pub fn measure_toward<'a>(&'a self, toward: Option<&'a str>, takes_out: bool) -> Measure<'a> {
        Measure { labels: &self.labels, takes_out, toward, is_completion: self.is_completion }
    }
}

impl Measure<'_> {
    pub(crate) fn compare(&self, member: &Member, observed: &Observed) -> Comparison {
        let Observed { edited, control, .. } = observed;
        let growth = |length: fn(&Reply) -> Option<usize>, before: usize| {
            let of = |reply| length(reply).unwrap_or(before) as f64 - before as f64;
            Growth { edited: of(&edited.reply), control: of(&control.reply) }
        };
        let mut growths = match observed.original_subwords {
            Some(subwords) => vec![growth(|reply| reply.subwords, subwords as usize)],
            None => vec![
                growth(|reply| Some(reply.code.chars().count()), member.characters),
                growth(|reply| Some(reply.units), member.units),
            ],
        };
        if self.takes_out {
            // A local and its control need not be used equally often, and each use gets the neutral name.
            growths.push(growth(|reply| Some(neutral_names_in(&reply.code)), member.neutral_names));
        }
        Comparison {
            group: member.group,
            original: self.read(observed.original(member), member),
            edited: self.read(edited, member),
            control: self.read(control, member),
            stand_in: observed.stand_in.clone(),
            growths,
        }
    }

    pub fn read<'h>(&self, heard: impl Into<Heard<'h>>, member: &Member) -> Reading {
        self.reading(self.said(heard.into(), member))
    }

    /// The probability of the label that is watched, if the answer tells it.
    fn probability<'h>(&self, heard: impl Into<Heard<'h>>, member: &Member) -> Option<f64> {
        let [least, most] = self.bounds(self.said(heard.into(), member));
        (least == most).then_some(least)
    }

    /// An answer tells the probabilities of two labels at most. To choose a direction among many classes with one call
    /// and not one for each, the others are taken to share the rest evenly. No test makes such a guess.
    pub fn likely_probability<'h>(&self, heard: impl Into<Heard<'h>>, member: &Member) -> f64 {
        let heard = heard.into();
        let known_target = heard.target_score.filter(|_| heard.target != Some(heard.label));
        let rest = (1.0 - heard.score - known_target.unwrap_or(0.0)).max(0.0);
        let classes = if let LabelSpace::Classes(classes) = self.labels { classes.len() } else { 0 };
        let others = classes.saturating_sub(1 + usize::from(known_target.is_some()));
        self.probability(heard, member).unwrap_or(if others == 0 { 0.0 } else { rest / others as f64 })
    }

    /// How far the edit moved the model in its direction beyond the control, from the probabilities of that label.
    pub fn gain_between(&self, with_edit: f64, with_control: f64) -> f64 {
        if self.lowers() { with_control - with_edit } else { with_edit - with_control }
    }

    /// Whether the edit should make the label that is watched less probable. Taking out a token that pushes toward a
    /// label does that, and so does any edit that pushes away from the original prediction.
    fn lowers(&self) -> bool {
        self.toward.is_none() || self.takes_out
    }

    /// With open-ended labels, the original prediction is watched, as the edited program would spell it.
    fn said<'a>(&'a self, heard: Heard<'a>, member: &'a Member) -> Said<'a> {
        let watched = self.toward.or(heard.target).unwrap_or(&member.label);
        let watched_score = heard.target_score.filter(|_| heard.target == Some(watched));
        Said { label: heard.label, score: heard.score, watched, watched_score }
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
        let inserting = Measure { labels: &labels, takes_out: false, toward: Some("a"), is_completion: false };
        assert_eq!(inserting.reading(said("b", 0.75, None)), Reading { least: 0.25, most: 0.25, is_turned: false });
        let removing = Measure { takes_out: true, ..inserting };
        assert_eq!(removing.reading(said("b", 0.75, None)), Reading { least: 0.75, most: 0.75, is_turned: true });
    }

    #[test]
    fn a_probability_that_the_model_does_not_tell_is_bounded() {
        let measure = Measure { labels: &LabelSpace::Open, takes_out: false, toward: None, is_completion: false };
        assert_eq!(measure.bounds(said("c", 0.5, Some(0.25))), [0.25; 2]);
        assert_eq!(measure.bounds(said("c", 0.75, None)), [0.0, 0.25]);
        assert_eq!(measure.bounds(said("c", 0.125, None)), [0.0, 0.125]);
    }
}
