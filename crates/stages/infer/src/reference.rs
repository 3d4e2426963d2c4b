//! Proof that a checkpoint was loaded correctly: our predictions against the user's own.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use distract_core::{Labels, excerpt};
use distract_sources::{Entry, Location, Row, read_delimited, read_json_lines, read_parquet};
use distract_store::{OtherColumns, Predicted, Run, Stage};

use crate::warnings::classes_setting;
use crate::{Report, Settings};

/// What the user's own script gave for one sample.
#[derive(Debug)]
struct ReferenceRow {
    label: Option<String>,
    /// Whether that is from a column called `label`, which may as well hold the dataset's right answers.
    may_be_truth: bool,
    /// The probability of the predicted label.
    score: Option<f64>,
    /// The probability of the dataset's label 1.
    probability: Option<f64>,
}

/// Our predictions against a reference, as far as they have been compared.
#[derive(Default)]
struct Comparison {
    compared: usize,
    /// Of those, the ones that have a number as well as a label.
    scored: usize,
    uncompared: usize,
    differences: Vec<String>,
    /// The predictions that would agree if the model's two classes changed places.
    agree_if_swapped: usize,
    /// The rows whose column `label` is the dataset's right answer, and those of which that is known to be false.
    true_labels: usize,
    untrue_labels: usize,
}

/// Fails if any prediction differs from the reference. Otherwise says what was compared, if there is a reference.
pub(crate) fn check_reference(run: &Run, settings: &Settings) -> Result<Option<String>> {
    let Some(path) = &settings.reference else { return Ok(None) };
    let shown = path.display();
    ensure!(path.is_file(), "{shown} does not exist; check infer.reference");
    let labels = Report::of(&run.folder(Stage::INFER))?.map(|report| report.labels).unwrap_or_default();
    let mut reference = read(path)?;
    let mut comparison = compare(run, &reference, &labels, settings)?;
    // A perfect model's predictions are the right answers too, and ours are then none of them if the classes are swapped.
    let holds_truth = comparison.true_labels > 0
        && comparison.untrue_labels == 0
        && comparison.agree_if_swapped < comparison.compared;
    if holds_truth && comparison.scored == comparison.compared {
        reference.values_mut().for_each(|row| row.label = None);
        comparison = compare(run, &reference, &labels, settings)?;
    }
    let Comparison { compared, scored, uncompared, differences, agree_if_swapped, .. } = comparison;
    ensure!(
        compared > 0,
        "{shown} has none of the ids of the samples that fit the model; its ids must be the dataset's"
    );
    if let Some(first) = differences.first() {
        let cause = if agree_if_swapped == compared {
            format!(
                "yours are ours with the two classes swapped, 1 − p for p: set {}",
                classes_setting(&swapped_classes(&labels))
            )
        } else if holds_truth && scored < compared {
            "its column \"label\" is read as your model's prediction, and holds the dataset's right answers: put the \
             predictions in a column \"prediction\""
                .into()
        } else {
            "the model or its input is not yours: check model.preset, model.template, model.whitespace and \
             tokenize.units"
                .into()
        };
        bail!(
            "{} of {compared} predictions differ from {shown}, such as {first}; nothing was reduced, because {cause}",
            differences.len()
        );
    }
    Ok(Some(format!(
        "{compared} predictions agree with {shown}, {scored} of them in a \"score\" or \"probability\" too; \
         {uncompared} are skipped, clipped or not in it"
    )))
}

fn compare(
    run: &Run,
    reference: &HashMap<String, ReferenceRow>,
    labels: &Labels,
    settings: &Settings,
) -> Result<Comparison> {
    let tolerance = settings.tolerance();
    let mut comparison = Comparison::default();
    for shard in run.shards() {
        for row in run.read::<Predicted>(shard)? {
            // Their script cuts a long input in the middle of a unit, so a clipped sample is another input. A
            // cut for completion is one that they can make too.
            let is_same_input = row.visible.is_none() || !settings.cut_after.is_empty();
            let theirs = reference.get(&row.sample_id).filter(|_| is_same_input);
            let (Some(label), Some(score), Some(theirs)) = (&row.label, row.score, theirs) else {
                comparison.uncompared += 1;
                continue;
            };
            comparison.compared += 1;
            if let (Some(stated), Some(truth)) = (&theirs.label, &row.expected) {
                // For a search model, the dataset's 1 stands for the sample's own query.
                let is_truth = theirs.may_be_truth && labels.judge(truth, stated, Some(truth)) == Some(true);
                *(if is_truth { &mut comparison.true_labels } else { &mut comparison.untrue_labels }) += 1;
            }
            comparison.scored += usize::from(theirs.score.or(theirs.probability).is_some());
            if let Some(difference) = theirs.difference(label, score, labels, tolerance)? {
                comparison.differences.push(format!("sample {}: {difference}", excerpt(&row.sample_id, 200)));
            }
            if let Some(other) = other_class(label, labels)
                && theirs.difference(other, score, labels, tolerance)?.is_none()
            {
                comparison.agree_if_swapped += 1;
            }
        }
    }
    Ok(comparison)
}

/// `None` unless there are two classes.
fn other_class<'a>(label: &str, labels: &'a Labels) -> Option<&'a str> {
    match (labels, labels.spelling(label).as_str()) {
        (Labels::Classes(names), _) if names.len() == 2 => names.iter().map(String::as_str).find(|name| *name != label),
        (Labels::Open, "0") => Some("1"),
        (Labels::Open, "1") => Some("0"),
        _ => None,
    }
}

/// The `model.classes` that makes the other class the label 1.
fn swapped_classes(labels: &Labels) -> [&'static str; 2] {
    let is_first_one = matches!(labels, Labels::Classes(names) if labels.expected("1", None).as_ref() == names.first());
    if is_first_one { ["0", "1"] } else { ["1", "0"] }
}

impl ReferenceRow {
    fn difference(&self, label: &str, score: f64, labels: &Labels, tolerance: f64) -> Result<Option<String>> {
        let is_ours = |theirs: &str| {
            labels.spelling(theirs) == labels.spelling(label) || labels.judge(label, theirs, None) == Some(true)
        };
        if let Some(theirs) = self.label.as_deref().filter(|theirs| !is_ours(theirs)) {
            return Ok(Some(format!("our label is \"{}\" and yours \"{}\"", excerpt(label, 60), excerpt(theirs, 60))));
        }
        let is_binary = match labels {
            Labels::Classes(names) => names.len() == 2,
            _ => is_ours("0") || is_ours("1"),
        };
        ensure!(
            is_binary || self.probability.is_none(),
            "a reference's \"probability\" needs two classes; give \"label\" and \"score\""
        );
        let differs = |what: &str, ours: f64, theirs: Option<f64>| {
            let theirs = theirs.filter(|theirs| (ours - theirs).abs() > tolerance)?;
            Some(format!("our {what} is {ours:.6} and yours {theirs}"))
        };
        let of_label_one = if is_ours("1") { score } else { 1.0 - score };
        Ok(differs("score (of the predicted label)", score, self.score)
            .or_else(|| differs("probability of label 1", of_label_one, self.probability)))
    }
}

fn read(path: &Path) -> Result<HashMap<String, ReferenceRow>> {
    const IDS: [&str; 4] = ["sample_id", "id", "idx", "url"];
    // A file with both has the dataset's truth under "label".
    const LABELS: [&str; 7] = ["prediction", "predicted", "predicted_label", "pred", "pred_label", "y_pred", "label"];
    let mut reference = HashMap::new();
    let mut add = |line: u64, record: Result<(String, ReferenceRow)>| {
        let place = || format!("{} line {line}", path.display());
        let (id, theirs) = record.with_context(place)?;
        ensure!(reference.insert(id, theirs).is_none(), "{}: its id is repeated", place());
        Ok(())
    };
    let record = |row: Row| {
        let first = |names: &[&str]| names.iter().find(|name| row.has(name)).map_or(Ok(None), |name| row.word(name));
        let number = |name| {
            let parse =
                |text: String| text.replace(',', ".").parse().ok().filter(|number| (0.0..=1.0).contains(number));
            row.word(name)?
                .map(|text| parse(text).with_context(|| format!("\"{name}\" must be a number in 0..1")))
                .transpose()
        };
        let id = first(&IDS)?.with_context(|| format!("no \"id\" (found: {})", row.names()))?;
        let theirs = ReferenceRow {
            label: first(&LABELS)?,
            may_be_truth: LABELS.into_iter().find(|name| row.has(name)) == Some("label"),
            score: number("score")?,
            probability: number("probability")?,
        };
        ensure!(
            theirs.label.is_some() || theirs.probability.is_some(),
            "no \"label\" or \"probability\" (found: {})",
            row.names()
        );
        Ok((id, theirs))
    };
    Location::file(path).visit(&mut |mut entry| {
        let mut each = |line, row: Result<Row>| add(line, row.and_then(record));
        match Entry::extension(&entry.name).as_str() {
            "csv" | "tsv" => read_delimited(&mut entry, &[], &mut each)?,
            "parquet" => read_parquet(
                &mut entry,
                &[&IDS[..], &LABELS, &["score", "probability"]].concat(),
                OtherColumns::Null,
                &mut each,
            )?,
            "txt" => {
                let mut lines = entry.lines()?;
                while let Some(line) = lines.next_record()? {
                    add(lines.number(), line.and_then(|line| codexglue_line(&line)))?;
                }
            }
            _ => read_json_lines(&mut entry, &mut each)?,
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(reference)
}

/// A line of CodeXGLUE's `predictions.txt`.
fn codexglue_line(line: &str) -> Result<(String, ReferenceRow)> {
    let (id, label) = match line.split_whitespace().collect::<Vec<_>>()[..] {
        [id, label] => (id.into(), label),
        [first, second, label] => (format!("{first}-{second}"), label),
        _ => bail!("expected an id and a label, or for a pair of programs two ids and a label"),
    };
    Ok((id, ReferenceRow { label: Some(label.into()), may_be_truth: false, score: None, probability: None }))
}
