//! Where the runs differ, in words.

use distract_findings::{AccuracyChange, FindingChange};

use super::ComparisonPage;
use crate::{BeforeAfter, counted, percent, share, whole_percent};

impl ComparisonPage<'_> {
    pub(super) fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for change in self.changes {
            sentences.extend(about_findings(change));
            sentences.extend(change.accuracy.map(|accuracy| about_accuracy(change, &accuracy)));
        }
        let shares = self.runs.iter().filter_map(|run| {
            let figures = &run.summary.figures;
            let share = share(figures.changes.samples_with_distractor, figures.samples)?;
            Some(format!("{} in {}", whole_percent(share), run.name))
        });
        let shares: Vec<String> = shares.collect();
        if !shares.is_empty() {
            sentences.push(format!("The share of reduced samples with a distractor is {}.", shares.join(", and ")));
        }
        sentences
    }
}

fn about_findings(BeforeAfter { before, after, findings, .. }: &BeforeAfter<'_>) -> Option<String> {
    let is_old = |change: &&FindingChange| change.before.as_ref().is_some_and(|finding| finding.replicated);
    let (old, new): (Vec<&FindingChange>, Vec<&FindingChange>) = findings.iter().partition(is_old);
    if old.is_empty() {
        let new = (!new.is_empty()).then(|| counted(new.len() as u64, "replicated finding"))?;
        return Some(format!("There is no finding in {before}, and {after} has {new}."));
    }
    let tested: Vec<_> = old.iter().filter_map(|change| change.comparable()).collect();
    let again = tested.iter().filter(|[_, after]| after.replicated).count();
    let mut text = format!("Of {} in {before}, ", counted(old.len() as u64, "finding"));
    text += &match tested.len() {
        0 => format!("none was tested in {after}."),
        all if all == old.len() => format!("{again} held up in {after}."),
        some => format!("{after} tested {some}, and {again} held up there."),
    };
    if !new.is_empty() {
        text += &format!(" It has {} of its own.", new.len());
    }
    Some(text)
}

fn about_accuracy(BeforeAfter { before, after, .. }: &BeforeAfter<'_>, change: &AccuracyChange) -> String {
    let verdict = match change.test {
        _ if change.became_right + change.became_wrong == 0 => "Both are right on the very same ones.",
        None => "Those are too few to tell a difference from chance.",
        Some(test) if test.low > 0.0 => "That gain is more than chance.",
        Some(test) if test.high < 0.0 => "That loss is more than chance.",
        Some(_) => "The difference could be chance.",
    };
    format!(
        "On the same {}, the model is right on {} in {before}, and on {} in {after}. {verdict}",
        counted(change.samples as u64, "sample"),
        percent(Some(change.before.accuracy)),
        percent(Some(change.after.accuracy)),
    )
}
