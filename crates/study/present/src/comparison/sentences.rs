//! Where the runs differ, in words.

use distract_findings::interventions::Interventions;
use distract_findings::{AccuracyChange, AuditChange};
use minijinja::{Value, context};

use super::ComparisonPage;
use super::fate::Fate;
use crate::{BeforeAfter, Colour, Sentence, change_in_sway, counted, markup, percent, share, whole_percent};

/// One thing that sets the runs apart, or does not.
pub(super) struct Difference {
    colour: Colour,
    claim: Sentence,
    /// It may be empty.
    detail: String,
}

impl Difference {
    pub(super) fn into_value(self) -> Value {
        context! { colour => self.colour.themed(), claim => markup(self.claim.html()), detail => self.detail }
    }
}

impl ComparisonPage<'_> {
    /// What the page leads with, as plain text.
    pub fn sentences(&self) -> Vec<String> {
        self.differences().into_iter().map(|difference| difference.claim.to_string()).collect()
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
            differences.extend(change.audit.map(|audit| self.in_audit(later, &audit)));
            differences.extend(change.accuracy.map(|accuracy| self.in_accuracy(later, &accuracy)));
        }
        if self.changes.iter().all(|change| change.findings.is_empty()) {
            differences.extend(self.in_reductions());
        }
        differences
    }

    /// `None` unless both runs made edits.
    fn in_findings(&self, later: usize, change: &BeforeAfter<'_>) -> Option<Difference> {
        let found_first = self.runs[0].interventions?;
        let found_later = self.runs[later].interventions?;
        let [before, after] = [0, later].map(|run| self.short_name(run));
        let count = |fate| change.findings.iter().filter(|both| Fate::of(both) == fate).count() as u64;
        let held = count(Fate::Held);
        let new = count(Fate::New);
        let redirected = count(Fate::Redirected);
        let tested = held + redirected + count(Fate::NotReplicated);
        let old = tested + count(Fate::NotTested);
        let held = if held == 0 { "none".into() } else { held.to_string() };
        let of_old = Sentence::new(format!("Of {} in ", counted(old, "finding"))).stressed(&before).words(", ");
        let mut claim = match tested {
            _ if old + new == 0 => {
                Sentence::new("Neither ").stressed(&before).words(" nor ").stressed(&after).words(" has a finding.")
            }
            _ if old == 0 => {
                let start = Sentence::new("There is no finding in ").stressed(&before).words(", and ");
                start.stressed(&after).words(format!(" has {new}."))
            }
            0 => of_old.words("none was tested in ").stressed(&after).words("."),
            _ if tested == old => of_old.words(format!("{held} held up in ")).stressed(&after).words("."),
            _ => of_old.stressed(&after).words(format!(" tested {tested}, and {held} of those held up.")),
        };
        if redirected > 0 {
            let verb = if redirected == 1 { "sways" } else { "sway" };
            claim = claim.words(format!(" But {redirected} still {verb} the model, in another direction."));
        }
        if old > 0 {
            let new = if new == 0 { "no new one".into() } else { counted(new, "new one") };
            claim = claim.words(format!(" It has {new}."));
        }
        let largest = |found: &Interventions| found.replicated().map(|finding| finding.shift).reduce(f64::max);
        let detail = match largest(found_first).zip(largest(found_later)) {
            Some((first, later)) => format!("The largest shift that was found goes from {first:.3} to {later:.3}."),
            None => String::new(),
        };
        Some(Difference { colour: Colour::numbered(later), claim, detail })
    }

    fn in_audit(&self, later: usize, AuditChange { swayed, sway, is_bounded, .. }: &AuditChange) -> Difference {
        let verdict = match sway.test {
            None => "The programs are too few to tell that from chance.",
            Some(_) if sway.has_risen() => "That rise is more than chance.",
            Some(_) if sway.has_fallen() => "That drop is more than chance.",
            Some(_) if *is_bounded => "The difference could be chance, or lie in probabilities that were not told.",
            Some(_) => "The difference could be chance.",
        };
        let at_least = if *is_bounded { "at least " } else { "" };
        let claim = Sentence::new(format!("The audit's sway is {at_least}{:.3} in ", sway.before))
            .stressed(self.short_name(0))
            .words(format!(", and {at_least}{:.3} in ", sway.after))
            .stressed(self.short_name(later))
            .words(format!(". {verdict}"));
        let detail = format!(
            "On the same {}, it changes by {}, and the share that is swayed goes from {} to {}.",
            counted(sway.count as u64, "program"),
            change_in_sway(sway),
            percent(Some(swayed.before)),
            percent(Some(swayed.after)),
        );
        Difference { colour: Colour::numbered(later), claim, detail }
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
        let claim = Sentence::new(format!("Accuracy is {} in ", percent(Some(before.accuracy))))
            .stressed(self.short_name(0))
            .words(format!(", and {} in ", percent(Some(after.accuracy))))
            .stressed(self.short_name(later))
            .words(format!(". {verdict}"));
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
            let figures = &self.runs[number].summary?.figures;
            Some((number, share(figures.changes.samples_with_distractor, figures.samples)?))
        };
        let shares: Vec<(usize, f64)> = (0..self.runs.len()).filter_map(in_run).collect();
        let mut claim = Sentence::new("The share of reduced samples with a distractor is ");
        for (place, &(number, share)) in shares.iter().enumerate() {
            if place > 0 {
                claim = claim.words(if place + 1 == shares.len() { ", and " } else { ", " });
            }
            claim = claim.words(format!("{} in ", whole_percent(share))).stressed(self.short_name(number));
        }
        (!shares.is_empty()).then(|| Difference {
            colour: Colour::PALE,
            claim: claim.words("."),
            detail: String::new(),
        })
    }
}
