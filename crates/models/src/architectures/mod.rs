//! One file for each architecture.

mod bert;
mod deberta;
mod modernbert;
mod stock;

use anyhow::{Context, Result, bail, ensure};
use distract_core::{Pooling, listed};

use crate::config::Config;
use crate::subwords::Encoded;
use crate::weights::Scope;

const WORD_EMBEDDINGS: &str = "embeddings.word_embeddings.weight";

static ARCHITECTURES: [Architecture; 5] = [
    Architecture { model_type: "bert", embeddings: WORD_EMBEDDINGS, load: bert::load_bert },
    Architecture { model_type: "roberta", embeddings: WORD_EMBEDDINGS, load: bert::load_roberta },
    Architecture { model_type: "xlm-roberta", embeddings: WORD_EMBEDDINGS, load: bert::load_roberta },
    Architecture { model_type: "modernbert", embeddings: "embeddings.tok_embeddings.weight", load: modernbert::load },
    Architecture { model_type: "deberta-v2", embeddings: WORD_EMBEDDINGS, load: deberta::load },
];

type Load = fn(&Config, &Scope<'_>, Readout<'_>) -> Result<Box<dyn Network>>;

pub(crate) struct Architecture {
    model_type: &'static str,
    /// The tensor by which the encoder is found in a file.
    pub(crate) embeddings: &'static str,
    pub(crate) load: Load,
}

/// What a network gives for each input.
pub(crate) enum Readout<'a> {
    Head { head: Scope<'a>, logits: usize },
    Pooled(Pooling),
}

pub(crate) trait Network: Send + Sync {
    /// The longest input, in subwords.
    fn window(&self) -> usize;

    /// The logits or the pooled vector of each input.
    fn forward(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>>;
}

pub(crate) fn named(config: &Config) -> Result<&'static Architecture> {
    let shown = config.path.display();
    let known = || listed(ARCHITECTURES.iter().map(|architecture| architecture.model_type));
    // Configs from before 2020 name only the class.
    let of_class = |class: &String| ["roberta", "bert"].into_iter().find(|name| class.to_lowercase().starts_with(name));
    let model_type =
        config.get::<String>("model_type")?.or(classes(config)?.iter().find_map(of_class).map(String::from));
    let model_type = model_type.with_context(|| format!("{shown} has no model_type; add one of: {}", known()))?;
    ARCHITECTURES.iter().find(|architecture| architecture.model_type == model_type).with_context(|| {
        format!(
            "{shown}: the architecture \"{model_type}\" is not supported (supported: {}); \
             run it through model.command with scripts/adapters/transformers_model.py",
            known()
        )
    })
}

fn classes(config: &Config) -> Result<Vec<String>> {
    Ok(config.get("architectures")?.unwrap_or_default())
}

/// The number of logits of a head that gives one label to a whole input.
pub(crate) fn logits(config: &Config, head: &Scope<'_>) -> Result<usize> {
    let other_tasks = ["TokenClassification", "MultipleChoice", "QuestionAnswering"];
    if let Some(class) = classes(config)?.iter().find(|class| other_tasks.iter().any(|task| class.ends_with(task))) {
        bail!("it is a {class}, whose head does not label a whole input; use a sequence classifier");
    }
    let logits = match head.shape(if head.has("out_proj.weight") { "out_proj.weight" } else { "weight" })? {
        &[logits, _] if logits > 0 => logits,
        shape => bail!("the head has the shape {shape:?}; check model.head"),
    };
    let problem: Option<String> = config.get("problem_type")?;
    ensure!(
        logits == 1 || problem.as_deref().is_none_or(|problem| problem == "single_label_classification"),
        "it was trained for {}, so a softmax of its logits means nothing; run it through model.command",
        problem.unwrap_or_default()
    );
    Ok(logits)
}

/// The mean of a sequence's rows.
fn mean(rows: &[Vec<f32>]) -> Vec<f32> {
    let column = |index: usize| rows.iter().map(|row| f64::from(row[index])).sum::<f64>() / rows.len() as f64;
    (0..rows[0].len()).map(|index| column(index) as f32).collect()
}
