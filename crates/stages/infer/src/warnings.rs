//! What should make a user doubt the predictions. It is all read from the stage's report, so it can be said again on
//! every run.

use anyhow::{Result, bail};
use distract_core::{Labels, excerpt, listed};

use crate::{Metrics, Report};

impl Report {
    /// Every warning of this stage. `threshold` is the smallest change of score that the study counts.
    pub fn warnings(&self, threshold: f64) -> Vec<String> {
        let Self { metrics, noise, labels } = self;
        let warnings = [
            never_right(metrics, labels),
            unmatched_labels(metrics, labels),
            under_chance(metrics, labels),
            noise.warning(threshold),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// Fails if the dataset's labels are class indices, and some have been taken for the names of other classes.
    pub(crate) fn check_labels(&self) -> Result<()> {
        let Self { metrics, labels: Labels::Classes(names), .. } = self else { return Ok(()) };
        match metrics.likely_classes.as_ref().filter(|_| metrics.unmatched_labels > 0) {
            Some(classes) => bail!(
                "the dataset has labels ({}) that are none of the model's ({}), so they may all be class indices, and \
                 the others be misread; if so, set {}, and if not, leave those samples out",
                listed(&metrics.unmatched),
                listed(names),
                classes_setting(classes)
            ),
            None => Ok(()),
        }
    }
}

/// `model.classes = [...]`, as it is written in a manifest.
pub(crate) fn classes_setting(classes: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = classes.iter().map(|class| format!("{:?}", class.as_ref())).collect();
    format!("model.classes = [{}]", quoted.join(", "))
}

/// A model that does not list its classes may be spelling them in another way than the dataset.
fn never_right(metrics: &Metrics, labels: &Labels) -> Option<String> {
    let example = metrics.confusion.first()?;
    (*labels == Labels::Open && metrics.accuracy == Some(0.0)).then(|| {
        format!(
            "no prediction equals its label (such as \"{}\" for \"{}\"); if they are only spelt differently, have the \
             model list its labels",
            excerpt(&example.predicted, 40),
            excerpt(&example.expected, 40)
        )
    })
}

fn unmatched_labels(metrics: &Metrics, labels: &Labels) -> Option<String> {
    let Labels::Classes(names) = labels else {
        let (example, _) = metrics.commonest.as_ref()?;
        return (*labels == Labels::Open && metrics.unmatched_labels > 0).then(|| {
            format!(
                "no prediction equals its label, since the model gives labels such as \"{}\" and the dataset has {}, so \
                 there is no accuracy; have the model list its labels",
                excerpt(example, 40),
                listed(&metrics.unmatched)
            )
        });
    };
    let examples =
        if metrics.unmatched.is_empty() { String::new() } else { format!(" ({})", listed(&metrics.unmatched)) };
    (metrics.unmatched_labels > 0 && metrics.likely_classes.is_none()).then(|| {
        format!(
            "{} samples have labels{examples} that are none of the model's ({}), and are left out of the accuracy; \
             set model.classes to the dataset's label for each of those, in that order",
            metrics.unmatched_labels,
            listed(names)
        )
    })
}

fn under_chance(metrics: &Metrics, labels: &Labels) -> Option<String> {
    let has_classes = matches!(labels, Labels::Classes(_)) || metrics.positive.is_some();
    if !has_classes || !metrics.is_under_chance() {
        return None;
    }
    let advice = match metrics.likely_classes.as_ref().filter(|_| metrics.unmatched_labels == 0) {
        Some(classes) => format!("if the model's classes are the other way round, set {}", classes_setting(classes)),
        None => "if the model has its classes in another order than the dataset, say so with model.classes".into(),
    };
    Some(format!(
        "the accuracy, {:.3}, is well under the {:.3} that chance would give; {advice}",
        metrics.accuracy?,
        metrics.chance()
    ))
}
