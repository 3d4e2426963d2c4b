use distract_core::{InputFormat, TrainingFacts};

use super::files::TokenizerFiles;
use crate::config::Config;

/// What decides how a checkpoint reads text.
pub(crate) struct TextSettings<'a> {
    pub(crate) files: &'a TokenizerFiles,
    /// The model's.
    pub(crate) config: &'a Config,
    pub(crate) format: &'a InputFormat,
    pub(crate) training: &'a TrainingFacts,
    /// The release of transformers that saved the weights, if that is recorded.
    pub(crate) saved_with: Option<u8>,
    /// The most subwords that the network has positions for.
    pub(crate) window: usize,
    /// A limit that was saved apart from the tokenizer's, and overrides that.
    pub(crate) saved_length: Option<usize>,
    pub(crate) masks_padding: bool,
    pub(crate) is_encoder_decoder: bool,
}
