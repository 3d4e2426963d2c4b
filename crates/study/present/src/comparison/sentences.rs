//! Where the runs differ, in words.

use distract_findings::AccuracyChange;
use minijinja::{Value, context};

use super::ComparisonPage;
use super::fate::Fate;
use crate::{BeforeAfter, Colour, counted, percent, share, whole_percent};

/// One thing that sets the runs apart, or does not.
pub(super) struct Difference {
    colour: Colour,
    claim: String,
    /// It may be empty.
    detail: String,
}

impl Difference {
    pub(super) fn into_value(self) -> Value {
        context! { colour => self.colour.themed(), claim => self.claim, detail => self.detail }
    }
}

impl ComparisonPage<'_> {
    /// What the page leads with, as plain text.
    pub fn sentences(&self) -> Vec<String> {
        self.differences().into_iter().map(|difference| difference.claim).collect()
    }

    pub(super) fn headline(&self) -> String {
        let first = self.short_name(0);
        match self.runs.len() {
            1 => format!("The figures of {first}"),
            2 => format!("How {} differs from {first}", self.short_name(1)),
            count => format!("How {} runs differ from {first}", count - 1),
        }
    }

    pub(super) fn differences(&self) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (later, change) in (1..).zip(self.changes) {
            differences.extend(self.in_findings(later, change));
            differences.extend(change.accuracy.map(|accuracy| self.in_accuracy(later, &accuracy)));
        }
        if self.changes.iter().all(|change| change.findings.is_empty()) {
            differences.extend(self.in_reductions());
        }
        differences
    }

    /// `None` unless both runs made edits.
    fn in_findings(&self, later: usize, change: &BeforeAfter<'_>) -> Option<Difference> {
        self.runs[0].interventions.and(self.runs[later].interventions)?;
        let [before, after] = [0, later].map(|run| self.short_name(run));
        let count = |fate| change.findings.iter().filter(|both| Fate::of(both) == fate).count() as u64;
        let new = count(Fate::New);
        let held = count(Fate::Held);
        let tested = held + count(Fate::NotReplicated);
        let old = tested + count(Fate::NotTested);
        let held = if held == 0 { "none".into() } else { held.to_string() };
        let of_old = format!("Of {} in {before}", counted(old, "finding"));
        let mut claim = match tested {
            _ if old + new == 0 => format!("Neither {before} nor {after} has a finding."),
            _ if old == 0 => format!("There is no finding in {before}, and {after} has {new}."),
            0 => format!("{of_old}, none was tested in {after}."),
            _ if tested == old => format!("{of_old}, {held} held up in {after}."),
            _ => format!("{of_old}, {after} tested {tested}, and {held} of those held up."),
        };
        if old > 0 {
            claim += &match new {
                0 => " It has no new one.".into(),
                1 => " It has 1 new one.".into(),
                _ => format!(" It has {new} new ones."),
            };
        }
        let detail = "A finding is a token and an edit that sway the model on unseen programs.".into();
        Some(Difference { colour: Colour::numbered(later), claim, detail })
    }

    fn in_accuracy(&self, later: usize, change: &AccuracyChange) -> Difference {
        let AccuracyChange { samples, unpaired, before, after, became_right, became_wrong, test } = *change;
        let verdict = match test {
            _ if became_right + became_wrong == 0 => "Both are right on the very same samples.",
            None => "The samples are too few to tell that from chance.",
            Some(test) if test.low > 0.0 => "That gain is more than chance.",
            Some(test) if test.high < 0.0 => "That loss is more than chance.",
            Some(_) => "The difference could be chance.",
        };
        let claim = format!(
            "Accuracy is {} in {}, and {} in {}. {verdict}",
            percent(Some(before.accuracy)),
            self.short_name(0),
            percent(Some(after.accuracy)),
            self.short_name(later),
        );
        let mut detail = format!("Of the same {}", counted(samples as u64, "sample"));
        detail += &format!(", {became_right} became right and {became_wrong} wrong.");
        if unpaired > 0 {
            detail += &format!(" Only one of the runs predicted {unpaired} more.");
        }
        // With open-ended labels, nearly every sample has a label of its own, and balancing adds nothing.
        if let Some((auc_before, auc_after)) = before.auc.zip(after.auc) {
            detail += &format!(
                " Balanced accuracy goes from {} to {}, and AUC from {auc_before:.3} to {auc_after:.3}.",
                percent(Some(before.balanced_accuracy)),
                percent(Some(after.balanced_accuracy)),
            );
        }
        Difference { colour: Colour::numbered(later), claim, detail }
    }

    fn in_reductions(&self) -> Option<Difference> {
        let in_run = |number: usize| {
            let figures = &self.runs[number].summary.figures;
            let share = share(figures.changes.samples_with_distractor, figures.samples)?;
            Some(format!("{} in {}", whole_percent(share), self.short_name(number)))
        };
        let shares: Vec<String> = (0..self.runs.len()).filter_map(in_run).collect();
        let claim = format!("The share of reduced samples with a distractor is {}.", shares.join(", and "));
        (!shares.is_empty()).then_some(Difference { colour: Colour::PALE, claim, detail: String::new() })
    }
}
