//! Joining a function from Python to a run, and reading such a run where the function is not to be had.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use distract_cases::Case;
use distract_core::{FunctionModel, Labels, Model, canonical_label, excerpt, listed, with_classes};
use distract_function::{CheckedFunction, Program, Reply, Supplied};
use distract_pipeline::{Identity, Manifest, ManifestError};
use distract_store::{Inputs, Progress, Run, Shard, Stage, StageRecord};
use serde_json::json;

const BEHAVIOUR: &str = "the model's code, version or behaviour";
const LABELS: &str = "the model's labels";
/// The folder of a run in which the inputs that recognise a function are kept.
const WITNESSES: &str = ".witnesses";
/// So many of the function's replies decide whether its labels are a fixed set.
const REPLIES_FOR_LABELS: usize = 16;

/// Finds out whether the function is the one that gave the run's stored answers, and what its labels are.
pub(crate) fn check(
    mut supplied: Supplied,
    model: &FunctionModel,
    manifest: &Manifest,
    run: &Run,
    progress: &dyn Progress,
) -> Result<(Identity, Box<dyn Model>)> {
    let facts = &mut supplied.facts;
    if let Some((wanted, window)) = model.max_length.zip(facts.max_length).filter(|(wanted, window)| wanted > window) {
        bail!(ManifestError(format!(
            "model.max_length is {wanted}, and the model reads at most {window} subwords; lower it, or remove it"
        )));
    }
    facts.max_length = model.max_length.or(facts.max_length);
    facts.tolerance = manifest.infer.tolerance.unwrap_or(facts.tolerance);
    let provenance = json!({ "function": model.name, "edition": facts.edition, "max_length": facts.max_length });
    let lists_classes = facts.classes.is_some();
    let mut function = CheckedFunction::open(supplied, manifest.model.overlong, &run.path().join(WITNESSES), progress)?;
    if !lists_classes {
        let replies = first_replies(&function, run)?;
        function.learn_labels(&replies);
        warn_of_low_scores(&replies, progress);
        if model.classes.is_none() {
            warn_of_class_order(&function.labels(), run, progress)?;
        }
    }
    let inputs =
        Inputs::from([(BEHAVIOUR.into(), function.generation().into()), (LABELS.into(), json!(function.labels()))]);
    Ok((Identity::new(inputs, provenance), with_classes(Box::new(function), model.classes.as_deref())?))
}

/// Shows the function the first samples that it can read.
fn first_replies(function: &CheckedFunction, run: &Run) -> Result<Vec<Reply>> {
    let mut replies = Vec::new();
    for shard in run.shards() {
        let mut cases = Case::load(run, shard)?;
        cases.retain(|case| case.unusable.is_none());
        for batch in cases.chunks(REPLIES_FOR_LABELS) {
            let program = |case: &Case| Program { code: case.render(&case.original()), query: case.query.clone() };
            replies.extend(function.predictions(batch.iter().map(program).collect())?);
            if replies.len() >= REPLIES_FOR_LABELS {
                return Ok(replies);
            }
        }
    }
    Ok(replies)
}

/// Of two labels, the predicted one is never the less probable. `(int(risk > 0.5), risk)` is an easy slip, and would
/// turn round every change of score for the label 0.
fn warn_of_low_scores(replies: &[Reply], progress: &dyn Progress) {
    let mut highest: BTreeMap<&str, f64> = BTreeMap::new();
    for reply in replies {
        let Reply::Label(label, score) = reply else { return };
        let known = highest.entry(label).or_default();
        *known = known.max(*score);
    }
    let has_two_classes = highest.len() <= 2 && replies.len() > 2;
    if let Some((label, score)) = highest.into_iter().find(|&(_, score)| has_two_classes && score < 0.5) {
        progress.warn(&format!(
            "the function predicts \"{}\" with a score of at most {score:.3}; the score in a pair must be the \
             probability of that pair's own label, so for two classes return both, as in {{0: 1 - risk, 1: risk}}",
            excerpt(label, 60)
        ));
    }
}

/// A dataset's `1` is read as the second class. The order of a dict's keys is too easily an accident to pass unsaid.
fn warn_of_class_order(labels: &Labels, run: &Run, progress: &dyn Progress) -> Result<()> {
    let Labels::Classes(names) = labels else { return Ok(()) };
    let (samples, _) = run.samples(Shard(0))?;
    for label in samples.iter().filter_map(|sample| sample.label.as_deref()) {
        let is_another_word = |name: &String| !canonical_label(name).eq_ignore_ascii_case(&canonical_label(label));
        if let Some(name) = labels.expected(label, None).filter(is_another_word) {
            progress.warn(&format!(
                "the dataset's label {} is taken to mean \"{}\", by the order of the function's labels ({}); to be \
                 sure, have the function use the dataset's labels, or set model.classes to those, in that order",
                excerpt(label, 60),
                excerpt(&name, 60),
                listed(names)
            ));
            break;
        }
    }
    Ok(())
}

/// Without the function, we go by what it was when it last ran. That is enough for every stage that asks no model.
pub(crate) fn as_recorded(model: &FunctionModel, run: &Run, is_needed: bool) -> Result<Option<Identity>> {
    let mut inputs = StageRecord::of(&run.folder(Stage::Infer)).map(|record| record.inputs).unwrap_or_default();
    inputs.retain(|name, _| [BEHAVIOUR, LABELS].contains(&name.as_str()));
    if inputs.is_empty() {
        return if is_needed { Err(is_absent(model)) } else { Ok(None) };
    }
    let provenance = run.record()?.unwrap_or_default()["model"].take();
    Ok(Some(Identity::new(inputs, provenance)))
}

pub(crate) fn is_absent(model: &FunctionModel) -> anyhow::Error {
    anyhow!(
        "the model is \"{}\", which only Python can ask; pass it to distract.run there, or set another model.source",
        excerpt(&model.name, 80)
    )
}
