//! Which settings a stage's inputs leave out, so that a new setting keeps stored results and a new default does not.
//!
//! A setting is left out if it has the value that was its default *when it was first released*. To change a default,
//! change it where it is defined and nothing here: it then differs from the first, and so becomes an input.

use distract_core::{Competitors, ModelDescription, ServerTask, TaskDescription};
use distract_infer::Infer;
use distract_ingest::Ingest;
use distract_reduce::Reduce;
use distract_store::Inputs;
use serde_json::{Value, json};

use crate::Manifest;

/// The value that stored inputs mean by leaving a key out. An arm is never changed. A new key needs one only if its
/// default is not blank, and does what earlier releases did.
pub(crate) fn first_default(key: &str, default_today: &Value) -> Value {
    match key {
        "ingest.on_error" => json!("stop"),
        "model.device" => json!("cpu"),
        "model.dtype" => json!("f32"),
        "reduce.select" | "aggregate.subset" => json!("all"),
        "reduce.algorithm" => json!("ddmin"),
        "confirm.floor" | "aggregate.threshold" => json!(0.1),
        "confirm.budget" => json!(12),
        "aggregate.fdr" => json!(0.05),
        "aggregate.resamples" => json!(1000),
        "intervene.holdout" => json!(0.5),
        "intervene.samples" => json!(400),
        "intervene.tokens" => json!(100),
        "intervene.edits" => json!(["insert", "rename", "remove"]),
        "report.megabytes" => json!(7),
        _ if is_blank(default_today) => default_today.clone(),
        _ => Value::Null,
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}

/// The keys of a section that are unset, and for which the code now takes another value than it first did.
pub(crate) fn implied(manifest: &Manifest, section: &str) -> Inputs {
    let values = match section {
        "ingest" => vec![("shard_size", json!(manifest.settings::<Ingest>().samples_per_shard()), json!(64))],
        "infer" => vec![("recheck", json!(manifest.settings::<Infer>().rechecked()), json!(8))],
        "reduce" => vec![("orders", json!(manifest.settings::<Reduce>().orders()), json!(1))],
        "model" => manifest.model.describe().map(implied_by_model).unwrap_or_default(),
        _ => Vec::new(),
    };
    let settings = json!(manifest);
    let changed = values.into_iter().filter(|(key, today, first)| settings[section][key].is_null() && today != first);
    changed.map(|(key, today, _)| (format!("{section}.{key}"), today)).collect()
}

/// Each key, with the value that it has today and its first default.
fn implied_by_model(model: ModelDescription) -> Vec<(&'static str, Value, Value)> {
    let completion = |length| vec![("max_new_tokens", json!(length), json!(8))];
    match model {
        ModelDescription::Checkpoint(model) => match model.task {
            TaskDescription::Completion { length, .. } => completion(length),
            TaskDescription::Search(search) => {
                let mut values = vec![("scale", json!(search.scale), json!(20.0))];
                if let Competitors::Drawn(count) = search.competitors {
                    values.push(("alternatives", json!(count), json!(15)));
                }
                values
            }
            TaskDescription::Classification { .. } | TaskDescription::Prompt { .. } => Vec::new(),
        },
        ModelDescription::Server(model) => match model.task {
            ServerTask::Completion { length, .. } => completion(length),
            ServerTask::Prompt { alternatives, .. } => vec![("alternatives", json!(alternatives), json!(20))],
        },
        _ => Vec::new(),
    }
}
