//! LoRA, as PEFT saves it: for some layers, two thin matrices whose product is added to the layer's weight.
//!
//! The product is added when the weight is read, so no architecture knows of it, and it costs nothing afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use distract_core::{excerpt, listed};
use tokenizers::utils::SysRegex;

use super::tensor::{TensorInFile, Tensors, Update};
use crate::advice::MERGE;

/// What PEFT puts before the names of the model that it wraps.
const WRAPPER: &str = "base_model.model.";

/// By how much each product is multiplied, which no tensor records.
#[derive(Debug, Clone, Default)]
pub(crate) struct LoraScale {
    pub(crate) alpha: f64,
    /// Other alphas, each for the layers whose names end as a regular expression says. The first that fits counts.
    pub(crate) alpha_patterns: BTreeMap<String, f64>,
    /// Whether alpha is divided by the root of the rank, and not by the rank.
    pub(crate) is_rank_stabilised: bool,
}

impl LoraScale {
    fn of(&self, layer: &str, rank: usize) -> Result<f32> {
        let mut alpha = self.alpha;
        for (pattern, &own) in &self.alpha_patterns {
            let expression = SysRegex::new(&format!(r"^(.*\.)?({pattern})$"))
                .map_err(|_| anyhow!("the alpha_pattern {} cannot be read; {MERGE}", excerpt(pattern, 80)))?;
            if expression.find_iter(layer).next().is_some() {
                alpha = own;
                break;
            }
        }
        let divisor = if self.is_rank_stabilised { (rank as f64).sqrt() } else { rank as f64 };
        Ok((alpha / divisor) as f32)
    }
}

/// One layer's two matrices, as far as they have been found.
#[derive(Default)]
struct Pair {
    /// The layer's name inside the model that PEFT wrapped, which a class of the user's own may wrap in turn.
    inner_name: String,
    down: Option<TensorInFile>,
    up: Option<TensorInFile>,
}

/// The tensors of a file that PEFT had a part in, under the names that they would have without it.
#[derive(Default)]
struct Adapter {
    whole: Tensors,
    /// By the name of the weight that each changes.
    pairs: BTreeMap<String, Pair>,
    /// A model may hold several adapters, each under a name.
    names: BTreeSet<String>,
}

/// The model that `saved` describes. `base` is empty unless `saved` is only a part of one.
pub(super) fn apply(
    saved: Tensors,
    base: Tensors,
    scale: Option<&LoraScale>,
    is_merged: Option<bool>,
) -> Result<Tensors> {
    if !saved.keys().any(|name| name.contains(".lora_")) {
        if let Some(name) = saved.keys().find(|name| name.contains(".base_layer.")) {
            bail!("the weights hold a PEFT adapter that is not a LoRA, as {} shows; {MERGE}", excerpt(name, 200));
        }
        ensure!(
            scale.is_none() && base.is_empty() && is_merged.is_none(),
            "the weights hold no LoRA; remove model.base, model.lora_alpha and model.lora_merged, and any \
             adapter_config.json beside them"
        );
        return Ok(saved);
    }
    let mut adapter = Adapter::default();
    for (name, tensor) in saved {
        adapter.add(&name, tensor)?;
    }
    ensure!(
        adapter.names.len() < 2,
        "the weights hold several adapters ({}), and do not say which is active; save that one with save_pretrained()",
        listed(&adapter.names)
    );
    let mut tensors = adapter.rename_base(base)?;
    for (name, mut tensor) in adapter.whole {
        tensor.replaces_another = tensors.contains_key(&name);
        tensors.insert(name, tensor);
    }
    if is_merged == Some(true) {
        return Ok(tensors);
    }
    let scale = scale.context(
        "the weights hold a LoRA, and no adapter_config.json is beside them to give its scale; copy that there, or set \
         model.lora_alpha as the training script has it",
    )?;
    for (name, pair) in adapter.pairs {
        let shown = excerpt(&name, 200);
        let (Some(down), Some(up)) = (pair.down, pair.up) else {
            bail!("the LoRA of {shown} lacks one of its two matrices; save the adapter again");
        };
        let rank = down.stored.shape.first().copied().filter(|&rank| rank > 0);
        let rank = rank.with_context(|| format!("the LoRA of {shown} is empty; save the adapter again"))?;
        let weight = tensors.get_mut(&name).with_context(|| {
            format!("there is a LoRA for {shown}, but not that weight; set model.base to the model it was trained on")
        })?;
        let scale = scale.of(&pair.inner_name, rank)?;
        weight.update = Some(Box::new(Update { down, up, scale, overlap: OnceLock::new() }));
    }
    Ok(tensors)
}

impl Adapter {
    fn add(&mut self, saved_name: &str, tensor: TensorInFile) -> Result<()> {
        let (outer, inner) = saved_name.split_once(WRAPPER).unwrap_or(("", saved_name));
        let mut parts: Vec<&str> = inner.split('.').filter(|&part| part != "base_layer").collect();
        // A layer that is trained whole, as a head is, is kept twice: as it was, and as it has become.
        if parts.contains(&"original_module") {
            return Ok(());
        }
        if let Some(place) = parts.windows(2).position(|pair| pair[0] == "modules_to_save") {
            self.names.insert(parts[place + 1].into());
            parts.drain(place..place + 2);
        }
        let Some(place) = parts.iter().position(|part| part.starts_with("lora_")) else {
            self.whole.insert(format!("{outer}{}", parts.join(".")), tensor);
            return Ok(());
        };
        match parts[place..] {
            ["lora_A" | "lora_B", "weight"] => {}
            ["lora_A" | "lora_B", name, "weight"] => _ = self.names.insert(name.into()),
            _ => bail!(
                "the weights hold {}, which is not supported ({}); {MERGE}",
                variant(&parts[place..]),
                excerpt(saved_name, 200)
            ),
        }
        let inner_name = parts[..place].join(".");
        let pair = self.pairs.entry(format!("{outer}{inner_name}.weight")).or_default();
        pair.inner_name = inner_name;
        let matrix = if parts[place] == "lora_A" { &mut pair.down } else { &mut pair.up };
        *matrix = Some(tensor);
        Ok(())
    }

    /// The base's tensors under the adapter's prefix. The two are often saved from different classes, so that GPT-2's
    /// published `h.0` is an adapter's `transformer.h.0`.
    fn rename_base(&self, base: Tensors) -> Result<Tensors> {
        let wanted: Vec<&String> = self.pairs.keys().filter(|name| !self.whole.contains_key(*name)).collect();
        let Some(first) = wanted.first().filter(|_| !base.is_empty()) else { return Ok(base) };
        let roots = base.keys().filter_map(|name| name.split_inclusive('.').next()).map(String::from);
        let roots: BTreeSet<String> = roots.chain([String::new()]).collect();
        // The shortest prefixes come first, so that as much of each name as possible must agree.
        for prefix in [""].into_iter().chain(first.match_indices('.').map(|(dot, _)| &first[..=dot])) {
            let fits = |root: &&String| {
                let is_in_base = |rest| base.contains_key(&format!("{root}{rest}"));
                wanted.iter().all(|name| name.strip_prefix(prefix).is_some_and(is_in_base))
            };
            if let Some(root) = roots.iter().find(fits) {
                let rename = |name: &str| name.strip_prefix(root).map_or(name.into(), |rest| [prefix, rest].concat());
                return Ok(base.into_iter().map(|(name, tensor)| (rename(&name), tensor)).collect());
            }
        }
        bail!(
            "the base model lacks layers that the adapter changes, which start with {}; set model.base to the model \
             that it was trained on",
            excerpt(first, 200)
        )
    }
}

/// What a tensor belongs to whose name ends in these parts.
fn variant(parts: &[&str]) -> &'static str {
    match parts {
        ["lora_magnitude_vector", ..] => "a DoRA",
        ["lora_embedding_A" | "lora_embedding_B", ..] => "a LoRA on an embedding",
        ["lora_B", .., "bias"] => "a LoRA with a lora_bias",
        _ => "an AdaLoRA, or a LoRA that PEFT did not make",
    }
}
