//! PEFT's `adapter_config.json`. Each of its settings is obeyed, has no bearing on a trained adapter, or is refused.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use distract_core::excerpt;
use serde_json::{Value, json};

use crate::advice::MERGE;
use crate::config::Config;
use crate::weights::LoraScale;

/// The files in which PEFT saves an adapter without its base.
pub(super) const ADAPTER_FILES: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

/// PEFT adds variants all the time, each behind a key that is off by default. So every key that is on must be known.
const KNOWN_KEYS: [&str; 26] = [
    // Obeyed.
    "alpha_pattern",
    "base_model_name_or_path",
    "init_lora_weights",
    "lora_alpha",
    "peft_type",
    "revision",
    "task_type",
    "use_rslora",
    // The tensors say the same.
    "bias",
    "exclude_modules",
    "fan_in_fan_out",
    "layers_pattern",
    "layers_to_transform",
    "modules_to_save",
    "r",
    "rank_pattern",
    "target_modules",
    // For training, for bookkeeping, or for a variant that another key switches on.
    "auto_mapping",
    "eva_config",
    "inference_mode",
    "lora_dropout",
    "megatron_core",
    "merge_weights",
    "peft_version",
    "qalora_group_size",
    "runtime_config",
];

#[derive(Debug)]
pub(super) struct AdapterConfig(pub(super) Config);

impl AdapterConfig {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let config = Config::read(path)?;
        let shown = path.display();
        let kind = config.get::<String>("peft_type")?.unwrap_or("LORA".into());
        ensure!(
            kind == "LORA",
            "{shown} has the peft_type {}, and only LORA is supported; {MERGE}",
            excerpt(&kind, 80)
        );
        if let Some((key, _)) = config.fields.iter().find(|(key, value)| is_on(value) && !KNOWN_KEYS.contains(&&***key))
        {
            bail!("{shown} sets {}, a variant of LoRA that is not supported; {MERGE}", excerpt(key, 80));
        }
        // PiSSA, OLoRA, LoftQ and the like also change the base's weights, in a way that is not saved.
        if let Some(start) = config.fields.get("init_lora_weights").and_then(Value::as_str) {
            ensure!(
                ["gaussian", "eva", "orthogonal"].contains(&start),
                "{shown} has init_lora_weights = \"{}\", a variant of LoRA that is not supported; {MERGE}",
                excerpt(start, 80)
            );
        }
        Ok(Self(config))
    }

    pub(super) fn scale(&self) -> Result<LoraScale> {
        Ok(LoraScale {
            alpha: self.0.get("lora_alpha")?.unwrap_or(8.0),
            alpha_patterns: self.0.get("alpha_pattern")?.unwrap_or_default(),
            is_rank_stabilised: self.0.get("use_rslora")?.unwrap_or(false),
        })
    }

    /// The base model's folder or hub id, in the form of `model.base`.
    pub(super) fn base(&self) -> Result<Option<String>> {
        let name = self.0.get::<String>("base_model_name_or_path")?.filter(|name| !name.is_empty());
        Ok(match (name, self.0.get::<String>("revision")?) {
            (Some(name), Some(revision)) if !Path::new(&name).exists() => Some(format!("{name}@{revision}")),
            (name, _) => name,
        })
    }

    /// The base's config names the class that the base was saved from, and the adapter may have another head.
    pub(super) fn name_class_in(&self, config: &mut Config) -> Result<()> {
        let class = match self.0.get::<String>("task_type")?.as_deref() {
            Some("SEQ_CLS") => "PeftModelForSequenceClassification",
            Some("TOKEN_CLS") => "PeftModelForTokenClassification",
            Some("QUESTION_ANS") => "PeftModelForQuestionAnswering",
            _ => return Ok(()),
        };
        config.fields.insert("architectures".into(), json!([class]));
        Ok(())
    }
}

fn is_on(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => true,
    }
}
