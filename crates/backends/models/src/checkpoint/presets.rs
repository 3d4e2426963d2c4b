//! What well-known training scripts do, as settings.

use std::num::NonZeroUsize;

use distract_core::{ArchitectureSettings, CheckpointModel, Input, Pooling, Preset, TaskDescription, Whitespace};

use super::head::HeadShape;
use crate::architectures::{T5_WORDS, WORDS};
use crate::weights::Weights;

/// CodeBERT has RoBERTa's vocabulary, so this supplies the tokenizer that the scripts do not save.
const CODEBERT_TOKENIZER: &str = "FacebookAI/roberta-base";

/// The model that CodeT5's scripts start from, unless they are told to take the small one.
const CODET5_BASE: &str = "Salesforce/codet5-base";

/// How one script saves its model and prepares its input.
pub(super) struct Script {
    /// What a user would know it as.
    pub(super) author: &'static str,
    sizes: Sizes,
    /// Whether other scripts save the same tensors for another input, so that only the sizes point to this one.
    is_known_by_sizes: bool,
    prefix: &'static str,
    /// The tensor by which its kind of network is known.
    embeddings: &'static str,
    /// `None` for a bi-encoder.
    pub(super) head: Option<ScriptHead>,
    /// Names under which it saves tensors that it never uses.
    pub(super) unused: &'static [&'static str],
    /// For weights that have none beside them.
    pub(super) tokenizer: Option<&'static str>,
    /// The same, for a network whose config cannot be made from its tensors.
    pub(super) config: Option<&'static str>,
    template: &'static str,
    max_length: usize,
    max_query_length: Option<usize>,
    whitespace: Option<Whitespace>,
    /// Whether it hides every padding subword from the model, and so also a `<pad>` that the code spells out.
    pub(super) masks_padding: bool,
}

#[derive(Clone, Copy)]
struct Sizes {
    vocabulary: usize,
    width: usize,
    attention_heads: usize,
}

pub(super) struct ScriptHead {
    name: &'static str,
    pub(super) logits: usize,
    input: Option<Input>,
    classes: Option<[&'static str; 2]>,
}

const CODEBERT: Sizes = Sizes { vocabulary: 50_265, width: 768, attention_heads: 12 };
const COMPRESSED: Sizes = Sizes { vocabulary: 1_000, width: 96, attention_heads: 8 };

const CODEXGLUE_DEFECT: Script = Script {
    author: "CodeXGLUE's defect script",
    sizes: CODEBERT,
    is_known_by_sizes: false,
    prefix: "encoder.roberta",
    embeddings: WORDS,
    head: Some(ScriptHead { name: "encoder.classifier", logits: 1, input: None, classes: None }),
    unused: &[],
    tokenizer: Some(CODEBERT_TOKENIZER),
    config: None,
    template: "<s> {code} </s>",
    max_length: 400,
    max_query_length: None,
    whitespace: Some(Whitespace::Collapse),
    masks_padding: true,
};

const CODEXGLUE_CLONE: Script = Script {
    author: "CodeXGLUE's clone script",
    prefix: "encoder",
    head: Some(ScriptHead {
        name: "classifier",
        logits: 2,
        input: Some(Input::TwoPrograms),
        classes: Some(["0", "1"]),
    }),
    ..CODEXGLUE_DEFECT
};

pub(super) fn script(preset: Preset) -> Script {
    let plain_head = Some(ScriptHead { name: "classifier", logits: 2, input: None, classes: None });
    match preset {
        Preset::CodeXGlueDefect => CODEXGLUE_DEFECT,
        Preset::CodeXGlueClone => CODEXGLUE_CLONE,
        Preset::CodeBertSearch => Script {
            author: "CodeBERT's search script",
            is_known_by_sizes: true,
            prefix: "roberta",
            head: plain_head,
            template: "<s> {query} </s> {code} </s>",
            max_length: 200,
            max_query_length: Some(50),
            whitespace: Some(Whitespace::OneLine),
            masks_padding: false,
            ..CODEXGLUE_DEFECT
        },
        Preset::LineVul => Script {
            author: "LineVul",
            head: plain_head,
            unused: &["roberta", "encoder.classifier"],
            max_length: 512,
            whitespace: None,
            ..CODEXGLUE_DEFECT
        },
        Preset::UniXcoder => Script {
            author: "UniXcoder's search script",
            sizes: Sizes { vocabulary: 51_416, ..CODEBERT },
            is_known_by_sizes: true,
            prefix: "encoder",
            head: None,
            tokenizer: None,
            template: "<s> <encoder-only> </s> {code} </s>",
            max_length: 256,
            // 128, less the template's four.
            max_query_length: Some(124),
            whitespace: None,
            ..CODEXGLUE_DEFECT
        },
        Preset::CompressorDefect => Script {
            author: "Compressor's vulnerability script",
            sizes: COMPRESSED,
            is_known_by_sizes: true,
            head: Some(ScriptHead { name: "encoder.classifier", logits: 2, input: None, classes: Some(["1", "0"]) }),
            tokenizer: None,
            ..CODEXGLUE_DEFECT
        },
        Preset::CompressorClone => Script {
            author: "Compressor's clone script",
            sizes: COMPRESSED,
            is_known_by_sizes: true,
            tokenizer: None,
            ..CODEXGLUE_CLONE
        },
        Preset::CodeT5Defect => Script {
            author: "CodeT5's defect script",
            sizes: Sizes { vocabulary: 32_100, ..CODEBERT },
            prefix: "encoder",
            embeddings: T5_WORDS,
            head: Some(ScriptHead { name: "classifier", logits: 2, input: None, classes: Some(["0", "1"]) }),
            tokenizer: Some(CODET5_BASE),
            config: Some(CODET5_BASE),
            max_length: 512,
            ..CODEXGLUE_DEFECT
        },
    }
}

/// Fills in what the preset implies, wherever the user has not said otherwise.
pub(super) fn apply(model: &mut CheckpointModel) {
    let Some(script) = model.preset.map(script) else { return };
    let format = &mut model.format;
    format.template.get_or_insert(script.template.into());
    format.max_length = format.max_length.or(NonZeroUsize::new(script.max_length));
    format.max_query_length = format.max_query_length.or(script.max_query_length.and_then(NonZeroUsize::new));
    format.whitespace = format.whitespace.or(script.whitespace);
    // UniXcoder is also published as a transformers folder, whose tensors have no prefix.
    if script.head.is_some() {
        model.prefix.get_or_insert(script.prefix.into());
    }
    match (&mut model.task, script.head) {
        (TaskDescription::Classification { head, input, classes, .. }, Some(own)) => {
            head.get_or_insert(own.name.into());
            *input = input.or(own.input);
            *classes = classes.take().or(own.classes.map(|classes| classes.map(String::from).into()));
        }
        (TaskDescription::Search(search), None) => search.pooling = search.pooling.or(Some(Pooling::Mean)),
        _ => {}
    }
}

impl Script {
    /// What its tensors cannot tell. A network of another width than the published one may have any number of heads.
    pub(super) fn architecture(&self, width: usize) -> ArchitectureSettings {
        ArchitectureSettings {
            model_type: Some("roberta".into()),
            num_attention_heads: NonZeroUsize::new(self.sizes.attention_heads).filter(|_| width == self.sizes.width),
            hidden_act: Some("gelu".into()),
            layer_norm_eps: Some(1e-5),
            pad_token_id: None,
        }
    }

    pub(super) fn knows_architecture_of(&self, weights: &Weights) -> bool {
        matches!(weights.scope(self.prefix).shape(WORDS), Ok(&[_, width]) if width == self.sizes.width)
    }

    fn could_have_saved(&self, weights: &Weights) -> bool {
        let Ok(&[vocabulary, width]) = weights.scope(self.prefix).shape(self.embeddings) else { return false };
        let has_its_head = |head: &ScriptHead| {
            let programs = if head.input == Some(Input::TwoPrograms) { 2 } else { 1 };
            // RoBERTa's head has two layers, and CodeT5's has one.
            let has_dense_layer = self.embeddings == WORDS;
            let expected = HeadShape { inputs: programs * width, logits: head.logits, has_dense_layer };
            HeadShape::of(&weights.scope(head.name)).is_ok_and(|shape| shape == expected)
        };
        let has_its_sizes = vocabulary == self.sizes.vocabulary && width == self.sizes.width;
        self.head.iter().all(has_its_head) && (has_its_sizes || !self.is_known_by_sizes)
    }
}

/// The preset under which these tensors load, if there is one.
pub(super) fn fitting(weights: &Weights) -> Option<Preset> {
    // The more particular come first: LineVul saves all that CodeXGLUE's defect script does, and more.
    const IN_ORDER: [Preset; 8] = [
        Preset::CompressorDefect,
        Preset::CompressorClone,
        Preset::UniXcoder,
        Preset::LineVul,
        Preset::CodeXGlueDefect,
        Preset::CodeXGlueClone,
        Preset::CodeBertSearch,
        Preset::CodeT5Defect,
    ];
    IN_ORDER.into_iter().find(|&preset| script(preset).could_have_saved(weights))
}

/// The start of a piece of advice, which goes on with what to do if no preset fits or another script was used.
pub(super) fn offer(weights: &Weights) -> String {
    fitting(weights).map_or(String::new(), |preset| {
        format!("set model.preset = \"{preset}\" if {} saved them, or else ", script(preset).author)
    })
}
