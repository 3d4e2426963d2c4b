//! Joining a function from Python to a run, and reading such a run where the function is not to be had.

use anyhow::{Result, anyhow};
use distract_cases::Case;
use distract_core::{FunctionModel, Labels, Model, Overlong, canonical_label, excerpt, listed, with_classes};
use distract_function::{CheckedFunction, Program, Supplied};
use distract_pipeline::{Identity, Manifest};
use distract_store::{Inputs, Progress, Run, Shard, Stage, StageRecord};
use serde_json::json;

const BEHAVIOUR: &str = "the model's version or behaviour";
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
    let provenance = json!({ "name": model.name, "version": supplied.version });
    supplied.tolerance = manifest.infer.tolerance.unwrap_or(supplied.tolerance);
    let lists_classes = supplied.classes.is_some();
    let mut function = CheckedFunction::open(supplied, model.max_length, &run.path().join(WITNESSES), progress)?;
    if !lists_classes {
        learn_labels(&mut function, manifest, run)?;
        if model.classes.is_none() {
            warn_of_class_order(&function.labels(), run, progress)?;
        }
    }
    let inputs =
        Inputs::from([(BEHAVIOUR.into(), function.generation().into()), (LABELS.into(), json!(function.labels()))]);
    Ok((Identity::new(inputs, provenance), with_classes(Box::new(function), model.classes.as_deref())?))
}

/// Shows the function the first samples that it can read.
fn learn_labels(function: &mut CheckedFunction, manifest: &Manifest, run: &Run) -> Result<()> {
    let may_clip = manifest.model.overlong == Overlong::Clip;
    let mut replies = Vec::new();
    for shard in run.shards() {
        let mut cases = Case::load(run, shard)?;
        cases.retain(|case| case.unusable.is_none());
        for batch in cases.chunks(REPLIES_FOR_LABELS) {
            let program = |case: &Case| Program { code: case.render(&case.original()), query: case.query.clone() };
            replies.extend(function.predictions(batch.iter().map(program).collect(), may_clip)?);
            if replies.len() >= REPLIES_FOR_LABELS {
                function.learn_labels(&replies);
                return Ok(());
            }
        }
    }
    function.learn_labels(&replies);
    Ok(())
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
