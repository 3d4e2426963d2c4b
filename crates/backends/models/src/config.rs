use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use distract_core::{ArchitectureSettings, TrainingFacts, excerpt, listed};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::advice::OWN_SCRIPT;

/// One of a checkpoint's JSON files.
#[derive(Debug, Clone, Default)]
pub(crate) struct Config {
    pub(crate) path: PathBuf,
    pub(crate) fields: Map<String, Value>,
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| anyhow!("{} is malformed: {}", path.display(), excerpt(&error.to_string(), 200)))
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), fields: read_json(path)? })
    }

    /// With no keys, if there is no such file.
    pub(crate) fn read_if_any(path: Option<&Path>) -> Result<Self> {
        Ok(path.map(Self::read).transpose()?.unwrap_or_default())
    }

    /// With the manifest's values in place of its own, under each name that an architecture has for them.
    pub(crate) fn overridden(mut self, architecture: &ArchitectureSettings) -> Result<Self> {
        let values: Map<String, Value> = serde_json::from_value(serde_json::to_value(architecture)?)?;
        for (key, value) in values.into_iter().filter(|(_, value)| !value.is_null()) {
            let synonyms: &[&str] = match key.as_str() {
                "num_attention_heads" => &["n_head", "n_heads", "num_heads"],
                "hidden_act" => &["activation_function", "activation", "dense_act_fn"],
                "layer_norm_eps" => &["layer_norm_epsilon", "norm_epsilon"],
                _ => &[],
            };
            self.fields.extend(synonyms.iter().map(|&synonym| (synonym.into(), value.clone())));
            self.fields.insert(key, value);
        }
        Ok(self)
    }

    /// `None` for a key that is absent or null.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.fields.get(key).cloned().unwrap_or_default();
        serde_json::from_value(value).with_context(|| format!("{} has an invalid {key}", self.path.display()))
    }

    pub(crate) fn size(&self, key: &str) -> Result<usize> {
        let size = self.get::<u32>(key)?.filter(|&size| size > 0);
        size.map(|size| size as usize).with_context(|| format!("{} must give {key}, above 0", self.path.display()))
    }

    pub(crate) fn size_or(&self, key: &str, default: usize) -> Result<usize> {
        if self.fields.get(key).is_none_or(Value::is_null) { Ok(default) } else { self.size(key) }
    }

    /// Refuses a variant of an architecture that we would compute wrongly.
    pub(crate) fn require(&self, key: &str, supported: impl Into<Value>) -> Result<()> {
        let found = self.fields.get(key).unwrap_or(&Value::Null);
        let supported = supported.into();
        ensure!(
            found.is_null() || *found == supported,
            "{} has {key} = {}, and only {supported} is supported; {OWN_SCRIPT}",
            self.path.display(),
            excerpt(&found.to_string(), 200)
        );
        Ok(())
    }

    /// A checkpoint's own Python is never run, and may compute anything from the same tensors.
    pub(crate) fn check_no_own_code(&self, training: &TrainingFacts) -> Result<()> {
        let names_code = self.fields.get("auto_map").is_some_and(|map| !map.is_null() && *map != json!({}));
        ensure!(
            !names_code || training.as_transformers,
            "{} names Python code of its own in auto_map, which is not run here; if your script loads it without \
             trust_remote_code, set model.as_transformers = true, or else {OWN_SCRIPT}",
            self.path.display()
        );
        Ok(())
    }

    /// A class that the weights were saved from, and that is not one of transformers'.
    pub(crate) fn own_class(&self) -> Result<Option<String>> {
        const FAMILIES: [&str; 16] = [
            "bert",
            "roberta",
            "xlmroberta",
            "camembert",
            "distilbert",
            "modernbert",
            "debertav2",
            "llama",
            "mistral",
            "qwen2",
            "qwen3",
            "starcoder2",
            "gpt2",
            "gptbigcode",
            "t5",
            "peftmodel",
        ];
        const PURPOSES: [&str; 10] = [
            "model",
            "encodermodel",
            "lmheadmodel",
            "withlmheadmodel",
            "doubleheadsmodel",
            "formaskedlm",
            "forpretraining",
            "forcausallm",
            "forconditionalgeneration",
            "forsequenceclassification",
        ];
        let is_stock = |class: &str| {
            FAMILIES.iter().filter_map(|family| class.strip_prefix(family)).any(|purpose| PURPOSES.contains(&purpose))
        };
        Ok(self.classes()?.into_iter().find(|class| !is_stock(&class.to_lowercase())))
    }

    /// Whether sentence-transformers saved it as a classifier of pairs.
    pub(crate) fn is_cross_encoder(&self) -> bool {
        ["sentence_transformers", "sbert_ce_default_activation_function"]
            .iter()
            .any(|key| self.fields.contains_key(*key))
    }

    /// The release of transformers that saved it, without its minor version.
    pub(crate) fn transformers_version(&self) -> Option<u8> {
        self.fields.get("transformers_version")?.as_str()?.split('.').next()?.parse().ok()
    }

    /// The classes of transformers that the weights were saved from.
    pub(crate) fn classes(&self) -> Result<Vec<String>> {
        Ok(self.get("architectures")?.unwrap_or_default())
    }

    pub(crate) fn is_sequence_classifier(&self) -> Result<bool> {
        Ok(self.classes()?.iter().any(|class| class.ends_with("ForSequenceClassification")))
    }

    /// Configs from before 2020 name only the class.
    pub(crate) fn model_type(&self) -> Result<Option<String>> {
        let of_class =
            |class: &String| ["roberta", "bert"].into_iter().find(|name| class.to_lowercase().starts_with(name));
        Ok(self.get::<String>("model_type")?.or(self.classes()?.iter().find_map(of_class).map(String::from)))
    }

    /// The label of each logit. One logit is a sigmoid, and stands for two.
    pub(crate) fn labels(&self, logits: usize) -> Result<Vec<String>> {
        let named: Map<String, Value> = self.get("id2label")?.unwrap_or_default();
        let default = |index| format!("LABEL_{index}");
        // Training scripts leave the base model's placeholder labels in the config, whatever head they add.
        let are_placeholders = named.iter().all(|(index, name)| *name == format!("LABEL_{index}"));
        let shown = self.path.display();
        ensure!(
            are_placeholders || named.len() == logits,
            "{shown} names the labels {}, but the head has {logits} logits; set model.config to the right one",
            listed(named.values())
        );
        if logits == 1 {
            return Ok(vec!["0".into(), "1".into()]);
        }
        if are_placeholders {
            return Ok((0..logits).map(default).collect());
        }
        let name =
            |index: usize| named.get(&index.to_string()).map(|name| name.as_str().map_or(name.to_string(), Into::into));
        let labels: Vec<String> =
            (0..logits).map(name).collect::<Option<_>>().with_context(|| format!("{shown} has gaps in id2label"))?;
        let are_distinct = labels.iter().collect::<std::collections::HashSet<_>>().len() == logits;
        ensure!(are_distinct, "{shown} gives two classes one name in id2label; rename one");
        Ok(labels)
    }
}
