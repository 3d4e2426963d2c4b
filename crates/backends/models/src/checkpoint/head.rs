//! A classification head: what it reads, and whether a softmax of its logits is what it was trained to give.

use anyhow::{Result, bail};
use distract_core::CheckpointModel;

use crate::advice::{self, OWN_SCRIPT};
use crate::architectures::WORDS;
use crate::config::Config;
use crate::ops::{Activation, Linear};
use crate::vectors::{VectorStep, VectorSteps};
use crate::weights::Scope;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct HeadShape {
    /// The length of the vector that it reads.
    pub(super) inputs: usize,
    pub(super) logits: usize,
    /// Whether it is RoBERTa's kind, `dense`, tanh and `out_proj`, and not one linear layer.
    pub(super) has_dense_layer: bool,
}

impl HeadShape {
    pub(super) fn of(head: &Scope<'_>) -> Result<Self> {
        let has_dense_layer = head.has("out_proj.weight");
        let first = head.shape(if has_dense_layer { "dense.weight" } else { "weight" })?;
        let last = head.shape(if has_dense_layer { "out_proj.weight" } else { "weight" })?;
        match (first, last) {
            (&[inner, inputs], &[logits, _]) if inner > 0 && inputs > 0 && logits > 0 => {
                Ok(Self { inputs, logits, has_dense_layer })
            }
            _ => bail!("the head has the shape {last:?}, which is no linear layer's; check model.head"),
        }
    }

    /// The head as steps after a pooled vector, for one that is not the architecture's own.
    pub(super) fn load(self, head: &Scope<'_>) -> Result<VectorSteps> {
        let layer = |scope: &Scope<'_>, inputs, outputs, activation| {
            anyhow::Ok(VectorStep::Dense(Linear::load_as_saved(scope, inputs, outputs)?.into(), activation))
        };
        if !self.has_dense_layer {
            return Ok(VectorSteps(vec![layer(head, self.inputs, self.logits, Activation::Identity)?]));
        }
        let inner = head.shape("dense.weight")?[0];
        Ok(VectorSteps(vec![
            layer(&head.at("dense"), self.inputs, inner, Activation::Tanh)?,
            layer(&head.at("out_proj"), inner, self.logits, Activation::Identity)?,
        ]))
    }

    /// Whether only transformers' own sequence classifier would have saved a head of this name and kind, in this place.
    pub(super) fn is_stock(self, head: &Scope<'_>, config: &Config) -> Result<bool> {
        let is_robertas = self.has_dense_layer && head.parent().at("roberta").has(WORDS);
        let has_stock_name = matches!(head.name(), "classifier" | "score" | "classification_head");
        Ok(has_stock_name && (is_robertas || config.is_sequence_classifier()?) && config.own_class()?.is_none())
    }

    /// Whether it is the head that CodeXGLUE's and CodeT5's clone detectors share.
    pub(super) fn is_stock_for_two_programs(self, head: &Scope<'_>, config: &Config) -> Result<bool> {
        Ok(self.has_dense_layer && head.name() == "classifier" && config.own_class()?.is_none())
    }

    /// Refuses a head that does not give one class to a whole input. `model` is for the advice.
    pub(super) fn check_purpose(self, config: &Config, model: &CheckpointModel) -> Result<()> {
        let other_tasks = ["TokenClassification", "MultipleChoice", "QuestionAnswering"];
        if let Some(class) = config.classes()?.iter().find(|class| other_tasks.iter().any(|task| class.ends_with(task)))
        {
            bail!("it is a {class}, whose head does not label a whole input; use a sequence classifier");
        }
        match config.get::<String>("problem_type")?.as_deref() {
            None | Some("single_label_classification") => Ok(()),
            Some("multi_label_classification") if self.logits == 1 => Ok(()),
            Some("multi_label_classification") => bail!(
                "its problem_type is multi_label_classification, so a softmax of its logits means nothing; for the \
                 label with the highest sigmoid, {}",
                advice::adapter(model)
            ),
            Some(problem) => bail!(
                "its problem_type is {problem}, so its outputs are not logits of classes; if it was trained as a \
                 classifier all the same, remove problem_type from {}, or else {OWN_SCRIPT}",
                config.path.display()
            ),
        }
    }
}
