//! Which of a file's tensors are the network, which the head, and which neither.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use distract_core::{CheckpointModel, TaskDescription, listed};

use super::presets;
use crate::advice::{OWN_SCRIPT, toml_text};
use crate::architectures::{Architecture, TensorNames};
use crate::weights::{Scope, Weights};

/// The names under which a file holds something that could be a network or a head.
pub(super) struct Inventory<'a> {
    pub(super) encoders: Vec<&'a str>,
    /// Those that are named or built as transformers' heads are.
    pub(super) heads: Vec<&'a str>,
    /// Any other linear layers outside the networks. One of these is taken for the head only when the user names it.
    pub(super) other_layers: Vec<&'a str>,
    names: TensorNames,
}

impl<'a> Inventory<'a> {
    pub(super) fn of(weights: &'a Weights, names: TensorNames) -> Self {
        let prefixes = |suffix: &str| -> Vec<&str> {
            let prefixes = weights.names().filter_map(|name| name.strip_suffix(suffix));
            prefixes.map(|prefix| prefix.trim_end_matches('.')).collect()
        };
        let encoders = prefixes(names.embeddings);
        let mut heads = prefixes(".out_proj.weight");
        heads.retain(|head| weights.scope(head).has("dense.weight"));
        let mut other_layers = Vec::new();
        for name in prefixes(".weight") {
            let scope = weights.scope(name);
            let is_taken = encoders.iter().any(|encoder| is_in_network(&weights.scope(encoder), names, name))
                || heads.iter().any(|head| weights.scope(head).relative(name).is_some());
            if matches!(scope.name(), "classifier" | "score") {
                heads.push(name);
            } else if !is_taken && !is_pretraining(name) && matches!(scope.shape("weight"), Ok([_, _])) {
                other_layers.push(name);
            }
        }
        Self { encoders, heads, other_layers, names }
    }

    /// Whether the user must name the network, though there may be only one.
    pub(super) fn needs_prefix(&self) -> bool {
        self.encoders.len() > 1 || self.names.wrapped.is_some_and(|wrapped| self.encoders == [wrapped])
    }

    fn advice(&self, weights: &Weights, wants_head: bool) -> String {
        let heads = match [&self.heads[..], &self.other_layers].concat() {
            heads if wants_head => format!(" and model.head to one of {}", quoted(&heads)),
            _ => String::new(),
        };
        format!("{}set model.prefix to one of {}{heads}", presets::offer(weights), quoted(&self.encoders))
    }

    fn lack_of_head(&self, weights: &Weights, architecture: &Architecture) -> String {
        let own_head = match self.other_layers[..] {
            [] => String::new(),
            _ => format!("set model.head to one of {} if that is the head, or else ", quoted(&self.other_layers)),
        };
        let other_task = if architecture.is_generative() || architecture.is_encoder_decoder() {
            "set model.task = \"completion\", or model.template and model.labels for a prompt (see docs/generative.md)"
        } else {
            "fine-tune the model first (scripts/finetune.py), or for a bi-encoder set model.task = \"search\" and \
             model.pooling = \"mean\""
        };
        format!(
            "the weights hold no trained classification head, and a random one would give meaningless scores; \
             {}{own_head}{other_task}",
            presets::offer(weights)
        )
    }
}

pub(super) struct Layout<'a> {
    pub(super) encoder: Scope<'a>,
    /// `None` unless the task is classification.
    pub(super) head: Option<Scope<'a>>,
    names: TensorNames,
}

impl<'a> Layout<'a> {
    pub(super) fn find(weights: &'a Weights, architecture: &Architecture, model: &CheckpointModel) -> Result<Self> {
        let names = architecture.names;
        let embeddings = names.embeddings;
        let inventory = Inventory::of(weights, names);
        ensure!(
            !inventory.encoders.is_empty(),
            "the weights lack {embeddings}; check that the config is theirs (model.config)"
        );
        let wants_head = matches!(model.task, TaskDescription::Classification { .. });
        let advice = || inventory.advice(weights, wants_head);
        let choose = |what: &str, chosen: Option<&str>, found: &[&str]| match (chosen, found) {
            (Some(name), _) if found.contains(&name) => Ok(weights.scope(name)),
            (Some(name), _) => bail!("the weights have no {what} \"{name}\"; {}", advice()),
            (None, [only]) => Ok(weights.scope(only)),
            (None, _) => {
                bail!("the weights hold {} {what}s, and can be read in more than one way; {}", found.len(), advice())
            }
        };
        let prefix = model.prefix.as_deref().map(plain_name);
        let encoder = choose("encoder", prefix.as_deref(), &inventory.encoders)?;
        let TaskDescription::Classification { head, .. } = &model.task else {
            return Ok(Self { encoder, head: None, names });
        };

        let named = head.as_deref().map(plain_name);
        let mut heads = inventory.heads.clone();
        heads.extend(named.as_deref().filter(|name| weights.scope(name).has("weight")));
        ensure!(!heads.is_empty(), inventory.lack_of_head(weights, architecture));
        let head = choose("head", named.as_deref(), &heads)?;
        ensure!(
            prefix.is_some() || !inventory.needs_prefix(),
            "the weights were saved by a training script whose input format they do not record; {}, with \
             model.template, model.max_length and model.whitespace as that script has them",
            advice()
        );
        Ok(Self { encoder, head: Some(head), names })
    }

    /// After loading. A tensor of the network that was not needed means that the config describes another model, and
    /// any other that was not may be a layer of the user's own. None matters under the names that a preset has
    /// `expected`, or that the user has `stated`.
    pub(super) fn check_leftovers(&self, weights: &Weights, expected: &[&str], stated: &[String]) -> Result<()> {
        let mut unread = weights.unread();
        let stated: Vec<String> = stated.iter().map(|layer| plain_name(layer)).collect();
        if let Some(layer) = stated.iter().find(|layer| !unread.iter().any(|name| is_under(layer, name))) {
            bail!(
                "model.unused has {}, and the weights hold no unused tensor of that name; remove it",
                toml_text(layer)
            );
        }
        unread.retain(|name| !is_pretraining(name) && !is_training_state(name));
        let inside: Vec<&str> =
            unread.iter().copied().filter(|name| is_in_network(&self.encoder, self.names, name)).collect();
        if let Some(first) = inside.first() {
            bail!(
                "the weights hold {} encoder tensors that the config has no place for, such as {first}; \
                 set model.config to the one that they were trained with",
                inside.len()
            );
        }
        let stated = || stated.iter().map(String::as_str);
        unread.retain(|name| !expected.iter().copied().chain(stated()).any(|layer| is_under(layer, name)));
        if unread.is_empty() {
            return Ok(());
        }
        let layers = unused_layers(weights, &unread);
        let line: Vec<String> = stated().chain(layers.iter().copied()).map(toml_text).collect();
        bail!(
            "{} tensors are not used, those of {}, and a model that computes with them has other scores; if they served \
             only in training, set model.unused = [{}], or else {OWN_SCRIPT}",
            unread.len(),
            listed(&layers),
            line.join(", ")
        )
    }
}

fn is_under(layer: &str, tensor: &str) -> bool {
    tensor.strip_prefix(layer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// For each of these tensors, the shortest name under which it lies and nothing was used.
fn unused_layers<'a>(weights: &Weights, tensors: &[&'a str]) -> BTreeSet<&'a str> {
    let layers_of = |name: &'a str| name.match_indices('.').map(move |(dot, _)| &name[..dot]);
    tensors.iter().map(|name| layers_of(name).find(|layer| !weights.scope(layer).is_read()).unwrap_or(name)).collect()
}

/// A name as a user may have copied it from a `state_dict`.
pub(super) fn plain_name(name: &str) -> String {
    name.trim_end_matches('.').replace("module.", "")
}

fn quoted(names: &[&str]) -> String {
    listed(names.iter().map(|name| toml_text(name)))
}

fn is_in_network(encoder: &Scope<'_>, names: TensorNames, name: &str) -> bool {
    let first_part = encoder.relative(name).and_then(|name| name.split('.').next());
    first_part.is_some_and(|part| names.parts.contains(&part))
}

/// Whether a tensor or layer is one that base models bring, and that fine-tuning saves whether or not it is used.
fn is_pretraining(name: &str) -> bool {
    let dotted = format!(".{name}.");
    let of_bert = [".pooler.dense.", ".lm_head.", ".cls.predictions.", ".cls.seq_relationship."];
    let of_distilbert = [".vocab_transform.", ".vocab_layer_norm.", ".vocab_projector."];
    let of_deberta = [".lm_predictions.", ".mask_predictions."];
    of_bert.iter().chain(&of_distilbert).chain(&of_deberta).any(|part| dotted.contains(part))
}

/// Whether a tensor is what a training loop saves beside the model, so that it can resume.
fn is_training_state(name: &str) -> bool {
    let root = name.split('.').next().unwrap_or_default();
    root == "loss" || ["optimizer", "scheduler", "rng_state"].iter().any(|word| root.contains(word))
}
